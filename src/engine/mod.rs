//! Applies rules: eagerly, or by saturating e-graphs.
