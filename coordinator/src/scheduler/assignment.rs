//! Selects the sets and batch sizes to lease to each worker.

use std::collections::BTreeSet;

use super::state::{Effect, MAX_UNCOMMITTED_BYTES, Scheduler, SetId, SetState, WorkerId, WorkerState};

/// Each thread is leased this many seconds of work, so that it never waits for the next assignment.
const PREFETCH_SECONDS: f64 = 0.3;
/// Limits the samples leased to one worker, and thus the isolated retries after it is lost.
const MAX_LEASED_PER_WORKER: usize = 512;
/// The size of the results of all leased samples. With `MAX_UNCOMMITTED_BYTES`, it bounds the memory for results.
const MAX_LEASED_BYTES: usize = 48 << 20;

impl Scheduler {
    /// Leases one suspect to worker `id`. Call only right after a report, so that a worker that had already crashed
    /// does not count as a failed attempt.
    pub(super) fn isolate_suspect(&mut self, id: WorkerId) {
        let has_urgent_work = self.sets.values().any(|set| set.options.is_urgent && set.has_unleased_samples());
        let mut candidate_sets = self.sets.iter_mut().filter(|(_, set)| set.options.is_urgent == has_urgent_work);
        let Some((set, index)) = candidate_sets.find_map(|(&id, set)| Some((id, set.suspects.pop_front()?))) else {
            return;
        };
        self.workers.entry(id).and_modify(|worker| {
            worker.leases.insert(set, [index].into());
            worker.is_isolating = true;
        });
        self.effects.push(Effect::Assign { worker: id, set, indices: vec![index] });
        if !self.has_suspects(has_urgent_work) {
            self.assign_to_all_workers();
        }
    }

    fn has_suspects(&self, is_urgent: bool) -> bool {
        self.sets.values().any(|set| set.options.is_urgent == is_urgent && !set.suspects.is_empty())
    }

    /// Visits workers in order of increasing utilisation, so that a small set is assigned to idle threads.
    pub(super) fn assign_to_all_workers(&mut self) {
        if !self.sets.values().any(SetState::has_unleased_samples) {
            return;
        }
        let utilisation = |worker: &WorkerState| self.compute_load(worker, false) / worker.thread_count as f64;
        let mut workers: Vec<_> = self.workers.iter().map(|(&id, worker)| (utilisation(worker), id)).collect();
        workers.sort_by(|lhs, rhs| lhs.0.total_cmp(&rhs.0));
        workers.into_iter().for_each(|(_, id)| self.assign_to_worker(id));
    }

    pub(super) fn assign_to_worker(&mut self, id: WorkerId) {
        if self.workers.get(&id).is_none_or(|worker| worker.is_draining || worker.is_isolating) {
            return;
        }
        for is_urgent in [true, false] {
            // While suspects are queued, assign nothing else, so that a worker becomes idle and can retry them.
            if self.has_suspects(is_urgent) {
                return self.request_report_if_idle(id);
            }
            let is_paused = |set: &SetState| set.options.is_stored && self.uncommitted_bytes > MAX_UNCOMMITTED_BYTES;
            let candidate_sets = self
                .sets
                .iter()
                .filter(|(_, set)| set.options.is_urgent == is_urgent && !set.pending.is_empty() && !is_paused(set));
            let mut candidate_sets: Vec<_> =
                candidate_sets.map(|(&set_id, set)| (set.assigned_seconds, set_id)).collect();
            candidate_sets.sort_by(|lhs, rhs| lhs.0.total_cmp(&rhs.0));
            candidate_sets.into_iter().for_each(|(_, set_id)| self.assign_from_set(id, set_id));
        }
    }

    fn request_report_if_idle(&mut self, id: WorkerId) {
        if let Some(worker) =
            self.workers.get_mut(&id).filter(|worker| worker.leases.is_empty() && !worker.is_report_requested)
        {
            worker.is_report_requested = true;
            self.effects.push(Effect::RequestReport(id));
        }
    }

    fn assign_from_set(&mut self, id: WorkerId, set_id: SetId) {
        let (sample_count, solve_seconds) =
            (self.compute_batch_size(&self.workers[&id], set_id), self.estimate_solve_seconds(set_id));
        let (Some(worker), Some(set)) = (self.workers.get_mut(&id), self.sets.get_mut(&set_id)) else { return };
        let indices = set.take_pending(id, sample_count);
        if indices.is_empty() {
            return;
        }
        set.assigned_seconds += indices.len() as f64 * solve_seconds;
        worker.leases.entry(set_id).or_default().extend(&indices);
        self.effects.push(Effect::Assign { worker: id, set: set_id, indices });
    }

    /// Returns the number of pending samples of `set_id` to lease to `worker` now.
    fn compute_batch_size(&self, worker: &WorkerState, set_id: SetId) -> usize {
        let set = &self.sets[&set_id];
        let worker_quota = |total: usize| (total * worker.thread_count).div_ceil(self.thread_count);
        let time_limit = ((worker.thread_count as f64 - self.compute_load(worker, set.options.is_urgent))
            / self.compute_sample_load(set_id))
        .ceil();
        // Spread a small set, or the tail of a large one, over the workers in proportion to their thread counts.
        let leased_in_set = worker.leases.get(&set_id).map_or(0, BTreeSet::len);
        let fairness_limit = worker_quota(set.unfinished_count).max(worker.thread_count).saturating_sub(leased_in_set);
        let max_leased = worker_quota(MAX_LEASED_BYTES / set.options.result_bytes)
            .min(MAX_LEASED_PER_WORKER)
            .max(2 * worker.thread_count);
        let memory_limit =
            max_leased.saturating_sub(if set.options.is_urgent { leased_in_set } else { worker.leased_count() });
        set.pending.len().min(time_limit as usize).min(fairness_limit).min(memory_limit)
    }

    /// Returns the number of threads that the worker's leases occupy for `PREFETCH_SECONDS`.
    /// `only_urgent` excludes bulk leases, because workers run urgent samples first.
    fn compute_load(&self, worker: &WorkerState, only_urgent: bool) -> f64 {
        let counted_leases = worker.leases.iter().filter(|(set, _)| !only_urgent || self.sets[set].options.is_urgent);
        counted_leases.map(|(&set, leased_indices)| leased_indices.len() as f64 * self.compute_sample_load(set)).sum()
    }

    /// Returns the fraction of `PREFETCH_SECONDS` that one sample of `set` occupies, at most 1.
    fn compute_sample_load(&self, set: SetId) -> f64 {
        (self.estimate_solve_seconds(set) / PREFETCH_SECONDS).min(1.0)
    }

    /// Defaults to `PREFETCH_SECONDS` (one sample per thread) until a solve has been timed.
    fn estimate_solve_seconds(&self, set: SetId) -> f64 {
        self.mean_solve_seconds
            .get(&self.sets[&set].options.cost_key)
            .map_or(PREFETCH_SECONDS, |mean_seconds| mean_seconds.max(1e-5))
    }
}
