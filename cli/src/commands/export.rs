//! `inducta export`.

use std::path::PathBuf;

use inducta_proto::campaigns_client::CampaignsClient;
use inducta_proto::exports_client::ExportsClient;
use inducta_proto::{CampaignRequest, ExportRequest, client};
use serde_json::json;

use crate::app::App;
use crate::connection::{CampaignFlags, SolverRequirement};
use crate::error::{CliError, ExitStatus, Result, print_stderr};
use crate::output::AtomicFile;
use crate::service::install_shutdown_handler;

#[derive(clap::Args)]
pub struct Args {
    /// What to export
    #[arg(value_parser = ["db1", "db2", "networks"], ignore_case = true)]
    content: String,
    /// A database goes to .csv or .parquet, and the networks to .safetensors
    file: PathBuf,
    #[command(flatten)]
    campaign_flags: CampaignFlags,
}

impl Args {
    pub async fn execute(&self, app: &App) -> Result<ExitStatus> {
        let result = install_shutdown_handler()?.run_until_cancelled(self.export_to_file(app)).await;
        result.ok_or_else(|| CliError::runtime("interrupted; nothing was written"))?
    }

    async fn export_to_file(&self, app: &App) -> Result<ExitStatus> {
        let content = self.content.to_lowercase();
        let extension = self.file.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let channel = app.connect(&self.campaign_flags, SolverRequirement::NotNeeded).await?;
        let request = CampaignRequest { campaign: self.campaign_flags.campaign_selector() };
        let campaign = client!(CampaignsClient, &channel).watch(request).await?.into_inner().message().await?;
        let campaign = campaign.ok_or_else(|| CliError::runtime("the campaign stream was empty"))?;
        let request = ExportRequest { campaign: campaign.id.clone(), file_name: format!("{content}.{extension}") };
        let mut chunks = client!(ExportsClient, &channel).export(request).await?.into_inner();
        let (mut output, mut byte_count) = (AtomicFile::create(&self.file)?, 0);
        while let Some(chunk) = chunks.message().await? {
            output.write(&chunk.content)?;
            byte_count += chunk.content.len();
        }
        output.commit()?;
        let sample_counts =
            [("db1", campaign.db1), ("db2", campaign.db2)].into_iter().find(|(name, _)| *name == content);
        if let Some(sample_counts) = sample_counts
            .and_then(|(_, sample_counts)| sample_counts)
            .filter(|sample_counts| !sample_counts.is_complete())
        {
            print_stderr(format!(
                "warning: {content} is not complete: {} of {} samples were stored",
                sample_counts.stored_count(),
                sample_counts.size
            ));
        }
        let (id, file) = (&campaign.id, self.file.display().to_string());
        let result = json!({ "campaign": id, "file": file, "bytes": byte_count });
        app.print(&result, || format!("Wrote {content} of campaign {id} to {file}"))?;
        Ok(ExitStatus::Success)
    }
}
