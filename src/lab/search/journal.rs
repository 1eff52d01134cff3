//! A file of the pipelines measured so far. A search is deterministic, so it resumes by starting over and finding
//! its earlier results here.

use super::bench::Measured;
use crate::pipeline::batch::{Failure, Fault};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
struct Line {
    passes: String,
    result: Measured,
}

pub struct Journal {
    path: PathBuf,
    file: File,
    pub known: FxHashMap<String, Measured>,
}

impl Journal {
    /// `fingerprint` stands for all that the results depend on, besides the pipeline.
    pub fn open(path: &Path, fingerprint: u64) -> Result<Self, Failure> {
        let failed = |error| Failure::new(path, Fault::Write(error));
        let mut file = File::options().read(true).append(true).create(true).open(path).map_err(failed)?;
        let header = format!("{{\"ruleopt_search\":\"{fingerprint:016x}\"}}\n");
        let mut bytes = Vec::new();
        let length = file.metadata().map_err(failed)?.len();
        (&mut file).take(length).read_to_end(&mut bytes).map_err(failed)?;
        if bytes.is_empty() {
            file.write_all(header.as_bytes()).map_err(failed)?;
        } else if !bytes.starts_with(header.as_bytes()) {
            let message =
                "this is no journal of a search with these shaders, rules, seed and objective; name another file";
            return Err(Failure::other(path, message));
        } else if !bytes.ends_with(b"\n") {
            // An interrupt cut the last line short. It is passed over like any other that does not parse.
            file.write_all(b"\n").map_err(failed)?;
        }
        let lines = bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Line>(line).ok());
        Ok(Self { path: path.into(), file, known: lines.map(|line| (line.passes, line.result)).collect() })
    }

    pub fn record(&mut self, passes: String, result: Measured) -> Result<(), Failure> {
        let text = serde_json::to_string(&Line { passes, result }).unwrap_or_default() + "\n";
        self.file.write_all(text.as_bytes()).map_err(|error| Failure::new(&self.path, Fault::Write(error)))
    }
}
