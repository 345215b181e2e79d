//! Token authentication and TLS.

use std::sync::Arc;

use inducta_coordinator::credentials::{generate_files, write_private_file};
use inducta_coordinator::{Config, Coordinator, StartError};
use inducta_proto::StatusRequest;
use inducta_proto::campaigns_client::CampaignsClient;
use inducta_proto::client_channel::ConnectionConfig;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};
use tonic::{Code, Status};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use crate::fixture::CoordinatorFixture;

async fn request_status(connection_config: &ConnectionConfig) -> Result<(), Status> {
    CampaignsClient::new(connection_config.connect().await?).status(StatusRequest {}).await.map(drop)
}

fn generate_credentials() -> TempDir {
    let directory = TempDir::new().unwrap();
    generate_files(&[])
        .unwrap()
        .iter()
        .for_each(|(name, text)| write_private_file(directory.path(), name, text).unwrap());
    directory
}

#[tokio::test]
async fn requires_token_except_for_health_and_metrics() {
    let fixture = CoordinatorFixture::start().await;
    fixture.submit_campaign(3).await;
    let token = fixture.coordinator.connection_config().token.clone().unwrap();
    for invalid_token in [&token[1..], &format!("{token}0"), "wrong"] {
        let connection_config =
            ConnectionConfig { token: Some(invalid_token.into()), ..fixture.coordinator.connection_config().clone() };
        assert_eq!(request_status(&connection_config).await.unwrap_err().code(), Code::Unauthenticated);
        HealthClient::new(connection_config.connect().await.unwrap())
            .check(HealthCheckRequest::default())
            .await
            .unwrap();
        let worker = inducta_worker::Worker { coordinator: connection_config, ..fixture.create_worker(|_| Ok(())) };
        assert!(fixture.spawn_worker(worker).await.unwrap().unwrap_err().to_string().contains("token"));
    }
    let reflection_method = "grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
    for method in ["inducta.v1.Campaigns/Status", "inducta.v1.Workers/Work", reflection_method] {
        assert!(
            fixture.send_http_request(&format!("POST /{method}"), "").await.starts_with("HTTP/1.1 401"),
            "{method}"
        );
    }
    let metrics = fixture.send_http_request("GET /metrics", "").await;
    assert!(metrics.contains("inducta_campaigns_running 1") && !metrics.contains("susceptor"), "{metrics}");
}

#[cfg(unix)]
#[tokio::test]
async fn keeps_token_file_private_and_reuses_it_after_restart() {
    use std::os::unix::fs::PermissionsExt;
    let fixture = CoordinatorFixture::start().await;
    let token = fixture.coordinator.connection_config().token.clone();
    assert_eq!(fixture.data_directory.path().join("token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fixture.restart(|_| {}).await.coordinator.connection_config().token, token);
}

#[tokio::test]
async fn serves_tls_only_to_clients_that_trust_certificate() {
    let (trusted_credentials, unrelated_credentials) = (generate_credentials(), generate_credentials());
    let fixture =
        CoordinatorFixture::start_with_config(|config| config.credentials = Some(trusted_credentials.path().into()))
            .await;
    let url = fixture.coordinator.connection_config().url.clone();
    let connection_config = ConnectionConfig {
        url: url.clone(),
        credentials_directory: Some(trusted_credentials.path().into()),
        ..ConnectionConfig::default()
    };
    request_status(&connection_config).await.unwrap();

    let certificate_error = request_status(&ConnectionConfig {
        credentials_directory: Some(unrelated_credentials.path().into()),
        ..connection_config.clone()
    })
    .await
    .unwrap_err();
    assert!(
        certificate_error.code() == Code::Unauthenticated && certificate_error.message().contains("certificate"),
        "{certificate_error}"
    );
    let plaintext_config = ConnectionConfig { url: url.replace("https", "http"), ..connection_config };
    assert!(request_status(&plaintext_config).await.unwrap_err().message().contains("must begin with https://"));
    assert!(
        request_status(&ConnectionConfig {
            token: fixture.coordinator.connection_config().token.clone(),
            ..plaintext_config
        })
        .await
        .is_err()
    );
}

#[tokio::test]
async fn rejects_plaintext_on_non_loopback_address() {
    let fixture = CoordinatorFixture::start().await;
    let public_config = Config { listen_address: ([0, 0, 0, 0], 0).into(), ..fixture.config.clone() };
    let error = Coordinator::start(&public_config).await.err().unwrap();
    assert!(matches!(error, StartError::Invalid(_)) && error.to_string().contains("TLS"));

    // 0.0.0.0 is not a loopback address, but would reach only this test's coordinator if the check failed.
    let url = fixture.coordinator.connection_config().url.replace("127.0.0.1", "0.0.0.0");
    let error =
        request_status(&ConnectionConfig { url, ..fixture.coordinator.connection_config().clone() }).await.unwrap_err();
    assert!(error.message().contains("unencrypted"), "{error}");
}

#[tokio::test]
async fn serves_dashboard_to_http1_client_over_tls_on_both_ip_versions() {
    let credentials = generate_credentials();
    let fixture = CoordinatorFixture::start_with_config(|config| {
        (config.credentials, config.listen_address) = (Some(credentials.path().into()), "[::]:0".parse().unwrap());
    })
    .await;
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(credentials.path().join("ca.crt")).unwrap()).unwrap();
    #[expect(deprecated, reason = "it selects the provider that the coordinator uses")]
    let mut config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    config.alpn_protocols = vec!["http/1.1".into()];
    let connector = TlsConnector::from(Arc::new(config));
    let port: u16 = fixture.coordinator.connection_config().url.rsplit(':').next().unwrap().parse().unwrap();
    // A client that never begins its handshake must not delay the others.
    let _stalled_client = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    let has_ipv6 = std::net::TcpListener::bind("[::1]:0").is_ok();
    for host in ["127.0.0.1"].into_iter().chain(has_ipv6.then_some("::1")) {
        let socket = TcpStream::connect((host, port)).await.unwrap();
        let (mut stream, mut response) =
            (connector.connect(host.try_into().unwrap(), socket).await.unwrap(), String::new());
        stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").await.unwrap();
        stream.read_to_string(&mut response).await.unwrap();
        assert!(response.starts_with("HTTP/1.1 200"), "{response}");
    }
}
