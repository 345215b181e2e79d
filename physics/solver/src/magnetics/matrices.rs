//! The element stiffness and mass matrices of the eddy-current equation, cached where a refactorisation needs them.
//!
//! For shape functions N, the weak form gives K + jωM with K = ∫ ∇N·∇N / (μ r) dr dz and M = ∫ σ N N / r dr dz.

use std::f64::consts::TAU;
use std::sync::Arc;

use inducta_common::MU_0;
use inducta_common::device::Material;
use inducta_sparse::buffer::AlignedBuffer;
use inducta_sparse::numeric::AssemblyContext;

use super::dof_map::DofMap;
use crate::element::forms::BilinearForms;
use crate::element::mapping::GeometricFactors;
use crate::element::quadrature::QuadratureRule;
use crate::element::reference::ReferenceElement;
use crate::element::space::FunctionSpace;
use crate::error::SolveError;
use crate::medium::{MaterialLaw, Medium, Region};
use crate::model::Model;

/// Writes the temperature at the points of a quadrature rule in an element.
pub type TemperatureEvaluator<'a> = &'a dyn Fn(usize, QuadratureRule, &mut [f64]);

struct ElementData {
    reference: Arc<ReferenceElement>,
    /// σ dr dz / r; empty if the element is not conducting.
    conductances: PointWeights,
    /// dr dz / (μ r), and the geometry; empty unless μ depends on the temperature.
    reluctances: PointWeights,
    geometry: Option<Box<GeometricFactors>>,
    /// dr dz / r; empty unless the element has conductances or reluctances.
    measures: Vec<f64>,
    cached_matrices: Option<Box<MatrixPair>>,
}

/// The weights of a bilinear form at an element's quadrature points.
#[derive(Default)]
struct PointWeights {
    latest: Vec<f64>,
    /// The values at the last factorisation; empty unless they depend on the temperature.
    factorised: Vec<f64>,
}

impl PointWeights {
    /// Sets the weights to `combine(measure, value)`, for the value of `law` at each point.
    fn update_weights(
        &mut self,
        law: MaterialLaw,
        temperature_k: &[f64],
        measures: &[f64],
        combine: impl Fn(f64, f64) -> f64,
    ) -> Result<(), SolveError> {
        self.latest.resize(measures.len(), 0.0);
        law.evaluate_all(&temperature_k[..measures.len()], &mut self.latest)?;
        self.latest.iter_mut().zip(measures).for_each(|(value, &measure)| *value = combine(measure, *value));
        Ok(())
    }

    /// The largest relative change since the last factorisation.
    fn compute_drift(&self) -> f64 {
        let pairs = self.latest.iter().zip(&self.factorised);
        pairs.fold(0.0, |drift, (latest, factorised)| (latest / factorised - 1.0).abs().max(drift))
    }

    fn iter_changes(&self) -> impl Iterator<Item = f64> {
        self.latest.iter().zip(&self.factorised).map(|(latest, factorised)| latest - factorised)
    }
}

impl ElementData {
    fn update_weights(
        &mut self,
        material: &Material,
        medium: &Medium,
        temperature_k: &[f64],
    ) -> Result<(), SolveError> {
        if medium.is_conducting() {
            let law = MaterialLaw::electrical_conductivity(material);
            self.conductances.update_weights(law, temperature_k, &self.measures, |measure, value| measure * value)?;
        }
        if medium.has_varying_permeability {
            let law = MaterialLaw::relative_permeability(material);
            self.reluctances
                .update_weights(law, temperature_k, &self.measures, |measure, value| measure / (MU_0 * value))?;
        }
        Ok(())
    }
}

#[derive(Default)]
struct MatrixPair {
    stiffness: AlignedBuffer,
    mass: AlignedBuffer,
}

pub struct ElementMatrices {
    /// ω of each supply, rad/s.
    pub angular_frequencies: Vec<f64>,
    elements: Vec<ElementData>,
    /// Storage for the matrices that are not cached.
    scratch: MatrixPair,
    forms: BilinearForms,
    metric: GeometricFactors,
    columns: AlignedBuffer,
}

impl ElementMatrices {
    pub fn new(model: &Model) -> Self {
        let new_element_data = |element| ElementData {
            reference: model.get_magnetic_reference(element),
            conductances: PointWeights::default(),
            reluctances: PointWeights::default(),
            geometry: None,
            measures: Vec::new(),
            cached_matrices: None,
        };
        Self {
            angular_frequencies: model.device.supplies.iter().map(|supply| TAU * supply.frequency).collect(),
            elements: model.mesh.elements.iter().map(new_element_data).collect(),
            scratch: MatrixPair::default(),
            forms: BilinearForms::default(),
            metric: GeometricFactors::default(),
            columns: AlignedBuffer::default(),
        }
    }

    pub fn conductances(&self, element: usize) -> Option<(&ReferenceElement, &[f64])> {
        let ElementData { reference, conductances, .. } = &self.elements[element];
        (!conductances.latest.is_empty()).then_some((reference, &conductances.latest))
    }

    /// Evaluates the material laws at the new temperatures, and returns their maximum relative difference from the
    /// factorised values.
    pub fn update_properties(
        &mut self,
        model: &Model,
        evaluate_temperatures: TemperatureEvaluator,
    ) -> Result<f64, SolveError> {
        let mut drift = 0.0f64;
        for (element, (data, mesh_element)) in self.elements.iter_mut().zip(&model.mesh.elements).enumerate() {
            let medium = model.media.get(mesh_element.region);
            let Some(material) = model.get_material(mesh_element.region).filter(|_| medium.is_coupled()) else {
                continue;
            };
            let temperature_k = self.columns.get_scratch(data.reference.point_stride());
            evaluate_temperatures(element, data.reference.rule, temperature_k);
            data.update_weights(material, medium, temperature_k)?;
            drift = drift.max(data.conductances.compute_drift()).max(data.reluctances.compute_drift());
        }
        Ok(drift)
    }

    /// Subtracts (ΔK + jωΔM) `field` from `load`. Δ is the change since the last factorisation.
    pub fn subtract_defect(&mut self, dofs: &DofMap, omega: f64, field: &[Vec<f64>; 2], load: &mut [Vec<f64>; 2]) {
        let (space, mut local, mut weights) = (&dofs.space, AlignedBuffer::default(), Vec::new());
        for (data, &block) in self.elements.iter().zip(&dofs.element_blocks) {
            let (reference, has_mass_defect) = (&data.reference, !data.conductances.factorised.is_empty());
            if !has_mass_defect && data.geometry.is_none() {
                continue;
            }
            weights.clear();
            weights.extend(data.reluctances.iter_changes().map(|change| -change));
            for (part, factor) in [(0, -omega), (1, omega)] {
                let column_count = if data.geometry.is_some() { 3 } else { 1 };
                let values = self.columns.get_scratch(column_count * reference.point_stride());
                let coefficients = space.gather_coefficients(block, &field[part], &mut local);
                reference.evaluate_field(&coefficients[..reference.mode_count], values);
                let local = local.get_scratch(reference.mode_count);
                if let Some(geometry) = &data.geometry {
                    self.forms.apply_stiffness(reference, geometry, [&weights; 2], values, local);
                    space.scatter_load(block, local, &mut load[part]);
                }
                if has_mass_defect {
                    values
                        .iter_mut()
                        .zip(data.conductances.iter_changes())
                        .for_each(|(value, change)| *value *= factor * change);
                    reference.project_onto_modes(values, local);
                    space.scatter_load(block, local, &mut load[1 - part]);
                }
            }
        }
    }

    /// Adds K + jωM of one element to the front of each ω.
    pub fn assemble_element(
        &mut self,
        model: &Model,
        element: usize,
        (space, block): (&FunctionSpace, usize),
        evaluate_temperatures: TemperatureEvaluator,
        cache_matrices: bool,
        assembly: &mut AssemblyContext,
    ) -> Result<(), SolveError> {
        self.compute_element_matrices(model, element, evaluate_temperatures, cache_matrices)?;
        let ElementData { reference, conductances, cached_matrices, .. } = &self.elements[element];
        let conductances = &conductances.latest;
        let MatrixPair { stiffness, mass } = cached_matrices.as_deref().unwrap_or(&self.scratch);
        if conductances.is_empty() {
            space.assemble_matrix(block, reference.mode_count, stiffness, assembly);
            return Ok(());
        }
        let matrices = self.angular_frequencies.iter().map(|&omega| [(&stiffness[..], 1.0), (&mass[..], omega)]);
        space.assemble_complex(block, reference.mode_count, matrices, assembly);
        let region = model.mesh.elements[element].region;
        if let (Region::Turn { .. }, [links @ .., voltage_link]) = (region, space.block_dofs(block)) {
            // The turn's U acts as an additional shape function with the constant value −1.
            let (mode_integrals, column) =
                (self.columns.get_scratch(reference.mode_count), assembly.dof_rows[voltage_link.dof as usize] as usize);
            reference.project_onto_modes(conductances, mode_integrals);
            let total_conductance: f64 = conductances.iter().sum();
            for (front, omega) in assembly.fronts.iter_mut().zip(&self.angular_frequencies) {
                for link in links {
                    let row = assembly.dof_rows[link.dof as usize] as usize;
                    front.add_entry(1, row, column, -omega * f64::from(link.sign) * mode_integrals[link.mode as usize]);
                }
                front.add_entry(1, column, column, omega * total_conductance);
            }
        }
        Ok(())
    }

    /// Computes the matrices of `element` that are not cached or that depend on the temperature.
    fn compute_element_matrices(
        &mut self,
        model: &Model,
        element: usize,
        evaluate_temperatures: TemperatureEvaluator,
        cache_matrices: bool,
    ) -> Result<(), SolveError> {
        let (data, mesh_element) = (&mut self.elements[element], &model.mesh.elements[element]);
        let (medium, is_new) = (model.media.get(mesh_element.region), data.cached_matrices.is_none());
        if !is_new && !medium.is_coupled() {
            return Ok(());
        }
        let (rule, point_count) = (data.reference.rule, data.reference.points.len());
        if is_new {
            self.metric.update_from_mapping(&mesh_element.mapping, rule)?;
        }
        let measures = self.metric.areas().iter().zip(self.metric.radii()).map(|(area, r)| area / r);
        let material = model.get_material(mesh_element.region);
        if let Some(material) = material.filter(|_| medium.is_conducting() || medium.has_varying_permeability) {
            let temperature_k = self.columns.get_scratch(data.reference.point_stride());
            if medium.is_coupled() {
                evaluate_temperatures(element, rule, temperature_k);
            } else {
                temperature_k.fill(medium.temperature_k);
            }
            if is_new {
                data.measures = measures.clone().collect();
            }
            data.update_weights(material, medium, temperature_k)?;
        }
        let ElementData { reference, conductances, reluctances, geometry, cached_matrices, .. } = data;
        if medium.is_coupled() {
            conductances.factorised.clone_from(&conductances.latest);
            reluctances.factorised.clone_from(&reluctances.latest);
        }

        let pair = if cache_matrices { &mut **cached_matrices.get_or_insert_default() } else { &mut self.scratch };
        if medium.has_varying_permeability {
            let geometry = geometry.get_or_insert_with(|| Box::new(std::mem::take(&mut self.metric)));
            self.forms.compute_stiffness_matrix(reference, geometry, [&reluctances.latest; 2], &mut pair.stiffness);
        } else if is_new {
            let permeability = match material.filter(|_| medium.permeable) {
                Some(material) => {
                    MU_0 * MaterialLaw::relative_permeability(material).evaluate_at(medium.temperature_k)?
                }
                None => MU_0,
            };
            let (weights, reluctivity) =
                (&mut self.columns.get_scratch(point_count)[..point_count], permeability.recip());
            weights.iter_mut().zip(measures).for_each(|(weight, measure)| *weight = measure * reluctivity);
            self.forms.compute_stiffness_matrix(reference, &self.metric, [weights; 2], &mut pair.stiffness);
        }
        if medium.is_conducting() {
            self.forms.compute_mass_matrix(reference, &conductances.latest, &mut pair.mass);
        }
        Ok(())
    }
}
