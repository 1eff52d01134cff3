//! What a rule about real numbers does to NaNs, infinities and signed zeros, of which a proof over the reals says nothing.

use super::instance::Instance;
use super::sample::Sampler;
use super::trial::{self, Counterexample, Trial, trial};
use super::{is_opaque, supersets};
use crate::lang::{Freedoms, Rule};
use std::fmt;

/// Inputs on which a rule that may round differently changes a special value, although it does not ask to.
#[derive(Clone, Debug, PartialEq)]
pub struct SpecialChange {
    pub example: Counterexample,
    /// The least freedoms to add, so that it leaves the instructions alone that preserve such values.
    pub lacks: Freedoms,
}

impl fmt::Display for SpecialChange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let inputs: Vec<_> = self.example.inputs.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        let [left, right] = [&self.example.left, &self.example.right].map(|rows| rows.last().map_or("", |row| &row.1));
        write!(f, "with {} it turns {left} into {right}; to avoid that, add `needs {}`", inputs.join(", "), self.lacks)
    }
}

/// Tries a rule that needs `inexact` or `contract` on special values and small round numbers.
pub fn special_change(rule: &Rule) -> Option<SpecialChange> {
    if is_opaque(rule) || !rule.needs.intersects(Freedoms::INEXACT | Freedoms::CONTRACT) {
        return None;
    }
    let example = changed(rule, rule.needs)?;
    let needs = supersets(rule.needs).find(|&needs| changed(rule, needs).is_none())?;
    Some(SpecialChange { example, lacks: needs - rule.needs })
}

fn changed(rule: &Rule, needs: Freedoms) -> Option<Counterexample> {
    Instance::all(rule, needs - Freedoms::INEXACT - Freedoms::CONTRACT).into_iter().find_map(|mut instance| {
        instance.forgives_rounding = true;
        let sample = Sampler::new(&instance).samples(0).find(|sample| trial(&instance, sample) == Trial::Fails)?;
        Some(trial::explain(&instance, &sample))
    })
}
