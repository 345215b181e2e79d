//! Exit statuses, the CLI's error type, and error reporting.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use inducta_proto::client_channel::find_root_cause;
use inducta_study::{LoadError, StudyError};
use tonic::Code;
use tracing::Level;

use crate::logging;

pub type Result<T> = std::result::Result<T, CliError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitStatus {
    Success = 0,
    Failed = 1,
    BadInput = 2,
    OutOfTolerance = 3,
}

impl From<ExitStatus> for ExitCode {
    fn from(exit_status: ExitStatus) -> Self {
        Self::from(exit_status as u8)
    }
}

#[derive(Debug)]
pub enum CliError {
    /// Invalid usage or input.
    Input(String),
    /// Invalid input, with a source span.
    Study(StudyError),
    Runtime(String),
    /// The coordinator is unreachable or has disconnected. The call can be retried.
    Unavailable(String),
}

impl CliError {
    pub fn input(cause: impl Display) -> Self {
        Self::Input(format!("{cause:#}"))
    }

    pub fn runtime(cause: impl Display) -> Self {
        Self::Runtime(format!("{cause:#}"))
    }

    /// Writes the message to standard error and returns the exit status.
    pub fn print_message(self) -> ExitStatus {
        let (exit_status, message) = match self {
            Self::Input(message) => (ExitStatus::BadInput, format!("error: {message}")),
            Self::Study(error) => (ExitStatus::BadInput, render_diagnostic(&error)),
            Self::Runtime(message) | Self::Unavailable(message) => (ExitStatus::Failed, format!("error: {message}")),
        };
        if !logging::log_if_json(Level::ERROR, &message) {
            print_stderr(message);
        }
        exit_status
    }
}

/// Renders `error` with its source lines. Line wrapping is disabled, so that the message can be searched for.
fn render_diagnostic(error: &StudyError) -> String {
    let _ = miette::set_hook(Box::new(|_| Box::new(miette::MietteHandlerOpts::new().wrap_lines(false).build())));
    format!("{:?}", error.to_report()).trim_end().to_owned()
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if the pipe is closed.
pub fn print_stderr(line: impl Display) {
    if !logging::log_if_json(Level::INFO, &line) {
        let _ = writeln!(std::io::stderr(), "{line}");
    }
}

impl From<StudyError> for CliError {
    fn from(error: StudyError) -> Self {
        Self::Study(error)
    }
}

impl From<LoadError> for CliError {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::Invalid(error) => Self::Study(error),
            LoadError::Unreadable { .. } | LoadError::TooLarge { .. } => Self::input(error),
        }
    }
}

impl From<anyhow::Error> for CliError {
    fn from(error: anyhow::Error) -> Self {
        Self::runtime(error)
    }
}

impl From<std::io::Error> for CliError {
    fn from(error: std::io::Error) -> Self {
        Self::runtime(error)
    }
}

impl From<tonic::Status> for CliError {
    fn from(status: tonic::Status) -> Self {
        let message = status.message().to_owned();
        match status.code() {
            _ if std::error::Error::source(&status).is_some() => {
                Self::Unavailable(format!("the connection to the coordinator failed: {}", find_root_cause(&status)))
            }
            Code::InvalidArgument | Code::OutOfRange | Code::NotFound => Self::Input(message),
            Code::Unavailable => Self::Unavailable(message),
            _ => Self::Runtime(message),
        }
    }
}
