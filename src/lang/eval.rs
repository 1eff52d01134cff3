//! Evaluates conditions and computed constants.

use super::{BinaryOp, BindingId, Builtin, Expr, Fact, Reading, ScalarType, SizeVar, UnaryOp};
use crate::ir::{Target, bit_mask, sign_extend};
use crate::semantics::{float_pattern, float_value};
use std::cmp::Ordering;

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
        match self.ty() {
            ScalarType::Int => self.int(env).map(Scalar::Int),
            ScalarType::Float => self.float(env).map(Scalar::Float),
            ScalarType::Bool => self.holds(env).map(Scalar::Bool),
        }
    }

    #[inline]
    fn ty(&self) -> ScalarType {
        use {BinaryOp::*, Builtin::*};
        let mut expr = self;
        loop {
            expr = match expr {
                Self::Fact(fact, _) => return fact.result(),
                Self::Float(_) | Self::Constant(_, Reading::Float) | Self::Call(ToFloat, _) => {
                    return ScalarType::Float;
                }
                Self::Bool(_) | Self::Constant(_, Reading::Bool) | Self::HasFeature(_) | Self::HasOpcode(_) => {
                    return ScalarType::Bool;
                }
                Self::Binary(Or | And | Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual, _)
                | Self::Call(IsPow2, _) => return ScalarType::Bool,
                Self::Binary(Add | Subtract | Multiply | Divide, pair) => &pair[0],
                Self::Int(_) | Self::Constant(..) | Self::Size(_) | Self::BitsRead => return ScalarType::Int,
                Self::Binary(..) | Self::Call(ToInt, _) => return ScalarType::Int,
                Self::Unary(_, operand) => operand,
                Self::Select(parts) => &parts[1],
                Self::Call(_, arguments) => &arguments[0],
            }
        }
    }

    /// Leaves are most of an expression, so they are read without a call.
    #[inline(always)]
    fn int(&self, env: &impl Environment) -> Option<i128> {
        match *self {
            Self::Int(value) => Some(value),
            Self::Size(size) => Some(env.size(size).into()),
            Self::Constant(binding, reading) => {
                let (pattern, bits) = env.constant(binding);
                Some(if reading == Reading::Signed { sign_extend(pattern, bits).into() } else { pattern.into() })
            }
            _ => self.compound_int(env),
        }
    }

    fn compound_int(&self, env: &impl Environment) -> Option<i128> {
        use {BinaryOp::*, Builtin::*};
        Some(match self {
            &Self::Fact(fact, binding) => match env.fact(fact, binding) {
                Scalar::Int(value) => value,
                _ => return None,
            },
            Self::Binary(op, pair) => {
                let (a, b) = (pair[0].int(env)?, pair[1].int(env)?);
                match op {
                    BitOr => a | b,
                    BitXor => a ^ b,
                    BitAnd => a & b,
                    ShiftLeft => a.checked_shl(b.try_into().ok()?)?,
                    ShiftRight => a.checked_shr(b.try_into().ok()?)?,
                    Add => a.wrapping_add(b),
                    Subtract => a.wrapping_sub(b),
                    Multiply => a.wrapping_mul(b),
                    Divide if b != 0 => a.wrapping_div(b),
                    Remainder if b != 0 => a.wrapping_rem(b),
                    _ => return None,
                }
            }
            Self::BitsRead => env.bits_read().into(),
            Self::Unary(UnaryOp::Negate, operand) => operand.int(env)?.wrapping_neg(),
            Self::Unary(_, operand) => !operand.int(env)?,
            Self::Select(parts) => chosen(parts, env)?.int(env)?,
            Self::Call(ToInt, only) => only[0].float(env).filter(|value| value.abs() < (1u128 << 100) as f64)? as i128,
            Self::Call(builtin, arguments) => match (builtin, arguments[0].int(env)?) {
                (Log2, value) => value.checked_ilog2()?.into(),
                (TrailingZeros, value) if value != 0 => value.trailing_zeros().into(),
                (CountOnes, value) if value >= 0 => value.count_ones().into(),
                (Abs, value) => value.wrapping_abs(),
                (Min | Max, value) => extreme(*builtin, value, arguments[1].int(env)?),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn float(&self, env: &impl Environment) -> Option<f64> {
        use {BinaryOp::*, Builtin::*};
        Some(match self {
            &Self::Fact(fact, binding) => match env.fact(fact, binding) {
                Scalar::Float(value) => value,
                _ => return None,
            },
            &Self::Float(value) => value,
            &Self::Constant(binding, _) => {
                let (pattern, bits) = env.constant(binding);
                float_value(pattern, bits)
            }
            Self::Binary(op, pair) => match (op, pair[0].float(env)?, pair[1].float(env)?) {
                (Add, a, b) => a + b,
                (Subtract, a, b) => a - b,
                (Multiply, a, b) => a * b,
                (Divide, a, b) => a / b,
                _ => return None,
            },
            Self::Unary(_, operand) => -operand.float(env)?,
            Self::Select(parts) => chosen(parts, env)?.float(env)?,
            Self::Call(ToFloat, only) => only[0].int(env)? as f64,
            Self::Call(builtin, arguments) => match (builtin, arguments[0].float(env)?) {
                (Log2, value) => libm::log2(value),
                (Abs, value) => value.abs(),
                (Floor, value) => value.floor(),
                (Sqrt, value) => value.sqrt(),
                (Exp2, value) => libm::exp2(value),
                (Min | Max, value) => extreme(*builtin, value, arguments[1].float(env)?),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// The value of a condition.
    pub fn holds(&self, env: &impl Environment) -> Option<bool> {
        Some(match self {
            Self::Binary(BinaryOp::And, pair) => pair[0].holds(env)? && pair[1].holds(env)?,
            Self::Binary(BinaryOp::Or, pair) => pair[0].holds(env)? || pair[1].holds(env)?,
            Self::Binary(op, pair) => {
                let order = match pair[0].ty() {
                    ScalarType::Int => Some(pair[0].int(env)?.cmp(&pair[1].int(env)?)),
                    ScalarType::Float => pair[0].float(env)?.partial_cmp(&pair[1].float(env)?),
                    ScalarType::Bool => Some(pair[0].holds(env)?.cmp(&pair[1].holds(env)?)),
                };
                order.map_or(*op == BinaryOp::NotEqual, |order| is_satisfied(*op, order))
            }
            &Self::Bool(value) => value,
            &Self::Constant(binding, _) => env.constant(binding).0 != 0,
            &Self::Fact(fact, binding) => env.fact(fact, binding) == Scalar::Bool(true),
            Self::HasFeature(name) => env.target().features.contains(&**name),
            &Self::HasOpcode(op) => env.target().has(op),
            Self::Unary(_, operand) => !operand.holds(env)?,
            Self::Select(parts) => chosen(parts, env)?.holds(env)?,
            Self::Call(Builtin::IsPow2, only) => match only[0].eval(env)? {
                Scalar::Float(value) => value > 0.0 && value.is_normal() && value.to_bits() << 12 == 0,
                other => matches!(other, Scalar::Int(value) if value > 0 && value & (value - 1) == 0),
            },
            _ => return None,
        })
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

fn chosen<'e>([condition, then, otherwise]: &'e [Expr; 3], env: &impl Environment) -> Option<&'e Expr> {
    Some(if condition.holds(env)? { then } else { otherwise })
}

fn extreme<T: PartialOrd>(builtin: Builtin, a: T, b: T) -> T {
    if (b < a) == (builtin == Builtin::Min) { b } else { a }
}

#[inline]
fn is_satisfied(comparison: BinaryOp, order: Ordering) -> bool {
    match comparison {
        BinaryOp::Less => order.is_lt(),
        BinaryOp::LessEqual => order.is_le(),
        BinaryOp::Greater => order.is_gt(),
        BinaryOp::GreaterEqual => order.is_ge(),
        BinaryOp::Equal => order.is_eq(),
        _ => order.is_ne(),
    }
}
