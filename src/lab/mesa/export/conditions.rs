//! Hands the parts of a condition to the helpers and the gate that say the same.

use super::{Attempt, Stop, refuse};
use crate::ir::{BaseType, Table};
use crate::lab::mesa::gate;
use crate::lab::mesa::helpers::{HELPERS, Subject};
use crate::lang::{BinaryOp, BindingId, Expr, Scalar};

pub struct Conditions {
    /// The tests that no helper has taken yet.
    tests: Vec<String>,
    gate: Option<Expr>,
}

impl Conditions {
    /// Gives the gate, once every other test has found its helper.
    pub fn finish(self) -> Result<Option<String>, Stop> {
        match self.tests.first() {
            Some(test) => refuse(format!("Mesa has no condition for `{test}`")),
            None => Ok(self.gate.as_ref().and_then(gate::to_c)),
        }
    }
}

impl Attempt<'_> {
    pub(super) fn conditions(&self) -> Result<Conditions, Stop> {
        let (mut tests, mut gates) = (Vec::new(), Vec::new());
        for test in self.rule.condition.iter().flat_map(Expr::clauses) {
            match self.closed_value(test)? {
                Some(Scalar::Bool(true)) => {}
                Some(_) => return Err(Stop::Never),
                None if gate::to_c(test).is_some() => gates.push(test.clone()),
                None => tests.push(test.text(&self.rule.bindings)),
            }
        }
        Ok(Conditions { tests, gate: gates.into_iter().reduce(|a, b| Expr::Binary(BinaryOp::And, Box::new([a, b]))) })
    }

    /// The helper for a term of the left side, which an opcode reads as `declared` unless it is the root.
    pub(super) fn take_helper(
        &self,
        conditions: &mut Conditions,
        binding: Option<BindingId>,
        is_variable: bool,
        declared: Option<BaseType>,
    ) -> Option<String> {
        let bindings: &Table<_, _> = &self.rule.bindings;
        let binding = binding.map(|binding| &bindings[binding]);
        let (name, bits) = binding.map_or(("", String::new()), |it| (&it.name, Expr::Size(it.size).text(bindings)));
        let fits = |subject| match subject {
            Subject::Value | Subject::Constant | Subject::MarkedConstant => is_variable,
            Subject::NarrowConstant => is_variable && binding.is_some_and(|it| !self.sizes[it.size].contains(64)),
            Subject::Instruction => !is_variable,
            Subject::Root => declared.is_none(),
        };
        let helper = HELPERS.iter().find(|helper| {
            fits(helper.subject)
                && helper.read_as.is_none_or(|ty| declared == Some(ty))
                && helper.tests(name, &bits).all(|test| conditions.tests.contains(&test))
        })?;
        conditions.tests.retain(|test| helper.tests(name, &bits).all(|taken| taken != *test));
        Some(helper.name.clone())
    }
}
