//! What can go wrong with one file.

use crate::pipeline::RunError;
use crate::text::{LogError, ReadError};
use std::io;
use std::path::Path;

/// A fault, and the file that it concerns.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {fault}")]
pub struct Failure {
    pub file: String,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("the shader on line {line}: {cause}")]
    Run { line: usize, cause: RunError },
    #[error("the shader on line {line}: {report}")]
    Miscompiled { line: usize, report: String },
    #[error("cannot write: {0}")]
    Write(io::Error),
    #[error("{0}")]
    Other(String),
}

impl Failure {
    pub fn new(file: &Path, fault: impl Into<Fault>) -> Self {
        Self { file: file.display().to_string(), fault: fault.into() }
    }

    pub fn other(file: &Path, message: impl Into<String>) -> Self {
        Self::new(file, Fault::Other(message.into()))
    }

    pub fn is_full_disk(&self) -> bool {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        matches!(&self.fault, Fault::Write(error) if matches!(error.kind(), StorageFull | QuotaExceeded))
    }

    /// Whether the reader of a pipe has gone away, as `head` does.
    pub fn is_closed_pipe(&self) -> bool {
        matches!(&self.fault, Fault::Write(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }
}
