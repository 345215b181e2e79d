//! The change of a magnetic field from the lower level to the higher, and its energy in each element.

use std::sync::Arc;

use inducta_common::MU_0;
use inducta_sparse::buffer::AlignedBuffer;

use crate::element::forms::BilinearForms;
use crate::element::mapping::GeometricFactors;
use crate::element::reference::ReferenceElement;
use crate::error::SolveError;
use crate::heat::create_temperature_evaluator;
use crate::magnetics::{MagneticProblem, Phasors};
use crate::medium::MaterialLaw;
use crate::solved_model::SolvedModel;

/// The energies of a field φ in one element.
pub struct Energies {
    /// ∫ |∇φ|² / (μ r) dr dz, of the real and of the imaginary part.
    pub stiffness: [f64; 2],
    /// ω ∫ σ |φ − U|² / r dr dz.
    pub mass: f64,
}

impl Energies {
    pub fn sum_terms(&self) -> f64 {
        self.stiffness[0] + self.stiffness[1] + self.mass
    }
}

/// Each pair has the lower level first.
pub struct FieldComparison<'a> {
    solved: [&'a SolvedModel; 2],
    problems: [&'a MagneticProblem; 2],
    supply: usize,
    /// The selected element, with its geometry and dr dz / (μ r) at its quadrature points.
    element: usize,
    reference: Arc<ReferenceElement>,
    geometry: GeometricFactors,
    weights: Vec<f64>,
    /// The coefficients of the last change: its real and its imaginary part.
    differences: [Vec<f64>; 2],
    forms: BilinearForms,
    buffer: AlignedBuffer,
}

impl<'a> FieldComparison<'a> {
    pub fn new(solved: [&'a SolvedModel; 2], problems: [&'a MagneticProblem; 2], supply: usize) -> Self {
        let reference = solved[1].model.get_magnetic_reference(&solved[1].model.mesh.elements[0]);
        let (geometry, weights, differences, forms, buffer) = Default::default();
        Self { solved, problems, supply, element: 0, reference, geometry, weights, differences, forms, buffer }
    }

    pub fn select_element(&mut self, index: usize) -> Result<(), SolveError> {
        let SolvedModel { model, heat, state, .. } = self.solved[1];
        let (element, weights) = (&model.mesh.elements[index], &mut self.weights);
        (self.element, self.reference) = (index, model.get_magnetic_reference(element));
        self.geometry.update_from_mapping(&element.mapping, self.reference.rule)?;
        weights.clear();
        weights.resize(self.reference.points.len(), 1.0);
        let medium = model.media.get(element.region);
        if let Some(material) = model.get_material(element.region).filter(|_| medium.permeable) {
            let temperature_k = self.buffer.get_scratch(weights.len());
            temperature_k.fill(medium.temperature_k);
            create_temperature_evaluator(heat.as_ref(), &state.temperature_k)(
                index,
                self.reference.rule,
                temperature_k,
            );
            MaterialLaw::relative_permeability(material).evaluate_all(&temperature_k[..weights.len()], weights)?;
        }
        for (weight, (area, r)) in weights.iter_mut().zip(self.geometry.areas().iter().zip(self.geometry.radii())) {
            *weight = area / (r * MU_0 * *weight);
        }
        Ok(())
    }

    /// Returns the energies of the difference of `fields` in the selected element.
    pub fn compute_change(&mut self, [coarse_field, field]: [&Phasors; 2]) -> Energies {
        let ([coarse_problem, problem], reference, index) = (self.problems, &self.reference, self.element);
        let coarse_order = self.solved[0].model.mesh.elements[index].order;
        let mut energies = Energies { stiffness: [0.0; 2], mass: 0.0 };
        for (part, difference) in self.differences.iter_mut().enumerate() {
            let (local, potential) = problem.gather_coefficients(index, &field[part], &mut self.buffer);
            difference.clear();
            difference.extend_from_slice(local);
            difference.resize(reference.mode_count, 0.0);
            let (local, coarse_potential) =
                coarse_problem.gather_coefficients(index, &coarse_field[part], &mut self.buffer);
            reference.iter_embedded_modes(coarse_order).zip(local).for_each(|(mode, value)| difference[mode] -= *value);
            energies.stiffness[part] =
                self.forms.compute_energy(reference, &self.geometry, [&self.weights; 2], difference);
            if let Some((_, conductances)) = problem.matrices.conductances(index) {
                let values = self.buffer.get_scratch(conductances.len());
                reference.evaluate_field(difference, values);
                let terms = values.iter().zip(conductances);
                let sum: f64 =
                    terms.map(|(value, weight)| weight * (value - potential + coarse_potential).powi(2)).sum();
                energies.mass += problem.angular_frequency(self.supply) * sum;
            }
        }
        energies
    }

    pub fn differences(&self) -> [&[f64]; 2] {
        self.differences.each_ref().map(Vec::as_slice)
    }
}
