//! `rewrite`: one walk down the dominator tree that folds constants, numbers values and applies one-way rules.
//!
//! Each instruction is simplified after its operands, and so is each one that a rule builds, so a chain of rules
//! finishes at once. Of the rules that match, the one that saves the most wins.

use super::compiled::CompiledRule;
use super::fold::fold_operands;
use super::matcher::{Matched, Matcher};
use super::numbering::Numbering;
use super::plan::{Part, Piece, Plan, Planner};
use super::survey::Survey;
use super::terms::{Operand, Terms};
use super::{Miss, RuleSet, RuleWatcher, Setting};
use crate::analysis::bits_read;
use crate::ir::{
    AluOp, Block, Changed, Deref, DerefKind, Flags, Function, Loop, Op, Purity, Shape, Src, Value, sign_extend,
};
use crate::lang::RuleId;
use smallvec::SmallVec;

/// How many rules may follow on from one another for one instruction, in a row and in all. Real chains stay under 20.
const MAX_CHAIN: usize = 100;
const MAX_APPLICATIONS: u32 = 10_000;

/// Rules that kept rewriting one another's results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EndlessRewrite {
    pub rules: Vec<RuleId>,
}

/// Applies the one-way rules of a set, and removes the instructions that are then unused. After an error the
/// function is still valid, and means what it did.
pub fn rewrite(func: &mut Function, rules: &RuleSet, setting: &mut Setting) -> Result<Changed, EndlessRewrite> {
    let planner = Planner::new(setting.module, setting.target);
    let cfg = setting.cfg;
    let numbering =
        Numbering::with_capacity(cfg.order().iter().map(|&block| func[block].instrs.len()).sum::<usize>() * 2 / 3);
    let mut survey = Survey::new(func, setting.module, cfg);
    if rules.reads_demand {
        survey.bits_read = bits_read(survey.func, cfg);
    }
    let mut rewriter = Rewriter {
        survey,
        rules,
        planner,
        watcher: setting.watcher,
        matcher: Matcher::default(),
        numbering,
        placed: Vec::new(),
        lifted: Vec::new(),
        chain: Vec::new(),
        applications: 0,
        endless: None,
        changed: false,
    };
    cfg.dominator_order().iter().for_each(|&block| rewriter.block(block));

    let Rewriter { survey, mut lifted, endless, changed, .. } = rewriter;
    lifted.sort_unstable();
    lifted.dedup();
    for constant in lifted {
        if let Some(home) = survey.homes[constant] {
            survey.func[home].instrs.push(constant);
        }
    }
    let removed = survey.finish();
    endless.map_or(Ok(Changed::Instructions.when(changed || removed)), Err)
}

struct Rewriter<'a> {
    survey: Survey<'a>,
    rules: &'a RuleSet<'a>,
    planner: Planner<'a>,
    watcher: &'a mut dyn RuleWatcher,
    matcher: Matcher<Value>,
    numbering: Numbering,
    /// The current block's instructions so far.
    placed: Vec<Value>,
    /// Constants that moved up to a block that dominates all their users.
    lifted: Vec<Value>,
    /// The rules whose right sides are being built.
    chain: Vec<RuleId>,
    applications: u32,
    endless: Option<EndlessRewrite>,
    changed: bool,
}

impl Rewriter<'_> {
    fn block(&mut self, block: Block) {
        self.survey.enter(block);
        let mut instrs = std::mem::take(&mut self.survey.func[block].instrs);
        for index in 0..self.survey.func[block].phis.len() {
            self.applications = 0;
            self.phi(self.survey.func[block].phis[index]);
        }
        for &value in &instrs {
            if !self.survey.is_live(value) {
                self.changed = true;
                continue;
            }
            self.applications = 0;
            let result = self.simplify(value);
            if result != value {
                self.survey.replace(value, result);
                self.changed = true;
            }
        }
        self.survey.leave();
        if let Some(branch) = self.survey.func.if_after(block) {
            let condition = self.survey.func[branch].condition;
            if let Some(known) = self.survey.facts.assumed_constant(condition) {
                let known = self.constant(self.survey.shape(condition).bits, &[known]);
                self.move_use(condition, known);
                self.survey.func[branch].condition = known;
            }
        }
        instrs.clear();
        instrs.append(&mut self.placed);
        self.survey.func[block].instrs = instrs;
    }

    fn phi(&mut self, phi: Value) {
        self.survey.replacements.update(self.survey.func, phi);
        let result = match self.best_plan(self.survey.whole(phi), true) {
            Some(plan) => Some(self.apply(&plan, phi)),
            None => self
                .survey
                .facts
                .record(self.survey.func, phi)
                .map(|known| self.constant(self.survey.shape(phi).bits, &[known])),
        };
        if let Some(result) = result.filter(|&result| result != phi) {
            self.survey.replace(phi, result);
            self.changed = true;
        } else {
            self.survey.homes[phi] = Some(self.survey.block);
            self.survey.note_phi(phi);
        }
    }

    /// Gives the value that stands for an instruction. If that is the instruction itself, it has been placed.
    fn simplify(&mut self, value: Value) -> Value {
        let Survey { func, replacements, facts, .. } = &mut self.survey;
        replacements.update(func, value);
        // Most instructions have only plain scalar operands, and most of those are no constants.
        let (mut is_plain, mut ends_in_constant) = (true, false);
        for src in func.srcs(value) {
            let source = &func[src.value];
            ends_in_constant = source.is_const();
            is_plain &= match source.op {
                Op::Alu(op) => source.shape.lanes == 1 && op != AluOp::Mov,
                Op::Const(_) | Op::ConstLanes(_) | Op::Undef => source.shape.lanes == 1,
                Op::Intrinsic(..) => source.shape.lanes == 1 || !self.rules.eager.may_match(func, src.value),
                _ => true,
            } && facts.assumed_constant(src.value).is_none();
        }
        if !is_plain {
            self.simplify_operands(value);
        }
        if (ends_in_constant || !is_plain)
            && let Some(folded) = self.folded(value)
        {
            return self.stands_for(value, folded);
        }

        let op = self.survey.func[value].op;
        let purity =
            if let Op::Alu(_) = op { Purity::Pure } else { self.survey.func.purity(self.survey.module, value) };
        if purity > Purity::Derivative {
            return self.place(value);
        }
        let slot = self.numbering.slot(self.survey.func, value);
        if let Some(other) = slot.occupant.filter(|&other| self.share(value, other, purity).is_some()) {
            return self.stands_for(value, other);
        }
        if let Op::Alu(_) | Op::Intrinsic(..) | Op::Undef = op {
            if self.rules.reads_facts
                && let Some(known) = self.survey.facts.record(self.survey.func, value)
            {
                let constant = self.constant(self.survey.shape(value).bits, &[known]);
                return self.stands_for(value, constant);
            }
            if self.survey.may_match(&self.rules.eager, value)
                && let Some(plan) = self.best_plan(self.survey.whole(value), true)
            {
                return self.apply(&plan, value);
            }
        }
        self.numbering.fill(slot, value);
        self.place(value)
    }

    fn stands_for(&mut self, old: Value, new: Value) -> Value {
        self.watcher.replaced(None, old, new);
        new
    }

    #[inline]
    fn place(&mut self, value: Value) -> Value {
        self.survey.homes[value] = Some(self.survey.block);
        self.placed.push(value);
        value
    }

    /// Applies rules to just the lanes that are read, and puts in scalar constants for lanes of vector ones and for
    /// what the enclosing conditions imply.
    #[inline(never)]
    fn simplify_operands(&mut self, user: Value) {
        let is_alu = self.survey.func[user].alu().is_some();
        for index in 0..self.survey.func.srcs(user).len() {
            let source = self.survey.func.arg(user, index);
            if is_alu && self.survey.has_own_rules(&self.rules.eager, source) {
                self.rewrite_operand(user, index);
            }
            let (func, src) = (&*self.survey.func, self.survey.func.srcs(user)[index]);
            let is_one_lane = is_alu
                && func[src.value].shape.lanes > 1
                && func[src.value].is_const()
                && func.src_lanes(user, index) == 1;
            let known = if is_one_lane {
                func.const_lane(src.value, src.swizzle.lane(0))
            } else {
                self.survey.facts.assumed_constant(src.value)
            };
            if let Some(known) = known {
                let constant = self.constant(func[src.value].shape.bits, &[known]);
                self.set_operand(user, index, Src::new(constant));
            }
        }
    }

    fn rewrite_operand(&mut self, user: Value, index: usize) {
        let depth = self.chain.len();
        while let Some(plan) = self.best_plan(self.survey.source(user, index), false) {
            self.watcher.rewrote_operand(plan.rule, user);
            self.chain.push(plan.rule);
            let result = self.build(&plan, user);
            self.set_operand(user, index, Src::swizzled(result.id, result.swizzle));
            if !self.survey.has_own_rules(&self.rules.eager, result.id) {
                break;
            }
        }
        self.chain.truncate(depth);
    }

    fn set_operand(&mut self, user: Value, index: usize, src: Src) {
        if self.survey.is_live(user) {
            self.move_use(self.survey.func.arg(user, index), src.value);
        }
        self.survey.func.srcs_mut(user)[index] = src;
    }

    fn move_use(&mut self, from: Value, to: Value) {
        self.survey.add_uses(to, 1);
        self.survey.remove_uses(from, 1);
        self.changed = true;
    }

    /// The result of an instruction on constants.
    #[inline(never)]
    fn folded(&mut self, value: Value) -> Option<Value> {
        let (func, instr) = (&*self.survey.func, self.survey.func[value]);
        match instr.op {
            Op::Alu(op) if func.srcs(value).iter().all(|src| func[src.value].is_const()) => {
                let operands: SmallVec<[_; 4]> =
                    (0..op.info().sources.len()).map(|index| self.survey.source(value, index)).collect();
                let lanes = fold_operands(&self.survey, op, instr.shape, &operands, self.planner.mode)?;
                Some(self.constant(instr.shape.bits, &lanes))
            }
            Op::Deref(deref @ Deref { kind: DerefKind::DynamicElement | DerefKind::DynamicOffset, .. }) => {
                let index = func.arg(value, 1);
                let index = i32::try_from(sign_extend(func.const_lane(index, 0)?, func[index].shape.bits)).ok()?;
                let kind = if deref.kind == DerefKind::DynamicElement {
                    DerefKind::Element(index)
                } else {
                    DerefKind::Offset(index)
                };
                let parent = func.srcs(value)[0];
                Some(self.make(Op::Deref(Deref { kind, ..deref }), instr.shape, instr.flags, &[parent]))
            }
            _ => None,
        }
    }

    /// Makes `other`, which computes the same, fit to stand for `value` here, if it can.
    fn share(&mut self, value: Value, other: Value, purity: Purity) -> Option<()> {
        let Survey { func, cfg, homes, block, expanded_from, .. } = &mut self.survey;
        let mut home = homes[other]?;
        if !cfg.dominates(home, *block) {
            // Constants are shared across arms too, so that rules and phis see them as one value.
            if !func[value].is_const() && func[value].op != Op::Undef {
                return None;
            }
            while !cfg.dominates(home, *block) {
                home = cfg.idom(home)?;
            }
            homes[other] = Some(home);
            self.lifted.push(other);
        }
        // Lanes leave a loop one by one, so a derivative inside it has fewer neighbours than one after it.
        let is_past = |repeat: Loop| cfg.position(*block) >= cfg.position(func[repeat].after());
        if purity == Purity::Derivative && cfg.innermost_loop(home).is_some_and(is_past) {
            return None;
        }
        if expanded_from[other].is_some() {
            // Its new users never asked for the compound form, which may round otherwise.
            expanded_from[other] = None;
        }
        // The one that stays must demand all that either did, and promise only what both did.
        let (own, theirs) = (func[value].flags, func[other].flags);
        func[other].flags = own & theirs | (own | theirs) & Flags::FLOAT;
        Some(())
    }

    fn constant(&mut self, bits: u8, lanes: &[u64]) -> Value {
        let op = self.survey.func.const_op(lanes);
        self.make(op, Shape::new(bits, lanes.len() as u8), Flags::empty(), &[])
    }

    fn make(&mut self, op: Op, shape: Shape, flags: Flags, srcs: &[Src]) -> Value {
        let value = self.survey.func.create(op, shape, flags, srcs);
        self.simplify(value)
    }

    /// The best thing that the rules can do for an instruction or, if not `is_instr`, for one operand.
    #[inline(never)]
    fn best_plan(&mut self, root: Operand<Value>, is_instr: bool) -> Option<Plan<Value>> {
        if self.endless.is_some() {
            return None;
        }
        let (survey, index) = (&self.survey, &self.rules.eager);
        let mut best: Option<(_, Plan<Value>)> = None;
        self.matcher.search(index, survey, root, root.id, |rule, matched| {
            let compiled = &self.rules.compiled.rules[rule];
            let outcome = self.planner.plan(survey, compiled, matched).and_then(|plan| {
                let saving = if is_instr { saving(survey, &self.planner, compiled, matched, &plan)? } else { 0 };
                Ok(((saving, compiled.rule.added, std::cmp::Reverse(rule)), plan))
            });
            match outcome {
                Err(miss) => self.watcher.missed(rule, Some(root.id), miss),
                Ok((_, plan)) if !survey.is_progress(compiled, &plan, root, is_instr) => {}
                Ok((rank, plan)) => match &best {
                    Some((best_rank, winner)) if *best_rank >= rank => {
                        self.watcher.missed(rule, Some(root.id), Miss::Outdone(winner.rule))
                    }
                    _ => {
                        if let Some((_, loser)) = best.replace((rank, plan)) {
                            self.watcher.missed(loser.rule, Some(root.id), Miss::Outdone(rule));
                        }
                    }
                },
            }
        });
        let (_, plan) = best?;
        self.applications += 1;
        if self.chain.len() >= MAX_CHAIN || self.applications > MAX_APPLICATIONS {
            // The first half of the chain may only have led up to the cycle.
            let mut rules = self.chain[self.chain.len() / 2..].to_vec();
            rules.push(plan.rule);
            rules.sort_unstable();
            rules.dedup();
            self.endless = Some(EndlessRewrite { rules });
            return None;
        }
        self.watcher.allow(plan.rule).then_some(plan)
    }

    fn apply(&mut self, plan: &Plan<Value>, old: Value) -> Value {
        self.chain.push(plan.rule);
        let result = self.build(plan, old);
        let result = self.materialize(result);
        self.chain.pop();
        self.watcher.replaced(Some(plan.rule), old, result);
        if self.rules.remembers(plan.rule) && result > old {
            self.survey.expanded_from[result] = Some(old);
        }
        result
    }

    fn build(&mut self, plan: &Plan<Value>, old: Value) -> Operand<Value> {
        let mut built: SmallVec<[Value; 8]> = SmallVec::new();
        let resolve = |built: &[Value], operand: Operand<Part<Value>>| match operand.id {
            Part::Old(value) => operand.with_id(value),
            Part::New(piece) => operand.with_id(built[usize::from(piece)]),
        };
        for piece in &plan.pieces {
            let value = match piece {
                Piece::Constant(bits, lanes) => self.constant(*bits, lanes),
                &Piece::Instr { op, shape, flags, ref operands } => {
                    let mut srcs: SmallVec<[Src; 4]> = SmallVec::new();
                    for operand in operands.iter().map(|&operand| resolve(&built, operand)) {
                        srcs.push(if let Op::Alu(_) = op {
                            Src::swizzled(operand.id, operand.swizzle)
                        } else {
                            Src::new(self.materialize(operand))
                        });
                    }
                    let value = self.survey.func.create(op, shape, flags, &srcs);
                    self.watcher.built(plan.rule, Some(old), value);
                    self.simplify(value)
                }
            };
            built.push(value);
        }
        resolve(&built, plan.result)
    }

    /// An operand as a value of its own.
    fn materialize(&mut self, operand: Operand<Value>) -> Value {
        if operand.is_whole(self.survey.shape(operand.id).lanes) {
            return operand.id;
        }
        self.make(Op::Alu(AluOp::Mov), operand.shape, Flags::empty(), &[Src::swizzled(operand.id, operand.swizzle)])
    }
}

/// What a plan saves. A rule that is no dearer as written must not become so because others share its operands.
fn saving(
    survey: &Survey,
    planner: &Planner,
    compiled: &CompiledRule,
    matched: &[Matched<Value>],
    plan: &Plan<Value>,
) -> Result<i64, Miss> {
    let (mut written, mut freed) = (0, 0);
    let mut dies: SmallVec<[bool; 16]> = SmallVec::new();
    for (position, (slot, found)) in compiled.slots.iter().zip(matched).enumerate() {
        let value = found.operand.id;
        let mentions = || matched.iter().filter(|other| other.operand.id == value).count() as u32;
        dies.push(
            position == 0 || dies[usize::from(slot.parent)] && !slot.is_reused && survey.uses(value) <= mentions(),
        );
        if let Some((op, _)) = found.op {
            let cost = planner.target.cost(op, survey.shape(value));
            written += cost;
            freed += if dies[position] { cost } else { 0 };
        }
    }
    if plan.cost > freed && plan.cost <= written { Err(Miss::Shared) } else { Ok(freed as i64 - plan.cost as i64) }
}
