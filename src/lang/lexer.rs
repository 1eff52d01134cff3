//! Splits text into tokens.

use logos::{Lexer, Logos};

#[derive(Clone, Copy, Debug, PartialEq, Logos)]
#[logos(skip r"[\s\u{feff}]+", skip r"//[^\n\r]*", skip r"/\*([^*]|\*+[^*/])*\*+/")]
#[rustfmt::skip]
pub enum Token<'s> {
    #[regex("[A-Za-z_][A-Za-z0-9_]*")] Name(&'s str),
    #[regex(r#""[^"\n\r]*""#, |lexer| lexer.slice().trim_matches('"'))] Quoted(&'s str),
    #[regex("[0-9][0-9_]*", |lexer| integer(lexer, 0, 10))]
    #[regex("0[xX][0-9a-fA-F_]+", |lexer| integer(lexer, 2, 16))]
    #[regex("0b[01_]+", |lexer| integer(lexer, 2, 2))] Int(i128),
    #[regex(r"[0-9]+(\.[0-9]+([eE][-+]?[0-9]+)?|[eE][-+]?[0-9]+)", |lexer| lexer.slice().parse().ok())] Float(f64),

    #[token("group")] Group,
    #[token("rule")] Rule,
    #[token("disabled")] Disabled,
    #[token("for")] For,
    #[token("in")] In,
    #[token("example")] Example,
    #[token("stays")] Stays,
    #[token("pattern")] Pattern,
    #[token("predicate")] Predicate,
    #[token("constant")] Constant,
    #[token("pipeline")] Pipeline,
    #[token("target")] Target,
    #[token("needs")] Needs,
    #[token("sets")] Sets,
    #[token("if")] If,
    #[token("fixpoint")] Fixpoint,
    #[token("repeat")] Repeat,

    #[token("(")] LeftParen,
    #[token(")")] RightParen,
    #[token("{")] LeftBrace,
    #[token("}")] RightBrace,
    #[token(",")] Comma,
    #[token(";")] Semicolon,
    #[token(":")] Colon,
    #[token(".")] Dot,
    #[token("...")] Ellipsis,
    #[token("@")] At,
    #[token("#")] Hash,
    #[token("?")] Question,
    #[token("=")] Assign,
    #[token("=>")] OneWay,
    #[token("~>")] Explore,
    #[token("<=>")] BothWays,
    #[token("||")] OrOr,
    #[token("&&")] AndAnd,
    #[token("==")] Equal,
    #[token("!=")] NotEqual,
    #[token("<")] Less,
    #[token("<=")] LessEqual,
    #[token(">")] Greater,
    #[token(">=")] GreaterEqual,
    #[token("|")] Or,
    #[token("^")] Xor,
    #[token("&")] And,
    #[token("<<")] ShiftLeft,
    #[token(">>")] ShiftRight,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("%")] Percent,
    #[token("!")] Not,
    #[token("~")] Tilde,

    /// Text that is no token. The parser reports it, and carries on after the next `;`.
    Invalid,
}

fn integer<'s>(lexer: &Lexer<'s, Token<'s>>, prefix: usize, radix: u32) -> Option<i128> {
    i128::from_str_radix(&lexer.slice()[prefix..].replace('_', ""), radix).ok()
}

/// A name as the language spells it: in quotes, unless it is one plain word.
pub fn spelling(name: &str) -> String {
    if Token::lexer(name).next() == Some(Ok(Token::Name(name))) { name.into() } else { format!("\"{name}\"") }
}
