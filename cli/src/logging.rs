//! Logging to standard error.

use std::fmt::Display;
use std::io::{IsTerminal, stderr};

use serde::{Deserialize, Serialize};
use tracing::{Level, enabled, error, info};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;

/// The `tracing` target of user-facing messages. Enabled only if the log format is JSON.
const USER_MESSAGE_TARGET: &str = "messages";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Text,
    Json,
}

/// Installs the global subscriber. Targets that the filter does not name get `info` if `is_service`, otherwise `warn`.
pub fn init_logging(filter: Option<String>, format: LogFormat, is_service: bool) -> anyhow::Result<()> {
    // A bare word that is no level would be read as a target. Other programs' targets are usual in `RUST_LOG`.
    let is_mistyped = |word: &&str| {
        word.chars().all(char::is_alphanumeric) && *word != "inducta" && word.parse::<LevelFilter>().is_err()
    };
    if let Some(word) = filter.iter().flat_map(|filter| filter.split(',')).map(str::trim).find(is_mistyped) {
        anyhow::bail!("`{word}` is not off, error, warn, info, debug or trace. For a target, write `{word}=debug`");
    }
    let filter = filter.or_else(|| std::env::var(EnvFilter::DEFAULT_ENV).ok()).unwrap_or_default();
    let default_level = if is_service { "info" } else { "warn" };
    let message_level = if format == LogFormat::Json { "info" } else { "off" };
    let filter = EnvFilter::try_new(format!("{default_level},{filter},{USER_MESSAGE_TARGET}={message_level}"))?;
    let subscriber = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr).log_internal_errors(false);
    match format {
        LogFormat::Text => subscriber.with_ansi(stderr().is_terminal()).with_target(false).init(),
        LogFormat::Json => subscriber.json().flatten_event(true).init(),
    }
    Ok(())
}

/// Logs `message` if the log format is JSON, so that every stderr line is valid JSON. Returns whether it did.
pub fn log_if_json(level: Level, message: &dyn Display) -> bool {
    match level {
        Level::ERROR => error!(target: USER_MESSAGE_TARGET, "{message}"),
        _ => info!(target: USER_MESSAGE_TARGET, "{message}"),
    }
    enabled!(target: USER_MESSAGE_TARGET, Level::INFO)
}
