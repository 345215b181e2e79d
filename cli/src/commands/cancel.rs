//! `inducta cancel`.

use inducta_proto::campaigns_client::CampaignsClient;
use inducta_proto::{CampaignRequest, CampaignState, client};

use crate::app::App;
use crate::connection::{CampaignFlags, SolverRequirement};
use crate::error::{ExitStatus, Result};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    campaign_flags: CampaignFlags,
}

impl Args {
    pub async fn execute(&self, app: &App) -> Result<ExitStatus> {
        let channel = app.connect(&self.campaign_flags, SolverRequirement::NotNeeded).await?;
        let request = CampaignRequest { campaign: self.campaign_flags.campaign_selector() };
        let campaign = client!(CampaignsClient, channel).cancel(request).await?.into_inner();
        app.print(&campaign, || match campaign.state() {
            CampaignState::Cancelled => {
                format!("Campaign {} is cancelled. What it stored is kept, and `inducta run` resumes it.", campaign.id)
            }
            state => format!("Campaign {} is not running: it is {}.", campaign.id, state.name()),
        })?;
        Ok(ExitStatus::Success)
    }
}
