//! Faults in rule files and pipelines, shown with the text that they are about.

use super::{Sources, Span};
use crate::ir::Handle;
use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::SimpleFiles;
use codespan_reporting::term::{self, termcolor};
use std::{fmt, io};

/// More than this are only counted: the first few usually cause the rest.
const MAX_SHOWN: usize = 30;

/// One fault.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub message: String,
    /// The place of the fault first, then related places, each with its remark.
    pub labels: Vec<(Span, String)>,
    pub notes: Vec<String>,
}

impl Problem {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self::unplaced(message).label(span, "")
    }

    pub fn unplaced(message: impl Into<String>) -> Self {
        Self { message: message.into(), labels: Vec::new(), notes: Vec::new() }
    }

    pub fn label(mut self, span: Span, remark: impl Into<String>) -> Self {
        self.labels.push((span, remark.into()));
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// "unknown opcode `iad`", with the closest of the known names as a hint.
    pub fn unknown<'a>(span: Span, what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let mut problem = Self::new(span, format!("unknown {what} `{name}`"));
        problem.notes.extend(did_you_mean(name, known));
        problem
    }
}

/// A hint that names the closest of `known`, if any is close.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let near = known.into_iter().filter(|other| other.len().abs_diff(name.len()) <= 3 && name.len() < 100);
    let shared_start = |other: &str| name.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let ranked = near.map(|other| (strsim::osa_distance(name, other), usize::MAX - shared_start(other), other));
    let (distance, _, closest) = ranked.min()?;
    (distance <= (name.len() / 3).max(1)).then(|| format!("did you mean `{closest}`?"))
}

/// All the faults that one run found. Displaying it gives them with source excerpts.
#[derive(Clone)]
pub struct Errors {
    sources: Sources,
    problems: Vec<Problem>,
}

impl Errors {
    pub fn new(sources: Sources, problems: Vec<Problem>) -> Self {
        // A template repeats its faults.
        let mut problems: Vec<_> = problems.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect();
        problems.sort_by_key(|problem| problem.labels.first().map(|(span, _)| (span.source, span.range().start)));
        Self { sources, problems }
    }

    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// Writes the faults, in colour if the writer has any.
    pub fn emit(&self, out: &mut dyn termcolor::WriteColor) -> io::Result<()> {
        let mut files = SimpleFiles::new();
        for source in self.sources.items() {
            files.add(source.path.as_str(), &*source.text);
        }
        for problem in self.problems.iter().take(MAX_SHOWN) {
            let labels = problem.labels.iter().enumerate().map(|(position, (span, remark))| {
                let label = if position == 0 { Label::primary } else { Label::secondary };
                label(span.source.index(), span.range()).with_message(remark)
            });
            let diagnostic = Diagnostic::error()
                .with_message(&problem.message)
                .with_labels_iter(labels)
                .with_notes(problem.notes.clone());
            term::emit_to_write_style(&mut &mut *out, &term::Config::default(), &files, &diagnostic)
                .map_err(io::Error::other)?;
        }
        match self.problems.len().saturating_sub(MAX_SHOWN) {
            0 => Ok(()),
            more => writeln!(out, "and {more} more errors"),
        }
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = termcolor::NoColor::new(Vec::new());
        self.emit(&mut text).map_err(|_| fmt::Error)?;
        f.write_str(String::from_utf8_lossy(text.get_ref()).trim_end())
    }
}

impl fmt::Debug for Errors {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Errors {}
