//! Tokens, TLS, settings, logs and probes.

use std::process::Command;

use rustix::process::Signal;
use serde_json::Value;

use super::{Cluster, LISTEN_PREFIX, http_get};
use crate::sandbox::{BINARY, Sandbox};

const COORDINATOR_ARGS: &[&str] = &["coordinator", "--listen", "127.0.0.1:0", "--threads", "0"];
const ONE_SAMPLE_ARGS: &[&str] = &["run", "--until", "db1", "--samples", "1"];

#[test]
fn rejects_wrong_or_missing_token() {
    let Cluster { sandbox, url, coordinator: _coordinator } = Cluster::start();
    for command in ["status", "worker"] {
        let mut wrong_token_command = Command::new(BINARY);
        wrong_token_command.args([command, "--coordinator", &url]).env("INDUCTA_TOKEN", "wrong");
        sandbox.spawn_command(&mut wrong_token_command).wait().assert_failure(1, "token is missing or wrong");
        Sandbox::new().run(&[command, "--coordinator", &url]).assert_failure(1, "no token");
    }
}

#[test]
fn connects_over_tls_with_token_and_ca_only() {
    let (server, client) = (Sandbox::new(), Sandbox::new());
    let secret = server.run_json(&["credentials", "tls", "--kubernetes"]);
    server.run(&["credentials", "tls"]).assert_failure(2, "already has");
    let mut coordinator = server.spawn(&[COORDINATOR_ARGS, &["--credentials", "tls"]].concat());
    let url = coordinator.wait_for_output(LISTEN_PREFIX);
    assert!(url.starts_with("https://"));

    for name in ["token", "ca.crt"] {
        client.write_file(name, secret["stringData"][name].as_str().unwrap());
    }
    let remote_args = ["--coordinator", &url, "--credentials", "."];
    let _worker = client.spawn(&[&["worker"], &remote_args[..]].concat());
    client.run(&[ONE_SAMPLE_ARGS, &remote_args].concat()).assert_success();
    assert_eq!(server.run_json(&["status"])["campaigns"][0]["state"], "sampled");
}

#[test]
fn writes_valid_json_logs_without_token() {
    const TOKEN: &str = "not-for-any-log";
    let sandbox = Sandbox::new();
    let spawn_with_env = |arguments: &[&str]| {
        let settings = [("INDUCTA_TOKEN", TOKEN), ("INDUCTA_LOG", "trace"), ("INDUCTA_LOG_FORMAT", "json")];
        sandbox.spawn_command(Command::new(BINARY).args(arguments).envs(settings))
    };
    let mut coordinator = spawn_with_env(COORDINATOR_ARGS);
    coordinator.wait_for_output(LISTEN_PREFIX);
    let worker = spawn_with_env(&["worker"]);
    let mut logs = spawn_with_env(ONE_SAMPLE_ARGS).wait().assert_success().stderr;
    logs += &spawn_with_env(&["cancel", "--campaign", "none"]).wait().assert_failure(2, "no campaign").stderr;
    for process in [worker, coordinator] {
        process.send_signal(Signal::TERM);
        logs += &process.wait().assert_success().stderr;
    }
    assert!(logs.contains("a worker joined") && !logs.contains(TOKEN));
    for line in logs.lines() {
        assert!(serde_json::from_str::<Value>(line).is_ok_and(|entry| entry["level"].is_string()), "{line}");
    }
}

#[test]
fn prefers_flag_over_environment_over_file() {
    let cluster = Cluster::start();
    cluster.sandbox.write_file("settings.toml", format!("\u{feff}coordinator = '{}'\r\nthreads = 3\r\n", cluster.url));
    let mut command = Command::new(BINARY);
    let read_thread_count = |command: &mut Command| cluster.sandbox.spawn_command(command).wait_for_output("threads=");
    assert_eq!(read_thread_count(command.args(["worker", "--config", "settings.toml"])), "3");
    assert_eq!(read_thread_count(command.env("INDUCTA_THREADS", "4")), "4");
    assert_eq!(read_thread_count(command.args(["--threads", "5"])), "5");
}

#[test]
fn reports_invalid_setting_without_leaking_token() {
    let sandbox = Sandbox::new();
    for (text, expected_message) in [
        ("thread = 2", "unknown setting `thread`"),
        ("threads = 'many'", "threads"),
        ("lease_seconds = nan", "lease_seconds is NaN"),
        ("tries = 0", "tries"),
        ("threads = 1\ntoken = hush", "line 2"),
    ] {
        sandbox.write_file("settings.toml", text);
        assert!(
            !sandbox
                .run(&["status", "--config", "settings.toml"])
                .assert_failure(2, expected_message)
                .stderr
                .contains("hush")
        );
    }
}

#[test]
fn serves_health_and_metrics_on_probe_port() {
    let (sandbox, probe_args) = (Sandbox::new(), &["--probes", "127.0.0.1:0"][..]);
    let mut coordinator = sandbox.spawn(&[COORDINATOR_ARGS, probe_args].concat());
    coordinator.wait_for_output(LISTEN_PREFIX);
    let mut worker = sandbox.spawn(&[&["worker"], probe_args].concat());
    sandbox.run(ONE_SAMPLE_ARGS).assert_success();
    for (process, prefix) in [(&mut coordinator, "inducta"), (&mut worker, "inducta_worker")] {
        let address = process.wait_for_output("probes=");
        assert_eq!(http_get(&address, "/healthz"), "ok\n");
        assert!(http_get(&address, "/metrics").contains(&format!("{prefix}_samples_solved_total 1\n")));
    }
}

#[test]
fn refuses_mistyped_log_level_and_keeps_logs_for_unknown_target() {
    let sandbox = Sandbox::new();
    sandbox.run(&["coordinator", "--log", "inof"]).assert_failure(2, "`inof` is not off, error");
    let mut coordinator = sandbox.spawn(&["coordinator", "--listen", "127.0.0.1:0", "--log", "inducat=debug"]);
    coordinator.wait_for_output("serving");
}

#[test]
fn keeps_secrets_of_credentials_out_of_git() {
    let sandbox = Sandbox::new();
    sandbox.run(&["credentials", "keys"]).assert_success();
    assert_eq!(sandbox.read_file("keys/.gitignore"), "/token\n/tls.key\n");
}
