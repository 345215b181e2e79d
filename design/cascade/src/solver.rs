//! The interface to the finite-element solver.

use inducta_common::failure::SolveFailure;
use inducta_common::solution::{Accuracy, Solution};

use crate::error::Error;

/// Solves batches of points of the study, in parallel where possible.
pub trait Solver {
    type Error: From<Error>;

    /// Returns a solution or a failure message for each of `points`. An outer `Err` aborts the calling operation.
    fn solve_points(
        &self,
        points: &[Vec<f64>],
        accuracy: Accuracy,
    ) -> Result<Vec<Result<Solution, SolveFailure>>, Self::Error>;
}
