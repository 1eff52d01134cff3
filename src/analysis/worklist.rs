//! A queue for iterating to a fixed point.

use crate::ir::Handle;
use bitvec::vec::BitVec;
use std::collections::VecDeque;

/// First in, first out. It holds each entity at most once, so it never outgrows the table that they come from.
#[derive(Clone, Debug)]
pub struct Worklist<H> {
    queue: VecDeque<H>,
    queued: BitVec,
}

impl<H> Default for Worklist<H> {
    fn default() -> Self {
        Self { queue: VecDeque::new(), queued: BitVec::new() }
    }
}

impl<H: Handle> Worklist<H> {
    /// Adds an entity unless it is waiting already.
    pub fn push(&mut self, handle: H) {
        if handle.index() >= self.queued.len() {
            self.queued.resize(2 * handle.index() + 1, false);
        }
        if !self.queued.replace(handle.index(), true) {
            self.queue.push_back(handle);
        }
    }

    pub fn pop(&mut self) -> Option<H> {
        self.queue.pop_front().inspect(|handle| self.queued.set(handle.index(), false))
    }
}

impl<H: Handle> Extend<H> for Worklist<H> {
    fn extend<I: IntoIterator<Item = H>>(&mut self, handles: I) {
        handles.into_iter().for_each(|handle| self.push(handle));
    }
}

impl<H: Handle> FromIterator<H> for Worklist<H> {
    fn from_iter<I: IntoIterator<Item = H>>(handles: I) -> Self {
        let mut worklist = Self::default();
        worklist.extend(handles);
        worklist
    }
}
