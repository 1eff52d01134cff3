//! What each opcode means, and an interpreter for whole shaders.
//!
//! [`apply`] states each ALU opcode once, in terms of a few [`Primitive`]s of an abstract [`Domain`]. The constant
//! folder, the interpreter and the prover's formulas are instances of it, so they cannot disagree on an opcode.

mod concrete;
mod domain;
mod floats;
mod opcodes;

pub use concrete::{Word, fold};
pub use domain::{Domain, Primitive, Rounding};
pub use floats::{float_pattern, float_value, largest_finite, smallest_normal};
pub use opcodes::{Lanes, apply, apply_lane};
