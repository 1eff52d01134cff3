//! Gives the pass language its meaning, and runs pipelines.
//!
//! ```
//! use ruleopt::{lang::Library, pipeline::Optimizer, text};
//!
//! let library = Library::builtin();
//! let optimizer = Optimizer::new(&library, "rewrite; dce")?;
//! let mut shader = text::read("32 %sum = iadd %a, %b\n32 %out = isub %sum, %b\n")?;
//! optimizer.run(&mut shader)?;
//! assert!(!text::print(&shader).contains("isub"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod resolve;
mod schedule;
mod step;
mod trace;

pub mod batch;

pub use resolve::{MAX_ROUNDS, REWRITE, RuleStep, SATURATE, Toolbox};
pub use schedule::{Observer, Optimizer, RunError};
pub use step::{Action, Step, Work};
pub use trace::{PassTime, Trace};
