//! Global code motion and value numbering, after Click's "Global Code Motion / Global Value Numbering".
//!
//! Equal computations are merged whether or not one dominates the other. Each then goes out of the loops that it does
//! not depend on, or down into the only branch that uses it. Unlike Click's, an instruction stays where it is unless a
//! move gains something, because most moves cost a register.
//!
//! What has an effect, reads memory that can change or depends on the active lanes never moves. A load that could be
//! out of range only sinks. No intrinsic whose operands may have to be uniform sinks out of its loop, where they may not be.
//!
//! Equal samples of one texture in different branches become one sample, before those branches. With an implicit level
//! that is sound only in this direction: a sample is defined where its whole quad is active, and then the quad is also
//! active further out, with the same coordinates.

use super::dead_cf::when_tidy;
use super::{Context, OptionKind, OptionSpec, Pass, Run};
use crate::analysis::Numbering;
use crate::ir::{Block, Cfg, Changed, Function, Intrinsic, Loop, Purity, Region, Replacements, SideTable, Value};

pub static PASS: Pass = Pass {
    name: "gcm",
    summary: "Merges equal values across branches, hoists them out of loops and sinks them to their uses",
    options: &[OptionSpec {
        name: "registers",
        summary: "The most registers that hoisting may tie up through one loop",
        kind: OptionKind::Number { default: 32, max: 100_000 },
    }],
    run: Run::Function(|func, cx, options| gcm(func, cx, options.number("registers"))),
};

/// How many more registers than it frees a value may keep busy by sinking.
const SINK_SLACK: u8 = 3;
/// A value that sinks stops before the loops that hold its uses. Finding that place takes a step for each of them.
const MAX_LOOPS_SKIPPED: u32 = 16;

pub fn gcm(func: &mut Function, cx: &mut Context, registers: u32) -> Changed {
    when_tidy(func, cx, |func, cx| {
        let cfg = cx.cfg(func);
        if cfg.order().len() == 1 {
            return Changed::No;
        }
        let entry = func.entry();
        let blank = Node {
            freedom: Freedom::Pinned,
            home: entry,
            earliest: Position(0),
            place: None,
            holds: 0,
            is_light: false,
        };
        let mut plan = Plan { cx, cfg: &cfg, nodes: func.value_table(blank), tied_up: SideTable::default(), registers };
        let merged = plan.merge_and_bound(func);
        let moved = plan.choose_places(func);
        if moved {
            plan.rebuild_blocks(func);
        }
        Changed::Instructions.when(merged || moved)
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Freedom {
    Pinned,
    /// It may run less often than it did, but not where it would not have.
    Guarded,
    Floating,
}

#[derive(Clone, Copy)]
struct Node {
    freedom: Freedom,
    /// Where it stands unless a move gains something.
    home: Block,
    /// The highest block that it could stand in.
    earliest: Position,
    /// The block that dominates the uses seen so far, and then the block chosen for it.
    place: Option<Block>,
    /// About how many registers stay busy if it sinks, with those of its sources that can follow.
    holds: u8,
    /// Whether it can sink without keeping many more registers busy than it frees.
    is_light: bool,
}

/// Of a block, in text order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position(u32);

struct Plan<'a> {
    cx: &'a Context<'a>,
    cfg: &'a Cfg,
    nodes: SideTable<Value, Node>,
    /// The registers that hoisted values hold through each loop.
    tied_up: SideTable<Loop, u32>,
    registers: u32,
}

impl Plan<'_> {
    /// Merges equal floating values, and finds how early each value could stand.
    fn merge_and_bound(&mut self, func: &mut Function) -> bool {
        let size = func.instr_count(self.cfg);
        let (mut numbering, mut replacements) = (Numbering::with_capacity(size), Replacements::sized_for(func));
        for &block in self.cfg.order() {
            for &phi in &func[block].phis {
                self.nodes[phi].earliest = self.position(block);
            }
            // What starts a loop's header runs whenever the block before the loop does.
            let mut guard = match self.cfg.region(block) {
                Region::Loop(repeat) if func[repeat].header() == block => func[repeat].before(),
                _ => block,
            };
            for index in 0..func[block].instrs.len() {
                let value = func[block].instrs[index];
                if !replacements.is_empty() {
                    replacements.update(func, value);
                }
                let (freedom, floor) = match func.purity(self.cx.module, value) {
                    Purity::Pure if func.can_speculate(self.cx.module, value) => (Freedom::Floating, func.entry()),
                    Purity::Pure => (Freedom::Guarded, guard),
                    Purity::Effect if func[value].intrinsic() != Some(Intrinsic::StoreDeref) => {
                        guard = block;
                        (Freedom::Pinned, block)
                    }
                    _ => (Freedom::Pinned, block),
                };
                if freedom == Freedom::Floating || func.is_fixed_sample(self.cx.module, value) {
                    let first = numbering.intern(func, value);
                    if first != value && (freedom == Freedom::Floating || self.lift(func, first, block)) {
                        func.merge_flags(first, value);
                        replacements.set(value, first);
                        continue;
                    }
                }
                self.bound(func, value, freedom, block, floor);
            }
        }
        replacements.apply(func);
        !replacements.is_empty()
    }

    /// Makes a sample's home dominate one more block, unless that lies after a loop which lanes leave one by one.
    fn lift(&mut self, func: &Function, sample: Value, block: Block) -> bool {
        let (cfg, node) = (self.cfg, self.nodes[sample]);
        let home = cfg.common_dominator(node.home, block);
        let fits = cfg.innermost_loop(home).is_none_or(|repeat| cfg.is_inside(func, block, repeat));
        if fits {
            self.nodes[sample] =
                Node { freedom: Freedom::Pinned, home, earliest: self.position(home), is_light: false, ..node };
        }
        fits
    }

    #[inline]
    fn bound(&mut self, func: &Function, value: Value, freedom: Freedom, home: Block, floor: Block) {
        let (mut earliest, mut holds) = (self.position(floor), 0u8);
        for src in func.srcs(value) {
            let source = &self.nodes[src.value];
            earliest = earliest.max(source.earliest);
            holds = holds.saturating_add(if source.is_light { source.holds } else { 1 });
        }
        let is_light = (freedom != Freedom::Pinned) & (holds <= func[value].shape.lanes + SINK_SLACK);
        self.nodes[value] = Node { freedom, home, earliest, place: None, holds, is_light };
    }

    #[inline]
    fn position(&self, block: Block) -> Position {
        Position(self.cfg.position(block) as u32)
    }

    /// Places each instruction after all its users, and says whether any is to move.
    fn choose_places(&mut self, func: &Function) -> bool {
        for &block in self.cfg.order() {
            for src in func[block].phis.iter().flat_map(|&phi| func.srcs(phi)) {
                self.note_use(src.value, src.pred.unwrap_or(block));
            }
        }
        let mut moved = false;
        for &home in self.cfg.order().iter().rev() {
            if let Some(branch) = func.if_after(home) {
                self.note_use(func[branch].condition, home);
            }
            let is_in_loop = self.cfg.innermost_loop(home).is_some();
            for &value in func[home].instrs.iter().rev() {
                let place = match self.nodes[value] {
                    Node { freedom: Freedom::Pinned, home, .. } | Node { place: None, home, .. } => home,
                    Node { place: Some(latest), .. } if latest == home && !is_in_loop => home,
                    Node { place: Some(latest), .. } => self.choose(func, value, home, latest),
                };
                self.nodes[value].place = Some(place);
                moved |= place != home;
                func.srcs(value).iter().for_each(|src| self.note_use(src.value, place));
            }
        }
        moved
    }

    #[inline]
    fn note_use(&mut self, value: Value, block: Block) {
        let place = &mut self.nodes[value].place;
        *place = Some(place.map_or(block, |other| self.cfg.common_dominator(other, block)));
    }

    fn choose(&mut self, func: &Function, value: Value, home: Block, latest: Block) -> Block {
        let (cfg, node) = (self.cfg, self.nodes[value]);
        let mut place = cfg.common_dominator(home, latest);
        let is_near = cfg.loop_depth(latest) <= cfg.loop_depth(home) + MAX_LOOPS_SKIPPED;
        if place == home && latest != home && is_near && !func[value].is_const() {
            place = self.sunk(func, value, home, latest);
        }
        let (price, lanes) =
            (self.cx.target.cost(func[value].op, func[value].shape), u32::from(func[value].shape.lanes));
        while let Some(repeat) = cfg.innermost_loop(place)
            && price > 0
            && node.earliest <= self.position(func[repeat].before())
            && self.tied_up[repeat] + lanes <= self.registers
        {
            self.tied_up[repeat] += lanes;
            place = func[repeat].before();
        }
        place
    }

    /// Where a value goes on its way down from `home` to `latest`.
    fn sunk(&self, func: &Function, value: Value, home: Block, mut latest: Block) -> Block {
        let cfg = self.cfg;
        while let Some(repeat) = cfg.innermost_loop(latest).filter(|&repeat| !cfg.is_inside(func, home, repeat)) {
            latest = func[repeat].before();
        }
        let node = &self.nodes[value];
        let leaves_loop = cfg.loop_depth(latest) < cfg.loop_depth(home);
        let runs_less = cfg.region(latest) != cfg.region(home);
        let is_worth_it = if runs_less { node.is_light } else { node.holds <= func[value].shape.lanes };
        let needs_its_lanes = node.freedom == Freedom::Guarded
            || func[value].intrinsic().is_some() && !func.has_fixed_resources(self.cx.module, value);
        if is_worth_it && !(leaves_loop && needs_its_lanes) { latest } else { home }
    }

    /// Text order puts each value after its sources, so it serves within each new block too.
    fn rebuild_blocks(&self, func: &mut Function) {
        let mut all = Vec::new();
        self.cfg.order().iter().for_each(|&block| all.append(&mut func[block].instrs));
        for (value, place) in all.into_iter().filter_map(|value| Some((value, self.nodes[value].place?))) {
            func[place].instrs.push(value);
        }
    }
}
