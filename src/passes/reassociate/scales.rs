//! Puts off the multiplication of a vector by a scale, such as a reciprocal root, to where fewer values need it.
//!
//! `dot(v * s, w)` becomes `dot(v, w) * s`. In `normalize(m * normalize(v))` the inner scale cancels, and is not needed
//! at all. The values that are a power of the scale times something that does not depend on it form a region, which is
//! computed without the scale; those of its values that others read are then multiplied.
//!
//! A shader may normalize a vector just to keep it in range, as between the steps of a power iteration. So a scale
//! cancels only where what is then squared is a product of at most two of the shader's inputs.

use crate::ir::{AluOp, Block, Builder, Flags, Function, Op, SideTable, Src, Value};
use crate::semantics::float_value;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many instructions after a scale are looked at, and how many of them its region can hold.
const WINDOW: usize = 256;
const MAX_REGION: usize = 64;
/// The highest power of the inputs that a root or a reciprocal may be left with. Inputs up to 10^9 then stay in range.
const MAX_POWER: i32 = 4;
/// How many definitions deep that power is worked out.
const MAX_DEPTH: u32 = 48;

/// An instruction whose result is the scale, raised to `degree`, times the rest.
#[derive(Clone, Copy)]
struct Member {
    value: Value,
    degree: i32,
    /// Whether it is a multiplication by the scale, which the region does without.
    is_seed: bool,
    /// How many of its uses are outside the region.
    outside: u32,
    is_kept: bool,
    /// What gives its value without the scale, once that is built.
    rest: Option<Src>,
}

impl Member {
    /// What it costs to give the users outside their value.
    fn correction(&self) -> u32 {
        match self.degree {
            0 => 0,
            1 => 1,
            _ => MAX_REGION as u32,
        }
    }
}

/// Which values are tried as scales.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tried {
    /// These give most of the gain, and are few.
    Reciprocals,
    All,
}

pub struct Scales<'a> {
    uses: &'a mut SideTable<Value, u32>,
    tried: Tried,
    members: Vec<Member>,
    /// One more than a value's position among the members.
    positions: SideTable<Value, u8>,
}

/// Half floats have too little range to go unscaled.
#[inline]
fn is_free(func: &Function, value: Value) -> bool {
    let instr = &func[value];
    instr.shape.lanes == 1 && instr.shape.bits >= 32 && instr.flags.is_empty()
}

/// Roughly, the power of the inputs that a value grows with. An input is whatever is not worked out by float arithmetic.
fn power(func: &Function, value: Value, depth: u32, known: &mut FxHashMap<Value, i32>) -> Option<i32> {
    if let Some(&power) = known.get(&value) {
        return Some(power);
    }
    let mut of = |index: usize| power(func, func.arg(value, index), depth.checked_sub(1)?, known);
    let furthest = |a: i32, b: i32| if a.abs() > b.abs() { a } else { b };
    let power = match func[value].alu() {
        Some(AluOp::Fmul) => of(0)? + of(1)?,
        Some(AluOp::Ffma) => furthest(of(0)? + of(1)?, of(2)?),
        Some(AluOp::Fadd | AluOp::Fsub | AluOp::Fmin | AluOp::Fmax) => furthest(of(0)?, of(1)?),
        Some(AluOp::Bcsel) => furthest(of(1)?, of(2)?),
        Some(AluOp::Fneg | AluOp::Fabs | AluOp::Mov) => of(0)?,
        Some(AluOp::Frcp) => -of(0)?,
        Some(AluOp::Fsqrt) => of(0)? / 2,
        Some(AluOp::Frsq) => -of(0)? / 2,
        Some(AluOp::Fsat | AluOp::Fsin | AluOp::Fcos | AluOp::Ffract) => 0,
        // A constant counts as one input for each 10^9 of its size.
        _ => match func.const_lane(value, 0).map(|pattern| float_value(pattern, func[value].shape.bits)) {
            Some(constant) => (libm::frexp(constant).1 as f64 / 30.0).round() as i32,
            None => 1,
        },
    };
    let power = Some(power).filter(|power| power.abs() < 1 << 16)?;
    known.insert(value, power);
    Some(power)
}

impl<'a> Scales<'a> {
    /// `uses` is kept up to date.
    pub fn new(uses: &'a mut SideTable<Value, u32>, tried: Tried) -> Self {
        Self { uses, tried, members: Vec::new(), positions: SideTable::default() }
    }

    #[inline]
    fn is_scale(&self, func: &Function, value: Value) -> bool {
        (matches!(func[value].op, Op::Alu(AluOp::Frsq | AluOp::Frcp)) || self.tried == Tried::All)
            && self.uses[value] > 1
            && is_free(func, value)
    }

    /// Says whether the block changed.
    pub fn defer(&mut self, func: &mut Function, block: Block) -> bool {
        let Some(first) = func[block].instrs.iter().position(|&value| self.is_scale(func, value)) else { return false };
        // Backwards, so that the instructions after a scale can be replaced without moving all that follow.
        let mut ahead: Vec<Value> = func[block].instrs.drain(first..).rev().collect();
        let mut changed = false;
        while let Some(value) = ahead.pop() {
            func[block].instrs.push(value);
            if self.is_scale(func, value) {
                let length = self.grow(func, value, &ahead);
                if self.peel(func) && self.stays_in_range(func, value) {
                    let (old, mut new) = (ahead.split_off(ahead.len() - length), Vec::new());
                    old.iter()
                        .rev()
                        .for_each(|&user| self.rebuild(&mut Builder::into_list(func, &mut new), value, user));
                    ahead.extend(new.into_iter().rev());
                    changed = true;
                }
                self.members.drain(..).for_each(|member| self.positions[member.value] = 0);
            }
        }
        changed
    }

    /// The position of a member that has the scale in it.
    #[inline]
    fn scaled(&self, value: Value) -> Option<usize> {
        let position = usize::from(self.positions[value]).checked_sub(1)?;
        (self.members[position].degree != 0).then_some(position)
    }

    /// Finds the largest region. Gives how many instructions it reaches over.
    fn grow(&mut self, func: &Function, scale: Value, ahead: &[Value]) -> usize {
        let (mut unseen, mut length) = (self.uses[scale], 0);
        for (count, &value) in ahead.iter().rev().take(WINDOW).enumerate() {
            if unseen == 0 || self.members.len() == MAX_REGION {
                break;
            }
            let srcs = func.srcs(value);
            let met = srcs.iter().filter(|src| src.value == scale || self.scaled(src.value).is_some()).count();
            unseen -= met as u32;
            let Some((degree, is_seed)) = (met > 0).then(|| self.degree(func, scale, value)).flatten() else {
                continue;
            };
            for src in srcs {
                if let Some(source) = self.scaled(src.value) {
                    self.members[source].outside -= 1;
                }
            }
            self.members.push(Member { value, degree, is_seed, outside: self.uses[value], is_kept: true, rest: None });
            self.positions[value] = self.members.len() as u8;
            (unseen, length) = (unseen + if degree == 0 { 0 } else { self.uses[value] }, count + 1);
        }
        length
    }

    /// The degree of an instruction that can join the region, and whether it is a seed.
    fn degree(&self, func: &Function, scale: Value, value: Value) -> Option<(i32, bool)> {
        let (op, srcs) = (func[value].alu().filter(|_| is_free(func, value))?, func.srcs(value));
        let of = |index: usize| self.scaled(srcs[index].value).map_or(0, |source| self.members[source].degree);
        let same = |a: i32, b: i32| (a == b).then_some(a);
        let is_positive = match func[scale].op {
            // Without a constant far from 1, the square of what is left could be out of range.
            Op::Const(pattern) => (1e-3..1e3).contains(&float_value(pattern, func[scale].shape.bits)),
            other => other == Op::Alu(AluOp::Frsq),
        };
        let is_seed = op == AluOp::Fmul && (srcs[0].value == scale) != (srcs[1].value == scale);
        let degree = match op {
            _ if !is_seed && srcs.iter().any(|src| src.value == scale) => return None,
            AluOp::Fmul => of(0) + of(1) + i32::from(is_seed),
            AluOp::Fadd | AluOp::Fsub => same(of(0), of(1))?,
            AluOp::Ffma => same(of(0) + of(1), of(2))?,
            AluOp::Bcsel => same(of(1), of(2))?,
            AluOp::Fneg => of(0),
            AluOp::Frcp if is_positive => -of(0),
            AluOp::Fabs if is_positive => of(0),
            AluOp::Fsqrt if is_positive && of(0) % 2 == 0 => of(0) / 2,
            AluOp::Frsq if is_positive && of(0) % 2 == 0 => -of(0) / 2,
            _ => return None,
        };
        // Higher powers would strain the range of what is left.
        (degree.abs() <= 2).then_some((degree, is_seed))
    }

    /// Gives up the last members for as long as that costs nothing. Says whether what is left saves anything.
    fn peel(&mut self, func: &Function) -> bool {
        let (mut saved, mut added) = (0, 0);
        for position in (0..self.members.len()).rev() {
            let member = self.members[position];
            let mut sources: SmallVec<usize, 3> =
                func.srcs(member.value).iter().filter_map(|src| self.scaled(src.value)).collect();
            let is_last = member.degree == 0 || member.outside == self.uses[member.value];
            let all = sources.clone();
            sources.dedup();
            let exposed = sources.iter().map(|&source| &self.members[source]).filter(|source| source.outside == 0);
            // A source of a higher degree is no place to stop, and is given up in its turn.
            let exposed: u32 = exposed.map(|source| source.correction().min(1)).sum();
            if is_last && exposed + u32::from(member.is_seed) <= member.correction() {
                self.members[position].is_kept = false;
                all.into_iter().for_each(|source| self.members[source].outside += 1);
            } else {
                saved += u32::from(member.is_seed);
                added += if member.outside > 0 { member.correction() } else { 0 };
            }
        }
        added < saved
    }

    fn stays_in_range(&self, func: &Function, scale: Value) -> bool {
        let mut powers = FxHashMap::from_iter([(scale, 0)]);
        self.members.iter().filter(|member| member.is_kept).all(|&Member { value, .. }| {
            !matches!(func[value].alu(), Some(AluOp::Frsq | AluOp::Fsqrt | AluOp::Frcp))
                || power(func, func.arg(value, 0), MAX_DEPTH, &mut powers).is_some_and(|power| power.abs() <= MAX_POWER)
        })
    }

    /// Places an instruction after the scale, or what stands for it.
    fn rebuild(&mut self, build: &mut Builder, scale: Value, value: Value) {
        let position = usize::from(self.positions[value]).checked_sub(1);
        let Some(position) = position.filter(|&position| self.members[position].is_kept) else {
            build.place(value);
            return;
        };
        let (member, instr) = (self.members[position], build.func[value]);
        let unscaled = |src: &Src| self.scaled(src.value).and_then(|source| self.members[source].rest).unwrap_or(*src);
        let srcs: SmallVec<Src, 3> = build.func.srcs(value).iter().map(unscaled).collect();
        build.func.srcs(value).iter().for_each(|src| self.uses[src.value] -= 1);
        let rest = if member.is_seed {
            srcs[usize::from(srcs[0].value == scale)]
        } else {
            srcs.iter().for_each(|src| self.uses[src.value] += 1);
            let copy = build.instr(instr.op, instr.shape, instr.flags, &srcs);
            build.func.note_copy(value, copy);
            Src::new(copy)
        };
        self.members[position].rest = Some(rest);
        if member.outside > 0 {
            let (op, srcs) = if member.degree == 0 {
                (AluOp::Mov, &[rest][..])
            } else {
                (AluOp::Fmul, &[rest, Src::new(scale)][..])
            };
            srcs.iter().for_each(|src| self.uses[src.value] += 1);
            build.func.redefine(value, Op::Alu(op), Flags::empty(), srcs);
            build.place(value);
        }
    }
}
