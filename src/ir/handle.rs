//! Typed indices, and the dense tables that they index.

use indexmap::{Equivalent, IndexSet};
use rustc_hash::FxBuildHasher;
use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A small index into one kind of table.
pub trait Handle: Copy + Eq {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares a [`Handle`]. An `Option` of one is no larger than the handle.
macro_rules! handle {
    ($(#[$doc:meta])* $vis:vis $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name(std::num::NonZeroU32);

        impl $crate::ir::Handle for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(f, "{}({})", stringify!($name), $crate::ir::Handle::index(*self))
            }
        }
    };
}
pub(crate) use handle;

/// Owns entities, and hands out a handle for each.
#[derive(Clone, Debug, PartialEq)]
pub struct Table<H, T> {
    items: Vec<T>,
    handle: PhantomData<H>,
}

impl<H, T> Default for Table<H, T> {
    fn default() -> Self {
        Self { items: Vec::new(), handle: PhantomData }
    }
}

impl<H: Handle, T> Table<H, T> {
    #[inline]
    pub fn push(&mut self, item: T) -> H {
        self.items.push(item);
        H::new(self.items.len() - 1)
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }

    pub fn reserve(&mut self, additional: usize) {
        self.items.reserve(additional);
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn handles(&self) -> impl DoubleEndedIterator<Item = H> + use<H, T> {
        (0..self.items.len()).map(H::new)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (H, &T)> {
        self.items.iter().enumerate().map(|(index, item)| (H::new(index), item))
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn items_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<H: Handle, T> Index<H> for Table<H, T> {
    type Output = T;

    #[inline]
    fn index(&self, handle: H) -> &T {
        &self.items[handle.index()]
    }
}

impl<H: Handle, T> IndexMut<H> for Table<H, T> {
    #[inline]
    fn index_mut(&mut self, handle: H) -> &mut T {
        &mut self.items[handle.index()]
    }
}

/// Extra facts about entities. It grows on writing, and gives a default for what was never written.
#[derive(Clone, Debug, PartialEq)]
pub struct SideTable<H, T> {
    items: Vec<T>,
    default: T,
    handle: PhantomData<H>,
}

impl<H: Handle, T: Clone> SideTable<H, T> {
    /// A table with room for `len` entities, all holding `default`.
    pub fn filled(len: usize, default: T) -> Self {
        Self { items: vec![default.clone(); len], default, handle: PhantomData }
    }

    /// Whether nothing has been written to a table that was made without room.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Reads like indexing, but keeps the table's address in a register across a loop that writes elsewhere.
    #[inline]
    pub fn reader(&self) -> impl Fn(H) -> T + Copy
    where
        T: Copy,
    {
        let (items, default) = (&self.items[..], self.default);
        move |handle| items.get(handle.index()).copied().unwrap_or(default)
    }

    pub fn map<U>(self, change: impl Fn(T) -> U) -> SideTable<H, U> {
        SideTable {
            default: change(self.default),
            items: self.items.into_iter().map(change).collect(),
            handle: PhantomData,
        }
    }

    #[cold]
    #[inline(never)]
    fn grow_to(&mut self, index: usize) -> &mut T {
        self.items.resize(index + index / 2 + 32, self.default.clone());
        &mut self.items[index]
    }
}

impl<H: Handle, T: Clone + Default> Default for SideTable<H, T> {
    fn default() -> Self {
        Self::filled(0, T::default())
    }
}

impl<H: Handle, T> Index<H> for SideTable<H, T> {
    type Output = T;

    #[inline]
    fn index(&self, handle: H) -> &T {
        self.items.get(handle.index()).unwrap_or_else(|| {
            // A branch is cheaper here than the conditional move that would be chosen.
            std::hint::cold_path();
            &self.default
        })
    }
}

impl<H: Handle, T: Clone> IndexMut<H> for SideTable<H, T> {
    #[inline]
    fn index_mut(&mut self, handle: H) -> &mut T {
        if handle.index() < self.items.len() { &mut self.items[handle.index()] } else { self.grow_to(handle.index()) }
    }
}

/// A table in which equal entities have one handle.
#[derive(Clone, Debug)]
pub struct Interner<H, T> {
    items: IndexSet<T, FxBuildHasher>,
    handle: PhantomData<H>,
}

impl<H, T> Default for Interner<H, T> {
    fn default() -> Self {
        Self { items: IndexSet::default(), handle: PhantomData }
    }
}

impl<H: Handle, T: Hash + Eq> Interner<H, T> {
    pub fn intern(&mut self, item: T) -> H {
        H::new(self.items.insert_full(item).0)
    }

    pub fn find<K: Hash + Equivalent<T> + ?Sized>(&self, key: &K) -> Option<H> {
        self.items.get_index_of(key).map(H::new)
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.items.iter()
    }

    /// Like [`Self::intern`], but builds the entity only when it is new.
    pub fn intern_ref<'k, K: Hash + Equivalent<T> + ?Sized>(&mut self, key: &'k K) -> H
    where
        T: From<&'k K>,
    {
        self.find(key).unwrap_or_else(|| self.intern(key.into()))
    }
}

impl<H: Handle, T> Index<H> for Interner<H, T> {
    type Output = T;

    #[inline]
    fn index(&self, handle: H) -> &T {
        &self.items[handle.index()]
    }
}
