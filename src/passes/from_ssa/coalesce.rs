//! Groups phis and their sources into classes whose members do not interfere.
//!
//! Two classes are tested in one walk in dominance order, as in Boissinot et al. The departures: the paper's copies
//! around each phi stay virtual, since no edge into a block with phis is critical; and equal values count as
//! interfering, since copy propagation leaves none.

use crate::analysis::Interference;
use crate::ir::{Block, Cfg, Function, Intrinsic, Op, SideTable, Value};
use std::cmp::Reverse;

/// Testing two classes takes time in proportion to their size. Stopping here costs one copy for so many values.
const MAX_CLASS: usize = 256;

#[derive(Clone, Copy)]
struct Member {
    /// Sorts each definition after those that dominate it.
    rank: (u32, u32),
    block: Block,
    value: Value,
}

/// Every phi is in one of the classes.
pub fn classes(func: &Function, cfg: &Cfg, interference: &Interference) -> Vec<Vec<Value>> {
    let mut preorder = func.block_table(0);
    cfg.dominator_order().iter().zip(0..).for_each(|(&block, rank)| preorder[block] = rank);
    let mut classes: Vec<Vec<Member>> = Vec::new();
    let mut class_of: SideTable<Value, Option<usize>> = func.value_table(None);
    let mut enrol = |value: Value| {
        let Some((block, point)) = interference.place(value).filter(|_| class_of[value].is_none()) else { return };
        class_of[value] = Some(classes.len());
        classes.push(vec![Member { rank: (preorder[block], point), block, value }]);
    };
    let mut affinities = Vec::new();
    for &block in cfg.order() {
        for &phi in &func[block].phis {
            enrol(phi);
            for src in func.srcs(phi).iter().filter(|src| can_live_in_register(func, src.value)) {
                let Some(pred) = src.pred.filter(|&pred| cfg.is_reachable(pred)) else { continue };
                enrol(src.value);
                // Any other value needs a store anyway, so joining two phis saves more.
                affinities.push((func[src.value].op != Op::Phi, Reverse(cfg.loop_depth(pred)), phi, src.value));
            }
        }
    }
    affinities.sort_by_key(|&(needs_store, depth, ..)| (needs_store, depth));
    for (_, _, phi, source) in affinities {
        let (Some(a), Some(b)) = (class_of[phi], class_of[source]) else { continue };
        if a != b
            && classes[a].len() + classes[b].len() <= MAX_CLASS
            && let Some(merged) = merge(cfg, interference, [&classes[a], &classes[b]])
        {
            let (kept, emptied) = if classes[a].len() >= classes[b].len() { (a, b) } else { (b, a) };
            std::mem::take(&mut classes[emptied]).iter().for_each(|member| class_of[member.value] = Some(kept));
            classes[kept] = merged;
        }
    }
    let with_phis = classes.into_iter().filter(|class| class.iter().any(|member| func[member.value].op == Op::Phi));
    with_phis.map(|class| class.iter().map(|member| member.value).collect()).collect()
}

/// Users must see a constant, a deref or a register itself, and not a load of it.
fn can_live_in_register(func: &Function, value: Value) -> bool {
    let instr = &func[value];
    !(instr.is_const() || matches!(instr.op, Op::Undef | Op::Deref(_) | Op::Intrinsic(Intrinsic::DeclReg, _)))
}

/// The union of two classes, unless they interfere. If any two members do, then so do some member and the nearest one
/// that dominates it.
fn merge(cfg: &Cfg, interference: &Interference, mut sides: [&[Member]; 2]) -> Option<Vec<Member>> {
    let mut merged = Vec::with_capacity(sides[0].len() + sides[1].len());
    let mut dominators: Vec<(usize, Member)> = Vec::new();
    while let Some((_, side)) = (0..2).filter_map(|side| Some((sides[side].first()?.rank, side))).min() {
        let member = *sides[side].split_off_first()?;
        while dominators.pop_if(|(_, above)| !cfg.dominates(above.block, member.block)).is_some() {}
        if let Some(&(other_side, above)) = dominators.last()
            && other_side != side
            && interference.is_live_after(above.value, member.value)
        {
            return None;
        }
        dominators.push((side, member));
        merged.push(member);
    }
    Some(merged)
}
