//! Answers loads from earlier stores, loads and copies, lane by lane, and drops stores and copies that change nothing.
//!
//! One walk down the control-flow tree. What is learnt inside an `if` or a loop is forgotten at its end, and only its
//! writes are remembered. A loop's writes also count before it starts, for they come round again.

mod arrays;

use super::{Context, Pass, Run};
use crate::analysis::lanes_read;
use crate::analysis::memory::{AccessKind, Accesses, Mark, MemoryAccess, Overlap, Place, Places, Reach, Timeline};
use crate::ir::{
    Access, Arm, Block, Builder, Changed, Construct, Edits, Function, Intrinsic, Module, Op, Region, Replacements,
    SideTable, Src, Value, Visit, set_lanes,
};
use smallvec::SmallVec;
use std::ops::Range;
use std::rc::Rc;

pub static PASS: Pass = Pass {
    name: "copy_prop_vars",
    summary: "Forwards stores, loads and copies to later loads, and drops writes that change nothing",
    options: &[],
    run: Run::Function(|func, cx, _| copy_prop_vars(func, cx)),
};

/// A load is compared with this many of the latest copies, and follows as many back to their source.
const MAX_COPIES: usize = 16;

#[derive(Clone)]
struct Contents {
    /// For each lane of a vector, the lane of a value that it holds.
    lanes: SmallVec<Src, 4>,
    /// The load whose result was stored there, whole.
    origin: Option<Value>,
}

/// A `copy_deref` that dominates the walk, with the moments before and after its write.
#[derive(Clone, Copy)]
struct SeenCopy {
    access: MemoryAccess,
    before: Mark,
    after: Mark,
}

pub fn copy_prop_vars(func: &mut Function, cx: &mut Context) -> Changed {
    let accesses = cx.analyses.accesses(func, cx.module);
    if !accesses.may_repeat() {
        return Changed::No;
    }
    let mut walk = Walk {
        module: cx.module,
        accesses,
        known: Timeline::default(),
        copies: Vec::new(),
        replacements: Replacements::default(),
        lanes_read: None,
        edits: Edits::default(),
    };
    let mut scopes: Vec<(Mark, usize)> = Vec::new();
    let mut next = Some(Visit::Block(func.entry()));
    while let Some(visit) = next {
        if let (Visit::Else(_) | Visit::Leave(_), Some(&(mark, copies))) = (visit, scopes.last()) {
            walk.known.rewind(mark);
            walk.copies.truncate(copies);
        }
        match visit {
            Visit::Block(block) => walk.accesses.in_block(block).for_each(|index| walk.visit(func, block, index)),
            Visit::Enter(construct) => {
                if let Construct::Loop(_) = construct {
                    walk.log_writes(walk.accesses.inside(func, construct));
                }
                scopes.push((walk.known.mark(), walk.copies.len()));
            }
            Visit::Else(_) => {}
            Visit::Leave(construct) => {
                scopes.pop();
                if let Construct::If(branch) = construct {
                    let arms = Arm::BOTH.map(|arm| func.span(Region::Arm(branch, arm)));
                    let joining = arms.into_iter().filter(|arm| func[arm.last].jump.is_none());
                    joining.for_each(|arm| walk.log_writes(walk.accesses.range(arm)));
                }
            }
        }
        next = func.next_visit(visit);
    }
    let changed = walk.edits.apply(func);
    walk.replacements.apply(func);
    changed
}

struct Walk<'a> {
    module: &'a Module,
    /// Shared with the cache until a load is redirected to a place that was not known.
    accesses: Rc<Accesses>,
    known: Timeline<Contents>,
    copies: Vec<SeenCopy>,
    replacements: Replacements,
    /// Worked out when a load is first found to be known in part.
    lanes_read: Option<SideTable<Value, u16>>,
    edits: Edits,
}

impl Walk<'_> {
    fn places_mut(&mut self) -> &mut Places {
        &mut Rc::make_mut(&mut self.accesses).places
    }

    fn log_writes(&mut self, range: Range<usize>) {
        self.known.replay(&self.accesses.places, self.accesses.all()[range].iter().map(|access| access.writes));
    }

    fn visit(&mut self, func: &mut Function, block: Block, index: usize) {
        let access = self.accesses.all()[index];
        match (access.kind, access.writes) {
            (AccessKind::Load, _) => self.load(func, block, access),
            (AccessKind::Store, Reach::Lanes(place, lanes)) => self.store(func, block, access, place, lanes),
            (AccessKind::Copy, _) if access.reads == access.writes => self.edits.remove(block, access.instr),
            (kind, writes) => {
                let before = self.known.mark();
                self.known.log(&self.accesses.places, writes);
                self.copies.extend((kind == AccessKind::Copy).then(|| SeenCopy {
                    access,
                    before,
                    after: self.known.mark(),
                }));
            }
        }
    }

    /// What a vector is known to hold, and in which lanes.
    fn contents(&self, place: Place, filler: Value) -> (Contents, u16) {
        let places = &self.accesses.places;
        let recalled = self.known.recall(places, place, Reach::Lanes(place, u16::MAX));
        recalled.map(|(contents, lanes)| (contents.clone(), lanes)).unwrap_or_else(|| {
            let width = self.module.types.shape(places.ty(place)).map_or(1, |shape| shape.lanes);
            (Contents { lanes: std::iter::repeat_n(Src::new(filler), width.into()).collect(), origin: None }, 0)
        })
    }

    fn load(&mut self, func: &mut Function, block: Block, mut access: MemoryAccess) {
        let load = access.instr;
        for _ in 0..MAX_COPIES {
            let is_indexed = access.reads.place().is_some_and(|place| !self.accesses.places.is_constant(place));
            let source = self.copied_from(func, block, access);
            let source = source.or_else(|| is_indexed.then(|| self.same_in_other_array(func, block, load))?);
            let Some(pointer) = source else { break };
            func.srcs_mut(load)[0].value = pointer;
            let module = self.module;
            let Some(redirected) = self.places_mut().access(func, module, load) else { return };
            access = redirected;
        }
        let Reach::Lanes(place, lanes) = access.reads else { return };
        let (first, (mut contents, known)) = (access.component.unwrap_or(0), self.contents(place, load));
        let mut missing = lanes & !known;
        if missing != 0 && missing != lanes {
            let read = self.lanes_read.get_or_insert_with(|| lanes_read(func));
            missing &= read[load];
        }
        if missing == 0 {
            let any_known = contents.lanes[(lanes & known).trailing_zeros() as usize];
            let pick = |lane: u8| {
                if known >> (first + lane) & 1 == 1 { contents.lanes[usize::from(first + lane)] } else { any_known }
            };
            let (width, mut build) = (func[load].shape.lanes, self.edits.before(func, block, load));
            let value = build.gather(width, |lane| (pick(lane).value, pick(lane).swizzle.lane(0)));
            self.replacements.set(load, value);
        } else {
            contents.origin = None;
            for lane in set_lanes(lanes & !known) {
                contents.lanes[usize::from(lane)] = Src::lane(load, lane - first);
            }
        }
        self.known.learn(place, if missing == 0 { known } else { known | lanes }, contents);
    }

    fn store(&mut self, func: &Function, block: Block, access: MemoryAccess, place: Place, lanes: u16) {
        let stored = self.replacements.resolve(func.arg(access.instr, 1));
        let (first, (mut contents, known)) = (access.component.unwrap_or(0), self.contents(place, stored));
        let mut changes = lanes & !known != 0;
        for lane in set_lanes(lanes) {
            let source = func.lane_source(stored, lane - first);
            changes |= std::mem::replace(&mut contents.lanes[usize::from(lane)], source) != source;
        }
        let given = func.arg(access.instr, 1);
        let is_whole_load = func[given].intrinsic() == Some(Intrinsic::LoadDeref)
            && lanes.count_ones() as usize == contents.lanes.len();
        contents.origin = is_whole_load.then_some(given);
        if changes {
            self.known.log(&self.accesses.places, access.writes);
            self.known.learn(place, known | lanes, contents);
        } else {
            self.edits.remove(block, access.instr);
        }
    }

    /// If a load reads what a copy wrote, and the source still holds that, builds the pointer into the source.
    fn copied_from(&mut self, func: &mut Function, block: Block, load: MemoryAccess) -> Option<Value> {
        let mut recent = self.copies.iter().rev().take(MAX_COPIES);
        let (places, place) = (&self.accesses.places, load.reads.place()?);
        let covers = |copy: &&SeenCopy| {
            let overlap = copy.access.writes.place().map(|target| places.compare(target, place));
            matches!(overlap, Some(Overlap::Contains | Overlap::Equal))
        };
        let copy = *recent.find(covers).filter(|_| load.kind == AccessKind::Load)?;
        let can_index = places.is_constant(place) || places.takes_any_index(copy.access.reads.place()?);
        // The load would lack the copy's mark for a descriptor that is not uniform.
        let is_marked = matches!(func[copy.access.instr].op, Op::Intrinsic(_, indices)
            if self.module.indices[indices].copy_access().contains(Access::NON_UNIFORM));
        if !can_index || is_marked || self.known.untouched(places, load.reads, copy.after) != load.reads.lanes() {
            return None;
        }
        let [target, source] = [0, 1].map(|end| func.arg(copy.access.instr, end));
        let (mut built, loaded) = (Vec::new(), func.arg(load.instr, 0));
        let pointer =
            Builder::into_list(func, &mut built).translate_pointer(&self.module.types, loaded, target, source)?;
        let module = self.module;
        let origin = Reach::Whole(self.places_mut().of(func, module, pointer)?);
        (self.known.untouched(&self.accesses.places, origin, copy.before) == u16::MAX).then(|| {
            let mut build = self.edits.before(func, block, load.instr);
            built.into_iter().fold(pointer, |_, link| build.place(link))
        })
    }
}
