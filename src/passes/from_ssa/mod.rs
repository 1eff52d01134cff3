//! Replaces phis by registers: `@decl_reg`, `@load_reg` and `@store_reg`.
//!
//! The naive method is Method I of Sreedhar et al., "Translating Out of Static Single Assignment Form". The default
//! is that of Boissinot et al., "Revisiting Out-of-SSA Translation for Correctness, Code Quality, and Efficiency":
//! see [`coalesce`]. Values that no phi touches stay in SSA form.

mod coalesce;
mod moves;
mod registers;

use super::{Context, OptionKind, OptionSpec, Pass, Run};
use crate::analysis::Interference;
use crate::ir::{Block, Builder, Cfg, Changed, Function, Op, Replacements, SideTable, Value};
use moves::Move;
use registers::{Register, Registers};
use smallvec::SmallVec;

pub static PASS: Pass = Pass {
    name: "from_ssa",
    summary: "Replaces phis by registers",
    options: &[OptionSpec {
        name: "method",
        summary: "Whether to share registers where that saves copies, or to give each phi its own",
        kind: OptionKind::Word(&["coalesce", "naive"]),
    }],
    run: Run::Function(|func, cx, options| {
        from_ssa(func, cx, if options.is("method", "naive") { Method::Naive } else { Method::Coalesce })
    }),
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Coalesce,
    Naive,
}

pub fn from_ssa(func: &mut Function, cx: &mut Context, method: Method) -> Changed {
    if func.blocks().all(|block| func[block].phis.is_empty()) {
        return Changed::No;
    }
    let mut registers = Registers::default();
    match method {
        Method::Naive => isolate(func, cx, &mut registers),
        Method::Coalesce => share(func, cx, &mut registers),
    }
    let entry = func.entry();
    func[entry].instrs.splice(0..0, registers.into_declarations());
    Changed::Instructions
}

/// Each phi gets a register, which every predecessor writes at its end and the phi's block reads at its start.
fn isolate(func: &mut Function, cx: &mut Context, registers: &mut Registers) {
    let mut replacements = Replacements::default();
    for &block in cx.cfg(func).order() {
        let mut loads = Vec::new();
        for phi in std::mem::take(&mut func[block].phis) {
            let register = registers.declare(func, cx.module, func[phi].shape);
            replacements.set(phi, register.load(&mut Builder::into_list(func, &mut loads)));
            for src in func.srcs(phi).to_vec() {
                register.store(&mut Builder::at_end(func, src.pred.unwrap_or(block)), src.value);
            }
        }
        func[block].instrs.splice(0..0, loads);
    }
    replacements.apply(func);
}

/// Each class of values lives in one register: it is written at their definitions and read at their uses.
fn share(func: &mut Function, cx: &mut Context, registers: &mut Registers) {
    let cfg = cx.cfg(func);
    if remove_lone_phis(func, &cfg) {
        cx.analyses.invalidate(Changed::Instructions);
    }
    let interference = Interference::new(func, &cfg, cx.analyses.liveness(func));
    let mut homes: SideTable<Value, Option<Register>> = func.value_table(None);
    for class in coalesce::classes(func, &cfg, &interference) {
        let register = registers.declare(func, cx.module, func[class[0]].shape);
        class.into_iter().for_each(|value| homes[value] = Some(register));
    }
    let mut moves: SideTable<Block, Vec<Move>> = func.block_table(Vec::new());
    for &block in cfg.order() {
        for phi in std::mem::take(&mut func[block].phis) {
            for src in func.srcs(phi).iter().filter(|src| func[src.value].op != Op::Undef) {
                let (Some(to), Some(pred)) = (homes[phi], src.pred) else { continue };
                if homes[src.value] != Some(to) && cfg.is_reachable(pred) {
                    moves[pred].push(Move { to, value: src.value, from: homes[src.value] });
                }
            }
        }
    }
    for &block in cfg.order() {
        let instrs = std::mem::take(&mut func[block].instrs);
        let mut build = Builder::at_end(func, block);
        for value in instrs {
            load_sources(&mut build, &homes, value);
            build.place(value);
            homes[value].into_iter().for_each(|register| register.store(&mut build, value));
        }
        moves::sequence(&mut build, &mut moves[block]);
        if let Some(branch) = build.func.if_after(block)
            && let Some(register) = homes[build.func[branch].condition]
        {
            build.func[branch].condition = register.load(&mut build);
        }
    }
}

/// Replaces each phi with one predecessor by its source. The others are in blocks that no `if` branches to, so a copy
/// at the end of a predecessor runs on that edge alone.
fn remove_lone_phis(func: &mut Function, cfg: &Cfg) -> bool {
    let mut replacements = Replacements::default();
    for &block in cfg.order().iter().filter(|&&block| cfg.preds(block).len() == 1 && cfg.is_reachable(block)) {
        func[block].phis.iter().for_each(|&phi| replacements.set(phi, func.arg(phi, 0)));
    }
    replacements.apply(func);
    !replacements.is_empty()
}

fn load_sources(build: &mut Builder, homes: &SideTable<Value, Option<Register>>, user: Value) {
    let mut loaded: SmallVec<(Value, Value), 4> = SmallVec::new();
    for index in 0..build.func.srcs(user).len() {
        let source = build.func.arg(user, index);
        let Some(register) = homes[source] else { continue };
        let earlier = loaded.iter().find(|load| load.0 == source).map(|load| load.1);
        let load = earlier.unwrap_or_else(|| register.load(build));
        loaded.push((source, load));
        build.func.srcs_mut(user)[index].value = load;
    }
}
