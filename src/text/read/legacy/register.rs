//! Registers such as `r0` and `r1[2 + ssa_5]`, which become `decl_reg`, `load_reg` and `store_reg`.

use crate::ir::{AluOp, Flags, Indices, Intrinsic, Op, Shape, Src, Swizzle, Value, bit_mask};
use crate::text::read::body::Body;
use crate::text::read::instr::Mention;
use crate::text::read::scan::{Parsed, Scanner, decimal, fail, is_word_byte};
use rustc_hash::FxHashMap;

/// An index can be a register with an index of its own. Real ones stop at two.
const MAX_INDEX_DEPTH: usize = 8;

#[derive(Clone, Copy)]
pub struct Register {
    handle: Value,
    shape: Shape,
    base: u32,
    index: Option<Value>,
}

impl Scanner<'_> {
    pub fn is_at_register(mut self) -> bool {
        self.word().strip_prefix('r').and_then(decimal).is_some()
    }
}

impl<'t> Body<'_, 't> {
    /// Makes a register, which counts as divergent because that is never wrong.
    pub fn new_register(&mut self, shape: Shape, length: u32) -> Register {
        let Shape { bits, lanes } = shape;
        let indices = format!("num_components={lanes}, num_array_elems={length}, bit_size={bits}, divergent=1");
        let op = self.intrinsic_op(Intrinsic::DeclReg, &indices);
        let handle = self.create(op, Shape::scalar(32), Flags::empty(), &[]);
        self.prologue.push(handle);
        Register { handle, shape, base: 0, index: None }
    }

    /// The op and sources of a load.
    pub fn register_load(&mut self, register: Register) -> (Op, Vec<Src>) {
        let op = if register.index.is_some() { Intrinsic::LoadRegIndirect } else { Intrinsic::LoadReg };
        let op = self.intrinsic_op(op, &format!("base={}, legacy_fabs=0, legacy_fneg=0", register.base));
        (op, [register.handle].into_iter().chain(register.index).map(Src::new).collect())
    }

    pub fn load_register(&mut self, register: Register) -> Value {
        let (op, srcs) = self.register_load(register);
        self.emit(op, register.shape, Flags::empty(), &srcs)
    }

    /// Makes a store that is not yet in any block.
    pub fn register_store(&mut self, register: Register, value: Value, mask: u16) -> Value {
        let op = if register.index.is_some() { Intrinsic::StoreRegIndirect } else { Intrinsic::StoreReg };
        let mask = Indices::mask_text(mask & bit_mask(register.shape.lanes) as u16, register.shape.lanes);
        let op = self.intrinsic_op(op, &format!("base={}, wrmask={mask}, legacy_fsat=0", register.base));
        let srcs: Vec<_> = [value, register.handle].into_iter().chain(register.index).map(Src::new).collect();
        self.create(op, Shape::NONE, Flags::empty(), &srcs)
    }

    /// Reads what follows `decl_reg`.
    pub(super) fn declare_register(&mut self, mut line: Scanner<'t>) -> Parsed<()> {
        let shape = if line.peek() == Some(b'v') { line.old_shape()? } else { line.shape()? };
        line.skip_divergence();
        line.block_comment();
        if !line.is_at_register() {
            return line.expected("a register such as `r0`");
        }
        let (offset, name) = (line.offset(), line.word());
        let length = if line.eat("[") { (line.number("a length")?, line.expect("]")?).0 } else { 0 };
        let register = self.new_register(shape, length);
        match self.registers.insert(name, register) {
            Some(_) => fail(offset, format!("the register `{name}` is declared twice")),
            None => line.finish(),
        }
    }

    /// Reads a register's name and any index.
    fn register(&mut self, line: &mut Scanner<'t>, depth: usize) -> Parsed<Register> {
        let (offset, name) = (line.offset(), line.word());
        let mut register = match self.registers.get(name) {
            Some(&register) => register,
            None if self.is_fragment && line.peek() != Some(b'[') => self.implied_register(name, offset)?,
            None => return fail(offset, format!("the register `{name}` has no `decl_reg` line")),
        };
        if line.eat_adjacent("[") {
            register.base = line.number("an index")?;
            if line.eat("+") {
                line.block_comment();
                register.index = Some(match line.is_at_register() {
                    true if depth == MAX_INDEX_DEPTH => return fail(offset, "the register's indices nest too deeply"),
                    true => self.register(line, depth + 1).map(|index| self.load_register(index))?,
                    false => self.operand(line)?,
                });
            }
            line.expect("]")?;
        }
        Ok(register)
    }

    /// A register that a fragment does not declare. It starts with an input, and ends as a result.
    fn implied_register(&mut self, name: &'t str, offset: usize) -> Parsed<Register> {
        let text = self.reader.text;
        let widths = self.reader.register_widths.get_or_insert_with(|| register_widths(text));
        let shape = Shape::new(32, widths.get(name).copied().unwrap_or(1));
        let register = self.new_register(shape, 0);
        let initial = self.input(Mention { name, offset, constant: None })?;
        let store = self.register_store(register, initial, u16::MAX);
        self.initial_stores.push(store);
        self.registers.insert(name, register);
        self.implied_registers.push((name, register));
        Ok(register)
    }

    pub fn read_register(&mut self, line: &mut Scanner<'t>) -> Parsed<Value> {
        self.register(line, 0).map(|register| self.load_register(register))
    }

    /// Reads an instruction whose result goes to a register.
    pub(super) fn write_register(&mut self, mut line: Scanner<'t>) -> Parsed<()> {
        let register = self.register(&mut line, 0)?;
        let width = register.shape.lanes;
        let mut written: Vec<u8> = (0..width).collect();
        if line.eat_adjacent(".") {
            let start = line;
            written = line.word().bytes().map(Swizzle::lane_named).collect::<Option<_>>().unwrap_or_default();
            if written.last().is_none_or(|&last| last >= width) || !written.is_sorted_by(|a, b| a < b) {
                return start.expected("a write mask within the register");
            }
        }
        line.expect("=")?;
        self.reader.lacks_float_flags = true;
        self.written_lanes = Some(written.iter().copied().collect());
        self.writes_register = true;
        let value = self.operation(line, Shape::new(register.shape.bits, written.len() as u8));
        (self.written_lanes, self.writes_register) = (None, false);
        let mut value = value?;
        let lanes = self.func[value].shape.lanes;
        if lanes != width {
            let rank = |lane| written.iter().position(|&other| other == lane).unwrap_or(0) as u8;
            let source = |lane: u8| if usize::from(lanes) == written.len() { rank(lane) } else { lane.min(lanes - 1) };
            let spread = Src::swizzled(value, (0..width).map(source).collect());
            value = self.emit(Op::Alu(AluOp::Mov), register.shape, Flags::empty(), &[spread]);
        }
        let store = self.register_store(register, value, written.iter().fold(0, |mask, lane| mask | 1 << lane));
        self.open.instrs.push(store);
        Ok(())
    }
}

/// For each name that a text swizzles, how many lanes that takes.
fn register_widths(text: &str) -> FxHashMap<&str, u8> {
    let mut widths = FxHashMap::default();
    let words = text.split(|c: char| c != '.' && !is_word_byte(c as u8));
    for (name, letters) in words.filter_map(|word| word.split_once('.')) {
        let lanes = letters.bytes().filter_map(Swizzle::lane_named).map(|lane| lane.min(3) + 1).max().unwrap_or(1);
        widths.entry(name).and_modify(|width| *width = lanes.max(*width)).or_insert(lanes);
    }
    widths
}
