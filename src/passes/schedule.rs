//! Reorders each block to need fewer registers, by delaying a pure instruction until just before its first use
//! wherever that frees at least as many registers as it keeps busy.
//!
//! It is a bottom-up list scheduler with Sethi and Ullman's labels as the estimate for whole trees. A new order is kept
//! only if the block's peak is lower.

use super::{Context, OptionKind, OptionSpec, Pass, Run};
use crate::analysis::registers;
use crate::ir::{Block, Cfg, Changed, Function, Module, Purity, SideTable, Value};

pub static PASS: Pass = Pass {
    name: "schedule",
    summary: "Delays pure instructions within their block, to lower register pressure",
    options: &[OptionSpec {
        name: "shortest",
        summary: "Leaves blocks with fewer instructions alone, to save time",
        kind: OptionKind::Number { default: 2, max: 1_000_000 },
    }],
    run: Run::Function(|func, cx, options| schedule(func, cx, options.number("shortest") as usize)),
};

#[derive(Clone, Copy, Default)]
struct Node {
    home: Option<Block>,
    /// The position of the last block that uses it, and how many uses it has in all.
    last_use: u32,
    uses: u32,
    /// How many of its users in its own block are not yet placed.
    waiting: u32,
    /// The registers that stay busy if its user is delayed: its own or, if it can follow, those of its sources.
    busy: u32,
    /// The registers that it takes.
    size: u32,
    can_wait: bool,
    is_labelled: bool,
    /// The last backward walk that found it live.
    live_in_walk: u32,
}

pub fn schedule(func: &mut Function, cx: &mut Context, shortest: usize) -> Changed {
    let cfg = cx.cfg(func);
    if cfg.order().iter().all(|&block| func[block].instrs.len() < shortest) {
        return Changed::No;
    }
    let nodes = func.value_table(Node::default());
    let mut scheduler = Scheduler { cfg: &cfg, nodes, walk: 0, block: func.entry(), live: 0, peak: 0 };
    scheduler.find_uses(func, cx.module);
    let mut changed = Changed::No;
    for &block in cfg.order() {
        if func[block].instrs.len() >= shortest {
            scheduler.block = block;
            scheduler.label(func, cx.module);
            let (order, peak) = (scheduler.reorder(func), scheduler.peak);
            if order != func[block].instrs && peak < scheduler.present_peak(func) {
                (func[block].instrs, changed) = (order, Changed::Instructions);
            }
        }
    }
    changed
}

/// Stands for every walk through a block, for a value that is needed after that block.
const ALWAYS: u32 = u32::MAX;

struct Scheduler<'a> {
    cfg: &'a Cfg,
    nodes: SideTable<Value, Node>,
    walk: u32,
    block: Block,
    /// The registers in use where the walk is, and the most so far, beyond those that are live at the block's end.
    live: i64,
    peak: i64,
}

impl Scheduler<'_> {
    fn find_uses(&mut self, func: &Function, module: &Module) {
        for (position, &block) in (0..).zip(self.cfg.order()) {
            for &phi in &func[block].phis {
                func.srcs(phi).iter().for_each(|src| {
                    self.note_use(src.value, self.cfg.position(src.pred.unwrap_or(block)) as u32 + 1);
                });
                self.define(func, module, phi, block);
            }
            for &value in &func[block].instrs {
                for src in func.srcs(value) {
                    let node = self.note_use(src.value, position);
                    node.waiting += u32::from(node.home == Some(block));
                }
                self.define(func, module, value, block);
            }
            if let Some(branch) = func.if_after(block) {
                self.note_use(func[branch].condition, position + 1);
            }
        }
    }

    #[inline(always)]
    fn note_use(&mut self, value: Value, position: u32) -> &mut Node {
        let node = &mut self.nodes[value];
        (node.last_use, node.uses) = (node.last_use.max(position), node.uses + 1);
        node
    }

    #[inline(always)]
    fn define(&mut self, func: &Function, module: &Module, value: Value, block: Block) {
        let size = registers(func, module, value, |source| self.nodes[source].size.into());
        let node = &mut self.nodes[value];
        (node.home, node.size) = (Some(block), size.min(u16::MAX.into()) as u32);
    }

    /// Finds what is needed after the block, which is judged by text order, and what delaying each tree would cost.
    fn label(&mut self, func: &Function, module: &Module) {
        let (cfg, block) = (self.cfg, self.block);
        let (position, depth) = (cfg.position(block) as u32, cfg.loop_depth(block));
        self.walk += 1;
        for &value in &func[block].instrs {
            for src in func.srcs(value) {
                let node = &mut self.nodes[src.value];
                if node.home != Some(block) || !node.is_labelled {
                    let comes_round = node.home.is_some_and(|home| cfg.loop_depth(home) < depth);
                    node.live_in_walk = if node.last_use > position || comes_round { ALWAYS } else { 0 };
                    node.busy = node.size;
                }
            }
            let (kept_busy, node) = (self.kept_busy(func, value), &mut self.nodes[value]);
            (node.can_wait, node.is_labelled) = (func.purity(module, value) == Purity::Pure, true);
            node.busy = if node.can_wait && node.uses == 1 { kept_busy.min(node.size) } else { node.size };
            node.live_in_walk = if node.last_use > position { ALWAYS } else { 0 };
        }
    }

    /// The registers that would be needed until now, and are not otherwise, if an instruction ran now.
    #[inline]
    fn kept_busy(&self, func: &Function, value: Value) -> u32 {
        let sources = func.srcs(value).iter().map(|src| &self.nodes[src.value]);
        sources.fold(0, |sum, node| sum.saturating_add(if node.live_in_walk >= self.walk { 0 } else { node.busy }))
    }

    /// Moves the walk back over an instruction, and tells `visit` of its sources.
    #[inline(always)]
    fn pass(&mut self, func: &Function, value: Value, mut visit: impl FnMut(Value, &mut Node)) {
        let node = &self.nodes[value];
        self.live -= i64::from(if node.live_in_walk >= self.walk { node.size } else { 0 });
        for src in func.srcs(value) {
            let node = &mut self.nodes[src.value];
            self.live += i64::from(if node.live_in_walk >= self.walk { 0 } else { node.size });
            node.live_in_walk = node.live_in_walk.max(self.walk);
            visit(src.value, node);
        }
        self.peak = self.peak.max(self.live);
    }

    fn reorder(&mut self, func: &Function) -> Vec<Value> {
        let (block, instrs) = (self.block, &func[self.block].instrs);
        let (mut order, mut ready) = (Vec::with_capacity(instrs.len()), Vec::with_capacity(16));
        (self.live, self.peak) = (0, 0);
        // What only later blocks use is tried first, and then everything takes its turn.
        for is_last_call in [false, true] {
            for &turn in instrs.iter().rev() {
                let mut next = Some(turn).filter(|&turn| self.nodes[turn].waiting == 0);
                while let Some(value) = next {
                    let node = &self.nodes[value];
                    let is_worth_delaying = || node.can_wait && self.kept_busy(func, value) <= node.size;
                    if is_last_call && value == turn || is_worth_delaying() {
                        self.nodes[value].waiting = u32::MAX;
                        order.push(value);
                        self.pass(func, value, |source, node| {
                            if node.home == Some(block) {
                                node.waiting -= 1;
                                ready.extend((node.waiting == 0).then_some(source));
                            }
                        });
                    }
                    next = ready.pop();
                }
            }
        }
        order.reverse();
        order
    }

    fn present_peak(&mut self, func: &Function) -> i64 {
        (self.walk, self.live, self.peak) = (self.walk + 1, 0, 0);
        func[self.block].instrs.iter().rev().for_each(|&value| self.pass(func, value, |_, _| {}));
        self.peak
    }
}
