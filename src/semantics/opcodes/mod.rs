//! The meaning of each ALU opcode, as Mesa 26.1's constant folder has it.

mod bits;
mod float;
mod integer;
mod vector;

use super::domain::Term;
use super::{Domain, smallest_normal};
use crate::ir::{AluOp, AluType, BaseType, FloatMode};
use smallvec::SmallVec;
use std::sync::OnceLock;

/// The lanes of a result.
pub type Lanes<T> = SmallVec<T, 4>;

/// One lane of a per-lane opcode, given that lane of each source; `None` if the opcode is not understood.
#[inline]
pub fn apply_lane<D: Domain>(
    domain: &D,
    op: AluOp,
    mode: FloatMode,
    operand: impl Fn(usize) -> D::Value,
) -> Option<D::Value> {
    let info = op.info();
    let source = |index: usize| read(Term { domain, value: operand(index) }, info.sources[index], mode);
    let mut sources = [source(0); 4];
    for (index, slot) in sources.iter_mut().enumerate().take(info.sources.len()).skip(1) {
        *slot = source(index);
    }
    Some(write(per_lane(family(op), info.result.bits.unwrap_or(0), &sources)?, info.result, mode).value)
}

fn per_lane<'a, D: Domain>(op: AluOp, result_bits: u8, sources: &[Term<'a, D>; 4]) -> Option<Term<'a, D>> {
    float::define(op, result_bits, sources)
        .or_else(|| integer::define(op, result_bits, sources))
        .or_else(|| bits::define(op, sources))
}

/// Every lane of an opcode, given each lane of each source; `None` if the opcode is not understood.
///
/// A per-lane opcode gives one lane. One that repeats its result at any width, as `fdot3_replicated` does, gives four.
pub fn apply<D: Domain>(
    domain: &D,
    op: AluOp,
    mode: FloatMode,
    operand: impl Fn(usize, usize) -> D::Value,
) -> Option<Lanes<D::Value>> {
    if op.is_per_lane() {
        return Some(SmallVec::from([apply_lane(domain, op, mode, |index| operand(index, 0))?]));
    }
    let info = op.info();
    if op.is_vec() {
        return Some((0..info.sources.len()).map(|index| operand(index, 0)).collect());
    }
    let source = |index: usize, lane| read(Term { domain, value: operand(index, lane) }, info.sources[index], mode);
    let lanes = vector::define(family(op), info, mode, &source)?;
    let count = info.result.lanes.map_or(4, usize::from);
    Some(lanes.iter().cycle().take(count).map(|&lane| write(lane, info.result, mode).value).collect())
}

/// Definitions see a boolean of any size as one bit, and never see a denormal that the mode flushes.
#[inline]
fn read<D: Domain>(source: Term<D>, ty: AluType, mode: FloatMode) -> Term<D> {
    match ty.base {
        BaseType::Bool if source.bits() > 1 => !source.is_zero(),
        BaseType::Float if mode.flushes_denormals(source.bits()) => flush(source),
        _ => source,
    }
}

#[inline]
fn write<D: Domain>(result: Term<D>, ty: AluType, mode: FloatMode) -> Term<D> {
    match ty.base {
        BaseType::Bool => result.sext(ty.bits.unwrap_or(1)),
        BaseType::Float if mode.flushes_denormals(result.bits()) => flush(result),
        _ => result,
    }
}

fn flush<D: Domain>(x: Term<D>) -> Term<D> {
    flush_below(x, smallest_normal(x.bits()))
}

/// A zero of the same sign in place of a float that is smaller than `limit`.
fn flush_below<D: Domain>(x: Term<D>, limit: f64) -> Term<D> {
    x.fabs().flt(x.real(limit)).select(x.fmul(x.real(0.0)), x)
}

/// The opcode that stands for all that differ from this one only in the size of their result or in their width.
#[inline]
fn family(op: AluOp) -> AluOp {
    static FAMILIES: [OnceLock<AluOp>; AluOp::ALL.len()] = [const { OnceLock::new() }; _];
    *FAMILIES[op as usize].get_or_init(|| family_by_name(op).unwrap_or(op))
}

fn family_by_name(op: AluOp) -> Option<AluOp> {
    use AluOp::*;
    let name = op.name();
    let stem = name.trim_end_matches("_replicated").trim_end_matches(|c: char| c.is_ascii_digit());
    match stem.trim_suffix("mp") {
        "fdot" => Some(Fdot2),
        "fdph" => Some(Fdph),
        "fsum" => Some(Fsum2),
        conversion @ ("b2b" | "b2f" | "b2i" | "i2i" | "u2u" | "i2f" | "u2f" | "f2i" | "f2u" | "f2f") => {
            AluOp::from_name(&format!("{conversion}32"))
        }
        _ if stem.ends_with("all_fequal") => Some(BallFequal2),
        _ if stem.ends_with("all_iequal") => Some(BallIequal2),
        _ if stem.ends_with("any_fnequal") => Some(BanyFnequal2),
        _ if stem.ends_with("any_inequal") => Some(BanyInequal2),
        _ if op.info().result.base == BaseType::Bool => AluOp::from_name(stem),
        _ => None,
    }
}
