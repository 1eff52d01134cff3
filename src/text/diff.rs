//! Diffs two printings of a shader.

use similar::TextDiff;

/// A unified diff, or nothing if the texts are equal.
pub fn diff(before: &str, after: &str, before_name: &str, after_name: &str) -> String {
    TextDiff::from_lines(before, after).unified_diff().header(before_name, after_name).to_string()
}
