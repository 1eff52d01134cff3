//! Constant folding of whole instructions, lane by lane.

use super::terms::{Operand, Terms};
use crate::ir::{AluOp, FloatMode, Shape};
use crate::semantics::{MAX_LANE_SOURCES, fold, fold_lane};
use smallvec::SmallVec;

type Lanes = SmallVec<u64, 4>;

/// The lanes of the result, if every operand is a constant and the result is defined.
pub fn fold_operands<T: Terms>(
    terms: &T,
    op: AluOp,
    shape: Shape,
    operands: &[Operand<T::Id>],
    mode: FloatMode,
) -> Option<Lanes> {
    let lane = |operand: &Operand<T::Id>, lane| terms.constant(operand.id, operand.swizzle.lane(lane));
    let free_bits = op.free_size(operands.iter().map(|operand| operand.shape.bits)).unwrap_or(shape.bits);
    let mut result = Lanes::new();
    if op.is_vec() {
        for operand in operands {
            result.push(lane(operand, 0)?);
        }
    } else if op.is_per_lane() {
        for index in 0..shape.lanes {
            let mut values = [0; MAX_LANE_SOURCES];
            for (value, operand) in values.iter_mut().zip(operands) {
                *value = lane(operand, index)?;
            }
            result.push(if op == AluOp::Mov { values[0] } else { fold_lane(op, free_bits, values, mode)? });
        }
    } else {
        let all = |operand: &Operand<T::Id>| (0..operand.shape.lanes).map(|index| lane(operand, index)).collect();
        let values = operands.iter().map(all).collect::<Option<Vec<Lanes>>>()?;
        let lanes = fold(op, free_bits, &values.iter().map(|value| &value[..]).collect::<Vec<_>>(), mode)?;
        result.extend(lanes.iter().copied().cycle().take(shape.lanes.into()));
    }
    Some(result)
}
