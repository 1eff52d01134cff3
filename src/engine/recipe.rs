//! A right side as a program for the planner: its terms in post-order, each taking its operands off a stack.

use super::pattern::{Pattern, Register, Size};
use crate::ir::{AluOp, Intrinsic, Swizzle};
use crate::lang::{Expr, Literal, Term, TermKind};

#[derive(Clone, Copy)]
pub enum Build<'l> {
    Variable(Register),
    Literal(&'l Literal, Size),
    Computed(&'l Expr, Size),
    Undef(Size),
    Alu(AluOp, Size),
    Intrinsic(Intrinsic, Size),
    Lanes(Swizzle, u8),
    /// A term that the checker allows on the left side only.
    Impossible,
}

pub fn recipe<'l>(rhs: &'l Term, pattern: &Pattern) -> Vec<Build<'l>> {
    let mut steps = Vec::new();
    add(rhs, pattern, &mut steps);
    steps
}

fn add<'l>(term: &'l Term, pattern: &Pattern, steps: &mut Vec<Build<'l>>) {
    term.operands.iter().for_each(|operand| add(operand, pattern, steps));
    let size = pattern.size(term.size);
    steps.push(match &term.kind {
        &TermKind::Variable(binding) => Build::Variable(pattern.register_of(binding)),
        TermKind::Literal(literal) => Build::Literal(literal, size),
        TermKind::Computed(expr) => Build::Computed(expr, size),
        TermKind::Undef => Build::Undef(size),
        &TermKind::Alu(op) => Build::Alu(op, size),
        &TermKind::Intrinsic(op) => Build::Intrinsic(op, size),
        &TermKind::Lanes(swizzle, count) => Build::Lanes(swizzle, count),
        TermKind::Gather | TermKind::Phi(_) => Build::Impossible,
    });
}
