//! Names the places that derefs point to. Chains with the same root and steps get one handle, whether or not they
//! share instructions.

use crate::ir::{
    Access, AluOp, Deref, DerefKind, Function, Handle, Intrinsic, Modes, Module, Name, Op, SideTable, Table, Type,
    TypeKind, Value, Var, bit_mask, handle,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A path longer than any real type allows starts afresh as a pointer to anywhere, which bounds each comparison.
const MAX_DEPTH: u8 = 64;
/// Most shaders have no more places that can change, so the tables need not grow.
const USUAL_PLACES: usize = 28;
/// How many additions of constants are looked through in an index.
const MAX_ADDITIONS: usize = 4;

handle! {
    /// A root and a path from it.
    pub Place
}

/// A lane of a value plus a constant, or a constant alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Index {
    pub base: Option<(Value, u8)>,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step {
    Var(Var),
    /// A buffer that is reached through a descriptor, and seen as a type.
    Buffer {
        set: u32,
        binding: u32,
        element: Index,
        ty: Type,
    },
    /// A cast or a step of pointer arithmetic, which can lead anywhere in its modes.
    Pointer {
        from: Value,
        deref: Option<Deref>,
    },
    Member(Name),
    Element(Index),
    Wildcard,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub parent: Option<Place>,
    pub root: Place,
    pub step: Step,
    pub depth: u8,
    pub ty: Type,
    pub modes: Modes,
    /// The qualifiers of the root's declaration.
    pub access: Access,
    /// The root is a variable that shares its memory with no other.
    pub is_unaliased: bool,
    /// The path has members and constant indices alone.
    pub is_constant: bool,
}

/// The places of one function, learnt as they are asked for.
#[derive(Clone, Debug, Default)]
pub struct Places {
    pub(super) nodes: Table<Place, Node>,
    by_path: FxHashMap<(Option<Place>, Step), Place>,
    by_pointer: SideTable<Value, Option<Place>>,
    /// The qualifiers of the storage buffers with each binding number, once they are needed.
    bindings: Option<FxHashMap<u32, Access>>,
}

impl Places {
    /// The place that a deref points to; `None` for any other value.
    pub fn of(&mut self, func: &Function, module: &Module, pointer: Value) -> Option<Place> {
        if self.by_pointer[pointer].is_some() {
            return self.by_pointer[pointer];
        } else if self.nodes.is_empty() {
            self.by_pointer = func.value_table(None);
            self.nodes.reserve(USUAL_PLACES);
            self.by_path.reserve(USUAL_PLACES);
        }
        let mut unknown = SmallVec::<_, 8>::new();
        for link in func.deref_chain(pointer).take_while(|&(link, _)| self.by_pointer[link].is_none()) {
            unknown.push(link);
        }
        for &(link, deref) in unknown.iter().rev() {
            self.by_pointer[link] = Some(self.link(func, module, link, deref));
        }
        self.by_pointer[pointer]
    }

    /// The place of a deref that has been asked for before.
    pub fn known(&self, pointer: Value) -> Option<Place> {
        self.by_pointer[pointer]
    }

    fn link(&mut self, func: &Function, module: &Module, link: Value, deref: Deref) -> Place {
        let parent = func.srcs(link).first().and_then(|src| self.by_pointer[src.value]);
        let inner = parent.filter(|&parent| self.nodes[parent].depth < MAX_DEPTH);
        let constant = |index: i32| Index { base: None, offset: index as u64 & bit_mask(func[link].shape.bits) };
        let path = match (deref.kind, inner) {
            (DerefKind::Var(var), _) => (None, Step::Var(var)),
            (DerefKind::Member(name), Some(_)) => (inner, Step::Member(name)),
            (DerefKind::Element(index), Some(_)) => (inner, Step::Element(constant(index))),
            (DerefKind::DynamicElement, Some(_)) => (inner, Step::Element(index_of(func, func.arg(link, 1)))),
            (DerefKind::Wildcard, Some(_)) => (inner, Step::Wildcard),
            (DerefKind::Cast(_), Some(same)) if func.is_idle_cast(link) => return same,
            (DerefKind::Cast(_), _) => {
                let from = func.arg(link, 0);
                (None, buffer(func, module, from, deref.ty).unwrap_or(Step::Pointer { from, deref: Some(deref) }))
            }
            _ => (None, Step::Pointer { from: link, deref: None }),
        };
        if let Some(&place) = self.by_path.get(&path) {
            return place;
        }
        let node = match path {
            (Some(parent), step) => {
                let outer = self.nodes[parent];
                let is_constant =
                    outer.is_constant && matches!(step, Step::Member(_) | Step::Element(Index { base: None, .. }));
                Node { parent: Some(parent), step, depth: outer.depth + 1, ty: deref.ty, is_constant, ..outer }
            }
            (None, step) => self.root(module, step, deref),
        };
        let place = self.nodes.push(node);
        self.by_path.insert(path, place);
        place
    }

    fn root(&mut self, module: &Module, step: Step, Deref { modes, ty, .. }: Deref) -> Node {
        let (access, is_unaliased) = match step {
            Step::Var(var) => {
                // Shared blocks overlay each other, and the text does not tell a block from a struct.
                let is_block = modes == Modes::SHARED && module.types.kind(ty) == TypeKind::Other;
                (module.variables[var].access, !is_block && !modes.intersects(Modes::BUFFERS))
            }
            Step::Buffer { binding, .. } if modes == Modes::SSBO => {
                let bindings = self.bindings.get_or_insert_with(|| binding_qualifiers(module));
                (bindings.get(&binding).copied().unwrap_or_default(), false)
            }
            _ => (Access::empty(), false),
        };
        let root = Place::new(self.nodes.len());
        Node { parent: None, root, step, depth: 0, ty, modes, access, is_unaliased, is_constant: true }
    }

    pub fn modes(&self, place: Place) -> Modes {
        self.nodes[place].modes
    }

    pub fn ty(&self, place: Place) -> Type {
        self.nodes[place].ty
    }

    /// The variable that a place is part of, if its path starts at one.
    pub fn var(&self, place: Place) -> Option<Var> {
        if let Step::Var(var) = self.nodes[self.nodes[place].root].step { Some(var) } else { None }
    }

    /// Whether a place is in a variable that shares its memory with no other.
    pub fn is_unaliased(&self, place: Place) -> bool {
        self.nodes[place].is_unaliased
    }

    /// Whether a place's path has members and constant indices alone.
    pub fn is_constant(&self, place: Place) -> bool {
        self.nodes[place].is_constant
    }

    /// Whether the arrays within a place can take any index. Push constants and arrays of blocks want one that is the
    /// same in all invocations, a stray one through a raw pointer can fault, and inputs and outputs are registers.
    pub fn takes_any_index(&self, place: Place) -> bool {
        let is_in_block =
            || self.ancestry(place).any(|link| matches!(self.nodes[link].step, Step::Member(_) | Step::Buffer { .. }));
        (Modes::PRIVATE | Modes::SHARED | Modes::UNIFORM | Modes::CONSTANT).contains(self.modes(place))
            || (Modes::UBO | Modes::SSBO).contains(self.modes(place)) && is_in_block()
    }

    /// A place, then the one that it is a member or element of, and so on.
    pub fn ancestry(&self, place: Place) -> impl Iterator<Item = Place> {
        std::iter::successors(Some(place), |&place| self.nodes[place].parent)
    }

    /// The same memory under its shortest name: `a[*][*]` is `a`.
    pub fn without_wildcards(&self, place: Place) -> Place {
        self.ancestry(place).find(|&place| self.nodes[place].step != Step::Wildcard).unwrap_or(place)
    }

    /// What `place` is for each value of the run-time indices below its ancestor `top`. `None` if that is more than
    /// `limit` places, or if no deref has named one of them.
    pub fn instances(&self, module: &Module, top: Place, place: Place, limit: usize) -> Option<Vec<Place>> {
        let path: SmallVec<Place, 4> = self.ancestry(place).take_while(|&place| place != top).collect();
        path.iter().rev().try_fold(vec![top], |parents, &link| {
            let child = |parent: Place, step: Step| self.by_path.get(&(Some(parent), step)).copied();
            let Step::Element(Index { base: Some(_), .. }) = self.nodes[link].step else {
                return parents.into_iter().map(|parent| child(parent, self.nodes[link].step)).collect();
            };
            let length = module.types.length(self.ty(self.nodes[link].parent?))?;
            let steps = (0..length.into()).map(|offset| Step::Element(Index { base: None, offset }));
            (length as usize <= limit / parents.len().max(1)).then_some(())?;
            parents.into_iter().flat_map(|parent| steps.clone().map(move |step| child(parent, step))).collect()
        })
    }

    /// The ancestor of `a` that is `count` steps up, if those are also the last steps of `b`.
    pub fn same_steps_above(&self, a: Place, b: Place, count: usize) -> Option<Place> {
        let mut pairs = self.ancestry(a).zip(self.ancestry(b));
        let same = pairs.by_ref().take(count).all(|(a, b)| self.nodes[a].step == self.nodes[b].step);
        pairs.next().filter(|_| same).map(|(top, _)| top)
    }

    /// For a constant component of a vector, the vector and the lane.
    pub fn as_lane(&self, module: &Module, place: Place) -> Option<(Place, u8)> {
        let Node { parent: Some(vector), step: Step::Element(Index { base: None, offset }), .. } = self.nodes[place]
        else {
            return None;
        };
        (offset < module.types.shape(self.nodes[vector].ty)?.lanes.into()).then_some((vector, offset as u8))
    }
}

fn index_of(func: &Function, value: Value) -> Index {
    let mask = bit_mask(func[value].shape.bits);
    let (mut base, mut offset) = (func.lane_source(value, 0), 0u64);
    for _ in 0..MAX_ADDITIONS {
        let lane = base.swizzle.lane(0);
        if let Some(constant) = func.const_lane(base.value, lane) {
            return Index { base: None, offset: offset.wrapping_add(constant) & mask };
        }
        let (Some(AluOp::Iadd), &[a, b]) = (func[base.value].alu(), func.srcs(base.value)) else { break };
        let (term, other) = if func[a.value].is_const() { (a, b) } else { (b, a) };
        let Some(constant) = func.src_const(term, lane) else { break };
        (base, offset) = (func.lane_source(other.value, other.swizzle.lane(lane)), offset.wrapping_add(constant));
    }
    Index { base: Some((base.value, base.swizzle.lane(0))), offset: offset & mask }
}

fn buffer(func: &Function, module: &Module, descriptor: Value, ty: Type) -> Option<Step> {
    let is_descriptor = func[descriptor].intrinsic() == Some(Intrinsic::LoadVulkanDescriptor);
    let resource = is_descriptor.then(|| func.arg(descriptor, 0))?;
    let Op::Intrinsic(Intrinsic::VulkanResourceIndex, indices) = func[resource].op else { return None };
    let (set, binding) = module.indices[indices].binding?;
    let element = index_of(func, func.arg(resource, 0));
    Some(Step::Buffer { set, binding, element, ty })
}

/// A declaration shows its binding but not its set, so any with that number may be the one: `restrict` holds only if
/// all have it, and `volatile` or `coherent` if any has.
fn binding_qualifiers(module: &Module) -> FxHashMap<u32, Access> {
    let mut bindings = FxHashMap::default();
    for variable in module.globals.iter().map(|&var| &module.variables[var]).filter(|var| var.mode == Modes::SSBO) {
        let binding = variable.location.as_ref().and_then(|location| location.split(", ").nth(2)?.parse().ok());
        let Some(binding) = binding else { return FxHashMap::default() };
        let all: &mut Access = bindings.entry(binding).or_insert(variable.access);
        *all = ((*all | variable.access) - Access::RESTRICT) | (*all & variable.access);
    }
    bindings
}
