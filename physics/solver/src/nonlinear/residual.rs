//! The interface between Newton's method and the system that it solves.

/// A failure of the iteration itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NewtonError {
    /// `update` is the size of the last step, in the unit of the unknowns; `tolerance` is relative.
    NotConverged {
        iteration_count: usize,
        update: f64,
        tolerance: f64,
    },
    NonFiniteStep,
    Cancelled,
}

/// A view of the current iterate.
pub struct Iterate<'a> {
    /// The unknowns x: coefficients in a hierarchical basis.
    pub unknowns: &'a [f64],
    /// The indices of the free unknowns that are point values. These are positive, and set the scale of a step.
    pub nodal_dofs: &'a [usize],
    /// An upper bound on the fraction of the last step that the coupled field omits; zero if there is no such field.
    pub coupled_field_lag: f64,
}

/// A change in the unknowns, and in the parameters that constraints determine.
pub struct Step {
    pub unknowns: Vec<f64>,
    /// Empty if there are no constraints.
    pub parameters: Vec<f64>,
    pub parameters_converged: bool,
}

impl Step {
    pub fn from_unknowns(unknowns: Vec<f64>) -> Self {
        Self { unknowns, parameters: Vec::new(), parameters_converged: true }
    }
}

/// How the coupled field follows a step.
#[derive(Clone, Copy)]
pub enum CoupledFieldUpdate {
    Skip,
    /// Solves for the field, which may omit the fraction `max_lag` of its change.
    Solve {
        max_lag: f64,
    },
}

/// Returns J⁻¹ times a vector, at the current iterate of the residual.
pub type LinearSolver<'a, R> = &'a dyn Fn(&mut R, Vec<f64>) -> Result<Vec<f64>, <R as Residual>::Error>;

/// A system R(x) = 0 with its current iterate x. J is −∂R/∂x.
pub trait Residual {
    type Error: From<NewtonError>;
    type Preconditioner;

    /// Whether `error` means that x is outside the domain of R, so that a shorter step may succeed.
    fn is_domain_error(error: &Self::Error) -> bool;

    fn iterate(&self) -> Iterate<'_>;

    /// Returns R(x).
    fn compute_residual(&self) -> Vec<f64>;

    /// Returns J times the unit vector `direction`. J includes the coupled field's derivative if `is_monolithic`.
    fn apply_jacobian(&mut self, direction: &[f64], is_monolithic: bool) -> Result<Vec<f64>, Self::Error>;

    /// Factorises an approximation of J.
    fn factorise_preconditioner(&mut self) -> Result<Self::Preconditioner, Self::Error>;

    /// Multiplies `vector` by the inverse of `preconditioner`.
    fn apply_preconditioner(&self, preconditioner: &Self::Preconditioner, vector: &mut [f64]);

    /// Extends `step`, which is J⁻¹ R at fixed parameters, to one that also satisfies the linearised constraints.
    fn constrain_step(&mut self, step: Vec<f64>, solve_linear: LinearSolver<Self>) -> Result<Step, Self::Error>;

    /// Adds `step_length * step` to the iterate. After a domain error the iterate must be unchanged.
    fn advance_iterate(
        &mut self,
        step: &Step,
        step_length: f64,
        field_update: CoupledFieldUpdate,
    ) -> Result<(), Self::Error>;

    /// Whether R(x) is small enough to confirm convergence.
    fn is_balanced(&self) -> bool;

    /// Returns an error if the iterate shows that there is no solution. `max_nodal_value` is that before the last step,
    /// and `has_stalled` tells that the step limits reduced that step to almost zero.
    fn check_divergence(&self, max_nodal_value: f64, has_stalled: bool) -> Result<(), Self::Error>;
}
