//! Finds the lanes that are written again, on every path, before anything may read them.
//!
//! One walk up the control-flow tree. A jump and the end of a loop's body count as reading everything.

use crate::analysis::memory::{AccessKind, Accesses, Mark, Place, Places, Reach, Timeline};
use crate::ir::{Construct, Function, Region, Visit};
use rustc_hash::FxHashMap;

struct Branch {
    join: Mark,
    /// How many jumps the walk had passed at the join.
    jumps: usize,
    overwritten_in_else: FxHashMap<Place, u16>,
}

pub fn strike(func: &Function, accesses: &Accesses, needed: &mut [u16]) {
    let places = &accesses.places;
    let mut ahead: Timeline<Reach> = Timeline::default();
    let (mut branches, mut jumps): (Vec<Branch>, usize) = (Vec::new(), 0);
    for visit in func.walk(func.span(Region::Body)).collect::<Vec<_>>().into_iter().rev() {
        match (visit, branches.last_mut()) {
            (Visit::Block(block), _) => {
                if func[block].jump.is_some() {
                    ahead.log(places, Reach::EVERYTHING);
                    jumps += 1;
                }
                for index in accesses.in_block(block).rev() {
                    let access = accesses.all()[index];
                    if let (AccessKind::Store | AccessKind::Copy, Some(place)) = (access.kind, access.writes.place()) {
                        let covered = places.ancestry(place).filter_map(|outer| {
                            ahead.recall(places, outer, access.writes).map(|(&fact, lanes)| (outer, fact, lanes))
                        });
                        for (outer, fact, lanes) in covered {
                            // The lanes of a vector say nothing about a component that is chosen at run time.
                            needed[index] &= !if outer == place || matches!(fact, Reach::Whole(_)) { lanes } else { 0 };
                        }
                        note_write(&mut ahead, places, access.writes);
                    }
                    ahead.log(places, access.reads);
                }
            }
            (Visit::Leave(Construct::Loop(_)), _) => ahead.log(places, Reach::EVERYTHING),
            (Visit::Leave(Construct::If(_)), _) => {
                branches.push(Branch { join: ahead.mark(), jumps, overwritten_in_else: FxHashMap::default() });
            }
            (Visit::Else(_), Some(branch)) => {
                let written = overwritten_since(&ahead, places, branch.join);
                branch.overwritten_in_else =
                    written.filter_map(|reach| Some((reach.place()?, reach.lanes()))).collect();
                ahead.rewind(branch.join);
            }
            (Visit::Enter(construct @ Construct::If(_)), Some(branch)) => {
                let in_both = |reach: Reach| {
                    let place = reach.place()?;
                    Some(Reach::Lanes(place, reach.lanes() & branch.overwritten_in_else.get(&place)?))
                };
                let both: Vec<Reach> = overwritten_since(&ahead, places, branch.join).filter_map(in_both).collect();
                ahead.rewind(branch.join);
                ahead
                    .replay(places, accesses.all()[accesses.inside(func, construct)].iter().map(|access| access.reads));
                if jumps != branch.jumps {
                    ahead.log(places, Reach::EVERYTHING);
                }
                both.into_iter().for_each(|reach| note_write(&mut ahead, places, reach));
                branches.pop();
            }
            _ => {}
        }
    }
}

fn note_write(ahead: &mut Timeline<Reach>, places: &Places, reach: Reach) {
    match reach {
        Reach::Lanes(place, lanes) => {
            let before = ahead.recall(places, place, Reach::Lanes(place, u16::MAX)).map_or(0, |(_, lanes)| lanes);
            ahead.learn(place, lanes | before, reach);
        }
        Reach::Whole(place) => ahead.learn(places.without_wildcards(place), u16::MAX, reach),
        Reach::Modes(_) => {}
    }
}

/// The vectors that an arm writes before it may read them.
fn overwritten_since(ahead: &Timeline<Reach>, places: &Places, mark: Mark) -> impl Iterator<Item = Reach> {
    ahead.learnt_since(mark).filter_map(|place| match ahead.recall(places, place, Reach::Lanes(place, u16::MAX))? {
        (Reach::Lanes(..), lanes) => Some(Reach::Lanes(place, lanes)),
        _ => None,
    })
}
