//! Which workers may retry a sample after a timeout. A timeout may be the worker's fault or the sample's.

use std::collections::HashMap;

const MAX_ATTEMPTS_FACTOR: usize = 3;

pub struct TimeoutLog {
    max_attempts: usize,
    /// For each sample, the ids of the workers on which it timed out.
    sample_workers: HashMap<u32, Vec<u64>>,
    /// For each worker's id, its timeouts since its last result.
    consecutive_counts: HashMap<u64, usize>,
}

impl TimeoutLog {
    pub fn new(max_attempts: usize) -> Self {
        Self { max_attempts, sample_workers: HashMap::new(), consecutive_counts: HashMap::new() }
    }

    pub fn record_timeout(&mut self, worker: u64, index: u32) {
        self.sample_workers.entry(index).or_default().push(worker);
        *self.consecutive_counts.entry(worker).or_default() += 1;
    }

    pub fn record_result(&mut self, worker: u64, index: u32) {
        self.sample_workers.remove(&index);
        self.consecutive_counts.remove(&worker);
    }

    /// A slow worker gets no more samples of this set.
    pub fn is_slow(&self, worker: u64) -> bool {
        self.consecutive_counts.get(&worker).is_some_and(|&count| count >= self.max_attempts)
    }

    /// A worker tries a sample once. No worker tries it after `max_attempts` others that are not slow, or after
    /// `MAX_ATTEMPTS_FACTOR` times as many in total: a worker that restarts has a new id.
    pub fn allows_attempt(&self, worker: u64, index: u32) -> bool {
        self.sample_workers.get(&index).is_none_or(|workers| {
            let attempt_count = workers.iter().filter(|&&other| !self.is_slow(other)).count();
            !workers.contains(&worker)
                && attempt_count < self.max_attempts
                && workers.len() < MAX_ATTEMPTS_FACTOR * self.max_attempts
        })
    }
}
