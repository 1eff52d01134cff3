//! Prints a deref: its link to its parent, and the whole chain as a comment.

use super::body::Printer;
use crate::ir::{Deref, DerefKind, Flags, Value, Var, sign_extend};
use crate::text::words::{PRECISIONS, mode_names};
use std::ops::Range;

/// A longer chain gets no comment, or the text would grow with the square of its length.
const LONGEST_CHAIN: usize = 512;

/// What the children of a deref repeat of it.
#[derive(Clone, Default)]
pub struct Chain {
    /// Where the output spells the chain already; empty if it does not.
    start: usize,
    len: u16,
    root: Option<Var>,
}

impl Chain {
    fn new(spelled: Range<usize>, root: Option<Var>) -> Self {
        let len = if spelled.len() > LONGEST_CHAIN { 0 } else { spelled.len() as u16 };
        Self { start: spelled.start, len, root }
    }
}

impl Printer<'_> {
    pub fn deref(&mut self, value: Value, deref: Deref) {
        let module = &self.shader.module;
        match deref.kind {
            DerefKind::Var(var) => {
                let start = self.out.text("deref_var &").0.len();
                let end = self.out.text(&self.variable_names[var]).0.len();
                self.chains[value] = Chain::new(start..end, Some(var));
                self.pointee(deref, Some(var));
            }
            DerefKind::Cast(layout) => {
                let start = self.out.text("deref_cast ").0.len();
                self.out.text("(").text(module.types.name(deref.ty)).text(" *)");
                self.source(self.func.arg(value, 0), None);
                let root = self.chains[self.func.arg(value, 0)].root;
                self.chains[value] = Chain::new(start..self.out.0.len(), root);
                self.pointee(deref, root);
                self.out.text("  (").text(&module.names[layout]).text(")");
            }
            _ => self.child(value, deref),
        }
    }

    fn child(&mut self, value: Value, deref: Deref) {
        let parent = self.func.arg(value, 0);
        let member = if let DerefKind::Member(name) = deref.kind { Some(name) } else { None };
        self.out.text(match deref.kind {
            DerefKind::Member(_) => "deref_struct &",
            DerefKind::Offset(_) | DerefKind::DynamicOffset => "deref_ptr_as_array &(*",
            _ => "deref_array &(*",
        });
        self.source(parent, None);
        let link_start = self.out.text(if member.is_some() { "->" } else { ")" }).0.len();
        match member {
            Some(name) => _ = self.out.text(&self.shader.module.names[name]),
            None => self.subscript(value, deref.kind),
        }
        let link = link_start..self.out.0.len();
        let Chain { start, len, root } = self.chains[parent];
        self.pointee(deref, root);
        if self.func[value].flags.contains(Flags::IN_BOUNDS) {
            self.out.text("  (in bounds)");
        }
        self.chains[value].root = root;
        if len > 0 {
            let is_cast = matches!(self.func[parent].deref(), Some(Deref { kind: DerefKind::Cast(_), .. }));
            let (opening, joint) = match (is_cast, member) {
                (true, Some(_)) => ("(", ")->"),
                (true, None) => ("(*", ")"),
                (false, Some(_)) => ("", "."),
                (false, None) => ("", ""),
            };
            let chain_start = self.out.text("  // &").0.len();
            self.out.text(opening).0.extend_from_within(start..start + usize::from(len));
            self.out.text(joint).0.extend_from_within(link);
            self.chains[value] = Chain::new(chain_start..self.out.0.len(), root);
        }
    }

    fn subscript(&mut self, value: Value, kind: DerefKind) {
        self.out.text("[");
        match kind {
            DerefKind::Element(index) | DerefKind::Offset(index) => _ = self.out.number(index),
            DerefKind::Wildcard => _ = self.out.text("*"),
            _ => {
                let index = self.func.arg(value, 1);
                match self.func.const_lane(index, 0) {
                    Some(pattern) => _ = self.out.number(sign_extend(pattern, self.func[index].shape.bits)),
                    None => self.source(index, None),
                }
            }
        }
        self.out.text("]");
    }

    /// Such as ` (uniform mediump sampler2D)`.
    fn pointee(&mut self, deref: Deref, root: Option<Var>) {
        let module = &self.shader.module;
        for (index, name) in mode_names(deref.modes).enumerate() {
            if index == 0 { self.out.text(" (") } else { self.out.text("|") }.text(name);
        }
        if let Some(qualifiers) = root.map(|var| module.names[module.variables[var].qualifiers].trim_ascii_end())
            && let Some(precision) = PRECISIONS.iter().find(|&precision| qualifiers.ends_with(precision))
        {
            self.out.text(" ").text(precision);
        }
        self.out.text(" ").text(module.types.name(deref.ty)).text(")");
    }
}
