//! NIR as text: finding it in logs, reading it in any of Mesa's syntaxes, and printing it in today's.
//!
//! ```
//! let shader = ruleopt::text::read("32 %sum = iadd %a, %b")?;
//! assert!(ruleopt::text::print(&shader).contains("= iadd %1, %3"));
//! # Ok::<(), ruleopt::text::ReadError>(())
//! ```

mod diff;
mod error;
mod log;
mod print;
mod read;
mod words;

pub use diff::diff;
pub use error::ReadError;
pub use log::{Dump, Dumps, LogError};
pub use print::{Notes, print, print_with_notes, value_numbers};
pub use read::{MAX_INSTRUCTIONS, MAX_NESTING, MAX_SHADER_BYTES, read};
