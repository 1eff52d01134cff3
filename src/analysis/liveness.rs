//! Which values are live into and out of each block: the classic backward data flow, over sparse bit sets.
//!
//! A phi's result is live into its block, and each of its sources is live out of its own predecessor only. An `if`
//! condition is a use at the end of the block before. Undef is never live.

use super::{Worklist, sparse_set::SparseSet};
use crate::ir::{Block, Cfg, Function, Op, SideTable, Value};

#[derive(Clone, Debug, Default, PartialEq)]
struct Sets {
    live_in: SparseSet,
    live_out: SparseSet,
}

/// What one block does to liveness.
#[derive(Clone, Default)]
struct Transfer {
    phis: SparseSet,
    defs: SparseSet,
    /// The phis, and the values from other blocks that this one uses.
    needs: SparseSet,
    /// What the phis of the successors take from this block.
    feeds: SparseSet,
}

#[derive(Clone, Debug)]
pub struct Liveness {
    /// The values that cross the edge of some block, in text order. No other has a number.
    crossing: Vec<Value>,
    numbers: SideTable<Value, Option<u32>>,
    sets: SideTable<Block, Sets>,
}

impl Liveness {
    pub fn new(func: &Function, cfg: &Cfg) -> Self {
        let homes = func.def_blocks();
        let mut crosses = func.value_table(false);
        let mut fed: SideTable<Block, Vec<Value>> = func.block_table(Vec::new());
        for &block in cfg.order() {
            func.uses_in(block).for_each(|value| crosses[value] |= homes[value] != Some(block));
            for &phi in &func[block].phis {
                crosses[phi] = true;
                for src in func.srcs(phi) {
                    crosses[src.value] = true;
                    fed[src.pred.unwrap_or(block)].push(src.value);
                }
            }
        }
        let crossing: Vec<Value> = func.values().filter(|&v| crosses[v] && func[v].op != Op::Undef).collect();
        let mut numbers = func.value_table(None);
        crossing.iter().zip(0..).for_each(|(&value, number)| numbers[value] = Some(number));

        let mut scratch = Vec::new();
        let mut set_of = |values: &mut dyn Iterator<Item = Value>| {
            scratch.extend(values.filter_map(|value| numbers[value]));
            SparseSet::drain_from(&mut scratch)
        };
        let mut transfers = func.block_table(Transfer::default());
        for &block in cfg.order() {
            let phis = set_of(&mut func[block].phis.iter().copied());
            transfers[block] = Transfer {
                defs: set_of(&mut func[block].instrs.iter().copied()),
                needs: set_of(&mut func.uses_in(block).filter(|&value| homes[value] != Some(block))).union(&phis),
                feeds: set_of(&mut fed[block].iter().copied()),
                phis,
            };
        }
        Self { crossing, numbers, sets: solve(func, cfg, &transfers) }
    }

    /// Whether the sets still describe the function.
    pub(super) fn is_current(&self, func: &Function, cfg: &Cfg) -> bool {
        let fresh = Self::new(func, cfg);
        self.crossing == fresh.crossing && cfg.order().iter().all(|&block| self.sets[block] == fresh.sets[block])
    }

    fn values(&self, set: &SparseSet) -> impl Iterator<Item = Value> {
        set.iter().map(|number| self.crossing[number as usize])
    }

    /// In text order.
    pub fn live_in(&self, block: Block) -> impl Iterator<Item = Value> {
        self.values(&self.sets[block].live_in)
    }

    /// In text order.
    pub fn live_out(&self, block: Block) -> impl Iterator<Item = Value> {
        self.values(&self.sets[block].live_out)
    }

    pub fn is_live_in(&self, value: Value, block: Block) -> bool {
        self.numbers[value].is_some_and(|number| self.sets[block].live_in.contains(number))
    }

    pub fn is_live_out(&self, value: Value, block: Block) -> bool {
        self.numbers[value].is_some_and(|number| self.sets[block].live_out.contains(number))
    }

    /// The sum of `weight` over the values that are live out of one block and not of another.
    pub(super) fn weigh_only_out_of(&self, block: Block, other: Option<Block>, weight: impl Fn(Value) -> u64) -> u64 {
        let none = SparseSet::default();
        let only = self.sets[block].live_out.difference(other.map_or(&none, |other| &self.sets[other].live_out));
        self.values(&only).map(weight).sum()
    }
}

fn solve(func: &Function, cfg: &Cfg, transfers: &SideTable<Block, Transfer>) -> SideTable<Block, Sets> {
    let mut sets = func.block_table(Sets::default());
    let mut worklist: Worklist<Block> = cfg.order().iter().rev().copied().collect();
    while let Some(block) = worklist.pop() {
        let through = cfg.succs(block).iter().map(|&succ| sets[succ].live_in.difference(&transfers[succ].phis));
        let live_out = through.fold(transfers[block].feeds.clone(), |all, set| all.union(&set));
        let live_in = live_out.difference(&transfers[block].defs).union(&transfers[block].needs);
        if live_in != sets[block].live_in {
            worklist.extend(cfg.preds(block).iter().copied());
        }
        sets[block] = Sets { live_in, live_out };
    }
    sets
}
