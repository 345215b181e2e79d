//! What the dispatcher and a worker's session exchange.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use inducta_common::failure::FailureKind;
use inducta_study::SolveResult;

use super::set_request::SetWork;
use crate::scheduler::SetId;
use crate::store::SampleRow;

#[derive(Default)]
pub struct Orders {
    /// The maximum interval between two reports. Set in a session's first orders.
    pub heartbeat_interval: Option<Duration>,
    pub assignments: Vec<Assignment>,
    pub withdrawn_sets: Vec<SetId>,
    pub requests_report: bool,
    pub receipts: Vec<Receipt>,
}

pub struct Assignment {
    pub set: SetId,
    pub work: Arc<SetWork>,
    pub is_urgent: bool,
    /// The results go to the store, so the session may report them as [`Payload::SolvedRow`].
    pub is_stored: bool,
    pub indices: Vec<u32>,
}

/// Acknowledges results that are committed to disk.
pub struct Receipt {
    pub set: SetId,
    pub indices: Vec<u32>,
}

pub struct Report {
    pub results: Vec<SampleResult>,
    /// No sample is queued, being solved or waiting to be reported.
    pub is_idle: bool,
    /// Set when the worker is shutting down: the samples that it will try to finish.
    pub retained_samples: Option<HashSet<(SetId, u32)>>,
}

pub struct SampleResult {
    pub set: SetId,
    pub index: u32,
    pub solve_seconds: f64,
    /// The error describes how the worker's message is malformed.
    pub payload: Result<Payload, String>,
}

#[allow(clippy::large_enum_variant, reason = "a box would add an allocation to each solve")]
pub enum Payload {
    Decoded(SolveResult),
    /// A solution, already encoded for the store.
    SolvedRow(SampleRow),
}

impl Payload {
    pub fn failure_kind(&self) -> Option<FailureKind> {
        if let Self::Decoded(Err(failure)) = self { Some(failure.kind) } else { None }
    }
}

/// Why the dispatcher ends a session.
#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error("{0}")]
    MalformedResult(String),
    #[error("this worker's lease expired")]
    LeaseExpired,
    #[error("the coordinator is shutting down")]
    ShuttingDown,
}

/// A connected worker at one instant.
pub struct WorkerSnapshot {
    pub name: String,
    pub thread_count: u32,
    pub leased_count: u32,
    /// The number of results returned in this session.
    pub result_count: u64,
}
