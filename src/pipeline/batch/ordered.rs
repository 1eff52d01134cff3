//! A parallel map over a stream, whose results come out in order. Rayon's own bridge neither keeps the order nor
//! bounds what is held.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, PoisonError};

/// How many results for each thread may wait behind a slow item before the threads pause.
const MAX_WAITING: usize = 24;

struct Queue<T, S, E> {
    waiting: BTreeMap<usize, T>,
    delivered: usize,
    sink: S,
    error: Option<E>,
}

/// Gives `sink` the result of `work`, which must not panic, on each item. The sink's first error ends the run.
pub fn map_in_order<I: Send, T: Send, E: Send>(
    items: impl Iterator<Item = I> + Send,
    work: impl Fn(I) -> T + Sync,
    sink: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let items = Mutex::new(items.fuse().enumerate());
    let queue = Mutex::new(Queue { waiting: BTreeMap::new(), delivered: 0, sink, error: None });
    let has_room = Condvar::new();
    // A poisoned lock means that another thread has panicked, which `broadcast` passes on.
    let step = || {
        let (position, item) = items.lock().ok()?.next()?;
        let result = work(item);
        let mut guard = queue.lock().ok()?;
        let queue = &mut *guard;
        queue.waiting.insert(position, result);
        if position == queue.delivered {
            has_room.notify_all();
        }
        while queue.error.is_none()
            && let Some(result) = queue.waiting.remove(&queue.delivered)
        {
            queue.delivered += 1;
            queue.error = (queue.sink)(result).err();
        }
        let is_full = |queue: &mut Queue<_, _, _>| {
            queue.error.is_none() && queue.waiting.len() > MAX_WAITING * rayon::current_num_threads()
        };
        has_room.wait_while(guard, is_full).ok()?.error.is_none().then_some(())
    };
    rayon::broadcast(|_| while step().is_some() {});
    queue.into_inner().unwrap_or_else(PoisonError::into_inner).error.map_or(Ok(()), Err)
}
