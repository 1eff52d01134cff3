//! Turns `loop { if done(i) break; body }` into `loop { body; if done(next i) break }` when the first test is known
//! to pass. That saves a test and a trip round the header, and lets more be hoisted, since the body is sure to run.

use crate::analysis::{Assumed, Exit, Lane, SimpleLoop, evaluate};
use crate::ir::{Arm, Cfg, Changed, Construct, Cursor, Function, Loop, Purity, Region, SideTable, Value, close_loops};
use crate::passes::Context;
use rustc_hash::FxHashMap;

pub fn rotate_loops(func: &mut Function, cx: &Context, cfg: &Cfg) -> Changed {
    let mut chosen: Vec<_> =
        cfg.loops(func).filter_map(|repeat| Some((repeat, passed_test(func, cx, cfg, repeat)?))).collect();
    if chosen.is_empty() {
        return Changed::No;
    }
    let uses = func.use_counts();
    chosen.retain(|&(repeat, exit)| serves_only_the_test(func, cx, &uses, repeat, exit));
    if chosen.is_empty() {
        return Changed::No;
    }
    close_loops(func, cfg, &chosen.iter().map(|&(repeat, _)| repeat).collect::<Vec<_>>());
    chosen.into_iter().for_each(|(repeat, exit)| rotate(func, repeat, exit));
    Changed::ControlFlow
}

/// The bare exit that a loop starts with, if its first trip does not take it and there is a body to put first.
fn passed_test(func: &Function, cx: &Context, cfg: &Cfg, repeat: Loop) -> Option<Exit> {
    let simple = SimpleLoop::new(func, cfg, repeat)?;
    let (body, exit) = (func[repeat].body(), simple.exits().next()?);
    let (before, after) = (func[exit.branch].before(), func[exit.branch].after());
    let is_bare = |arm| func.only_block(exit.branch, arm).is_some_and(|block| func[block].instrs.is_empty());
    let fits = before == body.first
        && Arm::BOTH.into_iter().all(is_bare)
        && func[after].phis.is_empty()
        && func[body.last].jump.is_none()
        && (after != body.last || !func[after].instrs.is_empty())
        && func[before].instrs.iter().all(|&value| func.purity(cx.module, value) == Purity::Pure);
    let first_trip = |lane: Lane| func.phi_source(lane.value, func[repeat].before());
    let assume = |lane| first_trip(lane).map_or(Assumed::Nothing, Assumed::Like);
    let test = Lane::first(func[exit.branch].condition);
    let truth = fits.then(|| evaluate(func, cx.module.float_mode(), test, assume))??;
    (Arm::taken_when(truth != 0) != exit.arm).then_some(exit)
}

/// Whether the header's instructions that cost anything fall dead once the test has a copy of them.
fn serves_only_the_test(func: &Function, cx: &Context, uses: &SideTable<Value, u32>, repeat: Loop, exit: Exit) -> bool {
    let mut lost = FxHashMap::from_iter([(func[exit.branch].condition, 1)]);
    func[func[repeat].header()].instrs.iter().rev().all(|&value| {
        let is_dead = lost.get(&value).copied().unwrap_or(0) == uses[value];
        if is_dead {
            func.srcs(value).iter().for_each(|src| *lost.entry(src.value).or_default() += 1);
        }
        is_dead || cx.target.cost(func[value].op, func[value].shape) == 0
    })
}

fn rotate(func: &mut Function, repeat: Loop, Exit { branch, arm }: Exit) {
    let (header, last) = (func[repeat].header(), func[repeat].body().last);
    let next = |&phi: &Value| Some((phi, func.phi_source(phi, last)?));
    let mut at_end: FxHashMap<Value, Value> = func[header].phis.iter().filter_map(next).collect();
    let seen = |at_end: &FxHashMap<Value, Value>, value| at_end.get(&value).copied().unwrap_or(value);
    for value in func[header].instrs.clone() {
        let copy = func.duplicate(value);
        func.srcs_mut(copy).iter_mut().for_each(|src| src.value = seen(&at_end, src.value));
        func[last].instrs.push(copy);
        at_end.insert(value, copy);
    }
    let leaving = func[branch].arm(arm).last;
    for phi in func[func[repeat].after()].phis.clone() {
        for src in func.srcs_mut(phi).iter_mut().filter(|src| src.pred == Some(leaving)) {
            src.value = seen(&at_end, src.value);
        }
    }
    let moved = func.insert_if(Cursor::end_of(func, last), seen(&at_end, func[branch].condition));
    func[moved].hint = func[branch].hint;
    let code = func.take_region(Region::Arm(branch, arm));
    func.append(Region::Arm(moved, arm), code);
    func.remove(Construct::If(branch));
}
