//! Finds writes to memory that ends with the function, and that no read can follow.

use crate::analysis::memory::{Accesses, Place, Reach};
use crate::ir::{Changed, Construct, Deref, DerefKind, Function, Modes, Op, Region, SideTable, Var, Visit};
use crate::passes::Context;
use rustc_hash::FxHashMap;

/// A write is compared with at most this many places of its variable, and otherwise kept.
const MAX_COMPARISONS: usize = 64;

/// The reads of one place.
#[derive(Clone, Copy)]
struct Read {
    place: Place,
    lanes: u16,
    /// One more than the index of the last.
    end: usize,
}

/// Gives those of `modes` that are read through their variables alone.
pub fn strike(func: &Function, accesses: &Accesses, modes: Modes, needed: &mut [u16]) -> Modes {
    let places = &accesses.places;
    let own_var = |place: Place| places.var(place).filter(|_| places.is_unaliased(place));
    let mut by_place: FxHashMap<Place, usize> = FxHashMap::default();
    let mut by_var: FxHashMap<Var, Vec<Read>> = FxHashMap::default();
    let mut read_anyhow = Modes::empty();
    for (index, access) in accesses.all().iter().enumerate() {
        match (access.reads, access.reads.place().map(|place| (place, own_var(place)))) {
            // A barrier or a discard shows memory to other invocations, but they run this same code.
            (Reach::Modes(read), _) if read.contains(Modes::PRIVATE) => read_anyhow |= read,
            (_, Some((place, Some(var)))) => {
                let reads = by_var.entry(var).or_default();
                let at = *by_place.entry(place).or_insert_with(|| {
                    reads.push(Read { place, lanes: 0, end: 0 });
                    reads.len() - 1
                });
                reads[at] = Read { place, lanes: reads[at].lanes | access.reads.lanes(), end: index + 1 };
            }
            (_, Some((place, None))) if places.var(place).is_none() => read_anyhow |= places.modes(place),
            _ => {}
        }
    }
    let modes = modes - read_anyhow;

    let (mut loop_depth, mut loop_start) = (0, 0);
    for visit in func.walk(func.span(Region::Body)) {
        let block = match visit {
            Visit::Block(block) => block,
            Visit::Enter(construct @ Construct::Loop(_)) => {
                loop_start = if loop_depth == 0 { accesses.inside(func, construct).start } else { loop_start };
                loop_depth += 1;
                continue;
            }
            _ => {
                loop_depth -= usize::from(matches!(visit, Visit::Leave(Construct::Loop(_))));
                continue;
            }
        };
        for index in accesses.in_block(block) {
            let written = accesses.all()[index].writes.place().filter(|&place| modes.contains(places.modes(place)));
            let Some((place, var)) = written.and_then(|place| Some((place, own_var(place)?))) else { continue };
            let reads = by_var.get(&var).map_or(&[][..], Vec::as_slice);
            // Other invocations read shared memory at any point of the code, so there the variable must be unread.
            if reads.is_empty() || places.modes(place) != Modes::SHARED && reads.len() <= MAX_COMPARISONS {
                let start = if loop_depth > 0 { loop_start } else { index };
                let later = reads.iter().filter(|read| read.end > start && places.may_ever_alias(read.place, place));
                let lanes_of = |read: &Read| if read.place == place { read.lanes } else { u16::MAX };
                needed[index] &= later.fold(0, |lanes, read| lanes | lanes_of(read));
            }
        }
    }
    modes
}

/// Drops the declarations in `modes` that no deref names.
pub fn remove_unnamed(func: &mut Function, cx: &mut Context, modes: Modes) -> Changed {
    let mut is_named = SideTable::filled(cx.module.variables.len(), false);
    for block in func.blocks() {
        for &value in &func[block].instrs {
            if let Op::Deref(Deref { kind: DerefKind::Var(var), .. }) = func[value].op {
                is_named[var] = true;
            }
        }
    }
    cx.retain_variables(func, modes, |var| is_named[var])
}
