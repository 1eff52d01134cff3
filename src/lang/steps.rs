//! The syntax tree of the pass language. `pipeline` gives its names their meaning.

use super::Span;

/// A name or number, with its place.
#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PipelineSyntax {
    pub name: Word,
    pub doc: String,
    pub steps: Vec<StepSyntax>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepSyntax {
    /// A pass, a rule step or a pipeline.
    Call(Word, Vec<StepArgument>),
    Block(Vec<StepSyntax>),
    Fixpoint(Vec<StepSyntax>),
    Repeat(Word, Vec<StepSyntax>),
    /// `if changed { ... }`
    If(Word, Vec<StepSyntax>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepArgument {
    /// `name` is a group or a rule, or with `rule` the group of that rule.
    Rules {
        exclude: bool,
        name: Word,
        rule: Option<Word>,
    },
    Option(Word, Word),
}
