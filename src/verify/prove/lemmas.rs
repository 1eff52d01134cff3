//! The laws that a solver is told about the functions that it is not shown.
//!
//! A law is SMT-LIB text in which `A`, `B` and `C` are the operands and `R` is the result. One that relates two
//! applications has `X`, `Y`, `Z` and `S` for the other. `ZERO`, `ONE` and `ONES` are constants.

use super::formula::Form;
use super::order;
use super::script::{Detail, Script, Sort, Unknown, bit_vector, float_format};
use crate::semantics::Primitive::{self, *};
use crate::semantics::{Domain, Rounding, float_pattern};

const SIGN_OF_PRODUCT: &str = "(or (fp.isNaN R) (= (fp.isNegative R) (xor (fp.isNegative A) (fp.isNegative B))))";

const KEEPS_KIND: &str = "(and (=> (fp.isZero A) (= R A)) (= (fp.isNaN R) (fp.isNaN A)) \
    (= (fp.isInfinite R) (fp.isInfinite A)) (= (fp.isNegative R) (fp.isNegative A)))";
const KEEPS_ONE: &str = "(and (=> (fp.leq (fp.abs A) ONE) (fp.leq (fp.abs R) ONE)) \
    (=> (fp.geq (fp.abs A) ONE) (fp.geq (fp.abs R) ONE)))";

/// The laws of one application. Those of a commutative one also hold with `A` and `B` swapped.
pub fn laws(primitive: Primitive) -> &'static [&'static str] {
    match primitive {
        Mul => &["(=> (= A ZERO) (= R ZERO))", "(=> (= A ONE) (= R B))", "(=> (= A ONES) (= R (bvneg B)))"],
        UnsignedMulHigh => &["(bvule R A)", "(=> (= A ONE) (= R ZERO))"],
        UnsignedDiv => &[
            "(bvule R A)",
            "(= (= R ZERO) (or (= B ZERO) (bvult A B)))",
            "(=> (= B ONE) (= R A))",
            "(=> (and (= A B) (distinct B ZERO)) (= R ONE))",
        ],
        UnsignedRem => &["(ite (= B ZERO) (= R ZERO) (bvult R B))", "(ite (bvult A B) (= R A) (bvule R (bvsub A B)))"],
        SignedDiv => &[
            "(=> (or (= A ZERO) (= B ZERO)) (= R ZERO))",
            "(=> (= B ONE) (= R A))",
            "(=> (= B ONES) (= R (bvneg A)))",
            "(=> (and (= A B) (distinct B ZERO)) (= R ONE))",
        ],
        SignedRem => &[
            "(=> (or (= A ZERO) (= B ZERO) (= A B)) (= R ZERO))",
            "(ite (bvslt A ZERO) (bvsle R ZERO) (bvsge R ZERO))",
            "(or (= B ZERO) (bvult (ite (bvslt R ZERO) (bvneg R) R) (ite (bvslt B ZERO) (bvneg B) B)))",
            "(=> (bvult (ite (bvslt A ZERO) (bvneg A) A) (ite (bvslt B ZERO) (bvneg B) B)) (= R A))",
        ],
        FloatAdd => &[
            "(= (fp.isNaN R) (or (fp.isNaN A) (fp.isNaN B) (and (fp.isInfinite A) (= A (fp.neg B)))))",
            "(or (fp.isNaN R) (= (fp.lt R ZERO) (fp.lt A (fp.neg B))))",
            "(or (fp.isNaN R) (= (fp.isZero R) (fp.eq A (fp.neg B))))",
            "(=> (fp.isZero R) (= (fp.isNegative R) (and (fp.isNegative A) (fp.isNegative B))))",
            "(or (fp.isNaN R) (and (=> (fp.geq A ZERO) (fp.geq R B)) (=> (fp.leq A ZERO) (fp.leq R B))))",
        ],
        FloatMul => &[
            "(= (fp.isNaN R) (or (fp.isNaN A) (fp.isNaN B) (and (fp.isZero A) (fp.isInfinite B)) (and (fp.isZero B) (fp.isInfinite A))))",
            SIGN_OF_PRODUCT,
            "(or (fp.isNaN R) (and (=> (fp.isZero A) (fp.isZero R)) (=> (fp.isInfinite A) (fp.isInfinite R))))",
            "(or (fp.isNaN R) (=> (fp.leq (fp.abs A) ONE) (fp.leq (fp.abs R) (fp.abs B))))",
            "(or (fp.isNaN R) (=> (fp.geq (fp.abs A) ONE) (fp.geq (fp.abs R) (fp.abs B))))",
        ],
        FloatDiv => &[
            "(= (fp.isNaN R) (or (fp.isNaN A) (fp.isNaN B) (and (fp.isZero A) (fp.isZero B)) (and (fp.isInfinite A) (fp.isInfinite B))))",
            SIGN_OF_PRODUCT,
            "(or (fp.isNaN R) (=> (or (fp.isZero A) (fp.isInfinite B)) (fp.isZero R)))",
            "(or (fp.isNaN R) (=> (or (fp.isInfinite A) (fp.isZero B)) (fp.isInfinite R)))",
            "(or (fp.isNaN R) (=> (fp.eq (fp.abs B) ONE) (fp.eq (fp.abs R) (fp.abs A))))",
            "(or (fp.isNaN R) (=> (fp.leq (fp.abs A) (fp.abs B)) (fp.leq (fp.abs R) ONE)))",
            "(or (fp.isNaN R) (=> (fp.geq (fp.abs A) (fp.abs B)) (fp.geq (fp.abs R) ONE)))",
        ],
        // `M` is the rounded product, and `T` the rounded sum of that and `C`.
        Fma => &[
            "(=> (or (fp.eq (fp.abs A) ONE) (fp.isZero A) (fp.isInfinite A) (fp.isNaN A) (fp.isNaN C)) (= R T))",
            "(=> (fp.isZero C) (or (= R M) (and (fp.isPositive C) (fp.isZero R) (fp.isZero M))))",
        ],
        Sqrt => &[
            "(= (fp.isNaN R) (or (fp.isNaN A) (fp.lt A ZERO)))",
            "(=> (fp.isZero A) (= R A))",
            "(=> (and (fp.gt A ZERO) (fp.leq A ONE)) (and (fp.leq A R) (fp.leq R ONE)))",
            "(=> (fp.geq A ONE) (and (fp.leq ONE R) (fp.leq R A) (= (fp.isInfinite R) (fp.isInfinite A))))",
            "(= (fp.eq R ZERO) (fp.isZero A))",
        ],
        Integral(Rounding::Down) => &[KEEPS_KIND, "(not (fp.gt R A))", KEEPS_ONE],
        Integral(Rounding::Up) => &[KEEPS_KIND, "(not (fp.lt R A))", KEEPS_ONE],
        Integral(_) => &[KEEPS_KIND, KEEPS_ONE],
        Exp2 => &[
            "(ite (fp.isNaN A) (fp.isNaN R) (fp.isPositive R))",
            "(and (=> (fp.leq A ZERO) (fp.leq R ONE)) (=> (fp.geq A ZERO) (fp.geq R ONE)))",
        ],
        Log2 => &[
            "(= (fp.isNaN R) (or (fp.isNaN A) (fp.lt A ZERO)))",
            "(or (fp.isNaN R) (and (= (fp.isNegative R) (fp.lt A ONE)) (= (fp.isZero R) (fp.eq A ONE))))",
        ],
        Pow => &["(=> (or (fp.isZero B) (fp.eq A ONE)) (= R ONE))", "(=> (fp.eq B ONE) (= R A))"],
        Sin => &[
            "(ite (or (fp.isNaN A) (fp.isInfinite A)) (fp.isNaN R) (fp.leq (fp.abs R) ONE))",
            "(=> (fp.isZero A) (= R A))",
        ],
        Cos => &[
            "(ite (or (fp.isNaN A) (fp.isInfinite A)) (fp.isNaN R) (fp.leq (fp.abs R) ONE))",
            "(=> (fp.isZero A) (= R ONE))",
        ],
        _ => &[],
    }
}

/// The laws of two applications, beyond that equal operands give equal results.
pub fn pair_laws(first: Primitive, second: Primitive) -> &'static [&'static str] {
    match (first, second) {
        (Mul, Mul) => &[
            "(=> (and (= A (bvneg X)) (= B Y)) (= R (bvneg S)))",
            "(=> (and (= A (bvneg X)) (= B (bvneg Y))) (= R S))",
        ],
        (UnsignedDiv, SignedDiv) | (UnsignedRem, SignedRem) => {
            &["(=> (and (= A X) (= B Y) (bvsge A ZERO) (bvsge B ZERO)) (= R S))"]
        }
        (FloatAdd, FloatAdd) => &[
            "(=> (and (fp.eq A (fp.neg X)) (fp.eq B (fp.neg Y))) (or (fp.isNaN R) (fp.eq R (fp.neg S))))",
            "(=> (and (fp.leq A X) (fp.leq B Y)) (not (fp.gt R S)))",
        ],
        (FloatMul, FloatMul) => &[
            "(=> (and (fp.leq (fp.abs A) (fp.abs X)) (fp.leq (fp.abs B) (fp.abs Y))) (not (fp.gt (fp.abs R) (fp.abs S))))",
        ],
        (FloatDiv, FloatDiv) => {
            &["(=> (and (= (fp.abs A) (fp.abs X)) (= (fp.abs B) (fp.abs Y))) (= (fp.abs R) (fp.abs S)))"]
        }
        (FloatAdd, FloatMul) => {
            &["(=> (and (= A B) (= (fp.abs A) (fp.abs X)) (= (fp.abs Y) TWO)) (= (fp.abs R) (fp.abs S)))"]
        }
        (Fma, Fma) => &[
            "(=> (and (= A (fp.neg X)) (= B (fp.neg Y)) (= C Z)) (= R S))",
            "(=> (and (= A (fp.neg X)) (= B Y) (= C (fp.neg Z))) (or (= R (fp.neg S)) (and (fp.isZero R) (fp.isZero S))))",
        ],
        (Integral(_), Integral(_)) => &["(=> (fp.eq R X) (= S X))"],
        (Sin, Sin) => &["(=> (= A (fp.neg X)) (= R (fp.neg S)))"],
        (Cos, Cos) => &["(=> (= A (fp.neg X)) (= R S))"],
        _ => &[],
    }
}

fn commutes(primitive: Primitive) -> bool {
    matches!(primitive, Mul | UnsignedMulHigh | SignedMulHigh | FloatAdd | FloatMul | Fma)
}

/// Puts names in place of the words of a law.
pub fn instantiate(law: &str, names: &[(&str, &str)]) -> String {
    let replace = |piece: &str| {
        let word = piece.trim_end_matches([' ', ')']);
        names
            .iter()
            .find(|(placeholder, _)| *placeholder == word)
            .map_or(piece.into(), |(_, name)| format!("{name}{}", &piece[word.len()..]))
    };
    law.split_inclusive([' ', ')']).map(replace).collect()
}

/// The names in the laws of an application, with its first two operands in each order that is allowed.
fn namings<'a>(unknown: &'a Unknown, words: [&'static str; 4]) -> Vec<Vec<(&'a str, &'a str)>> {
    let names: Vec<_> =
        words.into_iter().zip([&unknown.result].into_iter().chain(&unknown.operands).map(String::as_str)).collect();
    let mut namings = vec![names.clone()];
    if commutes(unknown.primitive) && names[1].1 != names[2].1 {
        namings.push(names);
        (namings[1][1].0, namings[1][2].0) = (words[2], words[1]);
    }
    namings
}

/// The constants that laws name.
pub fn constants(primitive: Primitive, bits: u8, detail: Detail) -> [(&'static str, String); 4] {
    let float = |value| match detail {
        Detail::Order => order::constant(value),
        _ => format!("((_ to_fp {}) {})", float_format(bits), bit_vector(bits, float_pattern(value, bits).into())),
    };
    let number =
        |value: i8| if primitive.reads_floats() { float(value.into()) } else { bit_vector(bits, value as u128) };
    [("ZERO", 0), ("ONE", 1), ("TWO", 2), ("ONES", -1)].map(|(word, value)| (word, number(value)))
}

pub fn add(script: &mut Script) {
    let formula = script.formula;
    let mut texts = Vec::new();
    // Some laws bring in more unknowns.
    let mut index = 0;
    while let Some(&Unknown { primitive, node, bits, .. }) = script.unknowns.get(index) {
        let Form::Apply(_, nodes) = formula.form(node) else { break };
        let mut named: Vec<_> = constants(primitive, bits, script.detail).into();
        match primitive {
            Fma => {
                let product = formula.primitive(FloatMul, &nodes[..2]);
                let sum = formula.primitive(FloatAdd, &[product, nodes[2]]);
                named.extend([("M", script.term(product, Sort::Float)), ("T", script.term(sum, Sort::Float))]);
            }
            UnsignedRem | SignedRem => {
                let quotient = formula.primitive(if primitive == SignedRem { SignedDiv } else { UnsignedDiv }, &nodes);
                let rest = formula.primitive(Sub, &[nodes[0], formula.primitive(Mul, &[quotient, nodes[1]])]);
                let (rest, unknown) = (script.term(rest, Sort::Bits), &script.unknowns[index]);
                texts.push(format!(
                    "(or (= {} {}) (= {} {rest}))",
                    unknown.operands[1],
                    bit_vector(bits, 0),
                    unknown.result
                ));
            }
            _ => {}
        }
        let is_real = formula.is_real && primitive.reads_floats();
        for mut names in namings(&script.unknowns[index], ["R", "A", "B", "C"]) {
            names.extend(named.iter().map(|(word, text)| (*word, text.as_str())));
            texts.extend(laws(primitive).iter().filter(|_| !is_real).map(|law| instantiate(law, &names)));
        }
        index += 1;
    }
    for first in &script.unknowns {
        for second in script.unknowns.iter().filter(|second| second.node != first.node && second.bits == first.bits) {
            texts.extend(relate(first, second, script));
        }
    }
    texts.iter().for_each(|text| script.assert(text));
}

fn relate(first: &Unknown, second: &Unknown, script: &Script) -> Vec<String> {
    let is_real = script.formula.is_real;
    let mut laws: Vec<_> = if is_real && first.primitive.reads_floats() {
        Vec::new()
    } else {
        pair_laws(first.primitive, second.primitive).into()
    };
    if first.primitive == second.primitive && first.node < second.node {
        let same = [
            "(=> (= A X) (= R S))",
            "(=> (and (= A X) (= B Y)) (= R S))",
            "(=> (and (= A X) (= B Y) (= C Z)) (= R S))",
        ];
        laws.push(same[first.operands.len() - 1]);
    }
    let constants = constants(first.primitive, first.bits, script.detail);
    let mut texts = Vec::new();
    for own in namings(first, ["R", "A", "B", "C"]) {
        for other in namings(second, ["S", "X", "Y", "Z"]) {
            let names: Vec<_> = own
                .iter()
                .chain(&other)
                .copied()
                .chain(constants.iter().map(|(word, text)| (*word, text.as_str())))
                .collect();
            texts.extend(laws.iter().map(|law| instantiate(law, &names)));
        }
    }
    texts
}
