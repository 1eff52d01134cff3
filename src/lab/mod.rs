//! Experiments on rules, pipelines and corpora.
