//! The prover. These tests need z3 on the `PATH`, which `tests/run` sees to. `RULEOPT_SOLVER` names another solver.

use crate::opcodes::vectors;
use ruleopt::lang::{Freedoms, Library, Source};
use ruleopt::verify::{
    Evidence, Finding, Solver, broken_laws, disagreements_with_solver, edge_test, prove, special_change,
    test_loaded_rules,
};
use std::assert_matches;
use std::collections::BTreeMap;

fn solver() -> Solver {
    Solver::new(std::env::var_os("RULEOPT_SOLVER").unwrap_or("z3".into()).as_ref())
        .unwrap_or_else(|error| panic!("{error}\n`tests/run` fetches it"))
}

fn library(rule: &str) -> Library {
    Library::load(&[Source::new("mine.rules", format!("rule mine: {rule};"))], &[])
        .unwrap_or_else(|errors| panic!("{errors}"))
}

fn finding(rule: &str) -> Finding {
    let library = library(rule);
    prove(&library, library.rules.handles().next().unwrap(), &solver()).unwrap()
}

#[track_caller]
fn counterexample(rule: &str) -> String {
    match finding(rule) {
        Finding::Refuted(refutation) => match refutation.evidence {
            Evidence::Values(values) => values.to_string(),
            Evidence::Program(description) => description,
        },
        other => panic!("{rule}: {other:?}"),
    }
}

/// Rules of kinds that optimizers have shipped.
const WRONG: [&str; 20] = [
    "ishl(ishl(x, #a), #b) => ishl(x, {a + b})",
    "ishr(ishr(x, #a), #b) => ishr(x, {a + b})",
    "ishl(ushr(x, 4), 4) => iand(x, {0xfffffff0})",
    "imod(x, #d) => ior(x, d) if is_pow2(-d)",
    "fmax(fneg(b2f32(a)), fneg(b2f32(b))) => fneg(b2f32(ior(a, b)))",
    "fmax(fmin(x, 1.0), 0.0) => fsat(x)",
    "fsub(1.0, fsat(x)) => fsat(fsub(1.0, x))",
    "fmin(fabs(x), 1.0) => fsat(fabs(x))",
    "fsat(fadd(1.0, fabs(x))) => 1.0",
    "fsub(x, ffract(x)) => ffloor(x)",
    "fadd(x, 0.0) => x",
    "fmul(x, 0.0) => 0.0 needs nnan",
    "fmul(x, 0.0) => 0.0 needs nsz",
    "fdot2(vec2(x, 0.0), vec2(y, 0.0)) => fmul(x, y)",
    "fmax(x, y) => bcsel(flt(x, y), y, x) needs nnan",
    "fabs(fdot2(a, b)) => fdot2(fabs(a), fabs(b)) needs inexact",
    "flt(0.0, frcp(fadd(fabs(x), 1.0))) => true needs nnan",
    "fabs(root = frsq(x)) => root",
    "bcsel(flt(x, 0.0), a, b) => bcsel(fge(x, 0.0), b, a)",
    "iand(undef, x) => undef",
];

#[test]
fn known_kinds_of_wrong_rule_fail_the_edge_test_and_are_refuted() {
    for rule in WRONG {
        assert!(edge_test(&library(rule).rules.items()[0]).is_some(), "{rule}");
        counterexample(rule);
    }
    assert!(test_loaded_rules(&library(WRONG[0]), None).unwrap_err().to_string().contains("mine.mine"));
}

#[test]
fn a_rule_that_is_wrong_at_one_size_is_refuted() {
    assert!(counterexample("ushr(x, 8) => ushr(ushr(x, 4), 4)").contains("x@8"));
    assert!(counterexample("iand(x, 0xffffffff) => x").contains("x@64"));
}

#[test]
fn a_rule_that_is_wrong_for_one_value_is_refuted() {
    let rule = "ieq(imul@32(x, 0x12345679), 0x0badcafe) => false";
    assert!(edge_test(&library(rule).rules.items()[0]).is_none());
    assert!(counterexample(rule).contains("ieq(imul(x, 305419897), 195939070) = true"));
    counterexample("feq(fadd@32(x, 0.3), 17.5) => false");
    counterexample(
        "fdiv(fmul(x, fsub(y, 17.5)), 2.0) => fdiv(fmul(fsub(y, 17.5), fmul(x, fsub(y, 17.5))), fmul(2.0, fsub(y, 17.5))) needs inexact",
    );
}

#[test]
fn facts_are_only_known_to_be_sound() {
    counterexample("iand(x, #m) => x if lower(x) <= m");
    counterexample("iadd(x, y) => x if bits_read() & ones(y) == 0");
    assert_matches!(finding("iand(x, #m) => x if bits_read() & ~m & ~zeros(x) == 0"), Finding::Proved { .. });
}

#[test]
fn right_rules_are_proved() {
    let exact = [
        "iadd(imul(a, b), imul(a, c)) => imul(a, iadd(b, c))",
        "udiv(x, #d) => ushr(x, {log2(d)}) if is_pow2(d)",
        "fmul(fneg(x), y) => fneg(fmul(x, y))",
        "fmin(fmax(x, 0.0), 1.0) => fsat(x)",
        "bcsel(c, undef, x) => x",
        "ball_iequal2(a, b) => iand(ieq(a.x, b.x), ieq(a.y, b.y))",
    ];
    for rule in exact {
        assert_eq!(finding(rule), Finding::Proved { over_reals: false, unneeded: Freedoms::empty() }, "{rule}");
    }
    for rule in ["fadd(fmul(a, b), fmul(a, c)) => fmul(a, fadd(b, c))", "fmul(fexp2(a), fexp2(b)) => fexp2(fadd(a, b))"]
    {
        assert_eq!(
            finding(&format!("{rule} needs inexact")),
            Finding::Proved { over_reals: true, unneeded: Freedoms::empty() }
        );
    }
}

#[test]
fn what_is_not_proved_is_not_called_so() {
    assert_matches!(
        finding("fmul(fmul(fsin(x), fcos(x)), 2.0) => fsin(fmul(x, 2.0)) needs inexact"),
        Finding::Tested(_)
    );
    assert_matches!(finding("fadd(fadd(a, b), c) => fadd(a, fadd(b, c)) needs contract"), Finding::Tested(_));
}

#[test]
fn missing_and_needless_freedoms_are_named() {
    let Finding::Refuted(refutation) = finding("fmul(x, 0.0) => 0.0") else { panic!("it is wrong") };
    assert_eq!(refutation.repair, Some((Freedoms::NSZ | Freedoms::NNAN, true)));
    assert_eq!(
        finding("fadd(x, 0.0) => x needs nsz, ninf"),
        Finding::Proved { over_reals: false, unneeded: Freedoms::NINF }
    );
}

#[test]
fn a_rule_about_reals_is_told_which_special_values_it_changes() {
    let lacks = |rule: &str| special_change(&library(rule).rules.items()[0]).map(|change| change.lacks);
    assert_eq!(lacks("fsub(x, x) => 0.0 needs inexact"), Some(Freedoms::NNAN));
    assert_eq!(lacks("fneg(fsub(x, y)) => fsub(y, x) needs contract"), Some(Freedoms::NSZ));
    assert_eq!(lacks("fsub(x, x) => 0.0 needs inexact, nnan"), None);
    assert_eq!(lacks("fmul(fmul(x, 0.1), 10.0) => x needs inexact"), None);
    assert_matches!(finding("fsub(x, x) => 0.0 needs inexact"), Finding::Proved { over_reals: true, .. });
}

#[test]
fn the_edge_test_tries_the_limits_of_conversions_and_a_rule_s_own_numbers() {
    let rules =
        ["f2i32(ftrunc(x)) => f2i32(x)", "fpow(fpow(x, #a), #b) => x needs inexact if a == 2.2 && b == 0.454545"];
    for rule in rules {
        let library = library(rule);
        assert!(edge_test(&library.rules.items()[0]).is_some(), "{rule}");
        assert_eq!(test_loaded_rules(&library, None).unwrap().len(), 1, "{rule}");
    }
}

#[test]
fn only_rules_that_passed_the_edge_test_are_remembered() {
    let folder = tempfile::tempdir().unwrap();
    let passes = |last: i32| {
        let rule = |count: i32| {
            format!("rule r{count}: isub(x@32, {count}) => iadd(x, {});\n", if count == 20 { last } else { -count })
        };
        let library =
            Library::load_alone(&[Source::new("mine.rules", (1..=20).map(rule).collect::<String>())]).unwrap();
        test_loaded_rules(&library, Some(folder.path())).is_ok()
    };
    assert_eq!([-20, 20, 20, -20].map(passes), [true, false, false, true]);
    let file = folder.path().join("tested.json");
    let kept: serde_json::Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    assert_eq!(kept["rules"].as_array().unwrap().len(), 20);
    std::fs::write(file, "{\"tester").unwrap();
    assert_eq!([20, -20].map(passes), [false, true]);
}

#[test]
fn a_rule_that_multiplies_out_too_far_is_refused() {
    let sizes = (0..14).fold("0".to_string(), |sum, index| format!("iadd(u2u32(a{index}), {sum})"));
    let names = (0..30).fold("x".to_string(), |half, index| format!("iadd(n{index} = ineg({half}), n{index})"));
    for left in [sizes, names] {
        let library = library(&format!("{left} => 0"));
        assert!(test_loaded_rules(&library, None).unwrap_err().to_string().contains("too large to check"));
    }
}

#[test]
fn a_condition_that_never_holds_is_flagged() {
    assert_eq!(finding("iadd(x, #c) => x if c > 3 && c < 2"), Finding::Vacuous { is_whole_line: true });
    assert_matches!(finding("ieq(x@32, #c) => ieq(c, x) if c * 3 == 0x12345678"), Finding::Proved { .. });
}

#[test]
fn phi_rules_are_checked_on_programs() {
    assert_matches!(finding("phi(x | self ...) => x"), Finding::Checked { applications: 1.. });
    counterexample("phi(c ? a : b) => bcsel(c, b, a)");
}

#[test]
fn answers_are_kept_by_content() {
    let folder = tempfile::tempdir().unwrap();
    let runs = ["umin(umax(x, y), x) => x", "umin(umax(a, b), a) => a"].map(|rule| {
        let (library, solver) = (library(rule), solver().with_cache(folder.path()).unwrap());
        assert_matches!(prove(&library, library.rules.handles().next().unwrap(), &solver), Ok(Finding::Proved { .. }));
        solver.runs()
    });
    assert!(runs[0] > 0 && runs[1] == 0, "{runs:?}");
}

#[test]
fn a_missing_solver_says_how_to_get_one() {
    assert!(Solver::new("no-such-solver".as_ref()).err().unwrap().to_string().contains("pip install z3-solver"));
}

#[test]
fn formulas_mean_what_the_interpreter_computes() {
    let application = |vector: crate::opcodes::Vector| {
        let free_bits = vector.op.free_size(vector.operands.iter().map(|operand| operand.0)).unwrap_or(vector.result.0);
        (vector.op, free_bits, vector.operands.into_iter().map(|operand| operand.1).collect::<Vec<_>>())
    };
    let one_of_each: BTreeMap<_, _> =
        vectors().into_iter().map(application).map(|found| ((found.0, found.1), found)).collect();
    let narrow: Vec<_> = one_of_each.into_values().filter(|(_, _, operands)| operands[0].len() <= 4).collect();
    assert_eq!(disagreements_with_solver(&narrow, &solver()).unwrap(), []);
}

#[test]
fn the_laws_told_to_the_solver_are_true() {
    assert_eq!(broken_laws(150, &solver()).unwrap(), [""; 0]);
}

#[test]
fn every_lane_and_every_undef_counts() {
    counterexample("vec3(v.x, v.y, v.y) => v");
    counterexample("ult(a.y, b.z) => true if upper(a) < lower(b)");
    counterexample("iand(x, 0) => ixor(undef, undef)");
}

#[test]
fn a_condition_that_can_hold_proves_nothing() {
    let features: String = ('a'..='j').map(|name| format!("has({name}) && ")).collect();
    for rule in [
        "fmax(x, #c) => x needs inexact if float_lower(x) == -inf && c * 7.0 == 8641.5".into(),
        format!(
            "iadd(x, y) => x if {features}!has(k) || upper(y) == 0; target t {{ features: a, b, c, d, e, f, g, h, i, j, k; }} rule other: ineg(0) => 0"
        ),
    ] {
        let found = finding(&rule);
        assert_matches!(found, Finding::Refuted(_) | Finding::Tested { .. }, "{rule}");
    }
}
