//! The control-flow passes keep what a shader does, in any order.

use crate::support::{assert_equivalent, case, optimized, stores};
use crate::tangled;
use ruleopt::ir::{Cfg, Op, Shader};
use ruleopt::text;
use ruleopt::verify::{Verdict, equiv};
use std::assert_matches;
use std::{fs, path::Path};

const PIPELINES: [&str; 4] = ["none", "default", "unrolled", "unroll(growth = 1000); default"];

fn loop_count(shader: &Shader) -> usize {
    shader.bodies().map(|(_, func)| Cfg::new(func).loops(func).count()).sum()
}

#[test]
fn any_order_of_passes_keeps_tangled_programs_right() {
    for seed in 0..250 {
        let (before, passes) = (text::read(&tangled::program(seed)).unwrap(), tangled::pipeline(seed));
        let verdict = equiv(&before, &optimized(&before, &passes));
        assert_matches!(verdict, Verdict::Agree { .. }, "seed {seed}, `{passes}`: {verdict}");
    }
}

#[test]
fn the_passes_settle_together() {
    let all = "unroll; gcm; merge_ifs; merge_arms; flatten; simplify_loops; schedule; rewrite; dead_cf";
    for seed in 0..40 {
        let before = text::read(&tangled::program(seed)).unwrap();
        let after = optimized(&before, &format!("inline; vars_to_ssa; fixpoint {{ {all}; }}"));
        assert_equivalent(&before, &after, &format!("seed {seed}"));
    }
}

#[test]
fn every_case_behaves_alike_under_whole_pipelines() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/control_flow");
    for entry in fs::read_dir(folder).unwrap() {
        let Some(name) = entry.unwrap().file_name().to_str().unwrap().strip_suffix(".nir").map(String::from) else {
            continue;
        };
        let before = case(&format!("control_flow/{name}"));
        for passes in PIPELINES {
            assert_equivalent(&before, &optimized(&before, passes), &format!("{name} under `{passes}`"));
        }
    }
}

#[test]
fn results_are_the_ones_worked_out() {
    let expected: [(&str, &[u32]); 9] = [
        ("constant_chain", &[6]),
        ("first_trip_selects", &[4, 3]),
        ("flatten_keeps_swizzles", &[2, 1]),
        ("inline", &[7]),
        ("loop_value_used_without_a_phi", &[1]),
        ("masked_undef", &[0]),
        ("rotate", &[5]),
        ("rotating_phis", &[4, 1, 2, 3]),
        ("unroll_when_it_folds", &[10]),
    ];
    for (name, lanes) in expected {
        for passes in &PIPELINES[1..] {
            assert!(
                stores(&optimized(&case(&format!("control_flow/{name}")), passes), "result", lanes),
                "{name}: {passes}"
            );
        }
    }
}

#[test]
fn rotating_phis_unroll_alike_before_and_after_copy_propagation() {
    let shader = case("control_flow/rotating_phis");
    for passes in ["unroll; rewrite; dce", "rewrite; dce; unroll; rewrite; dce"] {
        let unrolled = optimized(&shader, passes);
        assert_eq!(loop_count(&unrolled), 0, "{passes}");
        assert!(stores(&unrolled, "result", &[4, 1, 2, 3]), "{passes}");
    }
}

#[test]
fn a_waiting_loop_survives_every_pipeline() {
    for passes in PIPELINES {
        assert_eq!(loop_count(&optimized(&case("control_flow/waiting_loop"), passes)), 1, "{passes}");
    }
}

#[test]
fn inlining_leaves_one_function_without_calls() {
    for seed in 0..40 {
        let shader = optimized(&text::read(&tangled::program(seed)).unwrap(), "inline");
        let [main] = shader.functions.items() else { panic!("seed {seed}: more than one function is left") };
        assert!(main.values().all(|value| !matches!(main[value].op, Op::Call(_))), "seed {seed}");
    }
}

#[test]
fn recursion_and_calls_without_a_body_stay() {
    let source = "decl_function outside ()\ndecl_function again ()\ndecl_function main () (entrypoint)
        impl again {\ncall again\n}\nimpl main {\ncall outside\ncall again\n}";
    let shader = text::read(source).unwrap();
    assert_eq!(text::print(&optimized(&shader, "inline")), text::print(&shader));
}
