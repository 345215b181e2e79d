//! The subcommands, one per file. Each has its `Args` and an `execute`.

mod cancel;
mod check;
mod control;
mod coordinator;
mod credentials;
mod delete;
mod design;
mod export;
mod new;
mod predict;
mod report;
mod run;
mod schema;
mod solve;
mod status;
mod worker;

use crate::app::App;
use crate::error::{ExitStatus, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a bundled study to edit
    New(new::Args),
    /// Validate a study, and draw its device
    Check(check::Args),
    /// Solve a study at one point or at many
    Solve(solve::Args),
    /// Run a whole campaign, or resume it
    Run(run::Args),
    /// List the campaigns and the workers
    Status(status::Args),
    /// Stop a campaign, and keep what it has stored
    Cancel(cancel::Args),
    /// Remove a campaign, and free its disk space
    Delete(delete::Args),
    /// Write a database or the networks to a file
    Export(export::Args),
    /// Find all variables for a target
    Design(design::Args),
    /// Find the control variables for a target, on a design that is built
    Control(control::Args),
    /// Estimate a profile with the forward surrogate
    Predict(predict::Args),
    /// Write a campaign as one self-contained web page
    Report(report::Args),
    /// Serve campaigns to workers and clients
    Coordinator(coordinator::Args),
    /// Solve samples that a coordinator assigns
    Worker(worker::Args),
    /// Generate a token and a certificate for a coordinator that other machines reach
    Credentials(credentials::Args),
    /// Print the JSON Schema of a study file, for editors
    Schema,
}

impl Command {
    pub async fn execute(&self, app: &App) -> Result<ExitStatus> {
        match self {
            Self::New(args) => args.execute(app),
            Self::Check(args) => args.execute(app),
            Self::Solve(args) => args.execute(app),
            Self::Run(args) => args.execute(app).await,
            Self::Status(args) => args.execute(app).await,
            Self::Cancel(args) => args.execute(app).await,
            Self::Delete(args) => args.execute(app).await,
            Self::Export(args) => args.execute(app).await,
            Self::Design(args) => args.execute(app).await,
            Self::Control(args) => args.execute(app).await,
            Self::Predict(args) => args.execute(app).await,
            Self::Report(args) => args.execute(app).await,
            Self::Coordinator(args) => args.execute(app).await,
            Self::Worker(args) => args.execute(app).await,
            Self::Credentials(args) => args.execute(app),
            Self::Schema => schema::execute(app),
        }
    }

    /// Whether the command runs until it receives a shutdown signal.
    pub fn is_service(&self) -> bool {
        matches!(self, Self::Coordinator(_) | Self::Worker(_))
    }
}
