//! A whole campaign and the queries that follow it, on the crucible with a formula in place of the solver.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use inducta_campaign::outcome::STALE_NOTE;
use inducta_common::outcome::Outcome;
use inducta_proto::client_channel::ClientChannel;
use inducta_proto::queries_client::QueriesClient;
use inducta_proto::{
    ArtifactRequest, CampaignRequest, CampaignState, ControlRequest, DesignRequest, Method, NamedValue, PredictRequest,
    SubmitRequest, Target,
};
use inducta_study::examples::CRUCIBLE;
use inducta_study::{SolveRequest, SolveResult};
use inducta_worker::{Worker, mock};
use tonic::{Code, Request};

use crate::fixture::{CoordinatorFixture, await_with_timeout, wait_until};

const SAMPLE_COUNT: usize = 60;

fn compute_mock_profile(point: &[f64]) -> Vec<f64> {
    let &[current, frequency, shift, pitch, wall] = point else { panic!("expected 5 variables, got {point:?}") };
    let mean_c = 1600.0 * (current / 200.0).sqrt() * (frequency / 12e3).powf(0.1);
    let shape = |x: f64| (shift - 10.0) * x + 5.0 * (pitch - 30.0) * x * x + 3.0 * (wall - 9.0) * x.powi(3);
    (0..106).map(|index| mean_c + shape(f64::from(index) / 52.5 - 1.0)).collect()
}

/// Starts a worker that counts its solves, and passes each solve's index and point to `before_solve`.
fn add_counting_worker(
    fixture: &CoordinatorFixture,
    before_solve: impl Fn(usize, &[f64]) -> Result<(), String> + Send + Sync + 'static,
) -> Arc<AtomicUsize> {
    let (build_solution, solve_count) =
        (mock::make_solution_generator(&CRUCIBLE.parse_study()), Arc::new(AtomicUsize::new(0)));
    let counter = solve_count.clone();
    let solve = move |SolveRequest { variables: point, with_fields, .. }: &SolveRequest| -> SolveResult {
        before_solve(counter.fetch_add(1, Ordering::Relaxed), point).map_err(crate::fixture::make_failure)?;
        let solution =
            inducta_common::solution::Solution { temperature_c: compute_mock_profile(point), ..build_solution(point) };
        Ok(inducta_study::SolveOutput { solution, fields: with_fields.then(Default::default) })
    };
    fixture
        .spawn_worker(Worker { create_solver: mock::make_solver_factory(solve), ..fixture.create_worker(|_| Ok(())) });
    solve_count
}

async fn submit_crucible(fixture: &CoordinatorFixture) {
    let study = Some((&CRUCIBLE.parse_study()).into());
    let request = SubmitRequest { study, samples: Some(SAMPLE_COUNT as u32), ..SubmitRequest::default() };
    fixture.connect_client().await.submit(request).await.unwrap();
}

async fn wait_for_outcome(fixture: &CoordinatorFixture) -> Outcome {
    let campaign = fixture.wait_for_campaign_end("").await;
    assert_eq!(campaign.state(), CampaignState::Finished, "{}", campaign.error());
    let request = ArtifactRequest { campaign: campaign.id, name: "outcome".into() };
    serde_json::from_slice(&fixture.connect_client().await.get_artifact(request).await.unwrap().into_inner().content)
        .unwrap()
}

/// Runs a campaign to completion, then restarts the coordinator with no workers.
async fn set_up_finished_campaign() -> (CoordinatorFixture, QueriesClient<ClientChannel>, Outcome) {
    let fixture = CoordinatorFixture::start().await;
    add_counting_worker(&fixture, |_, _| Ok(()));
    submit_crucible(&fixture).await;
    let outcome = wait_for_outcome(&fixture).await;
    let fixture = fixture.restart(|_| {}).await;
    let client = QueriesClient::new(fixture.connect_channel().await);
    (fixture, client, outcome)
}

async fn get_dashboard_panel(fixture: &CoordinatorFixture) -> String {
    let token = fixture.coordinator.connection_config().token.as_ref().unwrap();
    let response = fixture.send_http_request("GET /api/campaign", &format!("Authorization: Bearer {token}\r\n")).await;
    let is_stale = response.contains("An older solver");
    assert_eq!(response.contains("The design is not verified"), is_stale, "{response}");
    assert_eq!(response.contains("The design meets the tolerance"), !is_stale, "{response}");
    response
}

async fn wait_for_worker(fixture: &CoordinatorFixture) {
    wait_until(async || fixture.get_campaign("").await.workers > 0).await;
}

fn create_uniform_target(temperature_c: f64) -> Option<Target> {
    Some(Target { temperature_c: vec![temperature_c], position: Vec::new() })
}

fn create_named_values(name: &str, value: f64) -> Vec<NamedValue> {
    vec![NamedValue { name: name.into(), value }]
}

fn create_design_request(temperature_c: f64) -> DesignRequest {
    DesignRequest { target: create_uniform_target(temperature_c), ..DesignRequest::default() }
}

fn create_control_request(temperature_c: f64) -> ControlRequest {
    ControlRequest { target: create_uniform_target(temperature_c), ..ControlRequest::default() }
}

#[tokio::test(flavor = "multi_thread")]
async fn produces_same_outcome_after_restart_in_each_stage() {
    let (_, _, uninterrupted_outcome) = set_up_finished_campaign().await;
    // At the maximum pitch the residual is a parabola with a range of 20 K, centred on the target.
    assert!((uninterrupted_outcome.refined.max_deviation_k - 10.0).abs() < 0.1, "{:?}", uninterrupted_outcome.refined);
    assert!(uninterrupted_outcome.refined.at_bounds.contains(&"pitch".to_owned()));

    let mut fixture = CoordinatorFixture::start().await;
    submit_crucible(&fixture).await;
    for stage in ["Solving DB2", "Refining", "Solving DB2 of the refined design"] {
        add_counting_worker(&fixture, |_, _| {
            std::thread::sleep(Duration::from_millis(2));
            Ok(())
        });
        wait_until(async || {
            let campaign = fixture.get_campaign("").await;
            campaign.state() != CampaignState::Running
                || campaign.stages.iter().any(|started_stage| started_stage.name == stage)
        })
        .await;
        fixture = fixture.restart(|_| {}).await;
    }
    let solve_count = add_counting_worker(&fixture, |_, _| Ok(()));
    assert_eq!(wait_for_outcome(&fixture).await, uninterrupted_outcome);
    assert!(
        solve_count.load(Ordering::Relaxed) <= 101,
        "expected at most 101 solves: the last DB2 and the report's fields"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn continues_refinement_when_db2_fails() {
    let fixture = CoordinatorFixture::start().await;
    let is_db2_solve = |solve_index| (SAMPLE_COUNT..SAMPLE_COUNT + 100).contains(&solve_index);
    add_counting_worker(
        &fixture,
        move |solve_index, _| if is_db2_solve(solve_index) { Err("no convergence".into()) } else { Ok(()) },
    );
    submit_crucible(&fixture).await;
    let Outcome { db2, networks, refined, notes, .. } = wait_for_outcome(&fixture).await;
    assert_eq!((db2.unwrap().failed, networks.control), (100, None));
    assert!(refined.within_tolerance && notes[0].contains("no convergence"), "{notes:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn serves_control_without_workers_once_network_is_trained() {
    let (fixture, mut client, _) = set_up_finished_campaign().await;
    let unary_answer = client.control(create_control_request(1500.0)).await.unwrap().into_inner();
    let requests = tokio_stream::iter([
        create_control_request(1500.0),
        create_control_request(3000.0),
        create_control_request(-1.0),
    ]);
    let mut answers = client.control_stream(requests).await.unwrap().into_inner();
    assert!(unary_answer.estimated && unary_answer.within_tolerance);
    assert_eq!(answers.message().await.unwrap().unwrap(), unary_answer);
    let unreachable_answer = answers.message().await.unwrap().unwrap();
    assert!(!unreachable_answer.within_tolerance && unreachable_answer.at_bounds.contains(&"I".to_owned()));
    assert_eq!(answers.message().await.unwrap_err().code(), Code::InvalidArgument);

    let fixed_wall_request =
        ControlRequest { fixed: create_named_values("wall", 12.0), ..create_control_request(1500.0) };
    assert_eq!(client.control(fixed_wall_request.clone()).await.unwrap_err().code(), Code::Unavailable);
    add_counting_worker(&fixture, |_, _| Ok(()));
    wait_for_worker(&fixture).await;
    let estimate = client.control(fixed_wall_request.clone()).await.unwrap().into_inner();
    let verified_answer =
        client.control(ControlRequest { verify: true, ..fixed_wall_request.clone() }).await.unwrap().into_inner();
    assert!(!verified_answer.estimated && (verified_answer.max_deviation_k - estimate.max_deviation_k).abs() < 0.2);
    assert_eq!(verified_answer.solution.unwrap().variables[4], create_named_values("wall", 12.0)[0]);

    let fixture = fixture.restart(|_| {}).await;
    assert_eq!(
        QueriesClient::new(fixture.connect_channel().await).control(fixed_wall_request).await.unwrap().into_inner(),
        estimate
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn maps_errors_to_status_codes() {
    let (_fixture, mut client, outcome) = set_up_finished_campaign().await;
    let study_target_response = client.design(create_design_request(1600.0)).await.unwrap().into_inner();
    assert_eq!(study_target_response.answer, Some(outcome.refined.into()));

    let short_target = Some(Target { temperature_c: vec![1500.0; 2], position: vec![0.0, 50.0] });
    let error_cases = [
        (DesignRequest { campaign: "other".into(), ..create_design_request(1500.0) }, Code::NotFound),
        (DesignRequest::default(), Code::InvalidArgument),
        (create_design_request(f64::NAN), Code::InvalidArgument),
        (DesignRequest { target: short_target, ..create_design_request(1500.0) }, Code::InvalidArgument),
        (DesignRequest { method: 9, ..create_design_request(1500.0) }, Code::InvalidArgument),
        (
            DesignRequest { fixed: create_named_values("wal", 10.0), ..create_design_request(1500.0) },
            Code::InvalidArgument,
        ),
        (
            DesignRequest { fixed: create_named_values("wall", 19.0), ..create_design_request(1500.0) },
            Code::InvalidArgument,
        ),
        (DesignRequest { method: Method::Cascade.into(), ..create_design_request(1500.0) }, Code::Unavailable),
    ];
    for (request, expected_code) in error_cases {
        assert_eq!(client.design(request.clone()).await.unwrap_err().code(), expected_code, "{request:?}");
    }
    let out_of_range_result = client
        .predict(PredictRequest { variables: create_named_values("I", 301.0), ..PredictRequest::default() })
        .await;
    assert_eq!(out_of_range_result.unwrap_err().message(), "I = 301 is outside its range, 120 to 300");

    let unfinished_fixture = CoordinatorFixture::start().await;
    submit_crucible(&unfinished_fixture).await;
    let mut client = QueriesClient::new(unfinished_fixture.connect_channel().await);
    assert_eq!(
        client.get_study(CampaignRequest::default()).await.unwrap().into_inner().study.unwrap().text,
        CRUCIBLE.text
    );
    assert_eq!(client.design(create_design_request(1500.0)).await.unwrap_err().code(), Code::FailedPrecondition);
    assert_eq!(client.control(create_control_request(1500.0)).await.unwrap_err().code(), Code::FailedPrecondition);
}

#[tokio::test(flavor = "multi_thread")]
async fn stops_solves_on_deadline_or_cancellation() {
    let (fixture, mut client, _) = set_up_finished_campaign().await;
    let solve_count = add_counting_worker(&fixture, |_, _| {
        std::thread::sleep(Duration::from_millis(50));
        Ok(())
    });
    wait_for_worker(&fixture).await;
    let is_idle = async || fixture.coordinator.core().get_status().await.unwrap().workers[0].leased_count == 0;

    tokio::select! {
        _ = client.design(create_design_request(1500.0)) => panic!("the query finished before its cancellation"),
        () = wait_until(async || solve_count.load(Ordering::Relaxed) > 0) => {}
    }
    wait_until(is_idle).await;
    let mut request = Request::new(create_design_request(1500.0));
    request.set_timeout(Duration::from_millis(300));
    // tonic's client enforces the deadline too, and reports `CANCELLED`.
    let code = await_with_timeout(client.design(request)).await.unwrap_err().code();
    assert!(matches!(code, Code::DeadlineExceeded | Code::Cancelled));
    wait_until(is_idle).await;
    assert!(solve_count.load(Ordering::Relaxed) < 100);
}

#[tokio::test(flavor = "multi_thread")]
async fn serves_stale_outcome_with_note_until_it_is_solved_again() {
    let (fixture, _, stale) = set_up_finished_campaign().await;
    let fixture = fixture.restart(|config| config.solver_version = "new".into()).await;
    assert_eq!(wait_for_outcome(&fixture).await, Outcome { notes: vec![STALE_NOTE.into()], ..stale.clone() });
    assert!(get_dashboard_panel(&fixture).await.contains(STALE_NOTE));
    let mut client = QueriesClient::new(fixture.connect_channel().await);
    assert!(client.control(create_control_request(1500.0)).await.unwrap().into_inner().estimated);

    let solve_count = add_counting_worker(&fixture, |_, _| Ok(()));
    let expected = Outcome { solver_version: Some("new".into()), ..stale };
    for _ in 0..2 {
        submit_crucible(&fixture).await;
        assert_eq!(wait_for_outcome(&fixture).await, expected);
        // Sixteen samples of DB1, four designs, twelve perturbations and the fields.
        assert_eq!(solve_count.load(Ordering::Relaxed), 33);
    }
    assert!(!get_dashboard_panel(&fixture).await.contains(STALE_NOTE));
}

#[tokio::test]
async fn says_why_report_has_no_fields() {
    let fixture = CoordinatorFixture::start().await;
    let build_solution = mock::make_solution_generator(&CRUCIBLE.parse_study());
    let solve = move |request: &SolveRequest| -> SolveResult {
        let temperature_c = compute_mock_profile(&request.variables);
        let solution = inducta_common::solution::Solution { temperature_c, ..build_solution(&request.variables) };
        if request.with_fields { Err(crate::fixture::make_failure("too large".into())) } else { Ok(solution.into()) }
    };
    fixture
        .spawn_worker(Worker { create_solver: mock::make_solver_factory(solve), ..fixture.create_worker(|_| Ok(())) });
    submit_crucible(&fixture).await;
    assert_eq!(
        wait_for_outcome(&fixture).await.notes,
        ["The report has no field plots. The fields could not be solved: too large"]
    );
}
