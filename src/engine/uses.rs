//! Use counts that stay right while a function is rewritten.
//!
//! An unused instruction that could be removed does not count as a user of its sources. It starts to count again
//! when something uses it, as happens when value numbering finds it.

use crate::ir::{Cfg, Function, Module, Op, Purity, SideTable, Value};

pub struct Uses {
    counts: SideTable<Value, u32>,
    stack: Vec<Value>,
}

/// Phis always count, since they can form cycles.
#[inline]
fn can_lapse(func: &Function, module: &Module, value: Value) -> bool {
    match func[value].op {
        Op::Alu(_) | Op::Const(_) | Op::Deref(_) => true,
        Op::Phi => false,
        _ => func.purity(module, value) != Purity::Effect,
    }
}

impl Uses {
    pub fn new(func: &Function, module: &Module, cfg: &Cfg) -> Self {
        let mut uses = Self { counts: func.value_table(0), stack: Vec::new() };
        for &block in cfg.order() {
            func[block].phis.iter().flat_map(|&phi| func.srcs(phi)).for_each(|src| uses.counts[src.value] += 1);
        }
        for &block in cfg.order().iter().rev() {
            if let Some(branch) = func.if_after(block) {
                uses.counts[func[branch].condition] += 1;
            }
            for &value in func[block].instrs.iter().rev() {
                if uses.is_live(func, module, value) {
                    func.srcs(value).iter().for_each(|src| uses.counts[src.value] += 1);
                }
            }
        }
        uses
    }

    #[inline]
    pub fn of(&self, value: Value) -> u32 {
        self.counts[value]
    }

    /// Whether an instruction counts as a user.
    #[inline]
    pub fn is_live(&self, func: &Function, module: &Module, value: Value) -> bool {
        self.counts[value] > 0 || !can_lapse(func, module, value)
    }

    /// Gives `value` that many more uses. `resolve` finds what stands for a source that is out of date.
    #[inline]
    pub fn add(
        &mut self,
        func: &Function,
        module: &Module,
        value: Value,
        count: u32,
        mut resolve: impl FnMut(Value) -> Value,
    ) {
        let mut next = Some((value, count)).filter(|_| count > 0);
        while let Some((value, count)) = next {
            if !self.is_live(func, module, value) {
                self.stack.extend(func.srcs(value).iter().map(|src| resolve(src.value)));
            }
            self.counts[value] += count;
            next = self.stack.pop().map(|value| (value, 1));
        }
    }

    /// Takes that many uses from `value`.
    #[inline]
    pub fn remove(
        &mut self,
        func: &Function,
        module: &Module,
        value: Value,
        count: u32,
        mut resolve: impl FnMut(Value) -> Value,
    ) {
        let mut next = Some((value, count)).filter(|_| count > 0);
        while let Some((value, count)) = next {
            self.counts[value] -= count;
            if !self.is_live(func, module, value) {
                self.stack.extend(func.srcs(value).iter().map(|src| resolve(src.value)));
            }
            next = self.stack.pop().map(|value| (value, 1));
        }
    }
}
