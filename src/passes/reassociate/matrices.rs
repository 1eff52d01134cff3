//! Turns `(A * B) * v` into `A * (B * v)`, as it looks in scalar code.
//!
//! A row of the result is a sum over `j` of `v[j] * S[j]`, where each `S[j]` is a sum over `k` of `A[k] * B[j][k]`.
//! Swapping the two sums gives a sum over `k` of `A[k] * T[k]`. That pays because all rows have the same `T[k]`.

use super::factor::cost;
use super::forms::Forms;
use super::terms::{Atom, SumId, Term, Terms};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

struct Row {
    id: SumId,
    /// Each `S[j]`.
    inner: SmallVec<SumId, 4>,
    /// Each `A[k]`, with `T[k]`.
    swapped: Vec<(Atom, Terms)>,
    others: Terms,
}

pub fn transpose(forms: &mut Forms) -> bool {
    // Two rows over two columns are four sums of products.
    if forms.sums.items().iter().filter(|sum| sum.terms.len() > 1 && sum.terms[1].factors.len() > 1).count() < 4 {
        return false;
    }
    let candidates = forms.sums.iter().filter(|(_, sum)| sum.may_nest() & (sum.terms.len() > 1));
    let rows: Vec<Row> = candidates.filter_map(|(id, _)| row(forms, id)).collect();
    if rows.len() < 2 {
        return false;
    }
    let (mut readers, mut sharers) = (FxHashMap::<SumId, u32>::default(), FxHashMap::<&Terms, u32>::default());
    for row in &rows {
        row.inner.iter().for_each(|&inner| *readers.entry(inner).or_default() += 1);
        row.swapped.iter().for_each(|(_, terms)| *sharers.entry(terms).or_default() += 1);
    }
    // Each row answers for its share of what goes and of what comes.
    let pays = |row: &&Row| {
        let ring = forms.sums[row.id].ring;
        let share =
            |terms: &Terms, users: u32| f64::from(cost(terms.iter(), ring, forms.fuses(ring))) / f64::from(users);
        let goes = |inner: &&SumId| forms.sums[**inner].value.is_some_and(|value| forms.uses[value] == readers[*inner]);
        let saved: f64 =
            row.inner.iter().filter(goes).map(|inner| share(&forms.sums[*inner].terms, readers[inner])).sum();
        let spent: f64 = row.swapped.iter().map(|(_, terms)| share(terms, sharers[terms])).sum();
        let (before, after) = (forms.sums[row.id].terms.len(), row.swapped.len() + row.others.len());
        saved + before as f64 >= spent + after as f64 + 1.0
    };
    let chosen: Vec<&Row> = rows.iter().filter(pays).collect();
    let mut made = FxHashMap::default();
    for row in &chosen {
        let (ring, mut terms) = (forms.sums[row.id].ring, row.others.clone());
        for (factor, inner) in &row.swapped {
            let sum = *made.entry((ring, inner)).or_insert_with(|| forms.add(ring, inner.clone()));
            terms.push(Term::of(&[*factor, sum], false));
        }
        (forms.sums[row.id].terms, forms.sums[row.id].is_dirty) = (terms, true);
    }
    !chosen.is_empty()
}

fn row(forms: &Forms, id: SumId) -> Option<Row> {
    let sum = &forms.sums[id];
    let is_column = |atom: Atom| {
        let fits = |inner: &SumId| {
            let inner = &forms.sums[*inner];
            inner.ring == sum.ring && inner.terms.len() > 1 && inner.terms.iter().all(|term| term.factors.len() == 2)
        };
        forms.sum_of(atom).filter(fits).map(|inner| (atom, inner))
    };
    let columns = |term: &Term| term.factors.iter().filter_map(|&atom| is_column(atom)).collect::<SmallVec<_, 2>>();
    if sum.terms.iter().filter(|term| term.factors.iter().any(|&atom| is_column(atom).is_some())).count() < 2 {
        return None;
    }
    // The vector's lanes can be such sums too, so try each factor of the first term as `S[0]`.
    let first = sum.terms.iter().map(columns).find(|columns| !columns.is_empty())?;
    first.iter().find_map(|&(_, first)| {
        let holds = |inner: SumId, atom: Atom| forms.sums[inner].terms.iter().any(|term| term.factors.contains(&atom));
        let is_alike = |inner: SumId| {
            forms.sums[inner].terms.iter().all(|term| term.factors.iter().any(|&atom| holds(first, atom)))
        };
        let mut row = Row { id, inner: SmallVec::new(), swapped: Vec::new(), others: SmallVec::new() };
        let mut scales = Vec::new();
        for term in &sum.terms {
            match columns(term).into_iter().find(|&(_, inner)| is_alike(inner)) {
                Some((atom, inner)) => {
                    row.inner.push(inner);
                    scales.push(term.without(atom)?);
                }
                None => row.others.push(term.clone()),
            }
        }
        let mut swapped = IndexMap::<Atom, Terms, FxBuildHasher>::default();
        for (&inner, scale) in row.inner.iter().zip(&scales) {
            for term in &forms.sums[inner].terms {
                let common = *term.factors.iter().find(|&&atom| row.inner.iter().all(|&other| holds(other, atom)))?;
                let factors: SmallVec<Atom, 4> =
                    term.without(common)?.factors.iter().chain(&scale.factors).copied().collect();
                swapped.entry(common).or_default().push(Term::of(&factors, term.negative != scale.negative));
            }
        }
        // Where a lane of the vector is 1, its `S[j]` is already spread among the row's own terms.
        row.others.retain(|term| {
            let home = term.factors.iter().find_map(|atom| Some((swapped.get_index_of(atom)?, term.without(*atom)?)));
            home.map(|(index, rest)| swapped[index].push(rest)).is_none()
        });
        swapped.values_mut().for_each(|terms| terms.sort());
        row.swapped = swapped.into_iter().collect();
        Some(row).filter(|row| row.inner.len() > 1)
    })
}
