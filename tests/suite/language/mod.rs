//! The language of rules, pipelines and targets.

mod meaning;
mod refusals;
mod steps;

use ruleopt::ir::AluOp;
use ruleopt::lang::{Errors, Library, Source};
use ruleopt::pipeline::Optimizer;
use ruleopt::text;

fn source(path: &str, text: &str) -> [Source; 1] {
    [Source::new(path, text.to_owned())]
}

fn try_load(text: &str) -> Result<Library, Errors> {
    let library = Library::load(&source("my.rules", text), &[])?;
    Optimizer::new(&library, "none")?;
    Ok(library)
}

fn load(text: &str) -> Library {
    try_load(text).unwrap()
}

fn names(library: &Library) -> Vec<String> {
    library.rules.items().iter().map(ToString::to_string).collect()
}

/// Each text must give an error with an excerpt, in which all the parts of its message appear.
fn assert_refused(cases: &[(&str, &str)]) {
    for (text, message) in cases {
        let start = &text[..text.floor_char_boundary(200)];
        let Err(errors) = try_load(text) else { panic!("this loads: {start}") };
        let shown = errors.to_string();
        let is_complete = message.split(" ... ").all(|part| shown.contains(part)) && shown.contains("my.rules:");
        assert!(
            is_complete,
            "{start}\nshould give `{message}`, but gives\n{}",
            &shown[..shown.floor_char_boundary(2000)]
        );
    }
}

/// The ALU opcodes that are left of a fragment.
fn opcodes(library: &Library, passes: &str, fragment: &str) -> String {
    let mut shader = text::read(fragment).unwrap();
    Optimizer::new(library, passes).unwrap().validating(true).run(&mut shader).unwrap();
    let ops = shader.bodies().flat_map(|(_, func)| func.values().filter_map(|value| func[value].alu()));
    ops.map(AluOp::name).collect::<Vec<_>>().join(" ")
}
