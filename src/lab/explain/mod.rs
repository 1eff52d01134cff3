//! Says why a result is as it is, why a rule did nothing, and what each rule is worth on a corpus.

mod diagnose;
mod egraph;
mod history;
mod listing;
mod nearest;
mod profile;
mod reason;
mod spell;
mod witness;

pub use diagnose::{Diagnosis, NearMiss, Suspect};
pub use egraph::{DrawError, egraph_dot};
pub use history::{Cause, History, Provenance};
pub use profile::{Profile, RuleProfile};

use crate::lang::{Rule, TermKind};

/// Whether a rule gives something that is there already, or a constant. That is free, so extraction always takes it.
fn only_picks(rule: &Rule) -> bool {
    !rule.rhs.walk().any(|term| matches!(term.kind, TermKind::Alu(_) | TermKind::Intrinsic(_)))
}
