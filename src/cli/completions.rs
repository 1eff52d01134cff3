//! `ruleopt completions`

use super::report::{Outcome, Status, print};
use clap::CommandFactory;

/// Prints a script that completes ruleopt's arguments in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(ruleopt completions bash)")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "ruleopt", &mut script);
    print(&String::from_utf8_lossy(&script))?;
    Ok(Status::Success)
}
