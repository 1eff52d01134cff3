//! Induction variables, exits and trip counts.
//!
//! A trip count is found by running the loop's tests on its counters, with the constant folder, and not by solving
//! for it. So wrapping, floats, phis that rotate and copies that were left in place need no cases of their own.

use super::{Assumed, FactTable, Facts, Lane, evaluate};
use crate::ir::{AluOp, Arm, Cfg, FloatMode, Function, If, Jump, Loop, Op, Src, Value};
use smallvec::SmallVec;

/// How many values the tests of one loop may depend on before the rest is taken as unknown.
const MAX_SLICE: usize = 64;

/// An `if` at the top level of a loop, with an arm that ends with `break`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    pub branch: If,
    pub arm: Arm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trips {
    /// How often the back edge is taken before `exit` is.
    pub count: u32,
    pub exit: Exit,
    /// False if another `break` may leave the loop sooner.
    pub is_exact: bool,
}

/// A scalar header phi that each trip combines with a value from outside the loop, or with a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Induction {
    pub phi: Value,
    pub initial: Value,
    /// The instruction that computes the next value.
    pub update: Value,
    pub op: AluOp,
    pub step: Src,
}

/// A loop whose only back edge is the end of its body.
#[derive(Clone, Copy, Debug)]
pub struct SimpleLoop<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    repeat: Loop,
}

impl<'a> SimpleLoop<'a> {
    pub fn new(func: &'a Function, cfg: &'a Cfg, repeat: Loop) -> Option<Self> {
        let data = &func[repeat];
        let is_simple =
            cfg.preds(data.header()) == [data.before(), data.body().last] && cfg.is_reachable(data.body().last);
        is_simple.then_some(Self { func, cfg, repeat })
    }

    /// What a header phi holds on the first trip.
    pub fn initial(&self, phi: Value) -> Value {
        self.func.phi_source(phi, self.func[self.repeat].before()).unwrap_or(phi)
    }

    /// What a header phi holds on the next trip.
    pub fn next(&self, phi: Value) -> Value {
        self.func.phi_source(phi, self.func[self.repeat].body().last).unwrap_or(phi)
    }

    pub fn phis(&self) -> &'a [Value] {
        &self.func[self.func[self.repeat].header()].phis
    }

    /// The exits that every trip passes, in order.
    pub fn exits(&self) -> impl Iterator<Item = Exit> + use<'a> {
        let func = self.func;
        func.siblings_from(func[self.repeat].header()).filter_map(move |block| {
            let branch = func.if_after(block)?;
            let arm = Arm::BOTH.into_iter().find(|&arm| func.arm_jump(branch, arm) == Some(Jump::Break))?;
            Some(Exit { branch, arm })
        })
    }

    /// `is_outside` says whether a value is defined before the loop.
    pub fn inductions(&self, is_outside: impl Fn(Value) -> bool) -> impl Iterator<Item = Induction> {
        let func = self.func;
        let original = move |mut src: Src| {
            while func[src.value].alu().is_some_and(|op| op == AluOp::Mov || op.is_vec()) {
                src = func.lane_source(src.value, src.swizzle.lane(0));
            }
            src
        };
        self.phis().iter().filter(move |&&phi| func[phi].shape.lanes == 1).filter_map(move |&phi| {
            let update = original(Src::new(self.next(phi))).value;
            let op = func[update].alu().filter(|op| op.is_per_lane() && func[update].shape.lanes == 1)?;
            let &[a, b] = func.srcs(update) else { return None };
            let (a, b) = (original(a), original(b));
            let step = if a.value == phi { b } else { (b.value == phi && op.is_commutative()).then_some(a)? };
            let is_fixed = func[step.value].is_const() || is_outside(step.value);
            is_fixed.then(|| Induction { phi, initial: self.initial(phi), update, op, step })
        })
    }

    /// The trip count, if constants decide it and it is at most `limit`.
    pub fn trips(&self, mode: FloatMode, limit: u32) -> Option<Trips> {
        self.run_tests(mode, limit, |_| {})
    }

    /// The exits that constants keep shut until another is taken, within `limit` trips.
    pub fn idle_exits(&self, mode: FloatMode, limit: u32) -> SmallVec<Exit, 2> {
        let mut idle: SmallVec<Exit, 2> = self.exits().take(MAX_SLICE).collect();
        let trips = self.run_tests(mode, limit, |undecided| idle.retain(|exit| *exit != undecided));
        let Some(Trips { exit: taken, .. }) = trips else { return SmallVec::new() };
        // Hardware may round a float counter otherwise, and make one more trip.
        let is_float = |&value: &Value| self.func[value].alu().is_some_and(AluOp::involves_float);
        let is_exact = |exit: Exit| {
            let slice = self.slice(&[exit]);
            slice.len() < MAX_SLICE && !slice.iter().any(is_float)
        };
        idle.retain(|&exit| exit != taken && is_exact(exit) && is_exact(taken));
        idle
    }

    fn run_tests(&self, mode: FloatMode, limit: u32, mut note_undecided: impl FnMut(Exit)) -> Option<Trips> {
        let func = self.func;
        let exits: SmallVec<Exit, 2> = self.exits().take(MAX_SLICE).collect();
        let counters = self.counters(&exits);
        let lane_of = |lane: Lane, value| Lane { value, ..lane };
        let start = |&lane: &Lane| evaluate(func, mode, lane_of(lane, self.initial(lane.value)), |_| Assumed::Nothing);
        let mut state: SmallVec<Option<u64>, 4> = counters.iter().map(start).collect();
        let mut is_exact = self.cfg.preds(func[self.repeat].after()).len() == exits.len();
        for count in 0..=limit {
            let value_of = |lane: Lane| {
                evaluate(func, mode, lane, |lane| match counters.iter().position(|&counter| counter == lane) {
                    Some(index) => Assumed::Is(state[index]),
                    None => Assumed::Nothing,
                })
            };
            let mut is_any_decided = false;
            for &exit in &exits {
                match value_of(Lane::first(func[exit.branch].condition)).map(|truth| Arm::taken_when(truth != 0)) {
                    Some(arm) if arm == exit.arm => return Some(Trips { count, exit, is_exact }),
                    Some(_) => is_any_decided = true,
                    None => {
                        is_exact = false;
                        note_undecided(exit);
                    }
                }
            }
            if !is_any_decided {
                break;
            }
            state = counters.iter().map(|&lane| value_of(lane_of(lane, self.next(lane.value)))).collect();
        }
        None
    }

    /// A bound on the trips that follows from ranges, as in `for (i = local_index; i < 16; i += 64)`.
    /// `leaves` gives the facts of what is no ALU operation.
    pub fn most_trips(&self, leaves: &mut FactTable, limit: u32) -> Option<Trips> {
        let func = self.func;
        let exit = self.exits().next()?;
        let mut ranges = Ranges { func, leaves, counters: SmallVec::new(), steps: MAX_SLICE };
        let counters = self.counters(&[exit]);
        for count in 0..=limit {
            let incoming = |phi| if count == 0 { self.initial(phi) } else { self.next(phi) };
            let state = counters.iter().map(|&lane| (lane, ranges.of(Lane { value: incoming(lane.value), ..lane })));
            ranges.counters = state.collect();
            let truth = ranges.of(Lane::first(func[exit.branch].condition)).int.as_constant();
            if truth.is_some_and(|truth| Arm::taken_when(truth != 0) == exit.arm) {
                return Some(Trips { count, exit, is_exact: false });
            }
            ranges.steps = MAX_SLICE;
        }
        None
    }

    /// The lanes of the header phis that the exits' tests depend on.
    fn counters(&self, exits: &[Exit]) -> SmallVec<Lane, 4> {
        let phis = self.slice(exits).into_iter().filter(|&value| self.is_header_phi(value));
        phis.flat_map(|value| (0..self.func[value].shape.lanes).map(move |index| Lane { value, index })).collect()
    }

    fn is_header_phi(&self, value: Value) -> bool {
        self.func[value].op == Op::Phi && self.func.phi_source(value, self.func[self.repeat].before()).is_some()
    }

    /// The values that the exits' tests depend on.
    fn slice(&self, exits: &[Exit]) -> SmallVec<Value, 16> {
        let func = self.func;
        let mut slice: SmallVec<Value, 16> = exits.iter().map(|exit| func[exit.branch].condition).collect();
        let mut done = 0;
        while let Some(&value) = slice.get(done).filter(|_| done < MAX_SLICE) {
            done += 1;
            let mut add = |value: Value| {
                if !func[value].is_const() && !slice.contains(&value) {
                    slice.push(value);
                }
            };
            match func[value].op {
                Op::Alu(_) => func.srcs(value).iter().for_each(|src| add(src.value)),
                _ if self.is_header_phi(value) => add(self.next(value)),
                _ => {}
            }
        }
        slice.truncate(MAX_SLICE);
        slice
    }
}

/// Works out the facts of one trip's values from those of its counters.
struct Ranges<'a> {
    func: &'a Function,
    leaves: &'a mut FactTable,
    counters: SmallVec<(Lane, Facts), 2>,
    steps: usize,
}

impl Ranges<'_> {
    fn of(&mut self, lane: Lane) -> Facts {
        let (func, Lane { value, index }) = (self.func, lane);
        let unknown = Facts::unknown(func[value].shape.bits);
        if let Some(&(_, facts)) = self.counters.iter().find(|(counter, _)| *counter == lane) {
            return facts;
        }
        match func[value].op {
            Op::Alu(op) if op.is_per_lane() && self.steps > 0 => {
                self.steps -= 1;
                let operands = func.srcs(value).iter().map(|&src| self.of(Lane::of(src, index)));
                let operands: SmallVec<Facts, 3> = operands.collect();
                let derived = || Facts::of_result(op, func[value].shape.bits, &|index: usize| operands[index]);
                compare(op, &operands).map(|truth| Facts::constant(truth.into(), 1)).or_else(derived).unwrap_or(unknown)
            }
            Op::Intrinsic(..) | Op::Const(_) | Op::ConstLanes(_) => {
                self.leaves.record(func, value);
                self.leaves.get(func, value, index)
            }
            _ => unknown,
        }
    }
}

/// The result of an ordered comparison of two ranges that do not overlap.
fn compare(op: AluOp, operands: &[Facts]) -> Option<bool> {
    let [Facts { int: a, .. }, Facts { int: b, .. }] = operands else { return None };
    let (is_less, is_not_less) = match op {
        AluOp::Ult | AluOp::Uge => (a.upper() < b.lower(), a.lower() >= b.upper()),
        AluOp::Ilt | AluOp::Ige => (a.max < b.min, a.min >= b.max),
        _ => return None,
    };
    (is_less || is_not_less).then_some(is_less == matches!(op, AluOp::Ult | AluOp::Ilt))
}
