//! Random edits of a pipeline. They draw on passes and rule groups, never on the library's own pipelines.

use super::genome::{Call, Genome, Head, Token};
use crate::lang::{Library, spelling};
use crate::passes::{self, OptionKind, OptionSpec};
use crate::pipeline::{REWRITE, SATURATE};
use fastrand::Rng;
use std::ops::Range;

/// How many steps in a row one edit copies or wraps.
const MAX_RUN: usize = 6;
/// Real shaders settle in fewer rounds.
const MAX_REPEATS: usize = 5;
/// Longer than any shipped pipeline.
const MAX_RANDOM_STEPS: usize = 48;

type Edit = fn(&Mutator, &mut Genome, &mut Rng) -> Option<()>;

/// Each edit, and how often it is drawn.
const EDITS: [(Edit, usize); 8] = [
    (Mutator::insert, 10),
    (Mutator::remove, 3),
    (Mutator::relocate, 4),
    (Mutator::copy_run, 2),
    (Mutator::wrap, 1),
    (Mutator::change_braces, 1),
    (Mutator::change_option, 2),
    (Mutator::toggle_group, 4),
];

pub struct Mutator {
    steps: Vec<(&'static str, &'static [OptionSpec])>,
    groups: Vec<String>,
}

/// Drawn as `u32`, which is the same on every machine.
fn below(rng: &mut Rng, bound: usize) -> usize {
    rng.u32(..bound as u32) as usize
}

fn pick<T>(rng: &mut Rng, items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = Vec::from_iter(items);
    (!items.is_empty()).then(|| items.swap_remove(below(rng, items.len())))
}

fn pick_position(rng: &mut Rng, genome: &Genome, wanted: impl Fn(&Token) -> bool) -> Option<usize> {
    pick(rng, (0..genome.0.len()).filter(|&at| wanted(&genome.0[at])))
}

/// Some steps in a row, within one pair of braces.
fn pick_run(rng: &mut Rng, genome: &Genome) -> Option<Range<usize>> {
    let start = pick_position(rng, genome, |token| *token != Token::Close)?;
    let next = |&at: &usize| genome.0.get(at).filter(|token| **token != Token::Close).map(|_| genome.end_of(at));
    Some(start..std::iter::successors(Some(start), next).take(2 + below(rng, MAX_RUN)).last()?)
}

fn is_call(token: &Token) -> bool {
    matches!(token, Token::Call(_))
}

fn applies_rules(call: &Call) -> bool {
    call.name == REWRITE.name || call.name == SATURATE.name
}

impl Mutator {
    pub fn new(library: &Library) -> Self {
        // Leaving SSA is a choice of output, and no optimization.
        let passes = passes::ALL.iter().filter(|pass| pass.name != passes::from_ssa::PASS.name);
        let rule_steps = [&REWRITE, &SATURATE].map(|step| (step.name, step.options));
        let has_rules = |group: &&std::sync::Arc<str>| library.rules.items().iter().any(|rule| rule.group == **group);
        Self {
            steps: passes.map(|pass| (pass.name, pass.options)).chain(rule_steps).collect(),
            groups: library.groups.iter().filter(has_rules).map(|group| spelling(group)).collect(),
        }
    }

    /// Every pass and rule step, with its default options.
    pub fn plain_calls(&self) -> impl Iterator<Item = Token> {
        self.steps.iter().map(|(name, _)| Token::Call(Call::new(name)))
    }

    /// One edit or, less and less often, more.
    pub fn mutant(&self, parent: &Genome, rng: &mut Rng) -> Genome {
        let mut genome = parent.clone();
        let weighted = || EDITS.iter().flat_map(|&(edit, weight)| std::iter::repeat_n(edit, weight));
        while pick(rng, weighted()).and_then(|edit| edit(self, &mut genome, rng)).is_none() || below(rng, 4) == 0 {}
        genome.tidied()
    }

    /// Random steps, and then a few edits, so that any pipeline can come up.
    pub fn random(&self, rng: &mut Rng) -> Genome {
        let mut genome = Genome::default();
        (0..=below(rng, MAX_RANDOM_STEPS)).for_each(|_| _ = self.insert(&mut genome, rng));
        (0..below(rng, MAX_RUN)).fold(genome, |genome, _| self.mutant(&genome, rng))
    }

    /// Most passes leave work for `rewrite`, so that is drawn more often, and sometimes follows at once.
    fn insert(&self, genome: &mut Genome, rng: &mut Rng) -> Option<()> {
        let at = below(rng, genome.0.len() + 1);
        let rewrites = genome.0.iter().filter(|token| matches!(token, Token::Call(call) if call.name == REWRITE.name));
        let rewrite = pick(rng, rewrites.cloned()).unwrap_or(Token::Call(Call::new(REWRITE.name)));
        let step = pick(rng, self.plain_calls())?;
        let tokens = match below(rng, 8) {
            0 => vec![rewrite],
            1 | 2 => vec![step, rewrite],
            _ => vec![step],
        };
        genome.0.splice(at..at, tokens);
        Some(())
    }

    fn remove(&self, genome: &mut Genome, rng: &mut Rng) -> Option<()> {
        genome.0.remove(pick_position(rng, genome, is_call)?);
        Some(())
    }

    fn relocate(&self, genome: &mut Genome, rng: &mut Rng) -> Option<()> {
        let call = genome.0.remove(pick_position(rng, genome, is_call)?);
        genome.0.insert(below(rng, genome.0.len() + 1), call);
        Some(())
    }

    fn copy_run(&self, genome: &mut Genome, rng: &mut Rng) -> Option<()> {
        let (run, at) = (genome.0[pick_run(rng, genome)?].to_vec(), below(rng, genome.0.len() + 1));
        genome.0.splice(at..at, run);
        Some(())
    }

    fn wrap(&self, genome: &mut Genome, rng: &mut Rng) -> Option<()> {
        let run = pick_run(rng, genome)?;
        genome.0.insert(run.end, Token::Close);
        genome.0.insert(run.start, Token::Open(pick(rng, [Head::Repeat(2), Head::Repeat(3), Head::IfChanged])?));
        Some(())
    }

    fn change_braces(&self, genome: &mut Genome, rng: &mut Rng) -> Option<()> {
        let open = pick_position(rng, genome, |token| matches!(token, Token::Open(_)))?;
        match 1 + below(rng, MAX_REPEATS) {
            count if count > 1 && matches!(genome.0[open], Token::Open(Head::Repeat(_) | Head::Fixpoint)) => {
                genome.0[open] = Token::Open(Head::Repeat(count as u32));
            }
            _ => genome.remove_braces(open),
        }
        Some(())
    }

    fn change_option(&self, genome: &mut Genome, rng: &mut Rng) -> Option<()> {
        let specs = |call: &Call| self.steps.iter().find(|(name, _)| *name == call.name).map_or(&[][..], |step| step.1);
        let at = pick_position(rng, genome, |token| matches!(token, Token::Call(call) if !specs(call).is_empty()))?;
        let Token::Call(call) = &mut genome.0[at] else { return None };
        let spec = pick(rng, specs(call))?;
        let (value, default) = match spec.kind {
            OptionKind::Word(words) => (pick(rng, words)?.to_string(), words[0].to_string()),
            OptionKind::Number { default, max } => {
                let now = call.options.get(spec.name).and_then(|text| text.parse().ok()).unwrap_or(default);
                let next = pick(rng, [now / 2, now * 3 / 2 + 1, (now * 4).max(8)])?;
                (next.min(max).to_string(), default.to_string())
            }
        };
        call.options.insert(spec.name.into(), value.clone());
        call.options.retain(|name, _| name != spec.name || value != default);
        Some(())
    }

    /// Holds a group back, or lets it in again: in one rule step, or in that and all before it.
    fn toggle_group(&self, genome: &mut Genome, rng: &mut Rng) -> Option<()> {
        let at = pick_position(rng, genome, |token| matches!(token, Token::Call(call) if applies_rules(call)))?;
        let excluded = format!("-{}", pick(rng, &self.groups)?);
        let was_held = matches!(&genome.0[at], Token::Call(call) if call.selectors.contains(&excluded));
        for token in &mut genome.0[if rng.bool() { at } else { 0 }..=at] {
            if let Token::Call(call) = token
                && applies_rules(call)
            {
                call.selectors.retain(|selector| *selector != excluded);
                call.selectors.extend((!was_held).then(|| excluded.clone()));
            }
        }
        Some(())
    }
}
