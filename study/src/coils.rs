//! Coils and their supplies at a point.

use std::f64::consts::{PI, SQRT_2};

use crate::error::{InputError, check_count_limit};
use crate::file::{self, StudyFile};
use crate::limits;
use crate::materials::check_magnetic_properties;
use crate::scope::{Scope, ValueRange};
use crate::syntax::{Either, Number, Spanned, select_exactly_one};
use inducta_common::device::{Coil, Conductor, Device, Drive, Material, Section, Supply, Turn};
use inducta_common::geometry::Point;
use inducta_common::{ZERO_CELSIUS, format_rounded};

const DEFAULT_COOLED_C: f64 = 30.0;
/// The least skin depth of a solid turn, over its size. The turn's current is a difference of terms that grow with the
/// inverse square of this ratio, so below it rounding errors exceed the accuracy of its loss, and later of all results.
const MIN_SKIN_DEPTH_RATIO: f64 = 2e-5;

pub fn build_coils(
    file: &StudyFile,
    materials: &[Material],
    scope: &Scope,
) -> Result<(Vec<Coil>, Vec<Supply>), InputError> {
    let (mut coils, mut supplies) = (Vec::<Coil>::new(), Vec::new());
    let mut total_turn_count = 0;
    for entry in &file.coils {
        let frequency = scope.evaluate_number(&entry.frequency, "the frequency", ValueRange::Positive)?;
        let same_supply_coil =
            file.coils.iter().zip(&coils).find(|(other, _)| entry.supply.is_some() && other.supply == entry.supply);
        let supply_index = same_supply_coil.map_or(supplies.len(), |(_, coil)| coil.supply_index);
        if same_supply_coil.is_none() {
            supplies.push(Supply { name: entry.supply.as_ref().unwrap_or(&entry.name).to_string(), frequency });
        }
        let (drive, is_reversed) = build_drive(entry, file, scope)?;
        let phase =
            scope.evaluate_optional(&entry.phase_deg, "the phase", ValueRange::Any)?.unwrap_or(0.0).to_radians();
        let cooled_temperature_k = entry
            .cooled_c
            .as_ref()
            .map_or(Ok(DEFAULT_COOLED_C + ZERO_CELSIUS), |number| scope.evaluate_temperature_k(number))?;
        coils.push(Coil {
            name: entry.name.to_string(),
            material_index: resolve_material(entry, file, materials, cooled_temperature_k)?,
            supply_index,
            phase: if is_reversed { phase + PI } else { phase },
            drive,
            cooled_temperature_k,
            conductor: build_conductor(entry, &mut total_turn_count, scope)?,
        });
    }
    Ok((coils, supplies))
}

/// Checks that coils on one supply have the same frequency, that coils with the same frequency name their
/// supplies, and that no two coils hold the same probe.
pub fn check_frequencies(file: &StudyFile, scope: &Scope) -> Result<(), InputError> {
    let evaluate_constant = |number: &Number| scope.evaluate_constant(number, "", ValueRange::Any).ok();
    for (index, coil) in file.coils.iter().enumerate() {
        for other in &file.coils[..index] {
            let (frequency, other_frequency) = (&coil.frequency, &other.frequency);
            let is_same_expression = frequency.value == other_frequency.value;
            let build_error = |cause: &str, hint: &str| {
                let cause = format!("coils `{}` and `{}` {cause}", other.name, coil.name);
                Err(frequency.build_error(cause).with_span(&other_frequency.span).with_hint(hint))
            };
            if is_same_expression && (coil.supply.is_none() || other.supply.is_none()) {
                let hint = "give each a `supply`: the same name locks their phases, distinct names decouple them";
                return build_error("have the same frequency, and do not both name their supply", hint);
            }
            let is_same_value = is_same_expression
                || evaluate_constant(frequency).is_some_and(|value| evaluate_constant(other_frequency) == Some(value));
            if coil.supply.is_some() && coil.supply == other.supply && !is_same_value {
                return build_error(
                    "share a supply, but not their frequency",
                    "use the same `frequency` expression in both, or name two supplies",
                );
            }
            if let (Some(hold), Some(other_hold)) = (&coil.hold, &other.hold)
                && hold.probe == other_hold.probe
            {
                let cause = format!("coils `{}` and `{}` both hold probe `{}`", other.name, coil.name, hold.probe);
                return Err(hold
                    .probe
                    .build_error(cause)
                    .with_span(&other_hold.probe.span)
                    .with_hint("use a separate probe for each coil"));
            }
        }
    }
    Ok(())
}

/// Fails if a solid turn conducts so well that its skin depth cannot be resolved.
pub fn check_skin_depths(file: &StudyFile, device: &Device) -> Result<(), InputError> {
    let frequency_hz = device.supplies.iter().map(|supply| supply.frequency).fold(0.0, f64::max);
    for (coil, entry) in device.coils.iter().zip(&file.coils) {
        let (Conductor::Solid { section, .. }, Some(index)) = (&coil.conductor, coil.material_index) else { continue };
        let (material, min_depth_m) =
            (&device.materials[index], MIN_SKIN_DEPTH_RATIO * section.width.max(section.height));
        let depth_m = material.compute_skin_depth(frequency_hz, coil.cooled_temperature_k);
        if depth_m < min_depth_m {
            let conductivity = material.electrical_conductivity.evaluate_at(coil.cooled_temperature_k);
            let cause = format!(
                "the electrical conductivity of `{}`, {} S/m, gives coil `{}` a skin depth of {} m at {} Hz, \
                 which is too thin to compute",
                material.name,
                format_rounded(conductivity, 4),
                coil.name,
                format_rounded(depth_m, 2),
                format_rounded(frequency_hz, 6)
            );
            let max_conductivity = conductivity * (depth_m / min_depth_m).powi(2);
            let hint =
                format!("for an ideal conductor, give a conductivity of 1e{} S/m", max_conductivity.log10().floor());
            let material_entry = &file.materials[index];
            let properties = [&material_entry.electrical_conductivity, &material_entry.electrical_resistivity];
            let spans = properties.into_iter().flatten().map(Either::span).chain([&entry.frequency.span]);
            return Err(spans.fold(InputError::new(cause), InputError::with_span).with_hint(hint));
        }
    }
    Ok(())
}

/// Returns the drive, and whether its amplitude is negative, which shifts the phase by π.
fn build_drive(entry: &file::Coil, file: &StudyFile, scope: &Scope) -> Result<(Drive, bool), InputError> {
    let drives = [
        ("current_rms", entry.current_rms.as_ref()),
        ("current_peak", entry.current_peak.as_ref()),
        ("voltage_rms", entry.voltage_rms.as_ref()),
        ("power_w", entry.power_w.as_ref()),
        ("hold", entry.hold.as_ref().map(|hold| &hold.temperature_c)),
    ];
    let (key, number) = select_exactly_one(&entry.name.span, format_args!("coil `{}`", entry.name), drives)?;
    if let Some(hold) = &entry.hold {
        let probe_index = hold.probe.find_index("probe", file.probes.keys())?;
        return Ok((Drive::Hold { probe_index, temperature_k: scope.evaluate_temperature_k(number)? }, false));
    }
    if entry.power_w.is_some() {
        return Ok((Drive::Power(scope.evaluate_number(number, key, ValueRange::NonNegative)?), false));
    }
    let value = scope.evaluate_number(number, key, ValueRange::Any)?;
    let rms = value.abs() / if entry.current_peak.is_some() { SQRT_2 } else { 1.0 };
    Ok((if entry.voltage_rms.is_some() { Drive::Voltage(rms) } else { Drive::Current(rms) }, value < 0.0))
}

fn resolve_material(
    entry: &file::Coil,
    file: &StudyFile,
    materials: &[Material],
    cooled_temperature_k: f64,
) -> Result<Option<usize>, InputError> {
    let Some(name) = &entry.material else {
        if entry.winding.is_some() {
            return Ok(None);
        }
        return Err(entry.name.build_error(format!("coil `{}` needs a `material` for its solid turns", entry.name)));
    };
    let index = name.find_index("material", file.materials.keys())?;
    if check_magnetic_properties(&materials[index], &file.materials[index], cooled_temperature_k)? == 0.0 {
        let cause = format!("coil `{}` is made of `{name}`, which does not conduct", entry.name);
        return Err(name.build_error(cause).with_hint(format!("give [materials.{name}] an `electrical_conductivity`")));
    }
    Ok(Some(index))
}

fn build_conductor(entry: &file::Coil, total_turn_count: &mut usize, scope: &Scope) -> Result<Conductor, InputError> {
    match (&entry.section, &entry.turns, &entry.winding) {
        (Some(section_entry), Some(rows), None) if !rows.is_empty() => {
            let mut turns = Vec::new();
            for row in rows.iter() {
                let turn_count = count_row_turns(row, scope)?;
                *total_turn_count = total_turn_count.saturating_add(turn_count);
                check_count_limit(*total_turn_count, limits::MAX_TURNS, "solid turns")
                    .map_err(|error| error.with_span(&row.span).with_hint("describe fine wire as a `winding`"))?;
                append_row_turns(row, turn_count, scope, &mut turns)?;
            }
            Ok(Conductor::Solid { section: build_section(section_entry, scope)?, turns })
        }
        (None, None, Some(winding)) => {
            scope.evaluate_optional(&winding.fill, "the fill", ValueRange::UnitInterval)?;
            Ok(Conductor::Stranded {
                bounds: scope.evaluate_bounds(&winding.r, &winding.z)?,
                turn_count: scope.evaluate_number(&winding.turns, "the number of turns", ValueRange::Positive)?,
                fill_factor: scope.evaluate_optional(&winding.fill, "the fill", ValueRange::Positive)?.unwrap_or(1.0),
            })
        }
        _ => Err(entry
            .name
            .build_error(format!("coil `{}` needs either `section` and `turns`, or `winding`", entry.name))),
    }
}

fn build_section(entry: &Spanned<file::Section>, scope: &Scope) -> Result<Section, InputError> {
    let evaluate_size = |number: &Option<Number>, description| {
        number.as_ref().map(|number| scope.evaluate_length(number, description, ValueRange::Positive)).transpose()
    };
    let sizes = (
        evaluate_size(&entry.width, "the width")?,
        evaluate_size(&entry.height, "the height")?,
        evaluate_size(&entry.diameter, "the diameter")?,
    );
    let (width, height, is_round) = match sizes {
        (Some(width), Some(height), None) => (width, height, false),
        (None, None, Some(diameter)) => (diameter, diameter, true),
        _ => return Err(entry.build_error("a section needs either `width` and `height`, or `diameter`")),
    };
    let wall_thickness = evaluate_size(&entry.wall, "the wall")?;
    if wall_thickness.is_some_and(|wall_thickness| 2.0 * wall_thickness >= width.min(height) * (1.0 - 1e-6)) {
        let hint = "make it less than half the outer size, or leave it out for a solid turn";
        return Err(entry.build_error("the wall leaves no bore").with_hint(hint));
    }
    Ok(Section { width, height, is_round, wall_thickness })
}

fn count_row_turns(row: &file::Row, scope: &Scope) -> Result<usize, InputError> {
    row.count.as_ref().map_or(Ok(1), |number| scope.evaluate_count(number, "the count"))
}

fn append_row_turns(
    row: &Spanned<file::Row>,
    turn_count: usize,
    scope: &Scope,
    turns: &mut Vec<Turn>,
) -> Result<(), InputError> {
    if turn_count > 1 && row.pitch_r.is_none() && row.pitch_z.is_none() {
        return Err(row.build_error(format!("a row of {turn_count} turns needs `pitch_r` or `pitch_z`")));
    }
    let direction = scope.evaluate_optional(&row.direction, "the direction", ValueRange::Any)?.unwrap_or(1.0);
    if direction.abs() != 1.0 {
        return Err(row.build_error(format!("`direction` must be 1 or -1, and is {direction}")));
    }
    let evaluate_pitch = |number: &Option<Number>| {
        number.as_ref().map_or(Ok(0.0), |number| scope.evaluate_length(number, "the pitch", ValueRange::Any))
    };
    let pitch = Point::new(evaluate_pitch(&row.pitch_r)?, evaluate_pitch(&row.pitch_z)?);
    let row_centre = Point::new(
        scope.evaluate_length(&row.r, "r", ValueRange::Any)?,
        scope.evaluate_length(&row.z, "z", ValueRange::Any)?,
    );
    let centres = (0..turn_count).map(|index| row_centre + pitch * (index as f64 - (turn_count - 1) as f64 / 2.0));
    turns.extend(centres.map(|centre| Turn { centre, direction }));
    Ok(())
}

/// Returns the row of `entry.turns` that contains `turn_index`.
pub fn find_turn_row<'a>(entry: &'a file::Coil, turn_index: usize, scope: &Scope) -> Option<&'a Spanned<file::Row>> {
    let mut cumulative_count = 0;
    entry.turns.as_ref()?.iter().find(|row| {
        cumulative_count += count_row_turns(row, scope).unwrap_or(0);
        cumulative_count > turn_index
    })
}
