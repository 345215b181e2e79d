//! The HTML summary and result tables of a solved design.

use inducta_common::device::Device;
use inducta_common::{Answer, Target, Tolerance};
use maud::{Markup, html};

use crate::error_estimate::format_error_estimate;
use crate::number::{format_quantity, format_significant_digits};
use crate::page::{render_key_values, render_table};
use crate::result_tables::ResultTable;

/// Renders whether `answer` meets `target`, with its maximum deviation. `is_stale`: an older solver solved it.
pub fn render_verdict(answer: &Answer, target: &Target, is_stale: bool) -> Markup {
    let solution = &answer.solution;
    let headline = match (answer.within_tolerance, target.compute_deviation_ratio(&solution.temperature_c) <= 1.0) {
        _ if is_stale => "The design is not verified by this solver",
        (true, _) => "The design meets the tolerance",
        (false, true) => "The design breaks a constraint",
        (false, false) => "The design misses the tolerance",
    };
    let tolerance = match target.tolerance {
        Tolerance::Percent(tolerance_percent) => format!("±{} %", format_significant_digits(tolerance_percent, 4)),
        Tolerance::Kelvin(tolerance_k) => format!("±{} K", format_significant_digits(tolerance_k, 4)),
    };
    let mut entries = vec![
        ("Largest deviation", format_deviation(answer.max_deviation_k, answer.max_deviation_percent)),
        ("Tolerance", tolerance),
        ("Target", format_temperature_range(&target.temperature_c)),
    ];
    if !solution.coils.is_empty() {
        entries.push(("Supplied power", format_quantity(solution.balance.supplied_w, "W")));
    }
    html! {
        .verdict.good[answer.within_tolerance && !is_stale].bad[!answer.within_tolerance] {
            strong { (headline) }
            (render_key_values(entries))
            p.muted {
                "These figures are those of a finite-element solve."
                @if !answer.at_bounds.is_empty() {
                    " At an end of their range: " (answer.at_bounds.join(", "))
                    ". Wider ranges may give a better design."
                }
            }
            @for warning in &solution.warnings { p.bad { (warning) } }
        }
    }
}

pub fn format_deviation(deviation_k: f64, deviation_percent: f64) -> String {
    format!(
        "{}\u{a0}K ({}\u{a0}%)",
        format_significant_digits(deviation_k, 3),
        format_significant_digits(deviation_percent, 3)
    )
}

fn format_temperature_range(values: &[f64]) -> String {
    let [min, max] = [f64::min, f64::max]
        .map(|reducer| format_significant_digits(values.iter().copied().reduce(reducer).unwrap_or(0.0), 4));
    if min == max { format!("{min} °C") } else { format!("{min} to {max} °C") }
}

/// Renders the tables of constraints, coils, power balance, bodies and probes, and the error estimate. Empty tables are
/// omitted.
pub fn render_results(device: &Device, answer: &Answer) -> Markup {
    let format_optional = |value: Option<f64>| value.map_or("–".into(), |value| format_significant_digits(value, 5));
    let constraints = html! {
        @for constraint in &answer.constraints {
            tr {
                th { code { (constraint.expression) } }
                @for value in [constraint.value, constraint.min, constraint.max] { td { (format_optional(value)) } }
                @if constraint.met { td.good { "met" } } @else { td.bad { "broken" } }
            }
        }
    };
    let solution = &answer.solution;
    let tables = [
        ResultTable::from_coils(device, solution),
        ResultTable::from_balance(device, solution),
        ResultTable::from_bodies(device, solution),
        ResultTable::from_probes(solution),
    ];
    html! {
        @if !answer.constraints.is_empty() { (render_table(&["Constraint", "Value", "Min", "Max", ""], constraints)) }
        .pair { @for table in tables { @if !table.rows.is_empty() { (render_result_table(&table)) } } }
        @if let Some(line) = format_error_estimate(&solution.error_estimate) { p.muted { (line) } }
    }
}

fn render_result_table(ResultTable { headings, rows }: &ResultTable) -> Markup {
    let rows = html! { @for row in rows { tr { th { (row[0]) } @for cell in &row[1..] { td { (cell) } } } } };
    render_table(&headings.iter().map(String::as_str).collect::<Vec<_>>(), rows)
}
