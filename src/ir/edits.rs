//! Inserts and removes single instructions.

use super::{Block, Builder, Changed, Function, Value};
use rustc_hash::FxHashMap;

/// Like [`Vec::retain`], without a branch for each value: which instructions stay is too irregular to be predicted.
#[inline(always)]
pub fn sift(values: &mut Vec<Value>, mut stays: impl FnMut(Value) -> bool) {
    let (all, mut kept) = (&mut values[..], 0);
    for index in 0..all.len() {
        all[kept] = all[index];
        kept += usize::from(stays(all[index]));
    }
    values.truncate(kept);
}

#[derive(Default)]
struct Edit {
    before: Vec<Value>,
    removes: bool,
}

/// Pending edits, for a pass that changes few instructions. Each block that has any is rebuilt once.
#[derive(Default)]
pub struct Edits {
    by_anchor: FxHashMap<Value, Edit>,
    blocks: Vec<Block>,
}

impl Edits {
    fn at(&mut self, block: Block, anchor: Value) -> &mut Edit {
        self.blocks.push(block);
        self.by_anchor.entry(anchor).or_default()
    }

    /// Builds instructions that will stand before `anchor`, which is in `block` and is no phi.
    pub fn before<'a>(&'a mut self, func: &'a mut Function, block: Block, anchor: Value) -> Builder<'a> {
        Builder::into_list(func, &mut self.at(block, anchor).before)
    }

    /// Takes an instruction without users out of its block.
    pub fn remove(&mut self, block: Block, value: Value) {
        self.at(block, value).removes = true;
    }

    pub fn apply(mut self, func: &mut Function) -> Changed {
        self.blocks.sort_unstable();
        self.blocks.dedup();
        for &block in &self.blocks {
            let instrs = &mut func[block].instrs;
            for value in std::mem::replace(instrs, Vec::with_capacity(instrs.len() + 4)) {
                let Some(edit) = self.by_anchor.get(&value) else {
                    instrs.push(value);
                    continue;
                };
                instrs.extend(edit.before.iter().chain((!edit.removes).then_some(&value)));
            }
        }
        Changed::Instructions.when(!self.blocks.is_empty())
    }
}
