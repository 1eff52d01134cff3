//! Liveness, interference and pressure, against a search along paths from each use.

use crate::support::optimized;
use ruleopt::analysis::{Interference, Liveness, Worklist, peak_pressure};
use ruleopt::ir::{Block, Cfg, Function, Handle, Op, Value};
use ruleopt::text;
use ruleopt::verify::{Outline, Recipe, generate};
use std::collections::BTreeSet;
use std::rc::Rc;

/// Each value with a block that it is live into, and each with a block that it is live out of.
fn search(func: &Function, cfg: &Cfg) -> [BTreeSet<(Block, Value)>; 2] {
    let homes = func.def_blocks();
    let (mut live_in, mut live_out, mut needed) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for block in func.blocks() {
        needed.extend(func.uses_in(block).map(|value| (block, value, false)));
        for &phi in &func[block].phis {
            live_in.insert((block, phi));
            needed.extend(func.srcs(phi).iter().map(|src| (src.pred.unwrap(), src.value, true)));
        }
    }
    while let Some((block, value, at_end)) = needed.pop() {
        if func[value].op == Op::Undef {
            continue;
        }
        if at_end {
            live_out.insert((block, value));
        }
        if homes[value] != Some(block) && live_in.insert((block, value)) {
            needed.extend(cfg.preds(block).iter().map(|&pred| (pred, value, true)));
        }
    }
    [live_in, live_out]
}

#[test]
fn sets_and_queries_agree_with_a_search() {
    // The large one needs sets of several levels.
    let large = Recipe { instructions: 2500, outline: Outline::Wide };
    let deep = Recipe { instructions: 400, outline: Outline::Deep(8) };
    for (seed, recipe) in (0..).zip([Recipe::default(); 20].into_iter().chain([deep; 10]).chain([large])) {
        let shader = optimized(&generate(seed, &recipe), "vars_to_ssa");
        let func = &shader.functions[shader.entry_point().unwrap()];
        let cfg = Cfg::new(func);
        let liveness = Rc::new(Liveness::new(func, &cfg));
        let [live_in, live_out] = search(func, &cfg);
        let found_in = func.blocks().flat_map(|block| liveness.live_in(block).map(move |value| (block, value)));
        let found_out = func.blocks().flat_map(|block| liveness.live_out(block).map(move |value| (block, value)));
        assert_eq!(found_in.collect::<BTreeSet<_>>(), live_in, "seed {seed}");
        assert_eq!(found_out.collect::<BTreeSet<_>>(), live_out, "seed {seed}");

        let interference = Interference::new(func, &cfg, liveness.clone());
        for block in func.blocks() {
            let condition = func.if_after(block).map(|branch| func[branch].condition);
            let mut live: BTreeSet<Value> = liveness.live_out(block).chain(condition).collect();
            for &at in func[block].instrs.iter().rev() {
                live.retain(|&value| func[value].op != Op::Undef);
                let answered: BTreeSet<Value> = func.values().filter(|&v| interference.is_live_after(v, at)).collect();
                assert_eq!(answered, live, "seed {seed}");
                live.remove(&at);
                assert!(live.iter().all(|&value| interference.interfere(at, value)), "seed {seed}");
                live.extend(func.srcs(at).iter().map(|src| src.value));
            }
        }
    }
}

#[test]
fn pressure_counts_lanes_and_wide_values_but_no_constants() {
    let shader = text::read(
        "32x3 %id = @load_workgroup_id
         64 %wide = u2u64 %id.x
         32 %one = load_const (0x00000001)
         32 %narrow = u2u32 %wide
         32 %sum = iadd %narrow, %id.y
         32 %result = iadd %sum, %one",
    );
    assert_eq!(peak_pressure(&shader.unwrap()), 5);
}

#[test]
fn a_worklist_holds_each_entity_once() {
    let mut worklist: Worklist<Block> = [7, 2, 7].into_iter().map(Block::new).collect();
    assert_eq!(worklist.pop(), Some(Block::new(7)));
    worklist.extend([2, 7].map(Block::new));
    assert_eq!(std::iter::from_fn(|| worklist.pop()).collect::<Vec<_>>(), [2, 7].map(Block::new));
}
