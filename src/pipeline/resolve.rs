//! Resolves the names in pass-language text: passes, pipelines, groups, rules and options.

use super::step::ActionId;
use super::{Action, Optimizer, Step, Work};
use crate::engine::{CompiledRules, RuleSet};
use crate::ir::Interner;
use crate::lang::{
    Arrow, Errors, Library, Problem, Rule, Source, Span, StepArgument, StepSyntax, Word, parse_steps, spelling,
};
use crate::passes::{self, OptionKind, OptionSpec, Options};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The most rounds of a `fixpoint` or a `repeat`. Real shaders settle within ten.
pub const MAX_ROUNDS: u32 = 1000;
/// Bounds on a pipeline once the pipelines that it names are written out.
const MAX_STEPS: usize = 10_000;
const MAX_NESTING: usize = 64;

/// A step that applies rules.
pub struct RuleStep {
    pub name: &'static str,
    pub summary: &'static str,
    pub options: &'static [OptionSpec],
}

pub static REWRITE: RuleStep = RuleStep {
    name: "rewrite",
    summary: "Applies one-way rules eagerly, with constant folding and global value numbering",
    options: &[],
};

pub static SATURATE: RuleStep = RuleStep {
    name: "saturate",
    summary: "Applies all rules in an e-graph for each block, and extracts the cheapest code",
    options: &[
        OptionSpec {
            name: "iterations",
            summary: "Rounds of matching",
            kind: OptionKind::Number { default: 4, max: 100 },
        },
        OptionSpec {
            name: "growth",
            summary: "How many times its first size an e-graph may grow",
            kind: OptionKind::Number { default: 8, max: 1000 },
        },
        OptionSpec {
            name: "one_way",
            summary: "Whether to apply the `=>` rules too, which `rewrite` may have done already",
            kind: OptionKind::Word(&["yes", "no"]),
        },
        OptionSpec {
            name: "reach",
            summary: "How many instructions away from a first match an e-graph extends",
            kind: OptionKind::Number { default: 4, max: 1000 },
        },
    ],
};

/// Makes optimizers from one library. They share its compiled rules, so a second one costs little.
pub struct Toolbox<'l> {
    library: &'l Library,
    compiled: Arc<CompiledRules<'l>>,
    rule_sets: FxHashMap<String, Arc<RuleSet<'l>>>,
    identities: Interner<ActionId, Arc<str>>,
}

impl<'l> Toolbox<'l> {
    /// Checks every pipeline of the library.
    pub fn new(library: &'l Library) -> Result<Self, Errors> {
        let compiled = Arc::new(CompiledRules::new(library));
        let mut toolbox = Self { library, compiled, rule_sets: FxHashMap::default(), identities: Interner::default() };
        let mut resolver = Resolver::new(&mut toolbox, false);
        for pipeline in library.pipelines.values() {
            if step_names().any(|name| name == pipeline.name.text) {
                resolver.problems.push(Problem::new(
                    pipeline.name.span,
                    format!("`{}` is already the name of a pass", pipeline.name.text),
                ));
            }
            resolver.steps_left = MAX_STEPS + 1;
            resolver.call(&pipeline.name, &[]);
        }
        let problems = resolver.problems;
        if problems.is_empty() { Ok(toolbox) } else { Err(Errors::new(library.sources.clone(), problems)) }
    }

    pub fn optimizer(&mut self, passes: &str) -> Result<Optimizer<'l>, Errors> {
        let library = self.library;
        let mut resolver = Resolver::new(self, true);
        let syntax = parse_steps(crate::ir::Handle::new(library.sources.len()), passes, &mut resolver.problems);
        let steps = resolver.steps(&syntax);
        if resolver.problems.is_empty() {
            return Ok(Optimizer::from_steps(library, steps));
        }
        let mut sources = library.sources.clone();
        sources.push(Source::new("--passes", passes.to_owned()));
        Err(Errors::new(sources, resolver.problems))
    }
}

fn step_names() -> impl Iterator<Item = &'static str> {
    passes::ALL.iter().map(|pass| pass.name).chain([REWRITE.name, SATURATE.name])
}

/// One argument of a rule step: a group, a rule of a group, or a rule of any group.
struct Selector<'a> {
    exclude: bool,
    group: Option<&'a str>,
    rule: Option<&'a str>,
}

impl Selector<'_> {
    fn covers(&self, rule: &Rule) -> bool {
        self.group.is_none_or(|group| group == &*rule.group) && self.rule.is_none_or(|name| name == &*rule.name)
    }
}

struct Resolver<'t, 'l> {
    toolbox: &'t mut Toolbox<'l>,
    /// False when only checking, so that no rules are indexed for pipelines that will not run.
    builds: bool,
    problems: Vec<Problem>,
    /// The pipelines being written out.
    open: Vec<&'l str>,
    depth: usize,
    steps_left: usize,
    /// The nearest place to blame for a step that has no name.
    last_call: Option<Span>,
}

impl<'t, 'l> Resolver<'t, 'l> {
    fn new(toolbox: &'t mut Toolbox<'l>, builds: bool) -> Self {
        Self {
            toolbox,
            builds,
            problems: Vec::new(),
            open: Vec::new(),
            depth: 0,
            steps_left: MAX_STEPS + 1,
            last_call: None,
        }
    }

    fn fail<T>(&mut self, problem: Problem) -> Option<T> {
        self.problems.push(problem);
        None
    }

    fn steps(&mut self, syntax: &[StepSyntax]) -> Vec<Step<'l>> {
        self.depth += 1;
        if let Some(StepSyntax::If(word, _)) = syntax.first() {
            self.problems.push(Problem::new(word.span, "`if changed` needs a step before it, in the same braces"));
        }
        let steps = syntax.iter().take(self.steps_left).filter_map(|step| self.step(step)).collect();
        self.depth -= 1;
        steps
    }

    fn step(&mut self, syntax: &StepSyntax) -> Option<Step<'l>> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        if self.steps_left == 0 || self.depth > MAX_NESTING {
            self.steps_left = 0;
            let message =
                format!("written out, this pipeline has over {MAX_STEPS} steps or nests over {MAX_NESTING} deep");
            return self.fail(Problem {
                labels: self.last_call.map(|span| (span, String::new())).into_iter().collect(),
                ..Problem::unplaced(message)
            });
        }
        match syntax {
            StepSyntax::Call(name, arguments) => self.call(name, arguments),
            StepSyntax::Block(inner) => Some(Step::Block(self.steps(inner))),
            StepSyntax::Fixpoint(inner) => Some(Step::Fixpoint(self.steps(inner))),
            StepSyntax::Repeat(count, inner) => match count.text.parse() {
                Ok(count) if count <= MAX_ROUNDS => Some(Step::Repeat(count, self.steps(inner))),
                _ => self.fail(Problem::new(count.span, format!("`repeat` takes a count from 0 to {MAX_ROUNDS}"))),
            },
            StepSyntax::If(word, inner) if word.text == "changed" => Some(Step::IfChanged(self.steps(inner))),
            StepSyntax::If(word, _) => self.fail(Problem::unknown(word.span, "test", &word.text, ["changed"])),
        }
    }

    fn call(&mut self, name: &Word, arguments: &[StepArgument]) -> Option<Step<'l>> {
        self.last_call = Some(name.span);
        if let Some(step) = [&REWRITE, &SATURATE].into_iter().find(|step| step.name == name.text) {
            return self.rule_step(step, arguments);
        }
        let stray = arguments
            .iter()
            .find_map(|argument| if let StepArgument::Rules { name, .. } = argument { Some(name.span) } else { None });
        if let Some(pass) = passes::ALL.iter().find(|pass| pass.name == name.text) {
            let options = self.options(pass.name, pass.options, arguments);
            if let Some(span) = stray {
                return self.fail(Problem::new(
                    span,
                    format!("`{}` applies no rules; an option is written `name = value`", pass.name),
                ));
            }
            return Some(self.action(pass.name, Vec::new(), options, Work::Pass(pass)));
        }
        let pipelines = &self.toolbox.library.pipelines;
        let Some(pipeline) = pipelines.get(&name.text) else {
            let known = pipelines.keys().map(String::as_str).chain(step_names().map(|name| name as &str));
            return self.fail(Problem::unknown(name.span, "pass or pipeline", &name.text, known));
        };
        if !arguments.is_empty() {
            return self
                .fail(Problem::new(name.span, format!("`{}` is a pipeline, and takes no arguments", name.text)));
        }
        if self.open.contains(&&*name.text) {
            return self.fail(Problem::new(name.span, format!("pipeline `{}` contains itself", name.text)));
        }
        self.open.push(&pipeline.name.text);
        let steps = self.steps(&pipeline.steps);
        self.open.pop();
        Some(Step::Block(steps))
    }

    fn options(&mut self, step: &str, specs: &'static [OptionSpec], arguments: &[StepArgument]) -> Options {
        let mut options = Options::defaults(specs);
        for argument in arguments {
            let StepArgument::Option(name, value) = argument else { continue };
            let known = || specs.iter().map(|spec| spec.name);
            if !known().any(|option| option == name.text) {
                let all = if specs.is_empty() { "none".into() } else { known().collect::<Vec<_>>().join(", ") };
                self.problems.push(
                    Problem::unknown(name.span, "option", &name.text, known())
                        .note(format!("the options of `{step}`: {all}")),
                );
            } else if let Err(wanted) = options.set(&name.text, &value.text) {
                self.problems.push(Problem::new(value.span, format!("`{}` takes {wanted}", name.text)));
            }
        }
        options
    }

    fn rule_step(&mut self, step: &RuleStep, arguments: &[StepArgument]) -> Option<Step<'l>> {
        let options = self.options(step.name, step.options, arguments);
        let (mut selectors, mut words) = (Vec::new(), Vec::new());
        for argument in arguments {
            if let StepArgument::Rules { exclude, name, rule } = argument {
                selectors.extend(self.selector(*exclude, name, rule.as_ref()));
                let path: Vec<_> = [name].into_iter().chain(rule).map(|word| spelling(&word.text)).collect();
                words.push(format!("{}{}", if *exclude { "-" } else { "" }, path.join(".")));
            }
        }
        if !self.builds {
            return None;
        }
        let takes_all = selectors.iter().all(|selector| selector.exclude);
        // The last argument that covers a rule decides.
        let is_named = |rule: &Rule| {
            selectors.iter().rfind(|selector| selector.covers(rule)).map_or(takes_all, |selector| !selector.exclude)
        };
        let is_eager = step.name == REWRITE.name;
        let takes_one_way = is_eager || options.is("one_way", "yes");
        let chosen = |rule: &Rule| (takes_one_way || rule.arrow != Arrow::OneWay) && is_named(rule);
        let compiled = self.toolbox.compiled.clone();
        let rules =
            self.toolbox.rule_sets.entry(format!("{} {words:?} {takes_one_way}", step.name)).or_insert_with(|| {
                Arc::new(if is_eager {
                    RuleSet::for_rewrite(compiled, chosen)
                } else {
                    RuleSet::for_saturate(compiled, chosen)
                })
            });
        let work = if is_eager { Work::Rewrite(rules.clone()) } else { Work::Saturate(rules.clone()) };
        Some(self.action(step.name, words, options, work))
    }

    fn selector<'w>(&mut self, exclude: bool, name: &'w Word, rule: Option<&'w Word>) -> Option<Selector<'w>> {
        let library = self.toolbox.library;
        let is_group = library.groups.contains(&*name.text);
        if is_group && rule.is_none() {
            return Some(Selector { exclude, group: Some(&name.text), rule: None });
        }
        let (group, wanted) = rule.map_or((None, name), |rule| (Some(&*name.text), rule));
        let all = library
            .rules
            .items()
            .iter()
            .map(|rule| (&rule.group, &rule.name))
            .chain(library.left_out.iter().map(|(group, name)| (group, name)));
        let mut rules = all.filter(|(other, _)| group.is_none_or(|group| group == &***other)).map(|(_, name)| &**name);
        if rules.clone().any(|rule| rule == wanted.text) {
            return Some(Selector { exclude, group, rule: Some(&wanted.text) });
        }
        let groups = library.groups.iter().map(|group| &**group);
        let unknown =
            |span: Span, what, text, known: &mut dyn Iterator<Item = &str>| Problem::unknown(span, what, text, known);
        self.fail(match group {
            Some(_) if is_group => unknown(wanted.span, "rule", &wanted.text, &mut rules),
            Some(_) => unknown(name.span, "group", &name.text, &mut groups.into_iter()),
            None => unknown(name.span, "group or rule", &name.text, &mut groups.chain(rules)),
        })
    }

    fn action(&mut self, name: &'static str, mut words: Vec<String>, options: Options, work: Work<'l>) -> Step<'l> {
        let defaults = Options::defaults(options.specs());
        let set = options.specs().iter().map(|spec| spec.name).filter(|name| options.text(name) != defaults.text(name));
        words.extend(set.map(|name| format!("{name} = {}", options.text(name))));
        let text: Arc<str> =
            if words.is_empty() { name.into() } else { format!("{name}({})", words.join(", ")).into() };
        let identity = self.toolbox.identities.intern(text.clone());
        Step::Action(Action { name, text, options, work, identity })
    }
}
