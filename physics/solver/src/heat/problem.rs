//! The discrete heat equation: assembles the load, the heat flow and the preconditioner from the weak form.

use std::f64::consts::TAU;
use std::sync::Arc;

use inducta_common::cancellation::Cancellation;
use inducta_common::device::{Device, Surroundings, ThermalConductivity};
use inducta_sparse::buffer::AlignedBuffer;
use inducta_sparse::numeric::NumericFactorisation;
use inducta_sparse::symbolic::Stage;

use super::boundary::Boundary;
use super::dof_map::DofMap;
use super::faces::BoundaryFaces;
use crate::element::basis::Basis;
use crate::element::forms::BilinearForms;
use crate::element::mapping::GeometricFactors;
use crate::element::quadrature::QuadratureRule;
use crate::element::reference::ReferenceElement;
use crate::error::{SolveError, check_cancellation};
use crate::medium::{MaterialLaw, Region};
use crate::model::Model;

/// A heated element.
pub struct ThermalElement {
    pub body: usize,
    pub reference: Arc<ReferenceElement>,
    metric: GeometricFactors,
    /// The volume weight of each quadrature point, m³.
    pub volumes: Vec<f64>,
}

#[derive(Default)]
struct Workspace {
    forms: BilinearForms,
    local: AlignedBuffer,
    field: AlignedBuffer,
    weights: [AlignedBuffer; 2],
}

pub struct HeatProblem {
    pub surroundings: Surroundings,
    boundary: Arc<Boundary>,
    /// The polynomial order of the temperature.
    pub order: usize,
    pub dofs: DofMap,
    pub faces: BoundaryFaces,
    pub elements: Vec<ThermalElement>,
    /// The volume of each body, m³; zero if it is not heated.
    pub body_volumes: Vec<f64>,
    workspace: Workspace,
}

impl HeatProblem {
    /// Classifies the boundary, numbers the degrees of freedom, and computes the view factors. `lower_level` is the
    /// problem on the same mesh at a lower order, from which it takes what does not depend on the order.
    pub fn new(
        model: &Model,
        surroundings: Surroundings,
        lower_level: Option<&Self>,
        cancellation: &Cancellation,
    ) -> Result<Self, SolveError> {
        let boundary = match lower_level {
            Some(heat) => heat.boundary.clone(),
            None => Arc::new(Boundary::new(model, surroundings)?),
        };
        let order = model.heat_order();
        let dofs = DofMap::new(model, &boundary, order, lower_level.map(|heat| &heat.dofs));
        let (mut elements, mut body_volumes) = (Vec::new(), vec![0.0; model.device.bodies.len()]);
        for element in dofs.elements.iter().map(|&element| &model.mesh.elements[element]) {
            let Region::Body(body) = element.region else { unreachable!("only bodies are heated") };
            let reference = ReferenceElement::get_cached(
                Basis { cell: element.mapping.cell, order: [order; 2] },
                model.select_quadrature_rule(element, [order + 1; 2]),
            );
            let metric = GeometricFactors::new(&element.mapping, reference.rule)?;
            let volumes: Vec<f64> = metric.areas().iter().zip(metric.radii()).map(|(area, r)| TAU * r * area).collect();
            body_volumes[body] += volumes.iter().sum::<f64>();
            elements.push(ThermalElement { body, reference, metric, volumes });
        }
        let faces = BoundaryFaces::new(model, surroundings, boundary.faces.clone(), order, cancellation)?;
        Ok(Self { surroundings, boundary, order, dofs, faces, elements, body_volumes, workspace: Workspace::default() })
    }

    /// Returns the field that is `temperature_k` at every free vertex and satisfies the Dirichlet conditions.
    pub fn create_uniform_field(&self, temperature_k: f64) -> Vec<f64> {
        let mut field = self.dofs.space.zero_vector();
        self.dofs.free_vertex_dofs.iter().for_each(|&dof| field[dof] = temperature_k);
        self.dofs.dirichlet_dofs.iter().for_each(|&(dof, temperature_k, _)| field[dof] = temperature_k);
        field
    }

    /// Returns the load vector of uniform heat sources. `get_power_w` gives the total power in the body with an index.
    pub fn assemble_source_load(&mut self, get_power_w: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut load = self.dofs.space.zero_vector();
        for block in 0..self.elements.len() {
            let element = &self.elements[block];
            let density = get_power_w(element.body) / self.body_volumes[element.body];
            if density != 0.0 {
                let power_w: Vec<f64> = element.volumes.iter().map(|volume| density * volume).collect();
                self.add_element_load(block, &power_w, &mut load);
            }
        }
        load
    }

    /// Adds `power_w`, given at the quadrature points of the heated mesh element `element`, to `load`.
    pub fn add_load(&mut self, element: usize, power_w: &[f64], load: &mut [f64]) {
        if let Some(block) = self.dofs.element_blocks[element] {
            self.add_element_load(block, power_w, load);
        }
    }

    fn add_element_load(&mut self, block: usize, power_w: &[f64], load: &mut [f64]) {
        let reference = &self.elements[block].reference;
        let local = self.workspace.local.get_scratch(reference.mode_count);
        reference.project_onto_modes(power_w, local);
        self.dofs.space.scatter_load(block, local, load);
    }

    /// Returns the internal heat-flow vector of `field`. It uses the emissivities of the last update.
    pub fn compute_heat_flow(&mut self, device: &Device, field: &[f64]) -> Result<Vec<f64>, SolveError> {
        let (space, workspace) = (&self.dofs.space, &mut self.workspace);
        let mut heat_flow = space.zero_vector();
        for (block, element) in self.elements.iter().enumerate() {
            let values = workspace.field.get_scratch(3 * element.reference.point_stride());
            evaluate_temperature(
                &element.reference,
                space.gather_coefficients(block, field, &mut workspace.local),
                values,
            );
            let (weights, local) = (
                element.compute_conductances(device, values, &mut workspace.weights)?,
                workspace.local.get_scratch(element.reference.mode_count),
            );
            workspace.forms.apply_stiffness(&element.reference, &element.metric, weights, values, local);
            space.scatter_load(block, local, &mut heat_flow);
        }
        self.faces.update_temperatures(&self.dofs, field);
        self.faces.add_heat_flow(&self.dofs, &mut heat_flow);
        Ok(heat_flow)
    }

    /// As [`Self::compute_heat_flow`], with the emissivities at the temperatures of `field`.
    pub fn update_heat_flow(
        &mut self,
        device: &Device,
        field: &[f64],
        cancellation: &Cancellation,
    ) -> Result<Vec<f64>, SolveError> {
        self.faces.update_temperatures(&self.dofs, field);
        self.faces.update_emissivities(device, cancellation)?;
        self.compute_heat_flow(device, field)
    }

    /// Multiplies `vector` by the inverse of `preconditioner`. The result is zero at the Dirichlet degrees of freedom.
    pub fn apply_preconditioner(&self, preconditioner: &NumericFactorisation, vector: &mut [f64]) {
        let symbolic = &self.dofs.space.symbolic;
        preconditioner.solve_in_place(symbolic, 0, &mut [vector]);
        vector[symbolic.free_dof_count..].fill(0.0);
    }

    /// Returns ∫ λ |∇v|² dV over element `block`, for v with the local `coefficients`, and λ at `temperature_k`.
    pub fn compute_energy(
        &mut self,
        device: &Device,
        temperature_k: &[f64],
        block: usize,
        coefficients: &[f64],
    ) -> Result<f64, SolveError> {
        let (element, workspace) = (&self.elements[block], &mut self.workspace);
        let values = workspace.field.get_scratch(element.reference.point_stride());
        let local = self.dofs.space.gather_coefficients(block, temperature_k, &mut workspace.local);
        evaluate_temperature(&element.reference, local, values);
        let weights = element.compute_conductances(device, values, &mut workspace.weights)?;
        Ok(workspace.forms.compute_energy(&element.reference, &element.metric, weights, coefficients))
    }

    /// Factorises a symmetric approximation of the Jacobian, which omits dλ/dT and reabsorbed radiation.
    pub fn factorise_preconditioner(
        &mut self,
        device: &Device,
        field: &[f64],
        cancellation: &Cancellation,
    ) -> Result<NumericFactorisation, SolveError> {
        let (dofs, workspace, mut matrix) = (&self.dofs, &mut self.workspace, AlignedBuffer::default());
        self.faces.update_temperatures(dofs, field);
        let block_faces: Vec<usize> =
            (0..dofs.face_blocks.len()).filter(|&face| dofs.face_blocks[face].is_some()).collect();
        let mut factors = NumericFactorisation::new(&dofs.space.symbolic, 1, Stage::Real);
        factors.factorise_stages::<SolveError>(&dofs.space.symbolic, &[Stage::Real], &mut |block, assembly| {
            check_cancellation(cancellation)?;
            let Some(element) = self.elements.get(block) else {
                self.faces.assemble_jacobian(
                    block_faces[block - self.elements.len()],
                    block,
                    dofs,
                    &mut workspace.forms,
                    assembly,
                );
                return Ok(());
            };
            let temperature_k = workspace.field.get_scratch(element.reference.point_stride());
            evaluate_temperature(
                &element.reference,
                dofs.space.gather_coefficients(block, field, &mut workspace.local),
                temperature_k,
            );
            workspace.forms.compute_stiffness_matrix(
                &element.reference,
                &element.metric,
                element.compute_conductances(device, temperature_k, &mut workspace.weights)?,
                &mut matrix,
            );
            dofs.space.assemble_matrix(block, element.reference.mode_count, &matrix, assembly);
            Ok(())
        })?;
        Ok(factors)
    }
}

/// Returns a function that writes `field` at the points of a rule in a mesh element, as one padded column. It writes
/// nothing if the element is not heated, or if `heat` is `None`.
pub fn create_temperature_evaluator(
    heat: Option<&HeatProblem>,
    field: &[f64],
) -> impl Fn(usize, QuadratureRule, &mut [f64]) {
    move |element, rule, temperature_k| {
        if let Some(heat) = heat
            && let Some(block) = heat.dofs.element_blocks[element]
        {
            let reference = ReferenceElement::get_cached(heat.elements[block].reference.basis, rule);
            let mut local = AlignedBuffer::default();
            evaluate_temperature(
                &reference,
                heat.dofs.space.gather_coefficients(block, field, &mut local),
                temperature_k,
            );
        }
    }
}

/// As [`ReferenceElement::evaluate_field`], but clamps the temperature to at least 0.1 K.
pub(super) fn evaluate_temperature(reference: &ReferenceElement, coefficients: &[f64], columns: &mut [f64]) {
    reference.evaluate_field(&coefficients[..reference.mode_count], columns);
    // An iterate may be negative between vertices, where no material law is valid.
    columns[..reference.points.len()].iter_mut().for_each(|temperature_k| *temperature_k = temperature_k.max(0.1));
}

impl ThermalElement {
    /// Returns λ dV at each quadrature point, along r and z.
    fn compute_conductances<'b>(
        &self,
        device: &Device,
        temperature_k: &[f64],
        [r_buffer, z_buffer]: &'b mut [AlignedBuffer; 2],
    ) -> Result<[&'b [f64]; 2], SolveError> {
        let (body, point_count) = (&device.bodies[self.body], self.volumes.len());
        let material = &device.materials[body.material_index];
        let compute_weights = |property, buffer: &'b mut AlignedBuffer| {
            let weights = &mut buffer.get_scratch(point_count)[..point_count];
            MaterialLaw::thermal_conductivity(material, property)
                .evaluate_all(&temperature_k[..point_count], weights)?;
            weights.iter_mut().zip(&self.volumes).for_each(|(weight, volume)| *weight *= volume);
            Ok::<&[f64], SolveError>(weights)
        };
        match &material.thermal_conductivity {
            Some(ThermalConductivity::Isotropic(property)) => Ok([compute_weights(property, r_buffer)?; 2]),
            Some(ThermalConductivity::Orthotropic { r, z }) => {
                Ok([compute_weights(r, r_buffer)?, compute_weights(z, z_buffer)?])
            }
            None => Err(SolveError::NoHeatLoss { body: body.name.clone() }),
        }
    }
}
