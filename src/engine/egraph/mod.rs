//! `saturate`: equality saturation with egg, one block at a time.
//!
//! Rules are first matched on the IR, so no e-graph is built for a block where none applies. Otherwise the pure
//! instructions around the matches go into one, with the nearest definitions of the dominators. All other instructions stay
//! outside, in order, as a skeleton. After some rounds of rules the cheapest forms are extracted and put back.
//!
//! A union works both ways, but many rules do not: their right side may round otherwise, or be defined where the left
//! is not. Such a rule adds a refinement node to the class of its left side, which points to the right side and is
//! never seen from there. So a relaxed form cannot reach an exact user.

mod emit;
mod extract;
mod graph;
mod import;
mod neighbourhood;
mod node;
mod search;

use super::filter::Admitted;
use super::matcher::Matcher;
use super::plan::{Drafts, Plan, Planner};
use super::survey::Survey;
use super::terms::{Operand, Terms};
use super::{EndlessRewrite, RuleSet, RuleWatcher, Setting, rewrite};
use crate::ir::{Block, Changed, Function, Op, Src, Value};
use extract::Extraction;
use import::BlockGraph;
use neighbourhood::Neighbourhood;

/// Bounds on the work for one block. They are counts, so the result is the same on every machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Rounds of matching and applying.
    pub iterations: u32,
    /// The e-graph stops growing at about this many nodes for each one that it started with.
    pub growth: u32,
    /// How many operands or users away from a first match the e-graph extends. The rest of the block stays outside.
    pub reach: u32,
}

/// Saturates each block with a set of rules. No block gets dearer.
pub fn saturate(
    func: &mut Function,
    rules: &RuleSet,
    limits: Limits,
    setting: &mut Setting,
) -> Result<Changed, EndlessRewrite> {
    let narrowed = if rules.eager.is_empty() { Changed::No } else { rewrite(func, rules, setting)? };
    let (planner, cfg) = (Planner::new(setting.module, setting.target), &*setting.analyses.cfg(func));
    if !cfg.order().iter().any(|&block| may_change(func, block, rules) || setting.watcher.wants_egraph(block)) {
        return Ok(narrowed);
    }
    let mut survey = Survey::new(func, setting.module, cfg, setting.analyses.swept.take(), true);
    let (mut matcher, mut imported) = (Matcher::default(), survey.func.value_table(None));
    let (mut neighbourhood, mut drafts, mut changed) = (Neighbourhood::default(), Drafts::default(), false);
    for &block in cfg.dominator_order() {
        drafts.clear();
        survey.enter(block);
        let mut scan = Scan {
            rules,
            planner,
            watcher: setting.watcher,
            matcher: &mut matcher,
            seeds: Vec::new(),
            drafts: &mut drafts,
            sites: Vec::new(),
        };
        scan.block(&mut survey);
        let Scan { seeds, sites, .. } = scan;
        let is_watched = setting.watcher.wants_egraph(block);
        if !sites.is_empty() && limits.iterations > 0 || is_watched {
            // A block without a match is shown whole.
            let sites = if sites.is_empty() { survey.func[block].values().collect() } else { sites };
            neighbourhood.mark(&survey, &sites, limits.reach);
            let mut graph = BlockGraph::new(&survey, &rules.saturating, planner.mode, &neighbourhood, &mut imported);
            search::run(&mut graph, &survey, (seeds, &drafts), rules, &planner, limits, setting.watcher);
            let mut extraction = Extraction::new(&graph, &survey, setting.target);
            let is_better = extraction.improve();
            if is_watched {
                setting.watcher.egraph(survey.func, block, extraction.view(&graph));
            }
            if is_better {
                changed |= emit::emit(&extraction, &graph, &mut survey, setting.watcher);
            }
        }
        survey.leave();
    }
    let removed = survey.finish();
    Ok(narrowed | Changed::Instructions.when(changed || removed))
}

/// A match on the IR, which is the first round of a block's saturation.
struct Seed {
    root: Operand<Value>,
    plan: Plan<Value>,
}

struct Scan<'a> {
    rules: &'a RuleSet<'a>,
    planner: Planner<'a>,
    watcher: &'a mut dyn RuleWatcher,
    matcher: &'a mut Matcher<Value>,
    seeds: Vec<Seed>,
    drafts: &'a mut Drafts<Value>,
    /// The instructions where a rule matches, or that are constants in disguise.
    sites: Vec<Value>,
}

#[inline(never)]
fn may_change(func: &Function, block: Block, rules: &RuleSet) -> bool {
    let (data, index) = (&func[block], &rules.saturating);
    !data.phis.is_empty() && index.starts_unfiltered(Op::Phi)
        || data.instrs.iter().any(|&value| index.may_match(func, value) || is_foldable(func, value))
}

#[inline(always)]
fn is_foldable(func: &Function, value: Value) -> bool {
    // The first source alone settles it for nearly all.
    let is_const = |src: &Src| func[src.value].is_const();
    func[value].alu().is_some() && is_const(&func.srcs(value)[0]) && func.srcs(value).iter().all(is_const)
}

impl Scan<'_> {
    fn block(&mut self, survey: &mut Survey) {
        let block = survey.block;
        let phis = survey.func[block].phis.len();
        for position in 0..phis + survey.func[block].instrs.len() {
            let data = &survey.func[block];
            let value = if position < phis { data.phis[position] } else { data.instrs[position - phis] };
            if survey.is_live(value) {
                survey.replacements.update(survey.func, value);
                self.instr(survey, value);
                survey.homes[value] = Some(block);
            }
        }
    }

    fn instr(&mut self, survey: &mut Survey, value: Value) {
        let op = survey.func[value].op;
        if !matches!(op, Op::Alu(_) | Op::Intrinsic(..) | Op::Phi | Op::Undef) {
            return;
        }
        let (is_known, earlier) = (survey.facts.record(survey.func, value).is_some(), self.seeds.len());
        self.find(survey, survey.whole(value), true);
        if op == Op::Phi {
            survey.note_phi(value);
        } else if let Op::Alu(_) = op {
            for (index, src) in survey.func.srcs(value).iter().enumerate() {
                if survey.has_own_rules(&self.rules.saturating, src.value) {
                    self.find(survey, survey.source(value, index), false);
                }
            }
        }
        if self.seeds.len() > earlier || is_known && op != Op::Phi || is_foldable(survey.func, value) {
            self.sites.push(value);
        }
    }

    fn find(&mut self, survey: &Survey, root: Operand<Value>, is_instr: bool) {
        let index = &self.rules.saturating;
        if !index.may_match(survey.func, root.id) {
            return;
        }
        self.matcher.search(index, survey, (root, root.id), Admitted::ALL, &mut |rule, matched| {
            let compiled = &self.rules.compiled.rules[rule];
            match self.planner.plan(survey, compiled, matched, self.drafts) {
                Ok(plan) if survey.is_progress(compiled, &plan, self.drafts, root, is_instr) => {
                    self.seeds.push(Seed { root, plan })
                }
                Ok(_) => {}
                Err(miss) => self.watcher.missed(rule, Some(root.id), miss),
            }
        });
    }
}
