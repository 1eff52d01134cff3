//! Reading and printing one shader. `tests/cases/syntax` has a sample of each syntax.

use crate::support::{assert_equivalent, optimized};
use ruleopt::ir::{Flags, Shader};
use ruleopt::text::{self, MAX_INSTRUCTIONS, MAX_NESTING};
use ruleopt::verify::{Recipe, generate};
use std::assert_matches;

const HEAD: &str =
    "shader: MESA_SHADER_COMPUTE\ndecl_var ssbo uint out\ndecl_function main () (entrypoint)\nimpl main {\n";

fn reprinted(source: &str) -> String {
    text::print(&text::read(source).unwrap_or_else(|error| panic!("{error}\n{source}")))
}

#[test]
fn generated_shaders_read_back_unchanged() {
    for seed in 0..60 {
        let shader = generate(seed, &Recipe::default());
        let printed = text::print(&shader);
        assert_eq!(reprinted(&printed), printed, "seed {seed}");
        assert_equivalent(&shader, &text::read(&printed).unwrap(), &printed);
    }
}

#[test]
fn a_constant_prints_as_its_uses_suggest() {
    let cases = [
        ("32 %k = load_const (1.5)\n32 %r = fadd %k, %x", "(0x3fc00000 = 1.500000)"),
        ("32 %k = load_const (-2)\n32 %r = iadd %k, %x", "(0xfffffffe = -2 = 4294967294)"),
        ("32 %k = load_const (12)\n@demote", "(0x0000000c = 0.000000 = 12)"),
        ("32 %k = load_const (-2.5e7)\n32 %m = mov %k\n32 %r = fneg %m", "(0xcbbebc20 = -2.500000e+07)"),
        ("16x2 %k = load_const (0xfe00, 0x7c00)\n16x2 %r = fabs %k", "(0xfe00, 0x7c00) = (-nan, inf)"),
        ("32 %k = load_const (0.0078125)\n32 %r = fneg %k", "(0x3c000000 = 0.007812)"),
        ("64 %k = load_const (0.1)\n64 %r = fneg %k", "(0x3fb999999999999a = 0.100000)"),
        ("8 %k = load_const (0xff)", "(0xff = -1 = 255)"),
    ];
    for (source, expected) in cases {
        let printed = reprinted(source);
        assert!(printed.contains(&format!("load_const {expected}\n")), "{printed}");
    }
}

#[test]
fn each_mistake_is_reported_on_its_line() {
    let one = "32 %a = load_const (1)\n";
    let (truth, place) = ("1 %c = load_const (true)\n", "32 %p = deref_var &out (ssbo uint)\n");
    let cases = [
        ("32 %b = ineg %missing".into(), 1, "not defined"),
        (format!("{one}{one}"), 2, "defined twice"),
        ("24 %a = undefined".into(), 1, "expected a size"),
        ("8 %a = load_const (256)".into(), 1, "a constant of 8 bits"),
        ("32x2 %a = load_const (1)".into(), 1, "expected 2 lanes"),
        (format!("{one}32 %b = iadd %a"), 2, "takes 2 sources"),
        (format!("{one}16 %b = ineg %a"), 2, "cannot have 32 bits"),
        (format!("{one}32 %b = ineg %a.y"), 2, "reads past"),
        (format!("{one}32x2 %b = ineg %a"), 2, "needs a swizzle"),
        (format!("{one}32 %b = ineg %a %a"), 2, "the end of the line"),
        (format!("{one}32 %b = phi b0: %a"), 2, "a phi must come before"),
        (format!("{one}32 %b = @load_deref (%a)"), 2, "must be a deref"),
        (format!("{place}@store_deref (%p)"), 2, "takes 2 sources"),
        (format!("{place}32x2 %v = @load_deref (%p)"), 2, "does not fit"),
        (format!("{one}{place}@store_deref (%p, %a) (wrmask=y)"), 3, "write mask"),
        ("32 %p = deref_var &other (ssbo uint)".into(), 1, "not declared"),
        (format!("{place}32 %m = deref_struct &%p-> (ssbo uint)"), 2, "having no name"),
        ("32 %p = deref_var &out (shared uint)".into(), 1, "another mode"),
        (format!("{truth}if %c {{\n{one}}}\n32 %b = ineg %a"), 5, "does not dominate"),
        (format!("{truth}if %c {{\n}}\n1 %d = phi %c"), 4, "2 predecessors"),
        (format!("block b0:\n{truth}if %c {{\nblock b1:\n}}\n1 %d = phi b1: %c, b0: %c"), 6, "no predecessor"),
        ("32x2 %v = undefined\nif %v {\n}".into(), 2, "one boolean"),
        ("vec4 ssa_2 = intrinsic load_var () (palette[0 +// one)".into(), 1, "a comment cannot start"),
        ("break".into(), 1, "outside a loop"),
        (format!("return\n{one}"), 2, "nothing can follow"),
        ("loop {\nblock b1:\nblock b2:\n}".into(), 3, "two blocks in a row"),
        ("call helper".into(), 1, "`helper` is not declared"),
        ("loop {".into(), 2, "cut short"),
    ];
    for (body, line, message) in cases {
        let body: String = body;
        let error = text::read(&format!("{HEAD}{}\n}}\n", body.trim_end())).expect_err(&body);
        assert!(error.message.contains(message), "{body}\n{error}");
        assert_eq!(error.line - HEAD.lines().count(), line, "{body}\n{error}");
    }
}

#[test]
fn a_variable_that_could_not_be_printed_is_refused() {
    let cases = [
        ("32 %a = deref_var &a (shared uint) 32 %b = deref_var &b (shared uint)", "no variable can have"),
        ("32 %a = deref_var &a=b (shader_in float)", "no variable can have"),
        ("32 %a = deref_var &a (shader_in float)VARYING_SLOT_VAR0, 0, 0)", "is not declared"),
        ("decl_var shared coopmat<float, 16 a\n@demote", "a type and a name"),
    ];
    for (source, message) in cases {
        let error = text::read(source).expect_err(source);
        assert!(error.line == 1 && error.message.contains(message), "{source}\n{error}");
    }
}

#[test]
fn a_parameter_with_an_odd_name_reads_back() {
    let source = "decl_function f (32 $first one)\nimpl f {\n}\nimpl main {\n32 %a = undefined\ncall f %a\n}\n";
    let printed = reprinted(source);
    assert!(printed.contains("call f $first one %0"), "{printed}");
    assert_eq!(reprinted(&printed), printed);
}

#[test]
fn a_call_to_one_of_two_namesakes_is_refused() {
    let twin = "decl_function (null) ()\nimpl (null) {\n}\n";
    let error = text::read(&format!("{HEAD}call (null)\n}}\n{twin}{twin}")).unwrap_err();
    assert_eq!((error.line, error.message.contains("ambiguous")), (5, true), "{error}");
}

#[test]
fn no_prefix_of_a_shader_makes_the_reader_panic_or_pass_for_whole() {
    let whole = reprinted(include_str!("../cases/syntax/2015.nir"));
    for end in 0..whole.rfind('}').unwrap() {
        assert!(text::read(&whole[..end]).is_err(), "{}", &whole[..end]);
    }
}

#[test]
fn limits_are_where_they_are_stated() {
    let nested = |depth: usize| format!("{}@demote\n{}", "if %c {\n".repeat(depth), "}\n".repeat(depth));
    let printed = reprinted(&nested(MAX_NESTING));
    assert!(printed.len() < 64 << 20, "indentation fills {} bytes", printed.len());
    assert!(text::read(&nested(MAX_NESTING + 1)).unwrap_err().message.contains("nest deeper"));
    assert!(text::read(&"@demote\n".repeat(MAX_INSTRUCTIONS + 2)).unwrap_err().message.contains("over the limit"));
}

#[test]
fn variables_that_passes_named_alike_print_apart() {
    let mut shader = text::read("32 %d = isub %a, %b").unwrap();
    shader.module.variables.items_mut().iter_mut().for_each(|variable| variable.name = "same".into());
    let printed = text::print(&shader);
    assert_eq!(text::read(&printed).unwrap().module.globals.len(), 3, "{printed}");
}

#[test]
fn an_old_execution_mode_makes_its_size_strict() {
    let flags = |header: &str| {
        let source = format!("shader: MESA_SHADER_VERTEX\n{header}\nsubgroup_size: 0\n32 %y = fadd %x, %x");
        let Shader { module, functions } = text::read(&source).unwrap();
        let func = &functions.items()[0];
        (func.values().map(|value| func[value].flags).collect::<Flags>(), module.float_mode().0)
    };
    let (narrow, wide) =
        ("source_sha1: {}\nfloat_controls_execution_mode:", "source_blake3: {}\nfloat_controls_execution_mode:");
    assert_eq!(flags(&format!("{narrow} 0x0080")), (Flags::FLOAT, 0), "preserves 32-bit specials");
    assert_eq!(flags(&format!("{narrow} 0x0010")), (Flags::FLOAT, 0x10), "flushes 32-bit denormals");
    assert_eq!(
        flags(&format!("{narrow} 0x2040")),
        (Flags::empty(), 0x400),
        "preserves 16-bit ones, and rounds to zero"
    );
    assert_eq!(flags(&format!("{wide} 0x2000")), (Flags::FLOAT, 0), "preserves 32-bit NaNs");
    assert_eq!(flags(&format!("{wide} 0x80000")), (Flags::empty(), 0x400), "rounds to zero");
}

#[test]
fn old_forms_mean_what_their_new_spellings_do() {
    let pairs = [
        (
            "vec1 32 ssa_9 = fadd.sat -abs(ssa_1), ssa_2",
            "32 %a = fabs %1\n32 %n = fneg %a\n32 %s = fadd %n, %2\n32 %9 = fsat %s",
        ),
        ("vec1 32 ssa_9 = imax -ssa_1, ssa_2", "32 %n = ineg %1\n32 %9 = imax %n, %2"),
        (
            "decl_reg vec3 32 r0\nr0 = fneg ssa_1\nr0.xz = fabs ssa_1\nvec3 32 ssa_9 = fneg r0",
            "32x3 %a = fabs %1\n32x3 %n = fneg %1\n32x3 %v = vec3 %a.x, %n.y, %a.z\n32x3 %9 = fneg %v",
        ),
    ];
    for (old, new) in pairs {
        assert_equivalent(&text::read(old).unwrap(), &text::read(new).unwrap(), old);
    }
}

#[test]
fn a_continue_construct_runs_after_each_way_round() {
    let start = "block start:\n32 %zero = load_const (0)\n32 %one = load_const (1)\n32 %six = load_const (6)\nloop {\n\
        32 %i = phi start: %zero, step: %next\n32 %sum = phi start: %x, step: %total\n\
        1 %done = uge %i, %six\nif %done {\nbreak\n}\n32 %bit = iand %i, %one\n1 %odd = ine %bit, %zero\n";
    let end = "32 %next = iadd %i, %one\n}\n32 %result = ineg %sum";
    let with = format!(
        "{start}if %odd {{\nblock skip:\ncontinue\n}}\nblock even:\n32 %more = imul %sum, %six\n}} continue {{\n\
        block step:\n32 %total = phi skip: %sum, even: %more\n{end}"
    );
    let without = format!("{start}block step:\n32 %more = imul %sum, %six\n32 %total = bcsel %odd, %sum, %more\n{end}");
    let (with, without) = (text::read(&with).unwrap(), text::read(&without).unwrap());
    assert_matches!(ruleopt::verify::equiv(&without, &with), ruleopt::verify::Verdict::Agree { .. });
    assert_equivalent(&without, &optimized(&with, "default"), "optimized");
}

#[test]
fn branches_on_wide_booleans_are_optimized() {
    let source = "32 %wide = ilt32 %x, %y\n1 %narrow = ieq %x, %z\n\
        if %wide {\nif %narrow {\n32 %a = ineg %x\n}\n32 %b = phi %a, %y\n}\n32 %c = phi %b, %y";
    let shader = text::read(source).unwrap();
    for passes in ["flatten", "merge_ifs", "default"] {
        assert_equivalent(&shader, &optimized(&shader, passes), passes);
    }
}

#[test]
fn a_bracket_in_a_name_need_not_be_closed() {
    for (signature, name) in [("operator< (32 a->b)", "operator<"), ("f (32 g(vf3;)", "f"), ("a//b (32 c)", "a//b")] {
        let source = format!(
            "decl_function {signature}\nimpl {name}{{// empty\n}}\nimpl main {{\n32 %a = undefined\ncall {name} %a // a -> b\n}}\n"
        );
        let printed = reprinted(&source);
        assert!(printed.contains(&format!("decl_function {signature}\n")), "{printed}");
        assert_eq!(reprinted(&printed), printed);
    }
}
