//! Puts loops in loop-closed form: what is defined inside is read outside only through a phi at the exit.
//!
//! A pass can then add, move or copy a `break`, and has only those phis to mend. Constants, derefs and descriptors
//! are rebuilt after the loop instead, since their users need to see through them.

use super::{Cfg, Function, Intrinsic, Loop, Op, SideTable, Src, Value};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// Closes some loops. Each block that follows one of them must be reachable, or hold nothing.
pub fn close_loops(func: &mut Function, cfg: &Cfg, loops: &[Loop]) {
    let mut closer = Closer::new(func, cfg, loops);
    let first = loops.iter().map(|&repeat| cfg.position(func[repeat].after())).min().unwrap_or(usize::MAX);
    for (position, &block) in cfg.order().iter().enumerate() {
        // Before the first exit, only a phi on a back edge can read from a loop that has been left.
        let count = func[block].phis.len() + if position < first { 0 } else { func[block].instrs.len() };
        for index in 0..count {
            let data = &func[block];
            let user = data.phis.get(index).copied().unwrap_or_else(|| data.instrs[index - data.phis.len()]);
            for index in 0..func.srcs(user).len() {
                let Src { value, pred, .. } = func.srcs(user)[index];
                let seen = closer.seen_at(func, value, pred.map_or(position, |pred| cfg.position(pred)));
                func.srcs_mut(user)[index].value = seen;
            }
        }
        if let Some(branch) = func.if_after(block) {
            func[branch].condition = closer.seen_at(func, func[branch].condition, position);
        }
    }
    for (repeat, added) in closer.added {
        let after = func[repeat].after();
        let (phis, rebuilt): (Vec<_>, Vec<_>) = added.into_iter().partition(|&value| func[value].op == Op::Phi);
        func[after].phis.extend(phis);
        func[after].instrs.splice(..0, rebuilt);
    }
}

struct Closer<'a> {
    cfg: &'a Cfg,
    /// The innermost of the chosen loops around each value, and around each of those loops.
    home: SideTable<Value, Option<Loop>>,
    parent: SideTable<Loop, Option<Loop>>,
    /// What stands for a value after its home.
    outside: SideTable<Value, Option<Value>>,
    added: IndexMap<Loop, Vec<Value>, FxBuildHasher>,
}

impl<'a> Closer<'a> {
    fn new(func: &Function, cfg: &'a Cfg, loops: &[Loop]) -> Self {
        let added: IndexMap<_, _, _> = loops.iter().map(|&repeat| (repeat, Vec::new())).collect();
        let (mut home, mut parent, mut current) = (func.value_table(None), SideTable::default(), None::<Loop>);
        for &block in cfg.order() {
            if let Some(left) = current.filter(|&repeat| func[repeat].after() == block) {
                current = parent[left];
            }
            let entered = cfg.innermost_loop(block).filter(|&repeat| func[repeat].header() == block);
            if let Some(entered) = entered.filter(|repeat| added.contains_key(repeat)) {
                parent[entered] = current.replace(entered);
            }
            if current.is_some() {
                func[block].values().for_each(|value| home[value] = current);
            }
        }
        Self { cfg, home, parent, outside: SideTable::default(), added }
    }

    /// The loop that a value must be brought out of next, to be read at a position.
    #[inline]
    fn barrier(&self, func: &Function, value: Value, position: usize) -> Option<Loop> {
        self.home[value].filter(|&repeat| position >= self.cfg.position(func[repeat].after()))
    }

    #[inline]
    fn seen_at(&mut self, func: &mut Function, mut value: Value, position: usize) -> Value {
        while let Some(repeat) = self.barrier(func, value, position) {
            value = self.outside[value].unwrap_or_else(|| self.bring_out(func, value, repeat));
        }
        value
    }

    /// Makes what stands for a value after its home, sources first if it is rebuilt.
    fn bring_out(&mut self, func: &mut Function, value: Value, repeat: Loop) -> Value {
        let mut pending = vec![(value, repeat)];
        let mut made = value;
        'pending: while let Some(&(value, repeat)) = pending.last() {
            let after = func[repeat].after();
            let mut srcs = Vec::new();
            let rebuilt = is_rebuilt(func, value);
            if rebuilt {
                srcs.extend_from_slice(func.srcs(value));
                for src in &mut srcs {
                    while let Some(inner) = self.barrier(func, src.value, self.cfg.position(after)) {
                        let Some(outside) = self.outside[src.value] else {
                            pending.push((src.value, inner));
                            continue 'pending;
                        };
                        src.value = outside;
                    }
                }
            } else {
                srcs.extend(self.cfg.preds(after).iter().map(|&pred| Src::from_pred(pred, value)));
            }
            let instr = func[value];
            made = if rebuilt {
                func.create(instr.op, instr.shape, instr.flags, &srcs)
            } else {
                func.create_phi(instr.shape, &srcs)
            };
            (self.outside[value], self.home[made]) = (Some(made), self.parent[repeat]);
            self.added[&repeat].push(made);
            pending.pop();
        }
        made
    }
}

fn is_rebuilt(func: &Function, value: Value) -> bool {
    use Intrinsic::{LoadVulkanDescriptor, VulkanResourceIndex, VulkanResourceReindex};
    matches!(
        func[value].op,
        Op::Const(_)
            | Op::ConstLanes(_)
            | Op::Undef
            | Op::Deref(_)
            | Op::Intrinsic(LoadVulkanDescriptor | VulkanResourceIndex | VulkanResourceReindex, _)
    )
}
