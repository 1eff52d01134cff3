//! Finds what a slot holds at the start of a block.
//!
//! The slot's two writes on either side of the block, in text order, bound a stretch of code that leaves the slot
//! alone. The search goes straight to the highest dominator within that stretch, so its work depends on the slot's
//! writes and not on the ifs and loops between them.

use super::ladder::Ladder;
use super::{Held, Slot, SlotData};
use crate::ir::{Block, Cfg, Flags, Function, Handle, Op, Shape, Src, Table, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) struct Search<'a> {
    func: &'a mut Function,
    cfg: &'a Cfg,
    slots: &'a Table<Slot, SlotData>,
    ladder: Ladder,
    /// The position and value of each write, by slot and then in text order.
    writes: Vec<(u32, Value)>,
    /// Where each slot's writes start.
    starts: Vec<u32>,
    found: FxHashMap<(Slot, u32), Value>,
    phis: Vec<Held>,
    undefs: SmallVec<(Shape, Value), 8>,
}

impl<'a> Search<'a> {
    pub fn new(func: &'a mut Function, cfg: &'a Cfg, slots: &'a Table<Slot, SlotData>, held: &[Held]) -> Self {
        let mut starts = vec![0; slots.len() + 1];
        held.iter().for_each(|write| starts[write.slot.index()] += 1);
        (1..starts.len()).for_each(|slot| starts[slot] += starts[slot - 1]);
        let mut writes = vec![(0, Value::new(0)); held.len()];
        for write in held.iter().rev() {
            let start: &mut u32 = &mut starts[write.slot.index()];
            *start -= 1;
            writes[*start as usize] = (cfg.position(write.block) as u32, write.value);
        }
        let (ladder, found) = (Ladder::new(func, cfg), FxHashMap::default());
        Self { func, cfg, slots, ladder, writes, starts, found, phis: Vec::new(), undefs: SmallVec::new() }
    }

    pub fn at_start(&mut self, slot: Slot, block: Block) -> Value {
        self.before(slot, block, 0)
    }

    fn at_end(&mut self, slot: Slot, block: Block) -> Value {
        self.before(slot, block, 1)
    }

    /// The value in `block`, counting the writes that come before its position plus `reach`.
    fn before(&mut self, slot: Slot, mut block: Block, mut reach: u32) -> Value {
        if !self.cfg.is_reachable(block) {
            return self.undef(slot);
        }
        let mut passed: SmallVec<u32, 4> = SmallVec::new();
        let value = loop {
            let position = self.cfg.position(block) as u32;
            let writes = &self.writes[self.starts[slot.index()] as usize..self.starts[slot.index() + 1] as usize];
            let (earlier, later) = writes.split_at(writes.partition_point(|&(at, _)| at < position + reach));
            let previous = earlier.last().copied();
            if let Some((_, value)) = previous.filter(|&(at, _)| at == position) {
                break value;
            }
            let untouched = previous.map_or(0, |(at, _)| at + 1)..later.first().map_or(u32::MAX, |&(at, _)| at);
            let (top, rung) = self.ladder.climb(position, untouched.clone());
            match previous {
                None if top == 0 => break self.undef(slot),
                Some((at, value)) if at == rung.dominator && rung.loop_end <= untouched.end => break value,
                _ => {}
            }
            if let Some(&value) = self.found.get(&(slot, top)) {
                break value;
            }
            passed.push(top);
            let top = self.cfg.order()[top as usize];
            let &[pred] = self.cfg.preds(top) else { break self.phi(slot, top) };
            (block, reach) = (pred, 1);
        };
        for top in passed {
            self.found.insert((slot, top), value);
        }
        value
    }

    fn phi(&mut self, slot: Slot, block: Block) -> Value {
        let value = self.func.create(Op::Phi, self.slots[slot].shape, Flags::empty(), &[]);
        self.phis.push(Held { slot, block, value });
        value
    }

    fn undef(&mut self, slot: Slot) -> Value {
        let shape = self.slots[slot].shape;
        self.undefs.iter().find(|undef| undef.0 == shape).map(|undef| undef.1).unwrap_or_else(|| {
            let undef = self.func.create(Op::Undef, shape, Flags::empty(), &[]);
            self.undefs.push((shape, undef));
            undef
        })
    }

    /// Gives each phi its sources, which may call for more phis. Returns the phis and undefs, not yet in blocks.
    pub fn complete(mut self) -> (Vec<(Block, Value)>, Vec<Value>) {
        let (cfg, mut done, mut srcs) = (self.cfg, Vec::new(), Vec::new());
        while let Some(&Held { slot, block, value }) = self.phis.get(done.len()) {
            srcs.clear();
            srcs.extend(cfg.preds(block).iter().map(|&pred| Src::from_pred(pred, self.at_end(slot, pred))));
            self.func.set_srcs(value, &srcs);
            done.push((block, value));
        }
        (done, self.undefs.into_iter().map(|(_, undef)| undef).collect())
    }
}
