//! The client shared by `design`, `control` and `predict`: campaign lookup, target parsing and answer output.

use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};
use inducta_common::{Answer, TargetCurve};
use inducta_proto::client_channel::ClientChannel;
use inducta_proto::queries_client::QueriesClient;
use inducta_proto::{CampaignRequest, Target, client};
use inducta_study::{Study, load_target};

use crate::answers;
use crate::app::App;
use crate::connection::{CampaignFlags, SolverRequirement};
use crate::error::{CliError, ExitStatus, Result};

pub struct QueryClient {
    pub grpc_client: QueriesClient<ClientChannel>,
    /// Resolved once, because another campaign may become the latest between requests.
    pub campaign_id: String,
    pub study: Study,
}

impl QueryClient {
    pub async fn connect(app: &App, flags: &CampaignFlags, solver_requirement: SolverRequirement) -> Result<Self> {
        let mut grpc_client = client!(QueriesClient, app.connect(flags, solver_requirement).await?);
        let reply = grpc_client.get_study(CampaignRequest { campaign: flags.campaign_selector() }).await?.into_inner();
        Ok(Self { grpc_client, campaign_id: reply.campaign, study: reply.study.unwrap_or_default().parse()? })
    }

    /// Parses the value of `--target` as a temperature in °C, or else as the path of a CSV file.
    pub fn parse_target(&self, text: &str) -> Result<Target> {
        let curve = match text.trim().parse() {
            Ok(temperature_c) => TargetCurve::uniform(temperature_c),
            Err(_) if !Path::new(text).exists() => {
                return Err(CliError::input(format!("the target `{text}` is neither a number of °C nor a file")));
            }
            Err(_) => load_target(&self.study, Path::new(text))?,
        };
        // Resample at the profile points here, because the file's rows may exceed the request size limit.
        Ok(TargetCurve { position: Vec::new(), values: self.study.build_target(&curve)?.temperature_c }.into())
    }

    pub fn print_answer(&self, app: &App, answer: &Answer) -> Result<()> {
        let mut json = serde_json::json!(answer);
        // An estimate has no power balance. Omit the key, so that its zeros are not taken for results.
        if answer.estimated
            && let Some(fields) = json.as_object_mut()
        {
            fields.shift_remove("balance");
        }
        app.print(&json, || answers::format_answer(&self.study, answer))
    }
}

/// Awaits `future`, and shows a spinner with `message` if stderr is a terminal.
pub async fn run_with_spinner<T>(message: &'static str, future: impl Future<Output = T>) -> T {
    let spinner = ProgressBar::new_spinner().with_message(message).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    future.await
}

pub fn select_exit_status(answer: &Answer) -> ExitStatus {
    if answer.within_tolerance { ExitStatus::Success } else { ExitStatus::OutOfTolerance }
}
