//! Campaign results: the [`Outcome`] that `run` prints, and the [`Diagnostics`] that only the report shows.
//!
//! Both are stored with the campaign, so a field that is added later needs a default, and a number that
//! may not be finite needs a function from `nullable`.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::Answer;
use crate::nullable::{deserialise_list, deserialise_map, deserialise_number};

/// The result of a whole campaign.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub db1: SampleCounts,
    /// The cascade's DB2. Absent in a study without `[control]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub db2: Option<SampleCounts>,
    pub networks: Networks<SplitScores>,
    /// The study's initial design. `initial`, `uncontrolled` and `cascade` are `None` if their solve failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub initial: Option<Answer>,
    /// The design network's answer, with the control variables at their initial values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uncontrolled: Option<Answer>,
    /// The networks' own outputs, clamped to the ranges.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cascade: Option<Answer>,
    pub refined: Answer,
    /// The number of solves that refinement used.
    pub refinement_solves: usize,
    /// The sensitivity of the refined design.
    pub sensitivity: Sensitivity,
    /// Notes for the user on how the result was obtained.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The version of the solver that solved the designs. Release 0.1.0 did not store it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub solver_version: Option<String>,
}

impl Outcome {
    pub fn is_verified_by(&self, solver_version: &str) -> bool {
        self.solver_version.as_deref() == Some(solver_version)
    }
}

/// The result of a design query.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    #[serde(flatten)]
    pub answer: Answer,
    pub sensitivity: Sensitivity,
    /// Zero for the cascade's unrefined answer.
    pub refinement_solves: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// A database's sample counts by status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SampleCounts {
    pub solved: usize,
    pub failed: usize,
    /// The number of solved samples that pass the filter. Only DB1 has a filter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<usize>,
}

/// One value per network of a campaign.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Networks<T> {
    /// From a profile to the design variables.
    pub design: T,
    /// From a profile to the control variables, for the cascade's design.
    #[serde(default = "Option::default", skip_serializing_if = "Option::is_none")]
    pub control: Option<T>,
    /// From the variables to the profile. Its outputs are temperatures, so it has no scores per variable.
    pub surrogate: T,
}

/// A network's scores on the training, validation and test splits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SplitScores {
    pub train: Scores,
    pub validation: Scores,
    pub test: Scores,
}

/// Errors of a network's outputs, in their own units.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub rows: usize,
    /// For an output whose range includes zero, the error is relative to the width of that range. The range of a
    /// temperature is that of all profiles.
    #[serde(deserialize_with = "deserialise_number")]
    pub mape_percent: f64,
    #[serde(deserialize_with = "deserialise_number")]
    pub mean_absolute_error: f64,
    /// Pooled over all outputs.
    #[serde(deserialize_with = "deserialise_number")]
    pub rmse: f64,
    /// R² as published: relative to the mean of each sample's outputs, which inflates it if their units differ.
    /// With a single output, and for the surrogate, it is the standard R².
    #[serde(deserialize_with = "deserialise_number")]
    pub r2: f64,
    /// The standard R² of each variable.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty", deserialize_with = "deserialise_map")]
    pub r2_by_variable: IndexMap<String, f64>,
}

/// The change in a design's profile when its variables are perturbed by their tolerances.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sensitivity {
    /// All variables increased together. `None` if that solve failed.
    pub all_raised: Option<PerturbedResult>,
    /// All variables decreased together.
    pub all_lowered: Option<PerturbedResult>,
    /// One-at-a-time perturbations, in descending order of effect.
    pub ranking: Vec<VariableSensitivity>,
}

/// The result of solving a perturbed design.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PerturbedResult {
    pub temperature_c: Vec<f64>,
    /// The maximum deviation from the target.
    #[serde(deserialize_with = "deserialise_number")]
    pub max_deviation_k: f64,
    #[serde(deserialize_with = "deserialise_number")]
    pub max_deviation_percent: f64,
}

/// The effect of perturbing one variable by ± its tolerance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct VariableSensitivity {
    pub variable: String,
    /// In the variable's unit.
    #[serde(deserialize_with = "deserialise_number")]
    pub step: f64,
    /// The largest change of any point of the profile, in either direction.
    #[serde(deserialize_with = "deserialise_number")]
    pub max_change_k: f64,
    /// The larger deviation from the target of the two directions.
    #[serde(deserialize_with = "deserialise_number")]
    pub max_deviation_k: f64,
}

/// The networks' training histories and the coverage of their training data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnostics {
    pub networks: Networks<TrainingHistory>,
    pub coverage: Coverage,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrainingHistory {
    /// The sizes of the layers, from the inputs to the outputs.
    pub layers: Vec<usize>,
    /// One entry for each iteration.
    pub curve: Vec<EpochLoss>,
    /// The index in `curve` of the iteration whose weights were kept.
    pub best: usize,
    /// Predicted and actual values on test rows, per variable; for the surrogate, at a few profile points.
    pub parity: Vec<ParityData>,
}

/// Mean squared errors of the scaled outputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EpochLoss {
    #[serde(deserialize_with = "deserialise_number")]
    pub train: f64,
    #[serde(deserialize_with = "deserialise_number")]
    pub validation: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ParityData {
    pub name: String,
    #[serde(deserialize_with = "deserialise_list")]
    pub actual: Vec<f64>,
    #[serde(deserialize_with = "deserialise_list")]
    pub predicted: Vec<f64>,
}

/// The points and statuses of DB1's samples. For a large database, only the first few thousand.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub samples: Vec<CoverageSample>,
    /// (failure reason, sample count) pairs, in descending order of count.
    pub failures: Vec<(String, usize)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CoverageSample {
    /// The variables, in the study's order.
    pub point: Vec<f64>,
    #[serde(rename = "fate")]
    pub status: SampleStatus,
    /// The maximum deviation from the study's target. `None` if the sample failed.
    pub max_deviation_k: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SampleStatus {
    Kept,
    FilteredOut,
    Failed,
}
