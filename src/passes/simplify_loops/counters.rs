//! Merges header phis that start alike and are updated alike. Value numbering misses them, since each is its own
//! source.

use crate::analysis::SimpleLoop;
use crate::ir::{Cfg, Changed, Function, Replacements};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub fn merge_counters(func: &mut Function, cfg: &Cfg) -> Changed {
    let (mut replacements, mut seen) = (Replacements::default(), FxHashMap::default());
    for repeat in cfg.loops(func) {
        let Some(simple) = SimpleLoop::new(func, cfg, repeat).filter(|it| it.phis().len() > 1) else { continue };
        for &phi in simple.phis() {
            let (next, update) = (simple.next(phi), func[simple.next(phi)]);
            if update.alu().is_some() && func.srcs(next).iter().any(|src| src.value == phi) {
                let others = func.srcs(next).iter().map(|src| ((src.value != phi).then_some(src.value), src.swizzle));
                let key = (repeat, simple.initial(phi), update.op, update.flags, others.collect::<SmallVec<_, 3>>());
                replacements.set(phi, *seen.entry(key).or_insert(phi));
            }
        }
    }
    replacements.apply(func);
    Changed::Instructions.when(!replacements.is_empty())
}
