//! Arguments and output. Each subcommand is a file with an `Args` struct and a `run` function, listed in [`Command`].

mod analyze;
mod compare;
mod completions;
mod equiv;
mod explain;
mod export_mesa;
mod import_mesa;
mod interrupt;
mod listing;
mod optimize;
mod options;
mod prove;
mod reduce;
mod report;
mod run;
mod search;
mod split;
mod test;

use clap::Parser;
use report::{Outcome, Status};
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  ruleopt shader.nir                          Optimize one shader, and print it
  ruleopt shaders/ -o optimized/              Optimize a folder, in parallel
  ruleopt driver.log                          Optimize every shader in a driver's log
  ruleopt --add my.rules shader.nir           Try your own rules beside the built-in ones
  ruleopt --passes 'default; from_ssa' x.nir  Choose the passes
  ruleopt --print-changed x.nir -o /dev/null  See what each pass does
  echo '32 %y = imul %x, %x' | ruleopt -      Optimize a fragment

Exit status: 0 for success, 1 when a check finds a fault, 2 for bad input or usage.";

/// Optimizes NIR, Mesa's shader IR, with declarative rewrite rules.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    optimize: optimize::Args,
}

#[derive(clap::Subcommand)]
enum Command {
    Run(run::Args),
    Equiv(equiv::Args),
    Prove(prove::Args),
    Test(test::Args),
    Reduce(reduce::Args),
    Compare(compare::Args),
    Explain(explain::Args),
    Search(search::Args),
    Analyze(analyze::Args),
    Split(split::Args),
    ImportMesa(import_mesa::Args),
    ExportMesa(export_mesa::Args),
    Completions(completions::Args),
}

impl Cli {
    fn run(self) -> Outcome {
        match self.command {
            None => optimize::run(self.optimize),
            Some(Command::Run(args)) => run::run(args),
            Some(Command::Equiv(args)) => equiv::run(args),
            Some(Command::Prove(args)) => prove::run(args),
            Some(Command::Test(args)) => test::run(args),
            Some(Command::Reduce(args)) => reduce::run(args),
            Some(Command::Compare(args)) => compare::run(args),
            Some(Command::Explain(args)) => explain::run(args),
            Some(Command::Search(args)) => search::run(args),
            Some(Command::Analyze(args)) => analyze::run(args),
            Some(Command::Split(args)) => split::run(args),
            Some(Command::ImportMesa(args)) => import_mesa::run(args),
            Some(Command::ExportMesa(args)) => export_mesa::run(args),
            Some(Command::Completions(args)) => completions::run(args),
        }
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    interrupt::clean_up_on_signals();
    let status = cli.run().unwrap_or_else(|error| error.report());
    ExitCode::from(match status {
        Status::Success => 0,
        Status::Fault => 1,
        Status::BadInput => 2,
    })
}
