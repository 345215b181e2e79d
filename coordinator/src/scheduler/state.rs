//! The scheduler's settings, state and effects.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::num::NonZero;
use std::time::{Duration, Instant};

use inducta_common::solution::Accuracy;

use super::timeouts::TimeoutLog;

pub type WorkerId = u64;
pub type SetId = u64;

/// Stored sets pause while results of more than this size await a commit.
pub(super) const MAX_UNCOMMITTED_BYTES: usize = 24 << 20;
/// How long a run waits for another worker once none of the connected ones may solve its samples.
pub(super) const SLOW_WORKERS_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a query waits for a worker to connect. Longer than a worker takes to reconnect.
pub(super) const NO_WORKER_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug)]
pub struct SchedulerPolicy {
    /// A worker that sends no report for this long is considered lost.
    pub lease_duration: Duration,
    /// A sample is quarantined (set aside) after this many workers were lost while solving it in isolation, or after
    /// this many malformed results. It is not retried after this many timeouts.
    pub max_attempts: NonZero<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct SetOptions {
    /// If true, the set has priority over bulk work.
    pub is_urgent: bool,
    /// If false, the set fails once no worker has been connected for `NO_WORKER_TIMEOUT` (5 s).
    pub waits_for_workers: bool,
    /// If true, its results await a commit.
    pub is_stored: bool,
    /// The approximate size of one result.
    pub result_bytes: usize,
    /// Campaign key and accuracy. Samples with the same `cost_key` have similar solve times.
    pub cost_key: (i64, Accuracy),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Assign {
        worker: WorkerId,
        set: SetId,
        indices: Vec<u32>,
    },
    Withdraw {
        worker: WorkerId,
        set: SetId,
    },
    /// Ask the worker for a report.
    RequestReport(WorkerId),
    /// The worker's lease has expired, and the scheduler has removed the worker.
    ExpireLease(WorkerId),
    /// The sample is to be recorded as failed.
    Quarantine {
        set: SetId,
        index: u32,
        attempt_count: u32,
    },
    /// After timeouts, no connected worker may solve the set's remaining samples.
    SolveTimeout {
        set: SetId,
        unfinished_count: usize,
    },
    /// `NO_WORKER_TIMEOUT` has elapsed for a set whose `waits_for_workers` is false.
    NoWorkerTimeout(SetId),
}

pub(super) struct SetState {
    pub(super) options: SetOptions,
    pub(super) pending: VecDeque<u32>,
    /// Samples that were leased to a lost worker. Any of them may have crashed it, so each is retried in isolation.
    pub(super) suspects: VecDeque<u32>,
    /// The number of failed isolated attempts of each suspect, including currently leased ones.
    pub(super) attempt_counts: HashMap<u32, u32>,
    /// The number of malformed results of each sample that has any.
    pub(super) rejection_counts: HashMap<u32, u32>,
    pub(super) timeouts: TimeoutLog,
    pub(super) unfinished_count: usize,
    /// Estimated solver time assigned so far. The set with the lowest value is scheduled first (fair queuing).
    pub(super) assigned_seconds: f64,
    /// The last tick at which a worker could solve one of its samples.
    pub(super) last_served_at: Instant,
}

pub(super) struct WorkerState {
    pub(super) thread_count: usize,
    pub(super) last_report_at: Instant,
    /// Leased sample indices by set. No entry is empty.
    pub(super) leases: BTreeMap<SetId, BTreeSet<u32>>,
    /// The worker's only lease is a suspect, and it is assigned nothing else.
    pub(super) is_isolating: bool,
    pub(super) is_report_requested: bool,
    pub(super) is_draining: bool,
}

impl WorkerState {
    pub(super) fn leased_count(&self) -> usize {
        self.leases.values().map(BTreeSet::len).sum()
    }
}

impl SetState {
    pub(super) fn has_unleased_samples(&self) -> bool {
        !self.pending.is_empty() || !self.suspects.is_empty()
    }

    /// Removes and returns at most `max_count` pending samples that `worker` may solve.
    pub(super) fn take_pending(&mut self, worker: WorkerId, max_count: usize) -> Vec<u32> {
        let (mut indices, mut skipped_indices) = (Vec::with_capacity(max_count), Vec::new());
        while indices.len() < max_count
            && !self.timeouts.is_slow(worker)
            && let Some(index) = self.pending.pop_front()
        {
            if self.timeouts.allows_attempt(worker, index) { &mut indices } else { &mut skipped_indices }.push(index);
        }
        skipped_indices.into_iter().rev().for_each(|index| self.pending.push_front(index));
        indices
    }

    pub(super) fn has_sample_for(&self, worker: WorkerId) -> bool {
        let is_allowed = |&index: &u32| self.timeouts.allows_attempt(worker, index);
        !self.suspects.is_empty() || (!self.timeouts.is_slow(worker) && self.pending.iter().any(is_allowed))
    }

    pub(super) fn requeue_sample(&mut self, index: u32) {
        if self.attempt_counts.contains_key(&index) { &mut self.suspects } else { &mut self.pending }.push_front(index);
    }
}

pub struct Scheduler {
    pub(super) policy: SchedulerPolicy,
    pub(super) sets: BTreeMap<SetId, SetState>,
    pub(super) workers: BTreeMap<WorkerId, WorkerState>,
    pub(super) thread_count: usize,
    /// Exponential moving average of the solve time, by `cost_key`.
    pub(super) mean_solve_seconds: HashMap<(i64, Accuracy), f64>,
    pub(super) uncommitted_bytes: usize,
    pub(super) last_tick_at: Instant,
    pub(super) effects: Vec<Effect>,
}
