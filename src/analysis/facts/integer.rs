//! Known bits and a signed range, each kept as tight as the other allows.

use super::Operands;
use crate::ir::{AluOp, bit_mask, sign_extend};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntFacts {
    /// The bits that are certainly 0, within the value's size.
    pub zeros: u64,
    pub ones: u64,
    pub min: i64,
    pub max: i64,
    pub bits: u8,
}

impl IntFacts {
    #[inline]
    pub fn unknown(bits: u8) -> Self {
        let max = (bit_mask(bits) >> 1) as i64;
        Self { zeros: 0, ones: 0, min: !max, max, bits }
    }

    #[inline]
    pub fn constant(pattern: u64, bits: u8) -> Self {
        let value = sign_extend(pattern, bits);
        Self { zeros: !pattern & bit_mask(bits), ones: pattern, min: value, max: value, bits }
    }

    #[inline]
    pub fn as_constant(&self) -> Option<u64> {
        (self.min == self.max).then_some(self.min as u64 & bit_mask(self.bits))
    }

    /// The least that the value can be, read as unsigned.
    #[inline]
    pub fn lower(&self) -> u64 {
        if (self.min < 0) == (self.max < 0) { self.min as u64 & bit_mask(self.bits) } else { self.ones }
    }

    #[inline]
    pub fn upper(&self) -> u64 {
        (if (self.min < 0) == (self.max < 0) { self.max as u64 } else { !self.zeros }) & bit_mask(self.bits)
    }

    pub fn either(self, other: Self) -> Self {
        let (zeros, ones) = (self.zeros & other.zeros, self.ones & other.ones);
        Self { zeros, ones, min: self.min.min(other.min), max: self.max.max(other.max), ..self }
    }

    /// What holds of a value of which both hold.
    pub fn both(self, other: Self) -> Self {
        self.with_bits(other.zeros, other.ones).with_range(other.min.into(), other.max.into())
    }

    /// Adds known bits. Facts that contradict each other, as in dead code, are left out.
    #[inline]
    fn with_bits(self, zeros: u64, ones: u64) -> Self {
        let mask = bit_mask(self.bits);
        let (zeros, ones) = (self.zeros | zeros & mask, self.ones | ones & mask);
        let sign = mask ^ mask >> 1;
        let min = self.min.max(sign_extend(ones | sign & !zeros, self.bits));
        let max = self.max.min(sign_extend(!zeros & !(sign & !ones), self.bits));
        if zeros & ones != 0 || min > max { self } else { Self { zeros, ones, min, max, ..self } }
    }

    /// Adds signed bounds.
    #[inline]
    pub fn with_range(self, min: i128, max: i128) -> Self {
        let (min, max) = (min.max(self.min.into()), max.min(self.max.into()));
        if min > max {
            return self;
        }
        let (min, max) = (min as i64, max as i64);
        let shared = !bit_mask((min ^ max).cast_unsigned().bit_width() as u8);
        Self { min, max, ..self }.with_bits(!min as u64 & shared, min as u64 & shared)
    }

    /// Adds unsigned bounds, as far as a signed range can hold them.
    #[inline]
    pub fn with_unsigned_range(self, lower: u64, upper: u64) -> Self {
        let (min, max) = (sign_extend(lower, self.bits), sign_extend(upper, self.bits));
        match (min < 0, max < 0) {
            (false, true) if self.min >= 0 => self.with_range(min.into(), i128::MAX),
            (false, true) | (true, false) => self,
            _ => self.with_range(min.into(), max.into()),
        }
    }

    /// Adds the bounds of an exact result, unless it could wrap.
    #[inline]
    fn unless_wrapping(self, min: i128, max: i128) -> Self {
        let all = Self::unknown(self.bits);
        if min >= all.min.into() && max <= all.max.into() { self.with_range(min, max) } else { self }
    }

    fn inverted(self) -> Self {
        Self { zeros: self.ones, ones: self.zeros, min: !self.max, max: !self.min, ..self }
    }

    /// `self + other + carry`. A bit is known where both operands' are, and the least and greatest sums carry alike.
    fn sum(self, other: Self, carry: u64) -> Self {
        let greatest = (!self.zeros).wrapping_add(!other.zeros).wrapping_add(carry);
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let carry_known = !(greatest ^ self.zeros ^ other.zeros) | (least ^ self.ones ^ other.ones);
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & carry_known;
        let add = |a: i64, b: i64| i128::from(a) + i128::from(b) + i128::from(carry);
        let bits = Self::unknown(self.bits).with_bits(!least & known, least & known);
        bits.unless_wrapping(add(self.min, other.min), add(self.max, other.max))
    }

    fn product(self, other: Self) -> Self {
        let [a, b, c, d] = [(self.min, other.min), (self.min, other.max), (self.max, other.min), (self.max, other.max)]
            .map(|(a, b)| i128::from(a) * i128::from(b));
        let low_zeros = (self.zeros.trailing_ones() + other.zeros.trailing_ones()).min(64);
        let bits = Self::unknown(self.bits).with_bits(bit_mask(low_zeros as u8), 0);
        bits.unless_wrapping(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }

    /// The `width` bits from `offset` on, extended or cut to `bits`.
    fn field(self, offset: u8, width: u8, signed: bool, bits: u8) -> Self {
        let (zeros, ones, top) = (self.zeros >> offset, self.ones >> offset, offset + width);
        let result = Self::unknown(bits);
        if signed {
            let result = result.with_bits(sign_extend(zeros, width) as u64, sign_extend(ones, width) as u64);
            let field = Self::unknown(width);
            let (min, max) = (self.min >> offset, self.max >> offset);
            let (min, max) = if min >= field.min && max <= field.max { (min, max) } else { (field.min, field.max) };
            result.unless_wrapping(min.into(), max.into())
        } else {
            let result = result.with_bits(zeros | !bit_mask(width), ones & bit_mask(width));
            let fits = self.upper() <= bit_mask(top);
            if fits {
                result.unless_wrapping((self.lower() >> offset).into(), (self.upper() >> offset).into())
            } else {
                result
            }
        }
    }

    pub(super) fn of_result(op: AluOp, bits: u8, operands: &impl Operands) -> Option<Self> {
        use AluOp::*;
        let int = |index| operands.int(index);
        let pair = || (int(0), int(1));
        let small = |index| int(index).as_constant().filter(|&value| value <= 64).map(|value| value as u8);
        let count = || int(1).as_constant().map(|count| (count % u64::from(bits)) as u8);
        let field = |offset: u8, width: u8, signed| {
            let fits = width > 0 && u32::from(offset) + u32::from(width) <= bits.into();
            fits.then(|| int(0).field(offset, width, signed, bits))
        };
        let any = Self::unknown(bits);
        Some(match op {
            Iand | Ior | Ixor => {
                let (a, b) = pair();
                match op {
                    Iand => any
                        .with_bits(a.zeros | b.zeros, a.ones & b.ones)
                        .with_unsigned_range(0, a.upper().min(b.upper())),
                    Ior => any.with_bits(a.zeros & b.zeros, a.ones | b.ones),
                    _ => any.with_bits(a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros),
                }
            }
            Inot => int(0).inverted(),
            _ if bits == 1 => return None,
            Iadd => int(0).sum(int(1), 0),
            Isub => int(0).sum(int(1).inverted(), 1),
            Ineg => Self::constant(0, bits).sum(int(0).inverted(), 1),
            Imul => int(0).product(int(1)),
            Iabs => any.unless_wrapping(0, i128::from(int(0).min).abs().max(int(0).max.into())),
            Ishl => match (int(0), count()) {
                (a, Some(count)) => any
                    .with_bits(a.zeros << count | bit_mask(count), a.ones << count)
                    .unless_wrapping(i128::from(a.min) << count, i128::from(a.max) << count),
                (a, None) => any.with_bits(bit_mask(a.zeros.trailing_ones() as u8), 0),
            },
            Ushr | Ishr => match (int(0), count()) {
                (a, Some(count)) => a.field(count, bits - count, op == Ishr, bits),
                (a, None) if op == Ushr => any.with_unsigned_range(0, a.upper()),
                (a, None) => any.with_range(a.min.min(0).into(), a.max.max(0).into()),
            },
            Imin | Imax | Umin | Umax | Udiv | Umod | UmulHigh | UsubSat => {
                let (a, b) = pair();
                match op {
                    Imin => a.either(b).with_range(i128::MIN, a.max.min(b.max).into()),
                    Imax => a.either(b).with_range(a.min.max(b.min).into(), i128::MAX),
                    Umin => a.either(b).with_unsigned_range(0, a.upper().min(b.upper())),
                    Umax => a.either(b).with_unsigned_range(a.lower().max(b.lower()), bit_mask(bits)),
                    Udiv => any.with_unsigned_range(0, a.upper() / b.lower().max(1)),
                    Umod => any.with_unsigned_range(0, a.upper().min(b.upper().saturating_sub(1))),
                    UmulHigh => {
                        any.with_unsigned_range(0, ((u128::from(a.upper()) * u128::from(b.upper())) >> bits) as u64)
                    }
                    _ => any.with_unsigned_range(0, a.upper()),
                }
            }
            Imod if int(1).min >= 0 => any.with_range(0, (int(1).max - 1).max(0).into()),
            Idiv if int(1).min > 0 => {
                any.with_range((int(0).min.min(0) / int(1).min).into(), (int(0).max.max(0) / int(1).min).into())
            }
            U2u8 | U2u16 | U2u32 | U2u64 | Unpack64_2x32SplitX | Unpack32_2x16SplitX => {
                int(0).field(0, int(0).bits.min(bits), false, bits)
            }
            I2i8 | I2i16 | I2i32 | I2i64 => int(0).field(0, int(0).bits.min(bits), true, bits),
            Unpack64_2x32SplitY | Unpack32_2x16SplitY => int(0).field(bits, bits, false, bits),
            ExtractU8 | ExtractI8 => field(small(1)?.checked_mul(8)?, 8, op == ExtractI8)?,
            ExtractU16 | ExtractI16 => field(small(1)?.checked_mul(16)?, 16, op == ExtractI16)?,
            Ubfe | UbitfieldExtract if bits <= 32 => {
                let width = small(2).filter(|&width| width < 32)?;
                small(1).and_then(|offset| field(offset, width, false)).unwrap_or(any.with_bits(!bit_mask(width), 0))
            }
            Ibfe | IbitfieldExtract if bits <= 32 => field(small(1)?, small(2).filter(|&width| width < 32)?, true)?,
            B2i8 | B2i16 | B2i32 | B2i64 | UaddCarry | UsubBorrow => any.with_range(0, 1),
            Isign => any.with_range(-1, 1),
            BitCount => any.with_range(0, int(0).bits.into()),
            FindLsb | UfindMsb | IfindMsb => any.with_range(-1, i128::from(int(0).bits) - 1),
            F2i32 | F2u32 => {
                let source = operands.float(0);
                let defined =
                    !source.may_be_nan && source.lower >= if op == F2i32 { -2e9 } else { 0.0 } && source.upper <= 2e9;
                defined.then(|| any.with_range((source.lower as i64).into(), (source.upper as i64).into()))?
            }
            _ => return None,
        })
    }
}
