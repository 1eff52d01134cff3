//! Runs the pipelines worth reporting on the shaders that were held out, and writes them up.

use super::bench::Bench;
use super::genome::Genome;
use super::{REFERENCE, Ratios, Search, SearchError, Split};
use crate::ir::Shader;
use crate::lab::wording::counted;
use crate::pipeline::Optimizer;
use cpu_time::ThreadTime;
use rayon::prelude::*;
use serde::Serialize;

/// The front is shown from this cost down, as a ratio to its lowest. Dearer pipelines hardly optimize.
const FRONT_COST: f64 = 1.5;
/// How many of the front's pipelines are shown.
const FRONT_POINTS: usize = 6;

/// One pipeline, relative to the reference.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub name: String,
    /// Its steps, one to a line.
    pub passes: String,
    pub training: Ratios,
    pub held_out: Ratios,
    /// The measured CPU time on the held-out shaders. It has no part in any choice.
    pub milliseconds: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Findings {
    pub tried: usize,
    pub seed: u64,
    pub training_shaders: usize,
    pub held_out_shaders: usize,
    pub reference: Entry,
    pub start: Entry,
    pub found: Entry,
    /// Pipelines that none beat in both cost and work on the training shaders, from the quickest on.
    pub front: Vec<Entry>,
}

impl Findings {
    pub(super) fn new(
        search: &Search,
        bench: &mut Bench,
        split: &Split,
        tried: usize,
        principals: [Genome; 3],
        front: Vec<(Genome, Ratios)>,
    ) -> Result<Self, SearchError> {
        let genomes: Vec<_> = principals.iter().chain(spread_out(&front)).collect();
        let names =
            [REFERENCE, "start", "found"].map(String::from).into_iter().chain((1..).map(|n| format!("front_{n}")));
        let [training, held_out] = [&split.training, &split.held_out].map(|shaders| {
            let measured = bench.measure(&genomes, shaders, true);
            let ratios = |index: usize| Ok(Ratios::new(measured[index].clone()?, measured[0].clone()?, shaders.len()));
            (0..genomes.len()).map(ratios).collect::<Vec<Result<_, String>>>()
        });
        let mut entries =
            names.zip(genomes).zip(training.into_iter().zip(held_out)).map(|((name, genome), results)| {
                let failed = |cause| SearchError::Fails { passes: genome.to_string(), cause };
                let (training, held_out) = (results.0.map_err(failed)?, results.1.map_err(failed)?);
                let optimizer = bench.optimizer(genome)?;
                let milliseconds = milliseconds(&optimizer, &split.held_out);
                Ok::<_, SearchError>(Entry { name, passes: optimizer.to_string(), training, held_out, milliseconds })
            });
        let mut principal = || entries.next().expect("there are three principals");
        Ok(Self {
            tried,
            seed: search.seed,
            training_shaders: split.training.len(),
            held_out_shaders: split.held_out.len(),
            reference: principal()?,
            start: principal()?,
            found: principal()?,
            front: entries.flatten().collect(),
        })
    }

    pub fn text(&self) -> String {
        let row = |entry: &Entry| {
            let Entry { name, training, held_out: Ratios { cost, pressure, work }, milliseconds, .. } = entry;
            format!("{name:<10}{:>9.4} |{cost:>8.4}{pressure:>10.4}{work:>7.2}{milliseconds:>9.1}\n", training.cost)
        };
        format!(
            "Tried {} on {}, and held out {}. Figures are ratios to `{REFERENCE}`.\n\n\
             {:>19} | held out\n{:>19} |{:>8}{:>10}{:>7}{:>9}\n{}\nCost against time:\n{}\n{}",
            counted(self.tried, "pipeline"),
            counted(self.training_shaders, "shader"),
            self.held_out_shaders,
            "training",
            "cost",
            "cost",
            "pressure",
            "work",
            "CPU ms",
            [&self.reference, &self.start, &self.found].map(row).concat(),
            self.front.iter().map(row).collect::<String>(),
            self.found.definition(),
        )
    }

    /// A rule file that defines the winner, and the pipelines of the front.
    pub fn pipeline_file(&self) -> String {
        let definitions: Vec<_> = [&self.found].into_iter().chain(&self.front).map(Entry::definition).collect();
        let origin = format!("From `ruleopt search`, with seed {} and {}.", self.seed, counted(self.tried, "trial"));
        format!("// {origin}\n\n{}", definitions.join("\n"))
    }
}

impl Entry {
    fn definition(&self) -> String {
        let Ratios { cost, work, .. } = self.held_out;
        let steps: String = self.passes.lines().map(|line| format!("    {line}\n")).collect();
        let doc = format!("On held-out shaders, {cost:.4} of the cost of `{REFERENCE}` for {work:.2} of its work.");
        format!("/// {doc}\npipeline {} {{\n{steps}}}\n", self.name)
    }
}

/// The cheapest pipeline up to each of some amounts of work, in even ratios.
fn spread_out(front: &[(Genome, Ratios)]) -> Vec<&Genome> {
    let Some((_, cheapest)) = front.last() else { return Vec::new() };
    let useful = &front[front.partition_point(|(_, ratios)| ratios.cost > FRONT_COST * cheapest.cost)..];
    let span = libm::log(cheapest.work / useful[0].1.work).max(f64::MIN_POSITIVE);
    let band = |ratios: &Ratios| (libm::log(ratios.work / useful[0].1.work) / span * (FRONT_POINTS - 1) as f64).ceil();
    useful.chunk_by(|(_, a), (_, b)| band(a) == band(b)).filter_map(|band| Some(&band.last()?.0)).collect()
}

fn milliseconds(optimizer: &Optimizer, shaders: &[Shader]) -> f64 {
    let time = |shader: &Shader| {
        let (mut copy, start) = (shader.clone(), ThreadTime::now());
        // The bench has already run this pipeline on this shader.
        _ = optimizer.run(&mut copy);
        start.elapsed().as_secs_f64() * 1e3
    };
    shaders.par_iter().map(time).sum()
}
