//! What the matcher needs to know of the code that it searches.

use crate::analysis::{FloatFacts, IntFacts};
use crate::ir::{Flags, Op, Shape, Swizzle};
use crate::lang::PhiView;
use smallvec::SmallVec;

/// Some lanes of a value, or of an e-class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand<Id> {
    pub id: Id,
    pub swizzle: Swizzle,
    /// The bit size, and how many lanes are read.
    pub shape: Shape,
}

impl<Id: Copy> Operand<Id> {
    #[inline]
    pub fn whole(id: Id, shape: Shape) -> Self {
        Self { id, swizzle: Swizzle::identity(shape.lanes), shape }
    }

    /// Picks `lanes` of the lanes that this operand reads.
    #[inline]
    pub fn then(self, swizzle: Swizzle, lanes: u8) -> Self {
        Self { id: self.id, swizzle: self.swizzle.then(swizzle, lanes), shape: Shape::new(self.shape.bits, lanes) }
    }

    /// Whether it reads all of a value of this width, in order.
    #[inline]
    pub fn is_whole(&self, width: u8) -> bool {
        self.shape.lanes == width && self.swizzle == Swizzle::identity(width)
    }

    #[inline]
    pub fn lanes(&self) -> impl Iterator<Item = u8> + Clone + use<Id> {
        self.swizzle.lanes(self.shape.lanes)
    }

    #[inline]
    pub fn with_id<Other>(self, id: Other) -> Operand<Other> {
        Operand { id, swizzle: self.swizzle, shape: self.shape }
    }
}

/// One way in which a value is computed.
pub enum Form<Id> {
    Op(Op, Flags),
    /// Lanes of another value.
    Swizzle(Operand<Id>),
    /// Another value that may stand for this one, though not the other way round.
    Refinement(Operand<Id>),
    Opaque,
}

/// A graph of values: the IR, where each has one definition, or an e-graph, where it has many.
pub trait Terms {
    type Id: Copy + Eq;
    type Node: Copy;
    /// Whether any form is a swizzle or a refinement.
    const HAS_VIEWS: bool;

    fn shape(&self, id: Self::Id) -> Shape;
    fn nodes(&self, id: Self::Id) -> impl Iterator<Item = Self::Node>;
    fn form(&self, node: Self::Node) -> Form<Self::Id>;
    fn source(&self, node: Self::Node, index: usize) -> Operand<Self::Id>;
    /// What each source of an ALU node reads.
    fn swizzled_sources(&self, node: Self::Node) -> impl Iterator<Item = (Self::Id, Swizzle)>;
    fn constant(&self, id: Self::Id, lane: u8) -> Option<u64>;
    fn int_facts(&self, id: Self::Id, lane: u8) -> IntFacts;
    fn float_facts(&self, id: Self::Id, lane: u8) -> FloatFacts;
    fn uses(&self, id: Self::Id) -> u32;

    /// The operand as lanes of a value that is not itself a swizzle.
    fn underlying(&self, operand: Operand<Self::Id>) -> Operand<Self::Id> {
        operand
    }

    /// The operands of a phi in one view, if it fits that view.
    fn phi(&self, _phi: Self::Id, _view: PhiView) -> Option<SmallVec<Self::Id, 3>> {
        None
    }

    /// Whether code at the start of the current block can read a value.
    fn is_available(&self, _id: Self::Id) -> bool {
        true
    }

    fn bits_read(&self, _id: Self::Id) -> u64 {
        u64::MAX
    }
}
