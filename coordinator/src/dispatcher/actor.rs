//! The dispatcher's state and event loop.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use inducta_common::failure::{FailureKind, SolveFailure};
use inducta_study::SolveResult;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::sync::CancellationToken;
use tracing::{error, info, warn};

use super::open_set::OpenSet;
use super::session::{Assignment, Orders, Payload, Receipt, Report, SampleResult, SessionError, WorkerSnapshot};
use super::set_request::{Destination, SetRequest};
use crate::error::{Error, Result, shorten_message};
use crate::metrics::Metrics;
use crate::scheduler::{Effect, Scheduler, SchedulerPolicy, SetId, SetOptions, WorkerId};
use crate::store::{SampleRow, Store, StoreError};

const HEARTBEATS_PER_LEASE: u32 = 5;
const MAX_TICK_INTERVAL: Duration = Duration::from_millis(500);

pub enum Message {
    OpenSet {
        set: SetId,
        request: Box<SetRequest>,
        result_sender: oneshot::Sender<Result<Vec<SolveResult>>>,
    },
    CloseSet(SetId),
    WorkerJoined {
        worker: WorkerId,
        name: String,
        thread_count: u32,
        outbox: mpsc::Sender<Result<Orders, SessionError>>,
    },
    WorkerReported(WorkerId, Report),
    /// A part of a report has arrived.
    WorkerActive(WorkerId),
    WorkerDisconnected(WorkerId),
    ListWorkers(oneshot::Sender<Vec<WorkerSnapshot>>),
}

struct Session {
    name: String,
    thread_count: u32,
    result_count: u64,
    outbox: mpsc::Sender<Result<Orders, SessionError>>,
}

/// The outcome of committing one report's results for one set.
struct CommitResult {
    worker: Option<WorkerId>,
    receipt: Receipt,
    byte_count: usize,
    outcome: Result<(), StoreError>,
}

pub struct DispatcherActor {
    scheduler: Scheduler,
    lease_duration: Duration,
    sessions: BTreeMap<WorkerId, Session>,
    sets: HashMap<SetId, OpenSet>,
    /// Unsent orders by worker, batched so that one event produces one message.
    pending_orders: HashMap<WorkerId, Orders>,
    store: Store,
    /// Unbounded, so that the store's writer never blocks. Holds at most one entry per in-flight append.
    commit_sender: mpsc::UnboundedSender<CommitResult>,
    metrics: Metrics,
}

impl DispatcherActor {
    pub async fn run(
        policy: SchedulerPolicy,
        store: Store,
        metrics: Metrics,
        mut messages: mpsc::Receiver<Message>,
        shutdown: CancellationToken,
    ) {
        let (commit_sender, mut commit_receiver) = mpsc::unbounded_channel();
        let (scheduler, (sessions, sets, pending_orders)) =
            (Scheduler::new(policy, Instant::now()), Default::default());
        let mut actor = Self {
            scheduler,
            lease_duration: policy.lease_duration,
            sessions,
            sets,
            pending_orders,
            store,
            commit_sender,
            metrics,
        };
        let mut ticks = interval(MAX_TICK_INTERVAL.min(policy.lease_duration / 10));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut shutdown = std::pin::pin!(shutdown.cancelled());
        loop {
            tokio::select! {
                biased;
                () = &mut shutdown => break,
                _ = ticks.tick() => actor.scheduler.on_tick(Instant::now()),
                Some(commit) = commit_receiver.recv() => actor.on_committed(commit),
                Some(message) = messages.recv() => actor.on_message(message),
            }
            actor.apply_effects();
        }
        for session in actor.sessions.into_values() {
            let _ = session.outbox.try_send(Err(SessionError::ShuttingDown));
        }
    }

    fn on_message(&mut self, message: Message) {
        match message {
            Message::OpenSet { set, request, result_sender } => {
                let mut open_set = OpenSet::new(*request, result_sender);
                let pending = std::mem::take(&mut open_set.request.pending_indices);
                self.scheduler.on_set_opened(set, open_set.request.options, pending, Instant::now());
                self.sets.insert(set, open_set);
                self.close_if_complete(set);
            }
            Message::CloseSet(set) => self.close_set(set, Err(Error::Cancelled)),
            Message::WorkerJoined { worker, name, thread_count: threads, outbox } => {
                info!(worker = name, threads, "a worker joined");
                let heartbeat_interval = Some(self.lease_duration / HEARTBEATS_PER_LEASE);
                let _ = outbox.try_send(Ok(Orders { heartbeat_interval, ..Orders::default() }));
                self.sessions.insert(worker, Session { name, thread_count: threads, result_count: 0, outbox });
                self.scheduler.on_worker_joined(worker, threads as usize, Instant::now());
            }
            Message::WorkerReported(worker, report) => self.on_report(worker, report),
            Message::WorkerActive(worker) => self.scheduler.renew_leases(worker, Instant::now()),
            Message::WorkerDisconnected(worker) => self.on_disconnected(worker),
            Message::ListWorkers(reply) => {
                let describe_worker = |(&id, session): (&WorkerId, &Session)| WorkerSnapshot {
                    name: session.name.clone(),
                    thread_count: session.thread_count,
                    leased_count: self.scheduler.count_leased(id) as u32,
                    result_count: session.result_count,
                };
                let _ = reply.send(self.sessions.iter().map(describe_worker).collect());
            }
        }
    }

    fn on_report(&mut self, worker: WorkerId, Report { results, is_idle, retained_samples }: Report) {
        let Some(session) = self.sessions.get_mut(&worker) else { return };
        let mut leased_results = Vec::with_capacity(results.len());
        for SampleResult { set, index, solve_seconds, payload } in results {
            match payload {
                _ if !self.scheduler.has_lease(worker, set, index) => {}
                Ok(payload) => leased_results.push((set, index, solve_seconds, payload)),
                Err(malformed) => {
                    warn!(worker = session.name, %malformed, "disconnecting a worker that sent a malformed result");
                    let _ = session.outbox.try_send(Err(SessionError::MalformedResult(malformed.clone())));
                    if let Some(attempt_count) = self.scheduler.on_result_rejected(worker, set, index) {
                        let cause = shorten_message(malformed);
                        self.quarantine_sample(
                            set,
                            index,
                            format!("{attempt_count} results were rejected, the last as {cause}"),
                        );
                    }
                    // Its other samples are requeued without a failed attempt.
                    self.scheduler.on_worker_draining(worker, |_, _| false);
                    return self.on_disconnected(worker);
                }
            }
        }
        let mut results_by_set = BTreeMap::<SetId, Vec<_>>::new();
        for (set, index, solve_seconds, payload) in leased_results {
            // A cancellation or a timeout is not a property of the sample, so it is never delivered as its failure.
            match payload.failure_kind() {
                Some(FailureKind::Cancelled) => self.scheduler.on_solve_cancelled(worker, set, index),
                Some(FailureKind::Timeout) => {
                    warn!(worker = session.name, sample = index, "a solve timed out, and waits for another worker");
                    self.metrics.timed_out_solves.inc();
                    self.scheduler.on_solve_timed_out(worker, set, index);
                }
                // A failure can be much faster than a solve, and would bias the scheduler's solve-time estimate.
                failure_kind => {
                    if self.scheduler.on_result(worker, set, index, failure_kind.is_none().then_some(solve_seconds)) {
                        session.result_count += 1;
                        results_by_set.entry(set).or_default().push((index, payload));
                    }
                }
            }
        }
        results_by_set.into_iter().for_each(|(set, results)| self.deliver_results(set, results, Some(worker)));
        if let Some(retained_samples) = retained_samples {
            self.scheduler.on_worker_draining(worker, |set, index| retained_samples.contains(&(set, index)));
        }
        self.scheduler.on_report(worker, is_idle, Instant::now());
    }

    fn on_disconnected(&mut self, worker: WorkerId) {
        let Some(session) = self.sessions.remove(&worker) else { return };
        let leased = self.scheduler.count_leased(worker);
        if self.scheduler.on_worker_disconnected(worker) {
            warn!(worker = session.name, leased, "a worker was lost");
            self.metrics.workers_lost.inc();
        } else {
            info!(worker = session.name, "a worker left");
        }
    }

    fn quarantine_sample(&mut self, set: SetId, index: u32, cause: String) {
        warn!(sample = index, cause, "a sample is quarantined");
        self.metrics.quarantined_samples.inc();
        let failure = SolveFailure::new(FailureKind::Internal, format!("set aside: {cause}"));
        self.deliver_results(set, vec![(index, Payload::Decoded(Err(failure)))], None);
    }

    fn deliver_results(&mut self, set: SetId, results: Vec<(u32, Payload)>, worker: Option<WorkerId>) {
        let Some(open_set) = self.sets.get_mut(&set) else { return };
        let solved_count = results.iter().filter(|(_, payload)| payload.failure_kind().is_none()).count();
        self.metrics.solved_samples.inc_by(solved_count as u64);
        self.metrics.failed_samples.inc_by((results.len() - solved_count) as u64);
        let rows: Vec<_> =
            results.into_iter().filter_map(|(index, payload)| open_set.accept_result(index, payload)).collect();
        let Destination::Store { key, .. } = open_set.request.destination else { return self.close_if_complete(set) };
        let byte_count = rows.iter().map(SampleRow::byte_count).sum();
        self.scheduler.on_commit_queued(byte_count);
        let receipt = Receipt { set, indices: rows.iter().map(|row| row.index).collect() };
        let commit_sender = self.commit_sender.clone();
        self.store.append_rows(key, rows, move |outcome| {
            drop(commit_sender.send(CommitResult { worker, receipt, byte_count, outcome }))
        });
    }

    fn on_committed(&mut self, CommitResult { worker, receipt, byte_count, outcome }: CommitResult) {
        let (set, row_count) = (receipt.set, receipt.indices.len());
        match (outcome, self.sets.get_mut(&set)) {
            (Ok(()), Some(open_set)) => {
                open_set.outstanding_count -= row_count;
                if let Destination::Store { stages, .. } = &open_set.request.destination {
                    stages.advance_progress(row_count as u64, Instant::now());
                }
                if let Some(worker) = worker {
                    self.pending_orders.entry(worker).or_default().receipts.push(receipt);
                }
                self.close_if_complete(set);
            }
            (Err(error), Some(_)) => {
                error!(%error, "results could not be stored");
                self.close_set(set, Err(error.into()));
            }
            (_, None) => {}
        }
        self.scheduler.on_commit_finished(byte_count);
    }

    fn close_if_complete(&mut self, set: SetId) {
        if self.sets.get(&set).is_some_and(|open_set| open_set.outstanding_count == 0) {
            self.close_set(set, Ok(()));
        }
    }

    fn close_set(&mut self, set: SetId, outcome: Result<()>) {
        if let Some(open_set) = self.sets.remove(&set) {
            self.scheduler.on_set_closed(set);
            open_set.finish(outcome);
        }
    }

    /// Applies the scheduler's effects and sends the resulting orders, until no new effects arise.
    fn apply_effects(&mut self) {
        loop {
            let effects = self.scheduler.take_effects();
            if effects.is_empty() && self.pending_orders.is_empty() {
                break;
            }
            effects.into_iter().for_each(|effect| self.apply_effect(effect));
            for (worker, orders) in std::mem::take(&mut self.pending_orders) {
                // The session's reader task handles a closed outbox, since it may still have a `Farewell` to deliver.
                let send_result = self.sessions.get(&worker).map(|session| session.outbox.try_send(Ok(orders)));
                if let Some(Err(mpsc::error::TrySendError::Full(_))) = send_result {
                    self.on_disconnected(worker);
                }
            }
        }
        self.metrics.backlog.set(self.scheduler.count_backlog() as i64);
        self.metrics.workers.set(self.sessions.len() as i64);
        self.metrics.threads.set(self.scheduler.thread_count() as i64);
    }

    fn apply_effect(&mut self, effect: Effect) {
        match effect {
            Effect::Assign { worker, set, indices } => {
                let Some(OpenSet { request, .. }) = self.sets.get(&set) else { return };
                let (work, SetOptions { is_urgent, is_stored, .. }) = (request.work.clone(), request.options);
                let orders = self.pending_orders.entry(worker).or_default();
                orders.assignments.push(Assignment { set, work, is_urgent, is_stored, indices });
            }
            Effect::Withdraw { worker, set } => self.pending_orders.entry(worker).or_default().withdrawn_sets.push(set),
            Effect::RequestReport(worker) => self.pending_orders.entry(worker).or_default().requests_report = true,
            Effect::ExpireLease(worker) => {
                let Some(session) = self.sessions.remove(&worker) else { return };
                warn!(worker = session.name, "a worker's lease expired; reassigning its samples");
                self.metrics.workers_lost.inc();
                let _ = session.outbox.try_send(Err(SessionError::LeaseExpired));
            }
            Effect::Quarantine { set, index, attempt_count } => {
                self.quarantine_sample(
                    set,
                    index,
                    format!("its worker crashed or its lease expired in {attempt_count} isolated attempts"),
                );
            }
            Effect::SolveTimeout { set, unfinished_count } => {
                self.close_set(set, Err(Error::SolveTimeout(unfinished_count)))
            }
            Effect::NoWorkerTimeout(set) => self.close_set(set, Err(Error::NoWorker)),
        }
    }
}
