//! Undoes what terminals and mail programs do to text.

use std::borrow::Cow;

const ESCAPE: char = '\x1b';
const NO_BREAK_SPACE: char = '\u{a0}';

/// The text without colour codes, and with ordinary spaces for those that do not break.
pub fn plain(text: &str) -> Cow<'_, str> {
    let lead_byte = NO_BREAK_SPACE.encode_utf8(&mut [0; 4]).as_bytes()[0];
    if memchr::memchr2(ESCAPE as u8, lead_byte, text.as_bytes()).is_none() {
        return text.into();
    }
    let mut pieces = text.split(ESCAPE);
    let first = pieces.next();
    let without_codes: String = first.into_iter().chain(pieces.map(after_code)).collect();
    without_codes.replace(NO_BREAK_SPACE, " ").into()
}

/// What follows a code such as `[1;31m`.
fn after_code(piece: &str) -> &str {
    let parameters =
        piece.strip_prefix('[').map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';'));
    parameters.and_then(|rest| rest.strip_prefix(['m', 'K'])).unwrap_or(piece)
}
