//! A bit set that stores only its nonzero words, so that its size follows its members and not their range.

use bitvec::{order::Lsb0, view::BitView};
use smallvec::SmallVec;

/// Each word with its index, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct SparseSet(SmallVec<[(u32, u64); 2]>);

impl SparseSet {
    pub fn contains(&self, number: u32) -> bool {
        let found = self.0.binary_search_by_key(&(number / u64::BITS), |&(index, _)| index);
        found.is_ok_and(|at| self.0[at].1.view_bits::<Lsb0>()[(number % u64::BITS) as usize])
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|(index, word)| {
            word.view_bits::<Lsb0>().iter_ones().map(move |bit| index * u64::BITS + bit as u32)
        })
    }

    pub fn union(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a | b)
    }

    pub fn difference(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & !b)
    }

    #[inline]
    fn combine(&self, other: &Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        let (mut a, mut b, mut result) = (self.0.iter().peekable(), other.0.iter().peekable(), SmallVec::new());
        while let Some(index) = a.peek().into_iter().chain(b.peek()).map(|word| word.0).min() {
            let [a, b] = [&mut a, &mut b].map(|words| words.next_if(|word| word.0 == index).map_or(0, |word| word.1));
            result.extend(Some((index, operation(a, b))).filter(|&(_, word)| word != 0));
        }
        Self(result)
    }

    /// The set of some numbers. It empties the list.
    pub fn drain_from(numbers: &mut Vec<u32>) -> Self {
        numbers.sort_unstable();
        let word =
            |run: &[u32]| (run[0] / u64::BITS, run.iter().fold(0, |word, number| word | 1 << (number % u64::BITS)));
        let set = Self(numbers.chunk_by(|a, b| a / u64::BITS == b / u64::BITS).map(word).collect());
        numbers.clear();
        set
    }
}
