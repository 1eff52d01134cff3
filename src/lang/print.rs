//! Writes a checked expression back as text that parses again.

use super::check::READINGS;
use super::{BinaryOp, Binding, BindingId, Builtin, Expr, Fact, Literal, UnaryOp};
use crate::ir::Table;
use std::fmt;

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            // A large number is nearly always a mask.
            Self::Int(value @ 255..) => write!(f, "{value:#x}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) if value.is_nan() => f.write_str("nan"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Or => "||",
            Self::And => "&&",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::BitAnd => "&",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }
}

fn name_in<T: PartialEq>(table: &[(&'static str, T)], item: &T) -> Option<&'static str> {
    table.iter().find(|(_, other)| other == item).map(|&(name, _)| name)
}

impl Expr {
    /// The text of the expression, with its definitions written out. Equal expressions have equal text.
    pub fn text(&self, bindings: &Table<BindingId, Binding>) -> String {
        let operand = |inner: &Expr| match (self, inner) {
            (Self::Binary(outer @ (BinaryOp::And | BinaryOp::Or), _), Self::Binary(op, _))
                if op == outer || !matches!(op, BinaryOp::And | BinaryOp::Or) =>
            {
                inner.text(bindings)
            }
            (_, Self::Binary(..) | Self::Select(_)) => format!("({})", inner.text(bindings)),
            _ => inner.text(bindings),
        };
        let call = |function: Option<&str>, arguments: &str| {
            function.map_or_else(|| arguments.into(), |function| format!("{function}({arguments})"))
        };
        match self {
            Self::Int(value) => Literal::Int(*value).to_string(),
            Self::Float(value) => Literal::Float(*value).to_string(),
            Self::Bool(value) => value.to_string(),
            Self::Constant(binding, reading) => call(name_in(&READINGS, reading), &bindings[*binding].name),
            Self::Size(size) => {
                let sized = bindings.items().iter().find(|binding| binding.size == *size);
                format!("bits({})", sized.map_or("_", |binding| &binding.name))
            }
            Self::Fact(fact, binding) => call(name_in(&Fact::NAMED, fact), &bindings[*binding].name),
            Self::BitsRead => "bits_read()".into(),
            Self::HasFeature(name) => format!("has({name})"),
            Self::HasOpcode(op) => format!("has({op})"),
            Self::Unary(UnaryOp::Negate, only) => format!("-{}", operand(only)),
            Self::Unary(UnaryOp::Not, only) => format!("!{}", operand(only)),
            Self::Unary(UnaryOp::BitNot, only) => format!("~{}", operand(only)),
            Self::Binary(op, pair) => format!("{} {} {}", operand(&pair[0]), op.symbol(), operand(&pair[1])),
            Self::Select(parts) => format!("{} ? {} : {}", operand(&parts[0]), operand(&parts[1]), operand(&parts[2])),
            Self::Call(builtin, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(|argument| argument.text(bindings)).collect();
                call(name_in(&Builtin::NAMED, builtin), &arguments.join(", "))
            }
        }
    }
}
