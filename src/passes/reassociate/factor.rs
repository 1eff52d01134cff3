//! Merges the like terms of each sum, and takes out common factors.

use super::forms::{Forms, MAX_LEAVES, Sum};
use super::terms::{Atom, Ring, SumId, Term, Terms};
use crate::ir::Handle;
use smallvec::SmallVec;

pub fn factor(forms: &mut Forms) {
    // A factor's remainder is a new sum, which gets its turn too.
    let mut next = 0;
    while next < forms.sums.len() {
        let id = SumId::new(next);
        if forms.sums[id].may_nest() {
            spread_constants(forms, id);
        }
        if forms.sums[id].terms.len() > 1 && may_repeat_a_factor(&forms.sums[id].terms) {
            let fuses = forms.fuses(forms.sums[id].ring);
            merge_like_terms(&mut forms.sums[id], fuses);
            while take_out_factor(forms, id) {}
        }
        next += 1;
    }
}

/// False only if no two terms are alike, or have a factor in common.
#[inline]
fn may_repeat_a_factor(terms: &[Term]) -> bool {
    let (mut seen, mut repeated) = (0u64, 0);
    for term in terms {
        let own = term.factors.iter().fold(u64::from(variables(term).is_empty()), |own, factor| own | factor.bit());
        (repeated, seen) = (repeated | seen & own, seen | own);
    }
    repeated != 0
}

pub fn has_common_factor(forms: &Forms) -> bool {
    let overlap = |a: &Term, b: &Term| a.factors.len() > 2 && a.factors.iter().any(|factor| b.factors.contains(factor));
    forms.sums.items().iter().any(|sum| sum.terms.array_windows().any(|[a, b]| overlap(a, b)))
}

/// About how many issue slots a sum takes.
pub fn cost<'a>(terms: impl Iterator<Item = &'a Term>, ring: Ring, fuses: bool) -> u32 {
    let (mut total, mut count, mut unfused) = (0, 0, 0);
    for term in terms {
        let multiplications = (term.factors.len() as u32).saturating_sub(1);
        let shifts = term.constant().is_some_and(u64::is_power_of_two);
        total += if ring.is_float || multiplications == 0 {
            multiplications
        } else {
            2 * multiplications - u32::from(shifts)
        };
        count += 1;
        unfused += u32::from(multiplications == 0);
    }
    total + u32::saturating_sub(if fuses { unfused } else { count }, 1)
}

#[inline]
fn variables(term: &Term) -> &[Atom] {
    &term.factors[..term.factors.len() - usize::from(term.constant().is_some())]
}

/// A term's variable factors, and its constant with the sign.
fn split(term: &Term, ring: Ring) -> (&[Atom], u64) {
    let (rest, constant) = (variables(term), term.constant().unwrap_or_else(|| ring.one()));
    (rest, if term.negative { ring.negated(constant) } else { constant })
}

fn merge_like_terms(sum: &mut Sum, fuses: bool) {
    let ring = sum.ring;
    let variables = |index: usize| variables(&sum.terms[index]);
    if !(1..sum.terms.len()).any(|index| (0..index).any(|earlier| variables(earlier) == variables(index))) {
        return;
    }
    let mut merged: SmallVec<(&[Atom], u64), 8> = SmallVec::new();
    for (rest, constant) in sum.terms.iter().map(|term| split(term, ring)) {
        let like = merged.iter_mut().filter(|(other, _)| *other == rest);
        match like.into_iter().find_map(|(_, own)| Some((ring.combined(*own, constant, false)?, own))) {
            Some((total, own)) => *own = total,
            None => merged.push((rest, constant)),
        }
    }
    let scaled = |&(rest, constant): &(&[Atom], u64)| {
        let mut term = Term::of(rest, false);
        ring.scale(&mut term, constant);
        term
    };
    let terms: Terms = merged.iter().filter(|(_, constant)| *constant != 0).map(scaled).collect();
    drop(merged);
    if cost(terms.iter(), ring, fuses) < cost(sum.terms.iter(), ring, fuses) {
        (sum.terms, sum.is_dirty) = (terms, true);
    }
}

/// Multiplies out each constant times an inner sum, where that sum's own constants can absorb it.
fn spread_constants(forms: &mut Forms, id: SumId) {
    let ring = forms.sums[id].ring;
    let fuses = forms.fuses(ring);
    for index in (0..forms.sums[id].terms.len()).rev() {
        let outer = &forms.sums[id].terms;
        let Some(&[atom]) = outer.get(index).map(variables) else { continue };
        let Some(inner) = forms.private_sum(atom, ring) else {
            continue;
        };
        let scale = split(&outer[index], ring).1;
        let mut spread = Sum::rebuilt(ring, outer.clone(), forms.sums[id].value);
        spread.terms.remove(index);
        for mut term in forms.sums[inner].terms.iter().cloned() {
            ring.scale(&mut term, scale);
            spread.terms.push(term);
        }
        merge_like_terms(&mut spread, fuses);
        let before = cost(outer.iter(), ring, fuses) + cost(forms.sums[inner].terms.iter(), ring, fuses);
        if spread.terms.len() <= MAX_LEAVES as usize && cost(spread.terms.iter(), ring, fuses) < before {
            forms.sums[id] = spread;
            forms.retire(inner);
        }
    }
}

/// Takes out the factor that saves most, if any saves something.
fn take_out_factor(forms: &mut Forms, id: SumId) -> bool {
    let (ring, terms) = (forms.sums[id].ring, &forms.sums[id].terms);
    let fuses = forms.fuses(ring);
    let mut best: Option<(u32, Atom, Terms, Terms)> = None;
    for (index, term) in terms.iter().enumerate() {
        for &factor in &term.factors {
            let holds = |other: &Term| other.factors.contains(&factor);
            if !terms[index + 1..].iter().any(holds) || terms[..index].iter().any(holds) {
                continue;
            }
            let inner: Terms = terms.iter().filter_map(|term| term.without(factor)).collect();
            let mut outer: Terms = terms.iter().filter(|term| !holds(term)).cloned().collect();
            outer.push(Term::of(&[factor, Atom::new(id)], false));
            let after = cost(inner.iter(), ring, fuses) + cost(outer.iter(), ring, fuses);
            if after < best.as_ref().map_or_else(|| cost(terms.iter(), ring, fuses), |best| best.0) {
                best = Some((after, factor, inner, outer));
            }
        }
    }
    let Some((_, factor, inner, mut outer)) = best else { return false };
    outer.pop();
    outer.push(Term::of(&[factor, forms.add(ring, inner)], false));
    (forms.sums[id].terms, forms.sums[id].is_dirty) = (outer, true);
    true
}
