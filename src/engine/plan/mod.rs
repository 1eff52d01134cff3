//! Lays out the right side of a rule that has matched, without building it.

mod layout;

use super::binding::Match;
use super::compiled::CompiledRule;
use super::matcher::Matched;
use super::terms::{Operand, Terms};
use super::watch::Miss;
use crate::ir::{Cost, Flags, FloatMode, IndicesId, Module, Op, Shape, Target};
use crate::lang::RuleId;
use std::ops::Range;

/// Something that exists, or an earlier piece of the same plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<Id> {
    Old(Id),
    New(u32),
}

pub type Planned<Id> = Operand<Part<Id>>;

/// An instruction to be built.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub op: Op,
    pub shape: Shape,
    pub flags: Flags,
    /// Whether it is a constant, or a `vecN` of them.
    is_constant: bool,
    first_operand: u32,
    operands: u8,
}

/// Holds the pieces of many plans, so that a plan allocates nothing.
pub struct Drafts<Id> {
    pieces: Vec<Piece>,
    operands: Vec<Planned<Id>>,
    /// The terms that wait for their user while a plan is laid out.
    stack: Vec<Planned<Id>>,
}

impl<Id> Default for Drafts<Id> {
    fn default() -> Self {
        Self { pieces: Vec::with_capacity(16), operands: Vec::with_capacity(32), stack: Vec::with_capacity(8) }
    }
}

impl<Id> Drafts<Id> {
    /// Forgets every plan.
    #[inline]
    pub fn clear(&mut self) {
        self.pieces.clear();
        self.operands.clear();
    }

    /// One of the positions in [`Plan::pieces`].
    #[inline]
    pub fn piece(&self, position: u32) -> Piece {
        self.pieces[position as usize]
    }

    #[inline]
    pub fn operands(&self, piece: &Piece) -> &[Planned<Id>] {
        &self.operands[piece.first_operand as usize..][..piece.operands.into()]
    }

    /// Whether a plan builds nothing but constants and undefs.
    pub fn only_picks(&self, plan: &Plan<Id>) -> bool {
        plan.pieces().map(|position| self.piece(position)).all(|piece| piece.is_constant || piece.op == Op::Undef)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Plan<Id> {
    pub rule: RuleId,
    pieces: (u32, u32),
    pub result: Planned<Id>,
    /// The price of the pieces that will not fold away.
    pub cost: Cost,
    /// Whether the matched code and the result can each stand for the other.
    pub is_equality: bool,
}

impl<Id> Plan<Id> {
    /// What to build, operands first.
    #[inline]
    pub fn pieces(&self) -> Range<u32> {
        self.pieces.0..self.pieces.1
    }
}

/// What planning needs to know of the shader.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub target: &'a Target,
    pub mode: FloatMode,
    no_indices: IndicesId,
}

impl<'a> Planner<'a> {
    pub fn new(module: &mut Module, target: &'a Target) -> Self {
        Self { target, mode: module.float_mode(), no_indices: module.indices.intern_ref("") }
    }

    #[inline(always)]
    pub fn plan<T: Terms>(
        &self,
        terms: &T,
        compiled: &CompiledRule,
        registers: &[Matched<T::Id>],
        drafts: &mut Drafts<T::Id>,
    ) -> Result<Plan<T::Id>, Miss> {
        let found = Match { terms, compiled, registers, target: self.target, lane: 0 };
        self.lay_out(&found, found.check()?, drafts)
    }
}
