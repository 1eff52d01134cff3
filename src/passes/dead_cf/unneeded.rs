//! Removes the instructions, ifs and loops that nothing visible depends on.
//!
//! This is the aggressive dead-code elimination of Cytron et al., "Efficiently Computing Static Single Assignment Form
//! and the Control Dependence Graph", with control dependence read off the tree: a block depends on the constructs
//! around it, and a loop on its jumps. A loop stays if no `break` leaves it, or if it may be waiting for other
//! invocations. Any other is taken to end, as in Mesa.

use crate::ir::{
    Arm, Block, Cfg, Changed, Construct, Function, If, Intrinsic, Jump, Link, Loop, Modes, Module, Op, Purity, Region,
    SideTable, Value,
};

/// Also gives how often each value that stays is used. No block may be unreachable, unless it is empty.
pub fn remove_unneeded(func: &mut Function, module: &Module, cfg: &Cfg) -> (Changed, SideTable<Value, u32>) {
    let mut needs = Needs {
        func,
        cfg,
        uses: func.value_table(0),
        passed_over: SideTable::default(),
        blocks: func.block_table(false),
        ifs: SideTable::default(),
        loops: SideTable::default(),
        doubtful: Vec::new(),
        pending_values: Vec::new(),
        pending_blocks: Vec::new(),
    };
    cfg.order().iter().rev().for_each(|&block| needs.sweep(module, block));
    let Needs { uses, passed_over, ifs, loops, doubtful, .. } = needs;

    let mut changed = Changed::No;
    for block in doubtful {
        let data = &mut func[block];
        for list in [&mut data.phis, &mut data.instrs] {
            let count = list.len();
            list.retain(|&value| passed_over[value].is_none());
            changed |= Changed::Instructions.when(list.len() != count);
        }
    }
    let mut next = Some(func.entry());
    while let Some(block) = next {
        next = match func[block].next() {
            Link::Construct(construct @ Construct::If(branch)) if !ifs[branch] => Some(func.remove(construct)),
            Link::Construct(construct @ Construct::Loop(repeat)) if !loops[repeat] => Some(func.remove(construct)),
            _ => {
                next = func.next_block(block);
                continue;
            }
        };
        changed = Changed::ControlFlow;
    }
    (changed, uses)
}

/// Whether there is nothing to remove from a function in which only phis can be unused, as far as its outline shows.
pub fn is_all_needed(func: &Function, uses: &SideTable<Value, u32>) -> bool {
    let is_empty = |branch, arm| func.only_block(branch, arm).is_some_and(|block| func[block].is_empty());
    func.blocks().all(|block| match (func[block].prev(), &func[block].phis[..]) {
        (Link::Construct(Construct::Loop(_)), _) => false,
        (Link::Construct(Construct::If(branch)), []) => !Arm::BOTH.iter().all(|&arm| is_empty(branch, arm)),
        (_, phis) => phis.iter().all(|&phi| uses[phi] > 0),
    })
}

/// One sweep backwards meets each use before its definition. What a back edge or a jump needs later is looked up.
struct Needs<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    uses: SideTable<Value, u32>,
    /// The block of each value that the sweep has passed, and that nothing needs so far.
    passed_over: SideTable<Value, Option<Block>>,
    /// Whether it matters that a block runs.
    blocks: SideTable<Block, bool>,
    ifs: SideTable<If, bool>,
    loops: SideTable<Loop, bool>,
    /// The blocks in which a value was passed over.
    doubtful: Vec<Block>,
    pending_values: Vec<Value>,
    pending_blocks: Vec<Block>,
}

impl Needs<'_> {
    fn sweep(&mut self, module: &Module, block: Block) {
        let (func, cfg) = (self.func, self.cfg);
        let (mut is_needed, mut is_doubtful) = (matches!(func[block].jump, Some(Jump::Return | Jump::Halt)), false);
        for &value in func[block].instrs.iter().rev() {
            if self.uses[value] > 0 || func.has_effect(module, value) {
                func.count_sources(value, true, &mut self.uses);
                is_needed = true;
            } else {
                self.pass_over(value, block);
                is_doubtful = true;
            }
        }
        for &phi in &func[block].phis {
            if self.uses[phi] > 0 {
                self.need_sources(phi);
                is_needed = true;
            } else {
                self.pass_over(phi, block);
                is_doubtful = true;
            }
        }
        if let Some(repeat) = cfg.innermost_loop(block).filter(|&repeat| !is_needed && !self.loops[repeat]) {
            let watches =
                |&value: &Value| func.purity(module, value) == Purity::Removable && !reads_private_state(func, value);
            if cfg.preds(func[repeat].after()).is_empty() || func[block].instrs.iter().any(watches) {
                self.need_block(func[repeat].header());
            }
        }
        self.doubtful.extend(is_doubtful.then_some(block));
        if is_needed {
            self.need_block(block);
        }
        self.catch_up();
    }

    fn pass_over(&mut self, value: Value, block: Block) {
        if self.passed_over.is_empty() {
            self.passed_over = self.func.value_table(None);
        }
        self.passed_over[value] = Some(block);
    }

    /// For a use of a value that the sweep may have passed.
    #[inline]
    fn need_anywhere(&mut self, value: Value) {
        self.uses[value] += 1;
        if let Some(home) = self.passed_over[value] {
            self.passed_over[value] = None;
            self.pending_values.push(value);
            self.need_block(home);
        }
    }

    fn need_sources(&mut self, value: Value) {
        for src in self.func.srcs(value) {
            self.need_anywhere(src.value);
            src.pred.into_iter().for_each(|pred| self.need_block(pred));
        }
    }

    #[inline]
    fn need_block(&mut self, block: Block) {
        if !std::mem::replace(&mut self.blocks[block], true) && self.cfg.region(block) != Region::Body {
            self.pending_blocks.push(block);
        }
    }

    fn catch_up(&mut self) {
        let (func, cfg) = (self.func, self.cfg);
        loop {
            while let Some(value) = self.pending_values.pop() {
                self.need_sources(value);
            }
            let Some(block) = self.pending_blocks.pop() else { return };
            match cfg.region(block) {
                Region::Arm(branch, _) if !std::mem::replace(&mut self.ifs[branch], true) => {
                    self.need_block(func[branch].before());
                    self.need_anywhere(func[branch].condition);
                }
                Region::Loop(repeat) if !std::mem::replace(&mut self.loops[repeat], true) => {
                    let edges = cfg.preds(func[repeat].header()).iter().chain(cfg.preds(func[repeat].after()));
                    edges.for_each(|&pred| self.need_block(pred));
                }
                _ => {}
            }
        }
    }
}

fn reads_private_state(func: &Function, value: Value) -> bool {
    match func[value].op {
        Op::Intrinsic(Intrinsic::LoadDeref, _) => {
            func[func.arg(value, 0)].deref().is_some_and(|place| Modes::PRIVATE.contains(place.modes))
        }
        op => matches!(op, Op::Intrinsic(Intrinsic::LoadReg, _)),
    }
}
