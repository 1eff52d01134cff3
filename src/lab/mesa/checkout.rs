//! Gets the rules out of a Mesa checkout. Most are made by loops, so its Python has to run.

use super::one_line;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

const SCRIPT: &str = "nir_opt_algebraic.py";
const NIR_FOLDER: &str = "src/compiler/nir";

#[derive(Debug, thiserror::Error)]
pub enum CheckoutError {
    #[error("{} is not Mesa's source: it has no {NIR_FOLDER}/{SCRIPT}", .0.display())]
    NotMesa(PathBuf),
    #[error("cannot run {}: {cause}; Mesa's rules are Python, so install Python 3 or name it with --python", python.display())]
    NoPython { python: PathBuf, cause: io::Error },
    #[error("{} failed:\n{messages}", script.display())]
    Failed { script: PathBuf, messages: String },
    #[error("{} did not give lists of rules as Mesa {} does: {cause}", script.display(), super::VERSION)]
    Unreadable { script: PathBuf, cause: String },
}

/// The rules of a checkout, expanded.
pub struct Checkout {
    version: Option<String>,
    pub(super) passes: Vec<Pass>,
}

/// One list of rules, such as that of `nir_opt_algebraic_late`.
#[derive(Deserialize)]
pub(super) struct Pass {
    pub name: String,
    pub entries: Vec<RawEntry>,
}

#[derive(Deserialize)]
pub(super) struct RawEntry {
    /// The entry as Python prints it.
    pub text: String,
    pub search: Raw,
    pub replace: Raw,
    pub gate: String,
    /// What Mesa's own tests expect of it: `PASS`, `XFAIL` or `UNSUPPORTED`.
    pub status: String,
}

/// A Python value. Numbers are boxed, since JSON holds neither a NaN nor every integer.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Raw {
    Tuple(Vec<Raw>),
    Text(String),
    Bool(bool),
    Int { int: String },
    Float { float: u64 },
}

impl Checkout {
    /// Runs the checkout's `nir_opt_algebraic.py`. Nothing is written to the checkout.
    pub fn read(source: &Path, python: &Path) -> Result<Self, CheckoutError> {
        let folder = [source.join(NIR_FOLDER), source.into()].into_iter().find(|folder| folder.join(SCRIPT).is_file());
        let folder = folder.ok_or_else(|| CheckoutError::NotMesa(source.into()))?;
        let script = folder.join(SCRIPT);
        // `-I` keeps the working folder's modules out, and `-B` writes no byte code.
        let output = Command::new(python).args(["-I", "-B", "-c", include_str!("dump.py")]).arg(&folder).output();
        let output = output.map_err(|cause| CheckoutError::NoPython { python: python.into(), cause })?;
        if !output.status.success() {
            let messages = String::from_utf8_lossy(&output.stderr).trim_end().into();
            return Err(CheckoutError::Failed { script, messages });
        }
        let passes = match serde_json::from_slice::<Vec<Pass>>(&output.stdout) {
            Ok(passes) if !passes.is_empty() => passes,
            other => {
                let cause = other.map_or_else(|error| error.to_string(), |_| "it made no pass".into());
                return Err(CheckoutError::Unreadable { script, cause });
            }
        };
        let version = fs::read_to_string(folder.join("../../../VERSION")).ok().map(|text| one_line(&text));
        Ok(Self { version, passes })
    }

    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// The version, if it is known not to be a release of [`VERSION`](super::VERSION).
    pub fn other_version(&self) -> Option<&str> {
        self.version().filter(|version| !version.starts_with(&format!("{}.", super::VERSION)))
    }
}
