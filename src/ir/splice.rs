//! Cuts and joins the lists of the control-flow tree.
//!
//! No step looks past the two ends of what it moves, so a pass that makes many stays linear. In return the caller
//! answers for jumps staying in their loops. [`Function::extract`] is the checked way to the same steps.

use super::{Arm, Block, BlockData, Construct, Cursor, Function, If, Link, Region, Span};

/// What the loose end of a block points to.
const LOOSE: Link = Link::Edge(Region::Body);

/// A list of blocks and constructs that is out of the tree. Dropping it deletes the code.
#[must_use]
#[derive(Debug)]
pub(crate) struct Detached(Span);

impl Detached {
    pub(crate) fn span(&self) -> Span {
        self.0
    }
}

impl Function {
    /// Takes out what lies between two cursors of one list. `from`'s phis and `to`'s jump stay.
    pub(crate) fn cut(&mut self, from: Cursor, to: Cursor) -> Detached {
        if from.block == to.block {
            let instrs = self[from.block].instrs.drain(from.index..to.index).collect();
            let block = self.blocks.push(BlockData { instrs, ..BlockData::between(LOOSE, LOOSE) });
            return Detached(Span { first: block, last: block });
        }
        let (head, last) = (self.split(from), self.split(to));
        self.stitch(head, to.block);
        Detached(Span { first: from.block, last })
    }

    /// Takes out all of a region, with its first block's phis and its last block's jump and handle.
    pub(crate) fn take_region(&mut self, region: Region) -> Detached {
        let empty = self.empty_region(region);
        Detached(std::mem::replace(self.span_mut(region), empty))
    }

    /// Puts in code that neither starts with phis nor ends with a jump. Gives the block that now holds its start.
    pub(crate) fn paste(&mut self, Detached(code): Detached, at: Cursor) -> Block {
        debug_assert!(self[code.first].phis.is_empty() && self[code.last].jump.is_none());
        if code.first == code.last {
            let instrs = std::mem::take(&mut self[code.first].instrs);
            self[at.block].instrs.splice(at.index..at.index, instrs);
            (self[code.first].prev, self[code.first].next) = (LOOSE, LOOSE);
            return at.block;
        }
        let head = self.split(at);
        self.stitch(head, code.first);
        self.stitch(code.last, at.block);
        code.first
    }

    /// Puts code at the end of a region, whose last block then has the code's jump and handle. Gives the block that
    /// now holds its start.
    pub(crate) fn append(&mut self, region: Region, Detached(code): Detached) -> Block {
        self.stitch(self.span(region).last, code.first);
        self.truncate(region, code.last);
        code.first
    }

    /// Exchanges the arms of an `if`. Blocks keep their handles, so phis follow.
    pub(crate) fn swap_arms(&mut self, branch: If) {
        self[branch].arms.swap(0, 1);
        for arm in Arm::BOTH {
            let (Span { first, last }, edge) = (self[branch].arm(arm), Link::Edge(Region::Arm(branch, arm)));
            (self[first].prev, self[last].next) = (edge, edge);
        }
    }

    /// Deletes what follows a block in its region.
    pub(crate) fn truncate(&mut self, region: Region, last: Block) {
        self[last].next = Link::Edge(region);
        self.span_mut(region).last = last;
    }

    /// Deletes an `if` or loop that feeds no phi, with all that it holds. Gives the block where it stood.
    pub(crate) fn remove(&mut self, construct: Construct) -> Block {
        let Span { first, last } = self.around(construct);
        self.stitch(first, last);
        last
    }

    /// Moves the phis and instructions before a cursor to a new block, and leaves the two unlinked.
    pub(super) fn split(&mut self, at: Cursor) -> Block {
        let tail = &mut self[at.block];
        let mut head = BlockData::between(std::mem::replace(&mut tail.prev, LOOSE), LOOSE);
        if at.index > 0 {
            let rest = tail.instrs.split_off(at.index);
            head.instrs = std::mem::replace(&mut tail.instrs, rest);
        }
        head.phis = std::mem::take(&mut tail.phis);
        let head = self.blocks.push(head);
        self.link_back(head);
        head
    }

    /// Makes `second` start with what `first` holds, and take its place. `first` is left empty and unlinked.
    fn stitch(&mut self, first: Block, second: Block) {
        debug_assert!(self[second].phis.is_empty());
        let mut head = std::mem::replace(&mut self[first], BlockData::between(LOOSE, LOOSE));
        let tail = &mut self[second];
        if !head.instrs.is_empty() {
            head.instrs.append(&mut tail.instrs);
            tail.instrs = head.instrs;
        }
        (tail.phis, tail.prev) = (head.phis, head.prev);
        self.link_back(second);
    }
}
