//! Starting, interrupting, resuming and cancelling campaigns.

use inducta_study::examples::SUSCEPTOR;
use rustix::process::Signal;
use serde_json::json;

use super::{BASELINE_EXPORT, CAMPAIGN_ARGS, Cluster, export_db1, get_solved_count};
use crate::queries::{CONTROL_SECTION, PLATE_STUDY};
use crate::sandbox::{Sandbox, wait_until};

#[test]
fn produces_same_db1_for_any_thread_count() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run_json(&[CAMPAIGN_ARGS, &["--threads", "5"]].concat());
    assert_eq!((&outcome["db1"]["solved"], &outcome["db1"]["failed"]), (&json!(24), &json!(0)));
    assert!(export_db1(&sandbox) == *BASELINE_EXPORT);
}

#[test]
fn resumes_after_sigint_or_sigkill() {
    let (sandbox, mut previous_count) = (Sandbox::new(), 0);
    for signal in [Signal::INT, Signal::KILL, Signal::INT] {
        let mut run = sandbox.spawn(&["run", "--samples", "100000", "--threads", "1"]);
        let header = run.wait_for_output("Campaign ");
        assert_eq!(header.contains(&format!("of which {previous_count} are stored")), previous_count > 0, "{header}");
        let observed_count = wait_until(|| Some(get_solved_count(&sandbox)).filter(|&count| count > previous_count));
        let stage = &sandbox.run_json(&["status"])["campaigns"][0]["stages"][0];
        assert!(stage["seconds_left"].as_f64() > Some(0.0), "{stage}");
        run.send_signal(signal);
        let output = run.wait();
        if signal == Signal::INT {
            output.assert_failure(1, "the same command resumes");
        }
        previous_count = get_solved_count(&sandbox);
        assert!(previous_count >= observed_count);
    }
    assert_eq!(sandbox.run_json(&["status"])["campaigns"].as_array().unwrap().len(), 1);
}

#[test]
fn starts_new_campaign_when_seed_or_study_changes() {
    let sandbox = Sandbox::new();
    sandbox.write_file("changed.toml", SUSCEPTOR.text.replace("convection = 10", "convection = 11"));
    let run_and_export = |extra_args: &[&str]| {
        sandbox.run(&[&["run", "--until", "db1", "--samples", "3"], extra_args].concat()).assert_success();
        export_db1(&sandbox)
    };
    let exports = [run_and_export(&[]), run_and_export(&["--seed", "2"]), run_and_export(&["changed.toml"])];
    assert!(exports[0] != exports[1] && exports[0] != exports[2]);
    let first_id = sandbox.run_json(&["status"])["campaigns"][2]["id"].as_str().unwrap().to_owned();
    sandbox.run(&["export", "db1", "first.csv", "--campaign", &first_id]).assert_success();
    assert_eq!(sandbox.read_file("first.csv"), exports[0]);
}

#[test]
fn stores_overlapping_sample_as_failed_with_reason() {
    let sandbox = Sandbox::new();
    sandbox
        .write_file("wide.toml", SUSCEPTOR.text.replace("x2 = { min = 11, max = 100,", "x2 = { min = -24, max = 96,"));
    let output = sandbox.run(&["run", "wide.toml", "--until", "db1", "--samples", "4", "--json"]).assert_success();
    assert_eq!((&output.parse_json()["db1"]["solved"], &output.parse_json()["db1"]["failed"]), (&json!(3), &json!(1)));
    assert!(output.stderr.contains("overlap") && export_db1(&sandbox).contains("overlap"), "{output:?}");
}

#[test]
fn cancels_waiting_run_and_resumes_on_rerun() {
    let cluster = Cluster::start();
    let mut run = cluster.spawn_run();
    run.wait_for_output("Campaign ");
    assert_eq!(cluster.sandbox.run_json(&["cancel"])["state"], "cancelled");
    run.wait().assert_failure(1, "was cancelled");
    let _worker = cluster.spawn_worker();
    cluster.spawn_run().wait().assert_success();
    cluster.assert_export_matches_baseline();
}

#[test]
fn starts_own_coordinator_when_shared_one_exits() {
    let sandbox = Sandbox::new();
    let mut first = sandbox.spawn(&["run", "--samples", "100000", "--threads", "1"]);
    first.wait_for_output("Campaign ");
    let mut second = sandbox.spawn(CAMPAIGN_ARGS);
    second.wait_for_output("Campaign ");
    drop(first);
    second.wait().assert_success();
    assert!(export_db1(&sandbox) == *BASELINE_EXPORT);
    assert_eq!(sandbox.run_json(&["status"])["campaigns"][1]["state"], "interrupted");
}

#[test]
fn reports_missing_campaign_or_coordinator_without_creating_files() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run_json(&["status"]), json!({ "campaigns": [], "workers": [] }));
    sandbox.run(&["cancel"]).assert_failure(2, "holds no campaign");
    sandbox.run(&["run", "--detach"]).assert_failure(2, "needs a running `inducta coordinator`");
    sandbox.run(&["run", "--threads", "0"]).assert_failure(2, "--threads cannot be 0");
    assert!(!sandbox.path("inducta-data").exists());
}

#[test]
fn reuses_samples_of_campaign_with_same_device_and_ranges() {
    let cluster = Cluster::start();
    let _worker = cluster.spawn_worker();
    let count_solves = |text: &str, sample_count: &str| {
        let initial_count = cluster.get_metric("inducta_samples_solved_total");
        cluster.sandbox.write_file("plate.toml", text);
        cluster.sandbox.run(&["run", "plate.toml", "--until", "db1", "--samples", sample_count]).assert_success();
        assert_eq!(get_solved_count(&cluster.sandbox).to_string(), sample_count);
        cluster.get_metric("inducta_samples_solved_total") - initial_count
    };
    let study = &[PLATE_STUDY, CONTROL_SECTION].concat();
    assert_eq!(count_solves(study, "10"), 10);
    let first_export = export_db1(&cluster.sandbox);
    assert_eq!(count_solves(&study.replace("tolerance_k = 5", "tolerance_k = 7"), "10"), 0);
    assert!(export_db1(&cluster.sandbox) == first_export);
    assert_eq!(count_solves(study, "16"), 6);
    assert!(export_db1(&cluster.sandbox).starts_with(&first_export));
    assert_eq!(count_solves(&study.replace("temperature_c = 600", "temperature_c = 650"), "20"), 4);
    assert_eq!(count_solves(&study.replace("conductivity = 20", "conductivity = 21"), "10"), 10);
    assert_eq!(count_solves(&study.replace("max = 20,", "max = 21,"), "10"), 10);
    // The devices agree at the first sample, but not where `split` is on the other side of it.
    let first_split = first_export.lines().nth(1).unwrap().split(',').nth(3).unwrap();
    let edited = study.replace("convection = 10", &format!("convection = '10 + max(0, split - ({first_split}))'"));
    let splits = first_export.lines().skip(1).map(|line| line.split(',').nth(3).unwrap().parse::<f64>().unwrap());
    let changed_count = splits.filter(|&split| split > first_split.parse().unwrap()).count();
    assert_eq!((count_solves(&edited, "10"), changed_count > 0), (changed_count as u64, true));
}

#[test]
fn designs_with_profile_point_at_zero_celsius() {
    let sandbox = Sandbox::new();
    sandbox.write_file("study.toml", include_str!("../../fixtures/zero-celsius.toml"));
    let outcome = sandbox.run_json(&["run", "study.toml"]);
    assert!(
        outcome["networks"]["surrogate"]["test"]["mape_percent"].as_f64().unwrap() < 5.0,
        "{}",
        outcome["networks"]
    );
    assert_eq!(sandbox.run(&["control", "--target", "200", "--json"]).parse_json()["estimated"], true);
}

#[test]
fn names_range_that_is_too_narrow_to_train_on() {
    let sandbox = Sandbox::new();
    let study = [PLATE_STUDY, CONTROL_SECTION]
        .concat()
        .replace("min = -20, max = 20, initial = 0", "min = 12, max = 12.000000000000002, initial = 12");
    sandbox.write_file("plate.toml", study);
    sandbox
        .run(&["run", "plate.toml"])
        .assert_failure(2, "the range of `split`, 12.0 to 12.000000000000002, is too narrow");
}
