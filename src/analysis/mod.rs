//! Facts about a function that several passes share.

mod cache;
mod interference;
mod lanes_read;
mod liveness;
mod pressure;
mod sparse_set;
mod worklist;

pub mod memory;

pub use cache::Analyses;
pub use interference::Interference;
pub use lanes_read::lanes_read;
pub use liveness::Liveness;
pub use pressure::{Pressure, peak_pressure};
pub use worklist::Worklist;
