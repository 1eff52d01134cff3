//! Keeps analyses from one pass to the next.

use super::Liveness;
use super::memory::Accesses;
use crate::ir::{Cfg, Changed, Function, Module};
use std::rc::Rc;

/// The cached analyses of one function. Each is computed when it is first asked for.
#[derive(Debug, Default)]
pub struct Analyses {
    cfg: Option<Rc<Cfg>>,
    liveness: Option<Rc<Liveness>>,
    accesses: Option<Rc<Accesses>>,
}

impl Analyses {
    pub fn cfg(&mut self, func: &Function) -> Rc<Cfg> {
        self.cfg.get_or_insert_with(|| Rc::new(Cfg::new(func))).clone()
    }

    pub fn liveness(&mut self, func: &Function) -> Rc<Liveness> {
        let cfg = self.cfg(func);
        self.liveness.get_or_insert_with(|| Rc::new(Liveness::new(func, &cfg))).clone()
    }

    pub fn accesses(&mut self, func: &Function, module: &Module) -> Rc<Accesses> {
        self.accesses.get_or_insert_with(|| Rc::new(Accesses::new(func, module))).clone()
    }

    /// Drops what a change made stale. The scheduler calls it with each pass's result.
    pub fn invalidate(&mut self, changed: Changed) {
        if changed.any() {
            (self.liveness, self.accesses) = (None, None);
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
        self.accesses.as_ref().is_none_or(|cached| outline(cached) == outline(&Accesses::new(func, module)))
            && self.cfg.as_ref().is_none_or(|cached| {
                let fresh = Cfg::new(func);
                cached.order() == fresh.order()
                    && fresh.order().iter().all(|&block| cached.succs(block) == fresh.succs(block))
                    && self.liveness.as_ref().is_none_or(|liveness| liveness.is_current(func, &fresh))
            })
    }
}
