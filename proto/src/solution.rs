//! Conversions of solutions to and from protobuf messages, and their validation.

use inducta_common::solution as domain;
use inducta_study::Study;

use crate::{Accuracy, BodyResult, CoilResult, ErrorEstimate, NamedValue, PowerBalance, Solution};

/// The error for a result that is inconsistent with its study or sample.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed result: {0}")]
pub struct MalformedResult(pub String);

impl From<domain::Accuracy> for Accuracy {
    fn from(accuracy: domain::Accuracy) -> Self {
        match accuracy {
            domain::Accuracy::Default => Self::Default,
            domain::Accuracy::Fine => Self::Fine,
            domain::Accuracy::Finest => Self::Finest,
        }
    }
}

impl From<Accuracy> for domain::Accuracy {
    fn from(accuracy: Accuracy) -> Self {
        match accuracy {
            Accuracy::Default => Self::Default,
            Accuracy::Fine => Self::Fine,
            Accuracy::Finest => Self::Finest,
        }
    }
}

pub fn to_named_values(pairs: impl IntoIterator<Item = (String, f64)>) -> Vec<NamedValue> {
    pairs.into_iter().map(|(name, value)| NamedValue { name, value }).collect()
}

impl From<NamedValue> for (String, f64) {
    fn from(NamedValue { name, value }: NamedValue) -> Self {
        (name, value)
    }
}

impl From<domain::Solution> for Solution {
    fn from(solution: domain::Solution) -> Self {
        Self {
            variables: to_named_values(solution.variables),
            temperature_c: solution.temperature_c,
            probes: to_named_values(solution.probes),
            bodies: solution.bodies.into_iter().map(|(name, body)| BodyResult { name, ..body.into() }).collect(),
            coils: solution.coils.into_iter().map(|(name, coil)| CoilResult { name, ..coil.into() }).collect(),
            balance: Some(solution.balance.into()),
            error_estimate: (solution.error_estimate != domain::ErrorEstimate::default())
                .then(|| solution.error_estimate.into()),
            warnings: solution.warnings,
        }
    }
}

impl From<Solution> for domain::Solution {
    fn from(solution: Solution) -> Self {
        Self {
            variables: solution.variables.into_iter().map(Into::into).collect(),
            temperature_c: solution.temperature_c,
            probes: solution.probes.into_iter().map(Into::into).collect(),
            bodies: solution.bodies.iter().map(|body| (body.name.clone(), body.into())).collect(),
            coils: solution.coils.iter().map(|coil| (coil.name.clone(), coil.into())).collect(),
            balance: (&solution.balance.unwrap_or_default()).into(),
            error_estimate: solution.error_estimate.as_ref().map_or_default(Into::into),
            warnings: solution.warnings,
        }
    }
}

/// The names and the profile length that every solution of a study must have.
#[derive(Clone, Debug)]
pub struct SolutionShape {
    pub variables: Vec<String>,
    pub profile_point_count: usize,
    pub probes: Vec<String>,
    pub bodies: Vec<String>,
    pub coils: Vec<String>,
}

impl SolutionShape {
    pub fn from_study(study: &Study) -> Self {
        let device = study.initial_device();
        Self {
            variables: study.variables.iter().map(|variable| variable.name.clone()).collect(),
            profile_point_count: study.profile_positions().len(),
            probes: device.probes.iter().map(|probe| probe.name.clone()).collect(),
            bodies: device.bodies.iter().map(|body| body.name.clone()).collect(),
            coils: device.coils.iter().map(|coil| coil.name.clone()).collect(),
        }
    }

    /// Checks that `solution` matches this shape and `point`, and that all its values are finite.
    pub fn check_solution(&self, solution: &Solution, point: &[f64]) -> Result<(), MalformedResult> {
        check_names("variables", &self.variables, solution.variables.iter().map(|variable| &variable.name))?;
        check_names("probes", &self.probes, solution.probes.iter().map(|probe| &probe.name))?;
        check_names("bodies", &self.bodies, solution.bodies.iter().map(|body| &body.name))?;
        check_names("coils", &self.coils, solution.coils.iter().map(|coil| &coil.name))?;
        if !solution.variables.iter().map(|variable| &variable.value).eq(point) {
            return Err(MalformedResult("the variable values are not the sample's point".into()));
        }
        let (actual, expected) = (solution.temperature_c.len(), self.profile_point_count);
        if actual != expected {
            return Err(MalformedResult(format!("the profile has {actual} points, expected {expected}")));
        }
        let all_finite = solution.temperature_c.iter().all(|value| value.is_finite())
            && solution.probes.iter().all(|probe| probe.value.is_finite())
            && solution.bodies.iter().all(BodyResult::is_finite)
            && solution.coils.iter().all(CoilResult::is_finite)
            && solution.balance.as_ref().is_some_and(PowerBalance::is_finite)
            && solution.error_estimate.as_ref().is_none_or(ErrorEstimate::is_finite);
        if all_finite { Ok(()) } else { Err(MalformedResult("a solution value is missing or not finite".into())) }
    }
}

fn check_names<'a>(
    kind: &str,
    expected: &'a [String],
    actual: impl Iterator<Item = &'a String>,
) -> Result<(), MalformedResult> {
    if actual.eq(expected) { Ok(()) } else { Err(MalformedResult(format!("expected the {kind} {expected:?}"))) }
}

#[cfg(test)]
mod tests {
    use inducta_common::result_group::ResultGroup;
    use prost::Message;

    use super::*;

    #[test]
    fn round_trips_full_partial_and_empty_error_estimate() {
        let full = domain::ErrorEstimate::from_fn(|index| index as f64 + 1.0);
        let partial = domain::ErrorEstimate { power_percent: Some(0.0), ..Default::default() };
        for (error_estimate, has_message) in [(full, true), (partial, true), (Default::default(), false)] {
            let expected = domain::Solution { error_estimate, ..Default::default() };
            let message = Solution::decode(&Solution::from(expected.clone()).encode_to_vec()[..]).unwrap();
            assert_eq!(message.error_estimate.is_some(), has_message);
            assert_eq!(domain::Solution::from(message), expected);
        }
    }

    #[test]
    fn rejects_non_finite_error_estimate() {
        let shape =
            SolutionShape { variables: vec![], profile_point_count: 0, probes: vec![], bodies: vec![], coils: vec![] };
        let is_accepted = [0.1, f64::NAN].map(|error_k| {
            let error_estimate = domain::ErrorEstimate { temperature_k: Some(error_k), ..Default::default() };
            shape.check_solution(&domain::Solution { error_estimate, ..Default::default() }.into(), &[]).is_ok()
        });
        assert_eq!(is_accepted, [true, false]);
    }
}
