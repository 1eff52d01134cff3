//! Opcodes with a width of their own: reductions, and packing across lanes.

use super::bits::{field, join};
use super::float::wide;
use super::integer::{clamp_signed, clamp_unsigned};
use super::{Lanes, flush};
use crate::ir::{AluInfo, AluOp, FloatMode, bit_mask};
use crate::semantics::Primitive::*;
use crate::semantics::domain::Term;
use crate::semantics::{Domain, Rounding};
use smallvec::SmallVec;

pub fn define<'a, D: Domain>(
    op: AluOp,
    info: &AluInfo,
    mode: FloatMode,
    source: &dyn Fn(usize, usize) -> Term<'a, D>,
) -> Option<Lanes<Term<'a, D>>> {
    use AluOp::*;
    let width = usize::from(info.sources[0].lanes?);
    let (a, b) = (|lane| source(0, lane), |lane| source(1, lane));
    let all = |holds: &dyn Fn(usize) -> Term<'a, D>| (1..width).fold(holds(0), |all, lane| all & holds(lane));
    let product = |lane| wide(a(lane)).fmul(wide(b(lane)));
    let narrow = |x: Term<'a, D>| x.fresize(a(0).bits());
    let part_bits = (32 / width) as u8;
    let pack = |part: &dyn Fn(Term<'a, D>) -> Term<'a, D>| join(&(0..width).map(a).map(part).collect::<Lanes<_>>());
    let unpack = |lane: &dyn Fn(Term<'a, D>) -> Term<'a, D>| {
        let count = info.result.lanes?;
        Some((0..count).map(|index| lane(field(a(0), index, a(0).bits() / count))).collect())
    };
    let half = |x: Term<'a, D>, rounding| x.unary(FloatResize(16, rounding));
    Some(SmallVec::from([match op {
        BallFequal2 => all(&|lane| a(lane).feq(b(lane))),
        BanyFnequal2 => !all(&|lane| a(lane).feq(b(lane))),
        BallIequal2 => all(&|lane| a(lane).eq(b(lane))),
        BanyInequal2 => !all(&|lane| a(lane).eq(b(lane))),
        Fdot2 => narrow((0..width).rev().map(product).reduce(Term::fadd)?),
        Fdph => narrow((0..3).map(product).reduce(Term::fadd)?.fadd(wide(b(3)))),
        Fsum2 => narrow((0..width).map(a).map(wide).reduce(Term::fadd)?),

        Pack32_2x16 | Pack32_4x8 | Pack64_2x32 | Pack64_4x16 | PackDouble2x32Dxil => pack(&|x| x),
        PackUvec2ToUint | PackUvec4ToUint => pack(&|x| x.zext(part_bits)),
        PackUint2x16 => pack(&|x| clamp_unsigned(x, 16)),
        PackSint2x16 => pack(&|x| clamp_signed(x, 16)),
        PackHalf2x16 => pack(&|x| x.fresize(16)),
        PackHalf2x16Split => join(&[a(0), b(0)].map(|x| half(x, Rounding::Nearest))),
        PackHalf2x16RtzSplit => join(&[a(0), b(0)].map(|x| half(x, Rounding::TowardZero))),
        PackUnorm2x16 | PackUnorm4x8 => pack(&|x| normalize(x, 0.0, part_bits).zext(part_bits)),
        PackSnorm2x16 | PackSnorm4x8 => pack(&|x| normalize(x, -1.0, part_bits - 1).zext(part_bits)),

        Unpack32_2x16 | Unpack32_4x8 | Unpack64_2x32 | Unpack64_4x16 | UnpackDouble2x32Dxil => return unpack(&|x| x),
        UnpackHalf2x16 => return unpack(&|x| if mode.flushes_denormals(16) { flush(x) } else { x }.fresize(32)),
        UnpackUnorm2x16 | UnpackUnorm4x8 => return unpack(&|x| fraction(x.unary(UnsignedToFloat(32)), x.bits())),
        UnpackSnorm2x16 | UnpackSnorm4x8 => {
            return unpack(&|x| fraction(x.unary(SignedToFloat(32)), x.bits() - 1).fmax(x.real_of(32, -1.0)));
        }
        Uadd64_32 => return Some(halves(join(&[a(0), b(0)]) + source(2, 0).zext(64))),
        Umad64_32 => return Some(halves(a(0).zext(64) * b(0).zext(64) + join(&[source(2, 0), source(3, 0)]))),
        _ => return None,
    }]))
}

/// A float between `low` and 1 as the nearest multiple of the step that `bits` give.
fn normalize<D: Domain>(x: Term<D>, low: f64, bits: u8) -> Term<D> {
    let x = x.fresize(32);
    let scaled = x.fmax(x.real(low)).fmin(x.real(1.0)).fmul(x.real(bit_mask(bits) as f64));
    scaled.integral(Rounding::Nearest).unary(FloatToSigned(32))
}

fn fraction<D: Domain>(x: Term<D>, bits: u8) -> Term<D> {
    x.fdiv(x.real(bit_mask(bits) as f64))
}

fn halves<D: Domain>(x: Term<D>) -> Lanes<Term<D>> {
    SmallVec::from([field(x, 0, 32), field(x, 1, 32)])
}
