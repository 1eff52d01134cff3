//! Finds where a rule came nearest to being applied, and what stopped it.

use super::reason::Nearness;
use super::witness::{Outcome, Witness};
use super::{Cause, Provenance, nearest};
use crate::ir::Shader;
use crate::lab::wording::{counted, one_line};
use crate::lang::{Arrow, RuleId, did_you_mean};
use crate::pipeline::{Action, Optimizer, RunError, Step, Work};
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::sync::Arc;

/// A rule, with all its instances, in one pipeline.
pub struct Suspect<'a> {
    pub(super) optimizer: &'a Optimizer<'a>,
    pub(super) rules: Vec<RuleId>,
    /// The texts of the steps that have the rule.
    pub(super) steps: FxHashSet<Arc<str>>,
}

/// The instructions at which one thing stopped the rule, and the first of them.
#[derive(Clone, Debug)]
pub struct NearMiss {
    nearness: Nearness,
    pub count: usize,
    pub code: String,
    pub place: String,
}

#[derive(Clone, Debug, Default)]
pub struct Diagnosis {
    pub shaders: usize,
    /// How many instructions the rule rewrote, and how many of the results it is behind.
    pub applied: usize,
    pub uses: usize,
    /// By reason.
    pub misses: IndexMap<String, NearMiss>,
}

impl Diagnosis {
    pub fn absorb(&mut self, other: Self) {
        self.shaders += other.shaders;
        self.applied += other.applied;
        self.uses += other.uses;
        other.misses.into_iter().for_each(|(reason, miss)| self.add(reason, miss));
    }

    fn add(&mut self, reason: String, miss: NearMiss) {
        match self.misses.get_mut(&reason) {
            Some(known) if known.nearness == miss.nearness => known.count += miss.count,
            Some(known) if known.nearness > miss.nearness => {}
            _ => _ = self.misses.insert(reason, miss),
        }
    }
}

impl<'a> Suspect<'a> {
    /// `name` is `group.rule`, or the rule's name alone if no other group has it.
    pub fn new(optimizer: &'a Optimizer<'a>, name: &str) -> Result<Self, String> {
        let all = &optimizer.library.rules;
        let named = all.iter().filter(|(_, rule)| *rule.name == *name || rule.full_name() == name);
        let rules: Vec<_> = named.map(|(id, _)| id).collect();
        let full_names: indexmap::IndexSet<_> = rules.iter().map(|&rule| all[rule].full_name()).collect();
        if full_names.len() > 1 {
            return Err(format!("`{name}` could be {}", Vec::from_iter(full_names).join(" or ")));
        }
        if rules.is_empty() {
            let known: Vec<_> = all.items().iter().flat_map(|rule| [rule.full_name(), rule.name.to_string()]).collect();
            let hint = did_you_mean(name, known.iter().map(String::as_str));
            return Err(format!(
                "there is no rule `{name}`; {}",
                hint.unwrap_or("`--add` loads a file of rules".into())
            ));
        }
        let (mut steps, mut pending) = (FxHashSet::default(), Vec::from_iter(&optimizer.steps));
        while let Some(step) = pending.pop() {
            pending.extend(step.inner());
            if let Step::Action(Action { text, work: Work::Rewrite(set) | Work::Saturate(set), .. }) = step
                && set.rules().any(|rule| rules.contains(&rule))
            {
                steps.insert(text.clone());
            }
        }
        Ok(Self { optimizer, rules, steps })
    }

    /// `name` is what the shader is called in the diagnosis.
    pub fn examine(&self, name: &str, shader: Shader) -> Result<Diagnosis, RunError> {
        let mut witness = Witness::new(self);
        self.optimizer.run_observed(&mut shader.clone(), &mut witness)?;
        let mut diagnosis = Diagnosis { shaders: 1, ..Diagnosis::default() };
        if witness.places.is_empty() {
            return Ok(diagnosis);
        }
        let provenance = Provenance::trace(self.optimizer, shader)?;
        diagnosis.uses = provenance.rule_uses().filter(|rule| self.rules.contains(rule)).count();
        let functions: FxHashMap<_, _> = provenance.result.bodies().map(|(id, func)| (&func.name, id)).collect();
        for ((function, at), outcome) in witness.places {
            let Outcome::Missed { reason, code, step } = outcome else {
                diagnosis.applied += 1;
                continue;
            };
            let history = functions.get(&function).zip(at).map(|(&id, at)| provenance.history(id, at));
            let place = match history.and_then(|history| history.chain.first()) {
                Some(Cause::Input(Some(number))) => format!("{name}, from input %{number}, in `{step}`"),
                _ => format!("{name}, in `{step}`"),
            };
            diagnosis.add(reason.text, NearMiss { nearness: reason.nearness, count: 1, code, place });
        }
        Ok(diagnosis)
    }

    /// The rule, what it did, and the `top` nearest kinds of miss.
    pub fn report(&self, diagnosis: &Diagnosis, top: usize) -> String {
        let (library, shaders) = (self.optimizer.library, counted(diagnosis.shaders, "shader"));
        let rule = &library.rules[self.rules[0]];
        let mut lines = vec![format!("{} ({})", rule.full_name(), library.place(rule.span))];
        lines
            .extend(rule.doc.lines().chain(library.text(rule.span).lines()).map(|line| format!("    {}", line.trim())));
        lines.push(match diagnosis.applied {
            _ if rule.disabled => "It is disabled.".into(),
            _ if self.steps.is_empty() && rule.arrow == Arrow::OneWay => "No step of the pipeline has it.".into(),
            _ if self.steps.is_empty() => {
                "Only `saturate` applies a rule written with `~>` or `<=>`, and no such step of the pipeline has it."
                    .into()
            }
            0 if diagnosis.misses.is_empty() => {
                format!("It was never applied in {shaders}: no {} reaches it.", nearest::wanted(nearest::head(rule)))
            }
            0 => format!("It was never applied in {shaders}."),
            applied => format!(
                "It was applied {} in {shaders}, and is behind {} of the results.",
                counted(applied, "time"),
                counted(diagnosis.uses, "instruction")
            ),
        });
        // Once a rule works, code that is far from its pattern is of no interest.
        let is_near = |miss: &NearMiss| diagnosis.applied == 0 || miss.nearness >= Nearness::Pattern(Reverse(1));
        let mut misses: Vec<_> = diagnosis.misses.iter().filter(|(_, miss)| is_near(miss)).collect();
        misses.sort_by_key(|(_, miss)| Reverse((miss.nearness, miss.count)));
        for (position, (reason, miss)) in misses.into_iter().take(top).enumerate() {
            let title = if position == 0 { "Nearest miss" } else { "Then" };
            lines.extend([String::new(), format!("{title}, at {}: {reason}", counted(miss.count, "place"))]);
            lines.extend([&miss.code, &miss.place].iter().filter(|it| !it.is_empty()).map(|it| format!("    {it}")));
        }
        lines.iter().map(|line| one_line(line) + "\n").collect()
    }
}
