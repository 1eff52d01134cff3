//! The domain of plain bit patterns, and the constant folder.
//!
//! Floats are computed as doubles and then narrowed, which rounds correctly for the basic operations. Everything else
//! comes from `libm`, so that results are the same on every machine.

use super::floats::rounded_pattern;
use super::{Domain, Primitive, Rounding, apply, apply_lane, float_pattern, float_value};
use crate::ir::{AluOp, FloatMode, bit_mask, sign_extend};
use smallvec::SmallVec;
use std::cell::Cell;

/// One lane of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Word {
    /// Zero-extended.
    pub pattern: u64,
    pub bits: u8,
}

impl Word {
    /// `pattern` is cut to `bits`.
    #[inline]
    pub fn new(bits: u8, pattern: u64) -> Self {
        Self { pattern: pattern & bit_mask(bits), bits }
    }

    #[inline]
    pub fn from_float(bits: u8, value: f64) -> Self {
        Self { pattern: float_pattern(value, bits), bits }
    }

    #[inline]
    pub fn signed(self) -> i64 {
        sign_extend(self.pattern, self.bits)
    }

    #[inline]
    pub fn float(self) -> f64 {
        float_value(self.pattern, self.bits)
    }
}

impl Primitive {
    /// The result on plain bit patterns. Operands that the primitive does not take are ignored.
    #[inline]
    pub fn evaluate(self, a: Word, b: Word, c: Word) -> Word {
        use Primitive::*;
        let (bits, x, y) = (a.bits, a.pattern, b.pattern);
        let int = |pattern: u64| Word::new(bits, pattern);
        let float = |value: f64| Word::from_float(bits, value);
        let truth = |holds: bool| Word::new(1, holds.into());
        match self {
            Add => int(x.wrapping_add(y)),
            Sub => int(x.wrapping_sub(y)),
            Mul => int(x.wrapping_mul(y)),
            UnsignedMulHigh => int(((u128::from(x) * u128::from(y)) >> bits) as u64),
            SignedMulHigh => int(((i128::from(a.signed()) * i128::from(b.signed())) >> bits) as u64),
            UnsignedDiv => int(x.checked_div(y).unwrap_or(0)),
            UnsignedRem => int(x.checked_rem(y).unwrap_or(0)),
            SignedDiv => int(if y == 0 { 0 } else { a.signed().wrapping_div(b.signed()) as u64 }),
            SignedRem => int(a.signed().checked_rem(b.signed()).unwrap_or(0) as u64),
            And => int(x & y),
            Or => int(x | y),
            Xor => int(x ^ y),
            Not => int(!x),
            ShiftLeft => int(if y < 64 { x << y } else { 0 }),
            UnsignedShiftRight => int(if y < 64 { x >> y } else { 0 }),
            SignedShiftRight => int((a.signed() >> y.min(63)) as u64),
            CountOnes => int(x.count_ones().into()),
            LeadingZeros => int(u64::from(x.leading_zeros()) + u64::from(bits) - 64),
            Reverse => int(x.reverse_bits() >> (64 - bits)),
            Equal => truth(x == y),
            UnsignedLess => truth(x < y),
            SignedLess => truth(a.signed() < b.signed()),
            Select if x != 0 => b,
            Select => c,
            UnsignedResize(bits) => Word::new(bits, x),
            SignedResize(bits) => Word::new(bits, a.signed() as u64),

            FloatNeg => int(x ^ 1 << (bits - 1)),
            FloatAbs => int(x & bit_mask(bits - 1)),
            FloatAdd => float(a.float() + b.float()),
            FloatSub => float(a.float() - b.float()),
            FloatMul => float(a.float() * b.float()),
            FloatDiv => float(a.float() / b.float()),
            Fma if bits == 32 => float(libm::fmaf(a.float() as f32, b.float() as f32, c.float() as f32).into()),
            Fma => float(libm::fma(a.float(), b.float(), c.float())),
            Sqrt => float(a.float().sqrt()),
            FloatMin if a.float() == b.float() => int(x | y),
            FloatMax if a.float() == b.float() => int(x & y),
            FloatMin => float(a.float().min(b.float())),
            FloatMax => float(a.float().max(b.float())),
            Integral(Rounding::Nearest) => float(a.float().round_ties_even()),
            Integral(Rounding::TowardZero) => float(a.float().trunc()),
            Integral(Rounding::Up) => float(a.float().ceil()),
            Integral(Rounding::Down) => float(a.float().floor()),
            Exp2 => float(libm::exp2(a.float())),
            Log2 => float(libm::log2(a.float())),
            Pow => float(libm::pow(a.float(), b.float())),
            Sin => float(libm::sin(a.float())),
            Cos => float(libm::cos(a.float())),
            Scale => float(libm::scalbn(a.float(), b.signed() as i32)),
            Significand => float(libm::frexp(a.float()).0),
            Exponent => Word::new(32, libm::frexp(a.float()).1 as u64),
            FloatEqual => truth(a.float() == b.float()),
            FloatIdentical => truth(x == y || a.float().is_nan() && b.float().is_nan()),
            FloatLess => truth(a.float() < b.float()),
            FloatLessEqual => truth(a.float() <= b.float()),
            FloatResize(bits, rounding) => Word::new(bits, rounded_pattern(a.float(), bits, rounding)),
            // Going through a double would round a 64-bit integer twice.
            UnsignedToFloat(32) => Word::from_float(32, (x as f32).into()),
            SignedToFloat(32) => Word::from_float(32, (a.signed() as f32).into()),
            UnsignedToFloat(bits) => Word::from_float(bits, x as f64),
            SignedToFloat(bits) => Word::from_float(bits, a.signed() as f64),
            FloatToUnsigned(bits) => Word::new(bits, a.float() as u64),
            FloatToSigned(bits) => Word::new(bits, a.float() as i64 as u64),
        }
    }

    /// Whether `result` is known to be the same in every rounding mode.
    pub(super) fn is_exact(self, [a, b, c]: [Word; 3], result: Word) -> bool {
        use Primitive::*;
        let sum_is_exact = |a: f64, b: f64| result.float() - a == b && result.float() - b == a;
        match self {
            FloatAdd => sum_is_exact(a.float(), b.float()),
            FloatSub => sum_is_exact(a.float(), -b.float()),
            FloatMul => a.bits < 64 && a.float() * b.float() == result.float(),
            FloatResize(_, Rounding::Nearest) => a.float() == result.float(),
            UnsignedToFloat(_) => result.float() as i128 == a.pattern.into(),
            SignedToFloat(_) => result.float() as i128 == a.signed().into(),
            Fma => {
                let product = FloatMul.evaluate(a, b, c);
                FloatMul.is_exact([a, b, c], product) && sum_is_exact(product.float(), c.float())
            }
            FloatDiv | Sqrt | Exp2 | Log2 | Pow | Sin | Cos | Scale => false,
            _ => true,
        }
    }
}

struct Folder {
    mode: FloatMode,
    declined: Cell<bool>,
}

impl Domain for Folder {
    type Value = Word;

    #[inline]
    fn constant(&self, bits: u8, pattern: u64) -> Word {
        Word { pattern, bits }
    }

    #[inline]
    fn bits(&self, value: Word) -> u8 {
        value.bits
    }

    fn primitive(&self, primitive: Primitive, operands: &[Word]) -> Word {
        let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or_default());
        let result = primitive.evaluate(a, b, c);
        if self.mode.rounds_to_zero(result.bits) && !primitive.is_exact([a, b, c], result) {
            self.declined.set(true);
        }
        result
    }

    fn require(&self, condition: Word) {
        self.declined.set(self.declined.get() || condition.pattern == 0);
    }

    fn disputed_unless(&self, condition: Word) {
        self.require(condition);
    }
}

/// Computes an opcode on constants: one lane of a per-lane opcode, or all the lanes of another.
///
/// `free_bits` is the size of the opcode's unsized types. Gives `None` if the opcode is not understood, if the result
/// is undefined, or if it would have to be rounded toward zero.
///
/// ```
/// use ruleopt::{ir::{AluOp, FloatMode}, semantics::fold};
/// assert_eq!(fold(AluOp::Ishl, 8, &[&[3], &[15]], FloatMode::default()).unwrap()[..], [0x80]);
/// ```
pub fn fold(op: AluOp, free_bits: u8, operands: &[&[u64]], mode: FloatMode) -> Option<SmallVec<u64, 4>> {
    if op.is_per_lane() {
        let operands = std::array::from_fn(|index| operands.get(index).map_or(0, |lanes| lanes[0]));
        return Some(SmallVec::from([fold_lane(op, free_bits, operands, mode)?]));
    }
    let (folder, sources) = (Folder { mode, declined: Cell::new(false) }, op.info().sources);
    let operand =
        |index: usize, lane: usize| Word::new(sources[index].bits.unwrap_or(free_bits), operands[index][lane]);
    let lanes = apply(&folder, op, mode, operand)?.iter().map(|lane| lane.pattern).collect();
    (!folder.declined.get()).then_some(lanes)
}

/// No opcode that works lane by lane has more sources.
pub const MAX_LANE_SOURCES: usize = 4;

/// [`fold`] for one lane of a per-lane opcode.
pub fn fold_lane(op: AluOp, free_bits: u8, operands: [u64; MAX_LANE_SOURCES], mode: FloatMode) -> Option<u64> {
    let (folder, sources) = (Folder { mode, declined: Cell::new(false) }, op.info().sources);
    let result =
        apply_lane(&folder, op, mode, |index| Word::new(sources[index].bits.unwrap_or(free_bits), operands[index]))?;
    (!folder.declined.get()).then_some(result.pattern)
}

/// Whether an opcode has a definition. A few that only one driver uses have none.
pub fn is_understood(op: AluOp) -> bool {
    let folder = Folder { mode: FloatMode::default(), declined: Cell::new(false) };
    apply(&folder, op, folder.mode, |index, _| Word::new(op.info().sources[index].bits.unwrap_or(32), 1)).is_some()
}
