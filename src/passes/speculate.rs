//! What the passes that trade a branch for straight-line code have in common.

use super::Context;
use crate::ir::{AluOp, Arm, Builder, Cost, Flags, Function, Op, Src, Value};

/// What it costs to run some instructions where they are not needed, if that is safe.
pub(super) fn speculation_cost(func: &Function, cx: &Context, values: &[Value]) -> Option<Cost> {
    let cost = |&value: &Value| cx.target.cost(func[value].op, func[value].shape);
    values.iter().map(|value| func.can_speculate(cx.module, *value).then(|| cost(value))).sum()
}

/// One test that takes the given arm exactly when two tests both take theirs.
pub(super) fn both_taken(builder: &mut Builder, tests: [(Value, Arm); 2]) -> (Value, Arm) {
    // Drivers widen booleans, so the two may differ in size.
    let is_mixed = builder.func[tests[0].0].shape != builder.func[tests[1].0].shape;
    let tests = tests.map(|(test, arm)| (if is_mixed { builder.alu(AluOp::B2b1, &[test]) } else { test }, arm));
    if let [(a, Arm::Else), (b, Arm::Else)] = tests {
        return (builder.alu(AluOp::Ior, &[a, b]), Arm::Else);
    }
    let truths = tests.map(|(test, arm)| if arm == Arm::Then { test } else { builder.alu(AluOp::Inot, &[test]) });
    (builder.alu(AluOp::Iand, &truths), Arm::Then)
}

/// Makes a value the first choice where `condition` holds and the second elsewhere.
pub(super) fn redefine_as_select(func: &mut Function, value: Value, condition: Value, choices: [Value; 2]) {
    let [then, otherwise] = choices.map(|choice| func.whole(choice));
    let op = match func[condition].shape.bits {
        8 => AluOp::B8csel,
        16 => AluOp::B16csel,
        32 => AluOp::B32csel,
        _ => AluOp::Bcsel,
    };
    match choices.map(|choice| func[choice].op) {
        [Op::Undef, _] => func.redefine(value, Op::Alu(AluOp::Mov), Flags::empty(), &[otherwise]),
        [_, Op::Undef] => func.redefine(value, Op::Alu(AluOp::Mov), Flags::empty(), &[then]),
        _ => func.redefine(value, Op::Alu(op), Flags::empty(), &[Src::new(condition), then, otherwise]),
    }
}

/// Appends such a choice, unless the two are one.
pub(super) fn select(builder: &mut Builder, condition: Value, choices: [Value; 2]) -> Value {
    if choices[0] == choices[1] {
        return choices[0];
    }
    let value = builder.undef(builder.func[choices[0]].shape);
    redefine_as_select(builder.func, value, condition, choices);
    value
}
