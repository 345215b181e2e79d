//! Controls the length of a step: step limits, Aitken relaxation, and pseudo-transient continuation.

use inducta_sparse::gmres::{add_scaled, dot};

use super::residual::{Iterate, Step};

/// The number of iterations after which the Jacobian includes the derivative of the coupled field.
pub const MAX_STAGGERED_ITERATIONS: usize = 14;
/// The relative update below which the next iteration is likely to be the last.
pub const NEAR_CONVERGENCE_UPDATE: f64 = 0.01;
/// The maximum relative decrease and increase of a nodal value in one step.
const MAX_RELATIVE_DECREASE: f64 = 0.6;
const MAX_RELATIVE_INCREASE: f64 = 1.3;

/// The size of a step relative to the iterate.
pub struct StepSize {
    /// The largest relative decrease and increase of a nodal value.
    max_decrease: f64,
    max_increase: f64,
    /// The iterate's largest nodal value, or 1 if that is larger.
    pub max_nodal_value: f64,
    /// The largest relative change of any mode.
    pub norm: f64,
}

impl StepSize {
    pub fn new(iterate: &Iterate, step: &[f64]) -> Self {
        let (mut max_decrease, mut max_increase, mut max_nodal_value) = (0.0f64, 0.0f64, 1.0f64);
        for &dof in iterate.nodal_dofs {
            let relative_step = step[dof] / iterate.unknowns[dof];
            max_decrease = max_decrease.max(-relative_step);
            max_increase = max_increase.max(relative_step);
            max_nodal_value = max_nodal_value.max(iterate.unknowns[dof]);
        }
        // The amplitude of an edge mode is at most a quarter of its coefficient.
        let amplitudes = step.iter().map(|value| value.abs() / (4.0 * max_nodal_value));
        let norm = amplitudes.fold(max_decrease.max(max_increase), f64::max);
        Self { max_decrease, max_increase, max_nodal_value, norm }
    }
}

pub struct Damping {
    is_coupled: bool,
    pub is_monolithic: bool,
    /// The multiple of the preconditioner that is added to the monolithic Jacobian. It acts as the mass matrix of a
    /// time step, so the iteration passes the turning points at which Newton's method would stall.
    pub pseudo_transient_shift: f64,
    relaxation: f64,
}

impl Damping {
    pub fn new(is_coupled: bool) -> Self {
        Self { is_coupled, is_monolithic: false, pseudo_transient_shift: 0.0, relaxation: 1.0 }
    }

    pub fn begin_monolithic_coupling(&mut self) {
        (self.is_monolithic, self.pseudo_transient_shift) = (true, 1.0);
    }

    /// Adapts the relaxation factor and the shift to `step`, and returns its length within the step limits.
    pub fn select_step_length(&mut self, iteration: usize, previous_step: &[f64], step: &Step, size: &StepSize) -> f64 {
        if self.is_monolithic {
            self.damp_oscillation(iteration, previous_step, &step.unknowns);
        } else if self.is_coupled && iteration >= 3 {
            let max_relaxation = if size.norm < 3.0 * NEAR_CONVERGENCE_UPDATE { 2.0 } else { 1.0 };
            self.relaxation = compute_aitken_factor(self.relaxation, previous_step, &step.unknowns).min(max_relaxation);
        }
        // The parameters' steps are already clamped to the largest safe decrease, so they must not be over-relaxed.
        let relaxation = if step.parameters.is_empty() { self.relaxation } else { self.relaxation.min(1.0) };
        // `max(0.0, -0.0)` may return either zero, and dividing by the negative one gives -inf.
        relaxation
            .min(MAX_RELATIVE_DECREASE / size.max_decrease.abs())
            .min(MAX_RELATIVE_INCREASE / size.max_increase.abs())
    }

    fn damp_oscillation(&mut self, iteration: usize, previous_step: &[f64], step: &[f64]) {
        // A step that reverses most of the previous one has crossed a discontinuity of the Jacobian.
        let is_oscillating = dot(step, previous_step) < -0.5 * self.relaxation * dot(previous_step, previous_step);
        self.pseudo_transient_shift = if is_oscillating {
            (3.0 * self.pseudo_transient_shift).max(0.5)
        } else {
            self.pseudo_transient_shift / 1.5
        };
        self.relaxation = if is_oscillating && iteration != MAX_STAGGERED_ITERATIONS {
            self.relaxation / 2.0
        } else {
            (1.6 * self.relaxation).min(1.0)
        };
    }
}

/// Aitken's dynamic relaxation factor for the staggered iteration. It damps oscillation between the coupled field and
/// the unknowns, and accelerates slow monotonic convergence.
fn compute_aitken_factor(relaxation: f64, previous_step: &[f64], step: &[f64]) -> f64 {
    let mut difference = step.to_vec();
    add_scaled(&mut difference, -1.0, previous_step);
    let factor = -relaxation * dot(previous_step, &difference) / dot(&difference, &difference);
    // A step that grows in the same direction is moving to another equilibrium, and must not be under-relaxed.
    if factor > 0.0 { factor.max(0.05) } else { 1.0 }
}
