//! Watches one run for all that concerns one rule.

use super::reason::{Nearness, Reason};
use super::{Suspect, nearest, only_picks, spell};
use crate::engine::{Miss, RuleWatcher};
use crate::ir::{Changed, FunctionId, Handle, Shader, Value};
use crate::lang::{RuleId, Term};
use crate::pipeline::{Action, Observer};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::sync::Arc;

/// Deeper code does not fit a line.
const MAX_SHOWN_DEPTH: usize = 4;

pub enum Outcome {
    Applied,
    Missed { reason: Reason, code: String, step: Arc<str> },
}

/// Keeps the best that happened at each instruction. The later rounds of an e-graph have no instruction.
pub struct Witness<'a> {
    suspect: &'a Suspect<'a>,
    function: FunctionId,
    step: Arc<str>,
    /// For each instruction under a pattern that fits as the step begins, the root.
    parts: FxHashMap<(FunctionId, Value), Value>,
    /// What this step has done so far, with no reason for an application. The code can be read only after it.
    events: Vec<(FunctionId, Option<Value>, Option<Reason>)>,
    pub places: IndexMap<(Box<str>, Option<Value>), Outcome>,
}

impl<'a> Witness<'a> {
    pub fn new(suspect: &'a Suspect<'a>) -> Self {
        let (parts, events, places) = Default::default();
        Self { suspect, function: FunctionId::new(0), step: "".into(), parts, events, places }
    }

    fn note(&mut self, rule: RuleId, at: Option<Value>, reason: impl FnOnce() -> Option<Reason>) {
        if self.suspect.rules.contains(&rule) {
            self.events.push((self.function, at, reason()));
        }
    }

    /// Looks for the patterns that differ, of which the engine says nothing, and files the step's events.
    fn survey(&mut self, shader: &Shader) {
        let library = self.suspect.optimizer.library;
        let rules = || self.suspect.rules.iter().map(|&rule| &library.rules[rule]);
        self.parts.clear();
        for (id, func) in shader.bodies() {
            for root in func.values() {
                let fits = rules().filter_map(|rule| Some((rule, nearest::fit(rule, func, root)?)));
                let Some((rule, fit)) = fits.min_by_key(|(_, fit)| fit.distance) else { continue };
                let nearness = Nearness::Pattern(Reverse(fit.distance));
                match fit.reason(rule, func) {
                    Some(text) => self.events.push((id, Some(root), Some(Reason { nearness, text }))),
                    None => self.parts.extend(fit.covered.iter().map(|&part| ((id, part), root))),
                }
            }
        }
        let depth = rules().map(|rule| depth(&rule.lhs)).max().unwrap_or(0).min(MAX_SHOWN_DEPTH);
        for (id, at, reason) in self.events.drain(..) {
            let func = &shader.functions[id];
            let key = (func.name.clone(), at);
            let outcome = match (self.places.get(&key), reason) {
                (_, None) => Outcome::Applied,
                (Some(Outcome::Applied), _) => continue,
                (Some(Outcome::Missed { reason: known, .. }), Some(new)) if known.nearness > new.nearness => continue,
                (_, Some(reason)) => {
                    let code = at.map_or_default(|at| spell::code(func, at, depth));
                    Outcome::Missed { reason, code, step: self.step.clone() }
                }
            };
            self.places.insert(key, outcome);
        }
    }
}

fn depth(term: &Term) -> usize {
    term.operands.iter().map(|operand| depth(operand) + 1).max().unwrap_or(0)
}

impl RuleWatcher for Witness<'_> {
    fn missed(&mut self, rule: RuleId, at: Option<Value>, miss: Miss) {
        let library = self.suspect.optimizer.library;
        // The survey says which size is wrong. And a rule does not lose to itself, matched the other way round.
        let is_own = matches!(miss, Miss::Outdone(other) if self.suspect.rules.contains(&other));
        let is_surveyed = miss == Miss::BitSize && at.is_none_or(|at| !self.parts.contains_key(&(self.function, at)));
        if !is_own && !is_surveyed {
            self.note(rule, at, || Some(Reason::of_miss(library, &library.rules[rule], miss)));
        }
    }

    fn built(&mut self, rule: RuleId, old: Option<Value>, _: Value) {
        self.note(rule, old, || None);
    }

    fn replaced(&mut self, rule: Option<RuleId>, old: Value, _: Value) {
        let Some(rule) = rule else { return };
        if self.suspect.rules.contains(&rule) {
            self.note(rule, Some(old), || None);
        } else if let Some(&root) = self.parts.get(&(self.function, old)) {
            self.events.push((
                self.function,
                Some(root),
                Some(Reason::preempted(self.suspect.optimizer.library, rule)),
            ));
        }
    }

    fn rewrote_operand(&mut self, rule: RuleId, user: Value) {
        self.note(rule, Some(user), || None);
    }

    fn seeded(&mut self, rule: RuleId, at: Value) {
        let library = self.suspect.optimizer.library;
        self.note(rule, Some(at), || (!only_picks(&library.rules[rule])).then(Reason::not_extracted));
    }

    fn grew(&mut self, rule: RuleId, _: usize) {
        // Only a rule that never met the code itself needs a place of its own.
        let is_placed =
            |(_, _, reason): &(_, _, Option<Reason>)| reason.as_ref().is_none_or(|it| it.nearness == Nearness::Cost);
        if self.suspect.rules.contains(&rule) && !self.events.iter().rev().any(is_placed) {
            let picks = only_picks(&self.suspect.optimizer.library.rules[rule]);
            self.note(rule, None, || (!picks).then(Reason::not_extracted));
        }
    }
}

impl Observer for Witness<'_> {
    fn before(&mut self, action: &Action, shader: &Shader) -> bool {
        self.step = action.text.clone();
        self.parts.clear();
        if self.suspect.steps.contains(&action.text) {
            self.survey(shader);
        }
        true
    }

    fn enter(&mut self, function: FunctionId) {
        self.function = function;
    }

    fn after(&mut self, action: &Action, shader: &Shader, _: Changed) {
        if self.suspect.steps.contains(&action.text) {
            self.survey(shader);
        }
    }
}
