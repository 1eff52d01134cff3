//! Checked conditions and computed constants.
//!
//! An expression is a 128-bit signed integer that wraps, a double or a boolean. Both operands of a binary operator
//! have the same type.

use super::{BindingId, SizeVar};
use crate::ir::AluOp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarType {
    Int,
    Float,
    Bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Int(i128),
    Float(f64),
    Bool(bool),
    /// The value of a `#constant`.
    Constant(BindingId, Reading),
    /// `bits(x)`
    Size(SizeVar),
    Fact(Fact, BindingId),
    /// `bits_read()`: a mask that covers every bit of the result on which anything depends.
    BitsRead,
    /// `has(name)`, for a feature of the target.
    HasFeature(Box<str>),
    /// `has(opcode)`
    HasOpcode(AluOp),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<[Expr; 2]>),
    Select(Box<[Expr; 3]>),
    Call(Builtin, Vec<Expr>),
}

/// How the bits of a constant become a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Signed,
    Unsigned,
    Float,
    Bool,
}

/// What is known of a value. An analysis may give any answer that is sound, however weak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    /// A mask of bits that are certainly 0.
    Zeros,
    /// A mask of bits that are certainly 1.
    Ones,
    /// Bounds of the value as an unsigned integer.
    Lower,
    Upper,
    SignedLower,
    SignedUpper,
    /// Bounds of the value as a float, unless it is NaN. They do not tell the two zeros apart.
    FloatLower,
    FloatUpper,
    /// True only if the value is never NaN.
    IsNumber,
    /// True only if the value, where it is finite, has no fraction.
    IsIntegral,
    /// Says nothing about the value, only about what a rewrite would gain.
    UsedOnce,
    /// Whether the operand is a constant. Like `UsedOnce`, it only steers.
    IsConstant,
}

impl Fact {
    pub const NAMED: [(&str, Self); 12] = [
        ("zeros", Self::Zeros),
        ("ones", Self::Ones),
        ("lower", Self::Lower),
        ("upper", Self::Upper),
        ("signed_lower", Self::SignedLower),
        ("signed_upper", Self::SignedUpper),
        ("float_lower", Self::FloatLower),
        ("float_upper", Self::FloatUpper),
        ("is_number", Self::IsNumber),
        ("is_integral", Self::IsIntegral),
        ("used_once", Self::UsedOnce),
        ("is_constant", Self::IsConstant),
    ];

    pub fn result(self) -> ScalarType {
        match self {
            Self::FloatLower | Self::FloatUpper => ScalarType::Float,
            Self::IsNumber | Self::IsIntegral | Self::UsedOnce | Self::IsConstant => ScalarType::Bool,
            _ => ScalarType::Int,
        }
    }

    pub fn is_about_float(self) -> bool {
        matches!(self, Self::FloatLower | Self::FloatUpper | Self::IsNumber | Self::IsIntegral)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
    BitNot,
}

/// Integer division rounds toward zero. Dividing an integer by zero, or shifting by less than 0 or more than 127,
/// has no value, and the rule then does not apply. `&&` and `||` read their second operand only if they must.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    /// Of an integer, rounded down; it has no value unless that is positive. Of a float, the logarithm.
    Log2,
    /// Whether a number is 2 to the power of an integer. A float must be a normal double.
    IsPow2,
    /// It has no value for 0.
    TrailingZeros,
    /// It has no value for a negative number.
    CountOnes,
    Abs,
    Min,
    Max,
    Floor,
    Sqrt,
    Exp2,
    /// An integer as the nearest double.
    ToFloat,
    /// A float without its fraction. It has no value unless the magnitude is below 2 to the 100.
    ToInt,
}

impl Builtin {
    pub const NAMED: [(&str, Self); 12] = [
        ("log2", Self::Log2),
        ("is_pow2", Self::IsPow2),
        ("trailing_zeros", Self::TrailingZeros),
        ("count_ones", Self::CountOnes),
        ("abs", Self::Abs),
        ("min", Self::Min),
        ("max", Self::Max),
        ("floor", Self::Floor),
        ("sqrt", Self::Sqrt),
        ("exp2", Self::Exp2),
        ("to_float", Self::ToFloat),
        ("to_int", Self::ToInt),
    ];
}

impl Expr {
    pub fn operands(&self) -> &[Expr] {
        match self {
            Self::Unary(_, only) => std::slice::from_ref(only),
            Self::Binary(_, pair) => &pair[..],
            Self::Select(three) => &three[..],
            Self::Call(_, arguments) => arguments,
            _ => &[],
        }
    }

    /// This expression and all below it, in pre-order.
    pub fn walk(&self) -> impl Iterator<Item = &Expr> {
        let mut stack: smallvec::SmallVec<&Expr, 8> = smallvec::SmallVec::from([self]);
        std::iter::from_fn(move || {
            let expr = stack.pop()?;
            stack.extend(expr.operands().iter().rev());
            Some(expr)
        })
    }

    /// The variables whose values or facts it reads.
    pub fn bindings(&self) -> impl Iterator<Item = BindingId> {
        self.walk().filter_map(|expr| match *expr {
            Self::Constant(binding, _) | Self::Fact(_, binding) => Some(binding),
            _ => None,
        })
    }
}
