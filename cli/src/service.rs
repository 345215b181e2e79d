//! Signal handling and health probes for long-running commands.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use inducta_proto::listener::bind_listener;
use prometheus_client::registry::Registry;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};
use tokio_util::sync::CancellationToken;
use tracing::info;

use crate::error::{CliError, Result};
use crate::settings::Settings;

static HAS_SHUTDOWN_HANDLER: AtomicBool = AtomicBool::new(false);

/// Returns a token that is cancelled on Ctrl-C or SIGTERM.
pub fn install_shutdown_handler() -> Result<CancellationToken> {
    HAS_SHUTDOWN_HANDLER.store(true, Ordering::Relaxed);
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);

    let shutdown = CancellationToken::new();
    let handler_token = shutdown.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => handler_token.cancel(),
            _ = terminate.recv() => handler_token.cancel(),
        }
    });
    Ok(shutdown)
}

/// Runs `task`, which must not wait for another process. Ctrl-C or SIGTERM ends this one only after it. A command may
/// call this once.
pub fn defer_termination<T>(task: impl FnOnce() -> Result<T>) -> Result<T> {
    if HAS_SHUTDOWN_HANDLER.load(Ordering::Relaxed) {
        return task();
    }
    let (has_ended, received_signal) = (Arc::<AtomicBool>::default(), Arc::<AtomicUsize>::default());
    for signal in [SIGINT, SIGTERM] {
        flag::register_usize(signal, received_signal.clone(), signal as usize)?;
        flag::register_conditional_default(signal, has_ended.clone())?;
    }
    let result = task();
    has_ended.store(true, Ordering::SeqCst);
    if let signal @ 1.. = received_signal.load(Ordering::SeqCst) {
        low_level::emulate_default_handler(signal as i32)?;
    }
    result
}

/// Handles SIGXFSZ, so that a write beyond `RLIMIT_FSIZE` returns an error instead of terminating the process.
pub fn ignore_file_size_signal() -> Result<()> {
    #[cfg(unix)]
    drop(tokio::signal::unix::signal(rustix::process::Signal::XFSZ.as_raw().into())?);
    Ok(())
}

/// Serves health and metrics until the process exits, if `settings.probes` is set.
pub async fn serve_probes(settings: &Settings, metrics: Arc<Registry>) -> Result<()> {
    let Some(address) = &settings.probes else { return Ok(()) };
    let listener = bind_listener(resolve_socket_address(address).await?);
    let listener = listener.map_err(|error| CliError::runtime(format!("cannot listen on {address}: {error}")))?;
    info!(probes = %listener.local_addr()?, "serving health and metrics");
    tokio::spawn(inducta_proto::probes::serve(listener, metrics));
    Ok(())
}

/// Resolves `address`, preferring IPv4 if it has several results.
pub async fn resolve_socket_address(address: &str) -> Result<std::net::SocketAddr> {
    let resolved = tokio::net::lookup_host(address).await.ok().and_then(Iterator::min);
    resolved.ok_or_else(|| CliError::input(format!("invalid listen address `{address}`; expected e.g. 127.0.0.1:7420")))
}
