//! Use counts that stay right while a function is rewritten.
//!
//! An unused instruction that could be removed does not count as a user of its sources. It starts to count again
//! when something uses it, as happens when value numbering finds it.

use crate::ir::{Cfg, Function, Module, Op, Replacements, SideTable, Value};

type Code<'a> = (&'a Function, &'a Module);

pub struct Uses {
    counts: SideTable<Value, u32>,
    stack: Vec<Value>,
}

/// Phis always count, since they can form cycles.
#[inline(always)]
fn can_lapse(func: &Function, module: &Module, value: Value) -> bool {
    !func.has_effect(module, value) && !matches!(func[value].op, Op::Phi)
}

impl Uses {
    /// For a function without unused instructions.
    pub fn from_counts(counts: SideTable<Value, u32>) -> Self {
        Self { counts, stack: Vec::new() }
    }

    pub fn take_counts(&mut self) -> SideTable<Value, u32> {
        std::mem::take(&mut self.counts)
    }

    pub fn new(func: &Function, module: &Module, cfg: &Cfg) -> Self {
        let mut uses = Self::from_counts(func.value_table(0));
        for &block in cfg.order() {
            func[block].phis.iter().flat_map(|&phi| func.srcs(phi)).for_each(|src| uses.counts[src.value] += 1);
        }
        for &block in cfg.order().iter().rev() {
            if let Some(branch) = func.if_after(block) {
                uses.counts[func[branch].condition] += 1;
            }
            for &value in func[block].instrs.iter().rev() {
                func.count_sources(value, uses.is_live(func, module, value), &mut uses.counts);
            }
        }
        uses
    }

    #[inline]
    pub fn of(&self, value: Value) -> u32 {
        self.counts[value]
    }

    /// Takes all the uses from a value, and leaves it to the caller to release its sources.
    #[inline]
    pub fn take(&mut self, value: Value) -> u32 {
        std::mem::take(&mut self.counts[value])
    }

    /// Whether an instruction counts as a user.
    #[inline]
    pub fn is_live(&self, func: &Function, module: &Module, value: Value) -> bool {
        self.counts[value] > 0 || !can_lapse(func, module, value)
    }

    /// Gives `value` that many more uses or, unless `GAINS`, that many fewer. `count` is not zero.
    #[inline(always)]
    pub fn adjust<const GAINS: bool>(&mut self, code: Code, value: Value, count: u32, replacements: &mut Replacements) {
        if self.crosses_zero::<GAINS>(value, count) {
            self.cascade::<GAINS>(code, value, replacements);
        }
    }

    #[inline(always)]
    fn crosses_zero<const GAINS: bool>(&mut self, value: Value, count: u32) -> bool {
        let uses = &mut self.counts[value];
        *uses = if GAINS { *uses + count } else { *uses - count };
        *uses == if GAINS { count } else { 0 }
    }

    /// An instruction has got its first user, or lost its last.
    #[inline(never)]
    fn cascade<const GAINS: bool>(&mut self, (func, module): Code, first: Value, replacements: &mut Replacements) {
        let mut next = Some(first);
        while let Some(value) = next.take().or_else(|| self.stack.pop()) {
            if can_lapse(func, module, value) {
                for src in func.srcs(value) {
                    let source = replacements.resolve(src.value);
                    if self.crosses_zero::<GAINS>(source, 1) {
                        self.stack.extend(next.replace(source));
                    }
                }
            }
        }
    }
}
