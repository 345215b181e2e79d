//! Warnings for a value in a property's table that looks like a slipped decimal point.

use inducta_common::device::{Device, SurfaceCondition, ThermalConductivity};
use inducta_common::property::Property;
use inducta_common::{ZERO_CELSIUS, format_rounded};

/// An outlier is this many times larger, or smaller, than both of its neighbours. That is a factor of ten on a slope.
const MIN_OUTLIER_RATIO: f64 = 5.0;
/// Neighbours that differ by more than this enclose a transition, such as the peak before a Curie point.
const MAX_NEIGHBOUR_RATIO: f64 = 10.0;
/// An end has one neighbour, so the next value must be within this ratio of it to show that the table is flat there.
const MAX_FLAT_RATIO: f64 = 1.5;
/// An end whose interval is below this fraction of the next one is a step that is drawn as a ramp.
const MIN_INTERVAL_FRACTION: f64 = 0.2;
const PERMEABILITY_KEY: &str = "relative_permeability";

pub fn collect_outlier_warnings(device: &Device) -> Vec<String> {
    let mut warnings = Vec::new();
    for material in &device.materials {
        let electrical = match &material.electrical_conductivity {
            Property::Reciprocal(resistivity) => ("electrical_resistivity", Some(&**resistivity)),
            conductivity => ("electrical_conductivity", Some(conductivity)),
        };
        let [radial, axial] = match &material.thermal_conductivity {
            Some(ThermalConductivity::Isotropic(property)) => [Some(property), None],
            Some(ThermalConductivity::Orthotropic { r, z }) => [Some(r), Some(z)],
            None => [None; 2],
        };
        let properties = [
            electrical,
            (PERMEABILITY_KEY, Some(&material.relative_permeability)),
            ("thermal_conductivity", radial),
            ("thermal_conductivity", axial),
            ("emissivity", material.emissivity.as_ref()),
        ];
        for (key, property) in properties {
            let outlier = describe_outlier(key, property);
            warnings.extend(outlier.map(|text| format!("the {key} table of material `{}` {text}", material.name)));
        }
    }
    for (number, surface) in (1..).zip(&device.surfaces) {
        if let SurfaceCondition::Exchange { emissivity, .. } = &surface.condition {
            let outlier = describe_outlier("emissivity", emissivity.as_ref());
            warnings.extend(outlier.map(|text| format!("the emissivity table of surface {number} {text}")));
        }
    }
    warnings
}

/// Describes the first outlier, if `property` is a table that has one.
fn describe_outlier(key: &str, property: Option<&Property>) -> Option<String> {
    let Property::Table { temperatures_k, values } = property? else { return None };
    // A permeability often falls by orders of magnitude in its first or last interval.
    let index = (0..values.len()).find(|&index| is_outlier(temperatures_k, values, index, key != PERMEABILITY_KEY))?;
    let neighbour = values[if index == 0 { 1 } else { index - 1 }];
    let [value, temperature_c, neighbour] =
        [values[index], temperatures_k[index] - ZERO_CELSIUS, neighbour].map(|number| format_rounded(number, 6));
    Some(format!(
        "has {value} at {temperature_c} °C (point {}), next to {neighbour}; check its decimal point",
        index + 1
    ))
}

fn is_outlier(temperatures_k: &[f64], values: &[f64], index: usize, includes_ends: bool) -> bool {
    let compute_ratio = |a: usize, b: usize| values[a].max(values[b]) / values[a].min(values[b]);
    let compute_interval = |a: usize, b: usize| (temperatures_k[a] - temperatures_k[b]).abs();
    let is_jump =
        |other: usize| compute_ratio(index, other) >= MIN_OUTLIER_RATIO && compute_interval(index, other) > 0.0;
    if values.len() < 3 {
        return false;
    }
    if (1..values.len() - 1).contains(&index) {
        // A value between its neighbours cannot pass: their ratio would be at least 25.
        return is_jump(index - 1) && is_jump(index + 1) && compute_ratio(index - 1, index + 1) <= MAX_NEIGHBOUR_RATIO;
    }
    let (neighbour, next) = if index == 0 { (1, 2) } else { (index - 1, index - 2) };
    includes_ends
        && is_jump(neighbour)
        && values[index] > 0.0
        && compute_ratio(neighbour, next) <= MAX_FLAT_RATIO
        && compute_interval(index, neighbour) >= MIN_INTERVAL_FRACTION * compute_interval(neighbour, next)
}
