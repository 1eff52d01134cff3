//! `ruleopt prove`

use super::options::{Jobs, cache_folder};
use super::report::{Error, Outcome, Progress, Status, in_colour, print};
use ruleopt::lang::{Errors, Library, Source};
use ruleopt::pipeline::batch::map_in_order;
use ruleopt::verify::{Finding, Solver, check_size, prove, special_change};
use std::path::PathBuf;

/// Proves rules with an SMT solver, at every bit size, or shows inputs on which they are wrong
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pip install z3-solver\n  ruleopt prove my.rules")]
pub struct Args {
    /// Rule files, or folders of them (*.rules)
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Prove only the rules whose `group.name` contains this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// The solver's name or path: z3, cvc5 or bitwuzla
    #[arg(long, value_name = "PROGRAM", default_value = "z3")]
    solver: PathBuf,
    /// Keep the solver's answers here [default: ruleopt/ in the user's cache folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Neither read nor keep answers
    #[arg(long, conflicts_with = "cache")]
    no_cache: bool,
    /// Also list the rules that are proved
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    jobs: Jobs,
}

impl Args {
    fn solver(&self) -> Result<Solver, Error> {
        let solver = || Solver::new(&self.solver);
        Ok(match (&self.cache, cache_folder().filter(|_| !self.no_cache)) {
            (Some(folder), _) => solver()?.with_cache(folder)?,
            // A home folder that cannot be written is no reason to stop.
            (None, Some(folder)) => solver()?.with_cache(&folder).or_else(|_| solver())?,
            (None, None) => solver()?,
        })
    }
}

const KINDS: [&str; 5] = ["proved", "tested only", "checked on generated shaders", "can never apply", "refuted"];

pub fn run(args: Args) -> Outcome {
    args.jobs.start()?;
    let library = Library::load_layers(Some(&Source::read_all(&args.paths)?), &[])?;
    let is_wanted = |name: String| args.only.as_ref().is_none_or(|text| name.contains(text));
    let ids: Vec<_> = library.rules.iter().filter(|(_, rule)| is_wanted(rule.to_string())).map(|(id, _)| id).collect();
    if ids.is_empty() {
        return Err("there is no rule to prove".into());
    }
    if let Some(problem) = ids.iter().find_map(|&id| check_size(&library.rules[id]).err()) {
        return Err(Errors::new(library.sources.clone(), vec![*problem]).into());
    }
    let (solver, progress, mut counts) = (args.solver()?, Progress::new(ids.len()), [0; KINDS.len()]);
    map_in_order(
        ids.into_iter(),
        |id| (id, prove(&library, id, &solver)),
        |(id, finding)| {
            let (rule, finding) = (&library.rules[id], finding?);
            progress.bar.inc(1);
            let is_real = matches!(finding, Finding::Proved { over_reals: true, .. });
            let (kind, remark) = match &finding {
                Finding::Vacuous { is_whole_line: false } => return Ok(()),
                Finding::Proved { unneeded, .. } if !unneeded.is_empty() => {
                    (0, format!(", and does not need `{unneeded}`"))
                }
                Finding::Proved { .. } => (0, if is_real { " over the reals" } else { "" }.into()),
                Finding::Tested(reason) => (1, format!(": {reason}")),
                Finding::Checked { applications } => (2, format!(", in {applications} applications")),
                Finding::Vacuous { .. } => (3, ": its condition never holds".into()),
                Finding::Refuted(_) => (4, String::new()),
            };
            counts[kind] += 1;
            let is_plain = matches!(finding, Finding::Checked { .. })
                || matches!(finding, Finding::Proved { unneeded, .. } if unneeded.is_empty());
            progress.bar.suspend(|| {
                if args.verbose || !is_plain {
                    print(&format!("{}: {rule}: {}{remark}\n", library.place(rule.span), KINDS[kind]))?;
                    if is_real && let Some(change) = special_change(rule) {
                        print(&format!("    {change}\n"))?;
                    }
                }
                if let Finding::Refuted(refutation) = &finding {
                    in_colour(|out| _ = Errors::new(library.sources.clone(), vec![refutation.problem(rule)]).emit(out));
                }
                Ok::<_, Error>(())
            })
        },
    )?;
    progress.finish();
    let summary: Vec<_> = counts.iter().zip(KINDS).map(|(count, kind)| format!("{count} {kind}")).collect();
    print(&format!("{}\n", summary.join(", ")))?;
    Ok(if counts[4] > 0 { Status::Fault } else { Status::Success })
}
