//! `ruleopt` without a subcommand.

use super::listing;
use super::options::{Inputs, Passes, Rules};
use super::report::{Outcome, Progress, Status, in_colour, note, print};
use codespan_reporting::term::termcolor::{Color, ColorSpec, WriteColor};
use indexmap::IndexMap;
use ruleopt::ir::Shader;
use ruleopt::pipeline::batch::{Batch, Destination, Fault, Found};
use ruleopt::pipeline::{Optimizer, PassTime, Trace};
use ruleopt::verify::{Checked, check};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(mut_arg("paths", |paths| paths.required(false).required_unless_present_any(["list_passes", "print_pipeline"])))]
pub struct Args {
    /// The file to write or, for several inputs, the folder [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    passes: Passes,
    #[command(flatten)]
    inputs: Inputs,
    /// Write a line of JSON for each shader, with its time, cost and size
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// List the passes, pipelines and rule groups, and stop
    #[arg(long)]
    list_passes: bool,
    /// Print the pipeline with every name written out, and stop
    #[arg(long)]
    print_pipeline: bool,
    /// Show a diff after each pass that changes a shader
    #[arg(long)]
    print_changed: bool,
    /// Show the CPU time of each pass
    #[arg(long)]
    time_passes: bool,
    /// Run each shader before and after and, if they differ, name the pass and the rule at fault
    #[arg(long)]
    check: bool,
}

pub fn run(args: Args) -> Outcome {
    let library = args.rules.load()?;
    let optimizer = args.passes.optimizer(&library)?;
    if args.list_passes || args.print_pipeline {
        print(&if args.list_passes { listing::passes(&library) } else { optimizer.to_string() })?;
        return Ok(Status::Success);
    }
    let inputs = args.inputs.discover(args.output.as_deref())?;
    let destination = Destination::new(&args.inputs.paths, args.output.as_deref());
    args.rules.protect_from(inputs.iter().map(|input| destination.path_for(input)).chain(args.stats.clone()))?;
    let batch =
        Batch { inputs: &inputs, destination: &destination, stats: args.stats.as_deref(), target: &library.target };
    let (mut progress, mut times) = (Progress::new(inputs.len()), IndexMap::<_, PassTime>::new());
    batch.run(
        |found, shader| args.optimize(&optimizer, found, shader),
        |event| {
            let Some((found, Remarks { trace, doubt })) = progress.follow(event) else { return };
            if let Some(reason) = doubt {
                progress
                    .bar
                    .suspend(|| note(&format!("warning: {}: the check could not tell: {reason}\n", found.name())));
            }
            if let Some(trace) = trace {
                progress.bar.suspend(|| show_diffs(&trace.diffs));
                trace.times.into_iter().for_each(|(step, time)| *times.entry(step).or_default() += time);
            }
        },
    )?;
    let status = progress.finish();
    if args.time_passes {
        note(&listing::times(times));
    }
    Ok(status)
}

/// What there is to say of one shader.
struct Remarks {
    trace: Option<Trace>,
    /// Why `--check` could not tell.
    doubt: Option<String>,
}

impl Args {
    fn optimize(&self, optimizer: &Optimizer, found: Found, shader: &mut Shader) -> Result<Remarks, Fault> {
        let mut trace = match self.print_changed {
            true => Some(Trace::with_diffs(found.name(), shader)),
            false => self.time_passes.then(Trace::default),
        };
        let original = self.check.then(|| shader.clone());
        let outcome = match &mut trace {
            Some(trace) => optimizer.run_observed(shader, trace),
            None => optimizer.run(shader),
        };
        outcome.map_err(|cause| Fault::Run { line: found.line, cause })?;
        let doubt = match original.map(|original| check(optimizer, &original, shader)) {
            Some(Checked::Broken(culprit)) => {
                let report = format!("{}\n{}", culprit.describe(optimizer.library), culprit.diff());
                return Err(Fault::Miscompiled { line: found.line, report });
            }
            Some(Checked::Unknown(reason)) => Some(reason),
            Some(Checked::Agree) | None => None,
        };
        Ok(Remarks { trace, doubt })
    }
}

fn show_diffs(diffs: &str) {
    in_colour(|out| {
        for line in diffs.lines() {
            let colour = match line.as_bytes().first() {
                Some(b'+') => Some(Color::Green),
                Some(b'-') => Some(Color::Red),
                Some(b'@') => Some(Color::Cyan),
                _ => None,
            };
            _ = out.set_color(ColorSpec::new().set_fg(colour)).and_then(|()| writeln!(out, "{line}"));
        }
        _ = out.reset();
    });
}
