//! `inducta.v1.Campaigns`.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{BoxStream, try_unfold};
use inducta_proto::campaigns_server::{Campaigns, CampaignsServer};
use inducta_proto::{
    Artifact, ArtifactRequest, Campaign, CampaignRequest, DeleteReply, DeleteRequest, ReadSamplesRequest, Samples,
    StatusReply, StatusRequest, StudyFile, SubmitRequest,
};
use tonic::{Request, Response, Status};

use crate::blocking::run_blocking;
use crate::campaigns::SubmissionRequest;
use crate::core_handle::Core;
use crate::error::Error;
use crate::limits::RequestClass;
use crate::status::CampaignState;
use crate::store::StudySource;

const WATCH_INTERVAL: Duration = Duration::from_millis(100);

type Reply<T> = Result<Response<T>, Status>;

pub fn create_server(core: &Core) -> CampaignsServer<Core> {
    CampaignsServer::new(core.clone())
}

#[tonic::async_trait]
impl Campaigns for Core {
    type WatchStream = BoxStream<'static, Result<Campaign, Status>>;
    type ReadSamplesStream = BoxStream<'static, Result<Samples, Status>>;

    async fn submit(&self, request: Request<SubmitRequest>) -> Reply<Campaign> {
        let SubmitRequest { study, samples, seed, until_db1, parameters } = request.into_inner();
        let StudyFile { file_name, text } = study.ok_or(Error::MissingField("study"))?;
        let request = SubmissionRequest {
            study: StudySource { file_name, text },
            parameters: parameters.into_iter().map(Into::into).collect(),
            sample_count: samples,
            seed,
            until_db1,
        };
        Ok(Response::new(self.submit_campaign(request).await?.into()))
    }

    async fn watch(&self, request: Request<CampaignRequest>) -> Reply<Self::WatchStream> {
        let campaign = self.find_campaign(&request.into_inner().campaign)?;
        let mut status_receiver = campaign.status.subscribe();
        status_receiver.mark_changed();
        let core = self.clone();
        let updates = try_unfold(Some(status_receiver), move |status_receiver| {
            let (core, campaign) = (core.clone(), campaign.clone());
            async move {
                let Some(mut status_receiver) = status_receiver else { return Ok(None) };
                let next_update = tokio::time::timeout(WATCH_INTERVAL, status_receiver.changed());
                let _ = core.cluster.shutdown.run_until_cancelled(next_update).await.ok_or(Error::ShuttingDown)?;
                let update = core.describe_campaign(campaign).await?;
                let is_running = update.status.state == CampaignState::Running;
                Ok(Some((update.into(), is_running.then_some(status_receiver))))
            }
        });
        Ok(Response::new(updates.boxed()))
    }

    async fn status(&self, _: Request<StatusRequest>) -> Reply<StatusReply> {
        Ok(Response::new(self.get_status().await?.into()))
    }

    async fn cancel(&self, request: Request<CampaignRequest>) -> Reply<Campaign> {
        Ok(Response::new(self.cancel_campaign(&request.into_inner().campaign).await?.into()))
    }

    async fn delete(&self, request: Request<DeleteRequest>) -> Reply<DeleteReply> {
        let DeleteRequest { campaign, dry_run } = request.into_inner();
        // On its own task, since a client that goes away must not interrupt it.
        let core = self.clone();
        let deletion = tokio::spawn(async move { core.delete_campaign(&campaign, dry_run).await });
        let (campaign, freed_bytes) = deletion.await.map_err(Error::TaskPanic)??;
        Ok(Response::new(DeleteReply { campaign: Some(campaign.into()), freed_bytes }))
    }

    async fn read_samples(&self, request: Request<ReadSamplesRequest>) -> Reply<Self::ReadSamplesStream> {
        let ReadSamplesRequest { campaign, database, only_failed } = request.into_inner();
        let (cluster, campaign) = (self.cluster.clone(), self.find_campaign(&campaign)?);
        let permit = cluster.limits.admit_request(RequestClass::Light).await?;
        let pages = run_blocking(move || cluster.read_sample_pages(&campaign, &database, only_failed)).await?;
        // Pages are read on demand, so a slow client does not block a thread.
        let messages = try_unfold(pages, |mut pages| async {
            let read_next_page = move || Ok(pages.next().transpose()?.map(|samples| (Samples { samples }, pages)));
            Ok(run_blocking(read_next_page).await?)
        });
        Ok(Response::new(permit.attach_to_stream(messages).boxed()))
    }

    async fn get_artifact(&self, request: Request<ArtifactRequest>) -> Reply<Artifact> {
        let ArtifactRequest { campaign, name } = request.into_inner();
        let (content, permit) = self.read_artifact(self.find_campaign(&campaign)?, name).await?;
        let mut response = Response::new(Artifact { content });
        response.extensions_mut().insert(permit);
        Ok(response)
    }
}
