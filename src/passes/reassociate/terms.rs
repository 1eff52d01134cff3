//! Products of values and constants, and the arithmetic that they are done in.

use crate::ir::{Handle, Src, Value, bit_mask, handle, sign_extend};
use crate::semantics::{epsilon, float_pattern, float_value};
use smallvec::SmallVec;

handle!(pub SumId);

/// An [`AtomKind`] in one word, since the pass does little but sort, compare and hash these. Constants sort last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Atom(u64);

pub enum AtomKind {
    Lane(Src),
    /// A sum that has no instruction yet.
    New(SumId),
    /// Never negative, since the term has the sign.
    Constant(u64),
}

impl Atom {
    const FIRST_NEW: u64 = 1 << 40;
    const FIRST_CONSTANT: u64 = 2 << 40;

    #[inline]
    pub fn lane(src: Src) -> Self {
        Self((src.value.index() as u64) << 8 | u64::from(src.swizzle.lane(0)))
    }

    pub fn new(id: SumId) -> Self {
        Self(Self::FIRST_NEW + id.index() as u64)
    }

    #[inline]
    pub fn constant(magnitude: u64) -> Self {
        Self(Self::FIRST_CONSTANT + magnitude)
    }

    #[inline]
    pub fn as_constant(self) -> Option<u64> {
        self.0.checked_sub(Self::FIRST_CONSTANT)
    }

    /// One bit of a word, which few other atoms have.
    #[inline]
    pub fn bit(self) -> u64 {
        1 << (self.0.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 58)
    }

    #[inline]
    pub fn kind(self) -> AtomKind {
        match self.0 {
            word @ ..Self::FIRST_NEW => AtomKind::Lane(Src::lane(Value::new((word >> 8) as usize), word as u8)),
            word @ Self::FIRST_CONSTANT.. => AtomKind::Constant(word - Self::FIRST_CONSTANT),
            word => AtomKind::New(SumId::new((word - Self::FIRST_NEW) as usize)),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    /// In order, with at most one constant unless two would overflow. None stands for 1.
    pub factors: SmallVec<Atom, 4>,
    pub negative: bool,
}

/// A row of a matrix times a vector has four.
pub type Terms = SmallVec<Term, 4>;

impl Term {
    pub fn of(factors: &[Atom], negative: bool) -> Self {
        let mut factors = SmallVec::from(factors);
        factors.sort_unstable();
        Self { factors, negative }
    }

    pub fn times(&self, factor: Atom) -> Self {
        let mut product = self.clone();
        product.factors.insert(product.factors.partition_point(|&other| other < factor), factor);
        product
    }

    /// The last factor, if it is a constant.
    #[inline]
    pub fn constant(&self) -> Option<u64> {
        self.factors.last()?.as_constant()
    }

    pub fn negated(self) -> Self {
        Self { negative: !self.negative, ..self }
    }

    /// The term without one occurrence of a factor.
    pub fn without(&self, factor: Atom) -> Option<Self> {
        let position = self.factors.iter().position(|&own| own == factor)?;
        let mut rest = self.clone();
        rest.factors.remove(position);
        Some(rest)
    }
}

/// The arithmetic that a sum is done in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ring {
    pub is_float: bool,
    pub bits: u8,
}

impl Ring {
    #[inline]
    pub fn one(self) -> u64 {
        match (self.is_float, self.bits) {
            (false, _) => 1,
            (true, 16) => half::f16::ONE.to_bits().into(),
            (true, 32) => 1f32.to_bits().into(),
            (true, _) => 1f64.to_bits(),
        }
    }

    pub fn negated(self, constant: u64) -> u64 {
        if self.is_float { constant ^ 1 << (self.bits - 1) } else { constant.wrapping_neg() & bit_mask(self.bits) }
    }

    /// The product or sum of two constants, unless it would leave the range of normal floats, or lose a tiny addend that
    /// may be there to keep a divisor from zero.
    pub fn combined(self, a: u64, b: u64, multiplies: bool) -> Option<u64> {
        if !self.is_float {
            return Some(if multiplies { a.wrapping_mul(b) } else { a.wrapping_add(b) } & bit_mask(self.bits));
        }
        let (a, b) = (float_value(a, self.bits), float_value(b, self.bits));
        let exact = if multiplies { a * b } else { a + b };
        let range = if self.bits == 16 { 1e-4..6e4 } else { 1e-30..1e30 };
        let (small, large) = (a.abs().min(b.abs()), a.abs().max(b.abs()));
        let is_lost = !multiplies && small > 0.0 && small < 8.0 * epsilon(self.bits) * large;
        (!is_lost && range.contains(&exact.abs()) || exact == 0.0 && !multiplies)
            .then(|| float_pattern(exact, self.bits))
    }

    /// Multiplies a term by a constant of either sign.
    pub fn scale(self, term: &mut Term, mut constant: u64) {
        if let Some(own) = term.constant()
            && let Some(product) = self.combined(own, constant, true)
        {
            term.factors.pop();
            constant = product;
        }
        if sign_extend(constant, self.bits) < 0 {
            (term.negative, constant) = (!term.negative, self.negated(constant));
        }
        if constant != self.one() {
            term.factors.push(Atom::constant(constant));
        }
    }
}
