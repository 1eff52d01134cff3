//! Chooses one node for each class, counting shared values once.
//!
//! The choice starts as the block's own code. One class at a time, another node is tried; reference counts give the
//! exact change in cost, and only a gain is kept. So the result is never dearer than the input.
//!
//! Each class in use has a position, no earlier than those of its chosen children. A trial may pull classes forward to
//! its own position, but not a value of the skeleton, and not itself: that keeps the choice in order and acyclic.

use super::import::BlockGraph;
use super::node::{Kind, Node};
use crate::engine::survey::Survey;
use crate::engine::terms::Terms;
use crate::engine::{EGraphView, ViewNode};
use crate::ir::{Handle, Op, Swizzle, Table, Target, Value, handle};
use egg::Id;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::ops::Range;

/// Ties in cost go against nodes that a one-way rule rewrote, and then against more instructions.
const COST_WEIGHT: i64 = 1 << 20;
const SUPERSEDED_WEIGHT: i64 = 1 << 8;
/// Sweeps over all classes; the third rarely finds anything.
const MAX_SWEEPS: usize = 4;
/// How many classes one trial may bring in or move.
const MAX_TRIAL_CLASSES: usize = 64;

handle!(pub Class);
handle!(pub ChoiceId);

pub enum Source<'g> {
    /// A value that exists already.
    Existing(Value),
    /// A node, with the instruction of the block that it came from.
    Node(&'g Node, Option<Value>),
}

pub struct Choice<'g> {
    pub source: Source<'g>,
    pub children: SmallVec<Class, 4>,
    weight: i64,
    /// The first position at which it can stand.
    ready: u32,
}

pub struct ClassState {
    choices: Range<usize>,
    pub chosen: ChoiceId,
    pub references: u32,
    pub position: u32,
    /// What the class would add to the cost of one more user.
    estimate: i64,
    /// The last trial that has been through it, and whether that trial is still inside it.
    visit: (u32, bool),
}

pub struct Extraction<'g> {
    pub classes: Table<Class, ClassState>,
    pub choices: Table<ChoiceId, Choice<'g>>,
    /// The class of each of the graph's originals, and whether code outside the graph reads that value.
    pub originals: Vec<(Class, bool)>,
    /// Whether the starting choice already differs from the block, as when two instructions are one node.
    starts_better: bool,
    trial: u32,
    moved: Vec<Class>,
    stack: Vec<Class>,
}

impl<'g> Extraction<'g> {
    pub fn new(block: &'g BlockGraph, survey: &Survey, target: &Target) -> Self {
        let graph = &block.graph;
        let ids: Vec<Id> = (0..graph.nodes().len()).map(Id::from).filter(|&id| graph.find(id) == id).collect();
        let mut dense = vec![Class::new(0); graph.nodes().len()];
        ids.iter().enumerate().for_each(|(class, &id)| dense[usize::from(id)] = Class::new(class));
        let class_of = |id: Id| dense[usize::from(graph.find(id))];
        let canonical = |node: &Node| node.clone().canonical(|id| graph.find(id));
        let superseded: FxHashSet<Node> = block.superseded.iter().map(canonical).collect();

        // What each class starts as: the earliest thing that the code already has for it.
        let mut existing = vec![None; ids.len()];
        let mut first_original = vec![None; ids.len()];
        for &(id, value, position) in &block.fixed {
            let entry: &mut Option<(u32, Value)> = &mut existing[class_of(id).index()];
            *entry = Some(entry.map_or((position, value), |other| other.min((position, value))));
        }
        block
            .starts
            .iter()
            .rev()
            .for_each(|original| first_original[class_of(original.class).index()] = Some(original));

        let (mut classes, mut choices) = (Table::default(), Table::<ChoiceId, Choice>::default());
        let choice = |node: &'g Node, value| {
            let (cost, instructions) = match node.kind {
                Kind::Op(op) => (target.cost(op, node.shape), 1),
                Kind::Constant(_) => (target.cost(Op::Const(0), node.shape), 0),
                Kind::Leaf(_) => (target.cost(Op::Phi, node.shape), 1),
                Kind::Swizzle(_) | Kind::Refinement => (0, 0),
            };
            let penalty =
                if !superseded.is_empty() && superseded.contains(&canonical(node)) { SUPERSEDED_WEIGHT } else { 0 };
            let used = if node.kind == Kind::Refinement { &node.children[..1] } else { &node.children };
            let (children, weight) =
                (used.iter().map(|&id| class_of(id)).collect(), cost as i64 * COST_WEIGHT + penalty + instructions);
            Choice { source: Source::Node(node, value), children, weight, ready: 0 }
        };
        for (class, &id) in ids.iter().enumerate() {
            let start = choices.len();
            let (fixed, original) = (existing[class], first_original[class]);
            let starts_fixed =
                fixed.is_some_and(|(ready, _)| original.is_none_or(|original| ready <= original.position));
            let fixed_choice = fixed.map(|(ready, value)| Choice {
                source: Source::Existing(value),
                children: SmallVec::new(),
                weight: 0,
                ready,
            });
            let own = original.filter(|_| !starts_fixed).map(|original| choice(&original.node, original.value));
            let nodes = &graph[id].nodes;
            // The first choice is the class's own node, if that is its only one.
            let others = nodes.iter().filter(|node| {
                !starts_fixed && !matches!(node.kind, Kind::Leaf(_)) && (nodes.len() > 1 || own.is_none())
            });
            let others: SmallVec<&Node, 8> = others.collect();
            for next in own.into_iter().chain(fixed_choice).chain(others.into_iter().map(|node| choice(node, None))) {
                choices.push(next);
            }
            let position =
                if starts_fixed { fixed.map(|(ready, _)| ready) } else { original.map(|original| original.position) };
            let (chosen, position) = (ChoiceId::new(start), position.unwrap_or(u32::MAX));
            classes.push(ClassState {
                choices: start..choices.len(),
                chosen,
                references: 0,
                position,
                estimate: 0,
                visit: (0, false),
            });
        }

        // A value is read from outside if it has more uses than the graph's instructions account for.
        let mut inner_uses = rustc_hash::FxHashMap::<Value, u32>::default();
        for original in block.originals.iter().filter(|original| original.position > 0) {
            survey.func.srcs(original.value).iter().for_each(|src| *inner_uses.entry(src.value).or_default() += 1);
        }
        let is_root = |value| survey.uses(value) > inner_uses.get(&value).copied().unwrap_or(0);
        let originals: Vec<_> = block
            .originals
            .iter()
            .map(|original| (class_of(original.class), original.position == 0 || is_root(original.value)))
            .collect();
        let mut this =
            Self { classes, choices, originals, starts_better: false, trial: 0, moved: Vec::new(), stack: Vec::new() };
        for (index, original) in block.originals.iter().enumerate() {
            let (class, is_root) = this.originals[index];
            this.starts_better |=
                !matches!(this.chosen(class).source, Source::Node(_, own) if own == Some(original.value));
            if is_root {
                this.stack.push(class);
                this.count(true);
            }
        }
        this
    }

    pub fn chosen(&self, class: Class) -> &Choice<'g> {
        &self.choices[self.classes[class].chosen]
    }

    /// Searches for a better choice. Says whether the result differs from the block.
    pub fn improve(&mut self) -> bool {
        let mut improved = self.starts_better;
        for _ in 0..MAX_SWEEPS {
            self.estimate();
            let mut any = false;
            for class in self.classes.handles() {
                if self.classes[class].references > 0 && self.classes[class].choices.len() > 1 {
                    any |= self.improve_class(class);
                }
            }
            improved |= any;
            if !any {
                break;
            }
        }
        improved
    }

    /// Gives each unused class the choice that would add least, should a trial bring it in.
    fn estimate(&mut self) {
        const UNKNOWN: i64 = i64::MAX / 64;
        for state in self.classes.items_mut() {
            // One user may be the very node that the trial replaces, and then the class's own cost counts.
            state.estimate = match state.references {
                0 => UNKNOWN,
                1 => self.choices[state.chosen].weight / 2,
                _ => 0,
            };
        }
        // Children are mostly older than their parents, but rules also give old classes new children.
        for _ in 0..MAX_SWEEPS {
            let mut settled = true;
            for class in self.classes.handles() {
                if self.classes[class].references > 0 {
                    continue;
                }
                for choice in self.classes[class].choices.clone().map(ChoiceId::new) {
                    let Choice { weight, children, .. } = &self.choices[choice];
                    let total = children.iter().fold(*weight + 1, |sum, &child| sum + self.classes[child].estimate);
                    if total < self.classes[class].estimate {
                        (self.classes[class].estimate, self.classes[class].chosen, settled) = (total, choice, false);
                    }
                }
            }
            if settled {
                break;
            }
        }
    }

    fn improve_class(&mut self, class: Class) -> bool {
        let mut improved = false;
        for choice in self.classes[class].choices.clone().map(ChoiceId::new) {
            let (old, position) = (self.classes[class].chosen, self.classes[class].position);
            self.trial += 1;
            self.moved.clear();
            self.classes[class].visit = (self.trial, true);
            if choice == old || !self.fits(choice, position) {
                continue;
            }
            if self.switch(class, choice) < 0 {
                self.moved.iter().for_each(|&moved| self.classes[moved].position = position);
                improved = true;
            } else {
                self.switch(class, old);
            }
        }
        improved
    }

    /// Whether a choice can stand at `position` without a cycle. Notes the classes that must move there too.
    fn fits(&mut self, choice: ChoiceId, position: u32) -> bool {
        self.choices[choice].ready <= position
            && (0..self.choices[choice].children.len()).all(|index| {
                let child = self.choices[choice].children[index];
                let state = &mut self.classes[child];
                if state.visit.0 == self.trial {
                    return !state.visit.1;
                }
                if state.references > 0 && state.position < position {
                    return true;
                }
                state.visit = (self.trial, true);
                let chosen = state.chosen;
                self.moved.push(child);
                let fits = self.moved.len() <= MAX_TRIAL_CLASSES && self.fits(chosen, position);
                self.classes[child].visit.1 = false;
                fits
            })
    }

    /// Changes the choice of a class in use, and gives the change in total weight.
    fn switch(&mut self, class: Class, choice: ChoiceId) -> i64 {
        let old = std::mem::replace(&mut self.classes[class].chosen, choice);
        // Counting the new children first stops at the operands that both forms share.
        self.stack.extend_from_slice(&self.choices[choice].children);
        let gained = self.count(true);
        self.stack.extend_from_slice(&self.choices[old].children);
        self.choices[choice].weight + gained - self.choices[old].weight - self.count(false)
    }

    /// Adds or removes a reference to each class on the stack. Gives the weight of what came into or fell out of use.
    fn count(&mut self, adding: bool) -> i64 {
        let mut weight = 0;
        while let Some(class) = self.stack.pop() {
            let state = &mut self.classes[class];
            state.references = if adding { state.references + 1 } else { state.references - 1 };
            if state.references == u32::from(adding) {
                weight += self.choices[state.chosen].weight;
                self.stack.extend_from_slice(&self.choices[state.chosen].children);
            }
        }
        weight
    }

    pub fn view(&self, block: &BlockGraph) -> EGraphView {
        let label = |node: &Node| match node.kind {
            Kind::Op(Op::Alu(op)) => op.to_string(),
            Kind::Op(Op::Intrinsic(op, _)) => format!("@{op}"),
            Kind::Op(_) => "undef".into(),
            Kind::Leaf(_) => "phi".into(),
            Kind::Refinement => "may become".into(),
            Kind::Swizzle(swizzle) => {
                let letters = Swizzle::letters(block.graph[node.children[0]].data.shape.lanes);
                ['.']
                    .into_iter()
                    .chain(swizzle.lanes(node.shape.lanes).map(|lane| char::from(letters[usize::from(lane)])))
                    .collect()
            }
            Kind::Constant(lanes) => block.graph.analysis.constants[lanes]
                .iter()
                .map(|lane| format!("{lane:#x}"))
                .collect::<Vec<_>>()
                .join(", "),
        };
        let view = |state: &ClassState, id: ChoiceId| {
            let choice = &self.choices[id];
            let (label, value, rule) = match choice.source {
                Source::Existing(value) => (String::new(), Some(value), None),
                Source::Node(node, value) => (label(node), value, node.rule),
            };
            let children = choice.children.iter().map(|child| child.index()).collect();
            ViewNode { label, value, rule, children, is_extracted: state.references > 0 && state.chosen == id }
        };
        self.classes
            .items()
            .iter()
            .map(|state| state.choices.clone().map(|id| view(state, ChoiceId::new(id))).collect())
            .collect()
    }
}
