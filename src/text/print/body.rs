//! Prints a function's blocks, ifs and loops.

use super::deref::Chain;
use super::usage::{self, Usage};
use super::{Notes, Output, value_numbers};
use crate::ir::{Block, Cfg, Construct, Function, Region, Shader, SideTable, Value, Var, Visit};
use crate::text::words::{BRANCH_HINTS, LOOP_HINTS, word_for};
use std::borrow::Cow;

const INDENT: usize = 4;

/// Indentation grows with depth times length, so it stops deepening where it could fill this many bytes.
const INDENTATION_BUDGET: usize = 32 << 20;

/// The depth up to which indentation is kept whatever it costs. Real shaders nest less.
const ALWAYS_INDENTED: usize = 32;

pub struct Printer<'a> {
    pub out: Output,
    pub shader: &'a Shader,
    pub func: &'a Function,
    pub cfg: Cfg,
    pub variable_names: &'a SideTable<Var, Cow<'a, str>>,
    pub notes: Option<&'a Notes>,
    pub numbers: SideTable<Value, u32>,
    /// The width of the column of value numbers.
    pub number_width: usize,
    pub usage: SideTable<Value, Usage>,
    pub chains: SideTable<Value, Chain>,
}

pub fn print(
    out: Output,
    shader: &Shader,
    func: &Function,
    variable_names: &SideTable<Var, Cow<str>>,
    notes: Option<&Notes>,
) -> Output {
    let (numbers, count) = value_numbers(func);
    let mut printer = Printer {
        out,
        shader,
        func,
        cfg: Cfg::new(func),
        variable_names,
        notes,
        numbers,
        number_width: digits(count),
        usage: usage::gather(&shader.module, func),
        chains: func.value_table(Chain::default()),
    };
    let lines = count as usize + 3 * printer.cfg.order().len();
    printer.body((INDENTATION_BUDGET / INDENT / lines).max(ALWAYS_INDENTED));
    printer.out
}

#[inline]
pub fn digits(number: u32) -> usize {
    number.checked_ilog10().unwrap_or(0) as usize + 1
}

impl Printer<'_> {
    fn body(&mut self, deepest_indent: usize) {
        let func = self.func;
        let indent = |depth: usize| INDENT * depth.min(deepest_indent);
        let mut depth = 1;
        for visit in func.walk(func.span(Region::Body)) {
            match visit {
                Visit::Block(block) => self.block(block, indent(depth)),
                Visit::Enter(construct) => {
                    self.out.spaces(indent(depth));
                    self.opening(construct);
                    depth += 1;
                }
                Visit::Else(_) => _ = self.out.spaces(indent(depth - 1)).text("} else {\n"),
                Visit::Leave(_) => {
                    depth -= 1;
                    self.out.spaces(indent(depth)).text("}\n");
                }
            }
        }
        self.out.text("    block b").number(self.cfg.order().len()).text(":\n");
    }

    fn opening(&mut self, construct: Construct) {
        match construct {
            Construct::If(branch) => {
                self.out.text("if ");
                self.source(self.func[branch].condition, None);
                if let Some(hint) = word_for(&BRANCH_HINTS, self.func[branch].hint) {
                    self.out.text("  // ").text(hint);
                }
            }
            Construct::Loop(repeat) => {
                self.out.text("loop");
                if let Some(hint) = word_for(&LOOP_HINTS, self.func[repeat].hint) {
                    self.out.text("  // ").text(hint);
                }
            }
        }
        self.out.text(" {\n");
    }

    fn block(&mut self, block: Block, indent: usize) {
        let (func, position) = (self.func, self.cfg.position(block));
        self.out.spaces(indent).text("block b").number(position).text(":");
        if func[block].is_empty() && self.notes.is_none() {
            self.out.text("  // preds:");
            self.predecessors(block);
            self.out.text(", succs:");
            return self.successors(block);
        }
        // What has no result lines up with the opcodes of what has.
        let has_results = func[block].values().any(|value| func[value].has_result());
        let margin = if has_results { "32x4  % = ".len() + self.number_width } else { 0 };
        self.out.spaces(margin.saturating_sub("block b:".len() + digits(position as u32))).text("// preds:");
        self.predecessors(block);
        self.out.text("\n");
        self.note(indent + margin, |notes| &notes.block_start[block]);
        for value in func[block].values() {
            self.out.spaces(if func[value].has_result() { indent } else { indent + margin });
            self.instruction(value);
            if let Some(note) = self.notes.map(|notes| &notes.instruction[value]).filter(|note| !note.is_empty()) {
                self.out.0.pop();
                self.out.text("  // ").text(note).text("\n");
            }
        }
        if let Some(jump) = func[block].jump {
            self.out.spaces(indent + margin).text(jump.name()).text("\n");
        }
        self.note(indent + margin, |notes| &notes.block_end[block]);
        self.out.spaces(indent + margin).text("// succs:");
        self.successors(block);
    }

    fn note(&mut self, indent: usize, pick: impl Fn(&Notes) -> &String) {
        if let Some(note) = self.notes.map(pick).filter(|note| !note.is_empty()) {
            self.out.spaces(indent).text("// ").text(note).text("\n");
        }
    }

    fn predecessors(&mut self, block: Block) {
        for &pred in self.cfg.preds(block) {
            self.out.text(" b").number(self.cfg.position(pred));
        }
    }

    fn successors(&mut self, block: Block) {
        for &succ in self.cfg.succs(block) {
            self.out.text(" b").number(self.cfg.position(succ));
        }
        if self.cfg.succs(block).is_empty() {
            self.out.text(" b").number(self.cfg.order().len());
        }
        self.out.text("\n");
    }
}
