//! Tidies loops: drops counters that repeat others and exits that are never taken, merges exits, and moves the test to the end of a loop that is
//! known to be entered.

mod counters;
mod exits;
mod rotate;

use super::dead_cf::{dead_cf, when_tidy};
use super::{Context, OptionKind, OptionSpec, Pass, Run};
use crate::ir::{Changed, Cost, Function};

pub static PASS: Pass = Pass {
    name: "simplify_loops",
    summary: "Merges equal counters and neighbouring exits, drops idle exits, and tests at the end of loops that are sure to be entered",
    options: &[OptionSpec {
        name: "limit",
        summary: "The most that the code between two merged exits may cost",
        kind: OptionKind::Number { default: 20, max: 10_000 },
    }],
    run: Run::Function(|func, cx, options| simplify_loops(func, cx, options.number("limit").into())),
};

pub fn simplify_loops(func: &mut Function, cx: &mut Context, limit: Cost) -> Changed {
    when_tidy(func, cx, |func, cx| {
        let cfg = cx.cfg(func);
        if cfg.loops(func).next().is_none() {
            return Changed::No;
        }
        let mut shut = exits::shut_idle_exits(func, &cfg, cx.module.float_mode());
        if shut.any() {
            cx.analyses.invalidate(shut);
            shut |= dead_cf(func, cx);
        }
        let cfg = cx.cfg(func);
        let merged = shut | counters::merge_counters(func, &cfg) | exits::merge_exits(func, &cfg, cx, limit);
        cx.analyses.invalidate(merged);
        let cfg = cx.cfg(func);
        if !rotate::rotate_loops(func, cx, &cfg).any() {
            return merged;
        }
        // The test that went to the end may now follow another exit.
        cx.analyses.invalidate(Changed::ControlFlow);
        Changed::ControlFlow | exits::merge_exits(func, &cx.cfg(func), cx, limit)
    })
}
