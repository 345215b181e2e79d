//! Settings, seeded starts and an analytic evaluator that records its requests.

use std::convert::Infallible;

use inducta_optimise::{
    Axis, Evaluator, Fidelity, Optimum, Problem, Scale, SearchSettings, SearchSpace, Settings, StageSettings,
    chebyshev_distance, minimise_problem,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const SEARCH: SearchSettings = SearchSettings {
    bound_margin: 0.0,
    constraint_margin: 1e-6,
    initial_move_limit: 0.05,
    min_improvement: 1e-7,
    max_iterations: 100,
    check_validity: true,
};

pub const SETTINGS: Settings = Settings {
    evaluation_budget: 300,
    surrogate: SEARCH,
    coarse: StageSettings { finite_difference_step: 1e-4, search: SEARCH },
    fine: StageSettings { finite_difference_step: 1e-5, search: SEARCH },
};

/// Returns the space in which each of `variable_count` variables ranges from -2 to 2.
pub fn build_space(variable_count: usize, is_valid_point: fn(&[f64]) -> bool) -> SearchSpace<'static> {
    let axes = (0..variable_count).map(|index| Axis::new(index, -2.0, 2.0, Scale::Linear)).collect();
    SearchSpace::new(vec![0.0; variable_count], axes, is_valid_point)
}

/// Returns the problem of bringing the first two outputs to 1, with two variables and no constraints.
pub fn build_planar_problem(is_valid_point: fn(&[f64]) -> bool) -> Problem<'static> {
    Problem { space: build_space(2, is_valid_point), targets: &[1.0, 1.0], weights: &[1.0, 1.0], bounds: &[] }
}

/// Returns 20 seeded random valid points of `space`.
pub fn sample_starts(space: &SearchSpace) -> Vec<Vec<f64>> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let sample_point = || space.axes().iter().map(|_| rng.random()).collect::<Vec<f64>>();
    let valid_points = std::iter::repeat_with(sample_point).filter(|point| space.is_valid(point));
    valid_points.take(20).map(|point| space.denormalise_point(&point)).collect()
}

pub struct AnalyticEvaluator<F> {
    compute_outputs: F,
    pub batches: Vec<(Fidelity, Vec<Vec<f64>>)>,
}

impl<F: Fn(&[f64], Fidelity) -> Option<Vec<f64>>> AnalyticEvaluator<F> {
    pub fn new(compute_outputs: F) -> Self {
        Self { compute_outputs, batches: Vec::new() }
    }

    pub fn count_evaluations(&self) -> usize {
        self.batches.iter().map(|(_, points)| points.len()).sum()
    }

    /// Minimises `problem` from `start` with `SETTINGS` and no surrogate.
    pub fn minimise_from(&mut self, problem: &Problem, start: &[f64]) -> Optimum {
        minimise_problem(problem, &SETTINGS, &[start.to_vec()], None, self)
            .unwrap()
            .expect("the start can be evaluated")
    }
}

impl<F: Fn(&[f64], Fidelity) -> Option<Vec<f64>>> Evaluator for AnalyticEvaluator<F> {
    type Error = Infallible;

    fn evaluate_points(
        &mut self,
        points: &[Vec<f64>],
        fidelity: Fidelity,
    ) -> Result<Vec<Option<Vec<f64>>>, Infallible> {
        assert!(!points.is_empty());
        self.batches.push((fidelity, points.to_vec()));
        Ok(points.iter().map(|point| (self.compute_outputs)(point, fidelity)).collect())
    }
}

#[track_caller]
pub fn assert_near(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    assert!(chebyshev_distance(actual, expected) <= tolerance, "{actual:?}, expected {expected:?} ± {tolerance}");
}
