//! Checks an optimization run and, if it broke the shader, finds the pass and the rule application that did.
//!
//! The search runs the pipeline again with everything past a limit skipped, and halves the limit, as LLVM's
//! `-opt-bisect-limit` is used.

use super::{Verdict, equiv};
use crate::engine::RuleWatcher;
use crate::ir::{Shader, validate};
use crate::lang::{Library, RuleId};
use crate::pipeline::{Action, Observer, Optimizer};
use crate::text;

/// About a screenful.
const DIFF_LINES: usize = 40;

pub enum Checked {
    Agree,
    /// No run could tell, for this reason.
    Unknown(String),
    Broken(Box<Culprit>),
}

/// The first change after which a shader is wrong.
pub struct Culprit {
    /// The pass or rule step, as the pass language spells it.
    pub step: String,
    /// Its place among the steps that ran, from 1.
    pub position: usize,
    /// The rule, and the place of this application among those of the step, from 1.
    pub application: Option<(RuleId, usize)>,
    /// How the result differs from the input.
    pub fault: String,
    /// The shader without that change, and with it.
    pub good: Shader,
    pub bad: Shader,
}

impl Culprit {
    pub fn describe(&self, library: &Library) -> String {
        let step = format!("step {}, `{}`", self.position, self.step);
        let culprit = match self.application {
            Some((id, count)) => {
                let (rule, place) = (&library.rules[id], library.place(library.rules[id].span));
                format!("the rule `{rule}` ({place}), in application {count} of {step},")
            }
            None => format!("{step},"),
        };
        format!("{culprit} breaks the shader: {}", self.fault)
    }

    /// What the change did, as the start of a unified diff.
    pub fn diff(&self) -> String {
        let diff = text::diff(&text::print(&self.good), &text::print(&self.bad), "without it", "with it");
        let more = diff.lines().nth(DIFF_LINES).map(|_| "... (`ruleopt reduce` makes the shader smaller)");
        diff.lines().take(DIFF_LINES).chain(more).collect::<Vec<_>>().join("\n")
    }
}

/// Lets the first `steps` steps run and, in the last of them, the first `applications` rule applications.
#[derive(Default)]
struct Limit {
    steps: usize,
    applications: usize,
    /// The steps that ran, and the rules that the last of them applied.
    ran: Vec<String>,
    applied: Vec<RuleId>,
}

impl RuleWatcher for Limit {
    fn allow(&mut self, rule: RuleId) -> bool {
        let is_allowed = self.ran.len() < self.steps || self.applied.len() < self.applications;
        self.applied.extend(is_allowed.then_some(rule));
        is_allowed
    }
}

impl Observer for Limit {
    fn before(&mut self, action: &Action, _: &Shader) -> bool {
        let is_allowed = self.ran.len() < self.steps;
        if is_allowed {
            self.ran.push(action.to_string());
            self.applied.clear();
        }
        is_allowed
    }
}

/// Compares what `optimizer` made of `original` with it.
pub fn check(optimizer: &Optimizer, original: &Shader, optimized: &Shader) -> Checked {
    let fault = match judge(original, optimized) {
        Ok(Some(reason)) => return Checked::Unknown(reason),
        Ok(None) => return Checked::Agree,
        Err(fault) => fault,
    };
    let run = |steps, applications| {
        let (mut shader, mut limit) = (original.clone(), Limit { steps, applications, ..Limit::default() });
        let ran = optimizer.run_observed(&mut shader, &mut limit).map_err(|error| error.to_string());
        (shader, limit, ran)
    };
    let fault_at = |steps, applications| {
        let (shader, _, ran) = run(steps, applications);
        ran.and_then(|()| judge(original, &shader)).err()
    };
    let all = usize::MAX;
    let position = first_bad(run(all, all).1.ran.len(), |steps| fault_at(steps, all).is_some());
    let (_, Limit { mut ran, applied, .. }, _) = run(position, all);
    // A rule step also folds constants and numbers values, which may be what is wrong.
    let is_rule = !applied.is_empty() && fault_at(position, 0).is_none();
    let count = if is_rule { first_bad(applied.len(), |count| fault_at(position, count).is_some()) } else { 0 };
    Checked::Broken(Box::new(Culprit {
        step: ran.pop().unwrap_or_default(),
        position,
        application: is_rule.then(|| (applied[count - 1], count)),
        fault: fault_at(position, count).unwrap_or(fault),
        good: if is_rule { run(position, count - 1).0 } else { run(position.saturating_sub(1), all).0 },
        bad: run(position, count).0,
    }))
}

/// Gives the reason if no run can tell, and fails with the fault.
fn judge(original: &Shader, optimized: &Shader) -> Result<Option<String>, String> {
    validate(optimized).map_err(|cause| format!("it is invalid: {cause}"))?;
    match equiv(original, optimized) {
        Verdict::Agree { .. } => Ok(None),
        Verdict::Unknown(reason) => Ok(Some(reason)),
        Verdict::Differ(difference) => Err(format!("with seed {}, {}", difference.seed, difference.description)),
    }
}

/// A count that is bad while the one before it is not, given that 0 is good and `bad` is bad.
fn first_bad(mut bad: usize, is_bad: impl Fn(usize) -> bool) -> usize {
    let mut good = 0;
    while good + 1 < bad {
        let middle = good.midpoint(bad);
        *if is_bad(middle) { &mut bad } else { &mut good } = middle;
    }
    bad
}
