//! The domain of formulas: a graph of primitives in which equal terms are one node.
//!
//! Integer terms count as equal if they are the same polynomial, which spares the solver from multiplying out
//! circuits to see that products commute, associate and distribute.

use crate::ir::{Interner, SideTable, handle};
use crate::semantics::Primitive::{self, *};
use crate::semantics::{Domain, Word};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

handle!(
    /// A node of a formula.
    pub Node
);

/// A polynomial with more terms than this, or a higher degree, is treated as a variable.
const MAX_MONOMIALS: usize = 64;
const MAX_DEGREE: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Constant(u128),
    Variable(u32),
    Apply(Primitive, SmallVec<Node, 3>),
}

/// The coefficient of each product of nodes, modulo the size.
type Polynomial = BTreeMap<Vec<Node>, u128>;

#[derive(Default)]
pub struct Formula {
    nodes: RefCell<Interner<Node, (u8, Form)>>,
    polynomials: RefCell<SideTable<Node, Option<Polynomial>>>,
    by_polynomial: RefCell<FxHashMap<(u8, Polynomial), Node>>,
    variables: Cell<u32>,
    required: RefCell<Vec<Node>>,
    /// Whether floats stand for real numbers, so that arithmetic on constants must not be rounded.
    pub is_real: bool,
}

pub fn mask(bits: u8) -> u128 {
    u128::MAX >> (128 - bits)
}

impl Formula {
    pub fn new(is_real: bool) -> Self {
        Self { is_real, ..Self::default() }
    }

    pub fn form(&self, node: Node) -> Form {
        self.nodes.borrow()[node].1.clone()
    }

    pub fn value_of(&self, node: Node) -> Option<u128> {
        if let Form::Constant(value) = self.nodes.borrow()[node].1 { Some(value) } else { None }
    }

    /// A constant of up to 128 bits.
    pub fn wide_constant(&self, bits: u8, pattern: u128) -> Node {
        self.nodes.borrow_mut().intern((bits, Form::Constant(pattern & mask(bits))))
    }

    pub fn variable(&self, bits: u8) -> Node {
        self.nodes.borrow_mut().intern((bits, Form::Variable(self.variables.replace(self.variables.get() + 1))))
    }

    pub fn all(&self, conditions: impl IntoIterator<Item = Node>) -> Node {
        conditions.into_iter().fold(self.constant(1, 1), |all, condition| self.primitive(And, &[all, condition]))
    }

    pub fn any(&self, conditions: impl IntoIterator<Item = Node>) -> Node {
        conditions.into_iter().fold(self.constant(1, 0), |any, condition| self.primitive(Or, &[any, condition]))
    }

    pub fn not(&self, condition: Node) -> Node {
        self.primitive(Not, &[condition])
    }

    pub fn take_required(&self) -> Node {
        self.all(self.required.take())
    }

    fn fold(&self, primitive: Primitive, operands: &[Node], bits: u8) -> Option<Node> {
        let values = operands.iter().map(|&operand| self.value_of(operand)).collect::<Option<SmallVec<u128, 3>>>()?;
        let from = self.bits(operands[0]);
        let rounds =
            primitive.gives_float() && !matches!(primitive, FloatNeg | FloatAbs | FloatMin | FloatMax | Integral(_));
        let word = |index: usize| {
            values.get(index).map_or(Word::default(), |&value| Word::new(self.bits(operands[index]), value as u64))
        };
        match primitive {
            UnsignedResize(_) => Some(self.wide_constant(bits, values[0])),
            SignedResize(_) => {
                Some(self.wide_constant(bits, ((values[0] << (128 - from)) as i128 >> (128 - from)) as u128))
            }
            _ if bits > 64 || from > 64 => None,
            _ if self.is_real && rounds && !matches!(primitive, FloatResize(to, _) if to > from) => None,
            _ => Some(self.constant(bits, primitive.evaluate(word(0), word(1), word(2)).pattern)),
        }
    }

    fn simplify(&self, primitive: Primitive, operands: &[Node], bits: u8) -> Option<Node> {
        let value = |index: usize| self.value_of(operands[index]);
        let (neutral, absorbing) = if primitive == And { (mask(bits), 0) } else { (0, mask(bits)) };
        match (primitive, operands) {
            (Select, &[_, a, b]) if a == b || value(0).is_some() => Some(if value(0) == Some(0) { b } else { a }),
            (And | Or, &[a, b]) if a == b || value(1) == Some(neutral) || value(0) == Some(absorbing) => Some(a),
            (And | Or, &[_, b]) if value(0) == Some(neutral) || value(1) == Some(absorbing) => Some(b),
            (UnsignedShiftRight | SignedShiftRight, &[a, _]) if value(1) == Some(0) => Some(a),
            (Equal, &[a, b]) if a == b => Some(self.constant(1, 1)),
            (FloatSub, &[a, b]) => Some(self.primitive(FloatAdd, &[a, self.primitive(FloatNeg, &[b])])),
            (UnsignedResize(_) | SignedResize(_) | FloatResize(..), &[a]) if self.bits(a) == bits => Some(a),
            (UnsignedResize(_) | SignedResize(_), &[a]) if self.bits(a) > bits => self.truncate(a, bits),
            (FloatResize(..), &[a]) => match self.form(a) {
                Form::Apply(FloatResize(..), inner) if self.bits(inner[0]) < self.bits(a) => {
                    Some(self.primitive(primitive, &inner))
                }
                _ => None,
            },
            (Not | FloatNeg, &[a]) => match self.form(a) {
                Form::Apply(inner, operands) if inner == primitive => Some(operands[0]),
                _ => None,
            },
            _ => None,
        }
    }

    /// Moves a truncation toward the leaves, so that wide arithmetic in expressions is done at the size of its use.
    fn truncate(&self, node: Node, bits: u8) -> Option<Node> {
        let Form::Apply(primitive, operands) = self.form(node) else { return None };
        let cut = |&operand: &Node| self.primitive(UnsignedResize(bits), &[operand]);
        let is_small = |count| match self.form(count) {
            Form::Apply(UnsignedResize(_), inner) => self.bits(inner[0]) <= bits,
            _ => self.value_of(count).is_some_and(|count| count <= mask(bits)),
        };
        match primitive {
            UnsignedResize(_) => Some(cut(&operands[0])),
            SignedResize(_) => Some(self.primitive(SignedResize(bits), &operands)),
            Select => Some(self.primitive(Select, &[operands[0], cut(&operands[1]), cut(&operands[2])])),
            ShiftLeft if !is_small(operands[1]) => None,
            Add | Sub | Mul | And | Or | Xor | Not | ShiftLeft => {
                Some(self.primitive(primitive, &operands.iter().map(cut).collect::<SmallVec<_, 3>>()))
            }
            _ => None,
        }
    }

    fn polynomial_of(&self, node: Node) -> Polynomial {
        let known = self.polynomials.borrow()[node].clone();
        known.unwrap_or_else(|| {
            self.value_of(node).map_or([(vec![node], 1)].into(), |value| [(Vec::new(), value)].into())
        })
    }

    fn polynomial(&self, primitive: Primitive, operands: &[Node], bits: u8) -> Option<Polynomial> {
        let of = |index: usize| self.polynomial_of(operands[index]);
        let number = |value: u128| Polynomial::from([(Vec::new(), value)]);
        // A sum of products.
        let products = match primitive {
            _ if bits == 1 => return None,
            Add => vec![(of(0), number(1)), (of(1), number(1))],
            Sub => vec![(of(0), number(1)), (of(1), number(!0))],
            Not => vec![(of(0), number(!0)), (number(1), number(!0))],
            Mul => vec![(of(0), of(1))],
            ShiftLeft => match self.value_of(operands[1]) {
                Some(count) => vec![(of(0), number(1u128.unbounded_shl(count.min(128) as u32)))],
                None if self.value_of(operands[0]) == Some(1) => return None,
                None => {
                    vec![(of(0), self.polynomial_of(self.primitive(ShiftLeft, &[self.constant(bits, 1), operands[1]])))]
                }
            },
            _ => return None,
        };
        let mut sum = Polynomial::new();
        for ((left, a), (right, b)) in
            products.iter().flat_map(|(a, b)| a.iter().flat_map(move |a| b.iter().map(move |b| (a, b))))
        {
            let mut factors = [&left[..], &right[..]].concat();
            factors.sort_unstable();
            let coefficient = sum.entry(factors).or_default();
            *coefficient = coefficient.wrapping_add(a.wrapping_mul(*b)) & mask(bits);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        (sum.len() <= MAX_MONOMIALS && sum.keys().all(|factors| factors.len() <= MAX_DEGREE)).then_some(sum)
    }
}

impl Domain for Formula {
    type Value = Node;

    fn constant(&self, bits: u8, pattern: u64) -> Node {
        self.wide_constant(bits, pattern.into())
    }

    fn bits(&self, value: Node) -> u8 {
        self.nodes.borrow()[value].0
    }

    fn primitive(&self, primitive: Primitive, operands: &[Node]) -> Node {
        let bits = primitive.result_bits(self.bits(operands[primitive.sizing_operand()]));
        if let Some(simpler) = self.simplify(primitive, operands, bits).or_else(|| self.fold(primitive, operands, bits))
        {
            return simpler;
        }
        let mut operands = SmallVec::<Node, 3>::from(operands);
        let commutes = matches!(primitive, Add | Mul | And | Or | Xor | Equal | UnsignedMulHigh | SignedMulHigh);
        if commutes || matches!(primitive, FloatAdd | FloatMul | Fma | FloatMin | FloatMax | FloatEqual) {
            operands[..2].sort_unstable();
        }
        let polynomial = self.polynomial(primitive, &operands, bits);
        let intern = || self.nodes.borrow_mut().intern((bits, Form::Apply(primitive, operands)));
        let Some(polynomial) = polynomial else { return intern() };
        match polynomial.iter().next() {
            None => self.constant(bits, 0),
            Some((factors, &value)) if polynomial.len() == 1 && factors.is_empty() => self.wide_constant(bits, value),
            Some((factors, 1)) if polynomial.len() == 1 && factors.len() == 1 => factors[0],
            _ => {
                let node = *self.by_polynomial.borrow_mut().entry((bits, polynomial.clone())).or_insert_with(intern);
                self.polynomials.borrow_mut()[node] = Some(polynomial);
                node
            }
        }
    }

    fn require(&self, condition: Node) {
        self.required.borrow_mut().push(condition);
    }
}
