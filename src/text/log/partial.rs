//! Follows one dump through a log, to find where it ends.

use super::Dump;
use super::classify::{self, Kind};
use super::plain::plain;
use super::prefix::Prefix;
use std::borrow::Cow;

/// Loose code has no closing brace, so it ends where this much text follows that is not code.
const LONGEST_GAP: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Declarations,
    Body { depth: isize, impl_line: usize },
    BetweenFunctions,
    LooseCode,
}

/// A dump whose end has not been seen yet.
pub struct Partial {
    pub text: Vec<u8>,
    /// How much of the text is sure to belong to the dump.
    pub certain: usize,
    pub first_line: usize,
    pub prefix: Prefix,
    /// Whether a second line had the prefix. If it had not, the first only had something else before it.
    is_prefix_confirmed: bool,
    pub part: Part,
    /// Whether it has a header or a declaration, as nothing but NIR has.
    pub is_declared: bool,
    has_main: bool,
}

impl Partial {
    /// A dump that opens at byte `start` of a line.
    pub fn new(line: &str, start: usize, number: usize, is_header: bool) -> Self {
        let mut partial = Self {
            text: Vec::new(),
            certain: 0,
            first_line: number,
            prefix: Prefix::new(&line[..start]),
            is_prefix_confirmed: false,
            part: Part::Declarations,
            is_declared: is_header,
            has_main: false,
        };
        partial.take(&line[start..], number);
        partial
    }

    /// Takes the next line, unless that is past the dump's end.
    pub fn take(&mut self, raw: &str, number: usize) -> bool {
        let line = self.unprefixed(raw);
        let is_certain = match self.part {
            Part::Body { depth, impl_line } => {
                let depth = depth + classify::depth_change(line);
                self.part = if depth == 0 { Part::BetweenFunctions } else { Part::Body { depth, impl_line } };
                Some(true)
            }
            _ => self.step(line, number),
        };
        let Some(is_certain) = is_certain else { return false };
        self.text.extend_from_slice(line.trim_ascii_end().as_bytes());
        self.text.push(b'\n');
        if is_certain {
            self.certain = self.text.len();
        }
        self.text.len() - self.certain <= LONGEST_GAP
    }

    /// A line without the prefix. One from another writer to the same log becomes blank.
    fn unprefixed<'a>(&mut self, line: &'a str) -> &'a str {
        if self.text.is_empty() || line.trim_ascii().is_empty() {
            return line;
        }
        match self.prefix.strip(line) {
            Some(rest) => {
                self.is_prefix_confirmed = true;
                rest
            }
            None if !self.is_prefix_confirmed && classify::kind(line) != Kind::Other => {
                self.prefix = Prefix::default();
                line
            }
            None if matches!(classify::kind(line), Kind::Other | Kind::Property { .. })
                && !classify::mentions_value(line) =>
            {
                ""
            }
            None => line,
        }
    }

    /// Follows a line outside a body. Says whether it surely belongs to the dump, or `None` if it does not.
    fn step(&mut self, line: &str, number: usize) -> Option<bool> {
        let kind = classify::kind(line);
        let is_declaration = matches!(kind, Kind::Variable | Kind::Signature { .. } | Kind::Impl { .. });
        match (self.part, kind) {
            (_, Kind::Blank) => return Some(false),
            (Part::LooseCode, Kind::Signature { .. } | Kind::Impl { .. }) if !self.is_declared => return None,
            (Part::LooseCode, Kind::Other | Kind::Property { .. }) => return Some(classify::mentions_value(line)),
            (Part::LooseCode, _) => return Some(true),
            (_, Kind::Signature { is_main: true } | Kind::Impl { is_main: true }) if self.has_main => return None,
            (_, Kind::Impl { is_main }) => {
                self.has_main |= is_main;
                self.part = Part::Body { depth: 1, impl_line: number };
            }
            (_, Kind::Signature { .. }) | (Part::Declarations, Kind::Variable | Kind::Property { .. }) => {}
            (Part::Declarations, _) => {
                self.part = Part::LooseCode;
                return Some(kind != Kind::Other || classify::mentions_value(line));
            }
            _ => return None,
        }
        self.is_declared |= is_declaration;
        Some(true)
    }

    pub fn into_dump(mut self) -> Dump {
        self.text.truncate(self.certain);
        let text =
            String::from_utf8(self.text).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        let text = if let Cow::Owned(cleaned) = plain(&text) { cleaned } else { text };
        let unclosed = if let Part::Body { impl_line, .. } = self.part { Some(impl_line) } else { None };
        Dump { text, first_line: self.first_line, unclosed }
    }
}
