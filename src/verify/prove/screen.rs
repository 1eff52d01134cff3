//! Tries loaded rules on edge values before they touch a shader, and remembers those that passed.

use super::instance::Instance;
use super::{Evidence, QUICK_SAMPLES, Refutation, check_size, fine_test, repairs, test, testable_instances};
use crate::lang::{Errors, Library, Problem, Rule, RuleId};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

/// Fewer rules than this are tested in a moment, without threads or a file.
const MANY_RULES: usize = 16;

/// Several times all of Mesa's rules. A file with more starts afresh.
const MAX_REMEMBERED: usize = 50_000;

/// The rules that failed [`test_loaded_rules`], each with its counterexample.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongRules(pub Errors);

enum Fault {
    Plain(Box<Problem>),
    /// Only [`fine_test`] finds it.
    Fine,
}

/// Runs [`edge_test`](super::edge_test) on the enabled rules that do not come from a built-in file or a copy of one.
///
/// It fails if a rule is wrong on plain edge values, or too large to test. It gives those that are wrong only in the
/// finer round, which should not be applied either. Rules that pass are noted in the folder `cache`, and are not tested
/// again.
pub fn test_loaded_rules(library: &Library, cache: Option<&Path>) -> Result<Vec<RuleId>, WrongRules> {
    let is_own: Vec<_> = library.sources.handles().filter(|&source| !library.is_builtin(source)).collect();
    let is_due = |&id: &RuleId| !library.rules[id].disabled && is_own.contains(&library.rules[id].span.source);
    let mut due: Vec<_> = library.rules.handles().filter(is_due).map(|id| (id, key(&library.rules[id]))).collect();
    let file = cache.filter(|_| due.len() >= MANY_RULES).map(|folder| folder.join("tested.json"));
    let mut passed = file.as_deref().and_then(Passed::read);
    due.retain(|(_, key)| passed.as_ref().is_none_or(|passed| !passed.rules.contains(key)));

    let judge = |&(id, _): &(RuleId, u64)| fault(&library.rules[id]);
    // The pool is its own, so that a caller can still configure the global one.
    let faults: Vec<_> = match (due.len() >= MANY_RULES).then(|| rayon::ThreadPoolBuilder::new().build()) {
        Some(Ok(pool)) => pool.install(|| due.par_iter().map(judge).collect()),
        _ => due.iter().map(judge).collect(),
    };
    if let Some((passed, file)) = passed.as_mut().zip(file).filter(|_| faults.iter().any(Option::is_none)) {
        passed.rules.extend(due.iter().zip(&faults).filter(|(_, fault)| fault.is_none()).map(|((_, key), _)| key));
        // A cache that cannot be written only costs time.
        _ = passed.write(&file);
    }

    let (mut problems, mut finely_wrong, mut last_span) = (Vec::new(), Vec::new(), None);
    for ((id, _), fault) in due.into_iter().zip(faults) {
        let span = Some(library.rules[id].span);
        match fault {
            Some(Fault::Plain(problem)) if std::mem::replace(&mut last_span, span) != span => problems.push(*problem),
            Some(Fault::Fine) => finely_wrong.push(id),
            _ => {}
        }
    }
    if problems.is_empty() { Ok(finely_wrong) } else { Err(WrongRules(Errors::new(library.sources.clone(), problems))) }
}

fn fault(rule: &Rule) -> Option<Fault> {
    if let Err(problem) = check_size(rule) {
        return Some(Fault::Plain(problem));
    }
    let instances = testable_instances(rule);
    let Err(counterexample) = test(&instances, QUICK_SAMPLES) else {
        return fine_test(&instances).map(|_| Fault::Fine);
    };
    let repair = repairs(rule).find(|&needs| test(&Instance::all(rule, needs), QUICK_SAMPLES).is_ok());
    let refutation =
        Refutation { evidence: Evidence::Values(counterexample), repair: repair.map(|needs| (needs, false)) };
    Some(Fault::Plain(Box::new(refutation.problem(rule))))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Stands for all of a rule that a test reads, and not for its name or place.
fn key(Rule { lhs, rhs, condition, needs, bindings, sizes, .. }: &Rule) -> u64 {
    hash(format!("{:?}", (lhs, rhs, condition, needs, bindings, sizes)))
}

#[derive(Serialize, Deserialize)]
struct Passed {
    /// Stands for the program that tested them. Another may test more, or give an opcode another meaning.
    tester: u64,
    rules: FxHashSet<u64>,
}

impl Passed {
    /// `None` if this program cannot be told from others.
    fn read(file: &Path) -> Option<Self> {
        let program = std::env::current_exe().and_then(std::fs::metadata).ok()?;
        let tester = hash((env!("CARGO_PKG_VERSION"), program.len(), program.modified().ok()?));
        let kept = std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        let kept = kept.filter(|kept| kept.tester == tester && kept.rules.len() <= MAX_REMEMBERED);
        Some(kept.unwrap_or(Self { tester, rules: FxHashSet::default() }))
    }

    /// A file that is cut short does not parse, and so is as good as none.
    fn write(&self, file: &Path) -> io::Result<()> {
        file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(file, serde_json::to_vec(self)?)
    }
}
