use inducta_cascade::{Error, Goal, RefinementResult, compute_sensitivity, refine_design};
use inducta_common::solution::Accuracy;

use crate::mock_solver::{MockSolver, RANGES};

fn refine_from_initial(solver: &MockSolver, goal: &Goal) -> RefinementResult {
    refine_design(goal, &[solver.study.initial_point()], solver).unwrap()
}

#[test]
fn converges_to_attainable_target() {
    let solver = MockSolver::with_edits(&[]);
    let RefinementResult { answer, solve_count } =
        refine_from_initial(&solver, &solver.build_goal_from_point(&[60.0, 150.0, 12.0, -8.0]));
    assert!(answer.max_deviation_k < 0.05 && answer.within_tolerance && answer.at_bounds.is_empty(), "{answer:?}");
    assert!((answer.solution.variables["shift"] + 8.0).abs() < 0.1);
    assert_eq!(solve_count, solver.solve_log.lock().unwrap().len());
}

#[test]
fn tolerates_solver_noise_and_finishes_at_fine_accuracy() {
    let solver = MockSolver { noise_amplitude_k: 0.1, ..MockSolver::with_edits(&[]) };
    let goal = solver.build_uniform_goal(600.0);
    let RefinementResult { answer, solve_count } = refine_from_initial(&solver, &goal);
    assert!(answer.max_deviation_k < solver.find_min_deviation(&goal, &RANGES, |_| true) + 0.1, "{answer:?}");
    assert!(solve_count <= 150);
    assert_eq!(
        Ok(answer.solution.clone()),
        solver.solve_point(&solver.study.extract_point(&answer.solution), Accuracy::Fine)
    );
}

#[test]
fn returns_closest_design_and_active_bounds_for_unattainable_target() {
    let solver = MockSolver::with_edits(&[]);
    for target in [3000.0, 0.5] {
        let goal = solver.build_uniform_goal(target);
        let answer = refine_from_initial(&solver, &goal).answer;
        assert!(answer.max_deviation_k < solver.find_min_deviation(&goal, &RANGES, |_| true) + 0.1, "{answer:?}");
        assert!(!answer.within_tolerance && answer.at_bounds.contains(&"outer".to_owned()));
    }
}

#[test]
fn preserves_and_validates_fixed_variables() {
    let solver = MockSolver::with_edits(&[]);
    let goal = solver.build_uniform_goal(600.0).with_fixed_values([("gap", 17.3)]).unwrap();
    let answer = refine_from_initial(&solver, &goal).answer;
    assert_eq!(answer.solution.variables["gap"], 17.3);
    let ranges = [RANGES[0], RANGES[1], (17.3, 17.3), RANGES[3]];
    assert!(answer.max_deviation_k < solver.find_min_deviation(&goal, &ranges, |_| true) + 0.05);

    let all_fixed = solver
        .build_uniform_goal(600.0)
        .with_fixed_values([("inner", 90.0), ("outer", 80.0), ("gap", 9.0), ("shift", 1.0)])
        .unwrap();
    assert_eq!(
        refine_from_initial(&solver, &all_fixed).answer.solution.temperature_c,
        solver.compute_profile(&[90.0, 80.0, 9.0, 1.0])
    );
    for (name, value) in [("gap", 51.0), ("gap", f64::NAN), ("gup", 10.0)] {
        assert!(solver.build_uniform_goal(600.0).with_fixed_values([(name, value)]).is_err());
    }
}

#[test]
fn finds_optimum_on_active_constraint() {
    let solver = MockSolver::with_constraint("expression = 'inner^2 + outer^2'\nmax = 15000");
    let goal = solver.build_uniform_goal(600.0);
    let answer = refine_from_initial(&solver, &goal).answer;
    let min_deviation = solver.find_min_deviation(&goal, &RANGES, |point| point[0].hypot(point[1]).powi(2) <= 15_000.0);
    assert!(answer.constraints[0].met && answer.constraints[0].value.unwrap() > 14_900.0, "{answer:?}");
    assert!(answer.max_deviation_k < min_deviation + 0.1, "{} against {min_deviation}", answer.max_deviation_k);
}

#[test]
fn minimises_violation_of_infeasible_constraint() {
    let solver = MockSolver::with_constraint("expression = 'gap'\nmin = 70");
    let goal = solver.build_goal_from_point(&[60.0, 150.0, 50.0, -8.0]);
    let answer = refine_from_initial(&solver, &goal).answer;
    assert!(answer.max_deviation_k < 0.1 && !answer.within_tolerance, "{answer:?}");
    assert_eq!(answer.constraints[0].value, Some(50.0));
}

#[test]
fn finds_optimum_on_collision_boundary() {
    let solver = MockSolver::with_edits(&[("CLEARANCE = 0", "CLEARANCE = 25")]);
    let goal = solver.build_goal_from_point(&[60.0, 150.0, 8.0, -8.0]);
    let answer = refine_from_initial(&solver, &goal).answer;
    let min_deviation = solver.find_min_deviation(&goal, &RANGES, |point| point[2] + point[3] / 10.0 >= 25.0);
    assert!(answer.max_deviation_k < min_deviation + 0.15, "{} against {min_deviation}", answer.max_deviation_k);
}

#[test]
fn skips_unsolvable_starts() {
    let solver = MockSolver::with_edits(&[("CLEARANCE = 0", "CLEARANCE = 25")]);
    let goal = solver.build_goal_from_point(&[60.0, 150.0, 30.0, -8.0]);
    let mut starts: Vec<_> = (6..13).map(|gap| vec![100.0, 100.0, f64::from(gap), 0.0]).collect();
    let error = refine_design(&goal, &starts, &solver).err();
    std::assert_matches!(error, Some(Error::NoSolvableStart(reason)) if reason.contains("block"));
    starts.push(solver.study.initial_point());
    assert!(refine_design(&goal, &starts, &solver).unwrap().answer.within_tolerance);
}

#[test]
fn sensitivity_ranks_the_variables_by_their_effect() {
    let solver = MockSolver::with_edits(&[]);
    let point = [50.0, 200.0, 20.0, 0.0];
    let design = solver.solve_point(&point, Accuracy::Fine).unwrap();
    let result = compute_sensitivity(&solver.build_uniform_goal(600.0), &design, &solver).unwrap();
    assert_eq!(result.all_raised.unwrap().temperature_c, solver.compute_profile(&[51.0, 204.0, 20.4, 0.8]));
    assert_eq!(result.all_lowered.unwrap().temperature_c, solver.compute_profile(&[49.0, 196.0, 19.6, -0.8]));
    let ranked_names: Vec<_> = result.ranking.iter().map(|influence| influence.variable.as_str()).collect();
    assert_eq!((ranked_names[0], ranked_names.len()), ("outer", 4));
    assert!(result.ranking.is_sorted_by(|a, b| a.max_change_k >= b.max_change_k));
}

#[test]
fn finds_better_local_minimum_with_surrogate() {
    // The ring offset is -6.6 at the start and decreases along the local descent, but the global optimum is at 13.4.
    let solver =
        MockSolver { ring_offset: |shift| 12.0 * (shift / 4.0).cos() + shift / 2.0, ..MockSolver::with_edits(&[]) };
    let (goal, start) = (solver.build_goal_from_point(&[60.0, 150.0, 12.0, 20.0]), vec![60.0, 150.0, 12.0, -20.0]);
    let unguided = refine_design(&goal, std::slice::from_ref(&start), &solver).unwrap().answer;
    let guided = solver.train_designer(300).unwrap().0.refine_design(&goal, start, &solver).unwrap();
    assert!(unguided.max_deviation_k > 2.0, "{unguided:?}");
    assert!(guided.answer.max_deviation_k < 0.1 && guided.solve_count <= 150, "{:?}", guided.answer);
}
