//! Global value numbering: finds an earlier instruction that computes the same thing.
//!
//! This is the innermost loop of `rewrite` and `gcm`. The table is open-addressed so that one probe both looks an
//! instruction up and finds the slot for it, while the rules that run in between are free to borrow the table's owner.

use crate::ir::{AluOp, Function, Handle, Instr, Op, Shape, Src, Value};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// One instruction for each computation. Flags are no part of the key: see [`Function::merge_flags`].
pub struct Numbering {
    /// A power of two in length, and at most half full.
    slots: Vec<(u32, Option<Value>)>,
    used: usize,
}

/// Where an instruction belongs. It is good until the next insertion.
#[derive(Clone, Copy)]
pub struct Slot {
    index: usize,
    hash: u32,
    /// The like instruction that is there.
    pub occupant: Option<Value>,
}

const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;

/// A hash of what an instruction does, apart from its sources.
#[inline]
fn key(instr: &Instr) -> u64 {
    match instr.op {
        Op::Alu(op) => op as u64,
        Op::Const(pattern) => constant_key(pattern, instr.shape),
        Op::Deref(deref) => FxBuildHasher.hash_one(deref.kind),
        Op::Intrinsic(op, indices) => (op as u64) << 32 | indices.index() as u64,
        other => FxBuildHasher.hash_one(other),
    }
}

#[inline]
fn constant_key(pattern: u64, shape: Shape) -> u64 {
    pattern ^ pattern >> 29 ^ u64::from(shape.bits) << 56
}

#[derive(Clone, Copy)]
pub struct SourceHash(u64);

impl SourceHash {
    /// The first two operands are multiplied, so that their order does not count for a commutative opcode.
    #[inline(always)]
    pub fn of(srcs: &[Src]) -> Self {
        let one = |src: &Src| {
            (src.value.index() as u64).wrapping_add(src.swizzle.packed().rotate_left(24)).wrapping_add(SPREAD)
        };
        Self(match srcs {
            [a, b, rest @ ..] => rest
                .iter()
                .fold(one(a).wrapping_mul(one(b)), |all, src| all.rotate_left(23).wrapping_mul(SPREAD) ^ one(src)),
            [only] => one(only).rotate_left(11),
            [] => 0,
        })
    }
}

#[inline(always)]
fn hash(key: u64, SourceHash(sources): SourceHash) -> u32 {
    ((sources ^ key).wrapping_mul(SPREAD) >> 32) as u32
}

#[inline(never)]
fn compute_alike(func: &Function, a: Value, b: Value) -> bool {
    let op = func[a].op;
    op == func[b].op
        && func[a].shape == func[b].shape
        && match (func.srcs(a), func.srcs(b)) {
            (left, right) if left == right => true,
            ([a0, a1, left @ ..], [b0, b1, right @ ..]) => {
                matches!(op, Op::Alu(op) if op.is_commutative()) && a0 == b1 && a1 == b0 && left == right
            }
            _ => false,
        }
}

impl Numbering {
    pub fn with_capacity(instructions: usize) -> Self {
        Self { slots: vec![(0, None); (2 * instructions + 32).next_power_of_two()], used: 0 }
    }

    /// Looks up an instruction whose sources are final.
    #[inline(always)]
    pub fn slot(&self, func: &Function, value: Value) -> Slot {
        self.probe(hash(key(&func[value]), SourceHash::of(func.srcs(value))), |other| compute_alike(func, value, other))
    }

    /// The same, for an ALU instruction whose parts are at hand.
    #[inline(always)]
    pub fn alu_slot(&self, func: &Function, value: Value, op: AluOp, sources: SourceHash) -> Slot {
        self.probe(hash(op as u64, sources), |other| compute_alike(func, value, other))
    }

    #[inline(always)]
    pub fn constant_slot(&self, func: &Function, value: Value, pattern: u64) -> Slot {
        let shape = func[value].shape;
        let is_wanted =
            |other: Value| matches!(func[other].op, Op::Const(bits) if bits == pattern) && func[other].shape == shape;
        self.probe(hash(constant_key(pattern, shape), SourceHash::of(&[])), is_wanted)
    }

    /// The first instruction put in that computes what `value` does, which may be `value` itself.
    #[inline]
    pub fn intern(&mut self, func: &Function, value: Value) -> Value {
        let slot = self.slot(func, value);
        slot.occupant.unwrap_or_else(|| {
            self.fill(slot, value);
            value
        })
    }

    #[inline(always)]
    fn probe(&self, hash: u32, is_wanted: impl Fn(Value) -> bool) -> Slot {
        let mask = self.slots.len() - 1;
        // The high bits are the well-mixed ones.
        let mut index = ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize;
        loop {
            match self.slots[index] {
                (theirs, Some(other)) if theirs != hash || !is_wanted(other) => index = (index + 1) & mask,
                (_, occupant) => return Slot { index, hash, occupant },
            }
        }
    }

    /// Takes the place of any occupant. On a walk down the dominator tree, that one is out of scope for good.
    #[inline(always)]
    pub fn fill(&mut self, slot: Slot, value: Value) {
        self.slots[slot.index] = (slot.hash, Some(value));
        self.used += usize::from(slot.occupant.is_none());
        if 2 * self.used > self.slots.len() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![(0, None); 2 * self.slots.len()];
        for entry in std::mem::replace(&mut self.slots, larger).into_iter().filter(|(_, value)| value.is_some()) {
            let index = self.probe(entry.0, |_| false).index;
            self.slots[index] = entry;
        }
    }
}
