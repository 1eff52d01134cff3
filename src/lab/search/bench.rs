//! Runs many pipelines on many shaders, sharing what they have in common.
//!
//! For each shader the pipelines set off together, and a step that several take next is run once. They part, each with
//! a copy of the shader, only where a step changes it. So a common prefix is shared, and so is all that follows a step
//! which found nothing to do.

use super::genome::Genome;
use super::work::Meter;
use crate::analysis::peak_pressure;
use crate::ir::{Handle, Shader, Target};
use crate::lang::{Errors, Library, SourceId, parse_steps};
use crate::pipeline::{Optimizer, Toolbox};
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Logarithms are summed as integers, so that the order of adding does not matter.
pub const LOG_UNIT: f64 = 1e9;

/// Sums over some shaders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Figures {
    pub log_cost: i64,
    /// Zero where it was not asked for.
    pub log_pressure: i64,
    pub work: u64,
}

/// A pipeline's figures, or why it failed on some shader.
pub type Measured = Result<Figures, String>;

fn add(a: Measured, b: Measured) -> Measured {
    let (a, b) = (a?, b?);
    Ok(Figures {
        log_cost: a.log_cost + b.log_cost,
        log_pressure: a.log_pressure + b.log_pressure,
        work: a.work + b.work,
    })
}

pub struct Bench<'l> {
    pub library: &'l Library,
    toolbox: Toolbox<'l>,
    /// What ends every pipeline.
    then: Genome,
}

impl<'l> Bench<'l> {
    pub fn new(library: &'l Library, then: &str) -> Result<Self, Errors> {
        let mut bench = Self { library, toolbox: Toolbox::new(library)?, then: Genome::default() };
        bench.then = bench.genome(then)?;
        Ok(bench)
    }

    /// Pass-language text, with the pipelines that it names written out.
    pub fn genome(&mut self, passes: &str) -> Result<Genome, Errors> {
        let (text, mut genome) = (self.toolbox.optimizer(passes)?.to_string(), Genome::default());
        genome.push_syntax(&parse_steps(SourceId::new(0), &text, &mut Vec::new()));
        Ok(genome.tidied())
    }

    pub fn optimizer(&mut self, genome: &Genome) -> Result<Optimizer<'l>, Errors> {
        self.toolbox.optimizer(&format!("{genome} {}", self.then))
    }

    pub fn measure(&mut self, genomes: &[&Genome], shaders: &[Shader], with_pressure: bool) -> Vec<Measured> {
        self.measure_within(genomes, shaders, with_pressure, u64::MAX)
    }

    /// A pipeline whose work passes `max_work` fails, and is spared the shaders that are left.
    pub fn measure_within(
        &mut self,
        genomes: &[&Genome],
        shaders: &[Shader],
        with_pressure: bool,
        max_work: u64,
    ) -> Vec<Measured> {
        let (mut segments, mut routes) = (IndexMap::new(), Vec::new());
        for genome in genomes {
            let texts = genome.segments().into_iter().chain(self.then.segments());
            routes.push(Vec::from_iter(texts.map(|text| {
                let entry = segments.entry(text);
                let index = entry.index();
                entry.or_insert_with_key(|text| self.toolbox.optimizer(text).map_err(|errors| errors.to_string()));
                index
            })));
        }
        let race =
            Race { segments: segments.into_values().collect(), routes, target: &self.library.target, with_pressure };
        let nothing = || vec![Ok(Figures::default()); genomes.len()];
        let spent: Vec<_> = genomes.iter().map(|_| AtomicU64::new(0)).collect();
        let is_within = |route: usize| spent[route].load(Relaxed) <= max_work;
        let run = |shader: &Shader| {
            let mut results = nothing();
            let routes = (0..genomes.len()).filter(|&route| is_within(route));
            race.run(
                shader.clone(),
                routes.map(|route| Runner { route, position: 0, work: 0 }).collect(),
                &mut results,
            );
            for (spent, result) in spent.iter().zip(&results) {
                spent.fetch_add(result.as_ref().map_or(0, |figures| figures.work), Relaxed);
            }
            results
        };
        let sum = |a: Vec<_>, b: Vec<_>| a.into_iter().zip(b).map(|(a, b)| add(a, b)).collect();
        let totals = shaders.par_iter().with_max_len(1).map(run).reduce(nothing, sum).into_iter().enumerate();
        totals.map(|(route, total)| if is_within(route) { total } else { Err("too much work".into()) }).collect()
    }
}

/// One pipeline on its way.
struct Runner {
    route: usize,
    position: usize,
    work: u64,
}

struct Race<'a> {
    segments: Vec<Result<Optimizer<'a>, String>>,
    /// Each pipeline, as positions in `segments`.
    routes: Vec<Vec<usize>>,
    target: &'a Target,
    with_pressure: bool,
}

/// A shader that some runners have all come to.
struct State {
    shader: Shader,
    /// A copy that no step has changed yet.
    spare: Option<Shader>,
    /// The segments known to have nothing to do, and their work.
    idle: FxHashMap<usize, u64>,
    figures: Option<Figures>,
}

impl State {
    fn new(shader: Shader) -> Self {
        Self { shader, spare: None, idle: FxHashMap::default(), figures: None }
    }
}

impl Race<'_> {
    fn next(&self, runner: &Runner) -> Option<usize> {
        self.routes[runner.route].get(runner.position).copied()
    }

    /// The smallest group leaves first, so the recursion is no deeper than the logarithm of the number of runners.
    fn run(&self, shader: Shader, mut runners: Vec<Runner>, results: &mut [Measured]) {
        let mut state = State::new(shader);
        while let Some(segment) = self.regroup(&mut state, &mut runners, results) {
            let mut group: Vec<_> = runners.extract_if(.., |runner| self.next(runner) == Some(segment)).collect();
            let mut copy = (!runners.is_empty()).then(|| state.spare.take().unwrap_or_else(|| state.shader.clone()));
            match self.step(segment, copy.as_mut().unwrap_or(&mut state.shader)) {
                Err(cause) => group.iter().for_each(|runner| results[runner.route] = Err(cause.clone())),
                Ok(Meter { changed: false, work, .. }) => {
                    state.idle.insert(segment, work);
                    state.spare = copy;
                    runners.append(&mut group);
                }
                Ok(Meter { work, .. }) => {
                    group.iter_mut().for_each(|runner| runner.advance(work));
                    match copy {
                        Some(changed) => self.run(changed, group, results),
                        None => (state, runners) = (State::new(state.shader), group),
                    }
                }
            }
        }
    }

    /// Takes the runners past the idle segments, retires those that are done, and gives the least wanted next segment.
    fn regroup(&self, state: &mut State, runners: &mut Vec<Runner>, results: &mut [Measured]) -> Option<usize> {
        let mut wanted = BTreeMap::<usize, usize>::new();
        runners.retain_mut(|runner| {
            while let Some(&work) = self.next(runner).and_then(|segment| state.idle.get(&segment)) {
                runner.advance(work);
            }
            let Some(segment) = self.next(runner) else {
                let figures = *state.figures.get_or_insert_with(|| self.figures(&state.shader));
                results[runner.route] = Ok(Figures { work: runner.work, ..figures });
                return false;
            };
            *wanted.entry(segment).or_default() += 1;
            true
        });
        wanted.into_iter().min_by_key(|&(_, count)| count).map(|(segment, _)| segment)
    }

    fn step(&self, segment: usize, shader: &mut Shader) -> Result<Meter, String> {
        let (optimizer, mut meter) = (self.segments[segment].as_ref().map_err(String::clone)?, Meter::default());
        let outcome = catch_unwind(AssertUnwindSafe(|| optimizer.run_observed(shader, &mut meter)));
        outcome.map_err(|_| "ruleopt has a bug that a shader shows")?.map_err(|error| error.to_string())?;
        if meter.gave_up() { Err("a loop of steps does not settle".into()) } else { Ok(meter) }
    }

    fn figures(&self, shader: &Shader) -> Figures {
        let log = |count: u64| (libm::log(count.max(1) as f64) * LOG_UNIT) as i64;
        let log_pressure = if self.with_pressure { log(peak_pressure(shader)) } else { 0 };
        Figures { log_cost: log(self.target.shader_cost(shader)), log_pressure, work: 0 }
    }
}

impl Runner {
    fn advance(&mut self, work: u64) {
        self.position += 1;
        self.work += work;
    }
}
