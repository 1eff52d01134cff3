//! The ALU opcodes. `tables/opcodes.tsv` lists them.

use rustc_hash::FxHashMap;
use std::{fmt, sync::LazyLock};

include!(concat!(env!("OUT_DIR"), "/alu_table.rs"));

/// How an instruction reads the bits of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BaseType {
    Float,
    Int,
    Uint,
    Bool,
}

impl BaseType {
    /// The bit sizes that a value of this type can have.
    pub fn bit_sizes(self) -> &'static [u8] {
        match self {
            Self::Float => &[16, 32, 64],
            Self::Int | Self::Uint => &[1, 8, 16, 32, 64],
            Self::Bool => &[1, 8, 16, 32],
        }
    }
}

/// The type of an opcode's result or source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AluType {
    pub base: BaseType,
    /// `None` for the instruction's free size, which all its unsized types share.
    pub bits: Option<u8>,
    /// `None` where the opcode works lane by lane, at the width of its result.
    pub lanes: Option<u8>,
}

impl AluType {
    const fn new(base: BaseType, bits: u8, lanes: u8) -> Self {
        Self {
            base,
            bits: if bits == 0 { None } else { Some(bits) },
            lanes: if lanes == 0 { None } else { Some(lanes) },
        }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct AluProperties: u8 {
        /// The first two sources can be swapped.
        const COMMUTATIVE = 1;
        const ASSOCIATIVE = 2;
        /// Associative but for rounding.
        const INEXACT_ASSOCIATIVE = 4;
        /// The result is undefined for some operands.
        const PARTIAL = 8;
        /// Drivers need the last source to be a constant.
        const IMMEDIATE = 16;
    }
}

/// One row of the opcode table.
#[derive(Debug)]
pub struct AluInfo {
    pub name: &'static str,
    pub result: AluType,
    pub sources: &'static [AluType],
    pub properties: AluProperties,
}

impl AluOp {
    #[inline]
    pub fn info(self) -> &'static AluInfo {
        &INFO[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn from_name(name: &str) -> Option<Self> {
        static BY_NAME: LazyLock<FxHashMap<&str, AluOp>> =
            LazyLock::new(|| AluOp::ALL.iter().map(|&op| (op.name(), op)).collect());
        BY_NAME.get(name).copied()
    }

    #[inline]
    pub fn is_commutative(self) -> bool {
        self.info().properties.contains(AluProperties::COMMUTATIVE)
    }

    /// Whether each lane of the result depends on the same lane of each source alone.
    #[inline]
    pub fn is_per_lane(self) -> bool {
        self.info().result.lanes.is_none() && self.info().sources[0].lanes.is_none()
    }

    /// Whether the opcode reads or gives a float, so that float flags apply to it.
    #[inline]
    pub fn involves_float(self) -> bool {
        let info = self.info();
        info.result.base == BaseType::Float || info.sources.iter().any(|source| source.base == BaseType::Float)
    }

    #[inline]
    pub fn is_vec(self) -> bool {
        matches!(self, Self::Vec2 | Self::Vec3 | Self::Vec4 | Self::Vec5 | Self::Vec8 | Self::Vec16)
    }

    /// The opcode that gathers `lanes` scalars: `mov` for one, otherwise `vecN`.
    pub fn vec(lanes: u8) -> Option<Self> {
        Some(match lanes {
            1 => Self::Mov,
            2 => Self::Vec2,
            3 => Self::Vec3,
            4 => Self::Vec4,
            5 => Self::Vec5,
            8 => Self::Vec8,
            16 => Self::Vec16,
            _ => return None,
        })
    }

    /// The size that the unsized types take, given the sizes of the sources.
    pub fn free_size(self, source_bits: impl IntoIterator<Item = u8>) -> Option<u8> {
        self.info().sources.iter().zip(source_bits).find(|(source, _)| source.bits.is_none()).map(|(_, bits)| bits)
    }
}

impl fmt::Display for AluOp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
