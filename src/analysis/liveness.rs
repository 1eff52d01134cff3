//! Which values are live into and out of each block: the classic backward data flow, over bit sets.
//!
//! A phi's result is live into its block, and each of its sources is live out of its own predecessor only. An `if`
//! condition is a use at the end of the block before. Undef is never live.

use super::Worklist;
use super::shared_sets::{Set, SharedSets};
use crate::ir::{Block, Cfg, Function, Op, SideTable, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, Default)]
struct Ends {
    /// Without the block's own phis until the data flow has settled.
    live_in: Set,
    live_out: Set,
}

/// What one block does to liveness, as sorted numbers.
#[derive(Clone, Default)]
struct Transfer {
    /// The phis come first.
    defs: SmallVec<u32, 4>,
    /// The values from other blocks that this one uses.
    uses: SmallVec<u32, 4>,
    /// What the phis of the successors take from this block.
    feeds: SmallVec<u32, 4>,
}

#[derive(Clone, Debug)]
pub struct Liveness {
    /// The values that cross the edge of some block, in text order. No other has a number.
    crossing: Vec<Value>,
    numbers: SideTable<Value, Option<u32>>,
    sets: SharedSets,
    ends: SideTable<Block, Ends>,
}

impl Liveness {
    pub fn new(func: &Function, cfg: &Cfg) -> Self {
        let homes = func.def_blocks();
        let mut crosses = func.value_table(false);
        for &block in cfg.order() {
            func.uses_in(block).for_each(|value| crosses[value] |= homes[value] != Some(block));
            for &phi in &func[block].phis {
                crosses[phi] = true;
                func.srcs(phi).iter().for_each(|src| crosses[src.value] = true);
            }
        }
        let crossing: Vec<Value> = func.values().filter(|&v| crosses[v] && func[v].op != Op::Undef).collect();
        let mut numbers = func.value_table(None);
        crossing.iter().zip(0..).for_each(|(&value, number)| numbers[value] = Some(number));

        let mut transfers = func.block_table(Transfer::default());
        for &block in cfg.order() {
            transfers[block].defs.extend(func[block].values().filter_map(|value| numbers[value]));
            let from_outside = func.uses_in(block).filter(|&value| homes[value] != Some(block));
            transfers[block].uses.extend(from_outside.filter_map(|value| numbers[value]));
            for src in func[block].phis.iter().flat_map(|&phi| func.srcs(phi)) {
                transfers[src.pred.unwrap_or(block)].feeds.extend(numbers[src.value]);
            }
        }
        for &block in cfg.order() {
            transfers[block].uses.sort_unstable();
            transfers[block].feeds.sort_unstable();
        }
        let (sets, ends) = (SharedSets::new(crossing.len()), func.block_table(Ends::default()));
        let mut liveness = Self { crossing, numbers, sets, ends };
        liveness.solve(func, cfg, &transfers);
        liveness
    }

    /// One sweep settles all but the back edges. Outer loops then go first, since what they carry round is live in
    /// the inner ones too, and takes those loops' own values along.
    fn solve(&mut self, func: &Function, cfg: &Cfg, transfers: &SideTable<Block, Transfer>) {
        for &block in cfg.order().iter().rev() {
            self.update(cfg, block, &transfers[block]);
        }
        let mut worklist = Worklist::default();
        for &header in cfg.order() {
            worklist
                .extend(cfg.preds(header).iter().copied().filter(|&pred| cfg.position(pred) >= cfg.position(header)));
            while let Some(block) = worklist.pop() {
                if self.update(cfg, block, &transfers[block]) {
                    worklist.extend(cfg.preds(block).iter().copied());
                }
            }
        }
        for &block in cfg.order() {
            let phis = &transfers[block].defs[..func[block].phis.len()];
            self.ends[block].live_in = self.sets.assign(self.ends[block].live_in, phis, true);
        }
    }

    /// Says whether more is live into the block than was known.
    fn update(&mut self, cfg: &Cfg, block: Block, transfer: &Transfer) -> bool {
        let through = cfg.succs(block).iter().fold(None, |all, &succ| self.sets.union(all, self.ends[succ].live_in));
        let live_out = self.sets.assign(through, &transfer.feeds, true);
        let passing = self.sets.assign(live_out, &transfer.defs, false);
        let live_in = self.sets.assign(passing, &transfer.uses, true);
        std::mem::replace(&mut self.ends[block], Ends { live_in, live_out }).live_in != live_in
    }

    /// Whether the sets still describe the function.
    pub(super) fn is_current(&self, func: &Function, cfg: &Cfg) -> bool {
        let fresh = Self::new(func, cfg);
        cfg.order().iter().all(|&b| self.live_in(b).eq(fresh.live_in(b)) && self.live_out(b).eq(fresh.live_out(b)))
    }

    fn values(&self, set: Set, without: Set) -> impl Iterator<Item = Value> {
        self.sets.difference(set, without).map(|number| self.crossing[number as usize])
    }

    /// In text order.
    pub fn live_in(&self, block: Block) -> impl Iterator<Item = Value> {
        self.values(self.ends[block].live_in, None)
    }

    /// In text order.
    pub fn live_out(&self, block: Block) -> impl Iterator<Item = Value> {
        self.values(self.ends[block].live_out, None)
    }

    /// The values that are live out of one block and not of another, in time that follows their number.
    pub fn live_out_of_only(&self, block: Block, other: Option<Block>) -> impl Iterator<Item = Value> {
        self.values(self.ends[block].live_out, other.and_then(|other| self.ends[other].live_out))
    }

    pub fn is_live_in(&self, value: Value, block: Block) -> bool {
        self.numbers[value].is_some_and(|number| self.sets.contains(self.ends[block].live_in, number))
    }

    pub fn is_live_out(&self, value: Value, block: Block) -> bool {
        self.numbers[value].is_some_and(|number| self.sets.contains(self.ends[block].live_out, number))
    }
}
