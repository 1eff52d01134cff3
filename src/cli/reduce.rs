//! `ruleopt reduce`

use super::options::{Passes, Rules};
use super::report::{Error, Outcome, Status, note};
use ruleopt::ir::Shader;
use ruleopt::pipeline::batch::{read_one, write_file};
use ruleopt::text;
use ruleopt::verify::{is_miscompiled, reduce, size};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

const EXAMPLES: &str = "\
Examples:
  ruleopt reduce --add my.rules big.nir -o small.nir           Keep the miscompile
  ruleopt reduce big.nir -o small.nir -- ./still-crashes.sh    Keep what a script looks for";

/// Shrinks a shader while the pipeline still breaks it, or while a command still succeeds on it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A NIR file with one shader, or - for standard input
    input: PathBuf,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "OUT", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    passes: Passes,
    /// A program and its arguments. It is given the path of each candidate as one more
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Outcome {
    args.rules.protect_from([&args.output])?;
    // A wrong rule is what one comes here with.
    let (shader, library) = (read_one(&args.input)?, args.rules.load_untested()?);
    let optimizer = args.passes.optimizer(&library)?;
    let is_interesting = |shader: &Shader| match args.command.split_first() {
        Some((program, arguments)) => succeeds(program, arguments, shader),
        None => Ok(is_miscompiled(&optimizer, shader)),
    };
    if !is_interesting(&shader)? {
        let why = if args.command.is_empty() {
            "the pipeline does no harm that `equiv` can see"
        } else {
            "the command fails on the shader as it is"
        };
        return Err(format!("{}: there is nothing to keep: {why}", args.input.display()).into());
    }
    let reduced = reduce(&shader, is_interesting)?;
    write_file(&args.output, &text::print(&reduced))?;
    note(&format!("reduced from {} to {} instructions\n", size(&shader), size(&reduced)));
    Ok(Status::Success)
}

fn succeeds(program: &OsString, arguments: &[OsString], shader: &Shader) -> Result<bool, Error> {
    let file = tempfile::Builder::new().suffix(".nir").tempfile()?;
    std::fs::write(file.path(), text::print(shader))?;
    let mut command = Command::new(program);
    let status = command
        .args(arguments)
        .arg(file.path())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    Ok(status.map_err(|error| format!("cannot run `{}`: {error}", program.display()))?.success())
}
