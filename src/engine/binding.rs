//! What a rule's variables and expressions stand for in one match.

use super::compiled::CompiledRule;
use super::matcher::Matched;
use super::pattern::{Register, Size};
use super::terms::{Form, Operand, Terms};
use super::watch::Miss;
use crate::ir::{BaseType, Flags, Handle, Op, Target, bit_mask};
use crate::lang::{BindingId, Environment, Expr, Fact, Scalar, SizeVar};
use crate::semantics::{float_value, largest_finite, smallest_normal};

/// One match of a rule's left side. Expressions see one lane of it.
pub struct Match<'a, T: Terms> {
    pub terms: &'a T,
    pub compiled: &'a CompiledRule<'a>,
    pub registers: &'a [Matched<T::Id>],
    pub target: &'a Target,
    pub lane: u8,
}

impl<T: Terms> Match<'_, T> {
    /// Checks what the index does not: sizes, flags and the condition. Gives the flags of all that was matched.
    #[inline(always)]
    pub fn check(&self) -> Result<Flags, Miss> {
        let compiled = self.compiled;
        for check in &compiled.pattern.size_checks {
            let bits = self.at(check.register).shape.bits;
            if !check.allowed.contains(bits) || self.at(check.sized_like).shape.bits != bits {
                return Err(Miss::BitSize);
            }
        }
        if compiled.has_rare_checks {
            self.check_rarities()?;
        }
        let flags = compiled.pattern.opened.iter().map(|term| self.registers[term.register.index()].flags).collect();
        if compiled.forbidden_flags.intersects(flags) {
            return Err(Miss::Flags(flags & compiled.forbidden_flags));
        }
        if let Some(condition) = compiled.condition {
            for lane in 0..self.width(condition)? {
                condition.check_clauses(&self.in_lane(lane)).map_err(|clause| Miss::Condition(clause as u16))?;
            }
        }
        Ok(flags)
    }

    #[cold]
    fn check_rarities(&self) -> Result<(), Miss> {
        let pattern = &self.compiled.pattern;
        if pattern.needs_scalar_root && self.at(Register::ROOT).shape.lanes > 1 {
            return Err(Miss::Lanes);
        }
        let is_float = |&binding: &BindingId| {
            let operand = self.terms.underlying(self.at(pattern.register_of(binding)));
            let gives_float = |node| match self.terms.form(node) {
                Form::Op(Op::Alu(op), _) => op.info().result.base == BaseType::Float,
                _ => false,
            };
            let bits = operand.shape.bits;
            let is_ordinary = |pattern| {
                pattern == 0
                    || (smallest_normal(bits)..=largest_finite(bits)).contains(&float_value(pattern, bits).abs())
            };
            self.terms.nodes(operand.id).any(gives_float)
                || operand.lanes().all(|lane| self.terms.constant(operand.id, lane).is_some_and(is_ordinary))
        };
        if !self.compiled.must_be_floats.iter().all(is_float) {
            return Err(Miss::MayBeInteger);
        }
        let kind =
            |register: Register| (self.registers[register.index()].indices, self.terms.shape(self.at(register).id));
        pattern.twin_intrinsics().all(|(a, b)| kind(a) == kind(b)).ok_or(Miss::Indices)
    }

    /// Whether what matched only refines the root, so that nothing made from it can be equal to that.
    #[inline]
    pub fn is_through_refinement(&self) -> bool {
        T::HAS_VIEWS && self.registers[..self.compiled.pattern.slots.len()].iter().any(|found| found.is_refined)
    }

    #[inline]
    pub fn bits(&self, size: Size) -> u8 {
        match size {
            Size::Fixed(bits) => bits,
            Size::Like(register) => self.at(register).shape.bits,
        }
    }

    #[inline]
    pub fn in_lane(&self, lane: u8) -> Self {
        Self { lane, ..*self }
    }

    #[inline]
    pub fn at(&self, register: Register) -> Operand<T::Id> {
        self.registers[register.index()].operand
    }

    #[inline]
    pub fn operand(&self, binding: BindingId) -> Operand<T::Id> {
        self.at(self.compiled.pattern.register_of(binding))
    }

    /// What each term of the left side matched.
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = &Operand<T::Id>> {
        self.registers[..self.compiled.pattern.slots.len()].iter().map(|found| &found.operand)
    }

    /// The value and its lane that a variable stands for here.
    #[inline]
    fn scalar(&self, binding: BindingId) -> (T::Id, u8) {
        let operand = self.operand(binding);
        (operand.id, operand.swizzle.lane(self.lane.min(operand.shape.lanes - 1)))
    }

    /// How many lanes an expression has.
    #[inline(always)]
    pub fn width(&self, expr: &Expr) -> Result<u8, Miss> {
        let is_scalar = self.compiled.pattern.has_one_width && self.at(Register::ROOT).shape.lanes == 1;
        if is_scalar || self.operands().all(|operand| operand.shape.lanes == 1) {
            Ok(1)
        } else {
            self.vector_width(expr)
        }
    }

    fn vector_width(&self, expr: &Expr) -> Result<u8, Miss> {
        let widths = || expr.bindings().map(|binding| self.operand(binding).shape.lanes);
        let widest = widths().max().unwrap_or(1);
        if widths().all(|width| width == 1 || width == widest) { Ok(widest) } else { Err(Miss::Lanes) }
    }
}

impl<T: Terms> Environment for Match<'_, T> {
    #[inline]
    fn constant(&self, binding: BindingId) -> (u64, u8) {
        let (id, lane) = self.scalar(binding);
        (self.terms.constant(id, lane).unwrap_or(0), self.operand(binding).shape.bits)
    }

    #[inline]
    fn size(&self, size: SizeVar) -> u8 {
        self.bits(self.compiled.pattern.size(size))
    }

    #[inline]
    fn fact(&self, fact: Fact, binding: BindingId) -> Scalar {
        let (id, lane) = self.scalar(binding);
        let (int, float) = (|| self.terms.int_facts(id, lane), || self.terms.float_facts(id, lane));
        match fact {
            Fact::Zeros => Scalar::Int(int().zeros.into()),
            Fact::Ones => Scalar::Int(int().ones.into()),
            Fact::Lower => Scalar::Int(int().lower().into()),
            Fact::Upper => Scalar::Int(int().upper().into()),
            Fact::SignedLower => Scalar::Int(int().min.into()),
            Fact::SignedUpper => Scalar::Int(int().max.into()),
            Fact::FloatLower => Scalar::Float(float().lower),
            Fact::FloatUpper => Scalar::Float(float().upper),
            Fact::IsNumber => Scalar::Bool(!float().may_be_nan),
            Fact::IsIntegral => Scalar::Bool(float().is_integral),
            Fact::UsedOnce => Scalar::Bool(self.terms.uses(id) <= 1),
            Fact::IsConstant => Scalar::Bool(self.terms.constant(id, lane).is_some()),
        }
    }

    fn bits_read(&self) -> u64 {
        let root = self.at(Register::ROOT);
        self.terms.bits_read(root.id) & bit_mask(root.shape.bits)
    }

    fn target(&self) -> &Target {
        self.target
    }
}
