//! `inducta status`.

use inducta_proto::campaigns_client::CampaignsClient;
use inducta_proto::{Campaign, CampaignRequest, CampaignState, StatusReply, StatusRequest, Tally, client};

use crate::app::App;
use crate::connection::{CampaignFlags, SolverRequirement, has_no_campaigns};
use crate::error::{CliError, ExitStatus, Result};
use crate::progress;
use crate::tables::{format_table, join_paragraphs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    campaign_flags: CampaignFlags,
}

impl Args {
    pub async fn execute(&self, app: &App) -> Result<ExitStatus> {
        let status = self.fetch_status(app).await?;
        app.print(&status, || format_status(&status))?;
        Ok(ExitStatus::Success)
    }

    async fn fetch_status(&self, app: &App) -> Result<StatusReply> {
        let campaign = self.campaign_flags.campaign_selector();
        if campaign.is_empty() && has_no_campaigns(&app.resolve_settings(&self.campaign_flags)?) {
            return Ok(StatusReply::default());
        }
        let mut client =
            client!(CampaignsClient, app.connect(&self.campaign_flags, SolverRequirement::NotNeeded).await?);
        let mut status = client.status(StatusRequest {}).await?.into_inner();
        if !campaign.is_empty() {
            let first_update = client.watch(CampaignRequest { campaign }).await?.into_inner().message().await?;
            status.campaigns = vec![first_update.ok_or_else(|| CliError::runtime("the campaign stream was empty"))?];
        }
        Ok(status)
    }
}

fn format_status(StatusReply { campaigns, workers }: &StatusReply) -> String {
    let mut parts = Vec::new();
    if campaigns.is_empty() {
        parts.push("There is no campaign yet; `inducta run` starts one.".to_owned());
    } else {
        let build_row = |campaign: &Campaign| {
            let (db1, db2, state) = (
                format_sample_counts(campaign.db1),
                format_sample_counts(campaign.db2),
                campaign.state().name().to_owned(),
            );
            [campaign.id.clone(), campaign.name.clone(), campaign.seed.to_string(), state, db1, db2]
        };
        parts.push(format_table(["Campaign", "Study", "Seed", "State", "DB1", "DB2"], campaigns.iter().map(build_row)));
        parts.push(campaigns.iter().filter_map(describe_campaign_state).collect::<Vec<_>>().join("\n"));
    }
    if !workers.is_empty() {
        let rows = workers.iter().map(|worker| {
            [worker.name.clone(), worker.threads.to_string(), worker.leased.to_string(), worker.returned.to_string()]
        });
        parts.push(format_table(["Worker", "Threads", "Leased", "Returned"], rows));
    }
    join_paragraphs(parts)
}

fn format_sample_counts(counts: Option<Tally>) -> String {
    match counts {
        None => String::new(),
        Some(counts @ Tally { failed: 0, .. }) => format!("{} of {}", counts.stored_count(), counts.size),
        Some(counts) => format!("{} of {}, {} failed", counts.stored_count(), counts.size, counts.failed),
    }
}

/// Formats the current stage of a running campaign, or the error of a failed one.
fn describe_campaign_state(campaign: &Campaign) -> Option<String> {
    let description = match campaign.state() {
        CampaignState::Running => progress::describe_stage(campaign.stages.last()?, campaign.workers),
        _ => campaign.error.clone()?,
    };
    Some(format!("{}  {description}", campaign.id))
}
