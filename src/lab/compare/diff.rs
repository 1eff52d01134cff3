//! Side-by-side diffs of the shaders that changed most.

use super::Measure;
use crate::ir::Shader;
use crate::pipeline::batch::Record;
use crate::text;
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use similar::{Algorithm, DiffTag};

/// These keep a page to a few megabytes, which a browser opens at once.
const MAX_DIFFS_EACH_WAY: usize = 30;
const MAX_ROWS: usize = 400;
/// Diffing can take time in the square of the length.
const MAX_INSTRUCTIONS: u64 = 10_000;
const CONTEXT_LINES: usize = 3;

/// A shader as the baseline and the candidate leave it.
pub(super) type Texts = [String; 2];

/// The texts to diff, unless no measure changed or the shader is too long.
pub(super) fn texts(record: &Record, before: &Shader, after: &Shader) -> Option<Texts> {
    let is_affected = Measure::ALL.iter().any(|measure| measure.of(record).is_any());
    let is_short = record.instructions_before.max(record.instructions_after) <= MAX_INSTRUCTIONS;
    (is_affected && is_short).then(|| [before, after].map(text::print))
}

/// Holds the texts of the shaders that are most helped and most hurt in cost.
#[derive(Debug, Default)]
pub struct Diffs {
    /// From the most helped to the most hurt.
    kept: Vec<Kept>,
}

#[derive(Debug)]
struct Kept {
    rank: f64,
    place: (String, usize),
    texts: Texts,
}

#[derive(Debug, Serialize)]
pub(super) struct Diff<'a> {
    rows: Vec<DiffRow<'a>>,
    omitted: usize,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum DiffRow<'a> {
    Same { before: &'a str, after: &'a str },
    Changed { before: &'a str, after: &'a str },
    Gap,
}

impl Diffs {
    pub(super) fn offer(&mut self, record: &Record, texts: Texts) {
        let rank = Measure::Cost.of(record).rank();
        let position = self.kept.partition_point(|kept| kept.rank <= rank);
        self.kept.insert(position, Kept { rank, place: (record.file.clone(), record.line), texts });
        if self.kept.len() > 2 * MAX_DIFFS_EACH_WAY {
            self.kept.remove(MAX_DIFFS_EACH_WAY);
        }
    }

    /// Each diff, by the file and line of its shader.
    pub(super) fn side_by_side(&self) -> FxHashMap<&(String, usize), Diff<'_>> {
        self.kept.par_iter().map(|kept| (&kept.place, side_by_side(&kept.texts))).collect()
    }
}

fn side_by_side(texts: &Texts) -> Diff<'_> {
    let [before, after] = texts.each_ref().map(|text| {
        let lines = text.lines().map(|line| line.trim());
        lines.filter(|line| !line.starts_with("//")).collect::<Vec<_>>()
    });
    let mut distinct = IndexSet::new();
    let [old_keys, new_keys] = [&before, &after]
        .map(|lines| lines.iter().map(|line| distinct.insert_full(without_numbering(line)).0).collect::<Vec<_>>());
    let operations = similar::capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys);
    let mut rows = Vec::new();
    for hunk in similar::group_diff_ops(operations, CONTEXT_LINES) {
        rows.extend((!rows.is_empty()).then_some(DiffRow::Gap));
        for (tag, old, new) in hunk.iter().map(|operation| operation.as_tag_tuple()) {
            let (old, new) = (&before[old], &after[new]);
            rows.extend((0..old.len().max(new.len())).map(|index| {
                let [before, after] = [old, new].map(|lines| lines.get(index).copied().unwrap_or_default());
                if tag == DiffTag::Equal { DiffRow::Same { before, after } } else { DiffRow::Changed { before, after } }
            }));
        }
    }
    let omitted = rows.len().saturating_sub(MAX_ROWS);
    rows.truncate(MAX_ROWS);
    Diff { rows, omitted }
}

/// One instruction more or less renumbers and realigns all that follow, so lines are compared without either.
fn without_numbering(line: &str) -> String {
    let (mut key, mut previous, mut in_number) = (String::with_capacity(line.len()), ' ', false);
    for letter in line.chars() {
        in_number = letter == '%' || letter == 'b' && previous == ' ' || in_number && letter.is_ascii_digit();
        if letter != ' ' && !(in_number && letter.is_ascii_digit()) {
            key.push(letter);
        }
        previous = letter;
    }
    key
}
