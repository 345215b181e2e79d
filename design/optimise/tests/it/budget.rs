use inducta_optimise::{Fidelity, Settings, SurrogateModel, minimise_problem};

use crate::fixture::{AnalyticEvaluator, SETTINGS, build_planar_problem, sample_starts};
use crate::surrogate::{DOUBLE_WELL, DoubleWell};

#[test]
fn returns_evaluated_point_within_any_budget() {
    let problem = build_planar_problem(|_| true);
    let starts = sample_starts(&problem.space);
    for surrogate in [None, Some(&DoubleWell { tilt: 0.0 } as &dyn SurrogateModel)] {
        for evaluation_budget in 1..60 {
            let mut evaluator = AnalyticEvaluator::new(|x, _| Some(DOUBLE_WELL.predict_outputs(x)));
            let settings = Settings { evaluation_budget, ..SETTINGS };
            let optimum = minimise_problem(&problem, &settings, &starts, surrogate, &mut evaluator).unwrap().unwrap();

            assert_eq!(optimum.evaluation_count, evaluator.count_evaluations());
            assert!(optimum.evaluation_count <= evaluation_budget);
            let mut batches = evaluator.batches.iter().filter(|(fidelity, _)| *fidelity == optimum.fidelity);
            assert!(batches.any(|(_, points)| points.contains(&optimum.point)));
            assert_eq!(optimum.merit, problem.compute_merit(&DOUBLE_WELL.predict_outputs(&optimum.point)));
            // 30 % of the budget, rounded down, is reserved for the fine stage.
            assert!(optimum.fidelity == Fidelity::Fine || evaluation_budget < 4);
        }
    }
}

#[test]
fn evaluates_nothing_with_zero_budget() {
    let mut evaluator = AnalyticEvaluator::new(|x, _| Some(x.to_vec()));
    let settings = Settings { evaluation_budget: 0, ..SETTINGS };
    let result = minimise_problem(&build_planar_problem(|_| true), &settings, &[vec![0.0, 0.0]], None, &mut evaluator);
    assert_eq!((result, evaluator.count_evaluations()), (Ok(None), 0));
}

#[test]
fn evaluates_distinct_starts_and_each_jacobian_in_one_batch() {
    let mut evaluator = AnalyticEvaluator::new(|x, _| Some(x.to_vec()));
    let starts = [0.0, -1.0, 0.0, -2.0].map(|value| vec![value; 2]);
    minimise_problem(&build_planar_problem(|_| true), &SETTINGS, &starts, None, &mut evaluator).unwrap();
    let batch_sizes: Vec<_> = evaluator.batches.iter().map(|(_, points)| points.len()).collect();
    assert_eq!(batch_sizes[..4], [3, 2, 1, 2]);
}
