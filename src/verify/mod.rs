//! Finding faults: random shaders, comparing shaders, proving rules, and narrowing a fault down.

mod equiv;
mod generate;

pub use equiv::{Difference, Verdict, equiv, equiv_with_effort};
pub use generate::{Outline, Recipe, generate};
