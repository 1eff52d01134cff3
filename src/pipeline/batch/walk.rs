//! Reads each shader of some inputs, and does a piece of work on it.

use super::ordered::map_in_order;
use super::{Failure, Fault, Input};
use crate::ir::Shader;
use crate::text::{Dump, LogError};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

/// Where a shader was found.
#[derive(Clone, Copy, Debug)]
pub struct Found<'a> {
    pub input: &'a Input,
    /// How many shaders, good or bad, come before it in its file.
    pub index: usize,
    /// The line that it starts on.
    pub line: usize,
}

impl Found<'_> {
    /// The file's path and, for any shader but its first, the line.
    pub fn name(&self) -> String {
        let path = self.input.path.display();
        if self.index == 0 { path.to_string() } else { format!("{path}:{}", self.line) }
    }
}

/// What a batch tells its caller, in the order of the input.
#[derive(Debug)]
pub enum Event<'a, T> {
    Done(Found<'a>, T),
    /// A shader or a whole file is bad. The batch goes on.
    Failed(Failure),
    /// All of a file's shaders have been told of.
    Finished(&'a Input),
}

/// Runs `work` on each shader and its text, in parallel, and tells `sink`. Only an error from `sink` ends the run.
pub fn for_each_shader<'a, T: Send, E: Send>(
    inputs: &'a [Input],
    work: impl Fn(Found<'a>, Shader, Dump) -> Result<T, Fault> + Sync,
    sink: impl FnMut(Event<'a, T>) -> Result<(), E> + Send,
) -> Result<(), E> {
    let items = inputs.iter().flat_map(|input| {
        let found = dumps_of(input).enumerate().map(Some);
        found.chain([None]).map(move |dump| (input, dump))
    });
    let work = |(input, dump): (&'a Input, Option<(usize, Result<Dump, LogError>)>)| {
        let Some((index, dump)) = dump else { return Event::Finished(input) };
        let done = dump.map_err(Fault::from).and_then(|dump| {
            let found = Found { input, index, line: dump.first_line };
            let crashed =
                |_| Err(Fault::Other(format!("ruleopt has a bug that the shader on line {} shows", found.line)));
            let result = catch_unwind(AssertUnwindSafe(|| work(found, dump.read()?, dump))).unwrap_or_else(crashed)?;
            Ok(Event::Done(found, result))
        });
        done.unwrap_or_else(|fault| Event::Failed(Failure::new(&input.path, fault)))
    };
    map_in_order(items, work, sink)
}

fn dumps_of(input: &Input) -> Box<dyn Iterator<Item = Result<Dump, LogError>> + Send> {
    match input.dumps() {
        Ok(dumps) => Box::new(dumps),
        Err(error) => Box::new(std::iter::once(Err(error))),
    }
}

/// Every shader of a file or log, one at a time.
pub fn read_all(path: &Path) -> impl Iterator<Item = Result<Shader, Failure>> {
    let read = |dump: Result<Dump, LogError>| Ok(dump?.read()?);
    dumps_of(&Input::new(path)).map(move |dump| read(dump).map_err(|fault: Fault| Failure::new(path, fault)))
}

/// The shader of a file that must hold just one.
pub fn read_one(path: &Path) -> Result<Shader, Failure> {
    let mut shaders = read_all(path);
    let first = shaders.next().unwrap_or_else(|| Err(Failure::new(path, LogError::NoNir)))?;
    match shaders.next() {
        Some(_) => Err(Failure::other(path, "the file holds several shaders; `ruleopt split` writes each to its own")),
        None => Ok(first),
    }
}
