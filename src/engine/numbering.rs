//! Global value numbering: finds an earlier instruction that computes the same thing.

use crate::ir::{Function, Op, Src, Value};
use hashbrown::{HashTable, hash_table::Entry};
use rustc_hash::{FxBuildHasher, FxHasher};
use std::hash::{BuildHasher, Hash, Hasher};

/// One instruction for each computation. Flags are no part of the key: the user of the table merges them.
pub struct Numbering(HashTable<(u32, Value)>);

/// The hash of an instruction whose sources are final.
#[derive(Clone, Copy)]
pub struct Key(u32);

impl Key {
    #[inline]
    pub fn of(func: &Function, value: Value) -> Self {
        let (instr, mut hasher) = (&func[value], FxHasher::default());
        (instr.op, instr.shape).hash(&mut hasher);
        let one = |src: &Src| FxBuildHasher.hash_one((src.value, src.swizzle));
        let rest = match func.srcs(value) {
            [a, b, rest @ ..] if commutes(instr.op) => {
                hasher.write_u64(one(a).wrapping_add(one(b)));
                rest
            }
            all => all,
        };
        rest.iter().for_each(|src| hasher.write_u64(one(src)));
        Self(hasher.finish() as u32)
    }

    /// The table takes its bucket from the low bits, and its tag from the high ones.
    #[inline]
    fn wide(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.0)
    }
}

#[inline]
fn commutes(op: Op) -> bool {
    matches!(op, Op::Alu(op) if op.is_commutative())
}

#[inline]
fn compute_alike(func: &Function, a: Value, b: Value) -> bool {
    let op = func[a].op;
    op == func[b].op
        && func[a].shape == func[b].shape
        && match (func.srcs(a), func.srcs(b)) {
            (left, right) if left == right => true,
            ([a0, a1, left @ ..], [b0, b1, right @ ..]) => commutes(op) && a0 == b1 && a1 == b0 && left == right,
            _ => false,
        }
}

impl Numbering {
    pub fn with_capacity(instructions: usize) -> Self {
        Self(HashTable::with_capacity(instructions))
    }

    #[inline]
    pub fn find(&self, func: &Function, key: Key, value: Value) -> Option<Value> {
        self.0
            .find(key.wide(), |&(hash, other)| hash == key.0 && compute_alike(func, value, other))
            .map(|&(_, other)| other)
    }

    /// Takes the place of any like instruction. On a walk down the dominator tree, that one is out of scope for good.
    #[inline]
    pub fn insert(&mut self, func: &Function, key: Key, value: Value) {
        let is_alike = |&(hash, other): &(u32, Value)| hash == key.0 && compute_alike(func, value, other);
        match self.0.entry(key.wide(), is_alike, |&(hash, _)| Key(hash).wide()) {
            Entry::Occupied(mut entry) => entry.get_mut().1 = value,
            Entry::Vacant(entry) => _ = entry.insert((key.0, value)),
        }
    }
}
