//! `rewrite`: one walk down the dominator tree that folds constants, numbers values and applies one-way rules.
//!
//! Each instruction is simplified after its operands, and so is each one that a rule builds, so a chain of rules
//! finishes at once. Of the rules that match, the one that saves the most wins.

mod apply;
mod operands;

use super::filter::{Admitted, Symbol};
use super::fold::fold_operands;
use super::matcher::Matcher;
use super::plan::{Drafts, Planner};
use super::survey::Survey;
use super::terms::Terms;
use super::{RuleSet, RuleWatcher, Setting};
use crate::analysis::{Numbering, bits_read};
use crate::ir::{
    AluOp, Block, Changed, Deref, DerefKind, Flags, Function, Loop, Op, Purity, Shape, SideTable, Src, Value,
    sign_extend,
};
use crate::lang::RuleId;
use smallvec::SmallVec;

/// Rules that kept rewriting one another's results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EndlessRewrite {
    pub rules: Vec<RuleId>,
}

/// Applies the one-way rules of a set, and removes the instructions that are then unused. After an error the
/// function is still valid, and means what it did.
pub fn rewrite(func: &mut Function, rules: &RuleSet, setting: &mut Setting) -> Result<Changed, EndlessRewrite> {
    let (planner, cfg) = (Planner::new(setting.module, setting.target), &*setting.analyses.cfg(func));
    let lengths = || cfg.order().iter().map(|&block| func[block].instrs.len());
    let (numbering, longest) = (Numbering::with_capacity(lengths().sum()), lengths().max().unwrap_or(0));
    let looks = func.value_table(Look { symbol: Symbol::OTHER, is_compound: false });
    let mut survey = Survey::new(func, setting.module, cfg, setting.analyses.swept.take(), rules.reads_facts);
    if rules.reads_demand {
        survey.bits_read = bits_read(survey.func, cfg);
    }
    let mut rewriter = Rewriter {
        survey,
        rules,
        planner,
        watcher: setting.watcher,
        matcher: Matcher::default(),
        drafts: Drafts::default(),
        numbering,
        looks,
        placed: Vec::with_capacity(longest + 16),
        lifted: Vec::new(),
        chain: Vec::with_capacity(8),
        applications: 0,
        endless: None,
        changed: false,
    };
    cfg.dominator_order().iter().for_each(|&block| rewriter.block(block));

    let Rewriter { survey, lifted, endless, changed, .. } = &mut rewriter;
    lifted.sort_unstable();
    lifted.dedup();
    for &constant in &*lifted {
        if let Some(home) = survey.homes[constant] {
            survey.func[home].instrs.push(constant);
        }
    }
    let changed = Changed::Instructions.when(survey.finish() || *changed);
    setting.analyses.invalidate(changed);
    setting.analyses.swept = Some(survey.uses.take_counts());
    endless.take().map_or(Ok(changed), Err)
}

/// What the users of a value need to know of it, worked out once.
#[derive(Clone, Copy)]
struct Look {
    symbol: Symbol,
    /// Whether an ALU operand may be simpler than the value that it reads: see [`operands`].
    is_compound: bool,
}

struct Rewriter<'a> {
    survey: Survey<'a>,
    rules: &'a RuleSet<'a>,
    planner: Planner<'a>,
    watcher: &'a mut dyn RuleWatcher,
    matcher: Matcher<Value>,
    drafts: Drafts<Value>,
    numbering: Numbering,
    looks: SideTable<Value, Look>,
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
                let known = self.constant(self.survey.shape(condition).bits, known);
                self.move_use(condition, known);
                self.survey.func[branch].condition = known;
            }
        }
        if self.survey.facts.assumes_anything() {
            self.settle_flags(block);
        }
        instrs.clear();
        instrs.append(&mut self.placed);
        self.survey.func[block].instrs = instrs;
    }

    fn phi(&mut self, phi: Value) {
        self.survey.replacements.update(self.survey.func, phi);
        let result = self.apply_best(phi, Admitted::NONE).or_else(|| {
            let known = self.rules.reads_facts.then(|| self.survey.facts.record(self.survey.func, phi))??;
            Some(self.constant(self.survey.shape(phi).bits, known))
        });
        if let Some(result) = result.filter(|&result| result != phi) {
            self.survey.replace(phi, result);
            self.changed = true;
        } else {
            self.survey.homes[phi] = Some(self.survey.block);
            self.survey.note_phi(phi);
        }
    }

    /// Gives the value that stands for an instruction. If that is the instruction itself, it has been placed.
    #[inline(always)]
    fn simplify(&mut self, value: Value) -> Value {
        match self.survey.func[value].op {
            Op::Alu(op) => self.simplify_alu(value, op),
            _ => self.simplify_other(value),
        }
    }

    fn simplify_alu(&mut self, value: Value, op: AluOp) -> Value {
        let Survey { func, replacements, facts, .. } = &mut self.survey;
        let (mut is_plain, mut is_constant) = (true, true);
        for src in func.srcs_mut(value) {
            src.value = replacements.resolve(src.value);
            let look = self.looks[src.value];
            is_plain &= !look.is_compound & !facts.is_assumed_constant(src.value);
            is_constant &= look.symbol.is_constant();
        }
        if !is_plain {
            self.simplify_operands(value);
        }
        if (is_constant || !is_plain)
            && let Some(folded) = self.folded(value, op)
        {
            return self.stands_for(value, folded);
        }

        let (func, index) = (&*self.survey.func, &self.rules.eager);
        let srcs = func.srcs(value);
        let slot = self.numbering.alu_slot(func, value, op, srcs);
        let admitted = index.filter.admitted(op, func[value].shape.bits, srcs, |source| self.looks[source].symbol);
        let may_learn = self.rules.reads_facts && self.survey.facts.may_learn_of_alu(func, value, op, srcs);
        if let Some(other) = slot.occupant.filter(|&other| self.share(value, other, Purity::Pure)) {
            return self.stands_for(value, other);
        }
        if may_learn && let Some(constant) = self.known_constant(value) {
            return constant;
        }
        let may_match = admitted.any() || index.starts_unfiltered(Op::Alu(op));
        if may_match && let Some(result) = self.apply_best(value, admitted) {
            return result;
        }
        let is_compound = may_match && (op == AluOp::Mov || self.survey.shape(value).lanes > 1);
        self.looks[value] = Look { symbol: index.filter.symbol(Op::Alu(op)), is_compound };
        self.numbering.fill(slot, value);
        self.place(value)
    }

    fn simplify_other(&mut self, value: Value) -> Value {
        let Survey { func, replacements, facts, .. } = &mut self.survey;
        let mut is_plain = true;
        for src in func.srcs_mut(value) {
            src.value = replacements.resolve(src.value);
            is_plain &= !facts.is_assumed_constant(src.value);
        }
        if !is_plain {
            self.simplify_operands(value);
        }
        let (func, index) = (&*self.survey.func, &self.rules.eager);
        let (op, is_vector) = (func[value].op, func[value].shape.lanes > 1);
        let (mut purity, mut may_match) = (Purity::Pure, false);
        match op {
            Op::Const(_) | Op::ConstLanes(_) => {
                self.looks[value] = Look { symbol: index.filter.symbol(op), is_compound: is_vector };
            }
            Op::Deref(deref) => {
                if let DerefKind::DynamicElement | DerefKind::DynamicOffset = deref.kind
                    && let Some(fixed) = self.with_fixed_index(value, deref)
                {
                    return self.stands_for(value, fixed);
                }
            }
            _ => {
                purity = func.purity(self.survey.module, value);
                if purity > Purity::Derivative {
                    return self.place(value);
                }
                may_match = index.starts_unfiltered(op);
            }
        }
        let slot = self.numbering.slot(self.survey.func, value);
        if let Some(other) = slot.occupant.filter(|&other| self.share(value, other, purity)) {
            return self.stands_for(value, other);
        }
        if self.rules.reads_facts
            && matches!(op, Op::Intrinsic(op, _) if op.info().sources == 0)
            && let Some(constant) = self.known_constant(value)
        {
            return constant;
        }
        if may_match {
            if let Some(result) = self.apply_best(value, Admitted::NONE) {
                return result;
            }
            self.looks[value].is_compound = is_vector;
        }
        self.numbering.fill(slot, value);
        self.place(value)
    }

    #[inline]
    fn stands_for(&mut self, old: Value, new: Value) -> Value {
        self.watcher.replaced(None, old, new);
        new
    }

    #[inline(always)]
    fn place(&mut self, value: Value) -> Value {
        self.survey.homes[value] = Some(self.survey.block);
        self.placed.push(value);
        value
    }

    /// Works out the facts of an instruction, which may leave it only one value.
    #[inline(never)]
    fn known_constant(&mut self, value: Value) -> Option<Value> {
        let known = self.survey.facts.learn(self.survey.func, value)?;
        let constant = self.constant(self.survey.shape(value).bits, known);
        Some(self.stands_for(value, constant))
    }

    /// The result of an ALU instruction on constants.
    #[inline(never)]
    fn folded(&mut self, value: Value, op: AluOp) -> Option<Value> {
        let (func, shape) = (&*self.survey.func, self.survey.shape(value));
        if !func.srcs(value).iter().all(|src| func[src.value].is_const()) {
            return None;
        }
        let operands: SmallVec<[_; 4]> =
            (0..op.info().sources.len()).map(|index| self.survey.source(value, index)).collect();
        let lanes = fold_operands(&self.survey, op, shape, &operands, self.planner.mode)?;
        let op = self.survey.func.const_op(&lanes);
        Some(self.make(op, shape, Flags::empty(), &[]))
    }

    /// The deref that has a constant index in its op, and not as a source.
    #[inline(never)]
    fn with_fixed_index(&mut self, value: Value, deref: Deref) -> Option<Value> {
        let (func, instr) = (&*self.survey.func, self.survey.func[value]);
        let (parent, index) = (func.srcs(value)[0], func.arg(value, 1));
        let index = i32::try_from(sign_extend(func.const_lane(index, 0)?, func[index].shape.bits)).ok()?;
        let kind = if deref.kind == DerefKind::DynamicElement { DerefKind::Element } else { DerefKind::Offset };
        Some(self.make(Op::Deref(Deref { kind: kind(index), ..deref }), instr.shape, instr.flags, &[parent]))
    }

    /// Makes `other`, which computes the same, fit to stand for `value` here. Says whether it could.
    #[inline(never)]
    fn share(&mut self, value: Value, other: Value, purity: Purity) -> bool {
        let Survey { func, cfg, homes, block, expanded_from, .. } = &mut self.survey;
        let Some(home) = homes[other] else { return false };
        if home != *block {
            if !cfg.dominates(home, *block) {
                // Constants are shared across arms too, so that rules and phis see them as one value.
                if !func[value].is_const() && func[value].op != Op::Undef {
                    return false;
                }
                homes[other] = Some(cfg.common_dominator(home, *block));
                self.lifted.push(other);
            }
            // Lanes leave a loop one by one, so a derivative inside it has fewer neighbours than one after it.
            let is_past = |repeat: Loop| cfg.position(*block) >= cfg.position(func[repeat].after());
            if purity == Purity::Derivative && cfg.innermost_loop(home).is_some_and(is_past) {
                return false;
            }
        }
        if expanded_from[other].is_some() {
            // Its new users never asked for the compound form, which may round otherwise.
            expanded_from[other] = None;
        }
        func.merge_flags(other, value);
        true
    }

    fn constant(&mut self, bits: u8, pattern: u64) -> Value {
        self.make(Op::Const(pattern), Shape::scalar(bits), Flags::empty(), &[])
    }

    #[inline(never)]
    fn make(&mut self, op: Op, shape: Shape, flags: Flags, srcs: &[Src]) -> Value {
        let value = self.survey.func.create(op, shape, flags, srcs);
        self.simplify(value)
    }
}
