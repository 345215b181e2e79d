//! The checks that `inducta check` reports, and that `inducta run` makes before it starts a campaign.

use std::sync::Arc;

use inducta_common::cancellation::Cancellation;
use inducta_common::format_rounded;
use inducta_common::solution::Accuracy;
use inducta_study::{LengthUnit, RangeCheck, SolveRequest, Study, StudyError};
use serde::{Serialize, Serializer};

use crate::engine::Engine;
use crate::skin_depth::{SkinDepth, compute_skin_depths};

/// It serialises to the JSON of `inducta check`.
#[derive(Serialize)]
pub struct CheckReport {
    pub name: String,
    pub length_unit: LengthUnit,
    pub size: DeviceSize,
    pub skin_depths: Vec<SkinDepth>,
    #[serde(serialize_with = "serialise_ranges")]
    pub ranges: RangeCheck,
    pub warnings: Vec<String>,
}

/// In the study's length unit.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct DeviceSize {
    pub diameter: f64,
    pub height: f64,
}

/// Samples the variables' ranges, and solves the initial point, since some errors show only on the mesh.
pub fn check_study(study: &Arc<Study>) -> Result<CheckReport, StudyError> {
    let request =
        SolveRequest { accuracy: Accuracy::Default, ..SolveRequest::new(study.clone(), study.initial_point()) };
    let (ranges, result) = std::thread::scope(|scope| {
        let ranges = scope.spawn(|| study.check_ranges());
        let result = Engine::default().solve_request(&request, &Cancellation::default());
        (ranges.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), result)
    });
    let mut warnings = match &result {
        Ok(output) => output.solution.warnings.clone(),
        Err(error) if let Some(study_error) = error.to_study_error(study) => return Err(study_error),
        // Other points may still have a steady state.
        Err(error) => vec![format!("the initial point cannot be solved: {error}")],
    };
    warnings.extend(ranges.invalid_points.iter().map(|point| point.to_study_error(study).to_string()));
    warnings.extend(ranges.unused_variables.iter().map(StudyError::to_string));
    warnings.extend(study.collect_parameter_warnings());
    if study.design.is_some() {
        ranges.require_valid_sample(study)?;
    }
    Ok(CheckReport {
        name: study.name.clone(),
        length_unit: study.length_unit,
        size: compute_size(study),
        skin_depths: compute_skin_depths(study, result.ok().map(|output| output.solution).as_ref()),
        ranges,
        warnings,
    })
}

/// Names each variable that some point has outside its range. It can be solved, but the unit may be wrong.
pub fn collect_range_warnings(study: &Study, points: &[Vec<f64>]) -> impl Iterator<Item = String> {
    study.variables.iter().enumerate().filter_map(|(index, variable)| {
        let point = points.iter().find(|point| !variable.contains(point[index]))?;
        let [value, min, max] = [point[index], variable.min, variable.max].map(|number| format_rounded(number, 9));
        Some(format!("{} = {value} is outside its range, {min} to {max}", variable.name))
    })
}

fn compute_size(study: &Study) -> DeviceSize {
    // Nine decimals, so that the round trip through metres does not turn 140 into 139.99999999999997.
    let convert_length = |length_m: f64| (1e9 * length_m / study.length_unit.metres()).round() / 1e9;
    let bounds = study.initial_device().compute_bounds();
    DeviceSize { diameter: convert_length(2.0 * bounds.max.r), height: convert_length(bounds.max.z - bounds.min.z) }
}

fn serialise_ranges<S: Serializer>(ranges: &RangeCheck, serializer: S) -> Result<S::Ok, S::Error> {
    let compute_fraction = |count: usize| count as f64 / ranges.sample_count.max(1) as f64;
    serde_json::json!({
        "samples": ranges.sample_count,
        "collision_share": compute_fraction(ranges.collision_count),
        "invalid_share": compute_fraction(ranges.invalid_count),
        "extremes": ranges.extreme_count,
        "invalid_extremes": ranges.invalid_extreme_count,
    })
    .serialize(serializer)
}
