//! The thread that owns the one writing connection.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use rusqlite::{Connection, Transaction};
use tokio::sync::oneshot;

use super::connections::{DatabaseFile, run_transaction};
use super::error::{RawStoreError, Result};

/// Group commit: queued appends are merged into one transaction until it has at least this many rows.
const MAX_ROWS_PER_COMMIT: usize = 4096;

pub enum Job {
    Append(AppendJob),
    Write(Box<dyn FnOnce(&mut Writer) + Send>),
    Close(oneshot::Sender<()>),
}

pub struct AppendJob {
    pub row_count: usize,
    pub insert: InsertOperation,
    pub on_commit: Box<dyn FnOnce(Result<()>) + Send>,
}

type InsertOperation = Box<dyn Fn(&Transaction) -> Result<(), RawStoreError> + Send>;

pub struct Writer {
    pub file: Arc<DatabaseFile>,
    /// `None` while the disk has not let it open. Each operation tries again.
    pub connection: Option<Connection>,
    /// Without the data directory's lock, the writer never connects.
    pub has_lock: bool,
}

impl Writer {
    /// Succeeds only if the written files are still those at the store's path.
    pub fn run_operation<T>(
        &mut self,
        operation: impl FnOnce(&mut Connection) -> Result<T, RawStoreError>,
    ) -> Result<T> {
        self.file.check_identity()?;
        let connection = match &mut self.connection {
            Some(connection) => connection,
            None if self.has_lock => self.connection.insert(self.file.connect_writer()?),
            None => return Err(RawStoreError::Unlocked.with_path(&self.file.path)),
        };
        let result = operation(connection).map_err(|error| error.with_path(&self.file.path));
        self.file.check_identity().and(result)
    }

    /// Decrements `queued_count` for each job that it takes from `queue`.
    pub fn run_jobs(mut self, queue: &mpsc::Receiver<Job>, queued_count: &AtomicUsize) {
        let count_job = |_: &Job| _ = queued_count.fetch_sub(1, Ordering::Relaxed);
        let mut deferred_job = None;
        while let Some(job) = deferred_job.take().or_else(|| queue.recv().ok().inspect(count_job)) {
            match job {
                Job::Append(first) => {
                    let (mut row_count, mut batch) = (first.row_count, vec![first]);
                    while row_count < MAX_ROWS_PER_COMMIT && deferred_job.is_none() {
                        match queue.try_recv().inspect(count_job) {
                            Ok(Job::Append(append)) => row_count += batch.push_mut(append).row_count,
                            Ok(other) => deferred_job = Some(other),
                            Err(_) => break,
                        }
                    }
                    let insert =
                        |transaction: &Transaction| batch.iter().try_for_each(|append| (append.insert)(transaction));
                    let result = self.run_operation(|connection| run_transaction(connection, insert));
                    batch.into_iter().for_each(|append| (append.on_commit)(result.clone()));
                }
                Job::Write(operation) => operation(&mut self),
                Job::Close(closed_sender) => {
                    drop(self);
                    let _ = closed_sender.send(());
                    return;
                }
            }
        }
    }
}
