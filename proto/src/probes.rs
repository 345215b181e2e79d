//! Health and metrics endpoints. They expose no study data, so they need no token.

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use prometheus_client::encoding::text::encode;
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tonic::service::Routes;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

const OPEN_METRICS_CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Builds the routes for `grpc.health.v1.Health`, `GET /healthz` and `GET /metrics`.
pub fn build_routes(metrics: Arc<Registry>) -> Router {
    let (_, health) = tonic_health::server::health_reporter();
    let metrics_handler = move || async move {
        let mut text = String::new();
        encode(&mut text, &metrics).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
        Ok::<_, StatusCode>(([(header::CONTENT_TYPE, OPEN_METRICS_CONTENT_TYPE)], text))
    };
    let http_routes = Router::new().route("/metrics", get(metrics_handler)).route("/healthz", get(async || "ok\n"));
    Routes::from(http_routes).add_service(health).into_axum_router()
}

/// Serves [`build_routes`] without TLS until the future is dropped.
pub async fn serve(listener: TcpListener, metrics: Arc<Registry>) -> Result<(), tonic::transport::Error> {
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    Server::builder().accept_http1(true).add_routes(build_routes(metrics).into()).serve_with_incoming(incoming).await
}
