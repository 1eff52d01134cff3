//! Finds instructions that compute alike, wherever they stand.

use crate::ir::{Function, Src, Value};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// A set of instructions, told apart by op, shape, flags and sources. A member's sources must not change.
#[derive(Debug)]
pub(super) struct Twins(HashTable<Value>);

impl Twins {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(HashTable::with_capacity(capacity))
    }

    pub fn find(&self, func: &Function, value: Value) -> Option<Value> {
        self.0.find(hash(func, value), |&member| are_twins(func, member, value)).copied()
    }

    /// The member that computes what `value` does, which is `value` itself if there was none.
    #[inline]
    pub fn intern(&mut self, func: &Function, value: Value) -> Value {
        let entry =
            self.0.entry(hash(func, value), |&member| are_twins(func, member, value), |&member| hash(func, member));
        *entry.or_insert(value).get()
    }
}

/// Whether two instructions differ at most in their sources.
#[inline]
pub(super) fn same_operation(func: &Function, a: Value, b: Value) -> bool {
    let (x, y) = (&func[a], &func[b]);
    (x.op, x.shape, x.flags) == (y.op, y.shape, y.flags) && func.srcs(a).len() == func.srcs(b).len()
}

#[inline]
fn are_twins(func: &Function, a: Value, b: Value) -> bool {
    let (x, y) = (func.srcs(a), func.srcs(b));
    same_operation(func, a, b)
        && (x == y || func[a].alu().is_some_and(|op| op.is_commutative()) && [x[1], x[0]] == y[..2] && x[2..] == y[2..])
}

/// Sums over the sources, so that their order does not count.
#[inline]
fn hash(func: &Function, value: Value) -> u64 {
    let of_source = |src: &Src| FxBuildHasher.hash_one((src.value, src.swizzle));
    let sources = func.srcs(value).iter().map(of_source).fold(0, u64::wrapping_add);
    FxBuildHasher.hash_one((func[value].op, sources))
}
