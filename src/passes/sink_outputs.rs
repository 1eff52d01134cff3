//! Keeps an output in SSA values and stores it once, at the end, where the phis cost no more than the accesses saved.
//!
//! Only in the stages where an invocation's outputs are its own, and are looked at when it ends. On a path that stored
//! nothing, the output was undefined, and now gets undef.

use super::{Context, Pass, Run};
use crate::analysis::memory::{AccessKind, Accesses, MemoryAccess, Place, Reach};
use crate::ir::{
    Block, Builder, Cfg, Changed, Cost, DerefKind, Edits, Flags, Function, Intrinsic, Jump, Modes, Op, Region, Shape,
    Src, SsaBuilder, Stage, Target, Value, Var, set_lanes,
};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

pub static PASS: Pass = Pass {
    name: "sink_outputs",
    summary: "Stores an output once, at the end, where that is cheaper",
    options: &[],
    run: Run::Function(|func, cx, _| sink_outputs(func, cx)),
};

type Uses = Vec<(Block, MemoryAccess)>;

pub fn sink_outputs(func: &mut Function, cx: &mut Context) -> Changed {
    if !matches!(cx.module.stage(), Stage::Vertex | Stage::TessEval | Stage::Fragment)
        || !cx.sees_all_uses()
        || !repeats_an_output(func, &cx.analyses.intrinsics(func))
    {
        return Changed::No;
    }
    let accesses = cx.analyses.accesses(func, cx.module);
    let mut outputs: Vec<_> = uses_by_output(func, &accesses).into_iter().flatten().collect();
    let starts_defined = |var: Var| {
        let variable = &cx.module.variables[var];
        variable.initializer.is_some()
            || !variable.is_listed
            || cx.module.names[variable.qualifiers].contains("fb_fetch_output")
    };
    outputs.retain(|(place, uses)| uses.len() > 1 && !accesses.places.var(*place).is_none_or(starts_defined));
    if outputs.is_empty() {
        return Changed::No;
    }
    let (cfg, end) = (cx.cfg(func), func.span(Region::Body).last);
    let may_fetch = cx.module.stage() == Stage::Fragment;
    outputs.retain(|(_, uses)| (!may_fetch || loads_follow_a_store(&cfg, uses)) && pays(func, &cfg, cx.target, uses));
    if outputs.is_empty() {
        return Changed::No;
    }

    let (mut ssa, mut edits) = (SsaBuilder::new(func), Edits::default());
    for &(place, ref uses) in &outputs {
        let Some(shape) = cx.module.types.shape(accesses.places.ty(place)) else { continue };
        let slot = ssa.slot(shape);
        for &(block, access) in uses {
            let (mut build, first) = (edits.before(func, block, access.instr), access.component.unwrap_or(0));
            let old = ssa.read(build.func, slot, block);
            if access.kind == AccessKind::Load {
                let lanes = build.func[access.instr].shape.lanes;
                ssa.replace(access.instr, build.gather(lanes, |lane| (old, first + lane)));
            } else {
                let (new, mask) = (build.func.arg(access.instr, 1), access.writes.lanes());
                let pick = |lane: u8| if mask >> lane & 1 == 1 { (new, lane - first) } else { (old, lane) };
                ssa.write(slot, block, build.gather(shape.lanes, pick));
                edits.remove(block, access.instr);
            }
        }
        let (root, steps) = func.deref_path(func.arg(uses[0].1.instr, 0));
        let (root, value) = (func.duplicate(root), ssa.read(func, slot, end));
        let mut build = Builder::at_end(func, end);
        let to_vector = &steps[..steps.len() - usize::from(uses[0].1.component.is_some())];
        let pointer = to_vector.iter().fold(build.place(root), |parent, &(_, deref)| {
            build.instr(Op::Deref(deref), build.func[parent].shape, Flags::empty(), &[Src::new(parent)])
        });
        let indices = cx.module.store_indices(lanes_written(uses), shape.lanes, "none");
        build.intrinsic(Intrinsic::StoreDeref, indices, Shape::NONE, &[pointer, value]);
    }
    let changed = edits.apply(func);
    ssa.finish(func, &cfg);
    changed
}

/// Whether two accesses may name one output, without which there is nothing to save.
fn repeats_an_output(func: &Function, intrinsics: &[(Block, Value)]) -> bool {
    let mut named = SmallVec::<DerefKind, 16>::new();
    let is_output = |pointer: &Value| func[*pointer].deref().is_some_and(|deref| deref.modes == Modes::SHADER_OUT);
    intrinsics.iter().filter_map(|&(_, value)| Some(func.srcs(value).first()?.value)).filter(is_output).any(|pointer| {
        func.deref_chain(pointer).last().is_some_and(|(_, root)| {
            named.push(root.kind);
            named.spilled() || named[..named.len() - 1].contains(&root.kind)
        })
    })
}

/// The loads and stores of each output vector. `None` if anything else may touch an output once one is written, or if
/// the function can end early.
fn uses_by_output(func: &Function, accesses: &Accesses) -> Option<IndexMap<Place, Uses, FxBuildHasher>> {
    let (places, mut outputs) = (&accesses.places, IndexMap::<_, Uses, _>::default());
    for block in func.blocks() {
        (!matches!(func[block].jump, Some(Jump::Return | Jump::Halt))).then_some(())?;
        for &access in &accesses.all()[accesses.in_block(block)] {
            for reach in [access.reads, access.writes] {
                match reach {
                    Reach::Modes(modes) if !modes.contains(Modes::SHADER_OUT) => {}
                    // A discard before the first store. If a loop brings it round again, it drops the outputs anyway.
                    Reach::Modes(_) if outputs.is_empty() && access.writes == Reach::Modes(Modes::SYSTEM) => {}
                    Reach::Lanes(place, _) | Reach::Whole(place)
                        if !places.modes(place).contains(Modes::SHADER_OUT) => {}
                    Reach::Lanes(place, _) if places.is_unaliased(place) && is_direct(func, access) => {
                        outputs.entry(place).or_default().push((block, access));
                    }
                    _ => return None,
                }
            }
        }
    }
    Some(outputs)
}

fn is_direct(func: &Function, access: MemoryAccess) -> bool {
    func.deref_chain(func.arg(access.instr, 0)).all(|(link, _)| func.srcs(link).len() < 2)
}

fn lanes_written(uses: &Uses) -> u16 {
    let stores = uses.iter().filter(|(_, access)| access.kind == AccessKind::Store);
    stores.fold(0, |lanes, (_, access)| lanes | access.writes.lanes())
}

/// A load of what a fragment shader has not stored may fetch from the framebuffer, which older text does not mark.
fn loads_follow_a_store(cfg: &Cfg, uses: &Uses) -> bool {
    let (first, mut stored) = (uses[0].0, 0);
    uses.iter().all(|&(block, access)| {
        if access.kind == AccessKind::Store && block == first {
            stored |= access.writes.lanes();
        }
        access.kind == AccessKind::Store || cfg.dominates(first, block) && access.reads.lanes() & !stored == 0
    })
}

/// Each `if` or loop around a store needs a phi for the lanes that are stored inside it. On a tie, an `if` that is
/// left without stores may become selects.
fn pays(func: &Function, cfg: &Cfg, target: &Target, uses: &Uses) -> bool {
    let price = |access: &MemoryAccess| target.cost(func[access.instr].op, func[access.instr].shape);
    let (mut budget, mut phis): (Cost, _) =
        (uses[1..].iter().map(|(_, access)| price(access)).sum(), FxHashSet::default());
    for (block, store) in uses.iter().filter(|(_, access)| access.kind == AccessKind::Store) {
        let phi = target.cost(Op::Phi, Shape::scalar(func[func.arg(store.instr, 1)].shape.bits));
        for lane in set_lanes(store.writes.lanes()) {
            for _ in cfg.enclosing(func, *block).take_while(|&construct| phis.insert((construct, lane))) {
                let Some(rest) = budget.checked_sub(phi) else { return false };
                budget = rest;
            }
        }
    }
    lanes_written(uses) != 0
}
