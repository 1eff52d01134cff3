//! What is known of a value without running the shader: known bits, an integer range and a float range.
//!
//! Facts hold for IEEE results whatever an instruction's flags are. They never rest on `nsw` or `nuw`, which value
//! numbering may take away.

mod float;
mod integer;
mod table;

pub use float::FloatFacts;
pub use integer::IntFacts;
pub use table::FactTable;

use crate::ir::{AluOp, BaseType};
use crate::semantics::float_value;

/// Facts about one lane. NIR values have no type, so both readings are kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Facts {
    pub int: IntFacts,
    pub float: FloatFacts,
}

impl Facts {
    #[inline]
    pub fn unknown(bits: u8) -> Self {
        Self { int: IntFacts::unknown(bits), float: FloatFacts::UNKNOWN }
    }

    #[inline]
    pub fn constant(pattern: u64, bits: u8) -> Self {
        let float =
            if bits >= 16 { FloatFacts::constant(float_value(pattern, bits), bits) } else { FloatFacts::UNKNOWN };
        Self { int: IntFacts::constant(pattern, bits), float }
    }

    /// What holds of a value that is one or the other.
    pub fn either(self, other: Self) -> Self {
        Self { int: self.int.either(other.int), float: self.float.either(other.float) }
    }

    /// The facts of one lane of a per-lane opcode's result, which has `bits` bits. `None` if there are none.
    #[inline]
    pub fn of_result(op: AluOp, bits: u8, operand: impl Fn(usize) -> Self) -> Option<Self> {
        match op {
            AluOp::Mov => Some(operand(0)),
            AluOp::Bcsel => Some(operand(1).either(operand(2))),
            _ if op.info().result.base == BaseType::Float => {
                FloatFacts::of_result(op, bits, operand).map(|float| Self { float, ..Self::unknown(bits) })
            }
            _ => IntFacts::of_result(op, bits, operand).map(|int| Self { int, float: FloatFacts::UNKNOWN }),
        }
    }
}
