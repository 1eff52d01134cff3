//! Finds arrays that were filled from another, element by element, as passing one by value leaves them.

use super::Walk;
use crate::analysis::memory::{Place, Reach};
use crate::ir::{Access, Block, DerefKind, Function, Op, Purity, Value};

/// A load that may read more elements than this is left alone: each is looked up for each load.
const MAX_ELEMENTS: usize = 256;

impl Walk<'_> {
    /// If every element that a load with a run-time index may read holds what the same element of one other array
    /// does, builds the pointer into that array.
    pub(super) fn same_in_other_array(&mut self, func: &mut Function, block: Block, load: Value) -> Option<Value> {
        let (module, (_, steps)) = (self.module, func.deref_path(func.arg(load, 0)));
        let tail = &steps[steps.iter().position(|step| step.1.kind == DerefKind::DynamicElement)?..];
        let places = &self.accesses.places;
        let place = places.known(func.arg(load, 0))?;
        let vector = places.as_lane(self.module, place).map_or(place, |(vector, _)| vector);
        let depth = tail.len() - usize::from(vector != place);
        let array = places.ancestry(vector).nth(depth)?;

        let mut source = None;
        for element in places.instances(self.module, array, vector, MAX_ELEMENTS)? {
            let origin = self.origin(func, element)?;
            let places = self.places_mut();
            let from = places.of(func, module, func.arg(origin, 0))?;
            let other = places.same_steps_above(from, element, depth)?;
            let (first, _) = *source.get_or_insert((other, origin));
            (first == other && other != array && places.takes_any_index(other)).then_some(())?;
        }
        let (_, origin) = source?;
        let (_, source_steps) = func.deref_path(func.arg(origin, 0));
        let start = func.arg(source_steps[source_steps.len().checked_sub(depth)?].0, 0);
        let Op::Intrinsic(_, indices) = func[origin].op else { return None };
        let promises_range = self.module.indices[indices].access.unwrap_or_default().contains(Access::SPECULATABLE);
        // A descriptor's index may have been uniform only where the elements were loaded.
        if promises_range
            || !func.has_fixed_resources(module, origin)
            || func[start].shape.bits != func[func.arg(load, 0)].shape.bits
        {
            return None;
        }
        func[load].op = func[origin].op;
        let mut build = self.edits.before(func, block, load);
        tail.iter().try_fold(start, |parent, &(link, _)| build.deref_like(&self.module.types, parent, link))
    }

    /// The load whose result a vector was last given, if loading again would give the same.
    fn origin(&self, func: &Function, vector: Place) -> Option<Value> {
        let whole = |place| {
            let (contents, lanes) = self.known.recall(&self.accesses.places, place, Reach::Lanes(place, u16::MAX))?;
            (lanes.count_ones() as usize == contents.lanes.len()).then_some(contents)
        };
        let held = whole(vector)?;
        let origin = held.origin?;
        let is_unchanged = || {
            let source = whole(self.accesses.places.known(func.arg(origin, 0))?)?;
            (source.lanes == held.lanes).then_some(origin)
        };
        if func.purity(self.module, origin) == Purity::Pure { Some(origin) } else { is_unchanged() }
    }
}
