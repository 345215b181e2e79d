//! The real worker, with solves that are slow, hang, panic or are very large.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Barrier};
use std::thread::{park, sleep};
use std::time::Duration;

use inducta_campaign::Context;
use inducta_common::fields::{Fields, Part};
use inducta_common::solution::Accuracy;
use inducta_coordinator::{Error, RequestClass};
use inducta_proto::{FailureKind, Tally};
use inducta_study::examples::SUSCEPTOR;
use inducta_study::{SolveRequest, SolveResult};
use inducta_worker::{Worker, mock};

use crate::fixture::{CoordinatorFixture, await_with_timeout, collect_failure_reasons, make_failure, wait_until};
use crate::slow_links::start_slow_proxy;

fn create_request() -> SolveRequest {
    let study = Arc::new(SUSCEPTOR.parse_study());
    SolveRequest::new(study.clone(), study.initial_point())
}

async fn solve_requests(
    fixture: &CoordinatorFixture,
    campaign_id: &str,
    requests: Vec<SolveRequest>,
) -> Vec<SolveResult> {
    let core = fixture.coordinator.core();
    let query = core.run_query(core.find_campaign(campaign_id).unwrap(), RequestClass::Light, move |context| {
        context.backend.solve_requests(&requests)
    });
    await_with_timeout(query).await.unwrap()
}

#[tokio::test]
async fn solves_requests_with_different_parameters_and_accuracy_concurrently() {
    let fixture = CoordinatorFixture::start().await;
    let campaign_id = fixture.submit_campaign(1).await;
    let base = create_request();
    let with_gap = |gap| SolveRequest { parameters: vec![("gap".into(), gap)], ..base.clone() };
    let requests =
        vec![with_gap(1.0), with_gap(2.0), SolveRequest { accuracy: Accuracy::Fine, ..with_gap(1.0) }, with_gap(1.0)];
    let describe_request = |request: &SolveRequest| format!("{:?} {:?}", request.parameters, request.accuracy);
    // No solve with parameters ends until all have started.
    let barrier = Barrier::new(requests.len());
    let worker = fixture.create_worker(move |request| {
        if !request.parameters.is_empty() {
            barrier.wait();
        }
        Err(describe_request(request))
    });
    fixture.spawn_worker(Worker { thread_count: requests.len(), ..worker });
    let expected: Vec<_> = requests.iter().map(|request| Err(make_failure(describe_request(request)))).collect();
    assert_eq!(solve_requests(&fixture, &campaign_id, requests).await, expected);
}

#[tokio::test]
async fn renews_lease_during_long_solve() {
    let fixture =
        CoordinatorFixture::start_with_config(|config| config.policy.lease_duration = Duration::from_secs(2)).await;
    let campaign_id = fixture.submit_campaign(1).await;
    fixture.spawn_worker(fixture.create_worker(|_| {
        sleep(Duration::from_secs(5));
        Ok(())
    }));
    assert_eq!(fixture.wait_for_campaign_end(&campaign_id).await.db1, Some(Tally { size: 1, solved: 1, failed: 0 }));
    assert_eq!(fixture.get_metric("inducta_workers_lost_total"), 0.0);
}

#[tokio::test]
async fn retries_hung_solve_elsewhere_and_exits_worker() {
    let fixture = CoordinatorFixture::start().await;
    let campaign_id = fixture.submit_campaign(20).await;
    let solve_count = AtomicU32::new(0);
    let hanging_worker = fixture.create_worker(move |_| {
        if solve_count.fetch_add(1, Ordering::Relaxed) == 5 {
            loop {
                park();
            }
        }
        Ok(())
    });
    let worker_result =
        await_with_timeout(fixture.spawn_worker(Worker { deadline: Duration::from_secs(1), ..hanging_worker }))
            .await
            .unwrap();
    assert!(matches!(worker_result, Err(inducta_worker::Error::HungSolve(_))));
    fixture.add_worker();
    assert_eq!(fixture.wait_for_campaign_end(&campaign_id).await.db1, Some(Tally { size: 20, solved: 20, failed: 0 }));
    assert_eq!(fixture.get_metric("inducta_solves_timed_out_total"), 1.0);
    assert_eq!(fixture.get_metric("inducta_workers_lost_total"), 0.0);
}

#[tokio::test]
async fn stores_reason_for_failure_or_panic() {
    let fixture = CoordinatorFixture::start().await;
    let campaign_id = fixture.submit_campaign(4).await;
    let solve_count = AtomicU32::new(0);
    fixture.spawn_worker(fixture.create_worker(move |_| match solve_count.fetch_add(1, Ordering::Relaxed) {
        1 => Err("parts overlap".into()),
        2 => std::panic::resume_unwind(Box::new(())),
        _ => Ok(()),
    }));
    assert_eq!(fixture.wait_for_campaign_end(&campaign_id).await.db1, Some(Tally { size: 4, solved: 2, failed: 2 }));
    assert_eq!(
        collect_failure_reasons(&fixture.read_samples(&campaign_id, "db1").await),
        ["parts overlap", "the solver panicked"]
    );
    let kinds: Vec<_> =
        fixture.read_samples(&campaign_id, "db1").await.iter().map(|sample| sample.failure_kind()).collect();
    assert_eq!(kinds[..3], [FailureKind::Unspecified, FailureKind::NoConvergence, FailureKind::Internal]);
    assert_eq!(fixture.get_metric("inducta_samples_failed_total"), 2.0);
}

#[tokio::test]
async fn delivers_all_results_on_graceful_shutdown() {
    let fixture = CoordinatorFixture::start().await;
    let campaign_id = fixture.submit_campaign(5000).await;
    let worker = fixture.create_worker(|_| {
        sleep(Duration::from_millis(10));
        Ok(())
    });
    let worker_task = fixture.spawn_worker(worker.clone());
    wait_until(async || fixture.get_stored_count(&campaign_id).await > 5).await;
    fixture.worker_shutdown.cancel();
    await_with_timeout(worker_task).await.unwrap().unwrap();
    wait_until(async || u64::from(fixture.get_stored_count(&campaign_id).await) == worker.metrics.solved.get()).await;
    assert_eq!((fixture.get_metric("inducta_workers"), fixture.get_metric("inducta_workers_lost_total")), (0.0, 0.0));
}

#[tokio::test]
async fn transfers_fields_that_take_longer_than_a_lease() {
    let point_count = 400_000;
    let fields = Fields {
        points: (0..point_count).map(|point| [point as f32, 1.0]).collect(),
        triangles: vec![[0, 1, 2], [1, 2, 3], [2, 3, 4]],
        parts: vec![Part::Air, Part::Body(2), Part::Coil(0)],
        elements: vec![vec![0, 1, 2, 0]],
        heat_density: vec![2.0; point_count],
        ..Fields::default()
    };
    let fixture =
        CoordinatorFixture::start_with_config(|config| config.policy.lease_duration = Duration::from_secs(2)).await;
    let campaign_id = fixture.submit_campaign(1).await;
    let (sent_fields, build_solution) = (fields.clone(), mock::make_solution_generator(&SUSCEPTOR.parse_study()));
    let solve = move |request: &SolveRequest| {
        Ok(inducta_study::SolveOutput {
            solution: build_solution(&request.variables),
            fields: request.with_fields.then(|| sent_fields.clone()),
        })
    };
    let mut worker = Worker { create_solver: mock::make_solver_factory(solve), ..fixture.create_worker(|_| Ok(())) };
    worker.coordinator.url = start_slow_proxy(&worker.coordinator.url, 10).await;
    fixture.spawn_worker(worker);
    let request = SolveRequest { accuracy: Accuracy::Fine, with_fields: true, ..create_request() };
    let output = solve_requests(&fixture, &campaign_id, vec![request]).await.remove(0).unwrap();
    let (solution, received_fields) = (output.solution, output.fields.unwrap());
    assert!(received_fields == fields);
    assert_eq!(fixture.get_metric("inducta_workers_lost_total"), 0.0);
    assert_eq!(
        solution,
        mock::make_solution_generator(&SUSCEPTOR.parse_study())(&SUSCEPTOR.parse_study().initial_point())
    );
}

#[tokio::test]
async fn cancels_solves_of_dropped_query() {
    let fixture = CoordinatorFixture::start().await;
    let campaign_id = fixture.submit_campaign(1).await;
    let worker = fixture.create_worker(|_| {
        sleep(Duration::from_millis(20));
        Ok(())
    });
    fixture.spawn_worker(worker.clone());
    fixture.wait_for_campaign_end(&campaign_id).await;
    let (core, cancelled) = (fixture.coordinator.core().clone(), Arc::new(AtomicBool::new(false)));
    let cancelled_flag = cancelled.clone();
    let query_task = tokio::spawn(async move {
        let run_query = move |context: &Context| {
            let result = context.backend.solve_requests(&vec![create_request(); 10_000]).map_err(Error::from);
            cancelled_flag.store(matches!(result, Err(Error::Cancelled)), Ordering::Relaxed);
            Ok(())
        };
        core.run_query(core.find_campaign("")?, RequestClass::Light, run_query).await
    });
    wait_until(async || worker.metrics.solved.get() > 2).await;
    query_task.abort();
    wait_until(async || cancelled.load(Ordering::Relaxed) && fixture.get_metric("inducta_backlog_samples") == 0.0)
        .await;
    wait_until(async || worker.metrics.busy_threads.get() == 0).await;
}
