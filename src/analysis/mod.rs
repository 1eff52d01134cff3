//! Facts about a function that several passes share.

mod cache;

pub use cache::Analyses;
