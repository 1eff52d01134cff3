//! The first sweep over rule files: gathers all that has a name, so that the order of files and items does not matter.

use super::ast::{Definition, Item, Name, TargetSyntax};
use super::expand::Definitions;
use super::parse::doc_comment;
use super::{PipelineSyntax, Problem, Sources, Span, target};
use crate::ir::Target;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Layer {
    /// The built-in files when others take their place. They give all but their rules and examples.
    Fallback,
    Base,
    Added,
}

pub struct Declarations<'a, 's> {
    pub sources: &'a Sources,
    pub problems: Vec<Problem>,
    pub defined: FxHashMap<(Layer, &'static str, &'s str, &'s str), Span>,
    pub groups: IndexSet<Arc<str>>,
    pub definitions: Definitions<'a, 's>,
    pub pipelines: IndexMap<String, PipelineSyntax>,
    pub targets: Vec<Target>,
    /// Where the rule that counts under each group and name stands.
    pub rule_sites: FxHashMap<(&'s str, &'s str), Span>,
    pub left_out: Vec<(Arc<str>, Arc<str>)>,
}

impl<'a, 's> Declarations<'a, 's> {
    pub fn new(sources: &'a Sources) -> Self {
        Self {
            sources,
            problems: Vec::new(),
            defined: FxHashMap::default(),
            groups: IndexSet::new(),
            definitions: IndexMap::default(),
            pipelines: IndexMap::new(),
            targets: Vec::new(),
            rule_sites: FxHashMap::default(),
            left_out: Vec::new(),
        }
    }

    pub fn items(&mut self, items: &'a [Item<'s>], layer: Layer, group: &'s str, in_template: bool) {
        for item in items {
            match item {
                Item::Group(name, inner) => {
                    self.add_group(name.text);
                    self.items(inner, layer, name.text, in_template);
                }
                Item::For(_, _, inner) => self.items(inner, layer, group, true),
                Item::Example(_) => {}
                Item::Rule(rule) => {
                    self.add_group(group);
                    self.define(layer, "rule", group, rule.name);
                    if layer == Layer::Fallback {
                        self.left_out.push((group.into(), rule.name.text.into()));
                    } else {
                        self.rule_sites.insert((group, rule.name.text), rule.span);
                    }
                }
                Item::Definition(Definition { name, .. })
                | Item::Pipeline(name, _)
                | Item::Target(TargetSyntax { name, .. })
                    if in_template =>
                {
                    self.problems.push(Problem::new(name.span, "a `for` can hold only rules, examples and groups"));
                }
                Item::Definition(definition @ Definition { name, is_local: true, .. }) => {
                    if let Some(first) = self.definitions.insert((name.text, Some(name.span.source)), definition) {
                        self.refuse_duplicate("definition", *name, first.name.span);
                    }
                }
                Item::Definition(definition) => {
                    self.define(layer, "definition", "", definition.name);
                    self.definitions.insert((definition.name.text, None), definition);
                }
                Item::Pipeline(name, steps) => {
                    self.define(layer, "pipeline", "", *name);
                    let text = &self.sources[name.span.source].text;
                    let doc = doc_comment(text, text[..name.span.range().start].rfind("pipeline").unwrap_or(0));
                    self.pipelines
                        .insert(name.text.into(), PipelineSyntax { name: (*name).into(), doc, steps: steps.clone() });
                }
                Item::Target(syntax) => {
                    self.define(layer, "target", "", syntax.name);
                    self.targets.push(target::check(syntax, &self.targets, &mut self.problems));
                }
            }
        }
    }

    fn add_group(&mut self, name: &str) {
        if !self.groups.contains(name) {
            self.groups.insert(name.into());
        }
    }

    fn define(&mut self, layer: Layer, what: &'static str, group: &'s str, name: Name<'s>) {
        if let Some(first) = self.defined.insert((layer, what, group, name.text), name.span) {
            self.refuse_duplicate(what, name, first);
        }
    }

    fn refuse_duplicate(&mut self, what: &str, name: Name, first: Span) {
        let problem = Problem::new(name.span, format!("duplicate name: {what} `{}` is defined twice", name.text));
        self.problems.push(problem.label(first, "it is first defined here"));
    }
}
