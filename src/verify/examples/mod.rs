//! Runs the examples beside rules, and finds rules that nothing fires or that others make redundant.

mod shader;

use super::prove::{Instance, Sample, Sampler, Trial, trial};
use crate::engine::RuleWatcher;
use crate::ir::{Flags, Shader};
use crate::lang::{Arrow, Errors, Example, Expr, Library, Problem, Rule, RuleId, Span, spelling};
use crate::pipeline::{Observer, Optimizer, RunError, Toolbox};
use indexmap::{IndexMap, IndexSet};
use shader::{build, spell};

/// On how many choices of constants a rule must be redundant.
const REDUNDANCY_SAMPLES: usize = 8;

/// The rules that were applied.
#[derive(Clone, Debug, Default)]
pub struct Fired(pub IndexSet<RuleId>);

impl RuleWatcher for Fired {
    fn allow(&mut self, rule: RuleId) -> bool {
        self.0.insert(rule);
        true
    }
}

impl Observer for Fired {}

impl Fired {
    /// Runs a pipeline on a shader, and notes the rules that it applies.
    pub fn by(optimizer: &Optimizer, shader: &mut Shader) -> Result<Self, RunError> {
        let mut fired = Self::default();
        optimizer.run_observed(shader, &mut fired).map(|()| fired)
    }

    /// One instance of each enabled line of which none was applied.
    pub fn unfired(&self, library: &Library) -> Vec<RuleId> {
        let unfired = lines(library).into_values().filter(|ids| !ids.iter().any(|id| self.0.contains(id)));
        unfired.map(|ids| ids[0]).collect()
    }
}

/// The enabled instances of each `rule` line.
fn lines(library: &Library) -> IndexMap<Span, Vec<RuleId>> {
    let mut lines = IndexMap::<_, Vec<_>>::new();
    library
        .rules
        .iter()
        .filter(|(_, rule)| !rule.disabled)
        .for_each(|(id, rule)| lines.entry(rule.span).or_default().push(id));
    lines
}

/// `rewrite` and `saturate`, each with these arguments.
fn optimizers<'l>(toolbox: &mut Toolbox<'l>, arguments: &str) -> Result<[Optimizer<'l>; 2], Errors> {
    let eager = toolbox.optimizer(&format!("fixpoint {{ rewrite{arguments}; dce; }}"))?;
    Ok([eager, toolbox.optimizer(&format!("saturate{arguments}; dce"))?].map(|optimizer| optimizer.validating(true)))
}

/// Runs examples and looks for redundant rules.
pub struct Tester<'l> {
    library: &'l Library,
    toolbox: Toolbox<'l>,
    all: [Optimizer<'l>; 2],
    pub fired: Fired,
}

impl<'l> Tester<'l> {
    pub fn new(library: &'l Library) -> Result<Self, Errors> {
        let mut toolbox = Toolbox::new(library)?;
        let all = optimizers(&mut toolbox, "")?;
        Ok(Self { library, toolbox, all, fired: Fired::default() })
    }

    /// An example holds if its own group gives its result, or all rules do: by `rewrite`, or by `saturate` after that.
    /// One that `stays` must survive all of these.
    pub fn run_example(&mut self, example: &Example) -> Result<(), Problem> {
        let rule = &example.rule;
        let fail = |message: String| Problem::new(rule.span, message);
        // A group that has only examples cannot be named.
        let own = optimizers(&mut self.toolbox, &format!("({})", spelling(&rule.group))).ok();
        for instance in Instance::all(rule, rule.needs) {
            let sample = Sample { inputs: vec![0; instance.inputs.len()], ..Sample::default() };
            let sides = [&rule.lhs, &instance.rhs].map(|side| build(&instance, &sample, side, rule.sets));
            let [Some(input), Some(expected)] = sides else {
                return Err(fail(
                    "an example cannot have `vec(x...)` or `phi(like(p))`, or vectors of unequal widths".into(),
                ));
            };
            let (expected, mut results) = (spell(rule, &expected), Vec::new());
            for optimizers in own.iter().chain([&self.all]) {
                let mut shader = input.clone();
                for optimizer in optimizers {
                    optimizer.run_observed(&mut shader, &mut self.fired).map_err(|error| fail(error.to_string()))?;
                    results.push(spell(rule, &shader));
                }
            }
            match results.iter().rfind(|&result| *result != expected) {
                Some(result) if example.stays => {
                    return Err(fail(format!("this does not stay: it becomes `{result}`")));
                }
                Some(result) if !results.contains(&expected) => {
                    return Err(fail(format!("this becomes `{result}`, not `{expected}`")));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The `=>` lines without which `rewrite` makes the same of their own left sides, each with the rules that then do it.
    pub fn redundant(&mut self, is_wanted: impl Fn(&Rule) -> bool) -> Result<Vec<(RuleId, Fired)>, Errors> {
        let mut found = Vec::new();
        for ids in lines(self.library).into_values() {
            let rule = &self.library.rules[ids[0]];
            if rule.arrow != Arrow::OneWay || !is_wanted(rule) {
                continue;
            }
            let without = self.toolbox.optimizer(&format!("fixpoint {{ rewrite(-{}); dce; }}", rule.path()))?;
            let mut others = Fired::default();
            if ids.iter().all(|&id| self.is_covered(&self.library.rules[id], &without, &mut others)) {
                found.push((ids[0], others));
            }
        }
        Ok(found)
    }

    /// Instructions have all the flags that still let the rule apply, so that only rules as modest can stand in.
    fn is_covered(&self, rule: &Rule, without: &Optimizer, others: &mut Fired) -> bool {
        let flags = Flags::FLOAT - rule.needs.forbidden_by();
        let mut is_covered_at = |instance: &Instance, sample: &Sample| {
            let mut with = build(instance, sample, &rule.lhs, flags)?;
            let (mut rest, original) = (with.clone(), spell(rule, &with));
            self.all[0].run(&mut with).ok()?;
            without.run_observed(&mut rest, others).ok()?;
            Some(spell(rule, &with) != original && spell(rule, &with) == spell(rule, &rest))
        };
        let is_general = !rule.exprs().any(|expr| matches!(expr, Expr::Fact(..) | Expr::BitsRead));
        let count =
            if rule.bindings.items().iter().any(|binding| binding.is_constant) { REDUNDANCY_SAMPLES } else { 1 };
        is_general
            && Instance::all(rule, rule.needs).iter().all(|instance| {
                // The last samples are the random ones, which other rules are least likely to single out.
                let samples: Vec<_> = Sampler::new(instance).samples(200).collect();
                let mut fitting = samples
                    .iter()
                    .rev()
                    .filter(|sample| trial(instance, sample) == Trial::Holds)
                    .take(count)
                    .peekable();
                fitting.peek().is_some() && fitting.all(|sample| is_covered_at(instance, sample) == Some(true))
            })
    }
}
