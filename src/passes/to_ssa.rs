//! Turns registers back into SSA values.
//!
//! Each element of a register array is promoted by itself. A register stays if it has a run-time index, or a load or
//! store with a source modifier or saturation.

use super::{Context, Pass, Run};
use crate::ir::{Builder, Changed, Function, Indices, IndicesId, Intrinsic, Module, Op, Slot, SsaBuilder, Value};
use rustc_hash::FxHashMap;

pub static PASS: Pass = Pass {
    name: "to_ssa",
    summary: "Turns registers into SSA values",
    options: &[],
    run: Run::Function(|func, cx, _| to_ssa(func, cx)),
};

pub fn to_ssa(func: &mut Function, cx: &mut Context) -> Changed {
    // A module has far fewer lists of indices than instructions.
    if !cx.module.indices.iter().any(|indices| indices.has_bit_size) {
        return Changed::No;
    }
    let mut promoted = func.value_table(false);
    let mut bases = FxHashMap::default();
    let mut element = func.value_table(0);
    let registers: Vec<Value> = func.values().filter(|&v| func[v].intrinsic() == Some(Intrinsic::DeclReg)).collect();
    registers.iter().for_each(|&register| promoted[register] = true);
    for value in func.values() {
        let known = access(func, cx.module, value, &mut bases);
        for (index, src) in func.srcs(value).iter().enumerate() {
            match known {
                Some((register, at)) if index == register => element[value] = at,
                _ => promoted[src.value] = false,
            }
        }
    }
    if !registers.iter().any(|&register| promoted[register]) {
        return Changed::No;
    }

    let cfg = cx.cfg(func);
    let mut ssa = SsaBuilder::new(func);
    let mut slots: FxHashMap<(Value, u32), Slot> = FxHashMap::default();
    for &block in cfg.order() {
        for value in std::mem::take(&mut func[block].instrs) {
            let mut slot = |ssa: &mut SsaBuilder, register, shape| {
                *slots.entry((register, element[value])).or_insert_with(|| ssa.slot(shape))
            };
            match func[value].op {
                Op::Intrinsic(Intrinsic::DeclReg, _) if promoted[value] => {}
                Op::Intrinsic(Intrinsic::LoadReg | Intrinsic::LoadRegIndirect, _) if promoted[func.arg(value, 0)] => {
                    let slot = slot(&mut ssa, func.arg(value, 0), func[value].shape);
                    ssa.replace_by_read(value, slot, block);
                }
                Op::Intrinsic(Intrinsic::StoreReg | Intrinsic::StoreRegIndirect, indices)
                    if promoted[func.arg(value, 1)] =>
                {
                    let stored = func.arg(value, 0);
                    let slot = slot(&mut ssa, func.arg(value, 1), func[stored].shape);
                    let mask = cx.module.indices[indices].write_mask.unwrap_or(u16::MAX);
                    ssa.write_lanes(&mut Builder::at_end(func, block), slot, block, stored, mask);
                }
                _ => func[block].instrs.push(value),
            }
        }
    }
    ssa.finish(func, &cfg);
    Changed::Instructions
}

/// For a plain load or store of a known element: which source is the register, and the element.
fn access(
    func: &Function,
    module: &Module,
    value: Value,
    bases: &mut FxHashMap<IndicesId, Option<u32>>,
) -> Option<(usize, u32)> {
    let Op::Intrinsic(op, indices) = func[value].op else { return None };
    let register = match op {
        Intrinsic::LoadReg | Intrinsic::LoadRegIndirect => 0,
        Intrinsic::StoreReg | Intrinsic::StoreRegIndirect => 1,
        _ => return None,
    };
    let base = (*bases.entry(indices).or_insert_with(|| plain_base(&module.indices[indices])))?;
    let offset = func.srcs(value).get(register + 1).map_or(Some(0), |src| func.const_lane(src.value, 0))?;
    Some((register, base.wrapping_add(offset as u32)))
}

/// The `base` of an access without modifiers.
fn plain_base(indices: &Indices) -> Option<u32> {
    let is_off = |key| matches!(indices.get(key), None | Some("0" | "false"));
    let base = indices.number("base").unwrap_or(0) as u32;
    ["legacy_fabs", "legacy_fneg", "legacy_fsat"].into_iter().all(is_off).then_some(base)
}
