//! Lowers `loop { A } continue { B }`, which the IR lacks, to `loop { if again { B }; again = true; A }`.
//!
//! The phis that open A and B lose their predecessors, so they go through registers.

use super::body::Body;
use super::scan::{self, Parsed, fail};
use crate::ir::{Arm, Cfg, Construct, Cursor, Flags, If, Loop, Op, Shape, repair_ssa};
use rustc_hash::FxHashSet;

/// The offset of each `loop` line whose loop has a continue construct.
pub fn find_loops(text: &str) -> FxHashSet<usize> {
    let (mut open, mut found) = (Vec::new(), FxHashSet::default());
    let is_construct = |at: usize| text[at + "continue".len()..].trim_ascii_start().starts_with('{');
    if !memchr::memmem::find_iter(text.as_bytes(), "continue").any(is_construct) {
        return found;
    }
    for mut line in scan::lines(text) {
        let (is_blank, start) = (line.is_done(), line.offset());
        line.skip_divergence();
        if line.eat("}") {
            match line.word() {
                "continue" => found.extend(open.last()),
                "else" => {}
                _ => _ = open.pop(),
            }
        } else if !is_blank && matches!(line.word(), "if" | "loop") {
            open.push(start);
        }
    }
    found
}

impl Body<'_, '_> {
    /// Opens a loop's body with the `if` that its continue construct will be read into.
    pub fn prepare_continue(&mut self, repeat: Loop) -> If {
        let again = self.new_register(Shape::BOOL, 0);
        let [no, yes] = [0, 1].map(|truth| self.create(Op::Const(truth), Shape::BOOL, Flags::empty(), &[]));
        let reset = [no, self.register_store(again, no, 1)];
        let before = self.func.around(Construct::Loop(repeat)).first;
        self.func[before].instrs.extend(reset);

        let (load, srcs) = self.register_load(again);
        let condition = self.create(load, Shape::BOOL, Flags::empty(), &srcs);
        let set = self.register_store(again, yes, 1);
        let branch = self.func.insert_if(Cursor::start_of(self.func[repeat].header()), condition);
        let header = self.func[repeat].header();
        self.func[header].instrs = vec![condition, yes, set];
        branch
    }

    pub fn lower_continue_phis(&mut self) {
        for branch in self.continues.values().copied().collect::<Vec<_>>() {
            for block in [self.func[branch].arm(Arm::Then).first, self.func[branch].after()] {
                let phis = std::mem::take(&mut self.func[block].phis);
                for &phi in &phis {
                    self.line_start = self.offsets.instrs[phi] as usize;
                    let register = self.new_register(self.func[phi].shape, 0);
                    for (value, pred) in
                        self.func.srcs(phi).iter().filter_map(|src| Some((src.value, src.pred?))).collect::<Vec<_>>()
                    {
                        let store = self.register_store(register, value, u16::MAX);
                        self.func[pred].instrs.push(store);
                    }
                    let (load, srcs) = self.register_load(register);
                    self.func.redefine(phi, load, Flags::empty(), &srcs);
                }
                self.func[block].instrs.splice(0..0, phis);
            }
        }
    }

    /// Carries what A defines round the loop to its uses in B.
    pub fn repair_continues(&mut self) -> Parsed<()> {
        let cfg = Cfg::new(&self.func);
        for block in self.func.blocks() {
            let names_preds = |&phi: &_| {
                self.func.srcs(phi).iter().all(|src| src.pred.is_some_and(|pred| cfg.succs(pred).contains(&block)))
            };
            if let Some(&phi) = self.func[block].phis.iter().find(|phi| !names_preds(phi)) {
                return fail(self.offsets.instrs[phi] as usize, "a source comes from a block that is no predecessor");
            }
        }
        let _ = repair_ssa(&mut self.func);
        Ok(())
    }
}
