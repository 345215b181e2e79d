//! Many solves on a thread pool, with results in the order of their inputs.

use std::sync::{Mutex, PoisonError};

pub use rayon::ThreadPoolBuildError as ThreadPoolError;
use rayon::prelude::*;

use crate::engine::Engine;

/// Threads synchronise once per chunk, and only one chunk of results is in memory at a time.
const CHUNK_SIZE_PER_THREAD: usize = 256;

pub struct BatchSolver {
    pool: rayon::ThreadPool,
    /// One per thread of `pool`, so the locks are never contended.
    engines: Vec<Mutex<Engine>>,
}

impl BatchSolver {
    pub fn new(thread_count: usize) -> Result<Self, ThreadPoolError> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build()?;
        let engines = (0..pool.current_num_threads()).map(|_| Mutex::default()).collect();
        Ok(Self { pool, engines })
    }

    /// Calls `solve` for each input, with the engine of the thread that takes it. The iterator solves as it advances.
    pub fn solve_each<Input: Sync, Output: Send>(
        &self,
        inputs: &[Input],
        solve: impl Fn(&mut Engine, &Input) -> Output + Sync,
    ) -> impl Iterator<Item = Output> {
        inputs.chunks(CHUNK_SIZE_PER_THREAD * self.engines.len()).flat_map(move |chunk| {
            let solve_input = |input| {
                let engine = &self.engines[self.pool.current_thread_index().unwrap_or_default()];
                solve(&mut engine.lock().unwrap_or_else(PoisonError::into_inner), input)
            };
            self.pool.install(|| chunk.par_iter().with_max_len(1).map(solve_input).collect::<Vec<_>>())
        })
    }
}
