//! The solver thread pool, with its task queues and its buffer of unreported results.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use inducta_common::cancellation::Cancellation;
use inducta_common::failure::{FailureKind, SolveFailure};
use inducta_proto::sample_result::Result as Outcome;
use inducta_proto::{SampleResult, Ticket};
use tokio::sync::Notify;
use tracing::warn;

use crate::task::Task;
use crate::{Metrics, SolveFn, SolverFactory};

/// The main thread's stack size, so that a worker can solve any study that `inducta solve` can.
const STACK_BYTES: usize = 8 << 20;
/// A solve stops within a second of its cancellation, unless it hangs or the machine is overloaded.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

/// On drop, the running solves are cancelled and the threads exit.
pub struct ThreadPool(Arc<SharedState>);

#[derive(Default)]
struct SharedState {
    state: Mutex<QueueState>,
    task_ready: Condvar,
    report_ready: Notify,
}

#[derive(Default)]
struct QueueState {
    urgent_queue: VecDeque<Task>,
    bulk_queue: VecDeque<Task>,
    /// One slot per thread, indexed by `thread_index`.
    running: Vec<Option<RunningTask>>,
    finished: Vec<SampleResult>,
    is_shut_down: bool,
}

struct RunningTask {
    ticket: Ticket,
    elapsed: Duration,
    /// False once the task has timed out, or the session that leased it has ended. Its result is discarded.
    is_leased: bool,
    cancellation: Cancellation,
}

impl ThreadPool {
    pub fn start(thread_count: usize, create_solver: &SolverFactory, metrics: &Metrics) -> std::io::Result<Self> {
        let pool = Self(Arc::default());
        pool.0.lock().running.resize_with(thread_count, || None);
        for thread_index in 0..thread_count {
            let (shared, create_solver, metrics) = (pool.0.clone(), create_solver.clone(), metrics.clone());
            let builder = std::thread::Builder::new().name(format!("solver-{thread_index}")).stack_size(STACK_BYTES);
            builder.spawn(move || shared.run_thread(thread_index, create_solver(), &metrics))?;
        }
        Ok(pool)
    }

    pub fn enqueue_tasks(&self, tasks: impl Iterator<Item = Task>) {
        let mut state = self.0.lock();
        for task in tasks {
            if task.is_urgent() { state.urgent_queue.push_back(task) } else { state.bulk_queue.push_back(task) }
        }
        drop(state);
        self.0.task_ready.notify_all();
    }

    pub fn cancel_set(&self, set_id: u64) {
        let mut state = self.0.lock();
        state.urgent_queue.retain(|task| task.ticket().set != set_id);
        state.bulk_queue.retain(|task| task.ticket().set != set_id);
        let running = state.running.iter().flatten().filter(|running| running.ticket.set == set_id);
        running.for_each(|running| running.cancellation.cancel());
    }

    /// Clears the queues. Returns the tickets of the tasks that are running, or finished but not yet reported.
    pub fn release_queued_tasks(&self) -> Vec<Ticket> {
        let mut state = self.0.lock();
        state.urgent_queue.clear();
        state.bulk_queue.clear();
        let running = state.running.iter().flatten().filter(|running| running.is_leased).map(|running| running.ticket);
        running.chain(state.finished.iter().map(|result| Ticket { set: result.set, index: result.index })).collect()
    }

    /// Discards all tasks and results. Leases expire with their session, and tickets are invalid in the next one.
    pub fn discard_leases(&self) {
        self.release_queued_tasks();
        let mut state = self.0.lock();
        state.finished.clear();
        for running in state.running.iter_mut().flatten() {
            running.is_leased = false;
            running.cancellation.cancel();
        }
    }

    pub async fn wait_for_report(&self) {
        self.0.report_ready.notified().await;
    }

    /// Returns the results since the last call, and whether the pool is idle (no task queued or running).
    pub fn take_results(&self) -> (Vec<SampleResult>, bool) {
        let mut state = self.0.lock();
        (std::mem::take(&mut state.finished), state.queued_count() == 0 && state.running.iter().all(Option::is_none))
    }

    /// Adds `tick_period` to the time of the running tasks, and cancels and reports those that reach `deadline`.
    /// Returns whether one is still running `STOP_TIMEOUT` after that.
    pub fn enforce_deadline(&self, tick_period: Duration, deadline: Duration) -> bool {
        let QueueState { running, finished, .. } = &mut *self.0.lock();
        let mut has_hung = false;
        for running in running.iter_mut().flatten() {
            if running.elapsed >= deadline && !running.cancellation.is_cancelled() {
                warn!(
                    sample = running.ticket.index,
                    deadline_seconds = deadline.as_secs_f64(),
                    "a solve exceeded its deadline"
                );
                running.cancellation.cancel();
                running.is_leased = false;
                let failure = SolveFailure::new(FailureKind::Timeout, "the solve exceeded its worker's deadline");
                finished.push(SampleResult::from_failure(running.ticket, failure));
                self.0.report_ready.notify_one();
            }
            has_hung |= running.elapsed >= deadline.saturating_add(STOP_TIMEOUT);
            running.elapsed += tick_period;
        }
        has_hung
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        self.0.lock().is_shut_down = true;
        self.discard_leases();
        self.0.task_ready.notify_all();
    }
}

impl QueueState {
    fn queued_count(&self) -> usize {
        self.urgent_queue.len() + self.bulk_queue.len()
    }
}

impl SharedState {
    fn lock(&self) -> MutexGuard<'_, QueueState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run_thread(&self, thread_index: usize, mut solve: SolveFn, metrics: &Metrics) {
        while let Some((task, cancellation)) = self.wait_for_task(thread_index) {
            metrics.busy_threads.inc();
            let result = task.solve_sample(&mut solve, &cancellation);
            metrics.busy_threads.dec();
            if matches!(result.result, Some(Outcome::Solution(_))) {
                metrics.solved.inc();
            } else if !cancellation.is_cancelled() {
                metrics.failed.inc();
            }

            let mut state = self.lock();
            if state.running[thread_index].take().is_some_and(|running| running.is_leased) {
                state.finished.push(result);
            }
            // Each report costs a commit, so buffer bulk results until a third of the leased tasks are done.
            // The remaining tasks keep the threads busy until the next assignment arrives.
            if task.is_urgent() || 2 * state.finished.len() >= state.queued_count() {
                self.report_ready.notify_one();
            }
        }
    }

    fn wait_for_task(&self, thread_index: usize) -> Option<(Task, Cancellation)> {
        let wait_result =
            self.task_ready.wait_while(self.lock(), |state| state.queued_count() == 0 && !state.is_shut_down);
        let mut state = wait_result.unwrap_or_else(PoisonError::into_inner);
        if state.is_shut_down {
            return None;
        }
        let task = state.urgent_queue.pop_front().or_else(|| state.bulk_queue.pop_front())?;
        let cancellation = Cancellation::default();
        state.running[thread_index] = Some(RunningTask {
            ticket: task.ticket(),
            elapsed: Duration::ZERO,
            is_leased: true,
            cancellation: cancellation.clone(),
        });
        Some((task, cancellation))
    }
}
