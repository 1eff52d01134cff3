//! What the engine works out about each rule once, before any shader.

use super::pattern::Pattern;
use super::readings;
use super::recipe::{Build, recipe};
use crate::ir::{AluOp, AluProperties, BaseType, Flags, Table};
use crate::lang::{Arrow, BindingId, Expr, Fact, Freedoms, Library, PhiView, Reading, Rule, RuleId, Term, TermKind};

pub struct CompiledRule<'l> {
    pub id: RuleId,
    pub rule: &'l Rule,
    pub pattern: Pattern<'l>,
    pub recipe: Vec<Build<'l>>,
    // Copies of what each match needs of `rule`, which would otherwise have to be fetched.
    pub condition: Option<&'l Expr>,
    pub sets: Flags,
    pub forbidden_flags: Flags,
    /// The variables that the left side may only pass on, and the right side reads as floats. That would change an
    /// integer, so they must be known to be floats.
    pub must_be_floats: Vec<BindingId>,
    /// Whether there are any, or the pattern needs a scalar root or has twin intrinsics.
    pub has_rare_checks: bool,
    /// Whether each side can stand for the other. If not, the right side only refines the left: it may round
    /// otherwise, or be defined where the left is not.
    pub is_equality: bool,
    /// Whether a rule that is exact could stop being so when denormals are flushed or rounding is toward zero.
    pub needs_ieee_mode: bool,
    /// The opcode that the rule always spells out in others, if it is a lowering.
    pub expands: Option<AluOp>,
    /// Whether the left side's variables can stand for values that do not dominate it, as a phi's sources can.
    pub may_leave_scope: bool,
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
    let reads_demand = rule.exprs().any(|expr| *expr == Expr::BitsRead);
    let is_total = |term: &Term| match term.kind {
        TermKind::Alu(op) => !op.involves_float() && !op.info().properties.contains(AluProperties::PARTIAL),
        TermKind::Undef | TermKind::Intrinsic(_) => false,
        TermKind::Phi(view) => !matches!(view, PhiView::Common { or_undef: true, .. }),
        _ => true,
    };
    let is_plain = rule.needs.is_empty() && rule.lhs.walk().all(is_total);
    let rounds_within =
        [&rule.lhs, &rule.rhs].iter().any(|side| side.walk().skip(1).any(|term| term.alu().is_some_and(rounds)));
    let fixes_rounding =
        rule.lhs.alu() != rule.rhs.alu() && [rule.lhs.alu(), rule.rhs.alu()].contains(&Some(AluOp::F2f16Rtne));
    let computes_floats = rule.exprs().any(|expr| matches!(expr, Expr::Constant(_, Reading::Float)));
    let (pattern, must_be_floats) = (Pattern::of(rule), readings::must_be_floats(rule));
    CompiledRule {
        id,
        rule,
        recipe: recipe(&rule.rhs, &pattern),
        has_rare_checks: pattern.needs_scalar_root
            || pattern.twin_intrinsics().next().is_some()
            || !must_be_floats.is_empty(),
        must_be_floats,
        pattern,
        condition: rule.condition.as_ref(),
        sets: rule.sets,
        forbidden_flags: rule.needs.forbidden_by(),
        is_equality: !reads_demand && (is_plain || rule.arrow == Arrow::BothWays && rule.sets.is_empty()),
        needs_ieee_mode: !rule.needs.intersects(Freedoms::INEXACT | Freedoms::CONTRACT)
            && (rounds_within || computes_floats || fixes_rounding || readings::changes_reading(rule)),
        expands: rule.lhs.alu().filter(|_| is_lowering(rule)),
        may_leave_scope: matches!(rule.lhs.kind, TermKind::Phi(PhiView::Common { .. } | PhiView::Gate)),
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
