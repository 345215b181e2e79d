//! The constraints of `hold` drives: a coil's current keeps a probe at a set point.
//!
//! Each adds the unknown I², to which the coil's Joule heat is proportional, and the equation T(probe) = set point.
//! They border the Jacobian of the heat equation, and are solved through their Schur complement.

use inducta_common::device::{Device, Drive};
use inducta_common::{ZERO_CELSIUS, format_rounded};
use inducta_sparse::gmres::add_scaled;
use inducta_sparse::solve_dense;

use crate::error::SolveError;
use crate::heat::HeatProblem;
use crate::heat::interpolation::ElementPoint;
use crate::model::Model;
use crate::nonlinear::Step;

/// The maximum relative decrease of I² in one step.
const MAX_RELATIVE_DECREASE: f64 = 0.9;
/// The relative step of I² below which a hold has converged.
const CURRENT_SQUARED_TOLERANCE: f64 = 3e-3;

pub struct HoldConstraint {
    /// Indices into the device's coils and probes.
    pub coil: usize,
    pub probe_index: usize,
    location: ElementPoint,
    pub set_point_k: f64,
    /// The unknown I², and its initial guess.
    pub current_squared: f64,
    initial_current_squared: f64,
}

impl HoldConstraint {
    pub fn set_initial_guess(&mut self, current_squared: f64) {
        (self.current_squared, self.initial_current_squared) = (current_squared, current_squared);
    }

    /// Whether the iteration has driven the current to zero.
    pub fn has_vanishing_current(&self) -> bool {
        self.current_squared < 1e-12 * self.initial_current_squared
    }

    pub fn build_set_point_error(&self, device: &Device, cause: &str) -> SolveError {
        let (set_point_c, probe) =
            (format_rounded(self.set_point_k - ZERO_CELSIUS, 6), &device.probes[self.probe_index].name);
        let reason = format!("{set_point_c} °C at probe `{probe}` is out of reach: {cause}");
        SolveError::InfeasibleDrive { coil: device.coils[self.coil].name.clone(), reason }
    }
}

/// Returns the constraint of each `hold` drive, with a current of 1 A.
pub fn collect_holds(model: &Model, heat: &HeatProblem) -> Result<Vec<HoldConstraint>, SolveError> {
    let mut holds = Vec::new();
    for (coil, definition) in model.device.coils.iter().enumerate() {
        if let Drive::Hold { probe_index, temperature_k: set_point_k } = definition.drive {
            let location = heat.locate_points(model, std::iter::once(model.device.probes[probe_index].position))?[0];
            let (current_squared, initial_current_squared) = (1.0, 1.0);
            holds.push(HoldConstraint {
                coil,
                probe_index,
                location,
                set_point_k,
                current_squared,
                initial_current_squared,
            });
        }
    }
    Ok(holds)
}

/// Returns the step that reaches all set points from `temperature_k`, or `None` if the Schur complement is singular.
/// `step_k` is the Newton step at fixed currents, and `sensitivities` has ∂T/∂I² for each hold.
pub fn solve_bordered_system(
    holds: &[HoldConstraint],
    heat: &HeatProblem,
    temperature_k: &[f64],
    mut step_k: Vec<f64>,
    sensitivities: &[Vec<f64>],
) -> Option<Step> {
    let interpolate_at_probes = |field: &[f64]| heat.interpolate_field(field, holds.iter().map(|hold| hold.location));
    let (probe_temperatures_k, probe_steps_k) = (interpolate_at_probes(temperature_k), interpolate_at_probes(&step_k));
    let schur_complement: Vec<_> = sensitivities.iter().map(|field| interpolate_at_probes(field)).collect();
    let residuals_k: Vec<f64> =
        (0..holds.len()).map(|i| holds[i].set_point_k - probe_temperatures_k[i] - probe_steps_k[i]).collect();
    let mut parameters = solve_dense(|probe, hold| schur_complement[hold][probe], &residuals_k)?;
    let mut parameters_converged = true;
    for ((current_squared_step, hold), sensitivity) in parameters.iter_mut().zip(holds).zip(sensitivities) {
        *current_squared_step = current_squared_step.max(-MAX_RELATIVE_DECREASE * hold.current_squared);
        add_scaled(&mut step_k, *current_squared_step, sensitivity);
        parameters_converged &= current_squared_step.abs() < CURRENT_SQUARED_TOLERANCE * hold.current_squared;
    }
    Some(Step { unknowns: step_k, parameters, parameters_converged })
}
