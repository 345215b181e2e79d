//! A batch evaluator as a model for the local search, with a finite-difference Jacobian.

use crate::candidate::Candidate;
use crate::evaluator::{BudgetedEvaluator, Evaluator};
use crate::slp::Model;

pub(crate) struct FiniteDifferenceModel<'e, 'a, E> {
    pub evaluator: &'e mut BudgetedEvaluator<'a, E>,
    /// In normalised coordinates.
    pub step: f64,
}

impl<E: Evaluator> FiniteDifferenceModel<'_, '_, E> {
    /// Returns `base_point` moved along `axis`, towards the middle of the range if `direction` is 1 and away from it if
    /// -1. Returns `None` if that point is out of range or invalid.
    fn perturb_point(&self, base_point: &[f64], axis: usize, direction: f64) -> Option<Vec<f64>> {
        let mut normalised_point = base_point.to_vec();
        normalised_point[axis] += direction * self.step.copysign(0.5 - base_point[axis]);
        let is_in_range = (0.0..=1.0).contains(&normalised_point[axis]);
        (is_in_range && self.evaluator.problem.space.is_valid(&normalised_point)).then_some(normalised_point)
    }
}

impl<E: Evaluator> Model for FiniteDifferenceModel<'_, '_, E> {
    type Error = E::Error;

    fn evaluate_candidate(&mut self, normalised_point: Vec<f64>) -> Result<Option<Candidate>, E::Error> {
        self.evaluator.evaluate_point(normalised_point)
    }

    /// Uses one-sided differences towards the middle of each range, or in the opposite direction if that fails. If both
    /// fail, the variable's column is zero, which fixes it for this step.
    fn compute_jacobian(&mut self, base: &Candidate) -> Result<Option<Vec<f64>>, E::Error> {
        let mut columns: Vec<Option<Vec<f64>>> = vec![None; base.normalised_point.len()];
        for direction in [1.0, -1.0] {
            let missing_axes = (0..columns.len()).filter(|&axis| columns[axis].is_none());
            let (axes, normalised_points): (Vec<_>, Vec<_>) = missing_axes
                .filter_map(|axis| Some((axis, self.perturb_point(&base.normalised_point, axis, direction)?)))
                .unzip();
            // A Jacobian is useful only if an evaluation remains for the step.
            if normalised_points.len() >= self.evaluator.remaining_count() {
                return Ok(None);
            }
            for (axis, perturbed) in axes.into_iter().zip(self.evaluator.evaluate_batch(&normalised_points)?) {
                columns[axis] = perturbed.map(|perturbed| compute_difference_quotients(base, &perturbed, axis));
            }
        }
        let zero_column = || vec![0.0; base.outputs.len()];
        Ok(Some(columns.into_iter().flat_map(|column| column.unwrap_or_else(zero_column)).collect()))
    }
}

fn compute_difference_quotients(base: &Candidate, perturbed: &Candidate, axis: usize) -> Vec<f64> {
    let step = perturbed.normalised_point[axis] - base.normalised_point[axis];
    perturbed.outputs.iter().zip(&base.outputs).map(|(output, base_output)| (output - base_output) / step).collect()
}
