//! The language of rules, pipelines and targets.
