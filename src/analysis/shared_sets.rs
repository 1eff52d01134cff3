//! Bit sets that share their common parts.
//!
//! A set is a tree of fixed height with a word of bits in each leaf, and equal subtrees are stored once. Thousands of
//! values can be live across thousands of blocks, but neighbouring blocks differ in few. So a set costs only its
//! difference from another, and equal sets have equal handles.

use crate::ir::{Interner, handle};
use bitvec::{order::Lsb0, view::BitView};
use smallvec::SmallVec;

const FAN_BITS: u32 = 3;
const WORD_BITS: u32 = u64::BITS.ilog2();

handle! {
    /// A subtree with at least one member.
    pub(super) NodeId
}

/// `None` is the empty set.
pub(super) type Set = Option<NodeId>;
type Children = [Set; 1 << FAN_BITS];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Node {
    Leaf(u64),
    Branch(Children),
}

#[derive(Clone, Debug)]
pub(super) struct SharedSets {
    nodes: Interner<NodeId, Node>,
    height: u32,
}

/// Which child of a node at `height` covers a number.
fn child_index(number: u32, height: u32) -> usize {
    (number >> (WORD_BITS + FAN_BITS * (height - 1))) as usize % (1 << FAN_BITS)
}

impl SharedSets {
    /// Sets of the numbers below `bound`.
    pub fn new(bound: usize) -> Self {
        let bits = bound.next_power_of_two().ilog2();
        Self { nodes: Interner::default(), height: bits.saturating_sub(WORD_BITS).div_ceil(FAN_BITS) }
    }

    fn word(&self, set: Set) -> u64 {
        if let Some(Node::Leaf(word)) = set.map(|id| self.nodes[id]) { word } else { 0 }
    }

    fn children(&self, set: Set) -> Children {
        if let Some(Node::Branch(children)) = set.map(|id| self.nodes[id]) { children } else { Children::default() }
    }

    fn intern(&mut self, node: Node) -> Set {
        (node != Node::Leaf(0) && node != Node::Branch(Children::default())).then(|| self.nodes.intern(node))
    }

    pub fn contains(&self, set: Set, number: u32) -> bool {
        let leaf = (1..=self.height).rev().fold(set, |set, height| self.children(set)[child_index(number, height)]);
        self.word(leaf).view_bits::<Lsb0>()[(number % u64::BITS) as usize]
    }

    /// The set with some sorted numbers put in, or taken out.
    pub fn assign(&mut self, set: Set, numbers: &[u32], is_member: bool) -> Set {
        if numbers.is_empty() { set } else { self.assign_below(self.height, set, numbers, is_member) }
    }

    fn assign_below(&mut self, height: u32, set: Set, numbers: &[u32], is_member: bool) -> Set {
        if height == 0 {
            let mut word = self.word(set);
            numbers
                .iter()
                .for_each(|number| word.view_bits_mut::<Lsb0>().set((number % u64::BITS) as usize, is_member));
            return if word == self.word(set) { set } else { self.intern(Node::Leaf(word)) };
        }
        let mut children = self.children(set);
        for run in numbers.chunk_by(|&a, &b| child_index(a, height) == child_index(b, height)) {
            let child = &mut children[child_index(run[0], height)];
            *child = self.assign_below(height - 1, *child, run, is_member);
        }
        if children == self.children(set) { set } else { self.intern(Node::Branch(children)) }
    }

    pub fn union(&mut self, a: Set, b: Set) -> Set {
        let (Some(first), Some(_), false) = (a, b, a == b) else { return a.or(b) };
        let node = match (self.nodes[first], self.children(b)) {
            (Node::Leaf(word), _) => Node::Leaf(word | self.word(b)),
            (Node::Branch(ours), theirs) => Node::Branch(std::array::from_fn(|at| self.union(ours[at], theirs[at]))),
        };
        self.intern(node)
    }

    /// The members of `a` that are not in `b`, in order. What the two share is not looked at.
    pub fn difference(&self, a: Set, b: Set) -> impl Iterator<Item = u32> {
        let mut pending = SmallVec::<_, 16>::from([(self.height, 0, a, b)]);
        let (mut first, mut word) = (0, 0u64);
        std::iter::from_fn(move || {
            while word == 0 {
                let (height, prefix, a, b) = pending.pop()?;
                if height == 0 {
                    (first, word) = (prefix << WORD_BITS, self.word(a) & !self.word(b));
                    continue;
                }
                let pairs = (0..1 << FAN_BITS).zip(self.children(a).into_iter().zip(self.children(b)));
                let differing = pairs.rev().filter(|(_, (a, b))| a.is_some() && a != b);
                pending.extend(differing.map(|(at, (a, b))| (height - 1, prefix << FAN_BITS | at, a, b)));
            }
            let bit = word.trailing_zeros();
            word &= word - 1;
            Some(first + bit)
        })
    }
}
