//! `--check`, `reduce` and `test`.

use ruleopt::ir::{AluOp, Changed, Function, Op, Shader};
use ruleopt::lang::{Library, Source};
use ruleopt::passes::{Pass, Run};
use ruleopt::pipeline::{Optimizer, Step, Work};
use ruleopt::text;
use ruleopt::verify::{Checked, Culprit, Recipe, Tester, check, generate, is_miscompiled, reduce, size};
use std::convert::Infallible;

fn with_rules(text: &str) -> Library {
    Library::load(&[], &[Source::new("mine.rules", text.to_string())]).unwrap_or_else(|errors| panic!("{errors}"))
}

const WRONG_RULE: &str = "rule planted: isub(x, y) => ixor(x, y);";

/// The first generated shader of a size that a pipeline breaks.
fn victim(optimizer: &Optimizer, instructions: usize) -> Shader {
    let mut shaders = (0..20).map(|seed| generate(seed, &Recipe { instructions, ..Recipe::default() }));
    shaders.find(|shader| is_miscompiled(optimizer, shader)).unwrap()
}

fn culprit(optimizer: &Optimizer) -> Box<Culprit> {
    let before = victim(optimizer, 300);
    let mut after = before.clone();
    optimizer.run(&mut after).unwrap();
    let Checked::Broken(culprit) = check(optimizer, &before, &after) else { panic!("the shader is broken") };
    culprit
}

#[test]
fn a_planted_rule_is_named() {
    let library = with_rules(WRONG_RULE);
    let description = culprit(&Optimizer::new(&library, "default").unwrap()).describe(&library);
    assert!(description.starts_with("the rule `mine.planted` (mine.rules:1), in application"), "{description}");
}

#[test]
fn a_planted_pass_is_named() {
    fn confuse(func: &mut Function) -> Changed {
        for value in func.values().filter(|&value| func[value].alu() == Some(AluOp::Isub)).collect::<Vec<_>>() {
            func[value].op = Op::Alu(AluOp::Iadd);
        }
        Changed::Instructions
    }
    static PLANTED: Pass =
        Pass { name: "planted", summary: "", options: &[], run: Run::Function(|func, _, _| confuse(func)) };
    let library = Library::builtin();
    let mut optimizer = Optimizer::new(&library, "vars_to_ssa; rewrite; scalarize; dce").unwrap();
    let Step::Action(action) = &mut optimizer.steps[2] else { panic!("the third step is a pass") };
    (action.work, action.text) = (Work::Pass(&PLANTED), "planted".into());
    let culprit = culprit(&optimizer);
    assert_eq!((&*culprit.step, culprit.position, culprit.application), ("planted", 3, None));
}

#[test]
fn a_miscompile_is_reduced_to_a_few_instructions() {
    let library = with_rules(WRONG_RULE);
    let optimizer = Optimizer::new(&library, "vars_to_ssa; rewrite; dce").unwrap();
    let large = victim(&optimizer, 1000);
    let small = reduce(&large, |shader| Ok::<_, Infallible>(is_miscompiled(&optimizer, shader))).unwrap();
    assert!(size(&large) >= 1000 && size(&small) < 30, "{}", text::print(&small));
    assert!(is_miscompiled(&optimizer, &text::read(&text::print(&small)).unwrap()));
}

#[test]
fn the_built_in_examples_pass() {
    let library = Library::builtin();
    let mut tester = Tester::new(&library).unwrap();
    let failures =
        library.examples.iter().filter_map(|example| Some((example.rule.span, tester.run_example(example).err()?)));
    let failures: Vec<_> =
        failures.map(|(span, problem)| format!("{}: {}", library.place(span), problem.message)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn failing_examples_and_idle_or_redundant_rules_are_found() {
    let text = "rule cancel: isub(iadd(x, y), y) => x;
                rule special: isub(iadd(x, 1), 1) => x;
                rule idle: inot(inot(x)) => x;
                example: isub(iadd(b, a), b) => a;
                example: isub(iadd(a, b), b) => b;
                example: isub(iadd(a, b), b) stays;";
    let library = Library::load(&[Source::new("mine.rules", text)], &[]).unwrap();
    let mut tester = Tester::new(&library).unwrap();
    let outcomes: Vec<_> = library
        .examples
        .iter()
        .map(|example| tester.run_example(example).err().map(|problem| problem.message))
        .collect();
    assert_eq!(
        outcomes,
        [None, Some("this becomes `a`, not `b`".into()), Some("this does not stay: it becomes `a`".into())]
    );
    let names = |ids: Vec<_>| ids.into_iter().map(|id| &*library.rules[id].name).collect::<Vec<_>>();
    assert_eq!(names(tester.fired.unfired(&library)), ["special", "idle"]);
    assert_eq!(names(tester.redundant(|_| true).unwrap().into_iter().map(|(id, _)| id).collect()), ["special"]);
}
