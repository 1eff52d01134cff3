//! What memory each instruction touches, and whether two accesses can meet.

mod access;
mod compare;
mod places;
mod timeline;

pub use access::{AccessKind, Accesses, MemoryAccess, Reach};
pub use compare::Overlap;
pub use places::{Place, Places};
pub use timeline::{Mark, Timeline};
