//! `inducta coordinator`.

use std::net::SocketAddr;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use inducta_coordinator::{Address, StartError};
use serde::Serialize;
use tracing::info;

use crate::app::App;
use crate::connection::CONNECT_TIMEOUT;
use crate::embedded_cluster::EmbeddedCluster;
use crate::error::{CliError, ExitStatus, Result};
use crate::service::{install_shutdown_handler, resolve_socket_address, serve_probes};
use crate::settings::Settings;

#[derive(clap::Args, Serialize)]
pub struct Args {
    /// The directory that holds the campaigns [default: ./inducta-data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Listen address; port 0 picks a free port. Non-loopback needs --credentials [default: 127.0.0.1:7420]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Threads of the built-in worker; 0 leaves all solving to other workers [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Serve TLS with this directory, which `inducta credentials` creates
    #[arg(long, value_name = "DIR")]
    credentials: Option<PathBuf>,
    /// Also serve health and metrics here, in plain text
    #[arg(long, value_name = "ADDR")]
    probes: Option<String>,
    /// Heartbeat timeout, after which a worker's samples are reassigned [default: 10]
    #[arg(long, value_name = "SECONDS")]
    lease_seconds: Option<f64>,
    /// How many crashes, malformed results or timeouts a sample may cause [default: 3]
    #[arg(long, value_name = "N")]
    tries: Option<NonZero<u32>>,
    /// Timeout for one solve of the built-in worker [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    deadline_seconds: Option<f64>,
}

impl Args {
    pub async fn execute(&self, app: &App) -> Result<ExitStatus> {
        let (settings, shutdown) = (app.resolve_settings(self)?, install_shutdown_handler()?);
        raise_open_file_limit();
        let listen_address = resolve_socket_address(&settings.listen).await?;
        let cluster = start_with_retry(&settings, listen_address).await?;
        let wildcard_note = if listen_address.ip().is_unspecified() {
            "\nIt listens at this machine's other addresses too"
        } else {
            ""
        };
        let url = &cluster.coordinator.connection_config().url;
        let serve = async {
            serve_probes(&settings, cluster.coordinator.metrics()).await?;
            info!(url, data = %settings.data.display(), "serving");
            app.print(&serde_json::json!({ "url": url }), || {
                format!("The coordinator listens at {url}\nIts dashboard is at {url}{wildcard_note}")
            })?;
            let store_error = shutdown.run_until_cancelled(cluster.coordinator.wait_for_store_loss()).await;
            store_error.map_or(Ok(ExitStatus::Success), |error| Err(CliError::runtime(error)))
        };
        let result = serve.await;
        cluster.stop().await;
        info!("stopped");
        result
    }
}

/// Retries for up to `CONNECT_TIMEOUT`, since a command such as `status` may briefly lock the data directory.
async fn start_with_retry(settings: &Settings, listen_address: SocketAddr) -> Result<EmbeddedCluster> {
    let started_at = Instant::now();
    let should_retry = || {
        started_at.elapsed() < CONNECT_TIMEOUT
            && !Address::find_live(&settings.data).is_some_and(|address| address.is_standalone)
    };
    loop {
        match EmbeddedCluster::start_persistent(settings, listen_address).await {
            Err(StartError::InUse(_)) if should_retry() => tokio::time::sleep(Duration::from_millis(50)).await,
            result => return Ok(result?),
        }
    }
}

/// The usual soft limit of 1,024 open files would cap the number of workers.
fn raise_open_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    }
}
