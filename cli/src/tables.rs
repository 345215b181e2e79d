//! Human-readable tables of solutions.

use comfy_table::{CellAlignment, Table, presets};
use inducta_common::solution::Solution;
use inducta_common::target::ConstraintResult;
use inducta_study::Study;
use inducta_views::ResultTable;
use inducta_views::number::{format_fixed, format_significant_digits};

/// The number of evenly spaced points shown of a longer profile. Its minimum and maximum are added to them.
const MAX_PROFILE_ROWS: usize = 11;

/// Right-aligns numeric columns and left-aligns the others.
pub fn format_table<Row: IntoIterator<Item = String>>(
    header: impl IntoIterator<Item: ToString>,
    rows: impl IntoIterator<Item = Row>,
) -> String {
    let rows: Vec<Vec<String>> = rows.into_iter().map(Vec::from_iter).collect();
    let is_numeric = |cell: &String| cell.chars().next().is_none_or(|first| first.is_ascii_digit() || first == '−');
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.into_iter().map(|heading| heading.to_string()));
    table.add_rows(&rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index > 0 && rows.iter().filter_map(|row| row.get(index)).all(is_numeric) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    replace_typographic_characters(&table.trim_fmt())
}

/// Replaces U+2212 minus signs and no-break spaces with ASCII, so that values can be pasted into a study or script.
pub fn replace_typographic_characters(text: &str) -> String {
    text.replace('−', "-").replace('\u{a0}', " ")
}

/// Joins the non-empty `parts` with blank lines.
pub fn join_paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// Formats every section of `solution`.
pub fn format_solution(study: &Study, solution: &Solution) -> String {
    let device = study.initial_device();
    join_paragraphs([
        format_variables(study, solution),
        format_profile(study, &solution.temperature_c),
        format_result_table(ResultTable::from_probes(solution)),
        format_result_table(ResultTable::from_bodies(device, solution)),
        format_result_table(ResultTable::from_coils(device, solution)),
        format_result_table(ResultTable::from_balance(device, solution)),
        format_constraints(&study.check_constraints(solution)),
        format_error_estimate(solution),
        format_warnings(solution),
    ])
}

pub fn format_error_estimate(solution: &Solution) -> String {
    inducta_views::format_error_estimate(&solution.error_estimate)
        .map_or_default(|line| replace_typographic_characters(&line))
}

pub fn format_warnings(solution: &Solution) -> String {
    solution.warnings.iter().map(|warning| format!("warning: {warning}")).collect::<Vec<_>>().join("\n")
}

/// Like the other section formatters, returns an empty string if the section has no rows.
pub fn format_variables(study: &Study, solution: &Solution) -> String {
    let rows = study.variables.iter().zip(study.extract_point(solution)).map(|(variable, value)| {
        let label = if variable.label == variable.name { String::new() } else { variable.label.clone() };
        let [value, min, max] = [value, variable.min, variable.max].map(|number| format_significant_digits(number, 5));
        [variable.name.clone(), value, min, max, label]
    });
    format_table_if_nonempty(["Variable", "Value", "Min", "Max", ""], rows)
}

pub fn format_profile(study: &Study, temperature_c: &[f64]) -> String {
    let Some([min_index, max_index]) = find_min_max_indices(temperature_c) else { return String::new() };
    let (positions, unit, last_index) = (study.profile_positions(), study.length_unit, temperature_c.len() - 1);
    let interval_count = MAX_PROFILE_ROWS.min(last_index + 1) - 1;
    let mut indices: Vec<usize> =
        (0..=interval_count).map(|row| (row * last_index + interval_count / 2) / interval_count).collect();
    indices.extend([min_index, max_index]);
    indices.sort_unstable();
    indices.dedup();
    let rows = indices.into_iter().map(|index| {
        let label = match (index == min_index, index == max_index) {
            (true, false) => "coldest",
            (false, true) => "hottest",
            _ => "",
        };
        [format_significant_digits(positions[index], 4), format_fixed(temperature_c[index], 1), label.to_owned()]
    });
    format_table([format!("Profile ({unit})"), "°C".into(), String::new()], rows)
}

/// Returns the indices of the minimum and the maximum, or `None` if `values` is empty.
pub fn find_min_max_indices(values: &[f64]) -> Option<[usize; 2]> {
    let compare_values = |lhs: &usize, rhs: &usize| values[*lhs].total_cmp(&values[*rhs]);
    Some([(0..values.len()).min_by(compare_values)?, (0..values.len()).max_by(compare_values)?])
}

pub fn format_result_table(ResultTable { headings, rows }: ResultTable) -> String {
    format_table_if_nonempty(headings, rows.into_iter())
}

pub fn format_constraints(results: &[ConstraintResult]) -> String {
    let rows = results.iter().map(|result| {
        let [value, min, max] = [result.value, result.min, result.max]
            .map(|number| number.map_or_default(|number| format_significant_digits(number, 5)));
        [result.expression.clone(), value, min, max, if result.met { "met" } else { "broken" }.to_owned()]
    });
    format_table_if_nonempty(["Constraint", "Value", "Min", "Max", ""], rows)
}

/// Returns an empty string if `rows` is empty.
pub fn format_table_if_nonempty<Row: IntoIterator<Item = String>>(
    header: impl IntoIterator<Item: ToString>,
    rows: impl ExactSizeIterator<Item = Row>,
) -> String {
    if rows.len() == 0 { String::new() } else { format_table(header, rows) }
}
