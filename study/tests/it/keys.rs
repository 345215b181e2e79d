//! How each study key maps to the parsed study and its device.

use std::assert_matches;
use std::f64::consts::{PI, SQRT_2};

use inducta_common::Tolerance;
use inducta_common::device::{Conductor, Drive, Radiation, SurfaceCondition, ThermalConductivity};
use inducta_common::solution::{Accuracy, BodyResult, CoilResult, Solution};
use inducta_study::LengthUnit;

use crate::{HEATER_STUDY, assert_approx_eq, assert_parse_error, edit_study, extend_study, parse_valid_study};

#[test]
fn applies_defaults_for_omitted_keys() {
    let study = parse_valid_study(HEATER_STUDY);
    let device = study.initial_device();
    let surroundings = device.surroundings.unwrap();
    assert_eq!((surroundings.convection, surroundings.radiation), (0.0, Radiation::ViewFactors));
    assert_eq!((device.coils[0].cooled_temperature_k, device.coils[0].phase), (303.15, 0.0));
    assert_eq!(device.materials[0].relative_permeability.as_constant(), Some(1.0));
    assert_eq!(study.accuracy, Accuracy::Default);
    assert_eq!(study.variables[0].compute_step(250.0), 5.0);
    assert_eq!(study.design.unwrap().hidden_layers, [64, 32]);
    assert_eq!(parse_valid_study(&edit_study("min = 100", "min = -100")).variables[0].compute_step(250.0), 8.0);
    assert_eq!(
        parse_valid_study(&edit_study("min = 100", "tolerance = 3, min = 100")).variables[0].compute_step(250.0),
        3.0
    );
    assert_eq!(
        parse_valid_study(&edit_study("format = 1", "format = 1\naccuracy = \"fine\"")).accuracy,
        Accuracy::Fine
    );
}

#[test]
fn applies_length_unit_to_all_lengths() {
    for (unit, metres_per_unit) in LengthUnit::ALL.into_iter().zip([1e-3, 1e-2, 1.0, 0.0254]) {
        let study = parse_valid_study(&edit_study("\"mm\"", &format!("\"{unit}\"")));
        let bounds = study.initial_device().compute_bounds();
        assert_approx_eq(bounds.max.r, 50.0 * metres_per_unit);
        assert_approx_eq(bounds.min.z, -12.0 * metres_per_unit);
        assert_eq!(study.profile_positions(), [0.0, 10.0, 20.0, 30.0, 40.0, 50.0]);
    }
}

#[test]
fn parses_each_drive_type() {
    let parse_coil =
        |drive| parse_valid_study(&edit_study("current_rms = \"I\"", drive)).initial_device().coils[0].clone();
    assert_eq!(parse_coil("current_peak = 100").drive, Drive::Current(100.0 / SQRT_2));
    assert_eq!(parse_coil("voltage_rms = 40").drive, Drive::Voltage(40.0));
    assert_eq!(parse_coil("power_w = \"10 * I\"").drive, Drive::Power(2000.0));
    let hold_coil = parse_coil("hold = { probe = \"centre\", temperature_c = 700 }");
    assert_eq!(hold_coil.drive, Drive::Hold { probe_index: 0, temperature_k: 973.15 });
    let reversed_coil = parse_coil("current_rms = -5\nphase_deg = 90");
    assert_eq!((reversed_coil.drive, reversed_coil.phase), (Drive::Current(5.0), 1.5 * PI));
}

#[test]
fn centres_turn_row_and_applies_direction() {
    let study = parse_valid_study(&edit_study("pitch_r = 8 }", "pitch_r = 8 }, { r = 60, z = 5, direction = -1 }"));
    let Conductor::Solid { turns, .. } = &study.initial_device().coils[0].conductor else {
        panic!("expected Conductor::Solid")
    };
    let radii_and_directions: Vec<_> =
        turns.iter().map(|turn| ((turn.centre.r * 1e3).round(), turn.direction)).collect();
    assert_eq!(radii_and_directions, [(22.0, 1.0), (30.0, 1.0), (38.0, 1.0), (60.0, -1.0)]);
}

#[test]
fn groups_coils_by_supply_name() {
    let build_two_coil_study = |supply: &str, frequency: &str| {
        let winding = "winding = { r = [60, 70], z = [0, 5], turns = 90 }";
        let second_coil =
            format!("[[coils]]\nname = 'twin'\nsupply = '{supply}'\nfrequency = {frequency}\npower_w = 1\n{winding}");
        extend_study(&second_coil).replacen("frequency", "supply = 'a'\nfrequency", 1)
    };
    let parse_supply_indices = |text: &str| {
        parse_valid_study(text).initial_device().coils.iter().map(|coil| coil.supply_index).collect::<Vec<_>>()
    };
    assert_eq!(parse_supply_indices(&build_two_coil_study("a", "1e4")), [0, 0]);
    assert_eq!(parse_supply_indices(&build_two_coil_study("b", "1e4")), [0, 1]);
    assert_parse_error(&build_two_coil_study("a", "2e4"), "2e4", "share a supply, but not their frequency");
}

#[test]
fn parses_surfaces_contacts_and_anisotropic_conductivity() {
    let study = parse_valid_study(&extend_study(
        r#"[materials.felt]
        thermal_conductivity = { r = 2, z = 0.5 }
        transparent = true
        [[bodies]]
        name = "lid"
        material = "felt"
        rectangle = { r = [0, 50], z = [10, 12] }
        [[contacts]]
        bodies = ["lid", "disk"]
        conductance = 500
        [[surfaces]]
        from = [0, 12]
        to = [20, 12]
        temperature_c = 100
        [[surfaces]]
        from = [20, 12]
        to = [50, 12]
        heat_flux = -3
        [[surfaces]]
        from = [50, 0]
        to = [50, 10]
        ambient_c = 0"#,
    ));
    let device = study.initial_device();
    assert_eq!((device.contacts[0].body_indices, device.contacts[0].conductance), ([1, 0], 500.0));
    let felt = &device.materials[2];
    let Some(ThermalConductivity::Orthotropic { r, z }) = &felt.thermal_conductivity else {
        panic!("expected an anisotropic conductivity")
    };
    assert_eq!((r.as_constant(), z.as_constant(), felt.is_transparent), (Some(2.0), Some(0.5), true));
    assert_matches!(
        device.surfaces.iter().map(|surface| &surface.condition).collect::<Vec<_>>()[..],
        [
            SurfaceCondition::Temperature(373.15),
            SurfaceCondition::HeatFlux(-3.0),
            SurfaceCondition::Exchange { convection: None, emissivity: None, ambient_k: Some(273.15) }
        ]
    );
}

#[test]
fn accepts_magnetic_only_and_thermal_only_studies() {
    let find_offset = |name: &str| HEATER_STUDY.find(name).unwrap();
    let magnetic = parse_valid_study(&HEATER_STUDY[..find_offset("[surroundings]")]);
    assert!(magnetic.initial_device().surroundings.is_none() && magnetic.profile_positions().is_empty());
    let thermal = parse_valid_study(
        &[
            &HEATER_STUDY[..find_offset("[[coils]]")],
            &HEATER_STUDY[find_offset("[surroundings]")..find_offset("[target]")],
        ]
        .concat(),
    );
    assert!(thermal.initial_device().coils.is_empty() && thermal.target.is_none());
}

#[test]
fn writes_parameter_override_into_source() {
    let (study, point) =
        parse_valid_study(HEATER_STUDY).with_settings(&[("radius".into(), 62.5), ("gap".into(), 7.0)]).unwrap();
    assert_eq!(point, [200.0, 7.0]);
    assert_eq!(parse_valid_study(&study.render_source()).initial_device().compute_bounds().max.r, 0.0625);
    assert!(study.with_settings(&[("radios".into(), 1.0)]).unwrap_err().to_string().contains("`radius`?"));
    assert!(study.with_parameters(&[("gap".into(), 1.0)]).unwrap_err().to_string().contains("is a variable"));
}

#[test]
fn interpolates_target_curve() {
    let target =
        parse_valid_study(&edit_study("= 900", "= { position = [0, 50], values = [800, 900] }")).target.unwrap();
    assert_eq!(target.temperature_c, [800.0, 820.0, 840.0, 860.0, 880.0, 900.0]);
    assert_eq!(target.tolerance, Tolerance::Kelvin(10.0));
    assert_parse_error(
        &edit_study("= 900", "= { position = [0, 40], values = [800, 900] }"),
        "position",
        "does not span",
    );
}

#[test]
fn marks_constraint_violation_as_out_of_tolerance() {
    let study = parse_valid_study(&extend_study(
        "[[constraints]]\nexpression = 'disk.max_c - centre'\nmax = 'radius'\n\
         [[constraints]]\nexpression = 'coils.work.voltage_rms * I'\nmin = 1000",
    ));
    let build_answer = |max_c| {
        let solution = Solution {
            variables: study.to_variable_map(&[200.0, 5.0]),
            temperature_c: vec![905.0; 6],
            probes: [("centre".into(), 900.0)].into(),
            bodies: [("disk".into(), BodyResult { max_c: Some(max_c), ..BodyResult::default() })].into(),
            coils: [("work".into(), CoilResult { voltage_rms: 6.0, ..CoilResult::default() })].into(),
            ..Solution::default()
        };
        study.build_answer(study.target.as_ref().unwrap(), solution)
    };
    let values: Vec<_> = build_answer(940.0).constraints.iter().map(|result| result.value).collect();
    assert_eq!(values, [Some(40.0), Some(1200.0)]);
    assert_eq!(build_answer(940.0).at_bounds, ["gap"]);
    assert!(build_answer(940.0).within_tolerance && !build_answer(960.0).within_tolerance);
}

#[test]
fn reads_repeated_table_temperature_as_right_continuous_step() {
    let table = "emissivity = { T_K = [300, 300, 500, 500, 700, 700], values = [0.1, 0.2, 0.4, 0.6, 0.8, 0.9] }";
    let study = parse_valid_study(&edit_study("emissivity = 0.8", table));
    let emissivity = study.initial_device().materials[0].emissivity.as_ref().unwrap();
    let cases = [(299.0, 0.1), (300.0, 0.2), (400.0, 0.3), (500.0_f64.next_down(), 0.4), (500.0, 0.6), (700.0, 0.9)];
    for (temperature_k, expected) in cases {
        assert_approx_eq(emissivity.evaluate_at(temperature_k), expected);
    }
}
