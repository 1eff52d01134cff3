use super::{Desk, assert_has};

/// What `explain` says of a fragment, with these rules alone.
fn explain(rules: &str, code: &str, arguments: &str) -> String {
    Desk::new()
        .with("my.rules", rules)
        .with("in.nir", code)
        .run(&format!("ruleopt explain --rules my.rules {arguments} in.nir"))
}

#[track_caller]
fn line<'t>(text: &'t str, part: &str) -> &'t str {
    text.lines().find(|line| line.contains(part)).unwrap_or_else(|| panic!("no `{part}` in:\n{text}"))
}

#[test]
fn an_instruction_names_its_own_rules_and_no_others() {
    let rules = "/// Twice is a product.
        rule doubling: iadd(x, x) => imul(x, 2);
        rule shift: imul(x, 2) => ishl(x, 1);
        rule cancel: isub(iadd(x, y), y) => x;
        rule idle: ixor(x, x) => 0;";
    let code = "32 %twice = iadd %a, %a\n32 %sum = iadd %b, %c\n32 %back = isub %sum, %c\n32 %out = inot %back\n";
    for passes in ["rewrite", "saturate"] {
        let text = explain(rules, code, &format!("--passes {passes}"));
        assert_has(line(&text, "= inot"), "; operands: my.cancel");
        assert!(!line(&text, "= inot").contains("my.shift") && !text.contains("my.idle"), "{text}");
    }
    let text = explain(rules, code, "--passes rewrite");
    assert_has(line(&text, "= ishl"), "// input %6 > my.doubling > my.shift");
    assert_has(&text, "// my.doubling (my.rules:2) is behind 1 instruction\n//     Twice is a product.\n");
}

#[test]
fn histories_survive_passes_that_copy() {
    let passes = "vars_to_ssa; rewrite(-fuse); dead_cf; scalarize; unroll(growth = 1000); rewrite; dce";
    let text = Desk::new().run(&format!("ruleopt explain --passes '{passes}' examples/shaders/blur.frag.nir"));
    assert!(line(&text, "> scalarize > unroll > fuse.").contains("// input %"), "{text}");
    assert!(ruleopt::text::read(&text).is_ok());
}

#[test]
fn a_miss_names_what_stopped_the_rule() {
    let spread = "rule r: fsub(fmax(x, y), fmin(x, y)) => fabs(fsub(x, y)) needs nnan;";
    let spread_of =
        |low: &str, flags: &str| format!("32 %h = fmax %a, %b\n32 %l = {low}\n32 %d = fsub %h, %l{flags}\n");
    let product = "32 %k = load_const (0x00000006)\n32 %p = imul %a, %k\n";
    let cases = [
        (spread, &*spread_of("fmul %a, %b", ""), "operand 2 of `fsub` is `fmul`, not `fmin`"),
        (spread, &spread_of("fmin %b, %c", ""), "of `fmin` is another value than the earlier"),
        (spread, &spread_of("fmin %b, %a", " // preserve:nan"), "it needs nnan, and the code is marked `preserve:nan`"),
        (spread, product, "no `fsub` reaches it"),
        ("rule r: imul(x, #c) => ishl(x, {log2(c)}) if c > 1 && is_pow2(c);", product, "`is_pow2(c)` does not hold"),
        (
            "rule r: imul(x, 2) => iadd(x, x);",
            product,
            "is another constant than 2\n    imul(v1, 6)\n    in.nir, from input %",
        ),
        ("rule r: imul@16(x, 6) => ishl(imul(x, 3), 1);", product, "has 32 bits, not 16"),
        ("rule r: imul(x, 6) => imad(x, 5, x);", product, "has no `imad`"),
        ("rule r: imul(x, 6) ~> ishl(imul(x, 3), 1);", product, "lost on cost"),
        ("disabled rule r: imul(x, 2) => iadd(x, x);", product, "It is disabled."),
        (
            "rule r: inot(ineg(x)) => iadd(x, -1); rule first: ineg(x) => isub(0, x);",
            "32 %n = ineg %a\n32 %m = inot %n\n",
            "`my.first` rewrote a part of it first",
        ),
        (
            "rule r: isub(x, x) => ixor(x, x); rule best: isub(x, x) => 0;",
            "32 %z = isub %a, %a\n",
            "lost on cost: `my.best` saves as much or more",
        ),
        (spread, &spread_of("fmin %b, %a", ""), "applied 1 time in 1 shader, and is behind 2 instructions"),
    ];
    for (rules, code, reason) in cases {
        assert_has(&explain(rules, code, "--passes 'rewrite; saturate' --rule r --top 1"), reason);
    }
    assert_has(&explain("rule r: imul(x, 2) ~> iadd(x, x);", product, "--passes rewrite --rule r"), "Only `saturate`");
    Desk::new().refuses("ruleopt explain --rule add_zero examples/shaders", "could be ");
}

#[test]
fn the_egraph_marks_what_was_extracted() {
    let rules = r#"rule "a\": imul(x, 2) ~> iadd(x, x);"#;
    let dot = explain(rules, "32 %k = load_const (0x00000002)\n32 %p = imul %a, %k\n", "--passes saturate --dot b0");
    assert_has(line(&dot, "iadd"), r#"iadd\nmy.a\\", style=filled"#);
    assert!(!line(&dot, "imul").contains("filled"), "{dot}");
    Desk::new().refuses("ruleopt explain --dot b99 examples/shaders/sum.comp.nir", "no block b99");
}

#[test]
fn a_rule_that_blows_up_is_named() {
    let rules = "rule regroup: iadd(iadd(x, y), z) ~> iadd(x, iadd(y, z));
        rule twice: inot(inot(x)) => x;
        rule never: ixor(x, x) => 0;";
    let sums: String = (1..12).map(|at| format!("32 %s{at} = iadd %s{}, %a{at}\n", at - 1)).collect();
    let code = sums + "32 %n = inot %b\n32 %m = inot %n\n32 %out = ineg %m\n";
    let passes = "--passes 'rewrite; saturate(iterations = 8, growth = 50)'";
    let text = explain(rules, &code, &format!("{passes} --profile"));
    assert_has(&text, "2 of 3 rules matched in 1 shader.\n`my.regroup` blows up: 100% of all new nodes");
    let rules: serde_json::Value = serde_json::from_str(&explain(rules, &code, &format!("{passes} --json"))).unwrap();
    assert_eq!(["matches", "applied", "uses", "nodes"].map(|field| &rules["my.twice"][field]), [1, 1, 1, 0]);
    assert_eq!(rules["my.never"]["matches"], 0);
}
