//! Checks the rules of NIR: here those of structure and dominance, in `operands.rs` those of sizes and types.

mod operands;

use super::{Block, Cfg, Function, FunctionId, Handle, If, Jump, Op, Shader, SideTable, Value, Var};
use operands::Operands;

/// Where in a function a rule is broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Instr(Value),
    Condition(If),
    Jump(Block),
}

/// The first broken rule of a shader.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{whereabouts}: {problem}")]
pub struct Invalid {
    pub function: FunctionId,
    pub site: Site,
    pub problem: String,
    /// The site in words, with the numbers that printing the shader would give.
    whereabouts: String,
}

pub fn validate(shader: &Shader) -> Result<(), Invalid> {
    let mut in_scope = SideTable::filled(shader.module.variables.len(), false);
    shader.module.globals.iter().for_each(|&var| in_scope[var] = true);
    for (function, func) in shader.bodies() {
        func.locals.iter().for_each(|&var| in_scope[var] = true);
        let mut checker = Checker { shader, func, cfg: Cfg::new(func), homes: func.value_table(None) };
        checker.check(&in_scope).map_err(|(site, problem)| Invalid {
            function,
            site,
            problem,
            whereabouts: checker.describe(site),
        })?;
        func.locals.iter().for_each(|&var| in_scope[var] = false);
    }
    Ok(())
}

type Check = Result<(), String>;

/// Fails a [`Check`] with a message unless a condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
use require;

struct Checker<'a> {
    shader: &'a Shader,
    func: &'a Function,
    cfg: Cfg,
    /// The block of each instruction seen so far.
    homes: SideTable<Value, Option<Block>>,
}

impl Checker<'_> {
    fn check(&mut self, in_scope: &SideTable<Var, bool>) -> Result<(), (Site, String)> {
        let func = self.func;
        let operands = Operands { shader: self.shader, func, in_scope };
        for block in func.blocks() {
            for &phi in &func[block].phis {
                self.place(phi, block).map_err(|problem| (Site::Instr(phi), problem))?;
            }
            for &value in &func[block].instrs {
                self.check_sources(value, block)
                    .and_then(|()| operands.check(value))
                    .and_then(|()| self.place(value, block))
                    .map_err(|problem| (Site::Instr(value), problem))?;
            }
            if let Some(jump @ (Jump::Break | Jump::Continue)) = func[block].jump
                && self.cfg.innermost_loop(block).is_none()
            {
                return Err((Site::Jump(block), format!("`{}` outside a loop", jump.name())));
            }
            if let Some(branch) = func.if_after(block) {
                self.check_condition(branch, block).map_err(|problem| (Site::Condition(branch), problem))?;
            }
        }
        let mut last_named_by = func.block_table(None);
        for &block in self.cfg.order() {
            for &phi in &func[block].phis {
                self.check_phi(phi, block, &mut last_named_by).map_err(|problem| (Site::Instr(phi), problem))?;
            }
        }
        Ok(())
    }

    #[inline]
    fn place(&mut self, value: Value, block: Block) -> Check {
        require!(self.homes[value].replace(block).is_none(), "the instruction stands in two places");
        Ok(())
    }

    /// Whether a value can be read at this point of the walk, in `block`.
    #[inline]
    fn is_available(&self, value: Value, block: Block) -> bool {
        self.homes[value].is_some_and(|home| home == block || self.cfg.dominates(home, block))
            && self.func[value].has_result()
    }

    #[cold]
    fn why_unavailable(&self, value: Value) -> &'static str {
        if !self.func.values().any(|placed| placed == value) {
            "is a deleted instruction"
        } else if self.func[value].has_result() {
            "does not dominate this use: some path gets here without passing its definition"
        } else {
            "has no result"
        }
    }

    #[inline]
    fn check_sources(&self, value: Value, block: Block) -> Check {
        for (src, number) in self.func.srcs(value).iter().zip(1..) {
            require!(self.is_available(src.value, block), "source {number} {}", self.why_unavailable(src.value));
            require!(src.pred.is_none(), "source {number} names a predecessor, as only a phi's may");
        }
        Ok(())
    }

    fn check_condition(&self, branch: If, block: Block) -> Check {
        let condition = self.func[branch].condition;
        require!(self.is_available(condition, block), "the condition {}", self.why_unavailable(condition));
        require!(operands::is_boolean(self.func[condition].shape), "the condition must be one boolean");
        Ok(())
    }

    fn check_phi(&self, phi: Value, block: Block, last_named_by: &mut SideTable<Block, Option<Value>>) -> Check {
        let (instr, srcs) = (&self.func[phi], self.func.srcs(phi));
        require!(instr.op == Op::Phi, "only phis may stand among a block's phis");
        operands::check_shape(instr.shape)?;
        let preds = self.cfg.preds(block).len();
        require!(srcs.len() == preds, "the phi has {} sources, but its block has {preds} predecessors", srcs.len());
        for (src, number) in srcs.iter().zip(1..) {
            let Some(pred) = src.pred.filter(|&pred| self.cfg.succs(pred).contains(&block)) else {
                return Err(format!("source {number} comes from a block that is no predecessor of the phi's"));
            };
            require!(last_named_by[pred].replace(phi) != Some(phi), "source {number} repeats a predecessor");
            require!(self.is_available(src.value, pred), "source {number} {}", self.why_unavailable(src.value));
            require!(self.func[src.value].shape == instr.shape, "source {number} differs in size from the phi");
        }
        Ok(())
    }

    fn describe(&self, site: Site) -> String {
        let func = self.func;
        let label = |block| format!("block b{}", self.cfg.position(block));
        let place = match site {
            Site::Condition(branch) => format!("the `if` after {}", label(func[branch].before())),
            Site::Jump(block) => format!("the end of {}", label(block)),
            Site::Instr(value) => {
                let block = func.def_blocks()[value].map_or_else(String::new, label);
                let mut results = func.values().filter(|&other| func[other].has_result());
                match results.position(|other| other == value) {
                    Some(number) => format!("%{number} ({:?}) in {block}", func[value].op),
                    None => format!("{:?} in {block}", func[value].op),
                }
            }
        };
        format!("{place} of `{}`", func.name)
    }
}

/// Whether a handle names an entry of a table of `len` entries.
fn is_within(handle: impl Handle, len: usize) -> bool {
    handle.index() < len
}
