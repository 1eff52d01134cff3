//! Facts about a function that several passes share.

mod bits_read;
mod cache;
mod evaluate;
mod facts;
mod interference;
mod intrinsics;
mod lanes_read;
mod liveness;
mod loops;
mod measures;
mod numbering;
mod pressure;
mod shared_sets;
mod worklist;

pub mod memory;

pub use bits_read::bits_read;
pub use cache::Analyses;
pub use evaluate::{Assumed, Lane, evaluate};
pub use facts::{FactTable, Facts, FloatFacts, IntFacts, Operands, Prospect};
pub use interference::Interference;
pub use lanes_read::lanes_read;
pub use liveness::Liveness;
pub use loops::{Exit, Induction, SimpleLoop, Trips};
pub use measures::Measures;
pub(crate) use numbering::{Numbering, SourceHash};
pub use pressure::{Pressure, peak_pressure, registers};
pub use worklist::Worklist;
