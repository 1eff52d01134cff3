//! Removes the instructions, ifs and loops that nothing visible depends on.
//!
//! This is the aggressive dead-code elimination of Cytron et al., "Efficiently Computing Static Single Assignment Form
//! and the Control Dependence Graph", with control dependence read off the tree: a block depends on the constructs
//! around it, and a loop on its jumps. A loop stays if no `break` leaves it, or if it may be waiting for other
//! invocations. Any other is taken to end, as in Mesa.

use crate::ir::{
    Block, Changed, Construct, Function, If, Intrinsic, Jump, Loop, Modes, Module, Op, Purity, Region, SideTable,
    Value, Visit,
};

pub fn remove_unneeded(func: &mut Function, module: &Module) -> Changed {
    let mut needs = Needs::of(func, module);
    needs.propagate(func);
    let mut changed = Changed::No;
    let mut next = Some(Visit::Block(func.entry()));
    while let Some(visit) = next {
        next = match visit {
            Visit::Block(block) => {
                let data = &mut func[block];
                for list in [&mut data.phis, &mut data.instrs] {
                    let count = list.len();
                    list.retain(|&value| needs.values[value]);
                    changed |= Changed::Instructions.when(list.len() != count);
                }
                func.next_visit(visit)
            }
            Visit::Enter(construct) if !needs.has(construct) => {
                changed = Changed::ControlFlow;
                let after = func.around(construct).last;
                func[after].phis.clear();
                func[after].instrs.retain(|&value| needs.values[value]);
                let block = func.remove(construct);
                func.next_visit(Visit::Block(block))
            }
            _ => func.next_visit(visit),
        };
    }
    changed
}

struct Needs {
    values: SideTable<Value, bool>,
    ifs: SideTable<If, bool>,
    loops: SideTable<Loop, bool>,
    homes: SideTable<Value, Option<Block>>,
    /// The construct that directly holds each block.
    owners: SideTable<Block, Option<Construct>>,
    jumps: SideTable<Loop, Vec<Block>>,
    pending_values: Vec<Value>,
    pending_blocks: Vec<Block>,
}

impl Needs {
    /// Finds what is needed for its own sake.
    fn of(func: &Function, module: &Module) -> Self {
        let mut needs = Self {
            values: func.value_table(false),
            ifs: SideTable::default(),
            loops: SideTable::default(),
            homes: func.value_table(None),
            owners: func.block_table(None),
            jumps: SideTable::default(),
            pending_values: Vec::with_capacity(64),
            pending_blocks: Vec::new(),
        };
        let (mut open, mut loops) = (Vec::new(), Vec::new());
        for visit in func.walk(func.span(Region::Body)) {
            match visit {
                Visit::Block(block) => {
                    needs.owners[block] = open.last().copied();
                    needs.scan(func, module, block, loops.last().copied());
                }
                Visit::Enter(construct) => {
                    open.push(construct);
                    loops.extend(if let Construct::Loop(repeat) = construct { Some(repeat) } else { None });
                }
                Visit::Else(_) => {}
                Visit::Leave(construct) => {
                    open.pop();
                    if let Construct::Loop(repeat) = construct {
                        loops.pop();
                        if !needs.jumps[repeat].iter().any(|&block| func[block].jump == Some(Jump::Break)) {
                            needs.pending_blocks.push(func[repeat].header());
                        }
                    }
                }
            }
        }
        needs
    }

    fn scan(&mut self, func: &Function, module: &Module, block: Block, innermost: Option<Loop>) {
        let mut watches_others = false;
        func[block].phis.iter().for_each(|&phi| self.homes[phi] = Some(block));
        for &value in &func[block].instrs {
            self.homes[value] = Some(block);
            match func.purity(module, value) {
                Purity::Effect => self.need(value),
                Purity::Removable => watches_others |= !reads_private_state(func, value),
                Purity::Pure | Purity::Derivative => {}
            }
        }
        self.pending_blocks.extend(innermost.filter(|_| watches_others).map(|repeat| func[repeat].header()));
        match (func[block].jump, innermost) {
            (Some(Jump::Break | Jump::Continue), Some(repeat)) => self.jumps[repeat].push(block),
            (Some(_), _) => self.pending_blocks.push(block),
            (None, _) => {}
        }
    }

    fn has(&self, construct: Construct) -> bool {
        match construct {
            Construct::If(branch) => self.ifs[branch],
            Construct::Loop(repeat) => self.loops[repeat],
        }
    }

    #[inline]
    fn need(&mut self, value: Value) {
        if !std::mem::replace(&mut self.values[value], true) {
            self.pending_values.push(value);
        }
    }

    /// Notes that it matters whether a block runs.
    #[inline]
    fn need_block(&mut self, func: &Function, block: Block) {
        let Some(construct) = self.owners[block].take() else { return };
        if self.has(construct) {
            return;
        }
        self.pending_blocks.push(func.around(construct).first);
        match construct {
            Construct::If(branch) => {
                self.ifs[branch] = true;
                self.need(func[branch].condition);
            }
            Construct::Loop(repeat) => {
                self.loops[repeat] = true;
                self.pending_blocks.append(&mut self.jumps[repeat]);
            }
        }
    }

    fn propagate(&mut self, func: &Function) {
        loop {
            while let Some(value) = self.pending_values.pop() {
                if let Some(home) = self.homes[value] {
                    self.need_block(func, home);
                }
                for src in func.srcs(value) {
                    self.need(src.value);
                    self.pending_blocks.extend(src.pred);
                }
            }
            let Some(block) = self.pending_blocks.pop() else { return };
            self.need_block(func, block);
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
