//! What each rule does on a corpus, and what it costs.
//!
//! Rules share one matcher, one e-graph and one extraction, so none has a time of its own. Each step's measured time
//! is split between its walk over the code and its rules, by how many instructions, matches and nodes each stands for.

use super::Provenance;
use crate::engine::{Miss, RuleWatcher};
use crate::ir::{Changed, Shader, Value};
use crate::lab::wording::{counted, one_line};
use crate::lang::{Library, RuleId};
use crate::pipeline::{Action, Observer, Optimizer, RunError};
use cpu_time::ThreadTime;
use indexmap::IndexMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

/// Adding a node, and then searching and pricing it, takes about as long as this many matches.
const MATCHES_PER_NODE: u64 = 4;
/// A rule blows up if, in one step, it alone adds more nodes than this for each instruction of a shader.
const BLOW_UP_NODES: f64 = 1.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct RuleProfile {
    /// How often the pattern matched, and how often the rule was then applied, to the code or to an e-graph.
    pub matches: u64,
    pub applied: u64,
    /// How many instructions of the results have the rule behind them.
    pub uses: u64,
    /// The nodes that it added to e-graphs.
    pub nodes: u64,
    pub estimated_ms: f64,
    /// The most nodes that it added in one step for each instruction, and in which shader.
    pub peak_growth: f64,
    pub peak_shader: Option<String>,
}

impl RuleProfile {
    fn absorb(&mut self, other: Self) {
        self.matches += other.matches;
        self.applied += other.applied;
        self.uses += other.uses;
        self.nodes += other.nodes;
        self.estimated_ms += other.estimated_ms;
        if other.peak_growth > self.peak_growth {
            (self.peak_growth, self.peak_shader) = (other.peak_growth, other.peak_shader);
        }
    }

    fn weight(&self) -> u64 {
        self.matches + self.applied + MATCHES_PER_NODE * self.nodes
    }
}

#[derive(Clone, Debug, Default)]
pub struct Profile {
    shaders: usize,
    rules: IndexMap<RuleId, RuleProfile>,
}

impl Profile {
    /// `name` is what the shader is called in the profile.
    pub fn of(optimizer: &Optimizer, name: &str, shader: Shader) -> Result<Self, RunError> {
        let profile = Self { shaders: 1, ..Self::default() };
        let mut meter = Meter { name, profile, step: IndexMap::new(), size: 0, started: Duration::ZERO };
        // Tracing is slow, so the timed run is one of its own.
        optimizer.run_observed(&mut shader.clone(), &mut meter)?;
        let rules = &mut meter.profile.rules;
        Provenance::trace(optimizer, shader)?.rule_uses().for_each(|rule| rules.entry(rule).or_default().uses += 1);
        Ok(meter.profile)
    }

    pub fn absorb(&mut self, other: Self) {
        self.shaders += other.shaders;
        other.rules.into_iter().for_each(|(rule, profile)| self.rules.entry(rule).or_default().absorb(profile));
    }

    /// Every rule, with its instances summed, the busiest first.
    pub fn by_name(&self, library: &Library) -> IndexMap<String, RuleProfile> {
        let mut named = IndexMap::<_, RuleProfile>::new();
        for (id, rule) in library.rules.iter().filter(|(_, rule)| !rule.disabled) {
            named.entry(rule.full_name()).or_default().absorb(self.rules.get(&id).cloned().unwrap_or_default());
        }
        named.sort_by_key(|_, profile| Reverse(profile.weight()));
        named
    }

    /// An object with a member for each rule.
    pub fn json(&self, library: &Library) -> String {
        serde_json::to_string_pretty(&BTreeMap::from_iter(self.by_name(library))).unwrap_or_default() + "\n"
    }

    /// A table of the `top` busiest rules and those from `--add`, and the rules that blow up.
    pub fn text(&self, library: &Library, top: usize) -> String {
        let named = self.by_name(library);
        let added = library.rules.items().iter().filter(|rule| rule.added).take(top);
        let added: Vec<_> = added.map(|rule| rule.full_name()).collect();
        let mut out =
            format!("{:>9} {:>9} {:>9} {:>9} {:>9}  rule\n", "matches", "applied", "uses", "nodes", "est. ms");
        for (position, (name, profile)) in named.iter().enumerate() {
            let RuleProfile { matches, applied, uses, nodes, estimated_ms: time, .. } = profile;
            if position < top && *matches > 0 || added.contains(name) {
                out += &format!("{matches:>9} {applied:>9} {uses:>9} {nodes:>9} {time:>9.2}  {}\n", one_line(name));
            }
        }
        let matched = named.values().filter(|profile| profile.matches > 0).count();
        out += &format!(
            "\n{matched} of {} matched in {}.\n",
            counted(named.len(), "rule"),
            counted(self.shaders, "shader")
        );
        let all_nodes: u64 = named.values().map(|profile| profile.nodes).sum();
        for (name, profile) in named.iter().filter(|(_, profile)| profile.peak_growth > BLOW_UP_NODES).take(top) {
            let (share, peak) = (100.0 * profile.nodes as f64 / all_nodes as f64, profile.peak_growth);
            let shader = profile.peak_shader.as_deref().unwrap_or_default();
            let line = format!(
                "`{name}` blows up: {share:.0}% of all new nodes, and {peak:.1} for each instruction in {shader}"
            );
            out += &(one_line(&line) + "\n");
        }
        out
    }
}

struct Meter<'a> {
    name: &'a str,
    profile: Profile,
    /// The current step's counts, the instructions that it began with, and the thread's CPU time then.
    step: IndexMap<RuleId, RuleProfile>,
    size: u64,
    started: Duration,
}

impl RuleWatcher for Meter<'_> {
    fn allow(&mut self, rule: RuleId) -> bool {
        let counts = self.step.entry(rule).or_default();
        counts.matches += 1;
        counts.applied += 1;
        true
    }

    fn missed(&mut self, rule: RuleId, _: Option<Value>, _: Miss) {
        self.step.entry(rule).or_default().matches += 1;
    }

    fn grew(&mut self, rule: RuleId, nodes: usize) {
        self.step.entry(rule).or_default().nodes += nodes as u64;
    }
}

impl Observer for Meter<'_> {
    fn before(&mut self, _: &Action, shader: &Shader) -> bool {
        (self.size, self.started) = (shader.size().max(1) as u64, ThreadTime::now().as_duration());
        true
    }

    fn after(&mut self, _: &Action, _: &Shader, _: Changed) {
        let milliseconds = (ThreadTime::now().as_duration() - self.started).as_secs_f64() * 1e3;
        let total = self.size + self.step.values().map(RuleProfile::weight).sum::<u64>();
        for (rule, counts) in self.step.drain(..) {
            self.profile.rules.entry(rule).or_default().absorb(RuleProfile {
                estimated_ms: milliseconds * counts.weight() as f64 / total as f64,
                peak_growth: counts.nodes as f64 / self.size as f64,
                peak_shader: (counts.nodes > 0).then(|| self.name.into()),
                ..counts
            });
        }
    }
}
