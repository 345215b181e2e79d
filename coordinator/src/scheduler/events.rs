//! The scheduler's event handlers.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use super::state::{
    Effect, MAX_UNCOMMITTED_BYTES, NO_WORKER_TIMEOUT, SLOW_WORKERS_TIMEOUT, Scheduler, SchedulerPolicy, SetId,
    SetOptions, SetState, WorkerId, WorkerState,
};
use super::timeouts::TimeoutLog;

impl Scheduler {
    pub fn new(policy: SchedulerPolicy, now: Instant) -> Self {
        let (sets, workers, mean_solve_seconds, effects) = Default::default();
        Self {
            policy,
            sets,
            workers,
            thread_count: 0,
            mean_solve_seconds,
            uncommitted_bytes: 0,
            last_tick_at: now,
            effects,
        }
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// Counts the samples that have no result yet.
    pub fn count_backlog(&self) -> usize {
        self.sets.values().map(|set| set.unfinished_count).sum()
    }

    pub fn thread_count(&self) -> usize {
        self.thread_count
    }

    pub fn count_leased(&self, worker: WorkerId) -> usize {
        self.workers.get(&worker).map_or(0, WorkerState::leased_count)
    }

    pub fn has_lease(&self, worker: WorkerId, set: SetId, index: u32) -> bool {
        self.workers
            .get(&worker)
            .and_then(|worker| worker.leases.get(&set))
            .is_some_and(|leased_indices| leased_indices.contains(&index))
    }

    pub fn on_set_opened(&mut self, id: SetId, options: SetOptions, pending: Vec<u32>, now: Instant) {
        // Start at the minimum `assigned_seconds` of the competing sets, so that a new set cannot starve them.
        let competing_sets =
            self.sets.values().filter(|set| set.options.is_urgent == options.is_urgent && !set.pending.is_empty());
        let assigned_seconds = competing_sets.map(|set| set.assigned_seconds).reduce(f64::min).unwrap_or(0.0);
        let (unfinished_count, pending, (suspects, attempt_counts)) =
            (pending.len(), pending.into(), Default::default());
        self.sets.insert(
            id,
            SetState {
                options,
                pending,
                suspects,
                attempt_counts,
                rejection_counts: HashMap::new(),
                timeouts: TimeoutLog::new(self.policy.max_attempts.get() as usize),
                unfinished_count,
                assigned_seconds,
                last_served_at: now,
            },
        );
        self.assign_to_all_workers();
    }

    pub fn on_set_closed(&mut self, id: SetId) {
        if self.sets.remove(&id).is_none_or(|set| set.unfinished_count == 0) {
            return;
        }
        for (&worker_id, worker) in &mut self.workers {
            if worker.leases.remove(&id).is_some() {
                worker.is_isolating = false;
                self.effects.push(Effect::Withdraw { worker: worker_id, set: id });
            }
        }
        self.assign_to_all_workers();
    }

    pub fn on_worker_joined(&mut self, id: WorkerId, thread_count: usize, now: Instant) {
        let leases = BTreeMap::new();
        self.workers.insert(
            id,
            WorkerState {
                thread_count,
                last_report_at: now,
                leases,
                is_isolating: false,
                is_report_requested: false,
                is_draining: false,
            },
        );
        self.thread_count += thread_count;
        self.assign_to_worker(id);
    }

    /// Returns true if the result is accepted, which requires `worker` to hold the sample's lease.
    /// `solve_seconds` is the duration of a complete solve.
    pub fn on_result(&mut self, worker: WorkerId, set_id: SetId, index: u32, solve_seconds: Option<f64>) -> bool {
        let Some(set) = self.release_lease(worker, set_id, index) else { return false };
        set.attempt_counts.remove(&index);
        set.timeouts.record_result(worker, index);
        set.unfinished_count -= 1;
        let cost_key = set.options.cost_key;
        if let Some(solve_seconds) = solve_seconds.filter(|solve_seconds| (0.0..1e7).contains(solve_seconds)) {
            let mean_seconds = self.mean_solve_seconds.entry(cost_key).or_insert(solve_seconds);
            *mean_seconds += 0.05 * (solve_seconds - *mean_seconds);
        }
        true
    }

    /// Requeues a sample whose solve `worker` has cancelled. This does not count as an attempt.
    pub fn on_solve_cancelled(&mut self, worker: WorkerId, set_id: SetId, index: u32) {
        if let Some(set) = self.release_lease(worker, set_id, index) {
            set.requeue_sample(index);
            self.assign_to_all_workers();
        }
    }

    /// Requeues the sample for other workers.
    pub fn on_solve_timed_out(&mut self, worker: WorkerId, set_id: SetId, index: u32) {
        if let Some(set) = self.release_lease(worker, set_id, index) {
            set.timeouts.record_timeout(worker, index);
            set.attempt_counts.remove(&index);
            set.requeue_sample(index);
            self.assign_to_all_workers();
        }
    }

    /// Counts a malformed result. At `max_attempts` it completes the sample, which is to be recorded as failed, and
    /// returns that count. Before that, `worker` keeps the lease.
    pub fn on_result_rejected(&mut self, worker: WorkerId, set_id: SetId, index: u32) -> Option<u32> {
        let count = self.sets.get_mut(&set_id)?.rejection_counts.entry(index).or_default();
        *count += 1;
        let count = *count;
        (count >= self.policy.max_attempts.get() && self.on_result(worker, set_id, index, None)).then_some(count)
    }

    pub fn renew_leases(&mut self, id: WorkerId, now: Instant) {
        self.workers.entry(id).and_modify(|worker| worker.last_report_at = now);
    }

    /// Call after `on_result` for each result in the report. `is_idle` is the worker's flag that no solve is running.
    pub fn on_report(&mut self, id: WorkerId, is_idle: bool, now: Instant) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        worker.last_report_at = now;
        // The worker has just reported, so suppress `RequestReport` during this assignment.
        worker.is_report_requested = true;
        if is_idle && worker.leases.is_empty() && !worker.is_draining {
            self.isolate_suspect(id);
        }
        self.assign_to_worker(id);
        self.workers.entry(id).and_modify(|worker| worker.is_report_requested = false);
    }

    /// Handles a graceful shutdown: requeues each leased sample for which `is_retained` returns false.
    pub fn on_worker_draining(&mut self, id: WorkerId, is_retained: impl Fn(SetId, u32) -> bool) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        (worker.is_draining, worker.is_isolating) = (true, false);
        for (set_id, leased_indices) in &mut worker.leases {
            let Some(set) = self.sets.get_mut(set_id) else { continue };
            let released: Vec<_> = leased_indices.extract_if(.., |&index| !is_retained(*set_id, index)).collect();
            released.into_iter().rev().for_each(|index| set.requeue_sample(index));
        }
        worker.leases.retain(|_, leased_indices| !leased_indices.is_empty());
        self.assign_to_all_workers();
    }

    /// Handles the end of a session. Returns true if the worker was lost, that is, it was not draining.
    pub fn on_worker_disconnected(&mut self, id: WorkerId) -> bool {
        let is_lost = self.workers.get(&id).is_some_and(|worker| !worker.is_draining);
        if self.remove_worker(id) {
            self.assign_to_all_workers();
        }
        is_lost
    }

    /// Records that results of `byte_count` more bytes await a commit.
    pub fn on_commit_queued(&mut self, byte_count: usize) {
        self.uncommitted_bytes += byte_count;
    }

    pub fn on_commit_finished(&mut self, byte_count: usize) {
        let was_paused = self.uncommitted_bytes > MAX_UNCOMMITTED_BYTES;
        self.uncommitted_bytes -= byte_count;
        if was_paused && self.uncommitted_bytes <= MAX_UNCOMMITTED_BYTES {
            self.assign_to_all_workers();
        }
    }

    /// Must be called several times per `lease_duration`.
    pub fn on_tick(&mut self, now: Instant) {
        // A gap this long means that the coordinator itself was paused and could not receive reports: renew all leases.
        if now - std::mem::replace(&mut self.last_tick_at, now) > self.policy.lease_duration / 2 {
            self.workers.values_mut().for_each(|worker| worker.last_report_at = now);
        }
        let expired =
            self.workers.iter().filter(|(_, worker)| now - worker.last_report_at > self.policy.lease_duration);
        let expired: Vec<_> = expired.map(|(&id, _)| id).collect();
        for &id in &expired {
            self.remove_worker(id);
            self.effects.push(Effect::ExpireLease(id));
        }
        if !expired.is_empty() {
            self.assign_to_all_workers();
        }
        for (&id, set) in &mut self.sets {
            let can_serve = |(&worker_id, worker): (&WorkerId, &WorkerState)| {
                worker.leases.contains_key(&id) || set.has_sample_for(worker_id)
            };
            let waits_for_workers = set.options.waits_for_workers;
            if set.unfinished_count == 0
                || (self.workers.is_empty() && waits_for_workers)
                || self.workers.iter().any(can_serve)
            {
                set.last_served_at = now;
            } else if self.workers.is_empty() {
                self.effects
                    .extend((now - set.last_served_at >= NO_WORKER_TIMEOUT).then_some(Effect::NoWorkerTimeout(id)));
            } else if !waits_for_workers || now - set.last_served_at >= SLOW_WORKERS_TIMEOUT {
                self.effects.push(Effect::SolveTimeout { set: id, unfinished_count: set.unfinished_count });
            }
        }
    }

    /// Ends the lease of a sample and returns its set, or returns `None` if `worker` does not hold that lease.
    fn release_lease(&mut self, worker: WorkerId, set_id: SetId, index: u32) -> Option<&mut SetState> {
        let (worker, set) = (self.workers.get_mut(&worker)?, self.sets.get_mut(&set_id)?);
        worker.leases.get_mut(&set_id)?.take(&index)?;
        worker.leases.retain(|_, leased_indices| !leased_indices.is_empty());
        worker.is_isolating = false;
        Some(set)
    }

    /// Removes the worker, and requeues or quarantines its samples. Returns true if it had any leases.
    fn remove_worker(&mut self, id: WorkerId) -> bool {
        let Some(worker) = self.workers.remove(&id) else { return false };
        self.thread_count -= worker.thread_count;
        for (&set_id, leased_indices) in &worker.leases {
            let Some(set) = self.sets.get_mut(&set_id) else { continue };
            for &index in leased_indices.iter().rev() {
                if !worker.is_draining {
                    let attempt_count = set.attempt_counts.entry(index).or_default();
                    *attempt_count += u32::from(worker.is_isolating);
                    if *attempt_count >= self.policy.max_attempts.get() {
                        self.effects.push(Effect::Quarantine { set: set_id, index, attempt_count: *attempt_count });
                        set.attempt_counts.remove(&index);
                        set.unfinished_count -= 1;
                        continue;
                    }
                }
                set.requeue_sample(index);
            }
        }
        !worker.leases.is_empty()
    }
}
