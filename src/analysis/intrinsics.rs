//! Lists the few instructions that the memory passes look at, so that each need not pick them out of the rest.

use crate::ir::{Block, Cfg, Function, Handle, Op, Value};

pub fn intrinsics(func: &Function, cfg: &Cfg) -> Vec<(Block, Value)> {
    let (mut list, mut count) = (vec![(func.entry(), Value::new(0)); func.instr_count(cfg)], 0);
    for &block in cfg.order() {
        for &value in &func[block].instrs {
            // Each is written down, and then perhaps overwritten: a branch would often be mispredicted.
            list[count] = (block, value);
            count += usize::from(func[value].op.is_opaque() | matches!(func[value].op, Op::Intrinsic(..) | Op::Tex(_)));
        }
    }
    list.truncate(count);
    list
}
