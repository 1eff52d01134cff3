//! Reads and builds chains of derefs, and the accesses through them.

use super::{Builder, Deref, DerefKind, Flags, Function, Indices, IndicesId, Module, Op, Src, Type, Types, Value};
use smallvec::SmallVec;

impl Function {
    /// A pointer's deref, then its parent's, and so on up to a variable or a cast of a plain value.
    pub fn deref_chain(&self, pointer: Value) -> impl Iterator<Item = (Value, Deref)> {
        let link = |value: Value| Some((value, self[value].deref()?));
        std::iter::successors(link(pointer), move |&(value, _)| link(self.srcs(value).first()?.value))
    }

    pub fn skip_idle_casts(&self, mut pointer: Value) -> Value {
        while self.is_idle_cast(pointer) {
            pointer = self.arg(pointer, 0);
        }
        pointer
    }

    /// The pointer to the array or vector that `element` points into.
    pub fn indexed_parent(&self, element: Value) -> Value {
        self.arg(self.skip_idle_casts(element), 0)
    }

    /// Where a pointer starts, and the derefs of members and elements that lead from there, in order.
    pub fn deref_path(&self, pointer: Value) -> (Value, SmallVec<(Value, Deref), 6>) {
        use DerefKind::{DynamicElement, Element, Member, Wildcard};
        let links = self.deref_chain(pointer).filter(|&(link, _)| !self.is_idle_cast(link));
        let is_step = |deref: Deref| matches!(deref.kind, Member(_) | Element(_) | DynamicElement | Wildcard);
        let mut steps: SmallVec<_, 6> = links.take_while(|&(_, deref)| is_step(deref)).collect();
        steps.reverse();
        (self.skip_idle_casts(steps.first().map_or(pointer, |&(first, _)| self.arg(first, 0))), steps)
    }

    /// Changes which lanes a store writes.
    pub fn set_write_mask(&mut self, module: &mut Module, store: Value, mask: u16) {
        if let Op::Intrinsic(op, indices) = self[store].op {
            let text = Indices::mask_text(mask, self[self.arg(store, 1)].shape.lanes);
            self[store].op = Op::Intrinsic(op, module.indices.intern(module.indices[indices].with("wrmask", &text)));
        }
    }
}

impl Builder<'_> {
    /// A deref of a member or element of `parent`, which must be a deref. `ty` counts unless `parent` is an array.
    pub fn deref_into(
        &mut self,
        types: &Types,
        parent: Value,
        kind: DerefKind,
        ty: Type,
        index: Option<Value>,
    ) -> Value {
        let outer = self.func[parent].deref().expect("the parent of a deref is a deref");
        let op = Op::Deref(Deref { kind, modes: outer.modes, ty: types.element(outer.ty).unwrap_or(ty) });
        let srcs: SmallVec<Src, 2> = [parent].into_iter().chain(index).map(Src::new).collect();
        self.instr(op, self.func[parent].shape, Flags::empty(), &srcs)
    }

    /// Takes the step of the deref `like` from another parent. `None` if its index has the wrong size for that.
    pub fn deref_like(&mut self, types: &Types, parent: Value, like: Value) -> Option<Value> {
        let (deref, index) = (self.func[like].deref()?, self.func.srcs(like).get(1).map(|src| src.value));
        let fits = index.is_none_or(|index| self.func[index].shape.bits == self.func[parent].shape.bits);
        fits.then(|| self.deref_into(types, parent, deref.kind, deref.ty, index))
    }

    /// For a pointer into the target of a copy, builds the pointer to the same part of its source.
    pub fn translate_pointer(&mut self, types: &Types, pointer: Value, target: Value, source: Value) -> Option<Value> {
        let [(_, steps), (_, target), (root, source)] = [pointer, target, source].map(|end| self.func.deref_path(end));
        let mut chosen = steps.iter().zip(&target).filter(|(_, over)| over.1.kind == DerefKind::Wildcard);
        let mut built = root;
        for &(link, deref) in &source {
            let like = if deref.kind == DerefKind::Wildcard { chosen.next()?.0.0 } else { link };
            built = self.deref_like(types, built, like)?;
        }
        steps.get(target.len()..)?.iter().try_fold(built, |parent, &(link, _)| self.deref_like(types, parent, link))
    }
}

impl Module {
    /// The indices of a `load_deref`.
    pub fn load_indices(&mut self, access: &str) -> IndicesId {
        self.indices.intern_ref(format!("access={access}").as_str())
    }

    /// The indices of a `store_deref` of the lanes in `mask`, out of `width`.
    pub fn store_indices(&mut self, mask: u16, width: u8, access: &str) -> IndicesId {
        self.indices.intern_ref(["wrmask=", &Indices::mask_text(mask, width), ", access=", access].concat().as_str())
    }
}
