//! Runs blocking tasks from async code. A panic in a task becomes an error.

use crate::error::{Error, Result};

/// Runs `task` on the blocking thread pool.
pub async fn run_blocking<T: Send + 'static>(task: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(task)
        .await
        .unwrap_or_else(|error| Err(if error.is_panic() { Error::TaskPanic(error) } else { Error::ShuttingDown }))
}

/// Like [`run_blocking`], for tasks that may block for hours and would otherwise exhaust the pool.
pub async fn run_on_dedicated_thread<T: Send + 'static>(
    task: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (result_sender, result_receiver) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new().name("campaign".into()).spawn(move || drop(result_sender.send(task())));
    thread.map_err(Error::ThreadSpawn)?;
    result_receiver.await.unwrap_or(Err(Error::ThreadPanic))
}
