//! The language of rules, pipelines and targets. `docs/language.md` is its reference.
//!
//! Text is parsed, templates and definitions are expanded, and each rule is checked into a [`Rule`], whose sizes
//! and types are all worked out. A [`Library`] holds the result.

mod ast;
mod check;
mod declare;
mod errors;
mod eval;
mod expand;
mod expr;
mod instantiate;
mod lexer;
mod library;
mod parse;
mod print;
mod rule;
mod source;
mod steps;
mod target;

pub use check::{conversion_family, free_sizes, is_untyped};
pub use errors::{Errors, Problem, did_you_mean};
pub use eval::{Environment, Scalar};
pub use expr::{BinaryOp, Builtin, Expr, Fact, Reading, ScalarType, UnaryOp};
pub use lexer::spelling;
pub use library::Library;
pub use parse::parse_steps;
pub use rule::{
    Arrow, Binding, BindingId, BitSizes, Example, Freedoms, Literal, MAX_PATTERN_TERMS, PhiView, Rule, RuleId, SizeVar,
    Term, TermKind,
};
pub use source::{Source, SourceId, Sources, Span};
pub use steps::{PipelineSyntax, StepArgument, StepSyntax, Word};
