//! Per-lane integer arithmetic, comparisons and selects.

use super::bits::{field, shift_count};
use crate::ir::{AluOp, bit_mask};
use crate::semantics::Domain;
use crate::semantics::Primitive::*;
use crate::semantics::domain::Term;

#[inline]
pub fn define<'a, D: Domain>(op: AluOp, result_bits: u8, sources: &[Term<'a, D>; 4]) -> Option<Term<'a, D>> {
    use AluOp::*;
    let &[a, b, c, d] = sources;
    let zero = || a.int(0);
    let lowest = || a.int(1 << (a.bits() - 1));
    let saturated = || a.is_negative().select(lowest(), !lowest());
    let low24 = |x: Term<'a, D>| x & x.int(0xFF_FFFF);
    let signed24 = |x: Term<'a, D>| (x << x.int(8)).sshr(x.int(8));
    let agx_shifted = || (c << d).provided(d.ult(d.int(d.bits().into())));
    let address = |index: Term<'a, D>| a + (index << c.zext(64)).provided(c.ult(c.int(64)));
    Some(match op {
        Mov | B2b32 => a,
        Iadd => a + b,
        Isub => a - b,
        Imul | Amul => a * b,
        Ineg => zero() - a,
        Iabs => a.is_negative().select(zero() - a, a),
        Isign => a.is_negative().select(a.int(-1), (!a.is_zero()).zext(a.bits())),
        Iadd3 => a + b + c,
        Imad => a * b + c,
        Imin => a.slt(b).select(a, b),
        Imax => a.slt(b).select(b, a),
        Umin => a.ult(b).select(a, b),
        Umax => a.ult(b).select(b, a),

        Udiv => a.binary(UnsignedDiv, b),
        Umod => a.binary(UnsignedRem, b),
        Idiv => (a.eq(lowest()) & b.eq(b.int(-1))).select(zero(), a.binary(SignedDiv, b)),
        Irem => a.binary(SignedRem, b),
        Imod => {
            let rest = a.binary(SignedRem, b);
            (rest.is_zero() | !(a ^ b).is_negative()).select(rest, rest + b)
        }
        UdivAligned4 => (a >> a.int(2)).provided((a & a.int(3)).is_zero()),

        UaddCarry => (a + b).ult(a).zext(a.bits()),
        UsubBorrow => a.ult(b).zext(a.bits()),
        UaddSat => (a + b).ult(a).select(a.int(-1), a + b),
        UsubSat => a.ult(b).select(zero(), a - b),
        IaddSat => (((a + b) ^ a) & ((a + b) ^ b)).is_negative().select(saturated(), a + b),
        IsubSat => ((a ^ b) & ((a - b) ^ a)).is_negative().select(saturated(), a - b),
        UabsIsub => a.slt(b).select(b - a, a - b),
        UabsUsub => a.ult(b).select(b - a, a - b),
        Ihadd => (a & b) + (a ^ b).sshr(a.int(1)),
        Uhadd => (a & b) + ((a ^ b) >> a.int(1)),
        Irhadd => (a | b) - (a ^ b).sshr(a.int(1)),
        Urhadd => (a | b) - ((a ^ b) >> a.int(1)),

        UmulHigh => a.binary(UnsignedMulHigh, b),
        ImulHigh => a.binary(SignedMulHigh, b),
        Umul2x32_64 => a.zext(64) * b.zext(64),
        Imul2x32_64 => a.sext(64) * b.sext(64),
        Umul16x16 => a.zext(16).zext(32) * b.zext(16).zext(32),
        Umul32x16 => a * b.zext(16).zext(32),
        Imul32x16 => a * b.zext(16).sext(32),
        Umul24 => low24(a) * low24(b),
        Imul24 => signed24(a) * signed24(b),
        Umad24 => low24(a) * low24(b) + c,
        Imad24Ir3 => signed24(a) * signed24(b) + c,
        Umul24Relaxed => (a * b).provided(low24(a | b).eq(a | b)),
        Umad24Relaxed => (a * b + c).provided(low24(a | b).eq(a | b)),
        Imul24Relaxed => (a * b).provided(signed24(a).eq(a) & signed24(b).eq(b)),
        ImadshlAgx => a * b + agx_shifted(),
        ImsubshlAgx => a * b - agx_shifted(),
        IleaAgx => address(b.sext(64)),
        UleaAgx => address(b.zext(64)),
        LeaNv => a + (b << shift_count(c, b.bits())),

        Sdot4x8Iadd => packed_dot(a, b, 8, [true, true], 32) + c,
        Udot4x8Uadd => packed_dot(a, b, 8, [false, false], 32) + c,
        Sudot4x8Iadd => packed_dot(a, b, 8, [true, false], 32) + c,
        Sdot2x16Iadd => packed_dot(a, b, 16, [true, true], 32) + c,
        Udot2x16Uadd => packed_dot(a, b, 16, [false, false], 32) + c,
        Sdot4x8IaddSat => clamp_signed(packed_dot(a, b, 8, [true, true], 32).sext(64) + c.sext(64), 32),
        Sudot4x8IaddSat => clamp_signed(packed_dot(a, b, 8, [true, false], 32).sext(64) + c.sext(64), 32),
        Sdot2x16IaddSat => clamp_signed(packed_dot(a, b, 16, [true, true], 64) + c.sext(64), 32),
        Udot4x8UaddSat => clamp_unsigned(packed_dot(a, b, 8, [false, false], 32).zext(64) + c.zext(64), 32),
        Udot2x16UaddSat => {
            let dot = packed_dot(a, b, 16, [false, false], 64);
            clamp_unsigned(dot + c.zext(64), 32).provided(field(dot, 1, 32).is_zero())
        }
        Msad4x8 => (0..4).map(|index| (field(a, index, 8), field(b, index, 8))).fold(c, |sum, (reference, x)| {
            let distance = reference.ult(x).select(x - reference, reference - x);
            sum + reference.is_zero().select(reference, distance).zext(32)
        }),

        Ieq => a.eq(b),
        Ine => !a.eq(b),
        Ilt => a.slt(b),
        Ige => !a.slt(b),
        Ult => a.ult(b),
        Uge => !a.ult(b),
        Bcsel | B8csel | B16csel | B32csel => a.select(b, c),
        IcselEqz => a.is_zero().select(b, c),
        I32cselGt => zero().slt(a).select(b, c),
        I32cselGe => a.is_negative().select(c, b),
        BoundsAgx => c.slt(b).select(zero(), a),

        B2i32 | U2u32 => a.zext(result_bits),
        I2i32 => a.sext(result_bits),
        _ => return None,
    })
}

/// The dot product, at `bits`, of two vectors whose lanes of `width` bits are packed into 32.
fn packed_dot<'a, D: Domain>(a: Term<'a, D>, b: Term<'a, D>, width: u8, signed: [bool; 2], bits: u8) -> Term<'a, D> {
    let extend = |x: Term<'a, D>, signed| if signed { x.sext(bits) } else { x.zext(bits) };
    let product = |index| extend(field(a, index, width), signed[0]) * extend(field(b, index, width), signed[1]);
    (1..32 / width).fold(product(0), |sum, index| sum + product(index))
}

/// Narrows to the nearest number that `bits` can hold.
pub fn clamp_unsigned<D: Domain>(x: Term<D>, bits: u8) -> Term<D> {
    let highest = x.int(bit_mask(bits) as i64);
    highest.ult(x).select(highest, x).zext(bits)
}

pub fn clamp_signed<D: Domain>(x: Term<D>, bits: u8) -> Term<D> {
    let highest = x.int(bit_mask(bits - 1) as i64);
    highest.slt(x).select(highest, x.slt(!highest).select(!highest, x)).zext(bits)
}
