use super::{Desk, assert_has};
use serde_json::Value;

const FROM_POOR: &str = "ruleopt search --add examples/rules/poor.rules --passes poor examples/shaders";

fn ratio(findings: &Value, pipeline: &str, shaders: &str, measure: &str) -> f64 {
    findings[pipeline][shaders][measure].as_f64().unwrap()
}

#[test]
fn it_mends_a_poor_pipeline_and_the_winner_loads() {
    let desk = Desk::new();
    let findings = desk.json(&format!("{FROM_POOR} --budget 300 -o found.rules --json"));
    assert_eq!(["tried", "training_shaders", "held_out_shaders"].map(|field| &findings[field]), [300, 8, 2]);
    for shaders in ["training", "held_out"] {
        assert!(ratio(&findings, "found", shaders, "cost") < 0.9 * ratio(&findings, "start", shaders, "cost"));
    }
    let front = findings["front"].as_array().unwrap();
    let column = |measure: &str| front.iter().map(|entry| entry["training"][measure].as_f64()).collect::<Vec<_>>();
    assert!(front.len() > 1 && column("work").is_sorted() && column("cost").iter().rev().is_sorted(), "{front:?}");

    assert!(column("work").last().unwrap() <= &Some(3.0));

    // Steps that the search shared give what the whole pipeline gives alone.
    let report = desk.json("ruleopt compare --add found.rules --passes found --validate examples/shaders --json -");
    let cost = |shader: &Value, side: &str| shader["cost"][side].as_f64().unwrap();
    let affected = report["affected"].as_array().unwrap().iter();
    let product: f64 = affected.map(|shader| cost(shader, "after") / cost(shader, "before")).product();
    let claimed =
        ratio(&findings, "found", "training", "cost").powi(8) * ratio(&findings, "found", "held_out", "cost").powi(2);
    assert!((product / claimed - 1.0).abs() < 1e-6, "{product} {claimed}");
}

#[test]
fn a_seed_gives_one_result_on_any_threads_and_after_resuming() {
    let desk = Desk::new();
    let winner =
        |arguments: &str| desk.run(&format!("{FROM_POOR} {arguments} -o found.rules > /dev/null; cat found.rules"));
    let whole = winner("--budget 100 --jobs 1");
    assert_ne!(winner("--budget 100 --seed 2"), whole);
    winner("--budget 50 --journal log");
    desk.run(r#"printf '{"passes":"dce' >> log"#);
    assert_eq!(winner("--budget 100 --journal log --jobs 3"), whole);
    // The header, the torn line, and each pipeline once.
    assert_eq!(desk.read("log").lines().count(), 102);
    desk.refuses(&format!("{FROM_POOR} --journal log --seed 2"), "no journal of a search with these");
}

#[test]
fn the_baselines_run_and_the_ending_is_kept() {
    let desk = Desk::new();
    for strategy in ["greedy", "random"] {
        let findings = desk.json(&format!("{FROM_POOR} --strategy {strategy} --budget 50 --then from_ssa --json"));
        assert!(ratio(&findings, "found", "training", "cost") < ratio(&findings, "start", "training", "cost"));
        assert!(findings["found"]["passes"].as_str().unwrap().ends_with("from_ssa;\n"));
    }
    desk.refuses("ruleopt search examples/shaders/sum.comp.nir", "two shaders or more");
}

#[test]
fn each_objective_improves_its_own_measure() {
    let desk = Desk::new();
    for (objective, measure) in [("pressure", "pressure"), ("cost-time --tradeoff 20", "work")] {
        let findings =
            desk.json(&format!("ruleopt search examples/shaders --budget 70 --json --objective {objective}"));
        assert!(ratio(&findings, "found", "training", measure) < 1.0, "{findings}");
    }
}

#[test]
fn ablation_tells_needed_steps_from_idle_ones() {
    let desk = Desk::new();
    let command = "ruleopt search --ablate --passes 'inline; vars_to_ssa; repeat 2 { rewrite; dce }' examples/shaders";
    let steps = &desk.json(&format!("{command} --json"))["steps"];
    assert_eq!((&steps[0]["step"], &steps[0]["without"]["cost"]), (&"inline;".into(), &1.0.into()));
    assert!(steps[1]["without"]["cost"].as_f64().unwrap() > 1.3);
    assert_has(&desk.run(command), "%      rewrite;\n");
}
