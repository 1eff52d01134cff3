//! Writes rules as entries of `nir_opt_algebraic.py`.
//!
//! An entry can fix a bit size or leave it free, but cannot list some, or compute with one. So a rule is first tried
//! as it is, and becomes one entry for each choice of a size as soon as that size has to be known.

mod computed;
mod conditions;
mod sides;
mod sizing;

use super::entry::Entry;
use super::{Reason, one_line};
use crate::ir::Table;
use crate::lang::{Arrow, BitSizes, Library, Rule, RuleId, SizeVar};
use std::fmt::Write;

/// How many entries one rule may become: three sizes, each with every choice.
const MAX_ENTRIES: usize = 125;
/// Mesa's `NIR_SEARCH_MAX_VARIABLES`.
const MAX_VARIABLES: usize = 24;

pub struct Exported {
    /// Entries and comments, to go between the brackets of a Python list.
    pub text: String,
    /// The rules that cannot be expressed, each with the reason.
    pub left_out: Vec<(RuleId, Reason)>,
}

pub fn export(library: &Library) -> Exported {
    let (mut text, mut left_out, mut last) = (String::new(), Vec::new(), None);
    for (id, rule) in library.rules.iter() {
        let mut comment = |remark: String| _ = writeln!(text, "   # {}", one_line(&remark));
        match entries(library, rule) {
            Ok(entries) => {
                if last.replace(rule.span) != Some(rule.span) {
                    let colon = if rule.doc.is_empty() { "" } else { ":" };
                    comment(format!("`{}.{}`{colon} {}", rule.group, rule.name, rule.doc));
                }
                entries.iter().for_each(|entry| _ = writeln!(text, "   {entry},"));
            }
            Err(reason) => {
                comment(format!("`{rule}` cannot be expressed: {reason}"));
                left_out.push((id, reason));
            }
        }
    }
    Exported { text, left_out }
}

/// Why an attempt gave no entry.
enum Stop {
    Refused(Reason),
    /// This size has to be known.
    Split(SizeVar),
    /// The condition is false at these sizes.
    Never,
}

fn refuse<T>(reason: impl Into<Reason>) -> Result<T, Stop> {
    Err(Stop::Refused(reason.into()))
}

/// A rule, at some of its sizes.
struct Attempt<'l> {
    library: &'l Library,
    rule: &'l Rule,
    sizes: Table<SizeVar, BitSizes>,
}

impl Attempt<'_> {
    fn bits(&self, size: SizeVar) -> Result<u8, Stop> {
        self.sizes[size].single().ok_or(Stop::Split(size))
    }

    fn entry(&self) -> Result<Entry, Stop> {
        let mut conditions = self.conditions()?;
        let mut entry = self.sides(&mut conditions)?;
        entry.gate = conditions.finish()?;
        self.write_sizes(&mut entry)?;
        Ok(entry)
    }
}

fn entries(library: &Library, rule: &Rule) -> Result<Vec<Entry>, Reason> {
    if rule.disabled {
        return Err("it is disabled".into());
    } else if rule.arrow != Arrow::OneWay {
        return Err("Mesa applies every rule that matches, whatever it costs; write `=>` if that is right".into());
    } else if rule.bindings.len() > MAX_VARIABLES {
        return Err(format!("Mesa allows {MAX_VARIABLES} variables"));
    }
    let (mut entries, mut pending, mut attempts) = (Vec::new(), vec![rule.sizes.clone()], 1);
    while let Some(sizes) = pending.pop() {
        let attempt = Attempt { library, rule, sizes };
        match attempt.entry() {
            Ok(entry) => entries.push(entry),
            Err(Stop::Never) => {}
            Err(Stop::Refused(reason)) => return Err(reason),
            Err(Stop::Split(size)) => {
                attempts += attempt.sizes[size].iter().count() - 1;
                if attempts > MAX_ENTRIES {
                    return Err(format!("its bit sizes would take more than {MAX_ENTRIES} entries"));
                }
                pending.extend(attempt.sizes[size].iter().map(|bits| {
                    let mut sizes = attempt.sizes.clone();
                    sizes[size] = BitSizes::only(bits);
                    sizes
                }));
            }
        }
    }
    entries.reverse();
    if entries.is_empty() { Err("its condition never holds".into()) } else { Ok(entries) }
}
