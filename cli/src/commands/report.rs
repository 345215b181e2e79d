//! `inducta report`.

use std::path::{Path, PathBuf};

use inducta_proto::client_channel::ClientChannel;
use inducta_proto::reports_client::ReportsClient;
use inducta_proto::{CampaignRequest, client};

use crate::app::App;
use crate::connection::{CampaignFlags, SolverRequirement};
use crate::error::{ExitStatus, Result};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The page to write
    #[arg(value_name = "FILE.html")]
    file: PathBuf,
    #[command(flatten)]
    campaign_flags: CampaignFlags,
}

impl Args {
    pub async fn execute(&self, app: &App) -> Result<ExitStatus> {
        output::check_extension(&self.file, "html")?;
        let channel = app.connect(&self.campaign_flags, SolverRequirement::NotNeeded).await?;
        let campaign = write_report(&channel, self.campaign_flags.campaign_selector(), &self.file).await?;
        let json = serde_json::json!({ "campaign": campaign, "report": self.file.to_string_lossy() });
        app.print(&json, || format!("Report of campaign {campaign}: {}", self.file.display()))?;
        Ok(ExitStatus::Success)
    }
}

/// Fetches the report of `campaign` and writes it to `file`. Returns the resolved campaign id.
pub async fn write_report(channel: &ClientChannel, campaign: String, file: &Path) -> Result<String> {
    let page = client!(ReportsClient, channel).get_report(CampaignRequest { campaign }).await?.into_inner();
    output::write(file, page.html)?;
    Ok(page.campaign)
}
