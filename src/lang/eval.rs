//! Evaluates conditions and computed constants.

use super::{BinaryOp, BindingId, Builtin, Expr, Fact, Reading, SizeVar, UnaryOp};
use crate::ir::{Target, bit_mask, sign_extend};
use crate::semantics::{float_pattern, float_value};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Scalar {
    Int(i128),
    Float(f64),
    Bool(bool),
}

impl Scalar {
    /// The value as a constant of this size.
    pub fn pattern(self, bits: u8) -> u64 {
        match self {
            Self::Int(value) => value as u64 & bit_mask(bits),
            Self::Float(value) => float_pattern(value, bits),
            Self::Bool(value) => bit_mask(bits) * u64::from(value),
        }
    }
}

/// One lane of one match, as an expression sees it.
pub trait Environment {
    /// The bits and the size of a `#constant`.
    fn constant(&self, binding: BindingId) -> (u64, u8);
    fn size(&self, size: SizeVar) -> u8;
    fn fact(&self, fact: Fact, binding: BindingId) -> Scalar;
    fn bits_read(&self) -> u64;
    fn target(&self) -> &Target;
}

impl Expr {
    /// The value, if it has one.
    pub fn eval(&self, env: &impl Environment) -> Option<Scalar> {
        use Scalar::{Bool, Float, Int};
        Some(match self {
            Self::Int(value) => Int(*value),
            Self::Float(value) => Float(*value),
            Self::Bool(value) => Bool(*value),
            Self::Constant(binding, reading) => {
                let (pattern, bits) = env.constant(*binding);
                match reading {
                    Reading::Signed => Int(sign_extend(pattern, bits).into()),
                    Reading::Unsigned => Int(pattern.into()),
                    Reading::Float => Float(float_value(pattern, bits)),
                    Reading::Bool => Bool(pattern != 0),
                }
            }
            Self::Size(size) => Int(env.size(*size).into()),
            Self::Fact(fact, binding) => env.fact(*fact, *binding),
            Self::BitsRead => Int(env.bits_read().into()),
            Self::HasFeature(name) => Bool(env.target().features.contains(&**name)),
            Self::HasOpcode(op) => Bool(env.target().has(*op)),
            Self::Unary(op, operand) => match (op, operand.eval(env)?) {
                (UnaryOp::Negate, Int(value)) => Int(value.wrapping_neg()),
                (_, Int(value)) => Int(!value),
                (_, Float(value)) => Float(-value),
                (_, Bool(value)) => Bool(!value),
            },
            Self::Binary(op, operands) => match (op, operands[0].eval(env)?) {
                (BinaryOp::And, decided @ Bool(false)) | (BinaryOp::Or, decided @ Bool(true)) => decided,
                (_, first) => binary(*op, first, operands[1].eval(env)?)?,
            },
            Self::Select(parts) => parts[if parts[0].holds(env)? { 1 } else { 2 }].eval(env)?,
            Self::Call(builtin, arguments) => match &arguments[..] {
                [only] => call(*builtin, only.eval(env)?)?,
                _ => {
                    let (a, b) = (arguments[0].eval(env)?, arguments[1].eval(env)?);
                    if (b < a) == (*builtin == Builtin::Min) { b } else { a }
                }
            },
        })
    }

    /// The value of a condition.
    pub fn holds(&self, env: &impl Environment) -> Option<bool> {
        Some(self.eval(env)? == Scalar::Bool(true))
    }

    /// Like [`Self::holds`], but gives the number of [`Self::clauses`], or the position of the first that fails.
    pub fn check_clauses(&self, env: &impl Environment) -> Result<usize, usize> {
        let Self::Binary(BinaryOp::And, pair) = self else {
            return if self.holds(env) == Some(true) { Ok(1) } else { Err(0) };
        };
        let first = pair[0].check_clauses(env)?;
        pair[1].check_clauses(env).map(|count| first + count).map_err(|position| first + position)
    }

    /// The parts that `&&` joins.
    pub fn clauses(&self) -> Vec<&Expr> {
        match self {
            Self::Binary(BinaryOp::And, pair) => pair.iter().flat_map(Self::clauses).collect(),
            _ => vec![self],
        }
    }
}

fn binary(op: BinaryOp, a: Scalar, b: Scalar) -> Option<Scalar> {
    use BinaryOp::*;
    use Scalar::{Bool, Float, Int};
    let count = |count: i128| u32::try_from(count).ok();
    Some(match (op, a, b) {
        (And | Or, _, _) => b,
        (Equal, _, _) => Bool(a == b),
        (NotEqual, _, _) => Bool(a != b),
        (Less, _, _) => Bool(a < b),
        (LessEqual, _, _) => Bool(a <= b),
        (Greater, _, _) => Bool(a > b),
        (GreaterEqual, _, _) => Bool(a >= b),
        (BitOr, Int(a), Int(b)) => Int(a | b),
        (BitXor, Int(a), Int(b)) => Int(a ^ b),
        (BitAnd, Int(a), Int(b)) => Int(a & b),
        (ShiftLeft, Int(a), Int(b)) => Int(a.checked_shl(count(b)?)?),
        (ShiftRight, Int(a), Int(b)) => Int(a.checked_shr(count(b)?)?),
        (Add, Int(a), Int(b)) => Int(a.wrapping_add(b)),
        (Subtract, Int(a), Int(b)) => Int(a.wrapping_sub(b)),
        (Multiply, Int(a), Int(b)) => Int(a.wrapping_mul(b)),
        (Divide, Int(a), Int(b)) if b != 0 => Int(a.wrapping_div(b)),
        (Remainder, Int(a), Int(b)) if b != 0 => Int(a.wrapping_rem(b)),
        (Add, Float(a), Float(b)) => Float(a + b),
        (Subtract, Float(a), Float(b)) => Float(a - b),
        (Multiply, Float(a), Float(b)) => Float(a * b),
        (Divide, Float(a), Float(b)) => Float(a / b),
        _ => return None,
    })
}

fn call(builtin: Builtin, argument: Scalar) -> Option<Scalar> {
    use Builtin::*;
    use Scalar::{Bool, Float, Int};
    Some(match (builtin, argument) {
        (Log2, Int(value)) => Int(value.checked_ilog2()?.into()),
        (Log2, Float(value)) => Float(libm::log2(value)),
        (IsPow2, Int(value)) => Bool(value > 0 && value.count_ones() == 1),
        (IsPow2, Float(value)) => Bool(value > 0.0 && value.is_normal() && value.to_bits() << 12 == 0),
        (TrailingZeros, Int(value)) if value != 0 => Int(value.trailing_zeros().into()),
        (CountOnes, Int(value)) if value >= 0 => Int(value.count_ones().into()),
        (Abs, Int(value)) => Int(value.wrapping_abs()),
        (Abs, Float(value)) => Float(value.abs()),
        (Floor, Float(value)) => Float(value.floor()),
        (Sqrt, Float(value)) => Float(value.sqrt()),
        (Exp2, Float(value)) => Float(libm::exp2(value)),
        (ToFloat, Int(value)) => Float(value as f64),
        (ToInt, Float(value)) if value.abs() < (1u128 << 100) as f64 => Int(value as i128),
        _ => return None,
    })
}
