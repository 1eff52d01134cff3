//! Per-lane opcodes that read or give floats.

use super::{flush, flush_below};
use crate::ir::{AluOp, bit_mask};
use crate::semantics::Primitive::*;
use crate::semantics::domain::Term;
use crate::semantics::{Domain, Rounding, largest_finite, smallest_normal};
use std::f64::consts::PI;

/// Two pi, to the digits that Mesa's definitions give.
#[allow(clippy::approx_constant)]
const TURN: f64 = 6.2831853;

#[inline]
pub fn define<'a, D: Domain>(op: AluOp, result_bits: u8, sources: &[Term<'a, D>; 4]) -> Option<Term<'a, D>> {
    use AluOp::*;
    let &[a, b, c, _] = sources;
    let zero = || a.real(0.0);
    let one = || a.real(1.0);
    let either_is_zero = || a.feq(zero()) | b.feq(zero());
    let differ = || a.flt(b) | b.flt(a);
    let narrow = |x: Term<'a, D>| x.fresize(a.bits());
    let turned = |primitive, period| a.fresize(64).fmul(a.real_of(64, period)).fresize(32).unary(primitive);
    Some(match op {
        Fcanonicalize => a,
        Fneg => a.fneg(),
        Fabs => a.fabs(),
        Fadd => a.fadd(b),
        Fsub => a.fsub(b),
        Fmul => a.fmul(b),
        Fdiv => a.fdiv(b),
        Ffma => a.fma(b, c),
        Fmulz => either_is_zero().select(zero(), a.fmul(b)),
        Ffmaz => either_is_zero().select(zero().fadd(c), a.fma(b, c)),
        FmulRtz => a.fresize(64).fmul(b.fresize(64)).unary(FloatResize(32, Rounding::TowardZero)),
        Flrp => narrow(wide(a).fmul(wide(one()).fsub(wide(c))).fadd(wide(b).fmul(wide(c)))),
        Fmod => narrow(remainder(wide(a), wide(b), Rounding::Down)),
        Frem => narrow(remainder(wide(a), wide(b), Rounding::TowardZero)),
        Frcp => one().fdiv(a),
        Fsqrt => a.unary(Sqrt),
        Frsq => narrow(wide(one()).fdiv(wide(a).unary(Sqrt))),
        Fexp2 => within_single_range(a.unary(Exp2)),
        Flog2 => within_single_range(a).unary(Log2),
        Fpow => a.binary(Pow, b),
        Fsin => a.unary(Sin),
        Fcos => a.unary(Cos),
        FsinNormalized2Pi => narrow(turned(Sin, TURN)),
        FcosNormalized2Pi => narrow(turned(Cos, TURN)),
        FsinMdg => narrow(turned(Sin, PI)),
        FcosMdg => narrow(turned(Cos, PI)),
        FsinAgx => narrow(turned(Sin, TURN / 4.0)),
        Ldexp | Ldexp16Pan => {
            let scaled = wide(a).binary(Scale, b.sext(32));
            narrow(flush(scaled).disputed_unless(scaled.is_finite()))
        }
        FrexpSig => a.unary(Significand),
        FrexpExp => a.unary(Exponent),

        Fmin => a.fmin(b),
        Fmax => a.fmax(b),
        Fsat => a.fmax(zero()).fmin(one()),
        FsatSigned => a.fmax(a.real(-1.0)).fmin(one()),
        FclampPos => a.fmax(zero()),
        Fsign => zero().flt(a).select(one(), a.flt(zero()).select(a.real(-1.0), a.is_nan().select(zero(), a))),
        FcopysignPco => b.is_negative().select(a.fabs().fneg(), a.fabs()),
        Ffloor => a.integral(Rounding::Down),
        Fceil => a.integral(Rounding::Up),
        Ftrunc => a.integral(Rounding::TowardZero),
        FroundEven => a.integral(Rounding::Nearest),
        Ffract => a.fsub(a.integral(Rounding::Down)),
        Fquantize2f16 => flush_below(a, smallest_normal(16)).fresize(16).fresize(32),

        Flt => a.flt(b),
        Fge => b.fle(a),
        Feq => a.feq(b),
        Fneu => !a.feq(b),
        Fltu => !b.fle(a),
        Fgeu => !a.flt(b),
        Fequ => !differ(),
        Fneo => differ(),
        Funord => a.is_nan() | b.is_nan(),
        Ford => !(a.is_nan() | b.is_nan()),
        Fisfinite => a.is_finite(),
        Fisnormal => {
            let is_normal = |x: Term<'a, D>| x.is_finite() & x.real(smallest_normal(x.bits())).fle(x.fabs());
            is_normal(a).disputed_unless(is_normal(a).eq(is_normal(wide(a))))
        }
        Slt => a.flt(b).select(one(), zero()),
        Sge => b.fle(a).select(one(), zero()),
        Seq => a.feq(b).select(one(), zero()),
        Sne => a.feq(b).select(zero(), one()),
        Fcsel => a.feq(zero()).select(c, b),
        FcselGt => zero().flt(a).select(b, c),
        FcselGe => zero().fle(a).select(b, c),
        FminAgx => (a.flt(b) | b.is_nan()).select(a, b),
        FmaxAgx => (b.flt(a) | b.is_nan()).select(a, b),

        B2f32 => a.select(a.real_of(result_bits, 1.0), a.real_of(result_bits, 0.0)),
        I2f32 => a.unary(SignedToFloat(result_bits)),
        U2f32 => a.unary(UnsignedToFloat(result_bits)),
        F2f32 => a.fresize(result_bits),
        F2f16Rtne => half(a, Rounding::Nearest),
        F2f16Rtz => half(a, Rounding::TowardZero),
        F2f16Ru => half(a, Rounding::Up),
        F2f16Rd => half(a, Rounding::Down),
        F2i32 => to_signed(a, result_bits),
        F2u32 => a.unary(FloatToUnsigned(result_bits)).provided(zero().fle(a) & a.flt(a.real(power(result_bits)))),
        F2i32Rtne => to_signed(a.integral(Rounding::Nearest), 32),
        F2u8Sat | F2u16Sat | F2u32Sat => {
            clamp(a, 0.0, bit_mask(result_bits) as f64).unary(FloatToUnsigned(result_bits))
        }
        F2i8Sat | F2i16Sat | F2i32Sat => {
            let limit = power(result_bits - 1);
            clamp(a.is_nan().select(zero(), a), -limit, limit - 1.0).unary(FloatToSigned(result_bits))
        }
        UnpackHalfXDxil => a.zext(16).fresize(32),
        Bf2f => a.zext(32) << a.zext(32).int(16),
        _ => return None,
    })
}

/// The steps inside a 16-bit opcode are taken at 32 bits, and its result is rounded once.
pub fn wide<D: Domain>(x: Term<D>) -> Term<D> {
    x.fresize(x.bits().max(32))
}

fn power(exponent: u8) -> f64 {
    (1u128 << exponent) as f64
}

fn half<D: Domain>(x: Term<D>, rounding: Rounding) -> Term<D> {
    if x.bits() == 16 { x } else { x.unary(FloatResize(16, rounding)) }
}

fn clamp<D: Domain>(x: Term<D>, low: f64, high: f64) -> Term<D> {
    x.fresize(64).fmax(x.real_of(64, low)).fmin(x.real_of(64, high))
}

fn to_signed<D: Domain>(x: Term<D>, bits: u8) -> Term<D> {
    let limit = power(bits - 1);
    let lowest = x.real(-limit.min(largest_finite(x.bits())));
    x.unary(FloatToSigned(bits)).provided(lowest.fle(x) & x.flt(x.real(limit)))
}

/// Mesa rounds even a 64-bit quotient to 32 bits before it takes the whole part.
fn remainder<'a, D: Domain>(a: Term<'a, D>, b: Term<'a, D>, rounding: Rounding) -> Term<'a, D> {
    let quotient = a.fdiv(b);
    let whole = quotient.integral(rounding);
    if a.bits() == 64 {
        whole.disputed_unless(quotient.fresize(32).integral(rounding).fresize(64).feq(whole) | whole.is_nan());
    }
    a.fsub(b.fmul(whole))
}

/// Mesa takes even 64-bit powers and logarithms at 32 bits, where they overflow sooner.
fn within_single_range<D: Domain>(x: Term<D>) -> Term<D> {
    if x.bits() < 64 {
        return x;
    }
    let is_tiny = x.real(0.0).flt(x.fabs()) & x.fabs().flt(x.real(smallest_normal(32)));
    x.disputed_unless(!is_tiny & x.is_finite().eq(x.fresize(32).is_finite()))
}
