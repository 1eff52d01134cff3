//! Turns `if c { a; JUMP } else {}; b; JUMP` into `if c { a } else { b }; JUMP` throughout a loop.
//!
//! Done for `break`, that frees a loop which runs once, such as a `switch` or a function with early returns. Done for
//! `continue`, it leaves one back edge.

use crate::ir::{Arm, Block, Cursor, Function, If, Jump, Loop, Region, Src, Value};
use rustc_hash::FxHashMap;

/// Each merged jump can nest the code one level deeper. This is more than the cases of a usual `switch`.
const MAX_MERGED_JUMPS: usize = 96;

/// An arm that ends with the jump, in a list that ends with it too.
struct EarlyExit {
    list: Region,
    branch: If,
    arm: Arm,
}

/// Merges all `count` early jumps of one kind into the edge that ends the loop's body, or does nothing and says so.
/// The loop must be in the normal form that pruning leaves.
pub fn merge_jumps(func: &mut Function, repeat: Loop, jump: Jump, count: usize) -> bool {
    if count == 0 || count > MAX_MERGED_JUMPS {
        return count == 0;
    }
    let exits = early_exits(func, repeat, jump);
    if exits.len() != count {
        return false;
    }
    let target = if jump == Jump::Break { func[repeat].after() } else { func[repeat].header() };
    let phis = func[target].phis.clone();
    let mut carried: FxHashMap<Block, Vec<Value>> = FxHashMap::default();
    for src in phis.iter().flat_map(|&phi| func.srcs(phi)) {
        carried.entry(src.pred.unwrap_or(target)).or_default().push(src.value);
    }
    for &EarlyExit { list, branch, arm } in exits.iter().rev() {
        let (early, end) = (func[branch].arm(arm).last, func.span(list).last);
        let rest = func.cut(Cursor::start_of(func[branch].after()), Cursor::end_of(func, end));
        let late = func[branch].arm(arm.other()).last;
        func.paste(rest, Cursor::start_of(late));
        func[early].jump = None;
        let early_values = carried.remove(&early).unwrap_or_default();
        for (value, early_value) in carried.entry(end).or_default().iter_mut().zip(early_values) {
            if *value != early_value {
                let srcs = [Src::from_pred(early, early_value), Src::from_pred(late, *value)];
                *value = func.create_phi(func[early_value].shape, &srcs);
                func[end].phis.push(*value);
            }
        }
    }
    let (end, entry) = (func[repeat].body().last, func[repeat].before());
    for (&phi, &value) in phis.iter().zip(&carried[&end]) {
        let entering = func.phi_source(phi, entry).map(|initial| Src::from_pred(entry, initial));
        func.set_srcs(phi, &entering.into_iter().chain([Src::from_pred(end, value)]).collect::<Vec<_>>());
    }
    true
}

/// Outer ones come before those that they hold, and those of one list are in order.
fn early_exits(func: &Function, repeat: Loop, jump: Jump) -> Vec<EarlyExit> {
    let (mut exits, mut lists) = (Vec::new(), vec![Region::Loop(repeat)]);
    while let Some(list) = lists.pop() {
        for branch in func.siblings_from(func.span(list).first).filter_map(|block| func.if_after(block)) {
            if let Some(arm) = Arm::BOTH.into_iter().find(|&arm| func.arm_jump(branch, arm) == Some(jump)) {
                exits.push(EarlyExit { list, branch, arm });
                lists.push(Region::Arm(branch, arm));
            }
        }
    }
    exits
}
