//! Inserts and removes single instructions.

use super::{Block, Builder, Changed, Function, Handle, Value, handle};
use std::iter::successors;

handle!(EditId);

struct Edit {
    block: Block,
    anchor: Value,
    /// Where its instructions start. They end where those of the next edit start.
    start: u32,
    removes: bool,
}

/// Pending edits, for a pass that changes few instructions. Each block that has any is rebuilt once.
#[derive(Default)]
pub struct Edits {
    edits: Vec<Edit>,
    built: Vec<Value>,
}

impl Edits {
    #[inline]
    fn begin(&mut self, block: Block, anchor: Value, removes: bool) {
        let start = self.built.len() as u32;
        self.edits.pop_if(|last| last.start == start && !last.removes);
        self.edits.push(Edit { block, anchor, start, removes });
    }

    /// Builds instructions that will stand before `anchor`, which is in `block` and is no phi.
    #[inline]
    pub fn before<'a>(&'a mut self, func: &'a mut Function, block: Block, anchor: Value) -> Builder<'a> {
        self.begin(block, anchor, false);
        Builder::into_list(func, &mut self.built)
    }

    /// Takes an instruction without users out of its block.
    pub fn remove(&mut self, block: Block, value: Value) {
        self.begin(block, value, true);
    }

    pub fn apply(self, func: &mut Function) -> Changed {
        let Self { edits, built } = self;
        if built.is_empty() && edits.iter().all(|edit| !edit.removes) {
            return Changed::Instructions.when(!edits.is_empty());
        }
        // The edits of one anchor form a list.
        let (mut first, mut next) = (func.value_table(None), vec![None; edits.len()]);
        let (mut growth, mut blocks) = (func.block_table(None), Vec::new());
        let built_by = |index: usize| {
            &built[edits[index].start as usize..edits.get(index + 1).map_or(built.len(), |edit| edit.start as usize)]
        };
        for (index, edit) in edits.iter().enumerate().rev() {
            next[index] = first[edit.anchor].replace(EditId::new(index));
            blocks.extend(growth[edit.block].is_none().then_some(edit.block));
            *growth[edit.block].get_or_insert(0) += built_by(index).len();
        }
        for block in blocks {
            let instrs = &mut func[block].instrs;
            for value in std::mem::replace(instrs, Vec::with_capacity(instrs.len() + growth[block].unwrap_or(0))) {
                let mut stays = true;
                for index in successors(first[value], |id| next[id.index()]).map(EditId::index) {
                    built_by(index).iter().for_each(|&new| instrs.push(new));
                    stays &= !edits[index].removes;
                }
                instrs.extend(stays.then_some(value));
            }
        }
        Changed::Instructions
    }
}
