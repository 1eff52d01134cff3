//! The intrinsics. `tables/intrinsics.tsv` lists them.

use rustc_hash::FxHashMap;
use std::{fmt, sync::LazyLock};

include!(concat!(env!("OUT_DIR"), "/intrinsic_table.rs"));

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct IntrinsicProperties: u8 {
        /// It has no effect, so it can go when its result is unused.
        const ELIMINATE = 1;
        /// Its result depends on its sources and indices alone.
        const REORDER = 2;
        /// It depends on which lanes of the subgroup are active.
        const SUBGROUP = 4;
        /// It reads the other lanes of its quad.
        const QUAD = 8;
    }
}

/// One row of the intrinsic table.
#[derive(Debug)]
pub struct IntrinsicInfo {
    pub name: &'static str,
    pub sources: u8,
    pub has_result: bool,
    /// `None` if the result can have any width.
    pub result_lanes: Option<u8>,
    pub properties: IntrinsicProperties,
    pub indices: &'static [&'static str],
    /// Which source of a load, store or atomic is its offset or address.
    pub offset_source: Option<u8>,
}

impl Intrinsic {
    #[inline]
    pub fn info(self) -> &'static IntrinsicInfo {
        &INFO[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn from_name(name: &str) -> Option<Self> {
        static BY_NAME: LazyLock<FxHashMap<&str, Intrinsic>> =
            LazyLock::new(|| Intrinsic::ALL.iter().map(|&op| (op.name(), op)).collect());
        BY_NAME.get(name).copied()
    }

    /// How many of its first sources are known to be mere numbers. Any other may be an index, a handle or an address.
    pub fn plain_operands(self) -> usize {
        use Intrinsic::*;
        match self {
            LoadInterpolatedInput | ConvertAluTypes | IsSparseTexelsResident | IsSubgroupInvocationLtAmd => 1,
            BallotBitCountReduce
            | BallotBitCountInclusive
            | BallotBitCountExclusive
            | BallotFindLsb
            | BallotFindMsb => 1,
            BallotBitfieldExtract | SparseResidencyCodeAnd | MbcntAmd => 2,
            _ => 0,
        }
    }

    /// Whether the result has the size of the first source, and each of its lanes depends on the same lane of that alone.
    pub fn is_per_lane(self) -> bool {
        use Intrinsic::*;
        matches!(self, Ddx | DdxFine | DdxCoarse | Ddy | DdyFine | DdyCoarse)
            || matches!(self, Reduce | InclusiveScan | ExclusiveScan | ReadInvocation | ReadFirstInvocation | Rotate)
            || matches!(self, Shuffle | ShuffleXor | ShuffleUp | ShuffleDown)
            || matches!(self, QuadBroadcast | QuadSwapHorizontal | QuadSwapVertical | QuadSwapDiagonal)
    }

    /// Whether it is a derivative, or an interpolation at an offset, which hardware computes from derivatives.
    #[inline]
    pub fn is_derivative(self) -> bool {
        matches!(self, Self::Ddx | Self::DdxFine | Self::DdxCoarse | Self::Ddy | Self::DdyFine | Self::DdyCoarse)
            || matches!(self, Self::InterpDerefAtOffset | Self::InterpDerefAtSample)
            || matches!(self, Self::LoadBarycentricAtOffset | Self::LoadBarycentricAtSample)
            || matches!(self, Self::LoadBarycentricCoordAtOffset | Self::LoadBarycentricCoordAtSample)
    }

    /// Whether it is a function of its sources and indices, whatever those are.
    #[inline]
    pub fn is_pure(self) -> bool {
        let properties = self.info().properties;
        properties.contains(IntrinsicProperties::ELIMINATE | IntrinsicProperties::REORDER)
            && !properties.contains(IntrinsicProperties::SUBGROUP)
            // Mesa lets it be reordered, though a hit that is accepted shortens the ray.
            && self != Self::LoadRayTMax
    }
}

impl fmt::Display for Intrinsic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
