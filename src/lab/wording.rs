//! Small pieces of text that the reports share.

use std::fmt::Display;

/// `1 shader`, `2 shaders`.
pub fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!("{count} {noun}{}", if count == N::from(1) { "" } else { "s" })
}

/// A user's name or path, without anything that could end a line or steer a terminal.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A string of the DOT language, in which `\n` alone keeps a meaning.
pub fn dot_string(text: &str) -> String {
    let escaped = |line: &str| one_line(&line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"));
    format!("\"{}\"", text.split('\n').map(escaped).collect::<Vec<_>>().join("\\n"))
}
