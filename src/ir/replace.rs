//! Redirects uses from one value to another.

use super::{Function, SideTable, Value, sift};

/// Pending replacements. A pass collects them, reads through them as it goes, and applies them once.
#[derive(Clone, Debug, Default)]
pub struct Replacements {
    next: SideTable<Value, Option<Value>>,
    replaced: Vec<Value>,
}

impl Replacements {
    /// For a pass that expects to replace much of a function.
    pub fn sized_for(func: &Function) -> Self {
        Self { next: func.value_table(None), replaced: Vec::with_capacity(func.value_count() / 2) }
    }

    /// Notes that the users of `old` are to read `new`, which has the same shape.
    #[inline]
    pub fn set(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if new != old {
            self.next[old] = Some(new);
            self.replaced.push(old);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.replaced.is_empty()
    }

    #[inline]
    pub fn is_replaced(&self, value: Value) -> bool {
        self.next[value].is_some()
    }

    /// The value that stands for `value` now.
    #[inline(always)]
    pub fn resolve(&mut self, value: Value) -> Value {
        // Whether a value is replaced is a toss-up, and so no branch depends on it.
        let next = self.next[value].unwrap_or(value);
        if self.next[next].is_none() { next } else { self.resolve_chain(value) }
    }

    #[cold]
    fn resolve_chain(&mut self, mut value: Value) -> Value {
        while let Some(next) = self.next[value] {
            if let Some(further) = self.next[next] {
                self.next[value] = Some(further);
            }
            value = next;
        }
        value
    }

    /// Brings one instruction's sources up to date.
    #[inline(always)]
    pub fn update(&mut self, func: &mut Function, value: Value) {
        for src in func.srcs_mut(value) {
            src.value = self.resolve(src.value);
        }
    }

    /// Redirects every use, and takes the replaced instructions out of their blocks.
    pub fn apply(&mut self, func: &mut Function) {
        if self.is_empty() {
            return;
        }
        // A value is only ever replaced by one that is replaced later, if at all.
        for &old in self.replaced.iter().rev() {
            self.next[old] = self.next[old].map(|new| self.next[new].unwrap_or(new));
        }
        // Going through the tables, deleted entries and all, is faster than following the code.
        let next = self.next.reader();
        let resolve = |value: &mut Value| *value = next(*value).unwrap_or(*value);
        func.all_srcs_mut().iter_mut().for_each(|src| resolve(&mut src.value));
        func.ifs.items_mut().iter_mut().for_each(|branch| resolve(&mut branch.condition));
        for block in func.blocks.items_mut() {
            sift(&mut block.phis, |phi| next(phi).is_none());
            sift(&mut block.instrs, |value| next(value).is_none());
        }
    }
}
