//! Writes files whole or not at all.

use super::{Failure, Fault};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use tempfile::TempPath;

/// The temporary files of this process, which an interrupt must not leave behind.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes every [`OutputFile`] that is not committed, and runs `exit` while no other can be made.
pub fn discard_unfinished_files(exit: impl FnOnce()) {
    let paths = unfinished();
    paths.iter().for_each(|path| _ = fs::remove_file(path));
    exit();
}

/// Writes a whole file through an [`OutputFile`].
pub fn write_file(path: &Path, contents: &str) -> Result<(), Failure> {
    let mut file = OutputFile::create(path)?;
    file.write(contents)?;
    file.commit()
}

/// A file that takes its name only when it is committed. Dropping it leaves what had that name as it was.
///
/// Standard output (`-`), devices and pipes cannot be replaced, and are written directly.
pub struct OutputFile {
    path: PathBuf,
    writer: BufWriter<Box<dyn Write + Send>>,
    replacement: Option<Replacement>,
}

struct Replacement {
    temporary: TempPath,
    target: PathBuf,
    _listed: Listed,
}

/// An entry of [`UNFINISHED`].
struct Listed(PathBuf);

impl Drop for Listed {
    fn drop(&mut self) {
        unfinished().retain(|path| *path != self.0);
    }
}

impl OutputFile {
    /// Starts a file, and makes the folders above it.
    pub fn create(path: &Path) -> Result<Self, Failure> {
        let (writer, replacement) = open(path).map_err(|error| Failure::new(path, Fault::Write(error)))?;
        Ok(Self { path: path.into(), writer: BufWriter::new(writer), replacement })
    }

    /// Whether a path names a stream, to which any number of results can go.
    pub fn is_stream(path: &Path) -> bool {
        let is_descriptor =
            ["-", "/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|name| path.starts_with(name));
        is_descriptor || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
    }

    /// Whether what is written shows at once, and cannot be taken back.
    pub fn is_direct(&self) -> bool {
        self.replacement.is_none()
    }

    pub fn write(&mut self, text: &str) -> Result<(), Failure> {
        let written = self.writer.write_all(text.as_bytes());
        let shown = written.and_then(|()| if self.is_direct() { self.writer.flush() } else { Ok(()) });
        shown.map_err(|error| Failure::new(&self.path, Fault::Write(error)))
    }

    pub fn commit(self) -> Result<(), Failure> {
        let Self { path, writer, replacement } = self;
        let closed = writer.into_inner().map(drop).map_err(|error| error.into_error());
        let renamed = closed.and_then(|()| replacement.map_or(Ok(()), |new| Ok(new.temporary.persist(new.target)?)));
        renamed.map_err(|error| Failure::new(&path, Fault::Write(error)))
    }
}

fn open(path: &Path) -> io::Result<(Box<dyn Write + Send>, Option<Replacement>)> {
    if path == "-" {
        return Ok((Box::new(io::stdout()), None));
    }
    if OutputFile::is_stream(path) {
        return Ok((Box::new(File::options().append(true).open(path)?), None));
    }
    let existing = fs::metadata(path).ok();
    if existing.is_some() {
        // Renaming would get round the file's own permissions.
        File::options().write(true).open(path)?;
    }
    let target = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let folder = target.parent().unwrap_or(&target);
    if !folder.is_dir() {
        fs::create_dir_all(folder)?;
    }
    let mut list = unfinished();
    let (file, temporary) =
        tempfile::Builder::new().prefix(".ruleopt-").make_in(folder, |path| File::create_new(path))?.into_parts();
    list.push(temporary.to_path_buf());
    drop(list);
    let replacement = Replacement { _listed: Listed(temporary.to_path_buf()), temporary, target };
    if let Some(existing) = existing {
        file.set_permissions(existing.permissions())?;
    }
    Ok((Box::new(file), Some(replacement)))
}
