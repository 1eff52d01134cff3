//! The report as one HTML page that loads nothing. Users' text reaches it only through the template's escaping.

use super::diff::Diff;
use super::{Change, Diffs, Measure, Report};
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;

#[derive(Serialize)]
struct Cell {
    text: String,
    rank: f64,
    trend: &'static str,
}

impl Cell {
    fn new(change: Change) -> Self {
        let trend = ["helped", "same", "hurt"][(change.after.cmp(&change.before) as i8 + 1) as usize];
        Self { text: change.to_string().replace("->", "→"), rank: change.rank().min(f32::MAX.into()), trend }
    }
}

#[derive(Serialize)]
struct Total {
    name: &'static str,
    total: Cell,
    affected: Cell,
    helped: usize,
    hurt: usize,
    interval: String,
    verdict: String,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    cells: Vec<Cell>,
    diff: Option<Diff<'a>>,
}

/// The change in each affected shader's cost as a bar, in a square of side 1.
#[derive(Serialize)]
struct Plot {
    top: String,
    bottom: String,
    zero: f64,
    width: f64,
    bars: Vec<Bar>,
}

#[derive(Serialize)]
struct Bar {
    entry: usize,
    x: f64,
    y: f64,
    height: f64,
}

impl Plot {
    fn new(report: &Report) -> Self {
        let costs = report.affected.iter().map(|shader| shader.changes[&Measure::Cost]).enumerate();
        let moved = costs.filter(|(_, cost)| cost.is_any());
        let percents: Vec<_> = moved.filter_map(|(entry, cost)| Some((entry, cost.percent()?))).collect();
        let (low, high) = percents.iter().fold((0.0, 0.0), |(low, high), (_, next)| (next.min(low), next.max(high)));
        let (range, width) = ((high - low).max(f64::MIN_POSITIVE), 1.0 / percents.len().max(1) as f64);
        let bars = percents.iter().enumerate().map(|(position, &(entry, percent))| Bar {
            entry,
            x: position as f64 * width,
            y: (high - percent.max(0.0)) / range,
            height: percent.abs() / range,
        });
        let label = |percent: f64| if percent == 0.0 { "0%".into() } else { format!("{percent:+.2}%") };
        Self { top: label(high), bottom: label(low), zero: high / range, width, bars: bars.collect() }
    }
}

impl Report {
    /// `title` says what was compared.
    pub fn html(&self, title: &str, diffs: &Diffs) -> String {
        let totals = self.measures.iter().map(|(&measure, summary)| Total {
            name: measure.name(),
            total: Cell::new(summary.total),
            affected: Cell::new(summary.affected),
            helped: summary.helped.count,
            hurt: summary.hurt.count,
            interval: summary.percent_interval.map_or(String::new(), |it| format!("{:.2}% to {:.2}%", it.low, it.high)),
            verdict: summary.verdict.sentence(measure),
        });
        let mut diffs = diffs.side_by_side();
        let entries = self.affected.iter().map(|shader| Entry {
            name: &shader.name,
            cells: shader.changes.values().copied().map(Cell::new).collect(),
            diff: diffs.remove(&shader.place),
        });
        let values = context! {
            title,
            shaders => self.shaders,
            totals => Serde(totals.collect::<Vec<_>>()),
            entries => Serde(entries.collect::<Vec<_>>()),
            plot => Serde(Plot::new(self)),
            rules => Serde(&self.new_rules),
            unpaired => Serde([("Lost", &self.lost), ("Gained", &self.gained)]),
        };
        // The template's name turns escaping on.
        let page = Environment::new().render_named_str("page.html", include_str!("page.html"), values);
        page.expect("the tests render the built-in template")
    }
}
