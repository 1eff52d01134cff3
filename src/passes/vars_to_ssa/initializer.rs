//! Reads the initializers that NIR text gives exactly.

use crate::ir::{BaseType, Builder, Flags, Shape, Type, TypeKind, Types, Value, bit_mask};

pub enum Initializer {
    Null,
    /// Every lane of every element, in order.
    Lanes(Vec<u64>),
}

impl Initializer {
    /// `None` for floats, which are rounded; for structs, whose members the text does not name; and for text that
    /// lacks some lanes, as Mesa prints vectors of 64-bit integers.
    pub fn exact(types: &Types, mut ty: Type, text: &str) -> Option<Self> {
        if text == "null" {
            return Some(Self::Null);
        }
        let mut count = 1usize;
        let shape = loop {
            match types.kind(ty) {
                TypeKind::Array { element, length } => (ty, count) = (element, count.checked_mul(length? as usize)?),
                TypeKind::Vector(BaseType::Float, _) | TypeKind::Other => return None,
                TypeKind::Vector(_, shape) => break shape,
            }
        };
        let lane = |word| match word {
            "false" => Some(0),
            "true" => Some(1),
            _ => Some(u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()? & bit_mask(shape.bits)),
        };
        let words = text.split(['{', '}', ',', ' ']).filter(|word| !word.is_empty());
        let lanes: Vec<u64> = words.map(lane).collect::<Option<_>>()?;
        (Some(lanes.len()) == count.checked_mul(shape.lanes.into())).then_some(Self::Lanes(lanes))
    }

    /// The constant for the vector that has `rank` others before it.
    pub fn build(&self, build: &mut Builder, rank: usize, shape: Shape) -> Value {
        let lanes = match self {
            Self::Null => Some(&[0][..]),
            Self::Lanes(lanes) => lanes.chunks_exact(shape.lanes.into()).nth(rank),
        };
        let Some(lanes) = lanes else { return build.undef(shape) };
        let op = build.func.const_op(lanes);
        build.instr(op, shape, Flags::empty(), &[])
    }
}
