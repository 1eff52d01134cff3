//! Floats as points on a line, for rules that only compare, clamp and negate them.
//!
//! A float becomes a real number in the same order: NaN is 0, and any other is one more than the bits of its magnitude
//! as a double, with its sign. That has room for every float of every size and for more, so what holds here holds for
//! floats. A solver then reasons about inequalities, and not about the circuits of comparators.

use super::script::Script;

pub fn constant(value: f64) -> String {
    let size = if value.is_nan() { 0 } else { value.abs().to_bits() + 1 };
    if value.is_sign_negative() { format!("(- {size}.0)") } else { format!("{size}.0") }
}

/// Puts functions on these numbers in place of SMT-LIB's on floats.
pub fn translate(script: &mut Script) {
    let infinity = constant(f64::INFINITY);
    let definitions = format!(
        "(define-fun o.neg ((a Real)) Real (- a))
(define-fun o.abs ((a Real)) Real (ite (< a 0.0) (- a) a))
(define-fun o.isNaN ((a Real)) Bool (= a 0.0))
(define-fun o.isZero ((a Real)) Bool (or (= a 1.0) (= a (- 1.0))))
(define-fun o.isInfinite ((a Real)) Bool (or (= a {infinity}) (= a (- {infinity}))))
(define-fun o.isNegative ((a Real)) Bool (< a 0.0))
(define-fun o.isPositive ((a Real)) Bool (> a 0.0))
(define-fun o.isFloat ((a Real)) Bool (or (= a 0.0) (<= 1.0 a {infinity}) (<= (- {infinity}) a (- 1.0))))
(define-fun o.eq ((a Real) (b Real)) Bool (or (and (o.isZero a) (o.isZero b)) (and (= a b) (not (o.isNaN a)))))
(define-fun o.leq ((a Real) (b Real)) Bool (or (o.eq a b) (and (< a b) (not (o.isNaN a)) (not (o.isNaN b)))))
(define-fun o.lt ((a Real) (b Real)) Bool (and (o.leq a b) (not (o.eq a b))))
(define-fun o.geq ((a Real) (b Real)) Bool (o.leq b a))
(define-fun o.gt ((a Real) (b Real)) Bool (o.lt b a))
"
    );
    script.text = definitions + &script.text.replace("(fp.", "(o.");
}
