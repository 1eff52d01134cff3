//! How a rule reads its variables. NIR's values have no type, and reading bits as a float can flush or quiet them.

use crate::ir::{AluOp, BaseType};
use crate::lang::{BindingId, Rule, Term, TermKind};

/// The variables that the left side can hand on untouched, and that the right side reads as floats.
pub fn must_be_floats(rule: &Rule) -> Vec<BindingId> {
    let mut passed = Vec::new();
    note_passed(&rule.lhs, &mut passed);
    // A choice that is made by comparing them shows that they are floats.
    let choices = rule.lhs.walk().filter(|term| is_choice(term)).map(|choice| &choice.operands[0]);
    let tested: Vec<_> = choices.flat_map(|test| read_as(test, true)).collect();
    if !passed.is_empty() {
        let floats = read_as(&rule.rhs, true);
        passed.retain(|binding| floats.contains(binding) && !tested.contains(binding));
    }
    passed
}

/// Whether a variable is read as a float on one side, and as an integer on the other.
pub fn changes_reading(rule: &Rule) -> bool {
    let differs = |one: &Term, other: &Term| {
        let floats = read_as(one, true);
        !floats.is_empty() && read_as(other, false).iter().any(|binding| floats.contains(binding))
    };
    differs(&rule.lhs, &rule.rhs) || differs(&rule.rhs, &rule.lhs)
}

fn is_choice(term: &Term) -> bool {
    term.moves_bits() && term.operands.len() == 3 && !term.alu().is_some_and(AluOp::is_vec)
}

fn note_passed(term: &Term, passed: &mut Vec<BindingId>) {
    if let TermKind::Variable(binding) = term.kind {
        passed.push(binding);
    } else if term.moves_bits() {
        term.operands.iter().skip(is_choice(term).into()).for_each(|operand| note_passed(operand, passed));
    }
}

/// The variables that some opcode in a term reads as floats, or else as anything but floats.
fn read_as(term: &Term, is_float: bool) -> Vec<BindingId> {
    let mut found = Vec::new();
    for reader in term.walk().filter(|term| !term.moves_bits()) {
        for (operand, ty) in reader.operands.iter().zip(reader.alu().map_or(&[][..], |op| op.info().sources)) {
            if (ty.base == BaseType::Float) == is_float {
                note_passed(operand, &mut found);
            }
        }
    }
    found
}
