//! Tests rules on edge values, and proves them with an SMT solver.
//!
//! A rule is right if, whenever its condition holds and its left side is defined, its right side is defined and has the
//! same bits. Each [`Instance`] of it is first tried on samples, then written as a formula. A solver's counterexample
//! counts only once the interpreter's arithmetic confirms it.

mod attempt;
mod claim;
mod encoding;
mod evaluate;
mod expression;
mod formula;
mod instance;
mod lemmas;
mod order;
mod programs;
mod reals;
mod sample;
mod screen;
mod script;
mod size;
mod solver;
mod specials;
mod trial;

pub use encoding::{Application, broken_laws, disagreements_with_solver};
pub use screen::{WrongRules, test_loaded_rules};
pub use size::check_size;
pub use solver::{Solver, SolverError};
pub use specials::{SpecialChange, special_change};
pub use trial::Counterexample;

pub(super) use instance::Instance;
pub(super) use sample::{Sample, Sampler};
pub(super) use trial::{Trial, constant_of, trial};

use crate::ir::{AluOp, BaseType};
use crate::lang::{Freedoms, Library, Problem, Rule, RuleId, Term, TermKind};
use attempt::{Attempt, Prover};

/// The random samples of each instance, beyond the combinations of edge values: on loading, and before a proof.
const QUICK_SAMPLES: usize = 300;
const THOROUGH_SAMPLES: usize = 2000;

/// Enough for a condition that fixes two constants to hold a few times.
const FINE_SAMPLES: usize = 150;

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    /// At every size. It was also proved without the `unneeded` freedoms.
    Proved {
        over_reals: bool,
        unneeded: Freedoms,
    },
    /// No test failed, but there is no proof, for this reason.
    Tested(String),
    /// A rule about copies, phis or intrinsics, which was applied this often to generated shaders and did no harm.
    Checked {
        applications: usize,
    },
    /// Its condition never holds. That is no fault if another instance of its line applies, at other sizes perhaps.
    Vacuous {
        is_whole_line: bool,
    },
    Refuted(Box<Refutation>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refutation {
    pub evidence: Evidence,
    /// Freedoms with which the rule holds, and whether that was proved or only tested.
    pub repair: Option<(Freedoms, bool)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    Values(Counterexample),
    /// What the rule did to a generated shader.
    Program(String),
}

impl Refutation {
    /// The refutation as a message that points at the rule.
    pub fn problem(&self, rule: &Rule) -> Problem {
        let problem = Problem::new(rule.span, format!("the rule `{rule}` is wrong")).note(match &self.evidence {
            Evidence::Values(counterexample) => counterexample.to_string(),
            Evidence::Program(description) => description.clone(),
        });
        match self.repair {
            Some((needs, true)) => problem.note(format!("it holds with `needs {needs}`")),
            Some((needs, false)) => problem.note(format!("it passes the tests with `needs {needs}`")),
            None => problem,
        }
    }
}

/// Tries a rule on edge values, without a solver. It takes a few milliseconds.
pub fn edge_test(rule: &Rule) -> Option<Counterexample> {
    let instances = testable_instances(rule);
    test(&instances, QUICK_SAMPLES).err().or_else(|| fine_test(&instances))
}

fn testable_instances(rule: &Rule) -> Vec<Instance<'_>> {
    if is_opaque(rule) || check_size(rule).is_err() { Vec::new() } else { Instance::all(rule, rule.needs) }
}

/// The second round of [`edge_test`], with the rule's own numbers and the limits of conversions.
fn fine_test(instances: &[Instance]) -> Option<Counterexample> {
    instances.iter().find_map(|instance| {
        let mut samples = Sampler::new(instance).fine_samples(FINE_SAMPLES);
        Some(trial::explain(instance, &samples.find(|sample| trial(instance, sample) == Trial::Fails)?))
    })
}

/// Proves or refutes one rule of a library. Rules can be proved in parallel with one solver. See [`check_size`] first.
pub fn prove(library: &Library, id: RuleId, solver: &Solver) -> Result<Finding, SolverError> {
    let rule = &library.rules[id];
    if check_size(rule).is_err() {
        return Ok(Finding::Tested("it is too large, so nothing was tried".into()));
    }
    let finding =
        if is_opaque(rule) { Finding::Tested(String::new()) } else { decide(rule, rule.needs, solver, true)? };
    Ok(match finding {
        Finding::Refuted(mut refutation) => {
            for needs in repairs(rule) {
                refutation.repair = match decide(rule, needs, solver, false)? {
                    Finding::Proved { .. } => Some((needs, true)),
                    // Passing the tests says nothing of a rule that passed them as it was.
                    Finding::Tested(_) if edge_test(rule).is_some() => Some((needs, false)),
                    _ => continue,
                };
                break;
            }
            Finding::Refuted(refutation)
        }
        Finding::Proved { .. } | Finding::Tested(_) if !is_arithmetic(rule) => programs::check(library, id),
        Finding::Proved { over_reals, .. } => Finding::Proved { over_reals, unneeded: unneeded(rule, solver)? },
        Finding::Vacuous { .. } => {
            let mut siblings = library.rules.items().iter().filter(|other| other.span == rule.span);
            let never_applies =
                |other: &Rule| matches!(test(&Instance::all(other, other.needs), QUICK_SAMPLES), Ok((false, _)));
            Finding::Vacuous { is_whole_line: siblings.all(never_applies) }
        }
        other => other,
    })
}

/// Whether a rule is about values, and not about how they are copied or chosen.
pub fn is_arithmetic(rule: &Rule) -> bool {
    !terms(rule).any(|term| matches!(term.kind, TermKind::Phi(_) | TermKind::Gather | TermKind::Intrinsic(_)))
}

fn terms(rule: &Rule) -> impl Iterator<Item = &Term> {
    rule.lhs.walk().chain(rule.rhs.walk())
}

/// Whether a rule has an intrinsic or an opcode whose meaning is not known here.
fn is_opaque(rule: &Rule) -> bool {
    terms(rule).any(|term| {
        matches!(term.kind, TermKind::Intrinsic(_)) || term.alu().is_some_and(|op| !crate::semantics::is_understood(op))
    })
}

/// Says whether any sample applied, and whether any was in doubt.
fn test(instances: &[Instance], random: usize) -> Result<(bool, bool), Counterexample> {
    let (mut applies, mut is_unsure) = (false, false);
    for instance in instances {
        for sample in Sampler::new(instance).samples(random) {
            match trial(instance, &sample) {
                Trial::Fails => return Err(trial::explain(instance, &sample)),
                Trial::Inapplicable => {}
                found => (applies, is_unsure) = (true, is_unsure || found == Trial::Unsure),
            }
        }
    }
    Ok((applies, is_unsure))
}

fn decide(rule: &Rule, needs: Freedoms, solver: &Solver, is_thorough: bool) -> Result<Finding, SolverError> {
    let refuted = |counterexample| {
        Finding::Refuted(Box::new(Refutation { evidence: Evidence::Values(counterexample), repair: None }))
    };
    let instances = Instance::all(rule, needs);
    let (applies, is_unsure) = match test(&instances, if is_thorough { THOROUGH_SAMPLES } else { QUICK_SAMPLES }) {
        Ok(found) => found,
        Err(counterexample) => return Ok(refuted(counterexample)),
    };
    if let Some(counterexample) = fine_test(&instances) {
        return Ok(refuted(counterexample));
    }
    let mut is_vacuous = !applies;
    for instance in &instances {
        is_vacuous = is_vacuous && Prover { instance, solver, is_thorough }.is_vacuous()?;
    }
    if is_vacuous {
        return Ok(Finding::Vacuous { is_whole_line: true });
    }
    let mut open = Vec::new();
    for instance in &instances {
        // Once a proof is out of reach, the other sizes get only a quick search for a counterexample.
        match (Prover { instance, solver, is_thorough: is_thorough && open.is_empty() }).prove()? {
            Attempt::Proved => {}
            Attempt::Refuted(sample) => return Ok(refuted(trial::explain(instance, &sample))),
            Attempt::Open(obstacle) => open.push((obstacle, instance.label())),
        }
    }
    let over_reals = needs.intersects(Freedoms::INEXACT | Freedoms::CONTRACT);
    Ok(match open.first() {
        Some(_) if is_unsure && rule.lhs.walk().any(|term| term.kind == TermKind::Undef) => {
            Finding::Tested("for some inputs, no value of `undef` was found that gives the right side".into())
        }
        Some((obstacle, sizes)) => Finding::Tested(format!(
            "{obstacle} at {sizes}; {} of {} choices of sizes are proved",
            instances.len() - open.len(),
            instances.len()
        )),
        None if over_reals
            && !needs.contains(Freedoms::INEXACT)
            && roundings(&rule.rhs) >= roundings(&rule.lhs).max(2) =>
        {
            Finding::Tested("it holds for real numbers, but rounds no less often, so it may need `inexact`".into())
        }
        None => Finding::Proved { over_reals, unneeded: Freedoms::empty() },
    })
}

fn roundings(side: &Term) -> usize {
    use AluOp::*;
    let is_exact =
        |op| matches!(op, Fneg | Fabs | Fmin | Fmax | Fsat | Fsign | Fcanonicalize | F2f64 | B2f16 | B2f32 | B2f64);
    side.walk().filter_map(Term::alu).filter(|&op| op.info().result.base == BaseType::Float && !is_exact(op)).count()
}

/// The larger sets of freedoms that a wrong float rule might ask for, the most modest first.
fn repairs(rule: &Rule) -> impl Iterator<Item = Freedoms> {
    let has_floats = terms(rule).filter_map(Term::alu).any(AluOp::involves_float);
    let is_open = has_floats && !rule.needs.intersects(Freedoms::INEXACT | Freedoms::CONTRACT);
    supersets(rule.needs).chain([rule.needs | Freedoms::INEXACT]).filter(move |_| is_open)
}

/// The same freedoms with more of those that concern special values, the most modest first.
fn supersets(needs: Freedoms) -> impl Iterator<Item = Freedoms> {
    let (z, n, i) = (Freedoms::NSZ, Freedoms::NNAN, Freedoms::NINF);
    let more = [z, n, i, z | n, n | i, z | i, z | n | i].into_iter();
    more.filter(move |&more| !needs.intersects(more)).map(move |more| needs | more)
}

fn unneeded(rule: &Rule, solver: &Solver) -> Result<Freedoms, SolverError> {
    // The reals have no NaNs, infinities or signed zeros, so they cannot tell whether those freedoms are needed.
    let inexact = rule.needs & (Freedoms::INEXACT | Freedoms::CONTRACT);
    let candidates: Vec<_> = if inexact.is_empty() { rule.needs.iter().collect() } else { vec![inexact] };
    let mut unneeded = Freedoms::empty();
    for freedom in candidates {
        if let Finding::Proved { .. } = decide(rule, rule.needs - unneeded - freedom, solver, false)? {
            unneeded |= freedom;
        }
    }
    Ok(unneeded)
}
