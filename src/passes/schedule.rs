//! Reorders each block to need fewer registers, by delaying a pure instruction until just before its first use
//! wherever that frees at least as many registers as it keeps busy.
//!
//! It is a bottom-up list scheduler with Sethi and Ullman's labels as the estimate for whole trees. A new order is kept
//! only if the block's peak is lower.

use super::{Context, OptionKind, OptionSpec, Pass, Run};
use crate::analysis::register_sizes;
use crate::ir::{Block, Cfg, Changed, Function, Purity, SideTable, Value};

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
    /// The registers that stay busy in its place if it is delayed along with its only user.
    label: u64,
    can_wait: bool,
    /// The last backward walk that found it live.
    live_in_walk: u32,
}

pub fn schedule(func: &mut Function, cx: &mut Context, shortest: usize) -> Changed {
    let cfg = cx.cfg(func);
    if cfg.order().iter().all(|&block| func[block].instrs.len() < shortest) {
        return Changed::No;
    }
    let (nodes, sizes) = (func.value_table(Node::default()), register_sizes(func, cx.module));
    let mut scheduler = Scheduler { cfg: &cfg, nodes, sizes, walk: 0, block: func.entry() };
    scheduler.find_uses(func);
    let mut changed = Changed::No;
    for &block in cfg.order() {
        if func[block].instrs.len() >= shortest {
            scheduler.block = block;
            scheduler.label(func, cx);
            let order = scheduler.reorder(func);
            if order != func[block].instrs && scheduler.peak(func, &order) < scheduler.peak(func, &func[block].instrs) {
                (func[block].instrs, changed) = (order, Changed::Instructions);
            }
        }
    }
    changed
}

struct Scheduler<'a> {
    cfg: &'a Cfg,
    nodes: SideTable<Value, Node>,
    sizes: SideTable<Value, u64>,
    walk: u32,
    block: Block,
}

impl Scheduler<'_> {
    fn find_uses(&mut self, func: &Function) {
        for (position, &block) in (0..).zip(self.cfg.order()) {
            for value in func[block].values() {
                self.nodes[value].home = Some(block);
                for src in func.srcs(value) {
                    let node = &mut self.nodes[src.value];
                    let position = src.pred.map_or(position, |pred| self.cfg.position(pred) as u32 + 1);
                    (node.last_use, node.uses) = (node.last_use.max(position), node.uses + 1);
                    node.waiting += u32::from(src.pred.is_none() && node.home == Some(block));
                }
            }
            if let Some(branch) = func.if_after(block) {
                let node = &mut self.nodes[func[branch].condition];
                (node.last_use, node.uses) = (node.last_use.max(position + 1), node.uses + 1);
            }
        }
    }

    fn label(&mut self, func: &Function, cx: &Context) {
        self.walk += 1;
        for &value in &func[self.block].instrs {
            let label = self.kept_busy(func, value).min(self.sizes[value]);
            let node = &mut self.nodes[value];
            (node.label, node.can_wait) = (label, func.purity(cx.module, value) == Purity::Pure);
        }
    }

    /// Whether a value is needed after the point that this walk has reached. Across blocks it is judged by text order.
    #[inline]
    fn is_live(&self, value: Value) -> bool {
        let (node, cfg) = (&self.nodes[value], self.cfg);
        node.live_in_walk == self.walk
            || node.last_use as usize > cfg.position(self.block)
            || node.home.is_some_and(|home| home != self.block && cfg.loop_depth(home) < cfg.loop_depth(self.block))
    }

    /// The registers that would be needed until now, and are not otherwise, if an instruction ran now.
    #[inline]
    fn kept_busy(&self, func: &Function, value: Value) -> u64 {
        let busy = |source: Value| match &self.nodes[source] {
            _ if self.is_live(source) => 0,
            node if node.can_wait && node.uses == 1 && node.home == Some(self.block) => node.label,
            _ => self.sizes[source],
        };
        func.srcs(value).iter().map(|src| busy(src.value)).sum()
    }

    fn is_worth_delaying(&self, func: &Function, value: Value) -> bool {
        let node = &self.nodes[value];
        node.can_wait
            && node.waiting == 0
            && node.home == Some(self.block)
            && self.kept_busy(func, value) <= self.sizes[value]
    }

    fn reorder(&mut self, func: &Function) -> Vec<Value> {
        let instrs = &func[self.block].instrs;
        let (mut order, mut ready) = (Vec::with_capacity(instrs.len()), Vec::new());
        // What only later blocks use is tried first, and then everything takes its turn.
        let turns =
            instrs.iter().rev().map(|&value| (value, false)).chain(instrs.iter().rev().map(|&value| (value, true)));
        for turn in turns {
            ready.push(turn);
            while let Some((value, is_due)) = ready.pop() {
                if self.nodes[value].waiting == 0 && (is_due || self.is_worth_delaying(func, value)) {
                    self.nodes[value].waiting = u32::MAX;
                    order.push(value);
                    for src in func.srcs(value) {
                        let node = &mut self.nodes[src.value];
                        node.live_in_walk = self.walk;
                        if node.home == Some(self.block) {
                            node.waiting -= 1;
                            ready.push((src.value, false));
                        }
                    }
                }
            }
        }
        order.reverse();
        order
    }

    /// The most registers that an order needs, beyond those that are live at the block's end.
    fn peak(&mut self, func: &Function, order: &[Value]) -> i64 {
        self.walk += 1;
        let (mut live, mut peak) = (0, 0);
        for &value in order.iter().rev() {
            live -= if self.is_live(value) { self.sizes[value] as i64 } else { 0 };
            for src in func.srcs(value) {
                live += if self.is_live(src.value) { 0 } else { self.sizes[src.value] as i64 };
                self.nodes[src.value].live_in_walk = self.walk;
            }
            peak = peak.max(live);
        }
        peak
    }
}
