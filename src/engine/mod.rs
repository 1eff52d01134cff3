//! Applies rules: eagerly with [`rewrite`], or by equality saturation with [`saturate`].
//!
//! Both drivers share all that gives a rule its meaning. A [`RuleSet`] indexes the left sides in a trie; the matcher
//! walks it over any `Terms`, which the IR and the e-graph both are; and the planner checks a match and lays out its
//! right side. The drivers differ only in what they do with a plan.

mod binding;
mod compiled;
mod eager;
mod egraph;
mod filter;
mod fold;
mod index;
mod matcher;
mod pattern;
mod phis;
mod plan;
mod readings;
mod recipe;
mod rule_set;
mod survey;
mod terms;
mod uses;
mod watch;

pub use compiled::CompiledRules;
pub use eager::{EndlessRewrite, rewrite};
pub use egraph::{Limits, saturate};
pub use rule_set::RuleSet;
pub use watch::{EGraphView, Miss, RuleWatcher, Unwatched, ViewNode};

use crate::analysis::Analyses;
use crate::ir::{Module, Target};

/// What a driver needs, besides the function and the rules.
pub struct Setting<'a> {
    pub module: &'a mut Module,
    pub target: &'a Target,
    pub analyses: &'a mut Analyses,
    pub watcher: &'a mut dyn RuleWatcher,
}
