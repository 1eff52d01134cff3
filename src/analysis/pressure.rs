//! Register pressure: how many 32-bit registers the live values need.
//!
//! A lane takes one register, or two at 64 bits. Constants and pointers to fixed places take none, as instructions
//! encode them. A declared register counts in full from its declaration to its last use.

use super::Liveness;
use crate::ir::{Block, Cfg, Function, Intrinsic, Module, Op, Shader, SideTable, Value};

pub struct Pressure {
    after: SideTable<Value, u64>,
    peaks: SideTable<Block, u64>,
    peak: u64,
}

impl Pressure {
    pub fn new(func: &Function, module: &Module, cfg: &Cfg, liveness: &Liveness) -> Self {
        let sizes = register_sizes(func, module);
        let size = |value: Value| sizes[value];
        let (mut after, mut peaks) = (func.value_table(0), func.block_table(0));
        let mut used_in: SideTable<Value, Option<Block>> = func.value_table(None);
        let (mut at_end, mut previous) = (0, None);
        for &block in cfg.order() {
            // Neighbouring blocks have nearly the same values live, so only the difference is weighed.
            let only_out_of = |block, other| liveness.live_out_of_only(block, other).map(size).sum::<u64>();
            at_end += only_out_of(block, previous);
            at_end -= previous.map_or(0, |previous| only_out_of(previous, Some(block)));
            previous = Some(block);

            // Walking backwards: notes a use, and gives the registers that were not yet known to be live.
            let mut wake = |value: Value| {
                let is_new = used_in[value].replace(block) != Some(block) && !liveness.is_live_out(value, block);
                if is_new { size(value) } else { 0 }
            };
            let mut live = at_end + func.if_after(block).map_or(0, |branch| wake(func[branch].condition));
            let mut peak = live;
            for &value in func[block].instrs.iter().rev() {
                after[value] = live + wake(value);
                peak = peak.max(after[value]);
                live = after[value] - size(value) + func.srcs(value).iter().map(|src| wake(src.value)).sum::<u64>();
            }
            live += func[block].phis.iter().map(|&phi| wake(phi)).sum::<u64>();
            func[block].phis.iter().for_each(|&phi| after[phi] = live);
            peaks[block] = peak.max(live);
        }
        let peak = cfg.order().iter().filter(|&&block| cfg.is_reachable(block)).map(|&block| peaks[block]).max();
        Self { after, peaks, peak: peak.unwrap_or(0) }
    }

    /// Just after an instruction, its own result included.
    pub fn after(&self, value: Value) -> u64 {
        self.after[value]
    }

    pub fn peak_in(&self, block: Block) -> u64 {
        self.peaks[block]
    }

    pub fn peak(&self) -> u64 {
        self.peak
    }
}

/// The highest pressure in any function of a shader.
pub fn peak_pressure(shader: &Shader) -> u64 {
    let peak = |func: &Function| {
        let cfg = Cfg::new(func);
        Pressure::new(func, &shader.module, &cfg, &Liveness::new(func, &cfg)).peak()
    };
    shader.bodies().map(|(_, func)| peak(func)).max().unwrap_or(0)
}

/// How many registers each value takes.
fn register_sizes(func: &Function, module: &Module) -> SideTable<Value, u64> {
    let mut sizes = func.value_table(0);
    func.values().for_each(|value| sizes[value] = registers(func, module, value, |source| sizes[source]));
    sizes
}

/// How many registers a value takes, given how many its sources do.
#[inline]
pub fn registers(func: &Function, module: &Module, value: Value, sizes: impl Fn(Value) -> u64) -> u64 {
    let size = |lanes: u64, bits: u64| lanes << u8::from(bits == 64);
    match func[value].op {
        Op::Const(_) | Op::ConstLanes(_) | Op::Undef => 0,
        Op::Deref(_) if func.srcs(value).iter().all(|src| sizes(src.value) == 0) => 0,
        Op::Intrinsic(Intrinsic::VulkanResourceIndex | Intrinsic::LoadVulkanDescriptor, _) => sizes(func.arg(value, 0)),
        Op::Deref(_) => size(1, func[value].shape.bits.into()),
        Op::Intrinsic(Intrinsic::DeclReg, indices) => {
            let number = |key| u64::from(module.indices[indices].number(key).unwrap_or(1) as u16).max(1);
            size(number("num_components") * number("num_array_elems"), number("bit_size"))
        }
        _ => size(func[value].shape.lanes.into(), func[value].shape.bits.into()),
    }
}
