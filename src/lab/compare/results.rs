//! Compares results that are already on disk, whichever optimizer made them.

use super::diff::{self, Texts};
use super::{Comparison, Row};
use crate::analysis::Measures;
use crate::ir::Target;
use crate::pipeline::batch::{self, Failure, Found, Input, Record};
use crate::text::{Dump, LogError};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::Path;

/// How many files' texts are held at once.
const FILES_AT_ONCE: usize = 64;

/// Pairs the files of two folders by their paths, or takes two files as a pair. A file's shaders pair up in order.
/// A pair that cannot be read is told to `report`, and left out.
pub fn compare_results(
    paths: [&Path; 2],
    target: &Target,
    keeps_diffs: bool,
    mut report: impl FnMut(Failure),
) -> Result<Comparison, Failure> {
    let [baseline, candidate] = paths.map(|path| batch::discover(&[path.into()], None));
    let mut partners: BTreeMap<_, _> = baseline?.into_iter().map(|input| (input.relative.clone(), input)).collect();
    let (mut comparison, mut pairs) = (Comparison::default(), Vec::new());
    let are_files = !paths.iter().any(|path| path.is_dir());
    for after in candidate? {
        match if are_files { partners.pop_first().map(|(_, only)| only) } else { partners.remove(&after.relative) } {
            Some(before) => pairs.push([before, after]),
            None => comparison.gained.push(after.relative.display().to_string()),
        }
    }
    if pairs.is_empty() {
        return Err(Failure::other(paths[1], format!("no file here has a namesake in {}", paths[0].display())));
    }
    comparison.lost = partners.keys().map(|path| path.display().to_string()).collect();
    for chunk in pairs.chunks(FILES_AT_ONCE) {
        for outcome in chunk.par_iter().map(|pair| compare_files(pair, target, keeps_diffs)).collect::<Vec<_>>() {
            match outcome {
                Ok(rows) => rows.into_iter().for_each(|(row, texts)| comparison.push(row, texts)),
                Err(failure) => report(failure),
            }
        }
    }
    Ok(comparison)
}

fn compare_files(
    [baseline, candidate]: &[Input; 2],
    target: &Target,
    keeps_diffs: bool,
) -> Result<Vec<(Row, Option<Texts>)>, Failure> {
    let open = |input: &Input| input.dumps().map_err(|error| Failure::new(&input.path, error));
    let read = |input: &Input, dump: Result<Dump, LogError>| {
        let dump = dump.map_err(|error| Failure::new(&input.path, error))?;
        Ok::<_, Failure>((dump.read().map_err(|error| Failure::new(&input.path, error))?, dump.first_line))
    };
    let (mut befores, mut afters, mut rows) = (open(baseline)?, open(candidate)?, Vec::new());
    loop {
        let ((before, _), (after, line)) = match (befores.next(), afters.next()) {
            (Some(before), Some(after)) => (read(baseline, before)?, read(candidate, after)?),
            (None, None) => return Ok(rows),
            _ => {
                let message = format!("{} holds another number of shaders", baseline.path.display());
                return Err(Failure::other(&candidate.path, message));
            }
        };
        let found = Found { input: candidate, index: rows.len(), line };
        let record = Record::new(found, 0.0, Measures::of(&before, target), Measures::of(&after, target));
        let record = Record { file: candidate.relative.display().to_string(), ..record };
        let texts = keeps_diffs.then(|| diff::texts(&record, &before, &after)).flatten();
        rows.push((Row { record, applied: BTreeMap::new() }, texts));
    }
}
