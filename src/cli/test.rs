//! `ruleopt test`

use super::options::Jobs;
use super::report::{Error, Outcome, Progress, Status, in_colour, print};
use ruleopt::lang::{Errors, Library, RuleId, Source, Span};
use ruleopt::pipeline::Optimizer;
use ruleopt::pipeline::batch::{Fault, Found, discover, for_each_shader};
use ruleopt::verify::{Fired, Tester};
use std::path::PathBuf;

/// Runs the examples beside rules, and lists rules that nothing fires and rules that others make redundant
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ruleopt test my.rules --with-builtin --shaders shaders/")]
pub struct Args {
    /// Rule files, or folders of them (*.rules)
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Load them on top of the built-in rules, and not alone
    #[arg(long)]
    with_builtin: bool,
    /// Also count the rules that fire on these files or folders
    #[arg(long, value_name = "INPUT")]
    shaders: Vec<PathBuf>,
    /// What to run on those shaders
    #[arg(long, value_name = "TEXT", default_value = "default")]
    passes: String,
    #[command(flatten)]
    jobs: Jobs,
}

pub fn run(args: Args) -> Outcome {
    args.jobs.start()?;
    let sources = Source::read_all(&args.paths)?;
    let library =
        if args.with_builtin { Library::load(&[], &sources) } else { Library::load_layers(Some(&sources), &[]) }?;
    let is_own = |span: Span| sources.contains(&library.sources[span.source]);
    let mut tester = Tester::new(&library)?;
    let examples: Vec<_> = library.examples.iter().filter(|example| is_own(example.rule.span)).collect();
    let problems: Vec<_> = examples.iter().filter_map(|example| tester.run_example(example).err()).collect();
    let failed = problems.len();
    if failed > 0 {
        in_colour(|out| _ = Errors::new(library.sources.clone(), problems).emit(out));
    }

    let (inputs, optimizer) = (discover(&args.shaders, None)?, Optimizer::new(&library, &args.passes)?);
    let mut progress = Progress::new(inputs.len());
    let fire = |found: Found, mut shader, _| {
        Fired::by(&optimizer, &mut shader).map_err(|cause| Fault::Run { line: found.line, cause })
    };
    for_each_shader(&inputs, fire, |event| {
        tester.fired.0.extend(progress.follow(event).into_iter().flat_map(|(_, fired)| fired.0));
        Ok::<_, Error>(())
    })?;
    let status = progress.finish();

    let name = |id: RuleId| format!("{}.{}", library.rules[id].group, library.rules[id].name);
    let line =
        |id: RuleId, remark: &str| format!("{}: {}: {remark}\n", library.place(library.rules[id].span), name(id));
    let unfired: Vec<_> =
        tester.fired.unfired(&library).into_iter().filter(|&id| is_own(library.rules[id].span)).collect();
    let redundant = tester.redundant(|rule| is_own(rule.span))?;
    let mut report: String = unfired.iter().map(|&id| line(id, "no example or shader fires it")).collect();
    for (id, others) in &redundant {
        let others: indexmap::IndexSet<_> = others.0.iter().map(|&other| name(other)).collect();
        let others = if others.is_empty() { "constant folding".into() } else { Vec::from_iter(others).join(", ") };
        report += &line(*id, &format!("redundant: the same comes of {others}"));
    }
    let passed = examples.len() - failed;
    print(&format!(
        "{report}{passed} examples pass, {failed} fail; {} rules never fire, {} are redundant\n",
        unfired.len(),
        redundant.len()
    ))?;
    Ok(status.max(if failed > 0 { Status::Fault } else { Status::Success }))
}
