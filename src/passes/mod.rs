//! The imperative passes, one to a file. Each is a function of the library and, through its `PASS`, a step of the
//! pass language.

mod pass;
mod speculate;

pub mod combine_stores;
pub mod copy_prop_vars;
pub mod dce;
pub mod dead_cf;
pub mod dead_writes;
pub mod flatten;
pub mod from_ssa;
pub mod gcm;
pub mod inline;
pub mod lower_returns;
pub mod merge_arms;
pub mod merge_ifs;
pub mod reassociate;
pub mod scalarize;
pub mod schedule;
pub mod select_elements;
pub mod shrink_lanes;
pub mod simplify_loops;
pub mod sink_outputs;
pub mod to_ssa;
pub mod unroll;
pub mod vars_to_ssa;
pub mod widen_loads;

pub use pass::{Context, OptionKind, OptionSpec, Options, Pass, Run};

/// Every pass, in name order.
pub static ALL: &[&Pass] = &[
    // One to a line.
    &combine_stores::PASS,
    &copy_prop_vars::PASS,
    &dce::PASS,
    &dead_cf::PASS,
    &dead_writes::PASS,
    &flatten::PASS,
    &from_ssa::PASS,
    &gcm::PASS,
    &inline::PASS,
    &lower_returns::PASS,
    &merge_arms::PASS,
    &merge_ifs::PASS,
    &reassociate::PASS,
    &scalarize::PASS,
    &schedule::PASS,
    &select_elements::PASS,
    &shrink_lanes::PASS,
    &simplify_loops::PASS,
    &sink_outputs::PASS,
    &to_ssa::PASS,
    &unroll::PASS,
    &vars_to_ssa::PASS,
    &widen_loads::PASS,
];
