//! Refinement of a design with finite-element solves.

use inducta_common::Answer;
use inducta_common::failure::SolveFailure;
use inducta_common::solution::Solution;
use inducta_optimise::{
    Evaluator, Fidelity, Optimum, SearchSettings, Settings, StageSettings, SurrogateModel, minimise_problem,
};

use crate::error::Error;
use crate::frequency_margin::separate_frequencies;
use crate::goal::Goal;
use crate::solver::Solver;
use crate::surrogate::SURROGATE_SEARCH;

/// The solve budget for up to eight free variables. Above eight, it grows in proportion to their count.
const BASE_SOLVE_BUDGET: usize = 150;

/// The search at the study's accuracy. The finite-difference step dominates the discontinuities caused by remeshing.
const COARSE_STAGE: StageSettings = StageSettings {
    finite_difference_step: 0.01,
    search: SearchSettings {
        bound_margin: 0.0,
        constraint_margin: 1e-4,
        initial_move_limit: 0.05,
        min_improvement: 0.05,
        max_iterations: 100,
        check_validity: true,
    },
};

/// The final search is one accuracy level finer, because the discretisation error at the study's accuracy is comparable
/// to the remaining improvement.
const FINE_STAGE: StageSettings = StageSettings {
    finite_difference_step: 0.004,
    search: SearchSettings {
        constraint_margin: 2e-5,
        initial_move_limit: 0.02,
        min_improvement: 0.01,
        ..COARSE_STAGE.search
    },
};

pub struct RefinementResult {
    /// Solved at one accuracy level finer than the study's.
    pub answer: Answer,
    pub solve_count: usize,
}

/// Returns the maximum number of solves for [`refine_design`].
pub fn compute_solve_budget(goal: &Goal) -> usize {
    BASE_SOLVE_BUDGET * goal.fixed_values.iter().filter(|fixed_value| fixed_value.is_none()).count().max(8) / 8
}

/// Returns the best design found by local optimisation from `starts`, which are points in descending priority.
pub fn refine_design<S: Solver>(goal: &Goal, starts: &[Vec<f64>], solver: &S) -> Result<RefinementResult, S::Error> {
    refine_with_surrogate(goal, starts, None, solver)
}

/// Like [`refine_design`]. With a `surrogate`, a surrogate-assisted multistart search first improves all `starts`.
pub(crate) fn refine_with_surrogate<S: Solver>(
    goal: &Goal,
    starts: &[Vec<f64>],
    surrogate: Option<&dyn SurrogateModel>,
    solver: &S,
) -> Result<RefinementResult, S::Error> {
    let settings = Settings {
        evaluation_budget: compute_solve_budget(goal),
        surrogate: SURROGATE_SEARCH,
        coarse: COARSE_STAGE,
        fine: FINE_STAGE,
    };
    let mut evaluator = SolverEvaluator { goal, solver, solutions: Vec::new(), last_failure: String::new() };
    let problem = goal.build_problem();
    let separate_start = |start: &Vec<f64>| {
        let moved_start = separate_frequencies(goal.study, &problem.space, &problem.space.normalise_point(start));
        moved_start.map_or_else(|| start.clone(), |normalised_point| problem.space.denormalise_point(&normalised_point))
    };
    let starts: Vec<_> = starts.iter().map(separate_start).collect();
    match minimise_problem(&problem, &settings, &starts, surrogate, &mut evaluator)? {
        Some(optimum) => Ok(evaluator.into_result(&optimum)),
        None => Err(Error::NoSolvableStart(evaluator.last_failure).into()),
    }
}

/// Evaluates a goal's outputs with a [`Solver`], and keeps the solutions for the answer.
struct SolverEvaluator<'a, S> {
    goal: &'a Goal<'a>,
    solver: &'a S,
    solutions: Vec<(Vec<f64>, Fidelity, Solution)>,
    /// The error message of the most recent failed solve. Empty if none has failed.
    last_failure: String,
}

impl<S> SolverEvaluator<'_, S> {
    /// Stores `result`, and returns its outputs if it has any.
    fn record_result(
        &mut self,
        point: &[f64],
        fidelity: Fidelity,
        result: Result<Solution, SolveFailure>,
    ) -> Option<Vec<f64>> {
        self.last_failure = match result {
            Ok(solution) if let Some(outputs) = self.goal.extract_outputs(&solution) => {
                self.solutions.push((point.to_vec(), fidelity, solution));
                return Some(outputs);
            }
            Ok(_) => "a constraint's expression has no finite value".to_owned(),
            Err(failure) => failure.message,
        };
        None
    }

    fn into_result(self, optimum: &Optimum) -> RefinementResult {
        let (_, _, mut solution) = self
            .solutions
            .into_iter()
            .find(|(point, fidelity, _)| *point == optimum.point && *fidelity == optimum.fidelity)
            .expect("the optimum is an evaluated point");
        if optimum.fidelity == Fidelity::Coarse {
            let cause = self.last_failure;
            let warning = format!("solved only at the study's accuracy, since the finer solve failed: {cause}");
            solution.warnings.push(warning);
        }
        let answer = self.goal.study.build_answer(&self.goal.target, solution);
        RefinementResult { answer, solve_count: optimum.evaluation_count }
    }
}

impl<S: Solver> Evaluator for SolverEvaluator<'_, S> {
    type Error = S::Error;

    fn evaluate_points(&mut self, points: &[Vec<f64>], fidelity: Fidelity) -> Result<Vec<Option<Vec<f64>>>, S::Error> {
        let accuracy = match fidelity {
            Fidelity::Coarse => self.goal.study.accuracy,
            Fidelity::Fine => self.goal.study.accuracy.finer(),
        };
        let results = self.solver.solve_points(points, accuracy)?;
        Ok(points.iter().zip(results).map(|(point, result)| self.record_result(point, fidelity, result)).collect())
    }
}
