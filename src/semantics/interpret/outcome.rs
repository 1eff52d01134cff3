//! A coarse summary of what an instruction gave, by which a search tells whether a run did anything new.

use super::{Marks, Tracked};

bitflags::bitflags! {
    /// The kinds of defined result that an ALU instruction has had.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Outcomes: u8 {
        /// Or false.
        const ZERO = 1;
        const POSITIVE = 1 << 1;
        /// Or true.
        const NEGATIVE = 1 << 2;
        /// It passed on its first operand, as a minimum does, or a sum with 0.
        const FIRST = 1 << 3;
        const SECOND = 1 << 4;
    }
}

impl Outcomes {
    #[inline]
    pub(super) fn of(result: Tracked, operands: &[Tracked]) -> Self {
        let sign = 1 << (result.bits - 1);
        let size = if result.marks.contains(Marks::FLOAT) { result.pattern & !sign } else { result.pattern };
        let passes = |index: usize| operands.get(index).is_some_and(|operand| operand.word() == result.word());
        match () {
            () if !result.is_defined() => Self::empty(),
            () if size == 0 => Self::ZERO,
            () if passes(0) => Self::FIRST,
            () if passes(1) => Self::SECOND,
            () if result.pattern & sign != 0 => Self::NEGATIVE,
            () => Self::POSITIVE,
        }
    }
}
