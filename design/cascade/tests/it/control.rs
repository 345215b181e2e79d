use inducta_cascade::{Controller, Goal};
use inducta_common::TargetCurve;

use crate::mock_solver::{MockSolver, RANGES};

const DESIGN: [f64; 4] = [100.0, 100.0, 30.0, 5.0];
const BUILT_DEVICE_RANGES: [(f64, f64); 4] = [RANGES[0], RANGES[1], (30.0, 30.0), (5.0, 5.0)];

#[test]
fn finds_optimal_controls_for_linear_targets() {
    let solver = MockSolver::with_edits(&[]);
    let study = &solver.study;
    let (controller, record) = solver.train_controller(&DESIGN);
    assert!(record.scores.test.mape_percent < 0.05, "{:?}", record.scores);

    let linear_targets = [[600.0, 600.0], [300.0, 800.0], [900.0, 400.0], [3000.0, 3000.0], [1.0, 1.0], [450.0, 500.0]];
    for values in linear_targets {
        let curve = TargetCurve { position: vec![0.0, 100.0], values: values.to_vec() };
        let goal = Goal::new(study, study.build_target(&curve).unwrap());
        let answer = controller.compute_control(&goal);
        let point = study.extract_point(&answer.solution);
        let deviation = goal.target.compute_max_deviation_k(&solver.compute_profile(&point));
        assert_eq!(point[2..], DESIGN[2..]);
        assert!(deviation < solver.find_min_deviation(&goal, &BUILT_DEVICE_RANGES, |_| true) + 0.5, "{values:?}");
        assert!((answer.max_deviation_k - deviation).abs() < 1.0, "{} {deviation}", answer.max_deviation_k);
    }

    let fixed_answer =
        controller.compute_control(&solver.build_uniform_goal(600.0).with_fixed_values([("inner", 77.0)]).unwrap());
    assert_eq!(fixed_answer.solution.variables["inner"], 77.0);
}

#[test]
fn satisfies_constraints() {
    let solver = MockSolver::with_constraint("expression = 'centre'\nmax = 560");
    let goal = solver.build_uniform_goal(600.0);
    let answer = solver.train_controller(&DESIGN).0.compute_control(&goal);
    let profile = solver.compute_profile(&solver.study.extract_point(&answer.solution));
    assert!(answer.constraints[0].met && (559.0..=560.0).contains(&profile[0]), "{}", profile[0]);
}

#[test]
fn accepts_measured_value_outside_range_within_tolerance() {
    let study = MockSolver::with_edits(&[]).study;
    assert_eq!(
        Controller::apply_measured_values(&study, &DESIGN, [("gap", 50.9)]).unwrap().0,
        [100.0, 100.0, 50.9, 5.0]
    );
    assert!(Controller::apply_measured_values(&study, &DESIGN, [("gap", 51.1)]).is_err());
}
