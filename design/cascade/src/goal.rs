//! A query's target, constraints and fixed variables, and their mapping to an optimisation problem.
//!
//! The problem's outputs are the profile followed by each constraint's value, so its deviations are in K.

use inducta_common::solution::Solution;
use inducta_common::{Target, Tolerance, format_rounded};
use inducta_optimise::{Axis, ConstraintBound, Problem, Scale, SearchSpace};
use inducta_study::{Study, Variable};

use crate::error::Error;
use crate::frequency_margin::FrequencyMargins;

/// Training squares the variables.
const MIN_MAGNITUDE: f64 = 1e-100;
const MIN_RELATIVE_WIDTH: f64 = 1e-9;

#[derive(Clone)]
pub struct Goal<'a> {
    pub study: &'a Study,
    pub target: Target,
    /// Each variable's fixed value, or `None` if it is free.
    pub(crate) fixed_values: Vec<Option<f64>>,
    /// The weight of the deviation at each profile point, at most one.
    weights: Vec<f64>,
    bounds: Vec<ConstraintBound>,
}

impl<'a> Goal<'a> {
    pub fn new(study: &'a Study, target: Target) -> Self {
        let weights = match target.tolerance {
            Tolerance::Kelvin(_) => vec![1.0; target.temperature_c.len()],
            Tolerance::Percent(_) => {
                let min_target_c = target.temperature_c.iter().copied().fold(f64::INFINITY, f64::min);
                target.temperature_c.iter().map(|target_c| min_target_c / target_c).collect()
            }
        };
        let mut bounds = Vec::new();
        for (constraint, output_index) in study.constraints.iter().zip(weights.len()..) {
            bounds.extend(constraint.min.map(|min| ConstraintBound::from_min(output_index, min)));
            bounds.extend(constraint.max.map(|max| ConstraintBound::from_max(output_index, max)));
        }
        Self { study, target, fixed_values: vec![None; study.variables.len()], weights, bounds }
    }

    /// Creates the goal for the study's `[target]`.
    pub fn from_study(study: &'a Study) -> Result<Self, Error> {
        check_range_widths(study)?;
        Ok(Self::new(study, study.target.clone().ok_or(Error::MissingSection("target"))?))
    }

    /// Fixes the named variables at `values`. Fails for an unknown name or a value outside its range.
    pub fn with_fixed_values<'n>(mut self, values: impl IntoIterator<Item = (&'n str, f64)>) -> Result<Self, Error> {
        for (name, value) in values {
            let index = self.study.find_variable(name)?;
            check_range(&self.study.variables[index], value, 0.0)?;
            self.fixed_values[index] = Some(value);
        }
        Ok(self)
    }

    /// Returns the profile followed by each constraint's value, or `None` if any value is not finite.
    pub(crate) fn extract_outputs(&self, solution: &Solution) -> Option<Vec<f64>> {
        let constraint_values = self.study.constraints.iter().map(|constraint| constraint.evaluate(solution));
        let outputs: Vec<f64> = solution.temperature_c.iter().copied().chain(constraint_values).collect();
        outputs.iter().all(|value| value.is_finite()).then_some(outputs)
    }

    /// Returns the problem in which every variable is free unless the goal fixes it.
    pub(crate) fn build_problem(&self) -> Problem<'_> {
        let all_variables: Vec<usize> = (0..self.study.variables.len()).collect();
        self.build_subproblem(&self.study.initial_point(), &all_variables)
    }

    /// Returns the problem in which the variables in `variable_indices` are free unless the goal fixes them. The other
    /// unfixed variables come from `base_point`. A point is valid if the study defines a valid device there,
    /// and its supplies keep their margin in frequency.
    pub(crate) fn build_subproblem(&self, base_point: &[f64], variable_indices: &[usize]) -> Problem<'_> {
        let Self { study, target, fixed_values, weights, bounds } = self;
        let build_axis = |&index: &usize| {
            let variable = &study.variables[index];
            Axis::new(index, variable.min, variable.max, select_scale(variable))
        };
        let axes: Vec<_> =
            variable_indices.iter().filter(|&&index| fixed_values[index].is_none()).map(build_axis).collect();
        let base_point: Vec<_> =
            base_point.iter().zip(fixed_values).map(|(&value, fixed_value)| fixed_value.unwrap_or(value)).collect();
        let margins = FrequencyMargins::new(study, &base_point, &axes);
        let is_valid = move |point: &[f64]| margins.are_met_at(study, point) && study.build_device(point).is_ok();
        let space = SearchSpace::new(base_point, axes, is_valid);
        Problem { space, targets: &target.temperature_c, weights, bounds }
    }
}

/// Fails for a variable whose range cannot be normalised without overflow or a loss of most digits.
pub fn check_range_widths(study: &Study) -> Result<(), Error> {
    for Variable { name, min, max, .. } in &study.variables {
        let magnitude = min.abs().max(max.abs());
        let advice = match max - min {
            _ if !(MIN_MAGNITUDE..MIN_MAGNITUDE.recip()).contains(&magnitude) => "rescale the variable",
            width if width < MIN_RELATIVE_WIDTH * magnitude => "widen it, or move the variable to [parameters]",
            _ => continue,
        };
        return Err(Error::InvalidSetting(format!(
            "the range of `{name}`, {min:?} to {max:?}, is too narrow or too large to train on or search; {advice}"
        )));
    }
    Ok(())
}

/// Returns the scale of `variable` in searches and networks. A logarithmic one suits currents, frequencies and gaps.
pub(crate) fn select_scale(variable: &Variable) -> Scale {
    if variable.min > 0.0 && variable.max <= 1e4 * variable.min { Scale::Logarithmic } else { Scale::Linear }
}

/// Fails if `value` is not finite, or is more than `tolerance` outside the range of `variable`.
pub(crate) fn check_range(variable: &Variable, value: f64, tolerance: f64) -> Result<(), Error> {
    let Variable { name, min, max, .. } = variable;
    if value.is_finite() && (min - tolerance..=max + tolerance).contains(&value) {
        return Ok(());
    }
    let tolerance_note = if tolerance > 0.0 {
        format!(", by more than the {} allowed", format_rounded(tolerance, 3))
    } else {
        String::new()
    };
    Err(Error::InvalidSetting(format!("{name} = {value} is outside its range, {min} to {max}{tolerance_note}")))
}
