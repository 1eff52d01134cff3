//! Runs the parser, and words its errors.

use super::ast::Item;
use super::lexer::Token;
use super::{Problem, SourceId, Span, StepSyntax, did_you_mean};
use lalrpop_util::{ErrorRecovery, ParseError, lalrpop_mod};
use logos::Logos;

lalrpop_mod!(
    #[allow(clippy::all, unreachable_code)]
    #[rustfmt::skip]
    rules
);

/// These two bound the depth of the syntax tree, and so of every recursion over it.
const MAX_NESTING: usize = 64;
const MAX_STATEMENT_OPERATORS: usize = 500;
/// Four times the longest of Mesa's rules.
const MAX_STATEMENT_TOKENS: usize = 4096;

type Tokens<'s> = Vec<(usize, Token<'s>, usize)>;
type Failure<'s> = ParseError<usize, Token<'s>, !>;
type Recovered<'s> = Vec<ErrorRecovery<usize, Token<'s>, !>>;

/// The items of a file, as far as they can be read.
pub fn parse_file<'s>(source: SourceId, text: &'s str, problems: &mut Vec<Problem>) -> Vec<Item<'s>> {
    parse(source, text, problems, |tokens, recovered| rules::FileParser::new().parse(source, recovered, tokens))
}

/// Reads pass-language text, such as the argument of `--passes`.
pub fn parse_steps(source: SourceId, text: &str, problems: &mut Vec<Problem>) -> Vec<StepSyntax> {
    parse(source, text, problems, |tokens, recovered| rules::StepsParser::new().parse(source, recovered, tokens))
}

fn parse<'s, T>(
    source: SourceId,
    text: &'s str,
    problems: &mut Vec<Problem>,
    parser: impl FnOnce(Tokens<'s>, &mut Recovered<'s>) -> Result<Vec<T>, Failure<'s>>,
) -> Vec<T> {
    let mut recovered = Vec::new();
    let outcome = tokenize(source, text).map(|tokens| parser(tokens, &mut recovered));
    problems.extend(recovered.into_iter().map(|recovery| describe(source, text, recovery.error)));
    outcome.and_then(|parsed| parsed.map_err(|failure| describe(source, text, failure))).unwrap_or_else(|problem| {
        problems.push(problem);
        Vec::new()
    })
}

fn tokenize(source: SourceId, text: &str) -> Result<Tokens<'_>, Problem> {
    if text.contains('\0') {
        let message = "this file is not UTF-8 text; if it is UTF-16, save it as UTF-8";
        return Err(Problem::new(Span::new(source, 0..0), message));
    }
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let (mut nesting, mut statement_tokens, mut operators) = (0usize, 0, 0);
    for (token, range) in Token::lexer(text).spanned().filter(|(token, _)| *token != Ok(Token::Blank)) {
        if token.is_err() && text[range.start..].starts_with("/*") {
            return Err(Problem::new(Span::new(source, range.start..range.start + 2), "this comment is never closed"));
        }
        let token = token.unwrap_or(Token::Invalid);
        if let (Token::Pattern | Token::Predicate | Token::Constant, Some((_, last @ Token::Name("local"), _))) =
            (token, tokens.last_mut())
        {
            *last = Token::Local;
        }
        statement_tokens += 1;
        match token {
            Token::LeftParen | Token::LeftBrace => nesting += 1,
            Token::RightParen | Token::RightBrace => nesting = nesting.saturating_sub(1),
            Token::Semicolon => (statement_tokens, operators) = (0, 0),
            Token::Name(_) | Token::Quoted(_) | Token::Int(_) | Token::Float(_) => {}
            Token::Comma | Token::At | Token::Hash => {}
            _ => operators += 1,
        }
        if nesting > MAX_NESTING {
            return Err(Problem::new(Span::new(source, range), format!("brackets nest more than {MAX_NESTING} deep")));
        }
        if statement_tokens > MAX_STATEMENT_TOKENS || operators > MAX_STATEMENT_OPERATORS {
            let message = format!(
                "a statement has more than {MAX_STATEMENT_TOKENS} tokens or {MAX_STATEMENT_OPERATORS} operators"
            );
            return Err(Problem::new(Span::new(source, range), message));
        }
        tokens.push((range.start, token, text.ceil_char_boundary(range.end)));
    }
    Ok(tokens)
}

fn describe(source: SourceId, text: &str, failure: Failure) -> Problem {
    let (range, expected) = match failure {
        ParseError::UnrecognizedToken { token: (start, _, end), expected } => (start..end, expected),
        ParseError::ExtraToken { token: (start, _, end) } => (start..end, Vec::new()),
        ParseError::UnrecognizedEof { location, expected } => (location..location, expected),
        ParseError::InvalidToken { location } => (location..location, Vec::new()),
    };
    let range = text.floor_char_boundary(range.start)..range.end;
    let found = &text[range.clone()];
    let message = if found.is_empty() { "the text ends too early".into() } else { format!("unexpected `{found}`") };
    let mut problem = Problem::new(Span::new(source, range), message);
    let expected: Vec<&str> = expected.iter().map(|name| name.trim_matches('"')).collect();
    let keywords = || expected.iter().filter_map(|name| name.strip_circumfix('`', '`'));
    // Where a name can stand so can any keyword, and listing them, or every operator, would hide what is missing.
    let is_operator =
        |name: &str| !name.starts_with(['a', '`']) && !["(", ")", "{", "}", ",", ";", ":", "=>", "<=>"].contains(&name);
    let any_name = expected.contains(&"a quoted name") && expected.contains(&"`in`");
    let shown: Vec<String> = expected
        .iter()
        .filter(|name| !(any_name && name.starts_with('`')) && (expected.len() < 6 || !is_operator(name)))
        .map(|name| if name.starts_with(['a', '`']) { name.to_string() } else { format!("`{name}`") })
        .collect();
    if let Some((last, others)) = shown.split_last() {
        let others = if others.is_empty() { String::new() } else { others.join(", ") + " or " };
        problem = problem.note(format!("expected {others}{last}"));
    }
    problem.notes.extend(did_you_mean(found, keywords()).filter(|_| found.len() > 2));
    problem
}

/// The `///` comment on the lines just above a byte of the text.
pub fn doc_comment(text: &str, offset: usize) -> String {
    let Some(above) = text[..offset].trim_end_matches([' ', '\t']).strip_suffix('\n') else { return String::new() };
    let mut lines: Vec<&str> = above
        .rsplit('\n')
        .map_while(|line| line.trim_start_matches('\u{feff}').trim().strip_prefix("///"))
        .map(str::trim)
        .collect();
    lines.reverse();
    lines.join(" ")
}
