//! The worker: its configuration, its reconnection loop and its solve timeout.

use std::time::Duration;

use inducta_proto::client_channel::{self, ConnectionConfig};
use inducta_proto::{Hello, PROTOCOL_VERSION};
use tokio::time::{MissedTickBehavior, interval, sleep};
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status};
use tracing::{debug, info, warn};

use crate::error::Error;
use crate::metrics::Metrics;
use crate::session::Session;
use crate::solver::SolverFactory;
use crate::thread_pool::ThreadPool;

/// How long a stopping worker may take to finish its solves and report their results.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);
const MIN_WATCHDOG_PERIOD: Duration = Duration::from_millis(1);
const MAX_WATCHDOG_PERIOD: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Worker {
    pub coordinator: ConnectionConfig,
    pub name: String,
    pub thread_count: usize,
    /// The timeout for one solve. A solve that does not stop once it is cancelled ends `run` with `Error::HungSolve`.
    pub deadline: Duration,
    pub solver_version: String,
    pub create_solver: SolverFactory,
    pub metrics: Metrics,
}

impl Worker {
    /// Solves samples until `shutdown` is cancelled, reconnecting with backoff after transient errors.
    pub async fn run(&self, shutdown: &CancellationToken) -> Result<(), Error> {
        let pool =
            ThreadPool::start(self.thread_count, &self.create_solver, &self.metrics).map_err(Error::ThreadSpawn)?;
        let session_shutdown = shutdown.child_token();
        let mut has_hung = false;
        let watchdog = async {
            has_hung = session_shutdown.run_until_cancelled(self.wait_for_hung_solve(&pool)).await.is_some();
            session_shutdown.cancel();
            sleep(SHUTDOWN_TIMEOUT).await;
        };
        tokio::select! {
            result = self.run_sessions(&pool, &session_shutdown) => result?,
            () = watchdog => warn!("timed out waiting for the coordinator to close the session"),
        }
        if has_hung { Err(Error::HungSolve(self.deadline)) } else { Ok(()) }
    }

    /// Counts ticks instead of wall-clock time, so that suspending the process does not cause a false timeout.
    async fn wait_for_hung_solve(&self, pool: &ThreadPool) {
        let tick_period = (self.deadline / 10).clamp(MIN_WATCHDOG_PERIOD, MAX_WATCHDOG_PERIOD);
        let mut ticker = interval(tick_period);
        ticker.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while !pool.enforce_deadline(tick_period, self.deadline) {
            ticker.tick().await;
        }
    }

    async fn open_session(&self) -> Result<Session, Status> {
        let hello = Hello {
            protocol_version: PROTOCOL_VERSION,
            solver_version: self.solver_version.clone(),
            name: self.name.clone(),
            threads: self.thread_count as u32,
        };
        Session::open(&self.coordinator, hello, self.metrics.clone()).await
    }

    async fn run_sessions(&self, pool: &ThreadPool, session_shutdown: &CancellationToken) -> Result<(), Error> {
        let mut retry_delays = client_channel::create_backoff();
        let mut last_error_message = String::new();
        while let Some(open_result) = session_shutdown.run_until_cancelled(self.open_session()).await {
            let session_result = match open_result {
                Ok(session) => {
                    info!(coordinator = self.coordinator.url, threads = self.thread_count, "connected");
                    (retry_delays, last_error_message) = (client_channel::create_backoff(), String::new());
                    self.metrics.connected.set(1);
                    let session_result = session.serve(pool, session_shutdown).await;
                    self.metrics.connected.set(0);
                    pool.discard_leases();
                    session_result
                }
                Err(status) => Err(status),
            };
            let Err(status) = session_result else { break };
            if is_fatal(&status) {
                return Err(Error::Rejected(status));
            }
            if status.message() == last_error_message {
                debug!(cause = status.message(), "the coordinator is still unreachable");
            } else {
                last_error_message = status.message().to_owned();
                info!(cause = status.message(), "waiting for the coordinator");
            }
            session_shutdown.run_until_cancelled(sleep(retry_delays.next().unwrap_or_default())).await;
        }
        Ok(())
    }
}

/// Whether `status` is a permanent error, which a retry cannot resolve.
fn is_fatal(status: &Status) -> bool {
    let fatal_codes = [Code::Unauthenticated, Code::FailedPrecondition, Code::InvalidArgument, Code::Unimplemented];
    fatal_codes.contains(&status.code()) && !client_channel::is_transient(status)
}
