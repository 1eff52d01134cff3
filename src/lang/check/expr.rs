//! Checks conditions and computed constants.

use super::term::{float_sizes, literal};
use super::{Checked, Checker};
use crate::ir::{AluOp, BaseType};
use crate::lang::ast::{Kind, Name, Syntax};
use crate::lang::{BinaryOp, BindingId, Builtin, Expr, Fact, Literal, Problem, Reading, ScalarType, Span, UnaryOp};
use ScalarType::{Bool, Float, Int};

type Typed = (Expr, ScalarType);

pub const READINGS: [(&str, Reading); 3] =
    [("signed", Reading::Signed), ("unsigned", Reading::Unsigned), ("float", Reading::Float)];

fn named<T: Copy>(table: &[(&str, T)], name: &Name) -> Option<T> {
    table.iter().find(|(text, _)| *text == name.text).map(|&(_, item)| item)
}

/// Makes an expression one of type `wanted`. Only an integer converts, to a float.
fn convert((expr, ty): Typed, wanted: ScalarType, span: Span) -> Checked<Expr> {
    let describe = |ty| match ty {
        Int => "an integer",
        Float => "a float",
        Bool => "true or false",
    };
    match (expr, ty, wanted) {
        (expr, ..) if ty == wanted => Ok(expr),
        (Expr::Int(value), Int, Float) => Ok(Expr::Float(value as f64)),
        (expr, Int, Float) => Ok(Expr::Call(Builtin::ToFloat, vec![expr])),
        _ => Err(Problem::new(
            span,
            format!("mismatched types: this is {}, where {} is needed", describe(ty), describe(wanted)),
        )),
    }
}

impl Checker {
    pub(super) fn expr_of(&mut self, syntax: &Syntax, wanted: ScalarType) -> Checked<Expr> {
        convert(self.expr(syntax)?, wanted, syntax.span)
    }

    pub(super) fn expr(&mut self, syntax: &Syntax) -> Checked<Typed> {
        Ok(match &syntax.kind {
            _ if let Some(value) = literal(syntax) => match value {
                Literal::Int(value) => (Expr::Int(value), Int),
                Literal::Float(value) => (Expr::Float(value), Float),
            },
            Kind::Name(Name { text: text @ ("true" | "false"), .. }) => (Expr::Bool(*text == "true"), Bool),
            Kind::Name(_) | Kind::Constant(_) => self.constant(syntax, None)?,
            Kind::Computed(inner) => self.expr(inner)?,
            Kind::Call(name, arguments) => self.function(name, arguments, syntax.span)?,
            Kind::Unary(op, operand) => {
                let (expr, ty) = match op {
                    UnaryOp::Negate => self.number(operand)?,
                    UnaryOp::Not => (self.expr_of(operand, Bool)?, Bool),
                    UnaryOp::BitNot => (self.expr_of(operand, Int)?, Int),
                };
                (Expr::Unary(*op, Box::new(expr)), ty)
            }
            Kind::Binary(op, pair) => {
                use BinaryOp::*;
                let [a, b] = &**pair;
                let (operands, ty) = match op {
                    Or | And => ([self.expr_of(a, Bool)?, self.expr_of(b, Bool)?], Bool),
                    Equal | NotEqual => (self.alike(a, b, Self::expr)?.0, Bool),
                    Less | LessEqual | Greater | GreaterEqual => (self.alike(a, b, Self::number)?.0, Bool),
                    Add | Subtract | Multiply | Divide => self.alike(a, b, Self::number)?,
                    BitOr | BitXor | BitAnd | ShiftLeft | ShiftRight | Remainder => {
                        ([self.expr_of(a, Int)?, self.expr_of(b, Int)?], Int)
                    }
                };
                (Expr::Binary(*op, Box::new(operands)), ty)
            }
            Kind::Select(parts) => {
                let condition = self.expr_of(&parts[0], Bool)?;
                let ([a, b], ty) = self.alike(&parts[1], &parts[2], Self::expr)?;
                (Expr::Select(Box::new([condition, a, b])), ty)
            }
            _ => return Err(Problem::new(syntax.span, "this can be part of a pattern, but not of an expression")),
        })
    }

    fn number(&mut self, syntax: &Syntax) -> Checked<Typed> {
        let (expr, ty) = self.expr(syntax)?;
        let wanted = if ty == Bool { Int } else { ty };
        Ok((convert((expr, ty), wanted, syntax.span)?, wanted))
    }

    /// Two expressions brought to one type.
    fn alike(
        &mut self,
        a: &Syntax,
        b: &Syntax,
        check: fn(&mut Self, &Syntax) -> Checked<Typed>,
    ) -> Checked<([Expr; 2], ScalarType)> {
        let (first, second) = (check(self, a)?, check(self, b)?);
        let ty = if second.1 == Float { Float } else { first.1 };
        Ok(([convert(first, ty, a.span)?, convert(second, ty, b.span)?], ty))
    }

    fn variable_argument(&self, syntax: &Syntax) -> Checked<BindingId> {
        match &syntax.kind {
            Kind::Name(name) | Kind::Constant(name) => self.bound(name),
            _ => Err(Problem::new(syntax.span, "expected a variable of the rule")),
        }
    }

    fn constant(&mut self, syntax: &Syntax, reading: Option<Reading>) -> Checked<Typed> {
        let id = self.variable_argument(syntax)?;
        let binding = &self.bindings[id];
        if !binding.is_constant {
            let problem = Problem::new(
                syntax.span,
                format!("`{}` has no value here, as it need not be a constant", binding.name),
            );
            return Err(
                problem.note(format!("match it as `#{0}`, or ask for a fact such as `upper({0})`", binding.name))
            );
        }
        let reading = reading.unwrap_or(match binding.ty {
            BaseType::Float => Reading::Float,
            BaseType::Bool => Reading::Bool,
            _ if self.sizes.allowed(binding.size).single() == Some(1) => Reading::Bool,
            BaseType::Int => Reading::Signed,
            BaseType::Uint => Reading::Unsigned,
        });
        let ty = match reading {
            Reading::Float => self.sizes.restrict(binding.size, float_sizes(), syntax.span).map(|()| Float)?,
            Reading::Bool => Bool,
            Reading::Signed | Reading::Unsigned => Int,
        };
        Ok((Expr::Constant(id, reading), ty))
    }

    fn function(&mut self, name: &Name, arguments: &[Syntax], span: Span) -> Checked<Typed> {
        let (builtin, fact, reading) =
            (named(&Builtin::NAMED, name), named(&Fact::NAMED, name), named(&READINGS, name));
        let wanted = match (name.text, builtin) {
            ("bits_read", _) => 0,
            (_, Some(Builtin::Min | Builtin::Max)) => 2,
            ("bits" | "has", _) | (_, Some(_)) => 1,
            _ if fact.is_some() || reading.is_some() => 1,
            _ => {
                let known = Builtin::NAMED.map(|(text, _)| text).into_iter().chain(Fact::NAMED.map(|(text, _)| text));
                let known = known.chain(READINGS.map(|(text, _)| text)).chain(["bits", "bits_read", "has"]);
                return Err(Problem::unknown(name.span, "function or predicate", name.text, known));
            }
        };
        if arguments.len() != wanted {
            return Err(Problem::new(
                span,
                format!("`{}` takes {wanted} arguments, but has {}", name.text, arguments.len()),
            ));
        }
        Ok(match (builtin, fact, arguments) {
            (_, _, []) => (Expr::BitsRead, Int),
            (Some(builtin), ..) => self.builtin(builtin, arguments)?,
            (_, Some(fact), [argument, ..]) => {
                let binding = self.variable_argument(argument)?;
                if fact.is_about_float() {
                    self.sizes.restrict(self.bindings[binding].size, float_sizes(), argument.span)?;
                }
                (Expr::Fact(fact, binding), fact.result())
            }
            (.., [argument, ..]) if reading.is_some() => self.constant(argument, reading)?,
            (.., [argument, ..]) if name.text == "bits" => {
                (Expr::Size(self.bindings[self.variable_argument(argument)?].size), Int)
            }
            (.., [Syntax { kind: Kind::Name(feature), .. }, ..]) => (
                AluOp::from_name(feature.text).map_or_else(|| Expr::HasFeature(feature.text.into()), Expr::HasOpcode),
                Bool,
            ),
            _ => return Err(Problem::new(span, "`has` takes the name of an opcode or of a feature of the target")),
        })
    }

    fn builtin(&mut self, builtin: Builtin, arguments: &[Syntax]) -> Checked<Typed> {
        use Builtin::*;
        let first = &arguments[0];
        let (operands, ty) = match builtin {
            Min | Max => self.alike(first, &arguments[1], Self::number).map(|(pair, ty)| (pair.into(), ty))?,
            Log2 | Abs => self.number(first).map(|(expr, ty)| (vec![expr], ty))?,
            IsPow2 => (vec![self.number(first)?.0], Bool),
            TrailingZeros | CountOnes => (vec![self.expr_of(first, Int)?], Int),
            Floor | Sqrt | Exp2 => (vec![self.expr_of(first, Float)?], Float),
            ToFloat => (vec![self.expr_of(first, Int)?], Float),
            ToInt => (vec![self.expr_of(first, Float)?], Int),
        };
        Ok((Expr::Call(builtin, operands), ty))
    }
}
