//! Why a worker stops.

use std::time::Duration;

use tonic::Status;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.message())]
    Rejected(Status),
    /// Its thread may run until the process exits.
    #[error("a solve exceeded the deadline of {} s, and did not stop when it was cancelled", .0.as_secs_f64())]
    HungSolve(Duration),
    #[error("cannot start the solver's threads: {0}")]
    ThreadSpawn(std::io::Error),
}
