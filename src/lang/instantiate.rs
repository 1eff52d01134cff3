//! The second sweep over rule files: expands and checks each instance of the rules and examples.

use super::ast::{Clause, Item, Kind, Name, RuleSyntax, Syntax};
use super::check::{Body, check};
use super::expand::{Expander, Scope};
use super::parse::doc_comment;
use super::{Arrow, Example, Problem, Rule, RuleId, Sources, Span, did_you_mean};
use crate::ir::Table;
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// What one rule instance counts against the limit on expansion, beyond its terms.
const INSTANCE_WEIGHT: usize = 20;

pub struct Compiler<'a, 's> {
    pub sources: &'a Sources,
    pub expander: Expander<'a, 's>,
    /// The rules that no later layer replaces.
    pub current: FxHashSet<Span>,
    pub scope: Scope<'s>,
    pub added: bool,
    pub rules: Table<RuleId, Rule>,
    pub examples: Vec<Example>,
    pub problems: Vec<Problem>,
}

impl<'s> Compiler<'_, 's> {
    pub fn items(&mut self, items: &[Item<'s>], group: &Arc<str>) {
        for item in items {
            if self.expander.is_exhausted() {
                return;
            }
            let outcome = match item {
                Item::Group(name, inner) => {
                    self.items(inner, &name.text.into());
                    Ok(())
                }
                Item::For(names, rows, inner) => {
                    rows.iter().try_for_each(|row| self.instance(names, row, inner, group))
                }
                Item::Rule(rule) if self.current.contains(&rule.span) => {
                    self.instances(rule, group, None).map(|rules| {
                        rules.into_iter().for_each(|rule| _ = self.rules.push(rule));
                    })
                }
                Item::Example(example) => {
                    let (span, stays) = (example.span, example.output.is_none());
                    let (lhs, clauses) = (example.input.clone(), example.clauses.clone());
                    let rhs = example.output.clone().unwrap_or_else(|| lhs.clone());
                    let name = Name { text: "example", span };
                    let syntax = RuleSyntax { span, disabled: true, name, lhs, arrow: Arrow::OneWay, rhs, clauses };
                    let rules = self.instances(&syntax, group, Some(32));
                    rules.map(|rules| self.examples.extend(rules.into_iter().map(|rule| Example { rule, stays })))
                }
                _ => Ok(()),
            };
            self.problems.extend(outcome.err());
        }
    }

    fn instance(
        &mut self,
        names: &[Name<'s>],
        row: &[Syntax<'s>],
        body: &[Item<'s>],
        group: &Arc<str>,
    ) -> Result<(), Problem> {
        if row.len() != names.len() {
            return Err(Problem::new(row[0].span, format!("each entry of this `for` needs {} values", names.len())));
        }
        self.expander.spend(names[0].span, body.len())?;
        let values = row.iter().map(|value| self.expander.expand(value, &self.scope)).collect::<Result<Vec<_>, _>>()?;
        self.scope.extend(names.iter().map(|name| name.text).zip(values));
        self.items(body, group);
        self.scope.truncate(self.scope.len() - names.len());
        Ok(())
    }

    /// The instances of one line under the current template values. Free sizes take `default_size` if it is given.
    fn instances(
        &mut self,
        syntax: &RuleSyntax<'s>,
        group: &Arc<str>,
        default_size: Option<u8>,
    ) -> Result<Vec<Rule>, Problem> {
        let (lhs, rhs) =
            (self.expander.expand(&syntax.lhs, &self.scope)?, self.expander.expand(&syntax.rhs, &self.scope)?);
        let mut clauses = syntax.clauses.clone();
        for clause in &mut clauses {
            if let Clause::If(condition) = clause {
                *condition = self.expander.expand(condition, &self.scope)?;
            }
        }
        let mut bodies = check(&lhs, &rhs, &clauses, default_size).map_err(|problem| self.with_hint(problem))?;
        let forward = bodies.len();
        if syntax.arrow == Arrow::BothWays {
            let both_ways = |problem: Problem| problem.note("`<=>` also makes a rule from the right side to the left");
            bodies.extend(check(&rhs, &lhs, &clauses, default_size).map_err(both_ways)?);
        }
        self.expander.spend(syntax.span, bodies.len() * (INSTANCE_WEIGHT + bodies[0].lhs.walk().count()))?;

        let doc: Arc<str> = doc_comment(&self.sources[syntax.span.source].text, syntax.span.range().start).into();
        let (name, values): (Arc<str>, Vec<_>) =
            (syntax.name.text.into(), self.scope.iter().map(|(_, value)| self.label(value)).collect());
        let rule = |(position, body): (usize, Body)| {
            let Body { instance, lhs, rhs, condition, needs, sets, bindings, sizes } = body;
            let parts = values.iter().copied().chain([&*instance, if position < forward { "" } else { "reversed" }]);
            let instance = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ");
            let (group, name, doc) = (group.clone(), name.clone(), doc.clone());
            let (span, disabled, arrow, added) = (syntax.span, syntax.disabled, syntax.arrow, self.added);
            Rule {
                group,
                name,
                instance,
                doc,
                span,
                disabled,
                added,
                arrow,
                lhs,
                rhs,
                condition,
                needs,
                sets,
                bindings,
                sizes,
            }
        };
        Ok(bodies.into_iter().enumerate().map(rule).collect())
    }

    /// The checker sees no definitions, so it cannot suggest one for a name that it does not know.
    fn with_hint(&self, mut problem: Problem) -> Problem {
        if let ([(span, _)], []) = (&problem.labels[..], &problem.notes[..])
            && problem.message.starts_with("unknown")
        {
            let name = &self.sources[span.source].text[span.range()];
            problem.notes.extend(did_you_mean(name, self.expander.defined_names(span.source)));
        }
        problem
    }

    fn label(&self, value: &Syntax<'s>) -> &str {
        match value.kind {
            Kind::Name(name) => &self.sources[name.span.source].text[name.span.range()],
            _ => &self.sources[value.span.source].text[value.span.range()],
        }
    }
}
