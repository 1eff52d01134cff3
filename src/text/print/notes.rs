//! Comments that a caller adds to a printed function.

use crate::ir::{Block, Function, SideTable, Value};

/// An empty text adds nothing.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// A line under a block's label.
    pub block_start: SideTable<Block, String>,
    /// A line after a block's instructions.
    pub block_end: SideTable<Block, String>,
    /// The end of an instruction's line.
    pub instruction: SideTable<Value, String>,
}

/// The number that each value is printed with, and how many there are.
pub fn value_numbers(func: &Function) -> (SideTable<Value, u32>, u32) {
    let (mut numbers, mut count) = (func.value_table(0), 0);
    for value in func.values().filter(|&value| func[value].has_result()) {
        numbers[value] = count;
        count += 1;
    }
    (numbers, count)
}
