//! The IR as [`Terms`], with what both drivers learn on their walk down the dominator tree.

use super::compiled::CompiledRule;
use super::index::Index;
use super::plan::{Drafts, Part, Plan};
use super::terms::{Form, Operand, Terms};
use super::uses::Uses;
use crate::analysis::{FactTable, FloatFacts, IntFacts};
use crate::ir::{
    AluOp, Block, Cfg, Function, Module, Op, Purity, Replacements, Shape, SideTable, Swizzle, Value, sift,
};
use crate::lang::{PhiView, TermKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub struct Survey<'a> {
    pub func: &'a mut Function,
    pub module: &'a Module,
    pub cfg: &'a Cfg,
    pub block: Block,
    pub facts: FactTable,
    reads_facts: bool,
    pub uses: Uses,
    pub replacements: Replacements,
    /// The block of each value that the walk has passed.
    pub homes: SideTable<Value, Option<Block>>,
    pub bits_read: SideTable<Value, u64>,
    /// The compound instruction that a value spells out. Its users' rules can still match that form.
    pub expanded_from: SideTable<Value, Option<Value>>,
    /// The phis so far, by a hash of their sources.
    pub(super) phis: FxHashMap<u64, Value>,
}

impl<'a> Survey<'a> {
    /// `swept` is [`Analyses::swept`](crate::analysis::Analyses::swept). `reads_facts` says whether to work out
    /// what the conditions of `if`s imply.
    #[inline]
    pub fn new(
        func: &'a mut Function,
        module: &'a Module,
        cfg: &'a Cfg,
        swept: Option<SideTable<Value, u32>>,
        reads_facts: bool,
    ) -> Self {
        Self {
            reads_facts,
            block: func.entry(),
            facts: if reads_facts { FactTable::new(func, module) } else { FactTable::default() },
            uses: swept.map_or_else(|| Uses::new(func, module, cfg), Uses::from_counts),
            replacements: Replacements::sized_for(func),
            homes: func.value_table(None),
            bits_read: SideTable::filled(0, u64::MAX),
            expanded_from: SideTable::default(),
            phis: FxHashMap::default(),
            func,
            module,
            cfg,
        }
    }

    pub fn enter(&mut self, block: Block) {
        self.block = block;
        if self.reads_facts {
            self.facts.enter(self.func, self.cfg, block);
        }
    }

    /// Brings the condition that follows the current block up to date.
    pub fn leave(&mut self) {
        if let Some(branch) = self.func.if_after(self.block) {
            self.func[branch].condition = self.replacements.resolve(self.func[branch].condition);
        }
    }

    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.uses.is_live(self.func, self.module, value)
    }

    #[inline(always)]
    pub fn move_use(&mut self, from: Value, to: Value) {
        self.uses.adjust::<true>((self.func, self.module), to, 1, &mut self.replacements);
        self.uses.adjust::<false>((self.func, self.module), from, 1, &mut self.replacements);
    }

    /// Hands all the uses of `old`, which has no effect, to `new`.
    #[inline]
    pub fn replace(&mut self, old: Value, new: Value) {
        let (code @ (func, _), count) = ((&*self.func, self.module), self.uses.take(old));
        if count > 0 {
            self.uses.adjust::<true>(code, new, count, &mut self.replacements);
        }
        self.replacements.set(old, new);
        if count > 0 || matches!(func[old].op, Op::Phi) {
            for src in func.srcs(old) {
                let source = self.replacements.resolve(src.value);
                self.uses.adjust::<false>(code, source, 1, &mut self.replacements);
            }
        }
    }

    /// Redirects the remaining uses, and removes what was replaced or is unused. Says whether anything was removed.
    pub fn finish(&mut self) -> bool {
        let mut removed = false;
        for &block in self.cfg.order() {
            self.block = block;
            let (mut phis, mut instrs) =
                (std::mem::take(&mut self.func[block].phis), std::mem::take(&mut self.func[block].instrs));
            let before = phis.len() + instrs.len();
            sift(&mut phis, |phi| !self.replacements.is_replaced(phi));
            sift(&mut instrs, |value| self.is_live(value) & (self.homes[value].unwrap_or(block) == block));
            // The walk has brought the rest up to date, but for back edges and for the blocks that it never reached.
            let stale = if self.cfg.is_reachable(block) { &[][..] } else { &instrs };
            phis.iter().chain(stale).for_each(|&value| self.replacements.update(self.func, value));
            removed |= phis.len() + instrs.len() < before;
            (self.func[block].phis, self.func[block].instrs) = (phis, instrs);
            self.leave();
        }
        removed
    }

    #[inline]
    pub fn whole(&self, value: Value) -> Operand<Value> {
        Operand::whole(value, self.func[value].shape)
    }

    /// Whether an operand that reads this value can match where the value itself did not: because it reads only some
    /// lanes, or because it can take a swizzle that other users cannot.
    #[inline]
    pub fn has_own_rules(&self, index: &Index, value: Value) -> bool {
        let instr = &self.func[value];
        (instr.shape.lanes > 1 || instr.alu() == Some(AluOp::Mov))
            && !matches!(instr.op, Op::Phi)
            && index.may_match(self.func, value)
    }

    /// Whether a plan is worth applying to an instruction or, if not `is_instr`, to one operand.
    #[inline]
    pub fn is_progress(
        &self,
        compiled: &CompiledRule,
        plan: &Plan<Value>,
        drafts: &Drafts<Value>,
        root: Operand<Value>,
        is_instr: bool,
    ) -> bool {
        let unchanged = |operand: Operand<Value>| plan.result == operand.with_id(Part::Old(operand.id));
        if !is_instr {
            // Building anything for some lanes would repeat work, unless the rule is about just those lanes.
            return !unchanged(root)
                && (drafts.only_picks(plan) || matches!(compiled.rule.lhs.kind, TermKind::Lanes(..)));
        }
        // A swizzle that stands alone is a `mov`, so turning that `mov` into its operand leads nowhere.
        !(unchanged(root) || self.is_bare_swizzle(root.id) && unchanged(self.source(root.id, 0)))
    }

    /// Whether an instruction is a `mov` of anything but a whole value.
    #[inline]
    pub fn is_bare_swizzle(&self, value: Value) -> bool {
        self.func[value].alu() == Some(AluOp::Mov) && {
            let source = self.source(value, 0);
            !source.is_whole(self.shape(source.id).lanes)
        }
    }
}

impl Terms for Survey<'_> {
    type Id = Value;
    type Node = Value;
    const HAS_VIEWS: bool = false;

    #[inline]
    fn shape(&self, id: Value) -> Shape {
        self.func[id].shape
    }

    #[inline]
    fn nodes(&self, id: Value) -> impl Iterator<Item = Value> {
        let mut forms = (Some(id), self.expanded_from[id]);
        std::iter::from_fn(move || std::mem::replace(&mut forms.0, forms.1.take()))
    }

    #[inline(always)]
    fn form(&self, node: Value) -> Form<Value> {
        match self.func[node].op {
            Op::Intrinsic(op, _) if !op.is_pure() || self.func.purity(self.module, node) != Purity::Pure => {
                Form::Opaque
            }
            op => Form::Op(op, self.func[node].flags),
        }
    }

    #[inline(always)]
    fn source(&self, node: Value, index: usize) -> Operand<Value> {
        let src = self.func.srcs(node)[index];
        match self.func[node].op {
            Op::Alu(op) => {
                let lanes = op.info().sources[index].lanes.unwrap_or(self.func[node].shape.lanes);
                let shape = Shape::new(self.func[src.value].shape.bits, lanes);
                Operand { id: src.value, swizzle: src.swizzle, shape }
            }
            _ => self.whole(src.value),
        }
    }

    #[inline(always)]
    fn swizzled_sources(&self, node: Value) -> impl Iterator<Item = (Value, Swizzle)> {
        self.func.srcs(node).iter().map(|src| (src.value, src.swizzle))
    }

    #[inline(always)]
    fn constant(&self, id: Value, lane: u8) -> Option<u64> {
        self.func.const_lane(id, lane)
    }

    #[inline]
    fn int_facts(&self, id: Value, lane: u8) -> IntFacts {
        self.facts.int(self.func, id, lane)
    }

    #[inline]
    fn float_facts(&self, id: Value, lane: u8) -> FloatFacts {
        self.facts.float(self.func, id, lane)
    }

    fn uses(&self, id: Value) -> u32 {
        self.uses.of(id)
    }

    fn phi(&self, phi: Value, view: PhiView) -> Option<SmallVec<Value, 3>> {
        self.phi_operands(phi, view)
    }

    fn is_available(&self, id: Value) -> bool {
        self.homes[id].is_some_and(|home| home != self.block && self.cfg.dominates(home, self.block))
    }

    fn bits_read(&self, id: Value) -> u64 {
        // Once the walk has passed a value, it can gain users that the analysis never saw.
        if self.homes[id].is_some() { u64::MAX } else { self.bits_read[id] }
    }
}
