//! `inducta design`.

use inducta_common::outcome::Design;
use inducta_proto::{DesignRequest, to_named_values};

use crate::answers;
use crate::app::App;
use crate::connection::{CampaignFlags, SolverRequirement};
use crate::error::{ExitStatus, Result};
use crate::query_client::{QueryClient, run_with_spinner, select_exit_status};

#[derive(clap::Args)]
pub struct Args {
    /// A temperature in °C, or a CSV file of positions and temperatures
    #[arg(long, value_name = "T|FILE", allow_negative_numbers = true)]
    target: String,
    /// Fix a variable at a value inside its range
    #[arg(long, value_name = "NAME=VALUE", value_parser = crate::assignment::parse_assignment)]
    fix: Vec<(String, f64)>,
    /// How to find the design
    #[arg(long, default_value = "refined")]
    method: Method,
    #[command(flatten)]
    campaign_flags: CampaignFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    /// The cascade's answer, improved on real solves
    Refined,
    /// The networks' own outputs, clamped to the ranges
    Cascade,
    /// The study's initial design, improved on real solves without any network
    Direct,
}

impl Args {
    pub async fn execute(&self, app: &App) -> Result<ExitStatus> {
        let mut client = QueryClient::connect(app, &self.campaign_flags, SolverRequirement::Needed).await?;
        let method = match self.method {
            Method::Refined => inducta_proto::Method::Refined,
            Method::Cascade => inducta_proto::Method::Cascade,
            Method::Direct => inducta_proto::Method::Direct,
        };
        let request = DesignRequest {
            campaign: client.campaign_id.clone(),
            target: Some(client.parse_target(&self.target)?),
            fixed: to_named_values(self.fix.clone()),
            method: method.into(),
        };
        let design =
            Design::from(run_with_spinner("Designing", client.grpc_client.design(request)).await?.into_inner());
        app.print(&design, || answers::format_design(&client.study, &design))?;
        Ok(select_exit_status(&design.answer))
    }
}
