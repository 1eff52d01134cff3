//! Exchanges rules with Mesa's `nir_opt_algebraic.py`. `docs/mesa.md` says how the two languages correspond.
//!
//! Both directions go through an `Entry`, which is one rule as Mesa writes it, and share the tables of conditions.
//! Neither lets a rule apply where the original would not: what has no counterpart is left out, with the reason.

mod checkout;
mod entry;
mod export;
mod gate;
mod helpers;
mod import;
mod sizes;

pub use checkout::{Checkout, CheckoutError};
pub use export::{Exported, export};
pub use import::{Imported, import};

/// The release whose conditions and float flags the translation follows.
pub const VERSION: &str = "26.1";

/// Why a rule cannot be expressed in the other language.
type Reason = String;

/// Text that cannot end a comment, in either language.
fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}
