//! Reads `decl_function` lines.

use super::Reader;
use super::scan::{Parsed, Scanner, respaced, without_comment};
use crate::ir::{Function, Param};

impl<'t> Reader<'t> {
    pub(super) fn declare_function(&mut self, mut line: Scanner<'t>) -> Parsed<()> {
        let name = line.token();
        if name.is_empty() {
            return line.expected("a function's name");
        }
        let mut func = Function::new(name);
        func.has_body = false;
        if line.eat("(") && !line.eat(")") {
            loop {
                let shape = line.shape()?;
                let name = line.take_while(|byte| !b",)".contains(&byte)).trim_ascii_end();
                func.params.push(Param { shape, name: (!name.is_empty()).then(|| name.into()) });
                if !line.eat(",") {
                    break;
                }
            }
            line.expect(")")?;
        }
        if !line.is_done() {
            func.attributes = format!(" {}", respaced(without_comment(line.rest()))).into();
        }
        self.add_function(name, func);
        Ok(())
    }
}
