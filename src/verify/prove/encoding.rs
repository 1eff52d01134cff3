//! Checks of the prover itself: that a solver reads its formulas as the interpreter does, and that its laws are true.

use super::formula::Formula;
use super::lemmas::{self, instantiate};
use super::script::{Detail, Script, Sort, bit_vector, float_format};
use super::solver::{Answer, Query, Solver, SolverError};
use crate::ir::{AluOp, BaseType, FloatMode};
use crate::semantics::Primitive::{self, *};
use crate::semantics::{Domain, Rounding, Word, apply, float_pattern, fold};
use fastrand::Rng;

/// An opcode, the size of its unsized types, and the lanes of its operands.
pub type Application = (AluOp, u8, Vec<Vec<u64>>);

const EFFORT: u64 = 2000;

/// The applications whose formula a solver evaluates otherwise than [`fold`] does.
pub fn disagreements_with_solver(
    applications: &[Application],
    solver: &Solver,
) -> Result<Vec<Application>, SolverError> {
    let ask = |(op, free_bits, operands): &Application| {
        let folded =
            fold(*op, *free_bits, &operands.iter().map(Vec::as_slice).collect::<Vec<_>>(), FloatMode::default())?;
        // The operands are variables that are asserted equal to constants, or the formula would fold them itself.
        let formula = Formula::new(false);
        let bits = |index: usize| op.info().sources[index].bits.unwrap_or(*free_bits);
        let variables: Vec<Vec<_>> = operands
            .iter()
            .zip(0..)
            .map(|(lanes, at)| lanes.iter().map(|_| formula.variable(bits(at))).collect())
            .collect();
        let results = apply(&formula, *op, FloatMode::default(), |index, lane| variables[index][lane])?;
        let equal =
            |test, (&node, &pattern)| formula.primitive(test, &[node, formula.constant(formula.bits(node), pattern)]);
        let test = if op.info().result.base == BaseType::Float { FloatIdentical } else { Equal };
        let given =
            formula.all(variables.iter().flatten().zip(operands.iter().flatten()).map(|pair| equal(Equal, pair)));
        let agrees =
            formula.all(results.iter().zip(&folded).map(|pair| equal(test, pair)).chain([formula.take_required()]));
        let mut script = Script::new(&formula, Detail::Circuits);
        let wrong = script.term(formula.all([given, formula.not(agrees)]), Sort::Bool);
        script.assert(&wrong);
        script.unknowns.is_empty().then(|| Query { script: script.text, wanted: Vec::new(), is_real: false })
    };
    let (asked, queries): (Vec<_>, Vec<_>) =
        applications.iter().filter_map(|application| Some((application, ask(application)?))).unzip();
    let answers = asked.into_iter().zip(solver.check(&queries, EFFORT)?);
    Ok(answers
        .filter(|(_, answer)| *answer != Answer::Unsatisfiable)
        .map(|(application, _)| application.clone())
        .collect())
}

/// The laws that do not hold for the interpreter's arithmetic, on `samples` choices of edge values for each.
pub fn broken_laws(samples: usize, solver: &Solver) -> Result<Vec<&'static str>, SolverError> {
    let integer = [Mul, UnsignedMulHigh, UnsignedDiv, UnsignedRem, SignedDiv, SignedRem];
    let roundings = [Rounding::Down, Rounding::Up, Rounding::Nearest, Rounding::TowardZero].map(Integral);
    let all = || {
        integer.into_iter().chain([FloatAdd, FloatMul, FloatDiv, Fma, Sqrt, Exp2, Log2, Pow, Sin, Cos]).chain(roundings)
    };
    let single = all().flat_map(|op| lemmas::laws(op).iter().map(move |&law| (op, op, law)));
    let pairs = all().flat_map(|op| {
        all().flat_map(move |other| lemmas::pair_laws(op, other).iter().map(move |&law| (op, other, law)))
    });
    let mut rng = Rng::with_seed(1);
    let mut query = |first: Primitive, second: Primitive, law| {
        let instances: Vec<_> = (0..samples).map(|_| instance_of(law, first, second, &mut rng)).collect();
        Query {
            script: format!("(assert (not (and true {})))\n", instances.join("\n")),
            wanted: Vec::new(),
            is_real: false,
        }
    };
    let (laws, queries): (Vec<_>, Vec<_>) =
        single.chain(pairs).map(|(first, second, law)| (law, query(first, second, law))).unzip();
    let answers = laws.into_iter().zip(solver.check(&queries, EFFORT)?);
    Ok(answers.filter(|(_, answer)| *answer != Answer::Unsatisfiable).map(|(law, _)| law).collect())
}

/// A law with random values in place of its words. The second application's operands are often like the first's.
fn instance_of(law: &str, first: Primitive, second: Primitive, rng: &mut Rng) -> String {
    let (is_float, bits) = (first.reads_floats(), [16, 32, 64][rng.usize(..3)]);
    let sign = 1 << (bits - 1);
    let pick = |rng: &mut Rng| {
        let floats = [0.0, 1.0, 2.0, 0.5, 3.0, f64::INFINITY, f64::NAN].map(|value| float_pattern(value, bits));
        let size = if rng.u32(..4) == 0 {
            rng.u64(..)
        } else if is_float {
            floats[rng.usize(..7)]
        } else {
            [0, 1, 2, 3, 7, sign, sign - 1][rng.usize(..7)]
        };
        let size = size + u64::from(rng.u32(..8) == 0 && size < u64::MAX);
        Word::new(
            bits,
            if rng.bool() {
                size
            } else if is_float {
                size ^ sign
            } else {
                size.wrapping_neg()
            },
        )
    };
    let [a, b, c] = [(); 3].map(|()| pick(rng));
    let negate = |word| {
        if is_float { FloatNeg.evaluate(word, word, word) } else { Sub.evaluate(Word::new(bits, 0), word, word) }
    };
    let [x, y, z] = [a, b, c].map(|word| [word, word, negate(word), negate(word), pick(rng)][rng.usize(..5)]);
    let product = FloatMul.evaluate(a, b, c);
    let results = [first.evaluate(a, b, c), second.evaluate(x, y, z), product, FloatAdd.evaluate(product, c, c)];
    let text = |word: Word| match bit_vector(bits, word.pattern.into()) {
        pattern if is_float => format!("((_ to_fp {}) {pattern})", float_format(bits)),
        pattern => pattern,
    };
    let values = [a, b, c, x, y, z].into_iter().chain(results).map(text);
    let names: Vec<_> = ["A", "B", "C", "X", "Y", "Z", "R", "S", "M", "T"]
        .into_iter()
        .zip(values)
        .chain(lemmas::constants(first, bits, Detail::Laws))
        .collect();
    instantiate(law, &names.iter().map(|(word, text)| (*word, text.as_str())).collect::<Vec<_>>())
}
