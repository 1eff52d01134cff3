//! Builds SSA form for storage that is written and read like a variable.
//!
//! As in Braun et al., "Simple and Efficient Construction of Static Single Assignment Form", each read looks
//! backwards for its value, so a phi is made only where the storage is live, and phis that turn out to have one
//! value are taken away again. Unlike there, the search does not go block by block: see [`search`].

mod ladder;
mod repair;
mod search;

pub use repair::repair_ssa;

use super::{Block, Builder, Cfg, Flags, Function, Op, Replacements, Shape, Table, Value, bit_mask, handle};
use rustc_hash::FxHashMap;
use search::Search;
use smallvec::SmallVec;

handle! {
    /// Storage for one scalar or vector. It is undefined until it is written.
    pub Slot
}

struct SlotData {
    shape: Shape,
    /// The block of the latest write, and that write's index.
    latest: Option<(Block, u32)>,
}

/// What a slot holds at one end of a block.
struct Held {
    slot: Slot,
    block: Block,
    value: Value,
}

/// Takes the reads and writes of slots in text order, and then joins each read to the writes that reach it.
pub struct SsaBuilder {
    slots: Table<Slot, SlotData>,
    /// The last write of each slot in each block.
    writes: Vec<Held>,
    /// Stand-ins for what slots hold at the start of a block.
    exposed: Vec<Held>,
    replacements: Replacements,
}

impl SsaBuilder {
    pub fn new(func: &Function) -> Self {
        let replacements = Replacements::sized_for(func);
        let (mut slots, usual) = (Table::default(), func.locals.len());
        slots.reserve(usual);
        Self { slots, writes: Vec::with_capacity(2 * usual), exposed: Vec::with_capacity(usual), replacements }
    }

    pub fn slot(&mut self, shape: Shape) -> Slot {
        self.slots.push(SlotData { shape, latest: None })
    }

    #[inline]
    fn write_in(&self, slot: Slot, block: Block) -> Option<usize> {
        self.slots[slot].latest.filter(|&(written_in, _)| written_in == block).map(|(_, index)| index as usize)
    }

    #[inline]
    pub fn write(&mut self, slot: Slot, block: Block, value: Value) {
        let value = self.replacements.resolve(value);
        if let Some(index) = self.write_in(slot, block) {
            self.writes[index].value = value;
        } else {
            self.slots[slot].latest = Some((block, self.writes.len() as u32));
            self.writes.push(Held { slot, block, value });
        }
    }

    /// Writes the lanes of `value` that are in `mask`.
    #[inline]
    pub fn write_lanes(&mut self, build: &mut Builder, slot: Slot, block: Block, value: Value, mask: u16) {
        let lanes = self.slots[slot].shape.lanes;
        if !u64::from(mask) & bit_mask(lanes) == 0 {
            return self.write(slot, block, value);
        }
        let (old, new) = (self.read(build.func, slot, block), self.replacements.resolve(value));
        let blend = build.gather(lanes, |lane| (if mask >> lane & 1 == 1 { new } else { old }, lane));
        self.write(slot, block, blend);
    }

    /// Has the users of `load` read the slot instead. [`Self::finish`] takes `load` out of its block.
    #[inline]
    pub fn replace_by_read(&mut self, load: Value, slot: Slot, block: Block) {
        match self.write_in(slot, block) {
            Some(index) => self.replacements.set(load, self.writes[index].value),
            None => self.exposed.push(Held { slot, block, value: load }),
        }
    }

    /// Has the users of `old` read `new`.
    #[inline]
    pub fn replace(&mut self, old: Value, new: Value) {
        self.replacements.set(old, new);
    }

    /// What the slot holds after the writes so far.
    pub fn read(&mut self, func: &mut Function, slot: Slot, block: Block) -> Value {
        match self.write_in(slot, block) {
            Some(index) => self.writes[index].value,
            None => self.read_at_start(func, slot, block),
        }
    }

    /// A stand-in for what the slot holds when a block starts. It can be asked for in any order.
    pub fn read_at_start(&mut self, func: &mut Function, slot: Slot, block: Block) -> Value {
        // A phi without sources is a value about which nobody can conclude anything.
        let value = func.create(Op::Phi, self.slots[slot].shape, Flags::empty(), &[]);
        self.exposed.push(Held { slot, block, value });
        value
    }

    /// Places the phis, and redirects every use of a read.
    pub fn finish(mut self, func: &mut Function, cfg: &Cfg) {
        if !self.exposed.is_empty() {
            let mut search = Search::new(func, cfg, &self.slots, &self.writes);
            for read in &self.exposed {
                self.replacements.set(read.value, search.at_start(read.slot, read.block));
            }
            let (phis, undefs) = search.complete();
            remove_trivial(func, cfg, &phis, &mut self.replacements);
            for (block, phi) in phis {
                func[block].phis.push(phi);
            }
            let entry = func.entry();
            func[entry].instrs.splice(0..0, undefs);
        }
        self.replacements.apply(func);
    }
}

/// Replaces each phi that has one value besides itself. A phi with two is looked at again if either is replaced.
fn remove_trivial(func: &Function, cfg: &Cfg, phis: &[(Block, Value)], replacements: &mut Replacements) {
    let mut watchers: FxHashMap<Value, SmallVec<Value, 2>> = FxHashMap::default();
    let mut pending: Vec<Value> = phis.iter().map(|&(_, phi)| phi).collect();
    while let Some(phi) = pending.pop() {
        if replacements.is_replaced(phi) {
            continue;
        }
        let reaching = func.srcs(phi).iter().filter(|src| src.pred.is_some_and(|pred| cfg.is_reachable(pred)));
        let mut others = reaching.map(|src| replacements.resolve(src.value)).filter(|&value| value != phi);
        let Some(first) = others.next() else { continue };
        if let Some(second) = others.find(|&value| value != first) {
            for source in [first, second].into_iter().filter(|&source| func[source].op == Op::Phi) {
                watchers.entry(source).or_default().push(phi);
            }
        } else {
            replacements.set(phi, first);
            pending.extend(watchers.remove(&phi).into_iter().flatten());
        }
    }
}
