//! Compares two shaders by running both on the same inputs.
//!
//! Only what the first shader defines is compared: bit for bit if it is exact, and otherwise within the error bounds of
//! the two runs. A larger difference can still be due to rounding, as when a comparison falls the other way. So before
//! one is reported, both shaders run again with their rounding disturbed, and whatever that changes too is excused.

mod files;
mod guide;
mod mismatch;

pub use files::{equiv_files, pair_files};

use crate::ir::Shader;
use crate::semantics::{Failure, Fate, Hints, Inputs, OnUndefined, Program, Record, Run, Seed, Settings, interpret};
use guide::Guide;
use indexmap::IndexMap;
use mismatch::{Mismatch, mismatches};
use std::fmt;

/// Enough for a decision that rounding flips half of the time to show all but once in a billion times.
const NOISY_RUNS: u64 = 32;

/// The step limit of a run beyond a few times the size of the shader: at first, then for one that is doing something
/// new, and then if no run ends within that.
const FIRST_STEP_LIMIT: u64 = 3_000;
const STEP_LIMIT: u64 = 30_000;
const LAST_STEP_LIMIT: u64 = 1_500_000;

/// A search may spend this much [`work`], and so many times the size of the shader, divided by the root of the runs
/// that have told something. So slow shaders get more time, and a folder of typical ones some tens of milliseconds each.
const BUDGET: u64 = 4_000_000;
const BUDGET_PASSES: u64 = 300;

/// Fewer runs than this count as this many.
const FEW_RUNS: u64 = 4;

/// It ends early once this many runs in a row, and one more for each instruction, have done nothing new.
const PATIENCE: u64 = 300;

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
    let (guide, size) = (Guide::new(before), size(before));
    let (reasons, too_long) = Default::default();
    let mut search = Search {
        programs: &programs,
        hints: &hints,
        guide,
        size,
        runs: 0,
        spent: 0,
        spent_on_long: 0,
        reasons,
        too_long,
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
    guide: Guide,
    /// The instructions of the first shader.
    size: u64,
    runs: u32,
    /// The [`work`] done, and the part of it that went on runs past the first step limit.
    spent: u64,
    spent_on_long: u64,
    /// Why runs could not tell, and how often.
    reasons: IndexMap<String, u32>,
    too_long: Vec<Seed>,
}

/// What a run cost, in units of about a step of one invocation. Setting one up takes time too.
fn work(run: &Run, size: u64) -> u64 {
    (run.steps + size / 8 + 50) * (run.invocations.len() as u64 + 2) / 3
}

impl Search<'_> {
    /// Tries seeds for as long as they come cheap and do something new.
    fn explore(&mut self, effort: u64) -> Result<(), Difference> {
        let budget = (BUDGET + BUDGET_PASSES * self.size) * effort;
        while self.guide.stale_runs() < (PATIENCE + self.size) * effort
            && self.spent * (u64::from(self.runs) / effort).max(FEW_RUNS).isqrt() < budget
        {
            let seed = self.guide.next_seed();
            // Long runs must leave time for short ones, once it is known that there are any.
            let may_go_on = self.runs == 0 || self.spent_on_long * 2 <= self.spent;
            let limits = [FIRST_STEP_LIMIT, if may_go_on { STEP_LIMIT } else { FIRST_STEP_LIMIT }];
            let [first_limit, last_limit] = limits.map(|limit| limit + 3 * self.size);
            self.try_seed(seed, first_limit, last_limit)?;
        }
        self.spent = 0;
        for seed in std::mem::take(&mut self.too_long) {
            if u64::from(self.runs) < effort && self.spent < LAST_STEP_LIMIT * effort {
                self.try_seed(seed, LAST_STEP_LIMIT, LAST_STEP_LIMIT)?;
            }
        }
        Ok(())
    }

    /// A run that reaches `first_limit` is made again with `last_limit` if that seems worth the time.
    fn try_seed(&mut self, seed: Seed, first_limit: u64, last_limit: u64) -> Result<(), Difference> {
        let mut inputs = Inputs::new(self.hints, seed);
        let mut run = |step_limit| {
            let run = interpret(&self.programs[0], &mut inputs, Settings { step_limit, ..Settings::default() });
            self.spent += work(&run, self.size);
            run
        };
        let mut before = run(first_limit);
        if before.failure == Some(Failure::TooLong) && first_limit < last_limit {
            let is_starved = self.too_long.len() as u64 > FEW_RUNS * (1 + u64::from(self.runs));
            if self.guide.is_promising(&before) || is_starved {
                before = run(last_limit);
                self.spent_on_long += work(&before, self.size);
            }
        }
        if before.failure == Some(Failure::TooLong) {
            self.too_long.push(seed);
        }
        let mut doubt = unusable(&before).map(|reason| format!("the first shader is unusable: {reason}"));
        // What a run published before it failed must be matched too, though that is too little for agreement.
        if doubt.is_none() || shows_something(&before) {
            let compared = self.compare(&before, &mut inputs);
            doubt = doubt.or(compared.map_err(|description| Difference { seed: seed.0, description })?);
        }
        self.guide.learn(seed, doubt.is_none().then_some(&before));
        match doubt {
            Some(reason) => *self.reasons.entry(reason).or_default() += 1,
            None => self.runs += 1,
        }
        Ok(())
    }

    /// Runs the second shader. Gives a reason if the runs cannot tell, and fails with a description if they differ.
    fn compare(&mut self, before: &Run, inputs: &mut Inputs) -> Result<Option<String>, String> {
        let given_up = before.invocations.iter().zip(0..).filter(|(record, _)| record.given_up().is_some());
        let excused = given_up.fold(0, |mask, (_, lane)| mask | 1 << lane);
        let is_cut_short = before.failure.is_some();
        let step_limit = if is_cut_short { before.steps } else { 10 * before.steps + STEP_LIMIT };
        let programs = self.programs;
        let mut run = |side: usize, noise, name_places| {
            let on_undefined = [OnUndefined::GiveUp, OnUndefined::CarryOn][side];
            let settings = Settings { step_limit, on_undefined, noise, name_places, excused, ..Settings::default() };
            interpret(&programs[side], inputs, settings)
        };
        let after = run(1, None, false);
        self.spent += work(&after, self.size);
        let is_fault = |failure: &Failure| *failure == Failure::TooLong && excused == 0;
        if let Some(failure) = after.failure.as_ref().filter(|&failure| !is_cut_short && !is_fault(failure)) {
            return Ok(Some(format!("the second shader is unusable: {failure}")));
        }
        let mut found = mismatches(before, &after, &programs[1]);
        let is_doubtful = !found.iter().all(Mismatch::is_slight);
        found.retain(|mismatch| !mismatch.is_within_bounds());
        for noise in 0..2 * NOISY_RUNS {
            if found.is_empty() {
                break;
            }
            // The first shader's rounding explains most, so it has the first turns.
            let side = usize::from((NOISY_RUNS / 2..NOISY_RUNS).contains(&noise));
            let noisy = run(side, Some(noise), false);
            self.spent += work(&noisy, self.size) / 2;
            found.retain(|mismatch| {
                side == 1 && (mismatch.is_lost_exactness() || mismatch.is_lost_number())
                    || !mismatch.is_explained_by([before, &after][side], &noisy)
            });
        }
        if let Some(mismatch) = found.first() {
            return Err(mismatch.describe(&run(0, None, true), &run(1, None, true)));
        }
        Ok(if is_doubtful {
            Some("the result hinges on rounding".into())
        } else {
            (programs[0].may_write() && !ends_with_something(before)).then(|| "nothing defined is written".into())
        })
    }
}

fn unusable(run: &Run) -> Option<String> {
    let all_given_up =
        || run.invocations.iter().map(Record::given_up).collect::<Option<Vec<_>>>()?.first().map(|&why| why.into());
    run.failure.as_ref().map(Failure::to_string).or_else(all_given_up)
}

/// Whether any invocation published a defined value.
fn shows_something(run: &Run) -> bool {
    run.invocations.iter().any(has_defined_value)
}

/// The same for those that were not given up, of which a discard counts too.
fn ends_with_something(run: &Run) -> bool {
    run.invocations.iter().any(|record| match record.fate {
        Fate::Undefined(_) => false,
        Fate::Discarded => true,
        Fate::Normal => has_defined_value(record),
    })
}

fn has_defined_value(record: &Record) -> bool {
    record.values().any(|value| value.is_defined())
}
