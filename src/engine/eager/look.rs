//! What the users of a value need to know of it, worked out once and kept in one word.

use crate::analysis::{FactTable, SourceHash};
use crate::engine::filter::{OPERANDS, Symbol};
use crate::ir::{Shape, Value};

bitflags::bitflags! {
    /// Joined over an instruction's sources, they say what any of them is.
    #[derive(Clone, Copy)]
    pub struct Traits: u8 {
        /// It has facts.
        const KNOWN = 1;
        const CONSTANT = 1 << 1;
        const VARYING = 1 << 2;
        /// An ALU operand may be simpler than the value that it reads: see [`operands`](super::operands).
        const COMPOUND = 1 << 3;
        /// The conditions around the current block make it a constant.
        const ASSUMED = 1 << 4;
    }
}

impl Traits {
    #[inline]
    pub fn of_constant(shape: Shape) -> Self {
        Self::CONSTANT | Self::KNOWN | if shape.lanes > 1 { Self::COMPOUND } else { Self::empty() }
    }

    /// What the conditions around the current block can add to a value's own traits.
    #[inline(always)]
    pub fn under_conditions(facts: &FactTable, value: Value) -> Self {
        let mut traits = Self::empty();
        traits.set(Self::KNOWN, facts.knows(value));
        traits.set(Self::ASSUMED, facts.is_assumed_constant(value));
        traits
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Look {
    pub traits: Traits,
    pub symbol: Symbol,
    pub bits: u8,
    /// What has replaced the value. The rest then speaks of that.
    pub stand_in: Option<Value>,
}

impl Look {
    #[inline(always)]
    pub fn new(symbol: Symbol, shape: Shape, traits: Traits) -> Self {
        Self { stand_in: None, symbol, bits: shape.bits, traits }
    }

    #[inline]
    pub fn is_compound(self) -> bool {
        self.traits.contains(Traits::COMPOUND)
    }
}

/// The sources of an ALU instruction.
pub struct Sources {
    /// The last is repeated if there are fewer.
    pub looks: [Look; OPERANDS],
    /// Those of all the sources.
    pub traits: Traits,
    /// Whether the first two looks are of one value.
    pub repeats: bool,
    pub hash: SourceHash,
}
