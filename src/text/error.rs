//! Why a text could not be read, and where.

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::{self, Files};
use codespan_reporting::term::{self, termcolor};
use std::ops::Range;

/// How many bytes of a line an excerpt shows on each side of the fault. A constant table can fill megabytes.
const EXCERPT_REACH: usize = 160;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ReadError {
    /// Counted from 1.
    pub line: usize,
    pub message: String,
    excerpt: String,
    marked: Range<usize>,
}

impl ReadError {
    /// An error about the word at a byte offset of `text`.
    pub(super) fn at(text: &str, offset: usize, message: String) -> Self {
        let offset = text.floor_char_boundary(offset.min(text.trim_end().len()));
        let (before, after) = text.split_at(offset);
        let line = 1 + memchr::memchr_iter(b'\n', before.as_bytes()).count();
        let before = before.rsplit('\n').next().unwrap_or_default();
        let after = after.lines().next().unwrap_or_default();
        let before = printable(&before[before.ceil_char_boundary(before.len().saturating_sub(EXCERPT_REACH))..]);
        let after = printable(&after[..after.floor_char_boundary(EXCERPT_REACH)]);
        let marked = before.len()..before.len() + after.find([' ', ',']).unwrap_or(after.len());
        Self { line, message: printable(&message), excerpt: before + &after, marked }
    }

    /// Writes the error with its source line, as found in the file called `name`.
    pub fn emit(&self, name: &str, out: &mut dyn termcolor::WriteColor) -> Result<(), files::Error> {
        let diagnostic =
            Diagnostic::error().with_message(&self.message).with_label(Label::primary((), self.marked.clone()));
        term::emit_to_write_style(out, &term::Config::default(), &Excerpt { name, error: self }, &diagnostic)
    }
}

/// Keeps a file's control characters away from the terminal.
fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// A file of which one line is known. Logs are streamed, so the rest is gone.
struct Excerpt<'a> {
    name: &'a str,
    error: &'a ReadError,
}

impl<'a> Files<'a> for Excerpt<'a> {
    type FileId = ();
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, (): ()) -> Result<&'a str, files::Error> {
        Ok(self.name)
    }

    fn source(&'a self, (): ()) -> Result<&'a str, files::Error> {
        Ok(&self.error.excerpt)
    }

    fn line_index(&'a self, (): (), _: usize) -> Result<usize, files::Error> {
        Ok(0)
    }

    fn line_number(&'a self, (): (), _: usize) -> Result<usize, files::Error> {
        Ok(self.error.line)
    }

    fn line_range(&'a self, (): (), index: usize) -> Result<Range<usize>, files::Error> {
        let only_line = (index == 0).then_some(0..self.error.excerpt.len());
        only_line.ok_or(files::Error::LineTooLarge { given: index, max: 0 })
    }
}
