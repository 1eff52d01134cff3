//! Keeps analyses from one pass to the next.

use super::Liveness;
use super::intrinsics::intrinsics;
use super::memory::Accesses;
use crate::ir::{Block, Cfg, Changed, Function, Module, Op, SideTable, Value};
use std::rc::Rc;

/// The cached analyses of one function. Each is computed when it is first asked for.
#[derive(Debug, Default)]
pub struct Analyses {
    cfg: Option<Rc<Cfg>>,
    liveness: Option<Rc<Liveness>>,
    intrinsics: Option<Rc<Vec<(Block, Value)>>>,
    accesses: Option<Rc<Accesses>>,
    /// How often each value is used, left by a step that has just removed every unused instruction but for phis.
    pub swept: Option<SideTable<Value, u32>>,
    is_declared_current: bool,
}

impl Analyses {
    pub fn cfg(&mut self, func: &Function) -> Rc<Cfg> {
        self.cfg.get_or_insert_with(|| Rc::new(Cfg::new(func))).clone()
    }

    pub fn liveness(&mut self, func: &Function) -> Rc<Liveness> {
        let cfg = self.cfg(func);
        self.liveness.get_or_insert_with(|| Rc::new(Liveness::new(func, &cfg))).clone()
    }

    /// The intrinsics, texture instructions, calls and unknown instructions in text order, each with its block.
    pub fn intrinsics(&mut self, func: &Function) -> Rc<Vec<(Block, Value)>> {
        let cfg = self.cfg(func);
        self.intrinsics.get_or_insert_with(|| Rc::new(intrinsics(func, &cfg))).clone()
    }

    pub fn accesses(&mut self, func: &Function, module: &Module) -> Rc<Accesses> {
        let (cfg, intrinsics) = (self.cfg(func), self.intrinsics(func));
        self.accesses.get_or_insert_with(|| Rc::new(Accesses::new(func, module, &cfg, &intrinsics))).clone()
    }

    /// Says that the step which is about to end has kept the cache up to date itself.
    pub fn declare_current(&mut self) {
        self.is_declared_current = true;
    }

    /// The scheduler calls this with each step's result.
    pub fn end_step(&mut self, changed: Changed) {
        if !std::mem::take(&mut self.is_declared_current) {
            self.invalidate(changed);
        }
    }

    /// Drops what a change made stale.
    pub fn invalidate(&mut self, changed: Changed) {
        if changed.any() {
            (self.liveness, self.intrinsics, self.accesses, self.swept) = (None, None, None, None);
        }
        if changed == Changed::ControlFlow {
            self.cfg = None;
        }
    }

    /// Whether what is cached still describes the function. `--validate` checks each pass's claim with it.
    pub fn are_current(&self, func: &Function, module: &Module) -> bool {
        let outline = |accesses: &Accesses| -> Vec<_> {
            let in_order = func.blocks().flat_map(|block| &accesses.all()[accesses.in_block(block)]);
            in_order.map(|access| (access.instr, access.kind, access.writes.lanes())).collect()
        };
        let is_swept = |cached: &SideTable<Value, u32>| {
            let (uses, is_phi) = (func.use_counts(), |value: Value| func[value].op == Op::Phi);
            func.values()
                .all(|it| cached[it] == uses[it] && (uses[it] > 0 || is_phi(it) || func.has_effect(module, it)))
        };
        let mut anew = Self::default();
        self.swept.as_ref().is_none_or(is_swept)
            && self.intrinsics.as_ref().is_none_or(|cached| *cached == anew.intrinsics(func))
            && self.accesses.as_ref().is_none_or(|cached| outline(cached) == outline(&anew.accesses(func, module)))
            && self.cfg.as_ref().is_none_or(|cached| {
                let fresh = anew.cfg(func);
                cached.order() == fresh.order()
                    && fresh.order().iter().all(|&block| cached.succs(block) == fresh.succs(block))
                    && self.liveness.as_ref().is_none_or(|liveness| liveness.is_current(func, &fresh))
            })
    }
}
