//! `ruleopt analyze`

use super::options::{Inputs, Rules};
use super::report::{Outcome, Progress, print};
use ruleopt::analysis::peak_pressure;
use ruleopt::lab::analyze::{self, Section};
use ruleopt::pipeline::Optimizer;
use ruleopt::pipeline::batch::{self, Fault, Found};

const EXAMPLES: &str = "\
Examples:
  ruleopt analyze shader.nir                        Live sets, pressure, dominators and loops
  ruleopt analyze --show aliases shader.nir         Which derefs can meet
  ruleopt analyze --dot shader.nir | dot -Tsvg      The control-flow graph
  ruleopt analyze --pressure --passes default dir/  Each shader's peak pressure once optimized, and the mean";

/// Shows live sets, register pressure, dominators, loops and aliases, or draws the control-flow graph
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The parts of the report
    #[arg(long, value_name = "PARTS", value_delimiter = ',', default_value = "live,dominators,loops")]
    show: Vec<Section>,
    /// Print the control-flow graph for Graphviz instead
    #[arg(long, conflicts_with = "show")]
    dot: bool,
    /// Print each shader's peak register pressure, and their mean, instead
    #[arg(long, conflicts_with_all = ["show", "dot"])]
    pressure: bool,
    /// What to run first, in the pass language
    #[arg(long, value_name = "TEXT", default_value = "none")]
    passes: String,
    #[command(flatten)]
    rules: Rules,
}

pub fn run(args: Args) -> Outcome {
    let library = args.rules.load()?;
    let optimizer = Optimizer::new(&library, &args.passes)?;
    let inputs = args.inputs.discover(None)?;
    let work = |found: Found, mut shader, _| {
        optimizer.run(&mut shader).map_err(|cause| Fault::Run { line: found.line, cause })?;
        let name = found.name().replace(char::is_control, " ");
        Ok(if args.pressure {
            let peak = peak_pressure(&shader);
            (format!("{peak:>6}  {name}\n"), Some(peak))
        } else if args.dot {
            (analyze::control_flow_dot(&shader, &name), None)
        } else {
            (format!("// {name}\n{}", analyze::report(&shader, &args.show)), None)
        })
    };
    let (mut progress, mut peaks) = (Progress::new(inputs.len()), Vec::new());
    batch::for_each_shader(&inputs, work, |event| {
        let Some((_, (text, peak))) = progress.follow(event) else { return Ok(()) };
        peaks.extend(peak);
        progress.bar.suspend(|| print(&text))
    })?;
    let status = progress.finish();
    if peaks.len() > 1 {
        let mean = peaks.iter().sum::<u64>() as f64 / peaks.len() as f64;
        print(&format!("{mean:>6.2}  mean of {} shaders\n", peaks.len()))?;
    }
    Ok(status)
}
