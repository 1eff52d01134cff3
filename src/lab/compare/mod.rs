//! Compares two configurations, or two sets of results, over a corpus.
//!
//! Every source gives a [`Comparison`], a row for each shader, and every form of the [`Report`] is made from that
//! alone. So rows that were written on many machines merge into the report that one machine would give.
//!
//! ```
//! use ruleopt::lab::compare::{Contest, Report};
//! use ruleopt::pipeline::{Optimizer, batch};
//!
//! let library = ruleopt::lang::Library::builtin();
//! let (baseline, candidate) = (Optimizer::new(&library, "none")?, Optimizer::new(&library, "default")?);
//! let inputs = batch::discover(&["examples/shaders".into()], None)?;
//! let comparison = Contest { baseline: &baseline, candidate: &candidate, keeps_diffs: false }.run(&inputs, |_| {});
//! assert!(Report::new(&comparison).text(10).contains("Cost is helped."));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod contest;
mod diff;
mod html;
mod lines;
mod report;
mod results;
mod statistics;
mod text;

pub use contest::Contest;
pub use diff::Diffs;
pub use lines::{json_lines, merge};
pub use report::{Change, Measure, Moved, Report, RuleUse, ShaderChange, Summary, Verdict};
pub use results::compare_results;
pub use statistics::{Interval, Spread};

use crate::pipeline::batch::Record;
use diff::Texts;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// One shader. `before` is the baseline's result, and `after` the candidate's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    #[serde(flatten)]
    pub record: Record,
    /// How often each rule that the baseline lacks was applied.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub applied: BTreeMap<String, u64>,
}

#[derive(Debug, Default)]
pub struct Comparison {
    pub rows: Vec<Row>,
    /// The files that only the baseline has a result for, and those that only the candidate has.
    pub lost: Vec<String>,
    pub gained: Vec<String>,
    pub diffs: Diffs,
}

impl Comparison {
    /// Adds a shader, with its two texts if a diff is wanted.
    fn push(&mut self, row: Row, texts: Option<Texts>) {
        if let Some(texts) = texts {
            self.diffs.offer(&row.record, texts);
        }
        self.rows.push(row);
    }
}
