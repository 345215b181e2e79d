//! `inducta schema`.

use inducta_study::Study;

use crate::app::App;
use crate::error::{ExitStatus, Result};

pub fn execute(app: &App) -> Result<ExitStatus> {
    let schema = Study::generate_schema();
    app.print(&schema, || format!("{schema:#}"))?;
    Ok(ExitStatus::Success)
}
