//! `ruleopt compare`

use super::options::{Inputs, Passes, Rules};
use super::report::{Error, Outcome, Progress, Status, note, print};
use ruleopt::lab::compare::{self, Comparison, Contest, Report};
use ruleopt::lab::watch::RuleFiles;
use ruleopt::lab::wording::one_line;
use ruleopt::pipeline::Optimizer;
use ruleopt::pipeline::batch::{self, Event, Input, write_file};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  ruleopt compare --add my.rules shaders/                       Did my rule help?
  ruleopt compare --add my.rules shaders/ --watch               Again whenever my.rules is saved
  ruleopt compare --passes max shaders/ --html report.html      Another pipeline, with a plot and diffs
  ruleopt compare --base-add old.rules --add new.rules shaders/ Two configurations
  ruleopt compare --results before/ after/                      Two folders of results
  ruleopt compare --add my.rules shaders/ --shard 1/8 --stats 1.jsonl
  ruleopt compare --merge *.jsonl                               One report from all the shards";

/// Reports what a change of rules, pipeline or target does to a corpus, in the manner of shader-db
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten, next_help_heading = "The candidate")]
    rules: Rules,
    #[command(flatten)]
    passes: Passes,
    /// As --rules
    #[arg(long, value_name = "PATH", help_heading = "The baseline")]
    base_rules: Vec<PathBuf>,
    /// As --add
    #[arg(long, value_name = "PATH", help_heading = "The baseline")]
    base_add: Vec<PathBuf>,
    /// As --passes
    #[arg(long, value_name = "TEXT", default_value = "default", help_heading = "The baseline")]
    base_passes: String,
    /// Run again whenever a rule file is saved
    #[arg(long, help_heading = "Modes")]
    watch: bool,
    /// The inputs are two folders of results, the baseline's first; nothing is optimized
    #[arg(long, help_heading = "Modes", conflicts_with_all = NEED_A_RUN)]
    results: bool,
    /// The inputs are files that --stats wrote
    #[arg(long, help_heading = "Modes", conflicts_with_all = NEED_A_RUN, conflicts_with_all = ["results", "rules", "add"])]
    merge: bool,
    /// How many of the most helped and most hurt shaders to list
    #[arg(long, value_name = "N", default_value_t = 10, help_heading = "Output")]
    top: usize,
    /// Write the report as JSON; - takes the place of the text
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    json: Option<PathBuf>,
    /// Write the report as one HTML page, with a plot, a sortable table and diffs
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
    /// Write a line of JSON for each shader, for --merge
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    stats: Option<PathBuf>,
}

const NEED_A_RUN: [&str; 7] = ["watch", "passes", "validate", "base_rules", "base_add", "base_passes", "shard"];

pub fn run(args: Args) -> Outcome {
    let (inputs, paths) = (args.inputs.discover(None)?, &args.inputs.paths);
    let base = Rules { rules: args.base_rules.clone(), add: args.base_add.clone(), ..args.rules };
    let rule_paths = [&base.rules, &base.add, &args.rules.rules, &args.rules.add].map(Vec::as_slice).concat();
    batch::check_reports(args.outputs(), inputs.iter().map(|input| &input.path))?;
    base.protect_from(args.outputs())?;
    args.rules.protect_from(args.outputs())?;
    if args.merge {
        args.write(&compare::merge(paths)?, "Merged results")?;
        return Ok(Status::Success);
    }
    if args.results {
        let [before, after] = &paths[..] else { return Err("--results takes two folders, or two files".into()) };
        let (target, mut progress) = (args.rules.load()?.target, Progress::new(0));
        let failed = |failure| _ = progress.follow(Event::<()>::Failed(failure));
        let comparison = compare::compare_results([before, after], &target, args.html.is_some(), failed)?;
        return args.finish(&comparison, &format!("{} against {}", after.display(), before.display()), progress);
    }
    if !args.watch {
        return args.contest(&base, &inputs);
    }
    if rule_paths.is_empty() || paths.iter().any(|path| path == "-") {
        return Err("--watch needs a rule file to watch, and shaders that it can read again".into());
    }
    let mut files = RuleFiles::new(rule_paths);
    loop {
        if args.contest(&base, &inputs).is_err_and(|error| error.report() == Status::Success) {
            return Ok(Status::Success);
        }
        note("\nWatching the rule files; Ctrl-C stops.\n\n");
        files.wait_for_change();
    }
}

impl Args {
    fn outputs(&self) -> impl Iterator<Item = &Path> {
        [&self.json, &self.html, &self.stats].into_iter().filter_map(|path| path.as_deref())
    }

    fn contest(&self, base: &Rules, inputs: &[Input]) -> Outcome {
        let (old, new) = rayon::join(|| base.load(), || self.rules.load());
        let (old, new) = (old?, new?);
        let baseline = Optimizer::new(&old, &self.base_passes)?.validating(self.passes.validate);
        let candidate = self.passes.optimizer(&new)?;
        let contest = Contest { baseline: &baseline, candidate: &candidate, keeps_diffs: self.html.is_some() };
        let mut progress = Progress::new(inputs.len());
        let comparison = contest.run(inputs, |event| _ = progress.follow(event));
        let title =
            format!("{} against {}", describe(&self.rules, &self.passes.passes), describe(base, &self.base_passes));
        let status = self.finish(&comparison, &title, progress)?;
        if old.target != new.target {
            note(&format!(
                "note: the baseline is priced by `{}`, the candidate by `{}`\n",
                old.target.name, new.target.name
            ));
        }
        let is_applied = |name: &String| comparison.rows.iter().any(|row| row.applied.contains_key(name));
        if let Some(idle) = contest.new_rules().map(|rule| new.rules[rule].full_name()).find(|name| !is_applied(name)) {
            note(&format!("note: `{}` was never applied; `ruleopt explain --rule` says why\n", one_line(&idle)));
        }
        Ok(status)
    }

    /// Writes no report if nothing but bad input was seen.
    fn finish(&self, comparison: &Comparison, title: &str, progress: Progress) -> Outcome {
        let status = progress.finish();
        if status == Status::Success || !comparison.rows.is_empty() {
            self.write(comparison, title)?;
        }
        Ok(status)
    }

    fn write(&self, comparison: &Comparison, title: &str) -> Result<(), Error> {
        let report = Report::new(comparison);
        if let Some(path) = &self.stats {
            write_file(path, &compare::json_lines(comparison))?;
        }
        if let Some(path) = &self.json {
            write_file(path, &(serde_json::to_string_pretty(&report)? + "\n"))?;
        }
        if let Some(path) = &self.html {
            write_file(path, &report.html(title, &comparison.diffs))?;
        }
        if !self.outputs().any(|path| path == "-") {
            print(&report.text(self.top))?;
        }
        Ok(())
    }
}

fn describe(rules: &Rules, passes: &str) -> String {
    let files: Vec<_> = rules.rules.iter().chain(&rules.add).map(|path| path.display().to_string()).collect();
    if files.is_empty() { passes.into() } else { format!("{passes} with {}", files.join(", ")) }
}
