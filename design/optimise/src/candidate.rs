//! Evaluated points, and the selection of the best distinct ones.

use crate::problem::{Merit, Problem};
use crate::vector::chebyshev_distance;

/// Normalised points within this Chebyshev distance are assumed to converge to the same local minimum.
const MIN_CANDIDATE_DISTANCE: f64 = 0.1;

/// A point with its evaluated or predicted outputs.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub normalised_point: Vec<f64>,
    pub outputs: Vec<f64>,
    pub merit: Merit,
}

impl Candidate {
    pub(crate) fn new(problem: &Problem, normalised_point: Vec<f64>, outputs: Vec<f64>) -> Self {
        Self { merit: problem.compute_merit(&outputs), normalised_point, outputs }
    }

    pub(crate) fn is_distinct_from(&self, other: &Self) -> bool {
        chebyshev_distance(&self.normalised_point, &other.normalised_point) > MIN_CANDIDATE_DISTANCE
    }
}

/// Sorts `candidates` best first. The sort is stable.
pub(crate) fn sort_by_merit(candidates: &mut [Candidate]) {
    candidates.sort_by(|a, b| a.merit.total_cmp(&b.merit));
}

/// Removes each of `sorted_items` whose candidate is not distinct from that of an earlier item that is kept.
pub(crate) fn select_distinct<T>(sorted_items: Vec<T>, get_candidate: impl Fn(&T) -> &Candidate) -> Vec<T> {
    let mut distinct_items: Vec<T> = Vec::new();
    for item in sorted_items {
        if distinct_items.iter().all(|selected| get_candidate(selected).is_distinct_from(get_candidate(&item))) {
            distinct_items.push(item);
        }
    }
    distinct_items
}
