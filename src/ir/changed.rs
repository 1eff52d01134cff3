//! What a pass reports about its work.

use std::ops::{BitOr, BitOrAssign};

/// How much a pass changed, and so which cached analyses it kept valid.
#[must_use]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Changed {
    /// Every analysis is still valid.
    #[default]
    No,
    /// Blocks, jumps, ifs and loops are as they were, so edges and dominance are still valid.
    Instructions,
    /// No analysis is valid.
    ControlFlow,
}

impl Changed {
    pub fn any(self) -> bool {
        self != Self::No
    }

    /// `self` if `happened`, and otherwise `No`.
    pub fn when(self, happened: bool) -> Self {
        if happened { self } else { Self::No }
    }
}

impl BitOr for Changed {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.max(other)
    }
}

impl BitOrAssign for Changed {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}
