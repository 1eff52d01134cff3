//! Import from and export to Mesa, on a stand-in for its source. These tests need `python3`.

use ruleopt::lab::mesa::{Checkout, Imported, export, import};
use ruleopt::lang::{Library, Source};
use ruleopt::verify::test_loaded_rules;
use std::fs;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

/// Like Mesa's, it needs Mako as soon as it is imported.
const NIR_ALGEBRAIC: &str = "
import enum, mako.template
TEMPLATE = mako.template.Template('')
TestStatus = enum.Enum('TestStatus', 'PASS XFAIL')
class AlgebraicPass:
    def __init__(self, name, transforms, build_tests=False):
        raise SystemExit('no C is to be made')
";

/// A source tree whose main list has these entries, and whose late list has one.
fn tree(entries: &str) -> TempDir {
    let script = format!(
        "import argparse, nir_algebraic\n\
         from nir_algebraic import TestStatus\n\
         a, b, c = 'abc'\n\
         optimizations = [\n{entries}\n]\n\
         late = [(('iadd', a, ('ineg', b)), ('isub', a, b))]\n\
         parser = argparse.ArgumentParser()\n\
         parser.add_argument('--out', required=True)\n\
         passes = [nir_algebraic.AlgebraicPass('nir_opt_algebraic', optimizations, build_tests=False),\n\
                   nir_algebraic.AlgebraicPass('nir_opt_algebraic_late', late)]\n\
         print('this is no part of the result')\n\
         with open(parser.parse_args().out, 'w') as out:\n    out.write(''.join(p.render() for p in passes))\n"
    );
    let root = TempDir::new().unwrap();
    let folder = root.path().join("src/compiler/nir");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("nir_algebraic.py"), NIR_ALGEBRAIC).unwrap();
    fs::write(folder.join("nir_opt_algebraic.py"), script).unwrap();
    fs::write(root.path().join("VERSION"), "26.1.0\n").unwrap();
    root
}

fn imported(entries: &str) -> Imported {
    import(&Checkout::read(tree(entries).path(), "python3".as_ref()).unwrap()).unwrap()
}

/// The lines of the main group.
fn lines(imported: &Imported) -> Vec<&str> {
    let group = imported.text.lines().skip_while(|line| *line != "group mesa {").skip(1);
    group.take_while(|line| *line != "}").map(str::trim).collect()
}

fn library(rules: &str) -> Library {
    Library::load(&[Source::new("my.rules", rules.to_owned())], &[]).unwrap()
}

fn entries(exported: &str) -> Vec<&str> {
    exported.lines().map(str::trim).filter(|line| !line.starts_with('#')).map(|it| it.trim_end_matches(',')).collect()
}

fn assert_imports(pairs: &[(&str, &str)]) {
    let imported = imported(&pairs.iter().map(|(entry, _)| format!("{entry},\n")).collect::<String>());
    let rules = lines(&imported).into_iter().map(|line| line.split_once(": ").unwrap().1.split(';').next().unwrap());
    assert_eq!(rules.collect::<Vec<_>>(), pairs.iter().map(|(_, rule)| *rule).collect::<Vec<_>>());
}

/// Each of these is what the other becomes.
const ALIKE: &[(&str, &str)] = &[
    ("(('isub', ('iadd', 'x', 'y'), 'y'), 'x')", "isub(iadd(x, y), y) => x"),
    ("(('iand@32', 'x', 0xffff), ('extract_u16', 'x', 0))", "iand@32(x, 0xffff) => extract_u16(x, 0)"),
    ("(('ult', 'x', 0), False)", "ult(x, 0) => false"),
    ("(('fmin', 'x', float('-inf')), float('-inf'))", "fmin(x, -inf) => -inf"),
    ("(('fsub(nsz)', 'x', -0.0), ('fcanonicalize', 'x'))", "fsub(x, -0.0) => x  needs nsz"),
    (
        "(('~fsub(nnan)', ('fadd(nnan)', 'x', 'y'), 'x'), ('fcanonicalize', 'y'))",
        "fsub(fadd(x, y), x) => y  needs inexact, nnan",
    ),
    (
        "(('fsub(contract)', ('fmul', 'x', 'y'), 'z'), ('ffma', 'x', 'y', ('fneg', 'z')))",
        "fsub(fmul(x, y), z) => ffma(x, y, fneg(z))  needs contract",
    ),
    (
        "(('fisfinite', 'x'), ('!flt(preserve_nan_inf)', ('!fabs(preserve_nan_inf)', 'x'), float('inf')))",
        "fisfinite(x) => flt(fabs(x), inf)  sets exact, inf, nan",
    ),
    (
        "(('ineg', ('isub(is_used_once)', 'x', 'y')), ('isub', 'y', 'x'))",
        "ineg(t1 = isub(x, y)) => isub(y, x)  if used_once(t1)",
    ),
    (
        "(('umod', 'x', '#c(is_pos_power_of_two)'), ('iand', 'x', ('iadd', 'c', -1)), '!options->lower_bitops')",
        "umod(x, #c) => iand(x, iadd(c, -1))  if !has(lower_bitops) && is_pow2(unsigned(c))",
    ),
    (
        "(('iabs', 'x'), ('imax', ('ineg', 'x'), 'x'), 'options->one || (options->lower_int64_options & nir_lower_iabs64)')",
        "iabs(x) => imax(ineg(x), x)  if has(one) || has(lower_int64_iabs64)",
    ),
    ("(('ine', ('b2i32', 'c@1'), 0), 'c')", "ine(b2i32(c@1), 0) => c"),
    ("(('fdot2', 'v', -1.0), ('fsub', ('fneg', 'v.y'), 'v.x'))", "fdot2(v, -1.0) => fsub(fneg(v.y), v.x)"),
    ("(('u2u8', ('unpack_32_2x16.x', 'x')), ('u2u8', 'x'))", "u2u8(unpack_32_2x16(x).x) => u2u8(x)"),
];

#[test]
fn entries_and_rules_become_each_other() {
    assert_imports(ALIKE);
    let rules: String = ALIKE.iter().zip(0..).map(|((_, rule), n)| format!("rule r{n}: {rule};\n")).collect();
    let exported = export(&library(&rules));
    assert_eq!(entries(&exported.text), ALIKE.iter().map(|(entry, _)| *entry).collect::<Vec<_>>());
}

#[test]
fn numbers_are_bits_to_mesa() {
    assert_imports(&[
        ("(('fmul', 'a@32', 0x40000000), ('fadd', a, a))", "fmul(a@32, 2.0) => fadd(a, a)"),
        ("(('flt', ('fabs', a), 0), False)", "flt(fabs(a), 0.0) => false"),
        ("(('ior', ('b2f32', a), 1.0), 1.0)", "ior(b2f32(a), 0x3f800000) => 0x3f800000"),
        ("(('iadd', 'a@8', 0x300), a)", "iadd(a@8, 0) => a"),
        ("(('ior', a, -1), 0xffffffffffffffff)", "ior(a, -1) => {0xffffffffffffffff}"),
        (
            "(('ior', ('ior', a, 0x100), 0x100), ('ior', a, 0x100))",
            "ior(ior(a, #k1), #k2) => ior(a, {0x100})  \
             if (unsigned(k1) - 0x100) % (1 << bits(k1)) == 0 && (unsigned(k2) - 0x100) % (1 << bits(k2)) == 0",
        ),
        // No float of 16 or 32 bits equals this double.
        ("(('flt', 0.1, ('fneg', ('fabs', a))), False)", "flt(#k1, fneg(fabs(a))) => false  if float(k1) == 0.1"),
    ]);
}

#[test]
fn gates_become_features() {
    let gated = |gate: &str| format!("(('isub', a, a), 0, '{gate}')");
    assert_imports(&[
        (&gated("!false"), "isub(a, a) => 0"),
        (&gated("options->p && (!options->q ||   options->r)"), "isub(a, a) => 0  if has(p) && (!has(q) || has(r))"),
        (
            &gated("(options->lower_int64_options & (nir_lower_p | nir_lower_q)) != 0"),
            "isub(a, a) => 0  if has(lower_int64_p) || has(lower_int64_q)",
        ),
        (
            &gated("(options->lower_doubles_options & (nir_lower_p | nir_lower_q)) == nir_lower_q"),
            "isub(a, a) => 0  if !has(lower_doubles_p) && has(lower_doubles_q)",
        ),
        (
            "(('fcanonicalize', 'a@32'), a, '!nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, 32)')",
            "fcanonicalize(a@32) => a",
        ),
        ("(('isub', 'in', 'inf'), ('iadd', ('ineg', 'inf'), 'in'))", "isub(in_, inf_) => iadd(ineg(inf_), in_)"),
        ("(('ishl', a, ('unpack_64_2x32', 0)), a)", "ishl(a, unpack_64_2x32(0)) => a"),
    ]);
}

#[test]
fn every_condition_comes_back_as_itself() {
    let ranges = "lt_zero not_positive gt_zero not_negative not_zero zero_to_one gt_0_and_lt_1 le_pos_one ge_pos_one";
    let floats = ranges.split(' ').flat_map(|range| [format!("is_{range}"), format!("is_a_number_{range}")]);
    let floats = floats.chain("is_a_number is_integral is_finite is_finite_not_zero".split(' ').map(String::from));
    let constants = "is_pos_power_of_two is_neg_power_of_two is_odd is_bitcount2 is_ult_32 is_ult_0xfffc07fc \
        is_first_5_bits_uge_2 is_5lsb_not_zero is_not_uint_zero is_not_uint_max is_upper_half_zero is_lower_half_zero \
        is_upper_half_negative_one is_lower_half_negative_one is_const_bitmask is_const_bfm is_not_const_zero \
        is_16_bits is_2x_16_bits is_neg2x_16_bits";
    let mut all: Vec<_> = floats.map(|name| format!("(('flt', 'a({name})', 'a'), False)")).collect();
    all.extend(constants.split(' ').map(|name| format!("(('isub@32', '#a({name})', '#a'), 0)")));
    all.extend(["is_not_const", "is_unsigned_multiple_of_8"].map(|name| format!("(('isub', 'a({name})', 'a'), 0)")));
    all.extend([8, 16].map(|bits| format!("(('isub(only_lower_{bits}_bits_used)', 'a', 'a'), 0)")));
    all.push("(('flt', '#a(is_nan)', 'b'), False)".into());
    let text = imported(&all.join(",\n")).text;
    assert_eq!(entries(&export(&library(&text)).text), all);
}

#[test]
fn what_cannot_be_expressed_is_listed_with_its_reason() {
    let cases = [
        ("(('fneg(is_only_used_as_float)', ('fneg', a)), a)", "no condition says what `is_only_used_as_float` does"),
        ("(('iadd', 'a(is_not_const_zero)', 0), a)", "`is_not_const_zero` does in this place"),
        ("(('iadd', '#a@64(is_16_bits)', 0), a)", "`is_16_bits` does in this place"),
        ("(('ineg', ('iadd(only_lower_8_bits_used)', a, 0)), ('ineg', a))", "in this place"),
        ("(('isub', a, a), 0, 'info->stage != MESA_SHADER_VERTEX')", "stage or float mode"),
        ("(('isub', a, a), 0, 'options->max_unroll > 4')", "gate is not understood"),
        ("(('iadd', 'a@1', b), ('ixor', a, b))", "one-bit"),
        ("(('ifrobnicate', a), a)", "unknown opcode `ifrobnicate`"),
        ("(('iadd', a), a)", "wrong number of operands"),
        ("(('feq', a, 1), False)", "no float has the bits of the integer 1"),
        ("(('ineg', a), b)", "unbound variable `b`"),
        ("(('iadd', a, b), ('iadd', b, a))", "undoes itself"),
        ("(('ineg', 'a;\\nrule b'), a)", "is not understood"),
    ];
    let imported = imported(&cases.iter().map(|(entry, _)| format!("{entry},\n")).collect::<String>());
    assert_eq!((imported.enabled, imported.left_out, lines(&imported).len()), (1, cases.len(), cases.len()));
    for ((line, (_, reason)), number) in lines(&imported).into_iter().zip(cases).zip(1..) {
        assert!(line.starts_with(&format!("// left out {number}: ")) && line.contains(reason), "{line}");
    }
}

#[test]
fn a_wrong_rule_is_disabled_and_the_file_is_safe() {
    let imported = imported(
        "(('fmul', a, 0.0), 0.0, 'true', TestStatus.XFAIL), (('isub', a, b), ('iadd', a, ('ineg', b))),\n\
         *[((op, a, a), a) for op in ('imin', 'imax')]",
    );
    assert_eq!((imported.enabled, imported.disabled, imported.left_out), (4, 1, 0));
    let wrong = lines(&imported)[0];
    assert!(wrong.starts_with("disabled rule fmul_1: fmul(a, 0.0) => 0.0; // with a@"), "{wrong}");
    assert!(wrong.contains("the left side is -0.0") && wrong.ends_with("XFAIL"), "{wrong}");
    // The late list undoes the second rule, so it must not be applied eagerly.
    assert!(imported.text.contains("group mesa_late {\n    rule iadd_1: iadd(a, ineg(b)) ~> isub(a, b);\n}"));
    assert_eq!(test_loaded_rules(&library(&imported.text), None).unwrap(), []);
}

#[test]
fn export_writes_out_what_mesa_cannot_infer_or_compute() {
    let cases: &[(&str, &[&str])] = &[
        (
            "imul(x, #c) => ishl(x, {log2(c)}) if is_pow2(c)",
            &["(('imul', 'x', '#c(is_pos_power_of_two)'), ('ishl', 'x', ('find_lsb', 'c')))"],
        ),
        (
            "isub(iadd(x, #a), #b) => iadd(x, {a - b})",
            &["(('isub', ('iadd', 'x', '#a'), '#b'), ('iadd', 'x', ('isub', 'a', 'b')))"],
        ),
        // At other sizes Mesa would cut the literal.
        ("umax(x, 0x1ffff) => x if bits(x) > 32", &["(('umax@64', 'x', 0x1ffff), 'x')"]),
        ("ushr(x, 63) => {bits(x)} if bits(x) < 32", &["(('ushr@8', 'x', 63), 8)", "(('ushr@16', 'x', 63), 16)"]),
        ("flt(x@32, 0.1) => true", &["(('flt', 'x@32', 0.10000000149011612), True)"]),
        (
            "inot(m = inot(x_1)) => inot(iand(m, m))",
            &["(('inot', ('inot', 'a')), ('inot', ('iand', ('inot', 'a'), ('inot', 'a'))))"],
        ),
        ("fdot2(vec2(s, s), v) => fdot2(v, s)", &["(('fdot2', ('vec2', 's', 's'), 'v'), ('fdot2', 'v', 's.xx'))"]),
    ];
    for (rule, expected) in cases {
        assert_eq!(entries(&export(&library(&format!("rule r: {rule};"))).text), *expected, "{rule}");
    }
    let sum = (b'a'..b'j').fold("z".to_owned(), |sum, name| format!("iadd({sum}, {})", char::from(name)));
    assert!(export(&library(&format!("rule r: {sum} => z;"))).text.contains("(('iadd(many-comm-expr)', ('iadd', "));
}

#[test]
fn export_says_what_mesa_cannot_express() {
    let cases = [
        ("phi(x ...) => x", "cannot match a phi"),
        ("ineg(@load_vertex_id) => 0", "cannot match an intrinsic"),
        ("mov(x) => undef", "cannot build `undef`"),
        ("iand(x, #c) => x if upper(x) <= c", "no condition for `upper(x) <= unsigned(c)`"),
        ("iadd(x, y) => x if has(iadd3)", "no condition for `has(iadd3)`"),
        ("udiv(x, #c) => imul(x, {256 / c})", "no opcodes compute"),
        ("iadd(x, x) <=> ishl(x, 1)", "write `=>`"),
        ("fadd(x, y) => fdot2(vec2(x, y), 1.0)", "widths of vector"),
        ("fcanonicalize(x) => x", "denormals are flushed"),
    ];
    for (rule, reason) in cases {
        let exported = export(&library(&format!("rule r: {rule};")));
        assert!(entries(&exported.text).is_empty() && exported.text.contains(reason), "{rule}: {}", exported.text);
        assert!(exported.left_out[0].1.contains(reason));
    }
}

#[test]
fn names_and_comments_stay_text_in_python() {
    let rules = "/// ''' ] \u{c} raise SystemExit # \u{2028} \\\nrule \"'), exit(1), ('\": isub(x, x) => 0;";
    let exported = export(&library(rules)).text;
    assert_eq!(exported.lines().count(), 2);
    assert_eq!(lines(&imported(&exported)), ["rule isub_1: isub(x, x) => 0;"]);
}

#[test]
fn the_built_in_rules_survive_a_round_trip() {
    let first = export(&Library::builtin()).text;
    let imported = imported(&first);
    assert!(imported.enabled > 500);
    assert_eq!(
        (imported.disabled, imported.left_out),
        (0, 0),
        "{:?}",
        imported.text.lines().find(|it| it.contains("; //") || it.contains("left out"))
    );
    let second = export(&library(&imported.text)).text;
    let differing: Vec<_> = entries(&first).into_iter().zip(entries(&second)).filter(|(a, b)| a != b).take(3).collect();
    assert_eq!(differing, []);
}

fn ruleopt(arguments: &[&dyn AsRef<Path>]) -> (Option<i32>, String, String) {
    let arguments = arguments.iter().map(|argument| argument.as_ref());
    let output = Command::new(env!("CARGO_BIN_EXE_ruleopt")).args(arguments).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn the_commands_report_and_leave_the_checkout_alone() {
    let (root, out) = (tree("(('isub', a, a), 0), (('isub(is_used_by_if)', a, 0), a)"), TempDir::new().unwrap());
    let file = out.path().join("mesa.rules");
    let (status, _, messages) = ruleopt(&[&"import-mesa", &root, &"-o", &file]);
    assert!(status == Some(0) && messages.starts_with("imported 2 of 3 rules"), "{messages}");
    assert_eq!(fs::read_dir(root.path().join("src/compiler/nir")).unwrap().count(), 2);

    let (status, python, messages) = ruleopt(&[&"export-mesa", &file]);
    assert_eq!((status, entries(&python)), (Some(0), vec!["(('isub', 'a', 'a'), 0)"]));
    assert!(messages.contains("`mesa_late.iadd_1` cannot be expressed") && messages.contains("exported 1 of 2"));

    let (before, broken) = (fs::read(&file).unwrap(), tree("1 / 0"));
    let failures: [(&[&dyn AsRef<Path>], &str); 3] = [
        (&[&out], "is not Mesa's source"),
        (&[&root, &"--python", &out.path().join("absent")], "install Python 3"),
        (&[&broken], "ZeroDivisionError"),
    ];
    for (arguments, cause) in failures {
        let (status, _, messages) = ruleopt(&[&[&"import-mesa" as &dyn AsRef<Path>, &"-o", &file], arguments].concat());
        assert!(status == Some(2) && messages.contains(cause), "{messages}");
    }
    assert_eq!(fs::read(&file).unwrap(), before);
}
