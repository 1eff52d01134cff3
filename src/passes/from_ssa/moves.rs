//! Puts the parallel copy of one edge in sequence.
//!
//! A register is written only when no waiting move reads it. When none is free the rest are cycles, and one is opened
//! by loading a register early. That load is an SSA value, so no spare register and no extra store is needed.

use super::registers::Register;
use crate::ir::{Builder, Value};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Move {
    pub to: Register,
    pub value: Value,
    /// The register that holds `value`, if one does.
    pub from: Option<Register>,
}

/// Emits moves, no two of which write one register, so that they act as if all ran at once.
pub fn sequence(build: &mut Builder, moves: &mut [Move]) {
    let mut readers: FxHashMap<Register, usize> = FxHashMap::default();
    moves.iter().filter_map(|step| step.from).for_each(|from| *readers.entry(from).or_default() += 1);
    let mut waiting: FxHashMap<Register, usize> = moves.iter().zip(0..).map(|(step, at)| (step.to, at)).collect();
    for opens_cycles in [false, true] {
        for at in 0..moves.len() {
            let mut free = Some(moves[at].to);
            if opens_cycles && waiting.contains_key(&moves[at].to) {
                free = moves[at].from.take();
                free.into_iter().for_each(|from| moves[at].value = from.load(build));
                free.into_iter().for_each(|from| release(&mut readers, from));
            }
            while let Some(next) = free.filter(|to| !readers.contains_key(to)).and_then(|to| waiting.remove(&to)) {
                let Move { to, value, from } = moves[next];
                let value = from.map_or(value, |from| from.load(build));
                to.store(build, value);
                from.into_iter().for_each(|from| release(&mut readers, from));
                free = from;
            }
        }
    }
}

fn release(readers: &mut FxHashMap<Register, usize>, register: Register) {
    if let Some(count @ 2..) = readers.remove(&register) {
        readers.insert(register, count - 1);
    }
}
