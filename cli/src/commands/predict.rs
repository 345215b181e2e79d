//! `inducta predict`.

use inducta_proto::{NearestRequest, PredictRequest, to_named_values};

use crate::app::App;
use crate::connection::{CampaignFlags, SolverRequirement};
use crate::error::{ExitStatus, Result};
use crate::query_client::QueryClient;

#[derive(clap::Args)]
pub struct Args {
    /// Give a variable a value inside its range [default: its initial value]
    #[arg(long, value_name = "NAME=VALUE", value_parser = crate::assignment::parse_assignment)]
    set: Vec<(String, f64)>,
    /// Vary the variables that are not set, to find the attainable profile nearest to this target
    #[arg(long, value_name = "T|FILE", allow_negative_numbers = true)]
    target: Option<String>,
    #[command(flatten)]
    campaign_flags: CampaignFlags,
}

impl Args {
    pub async fn execute(&self, app: &App) -> Result<ExitStatus> {
        let mut client = QueryClient::connect(app, &self.campaign_flags, SolverRequirement::NotNeeded).await?;
        let (campaign, values) = (client.campaign_id.clone(), to_named_values(self.set.clone()));
        let reply = match self.target.as_deref().map(|text| client.parse_target(text)).transpose()? {
            None => client.grpc_client.predict(PredictRequest { campaign, variables: values }).await?,
            target => client.grpc_client.nearest(NearestRequest { campaign, target, fixed: values }).await?,
        };
        client.print_answer(app, &reply.into_inner().into())?;
        Ok(ExitStatus::Success)
    }
}
