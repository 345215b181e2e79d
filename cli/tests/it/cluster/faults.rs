//! Fault injection: killed, suspended, partitioned and terminated processes, and timeouts.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use inducta_proto::client_channel::ConnectionConfig;
use inducta_study::SolveRequest;
use inducta_study::examples::SUSCEPTOR;
use inducta_worker::{Worker, mock};
use rustix::process::Signal;

use super::{BASELINE_EXPORT, CAMPAIGN_ARGS, Cluster, SAMPLE_COUNT, export_db1, get_solved_count};
use crate::queries::{CONTROL_SECTION, PLATE_STUDY};
use crate::sandbox::{BINARY, STORE_PATH, Sandbox, wait_until};

#[test]
fn reassigns_samples_of_killed_worker_before_lease_expiry() {
    let mut cluster = Cluster::start();
    let run = cluster.spawn_run();
    let (worker, proxy) = cluster.spawn_stalled_worker();
    drop(worker);
    proxy.resume();
    cluster.coordinator.wait_for_output("a worker was lost");
    let _other_worker = cluster.spawn_worker();
    run.wait().assert_success();
    cluster.assert_export_matches_baseline();
}

#[test]
fn reassigns_samples_of_suspended_worker_and_accepts_reconnect() {
    let mut cluster = Cluster::start_with_lease("2");
    let run = cluster.spawn_run();
    let (suspended_worker, proxy) = cluster.spawn_stalled_worker();
    suspended_worker.send_signal(Signal::STOP);
    proxy.resume();
    let _other_worker = cluster.spawn_worker();
    cluster.coordinator.wait_for_output("lease expired");
    run.wait().assert_success();
    suspended_worker.send_signal(Signal::CONT);
    wait_until(|| (cluster.get_metric("inducta_workers") == 2).then_some(()));
    cluster.assert_export_matches_baseline();
}

#[test]
fn reassigns_samples_of_partitioned_worker_and_tolerates_late_results() {
    let mut cluster = Cluster::start_with_lease("2");
    let run = cluster.spawn_run();
    let (_worker, proxy) = cluster.spawn_stalled_worker();
    cluster.coordinator.wait_for_output("lease expired");
    assert!(get_solved_count(&cluster.sandbox) < SAMPLE_COUNT);
    let _other_worker = cluster.spawn_worker();
    proxy.resume();
    run.wait().assert_success();
    assert_eq!(cluster.get_metric("inducta_samples_solved_total"), SAMPLE_COUNT);
    cluster.assert_export_matches_baseline();
}

#[test]
fn keeps_samples_and_reconnects_after_coordinator_kill() {
    let cluster = Cluster::start();
    let mut run = cluster.spawn_run();
    run.wait_for_output("Campaign");
    let (_worker, proxy) = cluster.spawn_stalled_worker();
    let stored_count = get_solved_count(&cluster.sandbox);
    let cluster = cluster.restart_coordinator(|sandbox| {
        run.wait_for_output("Lost the coordinator");
        assert_eq!(sandbox.run_json(&["status"])["campaigns"][0]["state"], "interrupted");
        assert_eq!(get_solved_count(sandbox), stored_count);
    });
    proxy.resume();
    run.wait().assert_success();
    assert_eq!(cluster.get_metric("inducta_samples_solved_total"), SAMPLE_COUNT - stored_count);
    cluster.assert_export_matches_baseline();
}

#[test]
fn produces_baseline_design_after_coordinator_kill_in_each_stage() {
    let (baseline, mut cluster) = (Sandbox::new(), Cluster::start());
    for sandbox in [&baseline, &cluster.sandbox] {
        sandbox.write_file("plate.toml", format!("{PLATE_STUDY}{CONTROL_SECTION}"));
    }
    let mut run = cluster.sandbox.spawn(&["run", "plate.toml", "--json"]);
    run.wait_for_output("Campaign ");
    let _worker = cluster.spawn_worker();
    let mut killed_stages = BTreeSet::new();
    while !run.has_exited() {
        let log = cluster.coordinator.read_output();
        let stage = log.rsplit_once("stage=\"").and_then(|(_, rest)| rest.split_once('"'));
        if stage.is_some_and(|(name, _)| killed_stages.insert(name.to_owned())) {
            cluster = cluster.restart_coordinator(|_| {});
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!(
        killed_stages.len() > 3 && killed_stages.iter().any(|stage| stage.starts_with("Training")),
        "{killed_stages:?}"
    );
    let (actual, expected) = (run.wait().assert_success().parse_json(), baseline.run_json(&["run", "plate.toml"]));
    for key in ["db1", "db2", "networks", "cascade", "refined"] {
        assert_eq!(actual[key], expected[key], "{key}");
    }
    assert!(export_db1(&cluster.sandbox) == export_db1(&baseline));
}

#[test]
fn connects_worker_started_before_coordinator_and_token() {
    let (cluster, mut worker) = (Cluster::start(), None);
    let url = cluster.url.clone();
    let cluster = cluster.restart_coordinator(|sandbox| {
        std::fs::remove_dir_all(sandbox.path("inducta-data")).unwrap();
        worker.insert(sandbox.spawn(&["worker", "--coordinator", &url])).wait_for_output("waiting for the coordinator");
    });
    cluster.spawn_run().wait().assert_success();
    cluster.assert_export_matches_baseline();
}

#[test]
fn reconnects_worker_without_url_after_port_change() {
    let Cluster { coordinator, sandbox, .. } = Cluster::start();
    let mut worker = sandbox.spawn(&["worker", "--threads", "1"]);
    worker.wait_for_output("connected");
    drop(coordinator);
    sandbox.spawn(&["coordinator", "--threads", "0", "--listen", "127.0.0.1:0"]).wait_for_output("a worker joined");
}

#[test]
fn releases_leases_and_exits_cleanly_on_sigterm() {
    let cluster = Cluster::start();
    let mut run = cluster.sandbox.spawn(&["run", "--samples", "100000"]);
    let worker = cluster.spawn_worker();
    wait_until(|| (get_solved_count(&cluster.sandbox) > 0).then_some(()));
    worker.send_signal(Signal::TERM);
    worker.wait().assert_success();
    wait_until(|| (cluster.get_metric("inducta_workers") == 0).then_some(()));
    assert_eq!(cluster.get_metric("inducta_workers_lost_total"), 0);

    // The stalled proxy blocks this session in both directions, so both processes exit with open streams.
    let (worker, _proxy) = cluster.spawn_stalled_worker();
    for process in [cluster.coordinator, worker] {
        process.send_signal(Signal::TERM);
        process.wait().assert_success();
    }
    run.wait_for_output("waiting for it to return");
}

#[test]
fn solves_timed_out_samples_on_another_worker() {
    let cluster = Cluster::start();
    let run = cluster.spawn_run();
    let mut slow_worker = cluster.sandbox.spawn(&["worker", "--threads", "1", "--deadline-seconds", "0.001"]);
    wait_until(|| (cluster.get_metric("inducta_solves_timed_out_total") > 0).then_some(()));
    let _worker = cluster.spawn_worker();
    run.wait().assert_success();
    assert!(!slow_worker.has_exited());
    cluster.assert_export_matches_baseline();
}

#[test]
fn stores_no_timeout_and_resumes_with_longer_deadline() {
    let sandbox = Sandbox::new();
    let mut command = Command::new(BINARY);
    command.args(CAMPAIGN_ARGS).env("INDUCTA_DEADLINE_SECONDS", "0.001");
    sandbox.spawn_command(&mut command).wait().assert_failure(1, "solves timed out on the connected workers");
    assert_eq!(sandbox.run_json(&["status"])["campaigns"][0]["db1"]["failed"], 0);
    sandbox.run(CAMPAIGN_ARGS).assert_success();
    assert!(export_db1(&sandbox) == *BASELINE_EXPORT);
}

#[test]
fn names_suspended_run_in_status() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.spawn(&["run", "--samples", "100000", "--threads", "1"]);
    run.wait_for_output("Dashboard: ");
    run.send_signal(Signal::STOP);
    sandbox.run(&["status"]).assert_failure(1, "suspended");
}

#[test]
fn leaves_no_temporary_file_on_sigterm() {
    let sandbox = Sandbox::new();
    sandbox.write_file("study.toml", SUSCEPTOR.text);
    let list_hidden_files = || {
        let names = sandbox.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        Vec::from_iter(names.filter(|name| name.as_encoded_bytes().starts_with(b".")))
    };
    let mut solve = sandbox.spawn(&["solve", "study.toml", "--vtk", "fields.vtu"]);
    // The file exists for milliseconds, so this loop must not sleep.
    while list_hidden_files().is_empty() && !sandbox.path("fields.vtu").exists() {
        assert!(!solve.has_exited() || sandbox.path("fields.vtu").exists());
    }
    solve.send_signal(Signal::TERM);
    solve.wait();
    assert_eq!(list_hidden_files(), [""; 0]);
}

/// Re-executes the test binary, filtered to this test, as each mock worker.
#[test]
fn quarantines_only_sample_that_crashes_workers() {
    const URL_VARIABLE: &str = "MOCK_WORKER_COORDINATOR_URL";
    const CRASH_EXIT_CODE: i32 = 70;
    if let Ok(url) = std::env::var(URL_VARIABLE) {
        // Exactly one sample of a Latin hypercube lies in the lowest stratum of a variable.
        let study = SUSCEPTOR.parse_study();
        let (make_solution, crash_threshold) =
            (mock::make_solution_generator(&study), study.variables[0].denormalise(1.0 / SAMPLE_COUNT as f64));
        let solve = move |SolveRequest { variables, .. }: &SolveRequest| {
            if variables[0] < crash_threshold {
                std::process::exit(CRASH_EXIT_CODE)
            } else {
                Ok(make_solution(variables).into())
            }
        };
        let worker = Worker {
            coordinator: ConnectionConfig {
                url,
                credentials_directory: Some("inducta-data".into()),
                ..ConnectionConfig::default()
            },
            name: "mock".into(),
            thread_count: 2,
            deadline: Duration::MAX,
            solver_version: inducta_engine::SOLVER_VERSION.into(),
            create_solver: mock::make_solver_factory(solve),
            metrics: inducta_worker::Metrics::default(),
        };
        return tokio::runtime::Runtime::new().unwrap().block_on(worker.run(&Default::default())).unwrap();
    }
    let cluster = Cluster::start();
    let run = cluster.spawn_run();
    let mut mock_worker = Command::new(std::env::current_exe().unwrap());
    mock_worker.arg("quarantines_only_sample_that_crashes_workers").env(URL_VARIABLE, &cluster.url);
    // One crash while leased with other samples, then three while leased in isolation.
    for _ in 0..4 {
        assert_eq!(cluster.sandbox.spawn_command(&mut mock_worker).wait().exit_code, Some(CRASH_EXIT_CODE));
    }
    let _healthy_worker = cluster.sandbox.spawn_command(&mut mock_worker);
    let output = run.wait().assert_success();
    assert!(
        output.stderr.contains("set aside: its worker crashed or its lease expired in 3 isolated attempts"),
        "{output:?}"
    );
    assert_eq!(
        (get_solved_count(&cluster.sandbox), cluster.get_metric("inducta_samples_set_aside_total")),
        (SAMPLE_COUNT - 1, 1)
    );
}

#[test]
fn rejects_second_coordinator_on_data_directory() {
    let cluster = Cluster::start();
    cluster.sandbox.run(&["coordinator", "--listen", "127.0.0.1:0"]).assert_failure(1, "another coordinator is using");
    assert_eq!(cluster.sandbox.run_json(&[CAMPAIGN_ARGS, &["--detach"]].concat())["state"], "running");
}

#[test]
fn serves_finished_campaign_after_solver_upgrade() {
    let sandbox = Sandbox::new();
    sandbox.write_file("plate.toml", PLATE_STUDY.replace(r#"["split"]"#, r#"["split", "inner", "outer"]"#));
    let (outcome, db1) = (sandbox.run_json(&["run", "plate.toml"]), export_db1(&sandbox));
    let store = rusqlite::Connection::open(sandbox.path(STORE_PATH)).unwrap();
    assert_eq!(store.execute("UPDATE sets SET solver_version = 'earlier'", []).unwrap(), 1);
    drop(store);
    assert_eq!(sandbox.run_json(&["run", "plate.toml"]), outcome);
    assert_eq!(sandbox.run_json(&["predict"])["estimated"], true);
    assert!(export_db1(&sandbox) == db1);
}
