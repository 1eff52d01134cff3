//! Experiments on rules, pipelines and corpora.

pub mod analyze;
