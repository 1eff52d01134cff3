//! Sums a comparison up, by the conventions of Mesa's shader-db.

use super::{Comparison, Interval, Spread};
use crate::pipeline::batch::Record;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Cost,
    Instructions,
    Pressure,
    Loops,
}

impl Measure {
    pub const ALL: [Self; 4] = [Self::Cost, Self::Instructions, Self::Pressure, Self::Loops];

    pub fn name(self) -> &'static str {
        ["cost", "instructions", "pressure", "loops"][self as usize]
    }

    pub fn of(self, record: &Record) -> Change {
        let (before, after) = match self {
            Self::Cost => (record.cost_before, record.cost_after),
            Self::Instructions => (record.instructions_before, record.instructions_after),
            Self::Pressure => (record.pressure_before, record.pressure_after),
            Self::Loops => (record.loops_before, record.loops_after),
        };
        Change { before, after }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Change {
    pub before: u64,
    pub after: u64,
}

impl Change {
    pub fn is_any(self) -> bool {
        self.before != self.after
    }

    pub fn value(self) -> f64 {
        self.after as f64 - self.before as f64
    }

    /// A rise from zero has no percentage.
    pub fn percent(self) -> Option<f64> {
        if self.is_any() { (self.before > 0).then(|| 100.0 * self.value() / self.before as f64) } else { Some(0.0) }
    }

    /// For sorting: the percentage, with a rise from zero as the worst.
    pub fn rank(self) -> f64 {
        self.percent().unwrap_or(f64::MAX)
    }

    fn sum(changes: &[Self]) -> Self {
        let add = |sum: Self, next: &Self| Self {
            before: sum.before.saturating_add(next.before),
            after: sum.after.saturating_add(next.after),
        };
        changes.iter().fold(Self::default(), add)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Unchanged,
    TooFewAffected,
    ValueIncludesZero,
    PercentIncludesZero,
    IntervalsDisagree,
    Helped,
    Hurt,
}

/// The shaders that one measure moved the same way for, and by how much.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Moved {
    pub count: usize,
    pub absolute: Option<Spread>,
    pub percent: Option<Spread>,
}

impl Moved {
    fn new(changes: impl Iterator<Item = Change> + Clone) -> Self {
        Self {
            count: changes.clone().count(),
            absolute: Spread::of(changes.clone().map(|change| change.value().abs()).collect()),
            percent: Spread::of(changes.filter_map(Change::percent).map(f64::abs).collect()),
        }
    }
}

/// What happened to one measure. The intervals are of the mean change in the affected shaders.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    pub total: Change,
    pub affected: Change,
    pub helped: Moved,
    pub hurt: Moved,
    pub value_interval: Option<Interval>,
    pub percent_interval: Option<Interval>,
    pub verdict: Verdict,
}

impl Summary {
    pub fn new(changes: &[Change]) -> Self {
        let affected: Vec<_> = changes.iter().copied().filter(|change| change.is_any()).collect();
        let value_interval = Interval::of_mean(&affected.iter().map(|change| change.value()).collect::<Vec<_>>());
        let percent_interval =
            Interval::of_mean(&affected.iter().filter_map(|change| change.percent()).collect::<Vec<_>>());
        let verdict = match (value_interval, percent_interval) {
            _ if affected.is_empty() => Verdict::Unchanged,
            (None, _) => Verdict::TooFewAffected,
            (Some(value), _) if value.includes_zero() => Verdict::ValueIncludesZero,
            (_, Some(percent)) if percent.includes_zero() => Verdict::PercentIncludesZero,
            (Some(value), Some(percent)) if (value.low < 0.0) != (percent.low < 0.0) => Verdict::IntervalsDisagree,
            (Some(value), _) if value.low < 0.0 => Verdict::Helped,
            _ => Verdict::Hurt,
        };
        Self {
            total: Change::sum(changes),
            affected: Change::sum(&affected),
            helped: Moved::new(affected.iter().copied().filter(|change| change.after < change.before)),
            hurt: Moved::new(affected.iter().copied().filter(|change| change.after > change.before)),
            value_interval,
            percent_interval,
            verdict,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ShaderChange {
    /// The file and, if it holds several shaders, the line.
    pub name: String,
    #[serde(flatten)]
    pub changes: BTreeMap<Measure, Change>,
    #[serde(skip)]
    pub(super) place: (String, usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct RuleUse {
    pub name: String,
    pub applications: u64,
    pub shaders: usize,
}

/// Its JSON form is that of `--json`. It does not depend on the order of the rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    pub shaders: usize,
    pub measures: BTreeMap<Measure, Summary>,
    /// The applied rules that the baseline lacks, the most applied first.
    pub new_rules: Vec<RuleUse>,
    /// The shaders of which any measure changed, from the most helped in cost to the most hurt.
    pub affected: Vec<ShaderChange>,
    pub lost: Vec<String>,
    pub gained: Vec<String>,
}

impl Report {
    pub fn new(comparison: &Comparison) -> Self {
        let mut records: Vec<_> = comparison.rows.iter().map(|row| &row.record).collect();
        records.sort_by_key(|record| (&record.file, record.line));
        let summary =
            |measure: Measure| Summary::new(&records.iter().map(|record| measure.of(record)).collect::<Vec<_>>());

        let mut affected = Vec::new();
        for file in records.chunk_by(|a, b| a.file == b.file) {
            affected.extend(file.iter().map(|record| ShaderChange {
                name: if file.len() > 1 { format!("{}:{}", record.file, record.line) } else { record.file.clone() },
                changes: Measure::ALL.into_iter().map(|measure| (measure, measure.of(record))).collect(),
                place: (record.file.clone(), record.line),
            }));
        }
        affected.retain(|shader| shader.changes.values().any(|change| change.is_any()));
        affected.sort_by(|a, b| a.changes[&Measure::Cost].rank().total_cmp(&b.changes[&Measure::Cost].rank()));

        let mut by_name = BTreeMap::new();
        for (rule, &count) in comparison.rows.iter().flat_map(|row| &row.applied) {
            let total = by_name.entry(rule).or_insert_with(|| RuleUse { name: rule.clone(), ..RuleUse::default() });
            total.applications = total.applications.saturating_add(count);
            total.shaders += 1;
        }
        let mut new_rules: Vec<_> = by_name.into_values().collect();
        new_rules.sort_by_key(|rule| Reverse(rule.applications));
        Self {
            shaders: records.len(),
            measures: Measure::ALL.into_iter().map(|measure| (measure, summary(measure))).collect(),
            new_rules,
            affected,
            lost: comparison.lost.clone(),
            gained: comparison.gained.clone(),
        }
    }
}
