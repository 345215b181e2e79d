//! `inducta.v1.Workers`.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use inducta_proto::worker_message::Kind;
use inducta_proto::workers_server::{SERVICE_NAME, Workers, WorkersServer};
use inducta_proto::{Hello, MAX_MESSAGE_BYTES, Orders, PROTOCOL_VERSION, WorkerMessage};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};
use tracing::warn;

use super::session_codec::SessionCodec;
use crate::core_handle::Core;

const MAX_NAME_LENGTH: usize = 100;
const MAX_THREAD_COUNT: u32 = 4096;
const HELLO_TIMEOUT: Duration = Duration::from_secs(20);
/// Below half of the shortest lease.
const MIN_RENEWAL_INTERVAL: Duration = Duration::from_millis(200);

/// Notified whenever bytes of a request arrive. On a slow link, one report can take longer than a lease.
#[derive(Clone, Default)]
struct UploadSignal(Arc<Notify>);

/// Middleware that gives a request to this service its [`UploadSignal`].
pub async fn add_upload_signal(mut request: axum::extract::Request) -> axum::extract::Request {
    if !request.uri().path().trim_start_matches('/').starts_with(SERVICE_NAME) {
        return request;
    }
    let signal = UploadSignal::default();
    request.extensions_mut().insert(signal.clone());
    request.map(|body| Body::from_stream(body.into_data_stream().inspect(move |_| signal.0.notify_one())))
}

pub fn create_server(core: &Core) -> WorkersServer<Core> {
    WorkersServer::new(core.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
}

#[tonic::async_trait]
impl Workers for Core {
    type WorkStream = BoxStream<'static, Result<Orders, Status>>;

    async fn work(&self, request: Request<Streaming<WorkerMessage>>) -> Result<Response<Self::WorkStream>, Status> {
        let upload_signal = request.extensions().get::<UploadSignal>().cloned().unwrap_or_default();
        let mut messages = request.into_inner();
        let first_message = timeout(HELLO_TIMEOUT, messages.message()).await.unwrap_or(Ok(None))?;
        let Some(WorkerMessage { kind: Some(Kind::Hello(hello)) }) = first_message else {
            let seconds = HELLO_TIMEOUT.as_secs();
            return Err(Status::invalid_argument(format!("a session must begin with a hello, within {seconds} s")));
        };
        let name: String =
            hello.name.chars().filter(|character| !character.is_control()).take(MAX_NAME_LENGTH).collect();
        validate_hello(&hello, &self.cluster.solver_version)
            .inspect_err(|error| warn!(worker = name, "{}", error.message()))?;
        let (worker, orders) = self.cluster.dispatcher.register_worker(name, hello.threads).await?;
        let dispatcher = self.cluster.dispatcher.clone();
        let encoder = Arc::new(SessionCodec::default());
        let decoder = encoder.clone();
        tokio::spawn(async move {
            let read_reports = async {
                while let Ok(Some(WorkerMessage { kind: Some(Kind::Report(report)) })) = messages.message().await
                    && dispatcher.submit_report(worker, decoder.decode_report(report)).await.is_ok()
                {}
            };
            let renew_leases = async {
                while dispatcher.renew_leases(worker).await.is_ok() {
                    sleep(MIN_RENEWAL_INTERVAL).await;
                    upload_signal.0.notified().await;
                }
            };
            tokio::select! { () = read_reports => {}, () = renew_leases => {} }
            dispatcher.notify_disconnected(worker).await;
        });
        let messages = ReceiverStream::new(orders).map_ok(move |orders| encoder.encode_orders(orders));
        Ok(Response::new(messages.err_into().boxed()))
    }
}

fn validate_hello(hello: &Hello, solver_version: &str) -> Result<(), Status> {
    let version_mismatch = |component: &str, worker_version: &str, coordinator_version: &str| {
        Err(Status::failed_precondition(format!(
            "the worker is refused: its {component} version is {worker_version:.100}, \
             and the coordinator's is {coordinator_version}"
        )))
    };
    if hello.protocol_version != PROTOCOL_VERSION {
        return version_mismatch("protocol", &hello.protocol_version.to_string(), &PROTOCOL_VERSION.to_string());
    }
    if hello.solver_version != solver_version {
        return version_mismatch("solver", &hello.solver_version, solver_version);
    }
    if !(1..=MAX_THREAD_COUNT).contains(&hello.threads) {
        return Err(Status::invalid_argument(format!("worker threads must be from 1 to {MAX_THREAD_COUNT}")));
    }
    Ok(())
}
