//! Builds values from the lanes of others.

use super::{AluOp, Builder, Flags, Function, Src, Value};
use smallvec::SmallVec;

/// The lanes that are in a mask, in order.
#[inline]
pub fn set_lanes(mask: u16) -> impl Iterator<Item = u8> {
    (0..mask.bit_width() as u8).filter(move |lane| mask >> lane & 1 == 1)
}

impl Function {
    /// One lane of a value as a scalar operand, taken from its source if the value is a `vecN` or `mov`.
    #[inline(always)]
    pub fn lane_source(&self, value: Value, lane: u8) -> Src {
        let (src, lane) = match self[value].alu() {
            Some(AluOp::Mov) => (self.srcs(value)[0], lane),
            Some(op) if op.is_vec() => (self.srcs(value)[usize::from(lane)], 0),
            _ => return Src::lane(value, lane),
        };
        Src::lane(src.value, src.swizzle.lane(lane))
    }
}

impl Builder<'_> {
    /// The value whose every lane is the lane that `pick` names. It is built only if it does not exist.
    pub fn gather(&mut self, lanes: u8, pick: impl Fn(u8) -> (Value, u8)) -> Value {
        let (whole, _) = pick(0);
        if self.func[whole].shape.lanes == lanes && (0..lanes).all(|lane| pick(lane) == (whole, lane)) {
            return whole;
        }
        let srcs = (0..lanes).map(pick).map(|(value, lane)| self.func.lane_source(value, lane));
        let srcs: SmallVec<Src, 4> = srcs.collect();
        let first = srcs[0].value;
        let is_whole = self.func[first].shape.lanes == lanes
            && srcs.iter().zip(0..).all(|(&src, lane)| src == Src::lane(first, lane));
        if is_whole { first } else { self.vec(&srcs) }
    }

    /// Whether a scalar holds this number.
    pub fn equals(&mut self, index: Value, number: u64) -> Value {
        let number = self.constant(self.func[index].shape.bits, number);
        self.alu(AluOp::Ieq, &[index, number])
    }

    /// The lane of a vector that a run-time index names, or the first if it is out of range.
    pub fn extract_lane(&mut self, vector: Value, index: Value) -> Value {
        let first = self.gather(1, |_| (vector, 0));
        (1..self.func[vector].shape.lanes).fold(first, |other, lane| {
            let srcs = [Src::new(self.equals(index, lane.into())), Src::lane(vector, lane), Src::new(other)];
            self.alu_swizzled(AluOp::Bcsel, 1, Flags::empty(), &srcs)
        })
    }

    /// A vector with the lane that a run-time index names replaced by a scalar.
    pub fn insert_lane(&mut self, vector: Value, index: Value, scalar: Value) -> Value {
        let width = self.func[vector].shape.lanes;
        let choose = |lane: u8| {
            let srcs = [Src::new(self.equals(index, lane.into())), Src::new(scalar), Src::lane(vector, lane)];
            Src::new(self.alu_swizzled(AluOp::Bcsel, 1, Flags::empty(), &srcs))
        };
        let lanes: SmallVec<Src, 4> = (0..width).map(choose).collect();
        self.vec(&lanes)
    }
}
