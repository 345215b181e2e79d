//! Deserialises numbers that may not be finite. JSON has no NaN or infinity, so `serde_json` writes `null` for them.

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};

pub fn deserialise_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Option::deserialize(deserializer).map(replace_null)
}

pub fn deserialise_list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f64>, D::Error> {
    Ok(Vec::deserialize(deserializer)?.into_iter().map(replace_null).collect())
}

pub fn deserialise_map<'de, D: Deserializer<'de>>(deserializer: D) -> Result<IndexMap<String, f64>, D::Error> {
    let entries: IndexMap<String, Option<f64>> = IndexMap::deserialize(deserializer)?;
    Ok(entries.into_iter().map(|(name, value)| (name, replace_null(value))).collect())
}

fn replace_null(value: Option<f64>) -> f64 {
    value.unwrap_or(f64::NAN)
}
