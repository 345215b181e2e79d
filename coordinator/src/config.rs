//! The settings of a coordinator.

use std::net::SocketAddr;
use std::path::PathBuf;

use crate::scheduler::SchedulerPolicy;

#[derive(Clone)]
pub struct Config {
    pub data_directory: PathBuf,
    pub listen_address: SocketAddr,
    /// A directory with a certificate, its key and optionally the token. If set, the coordinator serves TLS.
    pub credentials: Option<PathBuf>,
    /// Overrides the token file in `credentials` or `data_directory`.
    pub token: Option<String>,
    /// Workers with a different solver version are rejected.
    pub solver_version: String,
    pub policy: SchedulerPolicy,
    /// True for a standalone server, which resumes interrupted campaigns. False if embedded in a command.
    pub is_standalone: bool,
}

/// The name of the report that `inducta run` writes into the data directory.
pub fn format_report_file_name(campaign_id: &str) -> String {
    format!("report-{campaign_id}.html")
}
