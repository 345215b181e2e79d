//! A running coordinator: gRPC, the dashboard and the probes on one port.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::middleware::{from_fn_with_state, map_request, map_response};
use inducta_proto::client_channel::{ConnectionConfig, PING_INTERVAL, PING_TIMEOUT};
use inducta_proto::listener::bind_listener;
use inducta_proto::{DESCRIPTORS, probes};
use prometheus_client::registry::Registry;
use tokio_util::task::AbortOnDropHandle;
use tonic::service::Routes;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tracing::warn;

use super::authentication::{TokenVerifier, require_token};
use super::data_directory::{Address, DataDirectory};
use super::error::{ConfigError, StartError};
use super::tls;
use crate::config::Config;
use crate::core_handle::Core;
use crate::limits::attach_permit_to_body;
use crate::store::StoreError;
use crate::{dashboard, services};

/// How long in-flight calls may take to finish during shutdown.
const SHUTDOWN_GRACE_PERIOD: Duration = Duration::from_secs(1);
const STORE_CHECK_INTERVAL: Duration = Duration::from_millis(500);

fn build_grpc_routes(core: &Core) -> Routes {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    Routes::new(services::campaigns::create_server(core))
        .add_service(services::exports::create_server(core))
        .add_service(services::queries::create_server(core))
        .add_service(services::reports::create_server(core))
        .add_service(services::workers::create_server(core))
        .add_service(reflection().build_v1().expect("the embedded file descriptor sets are valid"))
        .add_service(reflection().build_v1alpha().expect("the embedded file descriptor sets are valid"))
}

fn build_router(core: &Core, verifier: TokenVerifier, metrics: Arc<Registry>) -> Router {
    let grpc_routes = build_grpc_routes(core)
        .into_axum_router()
        .layer(map_request(services::workers::add_upload_signal))
        .layer(map_response(attach_permit_to_body));
    let authenticated_routes = grpc_routes.merge(dashboard::build_api_routes(core));
    let public_routes = probes::build_routes(metrics).merge(dashboard::build_static_routes());
    authenticated_routes.layer(from_fn_with_state(verifier, require_token)).merge(public_routes)
}

pub struct Coordinator {
    core: Core,
    data_directory: DataDirectory,
    connection_config: ConnectionConfig,
    metrics: Arc<Registry>,
    server: AbortOnDropHandle<Result<(), tonic::transport::Error>>,
}

impl Coordinator {
    pub async fn start(config: &Config) -> Result<Self, StartError> {
        let tls_acceptor = config.credentials.as_deref().map(tls::load_acceptor).transpose()?;
        if tls_acceptor.is_none() && !config.listen_address.ip().is_loopback() {
            return Err(ConfigError::TlsRequired(config.listen_address.ip()).into());
        }
        let to_directory_error = |cause| StartError::Directory { path: config.data_directory.clone(), cause };
        let data_directory = DataDirectory::try_lock(&config.data_directory).map_err(to_directory_error)?;
        let data_directory = data_directory.ok_or_else(|| StartError::InUse(config.data_directory.clone()))?;
        let token = match &config.token {
            Some(token) => token.trim().to_owned(),
            None => data_directory.load_or_create_token(config).map_err(to_directory_error)?,
        };
        if token.is_empty() || !token.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Err(ConfigError::InvalidToken.into());
        }
        let (bound_address, listener) = bind_listener(config.listen_address)
            .and_then(|listener| Ok((listener.local_addr()?, listener)))
            .map_err(|cause| StartError::Listen { address: config.listen_address, cause })?;
        let credentials =
            config.credentials.as_deref().map(std::path::absolute).transpose().map_err(to_directory_error)?;
        let address = Address {
            url: format_local_url(bound_address, credentials.is_some()),
            is_standalone: config.is_standalone,
            credentials,
        };
        // Connections wait in the listen backlog until the store is open. Serving needs no address file, so a full or
        // read-only disk does not prevent it.
        if let Err(error) = data_directory.write_address_file(&address)
            && config.is_standalone
        {
            warn!(%error, "cannot write the address file; give other commands --coordinator {}", address.url);
        }
        let core = Core::start(config, data_directory.is_locked()).await?;

        let metrics = Arc::new(core.cluster.metrics.create_registry());
        let router = Server::builder()
            .accept_http1(true)
            .http2_keepalive_interval(Some(PING_INTERVAL.max(config.policy.lease_duration)))
            .http2_keepalive_timeout(Some(PING_TIMEOUT))
            .add_routes(Routes::from(build_router(&core, TokenVerifier::new(&token), metrics.clone())).prepare());
        let (incoming, shutdown) =
            (TcpIncoming::from(listener).with_nodelay(Some(true)), core.cluster.shutdown.clone().cancelled_owned());
        let server = AbortOnDropHandle::new(match tls_acceptor {
            Some(acceptor) => {
                tokio::spawn(router.serve_with_incoming_shutdown(tls::accept_connections(acceptor, incoming), shutdown))
            }
            None => tokio::spawn(router.serve_with_incoming_shutdown(incoming, shutdown)),
        });
        Ok(Self {
            core,
            data_directory,
            connection_config: address.to_connection_config(&config.data_directory, Some(token)),
            metrics,
            server,
        })
    }

    pub fn core(&self) -> &Core {
        &self.core
    }

    /// Connection settings for a local client.
    pub fn connection_config(&self) -> &ConnectionConfig {
        &self.connection_config
    }

    pub fn metrics(&self) -> Arc<Registry> {
        self.metrics.clone()
    }

    /// Returns once the store's files are moved, replaced or deleted. Every read and write fails from then on.
    pub async fn wait_for_store_loss(&self) -> StoreError {
        loop {
            match self.core.cluster.store.check_identity() {
                Ok(()) => tokio::time::sleep(STORE_CHECK_INTERVAL).await,
                Err(error) => return error,
            }
        }
    }

    /// Interrupts campaigns, ends calls, and unlocks the data directory once all received results are committed.
    pub async fn stop(self) {
        self.data_directory.remove_address_file();
        self.core.cluster.shutdown.cancel();
        let _ = tokio::time::timeout(SHUTDOWN_GRACE_PERIOD, self.server).await;
        self.core.cluster.store.close().await;
    }
}

fn format_local_url(mut bound_address: SocketAddr, uses_tls: bool) -> String {
    // `[::]` also accepts IPv4, whose loopback address exists where IPv6 is disabled.
    if bound_address.ip().is_unspecified() {
        bound_address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("{}://{bound_address}", if uses_tls { "https" } else { "http" })
}
