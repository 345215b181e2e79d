//! `inducta.v1.Exports`.

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use inducta_proto::exports_server::{Exports, ExportsServer};
use inducta_proto::{ExportRequest, FilePiece};
use tonic::{Request, Response, Status};

use crate::core_handle::Core;
use crate::export::export_file;

pub fn create_server(core: &Core) -> ExportsServer<Core> {
    ExportsServer::new(core.clone())
}

#[tonic::async_trait]
impl Exports for Core {
    type ExportStream = BoxStream<'static, Result<FilePiece, Status>>;

    async fn export(&self, request: Request<ExportRequest>) -> Result<Response<Self::ExportStream>, Status> {
        let ExportRequest { campaign, file_name } = request.into_inner();
        let chunks = export_file(self, &campaign, &file_name).await?;
        Ok(Response::new(chunks.map_ok(|content| FilePiece { content: content.into() }).err_into().boxed()))
    }
}
