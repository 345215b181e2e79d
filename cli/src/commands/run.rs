//! `inducta run`.

use std::path::PathBuf;
use std::sync::Arc;

use inducta_common::outcome::SampleCounts;
use inducta_coordinator::credentials::create_private_directory;
use inducta_coordinator::{Address, format_report_file_name};
use inducta_engine::{CheckReport, check_study};
use inducta_proto::campaigns_client::CampaignsClient;
use inducta_proto::client_channel::ClientChannel;
use inducta_proto::{
    ArtifactRequest, Campaign, CampaignRequest, CampaignState, ReadSamplesRequest, SubmitRequest, client, sample,
};
use inducta_study::{Study, examples, load_study};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tonic::Code;

use super::check::describe_invalid_samples;
use crate::answers;
use crate::app::App;
use crate::connection::{CoordinatorFlags, SolverRequirement};
use crate::error::{CliError, ExitStatus, Result, print_stderr};
use crate::output;
use crate::progress::ProgressReporter;
use crate::service::install_shutdown_handler;

const MAX_FAILURES_SHOWN: usize = 3;

type Client = CampaignsClient<ClientChannel>;

#[derive(clap::Args, Serialize)]
pub struct Args {
    /// The study file [default: the bundled susceptor]
    #[serde(skip)]
    study: Option<PathBuf>,
    /// Give a parameter another value
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = crate::assignment::parse_assignment)]
    #[serde(skip)]
    parameters: Vec<(String, f64)>,
    /// The size of DB1 [default: the study's]
    #[arg(long, value_name = "N")]
    samples: Option<u32>,
    /// The seed of all sampling and training [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop after this stage
    #[arg(long, value_name = "STAGE")]
    until: Option<StopStage>,
    /// Threads to solve and train on, where no coordinator is running [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Where to write the report [default: report-ID.html in the data directory]
    #[arg(long, value_name = "FILE.html", conflicts_with_all = ["until", "detach"])]
    #[serde(skip)]
    report: Option<PathBuf>,
    /// Submit the campaign to a running coordinator, and do not wait for it
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    #[serde(flatten)]
    coordinator_flags: CoordinatorFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, Serialize)]
enum StopStage {
    Db1,
}

impl Args {
    pub async fn execute(&self, app: &App) -> Result<ExitStatus> {
        self.report.iter().try_for_each(|path| output::check_extension(path, "html"))?;
        let request = self.build_request()?;
        if self.detach {
            return self.submit_detached(app, request).await;
        }
        if install_shutdown_handler()?
            .run_until_cancelled(self.run_campaign_with_retry(app, &request))
            .await
            .transpose()?
            .is_some()
        {
            return Ok(ExitStatus::Success);
        }
        Err(CliError::runtime(if app.is_hosting().await {
            "interrupted. What was stored is kept, and the same command resumes the campaign"
        } else {
            "interrupted. The campaign continues on its coordinator; `inducta cancel` stops it"
        }))
    }

    fn build_request(&self) -> Result<SubmitRequest> {
        let study = self.study.as_deref().map_or_else(|| Ok(examples::SUSCEPTOR.parse_study()), load_study)?;
        let study = Arc::new(study.with_parameters(&self.parameters)?);
        let CheckReport { ranges, warnings, .. } = check_study(&study)?;
        ranges.require_valid_sample(&study)?;
        warnings.iter().for_each(|warning| print_stderr(format!("warning: {warning}")));
        if ranges.invalid_count > 0 {
            print_stderr(format!("{} Such samples are stored as failed.", describe_invalid_samples(&ranges)));
        }
        let (samples, seed, until_db1) = (self.samples, self.seed, self.until == Some(StopStage::Db1));
        Ok(SubmitRequest { study: Some((&*study).into()), samples, seed, until_db1, parameters: Vec::new() })
    }

    async fn submit_detached(&self, app: &App, request: SubmitRequest) -> Result<ExitStatus> {
        let settings = app.resolve_settings(self)?;
        if settings.coordinator.is_none()
            && !Address::find_live(&settings.data).is_some_and(|address| address.is_standalone)
        {
            return Err(CliError::input("--detach needs a running `inducta coordinator`, and none was found"));
        }
        let mut client = client!(CampaignsClient, app.connect(self, SolverRequirement::NewCampaign).await?);
        let campaign = client.submit(request).await?.into_inner();
        let (id, state) = (&campaign.id, campaign.state().name());
        app.print(&campaign, || format!("Campaign {id} is {state}. The same command without --detach waits for it."))?;
        Ok(ExitStatus::Success)
    }

    /// Runs the campaign to completion, reconnecting whenever an external coordinator becomes unavailable.
    async fn run_campaign_with_retry(&self, app: &App, request: &SubmitRequest) -> Result<()> {
        let (mut id, mut channel) = (None, app.connect(self, SolverRequirement::NewCampaign).await?);
        loop {
            match self.run_campaign(app, &channel, request, &mut id).await {
                Err(CliError::Unavailable(cause)) if !app.is_hosting().await => {
                    print_stderr(format!("Lost the coordinator ({cause}); waiting for it to return"));
                }
                result => return result,
            }
            channel = loop {
                // Delay each attempt, since a coordinator that is shutting down may still accept connections.
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                match app.connect(self, SolverRequirement::NewCampaign).await {
                    Err(CliError::Unavailable(_)) => {}
                    connect_result => break connect_result?,
                }
            };
        }
    }

    async fn run_campaign(
        &self,
        app: &App,
        channel: &ClientChannel,
        request: &SubmitRequest,
        id: &mut Option<String>,
    ) -> Result<()> {
        let mut client = client!(CampaignsClient, channel);
        // Watch a known `id` first: resubmitting would undo a cancellation made while disconnected.
        let campaign = match id {
            Some(id) => watch_campaign(&mut client, id, request.until_db1).await?,
            None => None,
        };
        let campaign = match campaign {
            Some(campaign) => campaign,
            None => {
                let campaign = client.submit(request.clone()).await?.into_inner();
                print_stderr(format_campaign_header(&campaign));
                let settings = app.resolve_settings(self)?;
                if let Some(url) = settings.coordinator.or_else(|| Some(Address::find_live(&settings.data)?.url)) {
                    print_stderr(format!("Dashboard: {url}"));
                }
                let final_state = watch_campaign(&mut client, id.insert(campaign.id), request.until_db1).await?;
                final_state.ok_or_else(|| CliError::Unavailable("the campaign is missing or not running".into()))?
            }
        };
        print_failed_samples(&mut client, &campaign).await?;
        match campaign.state() {
            CampaignState::Failed => Err(CliError::runtime(campaign.error())),
            CampaignState::Cancelled => Err(CliError::runtime(format!("campaign {} was cancelled", campaign.id))),
            _ if request.until_db1 => print_db1(app, &mut client, &campaign).await,
            _ => {
                // A lost connection retries this function, so print nothing until all data has been received.
                let report = match self.write_report(app, channel, &campaign.id).await {
                    connection_error @ Err(CliError::Unavailable(_)) => return connection_error.map(drop),
                    report => report,
                };
                print_outcome(app, &mut client, &campaign, &request.study.clone().unwrap_or_default().parse()?).await?;
                let line = format!("\nReport: {}", report?.display());
                if app.json {
                    print_stderr(line.trim_start());
                    return Ok(());
                }
                app.print(&(), || line)
            }
        }
    }

    async fn write_report(&self, app: &App, channel: &ClientChannel, id: &str) -> Result<PathBuf> {
        let path = match &self.report {
            Some(path) => path.clone(),
            None => {
                let data_directory = app.resolve_settings(self)?.data;
                create_private_directory(&data_directory).map_err(|error| {
                    CliError::runtime(format!(
                        "cannot create directory {} for the report: {error}",
                        data_directory.display()
                    ))
                })?;
                data_directory.join(format_report_file_name(id))
            }
        };
        super::report::write_report(channel, id.to_owned(), &path).await.and(Ok(path))
    }
}

fn format_campaign_header(campaign: &Campaign) -> String {
    let (Campaign { id, name, seed, .. }, db1) = (campaign, campaign.db1.unwrap_or_default());
    let stored_text =
        if db1.stored_count() > 0 { format!(", of which {} are stored", db1.stored_count()) } else { String::new() };
    format!("Campaign {id}: {name}, seed {seed}, {} samples{stored_text}", db1.size)
}

/// Shows progress until campaign `id` ends or reaches the requested stage. Returns `None` if it must be submitted.
async fn watch_campaign(client: &mut Client, id: &str, until_db1: bool) -> Result<Option<Campaign>> {
    let mut updates = match client.watch(CampaignRequest { campaign: id.to_owned() }).await {
        Err(status) if status.code() == Code::NotFound => return Ok(None),
        updates => updates?.into_inner(),
    };
    let mut progress = ProgressReporter::new();
    while let Some(campaign) = updates.message().await? {
        progress.update(&campaign);
        // Another client may have submitted the same campaign without `until_db1`.
        let is_past_requested_stage =
            until_db1 && !campaign.until_db1 && campaign.db1.is_some_and(|db1| db1.is_complete());
        match campaign.state() {
            CampaignState::Running
                if !(is_past_requested_stage && fetch_artifact::<SampleCounts>(client, id, "db1").await.is_ok()) => {}
            CampaignState::Interrupted => return Ok(None),
            CampaignState::Sampled if !until_db1 => return Ok(None),
            _ => return Ok(Some(campaign)),
        }
    }
    Err(CliError::Unavailable("the progress stream ended".into()))
}

async fn print_failed_samples(client: &mut Client, campaign: &Campaign) -> Result<()> {
    for (database, counts) in [("db1", campaign.db1), ("db2", campaign.db2)] {
        let Some(failed_count) = counts.map(|counts| counts.failed).filter(|&failed_count| failed_count > 0) else {
            continue;
        };
        let request =
            ReadSamplesRequest { campaign: campaign.id.clone(), database: database.into(), only_failed: true };
        let first_batch = client.read_samples(request).await?.into_inner().message().await?.unwrap_or_default();
        print_stderr(format!(
            "Failed samples in {}: {failed_count}. `inducta export` gives every reason.",
            database.to_uppercase()
        ));
        for sample in first_batch.samples.iter().take(MAX_FAILURES_SHOWN) {
            if let Some(sample::Result::Failure(reason)) = &sample.result {
                print_stderr(format!("  sample {}: {reason}", sample.index));
            }
        }
    }
    Ok(())
}

async fn fetch_artifact<T: DeserializeOwned>(client: &mut Client, campaign: &str, name: &str) -> Result<T> {
    let request = ArtifactRequest { campaign: campaign.into(), name: name.into() };
    let content = client.get_artifact(request).await?.into_inner().content;
    serde_json::from_slice(&content).map_err(|error| CliError::runtime(format!("cannot parse `{name}`: {error}")))
}

async fn print_db1(app: &App, client: &mut Client, campaign: &Campaign) -> Result<()> {
    let db1 = fetch_artifact(client, &campaign.id, "db1").await?;
    app.print(&json!({ "db1": db1 }), || answers::format_sample_counts("DB1", &db1))
}

async fn print_outcome(app: &App, client: &mut Client, campaign: &Campaign, study: &Study) -> Result<()> {
    let outcome = fetch_artifact(client, &campaign.id, "outcome").await?;
    app.print(&outcome, || answers::format_outcome(study, &outcome))
}
