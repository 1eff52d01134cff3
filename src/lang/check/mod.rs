//! Checks one expanded rule, and works out its bit sizes and types.

mod conversion;
mod expr;
mod sizes;
mod term;
mod undo;

pub use conversion::conversion_family;
pub use expr::READINGS;
pub use term::{free_sizes, is_untyped};
pub use undo::undoing_pairs;

use super::ast::{Clause, Name, Syntax};
use super::{BinaryOp, Binding, BindingId, Expr, Freedoms, Problem, Rule, ScalarType, SizeVar, Span, Term, TermKind};
use crate::ir::{BaseType, Flags, Intrinsic, Table};
use conversion::Conversion;
use sizes::Sizes;

type Checked<T> = Result<T, Problem>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}

/// The state of checking one rule.
struct Checker {
    side: Side,
    sizes: Sizes,
    bindings: Table<BindingId, Binding>,
    /// How many lanes each variable has, where the pattern fixes that.
    widths: Table<BindingId, Option<u8>>,
    /// Conversions written without a size, in pre-order, with the size of each one's result.
    conversions: Vec<(Conversion, SizeVar)>,
    /// The intrinsics on the left side, with the sizes of their results and sources.
    intrinsics: Vec<(Intrinsic, SizeVar, Vec<SizeVar>)>,
    /// The sizes on the right side, which must all be known once the left side has matched.
    built: Vec<(SizeVar, Span)>,
    terms: usize,
}

/// The parts of a [`Rule`] that come from its two sides and its clauses.
#[derive(Clone)]
pub struct Body {
    /// The sizes chosen for conversions that were written without one.
    pub instance: String,
    pub lhs: Term,
    pub rhs: Term,
    pub condition: Option<Expr>,
    pub needs: Freedoms,
    pub sets: Flags,
    pub bindings: Table<BindingId, Binding>,
    pub sizes: Table<SizeVar, super::BitSizes>,
}

/// Gives one body, or one for each size that a conversion without a size can have.
pub fn check(lhs: &Syntax, rhs: &Syntax, clauses: &[Clause], default_size: Option<u8>) -> Checked<Vec<Body>> {
    let mut checker = Checker {
        side: Side::Left,
        sizes: Sizes::default(),
        bindings: Table::default(),
        widths: Table::default(),
        conversions: Vec::new(),
        intrinsics: Vec::new(),
        built: Vec::new(),
        terms: 0,
    };
    let (mut left, mut right) = checker.sides(lhs, rhs)?;
    let (mut needs, mut sets, mut condition) = (Freedoms::empty(), Flags::empty(), None);
    for clause in clauses {
        match clause {
            Clause::Needs(names) => needs |= names.iter().map(freedom).collect::<Checked<Freedoms>>()?,
            Clause::Sets(names) => sets |= names.iter().map(flag).collect::<Checked<Flags>>()?,
            Clause::If(syntax) => {
                let test = checker.expr_of(syntax, ScalarType::Bool)?;
                condition = Some(match condition {
                    Some(earlier) => Expr::Binary(BinaryOp::And, Box::new([earlier, test])),
                    None => test,
                });
            }
        }
    }

    let (sizes, renamed) = checker.sizes.settle(&left, &checker.built, default_size)?;
    rename_sizes(&mut left, &renamed);
    rename_sizes(&mut right, &renamed);
    condition.iter_mut().for_each(|expr| rename_expr_sizes(expr, &renamed));
    checker.bindings.items_mut().iter_mut().for_each(|binding| binding.size = renamed[binding.size]);
    checker.conversions.iter_mut().for_each(|(_, size)| *size = renamed[*size]);
    let bindings = checker.bindings;
    let body = Body { instance: String::new(), lhs: left, rhs: right, condition, needs, sets, bindings, sizes };
    conversion::instances(body, &checker.conversions, lhs.span)
}

impl Checker {
    fn sides(&mut self, lhs: &Syntax, rhs: &Syntax) -> Checked<(Term, Term)> {
        let (left, width) = self.root(lhs)?;
        if matches!(left.kind, TermKind::Variable(_) | TermKind::Literal(_)) {
            return Err(Problem::new(lhs.span, "the left side must start with an opcode"));
        }
        (self.side, self.terms) = (Side::Right, 0);
        let ty = left.alu().filter(|&op| !term::is_untyped(op)).map(|op| op.info().result.base);
        let right = self.term(rhs, term::Place { ty, lanes: width })?;
        self.sizes.unify(right.size, left.size, rhs.span)?;
        // The instruction that is being replaced is the root, or the one whose lanes the root picks.
        let picks = left.walk().take_while(|term| matches!(term.kind, TermKind::Lanes(..))).count();
        let is_used = |root: &BindingId| right.walk().any(|built| built.binding() == Some(*root));
        if let Some(root) = left.walk().take(picks + 1).filter_map(Term::binding).find(is_used) {
            let name = &self.bindings[root].name;
            return Err(Problem::new(
                rhs.span,
                format!("`{name}` is what the rule replaces, so it cannot be built on"),
            ));
        }
        Ok((left, right))
    }

    fn binding_named(&self, name: &str) -> Option<BindingId> {
        self.bindings.iter().find(|(_, binding)| &*binding.name == name).map(|(id, _)| id)
    }

    /// A variable that the left side must have bound.
    fn bound(&self, name: &Name) -> Checked<BindingId> {
        self.binding_named(name.text).ok_or_else(|| {
            let known = self.bindings.items().iter().map(|binding| &*binding.name);
            let mut problem = Problem::new(name.span, format!("unbound variable `{}`", name.text));
            problem.notes.extend(super::did_you_mean(name.text, known).filter(|_| name.text.len() > 1));
            problem.note("a variable must appear on the side that is matched")
        })
    }

    fn bind(&mut self, name: &Name, size: SizeVar, ty: Option<BaseType>, lanes: Option<u8>) -> BindingId {
        self.widths.push(lanes);
        self.bindings.push(Binding {
            name: name.text.into(),
            size,
            is_constant: false,
            ty: ty.unwrap_or(BaseType::Uint),
        })
    }
}

fn freedom(name: &Name) -> Checked<Freedoms> {
    const NAMES: [&str; 5] = ["inexact", "contract", "nsz", "nnan", "ninf"];
    Freedoms::from_name(&name.text.to_uppercase()).filter(|_| NAMES.contains(&name.text)).ok_or_else(|| {
        Problem::unknown(name.span, "freedom", name.text, NAMES).note(format!("a rule can need: {}", NAMES.join(", ")))
    })
}

fn flag(name: &Name) -> Checked<Flags> {
    let named = || Rule::FLAG_NAMES.iter().map(|(text, _)| *text);
    Rule::FLAG_NAMES.iter().find(|(text, _)| *text == name.text).map(|(_, flags)| *flags).ok_or_else(|| {
        let all = named().collect::<Vec<_>>().join(", ");
        Problem::unknown(name.span, "flag", name.text, named()).note(format!("a rule can set: {all}"))
    })
}

fn rename_sizes(term: &mut Term, renamed: &Table<SizeVar, SizeVar>) {
    term.size = renamed[term.size];
    if let TermKind::Computed(expr) = &mut term.kind {
        rename_expr_sizes(expr, renamed);
    }
    term.operands.iter_mut().for_each(|operand| rename_sizes(operand, renamed));
}

fn rename_expr_sizes(expr: &mut Expr, renamed: &Table<SizeVar, SizeVar>) {
    let operands = match expr {
        Expr::Size(size) => return *size = renamed[*size],
        Expr::Unary(_, only) => std::slice::from_mut(&mut **only),
        Expr::Binary(_, pair) => &mut pair[..],
        Expr::Select(three) => &mut three[..],
        Expr::Call(_, arguments) => arguments,
        _ => return,
    };
    operands.iter_mut().for_each(|operand| rename_expr_sizes(operand, renamed));
}
