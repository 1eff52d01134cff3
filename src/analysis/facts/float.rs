//! A range of floats.
//!
//! Bounds are rounded outwards and kept off the denormals, so they hold in every rounding and denormal mode. Of an
//! opcode that hardware only approximates, little more than the sign is claimed.

use super::Operands;
use crate::ir::AluOp;
use crate::semantics::float_value;

const INF: f64 = f64::INFINITY;

/// At least two steps between neighbouring floats, as a share of their size.
#[inline]
fn relative_step(bits: u8) -> f64 {
    if bits == 16 { 1.0 / 512.0 } else { 1.0 / 4194304.0 }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FloatFacts {
    /// Bounds of the value unless it is NaN. They do not tell the two zeros apart.
    pub lower: f64,
    pub upper: f64,
    pub may_be_nan: bool,
    /// Whether the value, where it is finite, has no fraction.
    pub is_integral: bool,
}

impl FloatFacts {
    pub const UNKNOWN: Self = Self { lower: -INF, upper: INF, may_be_nan: true, is_integral: false };

    #[inline]
    pub fn constant(pattern: u64, bits: u8) -> Self {
        let value = if bits >= 16 { float_value(pattern, bits) } else { f64::NAN };
        if value.is_nan() {
            return Self::UNKNOWN;
        }
        Self { lower: value, upper: value, may_be_nan: false, is_integral: value as i64 as f64 == value }.flushed(bits)
    }

    pub fn either(self, other: Self) -> Self {
        Self {
            lower: self.lower.min(other.lower),
            upper: self.upper.max(other.upper),
            may_be_nan: self.may_be_nan || other.may_be_nan,
            is_integral: self.is_integral && other.is_integral,
        }
    }

    /// The facts once a comparison has shown that the value is a number between these bounds.
    pub fn within(self, lower: f64, upper: f64) -> Self {
        let narrowed = Self { lower: self.lower.max(lower), upper: self.upper.min(upper), may_be_nan: false, ..self };
        if narrowed.lower <= narrowed.upper { narrowed } else { self }
    }

    fn is_finite(self) -> bool {
        self.lower > -INF && self.upper < INF
    }

    /// Allows for a denormal being read or written as zero.
    #[inline]
    fn flushed(self, bits: u8) -> Self {
        let normal = match bits {
            16 => half::f16::MIN_POSITIVE.to_f64(),
            32 => f32::MIN_POSITIVE.into(),
            _ => f64::MIN_POSITIVE,
        };
        let widened = |bound: f64| {
            if bound.abs() >= normal || bound == 0.0 {
                bound
            } else if bound > 0.0 {
                0.0
            } else {
                -normal
            }
        };
        Self { lower: widened(self.lower), upper: -widened(-self.upper), ..self }
    }

    /// Widens bounds that were worked out in doubles, to allow for rounding to `bits`.
    fn rounded(self, bits: u8) -> Self {
        let (largest, step) = (if bits == 16 { 65504.0 } else { f64::from(f32::MAX) }, relative_step(bits));
        let down = |bound: f64| match bound {
            _ if bound.is_nan() || bound < -largest => -INF,
            _ if bound > largest => largest,
            // Small whole numbers are exact at every size, and are the bounds that rules ask about.
            _ if bound.abs() <= 2048.0 && bound as i32 as f64 == bound => bound,
            _ => Some(bound - bound.abs() * step).filter(|&wider| wider >= -largest).unwrap_or(-INF),
        };
        Self { lower: down(self.lower), upper: -down(-self.upper), ..self }.flushed(bits)
    }

    fn negated(self) -> Self {
        Self { lower: -self.upper, upper: -self.lower, ..self }
    }

    fn magnitude(self) -> Self {
        Self { lower: self.lower.max(-self.upper).max(0.0), upper: self.upper.max(-self.lower), ..self }
    }

    fn sum(self, other: Self, bits: u8) -> Self {
        let cancels = self.upper == INF && other.lower == -INF || self.lower == -INF && other.upper == INF;
        let both = self.either(other);
        // A double sum can hide a tiny addend, which rounding toward zero would show.
        let add = |a: f64, b: f64, out: f64| {
            if a + b - a == b && a + b - b == a { a + b } else { (a + b) + out * (a + b).abs() }
        };
        let (lower, upper) = (add(self.lower, other.lower, -1e-15), add(self.upper, other.upper, 1e-15));
        // Rules may multiply out and regroup a sum after its facts were used. Where the addends cancel, that errs by a
        // few of their steps, which can be many of the result's. Only products with 0 and 1 are sure to be exact.
        let error = |a: f64, b: f64| {
            let is_safe = a * b >= 0.0 || a.abs() == 1.0 && b.abs() == 1.0;
            if is_safe { 0.0 } else { a.abs().min(b.abs()) * relative_step(bits) }
        };
        let (lower, upper) = (lower - error(self.lower, other.lower), upper + error(self.upper, other.upper));
        Self { lower, upper, may_be_nan: both.may_be_nan || cancels, ..both }.rounded(bits)
    }

    fn product(self, other: Self, bits: u8) -> Self {
        let corners = [
            (self.lower, other.lower),
            (self.lower, other.upper),
            (self.upper, other.lower),
            (self.upper, other.upper),
        ];
        let [a, b, c, d] = corners.map(|(a, b)| if a == 0.0 || b == 0.0 { 0.0 } else { a * b });
        let spans_zero = |range: Self| range.lower <= 0.0 && range.upper >= 0.0;
        let invalid = spans_zero(self) && !other.is_finite() || spans_zero(other) && !self.is_finite();
        let both = self.either(other);
        let (lower, upper) = (a.min(b).min(c).min(d), a.max(b).max(c).max(d));
        // A product of doubles can round to a whole number, which would then pass for exact.
        let is_rounded =
            bits == 64 && corners.iter().any(|&(a, b)| (a * b).is_finite() && a.mul_add(b, -(a * b)) != 0.0);
        let widened = |bound: f64, out: f64| if is_rounded { bound + out * bound.abs().min(f64::MAX) } else { bound };
        let (lower, upper) = (widened(lower, -1e-15), widened(upper, 1e-15));
        Self { lower, upper, may_be_nan: both.may_be_nan || invalid, ..both }.rounded(bits)
    }

    /// `fmax`, which gives the other operand for a NaN.
    fn greatest(self, other: Self) -> Self {
        let floor =
            |range: Self, rival: Self| if range.may_be_nan { range.lower.min(rival.lower) } else { range.lower };
        let lower = floor(self, other).max(floor(other, self));
        Self { lower, may_be_nan: self.may_be_nan && other.may_be_nan, ..self.either(other) }
    }

    /// The facts of `x * x`, which its operands' ranges alone do not show.
    pub(super) fn square(self, bits: u8) -> Self {
        self.magnitude().product(self.magnitude(), bits)
    }

    pub(super) fn of_result(op: AluOp, bits: u8, operands: &impl Operands) -> Option<Self> {
        use AluOp::*;
        let float = |index| operands.float(index);
        let known =
            |index| Some(float(index)).filter(|facts| facts.lower > -INF || facts.upper < INF || facts.is_integral);
        let range = |lower, upper, may_be_nan| Self { lower, upper, may_be_nan, is_integral: false };
        let whole = |lower, upper, may_be_nan| Self { is_integral: true, ..range(lower, upper, may_be_nan) };
        Some(match op {
            Fneg => float(0).negated(),
            Fabs => float(0).magnitude(),
            Fcanonicalize => float(0),
            Fadd => known(0)?.sum(known(1)?, bits),
            Fsub => known(0)?.sum(known(1)?.negated(), bits),
            Fmul => known(0)?.product(known(1)?, bits),
            Ffma => known(0)?.product(known(1)?, bits).sum(known(2)?, bits),
            Fmax => float(0).greatest(float(1)),
            Fmin => float(0).negated().greatest(float(1).negated()).negated(),
            Fsat => {
                let a = float(0);
                Self {
                    lower: if a.may_be_nan { 0.0 } else { a.lower.clamp(0.0, 1.0) },
                    upper: a.upper.clamp(0.0, 1.0),
                    may_be_nan: false,
                    ..a
                }
            }
            Ffloor | Fceil | Ftrunc | FroundEven => {
                whole(float(0).lower.floor(), float(0).upper.ceil(), float(0).may_be_nan)
            }
            Ffract => range(0.0, 1.0, float(0).may_be_nan || !float(0).is_finite()),
            Fsign => whole(if float(0).lower >= 0.0 { 0.0 } else { -1.0 }, 1.0, false),
            Fsqrt => range(
                0.0,
                if float(0).upper < INF { float(0).upper.max(1.0) } else { INF },
                float(0).may_be_nan || float(0).lower < 0.0,
            ),
            Fexp2 => range(0.0, if float(0).upper <= 0.0 { 1.0 } else { INF }, float(0).may_be_nan),
            Flog2 => {
                let a = known(0)?;
                let (lower, upper) = (if a.lower >= 1.0 { 0.0 } else { -INF }, if a.upper <= 1.0 { 0.0 } else { INF });
                range(lower, upper, a.may_be_nan || a.lower < 0.0)
            }
            Fsin | Fcos => range(-1.0, 1.0, float(0).may_be_nan || !float(0).is_finite()),
            // Both give minus infinity for a negative zero.
            Frcp | Frsq if float(0).lower > 0.0 => {
                range(0.0, if float(0).lower >= 1.0 { 1.0 } else { INF }, float(0).may_be_nan)
            }
            B2f16 | B2f32 | B2f64 | Slt | Sge | Seq | Sne => whole(0.0, 1.0, false),
            I2f16 | I2f32 | I2f64 => whole(operands.int(0).min as f64, operands.int(0).max as f64, false).rounded(bits),
            U2f16 | U2f32 | U2f64 => {
                whole(operands.int(0).lower() as f64, operands.int(0).upper() as f64, false).rounded(bits)
            }
            F2f16 | F2f32 | F2f64 => float(0).rounded(bits),
            _ => return None,
        })
    }
}
