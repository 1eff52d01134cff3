//! Follows each instruction through a pipeline.
//!
//! An instruction that a rule builds, or that a pass copies, inherits the history of the one that it stands for. A
//! rule that only removes an instruction leaves nothing to carry its name, so that goes to the instruction's users.
//! What else a pass did is found by comparing the function before and after it.

use super::only_picks;
use crate::engine::RuleWatcher;
use crate::ir::{Changed, Function, FunctionId, Handle, Op, Region, Shader, SideTable, Value, Visit};
use crate::lang::{Library, RuleId};
use crate::pipeline::{Action, Observer, Optimizer, RunError, Work};
use crate::text;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::hash::BuildHasher;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It was in the input, with this number if it has a result.
    Input(Option<u32>),
    Rule(RuleId),
    /// A pass made or changed it, or a rule step folded it.
    Step(&'static str),
    /// A pass moved it into or out of an `if` or a loop.
    Moved(&'static str),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    /// What made the instruction, earliest first.
    pub chain: Vec<Cause>,
    /// What changed its operands.
    pub operands: Vec<Cause>,
}

impl History {
    /// Each rule once.
    pub fn rules(&self) -> impl Iterator<Item = RuleId> {
        let causes = self.chain.iter().chain(self.only_on_operands());
        causes.filter_map(|cause| if let Cause::Rule(rule) = *cause { Some(rule) } else { None })
    }

    pub fn only_on_operands(&self) -> impl Iterator<Item = &Cause> {
        self.operands.iter().filter(|cause| !self.chain.contains(cause))
    }

    fn then(&self, cause: Cause) -> Self {
        let mut longer = self.clone();
        add(&mut longer.chain, cause);
        longer
    }
}

fn add(causes: &mut Vec<Cause>, cause: Cause) {
    if !causes.contains(&cause) {
        causes.push(cause);
    }
}

/// An optimized shader, and the history of each instruction that it has or had.
pub struct Provenance {
    pub result: Shader,
    histories: Vec<SideTable<Value, History>>,
}

impl Provenance {
    pub fn trace(optimizer: &Optimizer, mut shader: Shader) -> Result<Self, RunError> {
        shader.functions.items_mut().iter_mut().for_each(|func| func.copies = Some(Vec::new()));
        let trails = shader.functions.items().iter().map(Trail::of_input).collect();
        let mut tracker = Tracker { library: optimizer.library, trails, current: 0, step: "" };
        optimizer.run_observed(&mut shader, &mut tracker)?;
        Ok(Self { result: shader, histories: tracker.trails.into_iter().map(|trail| trail.histories).collect() })
    }

    pub fn history(&self, function: FunctionId, value: Value) -> &History {
        &self.histories[function.index()][value]
    }

    /// For each instruction of the result, each rule behind it.
    pub fn rule_uses(&self) -> impl Iterator<Item = RuleId> {
        let bodies = self.result.bodies();
        bodies.flat_map(move |(id, func)| func.values().flat_map(move |value| self.history(id, value).rules()))
    }
}

/// An instruction as it was when the current step began.
#[derive(Clone, Copy)]
struct Seen {
    op: Op,
    sources: u64,
    depth: u32,
}

/// What is known of one function.
#[derive(Default)]
struct Trail {
    name: Box<str>,
    histories: SideTable<Value, History>,
    seen: SideTable<Value, Option<Seen>>,
    users: SideTable<Value, SmallVec<Value, 2>>,
    copies_read: usize,
}

impl Trail {
    fn of_input(func: &Function) -> Self {
        let (mut trail, numbers) = (Self { name: func.name.clone(), ..Self::default() }, text::value_numbers(func).0);
        for value in func.values() {
            trail.histories[value].chain.push(Cause::Input(func[value].has_result().then(|| numbers[value])));
        }
        trail.catch_up(func, "", false);
        trail
    }

    /// Puts down to a step whatever is new and, if it is a pass, whatever differs.
    fn catch_up(&mut self, func: &Function, step: &'static str, is_pass: bool) {
        for &(original, copy) in func.copies.iter().flat_map(|copies| copies.iter().skip(self.copies_read)) {
            self.histories[copy] = self.histories[original].then(Cause::Step(step));
        }
        self.copies_read = func.copies.as_ref().map_or(0, Vec::len);
        let mut depth = 0;
        for visit in func.walk(func.span(Region::Body)) {
            match visit {
                Visit::Enter(_) => depth += 1,
                Visit::Leave(_) => depth -= 1,
                Visit::Else(_) => {}
                Visit::Block(block) => func[block].values().for_each(|value| {
                    let sources = func.srcs(value).iter().map(|src| FxBuildHasher.hash_one((src.value, src.swizzle)));
                    let now = Seen { op: func[value].op, sources: sources.fold(0, u64::wrapping_add), depth };
                    let history = &mut self.histories[value];
                    match self.seen[value].replace(now).filter(|_| is_pass) {
                        _ if history.chain.is_empty() => history.chain.push(Cause::Step(step)),
                        Some(was) if was.op != now.op => add(&mut history.chain, Cause::Step(step)),
                        Some(was) if was.depth != now.depth => add(&mut history.chain, Cause::Moved(step)),
                        Some(was) if was.sources != now.sources => add(&mut history.operands, Cause::Step(step)),
                        _ => {}
                    }
                }),
            }
        }
    }

    fn list_users(&mut self, func: &Function) {
        self.users = func.value_table(SmallVec::new());
        func.values().for_each(|user| func.srcs(user).iter().for_each(|src| self.users[src.value].push(user)));
    }

    /// Hands the rules behind an instruction that is going, and the one that removes it, to its users.
    fn bequeath(&mut self, old: Value, rule: Option<RuleId>) {
        let rules: SmallVec<RuleId, 8> = self.histories[old].rules().chain(rule).collect();
        for &user in &self.users[old] {
            rules.iter().for_each(|&rule| add(&mut self.histories[user].operands, Cause::Rule(rule)));
        }
    }
}

struct Tracker<'l> {
    library: &'l Library,
    /// One for each function, in order.
    trails: Vec<Trail>,
    current: usize,
    step: &'static str,
}

impl RuleWatcher for Tracker<'_> {
    fn built(&mut self, rule: RuleId, old: Option<Value>, new: Value) {
        let trail = &mut self.trails[self.current];
        let inherited = old.map(|old| &trail.histories[old]);
        trail.histories[new] = inherited.unwrap_or(&History::default()).then(Cause::Rule(rule));
        // If the new instruction is simplified away in turn, the rest of the right side should know.
        trail.users[new].extend(old);
    }

    fn replaced(&mut self, rule: Option<RuleId>, old: Value, new: Value) {
        let (trail, cause) = (&mut self.trails[self.current], rule.map_or(Cause::Step(self.step), Cause::Rule));
        if trail.histories[new].chain.is_empty() {
            trail.histories[new] = trail.histories[old].then(cause);
        } else if trail.seen[new].is_some() || !trail.histories[new].chain.contains(&cause) {
            trail.bequeath(old, rule);
        }
        let users = std::mem::take(&mut trail.users[old]);
        trail.users[new].extend(users);
    }

    fn rewrote_operand(&mut self, rule: RuleId, user: Value) {
        add(&mut self.trails[self.current].histories[user].operands, Cause::Rule(rule));
    }

    fn seeded(&mut self, rule: RuleId, at: Value) {
        if only_picks(&self.library.rules[rule]) {
            self.trails[self.current].bequeath(at, Some(rule));
        }
    }
}

impl Observer for Tracker<'_> {
    fn before(&mut self, action: &Action, shader: &Shader) -> bool {
        self.step = action.name;
        if !matches!(action.work, Work::Pass(_)) {
            self.trails.iter_mut().zip(shader.functions.items()).for_each(|(trail, func)| trail.list_users(func));
        }
        true
    }

    fn enter(&mut self, function: FunctionId) {
        self.current = function.index();
    }

    fn after(&mut self, action: &Action, shader: &Shader, changed: Changed) {
        let functions = shader.functions.items();
        if !self.trails.iter().map(|trail| &trail.name).eq(functions.iter().map(|func| &func.name)) {
            let mut by_name: FxHashMap<_, _> = self.trails.drain(..).map(|trail| (trail.name.clone(), trail)).collect();
            self.trails.extend(functions.iter().map(|func| by_name.remove(&func.name).unwrap_or_default()));
        }
        for (trail, func) in self.trails.iter_mut().zip(functions).filter(|_| changed.any()) {
            trail.catch_up(func, action.name, matches!(action.work, Work::Pass(_)));
        }
    }
}
