//! Writes a checkout's rules as a rule file that loads, and in which every enabled rule passes the edge-value test.

mod translate;

use super::checkout::{Checkout, RawEntry};
use super::entry::Entry;
use super::{Reason, one_line};
use crate::lang::{Errors, Library, Source, Span};
use crate::verify::{Counterexample, edge_test};
use rayon::prelude::*;
use std::fmt::Write;

pub struct Imported {
    /// The rule file.
    pub text: String,
    pub enabled: usize,
    pub disabled: usize,
    pub left_out: usize,
}

/// What became of one entry.
struct Line<'c> {
    raw: &'c RawEntry,
    group: &'c str,
    /// Mesa's place for the entry in its list, from 1.
    number: usize,
    fate: Fate,
    /// Where the line starts in the file.
    offset: usize,
}

enum Fate {
    /// The name and the rest of the rule, with the counterexample that disables it.
    Rule(String, Option<String>),
    LeftOut(Reason),
}

/// Fails only if the checker finds a fault that is in no rule.
pub fn import(checkout: &Checkout) -> Result<Imported, Errors> {
    let groups: Vec<_> = checkout.passes.iter().map(|pass| group_name(&pass.name)).collect();
    let mut lines = Vec::new();
    for (pass, group) in checkout.passes.iter().zip(&groups) {
        // Mesa runs its first list to a fixed point. The others undo parts of it, so they can only be worth trying.
        let arrow = if *group == groups[0] { "=>" } else { "~>" };
        for (raw, number) in pass.entries.iter().zip(1..) {
            let rule = Entry::parse(raw).and_then(|entry| {
                Ok(format!("{}_{number}: {}", entry.search.name().to_owned(), translate::rule(entry, arrow)?))
            });
            let fate = rule.map_or_else(Fate::LeftOut, |text| Fate::Rule(text, None));
            lines.push(Line { raw, group, number, fate, offset: 0 });
        }
    }

    let library = load(checkout, &mut lines)?;
    let refuted: Vec<_> =
        library.rules.items().par_iter().filter_map(|rule| Some((rule.span, edge_test(rule)?))).collect();
    for (span, counterexample) in refuted {
        if let Some(Line { fate: Fate::Rule(_, failure @ None), .. }) = line_at(&mut lines, span) {
            *failure = Some(summary(&counterexample));
        }
    }
    let count = |wanted: fn(&Fate) -> bool| lines.iter().filter(|line| wanted(&line.fate)).count();
    let (enabled, left_out) =
        (count(|fate| matches!(fate, Fate::Rule(_, None))), count(|fate| matches!(fate, Fate::LeftOut(_))));
    Ok(Imported { enabled, disabled: lines.len() - enabled - left_out, left_out, text: write(checkout, &mut lines) })
}

/// `mesa` for `nir_opt_algebraic`, and `mesa_late` for `nir_opt_algebraic_late`.
fn group_name(pass: &str) -> String {
    let words =
        pass.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !["nir", "opt", "algebraic"].contains(word));
    ["mesa"].into_iter().chain(words).collect::<Vec<_>>().join("_")
}

/// Leaves out the rules that the checker refuses, until it takes the rest.
fn load(checkout: &Checkout, lines: &mut [Line]) -> Result<Library, Errors> {
    loop {
        let errors = match Library::load(&[Source::new("mesa.rules", write(checkout, lines))], &[]) {
            Ok(library) => return Ok(library),
            Err(errors) => errors,
        };
        let mut is_shorter = false;
        for problem in errors.problems() {
            let line = problem.labels.first().and_then(|&(span, _)| line_at(lines, span));
            if let Some(Line { fate: fate @ Fate::Rule(..), .. }) = line {
                (*fate, is_shorter) = (Fate::LeftOut(problem.message.clone()), true);
            }
        }
        if !is_shorter {
            return Err(errors);
        }
    }
}

fn line_at<'l, 'c>(lines: &'l mut [Line<'c>], span: Span) -> Option<&'l mut Line<'c>> {
    let after = lines.partition_point(|line| line.offset <= span.range().start);
    lines[..after].last_mut()
}

fn summary(counterexample: &Counterexample) -> String {
    let inputs: Vec<_> = counterexample.inputs.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    let [left, right] =
        [&counterexample.left, &counterexample.right].map(|side| side.last().map_or("", |(_, value)| value));
    format!("with {}, the left side is {left} and the right {right}", inputs.join(", "))
}

/// The file. It notes where each line starts.
fn write(checkout: &Checkout, lines: &mut [Line]) -> String {
    let version = checkout.version().map_or_default(|version| format!(" {version}"));
    let mut text = format!(
        "// The rules of Mesa{version}, written by `ruleopt import-mesa`. Mesa's licence applies to them.\n\
         // A rule's number is its place in Mesa's list. `has(x)` stands for `options->x`.\n"
    );
    for group in lines.chunk_by_mut(|a, b| a.group == b.group) {
        _ = writeln!(text, "\ngroup {} {{", group[0].group);
        for line in group {
            line.offset = text.len();
            let (rule, remark) = match &line.fate {
                Fate::Rule(rule, None) => (format!("rule {rule}; "), None),
                Fate::Rule(rule, Some(failure)) => (format!("disabled rule {rule}; "), Some(failure.clone())),
                Fate::LeftOut(reason) => {
                    (String::new(), Some(format!("left out {}: {reason}: {}", line.number, line.raw.text)))
                }
            };
            let mark = (line.raw.status == "XFAIL").then(|| "Mesa marks it XFAIL".into());
            let remarks: Vec<String> = remark.into_iter().chain(mark).collect();
            let comment =
                if remarks.is_empty() { String::new() } else { format!("// {}", one_line(&remarks.join("; "))) };
            _ = writeln!(text, "    {}", (rule + &comment).trim_end());
        }
        text += "}\n";
    }
    text
}
