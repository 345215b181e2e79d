//! The errors of the powers and the impedances, from their change between two levels.
//!
//! At a singular corner a field converges algebraically, and the remaining error can exceed the last change. So each
//! change is multiplied by a saturation factor. A loss is the imaginary part of a complex form, whose change can vanish
//! by cancellation. So its error is at least a fraction of the energy of the field's change, which cannot.

use std::f64::consts::TAU;

use inducta_common::device::Drive;
use inducta_common::solution::Solution;

use super::errors::{CoilErrors, Errors, POWER_TOLERANCE, ResultError, find_max_relative};
use super::field_comparison::FieldComparison;
use crate::error::SolveError;
use crate::magnetics::MagneticProblem;
use crate::medium::Region;
use crate::mesh::CornerKind;
use crate::results::build_electrical_solution;
use crate::solved_model::SolvedModel;

/// The ratios of an error to the last change. An error that falls as 1/p², as at a crack, is 1.8 times the change from
/// order 4 to 5. Much of a coil's change is in smooth air and skin, where the ratio is far smaller.
const POWER_SATURATION: f64 = 1.5;
const RESISTANCE_SATURATION: f64 = 1.2;
const INDUCTANCE_SATURATION: f64 = 1.3;
/// The least ratio of a loss's error to the energy of the field's change in the same conductor.
const ENERGY_FRACTION: f64 = 0.3;
/// The same in a body's elements at a corner, where the field converges slowly.
const CORNER_ENERGY_FRACTION: f64 = 0.42;
/// The same for a condensed turn, whose interior change is not in that energy.
const TURN_ENERGY_FRACTION: f64 = 0.6;

/// A body's power is judged relative to at least this fraction of the power in all bodies.
const MIN_POWER_FRACTION: f64 = 0.01;
/// Phase-locked coils can cancel a coil's terminal resistance or inductance, so each is judged relative to at least
/// this fraction of its value without them.
const MIN_SELF_IMPEDANCE_FRACTION: f64 = 0.1;
/// A resistance below this fraction of the impedance is within the rounding error of the factorisation.
const MIN_POWER_FACTOR: f64 = 1e-8;

/// `solution` is that of `fine`.
pub fn estimate_electrical_errors(
    coarse: &SolvedModel,
    fine: &SolvedModel,
    solution: &Solution,
) -> Result<Errors, SolveError> {
    let (Some(coarse_magnetics), Some(magnetics)) = (&coarse.magnetics, &fine.magnetics) else {
        return Ok(Errors::default());
    };
    let [body_bounds_w, coil_bounds_w] = compute_loss_bounds([coarse, fine], [coarse_magnetics, magnetics])?;
    let total_bound_w: f64 = body_bounds_w.iter().chain(&coil_bounds_w).sum();
    let (coarse_solution, mut errors) = (build_electrical_solution(coarse), Errors::default());
    let compare = |[value, coarse_value]: [f64; 2], saturation: f64, min_scale: f64| ResultError {
        absolute: saturation * (value - coarse_value),
        scale: value.abs().max(min_scale),
    };

    let min_power_w = MIN_POWER_FRACTION * solution.bodies.values().map(|body| body.power_w.abs()).sum::<f64>();
    for (index, bound_w) in body_bounds_w.into_iter().enumerate() {
        let powers_w = [solution, &coarse_solution].map(|solution| solution.bodies[index].power_w);
        errors.powers.push_mut(compare(powers_w, POWER_SATURATION, min_power_w)).raise_to(bound_w);
    }

    let apparent_power: f64 = solution.coils.values().map(|coil| coil.voltage_rms * coil.current_rms).sum();
    for (index, bound_w) in coil_bounds_w.into_iter().enumerate() {
        let coils @ [coil, _] = [solution, &coarse_solution].map(|solution| &solution.coils[index]);
        let impedance = magnetics.compute_impedance(index, index);
        let omega = magnetics.angular_frequency(fine.model.device.coils[index].supply_index);
        let min_resistance = (MIN_SELF_IMPEDANCE_FRACTION * impedance.re).max(MIN_POWER_FACTOR * impedance.norm());
        let min_inductance = MIN_SELF_IMPEDANCE_FRACTION * impedance.im / omega;
        let CoilErrors { inductance, resistance, loss, current_squared } = errors.coils.push_mut(CoilErrors {
            inductance: compare(coils.map(|coil| coil.inductance_h), INDUCTANCE_SATURATION, min_inductance),
            resistance: compare(coils.map(|coil| coil.resistance_ohm), RESISTANCE_SATURATION, min_resistance),
            loss: compare(coils.map(|coil| coil.loss_w), RESISTANCE_SATURATION, MIN_POWER_FACTOR * apparent_power),
            current_squared: compare(coils.map(|coil| coil.current_rms.powi(2)), 1.0, 0.0),
        });
        loss.raise_to(bound_w);
        inductance
            .raise_to(ResultError { absolute: total_bound_w, scale: apparent_power }.to_relative() * inductance.scale);
        // Other coils may cause most of the loss, which is then no part of this coil's resistance.
        let loss_resistance = (coil.loss_w / coil.current_rms.powi(2)).min(impedance.re);
        resistance.raise_to(ResultError { absolute: bound_w, ..*loss }.to_relative() * loss_resistance);
        // Unless the current is prescribed, these bounds are also errors of I², to which all powers are proportional.
        let fraction = coil.voltage_rms * coil.current_rms / apparent_power;
        let bound = match fine.model.device.coils[index].drive {
            Drive::Voltage(_) => 2.0 * total_bound_w / apparent_power,
            Drive::Power(_) => bound_w / solution.balance.supplied_w,
            Drive::Current(_) | Drive::Hold { .. } => 0.0,
        };
        current_squared.raise_to(bound * current_squared.scale);
        errors
            .powers
            .iter_mut()
            .zip(solution.bodies.values())
            .for_each(|(error, body)| error.raise_to(fraction * bound * body.power_w));
    }
    errors.magnetic_error_ratio = find_max_relative(&errors.powers).unwrap_or(0.0) / POWER_TOLERANCE;
    Ok(errors)
}

/// Returns the least error of the loss in each body, and in each coil, W.
fn compute_loss_bounds(
    solved: [&SolvedModel; 2],
    problems: [&MagneticProblem; 2],
) -> Result<[Vec<f64>; 2], SolveError> {
    let (SolvedModel { model, state, .. }, [coarse_problem, problem]) = (solved[1], problems);
    let [mut bodies_w, mut coils_w] =
        [model.device.bodies.len(), model.device.coils.len()].map(|count| vec![0.0; count]);
    for supply in 0..model.device.supplies.len() {
        let fields = problems.map(|problem| problem.superpose_field(supply, &state.currents));
        let (fields, scale) = (fields.each_ref(), TAU * problem.angular_frequency(supply));
        let mut is_condensed = vec![false; model.mesh.elements.len()];
        for (index, turn) in model.mesh.turns.iter().enumerate() {
            if let Some(energy) = problem.compute_turn_change(coarse_problem, index, supply, fields) {
                coils_w[turn.coil] += TURN_ENERGY_FRACTION * scale * energy;
                is_condensed[turn.elements.clone()].fill(true);
            }
        }
        let mut comparison = FieldComparison::new(solved, problems, supply);
        for (index, element) in model.mesh.elements.iter().enumerate().filter(|&(index, _)| !is_condensed[index]) {
            let medium = model.media.get(element.region);
            let bound_w = match element.region {
                // A Curie front that moves changes the field far more than the power.
                Region::Body(body) if medium.is_conducting() && !medium.has_varying_permeability => &mut bodies_w[body],
                Region::Turn { coil, .. } => &mut coils_w[coil],
                _ => continue,
            };
            comparison.select_element(index)?;
            let is_at_corner = matches!(element.region, Region::Body(_))
                && element.vertices.iter().any(|&vertex| model.mesh.corner_kind(vertex) != CornerKind::Smooth);
            let fraction = if is_at_corner { CORNER_ENERGY_FRACTION } else { ENERGY_FRACTION };
            *bound_w += fraction * scale * comparison.compute_change(fields).sum_terms();
        }
    }
    Ok([bodies_w, coils_w])
}
