//! `inducta delete`.

use std::io::{IsTerminal, Write, stderr, stdin};

use indicatif::DecimalBytes;
use inducta_proto::campaigns_client::CampaignsClient;
use inducta_proto::{Campaign, DeleteRequest, client};

use crate::app::App;
use crate::connection::{CoordinatorFlags, SolverRequirement};
use crate::error::{CliError, ExitStatus, Result};

#[derive(clap::Args)]
pub struct Args {
    /// A campaign's id, an id prefix, or its study's name. It must match only one
    campaign: String,
    /// Do not ask on a terminal
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    coordinator_flags: CoordinatorFlags,
}

impl Args {
    pub async fn execute(&self, app: &App) -> Result<ExitStatus> {
        let mut client =
            client!(CampaignsClient, app.connect(&self.coordinator_flags, SolverRequirement::NotNeeded).await?);
        let request = DeleteRequest { campaign: self.campaign.clone(), dry_run: true };
        let campaign = client.delete(request).await?.into_inner().campaign.unwrap_or_default();
        if !self.yes && stdin().is_terminal() && !ask_for_confirmation(&campaign)? {
            return Err(CliError::runtime("nothing was deleted"));
        }
        let reply = client.delete(DeleteRequest { campaign: campaign.id.clone(), dry_run: false }).await?.into_inner();
        app.print(&reply, || {
            format!("Deleted campaign {}, and freed {}.", campaign.id, DecimalBytes(reply.freed_bytes))
        })?;
        Ok(ExitStatus::Success)
    }
}

fn ask_for_confirmation(campaign: &Campaign) -> Result<bool> {
    let (Campaign { id, name, db1, .. }, state) = (campaign, campaign.state().name());
    let sample_count = db1.unwrap_or_default().stored_count();
    write!(stderr(), "Delete campaign {id} ({name}, {state}, {sample_count} samples in DB1) permanently? [y/N] ")?;
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
