//! What is known of a value without running the shader: known bits, an integer range and a float range.
//!
//! Facts hold for IEEE results whatever an instruction's flags are. They never rest on `nsw` or `nuw`, which value
//! numbering may take away.

mod float;
mod integer;
mod prospect;
mod relation;
mod table;

pub use float::FloatFacts;
pub use integer::IntFacts;
pub use prospect::Prospect;
pub use table::FactTable;

use crate::ir::{AluOp, BaseType};

/// The facts of an instruction's operands, in one lane. Most opcodes need only one reading of them.
pub trait Operands {
    fn int(&self, index: usize) -> IntFacts;
    fn float(&self, index: usize) -> FloatFacts;
}

impl<F: Fn(usize) -> Facts> Operands for F {
    fn int(&self, index: usize) -> IntFacts {
        self(index).int
    }

    fn float(&self, index: usize) -> FloatFacts {
        self(index).float
    }
}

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
        Self { int: IntFacts::constant(pattern, bits), float: FloatFacts::constant(pattern, bits) }
    }

    /// What holds of a value that is one or the other.
    pub fn either(self, other: Self) -> Self {
        Self { int: self.int.either(other.int), float: self.float.either(other.float) }
    }

    /// The facts of one lane of a per-lane opcode's result, which has `bits` bits. `None` if there are none.
    #[inline]
    pub fn of_result(op: AluOp, bits: u8, operands: &impl Operands) -> Option<Self> {
        let operand = |index| Self { int: operands.int(index), float: operands.float(index) };
        match op {
            AluOp::Mov => Some(operand(0)),
            AluOp::Bcsel => Some(operand(1).either(operand(2))),
            _ if op.info().result.base == BaseType::Float => {
                FloatFacts::of_result(op, bits, operands).map(|float| Self { float, ..Self::unknown(bits) })
            }
            _ => IntFacts::of_result(op, bits, operands).map(|int| Self { int, float: FloatFacts::UNKNOWN }),
        }
    }
}
