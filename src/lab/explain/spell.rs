//! Spells code and conditions as the rule language would.

use super::nearest::Lane;
use crate::ir::{BaseType, Function, Op, Value, sign_extend};
use crate::lang::{BinaryOp, Builtin, Expr, Fact, Rule, UnaryOp};
use crate::semantics::float_value;
use indexmap::IndexSet;

/// What sort of instruction gives a value.
pub fn kind_of(func: &Function, value: Value) -> String {
    match func[value].op {
        Op::Alu(op) => op.to_string(),
        Op::Intrinsic(op, _) => format!("@{op}"),
        Op::Const(_) | Op::ConstLanes(_) => "load_const".into(),
        Op::Undef => "undef".into(),
        Op::Phi => "phi".into(),
        Op::Deref(_) => "deref".into(),
        Op::Tex(_) => "tex".into(),
        Op::Call(_) | Op::UnknownAlu(_) | Op::UnknownIntrinsic(..) => "unknown".into(),
    }
}

pub fn constant(pattern: u64, bits: u8, ty: BaseType) -> String {
    match ty {
        _ if bits == 1 => (pattern == 1).to_string(),
        BaseType::Float if bits == 64 => format!("{:?}", float_value(pattern, bits)),
        BaseType::Float => format!("{:?}", float_value(pattern, bits) as f32),
        BaseType::Uint if pattern > u8::MAX.into() => format!("{pattern:#x}"),
        BaseType::Uint => pattern.to_string(),
        _ => sign_extend(pattern, bits).to_string(),
    }
}

/// The first lane of an instruction, down to a depth. The values below that are `v1`, `v2` and so on.
pub fn code(func: &Function, root: Value, depth: usize) -> String {
    fn term(func: &Function, at: Lane, depth: usize, leaves: &mut IndexSet<Lane>) -> String {
        let Some(op) = func[at.value].alu().filter(|_| depth > 0) else {
            return format!("v{}", leaves.insert_full(at).0 + 1);
        };
        let operands = op.info().sources.iter().enumerate().map(|(index, ty)| {
            let operand = at.source(func, index).past_copies(func);
            match operand.constant(func) {
                Some(pattern) => constant(pattern, func[operand.value].shape.bits, ty.base),
                None => term(func, operand, depth - 1, leaves),
            }
        });
        format!("{op}({})", operands.collect::<Vec<_>>().join(", "))
    }
    match func[root].alu() {
        Some(_) => term(func, Lane { value: root, lane: 0 }, depth.max(1), &mut IndexSet::new()),
        None => kind_of(func, root),
    }
}

/// With any named predicates and constants written out.
pub fn expression(rule: &Rule, expr: &Expr) -> String {
    let nested = |inner: &Expr| match inner {
        Expr::Binary(..) | Expr::Select(_) => format!("({})", expression(rule, inner)),
        _ => expression(rule, inner),
    };
    fn name_in<T: PartialEq>(table: &[(&'static str, T)], item: &T) -> &'static str {
        table.iter().find(|(_, other)| other == item).map_or("?", |(name, _)| name)
    }
    match expr {
        Expr::Int(value) => value.to_string(),
        Expr::Float(value) => format!("{value:?}"),
        Expr::Bool(value) => value.to_string(),
        Expr::Constant(binding, _) => rule.bindings[*binding].name.to_string(),
        Expr::Size(size) => {
            let sized = rule.bindings.items().iter().find(|binding| binding.size == *size);
            format!("bits({})", sized.map_or("_", |binding| &binding.name))
        }
        Expr::Fact(fact, binding) => format!("{}({})", name_in(&Fact::NAMED, fact), rule.bindings[*binding].name),
        Expr::BitsRead => "bits_read()".into(),
        Expr::HasFeature(name) => format!("has({name})"),
        Expr::HasOpcode(op) => format!("has({op})"),
        Expr::Unary(UnaryOp::Negate, only) => format!("-{}", nested(only)),
        Expr::Unary(UnaryOp::Not, only) => format!("!{}", nested(only)),
        Expr::Unary(UnaryOp::BitNot, only) => format!("~{}", nested(only)),
        Expr::Binary(op, pair) => format!("{} {} {}", nested(&pair[0]), symbol(*op), nested(&pair[1])),
        Expr::Select(three) => format!("{} ? {} : {}", nested(&three[0]), nested(&three[1]), nested(&three[2])),
        Expr::Call(function, arguments) => {
            let arguments: Vec<_> = arguments.iter().map(|argument| expression(rule, argument)).collect();
            format!("{}({})", name_in(&Builtin::NAMED, function), arguments.join(", "))
        }
    }
}

fn symbol(op: BinaryOp) -> &'static str {
    use BinaryOp::*;
    match op {
        Or => "||",
        And => "&&",
        Equal => "==",
        NotEqual => "!=",
        Less => "<",
        LessEqual => "<=",
        Greater => ">",
        GreaterEqual => ">=",
        BitOr => "|",
        BitXor => "^",
        BitAnd => "&",
        ShiftLeft => "<<",
        ShiftRight => ">>",
        Add => "+",
        Subtract => "-",
        Multiply => "*",
        Divide => "/",
        Remainder => "%",
    }
}
