//! Unrolls loops whose trip count is known, completely.
//!
//! The body is laid out once for each trip inside the old loop, which then runs once, so that other exits stay plain
//! `break`s. Pruning removes the tests that are now constant, and turns the rest into nested ifs.

mod forecast;

use super::dead_cf::{prune, when_tidy};
use super::{Context, OptionKind, OptionSpec, Options, Pass, Run};
use crate::analysis::{Assumed, FactTable, Lane, SimpleLoop, Trips, evaluate};
use crate::ir::{
    Arm, Block, Builder, Cfg, Changed, Copier, Cost, Cursor, Flags, FloatMode, Function, Loop, LoopHint, Region, Src,
    Value, close_loops,
};
use forecast::Forecast;
use smallvec::SmallVec;

pub static PASS: Pass = Pass {
    name: "unroll",
    summary: "Unrolls loops whose trip count is known",
    options: &[
        OptionSpec {
            name: "trips",
            summary: "The most trips that a loop may make",
            kind: OptionKind::Number { default: 16, max: 4096 },
        },
        OptionSpec {
            name: "hinted_trips",
            summary: "The same for a loop marked `unroll`, if it is more",
            kind: OptionKind::Number { default: 0, max: 4096 },
        },
        OptionSpec {
            name: "growth",
            summary: "How much dearer a loop may get, after the folding that unrolling allows",
            kind: OptionKind::Number { default: 0, max: 1_000_000 },
        },
    ],
    run: Run::Function(|func, cx, options| unroll(func, cx, Limits::from(options))),
};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub trips: u32,
    pub hinted_trips: u32,
    pub growth: Cost,
}

impl From<&Options> for Limits {
    fn from(options: &Options) -> Self {
        let [trips, hinted_trips, growth] = ["trips", "hinted_trips", "growth"].map(|name| options.number(name));
        Self { trips, hinted_trips, growth: growth.into() }
    }
}

/// Each round unrolls one level of a nest, and visits the whole function. Real nests are not deeper.
const MAX_ROUNDS: usize = 6;
/// Nested loops multiply. One run may copy this many instructions, and a few for each that the function had.
const BASE_COPY_BUDGET: usize = 200_000;
const COPIES_PER_INSTRUCTION: usize = 4;

pub fn unroll(func: &mut Function, cx: &mut Context, limits: Limits) -> Changed {
    let mut budget = BASE_COPY_BUDGET + COPIES_PER_INSTRUCTION * func.value_count();
    let mut changed = Changed::No;
    for _ in 0..MAX_ROUNDS {
        let mut is_nested = false;
        let round = when_tidy(func, cx, |func, cx| {
            let cfg = cx.cfg(func);
            let chosen = choose(func, &cfg, cx, limits, &mut budget);
            if chosen.is_empty() {
                return Changed::No;
            }
            let depths = cfg.loops(func).map(|repeat| cfg.loop_depth(func[repeat].header()));
            is_nested = depths.max() > Some(1);
            close_loops(func, &cfg, &chosen.iter().map(|&(repeat, _)| repeat).collect::<Vec<_>>());
            let (source, mode) = (func.clone(), cx.module.float_mode());
            let mut copier = Copier::new(&source);
            for (repeat, trips) in chosen {
                lay_out(func, &mut copier, &cfg, mode, repeat, trips);
            }
            prune(func, mode) | Changed::ControlFlow
        });
        cx.analyses.invalidate(round);
        changed |= round;
        if !is_nested {
            break;
        }
    }
    changed
}

/// The loops to unroll now. None of them holds another.
fn choose(func: &Function, cfg: &Cfg, cx: &Context, limits: Limits, budget: &mut usize) -> Vec<(Loop, Trips)> {
    let (mut chosen, mut forecast, mut facts) = (Vec::<(Loop, Trips)>::new(), None, None);
    for repeat in cfg.loops(func).rev() {
        let most = match func[repeat].hint {
            LoopHint::DontUnroll => continue,
            LoopHint::Unroll => limits.trips.max(limits.hinted_trips),
            LoopHint::None => limits.trips,
        };
        if chosen.last().is_some_and(|&(inner, _)| cfg.is_inside(func, func[inner].header(), repeat)) {
            continue;
        }
        let Some(simple) = SimpleLoop::new(func, cfg, repeat) else { continue };
        let bounded = || {
            // A mere bound leaves a test in each copy, so two copies are never as cheap as the loop.
            let most = if limits.growth == 0 { most.min(1) } else { most };
            simple.most_trips(facts.get_or_insert_with(|| FactTable::new(func, cx.module)), most)
        };
        let Some(trips) = simple.trips(cx.module.float_mode(), most).or_else(bounded) else { continue };
        let size: usize = func.blocks_in(func[repeat].body()).map(|block| 1 + func[block].instrs.len()).sum();
        // Looking at a loop is charged too, or a deep nest would be walked once for each level.
        let Some(left) = budget.checked_sub(size) else { break };
        *budget = left;
        let forecast = forecast.get_or_insert_with(|| Forecast::new(func, cx));
        if let Some(left) = budget.checked_sub(size * trips.count as usize)
            && forecast.grows_at_most(&simple, repeat, trips, limits.growth)
        {
            *budget = left;
            chosen.push((repeat, trips));
        }
    }
    chosen
}

/// Replaces a closed loop's body with one copy for each trip, the last of which ends at the exit that it takes.
fn lay_out(func: &mut Function, copier: &mut Copier, cfg: &Cfg, mode: FloatMode, repeat: Loop, trips: Trips) {
    let source = copier.source();
    let (body, after) = (source[repeat].body(), source[repeat].after());
    let phis = &source[body.first].phis;
    drop(func.take_region(Region::Loop(repeat)));
    let block = func[repeat].header();
    let mut exit_srcs = vec![Vec::new(); source[after].phis.len()];
    for trip in 0..=trips.count {
        let pred = if trip == 0 { source[repeat].before() } else { body.last };
        let incoming = |&phi: &Value| copier.value(source.phi_source(phi, pred).unwrap_or(phi));
        for (&phi, value) in phis.iter().zip(phis.iter().map(incoming).collect::<Vec<_>>()) {
            copier.bind(phi, folded(func, mode, value, block));
        }
        let exit = &source[trips.exit.branch];
        let end = if trip == trips.count { Cursor::start_of(exit.after()) } else { Cursor::end_of(source, body.last) };
        copier.append(Cursor::start_of(body.first), end, func, block);
        for (&phi, srcs) in source[after].phis.iter().zip(&mut exit_srcs) {
            let edges = source.srcs(phi).iter().filter_map(|src| Some((src.pred?, src.value)));
            let copied = edges.filter(|&(pred, _)| cfg.position(pred) < cfg.position(end.block));
            srcs.extend(copied.map(|(pred, value)| Src::from_pred(copier.block(pred), copier.value(value))));
        }
    }
    let test = copier.block(source[trips.exit.branch].before());
    if let Some(last) = func.if_after(test) {
        func[last].condition = Builder::at_end(func, test).constant(1, (trips.exit.arm == Arm::Then).into());
    }
    for (&phi, srcs) in source[after].phis.iter().zip(&exit_srcs) {
        func.set_srcs(phi, srcs);
    }
}

/// A new constant in place of a value that has one, so that counters do not become long chains.
fn folded(func: &mut Function, mode: FloatMode, value: Value, block: Block) -> Value {
    let shape = func[value].shape;
    let lanes = (0..shape.lanes).map(|index| evaluate(func, mode, Lane { value, index }, |_| Assumed::Nothing));
    let Some(lanes) = lanes.collect::<Option<SmallVec<u64, 4>>>() else { return value };
    let op = func.const_op(&lanes);
    Builder::at_end(func, block).instr(op, shape, Flags::empty(), &[])
}
