//! Copies a stretch of code from one function into another, or into a clone of the same one.

use super::{Arm, Block, Construct, Cursor, Function, Link, MotionError, Op, SideTable, Span, Value, Visit};
use smallvec::SmallVec;

/// Makes copies of parts of one function, and remembers the latest copy of each value and block.
#[derive(Debug)]
pub struct Copier<'s> {
    source: &'s Function,
    values: SideTable<Value, Option<Value>>,
    blocks: SideTable<Block, Option<Block>>,
}

impl<'s> Copier<'s> {
    pub fn new(source: &'s Function) -> Self {
        Self { source, values: source.value_table(None), blocks: source.block_table(None) }
    }

    pub fn source(&self) -> &'s Function {
        self.source
    }

    /// Makes later copies read `new` where the source reads `old`.
    pub fn bind(&mut self, old: Value, new: Value) {
        self.values[old] = Some(new);
    }

    /// What stands for a value in the copy. One that was neither copied nor bound stands for itself, which is right
    /// only when the source is a clone of the function copied into.
    #[inline]
    pub fn value(&self, old: Value) -> Value {
        self.values[old].unwrap_or(old)
    }

    /// The block that ends as a copied block does.
    pub fn block(&self, old: Block) -> Block {
        self.blocks[old].unwrap_or(old)
    }

    /// Copies what lies between two cursors of the source to a cursor of `func`. The stretch must hold no jump to a
    /// loop outside it.
    pub fn copy(&mut self, from: Cursor, to: Cursor, func: &mut Function, at: Cursor) -> Result<(), MotionError> {
        self.source.check_stretch(from, to)?;
        func.loop_around(at)?;
        if !self.source.outward_jumps(Span { first: from.block, last: to.block }).is_empty() {
            return Err(MotionError::JumpLeavesLoop);
        }
        let rest = func[at.block].instrs.split_off(at.index);
        self.append(from, to, func, at.block);
        func[at.block].instrs.extend(rest);
        Ok(())
    }

    /// Copies a stretch to the end of a block. The caller gives each outward jump its phi sources.
    pub(crate) fn append(&mut self, from: Cursor, to: Cursor, func: &mut Function, block: Block) {
        let source = self.source;
        let count = func.value_count();
        let (mut current, mut open) = (block, Vec::new());
        for visit in source.walk(Span { first: from.block, last: to.block }) {
            match visit {
                Visit::Block(old) => {
                    let data = &source[old];
                    if old != from.block {
                        func[current].phis = data.phis.iter().map(|&phi| self.duplicate(func, phi)).collect();
                    }
                    let start = if old == from.block { from.index } else { 0 };
                    let end = if old == to.block { to.index } else { data.instrs.len() };
                    for &value in &data.instrs[start..end] {
                        let copy = self.duplicate(func, value);
                        func[current].instrs.push(copy);
                    }
                    self.blocks[old] = Some(current);
                    if old != to.block && matches!(data.next(), Link::Edge(_)) {
                        func[current].jump = data.jump;
                    }
                }
                Visit::Enter(old) => {
                    let new = self.open(func, old, current);
                    let (old_before, new_before) = (source.around(old).first, func.around(new).first);
                    self.blocks[old_before] = Some(new_before);
                    func[new_before].jump = source[old_before].jump;
                    open.push(new);
                    current = func.next_block(new_before).unwrap_or(current);
                }
                Visit::Else(_) => {
                    if let Some(&Construct::If(branch)) = open.last() {
                        current = func[branch].arm(Arm::Else).first;
                    }
                }
                Visit::Leave(_) => current = open.pop().map_or(current, |new| func.around(new).last),
            }
        }
        for copy in func.values_since(count) {
            for src in func.srcs_mut(copy) {
                (src.value, src.pred) = (self.value(src.value), src.pred.map(|pred| self.block(pred)));
            }
        }
    }

    /// Makes an empty construct like `old` at the end of a block.
    fn open(&self, func: &mut Function, old: Construct, block: Block) -> Construct {
        let at = Cursor::end_of(func, block);
        match old {
            Construct::If(old) => {
                let branch = func.insert_if(at, self.value(self.source[old].condition));
                func[branch].hint = self.source[old].hint;
                Construct::If(branch)
            }
            Construct::Loop(old) => {
                let repeat = func.insert_loop(at);
                func[repeat].hint = self.source[old].hint;
                Construct::Loop(repeat)
            }
        }
    }

    fn duplicate(&mut self, func: &mut Function, old: Value) -> Value {
        let instr = self.source[old];
        let op = if let Op::ConstLanes(_) = instr.op {
            let lanes = (0..instr.shape.lanes).filter_map(|lane| self.source.const_lane(old, lane));
            func.const_op(&lanes.collect::<SmallVec<u64, 4>>())
        } else {
            instr.op
        };
        let copy = func.create(op, instr.shape, instr.flags, self.source.srcs(old));
        self.bind(old, copy);
        if func.copies.is_some() && func.name == self.source.name {
            func.note_copy(old, copy);
        }
        copy
    }
}
