//! What Mesa no longer prints. Each form is turned into today's as it is read, so nothing else knows of it.
//!
//! This file has the lines that start differently: `vec4 32 ssa_1 = ...`, `r0.xy = ...` and `intrinsic ...`.

mod alu;
mod chain;
mod floats;
mod indices;
mod intrinsic;
mod register;
mod texture;

pub use alu::{is_replaced, modern_opcode};
pub use floats::{modernize_floats, modernize_key};
pub use indices::modern_item;
pub use intrinsic::modern_intrinsic;
pub use register::Register;
pub use texture::is_texture_op;

use super::body::Body;
use super::scan::{Parsed, Scanner};
use crate::ir::{Shape, Swizzle};

impl Scanner<'_> {
    /// Reads `vec4 32`, or `vec4` from before there were bit sizes, and a divergence mark after it.
    pub fn old_shape(&mut self) -> Parsed<Shape> {
        let start = *self;
        self.expect("vec")?;
        let lanes = self.number("a number of lanes")?;
        let bits = if self.peek().is_some_and(|byte| byte.is_ascii_digit()) { self.number("a bit size")? } else { 32 };
        self.skip_divergence();
        start.possible_shape(bits, lanes)
    }
}

impl<'t> Body<'_, 't> {
    /// Reads an instruction that starts with neither a bit size nor an `@`.
    #[cold]
    pub fn old_instruction(&mut self, mut line: Scanner<'t>) -> Parsed<()> {
        if line.eat_word("intrinsic") {
            self.old_intrinsic(line, Shape::NONE).map(drop)
        } else if line.eat_word("decl_reg") {
            self.declare_register(line)
        } else if line.is_at_register() {
            self.write_register(line)
        } else if line.rest().starts_with("vec") {
            let shape = line.old_shape()?;
            self.reader.lacks_float_flags = true;
            self.written_lanes = Some(Swizzle::identity(shape.lanes));
            let defined = self.definition(line, shape);
            self.written_lanes = None;
            defined
        } else if line.is_at_value() {
            line.expected("a size, such as `32` or `32x4`, before the result")
        } else {
            line.expected("an instruction")
        }
    }
}
