//! Reads each shader of some inputs, and does a piece of work on it.

use super::ordered::map_in_order;
use super::{Failure, Fault, Input};
use crate::ir::Shader;
use crate::text::{Dump, LogError};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

/// Bounds on the shaders that a thread holds at once; the second is on their text.
const MAX_GROUP_SHADERS: usize = 64;
const MAX_GROUP_BYTES: usize = 4 << 20;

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

impl<'a, T> Event<'a, T> {
    /// The same event, with what `take` makes of a result.
    pub fn map<U>(self, take: impl FnOnce(Found<'a>, T) -> U) -> Event<'a, U> {
        match self {
            Self::Done(found, result) => Event::Done(found, take(found, result)),
            Self::Failed(failure) => Event::Failed(failure),
            Self::Finished(input) => Event::Finished(input),
        }
    }
}

/// Runs `work` on each shader and its text, in parallel, and tells `sink`. Only an error from `sink` ends the run.
pub fn for_each_shader<'a, T: Send, E: Send>(
    inputs: &'a [Input],
    work: impl Fn(Found<'a>, Shader, Dump) -> Result<T, Fault> + Sync,
    sink: impl FnMut(Event<'a, T>) -> Result<(), E> + Send,
) -> Result<(), E> {
    map_in_order(items(inputs), |item| begin(item, &work), sink)
}

/// Like [`for_each_shader`], but a thread takes a group of shaders through one stage before it starts the next.
///
/// Each stage has more code than the processor's caches and predictors hold beside the others'. Staying in one makes
/// optimizing a small shader about twice as fast.
pub(super) fn for_each_shader_in_stages<'a, A, B, T: Send, E: Send>(
    inputs: &'a [Input],
    first: impl Fn(Found<'a>, Shader, Dump) -> Result<A, Fault> + Sync,
    second: impl Fn(Found<'a>, A) -> Result<B, Fault> + Sync,
    third: impl Fn(Found<'a>, B) -> Result<T, Fault> + Sync,
    mut sink: impl FnMut(Event<'a, T>) -> Result<(), E> + Send,
) -> Result<(), E> {
    // Every thread should get several groups.
    let most = (inputs.len() / (4 * rayon::current_num_threads())).clamp(1, MAX_GROUP_SHADERS);
    let mut items = items(inputs).fuse();
    let groups = std::iter::from_fn(move || {
        let (mut group, mut shaders, mut bytes) = (Vec::new(), 0, 0);
        while shaders < most
            && bytes < MAX_GROUP_BYTES
            && let Some(item) = items.next()
        {
            (shaders, bytes) = (shaders + usize::from(item.1.is_some()), bytes + size(&item));
            group.push(item);
        }
        Some(group).filter(|group| !group.is_empty())
    });
    let work = |group: Vec<Item<'a>>| {
        // The largest goes first: it brings the code into the caches, which would be most of a small one's time.
        let mut group: Vec<_> = group.into_iter().enumerate().collect();
        group.sort_by_key(|(_, item)| std::cmp::Reverse(size(item)));
        let read: Vec<_> = group.into_iter().map(|(position, item)| (position, begin(item, &first))).collect();
        let mut worked: Vec<_> = read.into_iter().map(|(position, event)| (position, event.then(&second))).collect();
        worked.sort_by_key(|&(position, _)| position);
        worked.into_iter().map(|(_, event)| event.then(&third)).collect::<Vec<_>>()
    };
    map_in_order(groups, work, |events| events.into_iter().try_for_each(&mut sink))
}

/// A shader of an input with its index there, or the end of that input.
type Item<'a> = (&'a Input, Option<(usize, Result<Dump, LogError>)>);

fn items(inputs: &[Input]) -> impl Iterator<Item = Item<'_>> + Send {
    inputs.iter().flat_map(|input| {
        let found = dumps_of(input).enumerate().map(Some);
        found.chain([None]).map(move |dump| (input, dump))
    })
}

fn size(item: &Item) -> usize {
    if let (_, Some((_, Ok(dump)))) = item { dump.text.len() } else { 0 }
}

fn begin<'a, T>((input, dump): Item<'a>, work: impl Fn(Found<'a>, Shader, Dump) -> Result<T, Fault>) -> Event<'a, T> {
    match dump {
        None => Event::Finished(input),
        Some((_, Err(error))) => Event::Failed(Failure::new(&input.path, error)),
        Some((index, Ok(dump))) => Event::Done(Found { input, index, line: dump.first_line }, dump)
            .then(|found, dump| work(found, dump.read()?, dump)),
    }
}

impl<'a, T> Event<'a, T> {
    /// Does more work on a shader that is still good. A panic fails that shader alone.
    fn then<U>(self, work: impl Fn(Found<'a>, T) -> Result<U, Fault>) -> Event<'a, U> {
        match self {
            Self::Done(found, state) => {
                let crashed =
                    |_| Err(Fault::Other(format!("ruleopt has a bug that the shader on line {} shows", found.line)));
                match catch_unwind(AssertUnwindSafe(|| work(found, state))).unwrap_or_else(crashed) {
                    Ok(next) => Event::Done(found, next),
                    Err(fault) => Event::Failed(Failure::new(&found.input.path, fault)),
                }
            }
            Self::Failed(failure) => Event::Failed(failure),
            Self::Finished(input) => Event::Finished(input),
        }
    }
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
