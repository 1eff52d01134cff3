//! Turns loads of a vector's components into loads of the whole vector, where more than one component is loaded.
//! Value numbering, or `copy_prop_vars` for memory that can change, then leaves one load.

use super::{Context, Pass, Run};
use crate::analysis::memory::{AccessKind, Place, Places};
use crate::ir::{AluOp, Block, Changed, Edits, Flags, Function, Intrinsic, Op, Shape, SideTable, Src, Value};

pub static PASS: Pass = Pass {
    name: "widen_loads",
    summary: "Loads a whole vector where several of its components are loaded",
    options: &[],
    run: Run::Function(|func, cx, _| widen_loads(func, cx)),
};

pub fn widen_loads(func: &mut Function, cx: &mut Context) -> Changed {
    let (mut narrow, mut wide): (Vec<(Block, Value, Shape)>, Vec<Value>) = (Vec::new(), Vec::new());
    for &(block, load) in cx.analyses.intrinsics(func).iter() {
        if func[load].intrinsic() == Some(Intrinsic::LoadDeref) {
            let parent = func.deref_chain(func.skip_idle_casts(func.arg(load, 0))).nth(1);
            match parent.and_then(|(_, parent)| cx.module.types.shape(parent.ty)) {
                Some(vector) if vector.bits == func[load].shape.bits => narrow.push((block, load, vector)),
                _ if func[load].shape.lanes > 1 => wide.push(load),
                _ => {}
            }
        }
    }
    if narrow.is_empty() {
        return Changed::No;
    }

    let (module, mut places) = (&*cx.module, Places::default());
    let mut lanes_loaded: SideTable<Place, u16> = SideTable::default();
    for load in wide {
        places.of(func, module, func.arg(load, 0)).into_iter().for_each(|place| lanes_loaded[place] = u16::MAX);
    }
    let mut candidates = Vec::new();
    for (block, load, shape) in narrow {
        let is_plain = places.access(func, module, load).is_none_or(|access| access.kind == AccessKind::Load);
        let component = places.of(func, module, func.arg(load, 0)).and_then(|place| places.as_lane(module, place));
        if let Some((vector, lane)) = component.filter(|_| is_plain) {
            lanes_loaded[vector] |= 1 << lane;
            candidates.push((block, load, shape, vector, lane));
        }
    }
    let mut edits = Edits::default();
    for (block, load, shape, vector, lane) in candidates {
        if lanes_loaded[vector].count_ones() > 1 {
            let (op, pointer) = (func[load].op, func.indexed_parent(func.arg(load, 0)));
            let whole = edits.before(func, block, load).instr(op, shape, Flags::empty(), &[Src::new(pointer)]);
            func.redefine(load, Op::Alu(AluOp::Mov), Flags::empty(), &[Src::lane(whole, lane)]);
        }
    }
    edits.apply(func)
}
