//! What each opcode means, and an interpreter for whole shaders.
//!
//! [`apply`] states each ALU opcode once, in terms of a few [`Primitive`]s of an abstract [`Domain`]. The constant
//! folder, the interpreter and the prover's formulas are instances of it, so they cannot disagree on an opcode.

mod concrete;
mod domain;
mod floats;
mod interpret;
mod opcodes;

pub use concrete::{MAX_LANE_SOURCES, Word, fold, fold_lane, is_understood};
pub use domain::{Domain, Primitive, Rounding};
pub use floats::{epsilon, float_pattern, float_value, largest_finite, smallest_normal};
pub use interpret::{
    Address, Cells, Event, Failure, Fate, Given, Hints, Inputs, MAX_INVOCATIONS, Marks, OnUndefined, Outcomes, Program,
    Record, Run, Seed, Settings, Space, Trace, Tracked, Tracker, Writes, interpret,
};
pub use opcodes::{Lanes, apply, apply_lane};
