//! What each side of a rule computes, and when it is defined, over any domain.

use super::instance::Instance;
use crate::ir::{AluOp, BaseType, FloatMode};
use crate::lang::{Expr, Freedoms, Literal, PhiView, Term, TermKind};
use crate::semantics::Primitive::{self, *};
use crate::semantics::{Domain, Lanes, apply, float_pattern};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

/// One lane of a term.
#[derive(Clone, Copy)]
pub struct Lane<V> {
    pub value: V,
    /// A truth value.
    pub defined: V,
}

/// Gives values to the leaves of a rule.
pub trait Model {
    type Domain: Domain<Value = Self::Value>;
    type Value: Copy;

    fn domain(&self) -> &Self::Domain;
    fn instance(&self) -> &Instance<'_>;
    fn input(&self, index: usize) -> Self::Value;
    /// `earlier` counts the `undef`s before this one on the right side, from which it may differ.
    fn undef(&self, side: Side, bits: u8, earlier: usize) -> Self::Value;
    /// If the expression has no value, the model notes that the rule does not apply.
    fn computed(&self, expr: &Expr, lane: u8, bits: u8) -> Self::Value;
    /// Whether all that the domain was asked to require since the last call holds.
    fn take_required(&self) -> Self::Value;

    /// Sees each float that an instruction reads or gives, and may change it as the freedoms allow.
    fn float(&self, _side: Side, value: Self::Value) -> Self::Value {
        value
    }

    /// Sees each float literal, which may stand for a number that no float is.
    fn literal(&self, value: Self::Value) -> Self::Value {
        value
    }

    fn op(&self, primitive: Primitive, operands: &[Self::Value]) -> Self::Value {
        self.domain().primitive(primitive, operands)
    }

    fn truth(&self, holds: bool) -> Self::Value {
        self.domain().constant(1, holds.into())
    }

    fn evaluate(&self, term: &Term, side: Side, lane: u8) -> Lane<Self::Value> {
        let bits = self.instance().bits(term.size);
        let leaf = |value| Lane { value, defined: self.truth(true) };
        let operand = |index: usize, lane| self.evaluate(&term.operands[index], side, lane);
        match &term.kind {
            &TermKind::Variable(binding) => match self.instance().resolve(binding, lane) {
                Ok(named) => self.evaluate(named, Side::Left, self.instance().lane_of(binding, lane)),
                Err(input) => leaf(self.input(input)),
            },
            TermKind::Literal(literal @ Literal::Float(_)) => {
                leaf(self.literal(self.domain().constant(bits, literal.pattern(bits))))
            }
            TermKind::Literal(literal) => leaf(self.domain().constant(bits, literal.pattern(bits))),
            TermKind::Computed(expr) => leaf(self.computed(expr, lane, bits)),
            TermKind::Undef | TermKind::Intrinsic(_) => {
                let mut undefs = self.instance().rhs.walk().filter(|other| other.kind == TermKind::Undef);
                leaf(self.undef(side, bits, undefs.position(|other| std::ptr::eq(other, term)).unwrap_or(0)))
            }
            &TermKind::Lanes(swizzle, count) => operand(0, swizzle.lane(lane.min(count - 1))),
            TermKind::Phi(PhiView::Gate) => select(self, [operand(0, 0), operand(1, lane), operand(2, lane)]),
            TermKind::Gather | TermKind::Phi(_) => operand(0, lane),
            TermKind::Alu(AluOp::Bcsel) => select(self, [0, 1, 2].map(|index| operand(index, lane))),
            TermKind::Alu(op) if op.is_vec() => operand(usize::from(lane).min(term.operands.len() - 1), 0),
            &TermKind::Alu(op) => instruction(self, op, side, lane, bits, operand),
        }
    }
}

/// What is not selected need not be defined.
fn select<M: Model + ?Sized>(model: &M, [condition, a, b]: [Lane<M::Value>; 3]) -> Lane<M::Value> {
    let defined = model.op(And, &[condition.defined, model.op(Select, &[condition.value, a.defined, b.defined])]);
    Lane { value: model.op(Select, &[condition.value, a.value, b.value]), defined }
}

fn instruction<M: Model + ?Sized>(
    model: &M,
    op: AluOp,
    side: Side,
    lane: u8,
    bits: u8,
    operand: impl Fn(usize, u8) -> Lane<M::Value>,
) -> Lane<M::Value> {
    let (info, instance) = (op.info(), model.instance());
    let mut defined = model.truth(true);
    let mut require = |condition| defined = model.op(And, &[defined, condition]);
    let excluded = match side {
        Side::Left if instance.is_real() => Freedoms::NNAN | Freedoms::NINF,
        Side::Left => instance.needs,
        Side::Right => Freedoms::empty(),
    };
    let number = |like, value| {
        let bits = model.domain().bits(like);
        model.domain().constant(bits, float_pattern(value, bits))
    };
    let is_allowed = |value| {
        let is_number = excluded.contains(Freedoms::NNAN).then(|| model.op(FloatEqual, &[value, value]));
        let is_infinite = || model.op(FloatEqual, &[model.op(FloatAbs, &[value]), number(value, f64::INFINITY)]);
        is_number.into_iter().chain(excluded.contains(Freedoms::NINF).then(|| model.op(Not, &[is_infinite()])))
    };
    let mut sources: Lanes<Lanes<M::Value>> = Lanes::new();
    for (index, ty) in info.sources.iter().enumerate() {
        let mut values = Lanes::new();
        for source in ty.lanes.map_or(lane..lane + 1, |count| 0..count).map(|lane| operand(index, lane)) {
            require(source.defined);
            if ty.base == BaseType::Float {
                is_allowed(source.value).for_each(&mut require);
            }
            values.push(if ty.base == BaseType::Float { model.float(side, source.value) } else { source.value });
        }
        sources.push(values);
    }
    let Some(results) = apply(model.domain(), op, FloatMode::default(), |index, lane| sources[index][lane]) else {
        return Lane { value: model.undef(side, bits, 0), defined };
    };
    require(model.take_required());
    let mut value = results[usize::from(lane).min(results.len() - 1)];
    if info.result.base == BaseType::Float {
        is_allowed(value).for_each(&mut require);
        value = model.float(side, value);
    }
    if op == AluOp::Fpow && instance.is_real() {
        require(model.op(FloatLessEqual, &[number(value, 0.0), sources[0][0]]));
    }
    Lane { value, defined }
}
