//! The discrete eddy-current equation: factorises K + jωM, and computes the field, impedances and Joule losses.

use std::f64::consts::TAU;
use std::sync::Arc;

use inducta_common::cancellation::Cancellation;
use inducta_common::device::Conductor;
use inducta_sparse::buffer::AlignedBuffer;
use inducta_sparse::numeric::NumericFactorisation;
use inducta_sparse::symbolic::Stage;
use num_complex::Complex64;

use super::coils::{assemble_coil_loads, compute_wire_resistance};
use super::dof_map::{BlockSource, DofMap};
use super::matrices::{ElementMatrices, TemperatureEvaluator};
use super::static_condensation::CondensedTurns;
use crate::error::{SolveError, check_cancellation};
use crate::medium::Region;
use crate::mesh::Mesh;
use crate::model::Model;

/// The maximum total number of entries in the factorisations of all supplies: 1.6 GB.
const MAX_MATRIX_ENTRIES: usize = 200_000_000;

/// The approximate cost of refactorising the temperature-dependent fronts, in triangular solves.
const SOLVES_PER_FACTORISATION: usize = 3;

/// A field's coefficients: real part, imaginary part.
pub type Phasors = [Vec<f64>; 2];

/// Where a problem computes the field.
#[derive(Clone, Copy)]
pub enum Domain<'a> {
    Full,
    /// In conducting bodies and on the turns' surfaces. `lower_level` is such a problem on the same mesh at a lower
    /// order, whose order of elimination is reused.
    Conductors {
        lower_level: Option<&'a MagneticProblem>,
    },
}

pub struct MagneticProblem {
    pub(super) mesh: Arc<Mesh>,
    /// The supply index of each coil.
    coil_supplies: Vec<usize>,
    pub(super) dofs: DofMap,
    pub(super) turns: CondensedTurns,
    pub matrices: ElementMatrices,
    /// For each coil, the sparse load vector of 1 A. Its dot product with a field is the flux linkage divided by 2π.
    unit_loads: Vec<Vec<(usize, f64)>>,
    /// The DC resistance of each coil's wire, Ω; zero unless the coil is stranded.
    pub wire_resistances: Vec<f64>,
    /// The factorisation of each supply's system matrix.
    pub(super) factors: NumericFactorisation,
    /// The field of 1 A in each coil, at that coil's frequency.
    pub unit_fields: Vec<Phasors>,
}

impl MagneticProblem {
    pub fn new(
        model: &Model,
        evaluate_temperatures: TemperatureEvaluator,
        domain: Domain,
        cancellation: &Cancellation,
    ) -> Result<Self, SolveError> {
        let (device, mut matrices) = (&model.device, ElementMatrices::new(model));
        let (full_domain, lower_level) = match domain {
            Domain::Full => (true, None),
            Domain::Conductors { lower_level } => (false, lower_level.map(|problem| &problem.dofs)),
        };
        let mut turns = if full_domain { CondensedTurns::default() } else { CondensedTurns::new(model) };
        let dofs = DofMap::new(model, |turn| turns.find_representative(turn), lower_level);
        if (turns.count_matrix_entries() + dofs.space.symbolic.factor_lengths.iter().sum::<usize>())
            * device.supplies.len()
            > MAX_MATRIX_ENTRIES
        {
            return Err(SolveError::TooLarge { quantity: "matrix entries", limit: MAX_MATRIX_ENTRIES });
        }
        turns.condense_interiors(model, &mut matrices, cancellation)?;
        let has_stranded_coil = device.coils.iter().any(|coil| matches!(coil.conductor, Conductor::Stranded { .. }));
        let required_stage = if full_domain || has_stranded_coil { Stage::Real } else { Stage::Complex };
        let mut magnetics = Self {
            mesh: model.mesh.clone(),
            coil_supplies: device.coils.iter().map(|coil| coil.supply_index).collect(),
            matrices,
            turns,
            unit_loads: assemble_coil_loads(model, &dofs)?,
            wire_resistances: (0..device.coils.len())
                .map(|coil| compute_wire_resistance(device, coil))
                .collect::<Result<_, _>>()?,
            factors: NumericFactorisation::new(&dofs.space.symbolic, device.supplies.len(), required_stage),
            unit_fields: vec![Phasors::default(); device.coils.len()],
            dofs,
        };
        magnetics.factorise_stages(model, &[Stage::Real, Stage::Complex], evaluate_temperatures, cancellation)?;
        magnetics.refactorise_and_solve(model, evaluate_temperatures, cancellation)?;
        Ok(magnetics)
    }

    /// Whether the field depends on the temperature.
    pub fn is_coupled(&self) -> bool {
        self.dofs.space.symbolic.fronts.last().is_some_and(|root| root.stage == Stage::Varying)
    }

    /// Refactorises with the properties at the new temperatures, and recomputes `unit_fields`.
    fn refactorise_and_solve(
        &mut self,
        model: &Model,
        evaluate_temperatures: TemperatureEvaluator,
        cancellation: &Cancellation,
    ) -> Result<(), SolveError> {
        self.factorise_stages(model, &[Stage::Varying], evaluate_temperatures, cancellation)?;
        for coil in 0..self.unit_fields.len() {
            check_cancellation(cancellation)?;
            self.solve_unit_field(coil, false);
        }
        Ok(())
    }

    /// As [`Self::refactorise_and_solve`], but may omit a fraction `max_lag` of the change in the field, which the next
    /// call corrects. Returns an upper bound on the omitted fraction.
    ///
    /// Uses defect correction while σ and μ are close to the factorised values: the difference moves to the
    /// right-hand side. Each sweep multiplies the error by at most their relative change.
    pub fn update_inexactly(
        &mut self,
        model: &Model,
        evaluate_temperatures: TemperatureEvaluator,
        max_lag: f64,
        cancellation: &Cancellation,
    ) -> Result<f64, SolveError> {
        let device = &model.device;
        let drift =
            if max_lag > 0.0 { self.matrices.update_properties(model, evaluate_temperatures)? } else { f64::INFINITY };
        let sweep_counts = 1..=SOLVES_PER_FACTORISATION * device.supplies.len() / device.coils.len();
        let Some(sweep_count) = sweep_counts.into_iter().find(|&sweep_count| drift.powi(sweep_count as i32) < max_lag)
        else {
            return self.refactorise_and_solve(model, evaluate_temperatures, cancellation).map(|()| 0.0);
        };
        for coil in 0..self.unit_fields.len() {
            (0..sweep_count).for_each(|_| self.solve_unit_field(coil, true));
        }
        Ok(drift.powi(sweep_count as i32))
    }

    /// Computes the unit field of `coil`; with `defect_correction`, by one sweep from its previous value.
    fn solve_unit_field(&mut self, coil: usize, defect_correction: bool) {
        let (space, supply) = (&self.dofs.space, self.coil_supplies[coil]);
        let mut field = [space.zero_vector(), space.zero_vector()];
        self.unit_loads[coil].iter().for_each(|&(dof, load)| field[0][dof] += load);
        if defect_correction {
            let omega = self.angular_frequency(supply);
            self.matrices.subtract_defect(&self.dofs, omega, &self.unit_fields[coil], &mut field);
            field.iter_mut().for_each(|load| load[space.symbolic.free_dof_count..].fill(0.0));
        }
        self.factors.solve_in_place(&space.symbolic, supply, &mut field.each_mut().map(Vec::as_mut_slice));
        self.unit_fields[coil] = field;
    }

    pub fn angular_frequency(&self, supply: usize) -> f64 {
        self.matrices.angular_frequencies[supply]
    }

    fn factorise_stages(
        &mut self,
        model: &Model,
        stages: &[Stage],
        evaluate_temperatures: TemperatureEvaluator,
        cancellation: &Cancellation,
    ) -> Result<(), SolveError> {
        let (DofMap { space, block_sources, .. }, cache_matrices) = (&self.dofs, stages.contains(&Stage::Varying));
        self.factors.factorise_stages(&space.symbolic, stages, &mut |block, assembly| {
            check_cancellation(cancellation)?;
            match block_sources[block] {
                BlockSource::Element(element) => self.matrices.assemble_element(
                    model,
                    element,
                    (space, block),
                    evaluate_temperatures,
                    cache_matrices,
                    assembly,
                ),
                BlockSource::Turn(turn) => {
                    self.turns.assemble_turn(turn, (space, block), assembly);
                    Ok(())
                }
            }
        })
    }

    pub fn iter_supply_coils(&self, supply: usize) -> impl Iterator<Item = usize> {
        (0..self.coil_supplies.len()).filter(move |&coil| self.coil_supplies[coil] == supply)
    }

    /// Returns the terminal voltage of `coil` for 1 A in `source_coil`, at the frequency of `source_coil`.
    pub fn compute_impedance(&self, coil: usize, source_coil: usize) -> Complex64 {
        let flux_linkage =
            |component: &Vec<f64>| self.unit_loads[coil].iter().map(|&(dof, load)| load * component[dof]).sum::<f64>();
        let [re, im] = self.unit_fields[source_coil].each_ref().map(flux_linkage);
        let omega = self.angular_frequency(self.coil_supplies[source_coil]);
        Complex64::new(-im, re) * (TAU * omega) + if coil == source_coil { self.wire_resistances[coil] } else { 0.0 }
    }

    /// Returns the field of `supply`, by superposition of its coils' unit fields. `currents` covers all coils.
    pub fn superpose_field(&self, supply: usize, currents: &[Complex64]) -> Phasors {
        let (mut re, mut im) = (self.dofs.space.zero_vector(), self.dofs.space.zero_vector());
        for coil in self.iter_supply_coils(supply) {
            let [unit_re, unit_im] = &self.unit_fields[coil];
            for ((re, im), (&a, &b)) in re.iter_mut().zip(&mut im).zip(unit_re.iter().zip(unit_im)) {
                let value = currents[coil] * Complex64::new(a, b);
                (*re, *im) = (*re + value.re, *im + value.im);
            }
        }
        [re, im]
    }

    /// Returns the coefficients of `element` in the real or imaginary `component` of a field, and U (0 outside turns).
    pub fn gather_coefficients<'b>(
        &self,
        element: usize,
        component: &[f64],
        buffer: &'b mut AlignedBuffer,
    ) -> (&'b mut [f64], f64) {
        let (space, block) = (&self.dofs.space, self.dofs.element_blocks[element]);
        let (local, last_link) = (space.gather_coefficients(block, component, buffer), space.block_dofs(block).last());
        match (self.mesh.elements[element].region, last_link) {
            (Region::Turn { .. }, Some(link)) => (&mut local[..link.mode as usize], component[link.dof as usize]),
            _ => (&mut local[..last_link.map_or(0, |link| link.mode as usize + 1)], 0.0),
        }
    }

    /// Calls `visit` with the Joule loss in W at the quadrature points of each conducting element that passes
    /// `region_filter`. The loss of a condensed turn is one value, passed with its first element's index.
    pub fn visit_joule_losses(
        &self,
        supply: usize,
        field: &Phasors,
        region_filter: impl Fn(Region) -> bool,
        mut visit: impl FnMut(usize, &[f64]),
    ) {
        let (mesh, omega) = (&self.mesh, self.angular_frequency(supply));
        let (mut local, mut values, mut power_w) =
            (AlignedBuffer::default(), AlignedBuffer::default(), AlignedBuffer::default());
        for (block, &block_source) in self.dofs.block_sources.iter().enumerate() {
            let element_index = block_source.first_element(mesh);
            if !region_filter(mesh.elements[element_index].region) {
                continue;
            }
            if let BlockSource::Turn(turn) = block_source {
                let quadratic_form = |component| {
                    self.turns.compute_loss(
                        turn,
                        supply,
                        self.dofs.space.gather_coefficients(block, component, &mut local),
                    )
                };
                visit(element_index, &[TAU * omega * field.iter().map(Vec::as_slice).map(quadratic_form).sum::<f64>()]);
                continue;
            }
            let Some((reference, conductances)) = self.matrices.conductances(element_index) else { continue };
            let (values, power_w) =
                (values.get_scratch(reference.point_stride()), power_w.get_zeroed(reference.point_stride()));
            for component in field {
                let (coefficients, turn_potential) = self.gather_coefficients(element_index, component, &mut local);
                reference.evaluate_field(coefficients, values);
                for ((power_w, value), conductance) in power_w.iter_mut().zip(&*values).zip(conductances) {
                    *power_w += TAU * omega * omega * conductance * (value - turn_potential).powi(2);
                }
            }
            visit(element_index, &power_w[..conductances.len()]);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;
    use std::cell::Cell;

    use inducta_common::solution::Accuracy;
    use inducta_study::Study;

    use super::*;
    use crate::resolution::Resolution;

    #[test]
    fn stops_factorisation_at_next_element_after_cancellation() {
        let study = Study::parse("test.toml", include_str!("../../tests/faults/isothermal-ring.toml")).unwrap();
        let device = study.build_device(&study.initial_point()).unwrap();
        let model = Model::new(device, Resolution::from_accuracy(Accuracy::Default), &Cancellation::default()).unwrap();
        let coupled_elements =
            model.mesh.elements.iter().filter(|element| model.media.get(element.region).is_coupled());
        assert!(coupled_elements.count() > 1);

        let (cancellation, call_count) = (Cancellation::default(), Cell::new(0));
        let evaluate_and_cancel = |_, _, temperature_k: &mut [f64]| {
            temperature_k.fill(300.0);
            call_count.update(|count| count + 1);
            cancellation.cancel();
        };
        let error = MagneticProblem::new(&model, &evaluate_and_cancel, Domain::Full, &cancellation).err();
        assert_matches!(error, Some(SolveError::Cancelled));
        assert_eq!(call_count.get(), 1);
    }
}
