//! Finds the rules whose left side matches at one place, by walking the index and the code together.
//!
//! Swizzles compose on the way down, so a pattern sees the same thing in each lane of vector code as in scalar code.
//! A commutative opcode is tried with its operands both ways round.

use super::filter::Patterns;
use super::index::{Head, Index, Special, State, StateId};
use super::terms::{Form, Operand, Terms};
use crate::ir::{AluOp, Flags, Op, Swizzle};
use crate::lang::RuleId;

/// How many swizzles and refinements in a row are looked through. They can form cycles in an e-graph.
const MAX_VIEWS: u32 = 3;
/// How many instructions or nodes one search may look into. Large e-classes multiply; plain code needs about ten.
const MAX_STEPS: u32 = 2000;

/// What one term of a left side matched.
#[derive(Clone, Copy)]
pub struct Matched<Id> {
    pub operand: Operand<Id>,
    /// The instruction, if the term looked inside the operand.
    pub op: Option<(Op, Flags)>,
}

impl<Id> Matched<Id> {
    /// The flags that bind a rewrite. Those of `b2f` say nothing, since it gives exactly 0 or 1 whatever they are.
    #[inline]
    pub fn flags(&self) -> Flags {
        match self.op {
            None | Some((Op::Alu(AluOp::B2f16 | AluOp::B2f32 | AluOp::B2f64), _)) => Flags::empty(),
            Some((_, flags)) => flags,
        }
    }
}

/// The matcher's working memory, kept between searches.
pub struct Matcher<Id> {
    /// Operands still to be matched; the last is next.
    pending: Vec<Operand<Id>>,
    matched: Vec<Matched<Id>>,
}

impl<Id> Default for Matcher<Id> {
    fn default() -> Self {
        Self { pending: Vec::with_capacity(16), matched: Vec::with_capacity(16) }
    }
}

impl<Id: Copy + Eq> Matcher<Id> {
    /// Calls `found` for each match whose root is `node`, a definition of `root`.
    #[inline]
    pub fn search<T: Terms<Id = Id>>(
        &mut self,
        index: &Index,
        terms: &T,
        root: Operand<Id>,
        node: T::Node,
        found: impl FnMut(RuleId, &[Matched<Id>]),
    ) {
        let (pending, matched) = (&mut self.pending, &mut self.matched);
        let mut search = Search { index, terms, pending, matched, found, steps_left: MAX_STEPS, live: Patterns::MAX };
        let state = &index.states[index.root];
        search.lanes(state, root);
        // What refines the root is searched in its own right.
        if !matches!(terms.form(node), Form::Refinement(_)) {
            search.node(state, root, node, MAX_VIEWS);
        }
    }
}

struct Search<'a, T: Terms, F> {
    index: &'a Index,
    terms: &'a T,
    pending: &'a mut Vec<Operand<T::Id>>,
    matched: &'a mut Vec<Matched<T::Id>>,
    found: F,
    steps_left: u32,
    /// The patterns that the filter has left open. Edges that lead to none of them are not taken.
    live: Patterns,
}

impl<T: Terms, F: FnMut(RuleId, &[Matched<T::Id>])> Search<'_, T, F> {
    /// Takes an edge, and carries on with the next operand.
    #[inline(always)]
    fn advance(&mut self, to: StateId, operand: Operand<T::Id>, op: Option<(Op, Flags)>) {
        let state = &self.index.states[to];
        if state.patterns & self.live != 0 {
            self.enter(state, operand, op);
        }
    }

    fn enter(&mut self, state: &State, operand: Operand<T::Id>, op: Option<(Op, Flags)>) {
        self.matched.push(Matched { operand, op });
        if let Some(next) = self.pending.pop() {
            if let Some(to) = state.any {
                self.advance(to, next, None);
            }
            for &(slot, to) in &state.repeats {
                if self.same(self.matched[usize::from(slot)].operand, next) {
                    self.advance(to, next, None);
                }
            }
            self.inside(state, next, MAX_VIEWS);
            self.pending.push(next);
        } else {
            state.rules.iter().for_each(|&rule| (self.found)(rule, self.matched));
        }
        self.matched.pop();
    }

    /// Follows the edges that depend on what an operand is.
    #[inline]
    fn inside(&mut self, state: &State, operand: Operand<T::Id>, views: u32) {
        if let Some(first) = self.terms.constant(operand.id, operand.swizzle.lane(0)) {
            if let Some(to) = state.any_constant {
                self.advance(to, operand, None);
            }
            if !state.literals.is_empty()
                && operand.lanes().skip(1).all(|lane| self.terms.constant(operand.id, lane) == Some(first))
            {
                let key = (first, operand.shape.bits);
                let edges = &state.literals[state.literals.partition_point(|&(other, _)| other < key)..];
                edges
                    .iter()
                    .take_while(|(other, _)| *other == key)
                    .for_each(|&(_, to)| self.advance(to, operand, None));
            }
        } else if state.looks_inside || T::HAS_VIEWS && (state.any_constant.is_some() || !state.literals.is_empty()) {
            self.lanes(state, operand);
            self.terms.nodes(operand.id).for_each(|node| self.node(state, operand, node, views));
        }
    }

    #[inline(always)]
    fn lanes(&mut self, state: &State, operand: Operand<T::Id>) {
        for &(special, to) in &state.specials {
            if let Special::Lanes(swizzle, count) = special
                && (count == operand.shape.lanes && swizzle == operand.swizzle
                    || count == 1 && operand.lanes().all(|lane| lane == swizzle.lane(0)))
            {
                self.descend(to, operand, None, &[Operand::whole(operand.id, self.terms.shape(operand.id))]);
            }
        }
    }

    #[inline]
    fn node(&mut self, state: &State, operand: Operand<T::Id>, node: T::Node, views: u32) {
        match self.terms.form(node) {
            Form::Op(op @ Op::Alu(alu), flags) => {
                if let Some(to) = state.after(Head::alu(alu)) {
                    self.alu(to, operand, node, alu, flags);
                }
                if alu.is_vec() {
                    self.special(state, operand, node, op);
                }
            }
            Form::Op(op @ Op::Intrinsic(intrinsic, _), flags) => {
                if let Some(to) = state.after(Head::intrinsic(intrinsic)).filter(|_| self.reads_all(operand)) {
                    let count = usize::from(intrinsic.info().sources);
                    let sources: Vec<_> = (0..count).map(|index| self.terms.source(node, index)).collect();
                    self.descend(to, operand, Some((op, flags)), &sources);
                }
            }
            Form::Op(op @ (Op::Undef | Op::Phi), _) => self.special(state, operand, node, op),
            Form::Swizzle(other) | Form::Refinement(other) if views > 0 && self.spend_step() => {
                self.inside(state, other.then(operand.swizzle, operand.shape.lanes), views - 1);
            }
            _ => {}
        }
    }

    fn alu(&mut self, to: StateId, operand: Operand<T::Id>, node: T::Node, op: AluOp, flags: Flags) {
        let info = op.info();
        let is_root = self.matched.is_empty();
        let orders = if is_root { self.terms.admitted(&self.index.filter, node, op) } else { [self.live; 2] };
        if (orders[0] | orders[1]) & self.index.states[to].patterns == 0
            || !self.spend_step()
            || info.result.lanes.is_some() && !self.reads_all(operand)
        {
            return;
        }
        let base = self.pending.len();
        for (index, ty) in info.sources.iter().enumerate().rev() {
            let source = self.terms.source(node, index);
            self.pending.push(if ty.lanes.is_none() {
                source.then(operand.swizzle, operand.shape.lanes)
            } else {
                source
            });
        }
        let outer = std::mem::replace(&mut self.live, orders[0]);
        self.advance(to, operand, Some((Op::Alu(op), flags)));
        self.live = orders[1];
        let top = self.pending.len() - 1;
        if op.is_commutative() && self.pending[top] != self.pending[top - 1] {
            self.pending.swap(top, top - 1);
            self.advance(to, operand, Some((Op::Alu(op), flags)));
        }
        self.live = outer;
        self.pending.truncate(base);
    }

    fn special(&mut self, state: &State, operand: Operand<T::Id>, node: T::Node, op: Op) {
        let instr = Some((op, Flags::empty()));
        for &(special, to) in &state.specials {
            match (special, op) {
                (Special::Undef, Op::Undef) => self.advance(to, operand, None),
                (Special::Gather, Op::Alu(_)) => {
                    if let Some(source) = self.gather(operand, node) {
                        self.descend(to, operand, instr, &[source]);
                    }
                }
                (Special::Phi(view), Op::Phi) if self.matched.is_empty() => {
                    if let Some(sources) = self.terms.phi(operand.id, view) {
                        self.descend(to, operand, instr, &sources);
                    }
                }
                _ => {}
            }
        }
    }

    /// The lanes that an operand reads from a `vecN`, if they all come from one value.
    fn gather(&self, operand: Operand<T::Id>, vec: T::Node) -> Option<Operand<T::Id>> {
        let source = |lane: u8| self.terms.source(vec, lane.into());
        if operand.shape.lanes == 1 {
            return Some(source(operand.swizzle.lane(0)));
        }
        let parts = operand.lanes().map(|lane| self.terms.underlying(source(lane)));
        let id = parts.clone().next()?.id;
        let swizzle: Option<Swizzle> = parts.map(|part| (part.id == id).then_some(part.swizzle.lane(0))).collect();
        Some(Operand { id, swizzle: swizzle?, shape: operand.shape })
    }

    fn descend(&mut self, to: StateId, operand: Operand<T::Id>, op: Option<(Op, Flags)>, sources: &[Operand<T::Id>]) {
        self.pending.extend(sources.iter().rev());
        self.advance(to, operand, op);
        self.pending.truncate(self.pending.len() - sources.len());
    }

    /// Whether an operand is a whole value, or a scalar repeated.
    fn reads_all(&self, operand: Operand<T::Id>) -> bool {
        let width = self.terms.shape(operand.id).lanes;
        width == 1 || operand.is_whole(width)
    }

    #[inline]
    fn same(&self, a: Operand<T::Id>, b: Operand<T::Id>) -> bool {
        let constant = |operand: Operand<T::Id>, lane| self.terms.constant(operand.id, operand.swizzle.lane(lane));
        a == b
            || a.shape == b.shape
                && (T::HAS_VIEWS && self.terms.underlying(a) == self.terms.underlying(b)
                    || (0..a.shape.lanes)
                        .all(|lane| constant(a, lane).is_some_and(|value| constant(b, lane) == Some(value))))
    }

    #[inline]
    fn spend_step(&mut self) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        self.steps_left > 0
    }
}
