//! Removes control flow that cannot run, or that nothing visible depends on, and the dead instructions with it.

mod jumps;
mod prune;
mod unneeded;

pub(super) use prune::prune;

use super::{Context, Pass, Run};
use crate::ir::{Changed, Function, Link, Region};

pub static PASS: Pass = Pass {
    name: "dead_cf",
    summary: "Removes constant branches, unreachable code, loops that run once, and whatever has no effect",
    options: &[],
    run: Run::Function(|func, cx, _| dead_cf(func, cx)),
};

pub fn dead_cf(func: &mut Function, cx: &mut Context) -> Changed {
    prune(func, cx.module.float_mode()) | unneeded::remove_unneeded(func, cx.module)
}

/// Runs a pass on code in which every block is reachable and no arm starts with a phi, pruning first if need be.
///
/// Unreachable blocks bend dominance, and a pass that moves code between arms would have to think of that at every
/// step. Pruning leaves one only after a loop that no `break` leaves, and then the pass does not run.
pub(super) fn when_tidy(
    func: &mut Function,
    cx: &mut Context,
    pass: impl FnOnce(&mut Function, &mut Context) -> Changed,
) -> Changed {
    let is_tidy = |func: &Function, cx: &mut Context| {
        let cfg = cx.cfg(func);
        let mut blocks = cfg.order().iter().map(|&block| &func[block]);
        cfg.is_connected()
            && blocks.all(|data| data.phis.is_empty() || !matches!(data.prev(), Link::Edge(Region::Arm(..))))
    };
    if is_tidy(func, cx) {
        return pass(func, cx);
    }
    let pruned = prune(func, cx.module.float_mode());
    cx.analyses.invalidate(pruned);
    if is_tidy(func, cx) { pruned | pass(func, cx) } else { pruned }
}
