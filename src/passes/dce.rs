//! Removes instructions that nothing visible depends on, by marking from effects and branch conditions.
//! Cycles of phis that feed only each other go too.

use super::{Context, Pass, Run};
use crate::ir::{Changed, Function, Purity};

pub static PASS: Pass = Pass {
    name: "dce",
    summary: "Removes instructions whose results are never needed",
    options: &[],
    run: Run::Function(|func, cx, _| dce(func, cx)),
};

pub fn dce(func: &mut Function, cx: &mut Context) -> Changed {
    let cfg = cx.cfg(func);
    let mut live = func.value_table(false);
    // Walking backwards reaches each use before its definition, except across a back edge.
    let mut carried = Vec::new();
    for &block in cfg.order().iter().rev() {
        if let Some(branch) = func.if_after(block) {
            live[func[branch].condition] = true;
        }
        for &value in func[block].instrs.iter().rev() {
            if live[value] || func.purity(cx.module, value) == Purity::Effect {
                live[value] = true;
                func.srcs(value).iter().for_each(|src| live[src.value] = true);
            }
        }
        for &phi in &func[block].phis {
            if live[phi] {
                for src in func.srcs(phi) {
                    if src.pred.is_some_and(|pred| cfg.position(pred) >= cfg.position(block)) {
                        carried.push(src.value);
                    } else {
                        live[src.value] = true;
                    }
                }
            }
        }
    }
    while let Some(value) = carried.pop() {
        if !std::mem::replace(&mut live[value], true) {
            carried.extend(func.srcs(value).iter().map(|src| src.value));
        }
    }

    let mut removed = false;
    for &block in cfg.order() {
        let data = &mut func[block];
        for list in [&mut data.phis, &mut data.instrs] {
            let before = list.len();
            list.retain(|&value| live[value]);
            removed |= list.len() != before;
        }
    }
    Changed::Instructions.when(removed)
}
