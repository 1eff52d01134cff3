//! Loading rules, pipelines and targets: what the language means, what it refuses, and its limits.

use ruleopt::ir::{AluOp, Op, Shape};
use ruleopt::lang::{Arrow, Errors, Library, Source};
use ruleopt::pipeline::{Action, Observer, Optimizer, RunError};
use ruleopt::{engine::RuleWatcher, ir::Shader, text};
use std::fs;

fn source(path: &str, text: &str) -> [Source; 1] {
    [Source::new(path, text.to_owned())]
}

fn try_load(text: &str) -> Result<Library, Errors> {
    let library = Library::load(&source("my.rules", text), &[])?;
    Optimizer::new(&library, "none")?;
    Ok(library)
}

fn load(text: &str) -> Library {
    try_load(text).unwrap()
}

fn names(library: &Library) -> Vec<String> {
    library.rules.items().iter().map(ToString::to_string).collect()
}

/// Each text must give an error with an excerpt, in which all the parts of its message appear.
fn assert_refused(cases: &[(&str, &str)]) {
    for (text, message) in cases {
        let start = &text[..text.floor_char_boundary(200)];
        let Err(errors) = try_load(text) else { panic!("this loads: {start}") };
        let shown = errors.to_string();
        let is_complete = message.split(" ... ").all(|part| shown.contains(part)) && shown.contains("my.rules:");
        assert!(
            is_complete,
            "{start}\nshould give `{message}`, but gives\n{}",
            &shown[..shown.floor_char_boundary(2000)]
        );
    }
}

/// The ALU opcodes that are left of a fragment.
fn opcodes(library: &Library, passes: &str, fragment: &str) -> String {
    let mut shader = text::read(fragment).unwrap();
    Optimizer::new(library, passes).unwrap().validating(true).run(&mut shader).unwrap();
    let ops = shader.bodies().flat_map(|(_, func)| func.values().filter_map(|value| func[value].alu()));
    ops.map(AluOp::name).collect::<Vec<_>>().join(" ")
}

#[test]
fn syntax_errors_say_what_was_expected() {
    assert_refused(&[
        ("rule r: ineg(x) => x", "ends too early ... `;`"),
        ("rule r ineg(x) => x;", "unexpected `ineg` ... expected `:`"),
        ("rule r: ineg(x) -> x;", "unexpected `>`"),
        ("rul r: ineg(x) => x;", "unexpected `rul` ... did you mean `rule`?"),
        ("rule r: ineg(x) => x neds nsz;", "did you mean `needs`?"),
        ("rule r: ineg(x) => x $;", "unexpected `$`"),
        ("rule r: ineg(“x”) => x;", "unexpected `“`"),
        ("group g { rule r: ineg(x) => x;", "ends too early"),
        ("/* and so on", "never closed"),
        ("rule \"r: ineg(x) => x;\n", "unexpected `\"r"),
        ("r\0u\0l\0e\0", "UTF-16"),
    ]);
}

#[test]
fn unknown_names_come_with_a_hint() {
    assert_refused(&[
        ("rule r: iad(x, 0) => x;", "unknown opcode `iad` ... did you mean `iadd`?"),
        ("rule r: ineg(@load_vertex_ib) => 0;", "unknown intrinsic ... did you mean `load_vertex_id`?"),
        ("rule r: ineg(value) => valeu;", "unbound variable `valeu` ... did you mean `value`?"),
        ("rule r: ineg(x) => x if upper(y) < 3;", "unbound variable `y`"),
        ("rule r: fneg(x) => x needs inexct;", "unknown freedom ... did you mean `inexact`?"),
        ("rule r: fneg(x) => x needs NSZ;", "unknown freedom"),
        ("rule r: fneg(x) => x sets exat;", "unknown flag ... did you mean `exact`?"),
        ("rule r: ineg(#c) => c if is_pow(c);", "unknown function or predicate ... did you mean `is_pow2`?"),
        ("rule r: ineg(#c) => c if is_low_mas(c);", "unknown function or predicate ... did you mean `is_low_mask`?"),
        ("pattern twice(x) = iadd(x, x); rule r: twise(x) => x;", "unknown opcode ... did you mean `twice`?"),
        ("target t: scalar_gp {}", "unknown target ... did you mean `scalar_gpu`?"),
        ("target t { per_lane 1: fmull; }", "unknown opcode ... did you mean `fmul`?"),
        ("target t { per_line 1: fmul; }", "did you mean `per_lane`?"),
        ("pipeline p { scalarise; }", "unknown pass or pipeline ... did you mean `scalarize`?"),
        ("pipeline p { rewrite(cpy); }", "unknown group or rule ... did you mean `copy`?"),
        ("pipeline p { rewrite(phi.duplicat); }", "unknown rule ... did you mean `duplicate`?"),
        ("pipeline p { rewrite(phy.duplicate); }", "unknown group ... did you mean `phi`?"),
        ("pipeline p { saturate(iteration = 2); }", "unknown option ... did you mean `iterations`?"),
        ("pipeline p { dce; if change { dce; } }", "did you mean `changed`?"),
    ]);
}

#[test]
fn ill_formed_rules_are_refused() {
    assert_refused(&[
        ("rule r: iadd(x) => x;", "`iadd` takes 2 operands, but has 1"),
        ("rule r: ineg(#c) => {min(c)};", "`min` takes 2 arguments, but has 1"),
        ("pattern p(a, b) = iadd(a, b); rule r: p(x) => x;", "`p` takes 2 arguments ... defined here"),
        ("rule r: x => ineg(x);", "must start with an opcode"),
        ("rule r: ineg(ineg(x)) <=> x;", "must start with an opcode ... from the right side to the left"),
        ("rule r: iadd(x, 1.5) => x;", "this is a float, where an integer is needed"),
        ("rule r: iadd(x, #c) => iadd(x, {sqrt(c)});", "`to_int` converts it"),
        ("rule r: ieq(x, y) => iadd(x, y);", "mismatched types ... a bit size of 1 is a boolean"),
        ("rule r: iadd(x@16, y@32) => x;", "bit size of 32, where 16 is needed"),
        ("rule r: fneg(x@8) => x;", "mismatched types"),
        ("rule r: iadd@8(x, 256) => x;", "mismatched types"),
        ("rule r: iadd(x, 0x10000000000000000) => x;", "does not fit in 64 bits"),
        ("rule r: ineg(x@24) => x;", "a bit size is 1 or 8 or 16 or 32 or 64"),
        ("rule r: ieq(x, x) => ieq(0, 0);", "ambiguous ... `0@32`"),
        ("rule r: ineg(x) => u2u(u2u(x));", "ambiguous"),
        ("rule r: ineg(x) => x if x > 0;", "`x` has no value here ... `#x`"),
        ("rule r: ineg(#c) => c if c + 1;", "an integer, where true or false is needed"),
        ("rule r: iadd(x, #c) => iadd(x, c + 1);", "goes in braces"),
        ("rule r: iadd(x, {1}) => x;", "only be on the side that is built"),
        ("rule r: ineg(x) => m = inot(x);", "only be on the side that is matched"),
        ("rule r: iadd(m = ineg(x), m = inot(x)) => x;", "a term can have one name"),
        ("rule r: m = ineg(x) => inot(inot(m));", "`m` is what the rule replaces"),
        ("rule r: v.x => inot(inot(v.x));", "`v` is what the rule replaces"),
        ("rule r: fdot3(vec2(a, b), v) => a;", "this has 2 lanes, where 3 are needed"),
        ("rule r: fdot2(a, b) => a.z;", "only 2 lanes"),
        ("rule r: ineg(v.xq) => 0;", "a swizzle has"),
        ("rule r: ineg(phi(x ...)) => x;", "a phi can only be the whole left side"),
        ("rule r: phi(x, y) => x;", "any number of sources"),
        ("rule r: phi(x | y ...) => x;", "must be one pattern"),
        ("rule r: vec(x, y) => x;", "write `vec2`"),
        ("rule r: @load_shared(x) => x;", "is not pure"),
        ("rule r: ineg(x) => @load_push_constant(x);", "indices"),
        ("rule r: ineg(x) => x if has(1);", "`has` takes the name"),
        ("for (a, b) in (imin, imax) { rule r: a(x, x) => x; }", "needs 2 values"),
        ("for op in (1, 2) { rule r: op(x, x) => x; }", "must stand for a name"),
        ("for n in (1) { pipeline p {} }", "a `for` can hold only"),
    ]);
}

#[test]
fn ill_formed_pipelines_and_targets_are_refused() {
    assert_refused(&[
        ("pipeline a { b; } pipeline b { a; }", "contains itself"),
        ("pipeline dce {}", "already the name of a pass"),
        ("pipeline p { if changed { dce; } }", "needs a step before it"),
        ("pipeline p { dce(copy); }", "applies no rules"),
        ("pipeline p { none(copy); }", "takes no arguments"),
        ("pipeline p { from_ssa(method = 3); }", "`method` takes"),
        ("target t { per_lane: iadd; }", "takes a price"),
        ("target t { whole 1000001: iadd; }", "takes a price from 0 to 1000000"),
        ("target t { without 1: iadd; }", "takes no price"),
    ]);
}

#[test]
fn a_name_is_defined_once() {
    assert_refused(&[
        ("rule r: isub(x, x) => 0;\nrule r: ixor(x, x) => 0;", "rule `r` is defined twice ... first defined here"),
        ("pipeline p {} pipeline p {}", "pipeline `p` is defined twice"),
        ("target t {} target t {}", "target `t` is defined twice"),
        ("constant k = 1; pattern k = 2;", "definition `k` is defined twice"),
    ]);
    assert_eq!(
        names(&load("group a { rule r: isub(x, x) => 0; } group b { rule r: ixor(x, x) => 0; }")),
        ["a.r", "b.r"]
    );
}

#[test]
fn one_run_reports_every_error_in_order_and_once() {
    let text = "rule a: iad(x, 0) => x;\nrule b: iadd(x 0) => x;\nfor n in (1, 2, 3) { rule c: ishl(x, n) => y; }\n";
    let errors = try_load(text).err().unwrap();
    let messages: Vec<_> = errors.problems().iter().map(|problem| &*problem.message).collect();
    assert_eq!(messages, ["unknown opcode `iad`", "unexpected `0`", "unbound variable `y`"]);
    assert!(errors.to_string().contains("my.rules:2:16"));

    let many: String = (0..100).map(|n| format!("rule r{n}: iad(x, 0) => x;\n")).collect();
    assert!(try_load(&many).err().unwrap().to_string().ends_with("and 70 more errors"));
}

#[test]
fn limits_are_refused_quickly() {
    let nested = |open: &str, inner: &str, close: &str, depth| open.repeat(depth) + inner + &close.repeat(depth);
    let rule = |lhs: String| {
        format!("pattern two(x) = iadd(x, x); pattern deep(x) = {}; rule r: {lhs} => x;", nested("ineg(", "x", ")", 40))
    };
    let doubling: String = (1..40).map(|n| format!("pipeline p{n} {{ p{0}; p{0}; }}\n", n - 1)).collect();
    let chain: String = (1..70).map(|n| format!("pipeline p{n} {{ p{}; }}\n", n - 1)).collect();
    assert_refused(&[
        (&rule(nested("ineg(", "x", ")", 100_000)), "brackets nest more than 64 deep"),
        (&rule(nested("deep(", "x", ")", 3)), "more than 100 levels deep"),
        ("pattern p(x) = ineg(p(x)); rule r: p(x) => x;", "cannot be defined through itself"),
        (&format!("rule r: ineg(#c) => c if {}c > 0;", "-".repeat(490)), "more than 100 levels deep"),
        (&format!("rule r: ineg(#c) => c if {}c > 0;", "-".repeat(4000)), "500 operators"),
        (&"/* ".repeat(200_000), "never closed"),
        (&format!("for n in ({}) {{}}", "1, ".repeat(100_000)), "more than 4096 tokens"),
        (&rule(nested("two(", "x", ")", 8)), "255 terms at most"),
        (&rule(nested("two(", "x", ")", 40)), "more than 2000000 terms"),
        (&nested("for n in (1, 2, 3, 4, 5, 6, 7, 8) {", "", "}", 30), "more than 2000000 terms"),
        ("rule r: u2u(u2u(u2u(u2u(u2u(x))))) => 0;", "more than 256 ways"),
        (&format!("pipeline p0 {{ dce; }} {doubling}"), "over 10000 steps"),
        (&format!("pipeline p {{ {} }}", "{};".repeat(10_001)), "over 10000 steps"),
        (&format!("pipeline p0 {{ dce; }} {chain}"), "over 64 deep"),
        ("pipeline p { repeat 1001 { dce; } }", "from 0 to 1000"),
        ("pipeline p { saturate(iterations = 101); }", "`iterations` takes"),
        ("pipeline p { saturate(growth = 1001); }", "`growth` takes"),
    ]);
    // Just inside them. Neither a size nor a name is a term.
    load(&rule(nested("two(", "x@32", ")", 7)));
    load(&rule(nested("ineg(", "x", ")", 64)));
    load(&format!("pipeline p {{ {} }}", "dce;".repeat(10_000)));
    load(&format!("/* {0} */ // {0}", "* long ".repeat(200_000)));
    load(&"// short\n  \n".repeat(200_000));
}

#[test]
fn files_are_read_as_people_save_them() {
    let plain = "/// Why.\n/// And how.\nrule r: isub(x, x) => 0; // remark\n";
    for text in [plain.into(), plain.replace('\n', "\r\n"), format!("\u{feff}{plain}"), plain.replace(' ', "\u{a0}")] {
        let library = load(&text);
        assert_eq!(library.rules.items()[0].doc.replace('\u{a0}', " "), "Why. And how.");
    }

    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("inner")).unwrap();
    for name in ["b.rules", "inner/c.rules", "a.rules", "notes.txt", ".#a.rules"] {
        fs::write(folder.path().join(name), plain).unwrap();
    }
    let sources = Source::read_all(&[folder.path().into(), folder.path().join("b.rules")]).unwrap();
    assert_eq!(names(&Library::load(&sources, &[]).unwrap()), ["a.r", "b.r", "c.r"]);

    let (large, absent) = (folder.path().join("large.rules"), folder.path().join("absent.rules"));
    fs::File::create(&large).unwrap().set_len((16 << 20) + 1).unwrap();
    let shown = Source::read_all(&[large, absent]).unwrap_err().to_string();
    assert!(shown.contains("16 MB at most") && shown.contains("absent.rules"), "{shown}");
}

#[test]
fn templates_and_conversions_give_one_rule_an_instance() {
    let library = load(
        "for (op, n) in ((ishl, 0), (imul, 1)) { for size in (16, 32) { rule unit: op@size(x, n) => x; } }
         rule twice: iadd(x, x) <=> ishl(x, 1);
         rule flag: feq(b2f(c), 1.0) => c;",
    );
    let units = ["ishl, 0, 16", "ishl, 0, 32", "imul, 1, 16", "imul, 1, 32"].map(|values| format!("my.unit[{values}]"));
    assert_eq!(names(&library)[..4], units);
    assert_eq!(names(&library)[4..], ["my.twice", "my.twice[reversed]", "my.flag[16]", "my.flag[32]", "my.flag[64]"]);
    assert_eq!(library.rules.items()[5].arrow, Arrow::BothWays);
}

#[test]
fn definitions_stand_for_their_bodies() {
    let same = |short: &str, long: &str| {
        let [a, b] = [short, long].map(|text| load(text).rules.items()[0].clone());
        assert_eq!((a.lhs, a.rhs, a.condition), (b.lhs, b.rhs, b.condition), "{short}");
    };
    same("rule r: less(y, x) => x; pattern less(x, y) = iadd(x, ineg(y));", "rule r: iadd(y, ineg(x)) => x;");
    same(
        "constant next(n) = n + 1; predicate big(n) = next(n) * 2 > LIMIT; constant LIMIT = 9;
         rule r: ineg(#c) => {next(c)} if big(c);",
        "rule r: ineg(#c) => {c + 1} if (c + 1) * 2 > 9;",
    );
    same("pattern first(x) = x.x; rule r: fdot2(v, y) => first(y);", "rule r: fdot2(v, y) => y.x;");
    same("for lane in (y) { rule r: fdot2(v, w) => v.lane; }", "rule r: fdot2(v, w) => v.y;");
}

#[test]
fn a_local_definition_belongs_to_its_file() {
    let base = source("base.rules", "local constant step = 1; rule r: ineg(local) => iadd(inot(local), step);");
    let added = source("added.rules", "constant step = 2; rule r: iadd(x, x) => imul(x, step);");
    let sides = |library: Library| library.rules.items().iter().map(|rule| rule.rhs.clone()).collect::<Vec<_>>();
    let plain = load("rule a: ineg(x) => iadd(inot(x), 1); rule b: iadd(x, x) => imul(x, 2);");
    assert_eq!(sides(Library::load(&base, &added).unwrap()), sides(plain));
    assert_refused(&[
        ("rule r: irem(x, d) => signed_remainder(x, d);", "unknown opcode `signed_remainder`"),
        ("local constant one = 1; local constant one = 1;", "`one` is defined twice"),
    ]);
}

#[test]
fn a_rule_applies_at_the_sizes_where_it_is_well_typed() {
    for (rule, sizes) in [
        ("iadd(x, 0) => x", "8 or 16 or 32 or 64"),
        ("iand(x, x) => x", "1 or 8 or 16 or 32 or 64"),
        ("ball_iequal2(x, x) => true", "1 or 8 or 16 or 32 or 64"),
        ("iand(x, 0xffff) => x", "16 or 32 or 64"),
        ("iadd(x, -129) => x", "16 or 32 or 64"),
        ("ineg(x) => fneg(x)", "16 or 32 or 64"),
        ("ineg(x) => bit_count(x)", "32"),
        ("b2i32(c) => 0", "1"),
        ("b2i32(c@32) => 0", "32"),
    ] {
        let library = load(&format!("rule r: {rule};"));
        let checked = &library.rules.items()[0];
        assert_eq!(checked.sizes[checked.bindings.items()[0].size].to_string(), sizes, "{rule}");
    }
}

#[test]
fn expressions_have_the_values_that_the_reference_gives() {
    let holds = |op: &str, constant: u32, condition: &str| {
        let library = load(&format!("rule r: {op}(x, #c) => x if {condition};"));
        opcodes(&library, "rewrite", &format!("32 %c = load_const ({constant:#010x})\n32 %y = {op} %x, %c")).is_empty()
    };
    let minus_two = 0xffff_fffe;
    assert!(holds("iadd", minus_two, "c == -2 && unsigned(c) == 0xffff_fffe && bits(c) == 32 && abs(c) == 2"));
    assert!(holds("iand", minus_two, "c > 0 && signed(c) == -2 && count_ones(c) == 31 && trailing_zeros(c) == 1"));
    assert!(holds(
        "fmul",
        0x3f00_0000,
        "c == 0.5 && is_pow2(c) && log2(c) == -1 && to_int(c * 5) == 2 && floor(-c) == -1"
    ));
    assert!(holds("iadd", 7, "1 + 2 * c == 15 && c & 3 == 3 && 1 << 2 + 1 == 8 && -c / 2 == -3 && -c % 2 == -1"));
    assert!(holds(
        "iadd",
        7,
        "log2(c) == 2 && min(c, 3) == 3 && max(c, 7.5) == 7.5 && (c > 9 ? 1 : 2) == 2 && ~c == -8"
    ));
    assert!(holds("iadd", 7, "c - 2 - 1 == 4 && 1 | 6 ^ 3 & 6 == 5 && (c == 7 || c == 0 && c == 1)"));
    assert!(holds("iadd", 0, "c == 0 || 1 / c == 0"));
    for without_value in
        ["1 / c", "1 % c", "log2(c)", "trailing_zeros(c)", "1 << c - 1", "1 << c + 128", "to_int(1.0 / c)"]
    {
        assert!(!holds("iadd", 0, &format!("{without_value} == 0 || true")), "{without_value}");
    }
}

#[test]
fn a_condition_prints_as_text_that_parses_again() {
    let library = Library::builtin();
    let rules = library.rules.items().iter().filter(|rule| rule.condition.is_some() && rule.instance.is_empty());
    let mut count = 0;
    for rule in rules.filter(|rule| !library.sources[rule.span.source].text.contains("local pattern")) {
        let (sides, _) = library.text(rule.span).rsplit_once(" if ").unwrap();
        let again = load(&format!("{sides} if {};", rule.condition.as_ref().unwrap().text(&rule.bindings)));
        let [first, second] =
            [rule, &again.rules.items()[0]].map(|it| it.condition.as_ref().unwrap().text(&it.bindings));
        assert_eq!(first, second);
        count += 1;
    }
    assert!(count > 20);
}

const SUB_SELF: &str = "32 %a = iadd %x, %y\n32 %b = isub %a, %y";

#[test]
fn later_layers_replace_earlier_ones() {
    // `--rules` empties the built-in groups, and keeps the pipelines, definitions and target.
    let library = load("rule r: iand(x, #c) => x if is_low_mask(c) && upper(x) <= c;");
    assert_eq!(names(&library), ["my.r"]);
    assert_eq!(library.target, Library::builtin().target);
    assert_eq!(opcodes(&library, "none; rewrite(integer, copy, -phi.duplicate)", SUB_SELF), "iadd isub");

    // A rule in a new file takes part with no other edit.
    let base = source("a.rules", "group g { rule r: isub(iadd(x, y), y) => x; } pipeline p { rewrite; }");
    assert_eq!(opcodes(&Library::load(&base, &[]).unwrap(), "default", SUB_SELF), "");

    for (added, left) in [
        ("group g { disabled rule r: isub(iadd(x, y), y) => x; }", "iadd isub"),
        ("group g { rule r: isub(iadd(x, y), y) => inot(x); }", "inot"),
        ("pipeline p {}", "iadd isub"),
        // It saves as much as the first, and wins the tie.
        ("rule other: isub(iadd(x, y), y) => fneg(x);", "fneg"),
    ] {
        assert_eq!(opcodes(&Library::load(&base, &source("b.rules", added)).unwrap(), "p", SUB_SELF), left, "{added}");
    }
    let with_more = Library::load(&[], &source("b.rules", "rule r: isub(x, x) => 0;")).unwrap();
    assert_eq!(with_more.rules.len(), Library::builtin().rules.len() + 1);
}

#[test]
fn targets_price_opcodes_and_say_which_exist() {
    let library = load(
        "target first {} target t: scalar_gpu { per_lane 3: imul; whole 7: ishl; without: ffma; per_lane 50: other_alu; }",
    );
    let cost = |op, bits, lanes| library.target.cost(Op::Alu(op), Shape::new(bits, lanes));
    assert_eq!([cost(AluOp::Imul, 32, 2), cost(AluOp::Imul, 64, 2), cost(AluOp::Ishl, 64, 4)], [6, 12, 7]);
    assert_eq!([cost(AluOp::Iadd, 32, 1), cost(AluOp::Ffma, 32, 1)], [1, 50]);

    let rules = "rule fuse: iadd(iadd(x, y), z) => iadd3(x, y, z) if !has(no_triples);";
    for driver in ["rewrite", "saturate"] {
        for (lines, left) in [
            ("", "iadd iadd"),
            ("per_lane 1: iadd3;", "iadd3"),
            ("per_lane 1: iadd3; features: no_triples;", "iadd iadd"),
        ] {
            let library = load(&format!("{rules} target t: scalar_gpu {{ {lines} }}"));
            assert_eq!(
                opcodes(&library, driver, "32 %a = iadd %x, %y\n32 %b = iadd %a, %z"),
                left,
                "{driver}: {lines}"
            );
        }
    }
}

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
