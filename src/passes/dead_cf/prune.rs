//! Removes what cannot run, in one walk in text order, so that each finding feeds the next.
//!
//! It leaves a normal form: no `if` tests an `inot`, a jump ends its list, at most one arm of an `if` ends with a jump, and the other arm of
//! such an `if` is empty.

use super::jumps::merge_jumps;
use crate::analysis::{Assumed, Lane, evaluate};
use crate::ir::{
    AluOp, Arm, Block, Changed, Construct, Cursor, FloatMode, Function, If, Jump, Link, Loop, Op, Region, Replacements,
    SideTable, Src, Visit,
};
use smallvec::SmallVec;

pub fn prune(func: &mut Function, mode: FloatMode) -> Changed {
    let mut next = Some(Visit::Block(func.entry()));
    let mut pruner = Pruner {
        reached: func.block_table(false),
        func,
        mode,
        regions: Vec::new(),
        loops: Vec::new(),
        replacements: Replacements::default(),
        changed: Changed::No,
    };
    while let Some(visit) = next {
        next = pruner.visit(visit);
    }
    pruner.replacements.apply(pruner.func);
    pruner.changed
}

/// The reachable jumps of one loop.
#[derive(Default)]
struct Jumps {
    breaks: usize,
    continues: usize,
}

struct Pruner<'a> {
    func: &'a mut Function,
    mode: FloatMode,
    /// The blocks whose end was reached. Phi sources from any other are stale.
    reached: SideTable<Block, bool>,
    regions: Vec<Region>,
    loops: Vec<Jumps>,
    replacements: Replacements,
    changed: Changed,
}

impl Pruner<'_> {
    /// Takes one step, and gives the next.
    fn visit(&mut self, visit: Visit) -> Option<Visit> {
        match visit {
            Visit::Block(block) => return self.block(block),
            Visit::Enter(Construct::If(branch)) => {
                self.strip_negation(branch);
                self.enter_arm(branch, Arm::Then);
            }
            Visit::Enter(Construct::Loop(repeat)) => {
                self.regions.push(Region::Loop(repeat));
                self.loops.push(Jumps::default());
            }
            Visit::Else(branch) => {
                self.regions.pop();
                self.enter_arm(branch, Arm::Else);
            }
            Visit::Leave(construct) => {
                self.regions.pop();
                return match construct {
                    Construct::If(branch) => self.leave_if(branch),
                    Construct::Loop(repeat) => self.leave_loop(repeat),
                };
            }
        }
        self.func.next_visit(visit)
    }

    fn region(&self) -> Region {
        self.regions.last().copied().unwrap_or(Region::Body)
    }

    fn strip_negation(&mut self, branch: If) {
        let condition = self.func[branch].condition;
        if self.func[condition].alu() == Some(AluOp::Inot) && self.func[self.func.arg(condition, 0)].shape.lanes == 1 {
            self.func[branch].condition = self.func.arg(condition, 0);
            self.func.swap_arms(branch);
            self.changed = Changed::ControlFlow;
        }
    }

    fn enter_arm(&mut self, branch: If, arm: Arm) {
        self.regions.push(Region::Arm(branch, arm));
        self.collapse_phis(self.func[branch].arm(arm).first, self.func[branch].before());
    }

    fn block(&mut self, block: Block) -> Option<Visit> {
        if let Some(jump) = self.func[block].jump {
            self.end_region_at(block);
            let is_implied =
                matches!((jump, self.region()), (Jump::Continue, Region::Loop(_)) | (Jump::Return, Region::Body));
            match (jump, self.loops.last_mut()) {
                _ if is_implied => (self.func[block].jump, self.changed) = (None, Changed::ControlFlow),
                (Jump::Break, Some(jumps)) => jumps.breaks += 1,
                (Jump::Continue, Some(jumps)) => jumps.continues += 1,
                _ => {}
            }
        } else if let Some(branch) = self.func.if_after(block)
            && let Some(arm) = self.only_arm_taken(branch)
        {
            return Some(Visit::Block(self.dissolve(branch, arm)));
        }
        self.reached[block] = true;
        self.func.next_visit(Visit::Block(block))
    }

    fn only_arm_taken(&mut self, branch: If) -> Option<Arm> {
        let condition = self.replacements.resolve(self.func[branch].condition);
        if self.func[condition].op == Op::Undef {
            return Some(Arm::Else);
        }
        let assume = |lane: Lane| match self.replacements.resolve(lane.value) {
            same if same == lane.value => Assumed::Nothing,
            other => Assumed::Like(other),
        };
        evaluate(self.func, self.mode, Lane::first(condition), assume).map(|constant| Arm::taken_when(constant != 0))
    }

    /// Puts an arm in the place of its `if`, and gives the block that holds the arm's start.
    fn dissolve(&mut self, branch: If, arm: Arm) -> Block {
        self.changed = Changed::ControlFlow;
        let (before, span) = (self.func[branch].before(), self.func[branch].arm(arm));
        self.collapse_phis(span.first, before);
        let code = self.func.take_region(Region::Arm(branch, arm));
        if self.func[span.last].jump.is_some() {
            self.end_region_at(before);
            return self.func.append(self.region(), code);
        }
        self.collapse_phis(self.func[branch].after(), span.last);
        let start = self.func.paste(code, Cursor::end_of(self.func, before));
        let end = self.func.remove(Construct::If(branch));
        if start == before { end } else { start }
    }

    fn leave_if(&mut self, branch: If) -> Option<Visit> {
        let after = self.func[branch].after();
        let ends = Arm::BOTH.map(|arm| self.func[branch].arm(arm).last);
        let jumps = ends.map(|end| self.func[end].jump.is_some());
        if jumps == [true, true] {
            self.changed = Changed::ControlFlow;
            self.clear(after);
            let code = self.func.take_region(Region::Arm(branch, Arm::Else));
            self.func.append(self.region(), code);
            return self.func.next_visit(Visit::Block(ends[1]));
        }
        if (0..2).all(|arm| jumps[arm] || !self.reached[ends[arm]]) {
            self.clear(after);
            return self.func.next_visit(Visit::Block(after));
        }
        self.settle_phis(after, None);
        if let Some(open) = Arm::BOTH.into_iter().find(|arm| jumps[arm.other() as usize])
            && self.func.only_block(branch, open).is_none_or(|block| !self.func[block].is_empty())
        {
            self.changed = Changed::ControlFlow;
            let code = self.func.take_region(Region::Arm(branch, open));
            self.func.paste(code, Cursor::start_of(after));
        }
        Some(Visit::Block(after))
    }

    fn leave_loop(&mut self, repeat: Loop) -> Option<Visit> {
        let Jumps { breaks, continues } = self.loops.pop().unwrap_or_default();
        let (body, after) = (self.func[repeat].body(), self.func[repeat].after());
        let falls_back = self.func[body.last].jump.is_none();
        self.settle_phis(body.first, (falls_back && !self.reached[body.last]).then_some(body.last));
        if breaks == 0 {
            self.clear(after);
            return self.func.next_visit(Visit::Block(after));
        }
        self.settle_phis(after, None);
        if continues > 0 {
            if falls_back && self.reached[body.last] && merge_jumps(self.func, repeat, Jump::Continue, continues) {
                self.changed = Changed::ControlFlow;
            }
        } else if self.func[body.last].jump == Some(Jump::Break)
            && merge_jumps(self.func, repeat, Jump::Break, breaks - 1)
        {
            self.changed = Changed::ControlFlow;
            self.collapse_phis(after, body.last);
            self.func[body.last].jump = None;
            let code = self.func.take_region(Region::Loop(repeat));
            self.func.paste(code, Cursor::start_of(after));
            self.func.remove(Construct::Loop(repeat));
        }
        Some(Visit::Block(after))
    }

    fn end_region_at(&mut self, block: Block) {
        if let Link::Construct(_) = self.func[block].next() {
            self.func.truncate(self.region(), block);
            self.changed = Changed::ControlFlow;
        }
    }

    /// Empties an unreachable block that the tree needs, and deletes the rest of its region.
    fn clear(&mut self, block: Block) {
        self.end_region_at(block);
        let data = &mut self.func[block];
        self.changed |= Changed::ControlFlow.when(!data.is_empty());
        (data.phis, data.instrs, data.jump) = (Vec::new(), Vec::new(), None);
    }

    /// Replaces a block's phis with what they take from its one remaining predecessor.
    fn collapse_phis(&mut self, block: Block, pred: Block) {
        for phi in std::mem::take(&mut self.func[block].phis) {
            self.replacements.set(phi, self.func.phi_source(phi, pred).unwrap_or(phi));
            self.changed |= Changed::Instructions;
        }
    }

    /// Drops stale phi sources, and the phis that are left with one value. `stub` is a predecessor that is
    /// unreachable but stays; a phi takes itself from there.
    fn settle_phis(&mut self, block: Block, stub: Option<Block>) {
        let mut phis = std::mem::take(&mut self.func[block].phis);
        phis.retain(|&phi| {
            let mut srcs: SmallVec<Src, 4> = SmallVec::from(self.func.srcs(phi));
            srcs.retain(|src| src.pred.is_some_and(|pred| self.reached[pred]));
            let mut values = srcs.iter().map(|src| self.replacements.resolve(src.value)).filter(|&value| value != phi);
            if let Some(only) = values.next().filter(|&first| values.all(|value| value == first)) {
                self.replacements.set(phi, only);
                self.changed |= Changed::Instructions;
                return false;
            }
            srcs.extend(stub.map(|stub| Src::from_pred(stub, phi)));
            if srcs[..] != *self.func.srcs(phi) {
                self.func.set_srcs(phi, &srcs);
                self.changed |= Changed::Instructions;
            }
            true
        });
        self.func[block].phis = phis;
    }
}
