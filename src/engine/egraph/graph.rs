//! The e-graph with its analysis (constant folding, known bits and ranges), and its view as [`Terms`].

use super::node::{ConstantId, Kind, Node};
use crate::analysis::{Facts, FloatFacts, IntFacts};
use crate::engine::fold::fold_operands;
use crate::engine::terms::{Form, Operand, Terms};
use crate::ir::{FloatMode, Interner, Op, Shape, Swizzle};
use egg::{Analysis, DidMerge, EGraph, Id};
use smallvec::SmallVec;

pub type Graph = EGraph<Node, Knowledge>;

#[derive(Debug)]
pub struct Knowledge {
    pub mode: FloatMode,
    pub constants: Interner<ConstantId, Box<[u64]>>,
}

#[derive(Clone, Debug)]
pub struct ClassData {
    pub shape: Shape,
    pub constant: Option<ConstantId>,
    /// What holds in every lane.
    pub facts: Facts,
    /// How often the shader reads the instructions that the class came from.
    pub uses: u32,
}

impl Analysis<Node> for Knowledge {
    type Data = ClassData;

    fn make(graph: &mut Graph, node: &Node, _: Id) -> ClassData {
        let (shape, terms) = (node.shape, &*graph);
        let mut facts = match node.kind {
            Kind::Swizzle(_) => Some(graph[node.children[0]].data.facts),
            Kind::Op(Op::Alu(op)) if op.is_per_lane() => {
                Facts::of_result(op, shape.bits, &|index: usize| graph[node.children[index]].data.facts)
            }
            _ => None,
        };
        let lanes: Option<SmallVec<u64, 4>> = match node.kind {
            Kind::Constant(constant) => Some(graph.analysis.constants[constant][..].into()),
            _ if node.children.iter().any(|&child| graph[child].data.constant.is_none()) => None,
            Kind::Swizzle(swizzle) => {
                swizzle.lanes(shape.lanes).map(|lane| terms.constant(node.children[0], lane)).collect()
            }
            Kind::Op(Op::Alu(op)) => {
                let operands: SmallVec<_, 4> =
                    (0..node.children.len()).map(|index| terms.source(node, index)).collect();
                fold_operands(&terms, op, shape, &operands, graph.analysis.mode)
            }
            _ => None,
        };
        let lanes =
            lanes.or_else(|| Some(std::iter::repeat_n(facts?.int.as_constant()?, shape.lanes.into()).collect()));
        if let Some(lanes) = &lanes {
            facts = lanes.iter().map(|&lane| Facts::constant(lane, shape.bits)).reduce(Facts::either);
        }
        let constant = lanes.map(|lanes| graph.analysis.constants.intern_ref(&lanes[..]));
        ClassData { shape, constant, facts: facts.unwrap_or(Facts::unknown(shape.bits)), uses: 0 }
    }

    /// Only a new constant is passed on to parents. Ranges could go on narrowing around a cycle for very long.
    fn merge(&mut self, into: &mut ClassData, from: ClassData) -> DidMerge {
        let learnt = DidMerge(
            into.constant.is_none() && from.constant.is_some(),
            from.constant.is_none() && into.constant.is_some(),
        );
        into.constant = into.constant.or(from.constant);
        into.facts.int = into.facts.int.both(from.facts.int);
        if into.facts.float == FloatFacts::UNKNOWN {
            into.facts.float = from.facts.float;
        }
        into.uses += from.uses;
        learnt
    }

    fn modify(graph: &mut Graph, id: Id) {
        let class = &graph[id];
        if let Some(constant) =
            class.data.constant.filter(|_| !class.iter().any(|node| matches!(node.kind, Kind::Constant(_))))
        {
            let node = graph.add(Node::new(Kind::Constant(constant), class.data.shape, &[]));
            graph.union(id, node);
        }
    }
}

impl<'g> Terms for &'g Graph {
    type Id = Id;
    type Node = &'g Node;
    const HAS_VIEWS: bool = true;

    fn shape(&self, id: Id) -> Shape {
        self[id].data.shape
    }

    fn nodes(&self, id: Id) -> impl Iterator<Item = &'g Node> {
        let graph: &'g Graph = self;
        graph[id].nodes.iter()
    }

    fn form(&self, node: &Node) -> Form<Id> {
        match node.kind {
            Kind::Op(op) => Form::Op(op, node.flags),
            Kind::Swizzle(swizzle) => Form::Swizzle(Operand { id: node.children[0], swizzle, shape: node.shape }),
            Kind::Refinement => Form::Refinement(Operand::whole(node.children[0], node.shape)),
            Kind::Constant(_) | Kind::Leaf(_) => Form::Opaque,
        }
    }

    fn source(&self, node: &Node, index: usize) -> Operand<Id> {
        Operand::whole(node.children[index], self.shape(node.children[index]))
    }

    fn swizzled_sources(&self, node: &'g Node) -> impl Iterator<Item = (Id, Swizzle)> {
        node.children.iter().map(|&child| (child, Swizzle::identity(self.shape(child).lanes)))
    }

    fn constant(&self, id: Id, lane: u8) -> Option<u64> {
        self[id].data.constant.map(|constant| self.analysis.constants[constant][usize::from(lane)])
    }

    fn int_facts(&self, id: Id, lane: u8) -> IntFacts {
        let data = &self[id].data;
        self.constant(id, lane).map_or(data.facts.int, |pattern| IntFacts::constant(pattern, data.shape.bits))
    }

    fn float_facts(&self, id: Id, lane: u8) -> FloatFacts {
        let data = &self[id].data;
        self.constant(id, lane).map_or(data.facts.float, |pattern| FloatFacts::constant(pattern, data.shape.bits))
    }

    fn uses(&self, id: Id) -> u32 {
        self[id].data.uses
    }

    fn underlying(&self, operand: Operand<Id>) -> Operand<Id> {
        let viewed = self
            .nodes(operand.id)
            .find_map(|node| if let Form::Swizzle(other) = self.form(node) { Some(other) } else { None });
        viewed.map_or(operand, |other| other.then(operand.swizzle, operand.shape.lanes))
    }
}
