//! Makes instructions, working out their shapes.

use super::{AluOp, Block, Flags, Function, IndicesId, Intrinsic, Op, Shape, Src, Value, bit_mask};
use smallvec::SmallVec;

enum Sink<'a> {
    End(Block),
    List(&'a mut Vec<Value>),
}

/// Appends new instructions to a block, or to the list that a pass is rebuilding a block in.
pub struct Builder<'a> {
    pub func: &'a mut Function,
    sink: Sink<'a>,
}

impl<'a> Builder<'a> {
    /// Appends to a block, before its jump.
    pub fn at_end(func: &'a mut Function, block: Block) -> Self {
        Self { func, sink: Sink::End(block) }
    }

    pub fn into_list(func: &'a mut Function, list: &'a mut Vec<Value>) -> Self {
        Self { func, sink: Sink::List(list) }
    }

    /// Appends an instruction that exists already.
    #[inline]
    pub fn place(&mut self, value: Value) -> Value {
        match &mut self.sink {
            Sink::End(block) => self.func[*block].instrs.push(value),
            Sink::List(list) => list.push(value),
        }
        value
    }

    #[inline]
    pub fn instr(&mut self, op: Op, shape: Shape, flags: Flags, srcs: &[Src]) -> Value {
        let value = self.func.create(op, shape, flags, srcs);
        self.place(value)
    }

    /// A scalar constant; `pattern` is cut to `bits`.
    pub fn constant(&mut self, bits: u8, pattern: u64) -> Value {
        self.instr(Op::Const(pattern & bit_mask(bits)), Shape::scalar(bits), Flags::empty(), &[])
    }

    pub fn undef(&mut self, shape: Shape) -> Value {
        self.instr(Op::Undef, shape, Flags::empty(), &[])
    }

    /// An ALU instruction on swizzled operands. `lanes` counts only if the opcode has no width of its own.
    pub fn alu_swizzled(&mut self, op: AluOp, lanes: u8, flags: Flags, srcs: &[Src]) -> Value {
        let result = op.info().result;
        let bits = result.bits.or_else(|| op.free_size(srcs.iter().map(|src| self.func[src.value].shape.bits)));
        self.instr(Op::Alu(op), Shape::new(bits.unwrap_or(32), result.lanes.unwrap_or(lanes)), flags, srcs)
    }

    /// An ALU instruction without flags on whole values. A scalar among vectors is repeated.
    pub fn alu(&mut self, op: AluOp, args: &[Value]) -> Value {
        let srcs: SmallVec<Src, 4> = args.iter().map(|&arg| self.func.whole(arg)).collect();
        let lanes = args.iter().map(|&arg| self.func[arg].shape.lanes).max().unwrap_or(1);
        self.alu_swizzled(op, lanes, Flags::empty(), &srcs)
    }

    /// A vector of scalar operands, or a `mov` of one. There must be as many as a NIR vector can have.
    pub fn vec(&mut self, lanes: &[Src]) -> Value {
        let op = AluOp::vec(lanes.len() as u8).expect("a vector has 1 to 5, 8 or 16 lanes");
        self.alu_swizzled(op, 1, Flags::empty(), lanes)
    }

    /// An intrinsic; `shape` is [`Shape::NONE`] if it has no result.
    pub fn intrinsic(&mut self, op: Intrinsic, indices: IndicesId, shape: Shape, args: &[Value]) -> Value {
        let srcs: SmallVec<Src, 4> = args.iter().copied().map(Src::new).collect();
        self.instr(Op::Intrinsic(op, indices), shape, Flags::empty(), &srcs)
    }
}
