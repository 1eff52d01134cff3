//! Restores dominance after code has moved.

use super::{Slot, SsaBuilder};
use crate::ir::{Block, Cfg, Changed, Function, Intrinsic, Op, SideTable, Value};
use rustc_hash::FxHashMap;

/// Makes every use that its definition no longer dominates read the value last computed, through new phis, or undef
/// on a path that computed none.
///
/// What cannot or need not pass through a phi is treated otherwise: a deref is built again at its use, and a
/// constant, undef or register declaration moves to the start of the function.
pub fn repair_ssa(func: &mut Function) -> Changed {
    let (cfg, homes) = (Cfg::new(func), func.def_blocks());
    let (ssa, seen, hoisted) = (SsaBuilder::new(func), func.value_table(false), Vec::new());
    let mut repair = Repair { cfg: &cfg, homes, seen, ssa, slots: FxHashMap::default(), hoisted, any: false };
    let mut placed = Vec::new();
    for &block in cfg.order() {
        func[block].phis.iter().for_each(|&phi| repair.seen[phi] = true);
        for value in std::mem::take(&mut func[block].instrs) {
            repair.place(func, block, value, &mut placed);
        }
        if let Some(branch) = func.if_after(block) {
            func[branch].condition = repair.reach(func, block, func[branch].condition);
        }
        func[block].instrs = std::mem::take(&mut placed);
    }
    for &block in cfg.order() {
        for phi in func[block].phis.clone() {
            for index in 0..func.srcs(phi).len() {
                let src = func.srcs(phi)[index];
                func.srcs_mut(phi)[index].value = repair.reach(func, src.pred.unwrap_or(block), src.value);
            }
        }
    }
    if repair.any {
        let entry = func.entry();
        func[entry].instrs.splice(0..0, repair.hoisted);
        repair.ssa.finish(func, &cfg);
    }
    Changed::Instructions.when(repair.any)
}

struct Repair<'a> {
    cfg: &'a Cfg,
    homes: SideTable<Value, Option<Block>>,
    /// Whether the walk has passed a value's definition.
    seen: SideTable<Value, bool>,
    ssa: SsaBuilder,
    slots: FxHashMap<Value, Slot>,
    hoisted: Vec<Value>,
    any: bool,
}

impl Repair<'_> {
    fn is_in_scope(&self, value: Value, block: Block) -> bool {
        self.seen[value] && self.homes[value].is_some_and(|home| self.cfg.dominates(home, block))
    }

    /// Appends an instruction to `placed`, after copies of the derefs that it cannot reach.
    fn place(&mut self, func: &mut Function, block: Block, value: Value, placed: &mut Vec<Value>) {
        let (mut user, mut waiting) = (Some(value), Vec::new());
        while let Some(value) = user {
            let is_lost_deref = |arg: Value| func[arg].deref().is_some() && !self.is_in_scope(arg, block);
            if let Some(index) = func.srcs(value).iter().position(|src| is_lost_deref(src.value)) {
                let copy = func.duplicate(func.arg(value, index));
                func.srcs_mut(value)[index].value = copy;
                (self.homes[copy], self.any) = (Some(block), true);
                waiting.extend(user.replace(copy));
                continue;
            }
            for index in 0..func.srcs(value).len() {
                func.srcs_mut(value)[index].value = self.reach(func, block, func.arg(value, index));
            }
            self.seen[value] = true;
            placed.push(value);
            user = waiting.pop();
        }
    }

    /// What stands for `value` at the point that the walk has reached in `block`.
    fn reach(&mut self, func: &mut Function, block: Block, value: Value) -> Value {
        if self.is_in_scope(value, block) {
            return value;
        }
        self.any = true;
        let instr = func[value];
        if instr.is_const() || instr.op == Op::Undef || instr.intrinsic() == Some(Intrinsic::DeclReg) {
            let moved = func.duplicate(value);
            self.ssa.replace(value, moved);
            self.hoisted.push(moved);
            (self.homes[value], self.seen[value]) = (Some(func.entry()), true);
            return value;
        }
        let slot = *self.slots.entry(value).or_insert_with(|| {
            let slot = self.ssa.slot(instr.shape);
            self.homes[value].into_iter().for_each(|home| self.ssa.write(slot, home, value));
            slot
        });
        let stand_in = self.ssa.read_at_start(func, slot, block);
        (self.homes[stand_in], self.seen[stand_in]) = (Some(block), true);
        stand_in
    }
}
