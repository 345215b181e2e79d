//! `inducta worker`.

use std::time::Duration;

use inducta_coordinator::Address;
use inducta_proto::client_channel::ConnectionConfig;
use serde::Serialize;

use crate::app::App;
use crate::connection::{CoordinatorFlags, build_connection_config};
use crate::embedded_cluster;
use crate::error::{CliError, ExitStatus, Result};
use crate::service::{install_shutdown_handler, serve_probes};
use crate::settings::{DEFAULT_ADDRESS, Settings};

#[derive(clap::Args, Serialize)]
pub struct Args {
    #[command(flatten)]
    #[serde(flatten)]
    coordinator_flags: CoordinatorFlags,
    /// How many samples to solve at once [default: all cores, within a container's CPU limit]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Timeout for one solve; when it expires, the sample goes to another worker [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    deadline_seconds: Option<f64>,
    /// Serve health and metrics here, in plain text
    #[arg(long, value_name = "ADDR")]
    probes: Option<String>,
}

impl Args {
    pub async fn execute(&self, app: &App) -> Result<ExitStatus> {
        let (settings, shutdown) = (app.resolve_settings(self)?, install_shutdown_handler()?);
        if settings.threads == 0 {
            return Err(CliError::input("--threads is 0, but a worker needs at least one thread"));
        }
        let mut worker = embedded_cluster::build_worker(&settings, resolve_connection_config(&settings));
        serve_probes(&settings, worker.metrics.build_registry().into()).await?;
        while !shutdown.is_cancelled() {
            let worker_shutdown = shutdown.child_token();
            let watch_address = async {
                wait_for_address_change(&settings, &worker.coordinator).await;
                worker_shutdown.cancel();
                std::future::pending().await
            };
            let result = tokio::select! {
                result = worker.run(&worker_shutdown) => result,
                never = watch_address => never,
            };
            match result {
                Ok(()) => worker.coordinator = resolve_connection_config(&settings),
                Err(inducta_worker::Error::Rejected(status)) => return Err(status.into()),
                Err(error) => return Err(CliError::runtime(error)),
            }
        }
        Ok(ExitStatus::Success)
    }
}

fn resolve_connection_config(settings: &Settings) -> ConnectionConfig {
    match (&settings.coordinator, Address::find_live(&settings.data)) {
        (Some(url), _) => build_connection_config(url, settings),
        (None, Some(address)) => address.to_connection_config(&settings.data, settings.token.clone()),
        (None, None) => build_connection_config(&format!("http://{DEFAULT_ADDRESS}"), settings),
    }
}

/// Polls the data directory until its coordinator's URL differs from `current_config.url`.
/// Never returns if `settings.coordinator` is set.
async fn wait_for_address_change(settings: &Settings, current_config: &ConnectionConfig) {
    while settings.coordinator.is_some()
        || Address::find_live(&settings.data).is_none_or(|address| address.url == current_config.url)
    {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
