//! Works out the constant that a value has under some assumptions, without changing the code.

use crate::ir::{AluOp, FloatMode, Function, Src, Value};
use crate::semantics::{MAX_LANE_SOURCES, fold_lane};

/// How many instructions one question may look at. Loop tests and flags take a handful.
const MAX_STEPS: u32 = 48;

/// One lane of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lane {
    pub value: Value,
    pub index: u8,
}

impl Lane {
    pub fn first(value: Value) -> Self {
        Self { value, index: 0 }
    }

    /// The lane that one lane of an operand reads.
    pub fn of(src: Src, index: u8) -> Self {
        Self { value: src.value, index: src.swizzle.lane(index) }
    }
}

/// What the caller assumes of a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumed {
    Nothing,
    /// Its constant, or `None` if it is known to have none.
    Is(Option<u64>),
    /// It equals the same lane of this value.
    Like(Value),
}

/// The constant in a lane, if constants and `assume` decide it.
pub fn evaluate(func: &Function, mode: FloatMode, lane: Lane, assume: impl FnMut(Lane) -> Assumed) -> Option<u64> {
    Evaluator { func, mode, assume, steps: MAX_STEPS }.lane(lane)
}

struct Evaluator<'a, F> {
    func: &'a Function,
    mode: FloatMode,
    assume: F,
    steps: u32,
}

impl<F: FnMut(Lane) -> Assumed> Evaluator<'_, F> {
    fn lane(&mut self, lane: Lane) -> Option<u64> {
        self.steps = self.steps.checked_sub(1)?;
        match (self.assume)(lane) {
            Assumed::Is(constant) => constant,
            Assumed::Like(value) => self.lane(Lane { value, ..lane }),
            Assumed::Nothing => match self.func[lane.value].alu() {
                Some(op) => self.alu(op, lane),
                None => self.func.const_lane(lane.value, lane.index),
            },
        }
    }

    fn alu(&mut self, op: AluOp, Lane { value, index }: Lane) -> Option<u64> {
        let func = self.func;
        let (srcs, bits) = (func.srcs(value), func[value].shape.bits);
        match op {
            AluOp::Mov => self.lane(Lane::of(srcs[0], index)),
            AluOp::Bcsel => {
                let chosen = if self.lane(Lane::of(srcs[0], index))? != 0 { srcs[1] } else { srcs[2] };
                self.lane(Lane::of(chosen, index))
            }
            AluOp::Iand | AluOp::Ior if bits == 1 => {
                let decisive = Some(u64::from(op == AluOp::Ior));
                let [a, b] = [0, 1].map(|src| self.lane(Lane::of(srcs[src], index)));
                if a == decisive || b == decisive { decisive } else { a.and(b) }
            }
            _ if op.is_vec() => self.lane(Lane::of(srcs[usize::from(index)], 0)),
            _ if op.is_per_lane() => {
                let mut operands = [0; MAX_LANE_SOURCES];
                for (operand, &src) in operands.iter_mut().zip(srcs) {
                    *operand = self.lane(Lane::of(src, index))?;
                }
                let free_bits = op.free_size(srcs.iter().map(|src| func[src.value].shape.bits)).unwrap_or(bits);
                fold_lane(op, free_bits, operands, self.mode)
            }
            _ => None,
        }
    }
}
