//! A function and its data flow. `control.rs` adds its control flow.

use super::{
    Block, BlockData, Cfg, Flags, Handle, If, IfData, Instr, Interner, LanesId, Link, Loop, LoopData, Op, Region,
    Shape, SideTable, Span, Src, Swizzle, Table, Value, Var,
};
use std::ops::{Index, IndexMut, Range};

#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    pub shape: Shape,
    pub name: Option<Box<str>>,
}

/// A function. Index it with a [`Value`], [`Block`], [`If`] or [`Loop`].
///
/// The tables only grow. An entity is deleted by leaving it out of the control-flow tree.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: Box<str>,
    pub params: Vec<Param>,
    /// The text after the parameters, such as ` (entrypoint)`.
    pub attributes: Box<str>,
    /// False for a function that is only declared.
    pub has_body: bool,
    /// The name of the function that the driver runs once before this one. It is needed though nothing calls it.
    pub preamble: Option<Box<str>>,
    pub locals: Vec<Var>,
    /// If a tool has set this to `Some`, it gets each original and its copy as passes copy instructions.
    pub copies: Option<Vec<(Value, Value)>>,
    pub(super) body: Span,
    pub(super) blocks: Table<Block, BlockData>,
    pub(super) ifs: Table<If, IfData>,
    pub(super) loops: Table<Loop, LoopData>,
    instrs: Table<Value, Instr>,
    srcs: Vec<Src>,
    const_lanes: Interner<LanesId, Box<[u64]>>,
}

impl Function {
    /// A function whose body is one empty block.
    pub fn new(name: &str) -> Self {
        let mut blocks = Table::default();
        let block = blocks.push(BlockData::between(Link::Edge(Region::Body), Link::Edge(Region::Body)));
        Self {
            name: name.into(),
            params: Vec::new(),
            attributes: "".into(),
            has_body: true,
            preamble: None,
            locals: Vec::new(),
            copies: None,
            body: Span { first: block, last: block },
            blocks,
            ifs: Table::default(),
            loops: Table::default(),
            instrs: Table::default(),
            srcs: Vec::new(),
            const_lanes: Interner::default(),
        }
    }

    pub fn is_entry_point(&self) -> bool {
        self.attributes.contains("(entrypoint)")
    }

    pub fn is_exported(&self) -> bool {
        self.attributes.contains("(exported)")
    }

    /// Makes an instruction that is not yet in any block.
    #[inline]
    pub fn create(&mut self, op: Op, shape: Shape, flags: Flags, srcs: &[Src]) -> Value {
        self.create_from(op, shape, flags, srcs.iter().copied())
    }

    /// The same, with sources that are worked out one by one.
    #[inline(always)]
    pub fn create_from(&mut self, op: Op, shape: Shape, flags: Flags, srcs: impl Iterator<Item = Src>) -> Value {
        let first_src = self.srcs.len() as u32;
        srcs.for_each(|src| self.srcs.push(src));
        self.instrs.push(Instr { op, shape, flags, first_src, src_count: self.srcs.len() as u32 - first_src })
    }

    /// Makes an instruction with the op and flags of another, and a source for each of its sources.
    #[inline(always)]
    pub fn create_like(&mut self, model: Value, shape: Shape, source: impl Fn(&Self, Src) -> Src) -> Value {
        let first_src = self.srcs.len() as u32;
        self.src_range(model).for_each(|index| self.srcs.push(source(self, self.srcs[index])));
        self.instrs.push(Instr { shape, first_src, ..self[model] })
    }

    /// Makes a phi that is not yet in any block.
    pub fn create_phi(&mut self, shape: Shape, srcs: &[Src]) -> Value {
        self.create(Op::Phi, shape, Flags::empty(), srcs)
    }

    /// Makes a copy of an instruction, with the same sources, that is not yet in any block.
    pub fn duplicate(&mut self, value: Value) -> Value {
        let first_src = self.srcs.len() as u32;
        self.srcs.extend_from_within(self.src_range(value));
        let copy = self.instrs.push(Instr { first_src, ..self[value] });
        self.note_copy(value, copy);
        copy
    }

    /// Says, for [`Self::copies`], that one instruction was made after the model of another.
    #[inline]
    pub fn note_copy(&mut self, original: Value, copy: Value) {
        if let Some(copies) = &mut self.copies {
            copies.push((original, copy));
        }
    }

    /// Changes what an instruction computes. Its shape, place and uses stay.
    pub fn redefine(&mut self, value: Value, op: Op, flags: Flags, srcs: &[Src]) {
        self[value].op = op;
        self[value].flags = flags;
        self.set_srcs(value, srcs);
    }

    /// Lets an instruction stand for another that differs at most in its flags. It then demands all that either did, and
    /// promises only what both did.
    #[inline]
    pub fn merge_flags(&mut self, kept: Value, dropped: Value) {
        let (own, theirs) = (self[kept].flags, self[dropped].flags);
        self[kept].flags = own & theirs | (own | theirs) & Flags::FLOAT;
    }

    /// Makes room for that many more instructions.
    pub fn reserve(&mut self, instructions: usize) {
        self.instrs.reserve(instructions);
        self.srcs.reserve(instructions + instructions / 2);
    }

    #[inline]
    fn src_range(&self, value: Value) -> Range<usize> {
        let instr = &self[value];
        instr.first_src as usize..instr.first_src as usize + instr.src_count as usize
    }

    #[inline]
    pub fn srcs(&self, value: Value) -> &[Src] {
        &self.srcs[self.src_range(value)]
    }

    #[inline]
    pub fn srcs_mut(&mut self, value: Value) -> &mut [Src] {
        let range = self.src_range(value);
        &mut self.srcs[range]
    }

    /// The first three sources of an ALU instruction. The last is repeated if there are fewer.
    #[inline(always)]
    pub fn leading_sources(&self, value: Value) -> [Src; 3] {
        let srcs = self.srcs(value);
        [0, 1, 2].map(|index| srcs[index.min(srcs.len() - 1)])
    }

    /// Adds to the count of each source of an instruction, unless `counts_as_user` is false.
    #[inline(always)]
    pub fn count_sources(&self, value: Value, counts_as_user: bool, counts: &mut SideTable<Value, u32>) {
        let range = self.src_range(value);
        let count = if counts_as_user { range.len() } else { 0 };
        // A branch on the count would often be mispredicted, so those next in the table are visited too, and get 0.
        match self.srcs[range.start..].first_chunk::<3>() {
            Some(three) if count <= 3 => (0..3).for_each(|at| counts[three[at].value] += u32::from(at < count)),
            _ => self.srcs[range][..count].iter().for_each(|src| counts[src.value] += 1),
        }
    }

    /// The sources of every instruction that was ever made.
    pub(super) fn all_srcs_mut(&mut self) -> &mut [Src] {
        &mut self.srcs
    }

    /// The value that source `index` reads.
    #[inline]
    pub fn arg(&self, value: Value, index: usize) -> Value {
        self.srcs(value)[index].value
    }

    pub fn set_srcs(&mut self, value: Value, srcs: &[Src]) {
        let fits = srcs.len() <= self[value].src_count as usize;
        self[value].src_count = srcs.len() as u32;
        if fits {
            self.srcs_mut(value).copy_from_slice(srcs);
        } else {
            self[value].first_src = self.srcs.len() as u32;
            self.srcs.extend_from_slice(srcs);
        }
    }

    /// What a phi takes from one predecessor.
    pub fn phi_source(&self, phi: Value, pred: Block) -> Option<Value> {
        self.srcs(phi).iter().find(|src| src.pred == Some(pred)).map(|src| src.value)
    }

    /// How many lanes source `index` reads.
    #[inline]
    pub fn src_lanes(&self, value: Value, index: usize) -> u8 {
        match self[value].op {
            Op::Alu(op) => op.info().sources[index].lanes.unwrap_or(self[value].shape.lanes),
            Op::UnknownAlu(_) => self[value].shape.lanes,
            _ => self[self.arg(value, index)].shape.lanes,
        }
    }

    /// An ALU operand that reads all of a value.
    #[inline]
    pub fn whole(&self, value: Value) -> Src {
        Src::swizzled(value, Swizzle::identity(self[value].shape.lanes))
    }

    /// The op of the constant with these lanes, each already cut to its bit size.
    pub fn const_op(&mut self, lanes: &[u64]) -> Op {
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            Op::Const(lanes[0])
        } else {
            Op::ConstLanes(self.const_lanes.intern_ref(lanes))
        }
    }

    /// One lane of a constant op.
    #[inline]
    pub fn op_lane(&self, op: Op, lane: u8) -> Option<u64> {
        match op {
            Op::Const(bits) => Some(bits),
            Op::ConstLanes(lanes) => self.const_lanes[lanes].get(usize::from(lane)).copied(),
            _ => None,
        }
    }

    /// One lane of a value, if the value is a constant.
    #[inline]
    pub fn const_lane(&self, value: Value, lane: u8) -> Option<u64> {
        self.op_lane(self[value].op, lane)
    }

    /// One lane of what an operand reads, if that is a constant.
    #[inline]
    pub fn src_const(&self, src: Src, lane: u8) -> Option<u64> {
        self.const_lane(src.value, src.swizzle.lane(lane))
    }

    /// How many instructions were ever made: the bound of every [`Value`].
    #[inline]
    pub fn value_count(&self) -> usize {
        self.instrs.len()
    }

    /// The instructions made since [`Self::value_count`] gave `count`.
    pub fn values_since(&self, count: usize) -> impl Iterator<Item = Value> + use<> {
        (count..self.value_count()).map(Value::new)
    }

    pub fn value_table<T: Clone>(&self, default: T) -> SideTable<Value, T> {
        // The spare room saves a pass that adds a few instructions from moving the table.
        SideTable::filled(self.instrs.len() + self.instrs.len() / 4 + 32, default)
    }

    /// How many instructions the blocks hold, phis aside.
    pub fn instr_count(&self, cfg: &Cfg) -> usize {
        cfg.order().iter().map(|&block| self[block].instrs.len()).sum()
    }

    /// How many blocks were ever made.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn block_table<T: Clone>(&self, default: T) -> SideTable<Block, T> {
        SideTable::filled(self.blocks.len(), default)
    }

    /// Every instruction in text order, phis included.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(|block| self[block].values())
    }

    /// What a block's instructions, phis aside, and the `if` after it read.
    pub fn uses_in(&self, block: Block) -> impl Iterator<Item = Value> {
        let sources = self[block].instrs.iter().flat_map(|&value| self.srcs(value)).map(|src| src.value);
        sources.chain(self.if_after(block).map(|branch| self[branch].condition))
    }

    /// How often each value is a source or an `if` condition.
    pub fn use_counts(&self) -> SideTable<Value, u32> {
        let mut counts = self.value_table(0);
        for block in self.blocks() {
            self[block].values().for_each(|value| self.count_sources(value, true, &mut counts));
            if let Some(branch) = self.if_after(block) {
                counts[self[branch].condition] += 1;
            }
        }
        counts
    }

    /// The block of each instruction that has one.
    pub fn def_blocks(&self) -> SideTable<Value, Option<Block>> {
        let mut homes = self.value_table(None);
        for block in self.blocks() {
            self[block].values().for_each(|value| homes[value] = Some(block));
        }
        homes
    }
}

macro_rules! index_by {
    ($($handle:ty => $table:ident: $data:ty),*) => {$(
        impl Index<$handle> for Function {
            type Output = $data;

            #[inline]
            fn index(&self, handle: $handle) -> &$data {
                &self.$table[handle]
            }
        }

        impl IndexMut<$handle> for Function {
            #[inline]
            fn index_mut(&mut self, handle: $handle) -> &mut $data {
                &mut self.$table[handle]
            }
        }
    )*};
}
index_by!(Value => instrs: Instr, Block => blocks: BlockData, If => ifs: IfData, Loop => loops: LoopData);
