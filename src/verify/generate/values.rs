//! Random arithmetic.

use super::{Generator, Outline};
use crate::ir::AluOp::{self, *};
use crate::ir::{BaseType, Flags, Op, Shape, Src, Swizzle, Value, bit_mask};
use crate::semantics::float_pattern;
use smallvec::SmallVec;

/// What a value is meant as, with its bit size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Int(u8),
    Float(u8),
}

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::Bool,
        Self::Int(8),
        Self::Int(16),
        Self::Int(32),
        Self::Int(64),
        Self::Float(16),
        Self::Float(32),
        Self::Float(64),
    ];

    pub fn bits(self) -> u8 {
        match self {
            Self::Bool => 1,
            Self::Int(bits) | Self::Float(bits) => bits,
        }
    }

    fn position(self) -> usize {
        match self {
            Self::Bool => 0,
            Self::Int(bits) => bits.ilog2() as usize - 2,
            Self::Float(bits) => bits.ilog2() as usize + 1,
        }
    }
}

/// The values in scope, by kind, oldest first.
#[derive(Default)]
pub struct Pool([Vec<Value>; Kind::ALL.len()]);

/// How full a pool was.
pub type Mark = [usize; Kind::ALL.len()];

impl Pool {
    pub fn add(&mut self, kind: Kind, value: Value) -> Value {
        self.0[kind.position()].push(value);
        value
    }

    pub fn latest(&self, kind: Kind) -> Option<Value> {
        self.0[kind.position()].last().copied()
    }

    pub fn mark(&self) -> Mark {
        self.0.each_ref().map(Vec::len)
    }

    pub fn forget_since(&mut self, mark: Mark) {
        self.0.iter_mut().zip(mark).for_each(|(values, len)| values.truncate(len));
    }
}

const INT_OPS: &[AluOp] = &[
    Iadd, Iadd, Iadd, Isub, Isub, Imul, Imul, Iand, Iand, Ior, Ixor, Inot, Ineg, Iabs, Ishl, Ishl, Ushr, Ushr, Ishr,
    Imin, Imax, Umin, Umax, Udiv, Umod, Idiv, Irem, Imod, Isign, UaddSat, UsubSat, UaddCarry, Bcsel, Bcsel, Mov,
];
const FLOAT_OPS: &[AluOp] = &[
    Fadd, Fadd, Fadd, Fsub, Fmul, Fmul, Fmul, Ffma, Fneg, Fabs, Fmin, Fmax, Fsat, Fsat, Ffloor, Ffract, Ftrunc, Fsign,
    Flrp, Bcsel, Bcsel, Mov,
];

impl Generator<'_> {
    pub fn any_kind(&mut self) -> Kind {
        if self.chance(85) {
            self.choose(&[Kind::Bool, Kind::Int(32), Kind::Int(32), Kind::Float(32), Kind::Float(32)])
        } else {
            self.choose(&Kind::ALL)
        }
    }

    pub fn any_width(&mut self) -> u8 {
        self.choose(&[1, 1, 1, 1, 1, 2, 3, 4])
    }

    /// Adds an instruction or a few to the pool.
    pub fn compute(&mut self) {
        let (kind, lanes) = (self.any_kind(), self.any_width());
        let value = match (kind, self.rng.u32(..12)) {
            (_, 0) if lanes > 1 => {
                let srcs: SmallVec<Src, 4> = (0..lanes).map(|_| self.operand(kind, 1)).collect();
                self.builder().vec(&srcs)
            }
            (_, 1) => self.conversion(kind, lanes),
            (Kind::Bool, 2..7) => self.comparison(lanes),
            (Kind::Bool, _) => {
                let op = self.choose(&[Iand, Ior, Ixor, Inot, Bcsel]);
                self.apply(op, kind, lanes)
            }
            (Kind::Int(_), _) => {
                let op = self.choose(INT_OPS);
                self.apply(op, kind, lanes)
            }
            (Kind::Float(_), 2) => {
                let op = self.choose(&[Fdot2, Fdot3, Fdot4]);
                self.apply(op, kind, 1)
            }
            (Kind::Float(16 | 32), 3) => self.function_of_positive(kind, lanes),
            (Kind::Float(_), _) => {
                let op = self.choose(FLOAT_OPS);
                self.apply(op, kind, lanes)
            }
        };
        self.pool.add(kind, value);
    }

    /// An opcode on random operands, of which the unsized ones are of `kind`.
    pub fn apply(&mut self, op: AluOp, kind: Kind, lanes: u8) -> Value {
        let sources = op.info().sources.iter();
        let operand = |ty: &crate::ir::AluType| match (ty.base, ty.bits) {
            (BaseType::Bool, _) => self.operand(Kind::Bool, lanes),
            (_, Some(bits)) => self.operand(Kind::Int(bits), lanes),
            (_, None) => self.operand(kind, ty.lanes.unwrap_or(lanes)),
        };
        let srcs: SmallVec<Src, 4> = sources.map(operand).collect();
        let strict = [Flags::FLOAT, Flags::FLOAT, Flags::EXACT, Flags::PRESERVE_ALL, Flags::PRESERVE_SIGNED_ZERO];
        let flags = if op.involves_float() && self.chance(20) { self.choose(&strict) } else { Flags::empty() };
        self.builder().alu_swizzled(op, lanes, flags, &srcs)
    }

    pub fn comparison(&mut self, lanes: u8) -> Value {
        let kind = self.any_kind();
        let op = match kind {
            Kind::Float(_) => self.choose(&[Flt, Flt, Fge, Fge, Feq, Fneu]),
            Kind::Int(_) => self.choose(&[Ilt, Ige, Ult, Uge, Ieq, Ine]),
            Kind::Bool => self.choose(&[Ieq, Ine]),
        };
        self.apply(op, kind, lanes)
    }

    fn conversion(&mut self, to: Kind, lanes: u8) -> Value {
        let from = self.any_kind();
        let stem = match (from, to) {
            (_, Kind::Bool) => return self.comparison(lanes),
            (Kind::Bool, Kind::Int(_)) => "b2i",
            (Kind::Bool, _) => "b2f",
            (Kind::Int(_), Kind::Int(_)) => self.choose(&["i2i", "u2u"]),
            (Kind::Int(_), _) => self.choose(&["i2f", "u2f"]),
            (Kind::Float(_), Kind::Int(_)) => "f2i",
            (Kind::Float(_), _) => "f2f",
        };
        let op = AluOp::from_name(&format!("{stem}{}", to.bits())).expect("every conversion has every size");
        let source = self.value(from, lanes);
        // Small numbers keep the result in range, and so defined.
        let source = match (from, to) {
            (Kind::Int(_), Kind::Float(_)) => self.with_constant(Iand, source, 0xF),
            (Kind::Float(bits), Kind::Int(_)) => {
                let fraction = self.builder().alu(Fsat, &[source]);
                self.with_constant(Fmul, fraction, float_pattern(100.0, bits))
            }
            _ => source,
        };
        self.builder().alu(op, &[source])
    }

    fn function_of_positive(&mut self, kind: Kind, lanes: u8) -> Value {
        let fraction = self.apply(Fsat, kind, lanes);
        let positive = self.with_constant(Fadd, fraction, float_pattern(0.5, kind.bits()));
        match self.choose(&[Frcp, Frsq, Fsqrt, Fexp2, Flog2, Fsin, Fcos, Fdiv, Fmod]) {
            op @ (Fdiv | Fmod) => {
                let dividend = self.value(kind, lanes);
                self.builder().alu(op, &[dividend, positive])
            }
            op => self.builder().alu(op, &[positive]),
        }
    }

    pub fn with_constant(&mut self, op: AluOp, value: Value, pattern: u64) -> Value {
        let bits = self.func[value].shape.bits;
        let constant = self.builder().constant(bits, pattern);
        self.builder().alu(op, &[value, constant])
    }

    fn constant(&mut self, kind: Kind, lanes: u8) -> Value {
        let pattern = |_| match kind {
            Kind::Float(bits) => {
                float_pattern(self.choose(&[0.0, 0.0, -0.0, 1.0, 1.0, -1.0, 0.5, 2.0, 3.0, -0.25, 0.1]), bits)
            }
            _ if self.chance(10) => self.rng.u64(..) & bit_mask(kind.bits()),
            _ => {
                let sign = 1 << (kind.bits() - 1);
                self.choose(&[0, 0, 1, 1, 2, 3, 4, 7, 8, 16, 24, 31, 32, 255, 0xFFFF, !0, !3, sign])
                    & bit_mask(kind.bits())
            }
        };
        let patterns: SmallVec<u64, 4> = (0..lanes).map(pattern).collect();
        let op = self.func.const_op(&patterns);
        self.builder().instr(op, Shape::new(kind.bits(), lanes), Flags::empty(), &[])
    }

    /// A swizzle of a value in scope, most often a recent one, or a new constant.
    fn operand(&mut self, kind: Kind, lanes: u8) -> Src {
        let count = self.pool.0[kind.position()].len();
        if count == 0 || self.chance(if kind == Kind::Bool { 4 } else { 20 }) {
            return Src::swizzled(self.constant(kind, lanes), Swizzle::identity(lanes));
        }
        let reach =
            if self.recipe.outline == Outline::Wide && self.chance(30) { count } else { self.choose(&[1, 3, 20]) };
        let value = self.pool.0[kind.position()][count - 1 - self.rng.usize(..reach.min(count))];
        let width = self.func[value].shape.lanes;
        if width == lanes && self.chance(70) {
            return self.func.whole(value);
        }
        Src::swizzled(value, (0..lanes).map(|_| self.rng.u8(..width)).collect())
    }

    /// A whole value with this many lanes.
    pub fn value(&mut self, kind: Kind, lanes: u8) -> Value {
        let src = self.operand(kind, lanes);
        if self.func[src.value].shape.lanes == lanes && src == self.func.whole(src.value) {
            src.value
        } else {
            self.builder().instr(Op::Alu(Mov), Shape::new(kind.bits(), lanes), Flags::empty(), &[src])
        }
    }

    pub fn condition(&mut self) -> Value {
        if self.chance(40) {
            return self.value(Kind::Bool, 1);
        }
        let comparison = self.comparison(1);
        self.pool.add(Kind::Bool, comparison)
    }
}
