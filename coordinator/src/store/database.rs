//! The handle to the database: it queues writes for the writer thread, and reads on the calling thread.

use std::path::Path;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use rusqlite::{Connection, Transaction};
use tokio::sync::oneshot;
use tracing::info;

use super::connections::{DatabaseFile, run_transaction};
use super::error::{RawStoreError, Result, StoreError};
use super::writer::{AppendJob, Job, Writer};

pub const FILE_NAME: &str = "inducta.sqlite";

/// More writes are refused. The scheduler stops leasing long before its results would fill the queue.
pub(super) const MAX_QUEUED_JOBS: usize = 65_536;

#[derive(Clone)]
pub struct Store {
    pub(super) file: Arc<DatabaseFile>,
    jobs: mpsc::Sender<Job>,
    queued_count: Arc<AtomicUsize>,
    /// No key is used twice while the store is open, since a reader may still hold that of a deleted campaign or set.
    last_key: Arc<AtomicI64>,
}

/// The result of a queued write, which async or blocking code can wait for.
#[must_use]
pub struct PendingWrite<T>(Result<oneshot::Receiver<Result<T>>>);

impl<T> PendingWrite<T> {
    pub async fn wait(self) -> Result<T> {
        self.0?.await.unwrap_or(Err(StoreError::Closed))
    }

    pub fn wait_blocking(self) -> Result<T> {
        self.0?.blocking_recv().unwrap_or(Err(StoreError::Closed))
    }
}

impl Store {
    /// Creates or migrates the store in `directory`. If the disk does not allow that, or unless the caller `has_lock`
    /// on `directory`, the store opens for reading in the schema that it has.
    pub fn open(directory: &Path, has_lock: bool) -> Result<Self> {
        let path = directory.join(FILE_NAME);
        let to_store_error = |error: std::io::Error| StoreError::Other { path: path.clone(), cause: error.to_string() };
        let file = Arc::new(DatabaseFile::new(std::path::absolute(&path).map_err(to_store_error)?));
        let mut writer = Writer { file: file.clone(), connection: None, has_lock };
        let write_error = match writer.run_operation(|_| Ok(())) {
            Err(error) if !error.is_disk_fault() => return Err(error),
            result => result.err().inspect(|error| info!(%error, "opening the store for reading")),
        };
        let select = "SELECT max((SELECT ifnull(max(key), 0) FROM campaigns), (SELECT ifnull(max(key), 0) FROM sets))";
        let last_key = file.read(|connection| Ok(connection.query_one(select, [], |row| row.get(0))?));
        let last_key = Arc::new(AtomicI64::new(last_key.map_err(|error| write_error.unwrap_or(error))?));
        let ((jobs, queue), queued_count) = (mpsc::channel(), Arc::<AtomicUsize>::default());
        let store = Self { file, jobs, queued_count: queued_count.clone(), last_key };
        let thread = std::thread::Builder::new().name("store".into());
        thread.spawn(move || writer.run_jobs(&queue, &queued_count)).map_err(to_store_error)?;
        Ok(store)
    }

    /// Completes the queued writes and closes the store. Later writes fail with `Closed`.
    pub async fn close(&self) {
        self.file.close_idle_readers();
        let (closed_sender, closed_receiver) = oneshot::channel();
        self.send_job(Job::Close(closed_sender));
        let _ = closed_receiver.await;
    }

    pub fn directory(&self) -> &Path {
        self.file.path.parent().unwrap_or(&self.file.path)
    }

    /// Fails if the store's files were moved, replaced or deleted.
    pub fn check_identity(&self) -> Result<()> {
        self.file.check_identity()
    }

    pub(super) fn allocate_key(&self) -> i64 {
        self.last_key.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Queues `insert`, which may share a commit with other appends. Calls `on_commit` once that commit has succeeded
    /// or failed, unless the store is closed.
    pub(super) fn queue_append(
        &self,
        row_count: usize,
        insert: impl Fn(&Transaction) -> Result<(), RawStoreError> + Send + 'static,
        on_commit: impl FnOnce(Result<()>) + Send + 'static,
    ) {
        match self.check_capacity() {
            Ok(()) => self.send_job(Job::Append(AppendJob {
                row_count,
                insert: Box::new(insert),
                on_commit: Box::new(on_commit),
            })),
            Err(error) => on_commit(Err(error)),
        }
    }

    /// Queues `operation` as one transaction.
    pub(super) fn write<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&Transaction) -> Result<T, RawStoreError> + Send + 'static,
    ) -> PendingWrite<T> {
        self.queue_operation(|connection| run_transaction(connection, operation))
    }

    pub(super) fn queue_operation<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&mut Connection) -> Result<T, RawStoreError> + Send + 'static,
    ) -> PendingWrite<T> {
        PendingWrite(self.check_capacity().map(|()| {
            let (result_sender, result_receiver) = oneshot::channel();
            self.send_job(Job::Write(Box::new(|writer| drop(result_sender.send(writer.run_operation(operation))))));
            result_receiver
        }))
    }

    /// Runs `query` on a read-only connection. Blocking.
    pub(super) fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T, RawStoreError>) -> Result<T> {
        self.file.read(query)
    }

    fn check_capacity(&self) -> Result<()> {
        let has_capacity = self.queued_count.load(Ordering::Relaxed) < MAX_QUEUED_JOBS;
        if has_capacity { Ok(()) } else { Err(StoreError::Overloaded { limit: MAX_QUEUED_JOBS }) }
    }

    fn send_job(&self, job: Job) {
        self.queued_count.fetch_add(1, Ordering::Relaxed);
        let _ = self.jobs.send(job);
    }
}
