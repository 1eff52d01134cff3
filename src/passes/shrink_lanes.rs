//! Narrows derivatives and subgroup operations on vectors to the lanes that are read.

use super::{Context, Pass, Run};
use crate::analysis::lanes_read;
use crate::ir::{AluOp, Changed, Edits, Flags, Function, Intrinsic, Op, Src, Swizzle, Value, set_lanes};
use smallvec::SmallVec;

pub static PASS: Pass = Pass {
    name: "shrink_lanes",
    summary: "Narrows derivatives and subgroup operations to the lanes that are read",
    options: &[],
    run: Run::Function(|func, cx, _| shrink_lanes(func, cx)),
};

pub fn shrink_lanes(func: &mut Function, cx: &mut Context) -> Changed {
    let is_wide =
        |value: Value| func[value].intrinsic().is_some_and(Intrinsic::is_per_lane) && func[value].shape.lanes > 1;
    let wide: Vec<_> = cx.analyses.intrinsics(func).iter().copied().filter(|&(_, value)| is_wide(value)).collect();
    if wide.is_empty() {
        return Changed::No;
    }
    let (read, mut edits) = (lanes_read(func), Edits::default());
    for (block, value) in wide {
        let (shape, source) = (func[value].shape, func.arg(value, 0));
        let kept: SmallVec<u8, 4> = set_lanes(read[value] & shape.lane_mask()).collect();
        let count = kept.len() as u8;
        if count == shape.lanes || AluOp::vec(count).is_none() {
            continue;
        }
        let narrow = func.duplicate(value);
        let mut build = edits.before(func, block, value);
        build.func.srcs_mut(narrow)[0].value = build.gather(count, |lane| (source, kept[usize::from(lane)]));
        build.func[narrow].shape.lanes = count;
        build.place(narrow);
        let spread: Swizzle = (0..shape.lanes).map(|lane| kept.binary_search(&lane).unwrap_or(0) as u8).collect();
        func.redefine(value, Op::Alu(AluOp::Mov), Flags::empty(), &[Src::swizzled(narrow, spread)]);
    }
    edits.apply(func)
}
