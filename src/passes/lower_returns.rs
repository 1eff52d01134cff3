//! Removes every `return`.
//!
//! The body is wrapped in a loop that runs once, and each `return` becomes a `break`. One that stood in a loop of the
//! program sets a flag, on which the code after that loop breaks again. Pruning then frees the body wherever the
//! breaks can become `else` arms. Where they cannot the loop stays, which is cheaper than testing a flag at each level.

use super::dead_cf::prune;
use super::{Pass, Run};
use crate::ir::{
    Arm, Block, Builder, Cfg, Changed, Cursor, FloatMode, Function, Jump, Loop, Region, Shape, Src, close_loops,
};
use indexmap::IndexMap;

pub static PASS: Pass = Pass {
    name: "lower_returns",
    summary: "Replaces early returns with structured control flow",
    options: &[],
    run: Run::Function(|func, cx, _| lower_returns(func, cx.module.float_mode())),
};

pub fn lower_returns(func: &mut Function, mode: FloatMode) -> Changed {
    let has_return = |func: &Function| func.blocks().any(|block| func[block].jump == Some(Jump::Return));
    if !has_return(func) {
        return Changed::No;
    }
    let _ = prune(func, mode);
    if has_return(func) {
        break_out_of_loops(func);
        wrap_body(func);
        let _ = prune(func, mode);
    }
    Changed::ControlFlow
}

/// Moves each `return` out of the loops around it.
fn break_out_of_loops(func: &mut Function) {
    let cfg = Cfg::new(func);
    let mut returns: IndexMap<Loop, Vec<Block>> = IndexMap::new();
    for &block in cfg.order().iter().filter(|&&block| func[block].jump == Some(Jump::Return)) {
        let Some(innermost) = cfg.innermost_loop(block) else { continue };
        let mut around = Some(innermost);
        while let Some(repeat) = around.filter(|repeat| !returns.contains_key(repeat)) {
            returns.insert(repeat, Vec::new());
            around = cfg.innermost_loop(func[repeat].after());
        }
        returns[&innermost].push(block);
    }
    returns.sort_by_key(|&repeat, _| cfg.loop_depth(func[repeat].header()));
    close_loops(func, &cfg, &returns.keys().copied().collect::<Vec<_>>());
    // Blocks are about to be split, and the graph knows only the old ones.
    let outer_loops: Vec<_> = returns.keys().map(|&repeat| cfg.innermost_loop(func[repeat].after())).collect();
    while let Some((repeat, blocks)) = returns.pop() {
        let outer = outer_loops[returns.len()];
        let block = return_after(func, repeat, cfg.preds(func[repeat].after()), &blocks);
        if let Some(outer) = outer {
            func.drop_phi_sources(func[outer].header(), |pred| pred == block);
            returns[&outer].push(block);
        }
    }
}

/// Makes some blocks break where they returned. Gives the block after the loop that returns in their place.
fn return_after(func: &mut Function, repeat: Loop, breaks: &[Block], returns: &[Block]) -> Block {
    let after = func[repeat].after();
    returns.iter().for_each(|&block| func[block].jump = Some(Jump::Break));
    let block = if breaks.is_empty() {
        after
    } else {
        let before = func[repeat].before();
        for phi in func[after].phis.clone() {
            let shape = func[phi].shape;
            let undef = Builder::at_end(func, before).undef(shape);
            let added = returns.iter().map(|&block| Src::from_pred(block, undef));
            func.set_srcs(phi, &func.srcs(phi).iter().copied().chain(added).collect::<Vec<_>>());
        }
        let [no, yes] = [0, 1].map(|truth| Builder::at_end(func, before).constant(1, truth));
        let left = breaks.iter().map(|&block| Src::from_pred(block, no));
        let srcs: Vec<_> = left.chain(returns.iter().map(|&block| Src::from_pred(block, yes))).collect();
        let returned = func.create_phi(Shape::BOOL, &srcs);
        func[after].phis.push(returned);
        let branch = func.insert_if(Cursor::start_of(after), returned);
        func[branch].arm(Arm::Then).first
    };
    func[block].jump = Some(Jump::Return);
    block
}

fn wrap_body(func: &mut Function) {
    let last = func.span(Region::Body).last;
    func[last].jump.get_or_insert(Jump::Return);
    for block in func.blocks().collect::<Vec<_>>() {
        func[block].jump = func[block].jump.map(|jump| if jump == Jump::Return { Jump::Break } else { jump });
    }
    let body = func.take_region(Region::Body);
    let once = func.insert_loop(Cursor::start_of(func.entry()));
    func.append(Region::Loop(once), body);
}
