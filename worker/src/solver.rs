//! The function that a worker solves with. It is passed in, so that tests and benchmarks can use a mock.

use std::sync::Arc;

use inducta_common::cancellation::Cancellation;
use inducta_study::{SolveRequest, SolveResult};

/// The solver of one thread. It may keep data from one solve for the next.
pub type SolveFn = Box<dyn FnMut(&SolveRequest, &Cancellation) -> SolveResult>;

/// Called once on each solver thread.
pub type SolverFactory = Arc<dyn Fn() -> SolveFn + Send + Sync>;
