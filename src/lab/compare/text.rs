//! The report as text for a commit message.

use super::{Change, Measure, Report, RuleUse, ShaderChange, Summary, Verdict};
use crate::lab::wording::{counted, one_line};
use std::fmt;

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} -> {}", self.before, self.after)?;
        match self.percent() {
            Some(percent) if self.is_any() && percent.abs() < 0.005 => write!(f, " (<.01%)"),
            Some(percent) => write!(f, " ({percent:.2}%)"),
            None => Ok(()),
        }
    }
}

impl Report {
    /// Each list has `top` entries at most.
    pub fn text(&self, top: usize) -> String {
        let mut parts: Vec<_> = self.measures.iter().map(|(&measure, summary)| summary.text(measure)).collect();
        let cost = |shader: &ShaderChange| shader.changes[&Measure::Cost];
        let line = |shader: &ShaderChange| format!("{}: {}", shader.name, cost(shader));
        let helped = self.affected.iter().filter(|shader| cost(shader).value() < 0.0);
        let hurt = self.affected.iter().rev().filter(|shader| cost(shader).value() > 0.0);
        let rules = self.new_rules.iter().map(|RuleUse { name, applications, shaders }| {
            format!("{name}: applied {} in {}", counted(*applications, "time"), counted(*shaders, "shader"))
        });
        let lists = [
            ("most helped in cost", helped.map(line).collect()),
            ("most HURT in cost", hurt.map(line).collect()),
            ("new rules", rules.collect()),
            ("lost", self.lost.clone()),
            ("gained", self.gained.clone()),
        ];
        for (title, lines) in lists.iter().filter(|(_, lines)| top > 0 && !lines.is_empty()) {
            let shown: String = lines.iter().take(top).map(|line| format!("  {}\n", one_line(line))).collect();
            let rest = if lines.len() > top { format!("  and {} more\n", lines.len() - top) } else { String::new() };
            parts.push(format!("{title}:\n{shown}{rest}"));
        }
        let (shared, lost, gained) = (self.shaders, self.lost.len(), self.gained.len());
        parts.push(format!("shared programs: {shared}\nLOST:   {lost}\nGAINED: {gained}\n"));
        parts.join("\n")
    }
}

impl Summary {
    fn text(&self, measure: Measure) -> String {
        let name = measure.name();
        let mut lines = vec![
            format!("total {name} in shared programs: {}", self.total),
            format!("{name} in affected programs: {}", self.affected),
            format!("helped: {}", self.helped.count),
            format!("HURT: {}", self.hurt.count),
        ];
        for (title, moved) in [("helped", &self.helped), ("HURT", &self.hurt)] {
            lines.extend(moved.absolute.map(|spread| {
                let (min, max, mean, median) = (spread.min, spread.max, spread.mean, spread.median);
                format!("{title} stats (abs) min: {min} max: {max} x̄: {mean:.2} x̃: {median}")
            }));
            lines.extend(moved.percent.map(|spread| {
                let (min, max, mean, median) = (spread.min, spread.max, spread.mean, spread.median);
                format!("{title} stats (rel) min: {min:.2}% max: {max:.2}% x̄: {mean:.2}% x̃: {median:.2}%")
            }));
        }
        for (what, interval, unit) in [("value", self.value_interval, ""), ("%-change", self.percent_interval, "%")] {
            lines.extend(interval.map(|interval| {
                let (low, high) = (interval.low, interval.high);
                format!("95% mean confidence interval for {name} {what}: {low:.2}{unit} {high:.2}{unit}")
            }));
        }
        lines.extend((self.verdict != Verdict::Unchanged).then(|| self.verdict.sentence(measure)));
        lines.join("\n") + "\n"
    }
}

impl Verdict {
    pub fn sentence(self, measure: Measure) -> String {
        let subject = ["Cost is", "Instructions are", "Pressure is", "Loops are"][measure as usize];
        let doubt = match self {
            Self::Unchanged => return format!("{subject} unchanged."),
            Self::Helped => return format!("{subject} helped."),
            Self::Hurt => return format!("{subject} HURT."),
            Self::TooFewAffected => "only one program is affected",
            Self::ValueIncludesZero => "value mean confidence interval includes 0",
            Self::PercentIncludesZero => "%-change mean confidence interval includes 0",
            Self::IntervalsDisagree => "the value and %-change mean confidence intervals disagree",
        };
        format!("Inconclusive result ({doubt}).")
    }
}
