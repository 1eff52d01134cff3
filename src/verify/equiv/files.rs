//! Compares files and folders, shader by shader.

use super::{Verdict, equiv_with_effort};
use crate::pipeline::batch::{Event, Failure, Found, Input, discover, map_in_order, read_all};
use std::path::{Path, PathBuf};

/// Each file of `before`, with the file that it is to be compared with.
pub fn pair_files(before: &Path, after: &Path) -> Result<Vec<(Input, PathBuf)>, Failure> {
    if before.is_dir() && !after.is_dir() {
        return Err(Failure::other(after, "a folder can only be compared with a folder"));
    }
    let pair = |input: Input| {
        let partner = if after.is_dir() { after.join(&input.relative) } else { after.into() };
        (input, partner)
    };
    Ok(discover(&[before.into()], Some(after))?.into_iter().map(pair).collect())
}

/// Compares the shaders of each pair of files in order, the pairs in parallel. Only an error from `sink` ends the run.
pub fn equiv_files<'a, E: Send>(
    pairs: &'a [(Input, PathBuf)],
    effort: u32,
    mut sink: impl FnMut(Event<'a, Verdict>) -> Result<(), E> + Send,
) -> Result<(), E> {
    let compare = |(input, partner): &'a (Input, PathBuf)| {
        let (mut events, mut others) = (Vec::new(), read_all(partner));
        let uneven = |which| Failure::other(partner, format!("it has {which} shaders than {}", input.path.display()));
        let dumps = match input.dumps() {
            Ok(dumps) => dumps,
            Err(error) => return vec![Event::Failed(Failure::new(&input.path, error)), Event::Finished(input)],
        };
        for (index, dump) in dumps.enumerate() {
            let other = others.next().unwrap_or_else(|| Err(uneven("fewer")));
            let done = dump.map_err(|error| Failure::new(&input.path, error)).and_then(|dump| {
                let before = dump.read().map_err(|error| Failure::new(&input.path, error))?;
                Ok(Event::Done(
                    Found { input, index, line: dump.first_line },
                    equiv_with_effort(&before, &other?, effort),
                ))
            });
            events.push(done.unwrap_or_else(Event::Failed));
        }
        events.extend(others.next().map(|_| Event::Failed(uneven("more"))));
        events.push(Event::Finished(input));
        events
    };
    map_in_order(pairs.iter(), compare, |events: Vec<_>| events.into_iter().try_for_each(&mut sink))
}
