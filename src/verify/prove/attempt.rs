//! Proves one instance of a rule, by the cheapest means that works.

use super::claim::Claim;
use super::evaluate::Model;
use super::formula::{Form, Formula, Node};
use super::instance::Instance;
use super::sample::{Sample, exhaustive};
use super::script::{Detail, Script, Sort};
use super::solver::{Answer, Query, Solver, SolverError};
use super::trial::{Trial, trial};
use crate::ir::{bit_mask, sign_extend};
use crate::lang::{Fact, Scalar};
use crate::semantics::{Domain, Primitive, float_pattern};
use indexmap::IndexSet;

/// The work that a solver may spend on a first try, and on the last.
const QUICK: u64 = 400;
const THOROUGH: u64 = 4000;

/// Trying every input takes about as long as starting a solver at the first size, and as its last try at the second.
const QUICK_EXHAUSTIVE_BITS: u32 = 11;
const LAST_EXHAUSTIVE_BITS: u32 = 18;

pub enum Attempt {
    Proved,
    Refuted(Sample),
    Open(Obstacle),
}

/// Why an instance is neither proved nor refuted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("the solver gave up")]
    TooHard,
    #[error("the solver's counterexample does not hold up in the interpreter")]
    Unconfirmed,
    #[error("it mentions an infinity or a NaN, which the reals lack")]
    NotReal,
    #[error("the solver has no real numbers")]
    NoReals,
}

/// What the right side may do over the reals.
#[derive(Clone, Copy, PartialEq)]
enum Poles {
    Forbidden,
    /// It may divide by zero, as `frcp(frsq(0))` does on its way to 0. Such inputs are left to the tests.
    Skipped,
}

pub struct Prover<'a> {
    pub instance: &'a Instance<'a>,
    pub solver: &'a Solver,
    /// Whether to go on after the first tries.
    pub is_thorough: bool,
}

impl Prover<'_> {
    pub fn prove(&self) -> Result<Attempt, SolverError> {
        if let Some(decided) = self.try_every_input(QUICK_EXHAUSTIVE_BITS) {
            return Ok(decided);
        }
        if self.instance.is_real() {
            let attempt = self.over_the_reals()?;
            // What holds bit for bit needs no reals.
            return Ok(if let Attempt::Open(_) = attempt {
                self.bit_for_bit(false)?.unless_open(attempt)
            } else {
                attempt
            });
        }
        self.bit_for_bit(self.is_thorough)
    }

    fn over_the_reals(&self) -> Result<Attempt, SolverError> {
        if !self.solver.has_reals() {
            return Ok(Attempt::Open(Obstacle::NoReals));
        }
        let claim = Claim::new(self.instance, true, None);
        let goal = claim.goal();
        let mut attempt = Attempt::Open(Obstacle::NotReal);
        for poles in [Poles::Forbidden, Poles::Skipped] {
            let mut script = Script::new(&claim.formula, Detail::Circuits);
            // Whatever the left side is made from is real, or it would be undefined.
            let sort = if self.instance.compares_floats() { Sort::Float } else { Sort::Bits };
            goal.left.iter().for_each(|&left| _ = script.term(left, sort));
            let assumed = script.domains.len();
            let (applies, differs) = (script.term(goal.applies, Sort::Bool), script.term(goal.differs, Sort::Bool));
            script.assert(&applies);
            let mut faults = vec![differs];
            for (index, restriction) in std::mem::take(&mut script.domains).into_iter().enumerate() {
                if index < assumed || restriction.is_pole && poles == Poles::Skipped {
                    script.assert(&restriction.condition);
                } else if goal.right.iter().any(|&right| depends_on(&claim.formula, right, restriction.node)) {
                    faults.push(format!("(not {})", restriction.condition));
                }
            }
            script.assert(&format!("(or false {})", faults.join(" ")));
            if script.is_unsupported {
                break;
            }
            attempt = self.ask(&claim, script, if self.is_thorough { THOROUGH / 4 } else { QUICK })?;
            if !matches!(attempt, Attempt::Open(_)) || faults.len() == 1 {
                break;
            }
        }
        Ok(attempt)
    }

    fn bit_for_bit(&self, is_thorough: bool) -> Result<Attempt, SolverError> {
        let claim = Claim::new(self.instance, false, None);
        let goal = claim.goal();
        let wrong = claim.formula.all([goal.applies, goal.differs]);
        if claim.formula.value_of(wrong) == Some(0) {
            return Ok(Attempt::Proved);
        }
        let ordered = asserting(&claim, wrong, Detail::Order);
        if ordered.has_floats()
            && self
                .solver
                .check(&[Query { wanted: Vec::new(), is_real: true, ..query(&claim, ordered).0 }], QUICK / 2)?
                == [Answer::Unsatisfiable]
        {
            return Ok(Attempt::Proved);
        }
        let script = asserting(&claim, wrong, Detail::Laws);
        let is_abstract = script.is_abstract;
        let attempt = self.ask(&claim, script, QUICK)?;
        let Attempt::Open(_) = attempt else { return Ok(attempt) };
        if !is_thorough {
            return Ok(attempt);
        }
        if let Some(decided) = self.try_every_input(LAST_EXHAUSTIVE_BITS) {
            return Ok(decided);
        }
        for (index, _) in self.instance.inputs.iter().enumerate() {
            if let Some(attempt @ (Attempt::Proved | Attempt::Refuted(_))) =
                self.split_on(index, &claim, goal.applies)?
            {
                return Ok(attempt);
            }
        }
        if !is_abstract && matches!(attempt, Attempt::Open(Obstacle::Unconfirmed)) {
            return Ok(attempt);
        }
        self.ask(&claim, asserting(&claim, wrong, Detail::Circuits), THOROUGH)
    }

    fn try_every_input(&self, max_bits: u32) -> Option<Attempt> {
        let failure = exhaustive(self.instance, max_bits)?.find(|sample| trial(self.instance, sample) == Trial::Fails);
        Some(failure.map_or(Attempt::Proved, Attempt::Refuted))
    }

    /// Takes the values of a constant one by one, if the condition leaves only small numbers, powers of two and masks.
    fn split_on(&self, index: usize, claim: &Claim, applies: Node) -> Result<Option<Attempt>, SolverError> {
        let (input, formula) = (self.instance.inputs[index], &claim.formula);
        if !self.instance.condition.bindings().any(|binding| binding == input.binding)
            || !self.instance.rule.bindings[input.binding].is_constant
        {
            return Ok(None);
        }
        let powers =
            (0..input.bits).map(|count| 1u64 << count).flat_map(|power| [power, power - 1, power.wrapping_neg()]);
        let values: IndexSet<u64> = (0..=64).chain(powers).map(|value| value & bit_mask(input.bits)).collect();
        let is_other = |&value: &u64| {
            formula.not(claim.op(Primitive::Equal, &[claim.inputs[index], formula.constant(input.bits, value)]))
        };
        let rest = formula.all(values.iter().map(is_other).chain([applies]).collect::<Vec<_>>());
        if self.solver.check(&[query(claim, asserting(claim, rest, Detail::Laws)).0], QUICK)? != [Answer::Unsatisfiable]
        {
            return Ok(None);
        }
        let cases: Vec<_> =
            values.iter().map(|&value| Claim::new(self.instance, false, Some((index, value)))).collect();
        let mut open = Vec::new();
        for case in &cases {
            let goal = case.goal();
            let wrong = case.formula.all([goal.applies, goal.differs]);
            if case.formula.value_of(wrong) != Some(0) {
                open.push((case, query(case, asserting(case, wrong, Detail::Circuits))));
            }
        }
        // A few at a time, so that a hopeless rule is given up early.
        let mut open = open.into_iter().peekable();
        while open.peek().is_some() {
            let (claims, (queries, leaves)): (Vec<_>, (Vec<_>, Vec<_>)) = open.by_ref().take(16).unzip();
            for ((case, leaves), answer) in claims.into_iter().zip(leaves).zip(self.solver.check(&queries, QUICK / 2)?)
            {
                match self.interpret(case, &leaves, answer) {
                    Attempt::Proved => {}
                    other => return Ok(Some(other)),
                }
            }
        }
        Ok(Some(Attempt::Proved))
    }

    /// Whether the condition is known never to hold.
    pub fn is_vacuous(&self) -> Result<bool, SolverError> {
        let claim = Claim::new(self.instance, false, None);
        let query = query(&claim, asserting(&claim, claim.goal().applies, Detail::Laws)).0;
        Ok(self.solver.check(&[query], QUICK)? == [Answer::Unsatisfiable])
    }

    fn ask(&self, claim: &Claim, script: Script, effort: u64) -> Result<Attempt, SolverError> {
        let (query, leaves) = query(claim, script);
        Ok(self.interpret(claim, &leaves, self.solver.check(&[query], effort)?.remove(0)))
    }

    fn interpret(&self, claim: &Claim, leaves: &[Node], answer: Answer) -> Attempt {
        let texts = match answer {
            Answer::Unsatisfiable => return Attempt::Proved,
            Answer::Unknown => return Attempt::Open(Obstacle::TooHard),
            Answer::Satisfiable(texts) => texts,
        };
        let formula = &claim.formula;
        let chosen =
            |node: Node| parse_value(texts.get(leaves.iter().position(|&leaf| leaf == node)?)?, formula.bits(node));
        let value = |node: Node| formula.value_of(node).map(|value| value as u64).or(chosen(node)).unwrap_or(0);
        let fact = |(&key, &node): (&(Fact, _, _), &Node)| {
            let pattern = chosen(node)?;
            let scalar = match key.0 {
                Fact::Zeros | Fact::Ones | Fact::Lower | Fact::Upper => Scalar::Int(pattern.into()),
                Fact::SignedLower | Fact::SignedUpper => Scalar::Int(sign_extend(pattern, formula.bits(node)).into()),
                Fact::FloatLower | Fact::FloatUpper => Scalar::Float(f64::from_bits(pattern)),
                _ => Scalar::Bool(pattern == 1),
            };
            // Inputs that were real numbers have been rounded, after which a fact may not hold.
            (!formula.is_real).then_some((key, scalar))
        };
        let sample = Sample {
            inputs: claim.inputs.iter().map(|&input| value(input)).collect(),
            facts: claim.facts.borrow().iter().filter_map(fact).collect(),
            seed: 0,
            bits_read: value(claim.bits_read),
            junk: value(claim.junk),
        };
        let mut samples = (0..16).map(|seed| Sample { seed, ..sample.clone() });
        samples
            .find(|sample| trial(self.instance, sample) == Trial::Fails)
            .map_or(Attempt::Open(Obstacle::Unconfirmed), Attempt::Refuted)
    }
}

impl Attempt {
    fn unless_open(self, other: Self) -> Self {
        if let Self::Open(_) = self { other } else { self }
    }
}

fn asserting<'a>(claim: &'a Claim, condition: Node, detail: Detail) -> Script<'a> {
    let mut script = Script::new(&claim.formula, detail);
    let name = script.term(condition, Sort::Bool);
    script.assert(&name);
    script
}

/// The query, and the variables whose values it asks for.
fn query(claim: &Claim, mut script: Script) -> (Query, Vec<Node>) {
    script.finish();
    let is_real = claim.formula.is_real;
    let facts = claim.facts.borrow();
    let sorts = if is_real { &[Sort::Float, Sort::Bool, Sort::Bits][..] } else { &[Sort::Bool, Sort::Bits] };
    let variables = claim.inputs.iter().chain(facts.values()).chain([&claim.bits_read, &claim.junk]);
    let (leaves, wanted) =
        variables.filter_map(|&node| Some((node, sorts.iter().find_map(|&sort| script.existing(node, sort))?))).unzip();
    (Query { script: script.text, wanted, is_real }, leaves)
}

fn depends_on(formula: &Formula, root: Node, wanted: Node) -> bool {
    let mut seen = IndexSet::from([root]);
    let mut next = 0;
    while let Some(&node) = seen.get_index(next) {
        if let Form::Apply(_, operands) = formula.form(node) {
            seen.extend(operands);
        }
        next += 1;
    }
    seen.contains(&wanted)
}

/// Reads a truth value, a bit-vector, or a real number such as `(- (/ 1.0 3.0))`, which is rounded to a float.
fn parse_value(text: &str, bits: u8) -> Option<u64> {
    let words: Vec<_> = text.split(['(', ')', ' ', '?']).filter(|word| !word.is_empty()).collect();
    match *words.first()? {
        "true" => Some(1),
        "false" => Some(0),
        "_" => words.get(1)?.strip_prefix("bv")?.parse().ok(),
        word if word.starts_with('#') => {
            u64::from_str_radix(word.get(2..)?, if word.starts_with("#x") { 16 } else { 2 }).ok()
        }
        _ => {
            let size = words.iter().filter_map(|word| word.parse::<f64>().ok()).reduce(|a, b| a / b)?;
            Some(float_pattern(if words.contains(&"-") { -size } else { size }, bits))
        }
    }
}
