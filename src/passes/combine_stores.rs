//! Merges the stores to the lanes of one vector, within a block, into the last of them. No other lane is written.

use super::{Context, Pass, Run};
use crate::analysis::memory::{AccessKind, MemoryAccess, Reach, Timeline};
use crate::ir::{Block, Changed, Edits, Function, Intrinsic, Module, Op, Src, Value, set_lanes};

pub static PASS: Pass = Pass {
    name: "combine_stores",
    summary: "Merges stores to the components of one vector",
    options: &[],
    run: Run::Function(|func, cx, _| combine_stores(func, cx)),
};

pub fn combine_stores(func: &mut Function, cx: &mut Context) -> Changed {
    if !cx.analyses.intrinsics(func).iter().any(|&(_, value)| is_partial_store(func, cx.module, value)) {
        return Changed::No;
    }
    let accesses = cx.analyses.accesses(func, cx.module);
    let places = &accesses.places;
    let mut edits = Edits::default();
    let mut waiting: Timeline<MemoryAccess> = Timeline::default();
    let start = waiting.mark();
    let crowded: Vec<Block> = func.blocks().filter(|&block| accesses.in_block(block).len() > 1).collect();
    for block in crowded {
        for mut access in accesses.all()[accesses.in_block(block)].iter().copied() {
            waiting.log(places, access.reads);
            let (AccessKind::Store, Reach::Lanes(place, _)) = (access.kind, access.writes) else {
                waiting.log(places, access.writes);
                continue;
            };
            let writes = access.writes;
            if let Some((&earlier, free)) = waiting.recall(places, place, Reach::Lanes(place, u16::MAX))
                && free == earlier.writes.lanes()
                && qualifiers(func, cx.module, earlier) == qualifiers(func, cx.module, access)
            {
                absorb(func, cx.module, &mut edits, block, earlier, access);
                (access.writes, access.component) = (Reach::Lanes(place, free | writes.lanes()), None);
            }
            waiting.log(places, access.writes);
            waiting.learn(place, access.writes.lanes(), access);
        }
        waiting.rewind(start);
    }
    edits.apply(func)
}

/// Whether an instruction may store just some of a vector's lanes.
#[inline]
fn is_partial_store(func: &Function, module: &Module, store: Value) -> bool {
    let Op::Intrinsic(Intrinsic::StoreDeref, indices) = func[store].op else { return false };
    let (pointer, all) = (func.skip_idle_casts(func.arg(store, 0)), func[func.arg(store, 1)].shape.lane_mask());
    module.indices[indices].write_mask.is_some_and(|mask| mask & all != all)
        || func.deref_chain(pointer).nth(1).is_some_and(|(_, parent)| module.types.shape(parent.ty).is_some())
}

fn qualifiers<'a>(func: &Function, module: &'a Module, store: MemoryAccess) -> Option<&'a str> {
    if let Op::Intrinsic(_, indices) = func[store.instr].op { module.indices[indices].get("access") } else { None }
}

/// Makes `later` a store to the whole vector that also writes the lanes of `earlier`.
fn absorb(
    func: &mut Function,
    module: &mut Module,
    edits: &mut Edits,
    block: Block,
    earlier: MemoryAccess,
    later: MemoryAccess,
) {
    let pointer = func.arg(later.instr, 0);
    let pointer = if later.component.is_some() { func.indexed_parent(pointer) } else { pointer };
    let width = func[pointer].deref().and_then(|vector| module.types.length(vector.ty)).unwrap_or(1) as u8;
    let mask = earlier.writes.lanes() | later.writes.lanes();
    let sources = [later, earlier].map(|store| (store, func.arg(store.instr, 1)));
    let any_written = set_lanes(mask).next().unwrap_or(0);
    let pick = |lane: u8| {
        let lane = if mask >> lane & 1 == 1 { lane } else { any_written };
        let (store, value) = sources[usize::from(later.writes.lanes() >> lane & 1 == 0)];
        (value, lane.saturating_sub(store.component.unwrap_or(0)))
    };
    let value = edits.before(func, block, later.instr).gather(width, pick);
    func.set_srcs(later.instr, &[Src::new(pointer), Src::new(value)]);
    func.set_write_mask(module, later.instr, mask);
    edits.remove(block, earlier.instr);
}
