//! Runs one shader, and tells what it did in words.

use crate::ir::{FunctionId, Op, Shader, SideTable, Target, Value};
use crate::semantics::{Event, Failure, Given, Hints, Inputs, Marks, Program, Run, Seed, Settings, Tracked, interpret};
use std::fmt::{self, Write};

#[derive(Clone, Debug)]
pub struct RunOptions<'a> {
    pub seed: u64,
    pub invocations: usize,
    pub given: Given,
    /// Whether storage buffers that are not `restrict` are one.
    pub alias_buffers: bool,
    /// Runs as [`equiv`](super::equiv) does: each invocation sees arbitrary writes of others, and the seed says whether
    /// buffers are one and, unless `invocations` is changed, how many run.
    pub as_in_equiv: bool,
    /// The shader whose constants and promises shape the inputs, if not the one that runs. In `equiv` it is the first.
    pub inputs_of: Option<&'a Shader>,
    pub step_limit: u64,
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        Self {
            seed: 0,
            invocations: 4,
            given: Given::new(),
            alias_buffers: false,
            as_in_equiv: false,
            inputs_of: None,
            step_limit: 10_000_000,
        }
    }
}

/// What a run did. Displaying it lists the events of each invocation.
pub struct Execution {
    pub run: Run,
    /// The price of all that was executed, summed over the invocations.
    pub cost: u64,
    /// The names among the given inputs that were never read.
    pub unread: Vec<String>,
    /// Why given inputs did not fit their places. The run did not have the inputs that were meant if there are any.
    pub misfits: Vec<String>,
}

/// `trace` is given a line for each result, with values numbered as the printer numbers them.
pub fn execute(
    shader: &Shader,
    target: &Target,
    options: &RunOptions,
    trace: Option<&mut dyn FnMut(&str)>,
) -> Execution {
    let program = Program::new(shader);
    let hints = Hints::new(options.inputs_of.map(Program::new).as_ref().unwrap_or(&program));
    let mut inputs = Inputs::new(&hints, Seed(options.seed));
    inputs.alias_buffers = options.alias_buffers || options.as_in_equiv && inputs.alias_buffers;
    if !options.as_in_equiv || options.invocations != RunOptions::default().invocations {
        inputs.invocations = options.invocations;
    }
    inputs.given = options.given.clone();
    let mut numbers = SideTable::<FunctionId, SideTable<Value, usize>>::default();
    for (id, func) in shader.bodies() {
        func.values()
            .filter(|&value| func[value].has_result())
            .enumerate()
            .for_each(|(number, value)| numbers[id][value] = number);
    }
    let mut tracer = trace.map(|trace| {
        move |id: FunctionId, value: Value, lanes: &[(usize, Vec<Tracked>)]| {
            if let Some(line) = trace_line(shader, id, value, numbers[id][value], lanes) {
                trace(&line);
            }
        }
    });
    let (step_limit, share_memory) = (options.step_limit, !options.as_in_equiv);
    let trace = tracer.as_mut().map(|tracer| tracer as _);
    let run = interpret(
        &program,
        &mut inputs,
        Settings { step_limit, share_memory, name_places: true, trace, ..Settings::default() },
    );
    let blocks = shader.bodies().flat_map(|(id, func)| func.blocks().map(move |block| (id, func, block)));
    let cost = blocks.map(|(id, func, block)| run.visits[id][block] * target.block_cost(func, block)).sum();
    let unread = options.given.keys().filter(|&name| !inputs.used.contains(name)).cloned().collect();
    Execution { run, cost, unread, misfits: inputs.misfits.into_iter().collect() }
}

fn trace_line(
    shader: &Shader,
    id: FunctionId,
    value: Value,
    number: usize,
    lanes: &[(usize, Vec<Tracked>)],
) -> Option<String> {
    let (func, module) = (&shader.functions[id], &shader.module);
    let name = match func[value].op {
        Op::Alu(op) => op.name(),
        Op::Phi => "phi",
        Op::Intrinsic(op, _) if func[value].has_result() => op.name(),
        Op::UnknownAlu(name) | Op::UnknownIntrinsic(name, _) if func[value].has_result() => &module.names[name],
        Op::Tex(tex) => &module.textures[tex].op,
        _ => return None,
    };
    let values: Vec<_> = lanes.iter().map(|(lane, components)| format!("{lane}: {}", list(components))).collect();
    Some(format!("{} %{number} = {name}  {}\n", func.name, values.join("  ")))
}

fn list(values: &[Tracked]) -> String {
    let texts: Vec<_> = values.iter().map(Tracked::to_string).collect();
    if texts.len() == 1 { texts.concat() } else { format!("({})", texts.join(", ")) }
}

impl Execution {
    pub fn failure(&self) -> Option<&Failure> {
        self.run.failure.as_ref()
    }

    fn write_event(&self, f: &mut impl Write, event: &Event) -> fmt::Result {
        let name = |address| self.run.names.get(&address).map_or("memory", String::as_str);
        let mut writes: Vec<_> = event.writes.iter().flat_map(|writes| writes.new.sorted()).collect();
        // The cells of one array stay in the order of their addresses.
        writes.sort_by_key(|&(address, _)| name(address).split('[').next());
        for (address, value) in writes {
            let spread = if value.marks.contains(Marks::FLOAT)
                && value.is_defined()
                && f64::from(value.error) > 1e-3 * value.word().float().abs()
            {
                format!(" ± {:.1e}", value.error)
            } else {
                String::new()
            };
            writeln!(f, "    {} = {value}{spread}", name(address))?;
        }
        write!(f, "    {}", event.label)?;
        event.place.map_or(Ok(()), |place| write!(f, " on {}", name(place)))?;
        if event.operands.is_empty() { writeln!(f) } else { writeln!(f, ": {}", list(&event.operands)) }
    }
}

impl fmt::Display for Execution {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (lane, record) in self.run.invocations.iter().enumerate() {
            writeln!(f, "invocation {lane}")?;
            record.events.iter().try_for_each(|event| self.write_event(f, event))?;
            record.given_up().map_or(Ok(()), |why| writeln!(f, "    stopped: {why}"))?;
        }
        writeln!(f, "executed cost {} in {} invocations", self.cost, self.run.invocations.len())
    }
}
