//! The data directory under corruption, a full disk, a move, a backup and a deletion.

use std::fs;
use std::process::Command;

use rusqlite::Connection;
use serde_json::Value;

use super::{BASELINE_EXPORT, CAMPAIGN_ARGS, Cluster, LISTEN_PREFIX, SAMPLE_COUNT, export_db1, get_solved_count};
use crate::queries::{CONTROL_SECTION, PLATE_STUDY};
use crate::released_data::{FINISHED_CAMPAIGN_ID, copy_fixture};
use crate::sandbox::{BINARY, Process, STORE_PATH, Sandbox, wait_until};

/// Spawns the binary with a limit on the size of its files, in KiB. Its output passes through a pipe.
fn spawn_with_full_disk(sandbox: &Sandbox, limit_kib: u32, arguments: &[&str]) -> Process {
    let script = format!(r#"exec > >(cat); ulimit -S -f {limit_kib} && exec "$0" "$@""#);
    sandbox.spawn_command(Command::new("bash").args(["-c", &script, BINARY]).args(arguments))
}

fn execute_sql(sandbox: &Sandbox, sql: &str) {
    assert!(Connection::open(sandbox.path(STORE_PATH)).unwrap().execute(sql, []).unwrap() > 0, "{sql}");
}

fn measure_store(sandbox: &Sandbox) -> u64 {
    sandbox.path(STORE_PATH).metadata().unwrap().len()
}

/// Returns the sandbox, the outcome and the campaign's id.
fn run_plate_campaign() -> (Sandbox, Value, String) {
    let sandbox = Sandbox::new();
    sandbox.write_file("plate.toml", [PLATE_STUDY, CONTROL_SECTION].concat());
    let outcome = sandbox.run_json(&["run", "plate.toml"]);
    let id = sandbox.run_json(&["status"])["campaigns"][0]["id"].as_str().unwrap().to_owned();
    (sandbox, outcome, id)
}

#[test]
fn names_corrupt_study_and_keeps_other_campaigns_usable() {
    let (sandbox, outcome, id) = run_plate_campaign();
    sandbox.run(CAMPAIGN_ARGS).assert_success();
    for assignment in [
        "study = replace(study, 'conductivity = 20', 'conductivity = 21')",
        "study = CAST(x'ff' || CAST(study AS BLOB) AS TEXT)",
        "seed = 3",
        "samples = -1",
    ] {
        execute_sql(&sandbox, &format!("UPDATE campaigns SET {assignment} WHERE id = '{id}'"));
        let status = sandbox.run(&["status"]).assert_success().stdout;
        assert!(status.contains(&format!("{id}  its stored study is corrupt")), "{status}");
        sandbox.run(&["design", "--target", "590", "--campaign", &id]).assert_failure(1, "stored study is corrupt");
        sandbox.run(&["export", "db1", "db1.csv", "--campaign", "Dual-frequency epitaxy susceptor"]).assert_success();
        assert_eq!(sandbox.run_json(&["run", "plate.toml"]), outcome);
    }
}

#[test]
fn names_corrupt_result_and_computes_it_again() {
    let (sandbox, outcome, _) = run_plate_campaign();
    let export_databases = || {
        ["db1", "db2"].map(|name| {
            sandbox.run(&["export", name, "db.csv"]).assert_success();
            sandbox.read_file("db.csv")
        })
    };
    let databases = export_databases();
    for (sql, arguments, expected_message) in [
        (
            "UPDATE samples SET checksum = checksum + 1 WHERE position = 5",
            &["export", "db2", "db.csv"][..],
            "sample 5 of `db2`",
        ),
        ("UPDATE sets SET solved = solved + 2", &["export", "db1", "db.csv"], "samples of `db1`"),
        ("UPDATE artifacts SET content = x'00' WHERE name = 'designer'", &["predict"], "campaign's `designer`"),
        ("UPDATE artifacts SET content = x'00' WHERE name = 'fields'", &["report", "r.html"], "campaign's `fields`"),
        (
            "UPDATE artifacts SET content = x'00' WHERE name = 'networks'",
            &["export", "networks", "n.safetensors"],
            "campaign's `networks`",
        ),
        (
            "UPDATE artifacts SET content = x'00' WHERE name LIKE 'control %'",
            &["control", "--target", "600"],
            "campaign's `control ",
        ),
    ] {
        execute_sql(&sandbox, sql);
        sandbox.run(arguments).assert_failure(1, expected_message);
        sandbox.run(&["status"]).assert_success();
        assert_eq!(sandbox.run_json(&["run", "plate.toml"]), outcome);
        assert!(export_databases() == databases);
        sandbox.run(arguments).assert_success();
    }
    execute_sql(&sandbox, "UPDATE sets SET solved = -solved");
    assert_eq!(sandbox.run_json(&["run", "plate.toml"]), outcome);
    assert!(export_databases() == databases);
    execute_sql(&sandbox, "UPDATE campaigns SET state = 'CAMPAIGN_STATE_FINISHEE'");
    assert!(sandbox.run(&["status"]).assert_success().stdout.contains("stored state is corrupt"));
    assert_eq!(sandbox.run_json(&["run", "plate.toml"]), outcome);
}

#[test]
fn keeps_points_of_extended_db1_during_repair() {
    let (sandbox, _, _) = run_plate_campaign();
    let arguments = ["run", "plate.toml", "--until", "db1", "--samples", "400"];
    sandbox.run(&arguments).assert_success();
    let expected = export_db1(&sandbox);
    execute_sql(&sandbox, "UPDATE artifacts SET content = x'00' WHERE name = 'db1'");
    execute_sql(&sandbox, "UPDATE samples SET checksum = 0 WHERE position IN (3, 399)");
    execute_sql(&sandbox, "UPDATE sets SET solved = solved - 1");
    sandbox.run(&arguments).assert_success();
    assert!(export_db1(&sandbox) == expected);
}

#[test]
fn reports_corrupt_store_without_modifying_it() {
    let sandbox = Sandbox::new();
    sandbox.run(CAMPAIGN_ARGS).assert_success();
    let original = fs::read(sandbox.path(STORE_PATH)).unwrap();
    let mut bit_flipped = original.clone();
    bit_flipped[original.len() - 100] ^= 1;
    for corrupted in [b"no database at all".repeat(100), original[..original.len() / 2].to_vec(), bit_flipped] {
        sandbox.write_file(STORE_PATH, &corrupted);
        sandbox.run(&["export", "db1", "db1.csv"]).assert_failure(1, "is corrupt");
        assert!(fs::read(sandbox.path(STORE_PATH)).unwrap() == corrupted);
    }
}

#[test]
fn opens_outcome_that_has_null_for_a_number() {
    let (sandbox, mut outcome, _) = run_plate_campaign();
    outcome["networks"]["surrogate"]["test"]["mape_percent"] = Value::Null;
    outcome["sensitivity"]["ranking"][0]["max_change_k"] = Value::Null;
    let json = serde_json::to_vec(&outcome).unwrap();
    let update = "UPDATE artifacts SET checksum = ?, content = ? WHERE name = 'outcome'";
    Connection::open(sandbox.path(STORE_PATH)).unwrap().execute(update, (crc32fast::hash(&json), &json)).unwrap();
    assert_eq!(sandbox.run_json(&["run", "plate.toml"]), outcome);
    sandbox.run(&["run", "plate.toml"]).assert_success();
    assert_eq!(sandbox.run(&["control", "--target", "600", "--json"]).parse_json()["estimated"], true);
}

#[test]
fn stops_coordinator_whose_directory_is_replaced() {
    let cluster = Cluster::start();
    let other = Sandbox::new();
    other.run(CAMPAIGN_ARGS).assert_success();
    other.write_file("inducta-data/coordinator.json", "the other's");
    fs::rename(cluster.sandbox.path("inducta-data"), cluster.sandbox.path("moved")).unwrap();
    fs::rename(other.path("inducta-data"), cluster.sandbox.path("inducta-data")).unwrap();
    cluster.coordinator.wait().assert_failure(1, "was moved, replaced or deleted");
    assert_eq!(cluster.sandbox.read_file("inducta-data/coordinator.json"), "the other's");
    assert!(export_db1(&cluster.sandbox) == *BASELINE_EXPORT);
}

#[test]
fn stops_run_whose_directory_is_deleted() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.spawn(&["run", "--samples", "100000", "--threads", "1"]);
    run.wait_for_output("Dashboard: ");
    fs::remove_dir_all(sandbox.path("inducta-data")).unwrap();
    run.wait().assert_failure(1, "was moved, replaced or deleted");
}

#[test]
fn reports_full_disk_and_resumes_with_free_space() {
    let sandbox = Sandbox::new();
    // Enough for the store and its first samples.
    spawn_with_full_disk(&sandbox, 500, &[CAMPAIGN_ARGS, &["--threads", "1"]].concat())
        .wait()
        .assert_failure(1, "disk is full");
    assert!((1..SAMPLE_COUNT).contains(&get_solved_count(&sandbox)));
    sandbox.run(CAMPAIGN_ARGS).assert_success();
    assert!(export_db1(&sandbox) == *BASELINE_EXPORT);
}

#[test]
fn reads_released_store_on_full_disk() {
    let sandbox = copy_fixture();
    let original = fs::read(sandbox.path(STORE_PATH)).unwrap();
    for name in ["out.csv", "out.html"] {
        std::os::unix::fs::symlink("/dev/stdout", sandbox.path(name)).unwrap();
    }
    for (arguments, expected_text) in
        [(&["status"][..], "finished"), (&["export", "db1", "out.csv"], "solved"), (&["report", "out.html"], "</html>")]
    {
        let mut process =
            spawn_with_full_disk(&sandbox, 4, &[arguments, &["--campaign", FINISHED_CAMPAIGN_ID]].concat());
        wait_until(|| process.has_exited().then_some(()));
        wait_until(|| {
            (process.read_output().contains(expected_text) || process.read_output().contains("error: ")).then_some(())
        });
        process.wait().assert_success();
    }
    assert!(fs::read(sandbox.path(STORE_PATH)).unwrap() == original);
}

#[cfg(target_os = "linux")]
#[test]
fn starts_coordinator_on_full_disk_and_continues_once_there_is_space() {
    let sandbox = Sandbox::new();
    spawn_with_full_disk(&sandbox, 500, CAMPAIGN_ARGS).wait().assert_failure(1, "disk is full");
    let mut coordinator = spawn_with_full_disk(&sandbox, 4, &["coordinator", "--listen", "127.0.0.1:0"]);
    coordinator.wait_for_output(LISTEN_PREFIX);
    let get_campaign = || sandbox.run_json(&["status"])["campaigns"][0].take();
    assert!(get_campaign()["error"].as_str().unwrap().contains("resumes the campaign by itself"));
    coordinator.remove_file_size_limit();
    wait_until(|| (get_campaign()["state"] == "sampled").then_some(()));
    assert!(export_db1(&sandbox) == *BASELINE_EXPORT);
}

#[test]
fn restores_backup_that_was_taken_beside_running_campaign() {
    let (cluster, restored) = (Cluster::start(), Sandbox::new());
    let _run = cluster.spawn_run();
    let _stalled_worker = cluster.spawn_stalled_worker();
    fs::create_dir(restored.path("inducta-data")).unwrap();
    let store = Connection::open(cluster.sandbox.path(STORE_PATH)).unwrap();
    store.execute("VACUUM INTO ?", [restored.path(STORE_PATH).to_str()]).unwrap();
    assert!((1..SAMPLE_COUNT).contains(&get_solved_count(&restored)));
    restored.run(CAMPAIGN_ARGS).assert_success();
    assert!(export_db1(&restored) == *BASELINE_EXPORT);
}

#[test]
fn deletes_one_campaign_and_frees_its_space() {
    let (sandbox, _, id) = run_plate_campaign();
    sandbox.run(CAMPAIGN_ARGS).assert_success();
    sandbox.run(&["run", "plate.toml", "--until", "db1", "--seed", "2"]).assert_success();
    sandbox.run(&["delete", "Plate"]).assert_failure(2, "is ambiguous");
    sandbox.run(&["delete", ""]).assert_failure(2, "no campaign");
    let initial_size = measure_store(&sandbox);
    assert!(sandbox.run_json(&["delete", &id])["freed_bytes"].as_u64().unwrap() > initial_size / 2);
    assert!(
        measure_store(&sandbox) < initial_size / 2 && !sandbox.path(&format!("inducta-data/report-{id}.html")).exists()
    );
    sandbox.run(&["delete", "Plate"]).assert_success();
    assert_eq!(sandbox.run_json(&["status"])["campaigns"].as_array().unwrap().len(), 1);
    assert!(export_db1(&sandbox) == *BASELINE_EXPORT);
}

#[test]
fn shrinks_released_store_after_deletion() {
    let sandbox = copy_fixture();
    let initial_size = measure_store(&sandbox);
    sandbox.run(&["delete", FINISHED_CAMPAIGN_ID]).assert_success();
    assert!(measure_store(&sandbox) < initial_size / 2);
    sandbox.run(&["export", "db1", "db1.csv"]).assert_success();
}

#[test]
fn refuses_to_delete_running_campaign() {
    let cluster = Cluster::start();
    let campaign = cluster.sandbox.run_json(&[CAMPAIGN_ARGS, &["--detach"]].concat());
    let id = campaign["id"].as_str().unwrap();
    cluster.sandbox.run(&["delete", id]).assert_failure(1, "is running");
    cluster.sandbox.run(&["cancel"]).assert_success();
    cluster.sandbox.run(&["delete", id]).assert_success();
    assert_eq!(cluster.get_status()["campaigns"], serde_json::json!([]));
}
