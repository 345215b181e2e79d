//! The Newton loop, its backtracking and its stopping rule.

use inducta_common::cancellation::Cancellation;

use super::damping::{Damping, MAX_STAGGERED_ITERATIONS, NEAR_CONVERGENCE_UPDATE, StepSize};
use super::linearisation::{FORCING_TERM, Linearisation};
use super::residual::{CoupledFieldUpdate, NewtonError, Residual, Step};

const MAX_NEWTON_ITERATIONS: usize = 150;
/// The preconditioner is refactorised once the accumulated relative change of the unknowns exceeds this.
const MAX_PRECONDITIONER_DRIFT: f64 = 0.3;
/// The maximum lag of the coupled field at convergence, as a fraction of the tolerance. The lag causes an error in the
/// residual's balance.
const MAX_FINAL_LAG_FRACTION: f64 = 0.1;
/// The step length at which backtracking stops.
const MIN_BACKTRACKING_LENGTH: f64 = 1e-2;
const MAX_CONTRACTION: f64 = 0.95;
/// The fraction of the tolerance below which a step needs no confirmation by the residual.
const NEGLIGIBLE_STEP_FRACTION: f64 = 1e-3;
const STALLED_STEP_LENGTH: f64 = 1e-12;

pub struct NewtonSettings {
    /// The iteration stops once the estimated error, relative to the nodal values, is below this.
    pub tolerance: f64,
    /// Whether the residual has a coupled field.
    pub is_coupled: bool,
    /// Whether to skip the staggered iterations, because they failed on a similar system.
    pub starts_monolithic: bool,
    /// Whether the preconditioner may be far larger than the Jacobian, so that GMRES underestimates its error.
    pub preconditioner_overestimates: bool,
}

/// How an iteration ended.
pub struct Convergence<P> {
    /// It was factorised near the last iterate.
    pub preconditioner: P,
    pub is_monolithic: bool,
    /// Set if a monolithic iteration reached its limit. The last iterate is still a guess for a similar system.
    pub failure: Option<NewtonError>,
}

/// Advances the iterate of `residual` to a solution.
pub fn run_newton_iteration<R: Residual>(
    residual: &mut R,
    settings: NewtonSettings,
    cancellation: &Cancellation,
) -> Result<Convergence<R::Preconditioner>, R::Error> {
    let NewtonSettings { tolerance, is_coupled, starts_monolithic, preconditioner_overestimates } = settings;
    let (mut preconditioner, mut drift) = (residual.factorise_preconditioner()?, 0.0);
    let mut damping = Damping::new(is_coupled);
    let (mut previous_step, mut previous_norm, mut update) = (Vec::new(), f64::INFINITY, 0.0);
    let mut domain_error = None;
    let monolithic_start = if starts_monolithic { 0 } else { MAX_STAGGERED_ITERATIONS };
    for iteration in 0..MAX_NEWTON_ITERATIONS {
        if cancellation.is_cancelled() {
            return Err(NewtonError::Cancelled.into());
        }
        if drift > MAX_PRECONDITIONER_DRIFT {
            (preconditioner, drift) = (residual.factorise_preconditioner()?, 0.0);
        }
        if is_coupled && iteration == monolithic_start {
            damping.begin_monolithic_coupling();
        }
        let linearisation = Linearisation {
            preconditioner: &preconditioner,
            preconditioner_overestimates,
            skips_gmres: iteration == 0 && !damping.is_monolithic,
            is_monolithic: damping.is_monolithic,
            shift: damping.pseudo_transient_shift,
            cancellation,
        };
        let (step, linear_residual) = linearisation.solve_step(residual, residual.compute_residual())?;
        let iterate = residual.iterate();
        let size = StepSize::new(&iterate, &step.unknowns);
        let step_length = damping.select_step_length(iteration, &previous_step, &step, &size);

        // The stopping rule: the remaining steps form a geometric series with ratio `contraction`.
        let contraction = (size.norm / previous_norm).max(linear_residual).clamp(0.01, MAX_CONTRACTION);
        let estimated_error = match iteration {
            0 if is_coupled => size.norm / (1.0 - MAX_CONTRACTION),
            0 => size.norm,
            _ => size.norm * contraction / (1.0 - contraction),
        };
        // A step can be small by chance, so the residual must confirm convergence, unless the step is at the level of
        // rounding errors. The coupled field follows the last step only if monolithic, so it is checked before that.
        let is_confirmed = |residual: &R| size.norm < NEGLIGIBLE_STEP_FRACTION * tolerance || residual.is_balanced();
        let converged = step.parameters_converged
            && iterate.coupled_field_lag <= MAX_FINAL_LAG_FRACTION * tolerance / previous_norm
            && (1.0 + damping.pseudo_transient_shift) * estimated_error < tolerance
            && (!is_coupled || damping.is_monolithic || is_confirmed(residual));

        let field_update = if damping.is_monolithic || (is_coupled && !converged) {
            CoupledFieldUpdate::Solve {
                max_lag: select_max_lag(iteration + 1 >= monolithic_start, size.norm, tolerance),
            }
        } else {
            CoupledFieldUpdate::Skip
        };
        domain_error = None;
        let accepted_length = apply_step(residual, &step, step_length, field_update, &mut domain_error)?;
        if converged && accepted_length == step_length && is_confirmed(residual) {
            return Ok(Convergence { preconditioner, is_monolithic: damping.is_monolithic, failure: None });
        }
        residual.check_divergence(size.max_nodal_value, accepted_length < STALLED_STEP_LENGTH)?;
        drift += accepted_length * size.norm;
        (previous_step, previous_norm, update) = (step.unknowns, size.norm, size.norm * size.max_nodal_value);
    }
    let failure = NewtonError::NotConverged { iteration_count: MAX_NEWTON_ITERATIONS, update, tolerance };
    // If the last step left the residual's domain, that is the cause.
    match domain_error {
        Some(error) => Err(error),
        None if damping.is_monolithic => {
            Ok(Convergence { preconditioner, is_monolithic: true, failure: Some(failure) })
        }
        None => Err(failure.into()),
    }
}

/// Returns the fraction of a step of size `norm` that the coupled field may omit.
fn select_max_lag(is_next_monolithic: bool, norm: f64, tolerance: f64) -> f64 {
    match norm {
        // The monolithic Jacobian needs the exact field.
        _ if is_next_monolithic => 0.0,
        ..NEAR_CONVERGENCE_UPDATE => FORCING_TERM.min(MAX_FINAL_LAG_FRACTION * tolerance / norm),
        _ => FORCING_TERM,
    }
}

/// Adds `step_length * step` to the iterate. Halves `step_length` while it exceeds 0.01 and the result is outside the
/// residual's domain. Returns the accepted step length.
///
/// `domain_error` keeps the first such error: it comes from the longest trial step, so its figures are the clearest.
pub fn apply_step<R: Residual>(
    residual: &mut R,
    step: &Step,
    mut step_length: f64,
    field_update: CoupledFieldUpdate,
    domain_error: &mut Option<R::Error>,
) -> Result<f64, R::Error> {
    loop {
        match residual.advance_iterate(step, step_length, field_update) {
            Err(error) if R::is_domain_error(&error) && step_length > MIN_BACKTRACKING_LENGTH => {
                domain_error.get_or_insert(error);
                step_length /= 2.0;
            }
            result => return result.map(|()| step_length),
        }
    }
}
