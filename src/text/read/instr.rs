//! Reads an instruction's result and operands, and phis, textures and calls.

use super::Call;
use super::body::Body;
use super::scan::{Parsed, Scanner, fail, is_word_byte, respaced, without_comment};
use crate::ir::{Block, Cfg, Flags, Op, Shape, Src, Tex, Value};
use crate::text::words::{BASE_TYPES, meaning_of};
use smallvec::SmallVec;

pub type Sources = SmallVec<Src, 4>;

/// More than there are kinds of texture source.
pub const MAX_TEXTURE_SOURCES: usize = 64;

/// A value as a line mentions it.
#[derive(Clone, Copy)]
pub struct Mention<'t> {
    pub name: &'t str,
    pub offset: usize,
    /// The lanes shown beside a constant, as in `%3 (0x1)`.
    pub constant: Option<Scanner<'t>>,
}

/// A source of a phi, whose block and value may come further down.
pub struct PhiSource<'t> {
    phi: Value,
    label: &'t str,
    value: Mention<'t>,
}

impl<'t> Scanner<'t> {
    /// Such as `32` or `16x4`.
    #[inline]
    pub fn shape(&mut self) -> Parsed<Shape> {
        let start = *self;
        let bits = if self.eat_adjacent("32") { 32 } else { self.number("a bit size")? };
        let lanes = if self.eat_adjacent("x") { self.number("a number of lanes")? } else { 1 };
        start.possible_shape(bits, lanes)
    }

    #[inline]
    pub fn possible_shape(&self, bits: u8, lanes: u8) -> Parsed<Shape> {
        let is_possible = matches!(bits, 1 | 8 | 16 | 32 | 64) && matches!(lanes, 1..=5 | 8 | 16);
        if is_possible { Ok(Shape::new(bits, lanes)) } else { self.expected("a size such as `1`, `32` or `16x4`") }
    }

    #[inline(always)]
    pub fn value_name(&mut self) -> Parsed<&'t str> {
        let start = *self;
        let name = if self.eat("%") || self.eat_old_sigil() { self.word() } else { "" };
        if name.is_empty() { start.expected("a value such as `%1`") } else { Ok(name) }
    }

    #[cold]
    fn eat_old_sigil(&mut self) -> bool {
        self.block_comment();
        self.eat("ssa_")
    }

    /// Whether a value's name comes next.
    pub fn is_at_value(mut self) -> bool {
        self.value_name().is_ok()
    }

    /// Whether a value or a register comes next.
    pub fn is_at_operand(mut self) -> bool {
        self.block_comment();
        self.is_at_register() || self.eat("%") || self.eat_old_sigil()
    }

    #[inline]
    fn inline_constant(&mut self) -> Parsed<Option<Self>> {
        let mut inside = *self;
        let is_constant = inside.eat("(")
            && match inside.peek() {
                Some(b'0'..=b'9' | b'-' | b'+') => true,
                _ => matches!({ inside }.word(), "true" | "false" | "inf" | "nan"),
            };
        if is_constant {
            self.through(b')')?;
        }
        Ok(is_constant.then_some(inside))
    }
}

impl<'t> Body<'_, 't> {
    #[inline]
    pub fn instruction(&mut self, mut line: Scanner<'t>) -> Parsed<()> {
        self.check_open()?;
        if line.eat("@") {
            return self.intrinsic(line, Shape::NONE).map(drop);
        }
        if !line.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            return if line.eat_word("call") { self.call(line) } else { self.old_instruction(line) };
        }
        let shape = line.shape()?;
        self.definition(line, shape)
    }

    /// Reads what follows a result's size.
    #[inline]
    pub fn definition(&mut self, mut line: Scanner<'t>, shape: Shape) -> Parsed<()> {
        let (offset, name) = (line.offset(), line.value_name()?);
        let debug_name = line.eat_adjacent(".").then(|| line.take_while(|byte| byte != b'=').trim_ascii_end());
        line.expect("=")?;
        let value = self.operation(line, shape)?;
        if let Some(debug_name) = debug_name {
            self.names.debug_names.insert(value, debug_name);
        }
        if self.is_fragment {
            self.definitions.push((name, value));
        }
        match self.names.define(name, value) {
            Some(earlier) => match self.inputs.get(&earlier) {
                Some(input) => fail(input.first.offset, format!("`%{name}` is used before its definition")),
                None => fail(offset, format!("`%{name}` is defined twice")),
            },
            None => Ok(()),
        }
    }

    /// Reads what follows the `=`.
    #[inline]
    pub fn operation(&mut self, mut line: Scanner<'t>, shape: Shape) -> Parsed<Value> {
        if line.eat("@") {
            return self.intrinsic(line, shape);
        }
        if line.eat("(") {
            return self.texture(line, shape);
        }
        match line.word() {
            "" => line.expected("an opcode"),
            "deref_var" => self.deref_variable(line, shape),
            "deref_struct" => self.deref_member(line, shape),
            "deref_array" => self.deref_index(line, shape, false),
            "deref_ptr_as_array" => self.deref_index(line, shape, true),
            "deref_cast" => self.deref_cast(line, shape),
            "load_const" => {
                let op = self.constant(&mut line, shape)?;
                Ok(self.emit(op, shape, Flags::empty(), &[]))
            }
            "undefined" | "undef" => line.finish().map(|()| self.emit(Op::Undef, shape, Flags::empty(), &[])),
            "intrinsic" => self.old_intrinsic(line, shape),
            "phi" => self.phi(line, shape),
            name => self.alu(name, line, shape),
        }
    }

    /// Reads a value that is defined already or, in a fragment, nowhere.
    #[inline]
    pub fn operand(&mut self, line: &mut Scanner<'t>) -> Parsed<Value> {
        if line.peek() != Some(b'%') {
            line.block_comment();
            if line.is_at_register() {
                return self.read_register(line);
            }
        }
        let (offset, name) = (line.offset(), line.value_name()?);
        let Some(value) = self.names.get(name) else {
            return self.input(Mention { name, offset, constant: line.inline_constant()? });
        };
        self.skip_annotations(line, value).map(|()| value)
    }

    /// Passes over the debug name and the constant that may follow a use of a value.
    #[inline]
    pub fn skip_annotations(&self, line: &mut Scanner<'t>, value: Value) -> Parsed<()> {
        if !self.names.debug_names.is_empty()
            && let Some(debug_name) = self.names.debug_names.get(&value)
        {
            let mut after = *line;
            if after.eat_adjacent(".") && after.eat_word(debug_name) {
                *line = after;
            }
        }
        line.inline_constant().map(drop)
    }

    fn phi(&mut self, mut line: Scanner<'t>, shape: Shape) -> Parsed<Value> {
        if !self.open.instrs.is_empty() {
            return fail(self.line_start, "a phi must come before the other instructions of its block");
        }
        let phi = self.create(Op::Phi, shape, Flags::empty(), &[]);
        self.open.phis.push(phi);
        while !line.is_done() {
            let label = if line.peek() == Some(b'%') { "" } else { line.through(b':')?.trim_ascii_end() };
            let (offset, name) = (line.offset(), line.value_name()?);
            if line.eat_adjacent(".") {
                line.take_while(|byte| !b" \t,".contains(&byte));
            }
            let value = Mention { name, offset, constant: line.inline_constant()? };
            self.phi_sources.push(PhiSource { phi, label, value });
            if !line.eat(",") {
                break;
            }
        }
        line.finish().map(|()| phi)
    }

    /// Gives the phis their sources, now that all blocks and values are known.
    pub fn link_phis(&mut self) -> Parsed<()> {
        let mut layout = None;
        for sources in std::mem::take(&mut self.phi_sources).chunk_by(|a, b| a.phi == b.phi) {
            let phi = sources[0].phi;
            self.line_start = self.offsets.instrs[phi] as usize;
            let mut preds: SmallVec<_, 4> = sources.iter().map(|src| self.labels.get(src.label).copied()).collect();
            if preds.contains(&None) {
                let (cfg, homes) = layout.get_or_insert_with(|| (Cfg::new(&self.func), self.func.def_blocks()));
                let candidates = homes[phi].map_or(&[][..], |block| cfg.preds(block));
                if self.is_fragment && homes[phi] == Some(self.func.entry()) {
                    self.phi_becomes_input(phi, sources[0].value);
                    continue;
                }
                self.guess_predecessors(&mut preds, candidates);
            }
            let mut srcs = Sources::new();
            for (source, pred) in sources.iter().zip(preds) {
                let Some(pred) = pred else {
                    return fail(
                        source.value.offset,
                        format!("no predecessor of this block is called `{}`", source.label),
                    );
                };
                let value = self.names.get(source.value.name).map_or_else(|| self.input(source.value), Ok)?;
                srcs.push(Src::from_pred(pred, value));
            }
            self.func.set_srcs(phi, &srcs);
        }
        Ok(())
    }

    /// Pairs the sources that name no known block with the remaining predecessors, in text order.
    fn guess_predecessors(&self, preds: &mut [Option<Block>], candidates: &[Block]) {
        let mut named: Vec<_> = preds.iter().flatten().copied().collect();
        named.sort_unstable();
        let may_guess =
            |block: &&Block| named.binary_search(block).is_err() && (self.is_fragment || !self.is_labelled[**block]);
        for (pred, &guess) in preds.iter_mut().filter(|pred| pred.is_none()).zip(candidates.iter().filter(may_guess)) {
            *pred = Some(guess);
        }
    }

    /// Reads what follows the `(` of the result type.
    fn texture(&mut self, mut line: Scanner<'t>, shape: Shape) -> Parsed<Value> {
        let start = line;
        let Some(result) = meaning_of(&BASE_TYPES, line.take_while(|byte| byte.is_ascii_alphabetic())) else {
            return start.expected("a result type such as `float32`");
        };
        if !line.eat(")") && line.through(b')')?.parse() != Ok(shape.bits) {
            return fail(start.offset(), format!("the type disagrees with the result's {} bits", shape.bits));
        }
        let mut op = line.word().to_owned();
        if op.is_empty() {
            return line.expected("a texture operation");
        }
        if line.eat("(pre-dispatchable)") {
            op += " (pre-dispatchable)";
        }
        let (mut srcs, mut roles) = (Sources::new(), Vec::new());
        while line.is_at_operand() && roles.len() < MAX_TEXTURE_SOURCES {
            srcs.push(Src::new(self.operand(&mut line)?));
            line.expect("(")?;
            roles.push(line.through(b')')?.into());
            if !line.eat(",") {
                line.finish()?;
            }
        }
        let settings = without_comment(line.rest()).trim_matches([',', ' ']);
        if settings.contains('%') {
            return line.expected("the texture's settings, after all its sources");
        }
        let settings = if settings.is_empty() { String::new() } else { format!(", {}", respaced(settings)) };
        let tex = Tex { op: op.into(), result, roles: roles.into(), settings: settings.into() };
        let tex = self.reader.shader.module.textures.intern(tex);
        Ok(self.emit(Op::Tex(tex), shape, Flags::empty(), &srcs))
    }

    fn call(&mut self, mut line: Scanner<'t>) -> Parsed<()> {
        let callee = line.function_name();
        if line.eat("(indirect") {
            return fail(self.line_start, "indirect calls are not supported");
        }
        let mut srcs = Sources::new();
        while !line.is_done() {
            // An argument may follow the name of its parameter. The old syntax has no `%` to show where that ends.
            let mut named = line;
            named.take_while(|byte| !b"%,/".contains(&byte));
            if named.peek() == Some(b'%') {
                line = named;
            } else if !line.is_at_operand() {
                let _parameter = line.take_while(|byte| is_word_byte(byte) || b".@#[]-".contains(&byte));
            }
            srcs.push(Src::new(self.operand(&mut line)?));
            if !line.eat(",") {
                break;
            }
        }
        let instr = self.emit(Op::Call(self.function), Shape::NONE, Flags::empty(), &srcs);
        self.reader.calls.push(Call { caller: self.function, instr, callee });
        line.finish()
    }
}
