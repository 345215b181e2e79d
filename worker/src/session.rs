//! One connection to the coordinator, from the `Hello` message to the `Farewell` message.

use std::time::Duration;

use inducta_proto::client_channel::ConnectionConfig;
use inducta_proto::worker_message::Kind;
use inducta_proto::workers_client::WorkersClient;
use inducta_proto::{Farewell, Hello, Orders, Report, WorkerMessage, client};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Status, Streaming};
use tracing::info;

use crate::metrics::Metrics;
use crate::task::StudyCache;
use crate::thread_pool::ThreadPool;

/// The maximum time that a result is buffered before it is reported.
const MAX_REPORT_DELAY: Duration = Duration::from_millis(250);
/// How long a stopping worker waits for running solves.
const SHUTDOWN_SOLVE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Session {
    /// Bounded in practice: results by the lease count, and heartbeats by the connection's keep-alive timeout.
    sender: mpsc::UnboundedSender<WorkerMessage>,
    order_stream: Streaming<Orders>,
    study_cache: StudyCache,
    heartbeat_interval: Duration,
    last_report_at: Instant,
    metrics: Metrics,
}

impl Session {
    pub async fn open(coordinator: &ConnectionConfig, hello: Hello, metrics: Metrics) -> Result<Self, Status> {
        let channel = coordinator.connect().await?;
        let (sender, receiver) = mpsc::unbounded_channel();
        let _ = sender.send(WorkerMessage { kind: Some(Kind::Hello(hello)) });
        let mut order_stream =
            client!(WorkersClient, channel).work(UnboundedReceiverStream::new(receiver)).await?.into_inner();
        let handshake_reply = order_stream.message().await?.ok_or_else(make_closed_status)?;
        let heartbeat_interval = Duration::try_from_secs_f64(handshake_reply.heartbeat_seconds).unwrap_or_default();
        Ok(Self {
            sender,
            order_stream,
            study_cache: StudyCache::default(),
            heartbeat_interval: heartbeat_interval.max(Duration::from_millis(10)),
            last_report_at: Instant::now(),
            metrics,
        })
    }

    /// Returns `Ok` after `shutdown` is cancelled and the session is closed, or `Err` if the connection is lost.
    pub async fn serve(mut self, pool: &ThreadPool, shutdown: &CancellationToken) -> Result<(), Status> {
        let period = MAX_REPORT_DELAY.min(self.heartbeat_interval / 2);
        let mut ticker = interval(period);
        ticker.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let send_if_empty = tokio::select! {
                () = shutdown.cancelled() => break,
                orders = self.order_stream.message() => {
                    if !self.apply_orders(orders?.ok_or_else(make_closed_status)?, pool) {
                        continue;
                    }
                    true
                }
                () = pool.wait_for_report() => false,
                _ = ticker.tick() => self.last_report_at.elapsed() + period >= self.heartbeat_interval,
            };
            self.flush_results(pool, send_if_empty);
        }
        self.close_session(pool).await;
        Ok(())
    }

    /// Applies `orders` to `pool`. Returns whether the coordinator requests an immediate report.
    fn apply_orders(&mut self, orders: Orders, pool: &ThreadPool) -> bool {
        orders
            .assignments
            .into_iter()
            .for_each(|assignment| pool.enqueue_tasks(self.study_cache.create_tasks(assignment)));
        orders.withdrawn.into_iter().for_each(|set_id| pool.cancel_set(set_id));
        self.metrics
            .acknowledged
            .inc_by(orders.receipts.iter().map(|acknowledgement| acknowledgement.indices.len() as u64).sum());
        orders.roll_call
    }

    /// Sends the finished results, or an empty report if `send_if_empty`. Returns whether `pool` is idle.
    fn flush_results(&mut self, pool: &ThreadPool, send_if_empty: bool) -> bool {
        let (mut results, is_idle) = pool.take_results();
        if results.is_empty() && !send_if_empty {
            return is_idle;
        }
        // Fields are large, so send each result with fields in a separate message.
        for result in results.extract_if(.., |result| result.fields.is_some()) {
            self.send_report(Report { results: vec![result], ..Report::default() });
        }
        self.send_report(Report { results, idle: is_idle, farewell: None });
        is_idle
    }

    fn send_report(&mut self, report: Report) {
        // Ignore a send error: if the connection is closed, `order_stream` yields the cause.
        let _ = self.sender.send(WorkerMessage { kind: Some(Kind::Report(report)) });
        self.last_report_at = Instant::now();
    }

    async fn close_session(mut self, pool: &ThreadPool) {
        info!("stopping: releasing the queued samples");
        self.send_report(Report {
            farewell: Some(Farewell { keeping: pool.release_queued_tasks() }),
            ..Report::default()
        });
        let drain_results = async {
            while !self.flush_results(pool, false) {
                pool.wait_for_report().await;
            }
        };
        let _ = timeout(SHUTDOWN_SOLVE_TIMEOUT, drain_results).await;
        drop(self.sender);
        // The coordinator closes its stream after it has read the worker's stream to the end.
        while let Ok(Some(_)) = self.order_stream.message().await {}
    }
}

fn make_closed_status() -> Status {
    Status::unavailable("the coordinator ended the session")
}
