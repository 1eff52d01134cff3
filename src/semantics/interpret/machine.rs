//! Control flow. The invocations run in lockstep under a mask, and meet again after each `if` and loop.

use super::action::Action;
use super::invocation::{Event, Fate, Invocation};
use super::program::Code;
use super::tracked::Tracker;
use super::{Address, Cells, Failure, Inputs, OnUndefined, Outcomes, Program, Run, Settings, Space, Tracked};
use crate::ir::{
    Arm, Block, Construct, Function, FunctionId, Jump, Link, Loop, Module, Op, Region, SideTable, Stage, Value,
};
use rustc_hash::FxHashMap;

/// Deeper than the calls of any real shader, and shallow enough for the stack.
const MAX_CALL_DEPTH: usize = 64;

/// A set of invocations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask(pub u32);

impl Mask {
    pub fn contains(self, lane: usize) -> bool {
        lane < 32 && self.0 >> lane & 1 == 1
    }
}

impl Iterator for Mask {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let lane = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(lane)
    }
}

/// One call of a function. Here a "lane" is an invocation, and the lanes of a vector are its components.
pub struct Frame<'a> {
    pub func: &'a Function,
    pub code: &'a Code,
    /// Sets this call's local variables apart from those of other calls.
    pub serial: u64,
    /// For each parameter, each component of each lane.
    arguments: Vec<Vec<Tracked>>,
    registers: Vec<Tracked>,
    lanes: usize,
}

impl Frame<'_> {
    #[inline]
    fn slot(&self, value: Value, component: usize, lane: usize) -> usize {
        (self.code.steps[value].register as usize + component) * self.lanes + lane
    }

    #[inline]
    pub fn get(&self, value: Value, component: usize, lane: usize) -> Tracked {
        self.registers[self.slot(value, component, lane)]
    }

    #[inline]
    pub fn set(&mut self, value: Value, component: usize, lane: usize, to: Tracked) {
        let slot = self.slot(value, component, lane);
        self.registers[slot] = to;
    }

    /// The first component of a source.
    #[inline]
    pub fn scalar(&self, value: Value, source: usize, lane: usize) -> Tracked {
        self.get(self.func.arg(value, source), 0, lane)
    }

    #[inline]
    pub fn width(&self, value: Value) -> usize {
        self.func[value].shape.lanes.into()
    }

    pub fn components(&self, value: Value, lane: usize) -> impl Iterator<Item = Tracked> {
        (0..self.width(value)).map(move |component| self.get(value, component, lane))
    }

    /// Sets each component of a result in each active lane.
    #[inline]
    pub fn define(&mut self, value: Value, active: Mask, mut compute: impl FnMut(&Self, usize, usize) -> Tracked) {
        for component in 0..self.width(value) {
            for lane in active {
                let result = compute(self, component, lane);
                self.set(value, component, lane, result);
            }
        }
    }
}

/// An `if` or loop that is being run.
struct Nest {
    region: Region,
    /// The lanes that wait for the other arm, or for the next trip.
    waiting: u32,
    /// The lanes that wait at the end of the construct.
    done: u32,
}

pub struct Machine<'a, 'i, 's> {
    pub program: &'a Program<'a>,
    pub module: &'a Module,
    pub inputs: &'a mut Inputs<'i>,
    pub settings: Settings<'s>,
    pub tracker: Tracker,
    pub invocations: Vec<Invocation>,
    /// What all invocations have written, if they share memory.
    pub common: [Cells; Space::VISIBLE.len()],
    pub active: Mask,
    /// The lanes that were given up.
    pub lost: Mask,
    pub reach: FxHashMap<Address, u64>,
    pub overran_private_array: bool,
    pub names: FxHashMap<Address, String>,
    pub steps: u64,
    calls: u64,
    visits: SideTable<FunctionId, SideTable<Block, u64>>,
    outcomes: SideTable<FunctionId, SideTable<Value, Outcomes>>,
    /// The registers of functions that have returned, for their next call.
    spare: SideTable<FunctionId, Vec<Tracked>>,
    moves: Vec<Tracked>,
}

impl<'a, 'i, 's> Machine<'a, 'i, 's> {
    pub fn new(program: &'a Program<'a>, inputs: &'a mut Inputs<'i>, settings: Settings<'s>) -> Self {
        let lanes = inputs.lanes();
        Self {
            program,
            module: &program.shader.module,
            inputs,
            tracker: Tracker::new(settings.noise),
            settings,
            invocations: vec![Invocation::default(); lanes],
            common: Default::default(),
            active: Mask(u32::MAX >> (32 - lanes)),
            lost: Mask(0),
            reach: FxHashMap::default(),
            overran_private_array: false,
            names: FxHashMap::default(),
            steps: 0,
            calls: 0,
            visits: SideTable::default(),
            outcomes: SideTable::default(),
            spare: SideTable::default(),
            moves: Vec::new(),
        }
    }

    pub fn run(mut self) -> Run {
        self.initialize(&self.module.globals, None);
        let entry = self.program.shader.entry_point().ok_or_else(|| Failure::Unsupported("it has no code".into()));
        let failure = entry.and_then(|entry| self.call(entry, Vec::new(), 0)).err();
        let ends = |invocation: &&mut Invocation| invocation.record.given_up().is_none();
        for invocation in self.invocations.iter_mut().filter(|_| failure.is_none()).filter(ends) {
            let keeps_outputs = !invocation.is_discarded() && self.inputs.hints.stage != Stage::Geometry;
            let spaces = [Space::Output, Space::Ssbo, Space::Global, Space::Image];
            let label = if invocation.is_discarded() { "discard" } else { "end" };
            invocation.emit(Event::named(label), &spaces[usize::from(!keeps_outputs)..]);
        }
        let invocations = self.invocations.into_iter().map(|invocation| invocation.record).collect();
        Run {
            invocations,
            failure,
            steps: self.steps,
            visits: self.visits,
            outcomes: self.outcomes,
            reach: self.reach,
            overran_private_array: self.overran_private_array,
            names: self.names,
        }
    }

    /// Whether a lane can go on although what it does next depends on `value`. If not, it is given up.
    #[inline]
    pub fn can_rely_on(&mut self, value: Tracked, lane: usize, what: &'static str) -> bool {
        let goes_on = value.is_defined() || self.settings.on_undefined == OnUndefined::CarryOn;
        if !goes_on {
            self.invocations[lane].record.fate = Fate::Undefined(what);
            self.lost.0 |= 1 << lane;
            self.active.0 &= !(1 << lane);
        }
        goes_on
    }

    fn call(&mut self, id: FunctionId, arguments: Vec<Vec<Tracked>>, depth: usize) -> Result<(), Failure> {
        let (func, code) = (&self.program.shader.functions[id], &self.program.code[id]);
        if !func.has_body || depth > MAX_CALL_DEPTH {
            let why = if func.has_body { "calls nest too deep in" } else { "there is no body for" };
            return Err(Failure::Unsupported(format!("{why} {}", func.name)));
        }
        let lanes = self.invocations.len();
        let mut registers = std::mem::take(&mut self.spare[id]);
        registers.resize(code.registers * lanes, Tracked::undefined(32));
        self.calls += 1;
        let mut frame = Frame { func, code, serial: self.calls, arguments, registers, lanes };
        self.initialize(&func.locals, Some(frame.serial));
        self.walk(id, &mut frame, depth)?;
        self.spare[id] = frame.registers;
        Ok(())
    }

    fn walk(&mut self, id: FunctionId, frame: &mut Frame, depth: usize) -> Result<(), Failure> {
        let func = frame.func;
        let mut nests = vec![Nest { region: Region::Body, waiting: 0, done: 0 }];
        let mut loops: Vec<(Loop, usize)> = Vec::new();
        let mut block = func.entry();
        loop {
            if self.active.0 != 0 {
                self.run_block(id, frame, block, depth)?;
            }
            if let Some(jump) = func[block].jump {
                match (jump, loops.last()) {
                    (Jump::Break, Some(&(repeat, nest))) => {
                        nests[nest].done |= self.leave(frame, block, func[repeat].after())
                    }
                    (Jump::Continue, Some(&(repeat, nest))) => {
                        nests[nest].waiting |= self.leave(frame, block, func[repeat].header())
                    }
                    (Jump::Return, _) => nests[0].done |= self.active.0,
                    _ => {}
                }
                self.active = Mask(0);
            }
            let top = nests.len() - 1;
            match if self.active.0 == 0 { Link::Edge(nests[top].region) } else { func[block].next() } {
                Link::Construct(Construct::If(branch)) => {
                    let mut taken = [0; 2];
                    for lane in self.active {
                        let condition = frame.get(func[branch].condition, 0, lane);
                        if self.can_rely_on(condition, lane, "it branches on an undefined value") {
                            taken[Arm::taken_when(condition.is_true()) as usize] |= 1 << lane;
                        }
                    }
                    for arm in [Arm::Else, Arm::Then] {
                        self.active = Mask(taken[arm as usize]);
                        self.leave(frame, block, func[branch].arm(arm).first);
                    }
                    nests.push(Nest {
                        region: Region::Arm(branch, Arm::Then),
                        waiting: taken[Arm::Else as usize],
                        done: 0,
                    });
                    block = func[branch].arm(Arm::Then).first;
                }
                Link::Construct(Construct::Loop(repeat)) => {
                    self.leave(frame, block, func[repeat].header());
                    loops.push((repeat, nests.len()));
                    nests.push(Nest { region: Region::Loop(repeat), waiting: 0, done: 0 });
                    block = func[repeat].header();
                }
                Link::Edge(Region::Arm(branch, Arm::Then)) => {
                    let done = self.leave(frame, block, func[branch].after());
                    self.active = Mask(nests[top].waiting);
                    nests[top] = Nest { region: Region::Arm(branch, Arm::Else), waiting: 0, done };
                    block = func[branch].arm(Arm::Else).first;
                }
                Link::Edge(Region::Arm(branch, Arm::Else)) => {
                    self.active.0 = self.leave(frame, block, func[branch].after()) | nests[top].done;
                    nests.pop();
                    block = func[branch].after();
                }
                Link::Edge(Region::Loop(repeat)) => {
                    self.active.0 =
                        self.leave(frame, block, func[repeat].header()) | std::mem::take(&mut nests[top].waiting);
                    block = func[repeat].header();
                    if self.active.0 == 0 {
                        (self.active.0, block) = (nests[top].done, func[repeat].after());
                        nests.pop();
                        loops.pop();
                    }
                }
                Link::Edge(Region::Body) => {
                    self.active.0 |= nests[0].done;
                    return Ok(());
                }
            }
        }
    }

    /// Takes the active lanes along an edge, setting its phis all at once, and gives those lanes.
    fn leave(&mut self, frame: &mut Frame, from: Block, to: Block) -> u32 {
        let (func, active) = (frame.func, self.active);
        if active.0 != 0 && !func[to].phis.is_empty() {
            self.moves.clear();
            for &phi in &func[to].phis {
                let source = func.phi_source(phi, from).unwrap_or(phi);
                for component in 0..frame.width(phi) {
                    self.moves.extend(active.map(|lane| frame.get(source, component, lane)));
                }
            }
            let mut moves = self.moves.iter();
            for &phi in &func[to].phis {
                frame.define(phi, active, |_, _, _| moves.next().copied().unwrap_or_default());
            }
        }
        active.0
    }

    fn run_block(&mut self, id: FunctionId, frame: &mut Frame, block: Block, depth: usize) -> Result<(), Failure> {
        let data = &frame.func[block];
        self.steps += (1 + data.phis.len() + data.instrs.len()) as u64;
        if self.steps > self.settings.step_limit {
            return Err(Failure::TooLong);
        }
        self.visits[id][block] += u64::from(self.active.0.count_ones());
        for value in data.values() {
            self.execute(id, frame, value, depth)?;
            if self.active.0 == 0 {
                break;
            }
            if let Some(trace) = &mut self.settings.trace {
                trace(
                    id,
                    value,
                    &self.active.map(|lane| (lane, frame.components(value, lane).collect())).collect::<Vec<_>>(),
                );
            }
        }
        Ok(())
    }

    fn execute(&mut self, id: FunctionId, frame: &mut Frame, value: Value, depth: usize) -> Result<(), Failure> {
        let (func, active) = (frame.func, self.active);
        let (op, bits) = (func[value].op, func[value].shape.bits);
        let action = &self.program.actions[frame.code.steps[value].action as usize];
        match op {
            Op::Phi => {}
            Op::Alu(op) => {
                let outcomes = self.arithmetic(frame, value, op);
                self.outcomes[id][value] |= outcomes;
            }
            Op::Const(_) | Op::ConstLanes(_) => {
                frame.define(value, active, |_, component, _| {
                    Tracked::int(bits, func.op_lane(op, component as u8).unwrap_or(0))
                });
            }
            Op::Undef => frame.define(value, active, |_, _, _| self.inputs.junk(bits)),
            Op::Deref(deref) => self.point(frame, value, deref, action),
            Op::Tex(tex) => self.sample(frame, value, &self.module.textures[tex]),
            Op::UnknownAlu(name) => self.uninterpreted(frame, value, &self.module.names[name]),
            Op::Call(callee) => {
                let copy =
                    |arg: Value| frame.registers[frame.slot(arg, 0, 0)..][..frame.width(arg) * frame.lanes].to_vec();
                return self.call(callee, func.srcs(value).iter().map(|src| copy(src.value)).collect(), depth + 1);
            }
            Op::Intrinsic(..) | Op::UnknownIntrinsic(..) => return self.intrinsic(frame, value, action),
        }
        Ok(())
    }

    fn intrinsic(&mut self, frame: &mut Frame, value: Value, action: &Action) -> Result<(), Failure> {
        let (active, bits) = (self.active, frame.func[value].shape.bits);
        match action {
            Action::Access(transfer) => self.transfer(frame, value, transfer),
            Action::Copy => return self.copy(frame, value),
            Action::Binding(_) | Action::Reindex => self.bind(frame, value, action),
            Action::Identity => frame.define(value, active, |frame, component, lane| {
                let source = frame.func.arg(value, 0);
                if component < frame.width(source) { frame.get(source, component, lane) } else { Tracked::int(bits, 0) }
            }),
            Action::Parameter(index) => frame.define(value, active, |frame, component, lane| {
                let argument = frame.arguments.get(*index).and_then(|lanes| lanes.get(component * frame.lanes + lane));
                argument.copied().unwrap_or_else(|| self.inputs.value(*index as u64, bits, false, false))
            }),
            Action::System(name) => {
                frame.define(value, active, |_, component, lane| self.system(name, component, lane, bits))
            }
            Action::DeclareRegister { .. } | Action::LoadRegister { .. } | Action::StoreRegister { .. } => {
                self.register(frame, value, action);
            }
            Action::Subgroup { combine, cluster } => self.across_lanes(frame, value, *combine, *cluster),
            _ => self.effect(frame, value, action),
        }
        Ok(())
    }
}
