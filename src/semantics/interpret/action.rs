//! What the interpreter does for an instruction, decoded once from its names and indices.

use super::address::{Address, Space, digest, mix, stride};
use crate::ir::{
    Access, AluOp, DerefKind, Indices, Intrinsic, IntrinsicProperties, Modes, Module, Op, TypeKind, Variable,
};

#[derive(Clone, Debug)]
pub enum Action {
    /// The op says it all.
    Plain,
    /// A private variable, of which each call has its own if `is_local`.
    Private {
        root: Address,
        is_local: bool,
    },
    /// Any other variable. It goes by `plain` unless another variable shares that.
    Variable {
        plain: Address,
        numbered: Address,
    },
    /// `is_tail` for an array without a bound.
    Member {
        name: u64,
        is_tail: bool,
    },
    Index {
        stride: u64,
    },
    Binding(Address),
    Reindex,
    /// Gives its first source.
    Identity,
    Access(Transfer),
    Copy,
    Barrier {
        label: String,
        spaces: Vec<Space>,
        acquires: bool,
        releases: bool,
    },
    EmitVertex(String),
    Discard {
        ends: bool,
    },
    IsHelper,
    System(Box<str>),
    Parameter(usize),
    DeclareRegister {
        lanes: u64,
        elements: u64,
    },
    LoadRegister {
        base: u64,
        absolute: bool,
        negate: bool,
    },
    StoreRegister {
        base: u64,
        mask: u16,
        saturate: bool,
    },
    Subgroup {
        combine: Option<AluOp>,
        cluster: usize,
    },
    /// Not modelled: some function of its sources, or some effect.
    Opaque {
        label: String,
        key: u64,
        properties: IntrinsicProperties,
    },
}

/// A load, store or atomic.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub direction: Direction,
    pub place: Place,
    /// The source that holds what is stored, or the first operand of an atomic.
    pub data: usize,
    pub access: Access,
    /// `None` if the instruction does not say.
    pub is_float: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Direction {
    Load,
    Store { mask: u16 },
    Atomic(Box<str>),
}

#[derive(Clone, Debug)]
pub enum Place {
    /// The first source is a pointer.
    Pointer,
    /// The first three sources are an image, coordinates of which this many count, and a sample.
    Texel { coordinates: u8, multisampled: bool },
    /// `base + scale * offset` in a block of `space`. `block` and `offset` are the positions of sources.
    Offset { name: Box<str>, space: Space, block: Option<usize>, offset: usize, base: Address, scale: u64 },
}

/// A name without the `#N` that sets it apart, which changes as other variables go.
pub fn plain(name: &str) -> &str {
    name.split(['#', '@']).next().unwrap_or(name)
}

pub fn plain_root(module: &Module, variable: &Variable) -> Address {
    let parts =
        [plain(&variable.name), plain(module.types.name(variable.ty)), variable.location.as_deref().unwrap_or("")];
    Address::root(parts.into_iter().map(digest).fold(variable.mode.bits().into(), mix))
}

impl Action {
    pub fn decode(module: &Module, op: Op) -> Self {
        match op {
            Op::Deref(deref) => match deref.kind {
                DerefKind::Var(var) if Modes::PRIVATE.contains(deref.modes) => {
                    let root = Address::root(crate::ir::Handle::index(var) as u64);
                    Self::Private { root, is_local: deref.modes == Modes::FUNCTION_TEMP }
                }
                DerefKind::Var(var) => {
                    let variable = &module.variables[var];
                    let plain = plain_root(module, variable);
                    Self::Variable { plain, numbered: Address::root(mix(plain.0, digest(&variable.name))) }
                }
                DerefKind::Member(name) => {
                    let is_tail = matches!(module.types.kind(deref.ty), TypeKind::Array { length: None, .. });
                    Self::Member { name: digest(&module.names[name]), is_tail }
                }
                DerefKind::Cast(_) => Self::Plain,
                _ => Self::Index { stride: stride(&module.types, deref.ty) },
            },
            Op::Intrinsic(op, indices) => intrinsic(op, &module.indices[indices]),
            Op::UnknownIntrinsic(name, indices) => {
                opaque(&module.names[name], &module.indices[indices], IntrinsicProperties::empty())
            }
            _ => Self::Plain,
        }
    }
}

fn label(name: &str, indices: &Indices) -> String {
    if indices.text().is_empty() { name.into() } else { format!("{name} ({})", indices.text()) }
}

fn opaque(name: &str, indices: &Indices, properties: IntrinsicProperties) -> Action {
    // These say how it may be optimized, not what it does.
    let is_hint = |item: &&str| ["access=", "align_", "range"].iter().any(|prefix| item.starts_with(prefix));
    let indices =
        Indices::from(&*indices.text().split(", ").filter(|item| !is_hint(item)).collect::<Vec<_>>().join(", "));
    let label = label(name, &indices);
    Action::Opaque { key: digest(&label), label, properties }
}

fn intrinsic(op: Intrinsic, indices: &Indices) -> Action {
    use Intrinsic::*;
    let number = |key| indices.number(key).unwrap_or(0) as u64;
    let text = |key| indices.get(key).unwrap_or("");
    match op {
        VulkanResourceIndex => Action::Binding(Address::root(mix(number("desc_set"), number("binding")))),
        VulkanResourceReindex => Action::Reindex,
        LoadVulkanDescriptor | AsUniform => Action::Identity,
        CopyDeref | MemcpyDeref => Action::Copy,
        Barrier => {
            let modes = text("mem_modes").split('|').filter_map(|mode| Modes::from_name(&mode.to_uppercase()));
            let has = |word| text("mem_semantics").contains(word);
            let (acquires, releases) = (has("ACQ") || has("VISIBLE"), has("REL"));
            let spaces = modes.map(Space::of).filter(|space| space.is_visible()).collect();
            Action::Barrier { label: label("barrier", indices), spaces, acquires, releases }
        }
        EmitVertex | EmitVertexWithCounter => Action::EmitVertex(label("emit_vertex", indices)),
        Terminate | TerminateIf => Action::Discard { ends: true },
        Demote | DemoteIf => Action::Discard { ends: false },
        IsHelperInvocation => Action::IsHelper,
        LoadParam => Action::Parameter(number("param_idx") as usize),
        DeclReg => {
            Action::DeclareRegister { lanes: number("num_components"), elements: number("num_array_elems").max(1) }
        }
        LoadReg | LoadRegIndirect => {
            let (absolute, negate) = (number("legacy_fabs") != 0, number("legacy_fneg") != 0);
            Action::LoadRegister { base: number("base"), absolute, negate }
        }
        StoreReg | StoreRegIndirect => {
            let mask = indices.write_mask.unwrap_or(u16::MAX);
            Action::StoreRegister { base: number("base"), mask, saturate: number("legacy_fsat") != 0 }
        }
        _ if super::subgroup::is_modelled(op) => Action::Subgroup {
            combine: AluOp::from_name(text("reduction_op")),
            cluster: number("cluster_size") as usize,
        },
        _ => match (transfer(op, indices), op.name().strip_prefix("load_")) {
            (Some(transfer), _) => Action::Access(transfer),
            (_, Some(name)) if op.info().sources == 0 && op.is_pure() => Action::System(label(name, indices).into()),
            _ => opaque(op.name(), indices, op.info().properties),
        },
    }
}

/// Decodes a memory access from the parts of its name, such as `ssbo` and `atomic`.
fn transfer(op: Intrinsic, indices: &Indices) -> Option<Transfer> {
    let name = op.name().trim_end_matches("_swap");
    let (verb, noun) = match name.split_once('_') {
        Some((verb @ ("load" | "store"), noun)) => (verb, noun),
        _ => name.rsplit_once('_').map(|(noun, verb)| (verb, noun))?,
    };
    let mut direction = match verb {
        "load" => Direction::Load,
        "store" => Direction::Store { mask: indices.write_mask.unwrap_or(u16::MAX) },
        "atomic" => Direction::Atomic(indices.get("atomic_op")?.into()),
        _ => return None,
    };
    let is_store = verb == "store";
    let (place, data) = match noun {
        "deref" => (Place::Pointer, 1),
        "image" | "image_deref" | "bindless_image" => {
            let format = indices.get("format").unwrap_or("").split('_').next().unwrap_or("");
            let channels = format.matches(['r', 'g', 'b', 'a']).count();
            if is_store && channels > 0 {
                direction = Direction::Store { mask: (1 << channels.min(4)) - 1 };
            }
            (texel(indices), 3)
        }
        _ => {
            let place = offset(noun, usize::from(is_store), indices)?;
            let Place::Offset { offset, .. } = place else { return None };
            (place, if is_store { 0 } else { offset + 1 })
        }
    };
    let ty = indices.get("dest_type").or(indices.get("src_type")).or(indices.get("atomic_op"));
    let is_float = ty.map(|ty| ty.starts_with('f'));
    Some(Transfer { direction, place, data, access: indices.access.unwrap_or_default(), is_float })
}

fn texel(indices: &Indices) -> Place {
    let dimension = indices.get("image_dim").unwrap_or("");
    let axes = match dimension {
        "1D" | "Buf" => 1,
        "3D" | "Cube" => 3,
        _ => 2,
    };
    let layers = u8::from(indices.get("image_array") == Some("true"));
    Place::Texel { coordinates: (axes + layers).min(3), multisampled: dimension.contains("MS") }
}

/// The place of an access whose address starts at source `first`.
fn offset(noun: &str, first: usize, indices: &Indices) -> Option<Place> {
    const SLOT: u64 = 16;
    let number = |key| indices.number(key).unwrap_or(0) as u64;
    let (space, has_block, scale) = match noun {
        "ubo" => (Space::Uniform, true, 1),
        "ubo_vec4" => (Space::Uniform, true, SLOT),
        "uniform" => (Space::Uniform, false, SLOT),
        "push_constant" | "constant" | "kernel_input" => (Space::Uniform, false, 1),
        "ssbo" => (Space::Ssbo, true, 1 << number("offset_shift").min(8)),
        "global" | "global_constant" => (Space::Global, false, 1),
        "shared" => (Space::Shared, false, 1),
        "scratch" => (Space::Private, false, 1),
        "input" | "per_primitive_input" => (Space::Input, false, SLOT),
        "interpolated_input" | "per_vertex_input" | "input_vertex" => (Space::Input, true, SLOT),
        "output" => (Space::Output, false, SLOT),
        "per_vertex_output" | "per_view_output" | "per_primitive_output" => (Space::Output, true, SLOT),
        _ => return None,
    };
    // The location alone tells inputs and outputs apart until a driver numbers them.
    let semantics = indices.get("io location").map(|text| text.split(' ').filter(|word| !word.starts_with("slots=")));
    let name = semantics.map_or(noun.trim_end_matches("_vec4").into(), |words| words.collect::<Vec<_>>().join(" "));
    let root = if space == Space::Global { Address(0) } else { Address::root(mix(space as u64, digest(&name))) };
    let base = root.plus(number("base").wrapping_mul(scale)).plus(number("component").wrapping_mul(4));
    let block = has_block.then_some(first);
    Some(Place::Offset { name: name.into(), space, block, offset: first + usize::from(has_block), base, scale })
}
