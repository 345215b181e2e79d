//! A parallel map over boxed tasks.
//!
//! Every use of a rayon iterator compiles its own copy of the scheduler's code. All callers share one copy here, at the
//! cost of an allocation per item, which is negligible for items that take microseconds.

use rayon::prelude::*;

type Task<'a> = Box<dyn FnOnce() + Send + 'a>;

/// Applies `transform` to `items` in parallel, and returns the results in order.
pub(crate) fn map_in_parallel<T: Send, R: Send>(
    items: impl ExactSizeIterator<Item = T>,
    transform: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let transform = &transform;
    let mut results: Vec<Option<R>> = (0..items.len()).map(|_| None).collect();
    let mut tasks: Vec<Task> = Vec::with_capacity(results.len());
    for (item, result) in items.zip(&mut results) {
        tasks.push(Box::new(move || *result = Some(transform(item))));
    }
    run_tasks(tasks);
    results.into_iter().flatten().collect()
}

fn run_tasks(tasks: Vec<Task>) {
    tasks.into_par_iter().for_each(|task| task());
}
