//! Checks and solves studies in this process. Workers and the command line both call it.

mod batch;
mod check;
mod engine;
mod error;
mod skin_depth;

pub use batch::{BatchSolver, ThreadPoolError};
pub use check::{CheckReport, DeviceSize, check_study, collect_range_warnings};
pub use engine::Engine;
pub use error::EngineError;
pub use inducta_solver::VERSION as SOLVER_VERSION;
pub use skin_depth::SkinDepth;
