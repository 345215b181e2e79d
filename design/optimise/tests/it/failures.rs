use inducta_optimise::{Evaluator, Fidelity, Problem, START_GROUP_SIZE, minimise_problem};

use crate::fixture::{AnalyticEvaluator, SETTINGS, assert_near, build_planar_problem, build_space, sample_starts};

#[test]
fn follows_boundary_of_valid_region_without_evaluating_beyond_it() {
    let is_valid = |x: &[f64]| x[0] + 2.0 * x[1] <= 1.5;
    let problem = build_planar_problem(is_valid);
    let mut evaluator = AnalyticEvaluator::new(|x, _| Some(x.to_vec()));
    // From a larger x, the search can stall where the boundary meets the bound x = 2: see `find_intercept`.
    for start in sample_starts(&problem.space).into_iter().filter(|start| start[0] < 1.0) {
        // Steps keep 0.1 % of the range, here 0.004, from the boundary.
        assert_near(&evaluator.minimise_from(&problem, &start).point, &[0.5, 0.5], 0.01);
    }
    assert!(evaluator.batches.iter().flat_map(|(_, points)| points).all(|point| is_valid(point)));
}

#[test]
fn approaches_undeclared_region_where_evaluation_fails() {
    // One variable, because without a validity predicate the search stops at the boundary instead of following it.
    let problem = Problem { space: build_space(1, |_| true), targets: &[1.0], weights: &[1.0], bounds: &[] };
    let mut evaluator = AnalyticEvaluator::new(|x, _| (x[0] <= 0.5).then(|| x.to_vec()));
    for start in sample_starts(&problem.space).into_iter().filter(|start| start[0] <= 0.5) {
        let optimum = evaluator.minimise_from(&problem, &start);
        assert_near(&[optimum.point[0], optimum.merit.deviation], &[0.5, 0.5], 1e-3);
    }
}

#[test]
fn reverses_finite_difference_step_that_fails() {
    // The first step is towards the middle of the range, where the evaluation fails.
    let mut evaluator = AnalyticEvaluator::new(|x, _| (x[0] >= 0.5).then(|| x.to_vec()));
    assert_near(&evaluator.minimise_from(&build_planar_problem(|_| true), &[0.5, 0.0]).point, &[1.0, 1.0], 1e-9);
}

#[test]
fn tries_next_group_of_starts_if_all_fail() {
    let problem = build_planar_problem(|_| true);
    let mut evaluator = AnalyticEvaluator::new(|x, _| (x[0] > 0.0).then(|| x.to_vec()));
    let mut starts: Vec<_> = (0..START_GROUP_SIZE).map(|index| vec![-1.0, 0.1 * index as f64]).collect();
    assert_eq!(minimise_problem(&problem, &SETTINGS, &starts, None, &mut evaluator), Ok(None));

    starts.push(vec![0.5, 0.5]);
    let optimum = minimise_problem(&problem, &SETTINGS, &starts, None, &mut evaluator).unwrap().unwrap();
    assert_near(&optimum.point, &[1.0, 1.0], 1e-9);
}

#[test]
fn returns_coarse_optimum_if_fine_evaluations_fail() {
    let mut evaluator = AnalyticEvaluator::new(|x, fidelity| (fidelity == Fidelity::Coarse).then(|| x.to_vec()));
    let optimum = evaluator.minimise_from(&build_planar_problem(|_| true), &[0.0, 0.0]);
    assert_eq!(optimum.fidelity, Fidelity::Coarse);
    assert_near(&optimum.point, &[1.0, 1.0], 1e-9);
}

#[test]
fn aborts_on_evaluator_error() {
    struct AbortingEvaluator {
        batch_count: usize,
    }

    impl Evaluator for AbortingEvaluator {
        type Error = &'static str;

        fn evaluate_points(&mut self, points: &[Vec<f64>], _: Fidelity) -> Result<Vec<Option<Vec<f64>>>, Self::Error> {
            self.batch_count += 1;
            if self.batch_count >= 3 { Err("cancelled") } else { Ok(points.iter().cloned().map(Some).collect()) }
        }
    }

    let mut evaluator = AbortingEvaluator { batch_count: 0 };
    let result = minimise_problem(&build_planar_problem(|_| true), &SETTINGS, &[vec![0.0, 0.0]], None, &mut evaluator);
    assert_eq!((result, evaluator.batch_count), (Err("cancelled"), 3));
}
