//! Designs for a target that is met best where two supplies have the same frequency.

use inducta_cascade::refine_design;

use crate::mock_solver::MockSolver;

/// Makes `inner` and `outer` the frequencies of two supplies.
fn create_solver() -> MockSolver {
    let coils = [("inner", 110), ("outer", 130)].map(|(name, r)| {
        format!(
            "[[coils]]\nname = '{name}_coil'\nfrequency = '{name}'\ncurrent_rms = 1\n\
             winding = {{ r = [{r}, {}], z = [0, 10], turns = 1 }}\n",
            r + 10
        )
    });
    let sections = coils.concat() + "[surroundings]";
    MockSolver::with_edits(&[("[surroundings]", &sections), ("emissivity = 0.5", "emissivity = 0")])
}

const OPTIMUM: [f64; 4] = [100.0, 100.0, 20.0, 0.0];

#[track_caller]
fn assert_separation(point: &[f64], expected_range: std::ops::Range<f64>) {
    let separation = (point[0] - point[1]).abs() / point[0].max(point[1]);
    assert!(expected_range.contains(&separation), "the separation is {separation} at {point:?}");
}

#[test]
fn refines_to_edge_of_margin_from_any_start() {
    let solver = create_solver();
    let goal = solver.build_goal_from_point(&OPTIMUM).with_fixed_values([("gap", 20.0), ("shift", 0.0)]).unwrap();
    for [inner, outer] in [[100.0, 100.0], [100.0, 101.0], [40.0, 170.0], [200.0, 20.0], [200.0, 200.0]] {
        let answer = refine_design(&goal, &[vec![inner, outer, 20.0, 0.0]], &solver).unwrap().answer;
        assert_separation(&solver.study.extract_point(&answer.solution), 0.05..0.07);
    }
}

#[test]
fn accepts_fixed_frequencies_inside_margin() {
    let solver = create_solver();
    let goal = solver.build_goal_from_point(&OPTIMUM).with_fixed_values([("inner", 100.0), ("outer", 101.0)]).unwrap();
    let answer = refine_design(&goal, &[solver.study.initial_point()], &solver).unwrap().answer;
    assert!(answer.within_tolerance, "{answer:?}");
}

#[test]
fn keeps_margin_in_control() {
    let solver = create_solver();
    let ((controller, _), goal) = (solver.train_controller(&OPTIMUM), solver.build_goal_from_point(&OPTIMUM));
    assert_separation(&controller.propose_point(&goal), 0.05..0.1);
    assert_separation(&solver.study.extract_point(&controller.compute_control(&goal).solution), 0.05..0.1);
}
