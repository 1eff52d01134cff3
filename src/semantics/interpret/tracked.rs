//! The interpreter's domain: bit patterns that know whether they are defined, and how far rounding may have moved them.
//!
//! The bounds are those of running error analysis (Higham, "Accuracy and Stability of Numerical Algorithms"). A sum is
//! charged by the size of its terms and not of its result, so that the bound also holds for other orders of adding.

use crate::ir::{Flags, bit_mask};
use crate::semantics::{Domain, Primitive, Word, epsilon, largest_finite, smallest_normal};
use fastrand::Rng;
use std::cell::{Cell, RefCell};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Marks: u8 {
        const UNDEFINED = 1;
        /// It was made or stored as a float.
        const FLOAT = 1 << 1;
        /// It comes from arithmetic that may be rounded differently.
        const INEXACT = 1 << 2;
        /// A zero that may have either sign.
        const LOOSE_ZERO = 1 << 3;
        /// It comes from a float so large or so small that another order of operations could overflow.
        const EXTREME = 1 << 4;
    }
}

/// True and huge, then false and, as a float, below 1. Either alone would sometimes do what the right value does.
const JUNK: [u64; 2] = [0x4B5D_4B5D_4B5D_4B5D, 0x3E7C_3E7C_3E7C_367C];

/// One lane of a value in one invocation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tracked {
    /// A pointer holds a whole address here, whatever its size.
    pub pattern: u64,
    pub error: f32,
    pub bits: u8,
    pub marks: Marks,
}

impl From<Word> for Tracked {
    #[inline]
    fn from(word: Word) -> Self {
        Self { pattern: word.pattern, error: 0.0, bits: word.bits, marks: Marks::empty() }
    }
}

impl Tracked {
    #[inline]
    pub fn int(bits: u8, pattern: u64) -> Self {
        Word::new(bits, pattern).into()
    }

    pub fn float(bits: u8, value: f64) -> Self {
        Self::from(Word::from_float(bits, value)).marked(Marks::FLOAT)
    }

    /// An undefined value, whose bits are unlikely to pass for a right one.
    pub fn undefined(bits: u8) -> Self {
        Self::junk(bits, 0)
    }

    /// One of the undefined values. Any number will do for `choice`.
    pub fn junk(bits: u8, choice: u64) -> Self {
        Self::int(bits, JUNK[(choice % JUNK.len() as u64) as usize]).marked(Marks::UNDEFINED)
    }

    /// Whether it is undefined, and has no bits worth showing.
    pub fn is_junk(self) -> bool {
        !self.is_defined() && JUNK.iter().any(|&junk| self.word() == Word::new(self.bits, junk))
    }

    #[inline]
    pub fn marked(self, marks: Marks) -> Self {
        Self { marks: self.marks | marks, ..self }
    }

    /// The same, but undefined if `other` is.
    #[inline]
    pub fn needing(self, other: Self) -> Self {
        self.marked(other.marks & Marks::UNDEFINED)
    }

    #[inline]
    pub fn is_defined(self) -> bool {
        !self.marks.contains(Marks::UNDEFINED)
    }

    #[inline]
    pub fn word(self) -> Word {
        Word::new(self.bits, self.pattern)
    }

    #[inline]
    pub fn is_true(self) -> bool {
        self.pattern != 0
    }
}

impl std::fmt::Display for Tracked {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let word = self.word();
        match self.bits {
            _ if !self.is_defined() => f.write_str("undefined"),
            1 => write!(f, "{}", self.is_true()),
            64 if self.marks.contains(Marks::FLOAT) => write!(f, "{:?}", word.float()),
            16 | 32 if self.marks.contains(Marks::FLOAT) => write!(f, "{:?}", word.float() as f32),
            _ if word.signed().unsigned_abs() < 1 << 16 && self.bits >= 32 => write!(f, "{}", word.signed()),
            _ => write!(f, "{:#x}", word.pattern),
        }
    }
}

/// Random choices among the results that float flags allow.
struct Noise {
    rng: Rng,
    /// The chance of disturbing a result, and by how many of its error bounds.
    chance: f64,
    scale: f64,
}

/// The domain of [`Tracked`] values.
pub struct Tracker {
    /// The flags of the instruction being run.
    pub flags: Cell<Flags>,
    /// Whether the instruction has met operands for which it is undefined.
    pub poisoned: Cell<bool>,
    pub neared_overflow: Cell<bool>,
    noise: Option<RefCell<Noise>>,
}

impl Tracker {
    pub fn new(noise_seed: Option<u64>) -> Self {
        let noise = noise_seed.map(|seed| {
            let (chance, scale) = [(1.0, 1.0), (1.0, 4.0), (0.3, 2.0), (1.0, 2.0)][seed as usize % 4];
            RefCell::new(Noise { rng: Rng::with_seed(seed), chance, scale })
        });
        Self { flags: Cell::default(), poisoned: Cell::default(), neared_overflow: Cell::default(), noise }
    }

    /// A random number around zero, or zero in a run without noise.
    fn jitter(&self) -> f64 {
        let Some(noise) = &self.noise else { return 0.0 };
        let Noise { rng, chance, scale } = &mut *noise.borrow_mut();
        if rng.f64() < *chance { (2.0 * rng.f64() - 1.0) * *scale } else { 0.0 }
    }

    /// In a noisy run, gives a zero either sign if the flags allow it.
    fn unsettle_zero(&self, word: Word) -> Word {
        let is_free = self.noise.is_some() && !self.flags.get().contains(Flags::PRESERVE_SIGNED_ZERO);
        if is_free && word.float() == 0.0 && self.jitter() < 0.0 {
            Word::from_float(word.bits, -word.float())
        } else {
            word
        }
    }

    /// Marks a float that is zero as free to have either sign, unless the flags forbid it.
    #[inline]
    pub fn loosen_zero(&self, float: Tracked) -> Tracked {
        if self.flags.get().contains(Flags::PRESERVE_SIGNED_ZERO) || float.word().float() != 0.0 {
            return float;
        }
        Tracked { pattern: self.unsettle_zero(float.word()).pattern, ..float }.marked(Marks::LOOSE_ZERO)
    }

    fn compare(&self, primitive: Primitive, a: Tracked, b: Tracked) -> Tracked {
        let mut result = primitive.evaluate(a.word(), b.word(), Word::default());
        let margin = f64::from(a.error + b.error);
        let is_tie = || (a.word().float() - b.word().float()).abs() <= margin;
        if self.noise.is_some() && margin > 0.0 && a != b && is_tie() && self.jitter() < 0.0 {
            result.pattern ^= 1;
        }
        Tracked::from(result).needing(a).needing(b)
    }

    fn float_operation(&self, primitive: Primitive, [a, b, c]: [Tracked; 3]) -> Tracked {
        use Primitive::*;
        let divisor = if primitive == FloatDiv { self.unsettle_zero(b.word()) } else { b.word() };
        let mut word = primitive.evaluate(a.word(), divisor, c.word());
        let inherited = a.marks | b.marks | c.marks;
        let mut marks = inherited & (Marks::UNDEFINED | Marks::INEXACT | Marks::EXTREME) | Marks::FLOAT;
        let (carried, mut scale) = error_terms(primitive, [a, b, c], word.float().abs());
        let is_approximate = matches!(primitive, Exp2 | Log2 | Pow | Sin | Cos);
        if scale.is_some() && (is_approximate || !self.flags.get().contains(Flags::EXACT)) {
            marks |= Marks::INEXACT;
        }
        if !marks.contains(Marks::INEXACT) || carried == 0.0 && primitive.is_exact([a.word(), b.word(), c.word()], word)
        {
            scale = None;
        }
        // Arithmetic on infinities does not round.
        let scale = scale.filter(|scale| scale.is_finite());
        let rounding = scale.map_or(0.0, |scale| (scale + smallest_normal(word.bits)) * epsilon(word.bits));
        if self.noise.is_some() && rounding > 0.0 && rounding.is_finite() {
            let moved = word.float() + rounding * self.jitter();
            // What cannot be negative must not become so.
            let keeps_sign =
                matches!(primitive, FloatAdd | FloatSub | Fma | Log2 | Sin | Cos) || moved * word.float() > 0.0;
            word = if keeps_sign { Word::from_float(word.bits, moved) } else { word };
        }
        let size = word.float().abs();
        if size == 0.0 {
            marks |= inherited & Marks::LOOSE_ZERO;
        } else if size * size > largest_finite(word.bits) || size * size * largest_finite(word.bits) < 1.0 {
            self.neared_overflow.set(true);
            marks |= Marks::EXTREME;
        }
        let error = carried + rounding;
        Tracked {
            pattern: word.pattern,
            error: if error.is_nan() { f32::INFINITY } else { error as f32 },
            bits: word.bits,
            marks,
        }
    }
}

/// The error that a result inherits, and the size to which its own rounding error is in proportion if it rounds.
fn error_terms(primitive: Primitive, [a, b, c]: [Tracked; 3], result: f64) -> (f64, Option<f64>) {
    use Primitive::*;
    let size = |x: Tracked| x.word().float().abs();
    let times = |error: f64, factor: f64| if error == 0.0 || factor == 0.0 { 0.0 } else { error * factor };
    let (ea, eb, ec) = (f64::from(a.error), f64::from(b.error), f64::from(c.error));
    let product = || times(ea, size(b)) + times(eb, size(a) + ea);
    // The inverse of the least size that a value may have.
    let steepness = |x: Tracked| 1.0 / (size(x) - f64::from(x.error)).max(0.0);
    let growth = |exponent: f64| times(libm::exp2(exponent) - 1.0, result);
    match primitive {
        FloatAdd | FloatSub => (ea + eb, Some(size(a) + size(b))),
        FloatMul => (product(), Some(result)),
        Fma => (product() + ec, Some(size(a) * size(b) + size(c))),
        FloatDiv => (times(ea + times(eb, result), steepness(b)), Some(2.0 * result)),
        Sqrt => (times(ea, 1.0 / result).min(ea.sqrt()), Some(2.0 * result)),
        Exp2 => (growth(ea), Some(result * (2.0 + size(a)))),
        Log2 => (times(1.5 * ea, steepness(a)), Some(2.0 + result)),
        Pow => {
            let logarithm = libm::log2(size(a)).abs();
            let exponent_error = times(times(1.5 * ea, steepness(a)), size(b)) + times(eb, logarithm);
            (growth(exponent_error), Some(times(result, 2.0 + 2.0 * size(b) * (1.0 + logarithm))))
        }
        Sin | Cos => (ea.min(2.0), Some(2.0 + size(a))),
        Scale | Significand => (times(ea, result / size(a)), None),
        FloatResize(bits, _) => (ea, (bits < a.bits).then_some(result)),
        UnsignedToFloat(_) | SignedToFloat(_) => (0.0, Some(result)),
        FloatMin | FloatMax if (a.word().float() - b.word().float()).abs() > ea + eb => {
            let takes_first = (a.word().float() < b.word().float()) == (primitive == FloatMin);
            (if takes_first { ea } else { eb }, None)
        }
        // Rounding to a whole number is left to noisy runs.
        Integral(_) => (0.0, None),
        _ => (ea.max(eb), None),
    }
}

impl Domain for Tracker {
    type Value = Tracked;

    #[inline]
    fn constant(&self, bits: u8, pattern: u64) -> Tracked {
        Word { pattern, bits }.into()
    }

    #[inline]
    fn bits(&self, value: Tracked) -> u8 {
        value.bits
    }

    fn primitive(&self, primitive: Primitive, operands: &[Tracked]) -> Tracked {
        use Primitive::*;
        let operand = |index: usize| operands.get(index).copied().unwrap_or_default();
        let (a, b, c) = (operand(0), operand(1), operand(2));
        match primitive {
            Select => if a.is_true() { b } else { c }.needing(a),
            FloatEqual | FloatLess | FloatLessEqual => self.compare(primitive, a, b),
            _ if primitive.gives_float() => self.float_operation(primitive, [a, b, c]),
            _ => {
                let result = Tracked::from(primitive.evaluate(a.word(), b.word(), c.word()));
                if (a.marks | b.marks).is_empty() {
                    return result;
                }
                let decides = |x: Tracked| match primitive {
                    And | Mul => x.is_defined() && x.pattern == 0,
                    Or => x.is_defined() && x.pattern == bit_mask(x.bits),
                    _ => false,
                };
                // A computed NaN may have any payload.
                let is_open =
                    |x: Tracked| !x.is_defined() || x.marks.contains(Marks::FLOAT) && x.word().float().is_nan();
                let is_undefined = (is_open(a) || is_open(b)) && !decides(a) && !decides(b);
                if is_undefined { result.marked(Marks::UNDEFINED) } else { result }
            }
        }
    }

    fn require(&self, condition: Tracked) {
        self.poisoned.set(self.poisoned.get() || !condition.is_true() || !condition.is_defined());
    }
}
