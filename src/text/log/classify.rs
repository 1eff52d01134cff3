//! Tells the lines of a dump from the other lines of a log, without reading them in full.

use crate::text::read::header_key;
use crate::text::read::scan::{Scanner, is_word_byte};
use memchr::memmem::Finder;
use std::sync::LazyLock;

/// No logger puts more before a line.
const LONGEST_PREFIX: usize = 160;

/// The header lines that change what code means, and so belong to a fragment that they precede.
const MEANINGFUL_KEYS: [&str; 3] = ["workgroup_size", "float_controls_execution_mode", "subgroup_size"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Empty, or a comment.
    Blank,
    /// Such as `inputs: 2`.
    Property {
        is_meaningful: bool,
    },
    Variable,
    Signature {
        is_main: bool,
    },
    Impl {
        is_main: bool,
    },
    /// An instruction, a label, or the start of an `if` or `loop`.
    Code,
    /// A jump or a closing brace, which other languages have too.
    Ending,
    Other,
}

pub fn kind(line: &str) -> Kind {
    let mut line = Scanner::new(line);
    if line.is_done() {
        return Kind::Blank;
    }
    line.skip_divergence();
    let whole = line;
    let opens = || whole.rest().contains('{');
    match line.word() {
        "decl_var" => Kind::Variable,
        "decl_function" | "decl_overload" => Kind::Signature { is_main: line.token() == "main" },
        "impl" if opens() => Kind::Impl { is_main: line.token() == "main" },
        "loop" if opens() => Kind::Code,
        "if" if opens() && line.is_at_operand() => Kind::Code,
        "block" if !line.word().is_empty() && line.eat(":") && line.is_done() => Kind::Code,
        "decl_reg" => Kind::Code,
        "intrinsic" if line.rest().contains('(') => Kind::Code,
        "call" if mentions_value(line.rest()) => Kind::Code,
        "break" | "continue" | "return" | "halt" if line.is_done() => Kind::Ending,
        "" if line.eat("}") => Kind::Ending,
        "" if line.eat("@") && !line.word().is_empty() && (line.is_done() || line.eat("(")) => Kind::Code,
        _ if whole.is_at_register() && line.rest().contains('=') => Kind::Code,
        _ if is_definition(whole) => Kind::Code,
        _ => header_key(whole)
            .map_or(Kind::Other, |key| Kind::Property { is_meaningful: MEANINGFUL_KEYS.contains(&key) }),
    }
}

/// Whether a line starts with a size and a value, in any syntax.
fn is_definition(mut line: Scanner) -> bool {
    let is_old = line.eat("vec");
    if !line.word().starts_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    if is_old {
        mentions_value(line.rest().split('=').next().unwrap_or_default()) && line.rest().contains('=')
    } else {
        line.is_at_value() && line.rest().contains('=')
    }
}

/// Whether a line has a name such as `%3` or `ssa_3` anywhere. One that has is never passed over as prose.
pub fn mentions_value(line: &str) -> bool {
    line.contains("ssa_") || line.as_bytes().array_windows().any(|&[sign, next]| sign == b'%' && is_word_byte(next))
}

/// Where `shader: MESA_SHADER_` starts in a line.
pub fn header_start(line: &str) -> Option<usize> {
    static STAGE: LazyLock<Finder> = LazyLock::new(|| Finder::new("MESA_SHADER_"));
    let before = line[..STAGE.find(line.as_bytes())?].trim_ascii_end().strip_suffix("shader:")?;
    (!before.ends_with('_') && !before.ends_with("next ")).then_some(before.len())
}

/// Where, after any prefix, a line that can open a dump without a header starts.
pub fn headless_start(line: &str) -> Option<(usize, Kind)> {
    let bytes = &line.as_bytes()[..line.len().min(LONGEST_PREFIX)];
    let follows_gap = |at: usize| at == 0 || b" \t>".contains(&bytes[at - 1]) && !b" \t".contains(&bytes[at]);
    for start in (0..bytes.len()).filter(|&at| follows_gap(at)) {
        match kind(&line[start..]) {
            Kind::Blank => return None,
            Kind::Other | Kind::Ending | Kind::Property { is_meaningful: false } => {}
            kind => return Some((start, kind)),
        }
    }
    // A mistyped first instruction must be reported, not skipped.
    line.split_once('=').filter(|(result, _)| mentions_value(result)).map(|_| (0, Kind::Code))
}

/// How a line of a body changes the depth of nesting.
pub fn depth_change(line: &str) -> isize {
    let mut line = Scanner::new(line);
    let closes = line.eat("}");
    line.skip_divergence();
    let opens = matches!(line.word(), "if" | "loop" | "else" | "continue") && line.rest().contains('{');
    isize::from(opens) - isize::from(closes)
}
