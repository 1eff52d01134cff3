//! Climbs the dominator tree in logarithmic time, by the jump pointers of Myers's "An Applicative Random-Access
//! Stack". Blocks are named by their positions in text order.

use crate::ir::{Cfg, Function, Link, Region};
use std::ops::Range;

#[derive(Clone, Copy, Default)]
pub struct Rung {
    pub dominator: u32,
    /// For a loop header, the position after its loop; otherwise zero.
    pub loop_end: u32,
    depth: u32,
    far_dominator: u32,
    /// The greatest `loop_end` from this block up to, but without, `far_dominator`.
    far_loop_end: u32,
}

pub struct Ladder(Vec<Rung>);

impl Ladder {
    pub fn new(func: &Function, cfg: &Cfg) -> Self {
        let mut rungs = vec![Rung::default(); cfg.order().len()];
        for (position, &block) in cfg.order().iter().enumerate() {
            let Some(idom) = cfg.idom(block) else { continue };
            let loop_end = match func[block].prev() {
                Link::Edge(Region::Loop(repeat)) => cfg.position(func[repeat].after()) as u32,
                _ => 0,
            };
            let dominator = cfg.position(idom) as u32;
            let near = rungs[dominator as usize];
            let far = rungs[near.far_dominator as usize];
            let equal_strides = near.depth - far.depth == far.depth - rungs[far.far_dominator as usize].depth;
            let (far_dominator, far_loop_end) = if equal_strides {
                (far.far_dominator, loop_end.max(near.far_loop_end).max(far.far_loop_end))
            } else {
                (dominator, loop_end)
            };
            rungs[position] = Rung { dominator, loop_end, depth: near.depth + 1, far_dominator, far_loop_end };
        }
        Self(rungs)
    }

    /// The highest dominator of a reachable block such that no path from there to the block leaves `within`.
    pub fn climb(&self, mut position: u32, within: Range<u32>) -> (u32, Rung) {
        loop {
            let rung = self.0[position as usize];
            if position == 0 || rung.dominator < within.start || rung.loop_end > within.end {
                return (position, rung);
            }
            let can_jump = rung.far_dominator >= within.start && rung.far_loop_end <= within.end;
            position = if can_jump { rung.far_dominator } else { rung.dominator };
        }
    }
}
