//! Validation of a target curve, and its interpolation at the profile points.

use inducta_common::property::interpolate_table;
use inducta_common::{TargetCurve, format_rounded};

use crate::error::{InputError, Span};
use crate::file::LengthUnit;

/// The fraction of the profile's length that a target may leave uncovered at each end, to allow rounded positions.
const COVERAGE_TOLERANCE: f64 = 2e-4;
/// The maximum target temperature, °C.
const MAX_TARGET_C: f64 = 1e6;

pub(crate) type SpanLookup<'a> = &'a dyn Fn(usize) -> Option<Span>;

/// Validates the curve and interpolates it at `positions`. `find_span` maps an entry index to its source span.
pub(crate) fn interpolate_curve(
    curve: &TargetCurve,
    positions: &[f64],
    unit: LengthUnit,
    find_span: SpanLookup,
) -> Result<Vec<f64>, InputError> {
    let attach_span =
        |error: InputError, entry_index: usize| find_span(entry_index).iter().fold(error, InputError::with_span);
    if let Some(entry_index) = curve.values.iter().position(|&value| !(value > 0.0 && value <= MAX_TARGET_C)) {
        let cause = format!(
            "a target must be above 0 °C and at most {MAX_TARGET_C} °C, and is {}",
            format_rounded(curve.values[entry_index], 6)
        );
        return Err(attach_span(InputError::new(cause), entry_index));
    }
    match (curve.position.len(), curve.values.len()) {
        (0, 1) => return Ok(vec![curve.values[0]; positions.len()]),
        (0, value_count) if value_count == positions.len() => return Ok(curve.values.clone()),
        (0, value_count) => {
            let cause = format!("the target has {value_count} temperatures for {} profile points", positions.len());
            return Err(InputError::new(cause).with_hint("give a position with each temperature"));
        }
        (position_count, value_count) if position_count != value_count => {
            return Err(InputError::new(format!(
                "the target has {position_count} positions and {value_count} temperatures"
            )));
        }
        _ => {}
    }
    if curve.position.iter().any(|position| !position.is_finite()) {
        return Err(InputError::new("a position of the target is not a finite number"));
    }
    let mut sorted_indices: Vec<usize> = (0..curve.values.len()).collect();
    sorted_indices.sort_by(|&a, &b| curve.position[a].total_cmp(&curve.position[b]));
    let (sorted_positions, values): (Vec<f64>, Vec<f64>) =
        sorted_indices.iter().map(|&entry_index| (curve.position[entry_index], curve.values[entry_index])).unzip();
    if let Some(index) = (1..sorted_indices.len())
        .find(|&index| sorted_positions[index - 1] == sorted_positions[index] && values[index - 1] != values[index])
    {
        let cause = format!(
            "the target has both {} and {} °C at position {}",
            values[index - 1],
            values[index],
            sorted_positions[index]
        );
        let error = InputError::new(cause).with_hint("for a step change, offset one of the two positions slightly");
        return Err(attach_span(attach_span(error, sorted_indices[index]), sorted_indices[index - 1]));
    }
    let (first, last, length) =
        (sorted_positions[0], sorted_positions[sorted_positions.len() - 1], positions.last().copied().unwrap_or(0.0));
    if first > COVERAGE_TOLERANCE * length || last < (1.0 - COVERAGE_TOLERANCE) * length {
        let cause = format!(
            "the target does not span the profile: it runs from {first} to {last}, the profile from 0 to {} {unit}",
            format_rounded(length, 6)
        );
        return Err(
            InputError::new(cause).with_hint(format!("a position is the distance from the profile's start, in {unit}"))
        );
    }
    Ok(positions.iter().map(|&position| interpolate_table(&sorted_positions, &values, position)).collect())
}
