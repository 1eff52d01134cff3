//! Watches a run, to show what each pass changed and how long it took.

use super::{Action, Observer};
use crate::engine::RuleWatcher;
use crate::ir::{Changed, Shader};
use crate::text;
use cpu_time::ThreadTime;
use indexmap::IndexMap;
use std::ops::AddAssign;
use std::sync::Arc;
use std::time::Duration;

/// The runs of one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PassTime {
    pub runs: u64,
    /// How many of the runs changed something.
    pub changes: u64,
    /// The CPU time of the thread.
    pub time: Duration,
}

impl AddAssign for PassTime {
    fn add_assign(&mut self, other: Self) {
        *self =
            Self { runs: self.runs + other.runs, changes: self.changes + other.changes, time: self.time + other.time };
    }
}

/// An [`Observer`] of one run.
#[derive(Default)]
pub struct Trace {
    /// By each step's text, in the order of first running.
    pub times: IndexMap<Arc<str>, PassTime>,
    /// A unified diff for each step that changed the shader's text.
    pub diffs: String,
    /// The shader's name and latest text, if diffs are wanted.
    shown: Option<(String, String)>,
    /// The thread's CPU time when the current step began.
    started: Duration,
}

impl Trace {
    /// A trace that also makes diffs. `name` heads each.
    pub fn with_diffs(name: String, shader: &Shader) -> Self {
        Self { shown: Some((name, text::print(shader))), ..Self::default() }
    }
}

impl RuleWatcher for Trace {}

impl Observer for Trace {
    fn before(&mut self, _: &Action, _: &Shader) -> bool {
        self.started = ThreadTime::now().as_duration();
        true
    }

    fn after(&mut self, action: &Action, shader: &Shader, changed: Changed) {
        let time = ThreadTime::now().as_duration() - self.started;
        *self.times.entry(action.text.clone()).or_default() +=
            PassTime { runs: 1, changes: changed.any().into(), time };
        if let Some((name, before)) = self.shown.as_mut().filter(|_| changed.any()) {
            let after = text::print(shader);
            self.diffs += &text::diff(before, &after, name, &format!("{name} after {action}"));
            *before = after;
        }
    }
}
