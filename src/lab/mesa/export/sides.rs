//! The two sides of a rule, as Mesa's nodes. Until their sizes are written, nodes carry the rule's own `size`.

use super::conditions::Conditions;
use super::{Attempt, Stop, refuse};
use crate::ir::{AluOp, BaseType, Handle};
use crate::lab::mesa::entry::{Entry, Kind, Node};
use crate::lang::{BindingId, Freedoms, Literal, SizeVar, Term, TermKind};
use crate::semantics::float_value;

pub fn sized(kind: Kind, size: SizeVar, operands: Vec<Node>) -> Node {
    Node { size, ..Node::new(kind, operands) }
}

/// How many lanes each variable is matched with, where that is fixed.
struct Widths(Vec<Option<u8>>);

impl Attempt<'_> {
    pub(super) fn sides(&self, conditions: &mut Conditions) -> Result<Entry, Stop> {
        let rule = self.rule;
        let mut search = self.search(&rule.lhs, None, conditions)?;
        let mut widths = Widths(vec![None; rule.bindings.len()]);
        widths.learn(&rule.lhs, search.lanes())?;
        let mut replace = self.replace(&rule.rhs, search.lanes(), &widths)?;
        if search.gives_float() && !replace.gives_float() && !matches!(replace.kind, Kind::Number(_)) {
            if search.kind == Kind::Op(AluOp::Fcanonicalize) {
                return refuse("Mesa would also apply it where denormals are flushed");
            }
            replace = sized(Kind::Op(AluOp::Fcanonicalize), replace.size, vec![replace]);
        }

        // In Mesa `~` and `contract` reach down from the root, but the other freedoms hold for one instruction.
        let has_floats = |node: &Node| node.op().is_some_and(AluOp::involves_float);
        search.needs = rule.needs & (Freedoms::INEXACT | Freedoms::CONTRACT);
        let each = rule.needs - search.needs;
        search.for_each(&mut |node| node.needs |= if has_floats(node) { each } else { Freedoms::empty() });
        replace.for_each(&mut |node| node.sets.set(rule.sets, has_floats(node)));
        Ok(Entry { search, replace, gate: None })
    }

    fn search(&self, term: &Term, declared: Option<BaseType>, conditions: &mut Conditions) -> Result<Node, Stop> {
        let mut node = match term.kind {
            TermKind::Literal(literal) => return self.literal(literal, term.size, true),
            TermKind::Variable(binding) if self.named_term(binding).is_none() => {
                let is_constant = self.rule.bindings[binding].is_constant;
                sized(Kind::Variable { name: self.name(binding), is_constant }, term.size, Vec::new())
            }
            TermKind::Alu(op) => {
                let operands = term.operands.iter().zip(op.info().sources);
                let operands = operands.map(|(operand, source)| self.search(operand, Some(source.base), conditions));
                sized(Kind::Op(op), term.size, operands.collect::<Result<_, _>>()?)
            }
            TermKind::Lanes(swizzle, 1) if declared.is_some() && has_fixed_width(&term.operands[0]) => {
                let inner = self.search(&term.operands[0], declared, conditions)?;
                return Ok(Node { swizzle: vec![swizzle.lane(0)], ..inner });
            }
            _ => return refuse(format!("Mesa cannot match {}", describe(term))),
        };
        node.helper = self.take_helper(conditions, term.binding(), term.operands.is_empty(), declared);
        Ok(node)
    }

    fn replace(&self, term: &Term, lanes: Option<u8>, widths: &Widths) -> Result<Node, Stop> {
        let variable = |binding| {
            let node = self.variable(binding);
            spread(node, widths.0[binding.index()], lanes)
        };
        match term.kind {
            TermKind::Literal(literal) => self.literal(literal, term.size, false),
            TermKind::Computed(ref expr) => self.computed(expr, term.size, &variable),
            // Mesa builds a named term again, and then finds that it has it already.
            TermKind::Variable(binding) => match self.named_term(binding) {
                Some(named) => self.replace(named, lanes, widths),
                None => variable(binding),
            },
            TermKind::Alu(op) => {
                let operands = term.operands.iter().zip(op.info().sources);
                let operands = operands.map(|(operand, source)| self.replace(operand, source.lanes.or(lanes), widths));
                let node = sized(Kind::Op(op), term.size, operands.collect::<Result<_, _>>()?);
                if has_fixed_width(term) { spread(node, op.info().result.lanes, lanes) } else { Ok(node) }
            }
            TermKind::Lanes(swizzle, count) => {
                let inner = &term.operands[0];
                let node = match inner.kind {
                    TermKind::Variable(binding) if widths.0[binding.index()].is_some() => self.variable(binding),
                    TermKind::Alu(op) if count == 1 && has_fixed_width(inner) => {
                        self.replace(inner, op.info().result.lanes, widths)?
                    }
                    _ => return refuse(format!("Mesa cannot build {}", describe(term))),
                };
                spread(Node { swizzle: swizzle.lanes(count).collect(), ..node }, Some(count), lanes)
            }
            _ => refuse(format!("Mesa cannot build {}", describe(term))),
        }
    }

    pub(super) fn literal(&self, literal: Literal, size: SizeVar, is_matched: bool) -> Result<Node, Stop> {
        let at = |bits| float_value(literal.pattern(bits), bits);
        let kind = match literal {
            _ if self.sizes[size].single() == Some(1) => Kind::Bool(literal.pattern(1) != 0),
            Literal::Int(value) if i64::try_from(value).is_err() => Kind::Number(Literal::Int((value as u64).into())),
            Literal::Float(value) if is_matched && value.is_nan() => return refuse("Mesa cannot match one NaN"),
            // Mesa compares doubles.
            Literal::Float(value) if is_matched && self.sizes[size].iter().any(|bits| at(bits) != value) => {
                Kind::Number(Literal::Float(at(self.bits(size)?)))
            }
            _ => Kind::Number(literal),
        };
        Ok(sized(kind, size, Vec::new()))
    }

    fn variable(&self, binding: BindingId) -> Node {
        let kind = Kind::Variable { name: self.name(binding), is_constant: false };
        sized(kind, self.rule.bindings[binding].size, Vec::new())
    }

    fn named_term(&self, binding: BindingId) -> Option<&Term> {
        self.rule.lhs.walk().find(|term| term.name == Some(binding))
    }

    /// Mesa's names are all letters. If one of the rule's is not, they all become `a`, `b` and so on.
    fn name(&self, binding: BindingId) -> String {
        let is_allowed =
            |name: &str| name.bytes().all(|c| c.is_ascii_alphabetic()) && !["True", "False"].contains(&name);
        let bindings = &self.rule.bindings;
        if bindings.iter().all(|(id, other)| is_allowed(&other.name) || self.named_term(id).is_some()) {
            bindings[binding].name.to_string()
        } else {
            char::from(b'a' + binding.index() as u8).into()
        }
    }
}

impl Widths {
    fn learn(&mut self, term: &Term, lanes: Option<u8>) -> Result<(), Stop> {
        self.visit(term, lanes, &mut vec![false; self.0.len()])
    }

    fn visit(&mut self, term: &Term, lanes: Option<u8>, seen: &mut [bool]) -> Result<(), Stop> {
        if let TermKind::Variable(binding) = term.kind {
            let first = std::mem::replace(&mut self.0[binding.index()], lanes);
            if std::mem::replace(&mut seen[binding.index()], true) && first != lanes {
                return refuse("it matches one variable at two widths");
            }
        }
        term.operands.iter().enumerate().try_for_each(|(index, operand)| {
            self.visit(operand, term.alu().and_then(|op| op.info().sources[index].lanes).or(lanes), seen)
        })
    }
}

fn has_fixed_width(term: &Term) -> bool {
    term.alu().is_some_and(|op| op.info().result.lanes.is_some())
}

/// Fits a node that has some lanes into a place. Mesa neither repeats a scalar unasked, nor checks that widths agree.
fn spread(mut node: Node, has: Option<u8>, wanted: Option<u8>) -> Result<Node, Stop> {
    match (has, wanted) {
        _ if has == wanted => {}
        (Some(1), Some(wanted)) => {
            let count = if node.operands.is_empty() { wanted.into() } else { 1 };
            node.swizzle = vec![node.swizzle.first().copied().unwrap_or(0); count];
        }
        _ => return refuse("it holds only for some widths of vector, which Mesa would not check"),
    }
    Ok(node)
}

fn describe(term: &Term) -> &'static str {
    match term.kind {
        TermKind::Phi(_) => "a phi",
        TermKind::Intrinsic(_) => "an intrinsic",
        TermKind::Undef => "`undef`",
        TermKind::Gather => "`vec(x...)`",
        TermKind::Variable(_) => "a named term twice",
        _ => "these lanes of a value",
    }
}
