//! How the derefs that a function accesses lie to each other.

use super::Subject;
use crate::analysis::memory::{Overlap, Place, Places};
use crate::ir::{Modes, Value};
use indexmap::IndexMap;

/// Pairs grow with the square of the places, and nobody reads more than so many make.
const MAX_PLACES: usize = 500;

/// Derefs that are listed in no line together are disjoint. Memory that cannot change is left out.
pub(super) fn pairs(subject: &Subject) -> Vec<String> {
    let (func, mut places) = (subject.func, Places::default());
    let mut pointers: IndexMap<Place, Vec<Value>> = IndexMap::new();
    for src in func.values().filter(|&user| func[user].deref().is_none()).flat_map(|user| func.srcs(user)) {
        let place = places.of(func, subject.module, src.value);
        if let Some(place) = place.filter(|&place| !Modes::READ_ONLY.contains(places.modes(place))) {
            pointers.entry(place).or_default().push(src.value);
        }
    }
    let mut lines = Vec::new();
    for same in pointers.values_mut() {
        same.sort_by_key(|&pointer| subject.numbers[pointer]);
        same.dedup();
        if same.len() > 1 {
            lines.push(format!(
                "equal: {}",
                same.iter().map(|&value| subject.name(value)).collect::<Vec<_>>().join(" ")
            ));
        }
    }
    let compared: Vec<(Place, Value)> =
        pointers.iter().take(MAX_PLACES).map(|(&place, same)| (place, same[0])).collect();
    for (index, &(a, first)) in compared.iter().enumerate() {
        for &(b, second) in &compared[index + 1..] {
            let relation = match places.compare(a, b) {
                Overlap::Disjoint => continue,
                Overlap::MayAlias => "may alias",
                Overlap::Contains => "contains",
                Overlap::Within => "is within",
                Overlap::Equal => "equals",
            };
            lines.push(format!("{} {relation} {}", subject.name(first), subject.name(second)));
        }
    }
    if pointers.len() > MAX_PLACES {
        lines.push(format!("only the first {MAX_PLACES} of {} places were compared", pointers.len()));
    }
    lines
}
