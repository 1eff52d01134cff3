//! Moves and deletes stretches of a control-flow list.
//!
//! A stretch lies between two [`Cursor`]s. A cursor comes after its block's phis and before its jump, so phis travel
//! with the `if` or loop that feeds them. An [`Extracted`] stretch borrows its function, so it cannot reach another
//! one, and dropping it puts it back. What is left to check is reported as a [`MotionError`].
//!
//! Dominance is the caller's business: a move can put a use before its definition.

use super::splice::Detached;
use super::{Block, Construct, Cursor, Function, Jump, Loop, Region, Span, Visit};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MotionError {
    #[error("the cursor is past the end of its block, or the block is not in the function")]
    NoSuchPlace,
    #[error("a stretch must start and end in one list, in that order")]
    NotAStretch,
    #[error("a `break` or `continue` cannot leave its loop")]
    JumpLeavesLoop,
}

/// A stretch that is out of its function, until it is reinserted or deleted.
#[must_use = "dropping an extracted stretch puts it back"]
#[derive(Debug)]
pub struct Extracted<'f> {
    func: &'f mut Function,
    code: Option<Detached>,
    origin: Cursor,
    /// The blocks that end with a jump to the loop around the stretch.
    jumps: Vec<Block>,
}

impl Function {
    /// Takes out what lies between two cursors of one list.
    pub fn extract(&mut self, from: Cursor, to: Cursor) -> Result<Extracted<'_>, MotionError> {
        self.check_stretch(from, to)?;
        let code = self.cut(from, to);
        let jumps = self.outward_jumps(code.span());
        Ok(Extracted { func: self, code: Some(code), origin: Cursor { block: to.block, index: from.index }, jumps })
    }

    /// The blocks of a span, but for its last, that end with a `break` or `continue` of a loop outside it.
    pub(super) fn outward_jumps(&self, span: Span) -> Vec<Block> {
        let (mut depth, mut jumps) = (0, Vec::new());
        for visit in self.walk(span) {
            match visit {
                Visit::Enter(Construct::Loop(_)) => depth += 1,
                Visit::Leave(Construct::Loop(_)) => depth -= 1,
                Visit::Block(block) if depth == 0 && block != span.last => {
                    jumps.extend(matches!(self[block].jump, Some(Jump::Break | Jump::Continue)).then_some(block));
                }
                _ => {}
            }
        }
        jumps
    }

    pub(super) fn check_stretch(&self, from: Cursor, to: Cursor) -> Result<(), MotionError> {
        self.loop_around(from)?;
        self.loop_around(to)?;
        let in_order = if from.block == to.block {
            from.index <= to.index
        } else {
            self.siblings_from(from.block).any(|block| block == to.block)
        };
        in_order.ok_or(MotionError::NotAStretch)
    }

    /// The innermost loop around a cursor, which must be in the tree.
    pub(super) fn loop_around(&self, at: Cursor) -> Result<Option<Loop>, MotionError> {
        let mut loops = Vec::new();
        for visit in self.walk(self.span(Region::Body)) {
            match visit {
                Visit::Enter(Construct::Loop(repeat)) => loops.push(repeat),
                Visit::Leave(Construct::Loop(_)) => loops.truncate(loops.len() - 1),
                Visit::Block(block) if block == at.block && at.index <= self[block].instrs.len() => {
                    return Ok(loops.pop());
                }
                _ => {}
            }
        }
        Err(MotionError::NoSuchPlace)
    }

    /// Drops the sources of a block's phis that come from the predecessors that `gone` picks.
    pub(crate) fn drop_phi_sources(&mut self, block: Block, gone: impl Fn(Block) -> bool) {
        for index in 0..self[block].phis.len() {
            let phi = self[block].phis[index];
            let kept: Vec<_> = self.srcs(phi).iter().copied().filter(|src| !src.pred.is_some_and(&gone)).collect();
            self.set_srcs(phi, &kept);
        }
    }
}

impl Extracted<'_> {
    /// The function without the stretch. Take the cursor for [`Self::reinsert`] from here: extraction stitches blocks.
    pub fn func(&self) -> &Function {
        self.func
    }

    /// Where the stretch was.
    pub fn origin(&self) -> Cursor {
        self.origin
    }

    /// Puts the stretch at a cursor or, on an error, back where it was.
    pub fn reinsert(mut self, at: Cursor) -> Result<(), MotionError> {
        let repeat = self.func.loop_around(at)?;
        if !self.jumps.is_empty() && repeat != self.func.loop_around(self.origin)? {
            return Err(MotionError::JumpLeavesLoop);
        }
        self.origin = at;
        Ok(())
    }

    /// Deletes the stretch, and the phi sources that its jumps fed.
    pub fn delete(mut self) {
        self.code = None;
        if let Ok(Some(repeat)) = self.func.loop_around(self.origin) {
            let gone: FxHashSet<Block> = self.jumps.iter().copied().collect();
            for target in [self.func[repeat].header(), self.func[repeat].after()] {
                self.func.drop_phi_sources(target, |pred| gone.contains(&pred));
            }
        }
    }
}

impl Drop for Extracted<'_> {
    fn drop(&mut self) {
        if let Some(code) = self.code.take() {
            self.func.paste(code, self.origin);
        }
    }
}
