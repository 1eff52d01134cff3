//! One invocation's view of memory, and the events through which others see it.
//!
//! A write is pending until a barrier, an emitted vertex or the end of the shader publishes it. So stores may be
//! merged, reordered or dropped between two events, and never moved across one.

use super::address::{Address, Space};
use super::{Cells, Tracked};
use rustc_hash::FxHashSet;

/// Something that others can see: a barrier, an atomic, an effect that is not modelled, the end of the shader.
#[derive(Clone, Debug, Default)]
pub struct Event {
    pub label: String,
    /// Where an atomic or a volatile access goes.
    pub place: Option<Address>,
    pub operands: Vec<Tracked>,
    pub writes: Vec<Writes>,
}

/// The writes to one space that an event publishes.
#[derive(Clone, Debug)]
pub struct Writes {
    pub space: Space,
    pub new: Cells,
    /// What those places held before.
    pub old: Cells,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fate {
    #[default]
    Normal,
    Discarded,
    /// It was given up, for this reason.
    Undefined(&'static str),
}

/// What one invocation did.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub events: Vec<Event>,
    pub fate: Fate,
}

impl Record {
    /// Why the invocation was given up, if it was.
    pub fn given_up(&self) -> Option<&'static str> {
        if let Fate::Undefined(why) = self.fate { Some(why) } else { None }
    }

    /// All that the invocation published, in no order.
    pub fn values(&self) -> impl Iterator<Item = Tracked> {
        self.events.iter().flat_map(|event| {
            event.operands.iter().copied().chain(event.writes.iter().flat_map(|writes| writes.new.values()))
        })
    }
}

#[derive(Clone, Default)]
pub(super) struct View {
    pub pending: Cells,
    pub old: Cells,
    /// Own writes that are published, and that nobody can have overwritten yet.
    pub published: Cells,
    /// How often others have had the chance to write.
    pub epoch: u64,
}

#[derive(Clone, Default)]
pub(super) struct Invocation {
    pub record: Record,
    pub private: Cells,
    /// Private variables whose initializer is `null`.
    pub zeroed: FxHashSet<Address>,
    pub views: [View; Space::VISIBLE.len()],
}

impl Invocation {
    pub fn is_discarded(&self) -> bool {
        self.record.fate == Fate::Discarded
    }

    /// Adds an event that publishes the pending writes to some spaces.
    pub fn emit(&mut self, mut event: Event, spaces: &[Space]) {
        for &space in spaces {
            let view = &mut self.views[space as usize];
            if !view.pending.is_empty() {
                let (new, old) = (std::mem::take(&mut view.pending), std::mem::take(&mut view.old));
                new.sorted().into_iter().for_each(|(address, value)| view.published.write(address, value));
                event.writes.push(Writes { space, new, old });
            }
        }
        self.record.events.push(event);
    }

    /// Lets the writes of others arrive.
    pub fn acquire(&mut self, space: Space) {
        let view = &mut self.views[space as usize];
        view.epoch += 1;
        view.published = Cells::default();
    }
}

impl Event {
    pub fn named(label: &str) -> Self {
        Self { label: label.into(), ..Self::default() }
    }
}
