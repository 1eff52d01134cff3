//! Splits text into tokens.

use logos::{Lexer, Logos};

#[derive(Clone, Copy, Debug, PartialEq, Logos)]
#[rustfmt::skip]
pub enum Token<'s> {
    #[regex("[A-Za-z_][A-Za-z0-9_]*")] Name(&'s str),
    #[token("\"", quoted)] Quoted(&'s str),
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

    /// Spaces or a comment. Functions find their ends, since the generated lexer can use stack for each character.
    #[regex(r"[\s\u{feff}]", |lexer| skip_until(lexer, |c| !c.is_whitespace()))]
    #[token("//", |lexer| skip_until(lexer, |c| c == '\n' || c == '\r'))]
    #[token("/*", block_comment)] Blank,

    /// `local` before a definition. Elsewhere it is a name, so the lexer itself never gives this.
    Local,
    /// Text that is no token. The parser reports it, and carries on after the next `;`.
    Invalid,
}

fn skip_until<'s>(lexer: &mut Lexer<'s, Token<'s>>, is_end: impl Fn(char) -> bool) {
    let rest = lexer.remainder();
    lexer.bump(rest.find(is_end).unwrap_or(rest.len()));
}

/// One that is never closed takes the rest of the text with it.
fn block_comment<'s>(lexer: &mut Lexer<'s, Token<'s>>) -> Option<()> {
    let end = lexer.remainder().find("*/");
    lexer.bump(end.map_or(lexer.remainder().len(), |end| end + 2));
    end.map(drop)
}

fn quoted<'s>(lexer: &mut Lexer<'s, Token<'s>>) -> Option<&'s str> {
    skip_until(lexer, |c| matches!(c, '"' | '\n' | '\r'));
    let name = &lexer.slice()[1..];
    lexer.remainder().starts_with('"').then(|| lexer.bump(1)).map(|()| name)
}

fn integer<'s>(lexer: &Lexer<'s, Token<'s>>, prefix: usize, radix: u32) -> Option<i128> {
    i128::from_str_radix(&lexer.slice()[prefix..].replace('_', ""), radix).ok()
}

/// A name as the language spells it: in quotes, unless it is one plain word.
pub fn spelling(name: &str) -> String {
    if Token::lexer(name).next() == Some(Ok(Token::Name(name))) { name.into() } else { format!("\"{name}\"") }
}
