//! The tables of `--list-passes` and `--time-passes`.

use indexmap::IndexMap;
use ruleopt::lang::Library;
use ruleopt::passes::{self, OptionKind, OptionSpec};
use ruleopt::pipeline::{PassTime, REWRITE, SATURATE};
use std::cmp::Reverse;
use std::sync::Arc;

pub fn passes(library: &Library) -> String {
    let mut text = String::from("Rule steps, which take groups and options:\n");
    text.extend([&REWRITE, &SATURATE].map(|step| entry(step.name, step.summary, step.options)));
    text += "\nPasses:\n";
    text.extend(passes::ALL.iter().map(|pass| entry(pass.name, pass.summary, pass.options)));
    text += "\nPipelines (--passes NAME --print-pipeline shows one):\n";
    text.extend(library.pipelines.keys().map(|name| format!("  {name}\n")));
    text += "\nRule groups:\n";
    for group in &library.groups {
        let count = library.rules.items().iter().filter(|rule| rule.group == *group).count();
        text += &entry(group, &format!("{count} rules"), &[]);
    }
    text
}

fn entry(name: &str, summary: &str, options: &[OptionSpec]) -> String {
    let option = |spec: &OptionSpec| {
        let values = match spec.kind {
            OptionKind::Number { default, max } => format!("{default} (at most {max})"),
            OptionKind::Word(words) => words.join(" | "),
        };
        format!("  {:<20}   {} = {values}: {}\n", "", spec.name, spec.summary)
    };
    format!("  {name:<20} {summary}\n{}", options.iter().map(option).collect::<String>())
}

pub fn times(mut times: IndexMap<Arc<str>, PassTime>) -> String {
    times.sort_by_key(|_, step| Reverse(step.time));
    let mut total = PassTime::default();
    times.values().for_each(|&step| total += step);
    let row = |name: &str, step: &PassTime| {
        let share = 100.0 * step.time.as_secs_f64() / total.time.as_secs_f64().max(f64::MIN_POSITIVE);
        format!("{:>10.3} {share:>5.1}% {:>8} {:>8}  {name}\n", step.time.as_secs_f64() * 1e3, step.runs, step.changes)
    };
    let rows: String = times.iter().map(|(name, step)| row(name, step)).collect();
    format!("{:>10} {:>6} {:>8} {:>8}  step\n{rows}{}", "CPU ms", "share", "runs", "changed", row("total", &total))
}
