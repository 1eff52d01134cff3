//! Mixes that share their weight and one end, as when each lane of a colour fades to one grey.
//!
//! `x + t * (y - x)` takes two instructions. As `x * (1 - t) + t * y` it takes one, once what the mixes have in common
//! is computed for all of them.

use super::forms::Forms;
use super::terms::{Atom, SumId, Term};
use smallvec::SmallVec;

/// Mixes with one weight are compared pairwise, this many at a time.
const MAX_GROUP: usize = 32;

struct Mix {
    id: SumId,
    /// Where `x` and `t * (y - x)` stand among the terms.
    positions: [usize; 2],
    difference: SumId,
    weight: Atom,
    from: Term,
    to: Term,
}

pub fn share_ends(forms: &mut Forms) {
    let mut mixes: Vec<Mix> = forms.sums.handles().filter_map(|id| mix(forms, id)).collect();
    mixes.sort_by_key(|mix| mix.weight);
    for group in mixes.chunk_by(|a, b| a.weight == b.weight).flat_map(|group| group.chunks(MAX_GROUP)) {
        share_within(forms, group.iter().collect());
    }
}

fn share_within(forms: &mut Forms, mut mixes: Vec<&Mix>) {
    while let [first, _, ..] = mixes[..] {
        let (weight, from, to, ring) = (first.weight, first.from.clone(), first.to.clone(), forms.sums[first.id].ring);
        let (same_start, same_end) = (|mix: &Mix| mix.from == from, |mix: &Mix| mix.to == to);
        let (starts, ends) =
            (mixes.iter().filter(|mix| same_start(mix)).count(), mixes.iter().filter(|mix| same_end(mix)).count());
        if ends > 1 + to.factors.len() && ends >= starts {
            let rest = forms.add(ring, SmallVec::from([Term::default(), Term::of(&[weight], true)]));
            let shared = forms.add(ring, SmallVec::from([to.times(weight)]));
            mixes.extract_if(.., |mix| same_end(mix)).for_each(|mix| rewrite(forms, mix, mix.from.times(rest), shared));
        } else if starts > 1 {
            let shared = forms.add(ring, SmallVec::from([from.clone(), from.times(weight).negated()]));
            mixes
                .extract_if(.., |mix| same_start(mix))
                .for_each(|mix| rewrite(forms, mix, mix.to.times(weight), shared));
        } else {
            mixes.remove(0);
        }
    }
}

fn rewrite(forms: &mut Forms, mix: &Mix, own: Term, shared: Atom) {
    let sum = &mut forms.sums[mix.id];
    (sum.terms[mix.positions[0]], sum.terms[mix.positions[1]], sum.is_dirty) = (Term::of(&[shared], false), own, true);
    forms.retire(mix.difference);
}

fn mix(forms: &Forms, id: SumId) -> Option<Mix> {
    let sum = Some(&forms.sums[id]).filter(|sum| sum.may_nest() & (sum.terms.len() > 1) & forms.fuses(sum.ring))?;
    sum.terms.iter().enumerate().find_map(|(position, term)| {
        let &[a, b] = &term.factors[..] else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(weight, inner)| {
            let difference = forms.private_sum(inner, sum.ring)?;
            let [first, second] = &forms.sums[difference].terms[..] else { return None };
            let signed = |end: &Term| Term { negative: end.negative != term.negative, ..end.clone() };
            [(first, second), (second, first)].into_iter().find_map(|(from, to)| {
                let (from, to) = (signed(from).negated(), signed(to));
                let start = sum
                    .terms
                    .iter()
                    .position(|other| *other == from)
                    .filter(|_| from.factors.len().max(to.factors.len()) < 2)?;
                Some(Mix { id, positions: [start, position], difference, weight, from, to })
            })
        })
    })
}
