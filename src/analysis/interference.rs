//! Liveness at single instructions. A query is a look-up in a block's sets and a binary search among a value's uses.

use super::Liveness;
use crate::ir::{Block, Cfg, Function, Op, SideTable, Value};
use std::rc::Rc;

/// A place in text order. The phis of a block share one, and an `if` condition has its own.
type Point = u32;

pub struct Interference {
    liveness: Rc<Liveness>,
    defs: SideTable<Value, Option<(Block, Point)>>,
    /// The first point and the last of each block.
    extents: SideTable<Block, (Point, Point)>,
    /// Every use but those by phis, sorted.
    uses: Vec<(Value, Point)>,
}

impl Interference {
    pub fn new(func: &Function, cfg: &Cfg, liveness: Rc<Liveness>) -> Self {
        let (mut defs, mut extents, mut uses) = (func.value_table(None), func.block_table((0, 0)), Vec::new());
        let mut first = 0;
        for &block in cfg.order() {
            func[block].phis.iter().for_each(|&phi| defs[phi] = Some((block, first)));
            for (&value, point) in func[block].instrs.iter().zip(first + 1..) {
                defs[value] = Some((block, point));
                uses.extend(func.srcs(value).iter().map(|src| (src.value, point)));
            }
            let last = first + 1 + func[block].instrs.len() as Point;
            uses.extend(func.if_after(block).map(|branch| (func[branch].condition, last)));
            extents[block] = (first, last);
            first = last + 1;
        }
        uses.retain(|&(value, _)| func[value].op != Op::Undef);
        uses.sort_unstable();
        Self { liveness, defs, extents, uses }
    }

    /// The block of an instruction, and a number that grows in text order and is equal for the phis of one block.
    pub fn place(&self, value: Value) -> Option<(Block, u32)> {
        self.defs[value]
    }

    /// Whether `value` is live just after the instruction `at`. After a phi means after all the phis of its block.
    pub fn is_live_after(&self, value: Value, at: Value) -> bool {
        let (Some((home, defined)), Some((block, point))) = (self.defs[value], self.defs[at]) else { return false };
        if home == block && defined > point {
            return false;
        }
        let (first, last) = self.extents[block];
        let next_use = self.uses.get(self.uses.partition_point(|&earlier| earlier <= (value, point)));
        defined == first && point == first
            || next_use.is_some_and(|&later| later <= (value, last))
            || self.liveness.is_live_out(value, block)
    }

    /// Whether two values cannot share a register: one is live where the other is defined.
    pub fn interfere(&self, a: Value, b: Value) -> bool {
        a != b && (self.is_live_after(a, b) || self.is_live_after(b, a))
    }
}
