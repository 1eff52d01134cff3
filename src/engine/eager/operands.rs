//! Applies rules to just the lanes that an ALU operand reads, and puts in scalar constants for lanes of vector ones and
//! for what the enclosing conditions imply.

use super::{Link, Rewriter};
use crate::engine::filter::Admitted;
use crate::engine::survey::Survey;
use crate::engine::terms::Terms;
use crate::ir::{Block, Shape, Src, Value};

/// Each predecessor searches a phi for its own source, so the phis of a block with more are left alone.
const MAX_PREDECESSORS: usize = 16;

impl Rewriter<'_> {
    #[inline(never)]
    pub(super) fn simplify_operands(&mut self, user: Value) {
        let is_alu = self.survey.func[user].alu().is_some();
        for index in 0..self.survey.func.srcs(user).len() {
            let mut source = self.survey.func.arg(user, index);
            let mut known = None;
            if is_alu && self.looks[source].is_compound() {
                self.rewrite_operand(user, index);
                let operand = self.survey.source(user, index);
                source = operand.id;
                if operand.shape.lanes == 1 && self.survey.shape(source).lanes > 1 {
                    known = self.survey.constant(source, operand.swizzle.lane(0));
                }
            }
            if let Some(known) = known.or_else(|| self.survey.facts.assumed_constant(source)) {
                let constant = self.constant(self.survey.shape(source).bits, known);
                self.set_operand(user, index, Src::new(constant));
            }
        }
    }

    /// Hands a constant to each phi that a block gives a boolean which the conditions around it decide. A flag that
    /// only records the way taken then shows as one.
    pub(super) fn settle_flags(&mut self, block: Block) {
        let &[next] = self.survey.cfg.succs(block) else { return };
        if self.survey.cfg.preds(next).len() > MAX_PREDECESSORS {
            return;
        }
        for position in 0..self.survey.func[next].phis.len() {
            let Survey { func, replacements, facts, .. } = &mut self.survey;
            let phi = func[next].phis[position];
            if func[phi].shape == Shape::BOOL
                && !replacements.is_replaced(phi)
                && let Some(index) = func.srcs(phi).iter().position(|src| src.pred == Some(block))
                && let source = replacements.resolve(func.arg(phi, index))
                && let Some(known) = facts.assumed_constant(source)
            {
                let known = self.constant(1, known);
                self.survey.func.srcs_mut(phi)[index].value = known;
                self.move_use(source, known);
            }
        }
    }

    fn rewrite_operand(&mut self, user: Value, index: usize) {
        let (depth, mut operand) = (self.chain.len(), self.survey.source(user, index));
        while self.looks[operand.id].is_compound()
            && self.survey.constant(operand.id, 0).is_none()
            && let Some(plan) = self.best_plan(operand, false, Admitted::ALL)
        {
            self.watcher.rewrote_operand(plan.rule, user);
            self.chain.push(Link { rule: plan.rule, root: operand.id });
            operand = self.build(&plan, user);
            self.set_operand(user, index, Src::swizzled(operand.id, operand.swizzle));
        }
        self.chain.truncate(depth);
    }

    fn set_operand(&mut self, user: Value, index: usize, src: Src) {
        let old = std::mem::replace(&mut self.survey.func.srcs_mut(user)[index], src);
        if self.survey.is_live(user) {
            self.move_use(old.value, src.value);
        }
    }

    #[inline]
    pub(super) fn move_use(&mut self, from: Value, to: Value) {
        self.survey.move_use(from, to);
        self.changed = true;
    }
}
