//! Instructions and their operands.

use super::{AluOp, Block, FunctionId, IndicesId, Intrinsic, Modes, Name, Swizzle, TexId, Type, Var, handle};

handle! {
    /// An instruction, and the value that it defines if it has a result.
    pub Value
}

handle! {
    /// The lanes of a vector constant, interned in its function.
    pub LanesId
}

/// The lowest `bits` bits set.
#[inline]
pub fn bit_mask(bits: u8) -> u64 {
    u64::MAX.checked_shr(64 - u32::from(bits)).unwrap_or(0)
}

/// Reads the lowest `bits` bits as a signed number.
#[inline]
pub fn sign_extend(pattern: u64, bits: u8) -> i64 {
    (pattern << (64 - bits)) as i64 >> (64 - bits)
}

/// The size of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shape {
    pub bits: u8,
    pub lanes: u8,
}

impl Shape {
    /// The shape of an instruction without a result.
    pub const NONE: Self = Self { bits: 0, lanes: 0 };
    pub const BOOL: Self = Self::scalar(1);

    pub const fn new(bits: u8, lanes: u8) -> Self {
        Self { bits, lanes }
    }

    pub const fn scalar(bits: u8) -> Self {
        Self { bits, lanes: 1 }
    }

    /// A bit for each lane, as in a write mask.
    #[inline]
    pub fn lane_mask(self) -> u16 {
        bit_mask(self.lanes) as u16
    }
}

bitflags::bitflags! {
    /// What an instruction demands (the float flags) or promises (the rest).
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Flags: u16 {
        const PRESERVE_SIGNED_ZERO = 1;
        const PRESERVE_INF = 1 << 1;
        const PRESERVE_NAN = 1 << 2;
        const NO_CONTRACT = 1 << 3;
        const NO_REASSOC = 1 << 4;
        const NO_TRANSFORM = 1 << 5;
        const NO_SIGNED_WRAP = 1 << 6;
        const NO_UNSIGNED_WRAP = 1 << 7;
        /// An array deref whose index is in bounds.
        const IN_BOUNDS = 1 << 8;

        const PRESERVE_ALL = 0b111;
        const EXACT = 0b111 << 3;
        const FLOAT = Self::PRESERVE_ALL.bits() | Self::EXACT.bits();
        const NO_WRAP = Self::NO_SIGNED_WRAP.bits() | Self::NO_UNSIGNED_WRAP.bits();
    }
}

/// What an instruction does. Two instructions with equal ops, shapes, flags and sources compute alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    Alu(AluOp),
    /// A constant whose lanes all hold these bits, zero-extended.
    Const(u64),
    /// A vector constant whose lanes differ.
    ConstLanes(LanesId),
    Undef,
    Phi,
    Deref(Deref),
    Intrinsic(Intrinsic, IndicesId),
    Tex(TexId),
    Call(FunctionId),
    /// An ALU opcode that the table lacks. It is kept, with every effect.
    UnknownAlu(Name),
    /// An intrinsic that the table lacks, or lists with other sources. It is kept, with every effect.
    UnknownIntrinsic(Name, IndicesId),
}

impl Op {
    /// Whether nothing is known of what it does.
    #[inline]
    pub fn is_opaque(self) -> bool {
        matches!(self, Self::Call(_) | Self::UnknownAlu(_) | Self::UnknownIntrinsic(..))
    }
}

/// One link of a pointer chain. All but `Var` have the parent as their first source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Deref {
    pub kind: DerefKind,
    pub modes: Modes,
    /// The type pointed to.
    pub ty: Type,
}

/// NIR text shows a constant index as a number and not as a value, so such an index is part of the op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DerefKind {
    Var(Var),
    Member(Name),
    Element(i32),
    /// The second source is the index.
    DynamicElement,
    Wildcard,
    /// `deref_ptr_as_array`: a step of whole objects from the parent.
    Offset(i32),
    /// The second source is the step.
    DynamicOffset,
    /// Holds the text of the stride and alignment.
    Cast(Name),
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Src {
    pub value: Value,
    /// Only ALU instructions swizzle. Others read the whole value and leave this at its default.
    pub swizzle: Swizzle,
    /// For a phi, the predecessor that gives the value.
    pub pred: Option<Block>,
}

impl Src {
    /// An operand of an instruction that is no ALU operation, or a scalar operand of one that is.
    #[inline]
    pub fn new(value: Value) -> Self {
        Self::swizzled(value, Swizzle::X)
    }

    #[inline]
    pub fn swizzled(value: Value, swizzle: Swizzle) -> Self {
        Self { value, swizzle, pred: None }
    }

    /// One lane of a value, as a scalar ALU operand.
    #[inline]
    pub fn lane(value: Value, lane: u8) -> Self {
        Self::swizzled(value, Swizzle::single(lane))
    }

    #[inline]
    pub fn from_pred(pred: Block, value: Value) -> Self {
        Self { value, swizzle: Swizzle::X, pred: Some(pred) }
    }
}

/// An instruction. Its function holds its sources, and its block gives its place.
#[derive(Clone, Copy, Debug)]
pub struct Instr {
    pub op: Op,
    pub shape: Shape,
    pub flags: Flags,
    pub(super) first_src: u32,
    pub(super) src_count: u32,
}

impl Instr {
    #[inline]
    pub fn has_result(&self) -> bool {
        self.shape != Shape::NONE
    }

    #[inline]
    pub fn alu(&self) -> Option<AluOp> {
        if let Op::Alu(op) = self.op { Some(op) } else { None }
    }

    #[inline]
    pub fn intrinsic(&self) -> Option<Intrinsic> {
        if let Op::Intrinsic(op, _) = self.op { Some(op) } else { None }
    }

    #[inline]
    pub fn deref(&self) -> Option<Deref> {
        if let Op::Deref(deref) = self.op { Some(deref) } else { None }
    }

    #[inline]
    pub fn is_const(&self) -> bool {
        matches!(self.op, Op::Const(_) | Op::ConstLanes(_))
    }

    /// Whether the instruction's sources carry swizzles.
    #[inline]
    pub fn swizzles(&self) -> bool {
        matches!(self.op, Op::Alu(_) | Op::UnknownAlu(_))
    }
}
