//! The seeded contents of everything that a shader reads.
//!
//! Memory is made up as it is first read, in the type that the reader asks for, and is then kept, so that a second
//! shader that reads it in other pieces sees the same bytes.

use super::address::{Address, mix};
use super::seed::{Change, Seed};
use super::style::{Style, fraction};
use super::system::volume;
use super::{Cells, Given, Hints, Tracked};
use crate::ir::Stage;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// The invocations of a run are the bits of a `u32`.
pub const MAX_INVOCATIONS: usize = 32;

/// The world that one or more runs see.
pub struct Inputs<'a> {
    pub(super) hints: &'a Hints,
    pub(super) seed: Seed,
    base: Style,
    changes: Vec<(Change, Style)>,
    memory: Cells,
    results: RefCell<FxHashMap<(u64, u8), Tracked>>,
    /// How many invocations run, at most [`MAX_INVOCATIONS`]. A smaller workgroup lowers it.
    pub invocations: usize,
    /// Whether all storage buffers that are not `restrict` are one.
    pub alias_buffers: bool,
    pub given: Given,
    /// The names in `given` that a run has read.
    pub used: IndexSet<String>,
    /// Why given values did not fit their places.
    pub misfits: IndexSet<String>,
}

impl<'a> Inputs<'a> {
    pub fn new(hints: &'a Hints, seed: Seed) -> Self {
        let base = seed.base();
        let changes = seed.changes().map(|change| (change, Style::new(Seed::BASES * change.0 + base))).collect();
        // Where invocations cannot see each other, one each of several seeds shows more than a quad of one seed.
        let needs_quad = hints.crosses_lanes || base < Style::PLAIN / 2 || mix(base, 0).is_multiple_of(8);
        let (invocations, alias_buffers) = (if needs_quad { 4 } else { 1 }, base % 3 == 2);
        let (memory, results, given, used, misfits) = Default::default();
        Self {
            hints,
            seed,
            base: Style::new(base),
            changes,
            memory,
            results,
            invocations,
            alias_buffers,
            given,
            used,
            misfits,
        }
    }

    pub(super) fn lanes(&self) -> usize {
        let size = self.hints.workgroup.map_or(u64::MAX, volume);
        (self.invocations.clamp(1, MAX_INVOCATIONS) as u64).min(size) as usize
    }

    fn style_after<'s>(&'s self, changes: &'s [(Change, Style)], key: u64, is_float: bool) -> &'s Style {
        changes.iter().rfind(|(change, _)| change.redraws(key, is_float)).map_or(&self.base, |(_, style)| style)
    }

    /// The style that draws an input.
    pub(super) fn style(&self, key: u64, is_float: bool) -> &Style {
        self.style_after(&self.changes, key, is_float)
    }

    pub(super) fn hash(&self, key: u64) -> u64 {
        self.style(key, false).hash(key)
    }

    /// Draws a float, and slides it toward what it was before the last change.
    fn sliding(&self, key: u64, draw: impl Fn(&Style) -> f64) -> f64 {
        let (new, slide) = (draw(self.style(key, true)), self.seed.slide());
        let Some((_, earlier)) = self.changes.split_last().filter(|_| slide > 0.0) else { return new };
        let step = draw(self.style_after(earlier, key, true)) - new;
        if step.is_finite() && step != 0.0 { new + slide * step } else { new }
    }

    /// An input from 0 to 1.
    pub(super) fn fraction(&self, key: u64) -> f64 {
        self.sliding(key, |style| fraction(style.hash(key)))
    }

    /// Whether the inputs of neighbouring fragments are close, as within a triangle.
    pub(super) fn is_smooth(&self) -> bool {
        self.hints.stage == Stage::Fragment && self.seed.base() % 4 != 3
    }

    /// What memory holds before the shader runs.
    pub(super) fn initial(&mut self, address: Address, bits: u8, is_float: bool, is_data: bool) -> Tracked {
        if let Some(value) = self.memory.get(address, bits) {
            return value;
        }
        let fresh = self.value(address.0, bits, is_float, is_data);
        if !self.memory.overlaps(address, bits) {
            self.memory.write(address, fresh);
            return fresh;
        }
        let mut gaps = Vec::new();
        let value = self.memory.read(address, bits, &mut |at, _| {
            gaps.push((at, Tracked::int(8, fresh.pattern >> (8 * at.0.wrapping_sub(address.0)))));
            gaps[gaps.len() - 1].1
        });
        gaps.into_iter().for_each(|(at, byte)| self.memory.write(at, byte));
        value
    }

    /// What `make` gave when it was first asked for this key.
    pub(super) fn remember(&self, key: u64, bits: u8, make: impl FnOnce() -> Tracked) -> Tracked {
        *self.results.borrow_mut().entry((key, bits)).or_insert_with(make)
    }

    /// The result of something that is not modelled. It keeps the type that was first guessed for it.
    pub(super) fn result(&self, key: u64, bits: u8, is_float: bool) -> Tracked {
        self.remember(key, bits, || self.value(key, bits, is_float, false))
    }

    /// What an `undef` or an unwritten local holds in this run.
    pub(super) fn junk(&self, bits: u8) -> Tracked {
        Tracked::junk(bits, mix(self.seed.base(), 0))
    }

    /// A value in the seed's style. Data is what buffers and images hold, as opposed to sizes and settings.
    pub(super) fn value(&self, key: u64, bits: u8, is_float: bool, is_data: bool) -> Tracked {
        match bits {
            1 => Tracked::int(1, self.hash(key)),
            16.. if is_float => Tracked::float(bits, self.sliding(key, |style| style.float(key, self.hints))),
            _ => Tracked::int(bits, self.style(key, false).integer(key, is_data, self.hints)),
        }
    }
}
