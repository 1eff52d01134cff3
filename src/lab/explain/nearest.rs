//! Lays a rule's left side over some code, and finds the way in which the fewest terms differ.
//!
//! The engine's matcher drops a pattern at its first difference; this goes on past it. It only advises, so it looks at
//! one lane, and takes on trust what a pattern says of swizzles and phis.

use super::spell::kind_of;
use crate::ir::{AluOp, Function, Op, Value};
use crate::lang::{BindingId, Literal, Rule, Term, TermKind};

/// Each commutative opcode doubles the ways to lay a pattern.
const MAX_STEPS: u32 = 2000;
/// How many copies in a row are looked through.
const MAX_COPIES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lane {
    pub value: Value,
    pub lane: u8,
}

impl Lane {
    pub fn source(self, func: &Function, index: usize) -> Self {
        let src = func.srcs(self.value)[index];
        let is_per_lane = func[self.value].alu().is_some_and(AluOp::is_per_lane);
        Self { value: src.value, lane: src.swizzle.lane(if is_per_lane { self.lane } else { 0 }) }
    }

    /// What copy propagation will put in its place.
    pub fn past_copies(self, func: &Function) -> Self {
        let copied = |at: &Self| match func[at.value].alu()? {
            AluOp::Mov => Some(at.source(func, 0)),
            op => op.is_vec().then(|| at.source(func, at.lane.into())),
        };
        std::iter::successors(Some(self), copied).take(MAX_COPIES).last().unwrap_or(self)
    }

    pub fn constant(self, func: &Function) -> Option<u64> {
        func.const_lane(self.value, self.lane)
    }
}

/// A term of the pattern, and the code under it.
#[derive(Clone, Copy)]
struct Pair<'r> {
    term: &'r Term,
    code: Lane,
    /// The term that this is an operand of, and which.
    parent: Option<(&'r Term, usize)>,
}

#[derive(Clone, Copy)]
enum Difference {
    Kind,
    Constant,
    Size,
    Repeat(BindingId),
}

#[derive(Clone, Default)]
pub struct Fit<'r> {
    /// One for each difference, and for a term of another kind, one more for it and each term under it.
    pub distance: usize,
    /// The instructions that the pattern covers.
    pub covered: Vec<Value>,
    first: Option<(Pair<'r>, Difference)>,
    bound: Vec<(BindingId, Lane)>,
}

/// The first term of a left side that is no swizzle.
pub fn head(rule: &Rule) -> &Term {
    rule.lhs.walk().find(|term| !matches!(term.kind, TermKind::Lanes(..))).unwrap_or(&rule.lhs)
}

/// The best fit at an instruction, if that has the opcode that the pattern starts with.
pub fn fit<'r>(rule: &'r Rule, func: &Function, root: Value) -> Option<Fit<'r>> {
    let term = head(rule);
    if !has_op(term, func[root].op) {
        return None;
    }
    let mut search = Search { rule, func, best: None, steps_left: MAX_STEPS };
    search.lay(vec![Pair { term, code: Lane { value: root, lane: 0 }, parent: None }], Fit::default());
    search.best
}

fn has_op(term: &Term, op: Op) -> bool {
    match (&term.kind, op) {
        (TermKind::Alu(wanted), Op::Alu(found)) => *wanted == found,
        (TermKind::Intrinsic(wanted), Op::Intrinsic(found, _)) => *wanted == found,
        _ => false,
    }
}

struct Search<'r, 'f> {
    rule: &'r Rule,
    func: &'f Function,
    best: Option<Fit<'r>>,
    steps_left: u32,
}

impl<'r> Search<'r, '_> {
    fn lay(&mut self, mut pending: Vec<Pair<'r>>, mut fit: Fit<'r>) {
        while let Some(mut pair) = pending.pop() {
            self.steps_left = self.steps_left.saturating_sub(1);
            if self.best.as_ref().is_some_and(|best| best.distance <= fit.distance || self.steps_left == 0) {
                return;
            }
            if !has_op(pair.term, self.func[pair.code.value].op) {
                pair.code = pair.code.past_copies(self.func);
            }
            if let Some(difference) = self.difference(pair, &mut fit) {
                fit.distance += if let Difference::Kind = difference { 1 + pair.term.walk().count() } else { 1 };
                fit.first.get_or_insert((pair, difference));
            }
            if has_op(pair.term, self.func[pair.code.value].op) {
                fit.covered.push(pair.code.value);
                let operands = |swaps: bool| {
                    pair.term.operands.iter().enumerate().rev().map(move |(index, term)| {
                        let source = if swaps && index < 2 { 1 - index } else { index };
                        (term, source, Some((pair.term, index)))
                    })
                };
                let func = self.func;
                let laid = |(term, source, parent)| Pair { term, code: pair.code.source(func, source), parent };
                if pair.term.alu().is_some_and(AluOp::is_commutative) {
                    self.lay(pending.iter().copied().chain(operands(true).map(laid)).collect(), fit.clone());
                }
                pending.extend(operands(false).map(laid));
            }
        }
        if self.best.as_ref().is_none_or(|best| fit.distance < best.distance) {
            self.best = Some(fit);
        }
    }

    fn difference(&self, Pair { term, code, .. }: Pair, fit: &mut Fit) -> Option<Difference> {
        let (instr, constant) = (self.func[code.value], code.constant(self.func));
        let has_size = self.rule.sizes[term.size].contains(instr.shape.bits);
        let is_of_kind = match term.kind {
            TermKind::Variable(binding) => constant.is_some() || !self.rule.bindings[binding].is_constant,
            TermKind::Literal(literal) => {
                constant.is_some_and(|found| !has_size || found == literal.pattern(instr.shape.bits))
            }
            TermKind::Alu(_) | TermKind::Intrinsic(_) => has_op(term, instr.op),
            TermKind::Undef => instr.op == Op::Undef,
            TermKind::Computed(_) | TermKind::Lanes(..) | TermKind::Gather | TermKind::Phi(_) => true,
        };
        let earlier = fit.bound.iter().find(|(binding, _)| Some(*binding) == term.binding()).copied();
        fit.bound.extend(term.binding().map(|binding| (binding, code)));
        let is_same = |other: Lane| other == code || constant.is_some() && other.constant(self.func) == constant;
        match earlier {
            _ if !is_of_kind && constant.is_some() && matches!(term.kind, TermKind::Literal(_)) => {
                Some(Difference::Constant)
            }
            _ if !is_of_kind => Some(Difference::Kind),
            _ if !has_size => Some(Difference::Size),
            Some((binding, other)) if !is_same(other) => Some(Difference::Repeat(binding)),
            _ => None,
        }
    }
}

impl Fit<'_> {
    /// The first difference, in words.
    pub fn reason(&self, rule: &Rule, func: &Function) -> Option<String> {
        let (Pair { term, code, parent }, difference) = self.first?;
        let place = match parent {
            Some((parent, index)) => format!("operand {} of {}", index + 1, wanted(parent)),
            None => format!("the {}", wanted(term)),
        };
        Some(match difference {
            Difference::Constant => {
                format!("{place} is another constant than {}", wanted(term))
            }
            Difference::Kind => format!("{place} is `{}`, not {}", kind_of(func, code.value), wanted(term)),
            Difference::Size => {
                format!("{place} has {} bits, not {}", func[code.value].shape.bits, rule.sizes[term.size])
            }
            Difference::Repeat(binding) => {
                format!("{place} is another value than the earlier `{}`", rule.bindings[binding].name)
            }
        })
    }
}

pub fn wanted(term: &Term) -> String {
    match term.kind {
        TermKind::Alu(op) => format!("`{op}`"),
        TermKind::Intrinsic(op) => format!("`@{op}`"),
        TermKind::Literal(Literal::Int(value)) => value.to_string(),
        TermKind::Literal(Literal::Float(value)) => format!("{value:?}"),
        TermKind::Undef => "`undef`".into(),
        TermKind::Phi(_) => "phi with such sources".into(),
        TermKind::Gather => "vector of such lanes".into(),
        TermKind::Variable(_) | TermKind::Computed(_) | TermKind::Lanes(..) => "a constant".into(),
    }
}
