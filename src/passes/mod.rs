//! The imperative passes, one to a file. Each is a function of the library and, through its `PASS`, a step of the
//! pass language.

mod pass;

pub mod combine_stores;
pub mod copy_prop_vars;
pub mod dce;
pub mod dead_writes;
pub mod from_ssa;
pub mod scalarize;
pub mod select_elements;
pub mod shrink_lanes;
pub mod to_ssa;
pub mod vars_to_ssa;
pub mod widen_loads;

pub use pass::{Context, OptionKind, OptionSpec, Options, Pass, Run};

/// Every pass, in name order.
pub static ALL: &[&Pass] = &[
    // One to a line.
    &combine_stores::PASS,
    &copy_prop_vars::PASS,
    &dce::PASS,
    &dead_writes::PASS,
    &from_ssa::PASS,
    &scalarize::PASS,
    &select_elements::PASS,
    &shrink_lanes::PASS,
    &to_ssa::PASS,
    &vars_to_ssa::PASS,
    &widen_loads::PASS,
];
