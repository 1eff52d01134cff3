//! Sparse memory. A value read as it was written keeps its error bound; any other view is put together from bytes.

use super::address::{Address, footprint};
use super::{Marks, Tracked};
use rustc_hash::FxHashMap;

/// Values at aligned addresses, none of which overlap.
#[derive(Clone, Debug, Default)]
pub struct Cells {
    values: FxHashMap<Address, Tracked>,
    /// The footprints that occur, or-ed together.
    footprints: u64,
}

impl Cells {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// In no order.
    pub fn values(&self) -> impl Iterator<Item = Tracked> {
        self.values.values().copied()
    }

    /// In the order of their addresses.
    pub fn sorted(&self) -> Vec<(Address, Tracked)> {
        let mut cells: Vec<_> = self.values.iter().map(|(&address, &value)| (address, value)).collect();
        cells.sort_unstable_by_key(|cell| cell.0);
        cells
    }

    /// The value that was written at exactly this place and size.
    #[inline]
    pub fn get(&self, address: Address, bits: u8) -> Option<Tracked> {
        self.values.get(&address).copied().filter(|value| value.bits == bits)
    }

    /// Reads a value, asking `below` for what was never written.
    #[inline]
    pub fn read(&self, address: Address, bits: u8, below: &mut dyn FnMut(Address, u8) -> Tracked) -> Tracked {
        if let Some(value) = self.get(address, bits) {
            return value;
        }
        if !self.overlaps(address, bits) {
            return below(address, bits);
        }
        let whole = (0..footprint(bits)).fold(Tracked::int(64, 0), |whole, index| {
            let at = address.plus(index);
            let byte = match self.covering(at) {
                Some((start, value)) => byte_of(value, at.0 - start.0),
                None => below(at, 8),
            };
            Tracked { pattern: whole.pattern | byte.pattern << (8 * index), ..whole }.needing(byte)
        });
        Tracked::int(bits, whole.pattern).needing(whole)
    }

    pub fn write(&mut self, address: Address, value: Tracked) {
        if let Some(old) = self.values.get_mut(&address).filter(|old| old.bits == value.bits) {
            *old = value;
            return;
        }
        self.erase(address, value.bits);
        if address.0.is_multiple_of(footprint(value.bits)) {
            self.insert(address, value);
        } else {
            (0..footprint(value.bits)).for_each(|index| self.insert(address.plus(index), byte_of(value, index)));
        }
    }

    /// Forgets a place, keeping the other bytes of whatever overlaps it.
    pub fn erase(&mut self, address: Address, bits: u8) {
        if !self.overlaps(address, bits) {
            return;
        }
        for at in (0..footprint(bits)).map(|index| address.plus(index)) {
            let Some((start, old)) = self.covering(at) else { continue };
            self.values.remove(&start);
            for index in 0..footprint(old.bits) {
                if start.plus(index).0.wrapping_sub(address.0) >= footprint(bits) {
                    self.insert(start.plus(index), byte_of(old, index));
                }
            }
        }
    }

    fn insert(&mut self, address: Address, value: Tracked) {
        self.footprints |= footprint(value.bits);
        self.values.insert(address, value);
    }

    pub fn overlaps(&self, address: Address, bits: u8) -> bool {
        let size = footprint(bits);
        if self.footprints & !size == 0 && address.0.is_multiple_of(size) {
            return self.values.contains_key(&address);
        }
        // No cell is smaller than this, and each is aligned.
        let step = if address.0.is_multiple_of(size) { self.footprints.isolate_lowest_one() } else { 1 };
        (0..size).step_by(step as usize).any(|index| self.covering(address.plus(index)).is_some())
    }

    /// The cell that holds a byte, and where it starts.
    fn covering(&self, byte: Address) -> Option<(Address, Tracked)> {
        [1, 2, 4, 8].into_iter().filter(|size| self.footprints & size != 0).find_map(|size| {
            let start = Address(byte.0 & !(size - 1));
            self.values.get(&start).filter(|value| footprint(value.bits) == size).map(|&value| (start, value))
        })
    }
}

fn byte_of(value: Tracked, index: u64) -> Tracked {
    Tracked::int(8, value.pattern >> (8 * index)).marked(value.marks & Marks::UNDEFINED)
}
