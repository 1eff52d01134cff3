//! Checks the constant folder against results of Mesa's.
//!
//! `tests/data/vectors.tsv` is a sample. Set `RULEOPT_VECTORS` to the path of a larger file in the same form.

use ruleopt::ir::{AluOp, BaseType, FloatMode};
use ruleopt::semantics::{float_pattern, float_value, fold, smallest_normal};
use std::collections::BTreeMap;

/// One line: an opcode, its result and its operands, each as `bits:hex,hex`.
pub struct Vector {
    pub op: AluOp,
    pub result: (u8, Vec<u64>),
    pub operands: Vec<(u8, Vec<u64>)>,
}

impl Vector {
    fn fold(&self) -> Option<Vec<u64>> {
        let free_bits = self.op.free_size(self.operands.iter().map(|operand| operand.0)).unwrap_or(self.result.0);
        let operands: Vec<_> = self.operands.iter().map(|operand| &operand.1[..]).collect();
        fold(self.op, free_bits, &operands, FloatMode::default()).map(|lanes| lanes.to_vec())
    }

    /// Bit for bit but for NaN payloads, and for transcendentals to within two steps of the size that Mesa works at.
    fn accepts(&self, want: u64, got: u64) -> bool {
        if want == got || self.op.info().result.base != BaseType::Float {
            return want == got;
        }
        let bits = self.result.0;
        let (want, got) = (float_value(want, bits), float_value(got, bits));
        let name = self.op.name();
        let step = if bits == 16 { 1e-3 } else { f64::from(f32::EPSILON) };
        let tolerance = 2.0 * step * if name == "flog2" { want.abs().max(1.0) } else { want.abs() };
        // At 64 bits, Mesa also narrows the exponent, whose error the power magnifies.
        let tolerance = if (name, bits) == ("fexp2", 64) { 32.0 * tolerance } else { tolerance };
        let is_transcendental = ["fexp2", "flog2", "fpow", "fsin", "fcos"].iter().any(|stem| name.starts_with(stem));
        want.is_nan() && got.is_nan() || is_transcendental && (want - got).abs() <= tolerance
    }
}

pub fn vectors() -> Vec<Vector> {
    let path = std::env::var("RULEOPT_VECTORS").unwrap_or("tests/data/vectors.tsv".into());
    let value = |cell: &str| {
        let (bits, lanes) = cell.split_once(':').unwrap();
        (bits.parse().unwrap(), lanes.split(',').map(|lane| u64::from_str_radix(lane, 16).unwrap()).collect())
    };
    let vector = |line: &str| {
        let mut cells = line.split('\t');
        let op = AluOp::from_name(cells.next().unwrap()).unwrap();
        Vector { op, result: value(cells.next().unwrap()), operands: cells.map(value).collect() }
    };
    std::fs::read_to_string(path).unwrap().lines().map(vector).collect()
}

#[test]
fn folding_agrees_with_mesa() {
    let mut wrong = BTreeMap::<_, Vec<_>>::new();
    let mut counts = BTreeMap::<_, (usize, usize)>::new();
    for vector in vectors() {
        let (folded, all) = counts.entry(vector.op).or_default();
        *all += 1;
        let Some(got) = vector.fold() else { continue };
        *folded += 1;
        if !vector.result.1.iter().zip(&got).all(|(&want, &got)| vector.accepts(want, got)) {
            let complaint = format!("{:x?} gave {got:x?}, not {:x?}", vector.operands, vector.result);
            wrong.entry(vector.op).or_default().push(complaint);
        }
    }
    let report: Vec<_> = wrong.iter().map(|(op, all)| format!("{op}, {} times: {}", all.len(), all[0])).collect();
    assert!(report.is_empty(), "{}", report.join("\n"));
    let (folded, all) = counts.values().fold((0, 0), |sum, count| (sum.0 + count.0, sum.1 + count.1));
    println!("{folded} of {all} vectors folded, of {} opcodes", counts.values().filter(|count| count.0 > 0).count());
    assert!(folded * 10 > all * 8);
}

fn fold_floats(op: AluOp, operands: &[f64], mode: u32) -> Option<u64> {
    let patterns: Vec<_> = operands.iter().map(|&operand| [float_pattern(operand, 32)]).collect();
    let operands: Vec<_> = patterns.iter().map(|lanes| &lanes[..]).collect();
    fold(op, 32, &operands, FloatMode(mode)).map(|lanes| lanes[0])
}

#[test]
fn denormals_are_flushed_only_in_that_mode() {
    const FLUSH_32: u32 = 1 << 4;
    let operands = [-smallest_normal(32), 0.5];
    assert_eq!(fold_floats(AluOp::Fmul, &operands, 0), Some(0x8040_0000));
    assert_eq!(fold_floats(AluOp::Fmul, &operands, FLUSH_32), Some(0x8000_0000));
    assert_eq!(fold_floats(AluOp::Feq, &[smallest_normal(32) / 2.0, 0.0], FLUSH_32), Some(1));
}

#[test]
fn only_exact_results_fold_when_rounding_toward_zero() {
    const TOWARD_ZERO_32: u32 = 1 << 10;
    assert_eq!(fold_floats(AluOp::Fadd, &[1.0, 2.0], TOWARD_ZERO_32), Some(float_pattern(3.0, 32)));
    assert_eq!(fold_floats(AluOp::Fadd, &[1.0, -1e-30], TOWARD_ZERO_32), None);
    assert_eq!(fold_floats(AluOp::Fmul, &[0.1, 0.1], TOWARD_ZERO_32), None);
}

#[test]
fn undefined_results_do_not_fold() {
    assert_eq!(fold_floats(AluOp::F2u32, &[-1.0], 0), None);
    assert_eq!(fold_floats(AluOp::F2i32, &[2147483648.0], 0), None);
    assert_eq!(fold(AluOp::UbitfieldExtract, 32, &[&[1], &[30], &[3]], FloatMode::default()), None);
}

#[test]
fn a_double_is_rounded_to_half_precision_once() {
    let just_above_a_tie = 1.0 + 0.5f64.powi(11) + 0.5f64.powi(40);
    assert_eq!(float_pattern(just_above_a_tie, 16), 0x3C01);
}
