//! A proxy that limits the rate of a connection, and a download through it.

use std::time::Duration;

use inducta_proto::client_channel::{ConnectionConfig, PING_INTERVAL, PING_TIMEOUT};
use inducta_proto::exports_client::ExportsClient;
use inducta_proto::{ExportRequest, client};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};

use crate::fixture::CoordinatorFixture;

/// Forwards one connection to `url`, with at most that rate in each direction. Returns its own URL.
pub async fn start_slow_proxy(url: &str, megabits_per_second: usize) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (proxy_url, address) = (format!("http://{}", listener.local_addr().unwrap()), url.replace("http://", ""));
    let forward_bytes = move |mut source: OwnedReadHalf, mut destination: OwnedWriteHalf| async move {
        let mut buffer = vec![0; 1250 * megabits_per_second];
        while let byte_count @ 1.. = source.read(&mut buffer).await? {
            destination.write_all(&buffer[..byte_count]).await?;
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        std::io::Result::Ok(())
    };
    tokio::spawn(async move {
        let (from_client, to_client) = listener.accept().await?.0.into_split();
        let (from_server, to_server) = TcpStream::connect(address).await?.into_split();
        tokio::try_join!(forward_bytes(from_server, to_client), forward_bytes(from_client, to_server))
    });
    proxy_url
}

#[tokio::test]
async fn completes_export_that_outlasts_ping_timeout() {
    let fixture = CoordinatorFixture::start().await;
    fixture.add_worker();
    let campaign = fixture.submit_campaign(600).await;
    fixture.wait_for_campaign_end(&campaign).await;
    let config = fixture.coordinator.connection_config().clone();
    let config = ConnectionConfig { url: start_slow_proxy(&config.url, 1).await, ..config };
    let mut client = client!(ExportsClient, config.connect().await.unwrap());
    let request = ExportRequest { campaign, file_name: "db1.csv".into() };
    let (mut stream, mut content) = (client.export(request).await.unwrap().into_inner(), Vec::new());
    while let Some(piece) = stream.message().await.unwrap() {
        content.extend(piece.content);
    }
    assert!(content.len() as u64 > 125_000 * (PING_INTERVAL + PING_TIMEOUT).as_secs(), "{}", content.len());
    assert_eq!(String::from_utf8(content).unwrap().lines().count(), 601);
}
