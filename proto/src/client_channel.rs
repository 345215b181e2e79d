//! The client's side of a connection to a coordinator: address, TLS, token and retries.

use std::error::Error;
use std::io::ErrorKind;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Uri};
use tonic::{Code, Request, Status};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

/// File names in a credentials directory. The certificate names follow the Kubernetes convention.
pub const TOKEN_FILE: &str = "token";
pub const CA_CERTIFICATE_FILE: &str = "ca.crt";
pub const CERTIFICATE_FILE: &str = "tls.crt";
pub const KEY_FILE: &str = "tls.key";

/// A peer is considered disconnected if it answers no HTTP/2 ping within `PING_INTERVAL` + `PING_TIMEOUT`.
pub const PING_INTERVAL: Duration = Duration::from_secs(5);
pub const PING_TIMEOUT: Duration = Duration::from_secs(15);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A ping waits behind this much of a download. At 1 Mbit/s that takes under a third of `PING_TIMEOUT`.
const STREAM_WINDOW_BYTES: u32 = 512 << 10;

/// An open connection that adds the token to every call. Clones share it.
pub type ClientChannel = InterceptedService<Channel, BearerToken>;

/// Creates a generated client on a [`ClientChannel`], which accepts replies of up to `MAX_MESSAGE_BYTES`.
#[macro_export]
macro_rules! client {
    ($client:ident, $link:expr) => {
        $client::new($crate::client_channel::ClientChannel::clone(&$link))
            .max_decoding_message_size($crate::MAX_MESSAGE_BYTES)
    };
}

/// A coordinator's URL and the credentials for it.
#[derive(Clone, Default)]
pub struct ConnectionConfig {
    pub url: String,
    /// Overrides the token in `credentials_directory`.
    pub token: Option<String>,
    /// Contains the token and, for TLS, the CA certificate. It is read again for each connection.
    pub credentials_directory: Option<PathBuf>,
    /// The name to verify the coordinator's certificate against, instead of the URL's host.
    pub server_name: Option<String>,
}

impl ConnectionConfig {
    pub fn is_loopback(&self) -> bool {
        self.parse_uri().is_ok_and(|uri| is_loopback(&uri))
    }

    /// Connects to the coordinator. Fails with `Unavailable` if a retry may succeed.
    pub async fn connect(&self) -> Result<ClientChannel, Status> {
        let channel = self.build_endpoint()?.connect().await.map_err(|error| {
            let cause = find_root_cause(&error);
            let message = format!("cannot reach the coordinator at {}: {cause}", self.url);
            // rustls reports a rejected certificate or handshake as `InvalidData`.
            let is_tls_error =
                cause.downcast_ref().is_some_and(|io_error: &std::io::Error| io_error.kind() == ErrorKind::InvalidData);
            if is_tls_error { Status::unauthenticated(message) } else { Status::unavailable(message) }
        })?;
        // The system accepts connections for a process that is suspended.
        let mut health = HealthClient::new(channel.clone());
        if tokio::time::timeout(CONNECT_TIMEOUT, health.check(HealthCheckRequest::default())).await.is_err() {
            return Err(Status::unavailable(format!(
                "the coordinator at {} has not answered within {} s. If the command that hosts it is suspended \
                 (Ctrl-Z), continue it with `fg`",
                self.url,
                CONNECT_TIMEOUT.as_secs()
            )));
        }
        // Read the token after connecting: a coordinator creates it before listening, and a worker may start first.
        Ok(InterceptedService::new(channel, self.load_bearer_token()?))
    }

    fn parse_uri(&self) -> Result<Uri, Status> {
        let url = if self.url.contains("://") { self.url.clone() } else { format!("http://{}", self.url) };
        let uri = url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        uri.ok_or_else(|| {
            Status::invalid_argument(format!("`{}` is not an HTTP(S) URL, such as http://127.0.0.1:7420", self.url))
        })
    }

    fn build_endpoint(&self) -> Result<Endpoint, Status> {
        let uri = self.parse_uri()?;
        let endpoint = Endpoint::from(uri.clone())
            .connect_timeout(CONNECT_TIMEOUT)
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(2 * STREAM_WINDOW_BYTES)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT);
        if uri.scheme_str() == Some("http") {
            // A TLS coordinator would close a plaintext connection without an error message, and a worker would retry
            // indefinitely.
            if self.token.is_none()
                && self
                    .credentials_directory
                    .as_ref()
                    .is_some_and(|directory| directory.join(CA_CERTIFICATE_FILE).exists())
            {
                let message = format!("the credentials are for TLS, so {} must begin with https://", self.url);
                return Err(Status::invalid_argument(message));
            }
            let message = format!("{} would send the token unencrypted; use https:// for a remote host", self.url);
            return if is_loopback(&uri) { Ok(endpoint) } else { Err(Status::invalid_argument(message)) };
        }
        let directory = self.credentials_directory.as_deref().ok_or_else(|| {
            Status::invalid_argument(format!(
                "{} needs --credentials, a directory with {CA_CERTIFICATE_FILE}",
                self.url
            ))
        })?;
        let path = directory.join(CA_CERTIFICATE_FILE);
        let certificate_error = |cause: &dyn Error| {
            Status::invalid_argument(format!("cannot load the CA certificate {}: {cause}", path.display()))
        };
        let ca_certificate = std::fs::read(&path).map_err(|error| certificate_error(&error))?;
        let tls = ClientTlsConfig::new()
            .ca_certificate(Certificate::from_pem(ca_certificate))
            .domain_name(self.server_name.as_deref().unwrap_or(extract_host(&uri)))
            .timeout(CONNECT_TIMEOUT);
        endpoint.tls_config(tls).map_err(|error| certificate_error(find_root_cause(&error)))
    }

    fn load_bearer_token(&self) -> Result<BearerToken, Status> {
        let token = match (&self.token, &self.credentials_directory) {
            (Some(token), _) => Some(token.trim().to_owned()),
            (None, Some(directory)) => {
                read_token(directory).map_err(|error| Status::unauthenticated(error.to_string()))?
            }
            (None, None) => None,
        };
        let token = token.ok_or_else(|| {
            Status::unauthenticated(format!(
                "no token for {}: set INDUCTA_TOKEN, or pass the directory that contains it with --credentials",
                self.url
            ))
        })?;
        let mut header = AsciiMetadataValue::try_from(format!("Bearer {token}"))
            .map_err(|_| Status::invalid_argument("the token must be printable ASCII"))?;
        header.set_sensitive(true);
        Ok(BearerToken(header))
    }
}

/// Reads the token from a data or credentials `directory`. Returns `None` if the file is missing or empty.
pub fn read_token(directory: &Path) -> std::io::Result<Option<String>> {
    let path = directory.join(TOKEN_FILE);
    match std::fs::read_to_string(&path) {
        Ok(text) => Ok(Some(text.trim().to_owned()).filter(|token| !token.is_empty())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(std::io::Error::new(error.kind(), format!("cannot read {}: {error}", path.display()))),
    }
}

fn extract_host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

fn is_loopback(uri: &Uri) -> bool {
    extract_host(uri).eq_ignore_ascii_case("localhost")
        || extract_host(uri).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

pub fn find_root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, find_root_cause)
}

#[derive(Clone)]
pub struct BearerToken(AsciiMetadataValue);

impl Interceptor for BearerToken {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert("authorization", self.0.clone());
        Ok(request)
    }
}

/// Whether a retry of the call may succeed. Only a status caused by a transport error has a source.
pub fn is_transient(status: &Status) -> bool {
    status.code() == Code::Unavailable || status.source().is_some()
}

/// Returns an infinite exponential backoff, from 20 ms up to 1-2 s. Jitter desynchronises reconnecting workers.
pub fn create_backoff() -> impl Iterator<Item = Duration> + Send {
    let (min_delay, max_delay) = (Duration::from_millis(20), Duration::from_secs(1));
    ExponentialBuilder::new()
        .with_min_delay(min_delay)
        .with_max_delay(max_delay)
        .without_max_times()
        .with_jitter()
        .build()
}
