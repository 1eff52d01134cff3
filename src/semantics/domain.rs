//! The abstract domain over which opcodes are defined.

use super::float_pattern;
use crate::ir::bit_mask;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// To the nearest, and on a tie to the even one.
    Nearest,
    TowardZero,
    Up,
    Down,
}

/// An operation of SMT-LIB's bit-vector or floating-point theory, or one that is close to them.
///
/// Operands have one size, which is also the result's, unless the primitive says otherwise. A truth value has one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Add,
    Sub,
    Mul,
    UnsignedMulHigh,
    SignedMulHigh,
    /// Like the other three, it gives 0 for a divisor of 0.
    UnsignedDiv,
    UnsignedRem,
    SignedDiv,
    SignedRem,
    And,
    Or,
    Xor,
    Not,
    /// The count does not wrap: a large one shifts everything out.
    ShiftLeft,
    UnsignedShiftRight,
    SignedShiftRight,
    CountOnes,
    LeadingZeros,
    Reverse,
    Equal,
    UnsignedLess,
    SignedLess,
    /// A truth value, then what to give if it is true, and if it is false.
    Select,
    /// Cuts or zero-extends to this size.
    UnsignedResize(u8),
    SignedResize(u8),

    FloatNeg,
    FloatAbs,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    Fma,
    Sqrt,
    /// Ignores one NaN, and holds -0 to be less than +0.
    FloatMin,
    FloatMax,
    /// Rounds to a whole number.
    Integral(Rounding),
    Exp2,
    Log2,
    Pow,
    Sin,
    Cos,
    /// A float times two to the power of a 32-bit integer.
    Scale,
    /// The two parts that C's `frexp` gives. The exponent has 32 bits.
    Significand,
    Exponent,
    FloatEqual,
    /// Like [`Self::FloatEqual`], but the two zeros differ and NaNs do not.
    FloatIdentical,
    FloatLess,
    FloatLessEqual,
    FloatResize(u8, Rounding),
    UnsignedToFloat(u8),
    SignedToFloat(u8),
    /// Rounds toward zero. Out of range, the result is arbitrary.
    FloatToUnsigned(u8),
    FloatToSigned(u8),
}

impl Primitive {
    /// The size of the result, given that of the operand that [`Self::sizing_operand`] names.
    #[inline]
    pub fn result_bits(self, operand_bits: u8) -> u8 {
        use Primitive::*;
        match self {
            Equal | UnsignedLess | SignedLess | FloatEqual | FloatIdentical | FloatLess | FloatLessEqual => 1,
            UnsignedResize(bits) | SignedResize(bits) | FloatResize(bits, _) => bits,
            UnsignedToFloat(bits) | SignedToFloat(bits) | FloatToUnsigned(bits) | FloatToSigned(bits) => bits,
            Exponent => 32,
            _ => operand_bits,
        }
    }

    #[inline]
    pub fn gives_float(self) -> bool {
        use Primitive::*;
        let is_arithmetic =
            matches!(self, FloatNeg | FloatAbs | FloatAdd | FloatSub | FloatMul | FloatDiv | Fma | Sqrt);
        let is_function = matches!(self, FloatMin | FloatMax | Exp2 | Log2 | Pow | Sin | Cos | Scale | Significand);
        is_arithmetic
            || is_function
            || matches!(self, Integral(_) | FloatResize(..) | UnsignedToFloat(_) | SignedToFloat(_))
    }

    /// Whether its first operand is a float.
    pub fn reads_floats(self) -> bool {
        use Primitive::*;
        let gives_bits = matches!(
            self,
            FloatEqual | FloatIdentical | FloatLess | FloatLessEqual | Exponent | FloatToUnsigned(_) | FloatToSigned(_)
        );
        gives_bits || self.gives_float() && !matches!(self, UnsignedToFloat(_) | SignedToFloat(_))
    }

    /// The operand that sets the size of the result.
    #[inline]
    pub fn sizing_operand(self) -> usize {
        usize::from(self == Self::Select)
    }
}

/// Something that can stand for bit patterns: the patterns themselves, patterns with error bounds, or formulas.
pub trait Domain {
    type Value: Copy;

    fn constant(&self, bits: u8, pattern: u64) -> Self::Value;

    fn bits(&self, value: Self::Value) -> u8;

    fn primitive(&self, primitive: Primitive, operands: &[Self::Value]) -> Self::Value;

    /// The opcode being applied has an undefined result unless `condition` holds.
    fn require(&self, condition: Self::Value);

    /// Unless `condition` holds, Mesa's constant folder strays from what the opcode means on hardware.
    fn disputed_unless(&self, _condition: Self::Value) {}
}

/// A value together with its domain, so that definitions can be written as expressions.
pub(super) struct Term<'a, D: Domain> {
    pub domain: &'a D,
    pub value: D::Value,
}

impl<D: Domain> Clone for Term<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Domain> Copy for Term<'_, D> {}

macro_rules! methods {
    ($($name:ident($($operand:ident),*) = $primitive:ident;)*) => {$(
        #[inline]
        pub fn $name(self, $($operand: Self),*) -> Self {
            self.with(self.domain.primitive(Primitive::$primitive, &[self.value, $($operand.value),*]))
        }
    )*};
}

impl<D: Domain> Term<'_, D> {
    methods! {
        eq(other) = Equal;
        ult(other) = UnsignedLess;
        slt(other) = SignedLess;
        sshr(count) = SignedShiftRight;
        select(if_true, if_false) = Select;
        fneg() = FloatNeg;
        fabs() = FloatAbs;
        fadd(other) = FloatAdd;
        fsub(other) = FloatSub;
        fmul(other) = FloatMul;
        fdiv(other) = FloatDiv;
        fma(factor, addend) = Fma;
        fmin(other) = FloatMin;
        fmax(other) = FloatMax;
        feq(other) = FloatEqual;
        flt(other) = FloatLess;
        fle(other) = FloatLessEqual;
    }

    #[inline]
    fn with(self, value: D::Value) -> Self {
        Self { domain: self.domain, value }
    }

    #[inline]
    pub fn unary(self, primitive: Primitive) -> Self {
        self.with(self.domain.primitive(primitive, &[self.value]))
    }

    #[inline]
    pub fn binary(self, primitive: Primitive, other: Self) -> Self {
        self.with(self.domain.primitive(primitive, &[self.value, other.value]))
    }

    #[inline]
    pub fn bits(self) -> u8 {
        self.domain.bits(self.value)
    }

    /// An integer constant of this term's size.
    #[inline]
    pub fn int(self, number: i64) -> Self {
        self.with(self.domain.constant(self.bits(), number as u64 & bit_mask(self.bits())))
    }

    /// A float constant of this term's size.
    #[inline]
    pub fn real(self, number: f64) -> Self {
        self.real_of(self.bits(), number)
    }

    pub fn real_of(self, bits: u8, number: f64) -> Self {
        self.with(self.domain.constant(bits, float_pattern(number, bits)))
    }

    pub fn is_zero(self) -> Self {
        self.eq(self.int(0))
    }

    pub fn is_negative(self) -> Self {
        self.slt(self.int(0))
    }

    pub fn is_nan(self) -> Self {
        !self.feq(self)
    }

    pub fn is_finite(self) -> Self {
        self.fabs().flt(self.real(f64::INFINITY))
    }

    #[inline]
    pub fn zext(self, bits: u8) -> Self {
        if self.bits() == bits { self } else { self.unary(Primitive::UnsignedResize(bits)) }
    }

    #[inline]
    pub fn sext(self, bits: u8) -> Self {
        if self.bits() == bits { self } else { self.unary(Primitive::SignedResize(bits)) }
    }

    pub fn fresize(self, bits: u8) -> Self {
        if self.bits() == bits { self } else { self.unary(Primitive::FloatResize(bits, Rounding::Nearest)) }
    }

    pub fn integral(self, rounding: Rounding) -> Self {
        self.unary(Primitive::Integral(rounding))
    }

    /// Gives `self`, noting that the result is undefined unless `condition` holds.
    pub fn provided(self, condition: Self) -> Self {
        self.domain.require(condition.value);
        self
    }

    pub fn disputed_unless(self, condition: Self) -> Self {
        self.domain.disputed_unless(condition.value);
        self
    }
}

macro_rules! operators {
    ($($trait:ident::$name:ident = $primitive:ident;)*) => {$(
        impl<D: Domain> std::ops::$trait for Term<'_, D> {
            type Output = Self;

            #[inline]
            fn $name(self, other: Self) -> Self {
                self.binary(Primitive::$primitive, other)
            }
        }
    )*};
}

operators! {
    Add::add = Add;
    Sub::sub = Sub;
    Mul::mul = Mul;
    BitAnd::bitand = And;
    BitOr::bitor = Or;
    BitXor::bitxor = Xor;
    Shl::shl = ShiftLeft;
    Shr::shr = UnsignedShiftRight;
}

impl<D: Domain> std::ops::Not for Term<'_, D> {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        self.unary(Primitive::Not)
    }
}
