//! Rows as JSON Lines, in the form of `--stats`.

use super::{Comparison, Row};
use crate::pipeline::batch::Failure;
use rustc_hash::FxHashSet;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::PathBuf;

pub fn json_lines(comparison: &Comparison) -> String {
    comparison.rows.iter().map(|row| serde_json::to_string(row).unwrap_or_default() + "\n").collect()
}

/// Reads the rows of some files, or of standard input for `-`. No shader may come twice.
pub fn merge(paths: &[PathBuf]) -> Result<Comparison, Failure> {
    let (mut comparison, mut seen) = (Comparison::default(), FxHashSet::default());
    for path in paths {
        let source: Box<dyn Read> = match path == "-" {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(path).map_err(|error| Failure::other(path, format!("cannot read: {error}")))?),
        };
        for row in serde_json::Deserializer::from_reader(BufReader::new(source)).into_iter::<Row>() {
            let row = row.map_err(|error| Failure::other(path, format!("not the lines of `--stats`: {error}")))?;
            if !seen.insert((row.record.file.clone(), row.record.line)) {
                return Err(Failure::other(path, format!("{} comes twice; do two shards overlap?", row.record.file)));
            }
            comparison.rows.push(row);
        }
    }
    Ok(comparison)
}
