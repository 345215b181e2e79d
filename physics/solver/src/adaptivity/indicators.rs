//! Goal-oriented error indicators: which elements cause the error of the inaccurate results.
//!
//! For a field u and the adjoint z of a result, let Δ be the change from the lower level to the higher. By Galerkin
//! orthogonality the result changes by a(Δu, Δz), where a is the bilinear form. An element's indicator is the bound
//! ‖Δu‖ ‖Δz‖ on its term, in the energy norm. The goals are:
//!
//! - A weighted sum of the inaccurate temperatures and powers. Its thermal adjoint is the field of heat sources at
//!   those points, and its magnetic adjoint is that of the Joule heat, weighted by the thermal one.
//! - A coil's reactance, and its resistance. Their adjoint is the coil's own field.

use inducta_common::cancellation::Cancellation;
use inducta_common::device::{Coil, Drive};
use inducta_sparse::buffer::AlignedBuffer;
use inducta_sparse::gmres::add_scaled;

use super::errors::{CoilErrors, Errors, POWER_TOLERANCE, ResultError, TEMPERATURE_TOLERANCE};
use super::field_comparison::FieldComparison;
use crate::element::basis::Basis;
use crate::element::reference::ReferenceElement;
use crate::error::{SolveError, check_cancellation};
use crate::heat::create_temperature_evaluator;
use crate::heat::interpolation::ElementPoint;
use crate::magnetics::{Domain, MagneticProblem};
use crate::medium::Region;
use crate::model::Model;
use crate::solved_model::SolvedModel;

/// A result is a goal if its error exceeds this fraction of the target.
const MIN_GOAL_EXCESS: f64 = 0.9;
/// The Joule heat's indicators cost two more solves. They are computed if it causes this fraction of the heating's
/// error.
const MIN_MAGNETIC_FRACTION: f64 = 0.15;

/// An element's indicator, divided among its sides by how much the field changes along each.
pub type Indicator = [f64; 4];

/// Returns an indicator for each element. Those of each goal sum to its error, as a multiple of the target.
pub fn compute_indicators(
    coarse: &mut SolvedModel,
    fine: &mut SolvedModel,
    sample_points: &[ElementPoint],
    errors: &Errors,
    target_error: f64,
    cancellation: &Cancellation,
) -> Result<Vec<Indicator>, SolveError> {
    let element_count = fine.model.mesh.elements.len();
    let (mut total, mut heating) = (vec![[0.0; 4]; element_count], vec![[0.0; 4]; element_count]);
    let heating_excess = errors.find_max_heating_ratio() / target_error;
    let goal = HeatingGoal::new(&fine.model, errors);
    let heat_adjoint = add_heat_indicators(coarse, fine, sample_points, &goal, &mut heating, cancellation)?;
    let needs_joule_heat = errors.magnetic_error_ratio / target_error > MIN_MAGNETIC_FRACTION * heating_excess.max(1.0);
    let coil_excesses = compute_coil_excesses(&fine.model, errors, target_error);
    let is_goal = |excesses: &[f64; 2]| excesses.iter().any(|&excess| excess > MIN_GOAL_EXCESS);
    if needs_joule_heat || coil_excesses.iter().any(is_goal) {
        let pair = MagneticPair::new(coarse, fine, cancellation)?;
        if needs_joule_heat {
            pair.add_heating_indicators(&heat_adjoint, &goal.power_weights, &mut heating)?;
        }
        for (coil, &excesses) in coil_excesses.iter().enumerate().filter(|(_, excesses)| is_goal(excesses)) {
            check_cancellation(cancellation)?;
            for (indicators, excess) in pair.compute_impedance_indicators(coil)?.iter().zip(excesses) {
                add_goal(&mut total, indicators, excess);
            }
        }
    }
    add_goal(&mut total, &heating, heating_excess);
    Ok(total)
}

/// Returns the errors that each coil's reactance and resistance cause, as multiples of the target.
fn compute_coil_excesses(model: &Model, errors: &Errors, target_error: f64) -> Vec<[f64; 2]> {
    let compute_excesses = |(coil, coil_errors): (&Coil, &CoilErrors)| {
        // Unless the current is prescribed, an error of the impedance changes it. The temperature rises about as I.
        let current_error = coil_errors.current_squared.to_relative().abs() / (2.0 * TEMPERATURE_TOLERANCE);
        let heating_error = current_error.min(errors.find_max_heating_ratio());
        let heating_errors = match coil.drive {
            Drive::Voltage(_) => [heating_error, heating_error / 2.0],
            Drive::Power(_) => [0.0, heating_error],
            Drive::Current(_) | Drive::Hold { .. } => [0.0; 2],
        };
        let own_errors = coil_errors.compute_tolerance_ratios();
        [0, 1].map(|part| own_errors[part].max(heating_errors[part]) / target_error)
    };
    model.device.coils.iter().zip(&errors.coils).map(compute_excesses).collect()
}

/// Adds `indicators` to `total`, scaled to the sum `excess`.
fn add_goal(total: &mut [Indicator], indicators: &[Indicator], excess: f64) {
    let scale = excess / indicators.as_flattened().iter().sum::<f64>();
    if excess > MIN_GOAL_EXCESS && scale.is_finite() {
        add_scaled(total.as_flattened_mut(), scale, indicators.as_flattened());
    }
}

/// Adds `value` to `indicator`, divided among the sides by the modes of `differences` on each.
fn add_indicator(indicator: &mut Indicator, value: f64, basis: Basis, differences: &[&[f64]]) {
    let mut fractions = [0.0; 4];
    for (side, fraction) in fractions[..basis.cell.corners().len()].iter_mut().enumerate() {
        let modes = differences.iter().flat_map(|difference| &difference[basis.side_modes(side)]);
        *fraction = modes.map(|mode| mode.abs()).sum::<f64>() + 1e-100;
    }
    add_scaled(indicator, value / fractions.iter().sum::<f64>(), &fractions);
}

/// The weights of the results in the sum that the adjoints belong to.
struct HeatingGoal {
    point_weights: Vec<f64>,
    mean_weights: Vec<f64>,
    power_weights: Vec<f64>,
}

impl HeatingGoal {
    fn new(model: &Model, errors: &Errors) -> Self {
        // The cube keeps the error's sign, so that no terms cancel, and lets the largest errors dominate.
        let compute_weights = |errors: &[ResultError], tolerance: f64| -> Vec<f64> {
            let weight = |error: &ResultError| (error.to_relative() / tolerance).powi(3) / (tolerance * error.scale);
            errors.iter().map(|error| if error.scale > 0.0 { weight(error) } else { 0.0 }).collect()
        };
        let mut point_weights = compute_weights(&errors.points, TEMPERATURE_TOLERANCE);
        let mean_weights = compute_weights(&errors.means, TEMPERATURE_TOLERANCE);
        let power_weights = compute_weights(&errors.powers, POWER_TOLERANCE);
        // A hold moves the error at its probe to all other results, in about the same proportion.
        let weights = point_weights.iter().chain(&mean_weights).chain(&power_weights);
        let results = errors.points.iter().chain(&errors.means).chain(&errors.powers);
        let total: f64 = weights.zip(results).map(|(weight, error)| (weight * error.scale).abs()).sum();
        for coil in &model.device.coils {
            if let Drive::Hold { probe_index, temperature_k } = coil.drive {
                point_weights[probe_index] += total / temperature_k;
            }
        }
        Self { point_weights, mean_weights, power_weights }
    }
}

/// Adds the heat equation's indicators for `goal`, and returns its adjoint at the higher level.
fn add_heat_indicators(
    coarse: &mut SolvedModel,
    fine: &mut SolvedModel,
    sample_points: &[ElementPoint],
    goal: &HeatingGoal,
    indicators: &mut [Indicator],
    cancellation: &Cancellation,
) -> Result<Vec<f64>, SolveError> {
    let (Some(coarse_heat), Some(heat)) = (&mut coarse.heat, &mut fine.heat) else { return Ok(Vec::new()) };
    let (device, temperature_k) = (&fine.model.device, &fine.state.temperature_k);
    // The preconditioner is close enough to the transposed Jacobian to rank the elements.
    let [coarse_adjoint, adjoint] = [(&mut *coarse_heat, &coarse.state.temperature_k), (&mut *heat, temperature_k)]
        .map(|(heat, temperature_k)| {
            let mut load = heat.assemble_source_load(|body| goal.mean_weights[body]);
            for (&point, &weight) in sample_points.iter().zip(&goal.point_weights) {
                heat.add_point_load(point, weight, &mut load);
            }
            let preconditioner = heat.factorise_preconditioner(device, temperature_k, cancellation)?;
            heat.apply_preconditioner(&preconditioner, &mut load);
            Ok::<_, SolveError>(load)
        });
    let adjoint = adjoint?;
    let differences = [(temperature_k, &coarse.state.temperature_k), (&adjoint, &coarse_adjoint?)]
        .map(|(field, coarse_field)| heat.subtract_coarse_field(field, coarse_heat, coarse_field));
    let mut buffers = <[AlignedBuffer; 2]>::default();
    for block in 0..heat.elements.len() {
        let (basis, mode_count) = (heat.elements[block].reference.basis, heat.elements[block].reference.mode_count);
        let mut product = 1.0;
        for (difference, buffer) in differences.iter().zip(&mut buffers) {
            let local = &heat.dofs.space.gather_coefficients(block, difference, buffer)[..mode_count];
            product *= heat.compute_energy(device, temperature_k, block, local)?;
        }
        add_indicator(&mut indicators[heat.dofs.elements[block]], product.sqrt(), basis, &[&buffers[0]]);
    }
    Ok(adjoint)
}

/// The magnetic problems of both levels on the full domain. Both have the temperature of the higher level.
struct MagneticPair<'a> {
    solved: [&'a SolvedModel; 2],
    problems: [MagneticProblem; 2],
}

impl<'a> MagneticPair<'a> {
    fn new(coarse: &'a SolvedModel, fine: &'a SolvedModel, cancellation: &Cancellation) -> Result<Self, SolveError> {
        let evaluate_temperatures = create_temperature_evaluator(fine.heat.as_ref(), &fine.state.temperature_k);
        let [coarse_problem, problem] = [coarse, fine]
            .map(|solved| MagneticProblem::new(&solved.model, &evaluate_temperatures, Domain::Full, cancellation));
        Ok(Self { solved: [coarse, fine], problems: [coarse_problem?, problem?] })
    }

    /// Adds the indicators of the Joule heat, weighted by `heat_adjoint` plus each body's entry in `power_weights`.
    fn add_heating_indicators(
        &self,
        heat_adjoint: &[f64],
        power_weights: &[f64],
        indicators: &mut [Indicator],
    ) -> Result<(), SolveError> {
        let (fine, elements) = (self.solved[1], &self.solved[1].model.mesh.elements);
        let get_weights = |element: usize, reference: &ReferenceElement| {
            let Region::Body(body) = elements[element].region else { return Vec::new() };
            let mut weights = vec![power_weights[body]; reference.points.len()];
            if let Some(heat) = &fine.heat
                && let Some(block) = heat.dofs.element_blocks[element]
            {
                let points = reference.points.iter().map(|&reference_point| ElementPoint { block, reference_point });
                add_scaled(&mut weights, 1.0, &heat.interpolate_field(heat_adjoint, points));
            }
            weights
        };
        for supply in 0..fine.model.device.supplies.len() {
            let fields = self.problems.each_ref().map(|problem| problem.superpose_field(supply, &fine.state.currents));
            let adjoints = [0, 1]
                .map(|i| self.problems[i].solve_loss_adjoint(&self.solved[i].model, supply, &fields[i], get_weights));
            let mut comparison = FieldComparison::new(self.solved, self.problems.each_ref(), supply);
            for (index, (element, indicator)) in elements.iter().zip(&mut *indicators).enumerate() {
                comparison.select_element(index)?;
                let adjoint_energy = comparison.compute_change(adjoints.each_ref()).sum_terms();
                let value = (comparison.compute_change(fields.each_ref()).sum_terms() * adjoint_energy).sqrt();
                add_indicator(indicator, value, element.basis(), &comparison.differences());
            }
        }
        Ok(())
    }

    /// Returns the indicators of the reactance and of the resistance of `coil`: the real and the imaginary part of
    /// a(Δφ, Δφ), for its field φ. The latter is far smaller in a lightly loaded coil, and is located elsewhere.
    fn compute_impedance_indicators(&self, coil: usize) -> Result<[Vec<Indicator>; 2], SolveError> {
        let (model, fields) =
            (&self.solved[1].model, self.problems.each_ref().map(|problem| &problem.unit_fields[coil]));
        let supply = model.device.coils[coil].supply_index;
        let mut comparison = FieldComparison::new(self.solved, self.problems.each_ref(), supply);
        let [mut reactance, mut resistance] = [(); 2].map(|()| vec![[0.0; 4]; model.mesh.elements.len()]);
        for (index, element) in model.mesh.elements.iter().enumerate() {
            comparison.select_element(index)?;
            let energies = comparison.compute_change(fields);
            let resistive = 2.0 * (energies.stiffness[0] * energies.stiffness[1]).sqrt() + energies.mass;
            add_indicator(&mut reactance[index], energies.sum_terms(), element.basis(), &comparison.differences());
            add_indicator(&mut resistance[index], resistive, element.basis(), &comparison.differences());
        }
        Ok([reactance, resistance])
    }
}
