//! Bit-size inference: terms that must agree share a variable, which holds the sizes still possible.

use super::Checked;
use crate::ir::{Handle, Table};
use crate::lang::{BitSizes, Problem, SizeVar, Span, Term};

#[derive(Clone, Copy)]
struct Class {
    parent: SizeVar,
    allowed: BitSizes,
    /// Whether an opcode reads it as a boolean of any size. It is then one bit, unless the rule says otherwise.
    is_boolean: bool,
}

#[derive(Default)]
pub struct Sizes(Table<SizeVar, Class>);

impl Sizes {
    pub fn fresh(&mut self, allowed: BitSizes) -> SizeVar {
        self.0.push(Class { parent: SizeVar::new(self.0.len()), allowed, is_boolean: false })
    }

    fn find(&self, mut size: SizeVar) -> SizeVar {
        while self.0[size].parent != size {
            size = self.0[size].parent;
        }
        size
    }

    pub fn allowed(&self, size: SizeVar) -> BitSizes {
        self.0[self.find(size)].allowed
    }

    pub fn mark_boolean(&mut self, size: SizeVar) {
        let root = self.find(size);
        self.0[root].is_boolean = true;
    }

    /// Narrows the size of the term at `span` to what its place wants.
    pub fn restrict(&mut self, size: SizeVar, wanted: BitSizes, span: Span) -> Checked<()> {
        let (root, had) = (self.find(size), self.allowed(size));
        if had.intersection(wanted).is_empty() {
            let problem =
                Problem::new(span, format!("mismatched types: this has a bit size of {had}, where {wanted} is needed"));
            let is_boolean = had.single() == Some(1) || wanted.single() == Some(1);
            return Err(if is_boolean { problem.note("a bit size of 1 is a boolean") } else { problem });
        }
        self.0[root].allowed = had.intersection(wanted);
        Ok(())
    }

    pub fn unify(&mut self, size: SizeVar, wanted: SizeVar, span: Span) -> Checked<()> {
        self.restrict(size, self.allowed(wanted), span)?;
        let (a, b) = (self.find(size), self.find(wanted));
        let merged = Class { parent: a.min(b), is_boolean: self.0[a].is_boolean || self.0[b].is_boolean, ..self.0[a] };
        (self.0[a], self.0[b]) = (merged, merged);
        Ok(())
    }

    /// Numbers the distinct sizes afresh. Gives them, and the new number of each old variable.
    pub fn settle(
        &mut self,
        lhs: &Term,
        built: &[(SizeVar, Span)],
        default: Option<u8>,
    ) -> Checked<(Table<SizeVar, BitSizes>, Table<SizeVar, SizeVar>)> {
        let (mut sizes, mut renamed) = (Table::default(), Table::<SizeVar, SizeVar>::default());
        for (size, class) in self.0.iter() {
            let preferred = if class.is_boolean { Some(1) } else { default };
            let allowed = preferred.filter(|&bits| class.allowed.contains(bits)).map_or(class.allowed, BitSizes::only);
            // A class's root is its oldest member.
            let new = if class.parent == size { sizes.push(allowed) } else { renamed[class.parent] };
            renamed.push(new);
        }
        for &(size, span) in built {
            let allowed: BitSizes = sizes[renamed[size]];
            if allowed.single().is_none() && !lhs.walk().any(|term| renamed[term.size] == renamed[size]) {
                let problem = Problem::new(span, format!("the bit size of this is ambiguous: it could be {allowed}"));
                return Err(problem.note("give it one, as in `0@32`"));
            }
        }
        Ok((sizes, renamed))
    }
}
