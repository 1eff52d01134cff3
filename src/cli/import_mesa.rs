//! `ruleopt import-mesa`

use super::options::Jobs;
use super::report::{Outcome, Status, note};
use ruleopt::lab::mesa::{self, Checkout, Imported};
use ruleopt::pipeline::batch::write_file;
use std::path::PathBuf;

/// Turns the rules of a Mesa checkout into a rule file, by running its nir_opt_algebraic.py
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ruleopt import-mesa ~/mesa -o mesa.rules && ruleopt --rules mesa.rules shader.nir")]
pub struct Args {
    /// The top of Mesa's source, or its src/compiler/nir
    #[arg(value_name = "MESA_SOURCE_DIR")]
    source: PathBuf,
    /// The rule file to write
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The Python 3 interpreter. It needs no packages
    #[arg(long, value_name = "PROGRAM", default_value = "python3")]
    python: PathBuf,
    #[command(flatten)]
    jobs: Jobs,
}

pub fn run(args: Args) -> Outcome {
    args.jobs.start()?;
    let checkout = Checkout::read(&args.source, &args.python)?;
    if let Some(version) = checkout.other_version() {
        note(&format!(
            "warning: this is Mesa {version}, but conditions are read as Mesa {} means them\n",
            mesa::VERSION
        ));
    }
    let Imported { text, enabled, disabled, left_out } = mesa::import(&checkout)?;
    write_file(&args.output, &text)?;
    let (imported, all) = (enabled + disabled, enabled + disabled + left_out);
    note(&format!(
        "imported {imported} of {all} rules, of which {disabled} fail the edge-value test and are disabled\n"
    ));
    if left_out > 0 {
        note(&format!("{left_out} cannot be expressed; the file gives each one's reason after `// left out`\n"));
    }
    Ok(Status::Success)
}
