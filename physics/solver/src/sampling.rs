//! Samples the solved fields on a fine linear triangulation, for plots and field files.

use std::f64::consts::PI;
use std::sync::Arc;

use inducta_common::ZERO_CELSIUS;
use inducta_common::cancellation::Cancellation;
use inducta_common::device::Conductor;
use inducta_common::fields::{Fields, Part, SupplyFields};
use inducta_common::geometry::{Bounds, Point};
use inducta_sparse::buffer::AlignedBuffer;
use num_complex::Complex64;

use crate::element::basis::{Cell, Dual, MAX_ORDER};
use crate::element::mapping::lerp;
use crate::element::space::interpolate_coefficients;
use crate::error::{SolveError, check_cancellation};
use crate::heat::interpolation::ElementPoint;
use crate::heat::{HeatProblem, create_temperature_evaluator};
use crate::magnetics::{Domain, MagneticProblem};
use crate::medium::Region;
use crate::model::Model;
use crate::solved_model::SolvedModel;
use crate::steady_state::{SolverState, SteadyResidual};

/// The approximate maximum number of points. It takes precedence over the subdivision that an element's order needs.
const POINT_BUDGET: f64 = 300_000.0;
/// The approximate maximum size of the fields, and its parts for each point: with its triangles, and for each supply.
const BYTE_BUDGET: f64 = 36e6;
const BYTES_PER_POINT: f64 = 48.0;
const BYTES_PER_SUPPLY_POINT: f64 = 32.0;
/// Large elements are subdivided further, to about this many cells across the device, so that contours are smooth.
const SUBDIVISIONS_ACROSS_DEVICE: f64 = 100.0;
const MAX_SUBDIVISIONS: usize = 20;

/// An element index and a point in its reference cell.
type SamplePoint = (usize, [f64; 2]);

pub fn sample_fields(solved: &mut SolvedModel, cancellation: &Cancellation) -> Result<Fields, SolveError> {
    let SolvedModel { model, magnetics, heat, state, .. } = solved;
    check_cancellation(cancellation)?;
    let (mut fields, sample_points) = subdivide_elements(model);
    let temperature_k =
        sample_temperatures(model, heat.as_ref().map(|heat| (heat, &state.temperature_k[..])), &sample_points);
    let source_density = |&(element, _): &SamplePoint| match (model.mesh.elements[element].region, &heat) {
        (Region::Body(body), Some(heat)) if heat.body_volumes[body] > 0.0 => {
            (model.device.bodies[body].heat_source_w / heat.body_volumes[body]) as f32
        }
        _ => 0.0,
    };
    fields.heat_density = sample_points.iter().map(source_density).collect();
    if heat.is_some() {
        fields.temperature_c = convert_to_celsius(&temperature_k);
    }

    let Some(magnetics) = magnetics else { return Ok(fields) };
    let refined_model = raise_order_near_axis(model);
    let full_magnetics = {
        let evaluate_temperatures = create_temperature_evaluator(heat.as_ref(), &state.temperature_k);
        MagneticProblem::new(&refined_model, &evaluate_temperatures, Domain::Full, cancellation)?
    };
    for supply in 0..model.device.supplies.len() {
        check_cancellation(cancellation)?;
        let sampled = sample_supply_fields(
            &refined_model,
            &full_magnetics,
            supply,
            &state.currents,
            &sample_points,
            &temperature_k,
        );
        fields.heat_density.iter_mut().zip(&sampled.heat_density).for_each(|(total, density)| *total += density);
        fields.supplies.push(sampled);
    }

    let Some(heat) = heat.as_mut().filter(|_| fields.supplies.len() > 1) else { return Ok(fields) };
    for (supply, sampled) in fields.supplies.iter_mut().enumerate() {
        let coil_currents = model.device.coils.iter().zip(&state.currents);
        let currents = coil_currents.map(|(coil, current)| current * f64::from(coil.supply_index == supply)).collect();
        let residual = SteadyResidual::new(model, heat, Some(magnetics), Some(currents), cancellation)?;
        let result = residual.solve_steady_state(state.temperature_k.clone());
        match result.and_then(|state| state.check_convergence().map(|()| state)) {
            Ok(SolverState { temperature_k: field, .. }) => {
                let temperature_k = sample_temperatures(model, Some((heat, &field)), &sample_points);
                sampled.temperature_alone_c = convert_to_celsius(&temperature_k);
            }
            Err(SolveError::Cancelled) => return Err(SolveError::Cancelled),
            // With one supply alone, the temperature may leave a material law's valid range. The solution is still
            // valid, so the error is ignored.
            Err(_) => {}
        }
    }
    Ok(fields)
}

fn convert_to_celsius(temperature_k: &[f64]) -> Vec<f32> {
    temperature_k.iter().map(|temperature_k| (temperature_k - ZERO_CELSIUS) as f32).collect()
}

/// On the axis B is a second derivative of φ, so it needs a much higher order there than powers and impedances do.
fn raise_order_near_axis(model: &Model) -> Model {
    let mut refined_model = model.clone();
    for element in Arc::make_mut(&mut refined_model.mesh)
        .elements
        .iter_mut()
        .filter(|element| !model.media.get(element.region).is_magnetic())
    {
        let Bounds { min, max } = element.mapping.bounds();
        if min.r < 0.7 * max.r {
            element.order = [element.order[0].max(MAX_ORDER - 2); 2];
        }
    }
    refined_model
}

/// Returns the triangulation, and the element and reference coordinates of each of its points.
fn subdivide_elements(model: &Model) -> (Fields, Vec<SamplePoint>) {
    let (elements, mut fields, mut sample_points) = (&model.mesh.elements, Fields::default(), Vec::new());
    let bytes_per_point = BYTES_PER_POINT + BYTES_PER_SUPPLY_POINT * model.device.supplies.len() as f64;
    let point_budget = POINT_BUDGET.min(BYTE_BUDGET / bytes_per_point);
    let budget_subdivisions = ((point_budget / elements.len() as f64).sqrt() as usize).max(2) - 1;
    for (element_index, element) in elements.iter().enumerate().filter(|(_, element)| element.mapping.pole.is_none()) {
        let size_subdivisions =
            (SUBDIVISIONS_ACROSS_DEVICE * element.mapping.bounds().size() / model.mesh.device_size) as usize;
        // The heat density is quadratic in the field, and decays steeply within the skin depth.
        let subdivisions_per_order = if model.media.get(element.region).is_conducting() { 3 } else { 1 };
        let subdivision_count = size_subdivisions
            .max(subdivisions_per_order * element.order[0] + 1)
            .min(budget_subdivisions)
            .min(MAX_SUBDIVISIONS);
        let is_quad = element.mapping.cell == Cell::Quad;
        let row_width = |row: usize| if is_quad { subdivision_count } else { subdivision_count - row };
        let first_index = sample_points.len();
        let point_index = |column: usize, row: usize| {
            (first_index + (0..row).map(|lower_row| row_width(lower_row) + 1).sum::<usize>() + column) as u32
        };
        for (column, row) in
            (0..=subdivision_count).flat_map(|row| (0..=row_width(row)).map(move |column| (column, row)))
        {
            sample_points.push((element_index, [column, row].map(|step| step as f64 / subdivision_count as f64)));
            if row < subdivision_count && column < row_width(row) {
                fields.triangles.push([
                    point_index(column, row),
                    point_index(column + 1, row),
                    point_index(column, row + 1),
                ]);
                if column < row_width(row + 1) {
                    fields.triangles.push([
                        point_index(column + 1, row),
                        point_index(column + 1, row + 1),
                        point_index(column, row + 1),
                    ]);
                }
            }
        }
        let outline = (0..element.mapping.side_count())
            .flat_map(|side| (0..subdivision_count).map(move |step| (side, step as f64 / subdivision_count as f64)));
        let outline = outline.map(|(side, fraction)| {
            let reference_point = element.mapping.reference_point_on_side(side, fraction);
            reference_point.map(|coordinate| (coordinate * subdivision_count as f64).round() as usize)
        });
        fields.elements.push(outline.map(|[column, row]| point_index(column, row)).collect());
        let part = match element.region {
            Region::Air | Region::Bore { .. } => Part::Air,
            Region::Body(body) => Part::Body(body as u32),
            Region::Turn { coil, .. } | Region::Winding(coil) => Part::Coil(coil as u32),
        };
        fields.parts.resize(fields.triangles.len(), part);
    }
    let points =
        sample_points.iter().map(|&(element, reference_point)| elements[element].mapping.map_point(reference_point));
    fields.points = points.map(|Point { r, z }| [r.max(0.0) as f32, z as f32]).collect();
    (fields, sample_points)
}

fn sample_temperatures(
    model: &Model,
    solved: Option<(&HeatProblem, &[f64])>,
    sample_points: &[SamplePoint],
) -> Vec<f64> {
    let to_element_point = |&(element, reference_point): &SamplePoint| {
        Some(ElementPoint { block: solved?.0.dofs.element_blocks[element]?, reference_point })
    };
    let element_points = sample_points.iter().filter_map(to_element_point);
    let mut solved_temperatures =
        solved.map_or_default(|(heat, field)| heat.interpolate_field(field, element_points)).into_iter();
    let ambient_k = model.device.surroundings.map_or(0.0, |surroundings| surroundings.temperature_k);
    let temperature_at = |&(element, _): &SamplePoint| match model.mesh.elements[element].region {
        Region::Air => ambient_k,
        Region::Winding(coil) | Region::Bore { coil } => model.device.coils[coil].cooled_temperature_k,
        region if model.media.get(region).heated => solved_temperatures.next().unwrap_or(ambient_k),
        region => model.media.get(region).temperature_k,
    };
    sample_points.iter().map(temperature_at).collect()
}

fn sample_supply_fields(
    model: &Model,
    magnetics: &MagneticProblem,
    supply: usize,
    currents: &[Complex64],
    sample_points: &[SamplePoint],
    temperature_k: &[f64],
) -> SupplyFields {
    let (device, field, omega) =
        (&model.device, magnetics.superpose_field(supply, currents), magnetics.angular_frequency(supply));
    let definition = &device.supplies[supply];
    let mut sampled =
        SupplyFields { name: definition.name.clone(), frequency_hz: definition.frequency, ..Default::default() };
    let (mut buffer, mut temperature_k) = (AlignedBuffer::default(), temperature_k.iter());
    for element_points in sample_points.chunk_by(|a, b| a.0 == b.0) {
        let (element, medium) = (
            &model.mesh.elements[element_points[0].0],
            model.media.get(model.mesh.elements[element_points[0].0].region),
        );
        let components = field.each_ref().map(|component| {
            let (coefficients, turn_potential) =
                magnetics.gather_coefficients(element_points[0].0, component, &mut buffer);
            (coefficients.to_vec(), turn_potential)
        });
        let wire_heat_density = match element.region {
            Region::Winding(coil) if device.coils[coil].supply_index == supply => {
                let Conductor::Stranded { bounds, .. } = device.coils[coil].conductor else { continue };
                let volume = PI * (bounds.max.r.powi(2) - bounds.min.r.powi(2)) * (bounds.max.z - bounds.min.z);
                magnetics.wire_resistances[coil] * currents[coil].norm_sqr() / volume
            }
            _ => 0.0,
        };
        for (&(_, reference_point), &temperature_k) in element_points.iter().zip(&mut temperature_k) {
            // B is singular at sharp corners, so it is evaluated slightly inside the element.
            let on_axis = element.mapping.map_point(reference_point).r < 1e-12 * model.mesh.device_size;
            let (u, v) = Dual::from_coordinates(lerp(reference_point, [0.35; 2], 1e-3));
            let (r, z) = element.mapping.map_coordinates(u, v);
            let flux = components
                .each_ref()
                .map(|(coefficients, _)| interpolate_coefficients(element.basis(), coefficients, u, v));
            let (off_axis, scale) = (f64::from(!on_axis), 1.0 / (r.value * (r.du * z.dv - r.dv * z.du)));
            sampled.potential.push(flux.map(|flux| (off_axis * flux.value / r.value) as f32));
            sampled.b_r.push(flux.map(|flux| (off_axis * scale * (flux.du * r.dv - flux.dv * r.du)) as f32));
            let b_z = if on_axis {
                // The limit is 0 / 0, so take the mean over a small disk. (z.dv, −z.du) is a step along r.
                let step = 0.04 / z.du.hypot(z.dv);
                let [u, v] = [u.value + step * z.dv, v.value - step * z.du];
                let flux_to_b_z = 2.0 / element.mapping.map_point([u, v]).r.powi(2);
                components.each_ref().map(|(coefficients, _)| {
                    flux_to_b_z * interpolate_coefficients(element.basis(), coefficients, u, v)
                })
            } else {
                flux.map(|flux| scale * (flux.du * z.dv - flux.dv * z.du))
            };
            sampled.b_z.push(b_z.map(|component| component as f32));
            let electric_field = Complex64::new(flux[0].value - components[0].1, flux[1].value - components[1].1)
                * (off_axis * omega / r.value);
            let material = model.get_material(element.region).filter(|_| medium.is_conducting());
            let conductivity =
                material.map_or(0.0, |material| material.electrical_conductivity.evaluate_at(temperature_k).max(0.0));
            sampled.heat_density.push((conductivity * electric_field.norm_sqr() + wire_heat_density) as f32);
        }
    }
    sampled
}
