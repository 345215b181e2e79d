//! Scheduler tests: build a state, apply events, check the effects. Each event asserts that no sample is lost or
//! duplicated.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::time::{Duration, Instant};

use inducta_common::solution::Accuracy;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::state::*;

const LEASE_DURATION: Duration = Duration::from_secs(10);
const SECOND: Duration = Duration::from_secs(1);
const FAST_SOLVE_SECONDS: f64 = 0.005;
const SLOW_SOLVE_SECONDS: f64 = 20.0;

struct SchedulerFixture {
    scheduler: Scheduler,
    now: Instant,
    set_sizes: BTreeMap<SetId, u32>,
    completed: BTreeSet<(SetId, u32)>,
    quarantined: Vec<(SetId, u32)>,
    effects: Vec<Effect>,
}

impl SchedulerFixture {
    fn with_workers(thread_counts: &[usize]) -> Self {
        let now = Instant::now();
        let scheduler = Scheduler::new(
            SchedulerPolicy { lease_duration: LEASE_DURATION, max_attempts: NonZero::new(3).unwrap() },
            now,
        );
        let (set_sizes, completed, quarantined, effects) = Default::default();
        let mut fixture = Self { scheduler, now, set_sizes, completed, quarantined, effects };
        (0..).zip(thread_counts).for_each(|(worker, &thread_count)| fixture.add_worker(worker, thread_count));
        fixture
    }

    fn apply_event(&mut self, event: impl FnOnce(&mut Scheduler, Instant)) {
        event(&mut self.scheduler, self.now);
        for effect in self.scheduler.take_effects() {
            if let Effect::Quarantine { set, index, .. } = effect {
                assert!(self.completed.insert((set, index)));
                self.quarantined.push((set, index));
            }
            self.effects.push(effect);
        }
        for (id, set) in &self.scheduler.sets {
            let leased = self.scheduler.workers.values().filter_map(|worker| worker.leases.get(id)).flatten();
            let mut accounted_indices: Vec<_> =
                set.pending.iter().chain(&set.suspects).chain(leased).copied().collect();
            assert_eq!(accounted_indices.len(), set.unfinished_count);
            accounted_indices.extend(self.completed.range((*id, 0)..(id + 1, 0)).map(|&(_, index)| index));
            accounted_indices.sort_unstable();
            assert!(accounted_indices.into_iter().eq(0..self.set_sizes[id]));
        }
        assert!(self.scheduler.workers.values().all(|worker| !worker.is_isolating || worker.leased_count() == 1));
    }

    fn add_worker(&mut self, worker: WorkerId, thread_count: usize) {
        self.apply_event(|scheduler, now| scheduler.on_worker_joined(worker, thread_count, now));
    }

    fn disconnect_worker(&mut self, worker: WorkerId) {
        self.apply_event(|scheduler, _| _ = scheduler.on_worker_disconnected(worker));
    }

    fn open_set(&mut self, set: SetId, campaign: i64, size: u32, is_urgent: bool) {
        self.set_sizes.insert(set, size);
        let options = SetOptions {
            is_urgent,
            waits_for_workers: !is_urgent,
            is_stored: !is_urgent,
            result_bytes: 3_000,
            cost_key: (campaign, Accuracy::Default),
        };
        self.apply_event(|scheduler, now| scheduler.on_set_opened(set, options, (0..size).collect(), now));
    }

    fn list_leases(&self, worker: WorkerId) -> Vec<(SetId, u32)> {
        let leases = self.scheduler.workers.get(&worker).into_iter().flat_map(|worker| &worker.leases);
        leases.flat_map(|(&set, indices)| indices.iter().map(move |&index| (set, index))).collect()
    }

    /// Reports results for the first `result_count` samples leased to `worker`.
    fn report_results(&mut self, worker: WorkerId, result_count: usize, solve_seconds: impl Fn(SetId) -> f64) {
        let leases = self.list_leases(worker);
        for &(set, index) in leases.iter().take(result_count) {
            assert!(self.scheduler.on_result(worker, set, index, Some(solve_seconds(set))));
            assert!(self.completed.insert((set, index)));
        }
        self.apply_event(|scheduler, now| scheduler.on_report(worker, result_count >= leases.len(), now));
    }

    fn report_all_results(&mut self, worker: WorkerId) {
        self.report_results(worker, usize::MAX, |_| FAST_SOLVE_SECONDS);
    }

    fn time_out_leases(&mut self, worker: WorkerId) {
        for (set, index) in self.list_leases(worker) {
            self.apply_event(|scheduler, _| scheduler.on_solve_timed_out(worker, set, index));
        }
    }

    fn has_solve_timeout(&self) -> bool {
        self.effects.iter().any(|effect| matches!(effect, Effect::SolveTimeout { .. }))
    }

    fn advance_time(&mut self, duration: Duration, live_workers: &[WorkerId]) {
        for _ in 0..duration.as_secs() {
            self.now += SECOND;
            live_workers.iter().for_each(|&worker| self.report_results(worker, 0, |_| FAST_SOLVE_SECONDS));
            self.apply_event(Scheduler::on_tick);
        }
    }
}

#[test]
fn scales_lease_count_with_solve_time() {
    for (solve_seconds, expected_count) in [(FAST_SOLVE_SECONDS, 120), (SLOW_SOLVE_SECONDS, 2)] {
        let mut fixture = SchedulerFixture::with_workers(&[2]);
        fixture.open_set(1, 1, 1000, false);
        assert_eq!(fixture.list_leases(0).len(), 2);
        fixture.report_results(0, 2, |_| solve_seconds);
        assert_eq!(fixture.list_leases(0).len(), expected_count);
    }
}

#[test]
fn distributes_urgent_set_over_busy_workers() {
    let mut fixture = SchedulerFixture::with_workers(&[1, 1, 2]);
    fixture.open_set(1, 1, 2000, false);
    (0..3).for_each(|worker| fixture.report_all_results(worker));
    fixture.open_set(2, 1, 8, true);
    let count_urgent = |worker| fixture.list_leases(worker).iter().filter(|(set, _)| *set == 2).count();
    assert_eq!([count_urgent(0), count_urgent(1), count_urgent(2)], [2, 2, 4]);
}

#[test]
fn divides_solver_time_equally_between_campaigns() {
    let solve_seconds = |set| if set == 1 { 0.01 } else { 0.5 };
    let mut fixture = SchedulerFixture::with_workers(&[2]);
    fixture.open_set(1, 1, 6000, false);
    (0..20).for_each(|_| fixture.report_results(0, usize::MAX, solve_seconds));
    let initial_count = fixture.completed.len() + fixture.list_leases(0).len();
    fixture.open_set(2, 2, 500, false);
    (0..80).for_each(|_| fixture.report_results(0, usize::MAX, solve_seconds));
    let count_completed = |set| fixture.completed.range((set, 0)..(set + 1, 0)).count();
    let ratio = ((count_completed(1) - initial_count) as f64 * solve_seconds(1))
        / (count_completed(2) as f64 * solve_seconds(2));
    assert!((0.9..1.1).contains(&ratio), "{ratio}");
}

#[test]
fn expires_lease_without_reports_and_rejects_late_result() {
    let mut fixture = SchedulerFixture::with_workers(&[1]);
    fixture.open_set(1, 1, 1, false);
    fixture.add_worker(1, 1);
    fixture.advance_time(LEASE_DURATION, &[1]);
    assert_eq!(fixture.list_leases(0), [(1, 0)]);
    fixture.advance_time(2 * SECOND, &[1]);
    assert!(fixture.effects.contains(&Effect::ExpireLease(0)));
    assert_eq!(fixture.list_leases(1), [(1, 0)]);
    assert!(!fixture.scheduler.on_result(0, 1, 0, None));
}

#[test]
fn renews_lease_while_worker_reports() {
    let mut fixture = SchedulerFixture::with_workers(&[1, 1]);
    fixture.open_set(1, 1, 1, false);
    fixture.advance_time(10 * LEASE_DURATION, &[0, 1]);
    assert_eq!(fixture.effects, [Effect::Assign { worker: 0, set: 1, indices: vec![0] }]);
}

#[test]
fn keeps_leases_after_coordinator_pause() {
    let mut fixture = SchedulerFixture::with_workers(&[1]);
    fixture.now += 10 * LEASE_DURATION;
    fixture.apply_event(Scheduler::on_tick);
    assert_eq!(fixture.effects, []);
}

#[test]
fn quarantines_only_sample_that_crashes_workers() {
    let (mut fixture, mut worker) = (SchedulerFixture::with_workers(&[4]), 0);
    fixture.open_set(1, 1, 300, false);
    while fixture.scheduler.count_backlog() > 0 {
        if fixture.list_leases(worker).contains(&(1, 42)) {
            fixture.disconnect_worker(worker);
            worker += 1;
            fixture.add_worker(worker, 4);
        } else {
            fixture.report_all_results(worker);
        }
    }
    assert_eq!(fixture.quarantined, [(1, 42)]);
    assert_eq!(worker, 4, "expected one crash in a batch and three in isolation");
}

#[test]
fn counts_no_attempt_for_simultaneous_worker_crashes() {
    let mut fixture = SchedulerFixture::with_workers(&[1; 6]);
    fixture.open_set(1, 1, 1, false);
    (0..6).for_each(|worker| fixture.disconnect_worker(worker));
    assert_eq!(fixture.scheduler.sets[&1].attempt_counts[&0], 0);
}

#[test]
fn requeues_on_graceful_shutdown_without_counting_attempt() {
    let mut fixture = SchedulerFixture::with_workers(&[2]);
    fixture.open_set(1, 1, 2, false);
    fixture.add_worker(1, 2);
    fixture.apply_event(|scheduler, _| scheduler.on_worker_draining(0, |_, index| index == 0));
    assert_eq!((fixture.list_leases(0), fixture.list_leases(1)), (vec![(1, 0)], vec![(1, 1)]));
    fixture.apply_event(|scheduler, _| assert!(!scheduler.on_worker_disconnected(0)));
    assert_eq!(fixture.list_leases(1), [(1, 0), (1, 1)]);

    fixture.disconnect_worker(1);
    for worker in 2..10 {
        fixture.add_worker(worker, 2);
        fixture.report_all_results(worker);
        assert_eq!(fixture.list_leases(worker), [(1, 0)]);
        fixture.apply_event(|scheduler, _| scheduler.on_worker_draining(worker, |_, _| true));
        fixture.disconnect_worker(worker);
    }
    assert_eq!(fixture.quarantined, []);
}

#[test]
fn times_out_query_but_not_campaign_without_workers() {
    let mut fixture = SchedulerFixture::with_workers(&[]);
    fixture.open_set(1, 1, 5, false);
    fixture.open_set(2, 1, 5, true);
    fixture.advance_time(NO_WORKER_TIMEOUT, &[]);
    assert_eq!(fixture.effects, [Effect::NoWorkerTimeout(2)]);
}

#[test]
fn withdraws_closed_set_and_assigns_next() {
    let mut fixture = SchedulerFixture::with_workers(&[1]);
    fixture.open_set(1, 1, 5, false);
    fixture.open_set(2, 2, 5, false);
    fixture.apply_event(|scheduler, _| scheduler.on_set_closed(1));
    assert!(fixture.effects.contains(&Effect::Withdraw { worker: 0, set: 1 }));
    assert_eq!(fixture.list_leases(0), [(2, 0)]);
}

#[test]
fn applies_store_backpressure_only_to_bulk_work() {
    let mut fixture = SchedulerFixture::with_workers(&[1]);
    fixture.apply_event(|scheduler, _| scheduler.on_commit_queued(MAX_UNCOMMITTED_BYTES + 1));
    fixture.open_set(1, 1, 5, false);
    fixture.open_set(2, 1, 1, true);
    fixture.report_all_results(0);
    assert_eq!((fixture.completed.len(), fixture.list_leases(0).len()), (1, 0));
    fixture.apply_event(|scheduler, _| scheduler.on_commit_finished(MAX_UNCOMMITTED_BYTES));
    assert_eq!(fixture.list_leases(0).len(), 5);
}

#[test]
fn gives_timed_out_samples_to_another_worker_and_slow_worker_no_more() {
    let mut fixture = SchedulerFixture::with_workers(&[1]);
    fixture.open_set(1, 1, 50, false);
    for index in 0..3 {
        assert_eq!(fixture.list_leases(0), [(1, index)]);
        fixture.time_out_leases(0);
    }
    assert_eq!(fixture.list_leases(0), []);
    fixture.advance_time(SLOW_WORKERS_TIMEOUT - SECOND, &[0]);
    fixture.add_worker(1, 1);
    (0..50).for_each(|_| fixture.report_all_results(1));
    assert_eq!((fixture.completed.len(), fixture.has_solve_timeout()), (50, false));
}

#[test]
fn fails_set_after_other_samples_if_one_times_out_on_three_workers() {
    let mut fixture = SchedulerFixture::with_workers(&[1]);
    fixture.open_set(1, 1, 5, false);
    for worker in 0..3 {
        assert_eq!(fixture.list_leases(worker), [(1, 0)]);
        fixture.time_out_leases(worker);
        (0..4).for_each(|_| fixture.report_all_results(worker));
        fixture.add_worker(worker + 1, 1);
    }
    assert_eq!((fixture.completed.len(), fixture.list_leases(3), fixture.has_solve_timeout()), (4, vec![], false));
    fixture.advance_time(SLOW_WORKERS_TIMEOUT, &[0, 1, 2, 3]);
    assert_eq!(fixture.effects.last(), Some(&Effect::SolveTimeout { set: 1, unfinished_count: 1 }));
}

#[test]
fn stops_retrying_samples_that_time_out_on_every_restarted_worker() {
    let mut fixture = SchedulerFixture::with_workers(&[4]);
    fixture.open_set(1, 1, 3, false);
    for worker in 0..9 {
        assert_eq!(fixture.list_leases(worker).len(), 3);
        fixture.time_out_leases(worker);
        fixture.add_worker(worker + 1, 4);
    }
    assert_eq!(fixture.list_leases(9), []);
}

#[test]
fn leases_fewer_samples_if_results_are_large() {
    let mut fixture = SchedulerFixture::with_workers(&[1]);
    let options = SetOptions {
        is_urgent: false,
        waits_for_workers: true,
        is_stored: true,
        result_bytes: 1 << 20,
        cost_key: (1, Accuracy::Default),
    };
    fixture.set_sizes.insert(1, 1000);
    fixture.apply_event(|scheduler, now| scheduler.on_set_opened(1, options, (0..1000).collect(), now));
    fixture.report_results(0, 1, |_| 1e-5);
    assert_eq!(fixture.list_leases(0).len(), 48);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn completes_every_sample_exactly_once_for_any_event_sequence(
        events in prop::collection::vec((0..9_u8, 0..4_usize, 1..40_u32), 0..80),
    ) {
        let mut fixture = SchedulerFixture::with_workers(&[1, 3]);
        for (id, (event, selector, amount)) in (10..).zip(events) {
            let workers: Vec<_> = fixture.scheduler.workers.keys().copied().collect();
            match (event, workers.get(selector).copied()) {
                (0, _) => fixture.open_set(id, i64::from(amount % 2), amount, selector == 0),
                (1, _) | (_, None) => fixture.add_worker(id, selector + 1),
                (2, Some(worker)) => fixture.disconnect_worker(worker),
                (3, Some(worker)) => {
                    fixture.apply_event(|scheduler, _| scheduler.on_worker_draining(worker, |_, index| index % 2 == 0))
                }
                (4, Some(worker)) => fixture.advance_time(amount / 2 * SECOND, &[worker]),
                (5, _) => fixture.apply_event(|scheduler, _| scheduler.on_set_closed(id.saturating_sub(amount.into()))),
                (_, Some(worker)) => {
                    let solve_seconds = if selector == 0 { SLOW_SOLVE_SECONDS } else { FAST_SOLVE_SECONDS };
                    fixture.report_results(worker, amount as usize, |_| solve_seconds)
                }
            }
        }
        fixture.add_worker(1000, 2);
        fixture.advance_time(2 * LEASE_DURATION, &[1000]);
        while !fixture.list_leases(1000).is_empty() {
            fixture.report_all_results(1000);
        }
        prop_assert_eq!(fixture.scheduler.count_backlog(), 0);
    }
}
