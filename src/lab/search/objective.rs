//! What makes one pipeline better than another.

use super::bench::{Figures, LOG_UNIT};
use super::genome::Genome;
use serde::Serialize;

/// The percentage of cost that halving the work is worth where time is no aim. It keeps idle steps out.
const TIDINESS: f64 = 0.05;
/// The percentage that an argument must gain. Without it, every group that the sample has no use for is held back.
const ARGUMENT: f64 = 0.02;
/// Code that is not optimized has the least pressure, so the cost must stay within this ratio to the reference's.
const MAX_COST_FOR_PRESSURE: f64 = 1.05;
/// How steeply a score worsens beyond a bound.
const PENALTY: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Objective {
    /// The lowest cost
    Cost,
    /// The lowest register pressure, at a cost within 5% of the default pipeline's
    Pressure,
    /// Cost against the optimizer's time
    CostTime,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Goal {
    pub objective: Objective,
    /// For [`Objective::CostTime`], the percentage of cost that halving the work is worth.
    pub tradeoff: f64,
    /// The most work, as a multiple of the reference's.
    pub max_work: f64,
}

/// One pipeline's figures over another's. Cost and pressure are geometric means.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Ratios {
    pub cost: f64,
    pub pressure: f64,
    pub work: f64,
}

impl Ratios {
    pub(super) fn new(figures: Figures, reference: Figures, shaders: usize) -> Self {
        let mean = |difference: i64| libm::exp(difference as f64 / LOG_UNIT / shaders as f64);
        Self {
            cost: mean(figures.log_cost - reference.log_cost),
            pressure: mean(figures.log_pressure - reference.log_pressure),
            work: figures.work.max(1) as f64 / reference.work.max(1) as f64,
        }
    }
}

impl Goal {
    /// Lower is better.
    pub(super) fn score(self, genome: &Genome, ratios: Ratios) -> f64 {
        let beyond = |ratio: f64, bound: f64| PENALTY * libm::log(ratio / bound).max(0.0);
        let (aim, tradeoff) = match self.objective {
            Objective::Cost => (libm::log(ratios.cost), TIDINESS),
            Objective::CostTime => (libm::log(ratios.cost), self.tradeoff),
            Objective::Pressure => (libm::log(ratios.pressure) + beyond(ratios.cost, MAX_COST_FOR_PRESSURE), TIDINESS),
        };
        let percent = tradeoff * libm::log2(ratios.work) + ARGUMENT * genome.arguments() as f64;
        aim + percent / 100.0 + beyond(ratios.work, self.max_work)
    }
}
