//! The ways to choose which pipelines to try.

use super::SearchError;
use super::genome::Genome;
use super::mutate::Mutator;
use super::trials::Trials;
use fastrand::Rng;

/// How many pipelines are measured together. More share more work; fewer build on a gain sooner.
const BROOD: usize = 32;
/// How many of a brood's improvements are tried together.
const BLENDS: [usize; 5] = [2, 3, 4, 6, 10];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Strategy {
    /// Edits the best pipeline at random, and combines the edits that help
    Evolve,
    /// Appends whichever step helps most, until none does
    Greedy,
    /// Draws whole pipelines at random
    Random,
}

impl Strategy {
    pub(super) fn run(self, trials: &mut Trials, mutator: &Mutator, rng: &mut Rng) -> Result<(), SearchError> {
        while !trials.is_spent() {
            let parent = trials.best().clone();
            match self {
                Self::Evolve => {
                    let mutants = std::iter::repeat_with(|| mutator.mutant(&parent, rng));
                    let brood: Vec<_> = mutants.filter(|mutant| trials.is_new(mutant)).take(BROOD).collect();
                    let better = trials.try_all(brood)?;
                    trials.try_all(BLENDS.map(|count| parent.blend(better.iter().take(count))))?;
                }
                Self::Greedy => {
                    let longer = mutator.plain_calls().map(|call| Genome([&parent.0[..], &[call]].concat()));
                    if trials.try_all(longer)?.is_empty() {
                        break;
                    }
                }
                Self::Random => _ = trials.try_all((0..BROOD).map(|_| mutator.random(rng)))?,
            }
        }
        Ok(())
    }
}
