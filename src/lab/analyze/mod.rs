//! Reports on what the analyses find in a shader. Values and blocks have the numbers that they are printed with.

mod aliases;
mod graph;
mod live;
mod loops;

pub use graph::control_flow_dot;

use crate::ir::{Block, Cfg, Function, Module, Shader, SideTable, Value};
use crate::text;

/// A part of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Section {
    /// The shader, with each block's live values and each instruction's register pressure
    Live,
    /// The dominator tree
    Dominators,
    /// Loops, their induction variables and their trip counts
    Loops,
    /// The pairs of accessed derefs that can meet, and how
    Aliases,
}

/// The sections, in order. All but the shader itself are comments, so that the report is still NIR text.
pub fn report(shader: &Shader, sections: &[Section]) -> String {
    let subjects: Vec<Subject> =
        shader.functions.items().iter().map(|func| Subject::new(&shader.module, func)).collect();
    let mut out = String::new();
    for section in sections {
        let (title, lines): (&str, fn(&Subject) -> Vec<String>) = match section {
            Section::Live => {
                out += &text::print_with_notes(shader, &subjects.iter().map(live::notes).collect::<Vec<_>>());
                continue;
            }
            Section::Dominators => ("dominator tree", graph::dominator_tree),
            Section::Loops => ("loops", loops::list),
            Section::Aliases => ("aliases", aliases::pairs),
        };
        for subject in subjects.iter().filter(|subject| subject.func.has_body) {
            out += &format!("// {title} of {}:\n", subject.func.name);
            let lines = Some(lines(subject)).filter(|lines| !lines.is_empty()).unwrap_or_else(|| vec!["none".into()]);
            out.extend(lines.iter().map(|line| format!("//   {line}\n")));
        }
    }
    out
}

/// A function that is reported on.
struct Subject<'a> {
    module: &'a Module,
    func: &'a Function,
    cfg: Cfg,
    numbers: SideTable<Value, u32>,
}

impl<'a> Subject<'a> {
    fn new(module: &'a Module, func: &'a Function) -> Self {
        Self { module, func, cfg: Cfg::new(func), numbers: text::value_numbers(func).0 }
    }

    fn name(&self, value: Value) -> String {
        format!("%{}", self.numbers[value])
    }

    fn label(&self, block: Block) -> String {
        format!("b{}", self.cfg.position(block))
    }
}
