//! Finding faults: running and comparing shaders, proving rules, and narrowing a fault down.

mod check;
mod equiv;
mod examples;
mod execute;
mod generate;
mod prove;
mod reduce;

pub use check::{Checked, Culprit, check};
pub use equiv::{Difference, Verdict, equiv, equiv_files, equiv_with_effort, pair_files};
pub use examples::{Fired, Tester};
pub use execute::{Execution, RunOptions, execute};
pub use generate::{Outline, Recipe, generate};
pub use prove::{
    Application, Counterexample, Evidence, Finding, Refutation, Solver, SolverError, SpecialChange, WrongRules,
    broken_laws, check_size, disagreements_with_solver, edge_test, is_arithmetic, prove, special_change,
    test_loaded_rules,
};
pub use reduce::{is_miscompiled, reduce, size};
