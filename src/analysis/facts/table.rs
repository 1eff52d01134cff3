//! The facts of a function's values, gathered on a walk down the dominator tree. Inside an arm of an `if` they
//! include what its condition implies.

use super::prospect::Prospect;
use super::relation::Relation;
use super::{Facts, FloatFacts, IntFacts, Operands};
use crate::ir::{
    AluOp, Arm, Block, Cfg, Function, Intrinsic, Link, Module, Op, Region, SideTable, Src, Value, bit_mask,
};

/// How far below an `if` condition its meaning is followed, through `iand`, `ior` and `inot`.
const MAX_CONDITION_DEPTH: u32 = 4;
/// A comparison is checked against this many of the innermost conditions.
const MAX_RELATIONS: usize = 8;

/// Two things in one word, since the table of them is cleared for each walk.
#[derive(Clone, Copy, Default)]
struct Entry(u32);

impl Entry {
    #[inline]
    fn new(first: usize, is_assumed_constant: bool) -> Self {
        Self((first as u32) << 1 | u32::from(is_assumed_constant))
    }

    /// Where a value's lanes start among the stored facts; 0 if nothing is known.
    #[inline]
    fn first(self) -> usize {
        self.0 as usize >> 1
    }

    /// Whether a condition, and not the definition, makes the value a constant.
    #[inline]
    fn is_assumed_constant(self) -> bool {
        self.0 & 1 == 1
    }
}

/// The default one knows nothing, and must not be told anything.
#[derive(Default)]
pub struct FactTable {
    entries: SideTable<Value, Entry>,
    lanes: Vec<Facts>,
    /// The entries that conditions have replaced, each with the block where that began.
    shadowed: Vec<(Block, Value, Entry)>,
    /// What those conditions say of pairs of values.
    relations: Vec<(Block, Relation)>,
    workgroup_size: Option<[u32; 3]>,
}

struct Sources<'a> {
    table: &'a FactTable,
    func: &'a Function,
    srcs: &'a [Src],
    lane: u8,
}

impl Operands for Sources<'_> {
    #[inline]
    fn int(&self, index: usize) -> IntFacts {
        self.table.int(self.func, self.srcs[index].value, self.srcs[index].swizzle.lane(self.lane))
    }

    #[inline]
    fn float(&self, index: usize) -> FloatFacts {
        self.table.float(self.func, self.srcs[index].value, self.srcs[index].swizzle.lane(self.lane))
    }
}

impl FactTable {
    pub fn new(func: &Function, module: &Module) -> Self {
        let (entries, mut lanes) = (func.value_table(Entry::default()), Vec::with_capacity(64));
        lanes.push(Facts::unknown(1));
        Self { entries, lanes, shadowed: Vec::new(), relations: Vec::new(), workgroup_size: module.workgroup_size() }
    }

    #[inline]
    pub fn get(&self, func: &Function, value: Value, lane: u8) -> Facts {
        Facts { int: self.int(func, value, lane), float: self.float(func, value, lane) }
    }

    #[inline]
    pub fn int(&self, func: &Function, value: Value, lane: u8) -> IntFacts {
        let bits = func[value].shape.bits;
        match (self.entries[value].first(), func.const_lane(value, lane)) {
            (0, Some(pattern)) => IntFacts::constant(pattern, bits),
            (0, None) => IntFacts::unknown(bits),
            (first, _) => self.lanes[first + usize::from(lane)].int,
        }
    }

    #[inline]
    pub fn float(&self, func: &Function, value: Value, lane: u8) -> FloatFacts {
        match (self.entries[value].first(), func.const_lane(value, lane)) {
            (0, Some(pattern)) => FloatFacts::constant(pattern, func[value].shape.bits),
            (0, None) => FloatFacts::UNKNOWN,
            (first, _) => self.lanes[first + usize::from(lane)].float,
        }
    }

    fn of_src(&self, func: &Function, src: Src, lane: u8) -> Facts {
        self.get(func, src.value, src.swizzle.lane(lane))
    }

    /// Whether any condition holds in the current block.
    #[inline(always)]
    pub fn assumes_anything(&self) -> bool {
        !self.shadowed.is_empty()
    }

    #[inline(always)]
    pub fn is_assumed_constant(&self, value: Value) -> bool {
        self.assumes_anything() && self.entries[value].is_assumed_constant()
    }

    /// The constant that the conditions around the current block make a scalar equal to.
    #[inline]
    pub fn assumed_constant(&self, value: Value) -> Option<u64> {
        let entry = self.entries[value];
        if entry.is_assumed_constant() { self.lanes[entry.first()].int.as_constant() } else { None }
    }

    /// Like [`Self::assumed_constant`] for the condition of an `if`, which may have been negated before it was decided.
    #[inline]
    pub fn assumed_condition(&self, func: &Function, condition: Value) -> Option<u64> {
        self.assumed_constant(condition).or_else(|| {
            let negated = (func[condition].alu() == Some(AluOp::Inot)).then(|| func.arg(condition, 0))?;
            Some(!self.assumed_constant(negated)? & bit_mask(func[condition].shape.bits))
        })
    }

    /// Moves on to the next block of [`Cfg::dominator_order`].
    pub fn enter(&mut self, func: &Function, cfg: &Cfg, block: Block) {
        while let Some((_, value, entry)) = self.shadowed.pop_if(|(scope, ..)| !cfg.dominates(*scope, block)) {
            self.entries[value] = entry;
        }
        while self.relations.pop_if(|(scope, _)| !cfg.dominates(*scope, block)).is_some() {}
        if let Link::Edge(Region::Arm(branch, arm)) = func[block].prev() {
            self.assume(func, block, func[branch].condition, arm == Arm::Then, MAX_CONDITION_DEPTH);
        }
    }

    /// Works out the facts of a value from those of its sources. Gives its constant, if they leave only one.
    #[inline]
    pub fn record(&mut self, func: &Function, value: Value) -> Option<u64> {
        let is_known = |src: Src| self.knows(src.value) | func[src.value].is_const();
        let may_learn = match func[value].op {
            Op::Alu(op) => {
                let (srcs, is_flag) = (func.leading_sources(value), func[value].shape.bits == 1);
                let prospect =
                    Prospect { is_known: srcs.map(is_known), is_square: srcs[0].value == srcs[1].value, is_flag };
                self.may_learn_of_alu(func, value, op, prospect)
            }
            // A source on a back edge has no facts yet, which is the safe answer.
            Op::Phi => func.srcs(value).iter().copied().all(is_known),
            op => Self::may_be_system_value(op),
        };
        if may_learn { self.learn(func, value) } else { None }
    }

    /// Of the intrinsics, only system values have bounds.
    #[inline(always)]
    pub fn may_be_system_value(op: Op) -> bool {
        matches!(op, Op::Intrinsic(op, _) if op.info().sources == 0)
    }

    /// Whether a value has facts of its own. A constant needs none.
    #[inline(always)]
    pub fn knows(&self, value: Value) -> bool {
        self.entries[value].first() != 0
    }

    /// False for most instructions: those of whose result nothing can be known, given what is known of the sources.
    #[inline(always)]
    pub fn may_learn_of_alu(&self, func: &Function, value: Value, op: AluOp, prospect: Prospect) -> bool {
        prospect.is_good_for(op)
            || !self.relations.is_empty() && prospect.is_flag && self.implied(func, value).is_some()
    }

    /// The result of a comparison, if a condition around the current block compares the same values.
    #[inline(never)]
    fn implied(&self, func: &Function, value: Value) -> Option<bool> {
        let asked = Relation::of(func, value, true)?;
        self.relations.iter().rev().take(MAX_RELATIONS).find_map(|(_, known)| known.decides(asked))
    }

    /// Like [`Self::record`], for an instruction of which something may be learnt.
    #[inline]
    pub fn learn(&mut self, func: &Function, value: Value) -> Option<u64> {
        let (first, lanes) = (self.lanes.len(), func[value].shape.lanes);
        let mut any = false;
        for lane in 0..lanes {
            let facts = self.derive(func, value, lane);
            if facts.is_none() && lanes == 1 {
                return None;
            }
            any |= facts.is_some();
            self.lanes.push(facts.unwrap_or(Facts::unknown(func[value].shape.bits)));
        }
        if !any {
            self.lanes.truncate(first);
            return None;
        }
        self.entries[value] = Entry::new(first, false);
        self.lanes[first].int.as_constant().filter(|_| lanes == 1)
    }

    #[inline]
    fn derive(&self, func: &Function, value: Value, lane: u8) -> Option<Facts> {
        let (srcs, bits) = (func.srcs(value), func[value].shape.bits);
        match func[value].op {
            Op::Alu(op @ (AluOp::Fmul | AluOp::Ffma)) if srcs[0] == srcs[1] => {
                let square =
                    Facts { float: self.of_src(func, srcs[0], lane).float.square(bits), ..Facts::unknown(bits) };
                let operand = |index| if index == 0 { square } else { self.of_src(func, srcs[2], lane) };
                if op == AluOp::Fmul { Some(square) } else { Facts::of_result(AluOp::Fadd, bits, &operand) }
            }

            Op::Alu(_)
                if bits == 1
                    && let Some(truth) = self.implied(func, value) =>
            {
                Some(Facts::constant(truth.into(), 1))
            }
            Op::Alu(op) if op.is_per_lane() => Facts::of_result(op, bits, &Sources { table: self, func, srcs, lane }),

            Op::Phi => srcs.iter().map(|src| self.get(func, src.value, lane)).reduce(Facts::either),
            Op::Intrinsic(op, _) if bits >= 16 => {
                let upper = self.system_value_bound(op, lane)?.min(bit_mask(bits));
                Some(Facts { int: IntFacts::unknown(bits).with_unsigned_range(0, upper), float: FloatFacts::UNKNOWN })
            }
            _ => None,
        }
    }

    fn system_value_bound(&self, op: Intrinsic, lane: u8) -> Option<u64> {
        /// Vulkan's ballots hold this many lanes.
        const MAX_SUBGROUP_SIZE: u64 = 128;
        let invocations =
            || self.workgroup_size.map(|size| size.iter().fold(1u64, |all, &n| all.saturating_mul(n.into())));
        match op {
            Intrinsic::LoadLocalInvocationId => Some(u64::from(*self.workgroup_size?.get(usize::from(lane))?) - 1),
            Intrinsic::LoadLocalInvocationIndex => Some(invocations()? - 1),
            Intrinsic::LoadSubgroupInvocation => Some(MAX_SUBGROUP_SIZE - 1),
            Intrinsic::LoadSubgroupSize => Some(MAX_SUBGROUP_SIZE),
            _ => None,
        }
    }

    fn assume(&mut self, func: &Function, scope: Block, condition: Value, truth: bool, depth: u32) {
        use AluOp::*;
        if func[condition].shape != crate::ir::Shape::BOOL {
            return;
        }
        self.shadow(func, scope, Src::new(condition), Facts::constant(truth.into(), 1));
        let (Some(op), srcs) = (func[condition].alu(), func.srcs(condition)) else { return };
        if matches!((op, truth), (Inot, _) | (Iand, true) | (Ior, false)) && depth > 0 {
            return srcs.iter().for_each(|src| self.assume(func, scope, src.value, truth != (op == Inot), depth - 1));
        }
        let &[left, right] = srcs else { return };
        self.relations.extend(Relation::of(func, condition, truth).map(|relation| (scope, relation)));
        // Turn each comparison into `low < high` or `low <= high`.
        let (low, high, strict) =
            if matches!(op, Ilt | Ult | Flt) == truth { (left, right, true) } else { (right, left, false) };
        let (mut a, mut b) = (self.of_src(func, low, 0), self.of_src(func, high, 0));
        let (x, y, gap) = (a.int, b.int, u64::from(strict));
        match (op, truth) {
            (Ilt | Ige, _) => {
                a.int = x.with_range(i128::MIN, i128::from(y.max) - i128::from(gap));
                b.int = y.with_range(i128::from(x.min) + i128::from(gap), i128::MAX);
            }
            (Ult | Uge, _) if y.upper() >= gap && x.lower() <= bit_mask(x.bits) - gap => {
                a.int = x.with_unsigned_range(0, y.upper() - gap);
                b.int = y.with_unsigned_range(x.lower() + gap, bit_mask(y.bits));
            }
            (Ieq, true) | (Ine, false) => (a.int, b.int) = (x.both(y), y.both(x)),
            (Ieq, false) | (Ine, true) => {
                let apart = |x: IntFacts, y: IntFacts| match y.as_constant().map(|_| y.min) {
                    Some(other) => x.with_range(
                        i128::from(x.min) + i128::from(x.min == other),
                        i128::from(x.max) - i128::from(x.max == other),
                    ),
                    None => x,
                };
                (a.int, b.int) = (apart(x, y), apart(y, x));
            }
            // Under flush to zero a denormal compares as 0, but so does every opcode that these bounds inform.
            (Flt | Fge, true) => {
                (a.float, b.float) =
                    (a.float.within(f64::NEG_INFINITY, b.float.upper), b.float.within(a.float.lower, f64::INFINITY));
            }
            _ => return,
        }
        self.shadow(func, scope, low, a);
        self.shadow(func, scope, high, b);
    }

    /// Gives one lane better facts, in the blocks that `scope` dominates.
    fn shadow(&mut self, func: &Function, scope: Block, src: Src, facts: Facts) {
        let (value, first) = (src.value, self.lanes.len());
        // The users of a deref need to see one, whatever address it is known to have.
        if func[value].is_const() || func[value].deref().is_some() || self.of_src(func, src, 0) == facts {
            return;
        }
        let lanes = func[value].shape.lanes;
        for lane in 0..lanes {
            self.lanes.push(if lane == src.swizzle.lane(0) { facts } else { self.get(func, value, lane) });
        }
        let entry = Entry::new(first, lanes == 1 && facts.int.as_constant().is_some());
        self.shadowed.push((scope, value, std::mem::replace(&mut self.entries[value], entry)));
    }
}
