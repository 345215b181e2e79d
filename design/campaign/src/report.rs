//! The stored data that a campaign's report shows.

use inducta_cascade::MAX_COVERAGE_SAMPLES;
use inducta_common::fields::Fields;
use inducta_common::outcome::{Coverage, Diagnostics, Networks, Outcome, SampleCounts, SampleStatus, TrainingHistory};

use crate::artifacts::{self, DIAGNOSTICS_ARTIFACT};
use crate::backend::SetCounts;
use crate::context::Context;
use crate::error::Result;
use crate::outcome::find_outcome;
use crate::training::load_database;

/// `outcome`, `training` and `fields` are `None` until the campaign is finished.
pub struct ReportData {
    /// The version that solved DB1.
    pub solver_version: String,
    pub db1: SampleCounts,
    pub coverage: Coverage,
    pub outcome: Option<Outcome>,
    pub training: Option<Networks<TrainingHistory>>,
    pub fields: Option<Fields>,
}

impl ReportData {
    /// Solves nothing.
    pub fn load(context: &Context) -> Result<Self> {
        let (db1_counts, solver_version) = match context.backend.find_set("db1")? {
            Some(set) => (Some(set.counts), set.solver_version),
            None => (None, context.backend.solver_version().to_owned()),
        };
        let Some(outcome) = find_outcome(context)? else {
            let partial_coverage = db1_counts.map(|counts| compute_partial_coverage(context, counts)).transpose()?;
            let (db1, coverage) = partial_coverage.unwrap_or_default();
            return Ok(Self { solver_version, db1, coverage, outcome: None, training: None, fields: None });
        };
        let Diagnostics { networks, coverage } = artifacts::load_json(context, DIAGNOSTICS_ARTIFACT)?;
        let (db1, fields) = (outcome.db1, artifacts::load_fields(context)?);
        Ok(Self { solver_version, db1, coverage, outcome: Some(outcome), training: Some(networks), fields })
    }
}

/// Computes the coverage for a campaign without an outcome. Reads at most `MAX_COVERAGE_SAMPLES` samples of DB1.
fn compute_partial_coverage(context: &Context, counts: SetCounts) -> Result<(SampleCounts, Coverage)> {
    let stored_count = counts.stored_count() as usize;
    let coverage = load_database(context, "db1", MAX_COVERAGE_SAMPLES.min(stored_count))?.build_coverage();
    let kept_count = coverage.samples.iter().filter(|sample| sample.status == SampleStatus::Kept).count();
    let covers_all_samples = coverage.samples.len() == stored_count;
    Ok((SampleCounts { kept: covers_all_samples.then_some(kept_count), ..counts.into() }, coverage))
}
