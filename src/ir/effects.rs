//! What may be done to an instruction: removing it, sharing it, moving it.

use super::{Access, DerefKind, Function, Intrinsic, IntrinsicProperties, Modes, Module, Op, Value};

/// How free an instruction is, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purity {
    /// A function of its sources. It can be shared, and moved wherever it would have run anyway.
    Pure,
    /// Reads the other lanes of its quad. An equal one that dominates it can stand for it, but it never moves.
    Derivative,
    /// A phi, a read of memory that can change, or a subgroup operation. It can go if its result is unused.
    Removable,
    /// It has an effect, or is not understood.
    Effect,
}

#[inline(always)]
fn is_effect(op: Intrinsic, access: Access) -> bool {
    !op.info().properties.contains(IntrinsicProperties::ELIMINATE) || access.contains(Access::VOLATILE)
}

#[inline(always)]
fn is_plainly_pure(op: Op) -> bool {
    matches!(op, Op::Alu(_) | Op::Const(_) | Op::ConstLanes(_) | Op::Deref(_))
}

impl Function {
    #[inline(always)]
    pub fn purity(&self, module: &Module, value: Value) -> Purity {
        if is_plainly_pure(self[value].op) { Purity::Pure } else { self.rarer_purity(module, value) }
    }

    /// Whether an instruction must stay though nothing uses its result.
    #[inline(always)]
    pub fn has_effect(&self, module: &Module, value: Value) -> bool {
        match self[value].op {
            Op::Intrinsic(op, indices) => is_effect(op, module.indices[indices].access.unwrap_or_default()),
            op => op.is_opaque(),
        }
    }

    #[inline]
    fn rarer_purity(&self, module: &Module, value: Value) -> Purity {
        match self[value].op {
            Op::Alu(_) | Op::Const(_) | Op::ConstLanes(_) | Op::Undef | Op::Deref(_) => Purity::Pure,
            Op::Phi => Purity::Removable,
            Op::Tex(_) if self.reads_private_handle(value) => Purity::Removable,
            Op::Tex(tex) if module.textures[tex].has_explicit_lod() => Purity::Pure,
            Op::Tex(_) => Purity::Derivative,
            Op::Intrinsic(op, indices) => self.intrinsic_purity(value, op, module.indices[indices].access),
            Op::Call(_) | Op::UnknownAlu(_) | Op::UnknownIntrinsic(..) => Purity::Effect,
        }
    }

    #[inline]
    fn intrinsic_purity(&self, value: Value, op: Intrinsic, access: Option<Access>) -> Purity {
        let access = access.unwrap_or_default();
        let reads_constant =
            || self[self.arg(value, 0)].deref().is_some_and(|place| Modes::READ_ONLY.contains(place.modes));
        if is_effect(op, access) {
            Purity::Effect
        } else if op.is_derivative() {
            Purity::Derivative
        } else if op == Intrinsic::LoadDeref {
            if access.contains(Access::REORDERABLE) || reads_constant() { Purity::Pure } else { Purity::Removable }
        } else if (op.is_pure() || access.contains(Access::REORDERABLE)) && !self.reads_private_handle(value) {
            Purity::Pure
        } else {
            Purity::Removable
        }
    }

    /// Whether an instruction may also run where it would not have: it is pure, and cannot read out of range.
    #[inline(always)]
    pub fn can_speculate(&self, module: &Module, value: Value) -> bool {
        is_plainly_pure(self[value].op) || self.can_speculate_rarer(module, value)
    }

    fn can_speculate_rarer(&self, module: &Module, value: Value) -> bool {
        self.rarer_purity(module, value) == Purity::Pure
            && match self[value].op {
                Op::Tex(_) => false,
                Op::Intrinsic(Intrinsic::LoadVulkanDescriptor, _) => self.is_fixed_descriptor(value),
                Op::Intrinsic(op, indices) => match module.indices[indices].access {
                    Some(access) if access.contains(Access::SPECULATABLE) => true,
                    _ if matches!(op, Intrinsic::LoadDeref | Intrinsic::InterpDerefAtCentroid) => {
                        self.is_always_readable(module, self.arg(value, 0))
                    }
                    Some(_) => false,
                    None => self.srcs(value).iter().skip(op.plain_operands()).all(|src| self[src.value].is_const()),
                },
                _ => true,
            }
    }

    /// Whether a value is a cast of a deref to the type and modes that it has already.
    pub fn is_idle_cast(&self, value: Value) -> bool {
        self[value].deref().is_some_and(|cast| {
            matches!(cast.kind, DerefKind::Cast(_))
                && self[self.arg(value, 0)].deref().is_some_and(|from| (from.ty, from.modes) == (cast.ty, cast.modes))
        })
    }

    /// Whether a pointer is a fixed place within an input, the push constants or a statically bound uniform block.
    fn is_always_readable(&self, module: &Module, pointer: Value) -> bool {
        let whole = self.fixed_within(module, pointer);
        self[whole].deref().is_some_and(|deref| match deref.kind {
            DerefKind::Var(_) => Modes::READ_ONLY.contains(deref.modes),
            DerefKind::Cast(_) => deref.modes == Modes::UBO && self.is_fixed_descriptor(self.arg(whole, 0)),
            _ => false,
        })
    }

    /// The outermost pointer from which members and constant indices that are in range lead to `pointer`.
    pub fn fixed_within(&self, module: &Module, mut pointer: Value) -> Value {
        while let Some(deref) = self[pointer].deref() {
            let length = || self[self.arg(pointer, 0)].deref().and_then(|array| module.types.length(array.ty));
            match deref.kind {
                DerefKind::Member(_) => {}
                DerefKind::Element(index) if length().is_some_and(|length| (index as u32) < length) => {}
                _ => break,
            }
            pointer = self.arg(pointer, 0);
        }
        pointer
    }
}
