//! The handle through which campaigns and worker sessions reach the dispatcher.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use inducta_study::SolveResult;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::actor::{DispatcherActor, Message};
use super::session::{Orders, Report, SessionError, WorkerSnapshot};
use super::set_request::SetRequest;
use crate::error::{Error, Result};
use crate::metrics::Metrics;
use crate::scheduler::{SchedulerPolicy, WorkerId};
use crate::store::Store;

/// When the mailbox is full, sessions stop reading, and HTTP/2 flow control applies backpressure to the workers.
const MAILBOX_CAPACITY: usize = 256;
/// A worker with this many unread orders is disconnected.
const OUTBOX_CAPACITY: usize = 4096;

#[derive(Clone)]
pub struct Dispatcher {
    mailbox: mpsc::Sender<Message>,
    last_id: Arc<AtomicU64>,
}

impl Dispatcher {
    /// The actor runs until `shutdown`, and then ends every session.
    pub fn start(policy: SchedulerPolicy, store: Store, metrics: Metrics, shutdown: CancellationToken) -> Self {
        let (mailbox, messages) = mpsc::channel(MAILBOX_CAPACITY);
        tokio::spawn(DispatcherActor::run(policy, store, metrics, messages, shutdown));
        Self { mailbox, last_id: Arc::default() }
    }

    /// Solves `request` on the workers. Withdraws its samples if `cancellation` is triggered. Returns one result per
    /// point for `Destination::Caller`, and none for `Destination::Store`.
    pub async fn solve_set(&self, request: SetRequest, cancellation: &CancellationToken) -> Result<Vec<SolveResult>> {
        let (set, (result_sender, results)) = (self.allocate_id(), oneshot::channel());
        self.send_message(Message::OpenSet { set, request: Box::new(request), result_sender }).await?;
        match cancellation.run_until_cancelled(results).await {
            Some(results) => results.unwrap_or(Err(Error::ShuttingDown)),
            None => self.send_message(Message::CloseSet(set)).await.and(Err(Error::Cancelled)),
        }
    }

    pub async fn register_worker(
        &self,
        name: String,
        thread_count: u32,
    ) -> Result<(WorkerId, mpsc::Receiver<Result<Orders, SessionError>>)> {
        let (worker, (outbox, orders)) = (self.allocate_id(), mpsc::channel(OUTBOX_CAPACITY));
        self.send_message(Message::WorkerJoined { worker, name, thread_count, outbox }).await?;
        Ok((worker, orders))
    }

    pub async fn submit_report(&self, worker: WorkerId, report: Report) -> Result<()> {
        self.send_message(Message::WorkerReported(worker, report)).await
    }

    pub async fn renew_leases(&self, worker: WorkerId) -> Result<()> {
        self.send_message(Message::WorkerActive(worker)).await
    }

    pub async fn notify_disconnected(&self, worker: WorkerId) {
        let _ = self.send_message(Message::WorkerDisconnected(worker)).await;
    }

    pub async fn list_workers(&self) -> Result<Vec<WorkerSnapshot>> {
        let (reply, workers) = oneshot::channel();
        self.send_message(Message::ListWorkers(reply)).await?;
        workers.await.map_err(|_| Error::ShuttingDown)
    }

    fn allocate_id(&self) -> u64 {
        self.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    async fn send_message(&self, message: Message) -> Result<()> {
        self.mailbox.send(message).await.map_err(|_| Error::ShuttingDown)
    }
}
