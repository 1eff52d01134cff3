//! Turns private variables into SSA values.
//!
//! One walk learns which parts of each variable are reached by constant paths alone. A second replaces their loads
//! and stores, and drops their derefs. [`SsaBuilder`] places the phis.

mod copies;
mod initializer;
pub(super) mod parts;

use super::{Context, Pass, Run};
use crate::ir::{Block, Builder, Changed, Function, Intrinsic, Module, Op, SsaBuilder, Value};
use parts::{Fate, Parts};

pub static PASS: Pass = Pass {
    name: "vars_to_ssa",
    summary: "Turns private variables, and their parts with constant indices, into SSA values",
    options: &[],
    run: Run::Function(|func, cx, _| vars_to_ssa(func, cx)),
};

pub fn vars_to_ssa(func: &mut Function, cx: &mut Context) -> Changed {
    let Some(mut parts) = Parts::of(func, cx) else { return Changed::No };
    let mut changed = copies::split(func, cx.module, &mut parts);
    if changed.any() {
        parts = Parts::survey(func, cx.module, parts.modes);
        parts.pin_copies(func);
    }
    if parts.decide() {
        let cfg = cx.cfg(func);
        let (mut ssa, mut kept) = (SsaBuilder::new(func), Vec::with_capacity(func[func.entry()].instrs.len()));
        parts.make_slots(&mut Builder::into_list(func, &mut kept), cx.module, &mut ssa);
        for &block in cfg.order() {
            let mut instrs = std::mem::take(&mut func[block].instrs);
            let mut build = Builder::into_list(func, &mut kept);
            for &value in &instrs {
                if !promote(&mut build, cx.module, &parts, &mut ssa, block, value) {
                    build.place(value);
                }
            }
            instrs.clear();
            instrs.append(&mut kept);
            func[block].instrs = instrs;
        }
        ssa.finish(func, &cfg);
        changed = Changed::Instructions;
    }
    changed | cx.retain_variables(func, parts.modes, |var| parts.is_needed(var))
}

/// Replaces an instruction if it concerns a promoted part, and says whether it did.
#[inline]
fn promote(build: &mut Builder, module: &Module, parts: &Parts, ssa: &mut SsaBuilder, block: Block, at: Value) -> bool {
    let instr = build.func[at];
    match instr.op {
        Op::Deref(_) => parts.fate(at) != Fate::Stays,
        Op::Intrinsic(Intrinsic::LoadDeref, _) => {
            let pointer = build.func.arg(at, 0);
            let loaded = match parts.fate(pointer) {
                Fate::Stays => return false,
                Fate::Slot(slot) => {
                    ssa.replace_by_read(at, slot, block);
                    return true;
                }
                Fate::Lane(slot, lane) => {
                    let vector = ssa.read(build.func, slot, block);
                    build.gather(1, |_| (vector, lane))
                }
                Fate::DynamicLane(slot) => {
                    let vector = ssa.read(build.func, slot, block);
                    build.extract_lane(vector, build.func.arg(build.func.skip_idle_casts(pointer), 1))
                }
                Fate::Goes => build.undef(instr.shape),
            };
            ssa.replace(at, loaded);
            true
        }
        Op::Intrinsic(Intrinsic::StoreDeref, indices) => {
            let (pointer, value) = (build.func.arg(at, 0), build.func.arg(at, 1));
            let mask = module.indices[indices].write_mask.unwrap_or(u16::MAX);
            match parts.fate(pointer) {
                Fate::Stays => return false,
                Fate::Slot(slot) => ssa.write_lanes(build, slot, block, value, mask),
                Fate::Lane(slot, lane) if mask != 0 => {
                    let old = ssa.read(build.func, slot, block);
                    let pick = |other| if other == lane { (value, 0) } else { (old, other) };
                    ssa.write(slot, block, build.gather(build.func[old].shape.lanes, pick));
                }
                Fate::DynamicLane(slot) if mask != 0 => {
                    let old = ssa.read(build.func, slot, block);
                    ssa.write(
                        slot,
                        block,
                        build.insert_lane(old, build.func.arg(build.func.skip_idle_casts(pointer), 1), value),
                    );
                }
                _ => {}
            }
            true
        }
        _ => false,
    }
}
