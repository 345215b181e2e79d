//! The optimisation problem, and the ranking of points by their outputs.

use std::cmp::Ordering;

use crate::space::SearchSpace;
use crate::vector::infinity_norm;

/// Find the valid point of `space` that minimises maxᵢ |weightᵢ · (outputᵢ − targetᵢ)| subject to `bounds`.
///
/// The absolute tolerances suit weighted deviations between about 0.01 and 1000.
pub struct Problem<'a> {
    pub space: SearchSpace<'a>,
    /// The targets of the leading outputs. At least one is required.
    pub targets: &'a [f64],
    /// One for each target, at most 1.
    pub weights: &'a [f64],
    pub bounds: &'a [ConstraintBound],
}

impl Problem<'_> {
    pub fn compute_merit(&self, outputs: &[f64]) -> Merit {
        let violation = self.bounds.iter().fold(0.0, |sum, bound| sum + bound.compute_relative_violation(outputs));
        let deviations: Vec<f64> = self.compute_deviations(outputs).collect();
        Merit { violation, deviation: infinity_norm(&deviations) }
    }

    pub(crate) fn compute_deviations(&self, outputs: &[f64]) -> impl Iterator<Item = f64> {
        outputs.iter().zip(self.targets).zip(self.weights).map(|((output, target), weight)| weight * (output - target))
    }
}

/// One side of a constraint on an output: `sign` · (output − `limit`) must not be positive.
#[derive(Clone, Copy, Debug)]
pub struct ConstraintBound {
    pub(crate) output_index: usize,
    pub(crate) sign: f64,
    pub(crate) limit: f64,
}

impl ConstraintBound {
    pub fn from_min(output_index: usize, min: f64) -> Self {
        Self { output_index, sign: -1.0, limit: min }
    }

    pub fn from_max(output_index: usize, max: f64) -> Self {
        Self { output_index, sign: 1.0, limit: max }
    }

    /// Negative if the bound is satisfied.
    pub(crate) fn compute_violation(&self, outputs: &[f64]) -> f64 {
        self.sign * (outputs[self.output_index] - self.limit)
    }

    /// Zero if the bound is satisfied.
    fn compute_relative_violation(&self, outputs: &[f64]) -> f64 {
        let scale = if self.limit == 0.0 { 1.0 } else { self.limit.abs() };
        self.compute_violation(outputs).max(0.0) / scale
    }
}

/// The objective, ordered lexicographically; lower is better. Any feasible point ranks above any infeasible one.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Merit {
    /// The sum of the constraint violations, each relative to its limit.
    pub violation: f64,
    /// The largest weighted deviation.
    pub deviation: f64,
}

impl Merit {
    pub fn total_cmp(&self, other: &Self) -> Ordering {
        self.violation.total_cmp(&other.violation).then(self.deviation.total_cmp(&other.deviation))
    }
}
