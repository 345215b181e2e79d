//! The state of a set that is being solved.

use inducta_campaign::Sample;
use inducta_common::failure::SolveFailure;
use inducta_study::SolveResult;
use tokio::sync::oneshot;

use super::session::Payload;
use super::set_request::{Destination, SetRequest};
use crate::error::Result;
use crate::store::SampleRow;

pub struct OpenSet {
    pub request: SetRequest,
    /// The number of results not yet delivered to the destination.
    pub outstanding_count: usize,
    /// One result per point, in order. Empty for `Destination::Store`.
    results: Vec<SolveResult>,
    result_sender: oneshot::Sender<Result<Vec<SolveResult>>>,
}

impl OpenSet {
    pub fn new(request: SetRequest, result_sender: oneshot::Sender<Result<Vec<SolveResult>>>) -> Self {
        let outstanding_count = request.pending_indices.len();
        let buffer_length = if matches!(request.destination, Destination::Caller) { outstanding_count } else { 0 };
        Self { request, outstanding_count, results: vec![Err(SolveFailure::default()); buffer_length], result_sender }
    }

    pub fn finish(self, outcome: Result<()>) {
        let _ = self.result_sender.send(outcome.map(|()| self.results));
    }

    /// Buffers the result for `Destination::Caller`, or returns it as a row for `Destination::Store`.
    pub fn accept_result(&mut self, index: u32, payload: Payload) -> Option<SampleRow> {
        let result = match payload {
            Payload::SolvedRow(row) => return Some(row),
            Payload::Decoded(result) => result,
        };
        if matches!(self.request.destination, Destination::Caller) {
            self.results[index as usize] = result;
            self.outstanding_count -= 1;
            return None;
        }
        let point = self.request.work.points.get_point(index);
        Some(Sample { index, point, result: result.map(|output| output.solution) }.into())
    }
}
