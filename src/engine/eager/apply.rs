//! Chooses among the rules that match at one place, and builds the winner's right side.

use super::look::Traits;
use super::{EndlessRewrite, Rewriter};
use crate::engine::Miss;
use crate::engine::compiled::CompiledRule;
use crate::engine::filter::{Admitted, Symbol};
use crate::engine::matcher::Matched;
use crate::engine::pattern::Opcode;
use crate::engine::plan::{Part, Plan, Planned};
use crate::engine::survey::Survey;
use crate::engine::terms::{Operand, Terms};
use crate::ir::{AluOp, Flags, Handle, Op, Src, Target, Value};
use crate::lang::RuleId;
use smallvec::SmallVec;
use std::cmp::Reverse;

/// How many rules may follow on from one another for one instruction, in a row and in all.
const MAX_CHAIN: usize = 100;
const MAX_APPLICATIONS: u32 = 10_000;

/// A rule whose right side is being built, and what it matched.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub rule: RuleId,
    pub root: Value,
}

impl Rewriter<'_> {
    /// Applies the best rule to an instruction, if any applies, and gives the result.
    #[inline(never)]
    pub(super) fn apply_best(&mut self, old: Value, admitted: Admitted) -> Option<Value> {
        let plan = self.best_plan(self.survey.whole(old), true, admitted)?;
        self.chain.push(Link { rule: plan.rule, root: old });
        let result = self.build(&plan, old);
        let result = self.materialize(result);
        self.chain.pop();
        self.watcher.replaced(Some(plan.rule), old, result);
        if result > old && self.rules.remembers(plan.rule) && !self.looks[result].traits.contains(Traits::CONSTANT) {
            (self.survey.expanded_from[result], self.looks[result].symbol) = (Some(old), Symbol::ANYTHING);
        }
        Some(result)
    }

    /// The best thing that the rules can do for an instruction or, if not `is_instr`, for one operand.
    #[inline(always)]
    pub(super) fn best_plan(
        &mut self,
        root: Operand<Value>,
        is_instr: bool,
        admitted: Admitted,
    ) -> Option<Plan<Value>> {
        if self.chain.is_empty() {
            self.drafts.clear();
            self.made_before_chain = self.survey.func.value_count();
        }
        let mut best: Option<(i64, Plan<Value>)> = None;
        let Self { survey, rules, planner, watcher, matcher, drafts, .. } = self;
        matcher.search(&rules.eager, survey, (root, root.id), admitted, &mut |rule, matched| {
            let compiled = &rules.compiled.rules[rule];
            let mut report = |rule, miss| watcher.missed(rule, Some(root.id), miss);
            let plan = match planner.plan(survey, compiled, matched, drafts) {
                Ok(plan) => plan,
                Err(miss) => return report(rule, miss),
            };
            let saved = match if is_instr { saving(survey, planner.target, compiled, matched, &plan) } else { Ok(0) } {
                Ok(saved) if survey.is_progress(compiled, &plan, drafts, root, is_instr) => saved,
                Ok(_) => return,
                Err(miss) => return report(rule, miss),
            };
            let rank = |saved: i64, rule: RuleId| (saved, rules.compiled.rules[rule].rule.added, Reverse(rule));
            match &best {
                Some((most, winner)) if rank(*most, winner.rule) >= rank(saved, rule) => {
                    return report(rule, Miss::Outdone(winner.rule));
                }
                Some((_, loser)) => report(loser.rule, Miss::Outdone(rule)),
                None => {}
            }
            best = Some((saved, plan));
        });
        let (saved, plan) = best?;
        self.applications += 1;
        if self.chain.len() >= MAX_CHAIN || self.applications > MAX_APPLICATIONS || self.endless.is_some() {
            self.give_up(plan.rule, saved);
            return None;
        }
        self.watcher.allow(plan.rule).then_some(plan)
    }

    /// Reports rules at their limit if they go in a circle or multiply the code. Others are working their way down a
    /// long expression, and would end.
    #[cold]
    fn give_up(&mut self, last: RuleId, saved: i64) {
        // The first half of the chain may only have led up to the cycle.
        let (func, (earlier, later)) = (&*self.survey.func, self.chain.split_at(self.chain.len() / 2));
        let old_values = |links: &[Link]| -> Vec<Value> {
            let met = links.iter().flat_map(|link| func.srcs(link.root)).map(|src| src.value);
            met.filter(|&value| value.index() < self.made_before_chain && !func[value].is_const()).collect()
        };
        let known = old_values(earlier);
        let circles = self.chain.len() >= MAX_CHAIN && old_values(later).iter().all(|value| known.contains(value));
        let multiplies =
            self.applications > MAX_APPLICATIONS && saved < 0 && self.rules.compiled.rules[last].expands.is_none();
        if !circles && !multiplies {
            return;
        }
        let mut rules: Vec<_> = later.iter().map(|link| link.rule).chain([last]).collect();
        rules.sort_unstable();
        rules.dedup();
        self.endless.get_or_insert(EndlessRewrite { rules });
    }

    #[inline(always)]
    pub(super) fn build(&mut self, plan: &Plan<Value>, old: Value) -> Operand<Value> {
        match plan.result.id {
            Part::Old(value) if plan.pieces().is_empty() => plan.result.with_id(value),
            _ => self.build_pieces(plan, old),
        }
    }

    fn build_pieces(&mut self, plan: &Plan<Value>, old: Value) -> Operand<Value> {
        let mut built = SmallVec::<Value, 8>::new();
        let resolve = |built: &[Value], operand: Planned<Value>| match operand.id {
            Part::Old(value) => operand.with_id(value),
            Part::New(piece) => operand.with_id(built[piece as usize]),
        };
        for position in plan.pieces() {
            let piece = self.drafts.piece(position);
            let operands = self.drafts.operands(&piece).iter().map(|&operand| resolve(&built, operand));
            let value = if let Op::Intrinsic(..) = piece.op {
                let operands: SmallVec<_, 4> = operands.collect();
                let srcs: Vec<_> = operands.into_iter().map(|operand| Src::new(self.materialize(operand))).collect();
                self.survey.func.create(piece.op, piece.shape, piece.flags, &srcs)
            } else {
                let srcs = operands.map(|operand| Src::swizzled(operand.id, operand.swizzle));
                self.survey.func.create_from(piece.op, piece.shape, piece.flags, srcs)
            };
            if !matches!(piece.op, Op::Const(_)) {
                self.watcher.built(plan.rule, Some(old), value);
            }
            built.push(self.simplify(value));
        }
        resolve(&built, plan.result)
    }

    /// An operand as a value of its own.
    #[inline]
    fn materialize(&mut self, operand: Operand<Value>) -> Value {
        if operand.is_whole(self.survey.shape(operand.id).lanes) {
            return operand.id;
        }
        self.make(Op::Alu(AluOp::Mov), operand.shape, Flags::empty(), &[Src::swizzled(operand.id, operand.swizzle)])
    }
}

/// What a plan saves. A rule that is no dearer as written must not become so because others share its operands.
#[inline]
fn saving(
    survey: &Survey,
    target: &Target,
    compiled: &CompiledRule,
    matched: &[Matched<Value>],
    plan: &Plan<Value>,
) -> Result<i64, Miss> {
    let (mut written, mut freed, mut survivors_end) = (0, 0, 0);
    for (term, position) in compiled.pattern.opened.iter().zip(0..) {
        let value = matched[term.register.index()].operand.id;
        let mentions =
            || matched[..compiled.pattern.slots.len()].iter().filter(|other| other.operand.id == value).count() as u32;
        let is_unshared = || !term.is_reused && (survey.uses(value) <= 1 || survey.uses(value) <= mentions());
        let is_freed = position == 0 || position >= survivors_end && is_unshared();
        if !is_freed {
            survivors_end = survivors_end.max(term.end);
        }
        // The term may have matched the compound form that the value spells out.
        let op = if let Opcode::Alu(op) = term.opcode { Op::Alu(op) } else { survey.func[value].op };
        let cost = target.cost(op, survey.shape(value));
        written += cost;
        freed += if is_freed { cost } else { 0 };
    }
    if plan.cost > freed && plan.cost <= written { Err(Miss::Shared) } else { Ok(freed as i64 - plan.cost as i64) }
}
