//! Which lanes of a vector an operand reads.

use std::fmt;

/// The widest vector in NIR.
pub const MAX_LANES: usize = 16;

/// For each lane of an operand, the lane of the value that it reads.
///
/// A swizzle does not know its own length. Lanes past the operand's width are zero, so that equal operands
/// compare equal.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Swizzle(u64);

impl Swizzle {
    /// The first lane alone, or that lane repeated.
    pub const X: Self = Self(0);

    /// The first `lanes` lanes, in order.
    #[inline]
    pub fn identity(lanes: u8) -> Self {
        // No lanes give the same as all sixteen, which nothing reads.
        Self(0xFEDC_BA98_7654_3210 & u64::MAX.wrapping_shr(0u32.wrapping_sub(4 * u32::from(lanes))))
    }

    /// One lane, for a scalar operand.
    #[inline]
    pub fn single(lane: u8) -> Self {
        Self(lane.into())
    }

    /// The lane of the value that lane `index` of the operand reads.
    #[inline]
    pub fn lane(self, index: u8) -> u8 {
        (self.0 >> (4 * index)) as u8 & 0xF
    }

    /// Four bits for each lane.
    #[inline]
    pub fn packed(self) -> u64 {
        self.0
    }

    pub fn lanes(self, count: u8) -> impl Iterator<Item = u8> + Clone {
        (0..count).map(move |index| self.lane(index))
    }

    /// The swizzle that reads `self` first and then picks `count` lanes from that by `outer`.
    #[inline]
    pub fn then(self, outer: Self, count: u8) -> Self {
        if count == 1 { Self::single(self.lane(outer.lane(0))) } else { self.then_several(outer, count) }
    }

    #[inline(never)]
    fn then_several(self, outer: Self, count: u8) -> Self {
        outer.lanes(count).map(|index| self.lane(index)).collect()
    }

    /// The letters that name the lanes of a vector of `width` lanes.
    pub fn letters(width: u8) -> &'static [u8] {
        if width > 4 { b"abcdefghijklmnop" } else { b"xyzw" }
    }

    /// The lane that a letter of either alphabet names.
    pub fn lane_named(letter: u8) -> Option<u8> {
        match letter {
            b'x'..=b'z' => Some(letter - b'x'),
            b'w' => Some(3),
            b'a'..=b'p' => Some(letter - b'a'),
            _ => None,
        }
    }
}

impl FromIterator<u8> for Swizzle {
    #[inline]
    fn from_iter<I: IntoIterator<Item = u8>>(lanes: I) -> Self {
        Self(lanes.into_iter().zip(0..MAX_LANES).fold(0, |all, (lane, at)| all | u64::from(lane) << (4 * at)))
    }
}

impl fmt::Debug for Swizzle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Swizzle({:#x})", self.0)
    }
}
