//! The dashboard's live status: campaigns, workers and failed samples.

use axum::Json;
use axum::extract::{Query, State};
use inducta_campaign::{Sample, SetCounts};
use inducta_study::Study;
use inducta_views::number::{format_count, format_duration, format_significant_digits};
use inducta_views::page::render_table;
use maud::{Markup, html};
use serde::Serialize;

use super::api::CampaignSelector;
use super::panel::PanelFeatures;
use crate::blocking::run_blocking;
use crate::campaigns::{Campaign, CampaignSnapshot};
use crate::cluster::Cluster;
use crate::core_handle::{CoordinatorSnapshot, Core};
use crate::dispatcher::WorkerSnapshot;
use crate::error::Result;
use crate::stages::StageSnapshot;
use crate::status::CampaignState;

/// The limit per database.
const MAX_DISPLAYED_FAILURES: usize = 20;
const MAX_DISPLAYED_WORKERS: usize = 24;

#[derive(Serialize)]
pub struct StatusResponse {
    overview: String,
    workers: String,
    failures: String,
    /// The id of the selected campaign, or `None` if there are no campaigns.
    campaign: Option<String>,
    /// Changes whenever the selected campaign's panel must be reloaded.
    version: String,
}

pub async fn get_status(
    State(core): State<Core>,
    Query(CampaignSelector { campaign }): Query<CampaignSelector>,
) -> Result<Json<StatusResponse>> {
    let CoordinatorSnapshot { campaigns, workers } = core.get_status().await?;
    let selected = campaigns.iter().find(|candidate| candidate.id == campaign).or(campaigns.first());
    let failures = match selected {
        Some(selected) if selected.db1.failed > 0 || selected.db2.is_some_and(|counts| counts.failed > 0) => {
            let (cluster, campaign) = (core.cluster.clone(), core.find_campaign(&selected.id)?);
            run_blocking(move || render_failures(&cluster, &campaign)).await?
        }
        _ => html! {},
    };
    let overview = html! {
        h2 { "Campaigns" }
        @match selected {
            Some(selected) => (render_campaign_list(&campaigns, selected, !workers.is_empty())),
            None => p.muted { "There is no campaign yet; " code { "inducta run" } " starts one." },
        }
    };
    Ok(Json(StatusResponse {
        overview: overview.into_string(),
        workers: render_worker_table(&workers).into_string(),
        failures: failures.into_string(),
        campaign: selected.map(|selected| selected.id.clone()),
        version: selected.map_or(String::new(), |selected| format!("{:?}", PanelFeatures::from_campaign(selected))),
    }))
}

fn render_campaign_list(campaigns: &[CampaignSnapshot], selected: &CampaignSnapshot, has_workers: bool) -> Markup {
    html! {
        ul.campaigns {
            @for campaign in campaigns {
                li.chosen[campaign.id == selected.id] {
                    div {
                        a href={ "#" (campaign.id) } { (campaign.name) }
                        .muted { code { (campaign.id) } ", seed " (campaign.seed) }
                    }
                    .standing {
                        @match (campaign.status.state, campaign.stages.last()) {
                            (CampaignState::Running, Some(stage)) => (render_progress(stage, has_workers)),
                            (state, _) => {
                                b.good[state == CampaignState::Finished].bad[state == CampaignState::Failed] {
                                    (state.name())
                                }
                                @if let Some(error) = &campaign.status.error { div { (error) } }
                            }
                        }
                    }
                    div { (render_set_counts("DB1", Some(campaign.db1))) (render_set_counts("DB2", campaign.db2)) }
                }
            }
        }
    }
}

fn render_progress(stage: &StageSnapshot, has_workers: bool) -> Markup {
    html! {
        b { (stage.name) }
        @if stage.total_steps > 0 {
            " " (format_count(stage.completed_steps as usize)) " of " (format_count(stage.total_steps as usize))
        }
        progress max=(stage.total_steps.max(1)) value=[(stage.total_steps > 0).then_some(stage.completed_steps)] {}
        .muted {
            @if !has_workers { span.bad { "no worker is connected" } }
            @else if let Some(seconds_left) = stage.remaining_seconds {
                (format_significant_digits(stage.rate, 3)) " a second, " (format_duration(seconds_left)) " left"
            }
            @else { "\u{a0}" }
        }
    }
}

fn render_set_counts(database: &str, counts: Option<SetCounts>) -> Markup {
    html! {
        @if let Some(counts) = counts {
            div {
                span.muted { (database) } " "
                (format_count(counts.stored_count() as usize)) " of " (format_count(counts.size as usize))
                @if counts.failed > 0 { ", " span.bad { (format_count(counts.failed as usize)) " failed" } }
            }
        }
    }
}

fn render_worker_table(workers: &[WorkerSnapshot]) -> Markup {
    let thread_count: usize = workers.iter().map(|worker| worker.thread_count as usize).sum();
    let rows = html! {
        @for worker in workers.iter().take(MAX_DISPLAYED_WORKERS) {
            tr {
                th { (worker.name) }
                td { (worker.thread_count) }
                td { (format_count(worker.leased_count as usize)) }
                td { (format_count(worker.result_count as usize)) }
            }
        }
        @if workers.len() > MAX_DISPLAYED_WORKERS {
            tr { td.muted colspan="4" { "and " (format_count(workers.len() - MAX_DISPLAYED_WORKERS)) " more" } }
        }
    };
    html! {
        h2 {
            "Workers"
            @if workers.len() > 1 {
                " " span.muted { (format_count(workers.len())) ", with " (format_count(thread_count)) " threads" }
            }
        }
        @if workers.is_empty() { p.muted { "None is connected; " code { "inducta worker" } " starts one." } }
        @else { (render_table(&["Name", "Threads", "Samples leased", "Results returned"], rows)) }
    }
}

/// Blocking.
fn render_failures(cluster: &Cluster, campaign: &Campaign) -> Result<Markup> {
    let study = &campaign.load_definition()?.study;
    let mut sections = Vec::new();
    for database in ["db1", "db2"] {
        let failed_count = cluster.store.find_set(campaign.key, database)?.map_or(0, |set| set.counts.failed as usize);
        if failed_count == 0 {
            continue;
        }
        let mut samples = cluster.read_sample_pages(campaign, database, true)?.next().transpose()?.unwrap_or_default();
        samples.truncate(MAX_DISPLAYED_FAILURES);
        sections.push(html! {
            h2 { "Failed samples of " (database.to_uppercase()) }
            @if samples.len() < failed_count {
                p.muted {
                    "The first " (samples.len()) " of " (format_count(failed_count)) ". The download has them all."
                }
            }
            ul.failures { @for sample in &samples { (render_failed_sample(study, sample)) } }
        });
    }
    Ok(html! { @for section in sections { (section) } })
}

fn render_failed_sample(study: &Study, sample: &Sample) -> Markup {
    html! {
        li {
            b { "Sample " (sample.index) } " " (sample.result.as_ref().err().map_or("", |failure| &failure.message))
            .muted {
                @for (index, (variable, value)) in study.variables.iter().zip(&sample.point).enumerate() {
                    @if index > 0 { ", " }
                    (variable.name) "\u{a0}=\u{a0}" (format_significant_digits(*value, 4))
                }
            }
        }
    }
}
