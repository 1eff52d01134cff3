//! The part of a block that goes into its e-graph: the matches, what they are made from, and whatever else is made
//! from those, which is where sharing can be found.

use crate::engine::survey::Survey;
use crate::ir::{SideTable, Value};

#[derive(Clone, Copy, Default)]
struct Entry {
    position: u32,
    /// How much further the neighbourhood extends from here, plus one; 0 if it is outside.
    slack: u32,
}

/// One table serves all blocks in turn. It speaks only of the block that was marked last.
#[derive(Default)]
pub struct Neighbourhood(SideTable<Value, Entry>);

impl Neighbourhood {
    pub fn mark(&mut self, survey: &Survey, sites: &[Value], reach: u32) {
        let (func, data) = (&*survey.func, &survey.func[survey.block]);
        // Operands from dominators carry marks too, so that their other users here are found.
        for (&value, position) in data.instrs.iter().zip(1..) {
            func.srcs(value).iter().for_each(|src| self.0[src.value].slack = 0);
            self.0[value] = Entry { position, slack: 0 };
        }
        sites.iter().for_each(|&site| self.0[site].slack = reach + 1);
        for &value in
            data.instrs.iter().rev().filter(|&&value| func[value].alu().is_some() || func[value].intrinsic().is_some())
        {
            let slack = self.0[value].slack.saturating_sub(1);
            func.srcs(value).iter().for_each(|src| self.0[src.value].slack = slack.max(self.0[src.value].slack));
        }
        for &value in data.instrs.iter().filter(|&&value| func[value].alu().is_some()) {
            let sources = func.srcs(value).iter().filter(|src| !func[src.value].is_const());
            let slack = sources.map(|src| self.0[src.value].slack.saturating_sub(1)).max().unwrap_or(0);
            self.0[value].slack = slack.max(self.0[value].slack);
        }
    }

    pub fn contains(&self, value: Value) -> bool {
        self.0[value].slack > 0
    }

    /// An instruction's place in the block, from 1. A phi has 0.
    pub fn position(&self, value: Value) -> u32 {
        self.0[value].position
    }
}
