//! `inducta.v1.Queries`.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{BoxStream, try_unfold};
use inducta_campaign::queries::{self, DesignQuery, Method};
use inducta_proto::queries_server::{Queries, QueriesServer};
use inducta_proto::{
    Answer, CampaignRequest, CampaignStudy, ControlRequest, DesignReply, DesignRequest, NamedValue, NearestRequest,
    PredictRequest, Target,
};
use tonic::{Request, Response, Status, Streaming};

use crate::core_handle::Core;
use crate::error::{Error, Result};
use crate::limits::RequestClass;

/// tonic reports an expired deadline as `CANCELLED`, so calls time out this much earlier with `DEADLINE_EXCEEDED`.
const DEADLINE_MARGIN: Duration = Duration::from_millis(3);

type Reply<T> = Result<Response<T>, Status>;

pub fn create_server(core: &Core) -> QueriesServer<Core> {
    QueriesServer::new(core.clone())
}

#[tonic::async_trait]
impl Queries for Core {
    type ControlStreamStream = BoxStream<'static, Result<Answer, Status>>;

    async fn design(&self, request: Request<DesignRequest>) -> Reply<DesignReply> {
        run_with_deadline(request, async |DesignRequest { campaign, target, fixed, method }| {
            let query = parse_query(target, fixed)?;
            let method = match inducta_proto::Method::try_from(method) {
                Ok(inducta_proto::Method::Refined) => Method::Refined,
                Ok(inducta_proto::Method::Cascade) => Method::Cascade,
                Ok(inducta_proto::Method::Direct) => Method::Direct,
                Err(_) => return Err(Error::UnknownMethod(method)),
            };
            let campaign = self.find_campaign(&campaign)?;
            self.run_query(campaign, RequestClass::Design, move |context| {
                queries::compute_design(context, &query, method)
            })
            .await
        })
        .await
    }

    async fn control(&self, request: Request<ControlRequest>) -> Reply<Answer> {
        run_with_deadline(request, |request| handle_control_request(self, request)).await
    }

    async fn control_stream(&self, request: Request<Streaming<ControlRequest>>) -> Reply<Self::ControlStreamStream> {
        let answers = try_unfold((self.clone(), request.into_inner()), async |(core, mut requests)| {
            let next_request =
                core.cluster.shutdown.run_until_cancelled(requests.message()).await.ok_or(Error::ShuttingDown)?;
            let Some(request) = next_request? else { return Ok(None) };
            Ok(Some((handle_control_request(&core, request).await?.into(), (core, requests))))
        });
        Ok(Response::new(answers.boxed()))
    }

    async fn predict(&self, request: Request<PredictRequest>) -> Reply<Answer> {
        run_with_deadline(request, async |PredictRequest { campaign, variables }| {
            let campaign = self.find_campaign(&campaign)?;
            self.run_query(campaign, RequestClass::Light, move |context| {
                queries::predict_profile(context, &into_pairs(variables))
            })
            .await
        })
        .await
    }

    async fn nearest(&self, request: Request<NearestRequest>) -> Reply<Answer> {
        run_with_deadline(request, async |NearestRequest { campaign, target, fixed }| {
            let query = parse_query(target, fixed)?;
            let campaign = self.find_campaign(&campaign)?;
            self.run_query(campaign, RequestClass::Design, move |context| {
                queries::find_nearest_profile(context, &query)
            })
            .await
        })
        .await
    }

    async fn get_study(&self, request: Request<CampaignRequest>) -> Reply<CampaignStudy> {
        let campaign = self.find_campaign(&request.get_ref().campaign)?;
        let study =
            self.run_query(campaign.clone(), RequestClass::Light, |context| Ok((&**context.study()).into())).await?;
        Ok(Response::new(CampaignStudy { campaign: campaign.id.clone(), study: Some(study) }))
    }
}

async fn handle_control_request(core: &Core, request: ControlRequest) -> Result<inducta_common::Answer> {
    let ControlRequest { campaign, target, fixed, verify } = request;
    let query = parse_query(target, fixed)?;
    let campaign = core.find_campaign(&campaign)?;
    // An estimate from memory takes less time than a handoff to another thread.
    if !verify
        && let Some(definition) = campaign.loaded_definition()
        && let Some(answer) = queries::try_compute_cached_control(definition, &query)?
    {
        return Ok(answer);
    }
    core.run_query(campaign, RequestClass::Design, move |context| queries::compute_control(context, &query, verify))
        .await
}

fn parse_query(target: Option<Target>, fixed: Vec<NamedValue>) -> Result<DesignQuery> {
    let target = target.ok_or(Error::MissingField("target"))?;
    Ok(DesignQuery { target: target.into(), fixed: into_pairs(fixed) })
}

fn into_pairs(values: Vec<NamedValue>) -> Vec<(String, f64)> {
    values.into_iter().map(Into::into).collect()
}

/// Runs `handler`, and cancels it by dropping its future when the request's deadline expires.
async fn run_with_deadline<R, T: Into<M>, M, F: Future<Output = Result<T>>>(
    request: Request<R>,
    handler: impl FnOnce(R) -> F,
) -> Reply<M> {
    let time_limit =
        request.metadata().get("grpc-timeout").and_then(|header| parse_grpc_timeout(header.to_str().ok()?));
    let time_limit = time_limit.unwrap_or(Duration::MAX).saturating_sub(DEADLINE_MARGIN);
    match tokio::time::timeout(time_limit, handler(request.into_inner())).await {
        Ok(result) => Ok(Response::new(result?.into())),
        Err(_) => Err(Status::deadline_exceeded("deadline exceeded: the query was cancelled")),
    }
}

/// Parses a `grpc-timeout` header: an integer followed by a one-letter unit.
fn parse_grpc_timeout(header: &str) -> Option<Duration> {
    let (count, unit) = header.split_at_checked(header.len().checked_sub(1)?)?;
    let units = [("H", 3600.0), ("M", 60.0), ("S", 1.0), ("m", 1e-3), ("u", 1e-6), ("n", 1e-9)];
    let (_, seconds_per_unit) = units.into_iter().find(|&(symbol, _)| symbol == unit)?;
    Some(Duration::from_secs_f64(seconds_per_unit * f64::from(count.parse::<u32>().ok()?)))
}
