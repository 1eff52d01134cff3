//! Known miscompiles of registers and memory, held to results that were worked out by hand. The expected output of
//! each case shows what one pass does to it; here whole pipelines run on the same shaders.

use crate::support::{case, optimized, stores};
use ruleopt::ir::Shader;
use ruleopt::text;

const PIPELINES: [&str; 4] = ["none", "from_ssa", "default", "default; from_ssa(method = naive); default"];

#[test]
fn results_are_the_ones_worked_out() {
    let expected: [(&str, &str, &[u32]); 9] = [
        ("registers/condition_after_the_loop", "out", &[1]),
        ("registers/text_order_is_not_dominance", "x_out", &[12]),
        ("registers/swap_with_fan_out", "all_out", &[2, 1, 1]),
        ("registers/lost_copy", "i_out", &[2]),
        ("memory/store_for_the_caller", "x_out", &[7]),
        ("vars_to_ssa/lanes", "masked_out", &[1, 6, 3, 4]),
        ("vars_to_ssa/third_lane", "got_out", &[1, 2, 9, 4]),
        ("vars_to_ssa/wildcard_copy", "x_out", &[3]),
        ("vars_to_ssa/initializers", "a_out", &[5, 6]),
    ];
    for (name, output, lanes) in expected {
        for passes in PIPELINES {
            assert!(stores(&optimized(&case(name), passes), output, lanes), "{name} under {passes}");
        }
    }
    assert!(!stores(&case("registers/lost_copy"), "i_out", &[3]));
}

#[test]
fn accesses_that_others_can_see_all_stay() {
    let names = [
        "buffers_may_be_one",
        "restrict_in_another_set",
        "casts_of_one_pointer",
        "volatile",
        "barriers",
        "memcpy_reads_past_its_pointer",
        "unknown_intrinsic",
        "emit_vertex_and_terminate",
    ];
    let accesses = |shader: &Shader| {
        let text = text::print(shader);
        ["@load_deref", "@store_deref", "@copy_deref", "@barrier"].map(|name| text.matches(name).count())
    };
    for name in names {
        let before = case(&format!("memory/{name}"));
        for passes in PIPELINES {
            assert_eq!(accesses(&optimized(&before, passes)), accesses(&before), "{name} under {passes}");
        }
    }
}
