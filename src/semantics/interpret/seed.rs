//! A seed spells out how to make all the inputs of a run, so that a search can vary them and a user can repeat them.
//!
//! From its lowest bits up it holds a base, which draws every input; a few changes, each of which draws some of them
//! again; and a slide, which takes floats part of the way back from the last change.

use super::address::mix;
use fastrand::Rng;

const BASE_BITS: u32 = 12;
const CHANGE_BITS: u32 = 10;
const MAX_CHANGES: u32 = 4;
const SLIDE_SHIFT: u32 = BASE_BITS + MAX_CHANGES * CHANGE_BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Seed(pub u64);

/// Draws some inputs again. It is never 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Change(pub u64);

impl Change {
    fn keeps_integers(self) -> bool {
        self.0 % 4 < 2
    }

    pub fn redraws(self, key: u64, is_float: bool) -> bool {
        let keeps_floats = self.0 % 4 == 2;
        let share = [2, 4, 8, 16][self.0 as usize / 4 % 4];
        !(if is_float { keeps_floats } else { self.keeps_integers() }) && mix(self.0, key) % 16 < share
    }
}

impl Seed {
    /// The seeds below this have no changes.
    pub const BASES: u64 = 1 << BASE_BITS;
    /// A slide of this length would undo the last change.
    pub const FULL_SLIDE: u64 = 1 << (u64::BITS - SLIDE_SHIFT);

    pub(super) fn base(self) -> u64 {
        self.0 % Self::BASES
    }

    /// From the first to the last.
    pub(super) fn changes(self) -> impl DoubleEndedIterator<Item = Change> {
        let field = move |slot| self.0 >> (BASE_BITS + slot * CHANGE_BITS) & ((1 << CHANGE_BITS) - 1);
        (0..MAX_CHANGES).map(field).filter(|&bits| bits != 0).map(Change)
    }

    /// How far floats go back, from 0 to 1.
    pub(super) fn slide(self) -> f64 {
        (self.0 >> SLIDE_SHIFT) as f64 / Self::FULL_SLIDE as f64
    }

    /// The same with a random change more or, if there is no room, in place of the last.
    pub fn varied(self, rng: &mut Rng) -> Self {
        let shift = BASE_BITS + (self.changes().count() as u32).min(MAX_CHANGES - 1) * CHANGE_BITS;
        Self(self.0 & ((1 << shift) - 1) | rng.u64(1..1 << CHANGE_BITS) << shift)
    }

    /// Whether a slide can undo all of the last change.
    pub fn can_slide(self) -> bool {
        self.changes().next_back().is_some_and(Change::keeps_integers)
    }

    pub fn slid(self, length: u64) -> Self {
        Self(self.0 & ((1 << SLIDE_SHIFT) - 1) | length << SLIDE_SHIFT)
    }
}
