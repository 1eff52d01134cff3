//! Why a rule was not applied at one place, and how near it came.

use super::spell;
use crate::engine::Miss;
use crate::ir::Flags;
use crate::lang::{Freedoms, Library, Rule, RuleId};
use std::cmp::Reverse;

/// From the farthest to the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nearness {
    /// The code is at this distance from the pattern.
    Pattern(Reverse<usize>),
    /// The pattern was there, and another rule changed a part first.
    Preempted,
    /// The pattern matched, and a check failed.
    Check,
    /// The rule could be applied, and was not the best choice.
    Cost,
}

#[derive(Clone, Debug)]
pub struct Reason {
    pub nearness: Nearness,
    pub text: String,
}

impl Reason {
    pub fn preempted(library: &Library, other: RuleId) -> Self {
        let text =
            format!("the pattern was there, but `{}` rewrote a part of it first", library.rules[other].full_name());
        Self { nearness: Nearness::Preempted, text }
    }

    pub fn not_extracted() -> Self {
        let text = "it matched, but lost on cost: `saturate` had another form that is no dearer".into();
        Self { nearness: Nearness::Cost, text }
    }

    pub fn of_miss(library: &Library, rule: &Rule, miss: Miss) -> Self {
        let text = match miss {
            Miss::BitSize => "its terms do not have the bit sizes that the rule needs".into(),
            Miss::Flags(flags) => denial(rule.needs, flags),
            Miss::FloatMode => "the shader flushes denormals or rounds toward zero, so a result could change".into(),
            Miss::Condition(clause) => {
                let clauses = rule.condition.iter().flat_map(|condition| condition.clauses());
                let failed = clauses.map(|clause| spell::expression(rule, clause)).nth(clause.into());
                format!("the condition `{}` does not hold", failed.unwrap_or_default())
            }
            Miss::Indices => "the two uses of its intrinsic differ in their indices or sizes".into(),
            Miss::MayBeInteger => "a value that the left side only passes on is not known to be a float".into(),
            Miss::NoValue => "a computed constant has no value".into(),
            Miss::Lanes => "the vectors' widths do not fit the right side".into(),
            Miss::NotAvailable => "the right side names a value that does not dominate the phi".into(),
            Miss::TargetLacks(op) => format!("the target `{}` has no `{op}`", library.target.name),
            Miss::Shared => "it matched, but lost on cost: other instructions need the matched ones too".into(),
            Miss::Outdone(other) => {
                format!("it matched, but lost on cost: `{}` saves as much or more", library.rules[other].full_name())
            }
        };
        let nearness = if let Miss::Shared | Miss::Outdone(_) = miss { Nearness::Cost } else { Nearness::Check };
        Self { nearness, text }
    }
}

fn denial(needs: Freedoms, flags: Flags) -> String {
    let denied: Freedoms = needs.iter().filter(|freedom| freedom.forbidden_by().intersects(flags)).collect();
    let marks = Rule::FLAG_NAMES.iter().filter(|(_, flag)| flag.intersects(flags)).map(|&(name, flag)| match flag {
        Flags::EXACT => "`exact` or the like".into(),
        _ => format!("`preserve:{name}`"),
    });
    format!("it needs {denied}, and the code is marked {}", marks.collect::<Vec<String>>().join(" and "))
}
