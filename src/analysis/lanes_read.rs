//! Which lanes of each value anything reads.

use crate::ir::{AluOp, Function, Op, SideTable, Value};

/// A bit for each lane that is read. It looks through `mov` and `vecN`, and counts every other instruction as needed.
pub fn lanes_read(func: &Function) -> SideTable<Value, u16> {
    let mut read = func.value_table(0u16);
    let blocks: Vec<_> = func.blocks().collect();
    for &block in &blocks {
        let conditions = func.if_after(block).map(|branch| func[branch].condition);
        let sources = func[block].phis.iter().flat_map(|&phi| func.srcs(phi)).map(|src| src.value);
        sources.chain(conditions).for_each(|value| read[value] = u16::MAX);
    }
    for &value in blocks.iter().rev().flat_map(|&block| func[block].instrs.iter().rev()) {
        for (index, src) in func.srcs(value).iter().enumerate() {
            let needed = match func[value].op {
                Op::Alu(AluOp::Mov) => read[value],
                Op::Alu(op) if op.is_vec() => read[value] >> index & 1,
                Op::Alu(_) => u16::MAX,
                _ => {
                    read[src.value] = u16::MAX;
                    continue;
                }
            };
            let lanes = (0..func.src_lanes(value, index)).filter(|lane| needed >> lane & 1 == 1);
            read[src.value] |= lanes.fold(0, |mask, lane| mask | 1 << src.swizzle.lane(lane));
        }
    }
    read
}
