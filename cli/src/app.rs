//! The context passed to every command: settings, coordinator connection and standard output.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};

use inducta_proto::client_channel::ClientChannel;
use serde::Serialize;
use tokio::sync::Mutex;

use crate::connection::{Connection, SolverRequirement};
use crate::error::{CliError, Result};
use crate::settings::{Settings, SettingsSources};

pub struct App {
    sources: SettingsSources,
    connection: Mutex<Connection>,
    /// Whether `--json` was given.
    pub json: bool,
}

impl App {
    pub fn new(sources: SettingsSources, json: bool) -> Self {
        Self { sources, connection: Mutex::default(), json }
    }

    /// Resolves the settings. Each non-null field of `flags` overrides the setting of the same name.
    pub fn resolve_settings(&self, flags: &impl Serialize) -> Result<Settings> {
        self.sources.resolve(flags)
    }

    /// Connects to the configured URL, else to the data directory's running coordinator, else to an embedded one.
    pub async fn connect(
        &self,
        flags: &impl Serialize,
        solver_requirement: SolverRequirement,
    ) -> Result<ClientChannel> {
        self.connection.lock().await.open(&self.resolve_settings(flags)?, solver_requirement).await
    }

    pub async fn is_hosting(&self) -> bool {
        matches!(*self.connection.lock().await, Connection::Embedded(_))
    }

    /// Stops the embedded cluster, if any. Returns whether the coordinator was embedded in another command.
    pub async fn disconnect(&self) -> bool {
        let connection = std::mem::take(&mut *self.connection.lock().await);
        let was_shared = matches!(connection, Connection::Shared);
        connection.close().await;
        was_shared
    }

    /// Prints a command's result: `value` under `--json`, otherwise the output of `format_text`.
    pub fn print<T: Display>(&self, value: &impl Serialize, format_text: impl FnOnce() -> T) -> Result<()> {
        let mut writer = BufWriter::new(io::stdout().lock());
        let write_result = if self.json {
            serde_json::to_writer_pretty(&mut writer, value).map_err(io::Error::from)
        } else {
            write!(writer, "{}", format_text().to_string().trim_end())
        };
        match write_result.and_then(|()| writeln!(writer)).and_then(|()| writer.flush()) {
            // A reader such as `head` may close the pipe early.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(CliError::runtime(format!("cannot write to standard output: {error}")))
            }
            _ => Ok(()),
        }
    }
}
