//! Sinks the operations that both arms end with. Where their operands differ, a phi chooses.
//!
//! `phi(f(a, c), f(b, c))` becomes `f(phi(a, b), c)`, and two last stores to one place become one.

use crate::ir::{
    AluOp, AluProperties, Arm, Block, Builder, DerefKind, Flags, Function, If, Intrinsic, Modes, Op, Purity, Shape,
    SideTable, Src, Value,
};
use crate::passes::Context;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// How deep two expressions are compared. Each level can double the work.
const MAX_DEPTH: u32 = 5;

/// One operand in each arm, and how many lanes are read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Operands([Src; 2], u8);

/// Whether two instructions differ at most in their sources.
#[inline]
fn same_operation(func: &Function, a: Value, b: Value) -> bool {
    let (x, y) = (&func[a], &func[b]);
    (x.op, x.shape, x.flags) == (y.op, y.shape, y.flags) && func.srcs(a).len() == func.srcs(b).len()
}

/// `uses` is counted when an `if` first needs it.
pub fn sink(func: &mut Function, cx: &Context, branch: If, uses: &mut Option<SideTable<Value, u32>>) -> bool {
    let (ends, join) = (Arm::BOTH.map(|arm| func[branch].arm(arm).last), func[branch].after());
    if ends.iter().any(|&end| func[end].jump.is_some() || func[end].instrs.is_empty()) {
        return false;
    }
    let has_store =
        |&end: &Block| func[end].instrs.iter().any(|&it| func[it].intrinsic() == Some(Intrinsic::StoreDeref));
    let joins_alike = |&phi: &Value| matches!(func.srcs(phi), [a, b] if func[a.value].alu().is_some() && same_operation(func, a.value, b.value));
    if !func[join].phis.iter().any(joins_alike) && !ends.iter().all(has_store) {
        return false;
    }
    let uses = uses.get_or_insert_with(|| func.use_counts());
    let local = ends.iter().flat_map(|&end| func[end].instrs.iter().copied()).collect();
    let mut sinker = Sinker { func, cx, ends, join, uses, local, joined: FxHashMap::default(), sunk: Vec::new() };
    sinker.sink_phis();
    let stores = sinker.sink_stores();
    let Sinker { sunk, .. } = sinker;
    let any = !sunk.is_empty() || !stores.is_empty();
    func[join].instrs.splice(..0, sunk.into_iter().chain(stores.into_iter().rev()));
    any
}

struct Sinker<'a> {
    func: &'a mut Function,
    cx: &'a Context<'a>,
    ends: [Block; 2],
    join: Block,
    /// Bears on the cost alone: what was sunk is left in the arms for dead-code elimination.
    uses: &'a mut SideTable<Value, u32>,
    /// The instructions of the two last blocks.
    local: FxHashSet<Value>,
    /// What stands for a pair of operands after the join.
    joined: FxHashMap<Operands, Value>,
    sunk: Vec<Value>,
}

impl Sinker<'_> {
    fn sink_phis(&mut self) {
        let phis = std::mem::take(&mut self.func[self.join].phis);
        let pairs: Vec<_> = phis
            .iter()
            .map(|&phi| self.whole(self.ends.map(|end| self.func.phi_source(phi, end).unwrap_or(phi))))
            .collect();
        // A phi that stays can serve as an operand for free.
        let stays: Vec<_> = pairs.iter().map(|&pair| !self.is_sinkable(pair)).collect();
        for index in (0..phis.len()).filter(|&index| stays[index]) {
            self.joined.insert(pairs[index], phis[index]);
        }
        for ((phi, pair), stays) in phis.into_iter().zip(pairs).zip(stays) {
            if !stays && self.sunk_cost(pair, MAX_DEPTH).is_some_and(|cost| cost < self.phi_cost(pair)) {
                let value = self.join_operands(pair, MAX_DEPTH);
                self.func.redefine(phi, Op::Alu(AluOp::Mov), Flags::empty(), &[value]);
                self.uses[value.value] = self.uses[phi];
                self.sunk.push(phi);
            } else {
                self.joined.insert(pair, phi);
                self.func[self.join].phis.push(phi);
            }
        }
    }

    /// Gives the merged stores, the last first.
    fn sink_stores(&mut self) -> Vec<Value> {
        let mut stores = Vec::new();
        let mut counts = self.ends.map(|end| self.func[end].instrs.len());
        loop {
            let last_access = |arm: usize| {
                let instrs = &self.func[self.ends[arm]].instrs[..counts[arm]];
                instrs.iter().rposition(|&value| self.func.purity(self.cx.module, value) != Purity::Pure)
            };
            let (Some(a), Some(b)) = (last_access(0), last_access(1)) else { return stores };
            counts = [a, b];
            let pair = [0, 1].map(|arm| self.func[self.ends[arm]].instrs[counts[arm]]);
            if self.func[pair[0]].intrinsic() != Some(Intrinsic::StoreDeref)
                || !same_operation(self.func, pair[0], pair[1])
                || !self.func.has_fixed_resources(self.cx.module, pair[0])
            {
                return stores;
            }
            let [place, data] = [0, 1].map(|index| self.whole(pair.map(|store| self.func.arg(store, index))));
            let costs = self.joined_cost(place, MAX_DEPTH).zip(self.joined_cost(data, MAX_DEPTH));
            if costs.is_none_or(|(place, data)| place + data > self.price(pair[0])) {
                return stores;
            }
            let srcs = [place, data].map(|operands| Src::new(self.join_operands(operands, MAX_DEPTH).value));
            self.func.set_srcs(pair[0], &srcs);
            (0..2).for_each(|arm| _ = self.func[self.ends[arm]].instrs.remove(counts[arm]));
            stores.push(pair[0]);
        }
    }

    fn whole(&self, values: [Value; 2]) -> Operands {
        Operands(values.map(|value| self.func.whole(value)), self.func[values[0]].shape.lanes)
    }

    fn price(&self, value: Value) -> i64 {
        self.cx.target.cost(self.func[value].op, self.func[value].shape) as i64
    }

    fn phi_cost(&self, Operands(srcs, lanes): Operands) -> i64 {
        self.cx.target.cost(Op::Phi, Shape::new(self.func[srcs[0].value].shape.bits, lanes)) as i64
    }

    /// The least that it adds to the cost to have a pair of operands after the join, if that can be done.
    fn joined_cost(&self, pair: Operands, depth: u32) -> Option<i64> {
        let Operands([a, b], _) = pair;
        if a == b || self.joined.contains_key(&pair) {
            return Some(0);
        }
        let (x, y) = (self.func[a.value], self.func[b.value]);
        let can_be_phi = x.deref().or(y.deref()).is_none() && x.shape.bits == y.shape.bits;
        self.sunk_cost(pair, depth).into_iter().chain(can_be_phi.then(|| self.phi_cost(pair))).min()
    }

    /// Whether two operands are one operation, which nothing else in the arms needs.
    fn is_sinkable(&self, Operands([a, b], _): Operands) -> bool {
        let func = &*self.func;
        let is_own = |src: Src| self.local.contains(&src.value) && self.uses[src.value] == 1;
        same_operation(func, a.value, b.value)
            && a.swizzle == b.swizzle
            && match func[a.value].op {
                Op::Alu(op) => {
                    let keeps_immediate = || func.srcs(a.value).last() == func.srcs(b.value).last();
                    is_own(a)
                        && is_own(b)
                        && (!op.info().properties.contains(AluProperties::IMMEDIATE) || keeps_immediate())
                }
                Op::Deref(place) => {
                    place.modes.intersects(Modes::PRIVATE | Modes::SHARED | Modes::SSBO)
                        && !matches!(place.kind, DerefKind::Cast(_))
                }
                _ => false,
            }
    }

    /// What it adds to the cost to run the operation once, after the join.
    fn sunk_cost(&self, pair: Operands, depth: u32) -> Option<i64> {
        let depth = depth.checked_sub(1).filter(|_| self.is_sinkable(pair))?;
        let price = self.price(pair.0[0].value);
        let cost = |operands: Operands| {
            // Rules make a dear operation cheap when they know its constant.
            let hides_constant = price > 1
                && operands.0[0] != operands.0[1]
                && operands.0.iter().any(|src| self.func[src.value].is_const());
            self.joined_cost(operands, depth).filter(|_| !hides_constant)
        };
        Some(self.operands(pair).into_iter().map(cost).sum::<Option<i64>>()? - price)
    }

    /// The sources of two like instructions, paired up so that equal ones meet.
    fn operands(&self, Operands([a, b], _): Operands) -> SmallVec<Operands, 3> {
        let func = &*self.func;
        let (left, mut right) = (func.srcs(a.value), SmallVec::<Src, 3>::from(func.srcs(b.value)));
        if func[a.value].alu().is_some_and(AluOp::is_commutative) && (left[0] == right[1] || left[1] == right[0]) {
            right.swap(0, 1);
        }
        let operands = |index: usize| match func[a.value].op {
            Op::Alu(_) => Operands([left[index], right[index]], func.src_lanes(a.value, index)),
            _ => self.whole([left[index].value, right[index].value]),
        };
        (0..left.len()).map(operands).collect()
    }

    /// Builds what [`Self::joined_cost`] priced.
    fn join_operands(&mut self, pair: Operands, depth: u32) -> Src {
        let Operands([a, b], lanes) = pair;
        if a == b {
            return a;
        }
        if let Some(&value) = self.joined.get(&pair) {
            return self.func.whole(value);
        }
        let is_deref = self.func[a.value].deref().is_some();
        if is_deref || self.sunk_cost(pair, depth).is_some_and(|cost| cost < self.phi_cost(pair)) {
            let mut srcs = SmallVec::<Src, 3>::new();
            for operands in self.operands(pair) {
                let src = self.join_operands(operands, depth.saturating_sub(1));
                srcs.push(if is_deref { Src::new(src.value) } else { src });
            }
            let value = self.func.duplicate(a.value);
            self.func.set_srcs(value, &srcs);
            self.sunk.push(value);
            self.uses[value] = 1;
            return Src { value, ..a };
        }
        let srcs = [0, 1].map(|arm| {
            let (end, src) = (self.ends[arm], pair.0[arm]);
            let is_whole = src == self.func.whole(src.value) && self.func[src.value].shape.lanes == lanes;
            let mut builder = Builder::at_end(self.func, end);
            Src::from_pred(
                end,
                if is_whole { src.value } else { builder.alu_swizzled(AluOp::Mov, lanes, Flags::empty(), &[src]) },
            )
        });
        let phi = self.func.create_phi(self.func[srcs[0].value].shape, &srcs);
        self.func[self.join].phis.push(phi);
        self.joined.insert(pair, phi);
        self.func.whole(phi)
    }
}
