//! The parts of each private variable that derefs name, as a tree, and which of them can be promoted.

use super::initializer::Initializer;
use crate::ir::{
    Access, Builder, Deref, DerefKind, Function, Handle, Intrinsic, Modes, Module, Name, Op, Shape, SideTable, Slot,
    SsaBuilder, Table, Type, Value, Var, handle,
};
use crate::passes::Context;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A part that more paths with run-time indices than this may reach stays in memory unexamined. It takes arrays
/// nested four deep to get there.
const MAX_SHADOWS: usize = 8;

handle! {
    /// A variable, or a member, element or lane of a part.
    pub Part
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step {
    Member(Name),
    Element(u32),
    /// An element chosen at run time, or a wildcard.
    Any,
    OutOfRange,
}

/// What becomes of the derefs of a part, and of the accesses through them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Stays,
    /// Nothing is kept there: a load gives undef, and a store does nothing.
    Goes,
    Slot(Slot),
    Lane(Slot, u8),
    DynamicLane(Slot),
}

pub struct PartData {
    pub parent: Option<(Part, Step)>,
    pub root: Part,
    pub var: Var,
    pub ty: Type,
    /// What a load of the part gives, or [`Shape::NONE`] for an aggregate.
    shape: Shape,
    /// Whether a load or store names this vector or one of its lanes.
    accessed: bool,
    /// Of a root: the variable escapes, is volatile, or is used in some other way that keeps all of it in memory.
    pub pinned: bool,
    /// Of a root: some array in it has a run-time index.
    pub indexed: bool,
    /// Whether the path to here has an index that is out of range.
    outside: bool,
    /// Whether the path to here has a run-time index.
    dynamic: bool,
    fate: Fate,
}

pub struct Parts {
    /// The kinds of variable that are looked at.
    pub modes: Modes,
    pub all: Table<Part, PartData>,
    /// Each `copy_deref`.
    pub copies: Vec<Value>,
    named_by: SideTable<Value, Option<Part>>,
    roots: SideTable<Var, Option<Part>>,
    children: FxHashMap<(Part, Step), Part>,
    initializers: FxHashMap<Part, Initializer>,
}

impl Parts {
    /// `None` if there is no private variable.
    pub fn of(func: &Function, cx: &Context) -> Option<Self> {
        let has_globals = cx.module.globals.iter().any(|&var| cx.module.variables[var].mode == Modes::SHADER_TEMP);
        let modes = if has_globals && cx.sees_all_uses() { Modes::PRIVATE } else { Modes::FUNCTION_TEMP };
        (modes == Modes::PRIVATE || !func.locals.is_empty()).then(|| Self::survey(func, cx.module, modes))
    }

    pub fn survey(func: &Function, module: &Module, modes: Modes) -> Self {
        let mut parts = Self {
            modes,
            all: Table::default(),
            copies: Vec::new(),
            named_by: func.value_table(None),
            roots: SideTable::filled(module.variables.len(), None),
            children: FxHashMap::default(),
            initializers: FxHashMap::default(),
        };
        parts.all.reserve(func.locals.len() * 2);
        let (mut calls, mut phis) = (false, Vec::new());
        for block in func.blocks() {
            phis.extend_from_slice(&func[block].phis);
            for &value in &func[block].instrs {
                match func[value].op {
                    Op::Deref(deref) if deref.modes.intersects(modes) => parts.note_deref(func, module, value, deref),
                    Op::Intrinsic(Intrinsic::LoadDeref | Intrinsic::StoreDeref, indices) => {
                        parts.note_access(func, value, module.indices[indices].access.unwrap_or_default());
                    }
                    Op::Intrinsic(Intrinsic::CopyDeref, _) => parts.copies.push(value),
                    Op::Const(_) | Op::ConstLanes(_) => {}
                    op => {
                        calls |= matches!(op, Op::Call(_));
                        parts.pin_sources(func, value);
                    }
                }
            }
        }
        phis.into_iter().for_each(|phi| parts.pin_sources(func, phi));
        if calls {
            // A function without a body may use the globals.
            let globals = module.globals.iter().filter_map(|&var| parts.roots[var]);
            globals.for_each(|root| parts.all[root].pinned = true);
        }
        parts
    }

    #[inline]
    pub fn named_by(&self, pointer: Value) -> Option<Part> {
        self.named_by[pointer]
    }

    #[inline]
    pub fn pin(&mut self, pointer: Value) {
        if let Some(part) = self.named_by[pointer] {
            let root = self.all[part].root;
            self.all[root].pinned = true;
        }
    }

    #[inline]
    pub fn pin_sources(&mut self, func: &Function, value: Value) {
        func.srcs(value).iter().for_each(|src| self.pin(src.value));
    }

    pub fn pin_copies(&mut self, func: &Function) {
        std::mem::take(&mut self.copies).into_iter().for_each(|copy| self.pin_sources(func, copy));
    }

    /// Takes in a deref that was built after the survey.
    pub fn note(&mut self, func: &Function, module: &Module, value: Value) {
        func[value].deref().into_iter().for_each(|deref| self.note_deref(func, module, value, deref));
    }

    #[inline]
    fn note_deref(&mut self, func: &Function, module: &Module, value: Value, deref: Deref) {
        if let DerefKind::Var(var) = deref.kind {
            self.named_by[value] = self.roots[var].or_else(|| Some(self.add_root(module, var, deref.ty)));
            return;
        }
        let Some(parent) = self.named_by[func.arg(value, 0)] else { return };
        let parent_type = self.all[parent].ty;
        let element = |index: u64| match (u32::try_from(index), module.types.length(parent_type)) {
            (Ok(index), Some(length)) if index < length => Step::Element(index),
            (_, Some(_)) => Step::OutOfRange,
            (_, None) => Step::Any,
        };
        let step = match deref.kind {
            DerefKind::Member(name) => Step::Member(name),
            DerefKind::Element(index) => element(index as u64),
            DerefKind::DynamicElement => func.const_lane(func.arg(value, 1), 0).map_or(Step::Any, element),
            DerefKind::Wildcard if self.all[parent].shape == Shape::NONE => Step::Any,
            DerefKind::Cast(_) if func.is_idle_cast(value) => return self.named_by[value] = Some(parent),
            _ => return self.pin_sources(func, value),
        };
        self.named_by[value] = Some(self.child(module, parent, step, deref.ty));
    }

    fn add(&mut self, module: &Module, parent: Option<(Part, Step)>, var: Var, ty: Type) -> Part {
        let outside = parent.is_some_and(|(parent, step)| step == Step::OutOfRange || self.all[parent].outside);
        let dynamic = parent.is_some_and(|(parent, step)| step == Step::Any || self.all[parent].dynamic);
        let root = self.roots[var].unwrap_or(Part::new(self.all.len()));
        let (shape, fate) = (module.types.shape(ty).unwrap_or(Shape::NONE), Fate::Goes);
        let (accessed, pinned, indexed) = (false, false, false);
        self.all.push(PartData { parent, root, var, ty, shape, accessed, pinned, indexed, outside, dynamic, fate })
    }

    fn add_root(&mut self, module: &Module, var: Var, ty: Type) -> Part {
        let (root, variable) = (self.add(module, None, var, ty), &module.variables[var]);
        self.roots[var] = Some(root);
        self.all[root].pinned = variable.access.contains(Access::VOLATILE);
        if let Some(text) = &variable.initializer {
            match Initializer::exact(&module.types, variable.ty, text) {
                Some(initializer) => drop(self.initializers.insert(root, initializer)),
                None => self.all[root].pinned = true,
            }
        }
        root
    }

    fn child(&mut self, module: &Module, parent: Part, step: Step, ty: Type) -> Part {
        self.children.get(&(parent, step)).copied().unwrap_or_else(|| {
            let child = self.add(module, Some((parent, step)), self.all[parent].var, ty);
            self.children.insert((parent, step), child);
            child
        })
    }

    /// The vector that a part is, or is a lane of.
    #[inline]
    pub fn vector_of(&self, part: Part) -> Part {
        match self.all[part].parent {
            Some((parent, _)) if self.all[parent].shape != Shape::NONE => parent,
            _ => part,
        }
    }

    /// The same, and the first lane of it that a part with a constant path covers.
    pub fn vector_and_lane(&self, part: Part) -> (Part, u8) {
        match self.all[part].parent {
            Some((parent, Step::Element(lane))) if parent == self.vector_of(part) => (parent, lane as u8),
            _ => (part, 0),
        }
    }

    /// Whether a run-time index chooses between array elements on the way to a part.
    pub fn is_dynamic(&self, part: Part) -> bool {
        self.all[self.vector_of(part)].dynamic
    }

    #[inline]
    fn note_access(&mut self, func: &Function, access: Value, qualifiers: Access) {
        let srcs = func.srcs(access);
        let moved = srcs.get(1).map_or(access, |src| src.value);
        self.pin(moved);
        let Some(part) = self.named_by[srcs[0].value] else { return };
        if qualifiers.contains(Access::VOLATILE) || func[moved].shape != self.all[part].shape {
            self.pin(srcs[0].value);
        }
        let vector = self.vector_of(part);
        self.all[vector].accessed = true;
        if let PartData { dynamic: true, root, .. } = self.all[vector] {
            self.all[root].indexed = true;
        }
    }

    /// Settles which parts stay in memory, and says whether any other is left.
    pub fn decide(&mut self) -> bool {
        // For each part with a constant path, the paths with run-time indices that may reach it.
        let mut shadows: FxHashMap<Part, SmallVec<Part, 2>> = FxHashMap::default();
        for part in self.all.handles() {
            let PartData { parent, root, accessed, outside, .. } = self.all[part];
            let mut stays = self.all[root].pinned;
            if let Some((parent, step)) = parent.filter(|_| self.all[root].indexed && !outside && !stays) {
                let over_parent = shadows.get(&parent).into_iter().flatten();
                let paths = over_parent.flat_map(|&shadow| [(shadow, step), (shadow, Step::Any)]);
                let over = paths.chain([(parent, Step::Any)]).filter_map(|path| self.children.get(&path).copied());
                let over: SmallVec<Part, 2> = over.take(MAX_SHADOWS + 1).collect();
                self.all[part].dynamic |= self.all[parent].dynamic || over.len() > MAX_SHADOWS;
                stays = accessed && (self.all[part].dynamic || over.iter().any(|&shadow| self.all[shadow].accessed));
                if !over.is_empty() && !self.all[part].dynamic {
                    shadows.insert(part, over);
                }
            }
            let mut on_path = stays.then_some(part);
            while let Some(part) = on_path.filter(|&part| self.all[part].fate != Fate::Stays) {
                self.all[part].fate = Fate::Stays;
                on_path = self.all[part].parent.map(|(parent, _)| parent);
            }
            self.all[part].fate = self.all[self.vector_of(part)].fate;
        }
        self.all.items().iter().any(|part| part.fate != Fate::Stays)
    }

    /// Gives each promoted vector a slot, and builds its initial value.
    pub fn make_slots(&mut self, build: &mut Builder, module: &Module, ssa: &mut SsaBuilder) {
        for part in self.all.handles() {
            let PartData { parent, root, shape, accessed, outside, fate: Fate::Goes, .. } = self.all[part] else {
                continue;
            };
            self.all[part].fate = match parent.map(|(parent, step)| (self.all[parent].fate, step)) {
                Some((Fate::Slot(slot), Step::Element(lane))) => Fate::Lane(slot, lane as u8),
                Some((Fate::Slot(slot), Step::Any)) => Fate::DynamicLane(slot),
                _ if outside || !accessed => continue,
                _ => {
                    let slot = ssa.slot(shape);
                    if let Some(initializer) = self.initializers.get(&root) {
                        ssa.write(slot, build.func.entry(), initializer.build(build, self.rank(module, part), shape));
                    }
                    Fate::Slot(slot)
                }
            };
        }
    }

    /// How many vectors come before a part in a variable that is made of arrays alone.
    fn rank(&self, module: &Module, mut part: Part) -> usize {
        let (mut rank, mut stride) = (0usize, 1usize);
        while let Some((parent, Step::Element(index))) = self.all[part].parent {
            rank = rank.saturating_add(stride.saturating_mul(index as usize));
            stride = stride.saturating_mul(module.types.length(self.all[parent].ty).unwrap_or(1) as usize);
            part = parent;
        }
        rank
    }

    #[inline]
    pub fn fate(&self, pointer: Value) -> Fate {
        self.named_by[pointer].map_or(Fate::Stays, |part| self.all[part].fate)
    }

    /// Whether any deref of a variable stays.
    pub fn is_needed(&self, var: Var) -> bool {
        self.roots[var].is_some_and(|root| self.all[root].fate == Fate::Stays)
    }
}
