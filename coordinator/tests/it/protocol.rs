//! Worker protocol errors: duplicate results, expired leases, malformed results and version mismatches.

use std::time::Duration;

use inducta_common::failure::{FailureKind, SolveFailure};
use inducta_proto::sample_result::Result as Outcome;
use inducta_proto::{Hello, PROTOCOL_VERSION, SampleResult, Solution, Tally, Ticket};
use tonic::Code;

use crate::fixture::{CoordinatorFixture, collect_failure_reasons};

#[tokio::test]
async fn deduplicates_results_and_acknowledges_after_commit() {
    let fixture = CoordinatorFixture::start().await;
    let campaign_id = fixture.submit_campaign(2).await;
    let mut mock_worker = fixture.connect_mock_worker(fixture.create_hello(2)).await.unwrap();
    let results = mock_worker.solve_next_assignment().await;
    mock_worker.send_results(vec![results[0].clone(), results[0].clone()]);
    let receipt = mock_worker.wait_for_orders(|mut orders| orders.receipts.pop()).await.unwrap();
    assert_eq!((receipt.indices, fixture.get_stored_count(&campaign_id).await), (vec![0], 1));

    let mut conflicting_result = results[0].clone();
    conflicting_result.result = Some(Outcome::Failure("conflicting duplicate".into()));
    mock_worker.send_results(vec![conflicting_result, results[1].clone()]);
    assert_eq!(fixture.wait_for_campaign_end(&campaign_id).await.db1, Some(Tally { size: 2, solved: 2, failed: 0 }));
    assert_eq!(fixture.read_samples(&campaign_id, "db1").await.len(), 2);
}

#[tokio::test]
async fn never_stores_cancelled_solve_as_failure() {
    let fixture = CoordinatorFixture::start().await;
    let campaign_id = fixture.submit_campaign(1).await;
    let mut mock_worker = fixture.connect_mock_worker(fixture.create_hello(1)).await.unwrap();
    let build_cancelled_result = |result: &SampleResult| {
        let ticket = Ticket { set: result.set, index: result.index };
        SampleResult::from_failure(ticket, SolveFailure::new(FailureKind::Cancelled, "cancelled"))
    };
    // The first result is for a withdrawn set.
    let withdrawn_result = build_cancelled_result(&mock_worker.solve_next_assignment().await[0]);
    fixture.coordinator.core().cancel_campaign(&campaign_id).await.unwrap();
    fixture.submit_campaign(1).await;
    let mut results = mock_worker.solve_next_assignment().await;
    mock_worker.send_results(vec![withdrawn_result]);
    // The others are for a leased sample, more often than `max_attempts`.
    for _ in 0..4 {
        mock_worker.send_results(vec![build_cancelled_result(&results[0])]);
        results = mock_worker.solve_next_assignment().await;
    }
    mock_worker.send_results(results);
    assert_eq!(fixture.wait_for_campaign_end(&campaign_id).await.db1, Some(Tally { size: 1, solved: 1, failed: 0 }));
}

#[tokio::test]
async fn rejects_malformed_result_and_requeues_its_sample() {
    type Corruption = fn(&mut Solution);
    let corruptions: [(Corruption, &str); 6] = [
        (|solution| solution.temperature_c.truncate(7), "7 points"),
        (|solution| solution.temperature_c[3] = f64::NAN, "not finite"),
        (|solution| solution.coils[1].voltage_rms = f64::INFINITY, "not finite"),
        (|solution| solution.bodies[0].max_c = Some(f64::NAN), "not finite"),
        (|solution| solution.variables[0].value += 1.0, "not the sample's"),
        (|solution| solution.bodies.clear(), "bodies"),
    ];
    let fixture =
        CoordinatorFixture::start_with_config(|config| config.policy.max_attempts = 7.try_into().unwrap()).await;
    let campaign_id = fixture.submit_campaign(1).await;
    for (corrupt, expected_message) in corruptions {
        let mut mock_worker = fixture.connect_mock_worker(fixture.create_hello(1)).await.unwrap();
        let mut results = mock_worker.solve_next_assignment().await;
        let Some(Outcome::Solution(solution)) = &mut results[0].result else { unreachable!() };
        corrupt(solution);
        mock_worker.send_results(results);
        let error = mock_worker.wait_for_disconnect().await;
        assert!(error.code() == Code::InvalidArgument && error.message().contains(expected_message), "{error}");
        assert_eq!(fixture.get_stored_count(&campaign_id).await, 0);
    }
    fixture.add_worker();
    assert_eq!(fixture.wait_for_campaign_end(&campaign_id).await.db1, Some(Tally { size: 1, solved: 1, failed: 0 }));
}

#[tokio::test]
async fn fails_sample_after_three_malformed_results() {
    let fixture = CoordinatorFixture::start().await;
    let campaign_id = fixture.submit_campaign(1).await;
    for _ in 0..3 {
        let mut mock_worker = fixture.connect_mock_worker(fixture.create_hello(1)).await.unwrap();
        let mut results = mock_worker.solve_next_assignment().await;
        let Some(Outcome::Solution(solution)) = &mut results[0].result else { unreachable!() };
        solution.temperature_c[0] = f64::NAN;
        mock_worker.send_results(results);
        mock_worker.wait_for_disconnect().await;
    }
    assert_eq!(fixture.wait_for_campaign_end(&campaign_id).await.db1, Some(Tally { size: 1, solved: 0, failed: 1 }));
    let samples = fixture.read_samples(&campaign_id, "db1").await;
    assert!(crate::fixture::collect_failure_reasons(&samples)[0].ends_with("is missing or not finite"));
}

#[tokio::test]
async fn reassigns_expired_lease_and_ignores_late_results() {
    let fixture =
        CoordinatorFixture::start_with_config(|config| config.policy.lease_duration = Duration::from_secs(1)).await;
    let campaign_id = fixture.submit_campaign(10).await;
    let mut mock_worker = fixture.connect_mock_worker(fixture.create_hello(4)).await.unwrap();
    let mut late_results = mock_worker.solve_next_assignment().await;
    assert_eq!(mock_worker.wait_for_disconnect().await.code(), Code::Aborted);

    late_results.iter_mut().for_each(|result| result.result = Some(Outcome::Failure("stale".into())));
    mock_worker.send_results(late_results);
    fixture.add_worker();
    fixture.wait_for_campaign_end(&campaign_id).await;
    let samples = fixture.read_samples(&campaign_id, "db1").await;
    assert_eq!((samples.len(), collect_failure_reasons(&samples)), (10, vec![]));
}

#[tokio::test]
async fn rejects_protocol_or_solver_version_mismatch() {
    let fixture = CoordinatorFixture::start().await;
    let error =
        fixture.connect_mock_worker(Hello { protocol_version: 77, ..fixture.create_hello(1) }).await.err().unwrap();
    assert_eq!(error.code(), Code::FailedPrecondition);
    let expected_message = format!("protocol version is 77, and the coordinator's is {PROTOCOL_VERSION}");
    assert!(error.message().contains(&expected_message), "{error}");

    let worker = inducta_worker::Worker { solver_version: "new".into(), ..fixture.create_worker(|_| Ok(())) };
    let error = fixture.spawn_worker(worker).await.unwrap().unwrap_err().to_string();
    assert!(error.contains("solver version is new, and the coordinator's is old"), "{error}");
}
