//! Targets of queries, and the evaluation of a solution against them.

use inducta_common::solution::Solution;
use inducta_common::target::ConstraintResult;
use inducta_common::{Answer, Target, TargetCurve};

use crate::error::{InputError, StudyError};
use crate::study::Study;
use crate::target::{SpanLookup, interpolate_curve};

/// A variable within this fraction of its range from `min` or `max` is reported as at its bound.
const BOUND_TOLERANCE: f64 = 1e-6;

impl Study {
    /// Builds a target of `temperature_c` at every profile point, with the study's tolerance.
    pub fn build_uniform_target(&self, temperature_c: f64) -> Result<Target, StudyError> {
        self.build_target(&TargetCurve::uniform(temperature_c))
    }

    /// Builds a target by interpolating `curve` at the profile points, with the study's tolerance.
    pub fn build_target(&self, curve: &TargetCurve) -> Result<Target, StudyError> {
        self.build_target_with_spans(curve, &|_| None).map_err(|error| error.into_study_error("the query", ""))
    }

    pub(crate) fn build_target_with_spans(
        &self,
        curve: &TargetCurve,
        find_span: SpanLookup,
    ) -> Result<Target, InputError> {
        let missing_target_error =
            || InputError::new("the study has no [target]").with_hint("add [target]: it defines the tolerance");
        let tolerance = self.target.as_ref().ok_or_else(missing_target_error)?.tolerance;
        Ok(Target {
            temperature_c: interpolate_curve(curve, &self.profile_positions(), self.length_unit, find_span)?,
            tolerance,
        })
    }

    pub fn check_constraints(&self, solution: &Solution) -> Vec<ConstraintResult> {
        self.constraints.iter().map(|constraint| constraint.check_solution(solution)).collect()
    }

    pub fn build_answer(&self, target: &Target, solution: Solution) -> Answer {
        let constraints = self.check_constraints(&solution);
        let variables_at_bounds =
            self.variables.iter().zip(self.extract_point(&solution)).filter(|(variable, value)| {
                (value - variable.min).min(variable.max - value) <= BOUND_TOLERANCE * (variable.max - variable.min)
            });
        Answer {
            max_deviation_k: target.compute_max_deviation_k(&solution.temperature_c),
            max_deviation_percent: target.compute_max_deviation_percent(&solution.temperature_c),
            within_tolerance: target.compute_deviation_ratio(&solution.temperature_c) <= 1.0
                && constraints.iter().all(|result| result.met),
            at_bounds: variables_at_bounds.map(|(variable, _)| variable.name.clone()).collect(),
            constraints,
            solution,
            estimated: false,
        }
    }
}
