//! Writes a formula in SMT-LIB. No text of the user's reaches a script: every name is a node's number.
//!
//! A node has no sort of its own. It is defined in each sort in which it is used, so that a float that passes through
//! a select never has to be turned into bits.

use super::formula::{Form, Formula, Node, mask};
use super::{lemmas, order, reals};
use crate::ir::Handle;
use crate::semantics::Primitive::{self, *};
use crate::semantics::{Domain, Rounding, float_value};
use indexmap::IndexSet;
use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    Bits,
    /// An IEEE float or, in a formula about the reals, a real.
    Float,
}

/// How multipliers, dividers and the like are encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Like the next, and of floats only their order is kept.
    Order,
    /// As unknown functions of which some laws are given. That can prove a rule, and only suggest a counterexample.
    Laws,
    Circuits,
}

/// A node of which the solver knows only laws.
pub struct Unknown {
    pub primitive: Primitive,
    pub node: Node,
    pub operands: Vec<String>,
    pub result: String,
    /// The size of the first operand.
    pub bits: u8,
}

pub struct Script<'a> {
    pub formula: &'a Formula,
    pub detail: Detail,
    pub text: String,
    defined: IndexSet<(Node, Sort)>,
    pub unknowns: Vec<Unknown>,
    /// Whether [`Detail::Circuits`] would say more.
    pub is_abstract: bool,
    /// Over the reals: for each node that needs one, the condition under which it is a number.
    pub domains: Vec<reals::Restriction>,
    /// Whether the formula has something that the encoding cannot express.
    pub is_unsupported: bool,
}

pub fn float_format(bits: u8) -> &'static str {
    match bits {
        16 => "5 11",
        32 => "8 24",
        _ => "11 53",
    }
}

pub fn bit_vector(bits: u8, value: u128) -> String {
    format!("(_ bv{} {bits})", value & mask(bits))
}

fn mode(rounding: Rounding) -> &'static str {
    match rounding {
        Rounding::Nearest => "RNE",
        Rounding::TowardZero => "RTZ",
        Rounding::Up => "RTP",
        Rounding::Down => "RTN",
    }
}

impl<'a> Script<'a> {
    pub fn new(formula: &'a Formula, detail: Detail) -> Self {
        let (text, defined, unknowns, domains) = Default::default();
        Self { formula, detail, text, defined, unknowns, is_abstract: false, domains, is_unsupported: false }
    }

    pub fn assert(&mut self, condition: &str) {
        _ = writeln!(self.text, "(assert {condition})");
    }

    /// Adds the laws of the unknown functions. Nothing may be added afterwards.
    pub fn finish(&mut self) {
        if self.formula.is_real {
            reals::add_laws(self)
        }
        lemmas::add(self);
        if self.detail == Detail::Order {
            order::translate(self);
        }
    }

    fn has_ieee_floats(&self) -> bool {
        !self.formula.is_real && self.detail != Detail::Order
    }

    pub fn has_floats(&self) -> bool {
        self.defined.iter().any(|&(_, sort)| sort == Sort::Float)
    }

    /// The name of a node in a sort, if the script has it.
    pub fn existing(&self, node: Node, sort: Sort) -> Option<String> {
        self.defined.contains(&(node, sort)).then(|| name(node, sort))
    }

    /// Defines a node in a sort, and gives its name.
    pub fn term(&mut self, node: Node, sort: Sort) -> String {
        let name = name(node, sort);
        if !self.defined.contains(&(node, sort)) {
            let (bits, body) = (self.formula.bits(node), self.body(node, sort));
            let sort_text = match sort {
                Sort::Bool => "Bool".into(),
                Sort::Bits => format!("(_ BitVec {bits})"),
                Sort::Float if !self.has_ieee_floats() => "Real".into(),
                Sort::Float => format!("(_ FloatingPoint {})", float_format(bits)),
            };
            self.defined.insert((node, sort));
            let is_free_point = body.is_none() && (sort, self.detail) == (Sort::Float, Detail::Order);
            _ = match body {
                Some(body) => writeln!(self.text, "(define-fun {name} () {sort_text} {body})"),
                None => writeln!(self.text, "(declare-const {name} {sort_text})"),
            };
            if is_free_point {
                self.assert(&format!("(o.isFloat {name})"));
            }
            // The bits of a computed NaN are left open.
            if sort == Sort::Bits
                && self.has_ieee_floats()
                && matches!(self.formula.form(node), Form::Apply(op, _) if op.gives_float())
            {
                let float = self.term(node, Sort::Float);
                self.assert(&format!("(= {float} ((_ to_fp {}) {name}))", float_format(bits)));
            }
        }
        name
    }

    /// `None` for a new constant.
    fn body(&mut self, node: Node, sort: Sort) -> Option<String> {
        let (bits, form) = (self.formula.bits(node), self.formula.form(node));
        let own = match &form {
            Form::Apply(Select, operands) => {
                let [a, b] = [1, 2].map(|index| self.term(operands[index], sort));
                return Some(format!("(ite {} {a} {b})", self.term(operands[0], Sort::Bool)));
            }
            &Form::Apply(op @ (FloatNeg | FloatAbs), ref operands) if sort == Sort::Bits => {
                let (function, pattern) =
                    if op == FloatNeg { ("bvxor", !mask(bits - 1)) } else { ("bvand", mask(bits - 1)) };
                return Some(format!("({function} {} {})", self.term(operands[0], sort), bit_vector(bits, pattern)));
            }
            Form::Apply(op, _) if op.gives_float() => Sort::Float,
            Form::Apply(And | Or | Xor | Not, _) | Form::Constant(_) | Form::Variable(_) if bits == 1 => Sort::Bool,
            Form::Apply(
                Equal | UnsignedLess | SignedLess | FloatEqual | FloatIdentical | FloatLess | FloatLessEqual,
                _,
            ) => Sort::Bool,
            _ => Sort::Bits,
        };
        match (own, sort, form) {
            (_, Sort::Float, Form::Constant(pattern)) if self.formula.is_real => {
                reals::constant(self, pattern as u64, bits)
            }
            (_, Sort::Float, Form::Constant(pattern)) if self.detail == Detail::Order => {
                Some(order::constant(float_value(pattern as u64, bits)))
            }
            (Sort::Bits, Sort::Float, _) if !self.has_ieee_floats() => None,
            (Sort::Bits, Sort::Float, _) => {
                Some(format!("((_ to_fp {}) {})", float_format(bits), self.term(node, own)))
            }
            (Sort::Bits, Sort::Bool, _) => Some(format!("(= {} #b1)", self.term(node, own))),
            (Sort::Bool, Sort::Bits, _) => Some(format!("(ite {} #b1 #b0)", self.term(node, own))),
            (Sort::Float, Sort::Bits, _) | (.., Form::Variable(_)) => None,
            (Sort::Bool, _, Form::Constant(pattern)) => Some((pattern == 1).to_string()),
            (.., Form::Constant(pattern)) => Some(bit_vector(bits, pattern)),
            (.., Form::Apply(primitive, operands)) => self.application(node, primitive, &operands),
        }
    }

    fn application(&mut self, node: Node, primitive: Primitive, nodes: &[Node]) -> Option<String> {
        let formula = self.formula;
        let bits = formula.bits(nodes[0]);
        let is_float = primitive.reads_floats();
        if formula.is_real
            && let Some(decided) = reals::compare_with_infinity(formula, primitive, nodes)
        {
            return Some(decided.to_string());
        }
        let sort = |index| match primitive {
            And | Or | Xor | Not | Equal if bits == 1 => Sort::Bool,
            _ if is_float && (primitive, index) != (Scale, 1) => Sort::Float,
            _ => Sort::Bits,
        };
        let operands: Vec<_> = nodes.iter().zip(0..).map(|(&operand, index)| self.term(operand, sort(index))).collect();
        let is_float = is_float || primitive.gives_float();
        let is_variable = |index: usize| formula.value_of(nodes[index]).is_none();
        let is_costly = match primitive {
            Mul | UnsignedMulHigh | SignedMulHigh => is_variable(0) && is_variable(1) && bits > 1,
            UnsignedDiv | UnsignedRem | SignedDiv | SignedRem => is_variable(1),
            FloatAdd | FloatMul | FloatDiv | Fma | Sqrt => !formula.is_real,
            _ => false,
        };
        let body = match is_float {
            _ if is_costly && self.detail != Detail::Circuits => None,
            true if self.detail == Detail::Order => match primitive {
                FloatResize(to, _) if to > bits => Some(operands[0].clone()),
                FloatResize(..) | Integral(_) | SignedToFloat(_) | UnsignedToFloat(_) | FloatToSigned(_)
                | FloatToUnsigned(_) => None,
                _ => float_operation(primitive, &operands),
            },
            true if formula.is_real => reals::operation(self, node, primitive, nodes, &operands),
            true => float_operation(primitive, &operands),
            false => Some(bit_operation(primitive, &operands, bits)),
        };
        self.is_abstract |= is_costly && body.is_none();
        if body.is_none() {
            let result = name(node, if primitive.gives_float() { Sort::Float } else { Sort::Bits });
            self.unknowns.push(Unknown { primitive, node, operands, result, bits });
        }
        body
    }
}

fn name(node: Node, sort: Sort) -> String {
    format!("{}{}", ["b", "v", "f"][sort as usize], node.index())
}

fn bit_operation(primitive: Primitive, operands: &[String], bits: u8) -> String {
    let (a, b) = (&operands[0], &operands[operands.len() - 1]);
    let call = |function: &str| format!("({function} {})", operands.join(" "));
    let logic = |function: &str| if bits == 1 { call(function) } else { call(&format!("bv{function}")) };
    let number = |value: u8| bit_vector(bits, value.into());
    let divide = |function| format!("(ite (= {b} {zero}) {zero} {})", call(function), zero = number(0));
    let high = |extend| {
        format!(
            "((_ extract {} {bits}) (bvmul ((_ {extend} {bits}) {a}) ((_ {extend} {bits}) {b})))",
            2 * u32::from(bits) - 1
        )
    };
    let bit = |index: u8| format!("((_ extract {index} {index}) {a})");
    let resize = |to: u8, extend| {
        if to < bits { format!("((_ extract {} 0) {a})", to - 1) } else { format!("((_ {extend} {}) {a})", to - bits) }
    };
    match primitive {
        Add => call("bvadd"),
        Sub => call("bvsub"),
        Mul => call("bvmul"),
        UnsignedMulHigh => high("zero_extend"),
        SignedMulHigh => high("sign_extend"),
        UnsignedDiv => divide("bvudiv"),
        UnsignedRem => divide("bvurem"),
        SignedDiv => divide("bvsdiv"),
        SignedRem => divide("bvsrem"),
        And => logic("and"),
        Or => logic("or"),
        Xor => logic("xor"),
        Not => logic("not"),
        ShiftLeft => call("bvshl"),
        UnsignedShiftRight => call("bvlshr"),
        SignedShiftRight => call("bvashr"),
        CountOnes => {
            let sum_bits = bits.min(8);
            let ones = (0..bits).map(|index| format!("((_ zero_extend {}) {})", sum_bits - 1, bit(index)));
            format!(
                "((_ zero_extend {}) {})",
                bits - sum_bits,
                ones.reduce(|sum, one| format!("(bvadd {sum} {one})")).unwrap_or_default()
            )
        }
        LeadingZeros => (0..bits).fold(number(bits), |lower, index| {
            format!("(ite (= {} #b1) {} {lower})", bit(index), number(bits - 1 - index))
        }),
        Reverse => (1..bits).fold(bit(0), |upper, index| format!("(concat {upper} {})", bit(index))),
        Equal => call("="),
        UnsignedLess => call("bvult"),
        SignedLess => call("bvslt"),
        UnsignedResize(to) => resize(to, "zero_extend"),
        SignedResize(to) => resize(to, "sign_extend"),
        _ => unreachable!("{primitive:?} is a select or involves floats"),
    }
}

/// `None` for what SMT-LIB lacks.
fn float_operation(primitive: Primitive, operands: &[String]) -> Option<String> {
    let (a, b) = (&operands[0], &operands[operands.len() - 1]);
    let call = |function: &str| format!("({function} {})", operands.join(" "));
    // SMT-LIB's own minimum leaves the order of the two zeros open.
    let pick =
        |less, sign| format!("(ite (or (fp.isNaN {b}) ({less} {a} {b}) (and (fp.eq {a} {b}) ({sign} {a}))) {a} {b})");
    Some(match primitive {
        FloatNeg => call("fp.neg"),
        FloatAbs => call("fp.abs"),
        FloatAdd => call("fp.add RNE"),
        FloatSub => call("fp.sub RNE"),
        FloatMul => call("fp.mul RNE"),
        FloatDiv => call("fp.div RNE"),
        Fma => call("fp.fma RNE"),
        Sqrt => call("fp.sqrt RNE"),
        FloatMin => pick("fp.lt", "fp.isNegative"),
        FloatMax => pick("fp.gt", "fp.isPositive"),
        Integral(rounding) => call(&format!("fp.roundToIntegral {}", mode(rounding))),
        FloatEqual => call("fp.eq"),
        FloatIdentical => call("="),
        FloatLess => call("fp.lt"),
        FloatLessEqual => call("fp.leq"),
        FloatResize(to, rounding) => call(&format!("(_ to_fp {}) {}", float_format(to), mode(rounding))),
        SignedToFloat(to) => call(&format!("(_ to_fp {}) RNE", float_format(to))),
        UnsignedToFloat(to) => call(&format!("(_ to_fp_unsigned {}) RNE", float_format(to))),
        FloatToSigned(to) => call(&format!("(_ fp.to_sbv {to}) RTZ")),
        FloatToUnsigned(to) => call(&format!("(_ fp.to_ubv {to}) RTZ")),
        _ => return None,
    })
}
