//! Which buffer or texture an instruction reaches. One that is chosen at run time may be unbound, and its index may
//! have to be the same in all active lanes, so it must not be reached from further out.

use super::{DerefKind, Function, Intrinsic, Modes, Module, Op, Src, Value};

impl Function {
    /// Whether an instruction samples a texture that is bound whichever way the shader branches, at any coordinates.
    #[inline]
    pub fn is_fixed_sample(&self, module: &Module, value: Value) -> bool {
        matches!(self[value].op, Op::Tex(tex) if matches!(&*module.textures[tex].op, "tex" | "txb" | "txl" | "txd" | "tg4"))
            && self.has_fixed_resources(module, value)
            && !self.reads_private_handle(value)
    }

    /// Whether a load, store or texture instruction is known to reach only what needs no descriptor, or has one that is
    /// no element of an array.
    pub fn has_fixed_resources(&self, module: &Module, value: Value) -> bool {
        let is_fixed = |(role, src): (&str, &Src)| match role {
            "texture_deref" | "sampler_deref" => {
                self[src.value].deref().is_some_and(|deref| matches!(deref.kind, DerefKind::Var(_)))
            }
            "coord" | "bias" | "lod" | "ddx" | "ddy" | "comparator" | "offset" | "projector" | "ms_index" => true,
            _ => false,
        };
        match self[value].op {
            Op::Tex(tex) => module.textures[tex].roles.iter().map(|role| &**role).zip(self.srcs(value)).all(is_fixed),
            Op::Intrinsic(Intrinsic::LoadDeref | Intrinsic::StoreDeref, _) => {
                self.is_in_fixed_buffer(self.arg(value, 0))
            }
            _ => false,
        }
    }

    /// Whether an instruction other than a load or store gets its sampler, image or the like from a private variable.
    #[inline]
    pub fn reads_private_handle(&self, value: Value) -> bool {
        self.srcs(value)
            .iter()
            .any(|src| self[src.value].deref().is_some_and(|deref| Modes::PRIVATE.contains(deref.modes)))
    }

    fn is_in_fixed_buffer(&self, pointer: Value) -> bool {
        let Some((start, root)) = self.deref_chain(pointer).last() else { return false };
        match root.kind {
            _ if !root.modes.intersects(Modes::UBO | Modes::SSBO) => true,
            // The elements above the first member are whole blocks.
            DerefKind::Var(_) => {
                matches!(self.deref_path(pointer).1.first(), Some((_, step)) if matches!(step.kind, DerefKind::Member(_)))
            }
            _ => self.is_fixed_descriptor(self.arg(start, 0)),
        }
    }

    /// Whether a value is the first descriptor of a binding. Later ones of an array may be left unbound.
    pub(super) fn is_fixed_descriptor(&self, value: Value) -> bool {
        let source_of = |value: Value, op| (self[value].intrinsic() == Some(op)).then(|| self.arg(value, 0));
        source_of(value, Intrinsic::LoadVulkanDescriptor)
            .and_then(|resource| source_of(resource, Intrinsic::VulkanResourceIndex))
            .is_some_and(|index| self[index].op == Op::Const(0))
    }
}
