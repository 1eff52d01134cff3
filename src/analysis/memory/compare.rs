//! The comparison of two places, which every memory pass shares.

use super::places::{Index, Node, Place, Places, Step};
use crate::ir::{Access, Modes};
use std::cmp::Ordering;

/// How one place lies to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Disjoint,
    MayAlias,
    Contains,
    Within,
    Equal,
}

impl Overlap {
    /// The relation of two paths, from the relations of two of their stretches.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Disjoint, _) | (_, Self::Disjoint) => Self::Disjoint,
            (Self::Equal, only) | (only, Self::Equal) => only,
            _ if self == other => self,
            _ => Self::MayAlias,
        }
    }
}

/// Whether a value that two paths use as an index is the same number in both.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Moment {
    Same,
    Any,
}

impl Places {
    /// How `a` lies to `b`, in one invocation, while the values that index them are not computed anew.
    #[inline]
    pub fn compare(&self, a: Place, b: Place) -> Overlap {
        self.relate(a, b, Moment::Same)
    }

    /// Whether two places can meet on any two trips of a loop.
    pub fn may_ever_alias(&self, a: Place, b: Place) -> bool {
        self.relate(a, b, Moment::Any) != Overlap::Disjoint
    }

    #[inline]
    fn relate(&self, a: Place, b: Place, moment: Moment) -> Overlap {
        let (first, second) = (&self.nodes[a], &self.nodes[b]);
        if first.root != second.root {
            return relate_roots(&self.nodes[first.root], &self.nodes[second.root], moment);
        }
        if moment == Moment::Any && matches!(self.nodes[first.root].step, Step::Pointer { .. }) {
            return Overlap::MayAlias;
        }
        let (mut overlap, mut ends) = (Overlap::Equal, (a, b));
        while ends.0 != ends.1 {
            let (first, second) = (&self.nodes[ends.0], &self.nodes[ends.1]);
            let up = (first.parent.unwrap_or(first.root), second.parent.unwrap_or(second.root));
            let step;
            (step, ends) = match first.depth.cmp(&second.depth) {
                Ordering::Less => (Overlap::Contains, (ends.0, up.1)),
                Ordering::Greater => (Overlap::Within, (up.0, ends.1)),
                Ordering::Equal => (relate_steps(first.step, second.step, moment), up),
            };
            overlap = overlap.and(step);
        }
        // Two elements of an array of buffers can be one buffer, bound at any offsets.
        let can_be_rebound =
            first.modes == Modes::SSBO && !first.access.contains(Access::RESTRICT) && self.var(a).is_some();
        if overlap == Overlap::Disjoint
            && can_be_rebound
            && (self.block_of(a) != self.block_of(b) || moment == Moment::Any)
        {
            return Overlap::MayAlias;
        }
        overlap
    }

    /// The interface block that a place in a buffer variable is part of: what its first member is a member of.
    fn block_of(&self, place: Place) -> Place {
        let members = self.ancestry(place).filter(|&place| matches!(self.nodes[place].step, Step::Member(_)));
        members.last().and_then(|member| self.nodes[member].parent).unwrap_or(place)
    }
}

fn relate_steps(a: Step, b: Step, moment: Moment) -> Overlap {
    match (a, b) {
        (Step::Member(a), Step::Member(b)) if a != b => Overlap::Disjoint,
        (Step::Member(_), Step::Member(_)) | (Step::Wildcard, Step::Wildcard) => Overlap::Equal,
        (Step::Element(a), Step::Element(b)) => relate_indices(a, b, moment),
        (Step::Wildcard, Step::Element(_)) => Overlap::Contains,
        (Step::Element(_), Step::Wildcard) => Overlap::Within,
        _ => Overlap::MayAlias,
    }
}

fn relate_indices(a: Index, b: Index, moment: Moment) -> Overlap {
    if a.base != b.base || a.base.is_some() && moment == Moment::Any {
        Overlap::MayAlias
    } else if a.offset == b.offset {
        Overlap::Equal
    } else {
        Overlap::Disjoint
    }
}

#[inline]
fn relate_roots(a: &Node, b: &Node, moment: Moment) -> Overlap {
    let is_restrict = (a.access | b.access).contains(Access::RESTRICT);
    let are_apart = match (a.step, b.step) {
        _ if !a.modes.with_aliases().intersects(b.modes) => true,
        (Step::Var(_), Step::Var(_)) => a.is_unaliased || b.is_unaliased || is_restrict && a.modes == Modes::SSBO,
        (Step::Buffer { set, binding, element, .. }, Step::Buffer { set: s, binding: n, element: e, .. }) => {
            is_restrict && ((set, binding) != (s, n) || relate_indices(element, e, moment) == Overlap::Disjoint)
        }
        _ => false,
    };
    if are_apart { Overlap::Disjoint } else { Overlap::MayAlias }
}
