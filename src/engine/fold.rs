//! Constant folding of whole instructions, lane by lane.

use super::terms::{Operand, Terms};
use crate::ir::{AluOp, FloatMode, Shape};
use crate::semantics::fold;
use smallvec::SmallVec;

type Lanes = SmallVec<[u64; 4]>;

/// The lanes of the result, if every operand is a constant and the result is defined.
pub fn fold_operands<T: Terms>(
    terms: &T,
    op: AluOp,
    shape: Shape,
    operands: &[Operand<T::Id>],
    mode: FloatMode,
) -> Option<Lanes> {
    let lanes = |operand: &Operand<T::Id>| {
        operand.lanes().map(|lane| terms.constant(operand.id, lane)).collect::<Option<Lanes>>()
    };
    let values = operands.iter().map(lanes).collect::<Option<SmallVec<[Lanes; 4]>>>()?;
    if op.is_vec() || op == AluOp::Mov {
        return Some(values.into_iter().flatten().collect());
    }
    let free_bits = op.free_size(operands.iter().map(|operand| operand.shape.bits)).unwrap_or(shape.bits);
    let fold_with = |pick: &dyn Fn(&Lanes) -> &[u64]| {
        fold(op, free_bits, &values.iter().map(pick).collect::<SmallVec<[_; 4]>>(), mode)
    };
    if op.is_per_lane() {
        (0..usize::from(shape.lanes)).map(|lane| Some(fold_with(&|value| &value[lane..=lane])?[0])).collect()
    } else {
        let result = fold_with(&|value| value)?;
        Some(result.iter().copied().cycle().take(shape.lanes.into()).collect())
    }
}
