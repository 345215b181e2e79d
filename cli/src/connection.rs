//! Coordinator discovery, with an embedded coordinator as the fallback.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use inducta_coordinator::{Address, STORE_FILE, StartError};
use inducta_proto::client_channel::{self, ClientChannel, ConnectionConfig};
use serde::Serialize;

use crate::embedded_cluster::EmbeddedCluster;
use crate::error::{CliError, Result};
use crate::settings::Settings;

/// How long a command waits for a coordinator that may be starting or stopping.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args, Serialize)]
pub struct CoordinatorFlags {
    /// The coordinator to use
    #[arg(long, value_name = "URL")]
    coordinator: Option<String>,
    /// The directory that holds the campaigns and the token [default: ./inducta-data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// A directory with the coordinator's token and, for https, its ca.crt
    #[arg(long, value_name = "DIR")]
    credentials: Option<PathBuf>,
}

#[derive(clap::Args, Serialize)]
pub struct CampaignFlags {
    /// A campaign's id, an id prefix, or its study's name [default: the latest; `status` shows all]
    #[arg(long, value_name = "ID")]
    campaign: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    coordinator_flags: CoordinatorFlags,
    /// Threads to solve and train on, where no coordinator is running [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

impl CampaignFlags {
    /// The value of a request's `campaign` field. An empty string selects the latest campaign.
    pub fn campaign_selector(&self) -> String {
        self.campaign.clone().unwrap_or_default()
    }
}

/// Whether a command needs solver threads if it has to start an embedded coordinator.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SolverRequirement {
    NotNeeded,
    Needed,
    /// The command solves and also starts a campaign, so it may create the data directory.
    NewCampaign,
}

/// The kind of coordinator that a command last connected to.
#[derive(Default)]
pub enum Connection {
    #[default]
    None,
    Embedded(Box<EmbeddedCluster>),
    /// Embedded in another command, and stops when that command exits.
    Shared,
    /// Started by `inducta coordinator`. It is expected to restart if it stops, so its data directory is not locked.
    Persistent,
}

impl Connection {
    pub async fn open(&mut self, settings: &Settings, solver_requirement: SolverRequirement) -> Result<ClientChannel> {
        let (started_at, mut retry_delays) = (Instant::now(), client_channel::create_backoff());
        loop {
            match self.try_open(settings, solver_requirement).await {
                Err(CliError::Unavailable(_)) if started_at.elapsed() < CONNECT_TIMEOUT => {}
                result => return result,
            }
            tokio::time::sleep(retry_delays.next().unwrap_or_default()).await;
        }
    }

    pub async fn close(self) {
        if let Self::Embedded(cluster) = self {
            cluster.stop().await;
        }
    }

    async fn try_open(&mut self, settings: &Settings, solver_requirement: SolverRequirement) -> Result<ClientChannel> {
        if let Self::Embedded(cluster) = self {
            return Ok(cluster.coordinator.connection_config().connect().await?);
        }
        if let Some(url) = &settings.coordinator {
            let channel = build_connection_config(url, settings).connect().await?;
            *self = Self::Persistent;
            return Ok(channel);
        }
        let (data_directory, awaits_restart) = (&settings.data, matches!(self, Self::Persistent));
        if let Some(address) =
            Address::find_live(data_directory).filter(|address| address.is_standalone || !awaits_restart)
        {
            let channel = address.to_connection_config(data_directory, settings.token.clone()).connect().await?;
            *self = if address.is_standalone { Self::Persistent } else { Self::Shared };
            return Ok(channel);
        }
        if awaits_restart {
            return Err(CliError::Unavailable(format!("the coordinator of {} has stopped", data_directory.display())));
        }
        let cluster = start_embedded_cluster(settings, solver_requirement).await?;
        let connection_config = cluster.coordinator.connection_config().clone();
        *self = Self::Embedded(Box::new(cluster));
        Ok(connection_config.connect().await?)
    }
}

async fn start_embedded_cluster(settings: &Settings, solver_requirement: SolverRequirement) -> Result<EmbeddedCluster> {
    if solver_requirement != SolverRequirement::NewCampaign && has_no_campaigns(settings) {
        let data_directory = settings.data.display();
        return Err(CliError::input(format!("{data_directory} holds no campaign; `inducta run` starts one")));
    }
    if solver_requirement != SolverRequirement::NotNeeded && settings.threads == 0 {
        return Err(CliError::input("no coordinator is running, so this command must solve: --threads cannot be 0"));
    }
    EmbeddedCluster::start_transient(
        settings,
        if solver_requirement == SolverRequirement::NotNeeded { 0 } else { settings.threads },
    )
    .await
    .map_err(|error| match error {
        StartError::InUse(_) => CliError::Unavailable(format!("{error}, and it does not respond")),
        _ => error.into(),
    })
}

/// Whether `settings` has no coordinator URL and its data directory has no store file.
pub fn has_no_campaigns(settings: &Settings) -> bool {
    settings.coordinator.is_none() && !settings.data.join(STORE_FILE).exists()
}

/// Builds the configuration for `url`. The data directory's token is used only if `url` is a loopback address.
pub fn build_connection_config(url: &str, settings: &Settings) -> ConnectionConfig {
    let (token, credentials_directory) = (settings.token.clone(), settings.credentials.clone());
    let mut connection_config =
        ConnectionConfig { url: url.to_owned(), token, credentials_directory, server_name: None };
    if connection_config.is_loopback() {
        connection_config.credentials_directory.get_or_insert_with(|| settings.data.clone());
    }
    connection_config
}
