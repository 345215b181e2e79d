//! A file system that is really full or read-only, and a real terminal. `.ci/run` runs these tests.

use std::process::Command;

use super::{BASELINE_EXPORT, CAMPAIGN_ARGS};
use crate::sandbox::{BINARY, Sandbox};

/// Runs `script` with a private file system of 8 MB at `disk`, which has a copy of a finished DB1 in `disk/data`.
fn run_on_small_disk(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(CAMPAIGN_ARGS).assert_success();
    let script = format!(
        r#"inducta() {{ "$0" "$@" --data disk/data; }}
        mkdir disk; mount -t tmpfs -o size=8m tmpfs disk; cp -r inducta-data disk/data
        {script}
        "#
    );
    let arguments = ["--map-root-user", "--mount", "bash", "-euxc", &script, BINARY];
    sandbox.spawn_command(Command::new("unshare").args(arguments)).wait().assert_success();
    sandbox
}

#[test]
#[ignore = "needs mount namespaces"]
fn reads_and_deletes_on_full_disk() {
    let sandbox = run_on_small_disk(
        "inducta run --until db1 --samples 3 --seed 2
        ! cat /dev/zero > disk/filler
        inducta run --until db1 --seed 3 2> error.txt && exit 1
        id=$(inducta status | grep -oE '^[0-9a-f]{8,}' | tail -1)
        inducta export db1 db1.csv --campaign $id
        inducta report report.html --campaign $id
        inducta delete $id --json > deleted.json",
    );
    assert!(sandbox.read_file("error.txt").contains("full") && sandbox.read_file("db1.csv") == *BASELINE_EXPORT);
    let reply: serde_json::Value = serde_json::from_str(&sandbox.read_file("deleted.json")).unwrap();
    assert!(reply["freed_bytes"].as_u64().unwrap() > 0, "{reply}");
}

#[test]
#[ignore = "needs mount namespaces"]
fn reads_on_read_only_disk_with_or_without_lock_file() {
    for (preparation, expected_message) in
        [("", "make its directory writable"), ("rm disk/data/{token,coordinator.lock}", "was read-only")]
    {
        let sandbox = run_on_small_disk(&format!(
            "{preparation}
            mount --bind disk disk; mount -o remount,bind,ro disk
            inducta status; inducta export db1 db1.csv; inducta report report.html
            inducta run --until db1 --seed 3 2> error.txt && exit 1
            true"
        ));
        assert!(sandbox.read_file("error.txt").contains(expected_message));
        assert!(sandbox.read_file("db1.csv") == *BASELINE_EXPORT);
    }
}

#[test]
#[ignore = "needs mount namespaces and `script`"]
fn asks_on_terminal_before_deletion() {
    let sandbox = run_on_small_disk(
        r#"id=$(inducta status | grep -oE '^[0-9a-f]{8,}')
        for answer in n y; do
            echo $answer | script -qc "$0 delete $id --data disk/data" /dev/null > $answer.txt
            inducta status --json >> $answer.txt
        done"#,
    );
    let [refused, confirmed] = ["n.txt", "y.txt"].map(|name| sandbox.read_file(name));
    assert!(refused.contains("[y/N]") && refused.contains("nothing was deleted") && refused.contains("sampled"));
    assert!(confirmed.contains("Deleted campaign") && confirmed.contains(r#""campaigns": []"#), "{confirmed}");
}
