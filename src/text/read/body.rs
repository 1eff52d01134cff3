//! Reads a function's body: its blocks, ifs, loops and jumps. Labels, and an empty `else`, may be left out.

use super::fragment::Input;
use super::instr::PhiSource;
use super::legacy::Register;
use super::names::Names;
use super::scan::{Parsed, Scanner, fail, respaced};
use super::{MAX_INSTRUCTIONS, MAX_NESTING, Reader};
use crate::ir::{
    Arm, Block, Construct, Cursor, Deref, Flags, Function, FunctionId, If, Jump, Loop, Modes, Op, Region, Shape,
    SideTable, Site, Src, Swizzle, Value,
};
use crate::text::words::{BRANCH_HINTS, LOOP_HINTS, meaning_of};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Half the length of a typical line, which leaves room for what the passes add.
const BYTES_PER_INSTRUCTION: usize = 40;

/// Where in the text each part of a function came from.
#[derive(Default)]
pub struct Offsets {
    pub instrs: SideTable<Value, u32>,
    conditions: SideTable<If, u32>,
    jumps: SideTable<Block, u32>,
}

impl Offsets {
    pub fn of(&self, site: Site) -> usize {
        (match site {
            Site::Instr(value) => self.instrs[value],
            Site::Condition(branch) => self.conditions[branch],
            Site::Jump(block) => self.jumps[block],
        }) as usize
    }
}

/// The block being read. Its handle is not final until its end shows whether a construct follows.
#[derive(Default)]
pub struct OpenBlock<'t> {
    label: Option<(&'t str, usize)>,
    pub phis: Vec<Value>,
    pub instrs: Vec<Value>,
    jump: Option<(Jump, usize)>,
}

pub struct Body<'r, 't> {
    pub reader: &'r mut Reader<'t>,
    pub function: FunctionId,
    pub func: Function,
    /// Whether the text is a part of a shader, which may use what it does not define.
    pub is_fragment: bool,
    pub names: Names<'t>,
    pub labels: FxHashMap<&'t str, Block>,
    pub is_labelled: SideTable<Block, bool>,
    pub phi_sources: Vec<PhiSource<'t>>,
    pub inputs: IndexMap<Value, Input<'t>, FxBuildHasher>,
    /// The name of each value of a fragment, in order.
    pub definitions: Vec<(&'t str, Value)>,
    /// Each spelling of a `deref_var` met so far.
    pub variable_derefs: FxHashMap<&'t str, Deref>,
    pub registers: FxHashMap<&'t str, Register>,
    /// The registers that a fragment uses and does not declare, and the stores that give them their first values.
    pub implied_registers: Vec<(&'t str, Register)>,
    pub initial_stores: Vec<Value>,
    /// On a line of the old syntax, the lanes written, which an operand without a swizzle reads.
    pub written_lanes: Option<Swizzle>,
    pub writes_register: bool,
    /// The `if` that holds each loop's continue construct.
    pub continues: IndexMap<Loop, If, FxBuildHasher>,
    /// Instructions that are to open the function.
    pub prologue: Vec<Value>,
    pub offsets: Offsets,
    /// The offset of the line being read.
    pub line_start: usize,
    pub open: OpenBlock<'t>,
    /// The open regions, the outermost first.
    regions: Vec<Region>,
    blocks: usize,
    /// Whether the label of the end block, which holds nothing, has been read.
    has_ended: bool,
    /// Where this function's declarations start among the module's.
    first_variable: usize,
}

impl<'r, 't> Body<'r, 't> {
    pub fn new(reader: &'r mut Reader<'t>, function: FunctionId, is_fragment: bool) -> Self {
        let mut func = std::mem::replace(&mut reader.shader.functions[function], Function::new(""));
        func.has_body = true;
        let is_first = reader.size == 0;
        if is_first {
            func.reserve((reader.text.len() / BYTES_PER_INSTRUCTION).min(MAX_INSTRUCTIONS));
        }
        Self {
            first_variable: if is_first { 0 } else { reader.shader.module.globals.len() },
            reader,
            function,
            func,
            is_fragment,
            names: Names::default(),
            labels: FxHashMap::default(),
            is_labelled: SideTable::default(),
            phi_sources: Vec::new(),
            inputs: IndexMap::default(),
            definitions: Vec::new(),
            variable_derefs: FxHashMap::default(),
            registers: FxHashMap::default(),
            implied_registers: Vec::new(),
            initial_stores: Vec::new(),
            written_lanes: None,
            writes_register: false,
            continues: IndexMap::default(),
            prologue: Vec::new(),
            offsets: Offsets::default(),
            line_start: 0,
            open: OpenBlock::default(),
            regions: vec![Region::Body],
            blocks: 0,
            has_ended: false,
        }
    }

    /// Reads up to the brace that closes `opening`, the `impl` line.
    pub fn read_braced(mut self, opening: Scanner, lines: &mut impl Iterator<Item = Scanner<'t>>) -> Parsed<()> {
        self.line_start = opening.offset();
        for mut line in lines {
            if self.regions.len() == 1 && line.eat("}") {
                line.finish()?;
                return self.finish();
            }
            self.line(line)?;
        }
        fail(self.line_start, format!("the dump is cut short: `impl {}` never ends", self.func.name))
    }

    /// Reads code that has no `impl` around it.
    pub fn read_bare(mut self, lines: impl Iterator<Item = Scanner<'t>>) -> Parsed<()> {
        let mut lines = lines.filter(|&line| !{ line }.is_done()).peekable();
        while let Some(line) = lines.next() {
            // A pasted fragment often ends with the brace of what it was cut from.
            if !(self.regions.len() == 1 && line.rest() == "}" && lines.peek().is_none()) {
                self.line(line)?;
            }
        }
        if self.regions.len() > 1 {
            return fail(self.line_start, "the text is cut short: an `if` or `loop` lacks its `}`");
        }
        self.finish()
    }

    #[inline]
    fn line(&mut self, mut line: Scanner<'t>) -> Parsed<()> {
        if line.is_done() {
            return Ok(());
        }
        self.line_start = line.offset();
        if self.size() > MAX_INSTRUCTIONS {
            return fail(self.line_start, format!("the shader is over the limit of {MAX_INSTRUCTIONS} instructions"));
        }
        if matches!(line.peek(), Some(b'0'..=b'9' | b'@')) {
            return self.instruction(line);
        }
        line.skip_divergence();
        if line.eat("}") {
            return self.close(line);
        }
        let start = line;
        match line.word() {
            "block" => self.label(line),
            "if" => self.open_if(line),
            "else" => fail(start.offset(), "`else` belongs on the line of the `}` before it"),
            "loop" => self.open_loop(line),
            "decl_var" => self.reader.declare_variable(line, Modes::FUNCTION_TEMP),
            "preamble" => {
                self.func.preamble = Some(line.token().into());
                line.finish()
            }
            "goto" => fail(start.offset(), "unstructured control flow is not supported; dump the shader earlier"),
            word => match Jump::ALL.into_iter().find(|jump| jump.name() == word) {
                Some(jump) => {
                    self.check_open()?;
                    self.open.jump = Some((jump, self.line_start));
                    line.finish()
                }
                None => self.instruction(start),
            },
        }
    }

    fn size(&self) -> usize {
        self.reader.size + self.func.value_count() + self.blocks
    }

    /// Fails unless the block being read can take another instruction.
    #[inline]
    pub fn check_open(&self) -> Parsed<()> {
        match self.open.jump {
            _ if self.has_ended => fail(self.line_start, "two blocks in a row: an `if` or `loop` must part them"),
            Some((jump, _)) => fail(self.line_start, format!("nothing can follow `{}` in its block", jump.name())),
            None => Ok(()),
        }
    }

    /// Makes an instruction that belongs to the line being read, but to no block yet.
    #[inline]
    pub fn create(&mut self, op: Op, shape: Shape, flags: Flags, srcs: &[Src]) -> Value {
        let value = self.func.create(op, shape, flags, srcs);
        self.offsets.instrs[value] = self.line_start as u32;
        value
    }

    /// Appends an instruction to the block being read.
    #[inline]
    pub fn emit(&mut self, op: Op, shape: Shape, flags: Flags, srcs: &[Src]) -> Value {
        let value = self.create(op, shape, flags, srcs);
        self.open.instrs.push(value);
        value
    }

    fn label(&mut self, mut line: Scanner<'t>) -> Parsed<()> {
        let (offset, label) = (line.offset(), line.word());
        line.expect(":")?;
        if self.open.label.is_none() {
            self.open.label = Some((label, offset));
        } else if self.regions.len() > 1 || std::mem::replace(&mut self.has_ended, true) {
            return fail(offset, "two blocks in a row: an `if` or `loop` must part them");
        }
        line.finish()
    }

    /// The handle of the last block of the innermost open region.
    fn last_block(&self) -> Block {
        self.func.span(self.regions[self.regions.len() - 1]).last
    }

    fn end_block(&mut self, block: Block) -> Parsed<()> {
        self.blocks += 1;
        let data = &mut self.func[block];
        // Copies are no larger than they need be, and leave the buffers for the next block.
        data.phis = self.open.phis.to_vec();
        data.instrs = self.open.instrs.to_vec();
        self.open.phis.clear();
        self.open.instrs.clear();
        if let Some((jump, offset)) = self.open.jump.take() {
            data.jump = Some(jump);
            self.offsets.jumps[block] = offset as u32;
        }
        self.is_labelled[block] = self.open.label.is_some();
        match self.open.label.take() {
            Some((label, offset)) if self.labels.insert(label, block).is_some() => {
                fail(offset, format!("two blocks are called `{label}`"))
            }
            _ => Ok(()),
        }
    }

    fn open_if(&mut self, mut line: Scanner<'t>) -> Parsed<()> {
        let condition = self.operand(&mut line)?;
        let branch = self.func.insert_if(Cursor::start_of(self.last_block()), condition);
        self.func[branch].hint = meaning_of(&BRANCH_HINTS, &opening_brace(line)?).unwrap_or_default();
        self.offsets.conditions[branch] = self.line_start as u32;
        self.enter(Construct::If(branch), Region::Arm(branch, Arm::Then))
    }

    fn open_loop(&mut self, line: Scanner) -> Parsed<()> {
        let repeat = self.func.insert_loop(Cursor::start_of(self.last_block()));
        self.func[repeat].hint = meaning_of(&LOOP_HINTS, &opening_brace(line)?).unwrap_or_default();
        self.enter(Construct::Loop(repeat), Region::Loop(repeat))?;
        if self.reader.loops_with_continue.contains(&self.line_start) {
            let branch = self.prepare_continue(repeat);
            self.continues.insert(repeat, branch);
        }
        Ok(())
    }

    fn enter(&mut self, construct: Construct, region: Region) -> Parsed<()> {
        if self.has_ended {
            return self.check_open();
        }
        if self.regions.len() > MAX_NESTING {
            return fail(self.line_start, format!("ifs and loops nest deeper than the limit of {MAX_NESTING}"));
        }
        self.regions.push(region);
        self.end_block(self.func.around(construct).first)
    }

    /// Reads what follows a `}`.
    fn close(&mut self, mut line: Scanner) -> Parsed<()> {
        if self.regions.len() == 1 {
            return fail(self.line_start, "this `}` closes nothing");
        }
        self.end_block(self.last_block())?;
        let next = match self.regions.pop() {
            Some(Region::Arm(branch, Arm::Then)) if line.eat_word("else") => Some(Region::Arm(branch, Arm::Else)),
            Some(Region::Loop(repeat)) if line.eat_word("continue") => {
                self.continues.get(&repeat).map(|&branch| Region::Arm(branch, Arm::Then))
            }
            _ => None,
        };
        if let Some(region) = next {
            self.regions.push(region);
            line.expect("{")?;
        }
        line.finish()
    }

    fn finish(mut self) -> Parsed<()> {
        self.end_block(self.last_block())?;
        self.link_phis()?;
        self.lower_continue_phis();
        if self.is_fragment {
            self.load_inputs()?;
        }
        let entry = self.func.entry();
        self.func[entry].instrs.splice(0..0, self.prologue.drain(..).chain(self.initial_stores.drain(..)));
        if !self.continues.is_empty() {
            self.repair_continues()?;
        }
        if self.is_fragment {
            self.store_results();
        }
        self.reader.size = self.size();
        let module = &mut self.reader.shader.module;
        let is_local = |var: &mut _| module.variables[*var].mode == Modes::FUNCTION_TEMP;
        self.func.locals = module.globals.extract_if(self.first_variable.., is_local).collect();
        for &var in &self.func.locals {
            self.reader.variables.remove(&*module.variables[var].name);
        }
        self.reader.shader.functions[self.function] = self.func;
        self.reader.offsets.insert(self.function, self.offsets);
        Ok(())
    }
}

/// Reads the end of an `if` or `loop` line, and gives the hint that its comment holds.
fn opening_brace(mut line: Scanner) -> Parsed<String> {
    let mut hint = line.block_comment().unwrap_or_default();
    if line.eat("//") {
        hint = line.through(b'{')?;
    } else {
        line.expect("{")?;
        if line.eat("//") {
            hint = line.all();
        }
    }
    line.finish()?;
    Ok(respaced(hint))
}
