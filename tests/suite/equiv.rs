//! What the interpreter computes, and what `equiv` does and does not hold against a shader.

use ruleopt::ir::{Shader, Target};
use ruleopt::text;
use ruleopt::verify::{RunOptions, Verdict, equiv, execute};
use std::assert_matches;

/// A shader with inputs `%x`, `%y`, `%i` and `%j`, and pointers `%out`, `%left`, `%right` and `%tile`.
fn shader(stage: &str, body: &str) -> Shader {
    let buffer = |name: &str, binding| {
        format!(
            "32x2 %{name}0 = @vulkan_resource_index (%zero) (desc_set=0, binding={binding}, desc_type=SSBO)
             32x2 %{name}1 = @load_vulkan_descriptor (%{name}0) (desc_type=SSBO)
             32x2 %{name}2 = deref_cast (Words *)%{name}1 (ssbo Words)
             32x2 %{name}s = deref_struct &%{name}2->words (ssbo uint[])
             32x2 %{name} = deref_array &(*%{name}s)[0] (ssbo uint)"
        )
    };
    let input = |name, ty| {
        format!("32 %{name}p = deref_var &{name} (shader_in {ty})\n32 %{name} = @load_deref (%{name}p) (access=none)")
    };
    let inputs = [("x", "float"), ("y", "float"), ("i", "uint"), ("j", "uint")];
    let source = format!(
        "shader: MESA_SHADER_{stage}
         {}
         decl_var shader_out INTERP_MODE_NONE none float out
         decl_var shared INTERP_MODE_NONE none uint tile
         decl_function main () (entrypoint)
         impl main {{
         32 %zero = load_const (0x00000000)
         32 %two = load_const (0x00000002)
         32 %out = deref_var &out (shader_out float)
         32 %tile = deref_var &tile (shared uint)
         {}\n{}\n{}\n{}
         }}",
        inputs.map(|(name, ty)| format!("decl_var shader_in INTERP_MODE_NONE none {ty} {name}")).join("\n"),
        inputs.map(|(name, ty)| input(name, ty)).join("\n"),
        buffer("left", 0),
        buffer("right", 1),
        body.replace("; ", "\n").replace(" BARRIER", BARRIER),
    );
    text::read(&source).unwrap_or_else(|error| panic!("{error}\n{source}"))
}

const BARRIER: &str =
    "@barrier (execution_scope=WORKGROUP, memory_scope=WORKGROUP, mem_semantics=ACQ|REL, mem_modes=shared)";

/// Each body leaves its result in `%r`, unless it stores one itself.
fn verdict(before: &str, after: &str) -> Verdict {
    let complete = |body: &str| {
        if body.contains("%r ") { format!("{body}; @store_deref (%out, %r) (wrmask=x)") } else { body.into() }
    };
    equiv(&shader("FRAGMENT", &complete(before)), &shader("FRAGMENT", &complete(after)))
}

#[track_caller]
fn assert_differ(before: &str, after: &str) {
    let verdict = verdict(before, after);
    assert!(verdict.differs(), "{verdict}");
}

#[track_caller]
fn assert_agree(before: &str, after: &str) {
    let verdict = verdict(before, after);
    assert_matches!(verdict, Verdict::Agree { .. }, "{verdict}");
}

#[test]
fn exact_arithmetic_is_compared_bit_for_bit() {
    let fused = "32 %r = ffma %x, %x, %y";
    assert_agree("32 %p = fmul %x, %x; 32 %r = fadd %p, %y", fused);
    assert_differ("32 %p = fmul %x, %x // exact; 32 %r = fadd %p, %y // exact", fused);
}

#[test]
fn signed_zeros_and_nans_count_only_where_they_are_preserved() {
    assert_agree("32 %r = fadd %x, %zero", "32 %r = mov %x");
    assert_differ("32 %r = fadd %x, %zero // preserve:sz", "32 %r = mov %x");
    assert_agree("32 %r = fsub %x, %x", "32 %r = mov %zero");
    assert_differ("32 %r = fsub %x, %x // preserve:inf,nan", "32 %r = mov %zero");
}

#[test]
fn a_decision_that_rounding_can_flip_is_excused() {
    let detour = "32 %s = fadd %x, %y; 32 %d = fsub %s, %y; 1 %c = feq %d, %x; 32 %r = b2f32 %c";
    assert!(!verdict(detour, "32 %r = load_const (0x3f800000)").differs());
    assert_differ("1 %c = flt %x, %y; 32 %r = b2f32 %c", "1 %c = fge %x, %y; 32 %r = b2f32 %c");
}

#[test]
fn a_threshold_that_has_moved_a_little_is_caught() {
    let above = |limit| {
        format!(
            "32 %k = load_const ({limit}); 32 %p = fmul %x, %y; 32 %d = fsub %p, %k; 1 %c = flt %zero, %d; 32 %r = b2f32 %c"
        )
    };
    // 0.3 and 0.3003.
    assert_differ(&above("0x3e99999a"), &above("0x3e99c0ec"));
}

#[test]
fn the_seed_of_a_difference_repeats_it_on_both_shaders() {
    let [before, after] = ["0x00001234", "0x00004321"].map(|constant| {
        let body = format!(
            "32 %k = load_const ({constant}); 1 %c = ieq %i, %k; 32 %r = b2f32 %c; @store_deref (%out, %r) (wrmask=x)"
        );
        shader("VERTEX", &body)
    });
    let Verdict::Differ(difference) = equiv(&before, &after) else { panic!("they differ") };
    let options =
        RunOptions { seed: difference.seed, as_in_equiv: true, inputs_of: Some(&before), ..RunOptions::default() };
    let reports = [&before, &after].map(|shader| execute(shader, &Target::new("none"), &options, None).to_string());
    assert_eq!(reports.map(|report| report.contains("out = 1.0")), [true, false]);
}

#[test]
fn what_is_published_before_a_run_fails_is_compared() {
    for ending in ["loop {; }", "1 %u = undefined; if %u {; } else {; }"] {
        let body = |value| format!("@launch_rocket ({value}); {ending}");
        assert_differ(&body("%i"), &body("%j"));
        assert_matches!(verdict(&body("%i"), &body("%i")), Verdict::Unknown(_));
    }
}

#[test]
fn a_whole_number_that_rounding_chooses_is_not_compared() {
    let large = "32 %k = load_const (0x40000001); 32 %n = ior %i, %k";
    assert!(
        !verdict(&format!("{large}; 32 %f = u2f32 %n; 32 %r = f2u32 %f"), &format!("{large}; 32 %r = mov %n"))
            .differs()
    );
}

#[test]
fn an_infinity_on_the_way_or_elsewhere_excuses_nothing() {
    let power =
        "32 %l = flog2 %zero // preserve:inf; 32 %m = fmul %l, %x // preserve:inf; 32 %p = fexp2 %m // preserve:inf";
    assert_differ(&format!("{power}; 32 %r = fadd %p, %y"), &format!("{power}; 32 %r = fsub %p, %y"));
    let huge = "32 %k = load_const (0x7e000000); 32 %h = fadd %k, %k; 32 %a = fabs %x; 32 %r = fsqrt %a";
    assert_differ(huge, "32 %r = load_const (0x7fc00000)");
}

#[test]
fn an_overflow_that_only_the_second_has_is_caught() {
    let huge = "32 %k = load_const (0x7e000000); 32 %a = fmul %x, %k; 32 %b = fmul %a, %k; 32 %c = fdiv %b, %k; 32 %r = fdiv %c, %k";
    assert_differ("32 %r = fadd %x, %zero", huge);
}

#[test]
fn what_the_first_leaves_undefined_is_not_compared() {
    let or_undefined = "32 %u = undefined; 1 %c = ult %i, %j; 32 %r = bcsel %c, %x, %u";
    assert_agree(or_undefined, "32 %r = mov %x");
    assert_differ("32 %r = mov %x", or_undefined);
    assert_differ("32 %u = undefined; 32 %r = iand %u, %i", "32 %r = undefined");
    assert_matches!(verdict("32 %r = undefined", "32 %r = mov %x"), Verdict::Unknown(_));
}

#[test]
fn an_undefined_value_cannot_pass_for_a_flag_or_a_large_number() {
    let select = |flag| format!("1 %c = {flag}; 32 %r = bcsel %c, %x, %y");
    assert_differ(&select("ieq %i, %i"), &select("undefined"));
    assert_differ(&select("ine %i, %i"), &select("undefined"));
    let clamped = |number| format!("32 %n = {number}; 32 %r = fsat %n");
    assert_differ(&clamped("u2f32 %two"), &clamped("undefined"));
}

#[test]
fn operations_across_lanes_must_keep_their_place() {
    for operation in ["32 %v = @ddx (%x)", "32 %v = @reduce (%i) (reduction_op=iadd, cluster_size=0)"] {
        let guarded = |outside, inside| {
            format!(
                "{outside}; 1 %c = ult %i, %j; if %c {{; {inside}; @store_deref (%out, %v) (wrmask=x); }} else {{; }}"
            )
        };
        assert_differ(&guarded(operation, ""), &guarded("", operation));
    }
}

#[test]
fn two_buffers_may_be_one() {
    let stores = "@store_deref (%left, %i) (wrmask=x); @store_deref (%right, %j) (wrmask=x)";
    assert_differ(&format!("{stores}; 32 %r = @load_deref (%left)"), &format!("{stores}; 32 %r = mov %i"));
}

#[test]
fn views_of_different_sizes_overlap() {
    let stores = "32x2 %second = deref_array &(*%lefts)[1] (ssbo uint); @store_deref (%second, %two) (wrmask=x)
        32x2 %wide = deref_cast (uint64_t *)%left (ssbo uint64_t); 64 %none = load_const (0x0000000000000000)
        @store_deref (%wide, %none) (wrmask=x)";
    assert_agree(&format!("{stores}; 32 %r = @load_deref (%second)"), &format!("{stores}; 32 %r = mov %zero"));
    assert_differ(&format!("{stores}; 32 %r = @load_deref (%second)"), &format!("{stores}; 32 %r = mov %two"));
}

#[test]
fn a_load_must_stay_under_its_guard() {
    let load = "32x2 %at = deref_array &(*%lefts)[%i] (ssbo uint); 32 %v = @load_deref (%at)";
    let guarded = |outside, inside| {
        format!(
            "{outside}; 1 %c = ult %i, %two; if %c {{; {inside}; @store_deref (%out, %v) (wrmask=x); }} else {{; }}"
        )
    };
    assert_differ(&guarded("", load), &guarded(load, ""));
    assert_agree(&guarded(load, ""), &guarded("", load));
}

#[test]
fn nothing_crosses_a_barrier() {
    let (store, load) = ("@store_deref (%tile, %i) (wrmask=x)", "32 %r = @load_deref (%tile)");
    assert_differ(&format!("{store};  BARRIER; {load}"), &format!("{store}; {load};  BARRIER"));
    assert_differ(&format!("{store};  BARRIER; {load}"), &format!(" BARRIER; {store}; {load}"));
    assert_agree(&format!("{store};  BARRIER; 32 %r = mov %x"), " BARRIER; 32 %r = mov %x");
}

#[test]
fn unknown_intrinsics_are_effects() {
    assert_differ("@launch_rocket (%i); 32 %r = mov %x", "32 %r = mov %x");
    assert_differ("@launch_rocket (%i)", "@launch_rocket (%j)");
    assert_agree("32 %r = @ask_oracle (%i)", "32 %k = iadd %i, %zero; 32 %r = @ask_oracle (%k)");
}

#[test]
fn lowered_accesses_may_be_merged() {
    let split =
        "32 %a = @load_ubo (%zero, %zero); 32 %four = load_const (0x00000004); 32 %b = @load_ubo (%zero, %four)";
    assert_agree(
        &format!("{split}; 32 %r = fsub %a, %b"),
        "32x2 %v = @load_ubo (%zero, %zero); 32 %r = fsub %v.x, %v.y",
    );
    assert_differ(
        &format!("{split}; 32 %r = fsub %a, %b"),
        "32x2 %v = @load_ubo (%zero, %zero); 32 %r = fsub %v.y, %v.x",
    );
}

#[test]
fn a_second_shader_that_never_ends_differs() {
    assert_differ("32 %r = mov %x", "loop {; }; 32 %r = mov %x");
}

#[test]
fn a_run_takes_given_inputs_and_shares_memory() {
    let body = "32 %old = @deref_atomic (%left, %i) (atomic_op=iadd); 32 %f = u2f32 %old; 32 %r = fmul %f, %x; @store_deref (%out, %r) (wrmask=x)";
    let given = [("x", "0.5"), ("i", "3"), ("typo", "1")].map(|(name, value)| (name.into(), vec![value.into()])).into();
    let store = "@store_deref (%left, %two) (wrmask=x)";
    let options = RunOptions { invocations: 2, given, ..RunOptions::default() };
    let mut lines = String::new();
    let execution = execute(
        &shader("VERTEX", &format!("{store}; {body}")),
        &Target::new("none"),
        &options,
        Some(&mut |line| lines += line),
    );
    let report = execution.to_string();
    assert!(report.contains("out = 1.0\n") && report.contains("out = 2.5\n"), "{report}");
    assert!(lines.contains("= u2f32  0: 2.0  1: 5.0"), "{lines}");
    assert_eq!(execution.unread, ["typo"]);
}

#[test]
fn an_index_that_is_divided_by_zero_is_not_taken_to_be_out_of_range() {
    let quotient = "32 %small = iand %i, %two; 32 %divisor = iand %j, %two; 32 %q = udiv %small, %divisor";
    let load = "32x2 %word = deref_array &(*%lefts)[%index] (ssbo uint); 32 %r = @load_deref (%word) (access=none)";
    let guarded = "1 %is_zero = ieq %divisor, %zero; 32 %index = bcsel %is_zero, %zero, %q";
    assert_agree(&format!("{quotient}; {guarded}; {load}"), &format!("{quotient}; 32 %index = mov %q; {load}"));
}

#[test]
fn a_lost_guard_is_no_matter_of_rounding() {
    let rest = "32 %a = load_const (0.1); 32 %b = load_const (-10.0); 32 %one = load_const (1.0); 32 %low = fmin %x, %a
                32 %rest = ffma %low, %b, %one";
    assert_differ(
        &format!("{rest}; 32 %safe = fmax %rest, %zero; 32 %r = fsqrt %safe"),
        &format!("{rest}; 32 %r = fsqrt %rest"),
    );
}
