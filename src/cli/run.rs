//! `ruleopt run`

use super::options::Rules;
use super::report::{Outcome, Status, note, print};
use ruleopt::pipeline::batch::read_one;
use ruleopt::semantics::MAX_INVOCATIONS;
use ruleopt::verify::{RunOptions, execute};
use std::path::PathBuf;

/// Runs a shader on seeded inputs, and shows what each invocation writes and what that costs
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  ruleopt run shader.nir --set uv=0.5,0.25 --set Light.count=2 --invocations 1 --trace"
)]
pub struct Args {
    /// A NIR file with one shader, or - for standard input
    input: PathBuf,
    /// Chooses the contents of all that --set leaves open
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Give an input, uniform, buffer element or system value its lanes
    #[arg(long = "set", value_name = "NAME=VALUES", value_parser = parse_setting)]
    settings: Vec<(String, Vec<String>)>,
    /// How many invocations run together
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=MAX_INVOCATIONS as i64))]
    invocations: u8,
    /// Make all storage buffers that are not `restrict` one
    #[arg(long)]
    alias: bool,
    /// Run as `ruleopt equiv` does for this seed, with arbitrary writes by other invocations
    #[arg(long)]
    as_equiv: bool,
    /// Draw the inputs for this shader, as `ruleopt equiv` does with its first
    #[arg(long, value_name = "FILE")]
    inputs_of: Option<PathBuf>,
    /// Show each result as it is computed
    #[arg(long)]
    trace: bool,
    /// Stop after this many instructions
    #[arg(long, value_name = "N", default_value_t = RunOptions::default().step_limit)]
    steps: u64,
    #[command(flatten)]
    rules: Rules,
}

fn parse_setting(text: &str) -> Result<(String, Vec<String>), String> {
    let (name, values) = text.rsplit_once('=').ok_or("expected NAME=VALUES, such as `uv=0.5,0.25`")?;
    let is_hex = |value: &str| value.strip_prefix("0x").is_some_and(|digits| u64::from_str_radix(digits, 16).is_ok());
    let checked = |value: &str| match value.trim() {
        value if is_hex(value) || value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok() => Ok(value.into()),
        value => Err(format!("`{value}` is not a number, `true` or `false`")),
    };
    Ok((name.trim().into(), values.split(',').map(checked).collect::<Result<_, _>>()?))
}

pub fn run(args: Args) -> Outcome {
    let (shader, library) = (read_one(&args.input)?, args.rules.load()?);
    let first = args.inputs_of.as_deref().map(read_one).transpose()?;
    let options = RunOptions {
        seed: args.seed,
        invocations: args.invocations.into(),
        given: args.settings.into_iter().collect(),
        alias_buffers: args.alias,
        as_in_equiv: args.as_equiv,
        inputs_of: first.as_ref(),
        step_limit: args.steps,
    };
    let mut traced = Ok(());
    let mut trace = |line: &str| {
        if traced.is_ok() {
            traced = print(line);
        }
    };
    let execution = execute(&shader, &library.target, &options, args.trace.then_some(&mut trace));
    traced?;
    if !execution.misfits.is_empty() {
        return Err(format!("--set: {}", execution.misfits.join("; ")).into());
    }
    print(&execution.to_string())?;
    execution.unread.iter().for_each(|name| note(&format!("warning: this run read nothing called `{name}`\n")));
    match execution.failure() {
        Some(failure) => Err(format!("{}: {failure}", args.input.display()).into()),
        None => Ok(Status::Success),
    }
}
