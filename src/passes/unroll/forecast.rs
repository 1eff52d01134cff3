//! Foresees what a loop will cost once it is unrolled and cleaned up, by walking each trip with the constants that
//! the trip knows. It guides the choice only: a wrong guess costs slots, never correctness.

use crate::analysis::{Assumed, Lane, SimpleLoop, Trips, evaluate};
use crate::ir::{
    AluOp, Arm, Block, Construct, Cost, DerefKind, FloatMode, Function, Intrinsic, Jump, Loop, Modes, Op, Purity,
    SideTable, Value, Var, Visit,
};
use crate::passes::Context;
use rustc_hash::FxHashMap;

/// Each local that a loop would free costs a walk over the loop.
const MAX_FREED_LOCALS: usize = 32;

/// What one trip knows of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Known {
    /// It is defined outside the loop, or is the same on every trip.
    Invariant,
    Constant(u64),
    /// A pointer whose indices are all constant on this trip.
    FixedPlace,
    Varying,
}

/// How a local variable is accessed.
#[derive(Clone, Copy, Default)]
struct Accesses {
    /// How many derefs index it with a run-time value.
    dynamic: usize,
    /// The cost of the loads and stores that do not.
    direct_cost: Cost,
}

pub struct Forecast<'a> {
    func: &'a Function,
    cx: &'a Context<'a>,
    mode: FloatMode,
    known: SideTable<Value, Known>,
    /// Whether an invariant was already paid for. Value numbering will share it between the trips.
    paid: SideTable<Value, bool>,
    /// Found when a loop first indexes a local.
    locals: Option<FxHashMap<Var, Accesses>>,
}

impl<'a> Forecast<'a> {
    pub fn new(func: &'a Function, cx: &'a Context<'a>) -> Self {
        let (known, paid) = (func.value_table(Known::Invariant), func.value_table(false));
        Self { func, cx, mode: cx.module.float_mode(), known, paid, locals: None }
    }

    pub fn grows_at_most(&mut self, simple: &SimpleLoop, repeat: Loop, trips: Trips, growth: Cost) -> bool {
        let (func, target) = (self.func, self.cx.target);
        let blocks = || func.blocks_in(func[repeat].body());
        let freed = self.freed_locals(repeat);
        let allowed = growth
            + target.construct_cost(Construct::Loop(repeat))
            + blocks().map(|block| target.block_cost(func, block)).sum::<Cost>()
            + freed.iter().map(|&(_, cost)| cost).sum::<Cost>();
        let mut cost = 0;
        let fits = (0..=trips.count).all(|trip| {
            let incoming = |&phi: &Value| if trip == 0 { simple.initial(phi) } else { simple.next(phi) };
            let constants: Vec<_> = simple.phis().iter().map(|phi| self.constant(incoming(phi), None)).collect();
            for (&phi, constant) in simple.phis().iter().zip(constants) {
                self.known[phi] = constant.map_or(Known::Varying, Known::Constant);
            }
            let end = if trip == trips.count {
                func[trips.exit.branch].arm(trips.exit.arm).last
            } else {
                func[repeat].body().last
            };
            cost += self.trip_cost(repeat, end, &freed);
            cost <= allowed
        });
        for value in blocks().flat_map(|block| func[block].values()) {
            (self.known[value], self.paid[value]) = (Known::Invariant, false);
        }
        fits
    }

    /// The locals that only this loop indexes at run time, each with the cost of its other accesses. Once the indices
    /// are constants they become SSA values.
    fn freed_locals(&mut self, repeat: Loop) -> Vec<(Var, Cost)> {
        let (func, cx) = (self.func, self.cx);
        let inside = accesses(func, cx, func.blocks_in(func[repeat].body()));
        let mut freed = Vec::new();
        for (&var, here) in inside.iter().filter(|(_, here)| here.dynamic > 0) {
            let all = self.locals.get_or_insert_with(|| accesses(func, cx, func.blocks()))[&var];
            freed.extend((all.dynamic == here.dynamic).then_some((var, all.direct_cost - here.direct_cost)));
        }
        if freed.len() > MAX_FREED_LOCALS {
            return Vec::new();
        }
        // The outside accesses go only if the loop's own indices are counters, and not data.
        freed.retain(|&(var, _)| self.is_indexed_by_counters(repeat, var));
        freed
    }

    fn is_indexed_by_counters(&self, repeat: Loop, var: Var) -> bool {
        let func = self.func;
        let is_dynamic = |&value: &Value| func[value].deref().is_some_and(|it| it.kind == DerefKind::DynamicElement);
        let values = func.blocks_in(func[repeat].body()).flat_map(|block| func[block].values());
        values.filter(is_dynamic).filter(|&place| local_of(func, place) == Some(var)).all(|place| {
            let first_trip = |lane: Lane| func.phi_source(lane.value, func[repeat].before());
            let assume = |lane| first_trip(lane).map_or(Assumed::Nothing, Assumed::Like);
            evaluate(func, self.mode, Lane::first(func.arg(place, 1)), assume).is_some()
        })
    }

    /// The cost of one trip, from the header to the block `end`.
    fn trip_cost(&mut self, repeat: Loop, end: Block, freed: &[(Var, Cost)]) -> Cost {
        let (func, target) = (self.func, self.cx.target);
        let (mut cost, mut taken_ends, mut loop_depth) = (0, Vec::new(), 0);
        let mut next = Some(Visit::Block(func[repeat].header()));
        while let Some(visit) = next {
            next = func.next_visit(visit);
            match visit {
                Visit::Block(block) => {
                    cost += func[block].instrs.iter().map(|&value| self.visit(value, freed)).sum::<Cost>();
                    let jump = func[block].jump.filter(|&jump| loop_depth > 0 || jump != Jump::Break || block != end);
                    cost += jump.map_or(0, |jump| target.jump_cost(jump));
                    next = next.filter(|_| block != end);
                }
                Visit::Enter(construct @ Construct::If(branch)) => {
                    let known = self.constant(func[branch].condition, None).map(|truth| Arm::taken_when(truth != 0));
                    let taken = Arm::BOTH.into_iter().find(|&arm| func[branch].arm(arm).last == end).or(known);
                    taken_ends.push(taken.map(|arm| func[branch].arm(arm).last));
                    match taken {
                        Some(arm) => next = Some(Visit::Block(func[branch].arm(arm).first)),
                        None => cost += target.construct_cost(construct),
                    }
                }
                Visit::Enter(construct @ Construct::Loop(inner)) => {
                    loop_depth += 1;
                    cost += target.construct_cost(construct) + self.join(func[inner].header(), None);
                }
                Visit::Else(branch) if matches!(taken_ends.last(), Some(Some(_))) => {
                    next = Some(Visit::Leave(Construct::If(branch)));
                }
                Visit::Else(_) => {}
                Visit::Leave(Construct::If(branch)) => {
                    cost += self.join(func[branch].after(), taken_ends.pop().flatten())
                }
                Visit::Leave(Construct::Loop(inner)) if inner == repeat => break,
                Visit::Leave(Construct::Loop(inner)) => {
                    loop_depth -= 1;
                    cost += self.join(func[inner].after(), None);
                }
            }
        }
        cost
    }

    /// The cost of a block's phis, which is none if the edge into it is known.
    fn join(&mut self, block: Block, pred: Option<Block>) -> Cost {
        let func = self.func;
        let mut cost = 0;
        for &phi in &func[block].phis {
            let source = pred.and_then(|pred| func.phi_source(phi, pred));
            let constant = source.and_then(|source| self.constant(source, None));
            self.known[phi] = constant.map_or(Known::Varying, Known::Constant);
            cost += if source.is_some() { 0 } else { self.cx.target.cost(Op::Phi, func[phi].shape) };
        }
        cost
    }

    /// Learns what an instruction gives on this trip, and says what it costs.
    fn visit(&mut self, value: Value, freed: &[(Var, Cost)]) -> Cost {
        let func = self.func;
        let (instr, srcs) = (func[value], func.srcs(value));
        let price = self.cx.target.cost(instr.op, instr.shape);
        let all_are = |test: fn(Known) -> bool| srcs.iter().all(|src| test(self.known[src.value]));
        let is_pure = func.purity(self.cx.module, value) == Purity::Pure;
        let (known, cost) = if is_pure && all_are(|known| known == Known::Invariant) {
            (Known::Invariant, if std::mem::replace(&mut self.paid[value], true) { 0 } else { price })
        } else if instr.deref().is_some() {
            (if all_are(|known| known != Known::Varying) { Known::FixedPlace } else { Known::Varying }, price)
        } else if let Some(constant) = instr.alu().and_then(|_| self.constant(value, Some(value))) {
            (Known::Constant(constant), 0)
        } else if self.vanishes(value, freed) {
            (Known::Varying, 0)
        } else {
            (Known::Varying, price)
        };
        self.known[value] = known;
        cost
    }

    /// Whether an instruction will be simplified away on this trip, though its result is no constant.
    fn vanishes(&self, value: Value, freed: &[(Var, Cost)]) -> bool {
        let func = self.func;
        let is = |index: usize, constant| self.known[func.arg(value, index)] == Known::Constant(constant);
        let either_is = |constant| is(0, constant) || is(1, constant);
        match func[value].op {
            Op::Alu(AluOp::Iadd | AluOp::Ior | AluOp::Ixor | AluOp::Iand | AluOp::Fadd) => either_is(0),
            Op::Alu(AluOp::Imul) => either_is(0) || either_is(1),
            Op::Alu(AluOp::Isub | AluOp::Ishl | AluOp::Ishr | AluOp::Ushr) => is(1, 0),
            Op::Alu(AluOp::Bcsel) => is(0, 0) || is(0, 1),
            Op::Intrinsic(Intrinsic::LoadDeref | Intrinsic::StoreDeref, _) if !freed.is_empty() => {
                let local = local_of(func, func.arg(value, 0));
                freed.iter().any(|&(var, _)| Some(var) == local)
            }
            _ => false,
        }
    }

    /// A scalar's constant on this trip. `stale` is an instruction whose entry is still that of the last trip.
    fn constant(&self, value: Value, stale: Option<Value>) -> Option<u64> {
        let func = self.func;
        let assume = |lane: Lane| match self.known[lane.value] {
            _ if Some(lane.value) == stale => Assumed::Nothing,
            Known::Constant(constant) => Assumed::Is(Some(constant)),
            Known::Varying if func[lane.value].shape.lanes == 1 => Assumed::Is(None),
            _ => Assumed::Nothing,
        };
        (func[value].shape.lanes == 1).then(|| evaluate(func, self.mode, Lane::first(value), assume))?
    }
}

fn local_of(func: &Function, pointer: Value) -> Option<Var> {
    func[pointer].deref().filter(|place| Modes::PRIVATE.contains(place.modes))?;
    if let DerefKind::Var(var) = func.deref_chain(pointer).last()?.1.kind { Some(var) } else { None }
}

fn accesses(func: &Function, cx: &Context, blocks: impl Iterator<Item = Block>) -> FxHashMap<Var, Accesses> {
    let mut locals = FxHashMap::<Var, Accesses>::default();
    for value in blocks.flat_map(|block| func[block].values()) {
        match func[value].op {
            Op::Deref(place) if place.kind == DerefKind::DynamicElement => {
                if let Some(var) = local_of(func, value) {
                    locals.entry(var).or_default().dynamic += 1;
                }
            }
            op @ Op::Intrinsic(Intrinsic::LoadDeref | Intrinsic::StoreDeref, _) => {
                let pointer = func.arg(value, 0);
                if let Some(var) = local_of(func, pointer)
                    && func.deref_chain(pointer).all(|(_, link)| link.kind != DerefKind::DynamicElement)
                {
                    locals.entry(var).or_default().direct_cost += cx.target.cost(op, func[value].shape);
                }
            }
            _ => {}
        }
    }
    locals
}
