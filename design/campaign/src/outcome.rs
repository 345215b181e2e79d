//! The stored outcome, and its verification after a solver upgrade.
//!
//! An outcome is *stale* if another solver version computed it. It still opens, with [`STALE_NOTE`] among its notes.

use indexmap::IndexSet;
use inducta_cascade::Goal;
use inducta_common::Answer;
use inducta_common::outcome::{Design, Outcome};

use crate::artifacts::{self, OUTCOME_ARTIFACT, UNCONTROLLED_ARTIFACT};
use crate::backend::Resource;
use crate::context::Context;
use crate::design::{self, FAILED_SOLVE_TEXT};
use crate::error::{Error, Result};
use crate::training::{self, Db2Storage};

pub const STALE_NOTE: &str =
    "An older solver computed these figures, so the design is not verified. `inducta run` solves it again.";

/// Parses the artifact `outcome`, and adds [`STALE_NOTE`] unless `solver_version` computed it.
fn parse_outcome(json: &[u8], solver_version: &str) -> Result<Outcome> {
    let mut outcome: Outcome = artifacts::decode_json(OUTCOME_ARTIFACT, json)?;
    if !outcome.is_verified_by(solver_version) {
        outcome.notes.insert(0, STALE_NOTE.into());
    }
    Ok(outcome)
}

/// Returns the artifact `outcome` as clients receive it: unchanged, or with [`STALE_NOTE`].
pub fn annotate_outcome(json: Vec<u8>, solver_version: &str) -> Result<Vec<u8>> {
    let outcome = parse_outcome(&json, solver_version)?;
    if outcome.is_verified_by(solver_version) { Ok(json) } else { artifacts::encode_json(OUTCOME_ARTIFACT, &outcome) }
}

/// Loads the outcome, which may be stale, without a solve. Returns `None` if the campaign is not finished.
pub fn find_outcome(context: &Context) -> Result<Option<Outcome>> {
    let json = context.backend.read_artifact(OUTCOME_ARTIFACT)?;
    json.map(|json| parse_outcome(&json, context.backend.solver_version())).transpose()
}

/// Returns `stored` unless it is stale. Otherwise solves its design points again, and stores the result as the outcome.
/// Refines again only if the stored design no longer solves, or no longer meets the tolerance.
pub(crate) fn ensure_verified(context: &Context, stored: Outcome) -> Result<Outcome> {
    let (study, solver_version) = (context.study(), context.backend.solver_version());
    if stored.is_verified_by(solver_version) {
        return Ok(stored);
    }
    let _guard = context.backend.acquire_resource(Resource::Artifact(OUTCOME_ARTIFACT))?;
    // Another task may have verified or archived it during the wait.
    let stored = find_outcome(context)?.ok_or(Error::Unfinished)?;
    if stored.is_verified_by(solver_version) {
        return Ok(stored);
    }
    let goal = Goal::from_study(study)?;
    let uncontrolled_point: Vec<f64> = artifacts::load_json(context, UNCONTROLLED_ARTIFACT)?;
    let cascade_point = match &stored.cascade {
        Some(cascade) => study.extract_point(&cascade.solution),
        // A failed solve leaves no point in the outcome, but the stored networks give it again.
        None => design::apply_control_network(context, &goal, uncontrolled_point.clone(), Db2Storage::Exported)?.point,
    };
    let checks = CascadeChecks::solve_designs(context, &goal, uncontrolled_point, cascade_point.clone())?;
    let is_training_note = |note: &String| note != STALE_NOTE && !note.contains(FAILED_SOLVE_TEXT);
    let mut notes: IndexSet<_> = stored.notes.into_iter().filter(is_training_note).chain(checks.notes).collect();

    let stored_point = study.extract_point(&stored.refined.solution);
    let Design { answer: refined, sensitivity, refinement_solves, .. } =
        match design::verify_points(context, &goal, [stored_point.clone()])? {
            [Ok(answer)] if answer.within_tolerance || !stored.refined.within_tolerance => {
                design::add_sensitivity(context, &goal, answer)?
            }
            _ => design::refine_design(context, &goal, Some(stored_point.clone()))?,
        };
    let refined_point = study.extract_point(&refined.solution);
    if refined_point != stored_point {
        let cascade_point = stored.networks.control.is_some().then_some(&cascade_point[..]);
        notes.extend(training::store_networks(context, cascade_point, &refined_point)?);
    }
    notes.extend(design::store_fields(context, &refined_point)?);

    let outcome = Outcome {
        initial: checks.initial,
        uncontrolled: checks.uncontrolled,
        cascade: checks.cascade,
        refined,
        sensitivity,
        refinement_solves: stored.refinement_solves + refinement_solves,
        notes: notes.into_iter().collect(),
        solver_version: Some(solver_version.to_owned()),
        ..stored
    };
    artifacts::write(context, OUTCOME_ARTIFACT, artifacts::encode_json(OUTCOME_ARTIFACT, &outcome)?)?;
    context.campaign.network_cache.clear();
    Ok(outcome)
}

/// The designs before refinement, as an [`Outcome`] holds them, with notes on those that failed to solve.
pub(crate) struct CascadeChecks {
    pub initial: Option<Answer>,
    pub uncontrolled: Option<Answer>,
    pub cascade: Option<Answer>,
    pub notes: Vec<String>,
}

impl CascadeChecks {
    pub fn solve_designs(
        context: &Context,
        goal: &Goal,
        uncontrolled_point: Vec<f64>,
        cascade_point: Vec<f64>,
    ) -> Result<Self> {
        let points = [goal.study.initial_point(), uncontrolled_point, cascade_point];
        let [initial, uncontrolled, cascade] = design::verify_points(context, goal, points)?;
        let mut notes = Vec::new();
        for (name, result) in [("initial", &initial), ("cascade's", &cascade)] {
            if let Err(failure) = result {
                notes.push(format!("The {name} design {FAILED_SOLVE_TEXT}{failure}"));
            }
        }
        let uncontrolled = uncontrolled.ok().filter(|_| goal.study.control.is_some());
        Ok(Self { initial: initial.ok(), uncontrolled, cascade: cascade.ok(), notes })
    }
}
