//! Facts about places, and the accesses that may have spoilt them since.
//!
//! An access is only logged. It is compared with a fact when somebody asks for that fact, so a store costs the same
//! however much is known. A walk over the control-flow tree takes a [`Mark`] before an arm and goes back to it after.

use super::{Overlap, Place, Places, Reach};
use crate::ir::SideTable;

/// A fact that needs more comparisons than this counts as spoilt, which keeps the passes linear.
const MAX_COMPARISONS: usize = 64;
/// A construct with more accesses than this is taken to touch everything, so that nesting does not multiply the work.
const MAX_REPLAY: usize = 512;

/// A moment of a [`Timeline`].
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    events: usize,
    facts: usize,
}

struct Event {
    reach: Reach,
    /// For an access to a fixed vector, the one before it.
    previous: Option<u32>,
}

struct Fact<T> {
    place: Place,
    lanes: u16,
    content: T,
    since: Mark,
    /// The fact about the same place that this one hides.
    previous: Option<u32>,
}

pub struct Timeline<T> {
    events: Vec<Event>,
    /// The events that are not accesses to fixed vectors. Two of those meet only if they are the same vector.
    loose: Vec<u32>,
    last_event: SideTable<Place, Option<u32>>,
    facts: Vec<Fact<T>>,
    last_fact: SideTable<Place, Option<u32>>,
}

impl<T> Default for Timeline<T> {
    fn default() -> Self {
        let (last_event, last_fact) = Default::default();
        Self { events: Vec::new(), loose: Vec::new(), last_event, facts: Vec::new(), last_fact }
    }
}

fn fixed_vector(places: &Places, reach: Reach) -> Option<Place> {
    let Reach::Lanes(place, _) = reach else { return None };
    (places.is_unaliased(place) && places.is_constant(place)).then_some(place)
}

impl<T> Timeline<T> {
    pub fn mark(&self) -> Mark {
        Mark { events: self.events.len(), facts: self.facts.len() }
    }

    /// Forgets the accesses and facts since a mark.
    pub fn rewind(&mut self, mark: Mark) {
        for index in (mark.events..self.events.len()).rev() {
            if self.loose.pop_if(|loose| *loose as usize == index).is_none()
                && let Some(place) = self.events[index].reach.place()
            {
                self.last_event[place] = self.events[index].previous;
            }
        }
        self.events.truncate(mark.events);
        self.facts.drain(mark.facts..).rev().for_each(|fact| self.last_fact[fact.place] = fact.previous);
    }

    pub fn log(&mut self, places: &Places, reach: Reach) {
        let index = self.events.len() as u32;
        let previous = match fixed_vector(places, reach) {
            Some(place) => self.last_event[place].replace(index),
            None if reach == Reach::NOTHING => return,
            None => {
                self.loose.push(index);
                None
            }
        };
        self.events.push(Event { reach, previous });
    }

    /// Logs the accesses of a whole construct.
    pub fn replay(&mut self, places: &Places, reaches: impl ExactSizeIterator<Item = Reach>) {
        if reaches.len() > MAX_REPLAY {
            self.log(places, Reach::EVERYTHING);
        } else {
            reaches.for_each(|reach| self.log(places, reach));
        }
    }

    /// The lanes of `reach` that no access since a mark can have touched.
    pub fn untouched(&self, places: &Places, reach: Reach, since: Mark) -> u16 {
        let Some(place) = reach.place() else { return 0 };
        let is_recent = |index: &u32| *index as usize >= since.events;
        let remaining = |events: &mut dyn Iterator<Item = u32>| {
            let mut lanes = reach.lanes();
            for (count, index) in events.enumerate() {
                if lanes == 0 || count == MAX_COMPARISONS {
                    return 0;
                }
                lanes &= !match self.events[index as usize].reach {
                    Reach::Modes(modes) if modes.with_aliases().intersects(places.modes(place)) => u16::MAX,
                    Reach::Lanes(other, lanes) if other == place => lanes,
                    Reach::Lanes(other, _) | Reach::Whole(other)
                        if places.compare(other, place) != Overlap::Disjoint =>
                    {
                        u16::MAX
                    }
                    _ => 0,
                };
            }
            lanes
        };
        if fixed_vector(places, reach).is_some() {
            let same = std::iter::successors(self.last_event[place], |&index| self.events[index as usize].previous);
            remaining(&mut same.take_while(is_recent).chain(self.loose.iter().rev().copied().take_while(is_recent)))
        } else {
            remaining(&mut (since.events as u32..self.events.len() as u32).rev())
        }
    }

    /// Notes something that holds from now on for some lanes of a place, instead of what held for that place before.
    pub fn learn(&mut self, place: Place, lanes: u16, content: T) {
        let since = self.mark();
        let previous = self.last_fact[place].replace(self.facts.len() as u32);
        self.facts.push(Fact { place, lanes, content, since, previous });
    }

    /// What was last learnt about a place, and for which lanes of `part` it still holds. `part` lies within the place.
    pub fn recall(&self, places: &Places, place: Place, part: Reach) -> Option<(&T, u16)> {
        let fact = &self.facts[self.last_fact[place]? as usize];
        let lanes = fact.lanes & self.untouched(places, part, fact.since);
        (lanes != 0).then_some((&fact.content, lanes))
    }

    /// The places that something was learnt about since a mark.
    pub fn learnt_since(&self, mark: Mark) -> impl Iterator<Item = Place> {
        let recent = self.facts[mark.facts..].iter();
        recent
            .filter(move |fact| fact.previous.is_none_or(|index| (index as usize) < mark.facts))
            .map(|fact| fact.place)
    }
}
