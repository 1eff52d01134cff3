//! The faults that only a pass can make, as no text spells them.

use ruleopt::ir::{Block, Function, Src, Swizzle, Value, validate};
use ruleopt::text;

const SOURCE: &str = "
    32 %a = ineg %x
    if %c {
        32 %b = inot %a
    }
    32 %m = phi %b, %a";

/// What the validator says once `damage` is done, given the function, its blocks, and `%a`, `%b` and `%m`.
fn complaint(damage: impl FnOnce(&mut Function, &[Block], [Value; 3])) -> String {
    let mut shader = text::read(SOURCE).unwrap();
    let func = &mut shader.functions.items_mut()[0];
    let blocks: Vec<_> = func.blocks().collect();
    let (b, m) = (func[blocks[1]].instrs[0], func[blocks[3]].phis[0]);
    damage(func, &blocks, [func.arg(b, 0), b, m]);
    validate(&shader).unwrap_err().to_string()
}

#[test]
fn a_use_of_a_deleted_instruction() {
    let message = complaint(|func, blocks, [a, ..]| func[blocks[0]].instrs.retain(|&value| value != a));
    assert_eq!(message, "%4 (Alu(Inot)) in block b1 of `main`: source 1 is a deleted instruction");
}

#[test]
fn an_instruction_in_two_places() {
    assert!(complaint(|func, blocks, [a, ..]| func[blocks[2]].instrs.push(a)).contains("two places"));
}

#[test]
fn a_use_before_its_definition() {
    assert!(complaint(|func, blocks, _| func[blocks[0]].instrs.reverse()).contains("does not dominate"));
}

#[test]
fn phi_sources_that_miss_the_predecessors() {
    assert!(complaint(|func, blocks, [.., m]| func.srcs_mut(m)[1].pred = Some(blocks[1])).contains("repeats"));
    assert!(complaint(|func, blocks, [.., m]| func.srcs_mut(m)[1].pred = Some(blocks[0])).contains("no predecessor"));
    assert!(complaint(|func, _, [_, b, m]| func.srcs_mut(m)[1].value = b).contains("does not dominate"));
}

#[test]
fn a_swizzle_with_lanes_left_over() {
    let message = complaint(|func, _, [a, b, _]| func.set_srcs(b, &[Src::swizzled(a, Swizzle::identity(2))]));
    assert!(message.contains("longer than"), "{message}");
}
