//! Searches on a cheap, differentiable approximation of the outputs.

use std::convert::Infallible;

use rayon::prelude::*;

use crate::candidate::{Candidate, select_distinct, sort_by_merit};
use crate::problem::Problem;
use crate::slp::{Model, SearchSettings, find_local_minimum};
use crate::space::Axis;
use crate::vector::add_scaled;

/// Local searches start from this many of the best points, plus `DIVERSE_START_COUNT` evenly spaced in rank.
const BEST_START_COUNT: usize = 16;
const DIVERSE_START_COUNT: usize = 32;

/// An approximation of the outputs that is defined at every point within the ranges, including invalid ones.
pub trait SurrogateModel: Sync {
    fn predict_outputs(&self, point: &[f64]) -> Vec<f64>;

    /// Returns the column-major Jacobian at `point`, with a column for the normalised coordinate of each of `axes`.
    fn compute_jacobian(&self, point: &[f64], axes: &[Axis]) -> Vec<f64>;
}

/// Minimises `problem` with the outputs that `model` predicts.
#[derive(Clone, Copy)]
pub struct SurrogateSearch<'a> {
    pub problem: &'a Problem<'a>,
    pub model: &'a dyn SurrogateModel,
    pub settings: SearchSettings,
}

impl SurrogateSearch<'_> {
    pub fn predict_candidate(&self, normalised_point: Vec<f64>) -> Candidate {
        let outputs = self.predict_outputs(&normalised_point);
        Candidate::new(self.problem, normalised_point, outputs)
    }

    /// Returns the candidates at `points`, projected into the search space, best first.
    pub fn rank_points(&self, points: &[Vec<f64>]) -> Vec<Candidate> {
        let mut candidates: Vec<_> =
            points.iter().map(|point| self.predict_candidate(self.problem.space.normalise_point(point))).collect();
        sort_by_merit(&mut candidates);
        candidates
    }

    pub fn find_local_minimum(&self, normalised_start: Vec<f64>) -> Candidate {
        self.minimise_with_offset(self.predict_candidate(normalised_start), &[])
    }

    /// Searches in parallel from a selection of `points`, and returns the distinct local minima, best first. The result
    /// is empty only if `points` is.
    pub fn find_local_minima(&self, points: &[Vec<f64>]) -> Vec<Candidate> {
        let starts = self.select_starts(&self.rank_points(points));
        let mut minima: Vec<_> = starts.into_par_iter().map(|start| self.minimise_with_offset(start, &[])).collect();
        sort_by_merit(&mut minima);
        select_distinct(minima, |minimum| minimum)
    }

    /// Returns the local minimum from `evaluated_start`, after subtracting the surrogate's error at that point from all
    /// predictions (zeroth-order additive correction).
    pub(crate) fn find_corrected_minimum(&self, evaluated_start: &Candidate) -> Candidate {
        let mut offset = self.predict_outputs(&evaluated_start.normalised_point);
        add_scaled(&mut offset, -1.0, &evaluated_start.outputs);
        self.minimise_with_offset(evaluated_start.clone(), &offset)
    }

    fn predict_outputs(&self, normalised_point: &[f64]) -> Vec<f64> {
        self.model.predict_outputs(&self.problem.space.denormalise_point(normalised_point))
    }

    fn select_starts(&self, ranked: &[Candidate]) -> Vec<Candidate> {
        // The best points tend to converge to the same local minimum, so add starts from all ranks.
        let (best, remaining) = ranked.split_at(BEST_START_COUNT.min(ranked.len()));
        let diverse = remaining.iter().step_by(remaining.len().div_ceil(DIVERSE_START_COUNT).max(1));
        let is_valid = |start: &&Candidate| self.problem.space.is_valid(&start.normalised_point);
        let mut starts: Vec<_> = best.iter().chain(diverse).filter(is_valid).cloned().collect();
        if starts.is_empty() {
            starts.extend(ranked.iter().find(is_valid).or(ranked.first()).cloned());
        }
        starts
    }

    fn minimise_with_offset(&self, start: Candidate, offset: &[f64]) -> Candidate {
        let mut model = OffsetModel { search: self, offset };
        let Ok(minimum) = find_local_minimum(self.problem, &self.settings, &mut model, start);
        minimum
    }
}

struct OffsetModel<'a> {
    search: &'a SurrogateSearch<'a>,
    /// Subtracted from the predicted outputs. Empty if there is no correction.
    offset: &'a [f64],
}

impl Model for OffsetModel<'_> {
    type Error = Infallible;

    fn evaluate_candidate(&mut self, normalised_point: Vec<f64>) -> Result<Option<Candidate>, Infallible> {
        let mut outputs = self.search.predict_outputs(&normalised_point);
        add_scaled(&mut outputs, -1.0, self.offset);
        Ok(Some(Candidate::new(self.search.problem, normalised_point, outputs)))
    }

    fn compute_jacobian(&mut self, candidate: &Candidate) -> Result<Option<Vec<f64>>, Infallible> {
        let space = &self.search.problem.space;
        Ok(Some(
            self.search.model.compute_jacobian(&space.denormalise_point(&candidate.normalised_point), space.axes()),
        ))
    }
}
