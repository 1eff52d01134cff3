//! Finds one-way rules of one group that plainly undo each other. `rewrite` catches the subtler cycles as they happen.

use crate::lang::{Arrow, BindingId, Problem, Rule, Term, TermKind};
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};

pub fn undoing_pairs(rules: &[Rule]) -> Vec<Problem> {
    let is_certain = |rule: &&Rule| rule.arrow == Arrow::OneWay && rule.condition.is_none() && !rule.disabled;
    let (mut problems, mut seen) = (Vec::new(), FxHashMap::<_, Vec<&Rule>>::default());
    for rule in rules.iter().filter(is_certain).filter(|rule| !rule.rhs.operands.is_empty()) {
        let (from, to) = (outline(&rule.lhs), outline(&rule.rhs));
        seen.entry((&rule.group, from, to)).or_default().push(rule);
        let Some(other) =
            seen.get(&(&rule.group, to, from)).and_then(|others| others.iter().find(|other| undoes(rule, other)))
        else {
            continue;
        };
        let problem = if std::ptr::eq(rule, *other) {
            Problem::new(rule.span, format!("rule `{rule}` undoes itself, so it would never end"))
        } else {
            Problem::new(rule.span, format!("rules `{other}` and `{rule}` undo each other, so they would never end"))
                .label(other.span, "the other rule")
        };
        problems.push(problem.note("write one rule with `<=>` to let `saturate` choose, or add a condition"));
    }
    problems
}

/// A hash that is blind to which variable stands where.
fn outline(term: &Term) -> u64 {
    let mut hasher = FxHasher::default();
    for part in term.walk() {
        part.alu().hash(&mut hasher);
        if let TermKind::Literal(literal) = part.kind {
            literal.pattern(64).hash(&mut hasher);
        }
    }
    hasher.finish()
}

/// Whether `b` matches all that `a` builds, and the other way round, at some common size.
fn undoes(a: &Rule, b: &Rule) -> bool {
    let covers = |matcher: &Rule, builder: &Rule| {
        let mut bound: Vec<(BindingId, &Term)> = Vec::new();
        matcher.lhs.walk().count() == builder.rhs.walk().count()
            && matcher.lhs.walk().zip(builder.rhs.walk()).all(|(pattern, built)| {
                !matcher.sizes[pattern.size].intersection(builder.sizes[built.size]).is_empty()
                    && match (&pattern.kind, &built.kind) {
                        (&TermKind::Variable(variable), &TermKind::Variable(value)) => {
                            bound.push((variable, built));
                            (!matcher.bindings[variable].is_constant || builder.bindings[value].is_constant)
                                && bound.iter().all(|(other, term)| *other != variable || term.kind == built.kind)
                        }
                        (pattern, built) => pattern == built,
                    }
            })
    };
    covers(a, b) && covers(b, a)
}
