//! A rule as a formula that is satisfiable if the rule can be wrong.

use super::evaluate::{Lane, Model, Side};
use super::formula::{Formula, Node};
use super::instance::Instance;
use crate::lang::{BindingId, Expr, Fact, Freedoms, TermKind};
use crate::semantics::Primitive::*;
use crate::semantics::{Domain, Rounding, float_pattern};
use indexmap::IndexMap;
use std::cell::{Cell, RefCell};

pub struct Claim<'a> {
    pub instance: &'a Instance<'a>,
    pub formula: Formula,
    pub inputs: Vec<Node>,
    pub facts: RefCell<IndexMap<(Fact, BindingId, u8), Node>>,
    pub bits_read: Node,
    pub junk: Node,
    /// What is assumed: that the facts are sound, the condition holds and the computed constants have values.
    pub(super) assumptions: RefCell<Vec<Node>>,
    witness: Cell<Option<Node>>,
}

/// The two sides of a claim.
pub struct Goal {
    /// The rule applies.
    pub applies: Node,
    /// In some lane the left side is defined, and the right side is not or differs.
    pub differs: Node,
    /// The values of the left side. Over the reals, whatever they are made from is taken to be real.
    pub left: Vec<Node>,
    pub right: Vec<Node>,
}

impl<'a> Claim<'a> {
    /// `fixed` gives one input a value.
    pub fn new(instance: &'a Instance<'a>, is_real: bool, fixed: Option<(usize, u64)>) -> Self {
        let formula = Formula::new(is_real);
        let mut inputs: Vec<_> = instance.inputs.iter().map(|input| formula.variable(input.bits)).collect();
        if let Some((index, pattern)) = fixed {
            inputs[index] = formula.constant(instance.inputs[index].bits, pattern);
        }
        let (bits_read, junk) = (formula.variable(instance.bits(instance.rule.lhs.size)), formula.variable(64));
        let (facts, assumptions, witness) = Default::default();
        Self { instance, formula, inputs, facts, bits_read, junk, assumptions, witness }
    }

    pub fn goal(&self) -> Goal {
        let (formula, instance) = (&self.formula, self.instance);
        for lane in 0..instance.condition_width() {
            let holds = self.computed(&instance.condition, lane, 1);
            self.assumptions.borrow_mut().push(holds);
        }
        let (mut differences, mut left, mut rights) = (Vec::new(), Vec::new(), Vec::new());
        for lane in 0..instance.width {
            let right = self.evaluate(&instance.rhs, Side::Right, lane);
            rights.push(right.value);
            // The left side may give its `undef`s any value, so it is enough that one of these makes it agree.
            let differs_with = |witness| {
                self.witness.set(witness);
                let Lane { value, defined } = self.evaluate(&instance.rule.lhs, Side::Left, lane);
                left.push(value);
                formula.all([defined, formula.not(formula.all([right.defined, self.same(value, right.value)]))])
            };
            differences
                .push(formula.all(self.witnesses(right.value).into_iter().map(differs_with).collect::<Vec<_>>()));
        }
        Goal { applies: formula.all(self.assumptions.take()), differs: formula.any(differences), left, right: rights }
    }

    fn witnesses(&self, result: Node) -> Vec<Option<Node>> {
        if !self.instance.rule.lhs.walk().any(|term| term.kind == TermKind::Undef) {
            return vec![None];
        }
        let wide = |node| self.op(UnsignedResize(64), &[node]);
        let (result, zero) = (wide(result), self.formula.constant(64, 0));
        let mut witnesses = vec![self.formula.constant(64, 1)];
        for other in self.inputs.iter().map(|&input| wide(input)).chain([zero, self.formula.constant(64, !0)]) {
            witnesses.extend([other, self.op(Sub, &[other, result])]);
            witnesses.extend([Add, Sub, Xor].map(|primitive| self.op(primitive, &[result, other])));
        }
        witnesses.into_iter().map(Some).collect()
    }

    fn same(&self, a: Node, b: Node) -> Node {
        let (formula, instance) = (&self.formula, self.instance);
        if a == b {
            return self.truth(true);
        }
        if !instance.compares_floats() {
            let reads_some = instance.rule.exprs().any(|expr| *expr == Expr::BitsRead);
            let read = |value| if reads_some { self.op(And, &[value, self.bits_read]) } else { value };
            return self.op(Equal, &[read(a), read(b)]);
        }
        let is_nan = |value| formula.not(self.op(FloatEqual, &[value, value]));
        let ignores_sign = instance.needs.contains(Freedoms::NSZ) || instance.is_real();
        let equal = if ignores_sign { self.op(FloatEqual, &[a, b]) } else { self.op(FloatIdentical, &[a, b]) };
        formula.any([equal, formula.all([is_nan(a), is_nan(b)])])
    }

    pub(super) fn variable(&self, binding: BindingId, lane: u8) -> Node {
        match self.instance.resolve(binding, lane) {
            Ok(named) => self.evaluate(named, Side::Left, self.instance.lane_of(binding, lane)).value,
            Err(input) => self.inputs[input],
        }
    }

    /// A new variable of which it is only assumed that it is a sound answer.
    pub(super) fn fact(&self, fact: Fact, binding: BindingId, lane: u8) -> Node {
        let key = (fact, binding, self.instance.lane_of(binding, lane));
        if let Some(&node) = self.facts.borrow().get(&key) {
            return node;
        }
        let (formula, value) = (&self.formula, self.variable(binding, lane));
        let bits = formula.bits(value);
        let node = formula.variable(match fact {
            Fact::FloatLower | Fact::FloatUpper => 64,
            Fact::IsNumber | Fact::IsIntegral | Fact::UsedOnce | Fact::IsConstant => 1,
            _ => bits,
        });
        let is_zero = |node| self.op(Equal, &[node, formula.constant(bits, 0)]);
        let double = || self.op(FloatResize(64, Rounding::Nearest), &[value]);
        let is_number = |node| self.op(FloatEqual, &[node, node]);
        let is_infinite = || {
            self.op(
                FloatEqual,
                &[self.op(FloatAbs, &[value]), formula.constant(bits, float_pattern(f64::INFINITY, bits))],
            )
        };
        let is_whole = || self.op(FloatEqual, &[value, self.op(Integral(Rounding::Down), &[value])]);
        let is_sound = match fact {
            Fact::Zeros => is_zero(self.op(And, &[value, node])),
            Fact::Ones => is_zero(self.op(And, &[formula.not(value), node])),
            Fact::Lower => formula.not(self.op(UnsignedLess, &[value, node])),
            Fact::Upper => formula.not(self.op(UnsignedLess, &[node, value])),
            Fact::SignedLower => formula.not(self.op(SignedLess, &[value, node])),
            Fact::SignedUpper => formula.not(self.op(SignedLess, &[node, value])),
            Fact::FloatLower => formula.all([is_number(node), formula.not(self.op(FloatLess, &[double(), node]))]),
            Fact::FloatUpper => formula.all([is_number(node), formula.not(self.op(FloatLess, &[node, double()]))]),
            Fact::IsNumber => formula.any([formula.not(node), is_number(value)]),
            Fact::IsIntegral => {
                formula.any([formula.not(node), formula.not(is_number(value)), is_infinite(), is_whole()])
            }
            Fact::UsedOnce | Fact::IsConstant => self.truth(true),
        };
        self.assumptions.borrow_mut().push(is_sound);
        self.facts.borrow_mut().insert(key, node);
        node
    }
}

impl Model for Claim<'_> {
    type Domain = Formula;
    type Value = Node;

    fn domain(&self) -> &Formula {
        &self.formula
    }

    fn instance(&self) -> &Instance<'_> {
        self.instance
    }

    fn input(&self, index: usize) -> Node {
        self.inputs[index]
    }

    fn undef(&self, side: Side, bits: u8, earlier: usize) -> Node {
        let chosen = self.witness.get().filter(|_| side == Side::Left);
        let junk = || if earlier == 0 { self.junk } else { self.formula.variable(64) };
        self.op(UnsignedResize(bits), &[chosen.unwrap_or_else(junk)])
    }

    fn computed(&self, expr: &Expr, lane: u8, bits: u8) -> Node {
        let number = self.expression(expr, lane);
        self.assumptions.borrow_mut().push(number.has_value);
        self.op(if number.is_float { FloatResize(bits, Rounding::Nearest) } else { SignedResize(bits) }, &[number.node])
    }

    fn take_required(&self) -> Node {
        self.formula.take_required()
    }
}
