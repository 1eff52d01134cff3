//! Finds what stands for one instruction: a constant, an earlier instruction, the result of a rule, or itself.

use super::Rewriter;
use super::look::{Look, Sources, Traits};
use crate::analysis::{FactTable, Prospect, SourceHash};
use crate::engine::filter::{Admitted, Outline, Symbol};
use crate::engine::fold::fold_operands;
use crate::engine::survey::Survey;
use crate::engine::terms::Terms;
use crate::ir::{AluOp, Deref, DerefKind, Flags, Instr, Loop, Op, Purity, Shape, SideTable, Src, Value, sign_extend};
use smallvec::SmallVec;

impl Rewriter<'_> {
    /// Gives the value that stands for an instruction. If that is the instruction itself, it has been placed.
    #[inline(always)]
    pub(super) fn simplify(&mut self, value: Value) -> Value {
        match self.survey.func[value].op {
            Op::Alu(op) => self.simplify_alu(value, op),
            Op::Const(pattern) => self.simplify_constant(value, pattern),
            _ => self.simplify_other(value),
        }
    }

    /// Brings a source up to date.
    #[inline(always)]
    fn look_through(looks: &SideTable<Value, Look>, src: &mut Src) -> Look {
        let look = looks[src.value];
        src.value = look.stand_in.unwrap_or(src.value);
        look
    }

    fn simplify_alu(&mut self, value: Value, op: AluOp) -> Value {
        let mut sources = self.sources(value);
        if sources.traits.intersects(Traits::COMPOUND | Traits::ASSUMED) {
            self.simplify_operands(value);
            sources = self.sources(value);
        }
        let Sources { looks, traits, repeats, hash } = sources;
        if !traits.contains(Traits::VARYING)
            && let Some(folded) = self.folded(value, op)
        {
            return self.stands_for(value, folded);
        }
        let slot = self.numbering.alu_slot(self.survey.func, value, op, hash);
        if let Some(other) = slot.occupant.filter(|&other| self.share(value, other, Purity::Pure)) {
            return self.stands_for(value, other);
        }

        let (shape, index) = (self.survey.shape(value), &self.rules.eager);
        let mut own = Traits::VARYING;
        if self.rules.reads_facts {
            let is_known = looks.map(|look| look.traits.contains(Traits::KNOWN));
            let prospect = Prospect { is_known, is_square: repeats, is_flag: shape.bits == 1 };
            if self.survey.facts.may_learn_of_alu(self.survey.func, value, op, prospect) {
                match self.known_constant(value) {
                    Some(constant) => return constant,
                    None => own.set(Traits::KNOWN, self.survey.facts.knows(value)),
                }
            }
        }
        let (operands, bits) = (looks.map(|look| look.symbol), [shape.bits, looks[0].bits]);
        let admitted = index.filter.admitted(Outline { op, operands, repeats, bits });
        if admitted.any() || index.starts_unfiltered(Op::Alu(op)) {
            let may_match = match op {
                // A `mov` that picks lanes cannot be replaced by its operand, though the operands that read it can.
                AluOp::Mov if self.survey.is_bare_swizzle(value) => admitted.0[0] & index.filter.beyond_copies != 0,
                // The lanes of a `vecN` are gathered from one value only if its first two are.
                _ => admitted.any() || repeats,
            };
            if (may_match || index.starts_anywhere)
                && let Some(result) = self.apply_best(value, admitted)
            {
                return result;
            }
            own.set(Traits::COMPOUND, op == AluOp::Mov || shape.lanes > 1);
        }
        let symbol = index.filter.symbol(Op::Alu(op)).without_constants(!traits.contains(Traits::CONSTANT));
        self.numbering.fill(slot, value);
        self.place(value, Look::new(symbol, shape, own))
    }

    /// Brings the sources of an ALU instruction up to date, and sums them up.
    #[inline(always)]
    fn sources(&mut self, value: Value) -> Sources {
        let Survey { func, facts, .. } = &mut self.survey;
        let srcs = func.srcs_mut(value);
        let see = |src: &mut Src| {
            let mut look = Self::look_through(&self.looks, src);
            if facts.assumes_anything() {
                look.traits |= Traits::under_conditions(facts, src.value);
            }
            look
        };
        let (looks, repeats, more) = match &mut *srcs {
            [a, b] => {
                let (first, second) = (see(a), see(b));
                ([first, second, second], a.value == b.value, Traits::empty())
            }
            [a, b, c, rest @ ..] => {
                ([see(a), see(b), see(c)], a.value == b.value, rest.iter_mut().map(|src| see(src).traits).collect())
            }
            only => ([see(&mut only[0]); 3], true, Traits::empty()),
        };
        let traits = looks[0].traits | looks[1].traits | looks[2].traits | more;
        Sources { looks, traits, repeats, hash: SourceHash::of(srcs) }
    }

    fn simplify_constant(&mut self, value: Value, pattern: u64) -> Value {
        let slot = self.numbering.constant_slot(self.survey.func, value, pattern);
        if let Some(other) = slot.occupant.filter(|&other| self.share(value, other, Purity::Pure)) {
            return self.stands_for(value, other);
        }
        let (symbol, shape) = (self.rules.eager.filter.symbol(Op::Const(pattern)), self.survey.shape(value));
        self.numbering.fill(slot, value);
        self.place(value, Look::new(symbol, shape, Traits::of_constant(shape)))
    }

    fn simplify_other(&mut self, value: Value) -> Value {
        let Survey { func, facts, .. } = &mut self.survey;
        let mut is_plain = true;
        for src in func.srcs_mut(value) {
            Self::look_through(&self.looks, src);
            is_plain &= !facts.is_assumed_constant(src.value);
        }
        if !is_plain {
            self.simplify_operands(value);
        }
        let (func, index) = (&*self.survey.func, &self.rules.eager);
        let Instr { op, shape, .. } = func[value];
        let (mut purity, mut may_match, mut look) =
            (Purity::Pure, false, Look::new(Symbol::OTHER, shape, Traits::VARYING));
        match op {
            Op::Deref(deref) => {
                if let DerefKind::DynamicElement | DerefKind::DynamicOffset = deref.kind
                    && let Some(fixed) = self.with_fixed_index(value, deref)
                {
                    return self.stands_for(value, fixed);
                }
            }
            Op::ConstLanes(_) => look = Look::new(index.filter.symbol(op), shape, Traits::of_constant(shape)),
            _ => {
                purity = func.purity(self.survey.module, value);
                if purity > Purity::Derivative {
                    return self.place(value, look);
                }
                may_match = index.starts_unfiltered(op);
            }
        }
        let slot = self.numbering.slot(self.survey.func, value);
        if let Some(other) = slot.occupant.filter(|&other| self.share(value, other, purity)) {
            return self.stands_for(value, other);
        }
        if self.rules.reads_facts && FactTable::may_be_system_value(op) {
            match self.known_constant(value) {
                Some(constant) => return constant,
                None => look = self.plain_look(value),
            }
        }
        if may_match {
            if let Some(result) = self.apply_best(value, Admitted::NONE) {
                return result;
            }
            look.traits.set(Traits::COMPOUND, shape.lanes > 1);
        }
        self.numbering.fill(slot, value);
        self.place(value, look)
    }

    pub(super) fn plain_look(&self, value: Value) -> Look {
        let mut look = Look::new(Symbol::OTHER, self.survey.shape(value), Traits::VARYING);
        look.traits.set(Traits::KNOWN, self.survey.facts.knows(value));
        look
    }

    #[inline]
    fn stands_for(&mut self, old: Value, new: Value) -> Value {
        self.watcher.replaced(None, old, new);
        new
    }

    #[inline(always)]
    fn place(&mut self, value: Value, look: Look) -> Value {
        self.looks[value] = look;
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
        let operands: SmallVec<_, 4> =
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

    pub(super) fn constant(&mut self, bits: u8, pattern: u64) -> Value {
        self.make(Op::Const(pattern), Shape::scalar(bits), Flags::empty(), &[])
    }

    #[inline(never)]
    pub(super) fn make(&mut self, op: Op, shape: Shape, flags: Flags, srcs: &[Src]) -> Value {
        let value = self.survey.func.create(op, shape, flags, srcs);
        self.simplify(value)
    }
}
