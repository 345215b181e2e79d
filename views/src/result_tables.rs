//! The tables of a solution's results, built from the registry for both the terminal and HTML.

use inducta_common::device::Device;
use inducta_common::result_group::{ResultDefinition, ResultGroup, ResultInfo, Visibility};
use inducta_common::solution::Solution;

use crate::number::{format_fixed, format_quantity, format_significant_digits};

/// Above this coil count, the table has one row per coil instead of one column per coil.
const MAX_COIL_COLUMNS: usize = 6;
/// A power below both limits, such as that of an insulator, is shown as zero. The fraction is of the device's power.
const NEGLIGIBLE_POWER_W: f64 = 1e-3;
const NEGLIGIBLE_POWER_FRACTION: f64 = 1e-6;

/// Formatted cells. The first cell of each row is its heading.
#[derive(Debug, PartialEq)]
pub struct ResultTable {
    pub headings: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl ResultTable {
    pub fn from_probes(solution: &Solution) -> Self {
        let rows = solution.probes.iter().map(|(name, value)| vec![name.clone(), format_fixed(*value, 1)]);
        Self { headings: vec!["Probe".into(), "°C".into()], rows: rows.collect() }
    }

    pub fn from_bodies(device: &Device, solution: &Solution) -> Self {
        Self::from_parts("Body", solution.bodies.iter().collect(), device, solution).transpose()
    }

    pub fn from_coils(device: &Device, solution: &Solution) -> Self {
        let table = Self::from_parts("Coil", solution.coils.iter().collect(), device, solution);
        if solution.coils.len() > MAX_COIL_COLUMNS { table.transpose() } else { table }
    }

    pub fn from_balance(device: &Device, solution: &Solution) -> Self {
        Self::from_parts("Power balance", vec![(&String::new(), &solution.balance)], device, solution)
    }

    /// Builds a column for each part, and a row for each result that is shown for any of them.
    fn from_parts<Group: ResultGroup>(
        title: &str,
        parts: Vec<(&String, &Group)>,
        device: &Device,
        solution: &Solution,
    ) -> Self {
        let device_power_w = solution.balance.supplied_w.max(solution.balance.absorbed_w);
        let negligible_power_w = NEGLIGIBLE_POWER_W.min(NEGLIGIBLE_POWER_FRACTION * device_power_w);
        let mut definitions: Vec<_> = Group::DEFINITIONS.iter().collect();
        definitions.sort_by_key(|definition| definition.info.table_position);
        let mut rows = Vec::new();
        for ResultDefinition { info, get, .. } in definitions {
            let values = parts.iter().map(|(_, part)| get(part).filter(|&value| is_visible(info, value, device)));
            if values.clone().any(|value| value.is_some()) {
                let cells =
                    values.map(|value| value.map_or_default(|value| format_cell(info, value, negligible_power_w)));
                rows.push([format_label(info)].into_iter().chain(cells).collect());
            }
        }
        let part_names = parts.iter().map(|&(name, _)| name.clone());
        Self { headings: [title.to_owned()].into_iter().chain(part_names).collect(), rows }
    }

    fn transpose(self) -> Self {
        let mut columns = self.headings.into_iter().enumerate().map(|(index, heading)| {
            [heading].into_iter().chain(self.rows.iter().map(|row| row[index].clone())).collect()
        });
        Self { headings: columns.next().unwrap_or_default(), rows: columns.collect() }
    }
}

fn is_visible(info: &ResultInfo, value: f64, device: &Device) -> bool {
    match info.visibility {
        Visibility::Always => true,
        Visibility::IfNonzero => value != 0.0,
        Visibility::If(is_shown) => is_shown(device),
    }
}

fn format_label(info: &ResultInfo) -> String {
    let indent = if info.is_indented { "\u{a0}\u{a0}" } else { "" };
    let unit = if info.unit == "°C" { "\u{a0}°C" } else { "" };
    format!("{indent}{}{unit}", info.label)
}

fn format_cell(info: &ResultInfo, value: f64, negligible_power_w: f64) -> String {
    match info.unit {
        _ if info.is_shown_as_percent => format!("{}\u{a0}%", format_fixed(100.0 * value, 1)),
        "" => format_significant_digits(value, 3),
        "°C" => format_fixed(value, 1),
        "W" if value.abs() < negligible_power_w => format_quantity(0.0, "W"),
        unit => format_quantity(value, unit),
    }
}
