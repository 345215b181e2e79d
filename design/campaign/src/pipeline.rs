//! A campaign's phases. They are idempotent: resuming runs them again, and stored results are skipped.

use inducta_cascade::{DesignerRecord, Goal, SampleFilter};
use inducta_common::outcome::{Design, Diagnostics, Networks, Outcome, SampleCounts};

use crate::artifacts::{self, DB1_COUNTS_ARTIFACT, DIAGNOSTICS_ARTIFACT, OUTCOME_ARTIFACT, UNCONTROLLED_ARTIFACT};
use crate::compatibility::{check_db1, has_unchecked_db1};
use crate::context::Context;
use crate::db1::fill_db1;
use crate::design::{self, Proposal};
use crate::error::Result;
use crate::outcome::{CascadeChecks, ensure_verified, find_outcome};
use crate::repair::{archive_corrupt_artifacts, restore_missing_artifacts};
use crate::training::{self, Db2Storage};

/// Returns whether a run has nothing to do for the results that the campaign has: all are intact, and the current
/// solver has computed or confirmed them. Reads all of them.
pub fn is_up_to_date(context: &Context) -> Result<bool> {
    let backend = context.backend;
    Ok(backend.find_corrupt_artifact()?.is_none()
        && find_outcome(context)?.is_none_or(|outcome| outcome.is_verified_by(backend.solver_version()))
        && !has_unchecked_db1(backend)?
        && backend.is_set_intact("db1")?
        && !has_corrupt_db2(context)?)
}

fn has_corrupt_db2(context: &Context) -> Result<bool> {
    let was_complete = context.read_set_counts("db2")?.is_some() && find_outcome(context)?.is_some();
    Ok(was_complete && !context.backend.is_set_intact("db2")?)
}

/// Generates DB1 by Latin hypercube sampling and solves it, unless it is stored and holds for the current solver.
pub fn run_sampling_phase(context: &Context) -> Result<SampleCounts> {
    archive_corrupt_artifacts(context)?;
    // An interrupted repair has left DB1 incomplete. Filling it replaces an older solver's samples, so check them
    // first.
    if context.read_set_counts("db1")?.is_some_and(|counts| !counts.is_complete()) {
        check_db1(context)?;
    }
    fill_db1(context)?;
    if !check_db1(context)? {
        fill_db1(context)?;
    }
    count_filtered_samples(context)
}

/// Counts the samples of DB1 that the filter keeps.
fn count_filtered_samples(context: &Context) -> Result<SampleCounts> {
    artifacts::load_or_compute(context, DB1_COUNTS_ARTIFACT, || {
        let sample_filter = SampleFilter::from_study(context.study());
        let counts = context.read_set_counts("db1")?.unwrap_or_default();
        let mut kept_count = 0;
        for sample in context.backend.read_samples("db1")? {
            kept_count +=
                usize::from(sample?.result.is_ok_and(|solution| sample_filter.accepts(&solution.temperature_c)));
        }
        Ok(SampleCounts { kept: Some(kept_count), ..counts.into() })
    })
}

/// Runs the steps after DB1: training, verification and refinement. If an older solver has finished them, only
/// solves its designs again.
pub fn run_design_phase(context: &Context) -> Result<Outcome> {
    if has_corrupt_db2(context)? {
        let design: Vec<f64> = artifacts::load_json(context, UNCONTROLLED_ARTIFACT)?;
        training::fill_db2(context, &design, "db2")?;
    }
    let outcome = artifacts::load_or_compute(context, OUTCOME_ARTIFACT, || compute_outcome(context))?;
    let outcome = ensure_verified(context, outcome)?;
    restore_missing_artifacts(context, &context.study().extract_point(&outcome.refined.solution))?;
    Ok(outcome)
}

/// Solutions are resumed only from the result cache, whose keys include the solver version. So the outcome has none
/// from an older solver.
fn compute_outcome(context: &Context) -> Result<Outcome> {
    let study = context.study();
    let goal = Goal::from_study(study)?;
    let DesignerRecord { design, surrogate, coverage } = training::train_designer(context)?;
    let designer = training::load_designer(context)?;
    let uncontrolled_point: Vec<f64> =
        artifacts::load_or_compute(context, UNCONTROLLED_ARTIFACT, || Ok(designer.propose_point(&goal)?))?;
    let Proposal { point: cascade_point, record, mut notes } =
        design::apply_control_network(context, &goal, uncontrolled_point.clone(), Db2Storage::Exported)?;

    let checks = CascadeChecks::solve_designs(context, &goal, uncontrolled_point, cascade_point.clone())?;
    notes.extend(checks.notes);
    let Design { answer: refined, sensitivity, refinement_solves, .. } =
        design::refine_design(context, &goal, Some(cascade_point.clone()))?;
    let refined_point = study.extract_point(&refined.solution);
    notes.extend(training::store_networks(context, record.is_some().then_some(&cascade_point), &refined_point)?);

    let (scores, training) = record.map(|record| (record.scores, record.training)).unzip();
    let networks = Networks { design: design.training, control: training, surrogate: surrogate.training };
    artifacts::load_or_compute(context, DIAGNOSTICS_ARTIFACT, || Ok(Diagnostics { networks, coverage }))?;
    notes.extend(design::store_fields(context, &refined_point)?);
    Ok(Outcome {
        db1: count_filtered_samples(context)?,
        db2: context.read_set_counts("db2")?.map(Into::into),
        networks: Networks { design: design.scores, control: scores, surrogate: surrogate.scores },
        initial: checks.initial,
        uncontrolled: checks.uncontrolled,
        cascade: checks.cascade,
        refined,
        refinement_solves,
        sensitivity,
        notes,
        solver_version: Some(context.backend.solver_version().to_owned()),
    })
}
