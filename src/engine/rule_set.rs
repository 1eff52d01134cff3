//! The rules that one step of a pipeline applies.

use super::compiled::{CompiledRule, CompiledRules};
use super::index::Index;
use crate::lang::{Arrow, Rule, RuleId};
use std::sync::Arc;

/// The rules of one step of a pipeline, indexed.
pub struct RuleSet<'l> {
    pub(super) compiled: Arc<CompiledRules<'l>>,
    /// The rules that are applied as soon as they match.
    pub(super) eager: Index,
    /// The rules that go through an e-graph.
    pub(super) saturating: Index,
    pub(super) reads_demand: bool,
    /// Whether any rule asks what is known of a value. If none does, `rewrite` spares itself that analysis.
    pub(super) reads_facts: bool,
}

impl<'l> RuleSet<'l> {
    /// The chosen one-way rules, for [`rewrite`](super::rewrite).
    pub fn for_rewrite(compiled: Arc<CompiledRules<'l>>, chosen: impl Fn(&Rule) -> bool) -> Self {
        Self::new(compiled, |rule| rule.arrow == Arrow::OneWay && chosen(rule), |_| true)
    }

    /// The chosen rules, for [`saturate`](super::saturate). A rule that asks which bits are read holds for the present
    /// users of a value alone, and an e-class gains users, so such a rule is applied before the e-graph is built.
    pub fn for_saturate(compiled: Arc<CompiledRules<'l>>, chosen: impl Fn(&Rule) -> bool) -> Self {
        Self::new(compiled, chosen, |rule| rule.reads_demand)
    }

    /// Whether a rule spells out an opcode that another one looks for among its operands. Operands are rewritten
    /// first, so that one would otherwise never see it.
    pub(super) fn remembers(&self, rule: RuleId) -> bool {
        self.compiled.rules[rule].expands.is_some_and(|op| self.eager.nests(op))
    }

    /// The rules that the set can apply.
    pub fn rules(&self) -> impl Iterator<Item = RuleId> {
        let states = [&self.eager, &self.saturating].into_iter().flat_map(|index| index.states.items());
        states.flat_map(|state| state.rules.iter().map(|&(rule, _)| rule))
    }

    fn new(
        compiled: Arc<CompiledRules<'l>>,
        chosen: impl Fn(&Rule) -> bool,
        is_eager: fn(&CompiledRule) -> bool,
    ) -> Self {
        let rules: Vec<_> =
            compiled.rules.items().iter().filter(|rule| !rule.rule.disabled && chosen(rule.rule)).collect();
        let index = |eager: bool| Index::new(rules.iter().copied().filter(|rule| is_eager(rule) == eager), eager);
        let (eager, saturating, reads_demand) = (index(true), index(false), rules.iter().any(|rule| rule.reads_demand));
        let reads_facts = rules.iter().any(|rule| rule.reads_facts);
        Self { compiled, eager, saturating, reads_demand, reads_facts }
    }
}
