//! Campaigns that an older solver finished or left half way.

use std::assert_matches;

use inducta_campaign::outcome::STALE_NOTE;
use inducta_campaign::queries::{Method, compute_control, compute_design};
use inducta_campaign::{Error, ReportData, UNCHECKED_WARNING};
use inducta_common::Answer;
use inducta_common::outcome::Outcome;
use inducta_common::solution::Accuracy;

use crate::memory_backend::{DB1_SIZE, MemoryBackend, TARGET_C, create_query};

/// Within the promised accuracy, so the databases stay in use.
const UPGRADE_OFFSET_K: f64 = 0.5;

fn upgrade_solver(backend: MemoryBackend) -> MemoryBackend {
    backend.storage().solve_count = 0;
    backend.storage().stage_names.clear();
    MemoryBackend { solver_version: "2", offset_k: UPGRADE_OFFSET_K, should_fail: |_| false, ..backend }
}

fn set_up_stale_campaign() -> (MemoryBackend, Outcome) {
    let backend = MemoryBackend::new();
    let outcome = backend.run_campaign().unwrap();
    (upgrade_solver(backend), outcome)
}

fn list_answers(outcome: &Outcome) -> [&Answer; 4] {
    [outcome.initial.as_ref(), outcome.uncontrolled.as_ref(), outcome.cascade.as_ref(), Some(&outcome.refined)]
        .map(Option::unwrap)
}

/// Compares the centre of the profile, which does not depend on the accuracy.
#[track_caller]
fn assert_solved_again(actual: &Answer, stale: &Answer) {
    assert_eq!(actual.solution.variables, stale.solution.variables);
    assert!((actual.solution.temperature_c[4] - stale.solution.temperature_c[4] - UPGRADE_OFFSET_K).abs() < 1e-9);
}

#[test]
fn solves_same_points_again_and_keeps_stale_artifacts() {
    let (backend, stale) = set_up_stale_campaign();
    let stale_artifacts = backend.storage().artifacts.clone();
    assert_eq!(backend.run_query(ReportData::load).unwrap().outcome.unwrap().notes, [STALE_NOTE]);
    assert_eq!(backend.storage().solve_count, 0);

    let design = backend.run_query(|context| compute_design(context, &create_query(TARGET_C), Method::Refined));
    let outcome = backend.run_campaign().unwrap();
    assert_eq!(design.unwrap().answer, outcome.refined);
    // Four designs, six perturbations, the fields, and 16 samples of DB1.
    assert_eq!(backend.storage().solve_count, 27);
    for (actual, stale) in list_answers(&outcome).into_iter().zip(list_answers(&stale)) {
        assert_solved_again(actual, stale);
    }
    assert!(outcome.refined.max_deviation_k > stale.refined.max_deviation_k + 0.4 && outcome.notes.is_empty());
    assert_ne!(outcome.sensitivity, stale.sensitivity);
    assert_eq!((outcome.refinement_solves, outcome.networks), (stale.refinement_solves, stale.networks));
    let artifacts = &backend.storage().artifacts;
    for name in ["outcome", "fields"] {
        assert!(artifacts[&format!("{name}.1")] == stale_artifacts[name] && artifacts[name] != stale_artifacts[name]);
    }
}

#[test]
fn solves_designs_that_older_solver_failed() {
    let backend =
        MemoryBackend { should_fail: |request| request.accuracy != Accuracy::Default, ..MemoryBackend::new() };
    let stale = backend.run_campaign().unwrap();
    assert_eq!((stale.cascade, stale.notes.len()), (None, 3));
    let backend = upgrade_solver(backend);
    let outcome = backend.run_campaign().unwrap();
    assert!(outcome.cascade.is_some() && outcome.notes.is_empty() && outcome.refined.solution.warnings.is_empty());
    assert!(!backend.storage().stage_names.iter().any(|name| name.starts_with("Training") || name == "Refining"));
}

#[test]
fn shows_no_stale_result_as_verified_when_new_solver_fails() {
    let (mut backend, stale) = set_up_stale_campaign();
    backend.should_fail = |_| true;
    assert_matches!(backend.run_campaign(), Err(Error::Cascade(inducta_cascade::Error::NoSolvableStart(_))));
    assert_eq!(backend.run_query(ReportData::load).unwrap().outcome.unwrap().notes, [STALE_NOTE]);

    backend.should_fail = |request| request.accuracy != Accuracy::Default;
    let outcome = backend.run_campaign().unwrap();
    assert!(outcome.refined.within_tolerance && outcome.refinement_solves > stale.refinement_solves);
    assert_eq!((outcome.initial, outcome.refined.solution.warnings.len()), (None, 1));
    assert_eq!(backend.run_query(ReportData::load).unwrap().fields, None);
}

#[test]
fn reuses_no_verification_of_unfinished_campaign() {
    let (backend, stale) = set_up_stale_campaign();
    backend.storage().artifacts.remove("outcome");
    let stale_artifacts = backend.storage().artifacts.clone();
    let outcome = backend.run_campaign().unwrap();
    for (actual, stale) in list_answers(&outcome).into_iter().zip(list_answers(&stale)).take(3) {
        assert_solved_again(actual, stale);
    }
    assert!(outcome.refined.within_tolerance && outcome.refined.solution.variables != stale.refined.solution.variables);
    let artifacts = &backend.storage().artifacts;
    assert!(stale_artifacts.values().all(|content| artifacts.values().any(|kept| kept == content)));
}

#[test]
fn refines_design_that_no_longer_meets_tolerance() {
    let (backend, stale) = set_up_stale_campaign();
    let backend = MemoryBackend { fine_offset_k: 12.0, ..backend };
    let outcome = backend.run_campaign().unwrap();
    assert!(outcome.refined.within_tolerance && outcome.refined.solution.variables != stale.refined.solution.variables);
    assert!(!backend.storage().stage_names.contains(&"Solving DB1".to_owned()));
}

#[test]
fn starts_again_if_older_samples_are_wrong() {
    let (backend, _) = set_up_stale_campaign();
    let backend = MemoryBackend { offset_k: 40.0, ..backend };
    let stale_artifacts = backend.storage().artifacts.clone();
    let query_control =
        |verify| backend.run_query(|context| compute_control(context, &create_query(550.0), verify)).unwrap();
    assert_eq!(query_control(false).solution.warnings, [UNCHECKED_WARNING]);
    assert!(!query_control(true).within_tolerance);

    backend.run_campaign().unwrap();
    assert!(query_control(false).solution.warnings.is_empty() && query_control(true).within_tolerance);
    let storage = backend.storage();
    assert_eq!(storage.sets["archive/db1"].1.len(), DB1_SIZE);
    assert!(stale_artifacts.iter().all(|(name, content)| storage.artifacts[&format!("archive/{name}")] == *content));
}

#[test]
fn starts_again_if_older_failures_now_solve() {
    let backend = MemoryBackend { should_fail: |request| request.variables[0] > 800.0, ..MemoryBackend::new() };
    assert_eq!(backend.run_campaign().unwrap().db1.failed, DB1_SIZE / 8);
    assert_eq!(upgrade_solver(backend).run_campaign().unwrap().db1.failed, 0);
}

#[test]
fn checks_older_solver_after_interrupted_repair() {
    let (mut backend, _) = set_up_stale_campaign();
    backend.offset_k = 50.0;
    backend.storage().sets.entry("db1".into()).and_modify(|(info, samples)| {
        samples.pop();
        info.counts.solved -= 1;
    });
    backend.run_campaign().unwrap();
    assert!(backend.storage().artifacts.contains_key("archive/designer"));
}
