//! Runs an SMT solver as a separate program, and remembers its answers.

use rustc_hash::FxHashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Solvers are bounded by their own counts of work, so that answers do not depend on the machine. This is only for
/// one that fails to count.
const BACKSTOP_SECONDS: u64 = 120;
const MEMORY_MEGABYTES: u64 = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SolverKind {
    #[default]
    Z3,
    Cvc5,
    /// It has no real numbers, and no count of work, so it is bounded by time.
    Bitwuzla,
}

#[derive(Debug, thiserror::Error)]
pub enum SolverError {
    #[error(
        "cannot run the solver `{program}`: {cause}\nto get z3, run `pip install z3-solver` or install your system's `z3` package"
    )]
    Missing { program: String, cause: io::Error },
    #[error("the solver failed: {0}")]
    Failed(String),
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Unsatisfiable,
    /// The text of each value that was asked for.
    Satisfiable(Vec<String>),
    Unknown,
}

/// One question: declarations and assertions, and the names whose values are wanted.
#[derive(Hash)]
pub struct Query {
    pub script: String,
    pub wanted: Vec<String>,
    pub is_real: bool,
}

pub struct Solver {
    kind: SolverKind,
    program: PathBuf,
    version: String,
    /// The solver's output for each script, by a hash of the script.
    cache: Mutex<FxHashMap<u128, String>>,
    cache_file: Option<Mutex<std::fs::File>>,
    runs: AtomicUsize,
}

impl Solver {
    /// Finds a solver by its name or path. The name tells which kind it is; any other is taken for z3.
    pub fn new(program: &Path) -> Result<Self, SolverError> {
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let kinds = [("cvc5", SolverKind::Cvc5), ("bitwuzla", SolverKind::Bitwuzla)];
        let kind = kinds.into_iter().find(|(word, _)| name.contains(word)).map_or(SolverKind::Z3, |(_, kind)| kind);
        let output = Command::new(program).arg("--version").stdin(Stdio::null()).output();
        let output = output.map_err(|cause| SolverError::Missing { program: program.display().to_string(), cause })?;
        let version = String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or("").into();
        Ok(Self {
            kind,
            program: program.into(),
            version,
            cache: Mutex::default(),
            cache_file: None,
            runs: AtomicUsize::new(0),
        })
    }

    /// Keeps answers in a folder. They are keyed by the formula, so a rule that is renamed or moved is still found.
    pub fn with_cache(mut self, folder: &Path) -> Result<Self, SolverError> {
        let path = folder.join("answers.jsonl");
        let open = || {
            std::fs::create_dir_all(folder)?;
            let file = std::fs::OpenOptions::new().create(true).append(true).open(&path)?;
            Ok((file, std::fs::read(&path)?))
        };
        let (file, bytes) = open().map_err(|cause| SolverError::File { path: path.clone(), cause })?;
        // A line that was cut short does not parse, and is asked again.
        self.cache = Mutex::new(
            bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect(),
        );
        self.cache_file = Some(Mutex::new(file));
        Ok(self)
    }

    /// How often the solver has been started.
    pub fn runs(&self) -> usize {
        self.runs.load(Ordering::Relaxed)
    }

    pub(super) fn has_reals(&self) -> bool {
        self.kind != SolverKind::Bitwuzla
    }

    /// Answers each query with up to `effort` units of work, of which z3 does about a thousand a second.
    pub(super) fn check(&self, queries: &[Query], effort: u64) -> Result<Vec<Answer>, SolverError> {
        if !self.has_reals() && queries.iter().any(|query| query.is_real) {
            return Ok(vec![Answer::Unknown; queries.len()]);
        }
        let script = queries.iter().map(|query| self.script(query, effort)).collect::<Vec<_>>().join("(reset)\n");
        let hash = |salt: u8| {
            let mut hasher = DefaultHasher::new();
            (salt, &self.version, &script, effort).hash(&mut hasher);
            u128::from(hasher.finish())
        };
        let key = hash(0) << 64 | hash(1);
        let known = self.cache.lock().ok().and_then(|cache| cache.get(&key).cloned());
        if let Some(output) = known {
            return parse(&output, queries.len());
        }
        let output = self.run(&script, effort)?;
        let answers = parse(&output, queries.len())?;
        // Running out of time says more about the machine than about the formula. Only z3 tells it from giving up.
        let is_firm =
            if self.kind == SolverKind::Z3 { !output.contains("timeout") } else { !answers.contains(&Answer::Unknown) };
        if let Some(Ok(mut file)) = self.cache_file.as_ref().filter(|_| is_firm).map(Mutex::lock) {
            // A cache that cannot be written only costs time.
            _ = file.write_all(format!("{}\n", serde_json::to_string(&(key, &output)).unwrap_or_default()).as_bytes());
        }
        self.cache.lock().map(|mut cache| cache.insert(key, output)).ok();
        Ok(answers)
    }

    fn script(&self, query: &Query, effort: u64) -> String {
        let options = match self.kind {
            SolverKind::Z3 => format!("(set-option :rlimit {})\n(set-option :pp.decimal true)\n", effort * 5000),
            SolverKind::Cvc5 => "(set-logic ALL)\n".into(),
            SolverKind::Bitwuzla => "(set-logic QF_BVFP)\n".into(),
        };
        let values: String = query.wanted.iter().map(|name| format!("(get-value ({name}))\n")).collect();
        format!("(set-option :produce-models true)\n{options}{}(check-sat)\n{values}", query.script)
    }

    fn run(&self, script: &str, effort: u64) -> Result<String, SolverError> {
        self.runs.fetch_add(1, Ordering::Relaxed);
        let arguments = match self.kind {
            SolverKind::Z3 => {
                vec!["-in".into(), format!("-T:{BACKSTOP_SECONDS}"), format!("-memory:{MEMORY_MEGABYTES}")]
            }
            SolverKind::Cvc5 => {
                // On products of reals each unit of its count takes longer than the last.
                let units = if script.contains("(* ") || script.contains("(/ ") { 10 } else { 300 };
                let limits = [format!("--rlimit-per={}", effort * units), format!("--tlimit-per={}", 10 * effort)];
                ["--lang=smt2".into(), "--fp-exp".into()].into_iter().chain(limits).collect()
            }
            SolverKind::Bitwuzla => {
                vec![format!("--time-limit-per={}", 2 * effort), format!("--memory-limit={MEMORY_MEGABYTES}")]
            }
        };
        let run = || {
            let mut input = tempfile::tempfile()?;
            input.write_all(script.as_bytes())?;
            input.rewind()?;
            Command::new(&self.program).args(&arguments).stdin(input).output()
        };
        let output = run().map_err(|cause| SolverError::Failed(cause.to_string()))?;
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        let complaint = String::from_utf8_lossy(&output.stderr);
        if text.is_empty() && !complaint.contains("memory") && !complaint.contains("timeout") {
            return Err(SolverError::Failed(format!("it gave no answer ({}) {}", output.status, complaint.trim())));
        }
        Ok(text)
    }
}

/// Reads `count` answers. Those that a solver did not get to are unknown.
fn parse(output: &str, count: usize) -> Result<Vec<Answer>, SolverError> {
    let mut answers = Vec::new();
    let mut open = String::new();
    for line in output.lines() {
        open = format!("{open} {}", line.trim()).trim().into();
        if open.matches('(').count() > open.matches(')').count() {
            continue;
        }
        match (std::mem::take(&mut open).as_str(), answers.last_mut()) {
            ("unsat", _) => answers.push(Answer::Unsatisfiable),
            ("sat", _) => answers.push(Answer::Satisfiable(Vec::new())),
            ("unknown" | "timeout", _) => answers.push(Answer::Unknown),
            // Values are asked for whatever the answer is.
            (error, _)
                if error.starts_with("(error")
                    && ["model", "get value", "get-value"].iter().any(|word| error.contains(word)) => {}
            (error, _) if error.contains("memory") || error.contains("resource") || error.contains("canceled") => break,
            (error, _) if error.starts_with("(error") => return Err(SolverError::Failed(error.into())),
            (value, Some(Answer::Satisfiable(values))) => {
                values.extend(value.trim_start_matches(['(', ' ']).split_once(' ').map(|(_, value)| value.to_string()));
            }
            _ => {}
        }
    }
    answers.resize(count, Answer::Unknown);
    Ok(answers)
}
