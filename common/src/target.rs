//! Target temperatures along the profile, and a solution's deviation from them.

use serde::{Deserialize, Serialize};

use crate::nullable::deserialise_number;
use crate::solution::Solution;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// At each profile point; above zero.
    pub temperature_c: Vec<f64>,
    pub tolerance: Tolerance,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tolerance {
    /// A percentage of the target temperature in °C.
    Percent(f64),
    Kelvin(f64),
}

impl Target {
    /// The allowed deviation at each profile point, K.
    pub fn tolerance_band_k(&self) -> impl Iterator<Item = f64> {
        self.temperature_c.iter().map(|target_c| match self.tolerance {
            Tolerance::Percent(tolerance_percent) => target_c * tolerance_percent / 100.0,
            Tolerance::Kelvin(tolerance_k) => tolerance_k,
        })
    }

    pub fn compute_max_deviation_k(&self, profile: &[f64]) -> f64 {
        self.compute_max_scaled_deviation(profile, |_| 1.0)
    }

    pub fn compute_max_deviation_percent(&self, profile: &[f64]) -> f64 {
        self.compute_max_scaled_deviation(profile, |target_c| target_c / 100.0)
    }

    /// Returns the maximum deviation of `profile` divided by the tolerance. The target is met if this is at most 1.
    pub fn compute_deviation_ratio(&self, profile: &[f64]) -> f64 {
        match self.tolerance {
            Tolerance::Percent(tolerance_percent) => self.compute_max_deviation_percent(profile) / tolerance_percent,
            Tolerance::Kelvin(tolerance_k) => self.compute_max_deviation_k(profile) / tolerance_k,
        }
    }

    fn compute_max_scaled_deviation(&self, profile: &[f64], scale: impl Fn(f64) -> f64) -> f64 {
        let deviations = profile
            .iter()
            .zip(&self.temperature_c)
            .map(|(actual_c, &target_c)| (actual_c - target_c) / scale(target_c));
        deviations.map(f64::abs).fold(0.0, f64::max)
    }
}

/// A target as the user specifies it: temperatures at arbitrary positions, in any order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TargetCurve {
    /// In the study's unit. Empty if `values` has one temperature for the whole profile, or one for each point.
    pub position: Vec<f64>,
    /// °C.
    pub values: Vec<f64>,
}

impl TargetCurve {
    pub fn uniform(temperature_c: f64) -> Self {
        Self { position: Vec::new(), values: vec![temperature_c] }
    }
}

/// A solution, evaluated against a target and the study's constraints.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    #[serde(flatten)]
    pub solution: Solution,
    /// If true, the values are network predictions, and `solution` has only the variables and the profile.
    #[serde(default)]
    pub estimated: bool,
    #[serde(deserialize_with = "deserialise_number")]
    pub max_deviation_k: f64,
    #[serde(deserialize_with = "deserialise_number")]
    pub max_deviation_percent: f64,
    /// The profile is within the tolerance, and every constraint is met.
    pub within_tolerance: bool,
    /// The names of the variables that are at their `min` or `max`.
    #[serde(default)]
    pub at_bounds: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<ConstraintResult>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ConstraintResult {
    pub expression: String,
    /// Absent if the expression has no finite value.
    pub value: Option<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub met: bool,
}
