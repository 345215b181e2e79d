//! A campaign from sampling to control, and its resumption.

use std::assert_matches;

use inducta_campaign::queries::{Method, compute_control, compute_design, try_compute_cached_control};
use inducta_campaign::{Error, ReportData};

use crate::memory_backend::{DB1_SIZE, DB2_SIZE, MemoryBackend, TARGET_C, create_query};

#[test]
fn runs_from_sampling_to_design_and_control() {
    let backend = MemoryBackend::new();
    let query_design =
        |target_c| backend.run_query(|context| compute_design(context, &create_query(target_c), Method::Refined));
    assert_matches!(query_design(TARGET_C), Err(Error::Unfinished));

    let outcome = backend.run_campaign().unwrap();
    assert_eq!((outcome.db1.solved, outcome.db2.unwrap().solved), (DB1_SIZE, DB2_SIZE));
    // The residual is a parabola with a range of 3 K, centred on the target.
    assert!((outcome.refined.max_deviation_k - 1.5).abs() < 0.1, "{:?}", outcome.refined);

    let solve_count = backend.storage().solve_count;
    assert_eq!(query_design(TARGET_C).unwrap().answer, outcome.refined);
    let report = backend.run_query(ReportData::load).unwrap();
    assert!(report.outcome == Some(outcome) && report.fields.is_some());
    let (estimate, cached_estimate) = backend
        .run_query(|context| {
            let query = create_query(500.0);
            assert_eq!(try_compute_cached_control(context.campaign, &query)?, None);
            Ok((compute_control(context, &query, false)?, try_compute_cached_control(context.campaign, &query)?))
        })
        .unwrap();
    assert!(estimate.estimated && estimate.within_tolerance && cached_estimate == Some(estimate));
    assert_eq!(backend.storage().solve_count, solve_count);

    let verified = backend.run_query(|context| compute_control(context, &create_query(500.0), true)).unwrap();
    assert!(!verified.estimated && verified.within_tolerance);
    assert!(query_design(700.0).unwrap().answer.within_tolerance);
}

#[test]
fn resumes_to_same_outcome_without_repeating_a_solve() {
    let uninterrupted = MemoryBackend::new();
    let expected = uninterrupted.run_campaign().unwrap();

    let mut backend = MemoryBackend::new();
    let mut interrupted_stages = Vec::new();
    let outcome = loop {
        let solve_count = backend.storage().solve_count;
        backend.max_solve_count = solve_count + 4;
        match backend.run_campaign() {
            Ok(outcome) => break outcome,
            Err(error) => assert_matches!(error, Error::Backend(_)),
        }
        interrupted_stages.extend(backend.storage().stage_names.pop());
    };
    for stage in ["Solving DB1", "Solving DB2", "Refining", "Solving DB2 of the refined design"] {
        assert!(interrupted_stages.iter().any(|name| name == stage), "{stage} is not in {interrupted_stages:?}");
    }
    assert_eq!(outcome, expected);
    assert_eq!(backend.storage().solve_count, uninterrupted.storage().solve_count);
    assert!(backend.storage().artifacts == uninterrupted.storage().artifacts);
}
