//! Experiments on rules, pipelines and corpora.

pub mod analyze;
pub mod compare;
pub mod explain;
pub mod mesa;
pub mod search;
pub mod watch;
pub mod wording;
