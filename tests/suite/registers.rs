//! Out of SSA and back. The checker knows nothing of liveness or coalescing: it tracks which of the original values
//! each register and each load holds, on all paths, and demands that every operand holds the one that it read before.

use crate::support::{assert_equivalent, optimized};
use ruleopt::ir::{Block, Cfg, Function, Intrinsic, Op, Shader, Value};
use ruleopt::verify::{Outline, Recipe, generate};
use std::collections::{BTreeMap, BTreeSet};

/// A register or SSA value of the new function, with a value of the old one that it is known to hold.
type Holds = BTreeSet<(Value, Value)>;

fn held_by(holds: &Holds, holder: Value) -> Vec<Value> {
    holds.iter().filter(|pair| pair.0 == holder).map(|pair| pair.1).collect()
}

/// Runs a block of `new`. Both functions share their handles, as tables only grow.
fn run_block(old: &Function, new: &Function, block: Block, holds: &mut Holds) -> Result<(), String> {
    let mut fault = Ok(());
    let mut demand = |holds: &Holds, holder: Value, wanted: Value| {
        if !holds.contains(&(holder, wanted)) {
            fault = Err(format!("{holder:?} does not hold {wanted:?} in {block:?}"));
        }
    };
    for &value in &new[block].instrs {
        let (target, contents) = if old[block].instrs.contains(&value) {
            new.srcs(value).iter().zip(old.srcs(value)).for_each(|(now, then)| demand(holds, now.value, then.value));
            holds.retain(|&(_, held)| held != value);
            (value, vec![value])
        } else {
            match new[value].intrinsic().unwrap() {
                Intrinsic::StoreReg => (new.arg(value, 1), held_by(holds, new.arg(value, 0))),
                Intrinsic::LoadReg => (value, held_by(holds, new.arg(value, 0))),
                _ => continue,
            }
        };
        holds.retain(|&(holder, _)| holder != target);
        holds.extend(contents.into_iter().map(|held| (target, held)));
    }
    if let Some(branch) = new.if_after(block) {
        demand(holds, new[branch].condition, old[branch].condition);
    }
    fault
}

/// What holds a phi's source on an edge holds the phi after it. Any register will do for undef.
fn cross_edge(old: &Function, new: &Function, pred: Block, block: Block, holds: &Holds) -> Holds {
    let mut after: Holds = holds.iter().copied().filter(|(_, held)| !old[block].phis.contains(held)).collect();
    for &phi in &old[block].phis {
        let source = old.phi_source(phi, pred).unwrap();
        after.extend(holds.iter().filter(|pair| pair.1 == source).map(|pair| (pair.0, phi)));
        if old[source].op == Op::Undef {
            let registers = new.values().filter(|&value| new[value].intrinsic() == Some(Intrinsic::DeclReg));
            after.extend(registers.map(|register| (register, phi)));
        }
    }
    after
}

fn check(old: &Function, new: &Function) -> Result<(), String> {
    let cfg = Cfg::new(old);
    let mut at_end: BTreeMap<Block, Holds> = BTreeMap::new();
    loop {
        let (mut changed, mut verdict) = (false, Ok(()));
        for block in old.blocks().filter(|&block| cfg.is_reachable(block)) {
            let edges =
                cfg.preds(block).iter().filter_map(|&pred| Some(cross_edge(old, new, pred, block, at_end.get(&pred)?)));
            let mut holds = edges.reduce(|a, b| &a & &b).unwrap_or_default();
            verdict = verdict.and(run_block(old, new, block, &mut holds));
            changed |= at_end.insert(block, holds.clone()) != Some(holds);
        }
        if !changed {
            return verdict;
        }
    }
}

fn in_ssa(seed: u64) -> Shader {
    let outline = [Outline::Mixed, Outline::Wide, Outline::Deep(5)][seed as usize % 3];
    optimized(&generate(seed, &Recipe { instructions: 150, outline }), "vars_to_ssa; dce")
}

#[test]
fn every_read_sees_its_value() {
    for seed in 0..30 {
        let before = in_ssa(seed);
        for passes in ["from_ssa", "from_ssa(method = naive)"] {
            let after = optimized(&before, passes);
            for ((_, old), (_, new)) in before.bodies().zip(after.bodies()) {
                assert!(new.blocks().all(|block| new[block].phis.is_empty()));
                assert_eq!(check(old, new), Ok(()), "seed {seed}, {passes}");
            }
        }
    }
}

#[test]
fn the_checker_notices_a_swap_made_one_copy_at_a_time() {
    let before = ruleopt::text::read(include_str!("../cases/registers/swap_with_fan_out.nir")).unwrap();
    let mut after = optimized(&before, "from_ssa");
    let main = before.entry_point().unwrap();
    assert_eq!(check(&before.functions[main], &after.functions[main]), Ok(()));
    // The latch ends: load b, load a, store b, store a. Moving the second load to the end of that loses a.
    let new = &mut after.functions[main];
    let latch = new.blocks().nth(4).unwrap();
    let end = new[latch].instrs.len();
    new[latch].instrs[end - 3..].rotate_right(1);
    assert!(check(&before.functions[main], new).is_err());
}

#[test]
fn going_back_leaves_no_register_and_the_same_behaviour() {
    for seed in 0..30 {
        let before = in_ssa(seed);
        let after = optimized(&before, "from_ssa; to_ssa");
        assert!(!ruleopt::text::print(&after).contains("_reg"), "seed {seed}");
        assert_equivalent(&before, &after, &format!("seed {seed}"));
    }
}
