//! The errors of the temperatures, from their change between two levels.
//!
//! Where the fields are smooth, the change exceeds the remaining error severalfold. Four parts of the error can
//! exceed it or cancel in it. They are computed separately, as responses of the linearised problem: to the error of the
//! bodies' power, to the change of the view factors, to the error at a probe that a `hold` drive controls, and to the
//! residual at corners where the heat flux is singular.

use std::iter::repeat;

use inducta_common::ZERO_CELSIUS;
use inducta_common::cancellation::Cancellation;
use inducta_common::device::{Device, ThermalConductivity};
use inducta_common::solution::Solution;
use inducta_sparse::gmres::add_scaled;

use super::errors::{Errors, POWER_TOLERANCE, ResultError, TEMPERATURE_TOLERANCE};
use crate::element::basis::Basis;
use crate::element::space::interpolate_coefficients;
use crate::error::SolveError;
use crate::heat::HeatProblem;
use crate::heat::interpolation::{ElementPoint, FieldSummary};
use crate::mesh::CornerKind;
use crate::model::Model;
use crate::solved_model::SolvedModel;
use crate::steady_state::{Perturbation, Response, SolverState, SteadyResidual};

/// The change oscillates within an element, and its zeros are not those of the error. So the error at a point is at
/// least this fraction of the largest change in its element.
const AMPLITUDE_FRACTION: f64 = 0.3;
/// The ratio of the error to the change, near a singular corner. There the error falls as about 1/p².
const CORNER_SATURATION: f64 = 2.3;
/// The ratio of the view factors' error to their change. Two levels can share a quadrature's noise by chance.
const VIEW_FACTOR_SATURATION: f64 = 1.25;
/// The same ratio for their change on the half lattice, whose error is two to three times as large.
const HALF_LATTICE_FRACTION: f64 = 0.6;
/// The multiple of a singular corner's part of the change that is added to the error. Where an insulator meets a good
/// conductor, each order removes only a quarter of that error.
const POLLUTION_FACTOR: f64 = 2.8;

/// Adds the temperatures' errors to `errors`, which has those of the powers. `solution` is that of `fine`.
pub fn add_thermal_errors(
    errors: &mut Errors,
    coarse: &SolvedModel,
    fine: &mut SolvedModel,
    sample_points: &[ElementPoint],
    solution: &Solution,
    cancellation: &Cancellation,
) -> Result<(), SolveError> {
    let SolvedModel { model, magnetics, heat, state } = fine;
    let (Some(coarse_heat), Some(heat)) = (&coarse.heat, heat) else { return Ok(()) };
    let change_k = heat.subtract_coarse_field(&state.temperature_k, coarse_heat, &coarse.state.temperature_k);
    let change = heat.summarise_field(&change_k);
    let temperatures_c = solution.probes.values().chain(&solution.temperature_c);
    let point_changes_k = heat.interpolate_field(&change_k, sample_points.iter().copied());
    for ((point, absolute), temperature_c) in
        sample_points.iter().zip(point_changes_k.iter().copied()).zip(temperatures_c)
    {
        let error = errors.points.push_mut(ResultError { absolute, scale: temperature_c + ZERO_CELSIUS });
        error.raise_to(AMPLITUDE_FRACTION * change.element_amplitudes[point.block]);
        error.absolute *= 1.0 + (CORNER_SATURATION - 1.0) * compute_corner_proximity(model, heat, point);
    }
    for (&absolute, body) in change.body_means.iter().zip(solution.bodies.values()) {
        errors.means.push(ResultError { absolute, scale: body.mean_c.map_or(0.0, |mean_c| mean_c + ZERO_CELSIUS) });
    }

    let probe_errors_k = errors.points[..model.device.probes.len()].iter().map(|error| error.absolute.abs()).collect();
    let [pollution_load, view_factor_load] =
        build_residual_loads(model, (coarse_heat, &coarse.state), (heat, state), &change_k)?;
    let perturbations = [
        build_power_error_load(&model.device, state, errors).map(Perturbation::Load),
        view_factor_load.map(Perturbation::Load),
        heat.faces.sample_view_factor_error(&heat.dofs).map(Perturbation::Load),
        Some(Perturbation::SetPoints(probe_errors_k)),
        pollution_load.map(Perturbation::Load),
    ];
    let residual = SteadyResidual::new(model, heat, magnetics.as_mut(), None, cancellation)?;
    let [power, view_factors, half_lattice, holds, pollution] = residual.compute_responses(state, perturbations)?;

    // Combines `factor` times a response with each error. Returns its largest term, as a multiple of the tolerance.
    let mut combine_response = |response: Option<Response>, factor: f64, combine: fn(&mut ResultError, f64)| {
        let Some(Response { temperature_k, hold_power_change }) = response else { return 0.0 };
        // It is read as means over elements. The oscillation near a corner is in the change already.
        let FieldSummary { element_means, body_means, .. } = heat.summarise_field(&temperature_k);
        let terms_k = sample_points.iter().map(|point| element_means[point.block]).chain(body_means);
        let terms_w = solution.bodies.values().map(|body| hold_power_change * body.power_w);
        let temperatures =
            errors.points.iter_mut().chain(&mut errors.means).zip(terms_k).zip(repeat(TEMPERATURE_TOLERANCE));
        let results = temperatures.chain(errors.powers.iter_mut().zip(terms_w).zip(repeat(POWER_TOLERANCE)));
        results.fold(0.0, |max_ratio: f64, ((error, term), tolerance)| {
            combine(error, factor * term);
            max_ratio.max(ResultError { absolute: factor * term, ..*error }.to_relative().abs() / tolerance)
        })
    };
    let magnetic_error = combine_response(power, 1.0, ResultError::raise_to);
    let level_change_ratio = combine_response(view_factors, VIEW_FACTOR_SATURATION, ResultError::raise_to);
    let half_lattice_ratio = combine_response(half_lattice, HALF_LATTICE_FRACTION, ResultError::raise_to);
    combine_response(holds, 1.0, ResultError::raise_to);
    combine_response(pollution, POLLUTION_FACTOR, ResultError::add_magnitude);
    errors.magnetic_error_ratio = errors.magnetic_error_ratio.max(magnetic_error);
    errors.view_factor_error_ratio = level_change_ratio.max(half_lattice_ratio);

    // A prescribed temperature is exact, even where it jumps and the field beside it never converges.
    let is_prescribed = heat.find_prescribed_points(sample_points);
    for ((error, change_k), _) in
        errors.points.iter_mut().zip(point_changes_k).zip(is_prescribed).filter(|(_, is_prescribed)| *is_prescribed)
    {
        error.absolute = change_k;
    }
    Ok(())
}

/// Returns, for each corner of element `block`, whether the heat flux may be singular there.
fn find_singular_corners(model: &Model, heat: &HeatProblem, block: usize) -> [bool; 4] {
    let vertices = model.mesh.elements[heat.dofs.elements[block]].vertices;
    vertices.map(|vertex| {
        matches!(model.mesh.corner_kind(vertex), CornerKind::ThermalSingularity | CornerKind::ThermalCrossing)
    })
}

/// Returns 1 in the half of an element next to a singular corner, falling to 0 at its opposite side.
fn compute_corner_proximity(model: &Model, heat: &HeatProblem, point: &ElementPoint) -> f64 {
    let (basis, [u, v]) =
        (Basis { order: [1; 2], ..heat.elements[point.block].reference.basis }, point.reference_point);
    let vertex_values = find_singular_corners(model, heat, point.block).map(|is_singular| 2.0 * f64::from(is_singular));
    interpolate_coefficients(basis, &vertex_values, u, v).min(1.0)
}

/// Returns the elements at which four or more outlines meet, and the root of the largest ratio of their conductivities.
/// Where good and poor conductors alternate, the singular exponent is about its inverse (Kellogg, Applicable Analysis
/// 4, 1974), so a level removes that much less of the error.
fn find_crossings(model: &Model, heat: &HeatProblem, state: &SolverState) -> (Vec<usize>, f64) {
    let is_at_crossing = |&block: &usize| {
        let vertices = model.mesh.elements[heat.dofs.elements[block]].vertices;
        vertices.into_iter().any(|vertex| model.mesh.corner_kind(vertex) == CornerKind::ThermalCrossing)
    };
    let blocks: Vec<usize> = (0..heat.elements.len()).filter(is_at_crossing).collect();
    let conductivities = blocks.iter().filter_map(|&block| {
        let material = &model.device.materials[model.device.bodies[heat.elements[block].body].material_index];
        let (ThermalConductivity::Isotropic(property) | ThermalConductivity::Orthotropic { r: property, .. }) =
            material.thermal_conductivity.as_ref()?;
        Some(property.evaluate_at(state.temperature_k[heat.dofs.space.block_dofs(block)[0].dof as usize]))
    });
    let [min, max] = conductivities.fold([f64::INFINITY, 0.0], |[min, max], value| [value.min(min), value.max(max)]);
    (blocks, if min > 0.0 { (max / min).sqrt().max(1.0) } else { 1.0 })
}

/// Returns the load, scaled to the total error of the heated bodies' power, unless that is zero.
fn build_power_error_load(device: &Device, state: &SolverState, errors: &Errors) -> Option<Vec<f64>> {
    let heated = errors.powers.iter().zip(&device.bodies).filter(|(_, body)| body.cooled_temperature_k.is_none());
    let (error_w, power_w) =
        heated.fold((0.0, 0.0), |sums, (error, _)| (sums.0 + error.absolute.abs(), sums.1 + error.scale));
    (error_w > 0.0 && power_w > 0.0).then(|| state.load.iter().map(|load| load * error_w / power_w).collect())
}

/// Returns the difference of the two levels' heat flows at the lower level's temperature, in two parts. In the modes
/// that the lower level lacks, it is that level's residual; only that at singular corners is kept. In the other modes
/// it comes from the view factors.
fn build_residual_loads(
    model: &Model,
    (coarse_heat, coarse_state): (&HeatProblem, &SolverState),
    (heat, state): (&mut HeatProblem, &SolverState),
    change_k: &[f64],
) -> Result<[Option<Vec<f64>>; 2], SolveError> {
    let blocks = 0..heat.elements.len();
    let is_singular = |&block: &usize| find_singular_corners(model, heat, block).contains(&true);
    let singular_dofs: Vec<usize> =
        blocks.clone().filter(is_singular).flat_map(|block| heat.iter_highest_order_dofs(block)).collect();
    if singular_dofs.is_empty() && !heat.faces.has_radiation_exchange() {
        return Ok([None, None]);
    }
    // A small step keeps the heat flow linear, and the temperature within the range of the material laws.
    const STEP: f64 = 1e-2;
    let mut perturbed_k = state.temperature_k.clone();
    add_scaled(&mut perturbed_k, -STEP, change_k);
    let mut flow_change = heat.compute_heat_flow(&model.device, &perturbed_k)?;
    flow_change.iter_mut().zip(&state.heat_flow).for_each(|(value, heat_flow)| *value = (heat_flow - *value) / STEP);

    let pollution = (!singular_dofs.is_empty()).then(|| {
        let mut load = heat.dofs.space.zero_vector();
        singular_dofs.into_iter().for_each(|dof| load[dof] = flow_change[dof]);
        let (crossing_blocks, factor) = find_crossings(model, heat, state);
        let crossing_dofs = crossing_blocks.into_iter().flat_map(|block| heat.iter_highest_order_dofs(block));
        crossing_dofs.for_each(|dof| load[dof] = factor * flow_change[dof]);
        load
    });
    let view_factors = heat.faces.has_radiation_exchange().then(|| {
        let mut load = heat.subtract_coarse_field(&state.heat_flow, coarse_heat, &coarse_state.heat_flow);
        add_scaled(&mut load, -1.0, &flow_change);
        blocks.flat_map(|block| heat.iter_highest_order_dofs(block)).for_each(|dof| load[dof] = 0.0);
        load
    });
    Ok([pollution, view_factors])
}
