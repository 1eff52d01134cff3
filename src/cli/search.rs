//! `ruleopt search`

use super::options::{Inputs, Rules};
use super::report::{Outcome, Progress, print};
use ruleopt::lab::search::{self, Goal, Objective, Ratios, Search, Split, Strategy};
use ruleopt::pipeline::Optimizer;
use ruleopt::pipeline::batch::{self, write_file};
use std::path::PathBuf;
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  ruleopt search shaders/ -o found.rules                  Improve on the default pipeline
  ruleopt --add found.rules --passes found shader.nir     Use the winner
  ruleopt search --passes none --objective cost-time shaders/
  ruleopt search --budget 9000 --journal log shaders/     Run it again to resume
  ruleopt search --ablate --passes max shaders/           What each step is worth";

/// Searches for the best order, repeats and options of passes on a corpus
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    rules: Rules,
    /// The pipeline to start from
    #[arg(long, value_name = "TEXT", default_value = "default")]
    passes: String,
    /// Search nothing, and show what each step of the pipeline is worth
    #[arg(long, conflicts_with = "Tuning")]
    ablate: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "The search")]
    tuning: Tuning,
}

#[derive(clap::Args)]
struct Tuning {
    /// Write the winner, as `pipeline found`, and the cost-against-time front to this rule file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to make small
    #[arg(long, value_enum, default_value_t = Objective::Cost)]
    objective: Objective,
    /// For cost-time: the percentage of cost that halving the time is worth
    #[arg(long, value_name = "PERCENT", default_value_t = 2.0, value_parser = positive)]
    tradeoff: f64,
    /// The most work, as a multiple of the default pipeline's
    #[arg(long, value_name = "RATIO", default_value_t = 3.0, value_parser = positive)]
    max_work: f64,
    /// How to choose the pipelines to try
    #[arg(long, value_enum, default_value_t = Strategy::Evolve)]
    strategy: Strategy,
    /// How many pipelines to try
    #[arg(long, value_name = "N", default_value_t = 2000)]
    budget: usize,
    /// Stop sooner, after this long; the result then depends on the machine
    #[arg(long, value_name = "N")]
    seconds: Option<u64>,
    /// Decides the split of the corpus, and every random choice
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The share of the shaders to keep for the report alone
    #[arg(long, value_name = "PERCENT", default_value_t = 25, value_parser = clap::value_parser!(u8).range(1..100))]
    hold_out: u8,
    /// How many of the other shaders to train on
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = clap::value_parser!(u32).range(1..))]
    sample: u32,
    /// Steps to end every pipeline with, such as from_ssa
    #[arg(long, value_name = "TEXT")]
    then: Option<String>,
    /// Keep each result in this file, and resume from what it holds
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0).ok_or("expected a number above 0")
}

pub fn run(args: Args) -> Outcome {
    let (library, tuning) = (args.rules.load()?, args.tuning);
    let then = tuning.then.unwrap_or_default();
    for passes in [&args.passes, &then] {
        Optimizer::new(&library, passes)?;
    }
    let inputs = args.inputs.discover(None)?;
    let outputs = [&tuning.output, &tuning.journal].into_iter().filter_map(|path| path.as_deref());
    batch::check_reports(outputs.clone(), inputs.iter().map(|input| &input.path))?;
    args.rules.protect_from(outputs)?;
    let mut progress = Progress::new(inputs.len());
    let shaders = search::load(&inputs, |event| _ = progress.follow(event));
    let status = progress.finish();
    if args.ablate {
        if !shaders.is_empty() {
            let ablation = search::ablate(&library, &args.passes, &shaders)?;
            print(&if args.json { serde_json::to_string_pretty(&ablation)? + "\n" } else { ablation.text() })?;
        }
        return Ok(status);
    }
    let split = Split::new(shaders, tuning.hold_out, tuning.sample as usize, tuning.seed)?;
    let search = Search {
        start: args.passes,
        then,
        strategy: tuning.strategy,
        goal: Goal { objective: tuning.objective, tradeoff: tuning.tradeoff, max_work: tuning.max_work },
        seed: tuning.seed,
        budget: tuning.budget,
        time_limit: tuning.seconds.map(Duration::from_secs),
        journal: tuning.journal,
    };
    let progress = Progress::new(search.budget);
    let findings = search.run(&library, &split, &mut |tried, best: Ratios| {
        progress.bar.set_position(tried as u64);
        progress.bar.set_message(format!("cost {:.4}, work {:.2}", best.cost, best.work));
    })?;
    progress.finish();
    // Each is tried even if the other fails, so that a long search is not lost.
    let written = tuning.output.map(|path| write_file(&path, &findings.pipeline_file())).transpose();
    let printed = print(&if args.json { serde_json::to_string_pretty(&findings)? + "\n" } else { findings.text() });
    written?;
    printed?;
    Ok(status)
}
