//! Merges an `if` into the one before it, when that one decides its condition, or into the one around it.

mod adjacent;
mod between;
mod nested;

use super::dead_cf::when_tidy;
use super::{Context, OptionKind, OptionSpec, Pass, Run};
use crate::ir::{Changed, Cost, Function};

pub static PASS: Pass = Pass {
    name: "merge_ifs",
    summary: "Merges nested ifs, and neighbouring ones where the first decides the second",
    options: &[OptionSpec {
        name: "limit",
        summary: "The most that the code which merging nested ifs runs on every path may cost",
        kind: OptionKind::Number { default: 20, max: 10_000 },
    }],
    run: Run::Function(|func, cx, options| merge_ifs(func, cx, options.number("limit").into())),
};

pub fn merge_ifs(func: &mut Function, cx: &mut Context, limit: Cost) -> Changed {
    when_tidy(func, cx, |func, cx| adjacent::merge_adjacent(func, cx) | nested::merge_nested(func, cx, limit))
}
