//! Compares two shaders by running both on the same inputs.
//!
//! Only what the first shader defines is compared: bit for bit if it is exact, and otherwise within the error bounds of
//! the two runs. A larger difference can still be due to rounding, as when a comparison falls the other way. So before
//! one is reported, both shaders run again with their rounding disturbed, and whatever that changes too is excused.

mod files;
mod mismatch;

pub use files::{equiv_files, pair_files};

use crate::ir::{Block, FunctionId, Shader, SideTable};
use crate::semantics::{Failure, Fate, Hints, Inputs, OnUndefined, Program, Run, Settings, interpret};
use indexmap::IndexMap;
use mismatch::{Mismatch, mismatches};
use std::fmt;

/// Enough for a decision that rounding flips half of the time to show all but once in a billion times.
const NOISY_RUNS: u64 = 32;

/// The step limit of a run beyond a few times the size of the shader, and the limit if no run ends within that.
const STEP_LIMIT: u64 = 30_000;
const LAST_STEP_LIMIT: u64 = 1_500_000;

/// The seeds tried at most. After a few runs have told something, more get these steps and so many times the size of
/// the shader. That keeps a folder of typical shaders at some tens of milliseconds each.
const SEEDS: u64 = 128;
const FEW_RUNS: u64 = 4;
const PLENTY_OF_RUNS: u64 = 64;
const SPARE_STEPS: u64 = 100_000;
const SPARE_PASSES: u64 = 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// They agreed in this many runs that had something to show, and differed in none.
    Agree {
        runs: u32,
    },
    Differ(Difference),
    /// No run could tell, for this reason.
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// Gives the same inputs to `ruleopt run`.
    pub seed: u64,
    pub description: String,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Agree { runs } => write!(f, "agree in {runs} runs"),
            Self::Differ(Difference { seed, description }) => write!(f, "differ with seed {seed}: {description}"),
            Self::Unknown(reason) => write!(f, "could not tell: {reason}"),
        }
    }
}

impl Verdict {
    pub fn differs(&self) -> bool {
        matches!(self, Self::Differ(_))
    }
}

/// Whether `after` may stand for `before`. Both must be valid.
pub fn equiv(before: &Shader, after: &Shader) -> Verdict {
    equiv_with_effort(before, after, 1)
}

/// Like [`equiv`], with about `effort` times as many runs.
pub fn equiv_with_effort(before: &Shader, after: &Shader, effort: u32) -> Verdict {
    for key in ["shader", "workgroup_size"] {
        if let (Some(old), Some(new)) = (before.module.header_value(key), after.module.header_value(key))
            && old != new
        {
            return Verdict::Differ(Difference {
                seed: 0,
                description: format!("`{key}` is {old} before and {new} after"),
            });
        }
    }
    let programs = [before, after].map(Program::new);
    let hints = Hints::new(&programs[0]);
    let mut search = Search {
        programs: &programs,
        hints: &hints,
        covered: SideTable::default(),
        runs: 0,
        spent: 0,
        reasons: IndexMap::new(),
        too_long: Vec::new(),
    };
    match search.explore(effort.max(1).into()) {
        Err(difference) => Verdict::Differ(difference),
        Ok(()) if search.runs > 0 => Verdict::Agree { runs: search.runs },
        Ok(()) => Verdict::Unknown(search.reasons.into_iter().max_by_key(|reason| reason.1).unwrap_or_default().0),
    }
}

fn size(shader: &Shader) -> u64 {
    shader.bodies().map(|(_, func)| func.values().count() as u64).sum()
}

struct Search<'a> {
    programs: &'a [Program<'a>; 2],
    hints: &'a Hints,
    /// The blocks of the first shader that compared runs have reached.
    covered: SideTable<FunctionId, SideTable<Block, bool>>,
    runs: u32,
    spent: u64,
    /// Why runs could not tell, and how often.
    reasons: IndexMap<String, u32>,
    too_long: Vec<u64>,
}

impl Search<'_> {
    /// Tries seeds until a few have told something, and then for as long as they come cheap.
    fn explore(&mut self, effort: u64) -> Result<(), Difference> {
        let size = size(self.programs[0].shader);
        let limit = STEP_LIMIT + 3 * size;
        for seed in 0..SEEDS * effort {
            let budget = if u64::from(self.runs) < FEW_RUNS * effort {
                2 * FEW_RUNS * limit
            } else {
                SPARE_STEPS + SPARE_PASSES * size
            };
            if self.spent > budget * effort {
                break;
            }
            self.try_seed(seed, limit, PLENTY_OF_RUNS * effort)?;
        }
        self.spent = 0;
        for seed in std::mem::take(&mut self.too_long) {
            if u64::from(self.runs) < effort && self.spent < LAST_STEP_LIMIT * effort {
                self.try_seed(seed, LAST_STEP_LIMIT, effort)?;
            }
        }
        Ok(())
    }

    /// After `plenty` of runs, one is compared only if it reaches new code.
    fn try_seed(&mut self, seed: u64, step_limit: u64, plenty: u64) -> Result<(), Difference> {
        let mut inputs = Inputs::new(self.hints, seed);
        let before = interpret(&self.programs[0], &mut inputs, Settings { step_limit, ..Settings::default() });
        self.spent += before.steps;
        if before.failure == Some(Failure::TooLong) {
            self.too_long.push(seed);
        }
        let doubt = match unusable(&before) {
            Some(reason) => Some(format!("the first shader is unusable: {reason}")),
            None if !self.cover(&before) && u64::from(self.runs) >= plenty => return Ok(()),
            None => self.compare(&before, &mut inputs).map_err(|description| Difference { seed, description })?,
        };
        match doubt {
            Some(reason) => *self.reasons.entry(reason).or_default() += 1,
            None => self.runs += 1,
        }
        Ok(())
    }

    /// Notes the blocks that a run reached, and says whether any is new.
    fn cover(&mut self, run: &Run) -> bool {
        let mut is_new = false;
        for (id, func) in self.programs[0].shader.bodies() {
            for block in func.blocks().filter(|&block| run.visits[id][block] > 0) {
                is_new |= !std::mem::replace(&mut self.covered[id][block], true);
            }
        }
        is_new
    }

    /// Runs the second shader. Gives a reason if the runs cannot tell, and fails with a description if they differ.
    fn compare(&mut self, before: &Run, inputs: &mut Inputs) -> Result<Option<String>, String> {
        let given_up =
            before.invocations.iter().zip(0..).filter(|(record, _)| matches!(record.fate, Fate::Undefined(_)));
        let excused = given_up.fold(0, |mask, (_, lane)| mask | 1 << lane);
        let step_limit = 10 * before.steps + STEP_LIMIT;
        let programs = self.programs;
        let mut run = |side: usize, noise, name_places| {
            let on_undefined = [OnUndefined::GiveUp, OnUndefined::CarryOn][side];
            let settings = Settings { step_limit, on_undefined, noise, name_places, excused, ..Settings::default() };
            interpret(&programs[side], inputs, settings)
        };
        let after = run(1, None, false);
        self.spent += after.steps;
        if let Some(failure) = after.failure.as_ref().filter(|&failure| *failure != Failure::TooLong || excused != 0) {
            return Ok(Some(format!("the second shader is unusable: {failure}")));
        }
        let mut found = mismatches(before, &after, &programs[1]);
        let is_doubtful = !found.iter().all(Mismatch::is_slight);
        found.retain(|mismatch| !mismatch.is_within_bounds(before));
        for noise in 0..2 * NOISY_RUNS {
            if found.is_empty() {
                break;
            }
            // The first shader's rounding explains most, so it has the first turns.
            let side = usize::from((NOISY_RUNS / 2..NOISY_RUNS).contains(&noise));
            let noisy = run(side, Some(noise), false);
            self.spent += noisy.steps / 4;
            found.retain(|mismatch| {
                side == 1 && mismatch.is_lost_exactness() || !mismatch.is_explained_by([before, &after][side], &noisy)
            });
        }
        if let Some(mismatch) = found.first() {
            return Err(mismatch.describe(&run(0, None, true), &run(1, None, true)));
        }
        Ok(if is_doubtful {
            Some("the result hinges on rounding".into())
        } else {
            (programs[0].may_write() && !shows_something(before)).then(|| "nothing defined is written".into())
        })
    }
}

fn unusable(run: &Run) -> Option<String> {
    let given_up =
        |record: &crate::semantics::Record| if let Fate::Undefined(why) = record.fate { Some(why) } else { None };
    let all_given_up =
        || run.invocations.iter().map(given_up).collect::<Option<Vec<_>>>()?.first().map(|&why| why.into());
    run.failure.as_ref().map(Failure::to_string).or_else(all_given_up)
}

fn shows_something(run: &Run) -> bool {
    run.invocations.iter().any(|record| match record.fate {
        Fate::Undefined(_) => false,
        Fate::Discarded => true,
        Fate::Normal => record.events.iter().any(|event| {
            let written = event.writes.iter().flat_map(|writes| writes.new.sorted()).map(|(_, value)| value);
            event.operands.iter().copied().chain(written).any(|value| value.is_defined())
        }),
    })
}
