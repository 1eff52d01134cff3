//! The imperative passes, one to a file. Each is a function of the library and, through its `PASS`, a step of the
//! pass language.

mod pass;

pub mod dce;
pub mod to_ssa;
pub mod vars_to_ssa;

pub use pass::{Context, OptionKind, OptionSpec, Options, Pass, Run};

/// Every pass, in name order.
pub static ALL: &[&Pass] = &[
    // One to a line.
    &dce::PASS,
    &to_ssa::PASS,
    &vars_to_ssa::PASS,
];
