//! Archives corrupt artifacts with those that derive from them, so that a run computes exactly these again.

use crate::artifacts::{
    DIAGNOSTICS_ARTIFACT, FIELDS_ARTIFACT, NETWORKS_ARTIFACT, OUTCOME_ARTIFACT, UNCONTROLLED_ARTIFACT,
};
use crate::backend::ArchiveScope;
use crate::context::Context;
use crate::design::store_fields;
use crate::error::{ErrorKind, Result};
use crate::training::{
    CONTROL_ARTIFACT, CONTROL_RECORD, DESIGNER_ARTIFACT, DESIGNER_RECORD, Db2Storage, load_or_train_controller,
};

pub fn archive_corrupt_artifacts(context: &Context) -> Result<()> {
    while let Some(name) = context.backend.find_corrupt_artifact()? {
        let scope = ArchiveScope::Artifacts(list_invalid_artifacts(&name));
        context.backend.archive_results(scope, &format!("the stored `{name}` is corrupt"))?;
        context.campaign.network_cache.clear();
    }
    Ok(())
}

/// Computes the fields and the control network of the refined design if they were archived without the outcome.
pub fn restore_missing_artifacts(context: &Context, refined_point: &[f64]) -> Result<()> {
    if context.backend.read_artifact(FIELDS_ARTIFACT)?.is_none() {
        store_fields(context, refined_point)?;
    }
    if context.study().control.is_some()
        && let Err(error) = load_or_train_controller(context, refined_point, Db2Storage::PerDevice)
        // The outcome has a note if its DB2 is too small to train on.
        && error.kind() != ErrorKind::NotReady
    {
        return Err(error);
    }
    Ok(())
}

/// Returns `corrupt_name`, the artifacts that derive from it, and the one whose absence makes a run compute it.
fn list_invalid_artifacts(corrupt_name: &str) -> Vec<String> {
    if let Some(suffix) = corrupt_name.strip_prefix(CONTROL_RECORD).or(corrupt_name.strip_prefix(CONTROL_ARTIFACT)) {
        return [CONTROL_RECORD, CONTROL_ARTIFACT].map(|prefix| format!("{prefix}{suffix}")).into();
    }
    let names: &[&str] = match corrupt_name {
        DESIGNER_ARTIFACT | DESIGNER_RECORD => {
            &[DESIGNER_ARTIFACT, DESIGNER_RECORD, UNCONTROLLED_ARTIFACT, DIAGNOSTICS_ARTIFACT, OUTCOME_ARTIFACT]
        }
        UNCONTROLLED_ARTIFACT | DIAGNOSTICS_ARTIFACT | NETWORKS_ARTIFACT => &[corrupt_name, OUTCOME_ARTIFACT],
        _ => &[corrupt_name],
    };
    names.iter().map(|&name| name.to_owned()).collect()
}
