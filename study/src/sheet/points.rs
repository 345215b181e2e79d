//! Point files: a column for each variable, a row for each point.

use super::unit::Unit;
use super::{ColumnHeader, Row, Sheet};
use crate::error::{InputError, StudyError};
use crate::{Study, Variable};

/// Parses a point file. A variable that has no column takes its value from `base_point`.
pub fn read_points(
    study: &Study,
    file_name: &str,
    bytes: &[u8],
    base_point: &[f64],
) -> Result<Vec<Vec<f64>>, StudyError> {
    let is_header_line = |line: &str| !line.contains([',', ';', '\t']) && match_variable(study, line).is_ok();
    let is_heading = |header: &ColumnHeader| match_variable(study, header.name).is_ok();
    Sheet::read(file_name, bytes, is_header_line, is_heading, |sheet| {
        let columns = sheet.find_data_columns();
        let variable_indices =
            map_columns_to_variables(study, sheet, &columns).map_err(|error| sheet.attach_header_span(error))?;
        let parse_point = |row: &Row| {
            let mut point = base_point.to_vec();
            for (&column, &variable_index) in columns.iter().zip(&variable_indices) {
                point[variable_index] = sheet.parse_number(row, column)?;
            }
            Ok(point)
        };
        sheet.rows.iter().map(parse_point).collect()
    })
}

/// Returns the variable index for each of `columns`.
fn map_columns_to_variables(study: &Study, sheet: &Sheet, columns: &[usize]) -> Result<Vec<usize>, InputError> {
    let variable_count = study.variables.len();
    if sheet.name_row.is_none() {
        let cause = format!("the file has no header, and {} columns for {variable_count} variables", columns.len());
        let error = InputError::new(cause).with_hint("name each column's variable in a first row");
        return if columns.len() == variable_count { Ok((0..variable_count).collect()) } else { Err(error) };
    }
    let mut variable_indices = Vec::new();
    for &column in columns {
        let header = sheet.parse_header(column);
        if header.name.is_empty() {
            return Err(InputError::new(format!("column {} has no name", column + 1)).with_hint("name its variable"));
        }
        let index = match_variable(study, header.name)?;
        // `match_variable` ignores the text after a bracket, which may be a unit.
        if header.name.contains(['(', '[']) && !study.variables[index].label.starts_with(header.name) {
            return Err(InputError::new(format!("heading `{}` is not recognised", header.name))
                .with_hint(format!("write `{}`, with values in the study's unit", study.variables[index].name)));
        }
        check_unit(study, &study.variables[index], &header)?;
        if variable_indices.contains(&index) {
            return Err(InputError::new(format!("variable `{}` has two columns", study.variables[index].name)));
        }
        variable_indices.push(index);
    }
    Ok(variable_indices)
}

/// Returns the index of the variable called `name`, or else of the only case-insensitive match by name or label.
fn match_variable(study: &Study, name: &str) -> Result<usize, InputError> {
    let normalise = |text: &str| text.split(['(', '[']).next().unwrap_or(text).trim().to_lowercase().replace('_', " ");
    let is_match = |variable: &Variable| {
        normalise(&variable.name) == normalise(name) || normalise(&variable.label) == normalise(name)
    };
    let mut matching_indices = (0..study.variables.len()).filter(|&index| is_match(&study.variables[index]));
    study.find_variable(name).or_else(|_| match (matching_indices.next(), matching_indices.next()) {
        (Some(index), None) => Ok(index),
        _ if study.parameter_names().any(|parameter| parameter == name) => {
            Err(InputError::new(format!("`{name}` is a parameter, not a variable")).with_hint("give it with --set"))
        }
        _ => Err(InputError::unknown_name(
            "variable",
            name,
            study.variables.iter().map(|variable| variable.name.as_str()),
        )),
    })
}

/// Values are not converted, so the header's unit must be the variable's, or a default unit if it has none.
fn check_unit(study: &Study, variable: &Variable, ColumnHeader { unit, .. }: &ColumnHeader) -> Result<(), InputError> {
    let default_units = [study.length_unit.symbol(), "A", "Hz", "V", "W", "°C", "C", "deg", "°"];
    let accepted_units = variable.unit().map_or(default_units.to_vec(), |variable_unit| vec![variable_unit]);
    let is_same_unit = |accepted_unit: &&str| {
        accepted_unit.eq_ignore_ascii_case(unit)
            || Unit::from_text(unit).is_some_and(|unit| Unit::from_text(accepted_unit) == Some(unit))
    };
    if ["", "-"].iter().chain(&accepted_units).any(is_same_unit) {
        return Ok(());
    }
    let cause = format!("the column of `{}` is in {unit}, which is not the study's unit for it", variable.name);
    Err(InputError::new(cause).with_hint("convert the values to the study's unit, and omit the unit from the header"))
}
