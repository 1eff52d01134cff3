//! Finds the rules whose left side matches at one place, by walking the index and the code together.
//!
//! Swizzles compose on the way down, so a pattern sees the same thing in each lane of vector code as in scalar code.
//! A commutative opcode is tried with its operands both ways round.

use super::filter::{Admitted, Patterns, phi_patterns};
use super::index::{Head, Index, Probe, Special, State, StateId};
use super::pattern::Register;
use super::terms::{Form, Operand, Terms};
use crate::ir::{AluOp, Flags, Handle, IndicesId, Op, Shape, Swizzle};
use crate::lang::RuleId;

/// How many swizzles and refinements in a row are looked through. They can form cycles in an e-graph.
const MAX_VIEWS: u32 = 3;
/// How many instructions or nodes one search may look into. Large e-classes multiply; plain code needs about ten.
const MAX_STEPS: u32 = 2000;

/// What one term of a left side matched. All but the operand is set only if the term looked inside it.
#[derive(Clone, Copy)]
pub struct Matched<Id> {
    pub operand: Operand<Id>,
    /// The flags that bind a rewrite.
    pub flags: Flags,
    pub indices: Option<IndicesId>,
    /// Whether it is not the operand itself but a [refinement](Form::Refinement) of that.
    pub is_refined: bool,
}

/// Is told of each match, with the registers.
type Found<'a, Id> = dyn FnMut(RuleId, &[Matched<Id>]) + 'a;

/// The matcher's registers, kept between searches.
pub struct Matcher<Id>(Vec<Matched<Id>>);

impl<Id> Default for Matcher<Id> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<Id: Copy + Eq> Matcher<Id> {
    /// Calls `found` for each match whose root is `node`, a definition of `root`. `admitted` is what the filter says of
    /// that node.
    #[inline(always)]
    pub fn search<T: Terms<Id = Id>>(
        &mut self,
        index: &Index,
        terms: &T,
        (root, node): (Operand<Id>, T::Node),
        admitted: Admitted,
        found: &mut Found<Id>,
    ) {
        if self.0.len() <= index.registers {
            let blank = Matched { operand: root, flags: Flags::empty(), indices: None, is_refined: false };
            self.0.resize(index.registers + 1, blank);
        }
        let registers = &mut self.0[..];
        registers[0].operand = root;
        let mut search = Search { index, terms, registers, found, steps_left: MAX_STEPS };
        let probe = &index.states[index.root].probes[0];
        if index.starts_with_lanes {
            search.lanes(probe, root, Patterns::MAX);
        }
        match terms.form(node) {
            Form::Op(Op::Alu(op), flags) => {
                if let Some(to) = index.after_root(Head::alu(op)).filter(|_| admitted.any()) {
                    search.alu(&index.states[to], Register::ROOT, node, (op, flags), admitted);
                }
                if op.is_vec() {
                    search.special(probe, node, Op::Alu(op), Patterns::MAX);
                }
            }
            Form::Op(Op::Phi, _) => search.special(probe, node, Op::Phi, phi_patterns(root.shape.bits)),
            // What refines the root is searched in its own right.
            Form::Refinement(_) => {}
            _ => search.node(probe, node, MAX_VIEWS, Patterns::MAX),
        }
    }
}

/// Each step takes `live`, the patterns that the filter has left open. Edges that lead to none of them are not taken.
struct Search<'a, T: Terms> {
    index: &'a Index,
    terms: &'a T,
    registers: &'a mut [Matched<T::Id>],
    found: &'a mut Found<'a, T::Id>,
    steps_left: u32,
}

impl<T: Terms> Search<'_, T> {
    #[inline(always)]
    fn advance(&mut self, to: StateId, live: Patterns) {
        let state = &self.index.states[to];
        if state.patterns & live != 0 {
            self.enter(state, live);
        }
    }

    fn enter(&mut self, state: &State, live: Patterns) {
        for &(rule, _) in state.rules.iter().filter(|&&(_, pattern)| pattern & live != 0) {
            (self.found)(rule, self.registers);
        }
        for probe in state.probes.iter().filter(|probe| probe.patterns & live != 0) {
            for &(other, to) in &probe.repeats {
                if self.same(self.operand(other), self.operand(probe.register)) {
                    self.advance(to, live);
                }
            }
            self.inside(probe, MAX_VIEWS, live);
        }
    }

    #[inline(always)]
    fn operand(&self, register: Register) -> Operand<T::Id> {
        self.registers[register.index()].operand
    }

    /// Follows the edges that depend on what an operand is.
    #[inline(always)]
    fn inside(&mut self, probe: &Probe, views: u32, live: Patterns) {
        let operand = self.operand(probe.register);
        if let Some(first) = self.terms.constant(operand.id, operand.swizzle.lane(0)) {
            if let Some(to) = probe.any_constant {
                self.advance(to, live);
            }
            if !probe.literals.is_empty() {
                self.literal(probe, operand, first, live);
            }
        } else {
            if !probe.specials.is_empty() {
                self.lanes(probe, operand, live);
            }
            for node in self.terms.nodes(operand.id) {
                self.node(probe, node, views, live);
            }
        }
    }

    #[inline]
    fn literal(&mut self, probe: &Probe, operand: Operand<T::Id>, first: u64, live: Patterns) {
        let key = (first, operand.shape.bits);
        let edges = &probe.literals[probe.literals.partition_point(|&((pattern, _), _)| pattern < first)..];
        for &(other, to) in edges.iter().take_while(|((pattern, _), _)| *pattern == first) {
            if other == key && operand.lanes().skip(1).all(|lane| self.terms.constant(operand.id, lane) == Some(first))
            {
                self.advance(to, live);
            }
        }
    }

    fn lanes(&mut self, probe: &Probe, operand: Operand<T::Id>, live: Patterns) {
        for &(special, to) in &probe.specials {
            if let Special::Lanes(swizzle, count) = special
                && (count == operand.shape.lanes && swizzle == operand.swizzle
                    || count == 1 && operand.lanes().all(|lane| lane == swizzle.lane(0)))
            {
                self.descend(probe, to, [self.whole(operand.id)], live);
            }
        }
    }

    #[inline(always)]
    fn node(&mut self, probe: &Probe, node: T::Node, views: u32, live: Patterns) {
        match self.terms.form(node) {
            Form::Op(op @ Op::Alu(alu), flags) => {
                if let Some(to) = probe.after(Head::alu(alu)).map(|to| &self.index.states[to])
                    && to.patterns & live != 0
                {
                    self.alu(to, probe.register, node, (alu, flags), Admitted([live; 2]));
                }
                if !probe.specials.is_empty() && alu.is_vec() {
                    self.special(probe, node, op, live);
                }
            }
            Form::Op(Op::Intrinsic(op, indices), _) => {
                if let Some(to) = probe.after(Head::intrinsic(op)) {
                    self.intrinsic(probe, to, node, (op.info().sources, indices), live);
                }
            }
            Form::Op(Op::Undef, _) if !probe.specials.is_empty() => self.special(probe, node, Op::Undef, live),
            Form::Swizzle(other) if views > 0 => self.view(probe, other, views - 1, live),
            Form::Refinement(other) if views > 0 => {
                let was_refined = std::mem::replace(&mut self.registers[probe.register.index()].is_refined, true);
                self.view(probe, other, views - 1, live);
                self.registers[probe.register.index()].is_refined = was_refined;
            }
            _ => {}
        }
    }

    fn view(&mut self, probe: &Probe, other: Operand<T::Id>, views: u32, live: Patterns) {
        if self.spend_step() {
            let (at, operand) = (probe.register.index(), self.operand(probe.register));
            self.registers[at].operand = other.then(operand.swizzle, operand.shape.lanes);
            self.inside(probe, views, live);
            self.registers[at].operand = operand;
        }
    }

    fn alu(&mut self, to: &State, at: Register, node: T::Node, (op, flags): (AluOp, Flags), orders: Admitted) {
        let (info, terms, outer) = (op.info(), self.terms, self.operand(at));
        if !self.spend_step() || info.result.lanes.is_some() && !self.reads_all(outer) {
            return;
        }
        // `b2f` gives exactly 0 or 1 whatever its flags are.
        let is_flag = matches!(op, AluOp::B2f16 | AluOp::B2f32 | AluOp::B2f64);
        self.registers[at.index()].flags = if is_flag { Flags::empty() } else { flags };
        let first = to.operands.index();
        let operands = self.registers[first..].iter_mut().zip(info.sources);
        for ((register, ty), (id, swizzle)) in operands.zip(terms.swizzled_sources(node)) {
            let (swizzle, lanes) = match ty.lanes {
                None => (swizzle.then(outer.swizzle, outer.shape.lanes), outer.shape.lanes),
                Some(lanes) => (swizzle, lanes),
            };
            register.operand = Operand { id, swizzle, shape: Shape::new(terms.shape(id).bits, lanes) };
        }
        let Admitted([straight, swapped]) = orders;
        if to.patterns & straight != 0 {
            self.enter(to, straight);
        }
        if to.swaps
            && to.patterns & swapped != 0
            && let [a, b, ..] = &mut self.registers[first..]
            && a.operand != b.operand
        {
            std::mem::swap(&mut a.operand, &mut b.operand);
            self.enter(to, swapped);
        }
    }

    fn intrinsic(
        &mut self,
        probe: &Probe,
        to: StateId,
        node: T::Node,
        (count, indices): (u8, IndicesId),
        live: Patterns,
    ) {
        if self.reads_all(self.operand(probe.register)) {
            self.registers[probe.register.index()].indices = Some(indices);
            let terms = self.terms;
            self.descend(probe, to, (0..count.into()).map(|index| terms.source(node, index)), live);
        }
    }

    fn special(&mut self, probe: &Probe, node: T::Node, op: Op, live: Patterns) {
        let (terms, operand) = (self.terms, self.operand(probe.register));
        for &(special, to) in &probe.specials {
            match (special, op) {
                (Special::Undef, Op::Undef) => self.advance(to, live),
                (Special::Gather, Op::Alu(_)) => {
                    if let Some(source) = self.gather(operand, node) {
                        self.descend(probe, to, [source], live);
                    }
                }
                (Special::Phi(view), Op::Phi) => {
                    if self.index.states[to].patterns & live != 0
                        && let Some(sources) = terms.phi(operand.id, view)
                    {
                        self.descend(probe, to, sources.iter().map(|&id| Operand::whole(id, terms.shape(id))), live);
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

    /// Looks inside something that has no flags.
    #[inline]
    fn descend(
        &mut self,
        probe: &Probe,
        to: StateId,
        sources: impl IntoIterator<Item = Operand<T::Id>>,
        live: Patterns,
    ) {
        self.registers[probe.register.index()].flags = Flags::empty();
        for (register, source) in self.registers[self.index.states[to].operands.index()..].iter_mut().zip(sources) {
            register.operand = source;
        }
        self.advance(to, live);
    }

    fn whole(&self, id: T::Id) -> Operand<T::Id> {
        Operand::whole(id, self.terms.shape(id))
    }

    /// Whether an operand is a whole value, or a scalar repeated.
    fn reads_all(&self, operand: Operand<T::Id>) -> bool {
        let width = self.terms.shape(operand.id).lanes;
        width == 1 || operand.is_whole(width)
    }

    #[inline(always)]
    fn same(&self, a: Operand<T::Id>, b: Operand<T::Id>) -> bool {
        a == b || (T::HAS_VIEWS || self.terms.constant(a.id, 0).is_some()) && self.are_alike(a, b)
    }

    #[inline(never)]
    fn are_alike(&self, a: Operand<T::Id>, b: Operand<T::Id>) -> bool {
        let constant = |operand: Operand<T::Id>, lane| self.terms.constant(operand.id, operand.swizzle.lane(lane));
        let agree = |lane| constant(a, lane).is_some_and(|value| constant(b, lane) == Some(value));
        a.shape == b.shape
            && (T::HAS_VIEWS && self.terms.underlying(a) == self.terms.underlying(b) || (0..a.shape.lanes).all(agree))
    }

    #[inline]
    fn spend_step(&mut self) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        self.steps_left > 0
    }
}
