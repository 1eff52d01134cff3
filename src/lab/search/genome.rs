//! A pipeline as a flat list of steps and braces, which is easier to edit and to splice than a tree.

use crate::lang::{StepArgument, StepSyntax, spelling};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Call {
    pub name: String,
    /// The groups and rules that a rule step names, such as `-fuse`.
    pub selectors: Vec<String>,
    pub options: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    Block,
    Fixpoint,
    Repeat(u32),
    IfChanged,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Token {
    Call(Call),
    Open(Head),
    Close,
}

/// Its braces balance.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Genome(pub Vec<Token>);

impl Genome {
    pub fn push_syntax(&mut self, steps: &[StepSyntax]) {
        for step in steps {
            let (head, inner) = match step {
                StepSyntax::Call(name, arguments) => {
                    self.0.push(Token::Call(Call::from_syntax(&name.text, arguments)));
                    continue;
                }
                StepSyntax::Block(inner) => (Head::Block, inner),
                StepSyntax::Fixpoint(inner) => (Head::Fixpoint, inner),
                StepSyntax::Repeat(count, inner) => (Head::Repeat(count.text.parse().unwrap_or(1)), inner),
                StepSyntax::If(_, inner) => (Head::IfChanged, inner),
            };
            self.0.push(Token::Open(head));
            self.push_syntax(inner);
            self.0.push(Token::Close);
        }
    }

    /// Where the call, or the braces, that start at a position end.
    pub fn end_of(&self, start: usize) -> usize {
        let mut depth = 0;
        let closes = |token: &Token| {
            depth += i32::from(matches!(token, Token::Open(_))) - i32::from(*token == Token::Close);
            depth == 0
        };
        self.0[start..].iter().position(closes).map_or(self.0.len(), |length| start + length + 1)
    }

    /// The outermost steps, each with the `if changed` that follows it. None needs to know what the one before did.
    pub fn segments(&self) -> Vec<String> {
        let (mut segments, mut start, mut end) = (Vec::new(), 0, 0);
        while end < self.0.len() {
            end = self.end_of(end);
            if self.0.get(end) != Some(&Token::Open(Head::IfChanged)) {
                segments.push(Self(self.0[start..end].to_vec()).to_string());
                start = end;
            }
        }
        segments
    }

    /// How many distinct groups and option values the steps name.
    pub fn arguments(&self) -> usize {
        let calls = self.0.iter().filter_map(|token| if let Token::Call(call) = token { Some(call) } else { None });
        let selectors: BTreeSet<_> = calls.clone().flat_map(|call| &call.selectors).collect();
        selectors.len() + calls.flat_map(|call| &call.options).collect::<BTreeSet<_>>().len()
    }

    pub fn remove_braces(&mut self, open: usize) {
        self.0.remove(self.end_of(open) - 1);
        self.0.remove(open);
    }

    /// Drops the braces that say nothing, and any `if changed` that has no step before it.
    pub fn tidied(mut self) -> Self {
        let is_idle = |genome: &Self, at: usize| match genome.0[at] {
            Token::Open(_) if genome.0[at + 1] == Token::Close => true,
            Token::Open(Head::IfChanged) => at == 0 || matches!(genome.0[at - 1], Token::Open(_)),
            Token::Open(Head::Block) => genome.0.get(genome.end_of(at)) != Some(&Token::Open(Head::IfChanged)),
            _ => false,
        };
        while let Some(open) = (0..self.0.len()).find(|&at| is_idle(&self, at)) {
            self.remove_braces(open);
        }
        self
    }

    /// This genome with the edits that made some of its mutants. Of two that overlap, the first is kept.
    pub fn blend<'g>(&self, mutants: impl Iterator<Item = &'g Self>) -> Self {
        let mut edits: Vec<(Range<usize>, &[Token])> = Vec::new();
        for Self(mutant) in mutants {
            let start = self.0.iter().zip(mutant).take_while(|(a, b)| a == b).count();
            let tails = self.0[start..].iter().rev().zip(mutant[start..].iter().rev());
            let kept = tails.take_while(|(a, b)| a == b).count();
            let (range, tokens) = (start..self.0.len() - kept, &mutant[start..mutant.len() - kept]);
            if edits.iter().all(|(other, made)| {
                (other.end <= range.start || range.end <= other.start) && (tokens.is_empty() || *made != tokens)
            }) {
                edits.push((range, tokens));
            }
        }
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        let mut blend = self.clone();
        edits.into_iter().rev().for_each(|(range, tokens)| drop(blend.0.splice(range, tokens.iter().cloned())));
        blend.tidied()
    }
}

impl Call {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    fn from_syntax(name: &str, arguments: &[StepArgument]) -> Self {
        let mut call = Self::new(name);
        for argument in arguments {
            match argument {
                StepArgument::Option(name, value) => _ = call.options.insert(name.text.clone(), value.text.clone()),
                StepArgument::Rules { exclude, name, rule } => {
                    let path: Vec<_> = [name].into_iter().chain(rule).map(|word| spelling(&word.text)).collect();
                    call.selectors.push(format!("{}{}", if *exclude { "-" } else { "" }, path.join(".")));
                }
            }
        }
        call
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Call(Call { name, selectors, options }) => {
                let options = options.iter().map(|(name, value)| format!("{name} = {value}"));
                let words: Vec<_> = selectors.iter().cloned().chain(options).collect();
                if words.is_empty() { write!(f, "{name};") } else { write!(f, "{name}({});", words.join(", ")) }
            }
            Self::Open(Head::Block) => f.write_str("{"),
            Self::Open(Head::Fixpoint) => f.write_str("fixpoint {"),
            Self::Open(Head::Repeat(count)) => write!(f, "repeat {count} {{"),
            Self::Open(Head::IfChanged) => f.write_str("if changed {"),
            Self::Close => f.write_str("}"),
        }
    }
}

impl fmt::Display for Genome {
    /// Pass-language text, on one line.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.iter().map(Token::to_string).collect::<Vec<_>>().join(" "))
    }
}
