//! The `inducta` binary: a gRPC client that can host a coordinator and a worker.

mod answers;
mod app;
mod assignment;
mod commands;
mod connection;
mod embedded_cluster;
mod error;
mod logging;
mod output;
mod progress;
mod query_client;
mod service;
mod settings;
mod tables;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use serde::Serialize;

use crate::app::App;
use crate::commands::Command;
use crate::error::{CliError, ExitStatus, Result};
use crate::logging::LogFormat;
use crate::settings::SettingsSources;

/// A solve makes many short-lived allocations, and the system's allocator returns their pages each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// More async threads than this only add wake-ups: solving, training and SQLite have threads of their own.
const MAX_ASYNC_THREADS: usize = 4;

/// Designs induction heaters: from a study file to a verified design.
#[derive(Parser)]
#[command(name = "inducta", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalFlags,
}

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Global options")]
struct GlobalFlags {
    /// Print the result as one JSON value
    #[arg(long, global = true)]
    json: bool,
    /// Read settings from this TOML file; flags and INDUCTA_* variables override it
    #[arg(long, global = true, value_name = "FILE", env = "INDUCTA_CONFIG")]
    config: Option<PathBuf>,
    /// What to log: error, warn, info, debug, or a tracing filter
    #[arg(long, global = true, value_name = "FILTER")]
    log: Option<String>,
    /// How to write logs
    #[arg(long, global = true, value_name = "FORMAT")]
    log_format: Option<LogFormat>,
}

fn main() -> ExitCode {
    execute(Cli::parse()).unwrap_or_else(error::CliError::print_message).into()
}

fn execute(Cli { command, global }: Cli) -> Result<ExitStatus> {
    let sources = SettingsSources::read(global.config.as_deref())?;
    let settings = sources.resolve(&global)?;
    logging::init_logging(settings.log, settings.log_format, command.is_service())
        .map_err(|error| CliError::input(format!("invalid log filter: {error}")))?;
    let app = App::new(sources, global.json);
    let thread_count = settings::get_core_count().min(MAX_ASYNC_THREADS);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(thread_count).enable_all().build()?;
    let result = runtime.block_on(execute_with_retry(&command, &app));
    // Do not block the exit on abandoned solve or training tasks.
    runtime.shutdown_background();
    result
}

/// Executes `command`, and retries it if it used another command's embedded coordinator and that one stopped.
async fn execute_with_retry(command: &Command, app: &App) -> Result<ExitStatus> {
    service::ignore_file_size_signal()?;
    loop {
        let result = command.execute(app).await;
        let was_shared = app.disconnect().await;
        if !(was_shared && matches!(result, Err(error::CliError::Unavailable(_)))) {
            return result;
        }
    }
}
