//! `ruleopt equiv`

use super::options::Jobs;
use super::report::{Outcome, Progress, Status, print};
use ruleopt::pipeline::batch::Failure;
use ruleopt::verify::{Verdict, equiv_files, pair_files};
use std::path::PathBuf;

/// Runs two shaders, or two folders of them, on the same inputs, and says whether the second can stand for the first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ruleopt shaders/ -o optimized/ && ruleopt equiv shaders/ optimized/")]
pub struct Args {
    /// A NIR file, a log, or a folder. What it leaves undefined is not compared
    before: PathBuf,
    /// The same after a change. In a folder, each file has the same relative path
    after: PathBuf,
    /// Make about this many times as many runs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    effort: u32,
    /// Also list the shaders that agree
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    jobs: Jobs,
}

pub fn run(args: Args) -> Outcome {
    args.jobs.start()?;
    let pairs = pair_files(&args.before, &args.after)?;
    let (mut progress, mut counts) = (Progress::new(pairs.len()), [0; 3]);
    equiv_files(&pairs, args.effort, |event| {
        let Some((found, verdict)) = progress.follow(event) else { return Ok::<_, Failure>(()) };
        let column = match verdict {
            Verdict::Agree { .. } => 0,
            Verdict::Differ(_) => 1,
            Verdict::Unknown(_) => 2,
        };
        counts[column] += 1;
        if column > 0 || args.verbose {
            progress.bar.suspend(|| print(&format!("{}: {verdict}\n", found.name())))
        } else {
            Ok(())
        }
    })?;
    let status = progress.finish();
    print(&format!("{} agree, {} differ, {} could not tell\n", counts[0], counts[1], counts[2]))?;
    Ok(status.max(if counts[1] > 0 { Status::Fault } else { Status::Success }))
}
