//! Per-lane bitwise logic, shifts, bit fields and packing.

use crate::ir::AluOp;
use crate::semantics::Domain;
use crate::semantics::Primitive::*;
use crate::semantics::domain::Term;

#[inline]
pub fn define<'a, D: Domain>(op: AluOp, sources: &[Term<'a, D>; 4]) -> Option<Term<'a, D>> {
    use AluOp::*;
    let &[a, b, c, d] = sources;
    let bits = a.bits();
    let count = || shift_count(b, bits);
    let opposite_count = || shift_count(b.int(0) - b, bits);
    let low_ones = |count: Term<'a, D>| !(a.int(-1) << count);
    let blend = |mask: Term<'a, D>, ones, zeros| (mask & ones) | (!mask & zeros);
    let without_sign = || a.is_negative().select(!a, a);
    let offset_of = |width: i64| (b * b.int(width)).provided(b.ult(b.int(i64::from(bits) / width)));
    Some(match op {
        Iand => a & b,
        Ior => a | b,
        Ixor => a ^ b,
        Inot => !a,
        BitfieldSelect => blend(a, b, c),
        AndgIr3 => (a & b) | c,

        Ishl => a << count(),
        Ushr => a >> count(),
        Ishr => a.sshr(count()),
        Urol => (a << count()) | (a >> opposite_count()),
        Uror => (a >> count()) | (a << opposite_count()),
        Shfr => (join(&[b, a]) >> shift_count(c, 32).zext(64)).zext(32),
        AlignbyteAmd => (join(&[b, a]) >> shift_count(c * c.int(8), 32).zext(64)).zext(32),
        ShrmIr3 => (a >> count()) & c,
        ShlmIr3 => (a << count()) & c,
        ShrgIr3 => (a >> count()) | c,
        ShlgIr3 => (a << count()) | c,
        Bitnz => (a >> count()).zext(1),
        Bitz => !(a >> count()).zext(1),

        BitCount => a.unary(CountOnes).zext(32),
        BitfieldReverse => a.unary(Reverse),
        Uclz => a.unary(LeadingZeros),
        UfindMsb => highest_one(a),
        IfindMsb => highest_one(without_sign()),
        FindLsb => lowest_one(a),
        UfindMsbRev => first_one_from_top(a.zext(32)).provided(a.int(bits.into()).eq(a.int(32))),
        IfindMsbRev => first_one_from_top(without_sign()),

        Bfm => low_ones(shift_count(a, 32)) << count(),
        Bfi => blend(a, b << lowest_one(a), c),
        Ubfe => (a >> count()) & low_ones(shift_count(c, 32)),
        Ibfe => extend_sign(a.sshr(count()), shift_count(c, 32)),
        UbitfieldExtract => checked_field((a >> b.zext(bits)) & low_ones(c.zext(bits)), b, c),
        IbitfieldExtract => checked_field(extend_sign(a >> b.zext(bits), c.zext(bits)), b, c),
        BitfieldInsert => {
            let inserted = blend(low_ones(d.zext(bits)) << c.zext(bits), b << c.zext(bits), a);
            checked_field(inserted, c, d).disputed_unless(a.zext(32).zext(bits).eq(a))
        }
        ExtractU8 => (a >> offset_of(8)).zext(8).zext(bits),
        ExtractI8 => (a >> offset_of(8)).zext(8).sext(bits),
        ExtractU16 => (a >> offset_of(16)).zext(16).zext(bits),
        ExtractI16 => (a >> offset_of(16)).zext(16).sext(bits),
        InsertU8 => (a & a.int(0xFF)) << offset_of(8),
        InsertU16 => (a & a.int(0xFFFF)) << offset_of(16),

        Pack32_2x16Split | Pack64_2x32Split => join(&[a, b]),
        Pack32_4x8Split => join(sources),
        Unpack32_2x16SplitX | Unpack64_2x32SplitX => field(a, 0, bits / 2),
        Unpack32_2x16SplitY | Unpack64_2x32SplitY => field(a, 1, bits / 2),
        _ => return None,
    })
}

/// A 32-bit count as one that shifts a value of `bits`, at which it wraps.
pub fn shift_count<D: Domain>(count: Term<D>, bits: u8) -> Term<D> {
    (count & count.int(i64::from(bits) - 1)).zext(bits)
}

/// One of the parts of `width` bits, counted from the lowest.
pub fn field<D: Domain>(x: Term<D>, index: u8, width: u8) -> Term<D> {
    (x >> x.int((index * width).into())).zext(width)
}

/// Parts of one size side by side, the first lowest.
pub fn join<'a, D: Domain>(parts: &[Term<'a, D>]) -> Term<'a, D> {
    let width = parts[0].bits();
    let bits = width * parts.len() as u8;
    let shifted = parts.iter().zip(0..).skip(1);
    shifted.fold(parts[0].zext(bits), |all, (part, at)| all | (part.zext(bits) << all.int(at * i64::from(width))))
}

/// The position of the highest set bit, or -1.
fn highest_one<D: Domain>(x: Term<D>) -> Term<D> {
    let zeros = x.unary(LeadingZeros).zext(32);
    zeros.int(i64::from(x.bits()) - 1) - zeros
}

fn lowest_one<D: Domain>(x: Term<D>) -> Term<D> {
    highest_one(x & (x.int(0) - x))
}

fn first_one_from_top<D: Domain>(x: Term<D>) -> Term<D> {
    x.is_zero().select(x.int(-1), x.unary(LeadingZeros))
}

/// The lowest `count` bits as a signed number.
fn extend_sign<'a, D: Domain>(x: Term<'a, D>, count: Term<'a, D>) -> Term<'a, D> {
    let spare = x.int(x.bits().into()) - count;
    (x << spare).sshr(spare)
}

/// Gives `result` if a field is empty or lies within its size. Mesa folds only the low half of a 64-bit one.
fn checked_field<'a, D: Domain>(result: Term<'a, D>, offset: Term<'a, D>, count: Term<'a, D>) -> Term<'a, D> {
    let fits = |bits: u8| {
        let size = count.int(bits.into());
        count.is_zero() | (offset.ult(size) & !(size - offset).ult(count))
    };
    result.provided(fits(result.bits())).disputed_unless(fits(32))
}
