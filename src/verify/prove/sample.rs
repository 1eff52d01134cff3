//! Inputs on which rules tend to fail.

use super::instance::{Input, Instance};
use crate::ir::bit_mask;
use crate::lang::{BindingId, Expr, Fact, Literal, Scalar, TermKind};
use crate::semantics::{Word, float_pattern, largest_finite, smallest_normal};
use fastrand::Rng;

/// How many combinations of the plainest edge values are tried in full: all, for three variables.
const MAX_COMBINATIONS: usize = 1000;
const EDGES: usize = 10;
const LIMITS: usize = 48;

/// Everything that one evaluation of a rule depends on.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub inputs: Vec<u64>,
    /// Facts that a solver chose. Any others are made up from `seed`.
    pub facts: Vec<((Fact, BindingId, u8), Scalar)>,
    pub seed: u64,
    pub bits_read: u64,
    /// The value of an `undef` on the right side.
    pub junk: u64,
}

pub struct Sampler<'a> {
    instance: &'a Instance<'a>,
    rng: Rng,
    /// The numbers that the rule mentions.
    ints: Vec<u64>,
    floats: Vec<f64>,
}

impl<'a> Sampler<'a> {
    pub fn new(instance: &'a Instance<'a>) -> Self {
        let (mut ints, mut floats) = (vec![0], vec![1.0]);
        for term in instance.rule.lhs.walk().chain(instance.rhs.walk()) {
            match term.kind {
                TermKind::Literal(Literal::Int(value)) => ints.push(value as u64),
                TermKind::Literal(Literal::Float(value)) => floats.push(value),
                _ => {}
            }
        }
        for expr in instance.rule.exprs() {
            match *expr {
                Expr::Int(value) => ints.push(value as u64),
                Expr::Float(value) => floats.push(value),
                _ => {}
            }
        }
        Self { instance, rng: Rng::with_seed(1), ints, floats }
    }

    /// Combinations of edge values, and then `random` more samples.
    pub fn samples(mut self, random: usize) -> impl Iterator<Item = Sample> {
        let inputs = &self.instance.inputs;
        let combinations = EDGES.checked_pow(inputs.len() as u32).filter(|&count| count <= MAX_COMBINATIONS);
        (0..combinations.unwrap_or(MAX_COMBINATIONS) + random).map(move |index| {
            let mut values: Vec<u64> = Vec::with_capacity(inputs.len());
            for (&input, position) in inputs.iter().zip(0..) {
                let value = match combinations {
                    Some(count) if index < count => self.edge(input, index / EDGES.pow(position) % EDGES),
                    None if index < MAX_COMBINATIONS => {
                        let choice = self.rng.usize(..EDGES);
                        self.edge(input, choice)
                    }
                    _ => self.random(input, &values),
                };
                values.push(value & bit_mask(input.bits));
            }
            self.complete(values)
        })
    }

    /// Samples in which constants are mostly numbers that the rule mentions, and floats lie around the limits of integers.
    pub fn fine_samples(mut self, count: usize) -> impl Iterator<Item = Sample> {
        let instance = self.instance;
        (0..count).map(move |index| {
            let mut values = Vec::with_capacity(instance.inputs.len());
            for &input in &instance.inputs {
                let is_constant = instance.rule.bindings[input.binding].is_constant;
                let value = match (self.rng.u8(..4), input.is_float) {
                    (1.., true) if is_constant => {
                        float_pattern(self.floats[self.rng.usize(..self.floats.len())], input.bits)
                    }
                    (1.., false) if is_constant => self.ints[self.rng.usize(..self.ints.len())],
                    (chance, true) if !instance.is_real() && (chance > 1 || index < LIMITS) => {
                        float_pattern(limit(if index < LIMITS { index } else { self.rng.usize(..LIMITS) }), input.bits)
                    }
                    _ => self.random(input, &values),
                };
                values.push(value & bit_mask(input.bits));
            }
            self.complete(values)
        })
    }

    fn complete(&mut self, inputs: Vec<u64>) -> Sample {
        let bits = self.instance.bits(self.instance.rule.lhs.size);
        let bits_read = if self.rng.bool() { bit_mask(self.rng.u8(1..=bits)) } else { self.int(bits) };
        Sample {
            inputs,
            facts: Vec::new(),
            seed: self.rng.u64(..),
            bits_read: bits_read & bit_mask(bits),
            junk: self.int(64),
        }
    }

    fn edge(&self, input: Input, choice: usize) -> u64 {
        let (sign, bits) = (1 << (input.bits - 1), u64::from(input.bits));
        if !input.is_float {
            return [0, 1, !0, 2, 5, sign, sign - 1, bits - 1, bits, !3][choice];
        }
        let plain = [1.0, 0.0, -1.0, 2.0, -0.5, 3.0];
        let rest = if self.instance.is_real() {
            [0.25, -2.5, 0.75, 7.0]
        } else {
            [-0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY]
        };
        float_pattern(plain.iter().chain(&rest).nth(choice).copied().unwrap_or(0.0), input.bits)
    }

    fn random(&mut self, input: Input, earlier: &[u64]) -> u64 {
        let other = self.rng.usize(..earlier.len().max(1));
        let is_alike = |other: &Input| (other.bits, other.is_float) == (input.bits, input.is_float);
        match (earlier.get(other), self.rng.u32(..12)) {
            (Some(&value), 0) if is_alike(&self.instance.inputs[other]) => value,
            (Some(&value), 1) if is_alike(&self.instance.inputs[other]) && input.is_float => {
                value ^ 1 << (input.bits - 1)
            }
            (Some(&value), 1) if !input.is_float => {
                [!value, value.wrapping_neg(), u64::from(input.bits).wrapping_sub(value)][self.rng.usize(..3)]
            }
            (_, 2 | 3) => {
                let choice = self.rng.usize(..EDGES);
                self.edge(input, choice)
            }
            _ if input.is_float => self.float(input.bits),
            _ => self.int(input.bits),
        }
    }

    fn int(&mut self, bits: u8) -> u64 {
        let rng = &mut self.rng;
        let power = 1u64 << rng.u8(..bits);
        match rng.u32(..11) {
            0 | 1 => rng.u64(..=2 * u64::from(bits)),
            2 => rng.u64(..9).wrapping_neg(),
            3 => power,
            4 => power.wrapping_neg(),
            5 => power - 1,
            6 => (power - 1) << rng.u8(..bits),
            7 => self.ints[rng.usize(..self.ints.len())].wrapping_add_signed(rng.i64(-1..=1)),
            8 => rng.u64(..) >> rng.u8(..64),
            _ => rng.u64(..),
        }
    }

    fn float(&mut self, bits: u8) -> u64 {
        let (rng, is_real) = (&mut self.rng, self.instance.is_real());
        let sign = if rng.bool() { 1.0 } else { -1.0 };
        let (value, step) = match rng.u32(..if is_real { 5 } else { 9 }) {
            0 => (f64::from(rng.u32(..40)) / 4.0, 0),
            1 => (rng.f64(), 0),
            2 => (8.0 * rng.f64(), 0),
            3 => (libm::exp2(rng.i32(-4..6).into()), 0),
            4 => (
                Some(self.floats[rng.usize(..self.floats.len())])
                    .filter(|value| !is_real || value.is_finite())
                    .unwrap_or(1.0),
                0,
            ),
            5 => (
                [smallest_normal(bits), largest_finite(bits), 0.0, 0.5, self.floats[rng.usize(..self.floats.len())]]
                    [rng.usize(..5)],
                rng.i64(-1..=1),
            ),
            6 => (libm::exp2(rng.i32(-30..66).into()), rng.i64(-1..=1)),
            7 => {
                return rng.u64(..)
                    & !bit_mask(if bits == 16 {
                        10
                    } else if bits == 32 {
                        23
                    } else {
                        52
                    });
            }
            _ => return rng.u64(..),
        };
        float_pattern(sign * value, bits).wrapping_add_signed(step)
    }
}

/// One of the [`LIMITS`] numbers at or next to an end of the range of some integer.
fn limit(choice: usize) -> f64 {
    let power = libm::exp2([7.0, 8.0, 15.0, 16.0, 31.0, 32.0][choice / 8]);
    (power + [-1.0, -0.5, 0.0, 0.5][choice / 2 % 4]) * [1.0, -1.0][choice % 2]
}

/// Every input of an instance whose inputs are all that it depends on, if there are at most 2 to the `max_bits`.
pub fn exhaustive<'a>(instance: &'a Instance, max_bits: u32) -> Option<impl Iterator<Item = Sample> + 'a> {
    let total: u32 = instance.inputs.iter().map(|input| u32::from(input.bits)).sum();
    let is_open = instance.rule.exprs().any(|expr| matches!(expr, Expr::Fact(..) | Expr::BitsRead))
        || instance.rule.lhs.walk().chain(instance.rhs.walk()).any(|term| term.kind == TermKind::Undef);
    (total <= max_bits && !is_open && !instance.is_real()).then(|| {
        (0..1u64 << total).map(|mut rest| {
            let take = |input: &Input| {
                let value = rest & bit_mask(input.bits);
                rest >>= input.bits;
                value
            };
            Sample { inputs: instance.inputs.iter().map(take).collect(), ..Sample::default() }
        })
    })
}

/// Something sound that an analysis might say of a value: half of the time the truth, and otherwise less.
pub fn made_up_fact(fact: Fact, value: Word, mut rng: Rng) -> Scalar {
    let (is_tight, mask) = (rng.bool(), bit_mask(value.bits));
    let slack = if is_tight { 0 } else { rng.u64(..) >> rng.u8(..64) & mask };
    let (unsigned, signed, highest) = (i128::from(value.pattern), i128::from(value.signed()), i128::from(mask));
    let mut beyond = |direction: f64| {
        let (own, other) = (direction * value.float(), [0.0, 0.0, 1.0, -1.0, f64::INFINITY][rng.usize(..5)]);
        Scalar::Float(direction * if is_tight && !own.is_nan() { own } else { own.max(other) })
    };
    match fact {
        Fact::Zeros => Scalar::Int((!value.pattern & !slack & mask).into()),
        Fact::Ones => Scalar::Int((value.pattern & !slack).into()),
        Fact::Lower => Scalar::Int((unsigned - i128::from(slack)).max(0)),
        Fact::Upper => Scalar::Int((unsigned + i128::from(slack)).min(highest)),
        Fact::SignedLower => Scalar::Int((signed - i128::from(slack)).max(!(highest / 2))),
        Fact::SignedUpper => Scalar::Int((signed + i128::from(slack)).min(highest / 2)),
        Fact::FloatLower => beyond(-1.0),
        Fact::FloatUpper => beyond(1.0),
        Fact::IsNumber => Scalar::Bool(!value.float().is_nan() && rng.u32(..8) > 0),
        Fact::IsIntegral => {
            Scalar::Bool((!value.float().is_finite() || value.float().fract() == 0.0) && rng.u32(..8) > 0)
        }
        Fact::UsedOnce | Fact::IsConstant => Scalar::Bool(is_tight),
    }
}
