//! Prints a shader as Mesa 26.1 does, byte for byte, with values and blocks numbered in text order.

mod body;
mod constant;
mod deref;
mod instr;
mod notes;
mod usage;

pub use notes::{Notes, value_numbers};

use crate::ir::{Function, Module, Shader, SideTable, Var};
use rustc_hash::FxHashSet;
use std::borrow::Cow;

/// A little over the length of a typical line.
const BYTES_PER_INSTRUCTION: usize = 100;

pub fn print(shader: &Shader) -> String {
    print_with_notes(shader, &[])
}

/// Prints with comments, given for each function in order.
pub fn print_with_notes(shader: &Shader, notes: &[Notes]) -> String {
    let module = &shader.module;
    let instructions: usize =
        shader.bodies().flat_map(|(_, func)| func.blocks().map(|block| 2 + func[block].instrs.len())).sum();
    let mut out = Output(String::with_capacity(1024 + BYTES_PER_INSTRUCTION * instructions));
    for line in module.header.lines() {
        out.text(line).text("\n");
    }
    let mut names = VariableNames::default();
    for &var in &module.globals {
        let name = names.assign(module, var);
        if module.variables[var].is_listed {
            out.variable(module, var, name);
        }
    }
    for (index, func) in shader.functions.items().iter().enumerate() {
        out.signature(func);
        if func.has_body {
            out.text("\nimpl ").text(&func.name).text(" {\n");
            if let Some(preamble) = &func.preamble {
                out.text("    preamble ").text(preamble).text("\n");
            }
            for &var in &func.locals {
                out.text("    ").variable(module, var, names.assign(module, var));
            }
            out = body::print(out, shader, func, &names.printed, notes.get(index));
            out.text("}\n\n");
        }
    }
    out.0
}

/// Derefs name their variables, so no two may print alike, whatever passes have called them.
#[derive(Default)]
struct VariableNames<'a> {
    printed: SideTable<Var, Cow<'a, str>>,
    taken: FxHashSet<Cow<'a, str>>,
    next_suffix: usize,
}

impl<'a> VariableNames<'a> {
    fn assign(&mut self, module: &'a Module, var: Var) -> &str {
        let wanted = &*module.variables[var].name;
        let mut name = Cow::Borrowed(wanted);
        while name.is_empty() || !self.taken.insert(name.clone()) {
            name = format!("{}#{}", wanted.split('#').next().unwrap_or_default(), self.next_suffix).into();
            self.next_suffix += 1;
        }
        self.printed[var] = name;
        &self.printed[var]
    }
}

struct Output(String);

impl Output {
    #[inline(always)]
    fn text(&mut self, text: &str) -> &mut Self {
        self.0.push_str(text);
        self
    }

    #[inline]
    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        for digit in itoa::Buffer::new().format(number).bytes() {
            // The mask tells the compiler that this is one byte of UTF-8.
            self.0.push(char::from(digit & 0x7F));
        }
        self
    }

    /// Copies of a fixed size need no call to `memcpy`, so it is quicker to write too many and take some back.
    #[inline]
    fn spaces(&mut self, count: usize) -> &mut Self {
        let end = self.0.len() + count;
        while self.0.len() < end {
            self.text("                                ");
        }
        self.0.truncate(end);
        self
    }

    /// The comma before each item of a list but the first.
    #[inline]
    fn comma(&mut self, index: usize) -> &mut Self {
        if index > 0 { self.text(", ") } else { self }
    }

    fn variable(&mut self, module: &Module, var: Var, name: &str) {
        let variable = &module.variables[var];
        self.text("decl_var ").text(module.names[variable.qualifiers].trim_end()).text(" ");
        self.text(module.types.name(variable.ty)).text(" ").text(name);
        if let Some(location) = &variable.location {
            self.text(" (").text(location).text(")");
        }
        if variable.compact {
            self.text(" compact");
        }
        if let Some(initializer) = &variable.initializer {
            self.text(" = ").text(initializer);
        }
        self.text("\n");
    }

    fn signature(&mut self, func: &Function) {
        self.text("decl_function ").text(&func.name).text(" (");
        for (index, param) in func.params.iter().enumerate() {
            self.comma(index).number(param.shape.bits);
            if param.shape.lanes != 1 {
                self.text("x").number(param.shape.lanes);
            }
            if let Some(name) = &param.name {
                self.text(" ").text(name);
            }
        }
        self.text(")").text(&func.attributes).text("\n");
    }
}
