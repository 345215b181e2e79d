use std::f64::consts::FRAC_1_SQRT_2;

use inducta_optimise::{ConstraintBound, Fidelity, Problem};

use crate::fixture::{AnalyticEvaluator, assert_near, build_planar_problem, build_space, sample_starts};

/// By Chebyshev's theorem, the best cubic approximation of t⁴ on [-1, 1] is t² − 1/8, with the error T₄(t)/8.
#[test]
fn finds_chebyshev_approximation() {
    // The nodes include the extrema of T₄.
    let nodes: Vec<f64> = (0..=40).map(|index| (f64::from(index) * std::f64::consts::PI / 40.0).cos()).collect();
    let targets: Vec<f64> = nodes.iter().map(|t| t.powi(4)).collect();
    let problem = Problem { space: build_space(4, |_| true), targets: &targets, weights: &[1.0; 41], bounds: &[] };
    let mut evaluator =
        AnalyticEvaluator::new(|c, _| Some(nodes.iter().map(|t| c[0] + t * (c[1] + t * (c[2] + t * c[3]))).collect()));
    for start in sample_starts(&problem.space) {
        let optimum = evaluator.minimise_from(&problem, &start);
        assert_near(&optimum.point, &[-0.125, 0.0, 1.0, 0.0], 1e-6);
        assert_near(&[optimum.merit.deviation], &[0.125], 1e-6);
    }
}

#[test]
fn finds_minimum_of_rosenbrock_function() {
    let problem = build_planar_problem(|_| true);
    let mut evaluator = AnalyticEvaluator::new(|x, _| Some(vec![x[0], 1.0 + 10.0 * (x[1] - x[0] * x[0])]));
    for start in sample_starts(&problem.space) {
        assert_near(&evaluator.minimise_from(&problem, &start).point, &[1.0, 1.0], 1e-5);
    }
}

#[test]
fn balances_weighted_deviations() {
    // The two deviations x and (1 − x)/4 are equal at x = 0.2.
    let problem = Problem { space: build_space(1, |_| true), targets: &[0.0, 1.0], weights: &[1.0, 0.25], bounds: &[] };
    let optimum = AnalyticEvaluator::new(|x, _| Some(vec![x[0], x[0]])).minimise_from(&problem, &[-1.5]);
    assert_near(&[optimum.point[0], optimum.merit.deviation], &[0.2, 0.2], 1e-9);
}

#[test]
fn finds_optimum_on_active_constraint_from_feasible_and_infeasible_starts() {
    // Both bounds confine the point to the unit disc.
    for (sign, bound) in [(1.0, ConstraintBound::from_max(2, 1.0)), (-1.0, ConstraintBound::from_min(2, -1.0))] {
        let problem = Problem { bounds: &[bound], ..build_planar_problem(|_| true) };
        let mut evaluator = AnalyticEvaluator::new(|x, _| Some(vec![x[0], x[1], sign * (x[0] * x[0] + x[1] * x[1])]));
        for start in sample_starts(&problem.space) {
            let optimum = evaluator.minimise_from(&problem, &start);
            assert_near(&optimum.point, &[FRAC_1_SQRT_2; 2], 1e-4);
            assert_eq!(optimum.merit.violation, 0.0);
        }
    }
}

#[test]
fn minimises_violation_of_infeasible_constraint() {
    let problem = Problem { bounds: &[ConstraintBound::from_max(0, -4.0)], ..build_planar_problem(|_| true) };
    let optimum = AnalyticEvaluator::new(|x, _| Some(x.to_vec())).minimise_from(&problem, &[1.0, 1.0]);
    assert_eq!((optimum.point[0], optimum.merit.violation), (-2.0, 0.5));
}

#[test]
fn converges_to_optimum_of_fine_fidelity() {
    let mut evaluator = AnalyticEvaluator::new(|x, fidelity| {
        let bias = if fidelity == Fidelity::Coarse { 0.05 } else { 0.0 };
        Some(vec![x[0] + bias, x[1] - bias])
    });
    let optimum = evaluator.minimise_from(&build_planar_problem(|_| true), &[-1.0, 0.0]);
    assert_eq!(optimum.fidelity, Fidelity::Fine);
    assert_near(&optimum.point, &[1.0, 1.0], 1e-9);
}
