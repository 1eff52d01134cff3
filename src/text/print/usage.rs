//! Finds whether each constant is used as a float or as an integer, which decides how it prints.
//!
//! The result is that of Mesa's `nir_gather_types`. Where Mesa iterates to a fixed point, this joins the values
//! that copy one another into classes. A constant takes the usage of each class that copies it, and passes on none.

use crate::ir::{AluOp, BaseType, Function, Intrinsic, Module, Op, SideTable, TypeKind, Value};
use crate::text::words::{BASE_TYPES, meaning_of};

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Usage: u8 {
        const FLOAT = 1;
        const INTEGER = 2;
    }
}

/// The usage of each constant. The entries of other values mean nothing.
pub fn gather(module: &Module, func: &Function) -> SideTable<Value, Usage> {
    let mut classes = Classes { parents: func.value_table(None), usage: func.value_table(Usage::empty()) };
    let mut copied_constants = Vec::new();
    for value in func.values() {
        let srcs = func.srcs(value);
        let copied = match func[value].op {
            Op::Phi | Op::Alu(AluOp::Mov) => srcs,
            Op::Alu(op) if op.is_vec() => srcs,
            Op::Alu(AluOp::Bcsel | AluOp::B32csel) if !srcs.is_empty() => {
                classes.note(srcs[0].value, Some(BaseType::Bool));
                &srcs[1..]
            }
            _ => {
                note_types(module, func, value, &mut classes);
                continue;
            }
        };
        for src in copied {
            match func[src.value].op {
                Op::Const(_) | Op::ConstLanes(_) => copied_constants.push((src.value, value)),
                Op::Undef => {}
                _ => classes.join(src.value, value),
            }
        }
    }
    for (constant, copy) in copied_constants {
        let class = classes.find(copy);
        classes.usage[constant] = classes.usage[constant] | classes.usage[class];
    }
    classes.usage
}

#[inline]
fn note_types(module: &Module, func: &Function, value: Value, classes: &mut Classes) {
    let srcs = func.srcs(value);
    match func[value].op {
        Op::Alu(op) => {
            classes.note(value, Some(op.info().result.base));
            srcs.iter().zip(op.info().sources).for_each(|(src, ty)| classes.note(src.value, Some(ty.base)));
        }
        Op::Tex(tex) => {
            let tex = &module.textures[tex];
            classes.note(value, Some(tex.result));
            for (src, role) in srcs.iter().zip(&tex.roles) {
                classes.note(src.value, Some(texture_source(&tex.op, role)));
            }
        }
        Op::Intrinsic(op, indices) => {
            let result = match op {
                Intrinsic::LoadDeref => pointee(module, func, value),
                Intrinsic::LoadInput | Intrinsic::LoadPerPrimitiveInput | Intrinsic::LoadUniform => {
                    module.indices[indices].get("dest_type").and_then(base_of)
                }
                _ => None,
            };
            classes.note(value, result);
            for (index, src) in srcs.iter().enumerate() {
                classes.note(src.value, intrinsic_source(module, func, value, index));
            }
        }
        _ => {}
    }
}

#[inline]
pub fn intrinsic_source(module: &Module, func: &Function, value: Value, index: usize) -> Option<BaseType> {
    let Op::Intrinsic(op, indices) = func[value].op else { return None };
    match (op, index) {
        (Intrinsic::StoreDeref, 1) => pointee(module, func, value),
        (Intrinsic::StoreOutput, 0) => module.indices[indices].get("src_type").and_then(base_of),
        _ => (op.info().offset_source == Some(index as u8)).then_some(BaseType::Int),
    }
}

pub fn texture_source(op: &str, role: &str) -> BaseType {
    let fetches = matches!(op, "txf" | "txf_ms" | "fragment_fetch_amd" | "fragment_mask_fetch_amd");
    let is_float = match role {
        "coord" | "ref_coord" => {
            !(fetches || op.starts_with("txf_ms") || op.starts_with("block_match") || op == "samples_identical")
        }
        "lod" => !(fetches || op == "txs"),
        "projector" | "comparator" | "bias" | "min_lod" | "max_lod_kk" | "ddx" | "ddy" => true,
        "backend1" | "backend2" | "box_size" => true,
        _ => false,
    };
    if is_float { BaseType::Float } else { BaseType::Int }
}

/// The type that a load or store moves.
#[inline]
fn pointee(module: &Module, func: &Function, access: Value) -> Option<BaseType> {
    let place = func[func.srcs(access).first()?.value].deref()?;
    if let TypeKind::Vector(base, _) = module.types.kind(place.ty) { Some(base) } else { None }
}

fn base_of(sized_type: &str) -> Option<BaseType> {
    meaning_of(&BASE_TYPES, sized_type.trim_end_matches(|c: char| c.is_ascii_digit()))
}

/// A union-find forest whose roots hold their classes' usage.
struct Classes {
    parents: SideTable<Value, Option<Value>>,
    usage: SideTable<Value, Usage>,
}

impl Classes {
    #[inline]
    fn find(&mut self, mut value: Value) -> Value {
        while let Some(parent) = self.parents[value] {
            self.parents[value] = self.parents[parent].or(Some(parent));
            value = parent;
        }
        value
    }

    fn join(&mut self, a: Value, b: Value) {
        let (a, b) = (self.find(a), self.find(b));
        if a != b {
            self.parents[b] = Some(a);
            self.usage[a] = self.usage[a] | self.usage[b];
        }
    }

    #[inline]
    fn note(&mut self, value: Value, base: Option<BaseType>) {
        if let Some(base) = base {
            let class = self.find(value);
            self.usage[class] |= if base == BaseType::Float { Usage::FLOAT } else { Usage::INTEGER };
        }
    }
}
