//! The rounds of matching and applying. After the first, only what lies just above a change is searched.

use super::import::BlockGraph;
use super::node::{Kind, Node};
use super::{Limits, Seed};
use crate::engine::filter::Admitted;
use crate::engine::matcher::Matcher;
use crate::engine::plan::{Drafts, Plan, Planner};
use crate::engine::survey::Survey;
use crate::engine::terms::{Operand, Terms};
use crate::engine::{RuleSet, RuleWatcher};
use crate::ir::{Op, Value};
use crate::lang::{Arrow, RuleId, TermKind};
use bitvec::vec::BitVec;
use egg::Id;

/// How far above a changed class a new match can have its root.
const REACH: usize = 2;
/// Room to grow for the smallest blocks.
const SPARE_NODES: usize = 32;

pub fn run(
    block: &mut BlockGraph,
    survey: &Survey,
    (seeds, seed_drafts): (Vec<Seed>, &Drafts<Value>),
    rules: &RuleSet,
    planner: &Planner,
    limits: Limits,
    watcher: &mut dyn RuleWatcher,
) {
    let most_nodes = (block.graph.nodes().len() + SPARE_NODES) * limits.growth as usize;
    let mut round = Round { rules, watcher, changed: Vec::new(), most_nodes };
    let mut known_nodes = block.graph.nodes().len();
    for Seed { root, plan } in seeds {
        round.watcher.seeded(plan.rule, root.id);
        let class = block.operand(survey, root, 1);
        let node = match survey.func[root.id].op {
            _ if !root.is_whole(survey.shape(root.id).lanes) => {
                Node::new(Kind::Swizzle(root.swizzle), root.shape, &[block.value(survey, root.id, 1)])
            }
            Op::Phi => Node::new(Kind::Leaf(root.id), root.shape, &[]),
            _ => block.node_of(survey, root.id, 0),
        };
        round.apply(block, class, node, plan.rule, |block| {
            block.apply(class, &plan, seed_drafts, |block, old| block.operand(survey, old, 1))
        });
    }

    let (mut matcher, mut drafts) = (Matcher::default(), Drafts::default());
    for _ in 1..limits.iterations {
        if round.changed.is_empty() || block.graph.nodes().len() >= most_nodes {
            break;
        }
        // Only matching needs congruence. Extraction looks each class up for itself.
        block.graph.rebuild();
        round.changed.extend((known_nodes..block.graph.nodes().len()).map(Id::from));
        known_nodes = block.graph.nodes().len();
        drafts.clear();
        let graph = &block.graph;
        let mut found: Vec<(Id, Node, Plan<Id>)> = Vec::new();
        for class in near_changes(block, &std::mem::take(&mut round.changed)) {
            // Nothing is cheaper than a constant.
            if graph[class].data.constant.is_some() || known_nodes + found.len() > 2 * most_nodes {
                continue;
            }
            let root = Operand::whole(class, graph[class].data.shape);
            for node in &graph[class].nodes {
                matcher.search(&rules.saturating, &graph, (root, node), Admitted::ALL, &mut |rule, matched| {
                    let compiled = &rules.compiled.rules[rule];
                    let is_of_some_lanes =
                        matches!(node.kind, Kind::Swizzle(_)) && !matches!(compiled.rule.lhs.kind, TermKind::Lanes(..));
                    match planner.plan(&graph, compiled, matched, &mut drafts) {
                        Ok(plan) if is_of_some_lanes && !drafts.only_picks(&plan) => {}
                        Ok(plan) => found.push((class, node.clone(), plan)),
                        Err(miss) => round.watcher.missed(rule, None, miss),
                    }
                });
            }
        }
        for (class, node, plan) in found {
            round.apply(block, class, node, plan.rule, |block| {
                block.apply(class, &plan, &drafts, BlockGraph::class_operand)
            });
        }
    }
}

struct Round<'a> {
    rules: &'a RuleSet<'a>,
    watcher: &'a mut dyn RuleWatcher,
    changed: Vec<Id>,
    most_nodes: usize,
}

impl Round<'_> {
    fn apply(
        &mut self,
        block: &mut BlockGraph,
        class: Id,
        matched: Node,
        rule: RuleId,
        add: impl FnOnce(&mut BlockGraph) -> bool,
    ) {
        let before = block.graph.nodes().len();
        if before >= self.most_nodes || !self.watcher.allow(rule) {
            return;
        }
        if add(block) {
            self.changed.push(class);
        }
        if self.rules.compiled.rules[rule].rule.arrow == Arrow::OneWay {
            block.superseded.push(matched);
        }
        self.watcher.grew(rule, block.graph.nodes().len() - before);
    }
}

/// The changed classes and those just above them, in the order of their ids.
fn near_changes(block: &BlockGraph, changed: &[Id]) -> Vec<Id> {
    let graph = &block.graph;
    let mut is_near: BitVec = BitVec::repeat(false, graph.nodes().len());
    let mut newly_near = |class: Id| Some(graph.find(class)).filter(|&class| !is_near.replace(class.into(), true));
    let mut level: Vec<Id> = changed.iter().filter_map(|&class| newly_near(class)).collect();
    for _ in 0..REACH {
        level = level.iter().flat_map(|&class| graph[class].parents()).filter_map(&mut newly_near).collect();
    }
    is_near.iter_ones().map(Id::from).collect()
}
