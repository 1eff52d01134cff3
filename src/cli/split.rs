//! `ruleopt split`

use super::options::Inputs;
use super::report::{Outcome, Progress, note};
use ruleopt::pipeline::batch::{self, Event, SplitCounts};
use std::path::PathBuf;

/// Writes each shader of a log to its own file, named by content and stage, and drops repeats
#[derive(clap::Args)]
#[command(after_help = "Example:\n  RADV_DEBUG=shaders game 2> game.log; ruleopt split game.log -o shaders/")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    let inputs = args.inputs.discover(Some(&args.output))?;
    let mut progress = Progress::new(inputs.len());
    let SplitCounts { written, repeats } =
        batch::split(&inputs, &args.output, |event: Event<_>| _ = progress.follow(event))?;
    let status = progress.finish();
    note(&format!("{written} shaders written to {}, {repeats} repeats dropped\n", args.output.display()));
    Ok(status)
}
