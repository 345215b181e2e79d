//! Clusters of real processes on loopback. Most tests have a coordinator that does not solve, and one small campaign.

mod access;
mod campaigns;
mod faults;
mod proxy;
mod real_disks;
mod storage;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;

use serde_json::Value;

use self::proxy::StallingProxy;
use crate::sandbox::{Process, Sandbox, wait_until};

const SAMPLE_COUNT: u64 = 24;
const CAMPAIGN_ARGS: &[&str] = &["run", "--until", "db1", "--samples", "24"];
const LISTEN_PREFIX: &str = "The coordinator listens at ";

/// The DB1 export of the campaign without injected faults.
static BASELINE_EXPORT: LazyLock<String> = LazyLock::new(|| {
    let sandbox = Sandbox::new();
    sandbox.run(&[CAMPAIGN_ARGS, &["--threads", "1"]].concat()).assert_success();
    export_db1(&sandbox)
});

fn export_db1(sandbox: &Sandbox) -> String {
    sandbox.run(&["export", "db1", "db1.csv"]).assert_success();
    sandbox.read_file("db1.csv")
}

fn get_solved_count(sandbox: &Sandbox) -> u64 {
    sandbox.run_json(&["status"])["campaigns"][0]["db1"]["solved"].as_u64().unwrap_or(0)
}

/// Sends an unauthenticated GET request and returns the response body.
fn http_get(address: &str, path: &str) -> String {
    let (mut socket, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
    write!(socket, "GET {path} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n").unwrap();
    socket.read_to_string(&mut reply).unwrap();
    reply.split_once("\r\n\r\n").unwrap().1.to_owned()
}

struct Cluster {
    coordinator: Process,
    url: String,
    sandbox: Sandbox,
}

impl Cluster {
    /// Starts a coordinator with 600 s leases, which do not expire during a test.
    fn start() -> Self {
        Self::start_with_lease("600")
    }

    fn start_with_lease(lease_seconds: &str) -> Self {
        Self::start_coordinator(Sandbox::new(), "127.0.0.1:0", lease_seconds)
    }

    fn start_coordinator(sandbox: Sandbox, address: &str, lease_seconds: &str) -> Self {
        let arguments = ["coordinator", "--threads", "0", "--listen", address, "--lease-seconds", lease_seconds];
        let mut coordinator = sandbox.spawn(&arguments);
        Self { url: coordinator.wait_for_output(LISTEN_PREFIX), coordinator, sandbox }
    }

    /// Kills the coordinator, and starts another with the same data directory and port.
    fn restart_coordinator(self, while_stopped: impl FnOnce(&Sandbox)) -> Self {
        drop(self.coordinator);
        while_stopped(&self.sandbox);
        Self::start_coordinator(self.sandbox, self.url.trim_start_matches("http://"), "600")
    }

    /// Spawns `inducta run`, which submits the campaign and waits for it.
    fn spawn_run(&self) -> Process {
        self.sandbox.spawn(&[CAMPAIGN_ARGS, &["--coordinator", &self.url]].concat())
    }

    fn spawn_worker(&self) -> Process {
        self.sandbox.spawn(&["worker", "--coordinator", &self.url, "--threads", "1"])
    }

    /// Spawns a worker behind a proxy, and waits until it has returned a result and the proxy has stalled.
    /// The worker still holds leases then.
    fn spawn_stalled_worker(&self) -> (Process, StallingProxy) {
        let proxy = StallingProxy::start(&self.url);
        let worker = self.sandbox.spawn(&["worker", "--coordinator", &proxy.url, "--threads", "1"]);
        wait_until(|| (proxy.is_stalled() && get_solved_count(&self.sandbox) > 0).then_some(()));
        (worker, proxy)
    }

    fn get_status(&self) -> Value {
        self.sandbox.run_json(&["status"])
    }

    fn get_metric(&self, name: &str) -> u64 {
        let metrics = http_get(self.url.trim_start_matches("http://"), "/metrics");
        metrics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok()).expect(name)
    }

    #[track_caller]
    fn assert_export_matches_baseline(&self) {
        assert!(export_db1(&self.sandbox) == *BASELINE_EXPORT, "the DB1 export differs from the fault-free baseline");
    }
}
