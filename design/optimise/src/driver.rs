//! The stages of an optimisation: evaluate the starts, find their local minima at coarse fidelity, and converge the
//! best one at fine fidelity.

use crate::candidate::{Candidate, sort_by_merit};
use crate::evaluator::{BudgetedEvaluator, Evaluator, Fidelity};
use crate::finite_difference::FiniteDifferenceModel;
use crate::multistart::run_multistart;
use crate::problem::{Merit, Problem};
use crate::slp::{SearchSettings, find_local_minimum};
use crate::surrogate::{SurrogateModel, SurrogateSearch};

/// The number of starts evaluated in one batch. The next group is tried only if all of them fail.
pub const START_GROUP_SIZE: usize = 8;
const MAX_START_GROUPS: usize = 3;
/// The fraction of the budget reserved for the fine stage.
const FINE_BUDGET_FRACTION: f64 = 0.3;
/// A start is skipped if its deviation exceeds that of a known feasible minimum by this factor.
const MAX_START_DEVIATION_RATIO: f64 = 1.25;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The maximum number of evaluations, including failed ones.
    pub evaluation_budget: usize,
    /// For the searches on the surrogate, if there is one.
    pub surrogate: SearchSettings,
    pub coarse: StageSettings,
    pub fine: StageSettings,
}

/// The settings of the local searches at one [`Fidelity`].
#[derive(Clone, Copy, Debug)]
pub struct StageSettings {
    /// In normalised coordinates. Must be large enough to dominate the noise in the outputs.
    pub finite_difference_step: f64,
    pub search: SearchSettings,
}

/// The best point found. It violates the constraints if no feasible point was found.
#[derive(Clone, Debug, PartialEq)]
pub struct Optimum {
    /// Identical to a point that the evaluator received with `fidelity`.
    pub point: Vec<f64>,
    pub merit: Merit,
    /// `Coarse` only if no local minimum could be evaluated at fine fidelity.
    pub fidelity: Fidelity,
    pub evaluation_count: usize,
}

/// Returns the best point found by local optimisation from `starts`, which are points in descending priority, or `None`
/// if no start could be evaluated. With a `surrogate`, a multistart search first improves the starts.
pub fn minimise_problem<E: Evaluator>(
    problem: &Problem,
    settings: &Settings,
    starts: &[Vec<f64>],
    surrogate: Option<&dyn SurrogateModel>,
    evaluator: &mut E,
) -> Result<Option<Optimum>, E::Error> {
    let total_budget = settings.evaluation_budget;
    let mut evaluator = BudgetedEvaluator {
        problem,
        evaluator,
        fidelity: Fidelity::Coarse,
        evaluation_count: 0,
        evaluation_budget: total_budget - (FINE_BUDGET_FRACTION * total_budget as f64) as usize,
    };
    let mut starts = evaluate_starts(&mut evaluator, starts)?;
    let Some(best_start) = starts.first().cloned() else { return Ok(None) };
    if let Some(model) = surrogate {
        let search = SurrogateSearch { problem, model, settings: settings.surrogate };
        starts = run_multistart(&mut evaluator, &search, starts, settings.coarse.search.min_improvement)?;
    }
    let mut minima = search_from_promising_starts(&mut evaluator, &settings.coarse, starts)?;
    minima.push(best_start);
    sort_by_merit(&mut minima);

    (evaluator.fidelity, evaluator.evaluation_budget) = (Fidelity::Fine, total_budget);
    let (best, fidelity) = match search_from_first_evaluable(&mut evaluator, &settings.fine, &minima)? {
        Some(best) => (best, Fidelity::Fine),
        None => (minima.swap_remove(0), Fidelity::Coarse),
    };
    let point = problem.space.denormalise_point(&best.normalised_point);
    Ok(Some(Optimum { point, merit: best.merit, fidelity, evaluation_count: evaluator.evaluation_count }))
}

/// Evaluates `points` in groups until an evaluation succeeds. Returns that group's candidates, best first.
fn evaluate_starts<E: Evaluator>(
    evaluator: &mut BudgetedEvaluator<E>,
    points: &[Vec<f64>],
) -> Result<Vec<Candidate>, E::Error> {
    let mut normalised_points: Vec<Vec<f64>> = Vec::new();
    for normalised_point in points.iter().map(|point| evaluator.problem.space.normalise_point(point)) {
        if !normalised_points.contains(&normalised_point) {
            normalised_points.push(normalised_point);
        }
    }
    for group in normalised_points.chunks(START_GROUP_SIZE).take(MAX_START_GROUPS) {
        let mut starts: Vec<_> = evaluator.evaluate_batch(group)?.into_iter().flatten().collect();
        if !starts.is_empty() {
            sort_by_merit(&mut starts);
            return Ok(starts);
        }
    }
    Ok(Vec::new())
}

/// Returns the local minimum from each of `starts` that may improve on the minima from the earlier ones.
fn search_from_promising_starts<E: Evaluator>(
    evaluator: &mut BudgetedEvaluator<E>,
    stage: &StageSettings,
    starts: Vec<Candidate>,
) -> Result<Vec<Candidate>, E::Error> {
    let mut minima: Vec<Candidate> = Vec::new();
    for start in starts {
        let may_improve_on = |Merit { violation, deviation }: Merit| {
            violation > 0.0 || start.merit.deviation < MAX_START_DEVIATION_RATIO * deviation
        };
        if minima.iter().all(|minimum| minimum.is_distinct_from(&start) && may_improve_on(minimum.merit)) {
            minima.push(run_local_search(evaluator, stage, start)?);
        }
    }
    Ok(minima)
}

/// Evaluates `candidates` again one at a time, and returns the local minimum from the first that succeeds.
fn search_from_first_evaluable<E: Evaluator>(
    evaluator: &mut BudgetedEvaluator<E>,
    stage: &StageSettings,
    candidates: &[Candidate],
) -> Result<Option<Candidate>, E::Error> {
    for candidate in candidates {
        if let Some(start) = evaluator.evaluate_point(candidate.normalised_point.clone())? {
            return run_local_search(evaluator, stage, start).map(Some);
        }
    }
    Ok(None)
}

fn run_local_search<E: Evaluator>(
    evaluator: &mut BudgetedEvaluator<E>,
    stage: &StageSettings,
    start: Candidate,
) -> Result<Candidate, E::Error> {
    let problem = evaluator.problem;
    let mut model = FiniteDifferenceModel { evaluator, step: stage.finite_difference_step };
    find_local_minimum(problem, &stage.search, &mut model, start)
}
