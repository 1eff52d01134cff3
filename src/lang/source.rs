//! Rule files, and places in them.

use super::{Errors, Problem};
use crate::ir::{Table, handle};
use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Forty times the size of all of Mesa's rules, imported.
const MAX_FILE_BYTES: u64 = 16 << 20;

handle!(
    /// One of a library's [`Sources`].
    pub SourceId
);

pub type Sources = Table<SourceId, Source>;

/// The text of a rule file.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// The path that messages show. Its stem names the group of rules that stand outside any.
    pub path: String,
    pub text: Cow<'static, str>,
}

/// The rule files under some paths, each once, and with the cause if it cannot be reached.
fn search(paths: &[PathBuf]) -> Vec<(PathBuf, Option<String>)> {
    let (mut found, mut seen) = (Vec::new(), Vec::new());
    for root in paths {
        let entries = walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        let is_rules = |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rules"));
        let mut is_empty = true;
        for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path())) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) if entry.depth() > 0 && !is_rules(entry.path()) => continue,
                Err(error) if error.depth() > 0 && error.path().is_some_and(is_hidden) => continue,
                Ok(entry) => {
                    let identity = fs::canonicalize(entry.path()).unwrap_or_else(|_| entry.path().into());
                    if !seen.contains(&identity) {
                        seen.push(identity);
                        found.push((entry.into_path(), None));
                    }
                }
                Err(error) => {
                    let cause = error.io_error().map_or_else(|| error.to_string(), io::Error::to_string);
                    found.push((error.path().unwrap_or(root).to_owned(), Some(cause)));
                }
            }
            is_empty = false;
        }
        if is_empty {
            found.push((root.clone(), Some("the folder has no `*.rules` file".into())));
        }
    }
    found
}

/// Editors and file managers keep their own files under names that start with a dot.
fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

impl Source {
    pub fn new(path: impl Into<String>, text: impl Into<Cow<'static, str>>) -> Self {
        Self { path: path.into(), text: text.into() }
    }

    /// The files of `rules/`, as they were when this library was built.
    pub fn builtin() -> Vec<Self> {
        let files: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/builtin_rules.rs"));
        files.iter().map(|&(path, text)| Self::new(path, text)).collect()
    }

    /// Reads files, and the `*.rules` files under folders in name order. A file that is named twice counts once.
    pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Self>, Errors> {
        let (mut sources, mut problems) = (Vec::new(), Vec::new());
        for (path, failure) in search(paths) {
            match failure.map_or_else(|| read_text(&path).map_err(|error| error.to_string()), Err) {
                Ok(text) => sources.push(Self::new(path.display().to_string(), text)),
                Err(cause) => problems.push(Problem::unplaced(format!("cannot read {}: {cause}", path.display()))),
            }
        }
        if problems.is_empty() { Ok(sources) } else { Err(Errors::new(Sources::default(), problems)) }
    }

    /// The files that [`Self::read_all`] reads.
    pub fn files(paths: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
        search(paths).into_iter().map(|(path, _)| path)
    }

    pub(super) fn stem(&self) -> &str {
        Path::new(&self.path).file_stem().and_then(|stem| stem.to_str()).unwrap_or("rules")
    }

    /// The number, from 1, of the line that holds a byte.
    pub fn line_of(&self, offset: usize) -> usize {
        memchr::memchr_iter(b'\n', &self.text.as_bytes()[..offset]).count() + 1
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("a rule file can hold {} MB at most", MAX_FILE_BYTES >> 20)));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A stretch of one source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub source: SourceId,
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(source: SourceId, range: Range<usize>) -> Self {
        Self { source, start: range.start as u32, end: range.end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}
