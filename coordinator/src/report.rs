//! Renders a campaign's report from its stored data.

use std::sync::Arc;

use inducta_campaign::{Context, ReportData};
use inducta_views::Report;

use crate::campaigns::Campaign;
use crate::core_handle::Core;
use crate::error::Result;
use crate::limits::RequestClass;
use crate::status::{CampaignState, CampaignStatus};

/// Returns the page as HTML.
pub async fn render_report(core: &Core, campaign: Arc<Campaign>) -> Result<String> {
    let (id, status) = (campaign.id.clone(), campaign.status.borrow().clone());
    let render = move |context: &Context| {
        let data = ReportData::load(context)?;
        let report = Report {
            study: context.study(),
            campaign: &id,
            seed: context.campaign.seed,
            sample_count: context.campaign.sample_count,
            until_db1: status.until_db1 && data.outcome.is_none(),
            solver_version: &data.solver_version,
            status_message: &describe_status(&status),
            db1: data.db1,
            coverage: &data.coverage,
            outcome: data.outcome.as_ref(),
            is_stale: data
                .outcome
                .as_ref()
                .is_some_and(|outcome| !outcome.is_verified_by(context.backend.solver_version())),
            training: data.training.as_ref(),
            fields: data.fields.as_ref(),
        };
        Ok(report.render_html())
    };
    core.run_query(campaign, RequestClass::Report, render).await
}

/// Returns a sentence that explains why the campaign has no design.
fn describe_status(status: &CampaignStatus) -> String {
    match status.state {
        CampaignState::Running => "It is still running.".into(),
        CampaignState::Sampled => "It was asked to stop at DB1.".into(),
        CampaignState::Failed => {
            format!("It failed: {}.", status.error.as_deref().unwrap_or_default().trim_end_matches('.'))
        }
        state => format!("It was {}.", state.name()),
    }
}
