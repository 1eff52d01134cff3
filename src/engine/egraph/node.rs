//! The nodes of the e-graph.

use crate::ir::{Flags, Op, Shape, Swizzle, Value, handle};
use crate::lang::RuleId;
use egg::{Id, Language};
use smallvec::SmallVec;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

handle!(
    /// The lanes of a constant, interned in its e-graph.
    pub ConstantId
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Constant(ConstantId),
    /// A value whose definition stays outside the e-graph.
    Leaf(Value),
    /// Some lanes of the child. It costs nothing where an ALU instruction reads it.
    Swizzle(Swizzle),
    /// The child may stand for this class, though not this class for the child.
    Refinement,
    Op(Op),
}

/// Flags are part of a node's identity, so an exact instruction and a relaxed one are different nodes.
#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub shape: Shape,
    pub flags: Flags,
    pub children: SmallVec<Id, 4>,
    /// The rule that made the node first. It is no part of the node's identity.
    pub rule: Option<RuleId>,
}

impl Node {
    pub fn new(kind: Kind, shape: Shape, children: &[Id]) -> Self {
        Self { kind, shape, flags: Flags::empty(), children: SmallVec::from(children), rule: None }
    }

    /// Puts the children in their canonical form, with commutative ones in order.
    pub fn canonical(mut self, find: impl Fn(Id) -> Id) -> Self {
        self.children.iter_mut().for_each(|child| *child = find(*child));
        if matches!(self.kind, Kind::Op(Op::Alu(op)) if op.is_commutative()) && self.children[0] > self.children[1] {
            self.children.swap(0, 1);
        }
        self
    }

    #[inline]
    fn identity(&self) -> (Kind, Shape, Flags, &[Id]) {
        (self.kind, self.shape, self.flags, &self.children)
    }
}

impl PartialEq for Node {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Node {}

impl PartialOrd for Node {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Node {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl Hash for Node {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl Language for Node {
    /// egg indexes classes by this for its own matcher, which is not used; one bucket is the cheapest index to keep.
    type Discriminant = ();

    fn discriminant(&self) {}

    fn matches(&self, other: &Self) -> bool {
        (self.kind, self.shape, self.flags) == (other.kind, other.shape, other.flags)
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}
