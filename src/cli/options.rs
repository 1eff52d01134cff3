//! The options that subcommands share. Each is taken in with `#[command(flatten)]`.

use super::report::{Error, note};
use ruleopt::lang::{Errors, Library, Source};
use ruleopt::pipeline::Optimizer;
use ruleopt::pipeline::batch::{self, Input, Shard};
use ruleopt::verify::test_loaded_rules;
use std::env;
use std::path::{Path, PathBuf};

/// More threads than any machine has cores.
const MAX_JOBS: i64 = 1024;

/// Where results are kept from one run to the next.
pub fn cache_folder() -> Option<PathBuf> {
    let all = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(all.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("ruleopt"))
}

#[derive(clap::Args)]
pub struct Jobs {
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_JOBS))]
    jobs: Option<u16>,
}

impl Jobs {
    /// Starts rayon's global pool. Call it once, before any parallel work.
    pub fn start(&self) -> Result<(), Error> {
        Ok(rayon::ThreadPoolBuilder::new().num_threads(self.jobs.map_or(0, usize::from)).build_global()?)
    }
}

#[derive(clap::Args)]
pub struct Inputs {
    /// NIR files, driver logs, folders (searched for *.nir), or - for standard input
    #[arg(value_name = "INPUT", required = true)]
    pub paths: Vec<PathBuf>,
    /// Take only the Kth of N equal parts of the files
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    jobs: Jobs,
}

impl Inputs {
    /// Lists the files, leaving out a folder of results, and starts the threads.
    pub fn discover(&self, results: Option<&Path>) -> Result<Vec<Input>, Error> {
        self.jobs.start()?;
        let inputs = batch::discover(&self.paths, results)?;
        Ok(match self.shard {
            Some(shard) => shard.select(inputs),
            None => inputs,
        })
    }
}

#[derive(clap::Args)]
pub struct Rules {
    /// Load these files or folders (*.rules) in place of the built-in rules
    #[arg(long, value_name = "PATH")]
    pub rules: Vec<PathBuf>,
    /// Load these files or folders on top of the other rules
    #[arg(long, value_name = "PATH")]
    pub add: Vec<PathBuf>,
    /// Do not try the loaded rules on edge values first
    #[arg(long)]
    pub no_rule_test: bool,
}

impl Rules {
    pub fn load(&self) -> Result<Library, Error> {
        let mut library = self.load_untested()?;
        if !self.no_rule_test && (!self.rules.is_empty() || !self.add.is_empty()) {
            for id in test_loaded_rules(&library, cache_folder().as_deref())? {
                let (rule, place) = (&library.rules[id], library.place(library.rules[id].span));
                note(&format!(
                    "warning: {place}: `{rule}` is left out, since it is wrong for rare values; `ruleopt prove` shows them\n"
                ));
                library.rules[id].disabled = true;
            }
        }
        Ok(library)
    }

    /// Fails if one of these outputs would replace a rule file.
    pub fn protect_from(&self, outputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<(), Error> {
        Ok(batch::check_spared(outputs, Source::files(&self.rules).chain(Source::files(&self.add)))?)
    }

    pub fn load_untested(&self) -> Result<Library, Errors> {
        let rules = (!self.rules.is_empty()).then(|| Source::read_all(&self.rules)).transpose()?;
        Library::load_layers(rules.as_deref(), &Source::read_all(&self.add)?)
    }
}

#[derive(clap::Args)]
pub struct Passes {
    /// What to run, in the pass language: none, default, max, 'default; from_ssa', 'saturate(copy, phi); dce'
    #[arg(long, value_name = "TEXT", default_value = "default")]
    pub passes: String,
    /// Run the validator after every pass
    #[arg(long)]
    pub validate: bool,
}

impl Passes {
    pub fn optimizer<'l>(&self, library: &'l Library) -> Result<Optimizer<'l>, Errors> {
        Ok(Optimizer::new(library, &self.passes)?.validating(self.validate))
    }
}
