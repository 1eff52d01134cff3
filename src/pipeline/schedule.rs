//! Runs the steps of a pipeline on a shader.

use super::step::{ActionId, write_steps};
use super::{Action, MAX_ROUNDS, Step, Toolbox, Work};
use crate::analysis::Analyses;
use crate::engine::{EndlessRewrite, Limits, RuleWatcher, Setting, Unwatched, rewrite, saturate};
use crate::ir::{Changed, FunctionId, Handle, Invalid, Shader, SideTable, validate};
use crate::lang::{Errors, Library};
use crate::passes::{Context, Options, Run};
use std::fmt;

/// The built-in pipelines have fewer different actions than this.
const USUAL_ACTIONS: usize = 64;

/// Sees each pass and rule step of a run. Every method does nothing by default.
#[expect(unused_variables)]
pub trait Observer: RuleWatcher {
    /// Returning false skips the action. One that is known to have nothing to do is skipped without asking.
    fn before(&mut self, action: &Action, shader: &Shader) -> bool {
        true
    }

    /// The rule applications that follow are in this function.
    fn enter(&mut self, function: FunctionId) {}

    fn after(&mut self, action: &Action, shader: &Shader, changed: Changed) {}
}

impl Observer for Unwatched {}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(
        "these rules undo or feed each other without end in `{step}`: {}; write `<=>` or `~>` to let `saturate` choose",
        rules.join(", ")
    )]
    EndlessRules { step: String, rules: Vec<String> },
    #[error("a `fixpoint` has not settled after {MAX_ROUNDS} rounds; these keep changing the shader: {}", culprits.join(", "))]
    NoFixpoint { culprits: Vec<String> },
    #[error("`{step}` left the shader invalid: {cause}")]
    Broken { step: String, cause: Invalid },
    #[error("`{step}` changed more than it reported")]
    Unreported { step: String },
}

/// A pipeline that is ready to run. One optimizer can serve many threads.
#[derive(Clone)]
pub struct Optimizer<'l> {
    pub library: &'l Library,
    pub steps: Vec<Step<'l>>,
    /// Whether to run the validator after every pass.
    pub validates: bool,
}

impl<'l> Optimizer<'l> {
    /// `passes` is pass-language text, such as `default` or `rewrite(copy); dce`.
    pub fn new(library: &'l Library, passes: &str) -> Result<Self, Errors> {
        Toolbox::new(library)?.optimizer(passes)
    }

    /// The steps must come from one [`Toolbox`].
    pub fn from_steps(library: &'l Library, steps: Vec<Step<'l>>) -> Self {
        Self { library, steps, validates: false }
    }

    pub fn validating(self, validates: bool) -> Self {
        Self { validates, ..self }
    }

    pub fn run(&self, shader: &mut Shader) -> Result<(), RunError> {
        self.run_observed(shader, &mut Unwatched)
    }

    pub fn run_observed(&self, shader: &mut Shader, observer: &mut dyn Observer) -> Result<(), RunError> {
        let (functions, idle_at) = (Functions::of(shader), SideTable::filled(USUAL_ACTIONS, 0));
        Scheduler { optimizer: self, shader, observer, functions, version: 1, idle_at }.steps(&self.steps).map(drop)
    }
}

impl fmt::Display for Optimizer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_steps(f, &self.steps, 0)
    }
}

/// What is known of a shader's functions, until a pass changes the shader as a whole.
struct Functions {
    analyses: Vec<Analyses>,
    entry_point: Option<FunctionId>,
    has_one_body: bool,
}

impl Functions {
    fn of(shader: &Shader) -> Self {
        let has_one_body = shader.bodies().count() == 1;
        // A library's function can be called again, and then sees what it left in the globals.
        let entry_point = shader
            .entry_point()
            .filter(|&id| shader.functions[id].is_entry_point() || !shader.functions[id].is_exported());
        Self { analyses: shader.functions.handles().map(|_| Analyses::default()).collect(), entry_point, has_one_body }
    }
}

struct Scheduler<'a> {
    optimizer: &'a Optimizer<'a>,
    shader: &'a mut Shader,
    observer: &'a mut dyn Observer,
    functions: Functions,
    /// Counts the changes to the shader.
    version: u64,
    /// For each action, the version in which it last found nothing to do.
    idle_at: SideTable<ActionId, u64>,
}

impl Scheduler<'_> {
    fn steps(&mut self, steps: &[Step]) -> Result<Changed, RunError> {
        let (mut all, mut last) = (Changed::No, Changed::No);
        for step in steps {
            last = match step {
                Step::Action(action) => self.action(action)?,
                Step::Block(inner) => self.steps(inner)?,
                Step::IfChanged(inner) if last.any() => self.steps(inner)?,
                Step::IfChanged(_) => Changed::No,
                Step::Repeat(count, inner) => self.rounds(inner, *count)?.0,
                Step::Fixpoint(inner) => match self.rounds(inner, MAX_ROUNDS)? {
                    (changed, true) => changed,
                    (_, false) => return Err(self.no_fixpoint(inner)),
                },
            };
            all |= last;
        }
        Ok(all)
    }

    /// Also says whether a round changed nothing.
    fn rounds(&mut self, steps: &[Step], most: u32) -> Result<(Changed, bool), RunError> {
        let mut all = Changed::No;
        for _ in 0..most {
            match self.steps(steps)? {
                Changed::No => return Ok((all, true)),
                changed => all |= changed,
            }
        }
        Ok((all, false))
    }

    /// Runs one more round, to see what is still at work.
    fn no_fixpoint(&mut self, steps: &[Step]) -> RunError {
        let mut culprits = Culprits { library: self.optimizer.library, names: indexmap::IndexSet::new() };
        let again =
            Optimizer::from_steps(self.optimizer.library, steps.to_vec()).run_observed(self.shader, &mut culprits);
        again.err().unwrap_or(RunError::NoFixpoint { culprits: culprits.names.into_iter().collect() })
    }

    #[inline(always)]
    fn action(&mut self, action: &Action) -> Result<Changed, RunError> {
        if self.idle_at[action.identity] == self.version || !self.observer.before(action, self.shader) {
            return Ok(Changed::No);
        }
        let changed = self.perform(action).map_err(|endless| self.endless_rules(action, endless))?;
        if changed.any() {
            self.version += 1;
        } else {
            self.idle_at[action.identity] = self.version;
        }
        if self.optimizer.validates {
            self.validate(action)?;
        }
        self.observer.after(action, self.shader, changed);
        Ok(changed)
    }

    #[cold]
    fn endless_rules(&self, action: &Action, EndlessRewrite { rules }: EndlessRewrite) -> RunError {
        let rules = rules.into_iter().map(|rule| describe(self.optimizer.library, rule)).collect();
        RunError::EndlessRules { step: action.to_string(), rules }
    }

    #[cold]
    fn validate(&self, action: &Action) -> Result<(), RunError> {
        validate(self.shader).map_err(|cause| RunError::Broken { step: action.to_string(), cause })?;
        let mut cached = self.functions.analyses.iter().zip(self.shader.functions.items());
        let is_current = cached.all(|(analyses, func)| analyses.are_current(func, &self.shader.module));
        is_current.ok_or_else(|| RunError::Unreported { step: action.to_string() })
    }

    #[inline(always)]
    fn perform(&mut self, action: &Action) -> Result<Changed, EndlessRewrite> {
        let (target, options) = (&self.optimizer.library.target, &action.options);
        if let Work::Pass(crate::passes::Pass { run: Run::Shader(run), .. }) = action.work {
            let changed = run(self.shader, target, options);
            if changed.any() {
                self.functions = Functions::of(self.shader);
            }
            return Ok(changed);
        }
        let Functions { entry_point, has_one_body: is_only_function, .. } = self.functions;
        let Shader { module, functions } = &mut *self.shader;

        let mut all = Changed::No;
        for id in functions.handles() {
            let (func, analyses) = (&mut functions[id], &mut self.functions.analyses[id.index()]);
            if !func.has_body {
                continue;
            }
            self.observer.enter(id);
            let changed = match &action.work {
                Work::Pass(pass) => {
                    let mut cx =
                        Context { module, target, analyses, is_entry_point: entry_point == Some(id), is_only_function };
                    if let Run::Function(run) = pass.run { run(func, &mut cx, options) } else { Changed::No }
                }
                Work::Rewrite(rules) => {
                    let changed =
                        rewrite(func, rules, &mut Setting { module, target, analyses, watcher: self.observer })?;
                    analyses.declare_current();
                    changed
                }
                Work::Saturate(rules) => saturate(
                    func,
                    rules,
                    limits(options),
                    &mut Setting { module, target, analyses, watcher: self.observer },
                )?,
            };
            analyses.end_step(changed);
            all |= changed;
        }
        Ok(all)
    }
}

#[inline(never)]
fn limits(options: &Options) -> Limits {
    let [iterations, growth, reach] = ["iterations", "growth", "reach"].map(|name| options.number(name));
    Limits { iterations, growth, reach }
}

fn describe(library: &Library, rule: crate::lang::RuleId) -> String {
    format!("`{}` ({})", library.rules[rule], library.place(library.rules[rule].span))
}

struct Culprits<'l> {
    library: &'l Library,
    names: indexmap::IndexSet<String>,
}

impl RuleWatcher for Culprits<'_> {
    fn allow(&mut self, rule: crate::lang::RuleId) -> bool {
        self.names.insert(describe(self.library, rule));
        true
    }
}

impl Observer for Culprits<'_> {
    fn after(&mut self, action: &Action, _: &Shader, changed: Changed) {
        if changed.any() {
            self.names.insert(format!("`{action}`"));
        }
    }
}
