//! What the engine works out about each rule once, before any shader.

use crate::ir::{AluOp, AluProperties, BaseType, Flags, Table};
use crate::lang::{
    Arrow, BindingId, BitSizes, Expr, Fact, Freedoms, Library, Reading, Rule, RuleId, SizeVar, Term, TermKind,
};
use smallvec::SmallVec;

/// A term of the left side. Slots are numbered in pre-order, which is the order of matching.
pub struct Slot {
    pub size: SizeVar,
    pub allowed: BitSizes,
    /// The first slot with the same size.
    pub sized_like: u8,
    pub parent: u8,
    /// Whether the right side names this term, so that the rewrite cannot free it.
    pub is_reused: bool,
}

pub struct CompiledRule<'l> {
    pub id: RuleId,
    pub rule: &'l Rule,
    pub slots: Vec<Slot>,
    /// Where each variable first stands.
    pub slot_of: Table<BindingId, u8>,
    pub forbidden_flags: Flags,
    /// Whether each side can stand for the other. If not, the right side only refines the left: it may round
    /// otherwise, or be defined where the left is not.
    pub is_equality: bool,
    /// Whether a rule that is exact could stop being so when denormals are flushed or rounding is toward zero.
    pub needs_ieee_mode: bool,
    /// The opcode that the rule always spells out in others, if it is a lowering.
    pub expands: Option<AluOp>,
    /// Whether the right side is just a variable that is sure to be in scope. Copy propagation makes this common.
    pub only_forwards: bool,
    /// Whether it asks which bits of the result are read.
    pub reads_demand: bool,
    pub reads_facts: bool,
}

/// The compiled form of a library's rules, which all its [`RuleSet`](super::RuleSet)s share.
pub struct CompiledRules<'l> {
    pub(super) rules: Table<RuleId, CompiledRule<'l>>,
}

impl<'l> CompiledRules<'l> {
    pub fn new(library: &'l Library) -> Self {
        let mut rules = Table::default();
        for (id, rule) in library.rules.iter() {
            rules.push(compile(id, rule));
        }
        Self { rules }
    }
}

fn compile(id: RuleId, rule: &Rule) -> CompiledRule<'_> {
    let (mut slots, mut slot_of) = (Vec::<Slot>::new(), Table::default());
    rule.bindings.handles().for_each(|_| _ = slot_of.push(u8::MAX));
    let mut stack: SmallVec<[(&Term, u8); 8]> = smallvec::smallvec![(&rule.lhs, 0)];
    while let Some((term, parent)) = stack.pop() {
        let position = slots.len() as u8;
        if let Some(binding) = term.binding() {
            slot_of[binding] = position.min(slot_of[binding]);
        }
        let sized_like = slots.iter().position(|slot| slot.size == term.size).map_or(position, |first| first as u8);
        let is_reused = term.name.is_some() && rule.rhs.walk().any(|built| built.binding() == term.name);
        slots.push(Slot { size: term.size, allowed: rule.sizes[term.size], sized_like, parent, is_reused });
        stack.extend(term.operands.iter().rev().map(|operand| (operand, position)));
    }

    let reads_demand = rule.exprs().any(|expr| *expr == Expr::BitsRead);
    let is_total = |term: &Term| match term.kind {
        TermKind::Alu(op) => !op.involves_float() && !op.info().properties.contains(AluProperties::PARTIAL),
        TermKind::Undef | TermKind::Intrinsic(_) => false,
        TermKind::Phi(view) => !matches!(view, crate::lang::PhiView::Common { or_undef: true, .. }),
        _ => true,
    };
    let is_plain = rule.needs.is_empty() && rule.lhs.walk().all(is_total);
    let rounds_within =
        [&rule.lhs, &rule.rhs].iter().any(|side| side.walk().skip(1).any(|term| term.alu().is_some_and(rounds)));
    let computes_floats = rule.exprs().any(|expr| matches!(expr, Expr::Constant(_, Reading::Float)));
    CompiledRule {
        id,
        rule,
        slots,
        slot_of,
        forbidden_flags: rule.needs.forbidden_by(),
        is_equality: !reads_demand && (is_plain || rule.arrow == Arrow::BothWays && rule.sets.is_empty()),
        needs_ieee_mode: !rule.needs.intersects(Freedoms::INEXACT | Freedoms::CONTRACT)
            && (rounds_within || computes_floats),
        expands: rule.lhs.alu().filter(|_| is_lowering(rule)),
        only_forwards: matches!(rule.rhs.kind, TermKind::Variable(_)) && !matches!(rule.lhs.kind, TermKind::Phi(_)),
        reads_demand,
        reads_facts: rule
            .exprs()
            .any(|expr| matches!(expr, Expr::Fact(fact, _) if !matches!(fact, Fact::UsedOnce | Fact::IsConstant))),
    }
}

fn is_lowering(rule: &Rule) -> bool {
    let asks_value = |expr: &Expr| matches!(expr, Expr::Fact(fact, _) if *fact != Fact::IsConstant);
    let is_free = |term: &Term| matches!(term.kind, TermKind::Variable(binding) if !rule.bindings[binding].is_constant);
    let is_general = rule.lhs.operands.iter().all(is_free) && !rule.exprs().any(asks_value);
    is_general && rule.rhs.walk().filter_map(Term::alu).count() > 1
}

/// Whether an opcode's float result can be inexact, or a denormal that no operand was.
fn rounds(op: AluOp) -> bool {
    use AluOp::*;
    let exact = matches!(op, Fneg | Fabs | Fmin | Fmax | Fsat | Fsign | Fcanonicalize | B2f16 | B2f32 | B2f64)
        || matches!(op, Ffloor | Fceil | Ftrunc | FroundEven | Slt | Sge | Seq | Sne);
    op.info().result.base == BaseType::Float && !exact
}
