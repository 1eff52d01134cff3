//! Prints a result with each instruction's history as a comment.

use super::{Cause, History, Provenance};
use crate::lab::wording::{counted, one_line};
use crate::lang::Library;
use crate::text::{self, Notes};
use indexmap::IndexMap;

impl Provenance {
    /// The result, and after it the rules that it names, each with its place and its reason for being.
    pub fn listing(&self, library: &Library) -> String {
        let mut notes = Vec::new();
        for (id, func) in self.result.functions.iter() {
            let mut instruction = func.value_table(String::new());
            func.values().for_each(|value| instruction[value] = self.history(id, value).text(library));
            notes.push(Notes { instruction, ..Notes::default() });
        }
        let mut out = text::print_with_notes(&self.result, &notes);
        let mut uses = IndexMap::<_, (usize, _)>::new();
        for rule in self.rule_uses().map(|rule| &library.rules[rule]) {
            uses.entry(rule.full_name()).or_insert((0, rule)).0 += 1;
        }
        for (name, (count, rule)) in uses.sorted_by(|a, _, b, _| a.cmp(b)) {
            let head = format!("{name} ({}) is behind {}", library.place(rule.span), counted(count, "instruction"));
            out += &format!("// {}\n", one_line(&head));
            let lines = rule.doc.lines().chain(library.text(rule.span).lines());
            out.extend(lines.map(|line| format!("//     {}\n", one_line(line.trim()))));
        }
        out
    }
}

impl History {
    /// Such as `input %7 > scalarize > fuse.add; operands: float.mul_by_one`.
    pub fn text(&self, library: &Library) -> String {
        let word = |cause: &Cause| match *cause {
            Cause::Input(Some(number)) => format!("input %{number}"),
            Cause::Input(None) => "input".into(),
            Cause::Rule(rule) => one_line(&library.rules[rule].full_name()),
            Cause::Step(name) => name.into(),
            Cause::Moved(name) => format!("moved by {name}"),
        };
        let chain = self.chain.iter().map(word).collect::<Vec<_>>().join(" > ");
        let operands: indexmap::IndexSet<_> = self.only_on_operands().map(word).collect();
        if operands.is_empty() { chain } else { format!("{chain}; operands: {}", Vec::from_iter(operands).join(", ")) }
    }
}
