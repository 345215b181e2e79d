//! Point location and interpolation of the temperature field, and its statistics over each body.

use inducta_common::geometry::{Bounds, COINCIDENCE_TOLERANCE, Point};
use inducta_sparse::buffer::AlignedBuffer;
use inducta_sparse::gmres::dot;

use super::problem::{HeatProblem, evaluate_temperature};
use crate::element::basis::{Basis, Cell};
use crate::element::mapping::lerp;
use crate::element::quadrature::QuadratureRule;
use crate::element::reference::ReferenceElement;
use crate::element::space::interpolate_coefficients;
use crate::error::SolveError;
use crate::model::Model;

/// A point in the reference cell of a heated element.
#[derive(Clone, Copy, Debug)]
pub struct ElementPoint {
    pub block: usize,
    pub reference_point: [f64; 2],
}

/// The temperature statistics of one body, in kelvin.
#[derive(Clone, Copy, Debug)]
pub struct TemperatureStatistics {
    pub min: f64,
    pub mean: f64,
    pub max: f64,
}

#[derive(Default)]
pub struct FieldSummary {
    /// The field's largest magnitude in each heated element, and its mean there.
    pub element_amplitudes: Vec<f64>,
    pub element_means: Vec<f64>,
    /// Zero for a body that is not heated.
    pub body_means: Vec<f64>,
}

impl HeatProblem {
    /// Finds the element that contains each of `points`. The temperature is discontinuous across an imperfect contact;
    /// a point on one is assigned to the body that is listed first.
    pub fn locate_points(
        &self,
        model: &Model,
        points: impl Iterator<Item = Point>,
    ) -> Result<Vec<ElementPoint>, SolveError> {
        let (size, is_continuous) = (model.mesh.device_size, model.device.contacts.is_empty());
        let mapping = |block: usize| &model.mesh.elements[self.dofs.elements[block]].mapping;
        let bounding_boxes: Vec<Bounds> =
            (0..self.elements.len()).map(|block| mapping(block).bounds().expanded(1e-6 * size)).collect();
        let mut locations: Vec<ElementPoint> = Vec::new();
        for point in points {
            // Profile points are equally spaced, so linear extrapolation in the same element is usually a good guess.
            let extrapolated = match locations[..] {
                [.., second_last, last] if second_last.block == last.block => Some(ElementPoint {
                    block: last.block,
                    reference_point: [0, 1].map(|i| 2.0 * last.reference_point[i] - second_last.reference_point[i]),
                }),
                _ => locations.last().copied(),
            };
            let all_elements =
                (0..bounding_boxes.len()).map(|block| ElementPoint { block, reference_point: [0.33; 2] });
            let (mut best, mut best_rank) = (None, (1e-4 * size, 0));
            for guess in
                extrapolated.into_iter().chain(all_elements).filter(|guess| bounding_boxes[guess.block].contains(point))
            {
                let (reference_point, distance) = mapping(guess.block).invert_mapping(point, guess.reference_point);
                let is_inside = distance < COINCIDENCE_TOLERANCE * size;
                let rank = (if is_inside { 0.0 } else { distance }, self.elements[guess.block].body);
                if rank < best_rank {
                    (best, best_rank) = (Some(ElementPoint { block: guess.block, reference_point }), rank);
                }
                if is_inside && is_continuous {
                    break;
                }
            }
            locations.push(best.ok_or(SolveError::PointOutsideDomain { point })?);
        }
        Ok(locations)
    }

    /// Returns the values of `field` at `locations`.
    pub fn interpolate_field(&self, field: &[f64], locations: impl IntoIterator<Item = ElementPoint>) -> Vec<f64> {
        let (mut local, mut gathered_block) = (AlignedBuffer::default(), None);
        let value_at = |ElementPoint { block, reference_point: [u, v] }| {
            if gathered_block.replace(block) != Some(block) {
                self.dofs.space.gather_coefficients(block, field, &mut local);
            }
            interpolate_coefficients(self.elements[block].reference.basis, &local, u, v)
        };
        locations.into_iter().map(value_at).collect()
    }

    /// Returns, for each of `locations`, whether it has a Dirichlet condition: there all free modes vanish.
    pub fn find_prescribed_points(&self, locations: &[ElementPoint]) -> Vec<bool> {
        if self.dofs.dirichlet_dofs.is_empty() {
            return vec![false; locations.len()];
        }
        let mut free_modes = self.dofs.space.zero_vector();
        free_modes[..self.dofs.space.symbolic.free_dof_count].fill(1.0);
        self.interpolate_field(&free_modes, locations.iter().copied()).into_iter().map(|sum| sum.abs() < 1e-6).collect()
    }

    pub fn summarise_field(&self, field: &[f64]) -> FieldSummary {
        let [mut local, mut values] = <[AlignedBuffer; 2]>::default();
        let mut summary = FieldSummary { body_means: vec![0.0; self.body_volumes.len()], ..FieldSummary::default() };
        for (block, element) in self.elements.iter().enumerate() {
            let (reference, point_count) = (&element.reference, element.volumes.len());
            let (local, values) =
                (self.dofs.space.gather_coefficients(block, field, &mut local), values.get_scratch(point_count));
            reference.evaluate_field(&local[..reference.mode_count], values);
            let samples = values[..point_count].iter().chain(&local[..reference.basis.cell.corners().len()]);
            summary.element_amplitudes.push(samples.fold(0.0, |amplitude, value| value.abs().max(amplitude)));
            let integral = dot(&element.volumes, &values[..point_count]);
            summary.element_means.push(integral / element.volumes.iter().sum::<f64>());
            summary.body_means[element.body] += integral / self.body_volumes[element.body];
        }
        summary
    }

    /// Adds to `load` a heat source of `power_w` at `location`.
    pub fn add_point_load(&self, location: ElementPoint, power_w: f64, load: &mut [f64]) {
        let (ElementPoint { block, reference_point: [u, v] }, mut local) = (location, Vec::new());
        self.elements[block].reference.basis.evaluate_modes(u, v, |mode| local.push(power_w * mode));
        self.dofs.space.scatter_load(block, &local, load);
    }

    /// Returns the statistics of each heated body. Each extremum is refined by a local search from the best of the
    /// quadrature points, side points and `known_samples`, so that no sample lies outside the range.
    pub fn compute_body_statistics(
        &self,
        field: &[f64],
        known_samples: &[(ElementPoint, f64)],
    ) -> Vec<Option<TemperatureStatistics>> {
        let body_count = self.body_volumes.len();
        let (mut integrals, mut extremes) = (vec![0.0; body_count], vec![[None::<(ElementPoint, f64)>; 2]; body_count]);
        let mut update_extremes = |location: ElementPoint, temperature_k: f64| {
            for (extreme, sign) in extremes[self.elements[location.block].body].iter_mut().zip([-1.0, 1.0]) {
                if extreme.is_none_or(|(_, best)| sign * temperature_k > sign * best) {
                    *extreme = Some((location, temperature_k));
                }
            }
        };
        let line_reference = ReferenceElement::get_cached(
            Basis { cell: Cell::Line, order: [self.order; 2] },
            QuadratureRule::TensorProduct([self.order; 2]),
        );
        let ([mut local, mut values, mut side_values], mut side_coefficients) =
            (<[AlignedBuffer; 3]>::default(), Vec::new());
        for (block, element) in self.elements.iter().enumerate() {
            let (local, values) = (
                self.dofs.space.gather_coefficients(block, field, &mut local),
                values.get_scratch(element.volumes.len()),
            );
            evaluate_temperature(&element.reference, local, values);
            integrals[element.body] += dot(&element.volumes, &values[..element.volumes.len()]);
            let samples = element
                .reference
                .points
                .iter()
                .zip(&*values)
                .chain(element.reference.basis.cell.corners().iter().zip(&*local));
            samples.for_each(|(&reference_point, &temperature_k)| {
                update_extremes(ElementPoint { block, reference_point }, temperature_k)
            });
            let corners = element.reference.basis.cell.corners();
            for (side, modes) in local[corners.len()..].chunks_exact(self.order - 1).take(corners.len()).enumerate() {
                let ends = [side, (side + 1) % corners.len()];
                side_coefficients.clear();
                side_coefficients.extend(ends.map(|corner| local[corner]).iter().chain(modes));
                let values = side_values.get_scratch(line_reference.points.len());
                line_reference.evaluate_field(&side_coefficients, values);
                for (&[fraction, _], &temperature_k) in line_reference.points.iter().zip(&*values) {
                    update_extremes(
                        ElementPoint { block, reference_point: lerp(corners[ends[0]], corners[ends[1]], fraction) },
                        temperature_k,
                    );
                }
            }
        }
        known_samples.iter().for_each(|&(location, temperature_k)| update_extremes(location, temperature_k));
        let body_statistics = |body: usize| {
            let [min, max] = [0, 1]
                .map(|end| extremes[body][end].map(|start| self.refine_extremum(field, start, 2.0 * end as f64 - 1.0)));
            Some(TemperatureStatistics { min: min?, mean: integrals[body] / self.body_volumes[body], max: max? })
        };
        (0..body_count).map(body_statistics).collect()
    }

    /// A compass search within one element, which maximises for `sign` = 1 and minimises for −1.
    fn refine_extremum(&self, field: &[f64], (mut location, mut best): (ElementPoint, f64), sign: f64) -> f64 {
        const DIRECTIONS: [[f64; 2]; 6] = [[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0], [1.0, -1.0], [-1.0, 1.0]];
        let cell = self.elements[location.block].reference.basis.cell;
        for step in [0.1, 0.05, 0.05, 0.025, 0.012, 0.006] {
            let neighbours = DIRECTIONS.map(|[du, dv]| ElementPoint {
                reference_point: cell
                    .clamp([location.reference_point[0] + step * du, location.reference_point[1] + step * dv]),
                ..location
            });
            for (candidate, temperature_k) in neighbours.into_iter().zip(self.interpolate_field(field, neighbours)) {
                if sign * temperature_k > sign * best {
                    (location, best) = (candidate, temperature_k);
                }
            }
        }
        best
    }
}
