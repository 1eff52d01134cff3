//! Decides where each input's result goes, and writes it there.

use super::{Failure, Input, OutputFile};
use rustc_hash::{FxHashMap, FxHashSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// One file or stream takes every result.
    Single(PathBuf),
    /// Each input gets a file here, at its relative path.
    Folder(PathBuf),
}

impl Destination {
    /// What `-o output` means after these paths. Without `-o` it is standard output.
    pub fn new(paths: &[PathBuf], output: Option<&Path>) -> Self {
        let output = output.unwrap_or("-".as_ref());
        let names_folder = output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator);
        let has_many = paths.len() > 1 || paths.iter().any(|path| path.is_dir());
        match !OutputFile::is_stream(output) && (names_folder || has_many) {
            true => Self::Folder(output.into()),
            false => Self::Single(output.into()),
        }
    }

    pub fn path_for(&self, input: &Input) -> PathBuf {
        match self {
            Self::Single(path) => path.clone(),
            Self::Folder(folder) => folder.join(&input.relative),
        }
    }

    /// Fails if one result would replace another, or an input that is not its own; or if `report` would replace either.
    pub fn check(&self, inputs: &[Input], report: Option<&Path>) -> Result<(), Failure> {
        let sources: FxHashMap<_, _> = inputs.iter().map(|input| (identity(&input.path), input)).collect();
        let mut targets = FxHashMap::default();
        for input in inputs {
            let path = self.path_for(input);
            if matches!(self, Self::Single(_)) && OutputFile::is_stream(&path) {
                break;
            }
            let target = identity(&path);
            if sources.contains_key(&target) && target != identity(&input.path) {
                return Err(Failure::other(
                    &path,
                    format!("this input would be replaced by the result of {}", input.path.display()),
                ));
            }
            if let Some(other) = targets.insert(target, &input.path) {
                let message = format!("both {} and {} would be written here", other.display(), input.path.display());
                return Err(Failure::other(&path, message));
            }
        }
        match report.filter(|path| !OutputFile::is_stream(path)).map(|path| (path, identity(path))) {
            Some((path, report)) if sources.contains_key(&report) || targets.contains_key(&report) => {
                Err(Failure::other(path, "the report would replace a shader"))
            }
            _ => match self {
                Self::Folder(folder) if folder.is_file() => {
                    Err(Failure::other(folder, "several inputs need a folder for their results, and this is a file"))
                }
                _ => Ok(()),
            },
        }
    }
}

/// The one name of a file, which need not exist yet.
fn identity(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| {
        let whole = std::path::absolute(path).unwrap_or(path.into());
        let mut parts = whole.components();
        let (Some(last), Some(_)) = (parts.next_back(), whole.parent()) else { return whole };
        let mut found = identity(parts.as_path());
        if last == Component::ParentDir {
            found.pop();
        } else {
            found.push(last);
        }
        fs::canonicalize(&found).unwrap_or(found)
    })
}

/// Fails if one of a command's reports would replace another, or a file that the command reads.
pub fn check_reports<'a>(
    reports: impl Iterator<Item = &'a Path>,
    sources: impl Iterator<Item = &'a PathBuf>,
) -> Result<(), Failure> {
    let (reports, mut targets): (Vec<_>, _) =
        (reports.filter(|path| !OutputFile::is_stream(path)).collect(), FxHashSet::default());
    match reports.iter().find(|report| !targets.insert(identity(report))) {
        Some(report) => Err(Failure::other(report, "two reports would be written here")),
        None if reports.is_empty() => Ok(()),
        None => check_spared(reports, sources),
    }
}

/// Fails if an output would replace one of these files.
pub fn check_spared(
    outputs: impl IntoIterator<Item = impl AsRef<Path>>,
    sources: impl Iterator<Item = impl AsRef<Path>>,
) -> Result<(), Failure> {
    let sources: FxHashSet<_> = sources.map(|source| identity(source.as_ref())).collect();
    let replaces =
        |path: &Path| !sources.is_empty() && !OutputFile::is_stream(path) && sources.contains(&identity(path));
    match outputs.into_iter().find(|output| replaces(output.as_ref())) {
        Some(output) => Err(Failure::other(output.as_ref(), "writing here would replace an input")),
        None => Ok(()),
    }
}

/// Writes results, which must come input by input.
pub struct Writer<'a> {
    destination: &'a Destination,
    file: Option<OutputFile>,
    /// Whether a shader of the current input was bad.
    is_partial: bool,
    /// Whether the current input's result could not be written.
    is_lost: bool,
}

impl<'a> Writer<'a> {
    pub fn new(destination: &'a Destination) -> Self {
        Self { destination, file: None, is_partial: false, is_lost: false }
    }

    pub fn write(&mut self, input: &Input, text: &str) -> Result<(), Failure> {
        if std::mem::replace(&mut self.is_lost, true) {
            return Ok(());
        }
        let mut file = self.file.take().map_or_else(|| OutputFile::create(&self.destination.path_for(input)), Ok)?;
        file.write(text)?;
        (self.file, self.is_lost) = (Some(file), false);
        Ok(())
    }

    pub fn note_bad_shader(&mut self) {
        self.is_partial = true;
    }

    /// Commits an input's result. One that lacks a shader replaces no earlier result.
    pub fn finish(&mut self, input: &Input) -> Result<(), Failure> {
        let is_partial = std::mem::take(&mut self.is_partial);
        self.is_lost = false;
        match self.file.take() {
            Some(file) if file.is_direct() => self.file = Some(file),
            Some(file) => {
                let path = self.destination.path_for(input);
                if is_partial && fs::metadata(&path).is_ok_and(|existing| existing.len() > 0) {
                    let message = "left as it was, since the input has a bad shader; remove it to get the good ones";
                    return Err(Failure::other(&path, message));
                }
                file.commit()?;
            }
            None => {}
        }
        if matches!(self.destination, Destination::Folder(_)) {
            self.file = None;
        }
        Ok(())
    }
}
