//! A pipeline with its names resolved. Displaying one gives pass-language text that parses again.

use crate::engine::RuleSet;
use crate::ir::handle;
use crate::passes::{Options, Pass};
use std::fmt;
use std::sync::Arc;

#[derive(Clone)]
pub enum Step<'l> {
    Action(Action<'l>),
    /// A named pipeline, or steps in braces.
    Block(Vec<Step<'l>>),
    /// Repeats until a round changes nothing.
    Fixpoint(Vec<Step<'l>>),
    /// Repeats that often, or until a round changes nothing.
    Repeat(u32, Vec<Step<'l>>),
    /// Runs only if the step before it changed something.
    IfChanged(Vec<Step<'l>>),
}

handle! {
    /// Actions with the same text share one.
    pub(super) ActionId
}

/// One pass or rule step.
#[derive(Clone)]
pub struct Action<'l> {
    pub name: &'static str,
    /// The step as the pass language spells it, with its groups and the options that are not at their defaults.
    pub text: Arc<str>,
    pub options: Options,
    pub work: Work<'l>,
    pub(super) identity: ActionId,
}

#[derive(Clone)]
pub enum Work<'l> {
    Pass(&'static Pass),
    Rewrite(Arc<RuleSet<'l>>),
    Saturate(Arc<RuleSet<'l>>),
}

impl fmt::Display for Action<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_steps(f, std::slice::from_ref(self), 0)
    }
}

impl<'l> Step<'l> {
    /// The steps directly inside this one.
    pub fn inner(&self) -> &[Step<'l>] {
        match self {
            Self::Action(_) => &[],
            Self::Block(steps) | Self::Fixpoint(steps) | Self::Repeat(_, steps) | Self::IfChanged(steps) => steps,
        }
    }
}

pub(super) fn write_steps(f: &mut fmt::Formatter, steps: &[Step], depth: usize) -> fmt::Result {
    let indent = "    ".repeat(depth);
    for (position, step) in steps.iter().enumerate() {
        let head = match step {
            Step::Action(action) => {
                writeln!(f, "{indent}{action};")?;
                continue;
            }
            // Braces matter only where they say what an `if changed` looks at.
            Step::Block(inner)
                if ![steps.get(position + 1), inner.first()]
                    .iter()
                    .any(|step| matches!(step, Some(Step::IfChanged(_)))) =>
            {
                write_steps(f, inner, depth)?;
                continue;
            }
            Step::Block(_) => String::new(),
            Step::Fixpoint(_) => "fixpoint ".into(),
            Step::Repeat(count, _) => format!("repeat {count} "),
            Step::IfChanged(_) => "if changed ".into(),
        };
        writeln!(f, "{indent}{head}{{")?;
        write_steps(f, step.inner(), depth + 1)?;
        writeln!(f, "{indent}}}")?;
    }
    Ok(())
}
