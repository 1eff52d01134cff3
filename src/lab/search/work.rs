//! Stands in for a clock, with counts that are the same on every run. One unit is roughly ten nanoseconds.

use crate::engine::{Miss, RuleWatcher};
use crate::ir::{Changed, Shader, Value};
use crate::lang::RuleId;
use crate::pipeline::{Action, Observer, Work};

/// For each instruction that a step sees.
const PASS: u64 = 2;
const RULE_STEP: u64 = 8;
/// For each match, and more if it goes into an e-graph and for each node that it adds there.
const MATCH: u64 = 15;
const UNION: u64 = 80;
const NODE: u64 = 60;

/// A `fixpoint` that has run this many steps is taken never to settle, which would be slow to find out.
const MAX_ACTIONS: u32 = 1000;

#[derive(Default)]
pub struct Meter {
    pub work: u64,
    pub changed: bool,
    actions: u32,
}

impl Meter {
    pub fn gave_up(&self) -> bool {
        self.actions > MAX_ACTIONS
    }
}

impl RuleWatcher for Meter {
    fn allow(&mut self, _: RuleId) -> bool {
        self.work += MATCH;
        true
    }

    fn missed(&mut self, _: RuleId, _: Option<Value>, _: Miss) {
        self.work += MATCH;
    }

    fn grew(&mut self, _: RuleId, nodes: usize) {
        self.work += UNION + NODE * nodes as u64;
    }
}

impl Observer for Meter {
    fn before(&mut self, action: &Action, shader: &Shader) -> bool {
        self.work += shader.size() as u64 * if let Work::Pass(_) = action.work { PASS } else { RULE_STEP };
        self.actions += 1;
        !self.gave_up()
    }

    fn after(&mut self, _: &Action, _: &Shader, changed: Changed) {
        self.changed |= changed.any();
    }
}
