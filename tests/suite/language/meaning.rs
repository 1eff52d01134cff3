//! What rules, definitions and targets mean once they are loaded.

use super::{assert_refused, load, names, opcodes, source};
use ruleopt::ir::{AluOp, Op, Shape};
use ruleopt::lang::{Arrow, Library, Source};
use std::fs;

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
