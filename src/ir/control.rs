//! The control-flow tree.
//!
//! As in NIR, a region (a function body, an arm of an `if`, a loop body) is a list that starts and ends with a
//! block, and in which blocks alternate with ifs and loops. Each entity links only to its neighbours, so that
//! splicing takes constant time. Edges, parents and dominance are derived: see [`Cfg`](super::Cfg).
//!
//! **A block's handle stays with its end.** Splitting a block gives the first half a new handle, and stitching
//! two keeps the second's. Phis name the end of a predecessor, so neither needs to touch them.

use super::{Function, Value, handle};
use std::iter::successors;

handle!(
    /// A basic block.
    pub Block
);
handle!(
    /// An `if` with its two arms.
    pub If
);
handle!(
    /// A loop, which runs until a jump leaves it.
    pub Loop
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Construct {
    If(If),
    Loop(Loop),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arm {
    Then,
    Else,
}

impl Arm {
    pub const BOTH: [Self; 2] = [Self::Then, Self::Else];

    pub fn taken_when(condition: bool) -> Self {
        if condition { Self::Then } else { Self::Else }
    }

    pub fn other(self) -> Self {
        Self::taken_when(self == Self::Else)
    }
}

/// A list of blocks and constructs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Body,
    Arm(If, Arm),
    Loop(Loop),
}

/// The two ends of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub first: Block,
    pub last: Block,
}

/// What stands beside a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// The block is the first, or the last, of this region.
    Edge(Region),
    Construct(Construct),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Jump {
    Break,
    Continue,
    Return,
    Halt,
}

impl Jump {
    pub const ALL: [Self; 4] = [Self::Break, Self::Continue, Self::Return, Self::Halt];

    pub fn name(self) -> &'static str {
        match self {
            Self::Break => "break",
            Self::Continue => "continue",
            Self::Return => "return",
            Self::Halt => "halt",
        }
    }
}

#[derive(Clone, Debug)]
pub struct BlockData {
    pub phis: Vec<Value>,
    pub instrs: Vec<Value>,
    /// Ends the block. Whatever follows it in its region is unreachable.
    pub jump: Option<Jump>,
    pub(super) prev: Link,
    pub(super) next: Link,
}

impl BlockData {
    pub(super) fn between(prev: Link, next: Link) -> Self {
        Self { phis: Vec::new(), instrs: Vec::new(), jump: None, prev, next }
    }

    pub fn prev(&self) -> Link {
        self.prev
    }

    pub fn next(&self) -> Link {
        self.next
    }

    /// The phis, then the other instructions.
    #[inline]
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> {
        self.phis.iter().chain(&self.instrs).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.phis.is_empty() && self.instrs.is_empty() && self.jump.is_none()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BranchHint {
    #[default]
    None,
    Flatten,
    DontFlatten,
    /// A promise that some lane takes each arm that is not empty.
    DivergentAlwaysTaken,
}

impl BranchHint {
    /// Whether the `if` must keep its own condition, and not get one that is combined with another's.
    pub fn binds_condition(self) -> bool {
        matches!(self, Self::DontFlatten | Self::DivergentAlwaysTaken)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LoopHint {
    #[default]
    None,
    Unroll,
    DontUnroll,
}

#[derive(Clone, Debug)]
pub struct IfData {
    pub condition: Value,
    pub hint: BranchHint,
    pub(super) arms: [Span; 2],
    pub(super) before: Block,
    pub(super) after: Block,
}

impl IfData {
    pub fn arm(&self, arm: Arm) -> Span {
        self.arms[arm as usize]
    }

    pub fn before(&self) -> Block {
        self.before
    }

    /// The block where the arms join, which holds their phis.
    pub fn after(&self) -> Block {
        self.after
    }
}

#[derive(Clone, Debug)]
pub struct LoopData {
    pub hint: LoopHint,
    pub(super) body: Span,
    pub(super) before: Block,
    pub(super) after: Block,
}

impl LoopData {
    pub fn body(&self) -> Span {
        self.body
    }

    pub fn header(&self) -> Block {
        self.body.first
    }

    pub fn before(&self) -> Block {
        self.before
    }

    /// The block that a `break` goes to.
    pub fn after(&self) -> Block {
        self.after
    }
}

/// A place between the instructions of a block: after its phis and before its jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub block: Block,
    /// How many of the block's `instrs` come before it.
    pub index: usize,
}

impl Cursor {
    pub fn start_of(block: Block) -> Self {
        Self { block, index: 0 }
    }

    pub fn end_of(func: &Function, block: Block) -> Self {
        Self { block, index: func[block].instrs.len() }
    }
}

/// One step of a walk over the tree in text order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visit {
    Block(Block),
    Enter(Construct),
    /// Between the two arms.
    Else(If),
    Leave(Construct),
}

impl Function {
    /// Whether the function is one block.
    pub fn is_straight_line(&self) -> bool {
        self.body.first == self.body.last
    }

    pub fn entry(&self) -> Block {
        self.body.first
    }

    #[inline]
    pub fn span(&self, region: Region) -> Span {
        match region {
            Region::Body => self.body,
            Region::Arm(branch, arm) => self[branch].arm(arm),
            Region::Loop(repeat) => self[repeat].body,
        }
    }

    pub(super) fn span_mut(&mut self, region: Region) -> &mut Span {
        match region {
            Region::Body => &mut self.body,
            Region::Arm(branch, arm) => &mut self[branch].arms[arm as usize],
            Region::Loop(repeat) => &mut self[repeat].body,
        }
    }

    /// The blocks before and after a construct.
    #[inline]
    pub fn around(&self, construct: Construct) -> Span {
        match construct {
            Construct::If(branch) => Span { first: self[branch].before, last: self[branch].after },
            Construct::Loop(repeat) => Span { first: self[repeat].before, last: self[repeat].after },
        }
    }

    /// The `if` that directly follows a block.
    #[inline]
    pub fn if_after(&self, block: Block) -> Option<If> {
        if let Link::Construct(Construct::If(branch)) = self[block].next { Some(branch) } else { None }
    }

    /// The `if` that a block directly follows.
    #[inline]
    pub fn if_before(&self, block: Block) -> Option<If> {
        if let Link::Construct(Construct::If(branch)) = self[block].prev { Some(branch) } else { None }
    }

    /// The block of an arm that has only one.
    #[inline]
    pub fn only_block(&self, branch: If, arm: Arm) -> Option<Block> {
        let span = self[branch].arm(arm);
        (span.first == span.last).then_some(span.first)
    }

    /// The jump that ends an arm.
    #[inline]
    pub fn arm_jump(&self, branch: If, arm: Arm) -> Option<Jump> {
        self[self[branch].arm(arm).last].jump
    }

    /// The blocks of one list from `first` on, without nested ones.
    pub fn siblings_from(&self, first: Block) -> impl Iterator<Item = Block> {
        successors(Some(first), |&block| match self[block].next {
            Link::Construct(construct) => Some(self.around(construct).last),
            Link::Edge(_) => None,
        })
    }

    /// The next block in text order.
    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        Some(match self[block].next {
            Link::Construct(Construct::If(branch)) => self[branch].arm(Arm::Then).first,
            Link::Construct(Construct::Loop(repeat)) => self[repeat].header(),
            Link::Edge(Region::Arm(branch, Arm::Then)) => self[branch].arm(Arm::Else).first,
            Link::Edge(Region::Arm(branch, Arm::Else)) => self[branch].after,
            Link::Edge(Region::Loop(repeat)) => self[repeat].after,
            Link::Edge(Region::Body) => return None,
        })
    }

    /// The previous block in text order.
    #[inline]
    pub fn prev_block(&self, block: Block) -> Option<Block> {
        Some(match self[block].prev {
            Link::Construct(Construct::If(branch)) => self[branch].arm(Arm::Else).last,
            Link::Construct(Construct::Loop(repeat)) => self[repeat].body.last,
            Link::Edge(Region::Arm(branch, Arm::Else)) => self[branch].arm(Arm::Then).last,
            Link::Edge(Region::Arm(branch, Arm::Then)) => self[branch].before,
            Link::Edge(Region::Loop(repeat)) => self[repeat].before,
            Link::Edge(Region::Body) => return None,
        })
    }

    /// Every block in text order, in which a definition comes before its uses, back edges aside.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.blocks_in(self.body)
    }

    /// The blocks from one end of a span to the other, nested ones included.
    pub fn blocks_in(&self, span: Span) -> impl Iterator<Item = Block> {
        successors(Some(span.first), move |&block| if block == span.last { None } else { self.next_block(block) })
    }

    /// Walks a span in text order, without recursion.
    pub fn walk(&self, span: Span) -> impl Iterator<Item = Visit> {
        successors(Some(Visit::Block(span.first)), move |&visit| {
            if visit == Visit::Block(span.last) { None } else { self.next_visit(visit) }
        })
    }

    /// The step after `visit`, for a walk that edits the function as it goes.
    #[inline]
    pub fn next_visit(&self, visit: Visit) -> Option<Visit> {
        Some(match visit {
            Visit::Block(block) => match self[block].next {
                Link::Construct(construct) => Visit::Enter(construct),
                Link::Edge(Region::Arm(branch, Arm::Then)) => Visit::Else(branch),
                Link::Edge(Region::Arm(branch, Arm::Else)) => Visit::Leave(Construct::If(branch)),
                Link::Edge(Region::Loop(repeat)) => Visit::Leave(Construct::Loop(repeat)),
                Link::Edge(Region::Body) => return None,
            },
            Visit::Enter(Construct::If(branch)) => Visit::Block(self[branch].arm(Arm::Then).first),
            Visit::Enter(Construct::Loop(repeat)) => Visit::Block(self[repeat].header()),
            Visit::Else(branch) => Visit::Block(self[branch].arm(Arm::Else).first),
            Visit::Leave(construct) => Visit::Block(self.around(construct).last),
        })
    }

    /// Builds an `if` with empty arms at a cursor. The cursor's block becomes the one after it.
    pub fn insert_if(&mut self, at: Cursor, condition: Value) -> If {
        let unset = Span { first: at.block, last: at.block };
        let data = IfData { condition, hint: BranchHint::None, arms: [unset; 2], before: at.block, after: at.block };
        let branch = self.ifs.push(data);
        self[branch].before = self.split_around(at, Construct::If(branch));
        self[branch].arms = Arm::BOTH.map(|arm| self.empty_region(Region::Arm(branch, arm)));
        branch
    }

    /// Builds a loop with an empty body at a cursor. The cursor's block becomes the one after it.
    pub fn insert_loop(&mut self, at: Cursor) -> Loop {
        let body = Span { first: at.block, last: at.block };
        let repeat = self.loops.push(LoopData { hint: LoopHint::None, body, before: at.block, after: at.block });
        self[repeat].before = self.split_around(at, Construct::Loop(repeat));
        self[repeat].body = self.empty_region(Region::Loop(repeat));
        repeat
    }

    pub(super) fn empty_region(&mut self, region: Region) -> Span {
        let block = self.blocks.push(BlockData::between(Link::Edge(region), Link::Edge(region)));
        Span { first: block, last: block }
    }

    /// Moves what comes before the cursor into a new block, puts `construct` between the two, and gives that block.
    fn split_around(&mut self, at: Cursor, construct: Construct) -> Block {
        let head = self.split(at);
        self[head].next = Link::Construct(construct);
        self[at.block].prev = Link::Construct(construct);
        head
    }

    /// Makes whatever comes before a block point to it.
    pub(super) fn link_back(&mut self, block: Block) {
        match self[block].prev {
            Link::Edge(region) => self.span_mut(region).first = block,
            Link::Construct(Construct::If(branch)) => self[branch].after = block,
            Link::Construct(Construct::Loop(repeat)) => self[repeat].after = block,
        }
    }
}
