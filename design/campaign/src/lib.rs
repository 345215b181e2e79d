//! A campaign's steps and queries: sampling, training, refinement, verification and control.
//!
//! All of it is blocking code over a [`Backend`], which solves and stores. A [`Context`] joins a [`Campaign`] to a
//! backend for one run or one query.

mod artifacts;
mod backend;
mod campaign;
mod compatibility;
mod context;
mod db1;
mod design;
mod error;
mod network_cache;
pub mod outcome;
mod pipeline;
pub mod queries;
mod repair;
mod report;
mod result_cache;
mod training;

pub use artifacts::{NETWORKS_ARTIFACT, OUTCOME_ARTIFACT};
pub use backend::{ArchiveScope, Backend, CacheKey, Guard, Resource, Sample, SampleIterator, SetCounts, SetInfo};
pub use campaign::Campaign;
pub use compatibility::UNCHECKED_WARNING;
pub use context::{Context, Role};
pub use error::{Error, ErrorKind, Result};
pub use pipeline::{is_up_to_date, run_design_phase, run_sampling_phase};
pub use report::ReportData;
pub use result_cache::solve_with_cache;
