//! The selected campaign's panel: its downloads and, once it is finished, its sliders and queries.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use inducta_campaign::outcome::{STALE_NOTE, find_outcome};
use inducta_campaign::queries::{self, DesignQuery, Method};
use inducta_campaign::{Context, Result as QueryResult};
use inducta_common::{Answer, Target, TargetCurve};
use inducta_study::{Study, StudyError, read_target};
use inducta_views::{ExplorerFragments, ExplorerState};
use maud::{Markup, html};
use serde::Deserialize;

use super::api::CampaignSelector;
use crate::campaigns::CampaignSnapshot;
use crate::core_handle::Core;
use crate::error::{Error, Result};
use crate::export::export_file;
use crate::limits::RequestClass;
use crate::report::render_report;
use crate::status::CampaignState;

const REPORT_FILE_NAME: &str = "report.html";

/// The downloads and queries that are available in a campaign's current state.
#[derive(Debug)]
pub struct PanelFeatures {
    downloads: Vec<(&'static str, &'static str)>,
    supports_queries: bool,
}

impl PanelFeatures {
    pub fn from_campaign(campaign: &CampaignSnapshot) -> Self {
        let [has_db1, has_db2] =
            [Some(campaign.db1), campaign.db2].map(|counts| counts.is_some_and(|counts| counts.stored_count() > 0));
        let is_finished = campaign.status.state == CampaignState::Finished;
        let files = [
            (true, "Report", REPORT_FILE_NAME),
            (has_db1, "DB1 CSV", "db1.csv"),
            (has_db1, "DB1 Parquet", "db1.parquet"),
            (has_db2, "DB2 CSV", "db2.csv"),
            (has_db2, "DB2 Parquet", "db2.parquet"),
            (is_finished, "Networks", "networks.safetensors"),
        ];
        let downloads =
            files.into_iter().filter_map(|(is_available, label, file_name)| is_available.then_some((label, file_name)));
        Self { downloads: downloads.collect(), supports_queries: is_finished }
    }
}

pub async fn get_panel(
    State(core): State<Core>,
    Query(CampaignSelector { campaign }): Query<CampaignSelector>,
) -> Result<String> {
    let campaign = core.find_campaign(&campaign)?;
    let features = PanelFeatures::from_campaign(&core.describe_campaign(campaign.clone()).await?);
    let render_panel = move |context: &Context| {
        let explorer = if features.supports_queries { render_explorer(context)? } else { None };
        let panel = html! {
            .title {
                h2 { (context.study().name) }
                .actions {
                    span.muted { "Download" }
                    @for (label, file_name) in features.downloads {
                        button type="button" data-download=(file_name) { (label) }
                    }
                }
            }
            (explorer.unwrap_or_else(|| html! { p #message role="status" {} }))
        };
        Ok(panel.into_string())
    };
    core.run_query(campaign, RequestClass::Light, render_panel).await
}

/// Renders the sliders at the refined design. Returns `None` if the campaign has none.
fn render_explorer(context: &Context) -> QueryResult<Option<Markup>> {
    let study = context.study();
    let Some((outcome, target)) = find_outcome(context)?.zip(study.target.as_ref()) else { return Ok(None) };
    let is_stale = !outcome.is_verified_by(context.backend.solver_version());
    let mut refined = outcome.refined;
    // As a warning, the note is shown in the verdict, and disappears with it.
    refined.solution.warnings.extend(is_stale.then(|| STALE_NOTE.to_owned()));
    let point = &study.extract_point(&refined.solution);
    let estimate = &estimate_profile(context, point).unwrap_or_default();
    let state =
        ExplorerState { study, point, target, estimate, answer: Some(&refined), is_stale, temperature_range: None };
    Ok(Some(state.render_panel()))
}

pub async fn download_file(
    State(core): State<Core>,
    Path(file_name): Path<String>,
    Query(CampaignSelector { campaign }): Query<CampaignSelector>,
) -> Result<Response> {
    let body = match file_name.as_str() {
        REPORT_FILE_NAME => Body::from(render_report(&core, core.find_campaign(&campaign)?).await?),
        _ => Body::from_stream(export_file(&core, &campaign, &file_name).await?),
    };
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], body).into_response())
}

/// The values of the panel's inputs.
#[derive(Deserialize)]
pub struct SceneRequest {
    campaign: String,
    point: Vec<f64>,
    /// For each variable, whether a design must keep its value.
    #[serde(default, rename = "held")]
    is_fixed: Vec<bool>,
    /// The target in the target file format. Blank selects the study's target.
    #[serde(default)]
    target: String,
    span: Option<[f64; 2]>,
}

impl SceneRequest {
    fn parse_target(&self, study: &Study) -> Result<Option<Target>, StudyError> {
        let parse = || study.build_target(&read_target(study, "target", self.target.as_bytes())?);
        (!self.target.trim().is_empty()).then(parse).transpose()
    }
}

pub async fn predict_profile(
    State(core): State<Core>,
    Json(request): Json<SceneRequest>,
) -> Result<Json<ExplorerFragments>> {
    render_scene(&core, request, RequestClass::Light, |_, _, _| Ok(None)).await
}

pub async fn solve_point(
    State(core): State<Core>,
    Json(request): Json<SceneRequest>,
) -> Result<Json<ExplorerFragments>> {
    render_scene(&core, request, RequestClass::Design, |context, SceneRequest { point, .. }, target| {
        queries::solve_point(context, target.clone(), point.clone()).map(Some)
    })
    .await
}

pub async fn compute_design(
    State(core): State<Core>,
    Json(request): Json<SceneRequest>,
) -> Result<Json<ExplorerFragments>> {
    render_scene(&core, request, RequestClass::Design, |context, SceneRequest { point, is_fixed, .. }, target| {
        let values = context.study().to_variable_map(point).into_iter().zip(is_fixed);
        let fixed = values.filter_map(|(value, is_fixed)| is_fixed.then_some(value)).collect();
        let target = TargetCurve { position: Vec::new(), values: target.temperature_c.clone() };
        Ok(Some(queries::compute_design(context, &DesignQuery { target, fixed }, Method::Refined)?.answer))
    })
    .await
}

fn estimate_profile(context: &Context, point: &[f64]) -> QueryResult<Vec<f64>> {
    let variable_values: Vec<_> = context.study().to_variable_map(point).into_iter().collect();
    Ok(queries::predict_profile(context, &variable_values)?.solution.temperature_c)
}

/// Input is often temporarily invalid while the user types, so such errors are returned as part of the scene.
async fn render_scene(
    core: &Core,
    request: SceneRequest,
    class: RequestClass,
    compute_answer: fn(&Context, &SceneRequest, &Target) -> QueryResult<Option<Answer>>,
) -> Result<Json<ExplorerFragments>> {
    let campaign = core.find_campaign(&request.campaign)?;
    let render = move |context: &Context| {
        let study = context.study();
        if request.point.len() != study.variables.len() {
            return Err(Error::InvalidPoint { dimension: study.variables.len(), point: request.point }.into());
        }
        let study_target = study.target.as_ref().ok_or(inducta_cascade::Error::MissingSection("target"))?;
        let custom_target = request.parse_target(study);
        let target = custom_target.as_ref().ok().and_then(Option::as_ref).unwrap_or(study_target);
        let answer_result = match &custom_target {
            Ok(_) => compute_answer(context, &request, target),
            Err(error) => Err(error.clone().into()),
        };
        let answer = answer_result.as_ref().ok().and_then(Option::as_ref);
        let point = answer.map_or(request.point.clone(), |answer| study.extract_point(&answer.solution));
        let estimate = estimate_profile(context, &point);
        let error_message = answer_result.as_ref().err().or(estimate.as_ref().err()).map(ToString::to_string);
        let estimate = estimate.as_deref().unwrap_or_default();
        Ok(ExplorerFragments {
            problem: error_message,
            ..ExplorerState {
                study,
                point: &point,
                target,
                estimate,
                answer,
                is_stale: false,
                temperature_range: request.span,
            }
            .render_fragments()
        })
    };
    Ok(Json(core.run_query(campaign, class, render).await?))
}
