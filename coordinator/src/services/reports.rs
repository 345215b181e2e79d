//! `inducta.v1.Reports`.

use inducta_proto::reports_server::{Reports, ReportsServer};
use inducta_proto::{CampaignRequest, ReportPage};
use tonic::{Request, Response, Status};

use crate::core_handle::Core;
use crate::report::render_report;

pub fn create_server(core: &Core) -> ReportsServer<Core> {
    ReportsServer::new(core.clone())
}

#[tonic::async_trait]
impl Reports for Core {
    async fn get_report(&self, request: Request<CampaignRequest>) -> Result<Response<ReportPage>, Status> {
        let campaign = self.find_campaign(&request.into_inner().campaign)?;
        Ok(Response::new(ReportPage { campaign: campaign.id.clone(), html: render_report(self, campaign).await? }))
    }
}
