//! How the steps of a pipeline choose rules, repeat and end.

use super::{assert_refused, load, opcodes, source};
use ruleopt::engine::RuleWatcher;
use ruleopt::ir::Shader;
use ruleopt::lang::Library;
use ruleopt::pipeline::{Action, Observer, Optimizer, RunError};
use ruleopt::text;

#[test]
fn arrows_and_selectors_choose_the_rules_of_a_step() {
    let library = load(
        "group g { rule neg: ineg(ineg(x)) => x; rule not: inot(inot(x)) => x; }
         group h { rule abs: iabs(iabs(x)) ~> iabs(x); rule not: isign(isign(x)) => isign(x); }",
    );
    let twice = |op: &str| format!("32 %{op}1 = {op} %x\n32 %{op}2 = {op} %{op}1\n");
    let fragment = ["ineg", "inot", "iabs", "isign"].map(twice).concat();
    for (passes, left) in [
        ("rewrite", "iabs iabs isign"),
        ("saturate", "iabs isign"),
        ("saturate(iterations = 0)", "ineg ineg inot inot iabs iabs isign isign"),
        ("saturate(h)", "ineg ineg inot inot iabs isign"),
        ("rewrite(not)", "ineg ineg iabs iabs isign"),
        ("rewrite(-not)", "inot inot iabs iabs isign isign"),
        ("rewrite(g, -g.not, h.not)", "inot inot iabs iabs isign"),
        ("rewrite(-g.not, g)", "iabs iabs isign isign"),
    ] {
        assert_eq!(opcodes(&library, passes, &fragment), left, "{passes}");
    }
}

struct Steps(Vec<String>);

impl RuleWatcher for Steps {}

impl Observer for Steps {
    fn before(&mut self, action: &Action, _: &Shader) -> bool {
        self.0.push(action.to_string().replace("rewrite", ""));
        true
    }
}

#[test]
fn steps_run_as_often_as_the_reference_says() {
    // Each step undoes the last of one pair, so every round has work until all are gone.
    let library = load(
        "group a { rule r: ineg(iabs(x)) => isign(x); } group b { rule r: isign(inot(x)) => ineg(x); }
         group idle { rule r: udiv(x, 1) => x; } pipeline both { rewrite(a); rewrite(b); }",
    );
    let pairs = (0..3).map(|n| format!("32 %m{n} = inot %v{n}\n32 %v{} = iabs %m{n}\n", n + 1)).collect::<String>();
    for (passes, ran) in [
        ("both", "(a) (b)"),
        ("repeat 0 { both }", ""),
        ("repeat 2 { both }", "(a) (b) (a) (b)"),
        ("fixpoint { both }", "(a) (b) (a) (b) (a) (b) (a) (b)"),
        ("repeat 9 { both }", "(a) (b) (a) (b) (a) (b) (a) (b)"),
        ("rewrite(a); if changed { rewrite(b) }", "(a) (b)"),
        ("rewrite(a); rewrite(idle); if changed { rewrite(b) }", "(a) (idle)"),
        ("{ rewrite(a); rewrite(idle) } if changed { rewrite(b) }", "(a) (idle) (b)"),
        ("rewrite(a); none; if changed { rewrite(b) }", "(a)"),
        ("rewrite(idle); rewrite(idle); rewrite(a); rewrite(idle)", "(idle) (a) (idle)"),
    ] {
        // What `--print-pipeline` prints must run in the same way.
        let printed = Optimizer::new(&library, passes).unwrap().to_string();
        for text in [passes, &printed] {
            let (mut shader, mut steps) =
                (text::read(&format!("{pairs}32 %out = ineg %v3")).unwrap(), Steps(Vec::new()));
            Optimizer::new(&library, text).unwrap().run_observed(&mut shader, &mut steps).unwrap();
            assert_eq!(steps.0.join(" "), ran, "{text}");
        }
    }
}

#[test]
fn a_printed_pipeline_parses_again() {
    let odd = source("my-file.rules", "rule \"a b\": isub(x, x) => 0; group if { rule for: ixor(x, x) => 0; }");
    let library = Library::load(&[], &odd).unwrap();
    let own =
        "rewrite(\"my-file\".\"a b\", -if.for); saturate(copy, growth = 2); from_ssa(method = naive); fixpoint {}";
    for passes in library.pipelines.keys().map(String::as_str).chain([own]) {
        let printed = Optimizer::new(&library, passes).unwrap().to_string();
        assert_eq!(Optimizer::new(&library, &printed).unwrap().to_string(), printed);
    }
    assert!(Optimizer::new(&library, "dce; rewrit").err().unwrap().to_string().contains("--passes:1:6"));
}

#[test]
fn rules_that_never_end_are_named() {
    assert_refused(&[
        (
            "rule up: iadd(x, x) => ishl(x, 1);\nrule down: ishl(x, 1) => iadd(x, x);",
            "`my.up` and `my.down` undo each other",
        ),
        ("rule swap: iadd(x, y) => iadd(y, x);", "`my.swap` undoes itself"),
    ]);
    let run = |rules: &str, passes: &str| {
        let (library, mut shader) = (load(rules), text::read("32 %y = iadd %x, %x").unwrap());
        let outcome = Optimizer::new(&library, passes).unwrap().validating(true).run(&mut shader);
        ruleopt::ir::validate(&shader).unwrap();
        outcome
    };
    let apart = "group a { rule up: iadd(x, x) => ishl(x, 1); }\ngroup b { rule down: ishl(x, 1) => iadd(x, x); }";
    let growing = "group a { rule up: iadd(x, y) => iadd(iadd(x, 1), iadd(y, -1)); }";
    let Err(RunError::EndlessRules { rules, .. }) = run(apart, "rewrite") else { panic!("they end") };
    assert_eq!(rules, ["`a.up` (my.rules:1)", "`b.down` (my.rules:2)"]);
    assert!(run(growing, "rewrite").unwrap_err().to_string().contains("`a.up`"));
    let message = run(apart, "fixpoint { rewrite(a); rewrite(b); }").unwrap_err().to_string();
    assert!(["1000 rounds", "`a.up`", "`b.down`"].iter().all(|part| message.contains(part)), "{message}");
    for rules in [apart, growing] {
        run(rules, "fixpoint { saturate(iterations = 100); }").unwrap();
    }
}

#[test]
fn a_long_chain_of_rules_that_would_end_is_no_error() {
    // Each application moves the negation one select down.
    let library = load("rule sink: ineg(bcsel(c, #k, x)) => bcsel(c, ineg(k), ineg(x));");
    let select = |n: u32| format!("32 %k{n} = load_const ({n})\n32 %v{} = bcsel %c{n}, %k{n}, %v{n}\n", n + 1);
    let before = text::read(&format!("{}32 %y = ineg %v150", (0..150).map(select).collect::<String>())).unwrap();
    let mut after = before.clone();
    Optimizer::new(&library, "fixpoint { rewrite; }").unwrap().validating(true).run(&mut after).unwrap();
    crate::support::assert_equivalent(&before, &after, "a long chain");
    let printed = text::print(&after);
    assert!(printed.find("ineg").unwrap() < printed.find("bcsel").unwrap(), "{printed}");
}

#[test]
fn a_rule_that_multiplies_the_code_is_named() {
    let library = load("rule spread: imul(x, iadd(y, z)) => iadd(imul(x, y), imul(x, z));");
    let factor = |n: u32| format!("32 %s{n} = iadd %a{n}, %b{n}\n32 %p{} = imul %p{n}, %s{n}\n", n + 1);
    let mut shader = text::read(&(0..40).map(factor).collect::<String>()).unwrap();
    let error = Optimizer::new(&library, "fixpoint { rewrite; }").unwrap().run(&mut shader).unwrap_err();
    assert!(error.to_string().contains("`my.spread`"), "{error}");
}
