//! The sensitivity of a design's profile to perturbing its variables by their tolerances.

use inducta_common::outcome::{PerturbedResult, Sensitivity, VariableSensitivity};
use inducta_common::solution::Solution;
use inducta_optimise::chebyshev_distance;

use crate::goal::Goal;
use crate::solver::Solver;

/// Solves `design` with all variables raised, all lowered, and each one raised and lowered separately. Perturbed values
/// are not clamped to the ranges.
pub fn compute_sensitivity<S: Solver>(goal: &Goal, design: &Solution, solver: &S) -> Result<Sensitivity, S::Error> {
    let (study, target) = (goal.study, &goal.target);
    let point = study.extract_point(design);
    let steps: Vec<f64> =
        study.variables.iter().zip(&point).map(|(variable, &value)| variable.compute_step(value)).collect();
    let perturb_point = |selected_index: Option<usize>, sign: f64| -> Vec<f64> {
        let compute_offset = |index: usize| {
            if selected_index.is_none_or(|selected_index| selected_index == index) { sign * steps[index] } else { 0.0 }
        };
        point.iter().enumerate().map(|(index, value)| value + compute_offset(index)).collect()
    };
    let selections = [None].into_iter().chain((0..point.len()).map(Some));
    let points: Vec<_> = selections
        .flat_map(|selected_index| [perturb_point(selected_index, 1.0), perturb_point(selected_index, -1.0)])
        .collect();

    let to_perturbed_result = |solution: Solution| PerturbedResult {
        max_deviation_k: target.compute_max_deviation_k(&solution.temperature_c),
        max_deviation_percent: target.compute_max_deviation_percent(&solution.temperature_c),
        temperature_c: solution.temperature_c,
    };
    let results = solver.solve_points(&points, study.accuracy.finer())?;
    let results: Vec<_> = results.into_iter().map(|result| result.ok().map(to_perturbed_result)).collect();

    // A variable is omitted from the ranking if both of its perturbed solves failed.
    let compute_variable_sensitivity = |(index, pair): (usize, &[Option<PerturbedResult>])| {
        let max_metric = |metric: &dyn Fn(&PerturbedResult) -> f64| pair.iter().flatten().map(metric).reduce(f64::max);
        Some(VariableSensitivity {
            variable: study.variables[index].name.clone(),
            step: steps[index],
            max_change_k: max_metric(&|result| chebyshev_distance(&result.temperature_c, &design.temperature_c))?,
            max_deviation_k: max_metric(&|result| result.max_deviation_k)?,
        })
    };
    let mut ranking: Vec<_> = results[2..].chunks(2).enumerate().filter_map(compute_variable_sensitivity).collect();
    ranking.sort_by(|a, b| b.max_change_k.total_cmp(&a.max_change_k));
    Ok(Sensitivity { all_raised: results[0].clone(), all_lowered: results[1].clone(), ranking })
}
