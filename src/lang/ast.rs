//! The syntax tree of a rule file.

use super::{Arrow, BinaryOp, SourceId, Span, StepSyntax, UnaryOp, Word};
use std::{iter::Peekable, ops::Range, vec::IntoIter};

#[derive(Clone, Copy, Debug)]
pub struct Name<'s> {
    pub text: &'s str,
    pub span: Span,
}

impl From<Name<'_>> for Word {
    fn from(name: Name) -> Self {
        Self { text: name.text.into(), span: name.span }
    }
}

#[derive(Debug)]
pub enum Item<'s> {
    Group(Name<'s>, Vec<Item<'s>>),
    /// The template's variables, a row of values for each instance, and its body.
    For(Vec<Name<'s>>, Vec<Vec<Syntax<'s>>>, Vec<Item<'s>>),
    Rule(Box<RuleSyntax<'s>>),
    Example(Box<ExampleSyntax<'s>>),
    Definition(Definition<'s>),
    Pipeline(Name<'s>, Vec<StepSyntax>),
    Target(TargetSyntax<'s>),
}

#[derive(Debug)]
pub struct RuleSyntax<'s> {
    pub span: Span,
    pub disabled: bool,
    pub name: Name<'s>,
    pub lhs: Syntax<'s>,
    pub arrow: Arrow,
    pub rhs: Syntax<'s>,
    pub clauses: Vec<Clause<'s>>,
}

#[derive(Debug)]
pub struct ExampleSyntax<'s> {
    pub span: Span,
    pub input: Syntax<'s>,
    /// `None` for `stays`.
    pub output: Option<Syntax<'s>>,
    pub clauses: Vec<Clause<'s>>,
}

#[derive(Clone, Debug)]
pub enum Clause<'s> {
    Needs(Vec<Name<'s>>),
    Sets(Vec<Name<'s>>),
    If(Syntax<'s>),
}

/// A `pattern`, `predicate` or `constant`. All three stand for their body, with the arguments put in.
#[derive(Debug)]
pub struct Definition<'s> {
    pub name: Name<'s>,
    /// Whether only its own file sees it.
    pub is_local: bool,
    pub params: Vec<Name<'s>>,
    pub body: Syntax<'s>,
}

#[derive(Debug)]
pub struct TargetSyntax<'s> {
    pub name: Name<'s>,
    pub base: Option<Name<'s>>,
    pub lines: Vec<TargetLine<'s>>,
}

#[derive(Debug)]
pub struct TargetLine<'s> {
    pub key: Name<'s>,
    pub price: Option<i128>,
    pub names: Vec<Name<'s>>,
}

/// A pattern or an expression.
#[derive(Clone, Debug)]
pub struct Syntax<'s> {
    pub span: Span,
    pub kind: Kind<'s>,
}

#[derive(Clone, Debug)]
pub enum Kind<'s> {
    Name(Name<'s>),
    Int(i128),
    Float(f64),
    /// `#c`
    Constant(Name<'s>),
    /// `{c + 1}`
    Computed(Box<Syntax<'s>>),
    Call(Name<'s>, Vec<Syntax<'s>>),
    /// `@name(...)`
    Intrinsic(Name<'s>, Vec<Syntax<'s>>),
    /// A term and its bit size.
    Sized(Box<[Syntax<'s>; 2]>),
    /// `v.xy`
    Lanes(Box<Syntax<'s>>, Name<'s>),
    /// `m = fmul(a, b)`
    Named(Name<'s>, Box<Syntax<'s>>),
    /// `x...`
    Each(Box<Syntax<'s>>),
    Unary(UnaryOp, Box<Syntax<'s>>),
    Binary(BinaryOp, Box<[Syntax<'s>; 2]>),
    /// `c ? a : b`
    Select(Box<[Syntax<'s>; 3]>),
}

/// An operand in a chain of binary operators.
pub struct Operand<'s> {
    pub syntax: Syntax<'s>,
    /// Unlike the span, it includes any parentheses.
    pub extent: Range<usize>,
}

impl<'s> Operand<'s> {
    /// Groups a chain by binding power, and otherwise from the left.
    pub fn chain(file: SourceId, first: Self, rest: Vec<(BinaryOp, Self)>) -> Syntax<'s> {
        first.extended(file, 0, &mut rest.into_iter().peekable()).syntax
    }

    /// Takes in the operations that bind more tightly than `power`.
    fn extended(mut self, file: SourceId, power: u8, rest: &mut Peekable<IntoIter<(BinaryOp, Self)>>) -> Self {
        while let Some((op, next)) = rest.next_if(|(op, _)| op.binding_power() > power) {
            let right = next.extended(file, op.binding_power(), rest);
            let extent = self.extent.start..right.extent.end;
            let kind = Kind::Binary(op, Box::new([self.syntax, right.syntax]));
            self = Self { syntax: Syntax { span: Span::new(file, extent.clone()), kind }, extent };
        }
        self
    }
}

impl BinaryOp {
    /// As in Rust: the bitwise operators bind more tightly than the comparisons.
    fn binding_power(self) -> u8 {
        use BinaryOp::*;
        match self {
            Or => 1,
            And => 2,
            Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual => 3,
            BitOr => 4,
            BitXor => 5,
            BitAnd => 6,
            ShiftLeft | ShiftRight => 7,
            Add | Subtract => 8,
            Multiply | Divide | Remainder => 9,
        }
    }
}

impl<'s> Kind<'s> {
    /// A size applies to a number with its sign, as in `-1@32`.
    pub fn unary(op: UnaryOp, operand: Syntax<'s>) -> Self {
        match operand.kind {
            Self::Sized(parts) => {
                let [term, size] = *parts;
                Self::Sized(Box::new([Syntax { span: term.span, kind: Self::Unary(op, Box::new(term)) }, size]))
            }
            _ => Self::Unary(op, Box::new(operand)),
        }
    }

    /// Turns the name of an opcode or intrinsic into a call of it.
    pub fn with_arguments(self, arguments: Vec<Syntax<'s>>) -> Self {
        match self {
            Self::Name(name) => Self::Call(name, arguments),
            Self::Intrinsic(name, _) => Self::Intrinsic(name, arguments),
            other => other,
        }
    }

    pub fn children_mut(&mut self) -> &mut [Syntax<'s>] {
        match self {
            Self::Name(_) | Self::Int(_) | Self::Float(_) | Self::Constant(_) => &mut [],
            Self::Call(_, arguments) | Self::Intrinsic(_, arguments) => arguments,
            Self::Sized(pair) | Self::Binary(_, pair) => &mut pair[..],
            Self::Select(three) => &mut three[..],
            Self::Computed(only)
            | Self::Lanes(only, _)
            | Self::Named(_, only)
            | Self::Each(only)
            | Self::Unary(_, only) => std::slice::from_mut(only),
        }
    }
}
