//! Trip counts that optimizers have got wrong, each worked out by hand.

use crate::support::{optimized, stores};
use ruleopt::analysis::SimpleLoop;
use ruleopt::ir::{Cfg, Shader};
use ruleopt::text;

/// A loop that stores how many trips it made. `test` defines `%stop` from `%i`, and `step` defines `%next`.
fn counting(bits: u8, [start, stride, bound]: [u64; 3], test: &str, step: &str, breaks_in_else: bool) -> Shader {
    let constant = |name, pattern: u64| {
        format!("{bits} %{name} = load_const (0x{pattern:0width$x})", width = usize::from(bits / 4))
    };
    let constants = [constant("start", start), constant("stride", stride), constant("bound", bound)].join("\n");
    let (then, otherwise) = if breaks_in_else { ("", "break") } else { ("break", "") };
    let source = format!(
        "block b0:
         {constants}
         32 %zero = load_const (0x00000000)
         32 %one = load_const (0x00000001)
         loop {{
             block b1:
             {bits} %i = phi b0: %start, b99: %next
             32 %trips = phi b0: %zero, b99: %more
             1 %stop = {test}
             if %stop {{
                 {then}
             }} else {{
                 {otherwise}
             }}
             {step}
             32 %more = iadd %trips, %one
         }}
         32 %result = deref_var &result (shader_out uint)
         @store_deref (%result, %trips) (wrmask=x, access=none)"
    );
    text::read(&source).unwrap_or_else(|fault| panic!("{fault}\n{source}"))
}

fn trips(shader: &Shader) -> Option<u32> {
    let func = &shader.functions.items()[0];
    let cfg = Cfg::new(func);
    let simple = SimpleLoop::new(func, &cfg, cfg.loops(func).next()?)?;
    simple.trips(shader.module.float_mode(), 1000).map(|trips| trips.count)
}

fn assert_trips(bits: u8, constants: [u64; 3], test: &str, breaks_in_else: bool, count: u32) {
    let step = format!("block b99:\n{bits} %copy = mov %i\n{bits} %next = iadd %copy, %stride");
    let shader = counting(bits, constants, test, &step, breaks_in_else);
    assert_eq!(trips(&shader), Some(count), "{test}");
    let unrolled = optimized(&shader, "unroll");
    assert_eq!(unrolled.functions.items()[0].blocks().count(), 1, "{test}");
    assert!(stores(&unrolled, "result", &[count]), "{test}");
}

#[test]
fn the_counter_may_be_either_operand() {
    assert_trips(32, [1, 1, 32], "ige %bound, %i", false, 0);
}

#[test]
fn the_break_may_be_in_either_arm() {
    assert_trips(32, [0, 1, 0], "ine %i, %bound", false, 1);
    assert_trips(32, [0, 1, 4], "ine %i, %bound", true, 4);
}

#[test]
fn counters_wrap_at_their_own_size() {
    assert_trips(8, [250, 3, 10], "ult %i, %bound", false, 2);
    assert_trips(64, [0, 1 << 32, 3 << 32], "uge %i, %bound", false, 3);
}

#[test]
fn a_float_too_large_to_count_never_exits() {
    let [large, one] = [16_777_216f32, 1.0].map(|number| u64::from(number.to_bits()));
    let shader = counting(32, [large, one, large], "fneu %i, %bound", "block b99:\n32 %next = fadd %i, %stride", false);
    assert_eq!(trips(&shader), None);
    assert_eq!(text::print(&optimized(&shader, "unroll(trips = 100, growth = 10000)")), text::print(&shader));
}

#[test]
fn arms_that_add_different_lanes_leave_the_count_open() {
    let step = |condition: &str| {
        format!(
            "32x2 %k = load_const (0x00000001, 0x00000002)
             1 %c = {condition}
             if %c {{
                 block b50:
                 32 %near = iadd %i, %k.x
             }} else {{
                 block b51:
                 32 %far = iadd %i, %k.y
             }}
             block b99:
             32 %next = phi b50: %near, b51: %far"
        )
    };
    for (condition, count) in [("load_const (true)", 4), ("load_const (false)", 2)] {
        let shader = counting(32, [0, 1, 4], "uge %i, %bound", &step(condition), false);
        assert_eq!(trips(&shader), None);
        assert!(stores(&optimized(&shader, "unrolled"), "result", &[count]));
    }
}
