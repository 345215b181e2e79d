//! The local minimax search, by trust-region sequential linear programming (SLP).
//!
//! Each step solves the linearised problem within per-variable move limits. A limit shrinks when its variable reverses
//! direction, and grows when a successful step reaches it. Constraints enter the objective by an exact penalty.

mod cutting_plane;
mod simplex;

use self::cutting_plane::CuttingPlane;
use self::simplex::{LinearProgram, Step};
use crate::candidate::Candidate;
use crate::problem::Problem;
use crate::vector::{chebyshev_distance, infinity_norm};

/// The linear program's cost per unit of scaled constraint violation. Large enough to prioritise feasibility.
const CONSTRAINT_PENALTY: f64 = 1e8;
/// Scales the cutting planes, so that they are satisfied even if the constraints are infeasible.
const CUTTING_PLANE_WEIGHT: f64 = 1e3;
/// The number of steps for which a cutting plane is kept, since the boundary may be curved.
const MAX_CUTTING_PLANE_AGE: usize = 4;
/// The maximum number of trial steps per linearisation.
const MAX_TRIAL_STEPS: usize = 8;

/// A problem's outputs and their derivatives as functions of a normalised point.
pub(crate) trait Model {
    type Error;

    /// Returns the candidate at `normalised_point`, or `None` if it cannot be evaluated.
    fn evaluate_candidate(&mut self, normalised_point: Vec<f64>) -> Result<Option<Candidate>, Self::Error>;

    /// Returns the column-major Jacobian at `candidate`, or `None` if the model's budget is exhausted.
    fn compute_jacobian(&mut self, candidate: &Candidate) -> Result<Option<Vec<f64>>, Self::Error>;
}

/// The settings of a local search. Margins and move limits are in normalised coordinates.
#[derive(Clone, Copy, Debug)]
pub struct SearchSettings {
    /// The minimum distance from the variables' bounds.
    pub bound_margin: f64,
    /// The distance kept inside the constraints, so that model error does not cause a violation.
    pub constraint_margin: f64,
    /// The initial move limit of every variable.
    pub initial_move_limit: f64,
    /// The search stops when the predicted reduction of the deviation is below this.
    pub min_improvement: f64,
    pub max_iterations: usize,
    /// Whether to check trial points with the search space's validity predicate.
    pub check_validity: bool,
}

/// Minimises from `start`, and returns the best candidate evaluated.
pub(crate) fn find_local_minimum<M: Model>(
    problem: &Problem,
    settings: &SearchSettings,
    model: &mut M,
    start: Candidate,
) -> Result<Candidate, M::Error> {
    let axis_count = start.normalised_point.len();
    if axis_count == 0 {
        return Ok(start);
    }
    let mut state = SlpState {
        problem,
        settings,
        best: start.clone(),
        current: start,
        move_limits: vec![settings.initial_move_limit; axis_count],
        previous_step: vec![0.0; axis_count],
        constraint_scales: Vec::new(),
        cutting_planes: Vec::new(),
    };
    for _ in 0..settings.max_iterations {
        let Some(jacobian) = model.compute_jacobian(&state.current)? else { break };
        if !state.take_step(model, &jacobian)? {
            break;
        }
    }
    Ok(state.best)
}

struct SlpState<'a> {
    problem: &'a Problem<'a>,
    settings: &'a SearchSettings,
    current: Candidate,
    best: Candidate,
    move_limits: Vec<f64>,
    previous_step: Vec<f64>,
    /// For each constraint bound, the L1 norm of its gradient in normalised coordinates.
    constraint_scales: Vec<f64>,
    /// Each plane with its age in steps.
    cutting_planes: Vec<(CuttingPlane, usize)>,
}

/// The linear program's rows at the current point: weighted deviations, scaled constraint bounds, cutting planes.
struct Linearisation {
    values: Vec<f64>,
    jacobian: Vec<f64>,
    step_bounds: Vec<(f64, f64)>,
}

impl SlpState<'_> {
    /// Takes one step that reduces the penalised objective. Returns false on convergence, or if every trial is
    /// rejected.
    fn take_step<M: Model>(&mut self, model: &mut M, jacobian: &[f64]) -> Result<bool, M::Error> {
        self.update_constraint_scales(jacobian);
        let columns = jacobian.chunks(self.current.outputs.len());
        let min_penalty: f64 = columns.map(|column| infinity_norm(&column[..self.deviation_count()])).sum();
        self.cutting_planes.retain_mut(|(_, age)| std::mem::replace(age, *age + 1) < MAX_CUTTING_PLANE_AGE);

        for _ in 0..MAX_TRIAL_STEPS {
            let linearisation = self.linearise_outputs(jacobian);
            let step = self.solve_subproblem(&linearisation, &linearisation.values);
            let penalty = min_penalty.max(2.0 * step.constraint_multiplier);
            let current_objective = self.compute_penalised_objective(&linearisation.values, penalty);
            let predicted_reduction = current_objective - self.compute_penalised_objective(&step.values, penalty);
            let reduces_violation = self.compute_max_violation(&step.values)
                < 0.9 * self.compute_max_violation(&linearisation.values)
                && self.current.merit.violation > 0.0;
            let step_norm = infinity_norm(&step.change);
            let min_reduction = self.settings.min_improvement.max(2e-5 * self.current.merit.deviation);
            if !reduces_violation && (predicted_reduction < min_reduction || step_norm < 1e-6) {
                return Ok(false);
            }
            let normalised_point = self.apply_step(&step);
            let is_invalid = self.is_invalid(&normalised_point);
            if is_invalid
                && let Some(plane) =
                    CuttingPlane::from_segment(&self.problem.space, &self.current.normalised_point, &normalised_point)
            {
                self.cutting_planes.push((plane, 0));
                self.move_limits.iter_mut().for_each(|move_limit| *move_limit *= 0.8);
                continue;
            }
            let target_objective = current_objective - 0.7 * predicted_reduction;
            let trial =
                if is_invalid { None } else { self.try_step(model, &linearisation, step, penalty, target_objective)? };
            match trial {
                Some((trial, trial_objective)) if trial_objective < current_objective => {
                    self.accept_step(trial, (current_objective - trial_objective) / predicted_reduction);
                    return Ok(true);
                }
                _ => self.move_limits.iter_mut().for_each(|move_limit| *move_limit = 0.4 * move_limit.min(step_norm)),
            }
        }
        Ok(false)
    }

    /// Evaluates `step`, and returns the best trial with its penalised objective. While that exceeds
    /// `target_objective`, solves the linear program again with the linearisation error added. This second-order
    /// correction follows a curved objective or constraint at the cost of one evaluation.
    fn try_step<M: Model>(
        &mut self,
        model: &mut M,
        linearisation: &Linearisation,
        mut step: Step,
        penalty: f64,
        target_objective: f64,
    ) -> Result<Option<(Candidate, f64)>, M::Error> {
        let mut best_trial: Option<(Candidate, f64)> = None;
        let mut values = linearisation.values.clone();
        for _ in 0..3 {
            let normalised_point = self.apply_step(&step);
            if let Some((previous_trial, _)) = &best_trial
                && (chebyshev_distance(&previous_trial.normalised_point, &normalised_point) < 1e-7
                    || self.is_invalid(&normalised_point))
            {
                break;
            }
            let Some(trial) = model.evaluate_candidate(normalised_point)? else { break };
            if trial.merit < self.best.merit {
                self.best = trial.clone();
            }
            let actual_values = self.compute_row_values(&trial.outputs);
            let trial_objective = self.compute_penalised_objective(&actual_values, penalty);
            if best_trial.as_ref().is_some_and(|&(_, previous_objective)| trial_objective >= previous_objective) {
                break;
            }
            best_trial = Some((trial, trial_objective));
            if trial_objective <= target_objective {
                break;
            }
            for ((value, actual), predicted) in values.iter_mut().zip(&actual_values).zip(&step.values) {
                *value += actual - predicted;
            }
            step = self.solve_subproblem(linearisation, &values);
            if self.compute_penalised_objective(&step.values, penalty) > trial_objective - self.settings.min_improvement
            {
                break;
            }
        }
        Ok(best_trial)
    }

    fn accept_step(&mut self, trial: Candidate, reduction_ratio: f64) {
        for (axis, move_limit) in self.move_limits.iter_mut().enumerate() {
            let change = trial.normalised_point[axis] - self.current.normalised_point[axis];
            if change * self.previous_step[axis] < 0.0 || reduction_ratio < 0.25 {
                *move_limit *= 0.6;
            } else if change.abs() > 0.9 * *move_limit && reduction_ratio > 0.5 {
                *move_limit = (2.0 * *move_limit).min(0.5);
            }
            self.previous_step[axis] = change;
        }
        self.current = trial;
    }

    fn apply_step(&self, step: &Step) -> Vec<f64> {
        let coordinates = self.current.normalised_point.iter().zip(&step.change);
        coordinates.map(|(coordinate, change)| (coordinate + change).clamp(0.0, 1.0)).collect()
    }

    fn is_invalid(&self, normalised_point: &[f64]) -> bool {
        self.settings.check_validity && !self.problem.space.is_valid(normalised_point)
    }

    fn deviation_count(&self) -> usize {
        self.problem.weights.len()
    }

    fn update_constraint_scales(&mut self, jacobian: &[f64]) {
        self.constraint_scales.clear();
        for bound in self.problem.bounds {
            let columns = jacobian.chunks(self.current.outputs.len());
            let gradient_norm: f64 = columns.map(|column| column[bound.output_index].abs()).sum();
            self.constraint_scales.push(gradient_norm.max(1e-6 * bound.limit.abs()).max(1e-30));
        }
    }

    fn compute_row_values(&self, outputs: &[f64]) -> Vec<f64> {
        let mut values: Vec<f64> = Vec::with_capacity(self.deviation_count() + self.constraint_scales.len());
        values.extend(self.problem.compute_deviations(outputs));
        for (bound, scale) in self.problem.bounds.iter().zip(&self.constraint_scales) {
            values.push(bound.compute_violation(outputs) / scale + self.settings.constraint_margin);
        }
        values
    }

    fn linearise_outputs(&self, output_jacobian: &[f64]) -> Linearisation {
        let Problem { weights, bounds, .. } = *self.problem;
        let Candidate { normalised_point, outputs, .. } = &self.current;
        let mut values = self.compute_row_values(outputs);
        for (plane, _) in &self.cutting_planes {
            values.push(CUTTING_PLANE_WEIGHT * plane.compute_violation(normalised_point).min(0.0));
        }
        let (mut jacobian, mut step_bounds) = (Vec::with_capacity(values.len() * normalised_point.len()), Vec::new());
        for (axis, column) in output_jacobian.chunks(outputs.len()).enumerate() {
            jacobian.extend(column.iter().zip(weights).map(|(derivative, weight)| derivative * weight));
            for (bound, scale) in bounds.iter().zip(&self.constraint_scales) {
                jacobian.push(bound.sign * column[bound.output_index] / scale);
            }
            jacobian.extend(self.cutting_planes.iter().map(|(plane, _)| CUTTING_PLANE_WEIGHT * plane.normal[axis]));
            // A variable with a zero Jacobian column is fixed; otherwise the simplex method would move it to a bound.
            let move_limit = if infinity_norm(column) > 0.0 { self.move_limits[axis] } else { 0.0 };
            let bound_margin = self.settings.bound_margin;
            step_bounds.push((
                (bound_margin - normalised_point[axis]).clamp(-move_limit, 0.0),
                (1.0 - bound_margin - normalised_point[axis]).clamp(0.0, move_limit),
            ));
        }
        Linearisation { values, jacobian, step_bounds }
    }

    fn solve_subproblem(&self, linearisation: &Linearisation, values: &[f64]) -> Step {
        LinearProgram {
            values,
            jacobian: &linearisation.jacobian,
            deviation_count: self.deviation_count(),
            step_bounds: &linearisation.step_bounds,
            penalty: CONSTRAINT_PENALTY,
        }
        .solve_step()
    }

    fn compute_max_violation(&self, row_values: &[f64]) -> f64 {
        row_values[self.deviation_count()..][..self.constraint_scales.len()].iter().copied().fold(0.0, f64::max)
    }

    fn compute_penalised_objective(&self, row_values: &[f64], penalty: f64) -> f64 {
        infinity_norm(&row_values[..self.deviation_count()]) + penalty * self.compute_max_violation(row_values)
    }
}
