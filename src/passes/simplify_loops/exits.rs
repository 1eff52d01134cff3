//! Turns `if a { break }; s; if b { break }` into `s; if a || b { break }`, where `s` is cheap and safe to run anyway.
//! The same goes for `continue`. Shuts exits that are never taken.

use crate::analysis::{Exit, SimpleLoop};
use crate::ir::{Arm, Block, Builder, Cfg, Changed, Construct, Cost, FloatMode, Function, If, Jump, bit_mask};
use crate::passes::Context;
use crate::passes::speculate::{both_taken, select, speculation_cost};

/// Each merge rewrites the phis where the jumps go, so a loop with more jumps than this is left alone.
const MAX_JUMPS: usize = 64;

/// How far a loop is followed to see which of its exits it takes.
const MAX_TRIPS: u32 = 32;

/// An `if` that does nothing but jump in one arm.
#[derive(Clone, Copy)]
struct BareExit {
    branch: If,
    arm: Arm,
    block: Block,
}

/// Shuts the exits that a counted loop never takes, such as the guards against endless loops that some front ends add.
pub fn shut_idle_exits(func: &mut Function, cfg: &Cfg, mode: FloatMode) -> Changed {
    let loops = cfg.loops(func).filter_map(|repeat| SimpleLoop::new(func, cfg, repeat));
    let with_several = loops.filter(|simple| simple.exits().nth(1).is_some());
    let idle: Vec<_> = with_several.flat_map(|simple| simple.idle_exits(mode, MAX_TRIPS)).collect();
    for &Exit { branch, arm } in &idle {
        let (bits, before) = (func[func[branch].condition].shape.bits, func[branch].before());
        let stay = if arm == Arm::Then { 0 } else { bit_mask(bits) };
        func[branch].condition = Builder::at_end(func, before).constant(bits, stay);
    }
    Changed::Instructions.when(!idle.is_empty())
}

pub fn merge_exits(func: &mut Function, cfg: &Cfg, cx: &Context, limit: Cost) -> Changed {
    let mut changed = Changed::No;
    for &seam in cfg.order() {
        let Some(repeat) = cfg.innermost_loop(seam) else { continue };
        let Some(first) = func.if_before(seam).and_then(|branch| bare_exit(func, branch)) else { continue };
        let Some(second) = func.if_after(seam).and_then(|branch| bare_exit(func, branch)) else { continue };
        let target = match (func[first.block].jump, func[second.block].jump) {
            (Some(Jump::Break), Some(Jump::Break)) => func[repeat].after(),
            (Some(Jump::Continue), Some(Jump::Continue)) => func[repeat].header(),
            _ => continue,
        };
        if cfg.preds(target).len() <= MAX_JUMPS
            && func[seam].phis.is_empty()
            && speculation_cost(func, cx, &func[seam].instrs).is_some_and(|cost| cost <= limit)
            && is_gain(func, cx, target, first, second)
        {
            merge(func, target, first, second);
            changed = Changed::ControlFlow;
        }
    }
    changed
}

fn bare_exit(func: &Function, branch: If) -> Option<BareExit> {
    let blocks = [func.only_block(branch, Arm::Then)?, func.only_block(branch, Arm::Else)?];
    let arm = Arm::BOTH.into_iter().find(|&arm| func[blocks[arm.other() as usize]].is_empty())?;
    let block = blocks[arm as usize];
    let only_constants = func[block].instrs.iter().all(|&value| func[value].is_const());
    (only_constants && !func[branch].hint.binds_condition()).then_some(BareExit { branch, arm, block })
}

/// A phi that the two jumps feed differently needs a select, unless it has no other source and so becomes one.
fn is_gain(func: &Function, cx: &Context, target: Block, first: BareExit, second: BareExit) -> bool {
    let mut added = 0;
    for &phi in &func[target].phis {
        if func.srcs(phi).iter().any(|src| func[src.value].deref().is_some()) {
            return false;
        }
        if func.srcs(phi).len() > 2 && func.phi_source(phi, first.block) != func.phi_source(phi, second.block) {
            added += cx.target.cost(func[phi].op, func[phi].shape);
        }
    }
    added < cx.target.construct_cost(Construct::If(first.branch))
}

fn merge(func: &mut Function, target: Block, first: BareExit, second: BareExit) {
    let (seam, condition) = (func[second.branch].before(), func[first.branch].condition);
    let constants = std::mem::take(&mut func[first.block].instrs);
    func[seam].instrs.extend(constants);
    let stays = [first, second].map(|exit| (func[exit.branch].condition, exit.arm.other()));
    let (merged, staying_arm) = both_taken(&mut Builder::at_end(func, seam), stays);
    func[second.branch].condition = merged;
    if staying_arm == second.arm {
        func.swap_arms(second.branch);
    }
    for phi in func[target].phis.clone() {
        let mut choices = [first, second].map(|exit| func.phi_source(phi, exit.block).unwrap_or(phi));
        choices.rotate_left(first.arm as usize);
        let value = select(&mut Builder::at_end(func, second.block), condition, choices);
        for src in func.srcs_mut(phi).iter_mut().filter(|src| src.pred == Some(second.block)) {
            src.value = value;
        }
    }
    func.drop_phi_sources(target, |pred| pred == first.block);
    func.remove(Construct::If(first.branch));
}
