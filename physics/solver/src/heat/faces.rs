//! The boundary terms of the heat equation: convection (Robin), contact, prescribed flux (Neumann) and radiation.
//!
//! Each is a term ∮ q v dS of the weak form, with the outward flux q:
//!
//! ```text
//! Neumann     −q₀
//! Robin       h (T − T₀)
//! contact     h (T − T_opposite)
//! radiation   ε σ (T⁴ − T₀⁴), or the net flux of the radiosity equations if there are view factors
//! ```

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use inducta_common::STEFAN_BOLTZMANN;
use inducta_common::cancellation::Cancellation;
use inducta_common::device::{Device, Radiation, Surroundings};
use inducta_common::geometry::Point;
use inducta_radiation::{Enclosure, Levels, Node};
use inducta_sparse::buffer::AlignedBuffer;
use inducta_sparse::dense::pad_to_lanes;
use inducta_sparse::numeric::AssemblyContext;

use super::boundary::{BoundaryCondition, Face};
use super::dof_map::DofMap;
use crate::element::basis::{Basis, Cell, Dual};
use crate::element::forms::BilinearForms;
use crate::element::quadrature::QuadratureRule;
use crate::element::reference::ReferenceElement;
use crate::error::SolveError;
use crate::model::Model;

/// The vectors have one value for each quadrature point (node) of each face.
pub struct BoundaryFaces {
    pub list: Vec<Face>,
    reference: Arc<ReferenceElement>,
    pub areas: Vec<f64>,
    /// The temperature at the last update; on a contact face, the temperature jump.
    pub temperature_k: Vec<f64>,
    /// The net outward radiative flux, W/m². This and the next three vectors cover only the emitting faces.
    pub radiative_flux: Vec<f64>,
    emissivities: Vec<f64>,
    emissive_power: Vec<f64>,
    ambient_emissive_power: Vec<f64>,
    enclosure: Option<Enclosure>,
    emissivities_initialised: bool,
    buffers: [AlignedBuffer; 2],
}

fn compute_emissive_power(temperature_k: f64) -> f64 {
    // Odd in T, so that the residual drives a negative iterate back towards zero.
    STEFAN_BOLTZMANN * temperature_k * temperature_k.abs().powi(3)
}

impl BoundaryFaces {
    pub fn new(
        model: &Model,
        surroundings: Surroundings,
        list: Vec<Face>,
        order: usize,
        cancellation: &Cancellation,
    ) -> Result<Self, SolveError> {
        // Radiation is quartic in T, so faces get one more quadrature point than elements.
        let reference = ReferenceElement::get_cached(
            Basis { cell: Cell::Line, order: [order; 2] },
            QuadratureRule::TensorProduct([order + 2; 2]),
        );
        let (mut areas, mut temperature_k, mut ambient_emissive_power, mut radiating_faces) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for face in &list {
            let (mapping, side) = (&model.mesh.elements[face.side.element].mapping, face.side.index);
            let [start, end] = [0.0, 1.0].map(|fraction| mapping.reference_point_on_side(side, fraction));
            let nodes = reference.points.iter().zip(&reference.weights).map(|(&[fraction, _], weight)| {
                let [u, v] = [0, 1].map(|i| Dual {
                    value: start[i] + (end[i] - start[i]) * fraction,
                    du: end[i] - start[i],
                    dv: 0.0,
                });
                let (r, z) = mapping.map_coordinates(u, v);
                (Point::new(r.value, z.value), TAU * r.value * Point::new(r.du, z.du).length() * weight)
            });
            let nodes: Vec<(Point, f64)> = nodes.collect();
            let cooled_temperature_k =
                if let BoundaryCondition::Cooled(temperature_k) = face.condition { Some(temperature_k) } else { None };
            areas.extend(nodes.iter().map(|&(_, area)| area));
            temperature_k.resize(areas.len(), cooled_temperature_k.unwrap_or(0.0));
            let Some(emission) = face.emission else { continue };
            ambient_emissive_power.resize(areas.len(), compute_emissive_power(emission.ambient_k));
            if surroundings.radiation == Radiation::ViewFactors {
                let edge = mapping.side_edge(side);
                let nodes = nodes
                    .iter()
                    .map(|&(point, area)| Node { arc_length_fraction: edge.project_point(point), area })
                    .collect();
                radiating_faces.push(inducta_radiation::Face { edge, nodes, cooled: cooled_temperature_k.is_some() });
            }
        }
        let enclosure = if radiating_faces.is_empty() {
            None
        } else {
            let levels = Levels { radiosity: model.level, view_factors: model.view_factor_level };
            Enclosure::new(&radiating_faces, levels, cancellation)?
        };
        let zeros = vec![0.0; ambient_emissive_power.len()];
        let (radiative_flux, emissivities, emissive_power) = (zeros.clone(), zeros.clone(), zeros);
        let buffers = Default::default();
        Ok(Self {
            list,
            reference,
            areas,
            temperature_k,
            radiative_flux,
            emissivities,
            emissive_power,
            ambient_emissive_power,
            enclosure,
            emissivities_initialised: false,
            buffers,
        })
    }

    pub fn node_range(&self, face: usize) -> Range<usize> {
        face * self.reference.points.len()..(face + 1) * self.reference.points.len()
    }

    /// Whether faces exchange radiation through view factors.
    pub fn has_radiation_exchange(&self) -> bool {
        self.enclosure.is_some()
    }

    pub fn update_temperatures(&mut self, dofs: &DofMap, field: &[f64]) {
        let (mode_count, node_count, [local, values]) =
            (self.reference.mode_count, self.reference.points.len(), &mut self.buffers);
        for ((face, block), temperature_k) in
            self.list.iter().zip(&dofs.face_blocks).zip(self.temperature_k.chunks_exact_mut(node_count))
        {
            let Some(block) = *block else { continue };
            let (local, values) = (dofs.space.gather_coefficients(block, field, local), values.get_scratch(node_count));
            if matches!(face.condition, BoundaryCondition::Contact { .. }) {
                (0..mode_count).for_each(|mode| local[mode] -= local[mode_count + mode]);
            }
            self.reference.evaluate_field(&local[..mode_count], values);
            temperature_k.copy_from_slice(&values[..node_count]);
        }
    }

    /// Evaluates the emissivities at the temperatures of the last `update_temperatures`.
    pub fn update_emissivities(&mut self, device: &Device, cancellation: &Cancellation) -> Result<(), SolveError> {
        let mut changed = !self.emissivities_initialised;
        for (face_index, face) in self.list.iter().enumerate() {
            let law = face.emission.and_then(|emission| emission.find_emissivity(device));
            if let Some(law) = law.filter(|law| !self.emissivities_initialised || law.property.as_constant().is_none())
            {
                let nodes = self.node_range(face_index);
                law.evaluate_all(&self.temperature_k[nodes.clone()], &mut self.emissivities[nodes])?;
                changed = true;
            }
        }
        if let Some(enclosure) = self.enclosure.as_mut().filter(|_| changed) {
            enclosure.set_emissivity(&self.emissivities, cancellation)?;
        }
        self.emissivities_initialised = true;
        Ok(())
    }

    /// Adds the boundary terms to `heat_flow`, at the temperatures of the last `update_temperatures`.
    pub fn add_heat_flow(&mut self, dofs: &DofMap, heat_flow: &mut [f64]) {
        self.emissive_power
            .iter_mut()
            .zip(&self.temperature_k)
            .for_each(|(power, &temperature_k)| *power = compute_emissive_power(temperature_k));
        match &mut self.enclosure {
            Some(enclosure) => {
                enclosure.compute_net_flux(&self.emissive_power, &self.ambient_emissive_power, &mut self.radiative_flux)
            }
            None => (0..self.radiative_flux.len()).for_each(|node| {
                self.radiative_flux[node] =
                    self.emissivities[node] * (self.emissive_power[node] - self.ambient_emissive_power[node])
            }),
        }
        self.integrate_flux(dofs, Self::compute_flux, heat_flow);
    }

    /// Returns a sample of the error that the view factors' quadrature causes in the last `add_heat_flow`.
    pub fn sample_view_factor_error(&mut self, dofs: &DofMap) -> Option<Vec<f64>> {
        let flux = self.enclosure.as_mut()?.sample_flux_error(&self.emissive_power, &self.ambient_emissive_power);
        let mut heat_flow = dofs.space.zero_vector();
        self.integrate_flux(dofs, |_, _, node| flux.get(node).copied().unwrap_or(0.0), &mut heat_flow);
        Some(heat_flow)
    }

    /// Adds ∮ q v dS to `heat_flow`. `get_flux` gives q for a face and a node.
    fn integrate_flux(&mut self, dofs: &DofMap, get_flux: impl Fn(&Self, usize, usize) -> f64, heat_flow: &mut [f64]) {
        let (mode_count, [mut local, mut node_powers_w]) =
            (self.reference.mode_count, std::mem::take(&mut self.buffers));
        for (face_index, block) in dofs.face_blocks.iter().enumerate() {
            let Some(block) = *block else { continue };
            let (local, node_powers_w) =
                (local.get_scratch(2 * mode_count), node_powers_w.get_scratch(self.reference.points.len()));
            for (power_w, node) in node_powers_w.iter_mut().zip(self.node_range(face_index)) {
                *power_w = self.areas[node] * get_flux(self, face_index, node);
            }
            self.reference.project_onto_modes(node_powers_w, &mut local[..pad_to_lanes(mode_count)]);
            // The far side of a contact gains what the near side loses.
            (0..mode_count).for_each(|mode| local[mode_count + mode] = -local[mode]);
            dofs.space.scatter_load(block, local, heat_flow);
        }
        self.buffers = [local, node_powers_w];
    }

    /// Returns the outward heat flux at `node`, excluding radiation, W/m².
    pub fn compute_non_radiative_flux(&self, face: usize, node: usize) -> f64 {
        match self.list[face].condition {
            BoundaryCondition::Dirichlet { .. } | BoundaryCondition::Cooled(_) => 0.0,
            BoundaryCondition::Neumann(inward_flux) => -inward_flux,
            BoundaryCondition::Robin { coefficient, temperature_k, .. } => {
                coefficient * (self.temperature_k[node] - temperature_k)
            }
            BoundaryCondition::Contact { conductance, .. } => conductance * self.temperature_k[node],
        }
    }

    /// Returns the heat that enters the heated bodies through their faces, at the last `add_heat_flow`, W.
    pub fn compute_inward_power(&self) -> f64 {
        let is_external = |&face: &usize| {
            !matches!(self.list[face].condition, BoundaryCondition::Cooled(_) | BoundaryCondition::Contact { .. })
        };
        let nodes = (0..self.list.len())
            .filter(is_external)
            .flat_map(|face| self.node_range(face).map(move |node| (face, node)));
        let outward_powers_w = nodes.map(|(face, node)| self.areas[node] * self.compute_flux(face, node));
        -outward_powers_w.map(|power_w| power_w.min(0.0)).sum::<f64>()
    }

    /// Returns the outward heat flux at `node`, W/m².
    fn compute_flux(&self, face: usize, node: usize) -> f64 {
        self.compute_non_radiative_flux(face, node) + self.radiative_flux.get(node).unwrap_or(&0.0)
    }

    /// Adds the Jacobian of a face's heat flow with respect to its own temperature, ignoring reabsorbed radiation.
    pub fn assemble_jacobian(
        &mut self,
        face: usize,
        block: usize,
        dofs: &DofMap,
        forms: &mut BilinearForms,
        assembly: &mut AssemblyContext,
    ) {
        let (coefficient, side_count) = match self.list[face].condition {
            BoundaryCondition::Robin { coefficient, .. } => (coefficient, 1),
            BoundaryCondition::Contact { conductance, .. } => (conductance, 2),
            _ => (0.0, 1),
        };
        let radiative_coefficient = |node: usize| {
            self.emissivities
                .get(node)
                .map_or(0.0, |emissivity| 4.0 * emissivity * STEFAN_BOLTZMANN * self.temperature_k[node].abs().powi(3))
        };
        let weights: Vec<f64> =
            self.node_range(face).map(|node| self.areas[node] * (coefficient + radiative_coefficient(node))).collect();
        let (mode_count, [mass, block_matrix]) = (self.reference.mode_count, &mut self.buffers);
        forms.compute_mass_matrix(&self.reference, &weights, mass);
        let (size, stride) = (side_count * mode_count, pad_to_lanes(side_count * mode_count));
        let matrix = block_matrix.get_zeroed(size * stride);
        for (row, column) in (0..size).flat_map(|column| (column..size).map(move |row| (row, column))) {
            let (i, j, sign) = (
                row % mode_count,
                column % mode_count,
                if row / mode_count == column / mode_count { 1.0 } else { -1.0 },
            );
            matrix[column * stride + row] = sign * mass[i.min(j) * pad_to_lanes(mode_count) + i.max(j)];
        }
        dofs.space.assemble_matrix(block, size, matrix, assembly);
    }

    /// Returns the uniform temperature at which the exterior faces lose `power_w`, as an initial guess.
    pub fn estimate_equilibrium_temperature(&self, power_w: f64) -> f64 {
        // Solves conductance · T + emitting_area · σT⁴ = offset by Newton's method.
        let (mut conductance, mut emitting_area, mut offset) = (0.0, 0.0, power_w);
        for (face_index, face) in self.list.iter().enumerate() {
            for (node, area) in self.node_range(face_index).map(|node| (node, self.areas[node])) {
                match face.condition {
                    BoundaryCondition::Neumann(inward_flux) => offset += area * inward_flux,
                    BoundaryCondition::Robin { coefficient, temperature_k, .. } => {
                        (conductance, offset) =
                            (conductance + area * coefficient, offset + area * coefficient * temperature_k);
                    }
                    BoundaryCondition::Cooled(_) => continue,
                    _ => {}
                }
                if face.emission.is_some_and(|emission| !emission.enclosed) {
                    emitting_area += area * self.emissivities[node];
                    offset += area * self.emissivities[node] * self.ambient_emissive_power[node];
                }
            }
        }
        let mut temperature_k = (offset / conductance).min((offset / (emitting_area * STEFAN_BOLTZMANN)).powf(0.25));
        for _ in 0..4 {
            let radiated_w = emitting_area * compute_emissive_power(temperature_k);
            temperature_k -=
                (conductance * temperature_k + radiated_w - offset) / (conductance + 4.0 * radiated_w / temperature_k);
        }
        temperature_k
    }
}
