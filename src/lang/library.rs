//! Loads rule files in three layers: the built-in files, those of `--rules`, and those of `--add`.
//!
//! Within a layer a name is defined once. A later layer's rule, pipeline or definition replaces an earlier one of
//! the same name.

use super::check::undoing_pairs;
use super::declare::{Declarations, Layer};
use super::expand::Expander;
use super::instantiate::Compiler;
use super::parse::parse_file;
use super::{Errors, Example, PipelineSyntax, Rule, RuleId, Source, SourceId, Sources, Span};
use crate::ir::{Table, Target};
use indexmap::{IndexMap, IndexSet};
use std::sync::Arc;

/// Rules, pipelines and a target, checked and ready to use.
#[derive(Clone, Debug)]
pub struct Library {
    pub sources: Sources,
    pub rules: Table<RuleId, Rule>,
    /// Every group, with the built-in ones that the loaded files leave empty.
    pub groups: IndexSet<Arc<str>>,
    /// The groups and names of the built-in rules that `--rules` left out. A pipeline may still name them.
    pub left_out: Vec<(Arc<str>, Arc<str>)>,
    pub examples: Vec<Example>,
    pub pipelines: IndexMap<String, PipelineSyntax>,
    /// The last one defined.
    pub target: Target,
}

impl Library {
    pub fn builtin() -> Self {
        Self::load(&[], &[]).expect("the tests load the built-in rules")
    }

    /// Loads `rules` in place of the built-in rules, unless it is empty, and `added` on top.
    pub fn load(rules: &[Source], added: &[Source]) -> Result<Self, Errors> {
        Self::load_layers((!rules.is_empty()).then_some(rules), added)
    }

    /// Like [`Self::load`], but `Some(&[])` stands for no rules at all.
    pub fn load_layers(rules: Option<&[Source]>, added: &[Source]) -> Result<Self, Errors> {
        let builtin = if rules.is_some() { Layer::Fallback } else { Layer::Base };
        Self::from_layers(&[
            (builtin, &Source::builtin()[..]),
            (Layer::Base, rules.unwrap_or(&[])),
            (Layer::Added, added),
        ])
    }

    /// Loads files without the built-in pipelines, definitions or target, which is far quicker for a small one.
    pub fn load_alone(files: &[Source]) -> Result<Self, Errors> {
        Self::from_layers(&[(Layer::Base, files)])
    }

    fn from_layers(stack: &[(Layer, &[Source])]) -> Result<Self, Errors> {
        let (mut sources, mut layers) = (Sources::default(), Vec::new());
        for &(layer, files) in stack {
            layers.extend(files.iter().map(|file| (sources.push(file.clone()), layer)));
        }
        let mut problems = Vec::new();
        let files: Vec<_> =
            layers.iter().map(|&(id, layer)| (id, layer, parse_file(id, &sources[id].text, &mut problems))).collect();

        let mut declared = Declarations { problems, ..Declarations::new(&sources) };
        for (id, layer, items) in &files {
            declared.items(items, *layer, sources[*id].stem(), false);
        }
        let Declarations { problems, groups, definitions, pipelines, mut targets, rule_sites, left_out, .. } = declared;
        let current = rule_sites.into_values().collect();
        let expander = Expander::new(&definitions);
        let (rules, examples) = (Table::default(), Vec::new());
        let mut compiler = Compiler {
            sources: &sources,
            expander,
            current,
            scope: Vec::new(),
            added: false,
            rules,
            examples,
            problems,
        };
        for (id, layer, items) in files.iter().filter(|(_, layer, _)| *layer != Layer::Fallback) {
            compiler.added = *layer == Layer::Added;
            compiler.items(items, &sources[*id].stem().into());
        }
        let Compiler { rules, examples, mut problems, .. } = compiler;
        problems.extend(undoing_pairs(rules.items()));
        drop(files);
        if !problems.is_empty() {
            return Err(Errors::new(sources, problems));
        }
        let target = targets.pop().unwrap_or_else(|| Target::new("none"));
        Ok(Self { sources, rules, groups, left_out, examples, pipelines, target })
    }

    /// The text that a span covers.
    pub fn text(&self, span: Span) -> &str {
        &self.sources[span.source].text[span.range()]
    }

    /// `path:line` of the start of a span.
    pub fn place(&self, span: Span) -> String {
        let source = &self.sources[span.source];
        format!("{}:{}", source.path, source.line_of(span.range().start))
    }

    /// Whether a source has the same text as a built-in file.
    pub fn is_builtin(&self, source: SourceId) -> bool {
        Source::builtin().iter().any(|builtin| builtin.text == self.sources[source].text)
    }
}
