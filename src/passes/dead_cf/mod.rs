//! Removes control flow that cannot run, or that nothing visible depends on, and the dead instructions with it.

mod jumps;
mod prune;
mod unneeded;

pub(super) use prune::prune;

use super::{Context, Pass, Run};
use crate::ir::{Block, Changed, Function, Link, Region};

pub static PASS: Pass = Pass {
    name: "dead_cf",
    summary: "Removes constant branches, unreachable code, loops that run once, and whatever has no effect",
    options: &[],
    run: Run::Function(|func, cx, _| {
        let changed = dead_cf(func, cx);
        cx.analyses.declare_current();
        changed
    }),
};

pub fn dead_cf(func: &mut Function, cx: &mut Context) -> Changed {
    let is_plain = func.is_straight_line() && func[func.entry()].jump.is_none();
    let pruned = if is_plain { Changed::No } else { prune(func, cx.module.float_mode()) };
    cx.analyses.invalidate(pruned);
    if cx.analyses.swept.as_ref().is_some_and(|uses| unneeded::is_all_needed(func, uses)) {
        return pruned;
    }
    let cfg = cx.cfg(func);
    let (removed, uses) = unneeded::remove_unneeded(func, cx.module, &cfg);
    cx.analyses.invalidate(removed);
    cx.analyses.swept = Some(uses);
    pruned | removed
}

/// Runs a pass on code in which no arm starts with a phi and no code is unreachable, pruning first if need be.
///
/// An unreachable block may still be there, empty and last in its list, after a loop that no `break` leaves.
pub(super) fn when_tidy(
    func: &mut Function,
    cx: &mut Context,
    pass: impl FnOnce(&mut Function, &mut Context) -> Changed,
) -> Changed {
    if func.is_straight_line() {
        return Changed::No;
    }
    let cfg = cx.cfg(func);
    let is_tidy = |&block: &Block| match (&func[block], cfg.is_reachable(block)) {
        (data, true) => data.phis.is_empty() || !matches!(data.prev(), Link::Edge(Region::Arm(..))),
        (data, false) => data.is_empty() && matches!(data.next(), Link::Edge(_)),
    };
    let pruned = if cfg.order().iter().all(is_tidy) { Changed::No } else { prune(func, cx.module.float_mode()) };
    cx.analyses.invalidate(pruned);
    pruned | pass(func, cx)
}
