//! Removes the stores and copies, or the lanes of them, that nobody can observe: those that are overwritten on every
//! path before anything may read them, those that are never read, and those that store undef.

mod overwritten;
mod unread;

use super::{Context, Pass, Run};
use crate::analysis::memory::AccessKind;
use crate::ir::{Changed, Edits, Function, Modes, Op, set_lanes};

pub static PASS: Pass = Pass {
    name: "dead_writes",
    summary: "Removes stores that are overwritten or never read, and variables that nothing names",
    options: &[],
    run: Run::Function(|func, cx, _| dead_writes(func, cx)),
};

pub fn dead_writes(func: &mut Function, cx: &mut Context) -> Changed {
    let accesses = cx.analyses.accesses(func, cx.module);
    // For each access, the lanes that it has to write.
    let mut needed: Vec<u16> = accesses.all().iter().map(|access| access.writes.lanes()).collect();
    let unseen_after = if cx.sees_all_uses() { Modes::PRIVATE | Modes::SHARED } else { Modes::FUNCTION_TEMP };
    let has_variables = !func.locals.is_empty()
        || cx.module.globals.iter().any(|&var| unseen_after.contains(cx.module.variables[var].mode));
    let removable = has_variables.then(|| unread::strike(func, &accesses, unseen_after, &mut needed));
    if accesses.may_repeat() {
        overwritten::strike(func, &accesses, &mut needed);
    }

    let (mut edits, mut changed) = (Edits::default(), Changed::No);
    for &block in cx.cfg(func).order() {
        for index in accesses.in_block(block) {
            let (access, mut lanes) = (accesses.all()[index], needed[index]);
            if access.kind == AccessKind::Store {
                let (stored, first) = (func.arg(access.instr, 1), access.component.unwrap_or(0));
                let is_undef = |lane: &u8| func[func.lane_source(stored, lane - first).value].op == Op::Undef;
                set_lanes(lanes).filter(is_undef).for_each(|lane| lanes &= !(1 << lane));
            }
            match access.kind {
                AccessKind::Store | AccessKind::Copy if lanes == 0 => edits.remove(block, access.instr),
                AccessKind::Store if lanes != access.writes.lanes() => {
                    func.set_write_mask(cx.module, access.instr, lanes);
                    changed = Changed::Instructions;
                }
                _ => {}
            }
        }
    }
    changed |= edits.apply(func);
    changed | removable.map_or(Changed::No, |modes| unread::remove_unnamed(func, cx, modes))
}
