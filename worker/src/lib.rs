//! Inducta's worker: connects to a coordinator, solves the assigned samples on a thread pool, and returns the results.
//!
//! It has no persistent state. If it stops or disconnects, its unreported samples are reassigned to other workers.

mod error;
mod metrics;
pub mod mock;
mod session;
mod solver;
mod task;
mod thread_pool;
mod worker;

pub use error::Error;
pub use metrics::Metrics;
pub use solver::{SolveFn, SolverFactory};
pub use worker::Worker;
