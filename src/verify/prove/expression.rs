//! Conditions and computed constants as formulas.
//!
//! An integer is signed, and only as wide as its value can be, since a 128-bit divider is beyond any solver.

use super::claim::Claim;
use super::evaluate::Model;
use super::formula::Node;
use crate::lang::{BinaryOp, Builtin, Expr, Fact, Reading, UnaryOp};
use crate::semantics::Primitive::{self, *};
use crate::semantics::{Domain, Rounding};

#[derive(Clone, Copy)]
pub struct Number {
    /// A double, a signed integer of any size, or a truth value.
    pub node: Node,
    pub is_float: bool,
    pub has_value: Node,
}

fn is_comparison(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
}

impl Claim<'_> {
    pub(super) fn expression(&self, expr: &Expr, lane: u8) -> Number {
        let formula = &self.formula;
        let plain = |node, is_float| Number { node, is_float, has_value: self.truth(true) };
        let unsigned = |node| plain(self.op(UnsignedResize(formula.bits(node) + 1), &[node]), false);
        let operands: Vec<_> = expr.operands().iter().map(|operand| self.expression(operand, lane)).collect();
        let mut result = match *expr {
            Expr::Int(value) => plain(self.integer(value), false),
            Expr::Float(value) => plain(self.double(value), true),
            Expr::Bool(value) => plain(self.truth(value), false),
            Expr::Size(size) => plain(self.integer(self.instance.bits(size).into()), false),
            Expr::BitsRead => unsigned(self.bits_read),
            Expr::HasFeature(_) | Expr::HasOpcode(_) => plain(formula.variable(1), false),
            Expr::Constant(binding, reading) => {
                let node = self.variable(binding, lane);
                match reading {
                    Reading::Signed => plain(self.resize(node, formula.bits(node).max(2)), false),
                    Reading::Unsigned => unsigned(node),
                    Reading::Float => plain(self.op(FloatResize(64, Rounding::Nearest), &[node]), true),
                    Reading::Bool => plain(formula.not(self.compare(Equal, node, self.integer(0))), false),
                }
            }
            Expr::Fact(fact @ (Fact::Zeros | Fact::Ones | Fact::Lower | Fact::Upper), binding) => {
                unsigned(self.fact(fact, binding, lane))
            }
            Expr::Fact(fact, binding) => {
                plain(self.fact(fact, binding, lane), matches!(fact, Fact::FloatLower | Fact::FloatUpper))
            }
            Expr::Unary(_, _) if operands[0].is_float => plain(self.op(FloatNeg, &[operands[0].node]), true),
            Expr::Unary(UnaryOp::Negate, _) => plain(self.arithmetic(Sub, self.integer(0), operands[0].node), false),
            Expr::Unary(..) => plain(formula.not(operands[0].node), false),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), _) => {
                let (a, b) = (operands[0], operands[1]);
                let decides = if op == BinaryOp::Or { a.node } else { formula.not(a.node) };
                let has_value = formula.all([a.has_value, formula.any([decides, b.has_value])]);
                return Number {
                    node: self.op(if op == BinaryOp::Or { Or } else { And }, &[a.node, b.node]),
                    is_float: false,
                    has_value,
                };
            }
            Expr::Select(_) => {
                let (condition, a, b) = (operands[0], operands[1], operands[2]);
                let has_value =
                    formula.all([condition.has_value, self.op(Select, &[condition.node, a.has_value, b.has_value])]);
                return Number { node: self.choose(condition.node, a.node, b.node), is_float: a.is_float, has_value };
            }
            // Over the reals a value is finite, but a bound on it need not be.
            Expr::Binary(op, _)
                if formula.is_real && is_comparison(op) && self.sets_bound_against_infinity(expr, &operands) =>
            {
                plain(formula.variable(1), false)
            }
            Expr::Binary(op, _) => self.binary(op, operands[0], operands[1].node),
            Expr::Call(builtin @ (Builtin::Min | Builtin::Max), _) => {
                let (a, b) = (operands[0].node, operands[1].node);
                let is_less = self.binary(BinaryOp::Less, operands[1], a).node;
                plain(
                    if builtin == Builtin::Min { self.choose(is_less, b, a) } else { self.choose(is_less, a, b) },
                    operands[0].is_float,
                )
            }
            Expr::Call(builtin, _) if operands[0].is_float => self.float_call(builtin, operands[0].node),
            Expr::Call(builtin, _) => self.integer_call(builtin, operands[0].node),
        };
        result.has_value = formula.all(operands.iter().map(|operand| operand.has_value).chain([result.has_value]));
        result
    }

    fn sets_bound_against_infinity(&self, expr: &Expr, operands: &[Number]) -> bool {
        let is_infinite = |operand: &Number| {
            operand.is_float
                && self.formula.value_of(operand.node).is_some_and(|bits| f64::from_bits(bits as u64).is_infinite())
        };
        operands.iter().any(is_infinite)
            && expr.walk().any(|part| matches!(part, Expr::Fact(Fact::FloatLower | Fact::FloatUpper, _)))
    }

    fn integer(&self, value: i128) -> Node {
        let bits = 129 - if value < 0 { value.leading_ones() } else { value.leading_zeros() };
        self.formula.wide_constant(bits.max(2) as u8, value as u128)
    }

    fn double(&self, value: f64) -> Node {
        self.formula.constant(64, value.to_bits())
    }

    fn resize(&self, node: Node, bits: u8) -> Node {
        self.op(SignedResize(bits), &[node])
    }

    fn widest(&self, a: Node, b: Node) -> u8 {
        self.formula.bits(a).max(self.formula.bits(b))
    }

    fn at(&self, bits: u32, primitive: Primitive, a: Node, b: Node) -> Node {
        self.op(primitive, &[a, b].map(|node| self.resize(node, bits.min(128) as u8)))
    }

    /// An operation that cannot overflow the wider of its operands.
    fn compare(&self, primitive: Primitive, a: Node, b: Node) -> Node {
        self.at(self.widest(a, b).into(), primitive, a, b)
    }

    /// One that can by a bit.
    fn arithmetic(&self, primitive: Primitive, a: Node, b: Node) -> Node {
        self.at(u32::from(self.widest(a, b)) + 1, primitive, a, b)
    }

    fn choose(&self, condition: Node, a: Node, b: Node) -> Node {
        self.op(Select, &[condition, self.resize(a, self.widest(a, b)), self.resize(b, self.widest(a, b))])
    }

    fn binary(&self, op: BinaryOp, first: Number, b: Node) -> Number {
        let (formula, a, is_float) = (&self.formula, first.node, first.is_float);
        let test = |node| Number { node, is_float: false, has_value: self.truth(true) };
        let equal = || if is_float { self.op(FloatEqual, &[a, b]) } else { self.compare(Equal, a, b) };
        let less = |a, b| if is_float { self.op(FloatLess, &[a, b]) } else { self.compare(SignedLess, a, b) };
        let at_most = |a, b| if is_float { self.op(FloatLessEqual, &[a, b]) } else { formula.not(less(b, a)) };
        let float = |primitive| Number { is_float: true, ..test(self.op(primitive, &[a, b])) };
        let divide = |primitive| Number {
            has_value: formula.not(self.compare(Equal, b, self.integer(0))),
            ..test(self.arithmetic(primitive, a, b))
        };
        let shift = |primitive, bits: u32| {
            let count = self.op(UnsignedResize(bits.min(128) as u8), &[self.resize(b, 7)]);
            let has_value = formula.all([at_most(self.integer(0), b), less(b, self.integer(128))]);
            Number { has_value, ..test(self.at(bits, primitive, a, count)) }
        };
        let bits = u32::from(formula.bits(a));
        match op {
            BinaryOp::Equal => test(equal()),
            BinaryOp::NotEqual => test(formula.not(equal())),
            BinaryOp::Less => test(less(a, b)),
            BinaryOp::LessEqual => test(at_most(a, b)),
            BinaryOp::Greater => test(less(b, a)),
            BinaryOp::GreaterEqual => test(at_most(b, a)),
            BinaryOp::Add if is_float => float(FloatAdd),
            BinaryOp::Subtract if is_float => float(FloatSub),
            BinaryOp::Multiply if is_float => float(FloatMul),
            BinaryOp::Divide if is_float => float(FloatDiv),
            BinaryOp::Add => test(self.arithmetic(Add, a, b)),
            BinaryOp::Subtract => test(self.arithmetic(Sub, a, b)),
            BinaryOp::Multiply => test(self.at(bits + u32::from(formula.bits(b)), Mul, a, b)),
            BinaryOp::Divide => divide(SignedDiv),
            BinaryOp::Remainder => divide(SignedRem),
            BinaryOp::BitAnd | BinaryOp::And => test(self.compare(And, a, b)),
            BinaryOp::BitOr | BinaryOp::Or => test(self.compare(Or, a, b)),
            BinaryOp::BitXor => test(self.compare(Xor, a, b)),
            BinaryOp::ShiftLeft => {
                shift(ShiftLeft, bits.max(8) + formula.value_of(b).map_or(128, |count| count.min(128) as u32))
            }
            BinaryOp::ShiftRight => shift(SignedShiftRight, bits.max(8)),
        }
    }

    fn integer_call(&self, builtin: Builtin, a: Node) -> Number {
        let formula = &self.formula;
        let a = self.resize(a, formula.bits(a).max(9));
        let (bits, zero) = (formula.bits(a), formula.constant(formula.bits(a), 0));
        let number = |node, has_value| Number { node, is_float: false, has_value };
        let log2 = |node| {
            self.resize(self.op(Sub, &[formula.constant(bits, u64::from(bits) - 1), self.op(LeadingZeros, &[node])]), 9)
        };
        let (is_positive, is_negative) = (self.op(SignedLess, &[zero, a]), self.op(SignedLess, &[a, zero]));
        let lowest_one = self.op(And, &[a, self.op(Sub, &[zero, a])]);
        match builtin {
            Builtin::Log2 => number(log2(a), is_positive),
            Builtin::IsPow2 => number(formula.all([is_positive, self.op(Equal, &[lowest_one, a])]), self.truth(true)),
            Builtin::TrailingZeros => number(log2(lowest_one), formula.any([is_positive, is_negative])),
            Builtin::CountOnes => number(self.resize(self.op(CountOnes, &[a]), 9), formula.not(is_negative)),
            Builtin::Abs => number(self.choose(is_negative, self.arithmetic(Sub, zero, a), a), self.truth(true)),
            Builtin::ToFloat => Number { is_float: true, ..number(self.op(SignedToFloat(64), &[a]), self.truth(true)) },
            _ => number(a, self.truth(false)),
        }
    }

    fn float_call(&self, builtin: Builtin, a: Node) -> Number {
        let formula = &self.formula;
        let float = |primitive| Number { node: self.op(primitive, &[a]), is_float: true, has_value: self.truth(true) };
        match builtin {
            Builtin::Log2 => float(Log2),
            Builtin::Exp2 => float(Exp2),
            Builtin::Sqrt => float(Sqrt),
            Builtin::Abs => float(FloatAbs),
            Builtin::Floor => float(Integral(Rounding::Down)),
            Builtin::IsPow2 => {
                let is_normal =
                    [(FloatLessEqual, self.double(f64::MIN_POSITIVE), a), (FloatLess, a, self.double(f64::INFINITY))];
                let has_no_fraction = self.op(Equal, &[self.op(UnsignedResize(52), &[a]), formula.constant(52, 0)]);
                let node = formula
                    .all(is_normal.map(|(test, a, b)| self.op(test, &[a, b])).into_iter().chain([has_no_fraction]));
                Number { node, is_float: false, has_value: self.truth(true) }
            }
            Builtin::ToInt => {
                let has_value = self.op(FloatLess, &[self.op(FloatAbs, &[a]), self.double((1u128 << 100) as f64)]);
                Number { node: self.op(FloatToSigned(102), &[a]), is_float: false, has_value }
            }
            _ => Number { has_value: self.truth(false), ..float(FloatAbs) },
        }
    }
}
