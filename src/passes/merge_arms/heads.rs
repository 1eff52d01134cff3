//! Hoists the instructions that the first blocks of both arms compute.

use crate::analysis::Numbering;
use crate::analysis::memory::{AccessKind, Places};
use crate::ir::{Arm, Block, Function, If, Purity, Replacements, Value};
use crate::passes::Context;
use rustc_hash::FxHashSet;

pub fn hoist(func: &mut Function, cx: &Context, places: &mut Places, branch: If, replacements: &mut Replacements) {
    let [then, otherwise] = Arm::BOTH.map(|arm| func[branch].arm(arm).first);
    let (mut twins, mut hoisted) = (Numbering::with_capacity(func[then].instrs.len()), FxHashSet::default());
    for value in candidates(func, cx, places, then) {
        replacements.update(func, value);
        twins.intern(func, value);
    }
    // Twins have the same sources, which are therefore outside the arms or hoisted already.
    for value in candidates(func, cx, places, otherwise) {
        replacements.update(func, value);
        if let Some(twin) = twins.slot(func, value).occupant.filter(|_| !replacements.is_replaced(value)) {
            func.merge_flags(twin, value);
            replacements.set(value, twin);
            if hoisted.insert(twin) {
                let before = func[branch].before();
                func[before].instrs.push(twin);
            }
        }
    }
    if !hoisted.is_empty() {
        func[then].instrs.retain(|value| !hoisted.contains(value));
    }
}

/// The instructions of a block that could run before all the others.
fn candidates(func: &Function, cx: &Context, places: &mut Places, block: Block) -> Vec<Value> {
    let mut is_past_effect = false;
    let can_lead = |&value: &Value| match func.purity(cx.module, value) {
        Purity::Pure if func.can_speculate(cx.module, value) => true,
        _ if is_past_effect => false,
        Purity::Pure => func.has_fixed_resources(cx.module, value),
        // Two coherent or atomic loads must see the writes of others in order.
        Purity::Removable => places.access(func, cx.module, value).is_some_and(|access| {
            is_past_effect = access.kind != AccessKind::Load;
            !is_past_effect && func.has_fixed_resources(cx.module, value)
        }),
        Purity::Derivative => false,
        Purity::Effect => {
            is_past_effect = true;
            false
        }
    };
    let mut leading = func[block].instrs.clone();
    leading.retain(can_lead);
    leading
}
