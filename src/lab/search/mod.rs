//! Searches for the pipeline that does best on a corpus.
//!
//! The corpus is split by the seed. Candidates are scored on the training shaders alone, and those worth reporting
//! are then run on the shaders that were held out. Scores come from counts and never from a clock, so a seed and a
//! budget give one winner on every machine.

mod ablate;
mod bench;
mod corpus;
mod genome;
mod journal;
mod mutate;
mod objective;
mod report;
mod strategy;
mod trials;
mod work;

pub use ablate::{Ablation, Worth, ablate};
pub use corpus::{Split, load};
pub use objective::{Goal, Objective, Ratios};
pub use report::{Entry, Findings};
pub use strategy::Strategy;

use crate::lang::{Errors, Library};
use crate::pipeline::batch::Failure;
use bench::Bench;
use std::path::PathBuf;
use std::time::Duration;
use trials::Trials;

/// The pipeline that all figures are relative to.
const REFERENCE: &str = "default";

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error(transparent)]
    Pipeline(#[from] Errors),
    #[error(transparent)]
    File(#[from] Failure),
    #[error("`{passes}` fails on the corpus: {cause}")]
    Fails { passes: String, cause: String },
    #[error("a search needs two shaders or more: some to train on, and some to hold out")]
    TooFewShaders,
}

#[derive(Clone, Debug)]
pub struct Search {
    /// The pipeline to start from.
    pub start: String,
    /// Steps that end every pipeline, and that the search leaves alone.
    pub then: String,
    pub strategy: Strategy,
    pub goal: Goal,
    pub seed: u64,
    /// How many distinct pipelines to try.
    pub budget: usize,
    /// Stops sooner, at a point that depends on the machine.
    pub time_limit: Option<Duration>,
    /// Keeps each result as it comes, and gives back those of an earlier run.
    pub journal: Option<PathBuf>,
}

impl Search {
    /// `progress` is told how many pipelines have been tried, and how the best does on the training shaders.
    pub fn run(
        &self,
        library: &Library,
        split: &Split,
        progress: &mut dyn FnMut(usize, Ratios),
    ) -> Result<Findings, SearchError> {
        let mut bench = Bench::new(library, &self.then)?;
        let (start, reference) = (bench.genome(&self.start)?, bench.genome(REFERENCE)?);
        let mut trials = Trials::new(self, &mut bench, &split.training, [&reference, &start], progress)?;
        self.strategy.run(&mut trials, &mutate::Mutator::new(library), &mut fastrand::Rng::with_seed(self.seed))?;
        let (tried, winner, front) = (trials.count(), trials.best().clone(), trials.front());
        Findings::new(self, &mut bench, split, tried, [reference, start, winner], front)
    }
}
