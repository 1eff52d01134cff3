//! Checks that each instruction's sources and result fit its operation.

use super::{Check, is_within, require};
use crate::ir::{
    AluOp, AluType, BaseType, Deref, DerefKind, Function, FunctionId, Indices, Intrinsic, Modes, Op, Shader, Shape,
    SideTable, Swizzle, Tex, TypeKind, Value, Var, bit_mask,
};

#[inline]
pub fn check_shape(shape: Shape) -> Check {
    require!(matches!(shape.bits, 1 | 8 | 16 | 32 | 64), "a value has 1, 8, 16, 32 or 64 bits, not {}", shape.bits);
    require!(matches!(shape.lanes, 1..=5 | 8 | 16), "a value has 1 to 5, 8 or 16 lanes, not {}", shape.lanes);
    Ok(())
}

/// Drivers widen booleans, so any size up to 32 bits can hold one.
pub fn is_boolean(shape: Shape) -> bool {
    shape.lanes == 1 && shape.bits <= 32
}

pub struct Operands<'a> {
    pub shader: &'a Shader,
    pub func: &'a Function,
    pub in_scope: &'a SideTable<Var, bool>,
}

impl Operands<'_> {
    #[inline]
    pub fn check(&self, value: Value) -> Check {
        let (instr, module) = (&self.func[value], &self.shader.module);
        if instr.has_result() || !matches!(instr.op, Op::Intrinsic(..) | Op::UnknownIntrinsic(..) | Op::Call(_)) {
            check_shape(instr.shape)?;
        }
        if !instr.swizzles() {
            let is_whole = self.func.srcs(value).iter().all(|src| src.swizzle == Swizzle::X);
            require!(is_whole, "only an ALU instruction can swizzle its sources");
        }
        match instr.op {
            Op::Alu(op) => self.alu(value, op),
            Op::Const(_) | Op::ConstLanes(_) => self.constant(value),
            Op::Undef => self.source_count(value, 0),
            Op::Phi => Err("a phi must come before the other instructions of its block".into()),
            Op::Deref(deref) => self.deref(value, deref),
            Op::Intrinsic(op, indices) => self.intrinsic(value, op, &module.indices[indices]),
            Op::Tex(tex) => self.texture(value, &module.textures[tex]),
            Op::Call(callee) => self.call(value, callee),
            Op::UnknownAlu(_) | Op::UnknownIntrinsic(..) => Ok(()),
        }
    }

    #[inline]
    fn source_count(&self, value: Value, wanted: usize) -> Check {
        let found = self.func.srcs(value).len();
        require!(found == wanted, "the instruction takes {wanted} sources, not {found}");
        Ok(())
    }

    #[inline]
    fn source_shape(&self, value: Value, index: usize) -> Shape {
        self.func[self.func.arg(value, index)].shape
    }

    fn alu(&self, value: Value, op: AluOp) -> Check {
        let (info, shape) = (op.info(), self.func[value].shape);
        self.source_count(value, info.sources.len())?;
        let lanes = info.result.lanes.unwrap_or(shape.lanes);
        require!(lanes == shape.lanes, "`{op}` gives {lanes} lanes, not {}", shape.lanes);
        let mut free_bits = None;
        let mut fits = |ty: AluType, bits: u8| match ty.bits {
            Some(fixed) => fixed == bits,
            None => *free_bits.get_or_insert(bits) == bits && ty.base.bit_sizes().contains(&bits),
        };
        require!(fits(info.result, shape.bits), "`{op}` cannot give a {}-bit result", shape.bits);
        for ((src, &ty), number) in self.func.srcs(value).iter().zip(info.sources).zip(1..) {
            let (found, read) = (self.func[src.value].shape, ty.lanes.unwrap_or(lanes));
            require!(fits(ty, found.bits), "source {number} of this `{op}` cannot have {} bits", found.bits);
            let in_range = src.swizzle.lanes(read).all(|lane| lane < found.lanes);
            require!(in_range, "source {number} has {} lanes, and its swizzle reads past them", found.lanes);
            let is_trimmed = src.swizzle.then(Swizzle::identity(read), read) == src.swizzle;
            require!(is_trimmed, "the swizzle of source {number} is longer than the {read} lanes that it reads");
        }
        Ok(())
    }

    fn constant(&self, value: Value) -> Check {
        let shape = self.func[value].shape;
        let fits = |lane| self.func.const_lane(value, lane).is_some_and(|bits| bits <= bit_mask(shape.bits));
        require!((0..shape.lanes).all(fits), "the constant does not fit its size");
        self.source_count(value, 0)
    }

    fn deref(&self, value: Value, deref: Deref) -> Check {
        let (module, shape) = (&self.shader.module, self.func[value].shape);
        let is_dynamic = matches!(deref.kind, DerefKind::DynamicElement | DerefKind::DynamicOffset);
        match deref.kind {
            DerefKind::Var(var) => {
                let variable = &module.variables[var];
                require!(self.in_scope[var], "`{}` is not declared here", variable.name);
                require!(variable.mode == deref.modes, "`{}` is declared with another mode", variable.name);
                let plain = |ty| module.types.name(ty).split('#').next();
                let same_type = variable.ty == deref.ty || plain(variable.ty) == plain(deref.ty);
                require!(same_type, "`{}` is declared as a {}", variable.name, module.types.name(variable.ty));
                return self.source_count(value, 0);
            }
            DerefKind::Cast(_) => return self.source_count(value, 1),
            _ => self.source_count(value, 1 + usize::from(is_dynamic))?,
        }
        let parent = self.pointer(value, 0)?;
        require!(parent.modes == deref.modes, "a deref must have the mode of its parent");
        require!(self.source_shape(value, 0) == shape, "a deref must have the size of its parent");
        let is_index = !is_dynamic || self.source_shape(value, 1) == Shape::scalar(shape.bits);
        require!(is_index, "the index must be a scalar as wide as the pointer");
        let fits_parent = match (deref.kind, module.types.kind(parent.ty)) {
            (DerefKind::Offset(_) | DerefKind::DynamicOffset, _) | (_, TypeKind::Other) => true,
            (DerefKind::Member(_), _) => false,
            (_, TypeKind::Vector(_, vector)) => {
                vector.lanes > 1 && module.types.shape(deref.ty) == Some(Shape::scalar(vector.bits))
            }
            (_, TypeKind::Array { element, .. }) => module.types.shape(element) == module.types.shape(deref.ty),
        };
        require!(fits_parent, "a {} has no such part", module.types.name(parent.ty));
        Ok(())
    }

    #[inline]
    fn pointer(&self, value: Value, index: usize) -> Result<Deref, String> {
        self.func[self.func.arg(value, index)].deref().ok_or_else(|| format!("source {} must be a deref", index + 1))
    }

    fn intrinsic(&self, value: Value, op: Intrinsic, indices: &Indices) -> Check {
        use Intrinsic::*;
        let (info, shape) = (op.info(), self.func[value].shape);
        self.source_count(value, info.sources.into())?;
        let article = if info.has_result { "a" } else { "no" };
        require!(info.has_result == self.func[value].has_result(), "`{op}` gives {article} result");
        match op {
            LoadDeref => self.moves(self.pointer(value, 0)?, shape),
            StoreDeref => {
                self.writes(self.pointer(value, 0)?)?;
                self.moves(self.pointer(value, 0)?, self.source_shape(value, 1))?;
                check_write_mask(indices, self.source_shape(value, 1))
            }
            CopyDeref | MemcpyDeref => self.pointer(value, 1).and_then(|_| self.writes(self.pointer(value, 0)?)),
            DerefAtomic | DerefAtomicSwap => {
                let agree = (1..info.sources.into()).all(|index| self.source_shape(value, index) == shape);
                require!(agree, "an operand differs in size from the result");
                self.writes(self.pointer(value, 0)?)?;
                self.moves(self.pointer(value, 0)?, shape)
            }
            DeclReg => register_shape(indices).map_or(Err("the register lacks a size".into()), check_shape),
            LoadReg | LoadRegIndirect => self.register(value, 0, shape),
            StoreReg | StoreRegIndirect => {
                self.register(value, 1, self.source_shape(value, 0))?;
                check_write_mask(indices, self.source_shape(value, 0))
            }
            LoadParam => {
                let param = indices.number("param_idx").and_then(|index| self.func.params.get(index as usize));
                require!(param.is_some_and(|param| param.shape == shape), "the function has no such parameter");
                Ok(())
            }
            TerminateIf | DemoteIf | VoteAny | VoteAll | Ballot => {
                require!(is_boolean(self.source_shape(value, 0)), "`{op}` takes one boolean");
                Ok(())
            }
            _ if op.is_per_lane() => {
                require!(self.source_shape(value, 0) == shape, "the source differs in size from the result");
                Ok(())
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn writes(&self, place: Deref) -> Check {
        require!(!(Modes::READ_ONLY | Modes::SYSTEM).contains(place.modes), "this memory cannot be written");
        Ok(())
    }

    #[inline]
    fn moves(&self, place: Deref, moved: Shape) -> Check {
        let types = &self.shader.module.types;
        let fits = match types.kind(place.ty) {
            TypeKind::Vector(BaseType::Bool, held) => held.lanes == moved.lanes && moved.bits <= 32,
            TypeKind::Vector(_, held) => held == moved,
            TypeKind::Array { .. } => false,
            TypeKind::Other => true,
        };
        require!(fits, "a {}x{} value does not fit a {}", moved.bits, moved.lanes, types.name(place.ty));
        Ok(())
    }

    fn register(&self, value: Value, index: usize, moved: Shape) -> Check {
        let Op::Intrinsic(Intrinsic::DeclReg, declared) = self.func[self.func.arg(value, index)].op else {
            return Err(format!("source {} must be a `decl_reg`", index + 1));
        };
        let fits = register_shape(&self.shader.module.indices[declared]) == Some(moved);
        require!(fits, "a {}x{} value does not fit the register", moved.bits, moved.lanes);
        Ok(())
    }

    fn texture(&self, value: Value, tex: &Tex) -> Check {
        self.source_count(value, tex.roles.len())?;
        for (index, role) in tex.roles.iter().enumerate() {
            require!(!tex.roles[..index].contains(role), "the instruction has two `{role}` sources");
            if role.ends_with("_deref") {
                self.pointer(value, index)?;
            }
        }
        Ok(())
    }

    fn call(&self, value: Value, callee: FunctionId) -> Check {
        require!(is_within(callee, self.shader.functions.len()), "the call names a deleted function");
        require!(!self.func[value].has_result(), "a call gives no result");
        let callee = &self.shader.functions[callee];
        self.source_count(value, callee.params.len())?;
        for (index, param) in callee.params.iter().enumerate() {
            let fits = self.source_shape(value, index) == param.shape;
            require!(fits, "source {} differs in size from that parameter of `{}`", index + 1, callee.name);
        }
        Ok(())
    }
}

fn register_shape(declared: &Indices) -> Option<Shape> {
    let number = |key| u8::try_from(declared.number(key)?).ok();
    Some(Shape::new(number("bit_size")?, number("num_components")?))
}

#[inline]
fn check_write_mask(indices: &Indices, stored: Shape) -> Check {
    let fits = indices.write_mask.is_some_and(|mask| u32::from(mask) >> stored.lanes == 0);
    require!(fits, "the store needs a write mask within its {} lanes", stored.lanes);
    Ok(())
}
