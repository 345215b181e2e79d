//! The result cache, through which every solve outside a stored sample set goes.
//!
//! Refinement is deterministic, so a resumed run asks for the same devices again and finds them here.

use inducta_common::solution::Solution;
use inducta_study::{SolveRequest, SolveResult};
use sha2::{Digest, Sha256};

use crate::backend::CacheKey;
use crate::context::{Context, Role};
use crate::error::Result;

/// Returns the result of each of `requests`, and solves those that are not cached in one batch. Failures are not
/// cached, since a timeout or a crash may not recur.
pub fn solve_with_cache(context: &Context, requests: Vec<SolveRequest>) -> Result<Vec<SolveResult>> {
    let backend = context.backend;
    let (mut hits, mut missed_requests, mut missed_keys) = (Vec::new(), Vec::new(), Vec::new());
    for request in requests {
        let key = compute_key(backend.solver_version(), &request);
        let cached = key.map(|key| backend.read_cached_solution(&key)).transpose()?.flatten();
        // Different points can describe the same device.
        let hit = cached
            .map(|solution| Solution { variables: request.study.to_variable_map(&request.variables), ..solution });
        if hit.is_none() {
            missed_requests.push(request);
            missed_keys.push(key);
        }
        hits.push(hit);
    }
    backend.check_cancelled()?;
    let solved = if missed_requests.is_empty() { Vec::new() } else { backend.solve_requests(&missed_requests)? };
    if context.role == Role::Run {
        let entries = missed_keys.into_iter().zip(&solved);
        let entries = entries.filter_map(|(key, result)| Some((key?, result.as_ref().ok()?.solution.clone())));
        backend.write_cached_solutions(entries.collect());
    }
    let mut solved = solved.into_iter();
    Ok(hits.into_iter().filter_map(|hit| hit.map(|solution| Ok(solution.into())).or_else(|| solved.next())).collect())
}

/// Returns `None` if `request` asks for fields, which are too large to cache, or if its device is invalid.
fn compute_key(solver_version: &str, request: &SolveRequest) -> Option<CacheKey> {
    if request.with_fields {
        return None;
    }
    // The JSON of a finite number identifies all its bits.
    let json = serde_json::to_vec(&(solver_version, request.accuracy, request.build_device().ok()?)).ok()?;
    Some(Sha256::digest(json).into())
}
