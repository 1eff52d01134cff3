//! Checks a `target` block.

use super::Problem;
use super::ast::{TargetLine, TargetSyntax};
use crate::ir::{Price, Target};

/// Keeps every sum of prices far from overflow.
const MAX_PRICE: u32 = 1_000_000;
const KEYS: [&str; 4] = ["per_lane", "whole", "without", "features"];

/// `earlier` holds the targets that this one can start from.
pub fn check(syntax: &TargetSyntax, earlier: &[Target], problems: &mut Vec<Problem>) -> Target {
    let mut target = Target::new(syntax.name.text);
    if let Some(base) = syntax.base {
        match earlier.iter().rfind(|other| other.name == base.text) {
            Some(other) => target.clone_from(other),
            None => problems.push(Problem::unknown(
                base.span,
                "target",
                base.text,
                earlier.iter().map(|other| &*other.name),
            )),
        }
        target.name = syntax.name.text.into();
    }
    for line in &syntax.lines {
        let price = match price(line) {
            Ok(price) => price,
            Err(problem) => {
                problems.push(problem);
                continue;
            }
        };
        for name in &line.names {
            match (name.text, price) {
                _ if line.key.text == "features" => _ = target.features.insert(name.text.into()),
                ("other_alu", Some(price)) => target.missing_alu = price,
                ("other", Some(price)) => target.unlisted = price,
                _ => match target.entry(name.text) {
                    Some(entry) => *entry = price,
                    None => problems.push(Problem::unknown(name.span, "opcode", name.text, Target::priced_names())),
                },
            }
        }
    }
    target
}

fn price(line: &TargetLine) -> Result<Option<Price>, Problem> {
    let key = line.key;
    let amount = || {
        let amount = line.price.and_then(|amount| u32::try_from(amount).ok()).filter(|&amount| amount <= MAX_PRICE);
        amount.ok_or_else(|| {
            Problem::new(key.span, format!("`{0}` takes a price from 0 to {MAX_PRICE}, as in `{0} 1: iadd;`", key.text))
        })
    };
    match key.text {
        "per_lane" => Ok(Some(Price::PerLane(amount()?))),
        "whole" => Ok(Some(Price::Whole(amount()?))),
        "without" | "features" if line.price.is_none() => Ok(None),
        "without" | "features" => Err(Problem::new(key.span, format!("`{}` takes no price", key.text))),
        _ => Err(Problem::unknown(key.span, "kind of line", key.text, KEYS)
            .note(format!("a line starts with one of: {}", KEYS.join(", ")))),
    }
}
