//! Gates: the C expressions over a driver's options that turn an entry on. Each option is a feature of the target.

use super::Reason;
use crate::ir::AluOp;
use crate::lang::{BinaryOp, Expr, UnaryOp};
use logos::Logos;

/// The options that are sets of flags, and what the features of their flags start with in place of `nir_lower_`.
const FLAG_SETS: [(&str, &str); 2] =
    [("lower_int64_options", "lower_int64_"), ("lower_doubles_options", "lower_doubles_")];
/// Twenty times Mesa's longest gate. It bounds the parser's recursion.
const MAX_TOKENS: usize = 500;

/// The gate under which Mesa drops an `fcanonicalize`. The engine makes that test for every rule.
pub fn unless_flushing(bits: u8) -> String {
    format!("!nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, {bits})")
}

/// A condition as C, if it asks only for features.
pub fn to_c(condition: &Expr) -> Option<String> {
    let operand = |inner: &Expr| {
        to_c(inner).map(|text| if matches!(inner, Expr::Binary(..)) { format!("({text})") } else { text })
    };
    Some(match condition {
        Expr::HasFeature(name) => {
            let flag = FLAG_SETS.iter().find_map(|(option, prefix)| Some((option, name.strip_prefix(prefix)?)));
            flag.map_or(format!("options->{name}"), |(option, flag)| format!("(options->{option} & nir_lower_{flag})"))
        }
        Expr::Unary(UnaryOp::Not, only) => format!("!{}", operand(only)?),
        Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), pair) => {
            format!("{} {} {}", operand(&pair[0])?, op.symbol(), operand(&pair[1])?)
        }
        _ => return None,
    })
}

pub fn from_c(text: &str) -> Result<Expr, Reason> {
    if text.contains("info->") {
        return Err("its gate asks for the shader's stage or float mode, which no condition can".into());
    }
    let tokens: Option<Vec<_>> = Token::lexer(text).map(Result::ok).collect();
    let whole = tokens.filter(|tokens| tokens.len() <= MAX_TOKENS).and_then(|tokens| {
        let mut parser = Parser(&tokens);
        parser.binary(0).filter(|_| parser.0.is_empty())?.truth()
    });
    whole.ok_or_else(|| "its gate is not understood".into())
}

#[derive(Clone, Copy, PartialEq, Logos)]
#[logos(skip r"\s+")]
enum Token<'s> {
    #[regex("options->[A-Za-z_][A-Za-z0-9_]*", |lexer| &lexer.slice()["options->".len()..])]
    Option(&'s str),
    #[regex("nir_lower_[A-Za-z0-9_]+", |lexer| &lexer.slice()["nir_lower_".len()..])]
    Flag(&'s str),
    #[regex(r"true|false|0|\(|\)|!|&&?|\|\|?|[=!]=")]
    Symbol(&'s str),
}

/// The value of part of a gate.
enum Operand<'s> {
    Truth(Expr),
    /// An option that is a set of flags, as the prefix of its features.
    Set(&'static str),
    Flags(Vec<&'s str>),
    /// Some flags of such an option.
    Masked(&'static str, Vec<&'s str>),
}

impl Operand<'_> {
    fn truth(self) -> Option<Expr> {
        match self {
            Self::Truth(test) => Some(test),
            Self::Masked(set, flags) => flags.iter().map(|flag| has(set, flag)).reduce(|a, b| join(BinaryOp::Or, a, b)),
            Self::Set(_) | Self::Flags(_) => None,
        }
    }
}

fn has(prefix: &str, name: &str) -> Expr {
    Expr::HasFeature(format!("{prefix}{name}").into())
}

fn join(op: BinaryOp, a: Expr, b: Expr) -> Expr {
    Expr::Binary(op, Box::new([a, b]))
}

fn not(test: Expr) -> Expr {
    if let Expr::Bool(value) = test { Expr::Bool(!value) } else { Expr::Unary(UnaryOp::Not, Box::new(test)) }
}

/// C's binary operators, from the loosest.
const LEVELS: [&[&str]; 5] = [&["||"], &["&&"], &["|"], &["&"], &["==", "!="]];

struct Parser<'t, 's>(&'t [Token<'s>]);

impl<'s> Parser<'_, 's> {
    fn take(&mut self, symbols: &[&'static str]) -> Option<&'static str> {
        let symbol = symbols.iter().find(|&&symbol| self.0.first() == Some(&Token::Symbol(symbol)))?;
        self.0 = &self.0[1..];
        Some(symbol)
    }

    fn binary(&mut self, level: usize) -> Option<Operand<'s>> {
        let Some(symbols) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(symbol) = self.take(symbols) {
            left = apply(symbol, left, self.binary(level + 1)?)?;
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Operand<'s>> {
        Some(match *self.0.split_off_first()? {
            Token::Symbol("!") => Operand::Truth(not(self.unary()?.truth()?)),
            Token::Symbol("(") => self.binary(0).filter(|_| self.take(&[")"]).is_some())?,
            Token::Symbol("0") => Operand::Flags(Vec::new()),
            Token::Symbol(word) => Operand::Truth(Expr::Bool(word.parse().ok()?)),
            Token::Flag(flag) => Operand::Flags(vec![flag]),
            Token::Option(name) => match FLAG_SETS.iter().find(|(option, _)| *option == name) {
                Some((_, prefix)) => Operand::Set(prefix),
                // `has` would take it for the opcode.
                None if AluOp::from_name(name).is_some() => return None,
                None => Operand::Truth(has("", name)),
            },
        })
    }
}

fn apply<'s>(symbol: &str, left: Operand<'s>, right: Operand<'s>) -> Option<Operand<'s>> {
    use Operand::*;
    Some(match (symbol, left, right) {
        ("|", Flags(a), Flags(b)) => Flags([a, b].concat()),
        ("&", Set(set), Flags(flags)) => Masked(set, flags),
        ("!=", masked @ Masked(..), Flags(none)) if none.is_empty() => Truth(masked.truth()?),
        ("==", Masked(set, mask), Flags(wanted)) if wanted.iter().all(|flag| mask.contains(flag)) => {
            let tests =
                mask.iter().map(|flag| if wanted.contains(flag) { has(set, flag) } else { not(has(set, flag)) });
            Truth(tests.reduce(|a, b| join(BinaryOp::And, a, b))?)
        }
        ("&", Truth(a), Truth(b)) => Truth(join(BinaryOp::And, a, b)),
        ("&&", a, b) => Truth(join(BinaryOp::And, a.truth()?, b.truth()?)),
        ("||", a, b) => Truth(join(BinaryOp::Or, a.truth()?, b.truth()?)),
        _ => return None,
    })
}
