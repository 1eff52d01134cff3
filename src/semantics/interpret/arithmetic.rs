//! ALU instructions: the opcode's meaning, and what the instruction's flags leave undefined.

use super::address::{digest, mix};
use super::machine::{Frame, Machine};
use super::{Marks, Outcomes, Tracked};
use crate::ir::{AluOp, BaseType, Flags, Value, bit_mask};
use crate::semantics::{MAX_LANE_SOURCES, apply, apply_lane};

impl Machine<'_, '_, '_> {
    pub(super) fn arithmetic(&mut self, frame: &mut Frame, value: Value, op: AluOp) -> Outcomes {
        let func = frame.func;
        let (srcs, flags) = (func.srcs(value), func[value].flags);
        let operand = |frame: &Frame, index: usize, component: usize, lane| {
            frame.get(srcs[index].value, srcs[index].swizzle.lane(component as u8).into(), lane)
        };
        let mut outcomes = Outcomes::empty();
        if op == AluOp::Mov {
            frame.define(value, self.active, |frame, component, lane| operand(frame, 0, component, lane));
        } else if op.is_vec() {
            frame.define(value, self.active, |frame, component, lane| operand(frame, component, 0, lane));
        } else if op.is_per_lane() {
            // Most values are the same in every invocation, and so need computing only once.
            let (mut operands, mut last) = ([Tracked::default(); MAX_LANE_SOURCES], None);
            frame.define(value, self.active, |frame, component, lane| {
                for (index, held) in operands[..srcs.len()].iter_mut().enumerate() {
                    let new = operand(frame, index, component, lane);
                    if std::mem::replace(held, new) != new {
                        last = None;
                    }
                }
                *last.get_or_insert_with(|| {
                    let result = self.compute(op, flags, func[value].shape.bits, |index| operands[index]);
                    outcomes |= Outcomes::of(result, &operands[..srcs.len()]);
                    result
                })
            });
        } else {
            for lane in self.active {
                self.begin(op, flags);
                let read = |index, component| self.checked(op, index, operand(frame, index, component, lane));
                let Some(results) = apply(&self.tracker, op, self.inputs.hints.float_mode, read) else {
                    self.uninterpreted(frame, value, op.name());
                    break;
                };
                for (component, &result) in (0..frame.width(value)).zip(results.iter().cycle()) {
                    let result = self.finish(op, result);
                    outcomes |= Outcomes::of(result, &[]);
                    frame.set(value, component, lane, result);
                }
            }
        }
        outcomes
    }

    /// One component of a per-lane opcode, whose result has `bits`.
    pub(super) fn compute(&self, op: AluOp, flags: Flags, bits: u8, operand: impl Fn(usize) -> Tracked) -> Tracked {
        self.begin(op, flags);
        let read = |index| self.checked(op, index, operand(index));
        let Some(result) = apply_lane(&self.tracker, op, self.inputs.hints.float_mode, read) else {
            let mut operands: Vec<_> = (0..op.info().sources.len()).map(operand).collect();
            if op.is_commutative() {
                operands[..2].sort_by_key(|operand| operand.pattern);
            }
            return self.function_of(digest(op.name()), &operands, bits, op.info().result.base == BaseType::Float);
        };
        if flags.intersects(Flags::NO_WRAP) && op.info().sources.len() == 2 && wraps(op, flags, operand(0), operand(1))
        {
            self.tracker.poisoned.set(true);
        }
        if is_outside_domain(op, &operand) {
            self.tracker.poisoned.set(true);
        }
        self.finish(op, result)
    }

    /// Some fixed function of the operands.
    pub(super) fn function_of(&self, key: u64, operands: &[Tracked], bits: u8, is_float: bool) -> Tracked {
        let key = operands.iter().fold(key, |key, operand| mix(key, operand.pattern));
        operands.iter().fold(self.inputs.result(key, bits, is_float), |result, &operand| result.needing(operand))
    }

    /// An ALU instruction whose opcode has no known meaning.
    pub(super) fn uninterpreted(&self, frame: &mut Frame, value: Value, name: &str) {
        let func = frame.func;
        let is_float = frame.code.steps[value].read_as_float;
        frame.define(value, self.active, |frame, component, lane| {
            let read = |(index, src): (usize, &crate::ir::Src)| {
                let count = if func[value].alu().is_some() { func.src_lanes(value, index) } else { 1 };
                let first = if func[value].alu().is_some() { 0 } else { component as u8 };
                let (source, swizzle) = (src.value, src.swizzle);
                (first..first + count).map(move |at| frame.get(source, swizzle.lane(at).into(), lane))
            };
            let operands: Vec<_> = func.srcs(value).iter().enumerate().flat_map(read).collect();
            self.function_of(mix(digest(name), component as u64), &operands, func[value].shape.bits, is_float)
        });
    }

    fn begin(&self, op: AluOp, flags: Flags) {
        use AluOp::*;
        // Drivers expand these in several ways, even when they are exact.
        let is_compound = matches!(op, Flrp | Fmod | Frem | Frsq | F2fmp) || op.info().sources[0].lanes > Some(1);
        self.tracker.flags.set(if is_compound { flags - Flags::EXACT } else { flags });
        self.tracker.poisoned.set(false);
    }

    #[inline]
    fn checked(&self, op: AluOp, index: usize, operand: Tracked) -> Tracked {
        if op.info().sources[index].base == BaseType::Float {
            self.check_special(operand);
        }
        operand
    }

    /// Infinities and NaNs are undefined, going in or coming out, unless the instruction preserves them.
    #[inline]
    fn check_special(&self, float: Tracked) {
        let number = float.word().float();
        let needed = if number.is_nan() { Flags::PRESERVE_NAN } else { Flags::PRESERVE_INF };
        if !number.is_finite() && !self.tracker.flags.get().contains(needed) {
            self.tracker.poisoned.set(true);
        }
    }

    #[inline]
    fn finish(&self, op: AluOp, mut result: Tracked) -> Tracked {
        if op.info().result.base == BaseType::Float {
            self.check_special(result);
            result = self.tracker.loosen_zero(result.marked(Marks::FLOAT));
        }
        if self.tracker.poisoned.get() { result.marked(Marks::UNDEFINED) } else { result }
    }
}

/// Whether an instruction breaks its promise not to wrap.
fn wraps(op: AluOp, flags: Flags, a: Tracked, b: Tracked) -> bool {
    let (a, b) = (a.word(), b.word());
    let exact = |x: i128, y: i128| match op {
        AluOp::Iadd => x + y,
        AluOp::Isub => x - y,
        AluOp::Imul => x.saturating_mul(y),
        AluOp::Ishl => x << (b.pattern % u64::from(a.bits)),
        _ => 0,
    };
    let highest = i128::from(bit_mask(a.bits));
    let signed = exact(a.signed().into(), b.signed().into());
    flags.contains(Flags::NO_UNSIGNED_WRAP) && !(0..=highest).contains(&exact(a.pattern.into(), b.pattern.into()))
        || flags.contains(Flags::NO_SIGNED_WRAP) && !(!(highest / 2)..=highest / 2).contains(&signed)
}

/// Whether the operands are ones that shading languages leave undefined. Mesa's folder gives these a value, and its
/// optimizer does not keep it: it turns `umod` into a division and a product, and `fpow` into `fexp2` and `flog2`.
#[inline]
fn is_outside_domain(op: AluOp, operand: impl Fn(usize) -> Tracked) -> bool {
    use AluOp::*;
    match op {
        Udiv | Umod | Idiv | Irem | Imod => operand(1).pattern == 0,
        // Rounding has a choice of whole numbers here, and `f2i(u2f(x))` may become `x`.
        F2i32 | F2u32 | F2i64 | F2u64 | F2i16 | F2u16 => operand(0).error >= 1.0,
        Fpow => {
            let (base, exponent) = (operand(0).word().float(), operand(1).word().float());
            base < 0.0 || base == 0.0 && exponent <= 0.0
        }
        _ => false,
    }
}
