//! Writes the sizes that Mesa needs in order to apply an entry at just those of the rule.

use super::{Attempt, Stop, refuse};
use crate::lab::mesa::entry::{Entry, Kind, Node};
use crate::lab::mesa::sizes::infer;
use crate::lang::SizeVar;

impl Attempt<'_> {
    pub(super) fn write_sizes(&self, Entry { search, replace, .. }: &mut Entry) -> Result<(), Stop> {
        let [matched, built] = [&search, &replace].map(|side| side.walk().map(|node| node.size).collect::<Vec<_>>());

        // The pattern alone must settle every size, since Mesa takes no constraint from the replacement.
        let allowed = infer([&mut *search]);
        let pairs: Vec<_> = matched.into_iter().zip(search.walk().map(|node| node.size)).collect();
        for &(ours, theirs) in &pairs {
            let is_tied = pairs.iter().any(|&pair| pair.0 == ours && pair.1 != theirs);
            if allowed[theirs] != self.sizes[ours] || is_tied && allowed[theirs].single().is_none() {
                fix(search, theirs, self.bits(ours)?)?;
            }
        }

        let allowed = infer([&mut *search, &mut *replace]);
        let classes: Vec<_> = replace.walk().map(|node| node.size).collect();
        for (ours, theirs) in built.into_iter().zip(classes) {
            if allowed[theirs].single().is_none() && search.walk().all(|node| node.size != theirs) {
                fix(replace, theirs, self.bits(ours)?)?;
            }
        }
        Ok(())
    }
}

/// Writes `@bits` on the first node of a class that can carry it.
fn fix(side: &mut Node, class: SizeVar, bits: u8) -> Result<(), Stop> {
    let mut is_fixed = false;
    side.for_each(&mut |node| {
        if !is_fixed && node.size == class && matches!(node.kind, Kind::Op(_) | Kind::Variable { .. }) {
            (node.bits, is_fixed) = (Some(bits), true);
        }
    });
    if is_fixed { Ok(()) } else { refuse("Mesa cannot give a number a size of its own") }
}
