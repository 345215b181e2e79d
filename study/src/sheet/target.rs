//! Target files: a column of positions and a column of temperatures.

use super::heading::{ColumnRole, Heading};
use super::unit::Unit;
use super::{ColumnHeader, Sheet};
use crate::error::{InputError, StudyError};
use crate::{LengthUnit, Study};
use inducta_common::TargetCurve;

struct Column {
    index: usize,
    heading: Heading,
}

/// Parses a target file, converts it to the study's length unit and °C, and validates it against the profile.
pub fn read_target(study: &Study, file_name: &str, bytes: &[u8]) -> Result<TargetCurve, StudyError> {
    let is_heading = |header: &ColumnHeader| {
        let heading = Heading::from_header(header);
        heading.is_understood && heading.role.is_some()
    };
    Sheet::read(file_name, bytes, |_| false, is_heading, |sheet| parse_curve(study, sheet))
}

fn parse_curve(study: &Study, sheet: &Sheet) -> Result<TargetCurve, InputError> {
    let (position, temperature) = select_columns(sheet).map_err(|error| sheet.attach_header_span(error))?;
    let temperature_unit = temperature.heading.unit.unwrap_or(Unit::Celsius);
    let metres_per_unit = match position.as_ref().map(|position| position.heading.unit) {
        Some(None) => sheet.parse_length_unit()?,
        unit => unit.flatten().and_then(Unit::to_metres),
    };
    let scale = metres_per_unit.map_or(1.0, |metres| metres / study.length_unit.metres());
    let mut curve = TargetCurve::default();
    for row in &sheet.rows {
        if let Some(position) = &position {
            curve.position.push(scale * sheet.parse_number(row, position.index)?);
        }
        curve.values.push(temperature_unit.convert_to_celsius(sheet.parse_number(row, temperature.index)?));
    }
    study.build_target_with_spans(&curve, &|row| Some(sheet.rows[row].span.clone()))?;
    if metres_per_unit.is_none() {
        check_unit(study, &curve).map_err(|error| sheet.attach_header_span(error))?;
    }
    Ok(curve)
}

/// Rejects positions that appear to be in another length unit. In a smaller unit than the study's they would
/// pass the coverage check, and only the start of the curve would be used.
fn check_unit(study: &Study, curve: &TargetCurve) -> Result<(), InputError> {
    let (study_unit, profile_length) = (study.length_unit, study.profile_positions().pop().unwrap_or_default());
    let max_position = curve.position.iter().copied().fold(0.0, f64::max);
    let matches_length =
        |unit: &LengthUnit| (max_position * unit.metres() / (profile_length * study_unit.metres()) - 1.0).abs() < 1e-3;
    match LengthUnit::ALL.into_iter().find(matches_length) {
        Some(unit) if unit != study_unit && curve.values.iter().any(|&value| value != curve.values[0]) => {
            let cause = format!(
                "the positions end at {max_position}, which is the profile's end in {unit}, not in {study_unit}"
            );
            Err(InputError::new(cause)
                .with_hint(format!("name the column `position ({unit})` or `position ({study_unit})`")))
        }
        _ => Ok(()),
    }
}

/// Selects the (position, temperature) columns by header, or by order if the headers do not identify them.
fn select_columns(sheet: &Sheet) -> Result<(Option<Column>, Column), InputError> {
    let has_numbers =
        |column: &Column| sheet.rows.iter().any(|row| super::ParsedNumber::from_cell(row.cell(column.index)).is_some());
    let columns = sheet
        .find_data_columns()
        .into_iter()
        .map(|index| Column { index, heading: Heading::from_header(&sheet.parse_header(index)) });
    let mut columns: Vec<Column> =
        columns.filter(|column| column.heading.role.is_some() || has_numbers(column)).collect();
    let count_with_role =
        |columns: &[Column], role| columns.iter().filter(|column| column.heading.role == Some(role)).count();
    if count_with_role(&columns, ColumnRole::Position) == 1 && count_with_role(&columns, ColumnRole::Temperature) == 1 {
        columns.retain(|column| column.heading.role.is_some());
    }
    if let Some(column) = columns.iter().find(|column| !column.heading.is_understood) {
        let ColumnHeader { name, unit } = sheet.parse_header(column.index);
        let text = if unit.is_empty() { name.to_owned() } else { format!("{name} ({unit})") };
        return Err(InputError::new(format!("the quantity or the unit of heading `{text}` is not recognised"))
            .with_hint("write `position (mm)`, with mm, cm, m, in or µm, and `temperature (°C)`, with °C, K or °F"));
    }
    let is_ambiguous = columns.len() > 2
        || count_with_role(&columns, ColumnRole::Position) > 1
        || count_with_role(&columns, ColumnRole::Temperature) > 1;
    columns
        .sort_by_key(|column| column.heading.role.map_or(1, |role| if role == ColumnRole::Position { 0 } else { 2 }));
    let temperature = columns.pop().filter(|column| !is_ambiguous && column.heading.role != Some(ColumnRole::Position));
    temperature.map(|temperature| (columns.pop(), temperature)).ok_or_else(|| {
        InputError::new("the file does not have one column of positions and one of temperatures")
            .with_hint("name the columns `position` and `temperature_c`")
    })
}
