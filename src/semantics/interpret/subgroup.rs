//! Operations across invocations. The lanes that run are all that is active of their subgroup, and each four are a quad.

use super::machine::{Frame, Machine, Mask};
use super::{Marks, Tracked};
use crate::ir::Intrinsic::{self, *};
use crate::ir::{AluOp, Flags, Value, bit_mask};

pub fn is_modelled(op: Intrinsic) -> bool {
    let in_family = ["ballot", "vote_", "quad_", "shuffle"].iter().any(|family| op.name().starts_with(family));
    let is_named = matches!(
        op,
        Reduce
            | InclusiveScan
            | ExclusiveScan
            | ReadInvocation
            | ReadFirstInvocation
            | FirstInvocation
            | Elect
            | InverseBallot
    );
    op.is_derivative()
        || is_named
        || in_family && !op.name().ends_with("_intel") && !op.name().ends_with("_ir3") && !op.name().ends_with("_agx")
}

impl Machine<'_, '_, '_> {
    pub(super) fn across_lanes(&mut self, frame: &mut Frame, value: Value, combine: Option<AluOp>, cluster: usize) {
        let Some(op) = frame.func[value].intrinsic() else { return };
        let is_local = op.is_pure() || op.is_derivative();
        // Nobody knows what a lane that was given up would have added.
        let marks = if self.lost.0 == 0 || is_local { Marks::empty() } else { Marks::UNDEFINED };
        frame.define(value, self.active, |frame, component, lane| {
            self.gather(frame, value, op, (combine, cluster), component, lane).marked(marks)
        });
    }

    fn gather(
        &self,
        frame: &Frame,
        value: Value,
        op: Intrinsic,
        scan: (Option<AluOp>, usize),
        component: usize,
        lane: usize,
    ) -> Tracked {
        let (active, bits, lanes) = (self.active, frame.func[value].shape.bits, self.invocations.len());
        let source = || frame.func.arg(value, 0);
        let of = |other: usize| match source() {
            source if active.contains(other) && component < frame.width(source) => frame.get(source, component, other),
            _ => Tracked::undefined(bits),
        };
        // The lanes that run stand in for the rest of the subgroup, so that a shuffle gives something to check.
        let first_id = self.inputs.system("subgroup_invocation", 0, 0, 32).pattern;
        let id = first_id + lane as u64;
        let operand = || frame.scalar(value, 1, lane);
        let at = |id: u64| of((id.wrapping_sub(first_id) % lanes as u64) as usize).needing(operand());
        let truth = |holds: bool| Tracked::int(bits, if holds { !0 } else { 0 });
        let all_needed = |result: Tracked, group: Mask| {
            group.flat_map(|other| frame.components(source(), other)).fold(result, Tracked::needing)
        };
        let votes = |group: Mask| group.map(|other| frame.scalar(value, 0, other).is_true());
        let quad = Mask(active.0 & 0xF << (lane & !3));
        let ballot = || {
            let parts = frame.components(source(), lane).zip(0u32..);
            parts.fold(0u128, |all, (part, index)| {
                all | u128::from(part.pattern).unbounded_shl(index * u32::from(part.bits))
            })
        };
        let of_ballot = |number: u32| all_needed(Tracked::int(bits, number.into()), Mask(1 << lane));
        let difference =
            |from: usize, to: usize| self.compute(AluOp::Fsub, Flags::empty(), bits, |index| of([to, from][index]));
        let first = active.min().unwrap_or(0);
        match op {
            Ddx | DdxCoarse => difference(lane & !3, lane & !3 | 1),
            Ddy | DdyCoarse => difference(lane & !3, lane & !3 | 2),
            DdxFine => difference(lane & !1, lane | 1),
            DdyFine => difference(lane & !2, lane | 2),
            QuadSwapHorizontal => of(lane ^ 1),
            QuadSwapVertical => of(lane ^ 2),
            QuadSwapDiagonal => of(lane ^ 3),
            QuadBroadcast => of(lane & !3 | operand().pattern as usize & 3).needing(operand()),
            Shuffle | ReadInvocation => at(operand().pattern),
            ShuffleXor => at(id ^ operand().pattern),
            ShuffleUp => at(id.wrapping_sub(operand().pattern)),
            ShuffleDown => at(id.wrapping_add(operand().pattern)),
            ReadFirstInvocation => of(first),
            FirstInvocation => Tracked::int(bits, first_id + first as u64),
            Elect => truth(lane == first),
            VoteAny => all_needed(truth(votes(active).any(|vote| vote)), active),
            VoteAll => all_needed(truth(votes(active).all(|vote| vote)), active),
            QuadVoteAny => all_needed(truth(votes(quad).any(|vote| vote)), quad),
            QuadVoteAll => all_needed(truth(votes(quad).all(|vote| vote)), quad),
            VoteIeq | VoteFeq => {
                let same = |(a, b): (Tracked, Tracked)| {
                    if op == VoteFeq { a.word().float() == b.word().float() } else { a.word() == b.word() }
                };
                let agrees = |other| frame.components(source(), other).zip(frame.components(source(), first)).all(same);
                all_needed(truth(active.into_iter().all(agrees)), active)
            }
            Ballot | BallotRelaxed => {
                let voters = active.zip(votes(active)).filter(|(_, vote)| *vote);
                let all =
                    voters.fold(0u128, |all, (other, _)| all | 1u128.unbounded_shl(first_id as u32 + other as u32));
                all_needed(Tracked::int(bits, all.unbounded_shr(component as u32 * u32::from(bits)) as u64), active)
            }
            BallotBitCountReduce => of_ballot(ballot().count_ones()),
            BallotBitCountExclusive => of_ballot((ballot() & !u128::MAX.unbounded_shl(id as u32)).count_ones()),
            BallotBitCountInclusive => of_ballot((ballot() & !u128::MAX.unbounded_shl(id as u32 + 1)).count_ones()),
            BallotFindLsb if ballot() != 0 => of_ballot(ballot().trailing_zeros()),
            BallotFindMsb if ballot() != 0 => of_ballot(ballot().ilog2()),
            BallotBitfieldExtract => {
                of_ballot(ballot().unbounded_shr(operand().pattern as u32) as u32 & 1).needing(operand())
            }
            InverseBallot => all_needed(truth(ballot().unbounded_shr(id as u32) & 1 == 1), Mask(1 << lane)),
            Reduce | InclusiveScan | ExclusiveScan => {
                let (Some(combine), cluster) = scan else { return Tracked::undefined(bits) };
                let counts = |&other: &usize| match op {
                    Reduce => cluster == 0 || other / cluster == lane / cluster,
                    InclusiveScan => other <= lane,
                    _ => other < lane,
                };
                if !combine.is_commutative()
                    || combine.info().sources.len() != 2
                    || combine.involves_float() && bits < 16
                {
                    return Tracked::undefined(bits);
                }
                let total = active
                    .filter(counts)
                    .map(of)
                    .reduce(|a, b| self.compute(combine, Flags::empty(), bits, |index| [a, b][index]));
                total.unwrap_or_else(|| identity(combine, bits))
            }
            _ => Tracked::undefined(bits),
        }
    }
}

/// What a scan starts from.
fn identity(op: AluOp, bits: u8) -> Tracked {
    match op {
        AluOp::Imul => Tracked::int(bits, 1),
        AluOp::Iand | AluOp::Umin => Tracked::int(bits, !0),
        AluOp::Imin => Tracked::int(bits, bit_mask(bits - 1)),
        AluOp::Imax => Tracked::int(bits, !bit_mask(bits - 1)),
        AluOp::Fmul => Tracked::float(bits, 1.0),
        AluOp::Fmin => Tracked::float(bits, f64::INFINITY),
        AluOp::Fmax => Tracked::float(bits, f64::NEG_INFINITY),
        _ => Tracked::int(bits, 0),
    }
}
