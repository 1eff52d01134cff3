//! Keeps analyses from one pass to the next.

use crate::ir::{Cfg, Changed, Function};
use std::rc::Rc;

/// The cached analyses of one function. Each is computed when it is first asked for.
#[derive(Debug, Default)]
pub struct Analyses {
    cfg: Option<Rc<Cfg>>,
}

impl Analyses {
    pub fn cfg(&mut self, func: &Function) -> Rc<Cfg> {
        self.cfg.get_or_insert_with(|| Rc::new(Cfg::new(func))).clone()
    }

    /// Drops what a change made stale. The scheduler calls it with each pass's result.
    pub fn invalidate(&mut self, changed: Changed) {
        if changed == Changed::ControlFlow {
            self.cfg = None;
        }
    }

    /// Whether what is cached still describes the function. `--validate` checks each pass's claim with it.
    pub fn are_current(&self, func: &Function) -> bool {
        self.cfg.as_ref().is_none_or(|cached| {
            let fresh = Cfg::new(func);
            cached.order() == fresh.order()
                && fresh.order().iter().all(|&block| cached.succs(block) == fresh.succs(block))
        })
    }
}
