//! Made-up addresses.
//!
//! The top bits of an address name its root: a variable or a binding. An index moves within an array by the natural
//! size of its elements, so that views of different sizes overlap as they should. The text gives no offsets for the
//! members of a struct, so each member starts at an unrelated address under the same root.

use crate::ir::{Modes, Type, TypeKind, Types};

/// Scrambles two numbers into one, with the finalizer of SplitMix64.
#[inline]
pub fn mix(a: u64, b: u64) -> u64 {
    let mut x = a.rotate_left(23).wrapping_add(b).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ a;
    x = (x ^ x >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    x = (x ^ x >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ x >> 31
}

pub fn digest(text: &str) -> u64 {
    let word = |bytes: &[u8]| bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    text.as_bytes().chunks(8).map(word).fold(0, mix)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u64);

const OFFSET_BITS: u32 = 40;

impl Address {
    /// The start of the root that a hash names.
    pub fn root(hash: u64) -> Self {
        Self(hash << OFFSET_BITS | 1 << (OFFSET_BITS - 1))
    }

    pub fn root_of(self) -> Self {
        Self::root(self.0 >> OFFSET_BITS)
    }

    /// An unrelated address under the same root, aligned and with room on both sides.
    #[inline]
    pub fn branch(self, key: u64) -> Self {
        let quarter = 1 << (OFFSET_BITS - 2);
        Self((self.0 >> OFFSET_BITS << OFFSET_BITS) + quarter + (mix(self.0, key) & (2 * quarter - 8)))
    }

    #[inline]
    pub fn plus(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

/// The bytes that a lane takes in memory.
#[inline]
pub fn footprint(bits: u8) -> u64 {
    if bits == 1 { 4 } else { u64::from(bits / 8) }
}

/// The distance between neighbouring elements of this type.
pub fn stride(types: &Types, ty: Type) -> u64 {
    match types.kind(ty) {
        TypeKind::Vector(_, shape) => footprint(shape.bits) * u64::from(shape.lanes),
        TypeKind::Array { element, length } => stride(types, element).wrapping_mul(length.unwrap_or(1 << 16).into()),
        TypeKind::Other => 8,
    }
}

/// The kinds of memory that behave differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    Output,
    Ssbo,
    Global,
    Shared,
    Image,
    Private,
    /// Read-only, and different for each invocation.
    Input,
    /// Read-only, and the same for all.
    Uniform,
    System,
}

impl Space {
    /// The spaces whose contents others can see. They come first, so that they can index an array.
    pub const VISIBLE: [Self; 5] = [Self::Output, Self::Ssbo, Self::Global, Self::Shared, Self::Image];

    pub fn is_visible(self) -> bool {
        self <= Self::Image
    }

    pub fn of(modes: Modes) -> Self {
        match modes {
            _ if Modes::PRIVATE.contains(modes) => Self::Private,
            Modes::SHADER_IN => Self::Input,
            Modes::SHADER_OUT => Self::Output,
            Modes::SSBO => Self::Ssbo,
            Modes::SHARED => Self::Shared,
            Modes::IMAGE => Self::Image,
            Modes::SYSTEM => Self::System,
            _ if Modes::READ_ONLY.contains(modes) => Self::Uniform,
            _ => Self::Global,
        }
    }
}
