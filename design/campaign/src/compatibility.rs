//! Whether the databases of an older solver, and the networks trained on them, still hold for the current solver.
//!
//! Most solver changes stay within the promised accuracy, and then everything stored remains in use. A change that
//! corrects a wrong result or a failure must not leave networks that repeat it.

use inducta_common::ZERO_CELSIUS;
use inducta_common::solution::Solution;

use crate::artifacts::DB1_COUNTS_ARTIFACT;
use crate::backend::{ArchiveScope, Backend, Sample};
use crate::context::Context;
use crate::error::Result;
use crate::result_cache::solve_with_cache;

pub const UNCHECKED_WARNING: &str =
    "the networks were trained on an older solver's samples; `inducta run` checks them against this solver";

/// The number of solved samples, and of failed ones, that are solved again. DB1's order is random.
const CHECKED_SAMPLE_COUNT: usize = 16;
/// Twice the promised accuracy, since either solver may be off by that much.
const TEMPERATURE_TOLERANCE: f64 = 2e-3;
const POWER_TOLERANCE: f64 = 1e-2;
const INDUCTANCE_TOLERANCE: f64 = 1e-2;
const RESISTANCE_TOLERANCE: f64 = 4e-2;

/// The empty artifact that records a passed check.
fn format_marker_name(backend: &dyn Backend) -> String {
    format!("db1 agrees with solver {}", backend.solver_version())
}

/// Returns whether another solver completed DB1, and the current one has not confirmed it.
pub fn has_unchecked_db1(backend: &dyn Backend) -> Result<bool> {
    let Some(db1) = backend.find_set("db1")?.filter(|set| set.solver_version != backend.solver_version()) else {
        return Ok(false);
    };
    let was_complete = db1.counts.is_complete() || backend.read_artifact(DB1_COUNTS_ARTIFACT)?.is_some();
    Ok(was_complete && backend.read_artifact(&format_marker_name(backend))?.is_none())
}

/// Solves some samples of an older solver's DB1 again. If one differs, archives the campaign's sets and artifacts, and
/// returns false.
pub(crate) fn check_db1(context: &Context) -> Result<bool> {
    let backend = context.backend;
    if !has_unchecked_db1(backend)? {
        return Ok(true);
    }
    let samples = select_samples(context)?;
    backend.begin_stage("Checking an older solver's DB1", samples.len() as u64);
    let requests = samples.iter().map(|sample| context.build_request(&sample.point, context.study().accuracy));
    let results = solve_with_cache(context, requests.collect())?;
    backend.set_progress(samples.len() as u64);
    // A new failure, such as a crash, does not show that the stored sample is wrong.
    let solved = samples.iter().zip(results).filter_map(|(sample, result)| Some((sample, result.ok()?.solution)));
    let agreements: Vec<_> = solved
        .map(|(sample, solution)| sample.result.as_ref().is_ok_and(|stored| solutions_agree(stored, &solution)))
        .collect();
    let is_valid = !agreements.contains(&false);
    if !is_valid {
        backend
            .archive_results(ArchiveScope::SetsAndArtifacts, "an older solver's samples differ from this solver's")?;
    } else if !agreements.is_empty() {
        backend.write_artifact(&format_marker_name(backend), Vec::new())?;
    }
    context.campaign.network_cache.clear();
    Ok(is_valid)
}

/// Returns the first solved samples, and the first that failed in the solver.
fn select_samples(context: &Context) -> Result<Vec<Sample>> {
    let (mut solved, mut failed) = (Vec::new(), Vec::new());
    for sample in context.backend.read_samples("db1")? {
        let sample = sample?;
        let selection = if sample.result.is_ok() { &mut solved } else { &mut failed };
        if selection.len() < CHECKED_SAMPLE_COUNT && context.study().build_device(&sample.point).is_ok() {
            selection.push(sample);
        }
    }
    solved.extend(failed);
    Ok(solved)
}

fn solutions_agree(stored: &Solution, current: &Solution) -> bool {
    let is_close = |stored: f64, current: f64, tolerance: f64| (stored - current).abs() <= tolerance * current.abs();
    let [stored_k, current_k] = [stored, current].map(|solution| {
        solution.temperature_c.iter().chain(solution.probes.values()).map(|value| value + ZERO_CELSIUS)
    });
    stored_k.zip(current_k).all(|(stored, current)| is_close(stored, current, TEMPERATURE_TOLERANCE))
        && is_close(stored.balance.absorbed_w, current.balance.absorbed_w, POWER_TOLERANCE)
        && stored.coils.values().zip(current.coils.values()).all(|(stored, current)| {
            is_close(stored.inductance_h, current.inductance_h, INDUCTANCE_TOLERANCE)
                && is_close(stored.resistance_ohm, current.resistance_ohm, RESISTANCE_TOLERANCE)
        })
}
