//! Reads and builds chains of derefs, and the accesses through them.

use super::{
    Builder, Deref, DerefKind, Flags, Function, Indices, IndicesId, Module, Op, Src, Type, Types, Value, bit_mask,
};

impl Function {
    /// A pointer's deref, then its parent's, and so on up to a variable or a cast of a plain value.
    pub fn deref_chain(&self, pointer: Value) -> impl Iterator<Item = (Value, Deref)> {
        let link = |value: Value| Some((value, self[value].deref()?));
        std::iter::successors(link(pointer), move |&(value, _)| link(self.srcs(value).first()?.value))
    }
}

impl Builder<'_> {
    /// A deref of a member or a constant element of `parent`, which must be a deref. An element needs no `ty`.
    pub fn deref_into(&mut self, types: &Types, parent: Value, kind: DerefKind, ty: Option<Type>) -> Value {
        let outer = self.func[parent].deref().expect("the parent of a deref is a deref");
        let ty = ty.or_else(|| types.element(outer.ty)).unwrap_or(outer.ty);
        let op = Op::Deref(Deref { kind, modes: outer.modes, ty });
        self.instr(op, self.func[parent].shape, Flags::empty(), &[Src::new(parent)])
    }
}

impl Module {
    /// The indices of a `store_deref` of the lanes in `mask`, out of `width`.
    pub fn store_indices(&mut self, mask: u16, width: u8, access: &str) -> IndicesId {
        let mask = Indices::mask_text(mask & bit_mask(width) as u16, width);
        self.indices.intern_ref(format!("wrmask={mask}, access={access}").as_str())
    }
}
