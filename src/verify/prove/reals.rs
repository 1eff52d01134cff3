//! Floats as real numbers, for rules that may round differently.
//!
//! Powers, logarithms and sines are unknown functions with a few laws. Each logarithm and power gives a point on the
//! curve of `exp2`, and the laws say that the curve rises and turns sums into products.

use super::formula::{Form, Formula, Node};
use super::script::{Script, bit_vector};
use crate::ir::Handle;
use crate::semantics::Primitive::{self, *};
use crate::semantics::{Domain, Rounding, float_value};
use std::fmt::Write;

/// When a node is a real number.
pub struct Restriction {
    pub node: Node,
    pub condition: String,
    /// Whether it is an infinity otherwise, and not a NaN.
    pub is_pole: bool,
}

fn number(formula: &Formula, node: Node) -> Option<f64> {
    Some(float_value(formula.value_of(node)? as u64, formula.bits(node)))
}

pub fn constant(script: &mut Script, pattern: u64, bits: u8) -> Option<String> {
    let value = float_value(pattern, bits);
    script.is_unsupported |= !value.is_finite();
    // No double has more digits after the point.
    let digits = format!("{:.1074}0", if value.is_finite() { value.abs() } else { 0.0 });
    let digits = format!("{}0", digits.trim_end_matches('0'));
    Some(if value < 0.0 { format!("(- {digits})") } else { digits })
}

/// The result of comparing a real number with an infinity or a NaN.
pub fn compare_with_infinity(formula: &Formula, primitive: Primitive, operands: &[Node]) -> Option<bool> {
    if !matches!(primitive, FloatEqual | FloatLess | FloatLessEqual) {
        return None;
    }
    let [a, b] = [0, 1].map(|index| number(formula, operands[index]).unwrap_or(0.0));
    (!a.is_finite() || !b.is_finite()).then_some(primitive != FloatEqual && a < b)
}

/// `None` for an unknown function.
pub fn operation(
    script: &mut Script,
    node: Node,
    primitive: Primitive,
    nodes: &[Node],
    operands: &[String],
) -> Option<String> {
    let (a, b) = (&operands[0], &operands[operands.len().min(2) - 1]);
    let bits = script.formula.bits(nodes[0]);
    let call = |function: &str| format!("({function} {})", operands.join(" "));
    let floor = |x: &str| format!("(to_int {x})");
    let ceiling = format!("(- (to_int (- {a})))");
    let truncated = format!("(ite (< {a} 0.0) {ceiling} {})", floor(a));
    let mut restrict = |condition: String, is_pole| script.domains.push(Restriction { node, condition, is_pole });
    match primitive {
        FloatDiv => {
            restrict(format!("(distinct {b} 0.0)"), true);
            restrict(format!("(or (distinct {a} 0.0) (distinct {b} 0.0))"), false);
        }
        Sqrt => restrict(format!("(>= {a} 0.0)"), false),
        Log2 | Pow => {
            restrict(format!("(>= {a} 0.0)"), false);
            restrict(
                if primitive == Pow {
                    format!("(or (distinct {a} 0.0) (>= {b} 0.0))")
                } else {
                    format!("(distinct {a} 0.0)")
                },
                true,
            );
        }
        _ => {}
    }
    Some(match primitive {
        FloatNeg | FloatSub => call("-"),
        FloatAbs => format!("(ite (< {a} 0.0) (- {a}) {a})"),
        FloatAdd => call("+"),
        FloatMul => call("*"),
        FloatDiv => call("/"),
        Fma => format!("(+ (* {a} {b}) {})", operands[2]),
        FloatMin => format!("(ite (< {a} {b}) {a} {b})"),
        FloatMax => format!("(ite (< {a} {b}) {b} {a})"),
        Integral(Rounding::Down) => format!("(to_real {})", floor(a)),
        Integral(Rounding::Up) => format!("(to_real {ceiling})"),
        Integral(Rounding::TowardZero) => format!("(to_real {truncated})"),
        Integral(Rounding::Nearest) => {
            let up = floor(&format!("(+ {a} 0.5)"));
            format!("(to_real (ite (= (to_real {up}) (+ {a} 0.5)) (- {up} (mod {up} 2)) {up}))")
        }
        FloatEqual | FloatIdentical => call("="),
        FloatLess => call("<"),
        FloatLessEqual => call("<="),
        FloatResize(..) => a.clone(),
        UnsignedToFloat(_) => format!("(to_real (bv2nat {a}))"),
        SignedToFloat(_) => {
            format!("(to_real (ite (bvslt {a} {}) (- (bv2nat (bvneg {a}))) (bv2nat {a})))", bit_vector(bits, 0))
        }
        FloatToSigned(to) | FloatToUnsigned(to) => format!("((_ int2bv {to}) {truncated})"),
        _ => return None,
    })
}

pub fn add_laws(script: &mut Script) {
    let (mut laws, mut declarations) = (Vec::new(), String::new());
    // Each is a condition under which it counts, an exponent, and two to that power.
    let mut points = Vec::new();
    for unknown in script.unknowns.iter().filter(|unknown| unknown.primitive.reads_floats()) {
        let (a, b, r) = (&unknown.operands[0], &unknown.operands[unknown.operands.len() - 1], &unknown.result);
        let positive = format!("(> {a} 0.0)");
        match unknown.primitive {
            Sqrt => laws.push(format!("(=> (>= {a} 0.0) (and (>= {r} 0.0) (= (* {r} {r}) {a})))")),
            Exp2 => points.push(("true".into(), a.clone(), r.clone())),
            Log2 => points.push((positive, r.clone(), a.clone())),
            Pow => {
                laws.push(format!("(=> (= {a} 0.0) (= {r} (ite (= {b} 0.0) 1.0 0.0)))"));
                let Form::Apply(_, nodes) = script.formula.form(unknown.node) else { continue };
                match number(script.formula, nodes[1]).and_then(|exponent| rational_power(a, exponent, r)) {
                    Some(law) => laws.push(format!("(=> {positive} (and (> {r} 0.0) {law}))")),
                    None => {
                        let logarithm = format!("l{}", unknown.node.index());
                        _ = writeln!(declarations, "(declare-const {logarithm} Real)");
                        points.push((positive.clone(), format!("(* {b} {logarithm})"), r.clone()));
                        points.push((positive, logarithm, a.clone()));
                    }
                }
            }
            Sin => laws.push(format!("(and (<= (- 1.0) {r} 1.0) (=> (= {a} 0.0) (= {r} 0.0)))")),
            Cos => laws.push(format!("(and (<= (- 1.0) {r} 1.0) (=> (= {a} 0.0) (= {r} 1.0)))")),
            _ => {}
        }
        for other in &script.unknowns {
            let (x, s) = (&other.operands[0], &other.result);
            match (unknown.primitive, other.primitive) {
                (Sin, Sin) => laws.push(format!("(=> (= {a} (- {x})) (= {r} (- {s})))")),
                (Cos, Cos) => laws.push(format!("(=> (= {a} (- {x})) (= {r} {s}))")),
                (Sin, Cos) => laws.push(format!("(=> (= {a} {x}) (= (+ (* {r} {r}) (* {s} {s})) 1.0))")),
                _ => {}
            }
        }
    }
    if !points.is_empty() {
        points.extend(
            [("0.0", "1.0"), ("1.0", "2.0")].map(|(exponent, power)| ("true".into(), exponent.into(), power.into())),
        );
    }
    for (index, (p, x, r)) in points.iter().enumerate() {
        laws.push(format!("(=> {p} (> {r} 0.0))"));
        for (q, y, s) in &points[index..] {
            laws.push(format!("(=> (and {p} {q}) (and (= (< {x} {y}) (< {r} {s})) (= (= {x} {y}) (= {r} {s}))))"));
            laws.extend(
                points
                    .iter()
                    .map(|(o, z, t)| format!("(=> (and {p} {q} {o}) (= (= (+ {x} {y}) {z}) (= (* {r} {s}) {t})))")),
            );
        }
    }
    script.text += &declarations;
    laws.iter().for_each(|law| script.assert(law));
}

/// Says that `result` is `base` to a small power that is a multiple of a quarter.
fn rational_power(base: &str, exponent: f64, result: &str) -> Option<String> {
    let root = [1, 2, 4].into_iter().find(|&root| (exponent * root as f64).fract() == 0.0 && exponent.abs() <= 16.0)?;
    let power = |x: &str, count: usize| format!("(* 1.0 1.0{})", format!(" {x}").repeat(count));
    let (left, right) = (power(result, root), power(base, (exponent.abs() * root as f64) as usize));
    Some(if exponent < 0.0 { format!("(= (* {left} {right}) 1.0)") } else { format!("(= {left} {right})") })
}
