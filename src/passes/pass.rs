//! What a pass is given, and how it describes itself to the pass language.

use crate::analysis::Analyses;
use crate::ir::{Cfg, Changed, Function, Modes, Module, Shader, Target, Var, Variable};
use std::rc::Rc;

/// What a pass has at hand, besides the function that it works on.
pub struct Context<'a> {
    pub module: &'a mut Module,
    pub target: &'a Target,
    pub analyses: &'a mut Analyses,
    /// Whether the function is the shader's entry point, after which private memory is never read.
    pub is_entry_point: bool,
    /// Whether the shader has no other function with a body.
    pub is_only_function: bool,
}

impl Context<'_> {
    /// The cached control-flow graph. A pass that edits control flow and asks again must first invalidate it.
    pub fn cfg(&mut self, func: &Function) -> Rc<Cfg> {
        self.analyses.cfg(func)
    }

    /// Whether the globals are named by this function alone, and not by another or by a pointer initializer.
    pub fn sees_all_uses(&self) -> bool {
        let points = |variable: &Variable| variable.initializer.as_ref().is_some_and(|text| text.starts_with('&'));
        self.is_only_function && self.is_entry_point && !self.module.variables.items().iter().any(points)
    }

    /// Drops the declarations of the variables in `modes` that are not needed.
    pub fn retain_variables(&mut self, func: &mut Function, modes: Modes, is_needed: impl Fn(Var) -> bool) -> Changed {
        let (variables, globals) = (&self.module.variables, &mut self.module.globals);
        let before = func.locals.len() + globals.len();
        for list in [&mut func.locals, globals] {
            list.retain(|&var| !modes.contains(variables[var].mode) || is_needed(var));
        }
        Changed::Instructions.when(func.locals.len() + self.module.globals.len() != before)
    }
}

/// A pass as a step of the pass language.
#[derive(Debug)]
pub struct Pass {
    pub name: &'static str,
    /// One line for `--list-passes`.
    pub summary: &'static str,
    pub options: &'static [OptionSpec],
    pub run: Run,
}

#[derive(Debug)]
pub enum Run {
    /// Runs on each function that has a body.
    Function(fn(&mut Function, &mut Context, &Options) -> Changed),
    Shader(fn(&mut Shader, &Target, &Options) -> Changed),
}

#[derive(Debug, PartialEq)]
pub struct OptionSpec {
    pub name: &'static str,
    pub summary: &'static str,
    pub kind: OptionKind,
}

#[derive(Debug, PartialEq)]
pub enum OptionKind {
    Number {
        default: u32,
        max: u32,
    },
    /// One of these words. The first is the default.
    Word(&'static [&'static str]),
}

/// The value of each option of one step.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    specs: &'static [OptionSpec],
    /// A number, or the position of a word.
    values: Vec<u32>,
}

impl Options {
    pub fn defaults(specs: &'static [OptionSpec]) -> Self {
        let default = |spec: &OptionSpec| if let OptionKind::Number { default, .. } = spec.kind { default } else { 0 };
        Self { specs, values: specs.iter().map(default).collect() }
    }

    pub fn specs(&self) -> &'static [OptionSpec] {
        self.specs
    }

    fn position(&self, name: &str) -> usize {
        self.specs.iter().position(|spec| spec.name == name).expect("a pass reads only the options that it declares")
    }

    /// The value of a declared numeric option.
    pub fn number(&self, name: &str) -> u32 {
        self.values[self.position(name)]
    }

    /// The value of a declared option, as the pass language spells it.
    pub fn text(&self, name: &str) -> String {
        match self.specs[self.position(name)].kind {
            OptionKind::Number { .. } => self.number(name).to_string(),
            OptionKind::Word(words) => words[self.number(name) as usize].into(),
        }
    }

    /// Whether a declared option is set to this word.
    pub fn is(&self, name: &str, word: &str) -> bool {
        let position = self.position(name);
        matches!(self.specs[position].kind, OptionKind::Word(words) if words[self.values[position] as usize] == word)
    }

    /// Sets a declared option from its text, or says what it takes.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), String> {
        let position = self.position(name);
        self.values[position] = match self.specs[position].kind {
            OptionKind::Number { max, .. } => {
                text.parse().ok().filter(|&number| number <= max).ok_or_else(|| format!("a number from 0 to {max}"))?
            }
            OptionKind::Word(words) => {
                words.iter().position(|&word| word == text).ok_or_else(|| format!("one of: {}", words.join(", ")))?
                    as u32
            }
        };
        Ok(())
    }
}
