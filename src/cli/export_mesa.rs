//! `ruleopt export-mesa`

use super::options::Rules;
use super::report::{Outcome, Status, note};
use ruleopt::lab::mesa::{self, Exported};
use ruleopt::pipeline::batch::write_file;
use std::path::PathBuf;

/// Prints rules as entries for Mesa 26.1's nir_opt_algebraic.py, and says which cannot be expressed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ruleopt export-mesa my.rules")]
pub struct Args {
    /// Rule files, or folders (searched for *.rules)
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Do not try the rules on edge values first
    #[arg(long)]
    no_rule_test: bool,
}

pub fn run(args: Args) -> Outcome {
    let rules = Rules { rules: args.paths, add: Vec::new(), no_rule_test: args.no_rule_test };
    rules.protect_from([&args.output])?;
    let library = rules.load()?;
    let Exported { text, left_out } = mesa::export(&library);
    write_file(&args.output, &text)?;
    for (id, reason) in &left_out {
        let rule = &library.rules[*id];
        note(&format!("{}: `{rule}` cannot be expressed: {reason}\n", library.place(rule.span)));
    }
    let all = library.rules.len();
    note(&format!("exported {} of {all} rules\n", all - left_out.len()));
    Ok(Status::Success)
}
