//! Splits each `copy_deref` that stands in the way of promotion into loads and stores.
//!
//! NIR text does not list a struct's members, so a struct is copied as far as derefs name its members: in the
//! target, or in any variable that is copied to or from it. That is enough as long as the target is never read in
//! some other way, so a copy that has to stay whole pins its source.

use super::parts::{Part, Parts, Step};
use crate::ir::{
    Builder, Changed, Deref, DerefKind, Function, IndicesId, Intrinsic, Module, Name, Op, Shape, SideTable, Type,
    TypeKind, Types, Value,
};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A copy of more vectors than this stays whole: so many values would not fit in registers.
const MAX_VECTORS: usize = 256;

/// The steps from the ends of a copy down to one vector, each with the type that it leads to.
type Path = Vec<(DerefKind, Type)>;

pub fn split(func: &mut Function, module: &mut Module, parts: &mut Parts) -> Changed {
    if parts.copies.is_empty() {
        return Changed::No;
    }
    let copies = std::mem::take(&mut parts.copies);
    let mut outlines = Outlines::new(parts, func, &copies);
    let mut plans: FxHashMap<Value, Plan> = FxHashMap::default();
    let mut touching: FxHashMap<Part, Vec<Value>> = FxHashMap::default();
    let root = |parts: &Parts, pointer: Value| parts.named_by(pointer).map(|part| parts.all[part].root);
    for &copy in &copies {
        plans.extend(Plan::new(func, module, parts, &mut outlines, copy).map(|plan| (copy, plan)));
        let roots = func.srcs(copy).iter().filter_map(|src| root(parts, src.value));
        roots.for_each(|root| touching.entry(root).or_default().push(copy));
    }
    let mut pending = copies;
    while let Some(copy) = pending.pop() {
        let [target, source] = [0, 1].map(|end| root(parts, func.arg(copy, end)).filter(|&r| !parts.all[r].pinned));
        let pays = [target, source].into_iter().flatten().any(|root| !parts.all[root].indexed);
        if !plans.get(&copy).is_some_and(|plan| pays && (target.is_some() || !plan.has_struct)) {
            plans.remove(&copy);
            parts.pin_sources(func, copy);
            pending.extend([target, source].iter().flatten().filter_map(|root| touching.remove(root)).flatten());
        }
    }
    if plans.is_empty() {
        return Changed::No;
    }
    for block in func.blocks().collect::<Vec<_>>() {
        for value in std::mem::take(&mut func[block].instrs) {
            let mut build = Builder::at_end(func, block);
            match plans.get(&value) {
                Some(plan) => plan.emit(&mut build, module, value),
                None => func[block].instrs.push(value),
            }
        }
    }
    Changed::Instructions
}

/// Parts with their indices ignored, and merged where a copy shows that they have one type.
struct Outlines {
    merged_into: SideTable<Part, Option<Part>>,
    /// A member by its name, or the element.
    inner: FxHashMap<Part, IndexMap<Option<Name>, Part, FxBuildHasher>>,
}

impl Outlines {
    fn new(parts: &Parts, func: &Function, copies: &[Value]) -> Self {
        let mut outlines = Self { merged_into: SideTable::default(), inner: FxHashMap::default() };
        for (part, data) in parts.all.iter() {
            let Some((parent, step)) = data.parent else { continue };
            let (parent, name) = (outlines.find(parent), if let Step::Member(name) = step { Some(name) } else { None });
            let first = *outlines.inner.entry(parent).or_default().entry(name).or_insert(part);
            outlines.merged_into[part] = Some(first).filter(|&first| first != part);
        }
        let ends = |&copy: &Value| parts.named_by(func.arg(copy, 0)).zip(parts.named_by(func.arg(copy, 1)));
        let mut pairs: Vec<(Part, Part)> = copies.iter().filter_map(ends).collect();
        while let Some((a, b)) = pairs.pop() {
            let (a, b) = (outlines.find(a), outlines.find(b));
            let (kept, merged) = (a.min(b), a.max(b));
            if kept != merged {
                outlines.merged_into[merged] = Some(kept);
                for (name, part) in outlines.inner.remove(&merged).unwrap_or_default() {
                    pairs.push((*outlines.inner.entry(kept).or_default().entry(name).or_insert(part), part));
                }
            }
        }
        outlines
    }

    fn find(&mut self, mut part: Part) -> Part {
        while let Some(next) = self.merged_into[part] {
            self.merged_into[part] = self.merged_into[next].or(Some(next));
            part = next;
        }
        part
    }

    fn inside(&mut self, part: Option<Part>) -> Vec<(Option<Name>, Part)> {
        let outline = part.map(|part| self.find(part));
        let inner = outline.and_then(|outline| self.inner.get(&outline));
        inner.into_iter().flatten().map(|(&name, &part)| (name, part)).collect()
    }
}

struct Plan {
    /// The length of each array that a wildcard ranges over, outermost first.
    wildcards: Vec<u32>,
    vectors: Vec<(Path, Shape)>,
    has_struct: bool,
}

impl Plan {
    fn new(func: &Function, module: &Module, parts: &Parts, outlines: &mut Outlines, copy: Value) -> Option<Self> {
        let Op::Intrinsic(_, indices) = func[copy].op else { return None };
        let [wildcards, source_wildcards] = [0, 1].map(|end| {
            let links =
                func.deref_path(func.arg(copy, end)).1.into_iter().filter(|step| step.1.kind == DerefKind::Wildcard);
            links
                .map(|(link, _)| module.types.length(func[func.arg(link, 0)].deref()?.ty))
                .collect::<Option<Vec<u32>>>()
        });
        if wildcards != source_wildcards || module.indices[indices].text().contains("volatile") {
            return None;
        }
        let mut plan = Self { wildcards: wildcards?, vectors: Vec::new(), has_struct: false };
        let repeats = plan.wildcards.iter().try_fold(1usize, |count, &length| count.checked_mul(length as usize))?;
        let [target, source] = [0, 1].map(|end| func.arg(copy, end));
        let mut pending = vec![(Path::new(), func[target].deref()?.ty, parts.named_by(target))];
        func[source].deref()?;
        // Aggregates take steps too, and a path has few of them.
        for _ in 0..4 * MAX_VECTORS {
            let Some((path, ty, part)) = pending.pop() else {
                return (plan.vectors.len().saturating_mul(repeats) <= MAX_VECTORS).then_some(plan);
            };
            let longer = |step| [path.as_slice(), &[step]].concat();
            let inside = outlines.inside(part);
            match module.types.kind(ty) {
                TypeKind::Vector(_, shape) => plan.vectors.push((path, shape)),
                TypeKind::Array { element, length } => {
                    let indices = (0..length.filter(|&length| length as usize <= MAX_VECTORS)? as i32).rev();
                    let part = inside.first().map(|&(_, part)| part);
                    pending.extend(indices.map(|index| (longer((DerefKind::Element(index), element)), element, part)));
                }
                TypeKind::Other => {
                    plan.has_struct = true;
                    for (name, part) in inside.into_iter().rev() {
                        let ty = parts.all[part].ty;
                        pending.push((longer((DerefKind::Member(name?), ty)), ty, Some(part)));
                    }
                }
            }
        }
        None
    }

    /// Loads everything before it stores anything, in case the two ends overlap.
    fn emit(&self, build: &mut Builder, module: &mut Module, copy: Value) {
        let Op::Intrinsic(_, indices) = build.func[copy].op else { return };
        let [to, from] = ["dst_access", "src_access"].map(|key| module.indices[indices].get(key).unwrap_or("none"));
        let (to, from) = (to.to_owned(), from.to_owned());
        let load_indices = module.load_indices(&from);
        let mut stores: Vec<(IndicesId, [Value; 2])> = Vec::new();
        for repeat in 0..self.wildcards.iter().product::<u32>() * u32::from(!self.vectors.is_empty()) {
            let ends = [0, 1].map(|end| self.fill_wildcards(build, &module.types, build.func.arg(copy, end), repeat));
            for (path, shape) in &self.vectors {
                let [target, source] = ends.map(|end| {
                    path.iter().fold(end, |parent, &(kind, ty)| build.deref_into(&module.types, parent, kind, ty, None))
                });
                let loaded = build.intrinsic(Intrinsic::LoadDeref, load_indices, *shape, &[source]);
                stores.push((module.store_indices(shape.lane_mask(), shape.lanes, &to), [target, loaded]));
            }
        }
        for (indices, args) in stores {
            build.intrinsic(Intrinsic::StoreDeref, indices, Shape::NONE, &args);
        }
    }

    /// Builds a pointer again with the digits of `repeat` for its wildcards.
    fn fill_wildcards(&self, build: &mut Builder, types: &Types, pointer: Value, mut repeat: u32) -> Value {
        let (mut lengths, (root, steps)) = (self.wildcards.iter(), build.func.deref_path(pointer));
        steps.into_iter().fold(root, |parent, (link, Deref { mut kind, ty, .. })| {
            if kind == DerefKind::Wildcard {
                let length = lengths.next().copied().unwrap_or(1);
                (kind, repeat) = (DerefKind::Element((repeat % length) as i32), repeat / length);
            }
            build.deref_into(types, parent, kind, ty, build.func.srcs(link).get(1).map(|index| index.value))
        })
    }
}
