//! Post-processing: computes the powers, impedances, temperatures and heat balance of a solution.

use std::f64::consts::TAU;

use inducta_common::ZERO_CELSIUS;
use inducta_common::device::{Body, Drive};
use inducta_common::solution::{BodyResult, CoilResult, Solution};
use num_complex::Complex64;

use crate::error::SolveError;
use crate::heat::HeatProblem;
use crate::heat::boundary::BoundaryCondition;
use crate::heat::interpolation::ElementPoint;
use crate::magnetics::MagneticProblem;
use crate::medium::Region;
use crate::model::Model;
use crate::solved_model::SolvedModel;
use crate::steady_state::SolverState;
use crate::warnings::collect_table_warnings;

/// `sample_points` has the locations of the probes, followed by those of the profile's points.
pub fn build_solution(solved: &SolvedModel, sample_points: &[ElementPoint]) -> Result<Solution, SolveError> {
    let mut solution = build_electrical_solution(solved);
    if let Some(heat) = &solved.heat {
        add_temperatures(&solved.model, heat, &solved.state.temperature_k, sample_points, &mut solution);
        add_heat_flows(&solved.model, heat, &solved.state, &mut solution);
    }
    solution.warnings = [solved.model.device.warnings.clone(), collect_table_warnings(solved, &solution)].concat();
    solution.is_finite().then_some(solution).ok_or(SolveError::Singular)
}

/// Returns a solution with only the powers and the coils' electrical results.
pub fn build_electrical_solution(solved: &SolvedModel) -> Solution {
    let (model, device) = (&solved.model, &solved.model.device);
    let new_body_entry =
        |body: &Body| (body.name.clone(), BodyResult { power_w: body.heat_source_w, ..BodyResult::default() });
    let mut solution = Solution {
        bodies: device.bodies.iter().map(new_body_entry).collect(),
        coils: device.coils.iter().map(|coil| (coil.name.clone(), CoilResult::default())).collect(),
        ..Solution::default()
    };
    if let Some(magnetics) = &solved.magnetics {
        add_electrical_results(model, magnetics, &solved.state.currents, &mut solution);
    }
    solution
}

fn add_electrical_results(model: &Model, magnetics: &MagneticProblem, currents: &[Complex64], solution: &mut Solution) {
    let (device, Solution { bodies, coils, balance, .. }) = (&model.device, solution);
    let ratio = |numerator: f64, denominator: f64| if denominator > 0.0 { numerator / denominator } else { 0.0 };
    let is_uncooled = |body: usize| device.bodies[body].cooled_temperature_k.is_none();
    // If the coils can heat no other body, the cooled ones are the load.
    let has_uncooled_load =
        (0..device.bodies.len()).any(|body| is_uncooled(body) && model.media.get(Region::Body(body)).is_conducting());
    for supply in 0..device.supplies.len() {
        let mut useful_power_w = 0.0;
        let add_element_loss = |element: usize, power_w: &[f64]| {
            let power_w: f64 = power_w.iter().sum();
            match model.mesh.elements[element].region {
                Region::Body(body) => {
                    bodies[body].power_w += power_w;
                    balance.induced_w += power_w;
                    useful_power_w += if is_uncooled(body) || !has_uncooled_load { power_w } else { 0.0 };
                }
                Region::Turn { coil, .. } => coils[coil].loss_w += power_w,
                _ => {}
            }
        };
        magnetics.visit_joule_losses(supply, &magnetics.superpose_field(supply, currents), |_| true, add_element_loss);
        let omega = magnetics.angular_frequency(supply);
        for (coil_index, (coil, current)) in coils.values_mut().zip(currents).enumerate() {
            let definition = &device.coils[coil_index];
            let voltage = match definition.drive {
                // The sum below would cancel to rounding noise in a shorted coil.
                Drive::Voltage(voltage_v) if definition.supply_index == supply => {
                    Complex64::from_polar(voltage_v, definition.phase)
                }
                _ => magnetics
                    .iter_supply_coils(supply)
                    .map(|source_coil| magnetics.compute_impedance(coil_index, source_coil) * currents[source_coil])
                    .sum(),
            };
            coil.voltage_rms = coil.voltage_rms.hypot(voltage.norm());
            if definition.supply_index != supply {
                coil.induced_voltage_rms = coil.induced_voltage_rms.hypot(voltage.norm());
                continue;
            }
            // Adding zero turns the -0.0 of a shorted coil into 0.0.
            let impedance = Some(voltage / current + Complex64::ZERO)
                .filter(|z| z.is_finite())
                .unwrap_or(magnetics.compute_impedance(coil_index, coil_index));
            coil.current_rms = current.norm();
            coil.loss_w += magnetics.wire_resistances[coil_index] * current.norm_sqr();
            (coil.resistance_ohm, coil.inductance_h) = (impedance.re, impedance.im / omega);
            coil.power_w = impedance.re * current.norm_sqr();
            coil.power_factor = ratio(impedance.re, impedance.norm());
            coil.capacitance_f = ratio(1.0, TAU * device.supplies[supply].frequency * impedance.im);
        }
        let supplied_power_w: f64 = magnetics.iter_supply_coils(supply).map(|coil| coils[coil].power_w).sum();
        magnetics
            .iter_supply_coils(supply)
            .for_each(|coil| coils[coil].efficiency = ratio(useful_power_w, supplied_power_w).min(1.0));
        balance.supplied_w += supplied_power_w;
    }
    balance.coil_loss_w = coils.values().map(|coil| coil.loss_w).sum();
}

fn add_temperatures(
    model: &Model,
    heat: &HeatProblem,
    field: &[f64],
    sample_points: &[ElementPoint],
    solution: &mut Solution,
) {
    let device = &model.device;
    let readings: Vec<_> =
        sample_points.iter().copied().zip(heat.interpolate_field(field, sample_points.iter().copied())).collect();
    let mut temperatures_c = readings.iter().map(|(_, temperature_k)| temperature_k - ZERO_CELSIUS);
    solution.probes = device.probes.iter().map(|probe| probe.name.clone()).zip(&mut temperatures_c).collect();
    solution.temperature_c = temperatures_c.collect();
    for ((body, definition), statistics) in
        solution.bodies.values_mut().zip(&device.bodies).zip(heat.compute_body_statistics(field, &readings))
    {
        let temperature_k = statistics
            .map(|statistics| [statistics.min, statistics.mean, statistics.max])
            .or(definition.cooled_temperature_k.map(|temperature_k| [temperature_k; 3]));
        [body.min_c, body.mean_c, body.max_c] =
            [0, 1, 2].map(|index| temperature_k.map(|temperature_k| temperature_k[index] - ZERO_CELSIUS));
        body.received_w = definition.cooled_temperature_k.map(|_| 0.0);
    }
}

fn add_heat_flows(model: &Model, heat: &HeatProblem, state: &SolverState, solution: &mut Solution) {
    let Solution { bodies, coils, balance, .. } = solution;
    balance.absorbed_w = bodies.values().filter(|body| body.received_w.is_none()).map(|body| body.power_w).sum();
    let mut add_received_power = |region: Region, power_w: f64| match region {
        Region::Body(body) => *bodies[body].received_w.get_or_insert(0.0) += power_w,
        Region::Turn { coil, .. } | Region::Winding(coil) => coils[coil].received_w += power_w,
        Region::Air | Region::Bore { .. } => {}
    };
    let faces = &heat.faces;
    for (face_index, face) in faces.list.iter().enumerate() {
        let integrate_flux = |flux: &dyn Fn(usize) -> f64| {
            faces.node_range(face_index).map(|node| faces.areas[node] * flux(node)).sum::<f64>()
        };
        let radiated_w = integrate_flux(&|node| faces.radiative_flux.get(node).copied().unwrap_or(0.0));
        let non_radiative_w = integrate_flux(&|node| faces.compute_non_radiative_flux(face_index, node));
        match face.condition {
            BoundaryCondition::Cooled(_) => {
                add_received_power(model.mesh.elements[face.side.element].region, -radiated_w);
                continue;
            }
            BoundaryCondition::Neumann(_) => balance.absorbed_w -= non_radiative_w,
            BoundaryCondition::Robin { sink: Region::Air, .. } => balance.convected_w += non_radiative_w,
            BoundaryCondition::Robin { sink, .. } => {
                balance.conducted_w += non_radiative_w;
                add_received_power(sink, non_radiative_w);
            }
            BoundaryCondition::Dirichlet { .. } | BoundaryCondition::Contact { .. } => {}
        }
        balance.radiated_w += radiated_w;
    }
    // The residual at a Dirichlet degree of freedom is the reaction: the heat flow extracted there.
    for &(dof, _, sink) in &heat.dofs.dirichlet_dofs {
        let power_w = state.load[dof] - state.heat_flow[dof];
        balance.conducted_w += power_w;
        add_received_power(sink, power_w);
    }
}
