//! Runs a shader for a few invocations in lockstep, and records what others could see of each.
//!
//! NIR text gives no memory layouts and no contents, so both are made up: a place has an address that follows from
//! its path, and contents that follow from the address and a seed. Each value carries whether it is defined, and how
//! far rounding may have moved it.

mod access;
mod action;
mod address;
mod arithmetic;
mod cells;
mod given;
mod hints;
mod inputs;
mod invocation;
mod machine;
mod opaque;
mod outcome;
mod pointer;
mod program;
mod seed;
mod style;
mod subgroup;
mod system;
mod texture;
mod tracked;

pub use address::{Address, Space};
pub use cells::Cells;
pub use given::Given;
pub use hints::Hints;
pub use inputs::{Inputs, MAX_INVOCATIONS};
pub use invocation::{Event, Fate, Record, Writes};
pub use outcome::Outcomes;
pub use program::Program;
pub use seed::Seed;
pub use tracked::{Marks, Tracked, Tracker};

use crate::ir::{Block, FunctionId, SideTable, Value};
use rustc_hash::FxHashMap;

/// What a run makes of an undefined branch condition or address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnUndefined {
    /// The invocation is given up: nothing about it can be held against another shader.
    #[default]
    GiveUp,
    /// It carries on with whatever bits the value has, as hardware would.
    CarryOn,
}

/// Called with each instruction that has run, and for each active invocation its number and the lanes of its result.
pub type Trace<'a> = &'a mut dyn FnMut(FunctionId, Value, &[(usize, Vec<Tracked>)]);

/// How to run a shader.
#[derive(Default)]
pub struct Settings<'a> {
    /// The run stops after this many instructions.
    pub step_limit: u64,
    pub on_undefined: OnUndefined,
    /// Seeds random disturbances of whatever float flags leave open.
    pub noise: Option<u64>,
    /// Whether invocations read each other's writes. Otherwise each sees arbitrary ones, and no race can matter.
    pub share_memory: bool,
    /// Whether to note the names of the places that are written, which is slow.
    pub name_places: bool,
    /// A bit for each invocation whose absence from a quad does not spoil a texture sample.
    pub excused: u32,
    pub trace: Option<Trace<'a>>,
}

/// Why a run ended early.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("it ran too long")]
    TooLong,
    #[error("it cannot be run: {0}")]
    Unsupported(String),
}

/// What a run did.
pub struct Run {
    pub invocations: Vec<Record>,
    pub failure: Option<Failure>,
    /// Instructions run, each counted once for all invocations.
    pub steps: u64,
    /// How often each block ran, summed over the invocations.
    pub visits: SideTable<FunctionId, SideTable<Block, u64>>,
    /// What each ALU instruction gave, in any invocation.
    pub outcomes: SideTable<FunctionId, SideTable<Value, Outcomes>>,
    /// For each array in a buffer, the highest index used that is not known to be in range.
    pub reach: FxHashMap<Address, u64>,
    /// Whether an index into a private array was out of range.
    pub overran_private_array: bool,
    /// Filled if [`Settings::name_places`] is set.
    pub names: FxHashMap<Address, String>,
}

/// Runs a shader's entry point.
pub fn interpret(program: &Program, inputs: &mut Inputs, settings: Settings) -> Run {
    machine::Machine::new(program, inputs, settings).run()
}
