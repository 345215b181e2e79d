//! The linear solve of one Newton iteration, by left-preconditioned GMRES.

use inducta_common::cancellation::Cancellation;
use inducta_sparse::gmres::{self, add_scaled, dot};

use super::residual::{NewtonError, Residual, Step};

const MAX_GMRES_ITERATIONS: usize = 300;
/// The forcing term of the inexact Newton method: the relative residual at which GMRES stops.
pub const FORCING_TERM: f64 = 0.05;
/// The assumed ratio of the error to the preconditioned residual, if the preconditioner overestimates the Jacobian.
const OVERESTIMATION_SAFETY_FACTOR: f64 = 100.0;

/// The operator J + `shift` · P, for the Jacobian J at the current iterate and the preconditioner P.
pub struct Linearisation<'a, R: Residual> {
    pub preconditioner: &'a R::Preconditioner,
    pub preconditioner_overestimates: bool,
    /// Whether the preconditioner alone is accurate enough, unless it overestimates.
    pub skips_gmres: bool,
    pub is_monolithic: bool,
    pub shift: f64,
    pub cancellation: &'a Cancellation,
}

impl<R: Residual> Linearisation<'_, R> {
    /// Returns the step for `rhs` that satisfies the constraints, and the relative residual of its linear solve.
    pub fn solve_step(&self, residual: &mut R, rhs: Vec<f64>) -> Result<(Step, f64), R::Error> {
        let (step, linear_residual) = self.solve_system(residual, rhs)?;
        let step = residual.constrain_step(step, &|residual, rhs| Ok(self.solve_system(residual, rhs)?.0))?;
        Ok((step, linear_residual))
    }

    /// Returns the solution for `rhs`, and its relative residual.
    fn solve_system(&self, residual: &mut R, mut rhs: Vec<f64>) -> Result<(Vec<f64>, f64), R::Error> {
        residual.apply_preconditioner(self.preconditioner, &mut rhs);
        let (solution, relative_residual) = if self.skips_gmres && !self.preconditioner_overestimates {
            // A new preconditioner is close to the Jacobian. The next iteration corrects the difference.
            (rhs, FORCING_TERM)
        } else {
            let safety_factor = if self.preconditioner_overestimates { OVERESTIMATION_SAFETY_FACTOR } else { 1.0 };
            let apply_operator = |direction: &[f64]| self.apply_preconditioned_operator(residual, direction);
            let result = gmres::solve(&rhs, FORCING_TERM / safety_factor, MAX_GMRES_ITERATIONS, apply_operator)?;
            (result.solution, result.relative_residual * safety_factor)
        };
        if !dot(&solution, &solution).is_finite() {
            return Err(NewtonError::NonFiniteStep.into());
        }
        Ok((solution, relative_residual))
    }

    fn apply_preconditioned_operator(&self, residual: &mut R, direction: &[f64]) -> Result<Vec<f64>, R::Error> {
        if self.cancellation.is_cancelled() {
            return Err(NewtonError::Cancelled.into());
        }
        let mut product = residual.apply_jacobian(direction, self.is_monolithic)?;
        residual.apply_preconditioner(self.preconditioner, &mut product);
        add_scaled(&mut product, self.shift, direction);
        Ok(product)
    }
}
