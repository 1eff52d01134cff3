//! What the commands make of the paths and values that they are given.

use super::{Desk, assert_has};

#[test]
fn the_names_and_neighbours_of_files_change_no_figure() {
    let rule = "rule \"sum of bounds\": iadd(imin(x, y), imax(x, y))\n    => iadd(x, y);\nexample: iadd(imin(x, y), imax(x, y)) => iadd(x, y);\n";
    let shader = "32 %low = imin %a, %b\n32 %high = imax %a, %b\n32 %sum = iadd %low, %high\n";
    let desk = Desk::new()
        .with("my-rules (1).RULES", rule)
        .with("crlf.rules", &rule.replace('\n', "\r\n"))
        .with("x.nir", shader);
    desk.run("mkdir mine none; mv my-rules* x.nir mine; ln -s nowhere 'mine/.#a.rules'; echo junk > mine/._x.nir");
    assert_has(&desk.run("ruleopt test mine 2>&1"), "0 fail");
    let report = desk.run("ruleopt compare --add mine mine/x.nir ./mine");
    assert_has(&report, "shared programs: 1\n");
    assert_has(&report, "sum of bounds");
    assert!(!desk.run("ruleopt compare --base-add crlf.rules --add mine mine").contains("sum of bounds"));
    desk.refuses("ruleopt compare --add none mine", "no `*.rules` file");
}

#[test]
fn given_inputs_follow_their_types_and_offsets() {
    let load = |name: &str, ty: &str, shape: &str| {
        format!(
            "shader: MESA_SHADER_FRAGMENT\ndecl_var shader_in INTERP_MODE_NONE none {ty} {name}\nimpl main {{
            32 %p = deref_var &{name} (shader_in {ty})\n{shape} %v = @load_deref (%p)
            32 %q = deref_var &out (shader_out {ty})\n@store_deref (%q, %v)\n}}\n"
        )
    };
    let lowered = "32 %zero = load_const (0)\n32 %four = load_const (4)\n32 %second = @load_ubo (%zero, %four)\n";
    let desk = Desk::new()
        .with("n.nir", &load("n", "int", "32"))
        .with("uv.nir", &load("uv", "vec2", "32x2"))
        .with("ubo.nir", lowered);
    let run = |arguments: &str| format!("ruleopt run --invocations 1 {arguments}");
    assert_has(&desk.run(&run("n.nir --set n=2.0")), "out = 2\n");
    assert_has(&desk.run(&run("uv.nir --set uv=true,false")), "out[0] = 1.0\n");
    assert_has(&desk.run(&run("ubo.nir --set 'ubo[0]+0=10,7'")), "second = 7\n");
    for misfit in ["n=2.5", "n=5000000000"] {
        desk.refuses(&run(&format!("n.nir --set {misfit}")), "does not fit");
    }
    desk.refuses(&run("uv.nir --set uv=0,5,0,25"), "has 2 lanes");
}

#[test]
fn no_command_writes_over_a_rule_file() {
    let desk = Desk::new().with("my.rules", "rule zero: iadd(x, 0) => x;").with("x.nir", "32 %y = ineg %x\n");
    desk.run("mkdir mine; mv my.rules mine");
    for command in [
        "export-mesa mine/my.rules -o mine/my.rules",
        "--add mine x.nir -o mine/my.rules",
        "--rules mine x.nir --stats new/../mine/my.rules",
        "reduce --add mine x.nir -o mine/my.rules -- true",
        "search --add mine x.nir --budget 3 -o mine/my.rules",
        "compare --base-add mine x.nir --json mine/my.rules",
    ] {
        desk.refuses(&format!("ruleopt {command}"), "would replace an input");
    }
    desk.refuses("ruleopt x.nir -o new/../y.nir --stats y.nir", "would replace a shader");
}
