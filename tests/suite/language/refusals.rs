//! What the language refuses, and its limits.

use super::{assert_refused, load, names, try_load};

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
