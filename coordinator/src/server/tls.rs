//! TLS for gRPC and the dashboard. tonic's own acceptor offers only HTTP/2, which excludes some clients of the
//! dashboard.

use std::io;
use std::path::Path;
use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use inducta_proto::client_channel::{CERTIFICATE_FILE, KEY_FILE, PING_TIMEOUT};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::server::TlsStream;
use tracing::debug;

use super::error::ConfigError;

pub fn load_acceptor(credentials_directory: &Path) -> Result<TlsAcceptor, ConfigError> {
    let build_error = |path: &Path, cause: &dyn std::error::Error| ConfigError::InvalidCredentials {
        path: path.to_owned(),
        cause: cause.to_string(),
    };
    let [certificate_path, key_path] = [CERTIFICATE_FILE, KEY_FILE].map(|name| credentials_directory.join(name));
    let certificates = CertificateDer::pem_file_iter(&certificate_path).and_then(Iterator::collect);
    let certificates = certificates.map_err(|error| build_error(&certificate_path, &error))?;
    let key = PrivateKeyDer::from_pem_file(&key_path).map_err(|error| build_error(&key_path, &error))?;
    #[expect(deprecated, reason = "it has no post-quantum key exchange, but tonic's client and rcgen use it too")]
    let provider = ring::default_provider();
    let builder = ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    let config = builder.and_then(|builder| builder.with_no_client_auth().with_single_cert(certificates, key));
    let mut config = config.map_err(|error| build_error(credentials_directory, &error))?;
    config.alpn_protocols = vec!["h2".into(), "http/1.1".into()];
    Ok(Arc::new(config).into())
}

/// Runs the handshakes concurrently, so that a stalled client delays no other. Drops those that fail.
pub fn accept_connections(
    acceptor: TlsAcceptor,
    connections: impl Stream<Item = io::Result<TcpStream>>,
) -> impl Stream<Item = io::Result<TlsStream<TcpStream>>> {
    let run_handshake = move |connection: io::Result<TcpStream>| {
        let handshake = connection.map(|connection| acceptor.accept(connection));
        async move { tokio::time::timeout(PING_TIMEOUT, handshake?).await? }
    };
    let results = connections.map(run_handshake).buffer_unordered(usize::MAX);
    results.filter_map(async |result| result.inspect_err(|error| debug!(%error, "TLS handshake failed")).ok().map(Ok))
}
