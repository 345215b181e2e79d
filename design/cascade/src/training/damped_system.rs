//! The interface of the linear solvers that training uses.

use ndarray::Array1;

use super::pass::NetworkPass;
use crate::real::Real;

/// A solver for the Levenberg-Marquardt step (JᵀJ + λI)⁻¹ Jᵀr.
pub(super) trait DampedSystem {
    type Real: Real;
    const BATCH_ROWS: usize;
    /// The maximum number of second-order corrections per step. They are worthwhile only if a repeated solve is cheap.
    const MAX_CORRECTIONS: usize;

    /// Updates the solver for the Jacobian J at the weights of `pass`.
    fn linearise_network(&mut self, pass: &mut NetworkPass<Self::Real>);

    /// Returns the step, or `None` if `damping` is too small for the system to be numerically positive definite.
    fn solve_step(
        &mut self,
        pass: &mut NetworkPass<Self::Real>,
        damping: f64,
        residuals: &Array1<Self::Real>,
    ) -> Option<Array1<Self::Real>>;
}
