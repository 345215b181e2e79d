//! A data directory that release 0.1.0 (commit `bc7a10e`) wrote. It must open in every later release.
//!
//! `generate.sh` beside the fixture shows how it and the expected outputs were made.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::types::Value as SqlValue;
use rusqlite::{Connection, params};
use serde_json::Value;

use crate::sandbox::{STORE_PATH, Sandbox};

const STALE_NOTE: &str = "An older solver computed these figures";
const RUN_ARGUMENTS: &[&str] = &["run", "heater.toml", "--set", "thickness=10"];
pub const FINISHED_CAMPAIGN_ID: &str = "9ce8629e6b32";
/// Outputs of the stored networks differ only by rounding between kinds of CPU.
const NETWORK_TOLERANCE: f64 = 1e-9;
/// The promised accuracy of a solve, for results that the current solver computes again.
const SOLVER_TOLERANCE: f64 = 1e-3;

fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/release-0.1.0").join(name)
}

pub fn copy_fixture() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("inducta-data")).unwrap();
    sandbox.write_file(STORE_PATH, fs::read(get_fixture_path("inducta.sqlite")).unwrap());
    sandbox.write_file("heater.toml", fs::read(get_fixture_path("heater.toml")).unwrap());
    sandbox
}

fn load_expected(name: &str) -> Value {
    serde_json::from_slice(&fs::read(get_fixture_path(&format!("expected/{name}.json"))).unwrap()).unwrap()
}

fn query_finished_campaign(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    sandbox.run_json(&[arguments, &["--campaign", FINISHED_CAMPAIGN_ID]].concat())
}

/// Asserts that `actual` has every key of `expected`, with numbers within a relative `tolerance`. It may have more.
#[track_caller]
fn assert_contains(actual: &Value, expected: &Value, tolerance: f64, path: &str) {
    match (actual, expected) {
        (Value::Object(_), Value::Object(entries)) => {
            for (key, value) in entries {
                assert!(actual.get(key).is_some(), "{path}.{key} is missing");
                assert_contains(&actual[key], value, tolerance, &format!("{path}.{key}"));
            }
        }
        (Value::Array(actual), Value::Array(expected)) => {
            assert_eq!(actual.len(), expected.len(), "length of {path}");
            for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
                assert_contains(actual, expected, tolerance, &format!("{path}.{index}"));
            }
        }
        (Value::Number(actual), Value::Number(expected)) => {
            let [actual, expected] = [actual, expected].map(|number| number.as_f64().unwrap());
            assert!((actual - expected).abs() <= tolerance * expected.abs(), "{path} is {actual}, expected {expected}");
        }
        _ => assert_eq!(actual, expected, "{path}"),
    }
}

fn load_columns(path: &Path) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_path(path).unwrap();
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    (0..rows[0].len()).map(|index| rows.iter().map(|row| row[index].to_owned()).collect()).collect()
}

/// The content of every sample and artifact in a store.
fn load_blobs(store_path: &Path) -> Vec<SqlValue> {
    let connection = Connection::open(store_path).unwrap();
    let mut select = connection.prepare("SELECT sample FROM samples UNION ALL SELECT content FROM artifacts").unwrap();
    select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[track_caller]
fn assert_keeps_stored_data(sandbox: &Sandbox) {
    let (actual, expected) = (load_blobs(&sandbox.path(STORE_PATH)), load_blobs(&copy_fixture().path(STORE_PATH)));
    assert!(expected.len() > 400);
    assert_eq!(expected.iter().filter(|blob| !actual.contains(blob)).count(), 0, "stored rows were deleted");
}

/// Reads an artifact of the finished campaign, whose key is 1.
fn read_artifact(sandbox: &Sandbox, name: &str) -> Vec<u8> {
    let select = "SELECT content FROM artifacts WHERE campaign = 1 AND name = ?";
    Connection::open(sandbox.path(STORE_PATH)).unwrap().query_one(select, [name], |row| row.get(0)).unwrap()
}

/// Doubles every temperature in a JSON artifact, as a faulty solver might have, and stores a valid checksum.
fn corrupt_temperatures(sandbox: &Sandbox, name: &str) -> Vec<u8> {
    fn double_temperatures(value: &mut Value, is_temperature: bool) {
        match value {
            Value::Object(entries) => {
                entries.iter_mut().for_each(|(key, value)| double_temperatures(value, key == "temperature_c"))
            }
            Value::Array(items) => items.iter_mut().for_each(|item| double_temperatures(item, is_temperature)),
            Value::Number(number) if is_temperature => *value = (2.0 * number.as_f64().unwrap()).into(),
            _ => {}
        }
    }
    let mut json = serde_json::from_slice(&read_artifact(sandbox, name)).unwrap();
    double_temperatures(&mut json, false);
    let content = serde_json::to_vec(&json).unwrap();
    let update = "UPDATE artifacts SET content = ?, checksum = ? WHERE campaign = 1 AND name = ?";
    let connection = Connection::open(sandbox.path(STORE_PATH)).unwrap();
    connection.execute(update, params![content, crc32fast::hash(&content), name]).unwrap();
    content
}

/// Asserts that the current solver has solved the released outcome's design points.
#[track_caller]
fn assert_solves_released_designs(outcome: &Value) {
    let expected = load_expected("run");
    for stage in ["initial", "uncontrolled", "cascade", "refined"] {
        assert_contains(&outcome[stage]["variables"], &expected[stage]["variables"], NETWORK_TOLERANCE, stage);
    }
    for path in ["/initial", "/uncontrolled", "/cascade", "/refined", "/sensitivity/all_raised"] {
        let [actual, expected] = [outcome, &expected].map(|outcome| &outcome.pointer(path).unwrap()["temperature_c"]);
        assert_contains(actual, expected, SOLVER_TOLERANCE, path);
    }
    assert_eq!(outcome["refinement_solves"], expected["refinement_solves"]);
    assert_eq!((&outcome["solver_version"], &outcome["notes"]), (&inducta_engine::SOLVER_VERSION.into(), &Value::Null));
}

fn render_report(sandbox: &Sandbox) -> String {
    sandbox.run(&["report", "report.html", "--campaign", FINISHED_CAMPAIGN_ID]).assert_success();
    sandbox.read_file("report.html")
}

#[test]
fn reports_stored_status() {
    assert_contains(&copy_fixture().run_json(&["status"]), &load_expected("status"), 0.0, "status");
}

#[test]
fn exports_stored_databases_and_networks() {
    let sandbox = copy_fixture();
    for (subject, file_name) in [("db1", "db1.csv"), ("db2", "db2.csv"), ("networks", "networks.safetensors")] {
        sandbox.run(&["export", subject, file_name, "--campaign", FINISHED_CAMPAIGN_ID]).assert_success();
        let (actual_path, expected_path) = (sandbox.path(file_name), get_fixture_path("expected").join(file_name));
        if subject == "networks" {
            assert!(fs::read(actual_path).unwrap() == fs::read(expected_path).unwrap(), "the networks differ");
            continue;
        }
        let actual_columns = load_columns(&actual_path);
        for (index, column) in load_columns(&expected_path).iter().enumerate() {
            assert!(actual_columns[index] == *column, "column `{}` of {subject} differs", column[0]);
        }
        let estimates = actual_columns.iter().find(|column| column[0] == "error_estimate.temperature_k").unwrap();
        assert!(estimates[1..].iter().all(String::is_empty));
    }
}

#[test]
fn answers_queries_from_stored_networks() {
    let sandbox = copy_fixture();
    for arguments in [["control", "--target", "780"], ["predict", "--set", "I=350"]] {
        let answer = query_finished_campaign(&sandbox, &arguments);
        assert_contains(&answer, &load_expected(arguments[0]), NETWORK_TOLERANCE, arguments[0]);
    }
}

#[test]
fn returns_stored_design_and_report() {
    let (sandbox, expected) = (copy_fixture(), load_expected("design"));
    let report = render_report(&sandbox);
    assert!(report.contains(FINISHED_CAMPAIGN_ID) && report.contains("data:image/png"), "the report has no fields");
    assert!(report.contains("is not verified by this solver") && !report.contains("meets the tolerance"));

    let design = query_finished_campaign(&sandbox, &["design", "--target", "800"]);
    for key in ["variables", "within_tolerance", "estimated", "refinement_solves"] {
        assert_eq!(design[key], expected[key]);
    }
    assert_contains(&design["temperature_c"], &expected["temperature_c"], SOLVER_TOLERANCE, "temperature_c");

    let (outcome, expected) = (sandbox.run_json(RUN_ARGUMENTS), load_expected("run"));
    for key in ["db1", "db2", "networks"] {
        assert_contains(&outcome[key], &expected[key], 0.0, key);
    }
    assert_eq!(outcome["refined"]["variables"], expected["refined"]["variables"]);
    assert_keeps_stored_data(&sandbox);
}

#[test]
fn completes_unfinished_campaigns() {
    let sandbox = copy_fixture();
    for (seed, sample_count) in [("2", 60), ("3", 400)] {
        let outcome = sandbox.run_json(&["run", "heater.toml", "--seed", seed, "--samples", &sample_count.to_string()]);
        let counts = ["solved", "failed"].map(|key| outcome["db1"][key].as_u64().unwrap());
        assert_eq!(counts[0] + counts[1], sample_count);
        assert_eq!(outcome["refined"]["within_tolerance"], true);
    }
    let status = sandbox.run_json(&["status"]);
    let states: Vec<_> = status["campaigns"].as_array().unwrap().iter().map(|campaign| &campaign["state"]).collect();
    assert_eq!(states, ["finished"; 3]);
    assert_keeps_stored_data(&sandbox);
}

#[test]
fn solves_design_of_older_solver_again() {
    for arguments in [RUN_ARGUMENTS, &["design", "--target", "800", "--campaign", FINISHED_CAMPAIGN_ID]] {
        let sandbox = copy_fixture();
        let stale_outcome = corrupt_temperatures(&sandbox, "outcome");
        let stale_fields = read_artifact(&sandbox, "fields");
        assert!(render_report(&sandbox).contains(STALE_NOTE));
        assert!(read_artifact(&sandbox, "outcome") == stale_outcome);

        let printed = sandbox.run_json(arguments);
        let outcome = serde_json::from_slice(&read_artifact(&sandbox, "outcome")).unwrap();
        assert_solves_released_designs(&outcome);
        assert_contains(printed.get("refined").unwrap_or(&printed), &outcome["refined"], 0.0, arguments[0]);
        assert!(!render_report(&sandbox).contains(STALE_NOTE));
        assert!(read_artifact(&sandbox, "outcome.1") == stale_outcome);
        assert!(load_blobs(&sandbox.path(STORE_PATH)).contains(&stale_fields.into()));
    }
}

#[test]
fn ignores_verification_that_older_solver_left_half_way() {
    let sandbox = copy_fixture();
    let stale_artifacts = ["checks", "refined"].map(|name| (name, corrupt_temperatures(&sandbox, name)));
    let interrupt_sql = "DELETE FROM artifacts WHERE campaign = 1 AND name = 'outcome';
        UPDATE campaigns SET state = 'CAMPAIGN_STATE_RUNNING' WHERE key = 1";
    Connection::open(sandbox.path(STORE_PATH)).unwrap().execute_batch(interrupt_sql).unwrap();

    let (outcome, expected) = (sandbox.run_json(RUN_ARGUMENTS), load_expected("run"));
    for stage in ["initial", "uncontrolled", "cascade"] {
        assert_contains(&outcome[stage]["temperature_c"], &expected[stage]["temperature_c"], SOLVER_TOLERANCE, stage);
    }
    let profile = outcome["refined"]["temperature_c"].as_array().unwrap();
    assert!(profile.iter().all(|value| (value.as_f64().unwrap() - 800.0).abs() <= 0.08 * 800.0), "{profile:?}");
    assert!(stale_artifacts.into_iter().all(|(name, content)| read_artifact(&sandbox, name) == content));
}
