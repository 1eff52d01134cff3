//! `rewrite`: one walk down the dominator tree that folds constants, numbers values and applies one-way rules.
//!
//! Each instruction is simplified after its operands, and so is each one that a rule builds, so a chain of rules
//! finishes at once. Of the rules that match, the one that saves the most wins.

mod apply;
mod look;
mod operands;
mod simplify;

use super::filter::{Admitted, Symbol};
use super::matcher::Matcher;
use super::plan::{Drafts, Planner};
use super::survey::Survey;
use super::terms::Terms;
use super::{RuleSet, RuleWatcher, Setting};
use crate::analysis::{Numbering, bits_read};
use crate::ir::{Block, Changed, Function, Shape, SideTable, Value};
use crate::lang::RuleId;
use apply::Link;
use look::{Look, Traits};

/// Rules that kept rewriting one another's results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EndlessRewrite {
    pub rules: Vec<RuleId>,
}

/// Applies the one-way rules of a set, and removes the instructions that are then unused. After an error the
/// function is still valid, and means what it did.
pub fn rewrite(func: &mut Function, rules: &RuleSet, setting: &mut Setting) -> Result<Changed, EndlessRewrite> {
    let (planner, cfg) = (Planner::new(setting.module, setting.target), &*setting.analyses.cfg(func));
    let numbering = Numbering::with_capacity(func.instr_count(cfg));
    let longest = cfg.order().iter().map(|&block| func[block].instrs.len()).max().unwrap_or(0);
    let looks = func.value_table(Look::new(Symbol::OTHER, Shape::NONE, Traits::VARYING));
    let mut survey = Survey::new(func, setting.module, cfg, setting.analyses.swept.take(), rules.reads_facts);
    if rules.reads_demand {
        survey.bits_read = bits_read(survey.func, cfg);
    }
    let mut rewriter = Rewriter {
        survey,
        rules,
        planner,
        watcher: setting.watcher,
        matcher: Matcher::default(),
        drafts: Drafts::default(),
        numbering,
        looks,
        placed: Vec::with_capacity(longest + 16),
        lifted: Vec::new(),
        chain: Vec::with_capacity(8),
        made_before_chain: 0,
        applications: 0,
        endless: None,
        changed: false,
    };
    cfg.dominator_order().iter().for_each(|&block| rewriter.block(block));

    let Rewriter { survey, lifted, endless, changed, .. } = &mut rewriter;
    lifted.sort_unstable();
    lifted.dedup();
    for &constant in &*lifted {
        if let Some(home) = survey.homes[constant] {
            survey.func[home].instrs.push(constant);
        }
    }
    // A walk that has seen every block and changed nothing leaves nothing to clear.
    if *changed || cfg.dominator_order().len() < cfg.order().len() {
        *changed |= survey.finish();
    }
    let changed = Changed::Instructions.when(*changed);
    setting.analyses.invalidate(changed);
    setting.analyses.swept = Some(survey.uses.take_counts());
    endless.take().map_or(Ok(changed), Err)
}

struct Rewriter<'a> {
    survey: Survey<'a>,
    rules: &'a RuleSet<'a>,
    planner: Planner<'a>,
    watcher: &'a mut dyn RuleWatcher,
    matcher: Matcher<Value>,
    drafts: Drafts<Value>,
    numbering: Numbering,
    looks: SideTable<Value, Look>,
    /// The current block's instructions so far.
    placed: Vec<Value>,
    /// Constants that moved up to a block that dominates all their users.
    lifted: Vec<Value>,
    chain: Vec<Link>,
    /// How many values there were when the chain began.
    made_before_chain: usize,
    applications: u32,
    endless: Option<EndlessRewrite>,
    changed: bool,
}

impl Rewriter<'_> {
    fn block(&mut self, block: Block) {
        self.survey.enter(block);
        let mut instrs = std::mem::take(&mut self.survey.func[block].instrs);
        for index in 0..self.survey.func[block].phis.len() {
            self.applications = 0;
            self.phi(self.survey.func[block].phis[index]);
        }
        for &value in &instrs {
            if !self.survey.is_live(value) {
                self.changed = true;
                continue;
            }
            self.applications = 0;
            let result = self.simplify(value);
            if result != value {
                self.replace(value, result);
            }
        }
        self.survey.leave();
        if let Some(branch) = self.survey.func.if_after(block) {
            let condition = self.survey.func[branch].condition;
            if let Some(known) = self.survey.facts.assumed_condition(self.survey.func, condition) {
                let known = self.constant(self.survey.shape(condition).bits, known);
                self.move_use(condition, known);
                self.survey.func[branch].condition = known;
            }
        }
        if self.survey.facts.assumes_anything() {
            self.settle_flags(block);
        }
        instrs.clear();
        instrs.append(&mut self.placed);
        self.survey.func[block].instrs = instrs;
    }

    fn phi(&mut self, phi: Value) {
        self.survey.replacements.update(self.survey.func, phi);
        let result = self.apply_best(phi, Admitted::NONE).or_else(|| {
            let known = self.rules.reads_facts.then(|| self.survey.facts.record(self.survey.func, phi))??;
            Some(self.constant(self.survey.shape(phi).bits, known))
        });
        if let Some(result) = result.filter(|&result| result != phi) {
            self.replace(phi, result);
        } else {
            self.looks[phi] = self.plain_look(phi);
            self.survey.homes[phi] = Some(self.survey.block);
            self.survey.note_phi(phi);
        }
    }

    /// Hands all the uses of `old` to `new`.
    #[inline(always)]
    fn replace(&mut self, old: Value, new: Value) {
        self.survey.replace(old, new);
        self.looks[old] = Look { stand_in: Some(new), ..self.looks[new] };
        self.changed = true;
    }
}
