//! Puts the extracted forms back into the block. An instruction that did not change is kept as it was.

use super::extract::{Class, Extraction, Source};
use super::import::BlockGraph;
use super::node::{Kind, Node};
use crate::engine::RuleWatcher;
use crate::engine::survey::Survey;
use crate::engine::terms::{Operand, Terms};
use crate::ir::{AluOp, Flags, Op, Shape, SideTable, Src, Value};
use crate::lang::RuleId;
use smallvec::SmallVec;

/// Says whether the block changed.
pub fn emit(extraction: &Extraction, graph: &BlockGraph, survey: &mut Survey, watcher: &mut dyn RuleWatcher) -> bool {
    let block = survey.block;
    let before = std::mem::take(&mut survey.func[block].instrs);
    let emitted = SideTable::filled(extraction.classes.len(), None);
    let placed = graph.raised.iter().copied().collect();
    let mut emitter = Emitter { extraction, graph, survey, watcher, emitted, placed, current: None };
    let mut originals = graph.originals.iter().zip(&extraction.originals).peekable();
    let mut replaced = Vec::new();
    for position in 0..=before.len() as u32 {
        let mut is_skeleton = position > 0;
        while let Some((original, &(class, is_root))) = originals.next_if(|(original, _)| original.position == position)
        {
            is_skeleton = false;
            emitter.current = Some(original.value);
            let state = &extraction.classes[class];
            if is_root {
                replaced.push((original.value, emitter.whole(class), class));
            } else if state.references > 0 && state.position <= position {
                emitter.class(class);
            }
        }
        if is_skeleton && !graph.raised.contains(&before[position as usize - 1]) {
            emitter.placed.push(before[position as usize - 1]);
        }
    }

    let Emitter { mut placed, .. } = emitter;
    replaced.retain(|(old, new, _)| old != new);
    for &(old, new, class) in &replaced {
        let rule = if let Source::Node(node, _) = extraction.chosen(class).source { node.rule } else { None };
        watcher.replaced(rule, old, new);
        survey.replace(old, new);
    }
    placed.retain(|&value| survey.is_live(value));
    placed.iter().for_each(|&value| survey.replacements.update(survey.func, value));
    let changed = !replaced.is_empty() || placed.len() < before.len();
    survey.func[block].instrs = placed;
    changed
}

struct Emitter<'a, 's> {
    extraction: &'a Extraction<'a>,
    graph: &'a BlockGraph<'a>,
    survey: &'a mut Survey<'s>,
    watcher: &'a mut dyn RuleWatcher,
    emitted: SideTable<Class, Option<Operand<Value>>>,
    placed: Vec<Value>,
    /// The instruction of the block whose place is being filled.
    current: Option<Value>,
}

impl Emitter<'_, '_> {
    /// Emits a class after its children, without recursion.
    fn class(&mut self, root: Class) -> Operand<Value> {
        let mut stack: SmallVec<Class, 8> = SmallVec::new();
        loop {
            let class = stack.last().copied().unwrap_or(root);
            let children = &self.extraction.chosen(class).children;
            if let Some(operand) = self.emitted[class] {
                if stack.pop().is_none() {
                    return operand;
                }
            } else if let Some(&child) = children.iter().find(|&&child| self.emitted[child].is_none()) {
                stack.push(child);
            } else {
                self.emitted[class] = Some(match self.extraction.chosen(class).source {
                    Source::Existing(value) => self.survey.whole(value),
                    Source::Node(node, original) => self.node(node, original, children),
                });
            }
        }
    }

    fn node(&mut self, node: &Node, original: Option<Value>, children: &[Class]) -> Operand<Value> {
        let operands: SmallVec<_, 4> = children.iter().filter_map(|&child| self.emitted[child]).collect();
        let (op, srcs): (_, SmallVec<Src, 4>) = match node.kind {
            Kind::Leaf(phi) => return self.survey.whole(phi),
            Kind::Refinement => return operands[0],
            Kind::Swizzle(swizzle) => return operands[0].then(swizzle, node.shape.lanes),
            Kind::Constant(lanes) => {
                (self.survey.func.const_op(&self.graph.graph.analysis.constants[lanes]), SmallVec::new())
            }
            Kind::Op(op @ Op::Alu(_)) => {
                (op, operands.iter().map(|operand| Src::swizzled(operand.id, operand.swizzle)).collect())
            }
            Kind::Op(op) => (op, children.iter().map(|&child| Src::new(self.whole(child))).collect()),
        };
        let value = self.instr(op, node.shape, node.flags, srcs, original, node.rule);
        self.survey.whole(value)
    }

    /// A class as a value of its own.
    fn whole(&mut self, class: Class) -> Value {
        let operand = self.class(class);
        if operand.is_whole(self.survey.shape(operand.id).lanes) {
            return operand.id;
        }
        let srcs = SmallVec::from([Src::swizzled(operand.id, operand.swizzle)]);
        let mov = self.current.filter(|&value| {
            self.survey.func[value].alu() == Some(AluOp::Mov) && self.survey.shape(value) == operand.shape
        });
        let mov = mov.filter(|value| self.placed.last() != Some(value));
        self.instr(Op::Alu(AluOp::Mov), operand.shape, Flags::empty(), srcs, mov, None)
    }

    /// Places `original` if it has these very sources, and otherwise a new instruction.
    fn instr(
        &mut self,
        op: Op,
        shape: Shape,
        flags: Flags,
        mut srcs: SmallVec<Src, 4>,
        original: Option<Value>,
        rule: Option<RuleId>,
    ) -> Value {
        let func = &mut *self.survey.func;
        let old = original.map_or(&[][..], |value| func.srcs(value));
        // The e-graph sorts commutative operands; the code keeps its own order, with a constant second.
        if matches!(op, Op::Alu(op) if op.is_commutative())
            && (old.len() > 1 && (old[0] == srcs[1] || old[1] == srcs[0])
                || old.is_empty() && func[srcs[0].value].is_const())
        {
            srcs.swap(0, 1);
        }
        let value = original.filter(|_| old == &srcs[..]).unwrap_or_else(|| {
            let value = func.create(op, shape, flags, &srcs);
            self.survey.facts.record(func, value);
            match (rule, original) {
                (Some(rule), _) => self.watcher.built(rule, self.current, value),
                (None, Some(original)) => self.watcher.replaced(None, original, value),
                (None, None) => {}
            }
            value
        });
        self.survey.homes[value] = Some(self.survey.block);
        self.placed.push(value);
        value
    }
}
