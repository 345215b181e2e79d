//! `inducta control`.

use inducta_proto::{ControlRequest, to_named_values};

use crate::app::App;
use crate::connection::{CampaignFlags, SolverRequirement};
use crate::error::{ExitStatus, Result};
use crate::query_client::{QueryClient, run_with_spinner, select_exit_status};

#[derive(clap::Args)]
pub struct Args {
    /// A temperature in °C, or a CSV file of positions and temperatures
    #[arg(long, value_name = "T|FILE", allow_negative_numbers = true)]
    target: String,
    /// An as-built value that overrides the refined design's, or a fixed value of a control variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = crate::assignment::parse_assignment)]
    fix: Vec<(String, f64)>,
    /// Solve the answer, instead of estimating its profile
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    campaign_flags: CampaignFlags,
}

impl Args {
    pub async fn execute(&self, app: &App) -> Result<ExitStatus> {
        let solver_requirement =
            if self.verify || !self.fix.is_empty() { SolverRequirement::Needed } else { SolverRequirement::NotNeeded };
        let mut client = QueryClient::connect(app, &self.campaign_flags, solver_requirement).await?;
        let request = ControlRequest {
            campaign: client.campaign_id.clone(),
            target: Some(client.parse_target(&self.target)?),
            fixed: to_named_values(self.fix.clone()),
            verify: self.verify,
        };
        let answer =
            run_with_spinner("Finding the settings", client.grpc_client.control(request)).await?.into_inner().into();
        client.print_answer(app, &answer)?;
        Ok(select_exit_status(&answer))
    }
}
