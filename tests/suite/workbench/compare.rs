use super::{Desk, assert_has};
use ruleopt::lab::compare::{Change, Interval, Summary, Verdict};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

const SPREAD: &str = "--add examples/rules/spread.rules";

fn summary(pairs: &[(u64, u64)]) -> Summary {
    Summary::new(&pairs.iter().map(|&(before, after)| Change { before, after }).collect::<Vec<_>>())
}

#[test]
fn a_peephole_helps_the_shaders_that_have_its_pattern() {
    let text = Desk::new().run(&format!("ruleopt compare {SPREAD} examples/shaders"));
    for part in [
        "total cost in shared programs: ",
        "helped: 3\nHURT: 0\nhelped stats (abs) min: 2 max: 4 x̄: 2.67 x̃: 2\n",
        "95% mean confidence interval for cost value: -5.54 0.20\n",
        "most helped in cost:\n  examples/shaders/outline.frag.nir: ",
        "spread.max_minus_min: applied 4 times in 3 shaders",
        "shared programs: 10\n",
    ] {
        assert_has(&text, part);
    }
}

#[test]
fn intervals_follow_students_t() {
    // A sample whose standard error is 1, and the published quantile for its size.
    for (size, quantile) in [(2, 12.7062), (6, 2.5706), (8, 2.3646), (30, 2.0452), (1000, 1.9623)] {
        let sample: Vec<_> = (0..size).map(|at| f64::from(at % 2 * 2 - 1) * f64::from(size - 1).sqrt()).collect();
        let interval = Interval::of_mean(&sample).unwrap();
        assert!((interval.high - quantile).abs() < 1e-3 && (interval.low + quantile).abs() < 1e-3, "{interval:?}");
    }
}

#[test]
fn verdicts_need_both_intervals() {
    let cases: [(&[_], _); 6] = [
        (&[(5, 5)], Verdict::Unchanged),
        (&[(5, 5), (9, 8)], Verdict::TooFewAffected),
        (&[(100, 90), (100, 91), (100, 89)], Verdict::Helped),
        (&[(0, 1), (0, 1)], Verdict::Hurt),
        (&[(100, 90), (100, 111)], Verdict::ValueIncludesZero),
        (&[(10, 1), (1000, 990), (1000, 991)], Verdict::PercentIncludesZero),
    ];
    cases.into_iter().for_each(|(pairs, verdict)| assert_eq!(summary(pairs).verdict, verdict, "{pairs:?}"));
    let mixed = summary(&[(10, 8), (7, 7), (20, 21)]);
    assert_eq!(
        (mixed.total.to_string(), mixed.affected.to_string()),
        ("37 -> 36 (-2.70%)".into(), "30 -> 29 (-3.33%)".into())
    );
    assert_eq!((mixed.helped.count, mixed.hurt.count), (1, 1));
}

#[test]
fn results_on_disk_give_the_same_figures() {
    let desk = Desk::new();
    desk.run(&format!("ruleopt examples/shaders -o a; ruleopt {SPREAD} examples/shaders -o b"));
    let direct = desk.json(&format!("ruleopt compare {SPREAD} examples/shaders --json -"));
    assert_eq!(desk.json("ruleopt compare --results a b --json -")["measures"], direct["measures"]);
    let text = desk.run("rm a/blur.frag.nir b/sum.comp.nir; ruleopt compare --results a b");
    assert_has(
        &text,
        "lost:\n  sum.comp.nir\n\ngained:\n  blur.frag.nir\n\nshared programs: 8\nLOST:   1\nGAINED: 1\n",
    );
}

#[test]
fn each_side_is_priced_by_its_own_target() {
    let desk = Desk::new();
    let hurt = desk.json("ruleopt compare --add examples/rules/small_gpu.rules examples/shaders --json -");
    assert!(hurt["measures"]["cost"]["hurt"]["count"].as_u64().unwrap() > 5);
    let helped = desk.json("ruleopt compare --base-add examples/rules/small_gpu.rules examples/shaders --json -");
    assert_eq!(helped["measures"]["cost"]["total"]["before"], hurt["measures"]["cost"]["total"]["after"]);
}

#[test]
fn shards_merge_into_the_same_report() {
    let desk = Desk::new();
    desk.run(&format!(
        "for k in 1 2 3; do
            ruleopt compare {SPREAD} examples/shaders --shard $k/3 --stats compared$k.jsonl
            ruleopt examples/shaders -o out --shard $k/3 --stats optimized$k.jsonl
        done"
    ));
    let whole = desk.run(&format!("ruleopt compare {SPREAD} examples/shaders"));
    assert_eq!(desk.run("ruleopt compare --merge compared3.jsonl compared1.jsonl compared2.jsonl"), whole);
    let against_input = desk.run("ruleopt compare --base-passes none examples/shaders");
    assert_eq!(desk.run("cat optimized*.jsonl | ruleopt compare --merge -"), against_input);
    desk.refuses("ruleopt compare --merge compared1.jsonl compared1.jsonl", "comes twice");
    desk.refuses("ruleopt compare --merge examples/shaders/sum.comp.nir", "line 1");
}

#[test]
fn names_stay_text_in_the_page() {
    let desk = Desk::new();
    desk.run(
        r#"sed 's/max_minus_min/"<script>"/' examples/rules/spread.rules > my.rules
        sed 's/colour/<script>/g' examples/shaders/outline.frag.nir > '<script>.nir'
        ruleopt compare --add my.rules --base-passes none '<script>.nir' --html page.html"#,
    );
    let page = desk.read("page.html");
    assert_eq!(page.matches("<script>").count(), 1);
    for part in ["my.&lt;script&gt;", "&lt;script&gt;.nir", "<rect class=\"helped\"", "<tr class=\"changed\">"] {
        assert_has(&page, part);
    }
}

#[test]
fn bad_input_is_reported_and_nothing_is_overwritten() {
    let desk = Desk::new().with("bad.nir", "32 %0 = iadd %1\n");
    let [report, errors] = desk.expect(2, "ruleopt compare bad.nir examples/shaders");
    assert_has(&report, "shared programs: 10\n");
    assert_has(&errors, "bad.nir");
    desk.refuses("ruleopt compare bad.nir --html bad.nir", "would replace an input");
    desk.refuses("ruleopt compare --results examples", "two folders");
}

#[test]
fn watching_runs_again_after_a_save_and_outlives_a_mistake() {
    let desk = Desk::new().with("my.rules", "");
    let script = "exec ruleopt compare --add my.rules examples/shaders --watch 2>&1";
    let mut child = desk.shell(script).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut report = || lines.by_ref().take_while(|line| !line.starts_with("Watching")).collect::<String>();
    let first = report();
    desk.run("echo 'rule broken' > new; mv new my.rules");
    let second = report();
    desk.run("cp examples/rules/spread.rules new; mv new my.rules");
    let third = report();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(first.contains("helped: 0") && !first.contains("helped: 3"), "{first}");
    assert_has(&second, "error");
    assert_has(&third, "helped: 3");
}
