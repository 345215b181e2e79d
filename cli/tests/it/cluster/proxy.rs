//! A TCP proxy between a worker and its coordinator that stalls, so that faults are always injected mid-campaign.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::spawn;

/// The proxy stalls after the worker has sent this many bytes: more than one result and fewer than three.
const BYTES_BEFORE_STALL: usize = 5_000;

pub struct StallingProxy {
    pub url: String,
    state: Arc<ProxyState>,
}

#[derive(Default)]
struct ProxyState {
    stalled: AtomicBool,
    resumed: AtomicBool,
}

impl StallingProxy {
    pub fn start(coordinator_url: &str) -> Self {
        let coordinator = coordinator_url.trim_start_matches("http://").to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = proxy.state.clone();
        spawn(move || {
            for worker in listener.incoming().flatten() {
                let Ok(coordinator) = TcpStream::connect(&coordinator) else { continue };
                let reverse_streams = (coordinator.try_clone().unwrap(), worker.try_clone().unwrap());
                for ((source, destination), stall_threshold) in
                    [((worker, coordinator), BYTES_BEFORE_STALL), (reverse_streams, usize::MAX)]
                {
                    let state = state.clone();
                    spawn(move || state.forward(source, destination, stall_threshold));
                }
            }
        });
        proxy
    }

    pub fn is_stalled(&self) -> bool {
        self.state.stalled.load(SeqCst)
    }

    /// Forwards the buffered data and disables stalling.
    pub fn resume(&self) {
        self.state.resumed.store(true, SeqCst);
    }
}

impl ProxyState {
    /// Copies `source` to `destination`. While stalled, neither data nor a close is forwarded in either direction.
    fn forward(&self, mut source: TcpStream, mut destination: TcpStream, stall_threshold: usize) {
        let (mut buffer, mut total_bytes) = ([0; 512], 0);
        loop {
            let byte_count = source.read(&mut buffer).unwrap_or(0);
            total_bytes += byte_count;
            self.stalled.fetch_or(total_bytes > stall_threshold, SeqCst);
            while self.stalled.load(SeqCst) && !self.resumed.load(SeqCst) {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            if byte_count == 0 || destination.write_all(&buffer[..byte_count]).is_err() {
                let _ = destination.shutdown(Shutdown::Both);
                return;
            }
        }
    }
}
