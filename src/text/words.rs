//! The words that reading and printing share.

use crate::ir::{BaseType, BranchHint, Flags, LoopHint, Modes};
use std::sync::LazyLock;

pub const BRANCH_HINTS: [(BranchHint, &str); 3] = [
    (BranchHint::Flatten, "flatten"),
    (BranchHint::DontFlatten, "don't flatten"),
    (BranchHint::DivergentAlwaysTaken, "divergent always taken"),
];

pub const LOOP_HINTS: [(LoopHint, &str); 2] = [(LoopHint::Unroll, "unroll"), (LoopHint::DontUnroll, "don't unroll")];

pub const BASE_TYPES: [(BaseType, &str); 4] =
    [(BaseType::Float, "float"), (BaseType::Int, "int"), (BaseType::Uint, "uint"), (BaseType::Bool, "bool")];

/// From the strictest down. Forbidding contraction or reassociation forbids other transformations too.
pub const EXACTNESS: [(Flags, &str); 4] = [
    (Flags::EXACT, "exact"),
    (Flags::NO_CONTRACT.union(Flags::NO_TRANSFORM), "no-contract"),
    (Flags::NO_REASSOC.union(Flags::NO_TRANSFORM), "no-reassoc"),
    (Flags::NO_TRANSFORM, "no-transform"),
];

pub const PRESERVED: [(Flags, &str); 3] =
    [(Flags::PRESERVE_SIGNED_ZERO, "sz"), (Flags::PRESERVE_INF, "inf"), (Flags::PRESERVE_NAN, "nan")];

pub const PRECISIONS: [&str; 3] = ["highp", "mediump", "lowp"];

pub fn word_for<T: PartialEq>(table: &[(T, &'static str)], item: T) -> Option<&'static str> {
    table.iter().find(|entry| entry.0 == item).map(|entry| entry.1)
}

pub fn meaning_of<T: Copy>(table: &[(T, &str)], word: &str) -> Option<T> {
    table.iter().find(|entry| entry.1 == word).map(|entry| entry.0)
}

/// Each mode under today's name, and then under earlier ones.
static MODES: LazyLock<Vec<(Modes, String)>> = LazyLock::new(|| {
    let earlier = [
        ("shader_storage", Modes::SSBO),
        ("local", Modes::FUNCTION_TEMP),
        ("function", Modes::FUNCTION_TEMP),
        ("private", Modes::SHADER_TEMP),
    ];
    Modes::all().iter_names().chain(earlier).map(|(name, mode)| (mode, name.to_ascii_lowercase())).collect()
});

/// The name of each mode of a set.
#[inline]
pub fn mode_names(modes: Modes) -> impl Iterator<Item = &'static str> {
    let bits = std::iter::successors(Some(modes.bits()), |bits| Some(bits & bits.wrapping_sub(1)));
    bits.take_while(|&bits| bits != 0).map(|bits| &*MODES[bits.trailing_zeros() as usize].1)
}

pub fn mode_named(word: &str) -> Option<Modes> {
    MODES.iter().find(|(_, name)| name == word).map(|&(mode, _)| mode)
}
