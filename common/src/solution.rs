//! The result of a forward solve, in the structure that `--json` prints.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::result_group::ResultGroup;
pub use crate::results::{BodyResult, CoilResult, ErrorEstimate, PowerBalance};

/// The solver's accuracy level. Each level reduces the error by a factor of about ten.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Accuracy {
    /// Temperatures within 0.1 %.
    #[default]
    Default,
    /// Temperatures within 0.01 %.
    Fine,
    /// For checking a fine solution.
    Finest,
}

impl Accuracy {
    pub fn finer(self) -> Self {
        if self == Self::Default { Self::Fine } else { Self::Finest }
    }
}

/// Every number is finite. Maps are in the study's order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Solution {
    pub variables: IndexMap<String, f64>,
    /// Along the profile; empty if the study has none.
    pub temperature_c: Vec<f64>,
    /// °C.
    pub probes: IndexMap<String, f64>,
    pub bodies: IndexMap<String, BodyResult>,
    pub coils: IndexMap<String, CoilResult>,
    pub balance: PowerBalance,
    /// Empty only in a network's estimate, and in a sample that a solver before version 4 stored.
    #[serde(default)]
    pub error_estimate: ErrorEstimate,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Solution {
    pub fn is_finite(&self) -> bool {
        self.temperature_c.iter().chain(self.probes.values()).all(|value| value.is_finite())
            && self.bodies.values().all(ResultGroup::is_finite)
            && self.coils.values().all(ResultGroup::is_finite)
            && self.balance.is_finite()
            && self.error_estimate.is_finite()
    }
}
