//! Turns the paths of a command line into a list of files.

use super::Failure;
use crate::text::{Dumps, LogError};
use rustc_hash::FxHashSet;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;

/// Large enough that system calls cost little, and small enough to stay in the cache.
const READ_BUFFER: usize = 64 << 10;

/// One file to read, or standard input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    /// `-` for standard input.
    pub path: PathBuf,
    /// Its path below the folder that it was found in, or else its name.
    pub relative: PathBuf,
}

impl Input {
    pub fn new(path: &Path) -> Self {
        let name = if path == "-" { "stdin.nir".as_ref() } else { path.file_name().unwrap_or(path.as_os_str()) };
        Self { path: path.into(), relative: name.into() }
    }

    /// Opens the file, and finds its shaders one by one.
    pub fn dumps(&self) -> Result<Dumps<BufReader<Box<dyn Read + Send>>>, LogError> {
        let source: Box<dyn Read + Send> =
            if self.path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(&self.path)?) };
        Ok(Dumps::new(BufReader::with_capacity(READ_BUFFER, source)))
    }
}

/// The files that `paths` name, with each folder's `*.nir` files in name order. A path that comes twice counts once.
///
/// A folder of results, `excluded`, is not searched where it lies inside another. A file that cannot be opened is
/// listed all the same, so that it fails in its turn and stops nothing.
pub fn discover(paths: &[PathBuf], excluded: Option<&Path>) -> Result<Vec<Input>, Failure> {
    let excluded = excluded.and_then(|folder| fs::canonicalize(folder).ok());
    let is_searched = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || excluded.is_none()
            || !entry.file_type().is_dir()
            || fs::canonicalize(entry.path()).ok() != excluded
    };
    let mut inputs = Vec::new();
    for root in paths {
        if !root.is_dir() || root == Path::new("-") {
            inputs.push(Input::new(root));
            continue;
        }
        let count = inputs.len();
        // macOS keeps a file's attributes in `._NAME`, and Emacs its lock in `.#NAME`.
        let is_nir = |path: &Path| {
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("nir"))
                && !path.file_name().is_some_and(|name| matches!(name.as_encoded_bytes(), [b'.', b'_' | b'#', ..]))
        };
        for entry in
            walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_searched)
        {
            let path = match entry {
                Ok(entry) if entry.file_type().is_file() && is_nir(entry.path()) => entry.into_path(),
                Err(error) if error.loop_ancestor().is_none() => match error.path() {
                    Some(path) if is_nir(path) || path.is_dir() => path.into(),
                    _ => continue,
                },
                _ => continue,
            };
            inputs.push(Input { relative: path.strip_prefix(root).unwrap_or(&path).into(), path });
        }
        if inputs.len() == count {
            return Err(Failure::other(root, "the folder has no `*.nir` file; a log must be named on its own"));
        }
    }
    let mut seen = FxHashSet::default();
    inputs.retain(|input| seen.insert(std::path::absolute(&input.path).unwrap_or_else(|_| input.path.clone())));
    Ok(inputs)
}

/// One of several equal parts of a list of files, written `K/N` with K from 1 to N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// Every Nth input, from the Kth on.
    pub fn select(self, inputs: Vec<Input>) -> Vec<Input> {
        inputs.into_iter().skip(self.index - 1).step_by(self.count).collect()
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        let numbers = numbers.filter(|(index, count)| (1..=*count).contains(index));
        numbers.map(|(index, count)| Self { index, count }).ok_or("expected K/N, with K from 1 to N")
    }
}
