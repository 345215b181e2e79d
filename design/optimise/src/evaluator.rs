//! The interface to the expensive function, and the budget of its evaluations.

use crate::candidate::Candidate;
use crate::problem::Problem;

/// The accuracy of an evaluation. A function with a single accuracy can ignore it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fidelity {
    /// For finding and ranking local minima.
    Coarse,
    /// For the final steps and the result.
    Fine,
}

/// Evaluates batches of points, in parallel where possible.
pub trait Evaluator {
    type Error;

    /// Returns the outputs at each of `points`, which must be finite, or `None` where the evaluation fails. `points` is
    /// never empty. An `Err` aborts the optimisation.
    fn evaluate_points(
        &mut self,
        points: &[Vec<f64>],
        fidelity: Fidelity,
    ) -> Result<Vec<Option<Vec<f64>>>, Self::Error>;
}

/// Evaluates normalised points at one fidelity, until `evaluation_count` reaches `evaluation_budget`.
pub(crate) struct BudgetedEvaluator<'a, E> {
    pub problem: &'a Problem<'a>,
    pub evaluator: &'a mut E,
    pub fidelity: Fidelity,
    pub evaluation_count: usize,
    pub evaluation_budget: usize,
}

impl<E: Evaluator> BudgetedEvaluator<'_, E> {
    pub fn remaining_count(&self) -> usize {
        self.evaluation_budget - self.evaluation_count
    }

    /// Returns a candidate for each of `normalised_points`, or `None` if its evaluation fails or exceeds the budget.
    pub fn evaluate_batch(&mut self, normalised_points: &[Vec<f64>]) -> Result<Vec<Option<Candidate>>, E::Error> {
        let mut candidates = vec![None; normalised_points.len()];
        let points_within_budget = normalised_points.iter().take(self.remaining_count());
        let points: Vec<_> = points_within_budget.map(|point| self.problem.space.denormalise_point(point)).collect();
        if points.is_empty() {
            return Ok(candidates);
        }
        self.evaluation_count += points.len();
        let results = self.evaluator.evaluate_points(&points, self.fidelity)?;
        for ((candidate, normalised_point), outputs) in candidates.iter_mut().zip(normalised_points).zip(results) {
            *candidate = outputs.map(|outputs| Candidate::new(self.problem, normalised_point.clone(), outputs));
        }
        Ok(candidates)
    }

    pub fn evaluate_point(&mut self, normalised_point: Vec<f64>) -> Result<Option<Candidate>, E::Error> {
        Ok(self.evaluate_batch(&[normalised_point])?.pop().flatten())
    }
}
