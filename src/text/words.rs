//! The words that reading and printing share.

use crate::ir::{BaseType, BranchHint, Flags, LoopHint, Modes};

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

/// Such as `ssbo` or `shared|global`.
pub fn modes_text(modes: Modes) -> String {
    modes.iter_names().map(|(name, _)| name.to_ascii_lowercase()).collect::<Vec<_>>().join("|")
}

/// The mode of today's name, or of an earlier one.
pub fn mode_named(word: &str) -> Option<Modes> {
    let word = match word {
        "shader_storage" => "ssbo",
        "local" | "function" => "function_temp",
        "private" => "shader_temp",
        _ => word,
    };
    let is_lower_case = !word.bytes().any(|byte| byte.is_ascii_uppercase());
    Modes::all().iter_names().find(|(name, _)| is_lower_case && name.eq_ignore_ascii_case(word)).map(|(_, mode)| mode)
}
