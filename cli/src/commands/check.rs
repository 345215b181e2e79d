//! `inducta check`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use inducta_common::device::Device;
use inducta_common::format_rounded;
use inducta_engine::{CheckReport, check_study};
use inducta_study::{LengthUnit, RangeCheck, Study, load_study_text};
use inducta_views::draw_device;
use inducta_views::number::{format_fixed, format_quantity, format_significant_digits};

use crate::app::App;
use crate::error::{ExitStatus, Result, print_stderr};
use crate::tables::{format_table_if_nonempty, join_paragraphs, replace_typographic_characters};
use crate::{assignment, output};

#[derive(clap::Args)]
pub struct Args {
    /// The study file
    study: PathBuf,
    /// Give a parameter another value
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment::parse_assignment)]
    parameters: Vec<(String, f64)>,
    /// Draw the device to scale, even if its parts overlap
    #[arg(long, value_name = "FILE.svg")]
    draw: Option<PathBuf>,
}

impl Args {
    pub fn execute(&self, app: &App) -> Result<ExitStatus> {
        self.draw.iter().try_for_each(|path| output::check_extension(path, "svg"))?;
        let text = load_study_text(&self.study)?;
        let study = Study::parse(&self.study.display().to_string(), &text);
        if let (Err(_), Some(path)) = (&study, &self.draw)
            && let Some((device, unit)) = Study::parse_unchecked_device(&text)
        {
            write_drawing(path, &device, unit)?;
        }
        let study = Arc::new(study?.with_parameters(&self.parameters)?);
        self.draw.iter().try_for_each(|path| write_drawing(path, study.initial_device(), study.length_unit))?;
        let report = check_study(&study)?;
        app.print(&report, || format_report(&study, &report))?;
        Ok(ExitStatus::Success)
    }
}

fn write_drawing(path: &Path, device: &Device, unit: LengthUnit) -> Result<()> {
    output::write(path, draw_device(device, unit))?;
    print_stderr(format!("Drew the device in {}", path.display()));
    Ok(())
}

fn format_report(study: &Study, report: &CheckReport) -> String {
    let (device, unit) = (study.initial_device(), study.length_unit);
    let physics = match (device.coils.is_empty(), device.surroundings) {
        (true, _) => "heat only",
        (_, None) => "eddy currents only",
        _ => "eddy currents and heat",
    };
    let format_length = |length: f64| format!("{} {unit}", format_significant_digits(length, 4));
    let [diameter, height] = [report.size.diameter, report.size.height].map(format_length);
    let summary = format!(
        "{} is valid: {}\nPhysics: {physics}\nBodies: {}, coils: {}, variables: {}\n\
         Size: {diameter} in diameter, {height} high",
        study.file_name(),
        study.name,
        device.bodies.len(),
        device.coils.len(),
        study.variables.len(),
    );
    let rows = report.skin_depths.iter().map(|skin_depth| {
        let temperature_text = skin_depth.temperature_c.map_or_default(|temperature_c| format_fixed(temperature_c, 0));
        let depth = format!("{} {unit}", format_significant_digits(skin_depth.depth, 3));
        [
            skin_depth.part.clone(),
            skin_depth.material.clone(),
            temperature_text,
            format_quantity(skin_depth.frequency_hz, "Hz"),
            depth,
        ]
    });
    let warnings = report.warnings.iter().map(|warning| format!("warning: {warning}"));
    let ranges = (!study.variables.is_empty()).then(|| describe_invalid_samples(&report.ranges));
    join_paragraphs([
        replace_typographic_characters(&summary),
        format_table_if_nonempty(["Part", "Material", "°C", "Frequency", "Skin depth"], rows),
        ranges.into_iter().chain(warnings).collect::<Vec<_>>().join("\n"),
    ])
}

/// Formats the percentage of samples, and the number of range extremes, at which the device is invalid.
pub fn describe_invalid_samples(ranges: &RangeCheck) -> String {
    let RangeCheck { sample_count, collision_count, invalid_count, extreme_count, invalid_extreme_count, .. } = *ranges;
    let format_percent = |count: usize| format_rounded(100.0 * count as f64 / sample_count as f64, 3);
    let other_failures_text = match invalid_count - collision_count {
        0 => String::new(),
        other_failure_count => format!(", and {} % fail for another reason", format_percent(other_failure_count)),
    };
    format!(
        "Parts collide in {} % of {sample_count} samples of the ranges{other_failures_text}. \
         The device is valid at {} of {extreme_count} extremes.",
        format_percent(collision_count),
        extreme_count - invalid_extreme_count
    )
}
