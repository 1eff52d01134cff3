//! Builds a block's e-graph, and adds the right sides of rules to it.

use super::graph::{Graph, Knowledge};
use super::neighbourhood::Neighbourhood;
use super::node::{Kind, Node};
use crate::analysis::Facts;
use crate::engine::index::Index;
use crate::engine::plan::{Drafts, Part, Plan};
use crate::engine::survey::Survey;
use crate::engine::terms::{Form, Operand, Terms};
use crate::ir::{Block, FloatMode, Interner, Op, Shape, SideTable, Value};
use crate::lang::RuleId;
use egg::Id;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// How many definitions deep the dominators are imported. Few patterns reach further below their root.
const DOMINATOR_DEPTH: u32 = 2;

/// The class of each value, with the block whose e-graph that is. One table serves all the blocks.
pub type Imported = SideTable<Value, Option<(Block, Id)>>;

/// An instruction of the block that extraction may replace.
pub struct Original {
    pub value: Value,
    pub class: Id,
    /// Its place in the block. Phis have 0.
    pub position: u32,
}

/// A node that the block has to begin with: an instruction, or the swizzle on an operand of one.
pub struct Start {
    pub class: Id,
    pub node: Node,
    pub value: Option<Value>,
    pub position: u32,
}

pub struct BlockGraph<'a> {
    /// In the order of the block.
    pub starts: Vec<Start>,
    pub graph: Graph,
    pub originals: Vec<Original>,
    /// Values that exist whatever is extracted, with the place from which they can be read.
    pub fixed: Vec<(Id, Value, u32)>,
    /// Those of them that are constants of this block. They move to its start, so that any form can read them.
    pub raised: IndexSet<Value, FxBuildHasher>,
    /// Nodes that a one-way rule has rewritten. At equal cost, extraction prefers the result.
    pub superseded: Vec<Node>,
    index: &'a Index,
    near: &'a Neighbourhood,
    imported: &'a mut Imported,
}

impl<'a> BlockGraph<'a> {
    pub fn new(
        survey: &Survey,
        index: &'a Index,
        mode: FloatMode,
        near: &'a Neighbourhood,
        imported: &'a mut Imported,
    ) -> Self {
        let graph = Graph::new(Knowledge { mode, constants: Interner::default() });
        let mut this = Self {
            graph,
            starts: Vec::new(),
            originals: Vec::new(),
            fixed: Vec::new(),
            raised: IndexSet::default(),
            superseded: Vec::new(),
            index,
            near,
            imported,
        };
        let data = &survey.func[survey.block];
        for &phi in data.phis.iter().filter(|&&phi| near.contains(phi)) {
            this.add_original(survey, phi, Node::new(Kind::Leaf(phi), survey.shape(phi), &[]), 0);
        }
        for &value in data.instrs.iter().filter(|&&value| near.contains(value) && survey.is_live(value)) {
            if this.is_transparent(survey, value) {
                let node = this.node_of(survey, value, DOMINATOR_DEPTH);
                this.add_original(survey, value, node, near.position(value));
            }
        }
        this
    }

    fn is_transparent(&self, survey: &Survey, value: Value) -> bool {
        match survey.form(value) {
            Form::Op(Op::Alu(_) | Op::Const(_) | Op::ConstLanes(_) | Op::Undef, _) => true,
            Form::Op(Op::Intrinsic(op, _), _) => self.index.mentions(op),
            _ => false,
        }
    }

    fn add_original(&mut self, survey: &Survey, value: Value, node: Node, position: u32) {
        let class = self.add_value(survey, value, node.clone());
        for &child in &node.children {
            let operand = self.graph.id_to_node(child);
            if let Kind::Swizzle(_) = operand.kind {
                self.starts.push(Start { class: child, node: operand.clone(), value: None, position });
            }
        }
        self.starts.push(Start { class, node, value: Some(value), position });
        self.originals.push(Original { value, class, position });
    }

    fn add_value(&mut self, survey: &Survey, value: Value, node: Node) -> Id {
        let class = self.graph.add(node);
        let data = &mut self.graph[class].data;
        data.uses += survey.uses(value);
        if data.constant.is_none() {
            data.facts = lane_facts(survey, survey.whole(value));
        }
        self.imported[value] = Some((survey.block, class));
        class
    }

    /// The class of a value that the block can read.
    pub fn value(&mut self, survey: &Survey, value: Value, depth: u32) -> Id {
        if let Some((_, class)) = self.imported[value].filter(|&(block, _)| block == survey.block) {
            return class;
        }
        // Extraction cannot count the cost of what the skeleton keeps, so only dominators are looked into.
        let position = if survey.homes[value] == Some(survey.block) { self.near.position(value) } else { 0 };
        let is_open =
            self.is_transparent(survey, value) && (depth > 0 && position == 0 || survey.func.srcs(value).is_empty());
        let node = if is_open {
            self.node_of(survey, value, depth.saturating_sub(1))
        } else {
            Node::new(Kind::Leaf(value), survey.shape(value), &[])
        };
        let class = self.add_value(survey, value, node);
        let is_raised = position > 0 && survey.func[value].is_const();
        self.raised.extend(is_raised.then_some(value));
        self.fixed.push((class, value, if is_raised { 0 } else { position }));
        class
    }

    pub fn operand(&mut self, survey: &Survey, operand: Operand<Value>, depth: u32) -> Id {
        let whole = self.value(survey, operand.id, depth);
        let class = self.swizzled(operand.with_id(whole), None);
        if class != whole && self.graph[class].data.constant.is_none() {
            self.graph[class].data.facts = lane_facts(survey, operand);
        }
        class
    }

    pub fn node_of(&mut self, survey: &Survey, value: Value, depth: u32) -> Node {
        let instr = survey.func[value];
        if instr.is_const() {
            let lanes: SmallVec<u64, 4> =
                (0..instr.shape.lanes).filter_map(|lane| survey.constant(value, lane)).collect();
            return self.constant(instr.shape.bits, &lanes);
        }
        let sources = 0..survey.func.srcs(value).len();
        let children = sources.map(|index| self.operand(survey, survey.source(value, index), depth)).collect();
        Node { kind: Kind::Op(instr.op), shape: instr.shape, flags: instr.flags, children, rule: None }
            .canonical(|id| self.graph.find(id))
    }

    fn constant(&mut self, bits: u8, lanes: &[u64]) -> Node {
        Node::new(
            Kind::Constant(self.graph.analysis.constants.intern_ref(lanes)),
            Shape::new(bits, lanes.len() as u8),
            &[],
        )
    }

    fn swizzled(&mut self, operand: Operand<Id>, rule: Option<RuleId>) -> Id {
        if operand.is_whole(self.graph[operand.id].data.shape.lanes) {
            return operand.id;
        }
        self.graph.add(Node { rule, ..Node::new(Kind::Swizzle(operand.swizzle), operand.shape, &[operand.id]) })
    }

    /// Adds the right side of a rule as another form of `root`. Says whether that was news.
    pub fn apply<Old: Copy>(
        &mut self,
        root: Id,
        plan: &Plan<Old>,
        drafts: &Drafts<Old>,
        mut class_of: impl FnMut(&mut Self, Operand<Old>) -> Id,
    ) -> bool {
        let rule = Some(plan.rule);
        let mut built: SmallVec<Id, 8> = SmallVec::new();
        let mut resolve = |this: &mut Self, built: &[Id], operand: Operand<Part<Old>>| match operand.id {
            Part::Old(old) => class_of(this, operand.with_id(old)),
            Part::New(piece) => this.swizzled(operand.with_id(built[piece as usize]), rule),
        };
        for piece in plan.pieces().map(|position| drafts.piece(position)) {
            let node = match piece.op {
                Op::Const(pattern) => self.constant(piece.shape.bits, &[pattern]),
                op => {
                    let children =
                        drafts.operands(&piece).iter().map(|&operand| resolve(self, &built, operand)).collect();
                    let node = Node { kind: Kind::Op(op), shape: piece.shape, flags: piece.flags, children, rule };
                    node.canonical(|id| self.graph.find(id))
                }
            };
            built.push(self.graph.add(node));
        }
        let mut result = resolve(self, &built, plan.result);
        if !plan.is_equality && self.graph.find(result) != self.graph.find(root) {
            // One refinement node for each pair: sharing it between classes would make them equal.
            let node = Node { rule, ..Node::new(Kind::Refinement, plan.result.shape, &[result, root]) };
            result = self.graph.add(node);
        }
        self.graph.union(root, result)
    }

    pub fn class_operand(&mut self, operand: Operand<Id>) -> Id {
        self.swizzled(operand, None)
    }
}

fn lane_facts(survey: &Survey, operand: Operand<Value>) -> Facts {
    let each = operand.lanes().map(|lane| survey.facts.get(survey.func, operand.id, lane));
    each.reduce(Facts::either).unwrap_or(Facts::unknown(operand.shape.bits))
}
