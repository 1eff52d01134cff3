//! Makes a whole shader of a fragment.
//!
//! A value that is used and never defined is loaded from a `shader_in` variable of its name. If the fragment has no
//! effect, each value that is never used is stored to a `shader_out` variable of its name.

use super::body::Body;
use super::constant::lanes;
use super::deref::UNKNOWN_LAYOUT;
use super::instr::Mention;
use super::scan::{Parsed, decimal, fail};
use super::variable::implied_variable;
use crate::ir::{
    AluType, BaseType, Deref, DerefKind, Flags, Indices, Intrinsic, Modes, Op, Purity, Region, Shape, Src, Type, Value,
};

/// A value that a fragment does not define, and what its uses tell of it.
#[derive(Clone, Copy)]
pub struct Input<'t> {
    pub first: Mention<'t>,
    bits: Option<u8>,
    lanes: u8,
    base: Option<BaseType>,
    /// What it points to, if it is used as a deref.
    pointee: Option<(Modes, Type)>,
}

impl<'t> Body<'_, 't> {
    /// A stand-in for a value with no definition. It has no shape until the whole fragment is read.
    #[cold]
    pub fn input(&mut self, first: Mention<'t>) -> Parsed<Value> {
        if !self.is_fragment {
            return fail(first.offset, format!("`%{}` is not defined before this use", first.name));
        }
        let value = self.create(Op::Undef, Shape::NONE, Flags::empty(), &[]);
        self.names.define(first.name, value);
        self.inputs.insert(value, Input { first, bits: None, lanes: 1, base: None, pointee: None });
        Ok(value)
    }

    /// A phi that opens a fragment merges values from outside it.
    pub fn phi_becomes_input(&mut self, phi: Value, source: Mention<'t>) {
        let position = self.definitions.binary_search_by_key(&phi, |&(_, value)| value);
        let name = position.map_or(source.name, |position| self.definitions[position].0);
        let (first, shape) = (Mention { name, constant: None, ..source }, self.func[phi].shape);
        self.inputs.insert(phi, Input { first, bits: Some(shape.bits), lanes: shape.lanes, base: None, pointee: None });
    }

    pub fn load_inputs(&mut self) -> Parsed<()> {
        let entry = self.func.entry();
        self.func[entry].phis.retain(|phi| !self.inputs.contains_key(phi));
        if !self.inputs.is_empty() {
            self.infer_inputs();
        }
        for (slot, (value, input)) in self.inputs.clone().into_iter().enumerate() {
            self.line_start = input.first.offset;
            self.load_input(value, input, slot)?;
        }
        self.prologue.append(&mut self.open.instrs);
        Ok(())
    }

    fn infer_inputs(&mut self) {
        for store in self.initial_stores.clone() {
            self.learn_from_use(store, 0);
        }
        for block in self.func.blocks().collect::<Vec<_>>() {
            for user in self.func[block].values().collect::<Vec<_>>() {
                for index in 0..self.func.srcs(user).len() {
                    if self.inputs.contains_key(&self.func.arg(user, index)) {
                        self.learn_from_use(user, index);
                    }
                }
            }
            let condition = self.func.if_after(block).map(|branch| self.func[branch].condition);
            if let Some(input) = condition.and_then(|condition| self.inputs.get_mut(&condition)) {
                input.bits.get_or_insert(1);
            }
        }
    }

    /// The size of a value, as far as it is known.
    fn known_bits(&self, value: Value) -> Option<u8> {
        self.inputs.get(&value).map_or(Some(self.func[value].shape.bits), |input| input.bits)
    }

    fn learn_from_use(&mut self, user: Value, index: usize) {
        let (instr, src) = (self.func[user], self.func.srcs(user)[index]);
        let widest = |read| src.swizzle.lanes(read).max().unwrap_or(0) + 1;
        let of_shape = |shape: Shape| (Some(shape.bits), shape.lanes, None);
        let pointee = self.pointee_of_use(user, index);
        let (bits, lanes, base) = match (instr.op, index) {
            (Op::Alu(op), _) if index < op.info().sources.len() => {
                let (info, ty) = (op.info(), op.info().sources[index]);
                let is_free = |ty: &AluType| ty.bits.is_none();
                let mut peers = self.func.srcs(user).iter().zip(info.sources).filter(|(_, ty)| is_free(ty));
                let free_bits = is_free(&info.result).then_some(instr.shape.bits);
                let free_bits = free_bits.or_else(|| peers.find_map(|(peer, _)| self.known_bits(peer.value)));
                let base = Some(ty.base).filter(|&base| base != BaseType::Uint);
                (ty.bits.or(free_bits), widest(ty.lanes.unwrap_or(instr.shape.lanes)), base)
            }
            (Op::UnknownAlu(_), _) => (None, widest(instr.shape.lanes), None),
            (Op::Deref(Deref { kind: DerefKind::Cast(_), .. }), _) => of_shape(instr.shape),
            (Op::Phi, _) | (Op::Deref(_), 0) => of_shape(instr.shape),
            (Op::Deref(_), _) => of_shape(Shape::scalar(instr.shape.bits)),
            (Op::Intrinsic(op, _), _) => self.intrinsic_operand(user, op, index).map_or((None, 1, None), of_shape),
            (Op::Tex(tex), _) => match self.reader.shader.module.textures[tex].roles.get(index).map(|role| &**role) {
                Some("coord" | "ddx" | "ddy" | "offset") => (None, 2, None),
                _ => (None, 1, None),
            },
            _ => (None, 1, None),
        };
        let input = &mut self.inputs[&src.value];
        *input = Input {
            bits: input.bits.or(bits),
            lanes: input.lanes.max(lanes),
            base: input.base.or(base),
            pointee: input.pointee.or(pointee),
            ..*input
        };
    }

    fn intrinsic_operand(&self, user: Value, op: Intrinsic, index: usize) -> Option<Shape> {
        use Intrinsic::*;
        let (module, shape) = (&self.reader.shader.module, self.func[user].shape);
        let Op::Intrinsic(_, indices) = self.func[user].op else { return None };
        let written = module.indices[indices].write_mask.map(|mask| Shape::new(32, mask.max(1).ilog2() as u8 + 1));
        match (op, index) {
            (StoreDeref, 1) => {
                self.func[self.func.arg(user, 0)].deref().and_then(|place| module.types.shape(place.ty)).or(written)
            }
            (StoreDeref, _) => None,
            (TerminateIf | DemoteIf | VoteAny | VoteAll | Ballot, _) => Some(Shape::BOOL),
            (DerefAtomic | DerefAtomicSwap, 1..) => Some(shape),
            (_, 0)
                if op.is_derivative()
                    || ["shuffle", "quad_", "read_", "reduce"].iter().any(|start| op.name().starts_with(start))
                    || op.name().ends_with("_scan") =>
            {
                Some(shape)
            }
            (_, 0) => written,
            _ => None,
        }
    }

    /// What a source must point to, if it must be a deref.
    fn pointee_of_use(&mut self, user: Value, index: usize) -> Option<(Modes, Type)> {
        let (instr, module) = (self.func[user], &self.reader.shader.module);
        let (modes, name) = match (instr.op, index) {
            (Op::Deref(Deref { kind, modes, ty }), 0) => match kind {
                DerefKind::Var(_) | DerefKind::Cast(_) => return None,
                DerefKind::Member(_) => (modes, "block".into()),
                DerefKind::Offset(_) | DerefKind::DynamicOffset => return Some((modes, ty)),
                _ => (modes, array_of(module.types.name(ty))),
            },
            (Op::Intrinsic(Intrinsic::LoadDeref | Intrinsic::DerefAtomic | Intrinsic::DerefAtomicSwap, _), 0) => {
                (Modes::GLOBAL, type_name(instr.shape, None))
            }
            (Op::Intrinsic(Intrinsic::StoreDeref, _), 0) => {
                let stored = self.func[self.func.arg(user, 1)];
                let shape = if stored.has_result() {
                    stored.shape
                } else {
                    self.intrinsic_operand(user, Intrinsic::StoreDeref, 1)?
                };
                (Modes::GLOBAL, type_name(shape, None))
            }
            (Op::Tex(tex), _) if module.textures[tex].roles.get(index)?.ends_with("_deref") => {
                (Modes::UNIFORM, "sampler2D".into())
            }
            _ => return None,
        };
        Some((modes, self.reader.shader.module.types.intern(&name)))
    }

    /// Defines an input in the list of instructions that will open the function.
    fn load_input(&mut self, value: Value, input: Input, slot: usize) -> Parsed<()> {
        let bits = input.bits.unwrap_or(if input.base == Some(BaseType::Bool) { 1 } else { 32 });
        let width = [1, 2, 3, 4, 5, 8].into_iter().find(|&width| width >= input.lanes).unwrap_or(16);
        let mut shape = Shape::new(bits, width);
        // A float beside its use is rounded, so only the other spellings tell a constant's value.
        let shown = input
            .first
            .constant
            .filter(|text| ["0x", "true", "false"].iter().any(|start| text.rest().starts_with(start)));
        if let Some(mut text) = shown.filter(|_| input.pointee.is_none()) {
            let lanes = lanes(&mut text, bits)?;
            shape.lanes = lanes.len() as u8;
            self.func[value].op = self.func.const_op(&lanes);
        } else {
            let place = Src::new(self.interface_variable(input.first.name, shape, input.base, Modes::SHADER_IN, slot));
            let module = &mut self.reader.shader.module;
            let load = Op::Intrinsic(Intrinsic::LoadDeref, module.indices.intern_ref("access=none"));
            match input.pointee {
                Some((modes, ty)) => {
                    let kind = DerefKind::Cast(module.names.intern_ref(UNKNOWN_LAYOUT));
                    let address = Src::new(self.emit(load, shape, Flags::empty(), &[place]));
                    self.func.redefine(value, Op::Deref(Deref { kind, modes, ty }), Flags::empty(), &[address]);
                }
                None => self.func.redefine(value, load, Flags::empty(), &[place]),
            }
        }
        self.func[value].shape = shape;
        self.open.instrs.push(value);
        Ok(())
    }

    /// Stores each result at the end of its block.
    pub fn store_results(&mut self) {
        let module = &self.reader.shader.module;
        let is_register_access =
            |op| matches!(op, Intrinsic::DeclReg | Intrinsic::StoreReg | Intrinsic::StoreRegIndirect);
        let has_effect = self.func.values().any(|value| {
            self.func.purity(module, value) == Purity::Effect
                && !self.func[value].intrinsic().is_some_and(is_register_access)
        });
        if has_effect {
            self.definitions.clear();
        }
        for (name, register) in std::mem::take(&mut self.implied_registers) {
            let last = self.load_register(register);
            self.definitions.push((name, last));
        }
        let end = self.func.span(Region::Body).last;
        self.func[end].instrs.append(&mut self.open.instrs);
        if self.definitions.is_empty() {
            return;
        }
        let (uses, homes) = (self.func.use_counts(), self.func.def_blocks());
        let has_subscripts = self
            .func
            .values()
            .any(|value| self.func[value].deref().is_some_and(|deref| matches!(deref.kind, DerefKind::Element(_))));
        let mut results = std::mem::take(&mut self.definitions);
        // The constant behind an array index looks unused, as the deref shows the number.
        results.retain(|&(_, value)| {
            let instr = &self.func[value];
            uses[value] == 0
                && instr.deref().is_none()
                && instr.intrinsic() != Some(Intrinsic::DeclReg)
                && !(instr.is_const() && has_subscripts)
        });
        for (slot, (name, value)) in results.into_iter().enumerate() {
            let shape = self.func[value].shape;
            let base = self.func[value].alu().map(|op| op.info().result.base);
            let place = self.interface_variable(name, shape, base, Modes::SHADER_OUT, slot);
            let indices =
                format!("wrmask={}, access=none", Indices::mask_text(u16::MAX >> (16 - shape.lanes), shape.lanes));
            let store =
                Op::Intrinsic(Intrinsic::StoreDeref, self.reader.shader.module.indices.intern_ref(indices.as_str()));
            self.emit(store, Shape::NONE, Flags::empty(), &[Src::new(place), Src::new(value)]);
            let block = homes[value].unwrap_or(self.func.entry());
            self.func[block].instrs.append(&mut self.open.instrs);
        }
    }

    /// Declares the variable of an input or a result, and points to it.
    fn interface_variable(
        &mut self,
        name: &str,
        shape: Shape,
        base: Option<BaseType>,
        modes: Modes,
        slot: usize,
    ) -> Value {
        let module = &mut self.reader.shader.module;
        let name = if decimal(name).is_some() { format!("value{name}") } else { name.into() };
        let ty = module.types.intern(&type_name(shape, base));
        let var = implied_variable(module, &name, ty, modes, Some(format!("VARYING_SLOT_VAR{slot}, 0, 0")));
        self.emit(Op::Deref(Deref { kind: DerefKind::Var(var), modes, ty }), Shape::scalar(32), Flags::empty(), &[])
    }
}

/// The GLSL type of a value.
pub fn type_name(shape: Shape, base: Option<BaseType>) -> String {
    let (scalar, prefix) = match (base, shape.bits) {
        (_, 1) => ("bool".into(), "b".into()),
        (Some(BaseType::Float), 32) => ("float".into(), String::new()),
        (Some(BaseType::Float), 64) => ("double".into(), "d".into()),
        (Some(BaseType::Float), 16) => ("float16_t".into(), "f16".into()),
        (Some(BaseType::Int), 32) => ("int".into(), "i".into()),
        (Some(BaseType::Int), bits) => (format!("int{bits}_t"), format!("i{bits}")),
        (_, 32) => ("uint".into(), "u".into()),
        (_, bits) => (format!("uint{bits}_t"), format!("u{bits}")),
    };
    if shape.lanes == 1 { scalar } else { format!("{prefix}vec{}", shape.lanes) }
}

/// The name of an array, of no known length, of a type.
pub fn array_of(element: &str) -> String {
    let element = element.split('#').next().unwrap_or(element);
    let (base, dimensions) = element.split_at(element.find('[').unwrap_or(element.len()));
    format!("{base}[]{dimensions}")
}
