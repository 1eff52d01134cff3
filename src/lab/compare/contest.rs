//! Runs two optimizers on each shader, which is read only once.

use super::diff::{self, Texts};
use super::{Comparison, Row};
use crate::analysis::Measures;
use crate::engine::RuleWatcher;
use crate::ir::{Shader, SideTable};
use crate::lang::{Library, Rule, RuleId};
use crate::pipeline::batch::{Event, Fault, Found, Input, Record, for_each_shader};
use crate::pipeline::{Observer, Optimizer};
use cpu_time::ThreadTime;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// Each side's results are priced by its own target.
pub struct Contest<'a> {
    pub baseline: &'a Optimizer<'a>,
    pub candidate: &'a Optimizer<'a>,
    pub keeps_diffs: bool,
}

impl Contest<'_> {
    /// A shader that either side fails on is told to `report`, and left out.
    pub fn run<'i>(&self, inputs: &'i [Input], mut report: impl FnMut(Event<'i, ()>) + Send) -> Comparison {
        let mut is_new = SideTable::default();
        self.new_rules().for_each(|rule| is_new[rule] = true);
        let mut comparison = Comparison::default();
        let Ok(()) = for_each_shader::<_, !>(
            inputs,
            |found, shader, _| self.shader(found, shader, &is_new),
            |event| {
                report(event.map(|_, (row, texts)| comparison.push(row, texts)));
                Ok(())
            },
        );
        comparison
    }

    /// The candidate's rules that the baseline does not have, word for word, in any group.
    pub fn new_rules(&self) -> impl Iterator<Item = RuleId> {
        fn wording<'l>(library: &'l Library, rule: &'l Rule) -> (Vec<&'l str>, &'l str) {
            (library.text(rule.span).split_whitespace().collect(), &rule.instance)
        }
        let (old, new) = (self.baseline.library, self.candidate.library);
        let known: FxHashSet<_> = old.rules.items().iter().map(|rule| wording(old, rule)).collect();
        let is_new = move |rule: &Rule| !rule.disabled && !known.contains(&wording(new, rule));
        new.rules.iter().filter(move |(_, rule)| is_new(rule)).map(|(id, _)| id)
    }

    fn shader(
        &self,
        found: Found,
        mut after: Shader,
        is_new: &SideTable<RuleId, bool>,
    ) -> Result<(Row, Option<Texts>), Fault> {
        let failed = |cause| Fault::Run { line: found.line, cause };
        let mut before = after.clone();
        self.baseline.run(&mut before).map_err(failed)?;
        let (mut counter, start) = (Counter { is_new, counts: BTreeMap::new() }, ThreadTime::now());
        self.candidate.run_observed(&mut after, &mut counter).map_err(failed)?;
        let record = Record::new(
            found,
            start.elapsed().as_nanos() as f64 / 1e3,
            Measures::of(&before, &self.baseline.library.target),
            Measures::of(&after, &self.candidate.library.target),
        );
        let mut applied = BTreeMap::new();
        for (rule, count) in counter.counts {
            *applied.entry(self.candidate.library.rules[rule].full_name()).or_default() += count;
        }
        let texts = self.keeps_diffs.then(|| diff::texts(&record, &before, &after)).flatten();
        Ok((Row { record, applied }, texts))
    }
}

struct Counter<'a> {
    is_new: &'a SideTable<RuleId, bool>,
    counts: BTreeMap<RuleId, u64>,
}

impl RuleWatcher for Counter<'_> {
    fn allow(&mut self, rule: RuleId) -> bool {
        if self.is_new[rule] {
            *self.counts.entry(rule).or_default() += 1;
        }
        true
    }
}

impl Observer for Counter<'_> {}
