//! What a logger or a mail program puts before every line, such as `MESA: info: `, a time stamp or `> `.

/// A prefix, learnt from a dump's first line. Its numbers and spacing may differ from line to line.
#[derive(Default)]
pub struct Prefix(String);

impl Prefix {
    pub fn new(sample: &str) -> Self {
        let mut pattern = String::new();
        for c in sample.chars().filter(|&c| c != '\u{feff}') {
            if !(c.is_ascii_digit() && pattern.ends_with('0')) {
                pattern.push(if c.is_ascii_digit() { '0' } else { c });
            }
        }
        pattern.retain(|c| !c.is_ascii_whitespace());
        Self(pattern)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The rest of a line that has the prefix.
    pub fn strip<'a>(&self, line: &'a str) -> Option<&'a str> {
        self.0.chars().try_fold(line, |rest, wanted| {
            let rest = rest.trim_ascii_start();
            match wanted {
                '0' => Some(
                    rest.strip_prefix(|c: char| c.is_ascii_digit())?.trim_start_matches(|c: char| c.is_ascii_digit()),
                ),
                _ => rest.strip_prefix(wanted),
            }
        })
    }
}
