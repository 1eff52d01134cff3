//! Computes once each pair of factors, or of addends, that several trees contain. The commonest pairs go first.

use super::forms::{Forms, Kind, classify};
use super::terms::{Atom, Ring, SumId, Term, Terms};
use crate::ir::{Block, Function, Handle, Src, Value, sift};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::hash::BuildHasher;

/// A pair that is found can be part of a larger one in the next round.
const MAX_ROUNDS: usize = 3;
const HASH_CLASSES: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Join {
    Product,
    Sum,
    Difference,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Pair(Atom, Atom, Join, Ring);

/// The pairs that instructions of earlier blocks compute.
#[derive(Default)]
pub struct Computed {
    pairs: FxHashMap<Pair, (Value, Block)>,
    /// Most functions never ask, so instructions wait here until one does.
    unsorted: Vec<(Value, Block)>,
}

impl Computed {
    pub fn note(&mut self, block: Block, values: impl Iterator<Item = Value>) {
        self.unsorted.extend(values.map(|value| (value, block)));
    }

    fn sort(&mut self, func: &Function) {
        self.pairs.reserve(self.unsorted.len());
        for (value, block) in self.unsorted.drain(..) {
            // A promise not to wrap holds only for the users that it was made to.
            let (join, ring) = match classify(func, value).filter(|_| func[value].flags.is_empty()) {
                Some((Kind::Multiply, ring)) => (Join::Product, ring),
                Some((Kind::Add, ring)) => (Join::Sum, ring),
                _ => continue,
            };
            let [a, b] = [0, 1].map(|index| func.srcs(value)[index]).map(Atom::lane);
            self.pairs.insert(Pair(a.min(b), a.max(b), join, ring), (value, block));
        }
    }
}

/// Shares the pairs that occur at least `least` times, and those that a dominator has computed already.
pub fn share(
    func: &Function,
    forms: &mut Forms,
    least: usize,
    computed: &mut Computed,
    dominates: impl Fn(Block) -> bool,
) {
    let mut found = Vec::new();
    for _ in 0..MAX_ROUNDS {
        if !has_parts(forms) {
            return;
        }
        found.clear();
        found.reserve(2 * forms.sums.len());
        list_pairs(forms, &mut found);
        computed.sort(func);
        let available =
            |pair: &Pair| computed.pairs.get(pair).filter(|&&(_, block)| dominates(block)).map(|&(value, _)| value);
        // Most pairs occur once, and need not be sorted.
        let mut counts = [0u8; HASH_CLASSES];
        let class = |hash: u32| hash as usize % HASH_CLASSES;
        found.iter().for_each(|&(hash, ..)| counts[class(hash)] = counts[class(hash)].saturating_add(1));
        sift(&mut found, |(hash, _, pair)| usize::from(counts[class(hash)]) >= least || available(&pair).is_some());
        found.sort_unstable_by_key(|&(hash, sum, _)| (hash, sum));
        let groups = found.chunk_by(|a, b| a.2 == b.2).map(|group| (available(&group[0].2), group));
        let mut groups: Vec<_> =
            groups.filter(|(existing, group)| existing.is_some() || group.len() >= least).collect();
        groups.sort_by_key(|(existing, group)| (Reverse(group.len() + usize::from(existing.is_some())), group[0].2));
        let mut any = false;
        for (existing, group) in groups {
            let mut sums: SmallVec<SumId, 8> = group.iter().map(|&(_, sum, _)| sum).collect();
            sums.dedup();
            any |= extract(forms, group[0].2, &sums, existing);
        }
        if !any {
            return;
        }
    }
}

/// Whether taking two factors of a term from elsewhere saves a multiplication. A sum gets its terms' last one free.
fn can_shorten(forms: &Forms, id: SumId, term: &Term) -> bool {
    let sum = &forms.sums[id];
    term.factors.len() > if sum.terms.len() > 1 && forms.fuses(sum.ring) { 2 } else { 1 }
}

/// A term of one factor, as an addend.
fn addend(term: &Term, ring: Ring) -> Option<Atom> {
    match term.factors[..] {
        [] => Some(Atom::constant(ring.one())),
        [only] => Some(only),
        _ => None,
    }
}

/// Whether any pair is part of something larger. If none is, value numbering has left nothing to share.
fn has_parts(forms: &Forms) -> bool {
    forms.sums.items().iter().any(|sum| {
        let lengths = || sum.terms.iter().map(|term| term.factors.len());
        lengths().any(|length| length > 2) || sum.terms.len() > 2 && lengths().filter(|&length| length < 2).count() > 1
    })
}

fn list_pairs(forms: &Forms, found: &mut Vec<(u32, SumId, Pair)>) {
    for (id, sum) in forms.sums.iter() {
        let mut note = |a: Atom, b: Atom, join| {
            let pair = Pair(a.min(b), a.max(b), join, sum.ring);
            found.push((FxBuildHasher.hash_one((pair.0, pair.1, join as u8)) as u32, id, pair));
        };
        for (index, term) in sum.terms.iter().enumerate() {
            if can_shorten(forms, id, term) {
                for (position, &factor) in term.factors.iter().enumerate() {
                    term.factors[..position].iter().for_each(|&earlier| note(earlier, factor, Join::Product));
                }
            } else if let Some(atom) = addend(term, sum.ring) {
                for (earlier, other) in
                    sum.terms[..index].iter().filter_map(|term| Some((term, addend(term, sum.ring)?)))
                {
                    note(other, atom, if earlier.negative == term.negative { Join::Sum } else { Join::Difference });
                }
            }
        }
    }
}

/// The sum's terms with `shared` for the pair, and how many instructions that saves.
fn with_pair(forms: &Forms, id: SumId, Pair(a, b, join, ring): Pair, shared: Atom) -> Option<(Terms, usize)> {
    let mut terms = forms.sums[id].terms.clone();
    let mut saved = 0;
    if join == Join::Product {
        for term in &mut terms {
            while can_shorten(forms, id, term)
                && let Some(rest) = term.without(a).and_then(|rest| rest.without(b))
            {
                (*term, saved) = (rest.times(shared), saved + 1);
            }
        }
    } else {
        let first = terms.iter().position(|term| addend(term, ring) == Some(a))?;
        let negative = terms.remove(first).negative;
        let second = terms
            .iter()
            .position(|term| addend(term, ring) == Some(b) && (term.negative == negative) == (join == Join::Sum))?;
        (terms[second], saved) = (Term::of(&[shared], negative), 1);
    }
    (saved > 0).then_some((terms, saved))
}

/// Earlier pairs may have taken these atoms, so each occurrence is looked for again.
fn extract(forms: &mut Forms, pair: Pair, sums: &[SumId], existing: Option<Value>) -> bool {
    let Pair(a, b, join, ring) = pair;
    let shared = existing.map_or(Atom::new(SumId::new(forms.sums.len())), |value| Atom::lane(Src::new(value)));
    let changes: Vec<_> = sums.iter().filter_map(|&id| Some((id, with_pair(forms, id, pair, shared)?))).collect();
    if changes.iter().map(|(_, (_, saved))| saved).sum::<usize>() <= usize::from(existing.is_none()) {
        return false;
    }
    if existing.is_none() {
        let addends = || SmallVec::from([Term::of(&[a], false), Term::of(&[b], join == Join::Difference)]);
        forms.add(ring, if join == Join::Product { SmallVec::from([Term::of(&[a, b], false)]) } else { addends() });
    }
    for (id, (terms, _)) in changes {
        (forms.sums[id].terms, forms.sums[id].is_dirty) = (terms, true);
    }
    true
}
