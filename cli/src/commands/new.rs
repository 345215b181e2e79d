//! `inducta new`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use inducta_study::examples::{self, Example};
use serde_json::json;

use crate::app::App;
use crate::error::{CliError, ExitStatus, Result};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The study file to create
    file: PathBuf,
    /// The bundled study to start from
    #[arg(long, value_name = "NAME", default_value = examples::ALL[0].name, value_parser = build_example_parser())]
    example: Example,
}

fn build_example_parser() -> impl TypedValueParser<Value = Example> {
    PossibleValuesParser::new(examples::ALL.iter().map(|example| example.name))
        .try_map(|name| examples::ALL.iter().copied().find(|example| example.name == name).ok_or("no such example"))
}

impl Args {
    pub fn execute(&self, app: &App) -> Result<ExitStatus> {
        let (file, example) = (self.file.display().to_string(), self.example.name);
        if self.file.is_file() {
            return Err(CliError::input(format!("{file} already exists; choose another name, or remove it")));
        }
        output::write(&self.file, self.example.text)?;
        let format_text =
            || format!("Wrote the {example} example to {file}. Edit it, then try `inducta check {file}`.");
        app.print(&json!({ "file": file, "example": example }), format_text)?;
        Ok(ExitStatus::Success)
    }
}
