//! `ruleopt explain`

use super::options::{Inputs, Passes, Rules};
use super::report::{Outcome, Progress, Status, print};
use ruleopt::ir::Shader;
use ruleopt::lab::explain::{self, Diagnosis, Profile, Provenance, Suspect};
use ruleopt::lab::wording::one_line;
use ruleopt::pipeline::RunError;
use ruleopt::pipeline::batch::{self, Failure, Fault, Found, Input};

const EXAMPLES: &str = "\
Examples:
  ruleopt explain shader.nir                              The rules and passes behind each instruction
  ruleopt explain --dot b0 shader.nir | dot -Tsvg         A block's e-graph
  ruleopt explain --add my.rules --rule my_rule shaders/  Why did my rule do nothing?
  ruleopt explain --passes max shaders/                   Each rule's matches, uses, time and e-graph growth";

/// Shows the rules behind a result, why a rule did nothing, or what each rule does on a corpus
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    passes: Passes,
    /// Show where this rule came nearest to being applied, and what stopped it
    #[arg(long, value_name = "NAME", group = "view")]
    rule: Option<String>,
    /// Print the e-graph of this block of the result, such as b0, for Graphviz
    #[arg(long, value_name = "BLOCK", group = "view", value_parser = block_position)]
    dot: Option<usize>,
    /// Show a table of the rules [default for a folder or several files]
    #[arg(long, group = "view")]
    profile: bool,
    /// Print that table, with every rule, as JSON
    #[arg(long, conflicts_with_all = ["rule", "dot"])]
    json: bool,
    /// How many rules, or kinds of miss, to show [default: 30, or 3]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
}

fn block_position(text: &str) -> Result<usize, &'static str> {
    text.trim_prefix('b').parse().map_err(|_| "expected a block, such as b0")
}

pub fn run(args: Args) -> Outcome {
    let library = args.rules.load()?;
    let optimizer = args.passes.optimizer(&library)?;
    let inputs = args.inputs.discover(None)?;
    let is_one_file = matches!(&args.inputs.paths[..], [only] if !only.is_dir());
    if let Some(position) = args.dot {
        if !is_one_file {
            return Err("--dot takes one shader".into());
        }
        print(&explain::egraph_dot(&optimizer, &batch::read_one(&args.inputs.paths[0])?, position)?)?;
        Ok(Status::Success)
    } else if let Some(name) = &args.rule {
        let (suspect, mut all) = (Suspect::new(&optimizer, name)?, Diagnosis::default());
        let status = each(&inputs, |name, shader| suspect.examine(name, shader), |one| all.absorb(one))?;
        print(&suspect.report(&all, args.top.unwrap_or(3)))?;
        Ok(status)
    } else if args.profile || args.json || !is_one_file {
        let mut all = Profile::default();
        let status = each(&inputs, |name, shader| Profile::of(&optimizer, name, shader), |one| all.absorb(one))?;
        print(&match args.json {
            true => all.json(&library),
            false => all.text(&library, args.top.unwrap_or(30)),
        })?;
        Ok(status)
    } else {
        let listing = |name: &str, shader| {
            Ok(format!("// {}\n{}", one_line(name), Provenance::trace(&optimizer, shader)?.listing(&library)))
        };
        let mut printed = Ok(());
        let status = each(&inputs, listing, |text| {
            if printed.is_ok() {
                printed = print(&text)
            }
        })?;
        Ok(printed.map(|()| status)?)
    }
}

fn each<T: Send>(
    inputs: &[Input],
    work: impl Fn(&str, Shader) -> Result<T, RunError> + Sync,
    mut take: impl FnMut(T) + Send,
) -> Outcome {
    let mut progress = Progress::new(inputs.len());
    batch::for_each_shader(
        inputs,
        |found: Found, shader, _| work(&found.name(), shader).map_err(|cause| Fault::Run { line: found.line, cause }),
        |event| {
            progress.follow(event).into_iter().for_each(|(_, result)| take(result));
            Ok::<_, Failure>(())
        },
    )?;
    Ok(progress.finish())
}
