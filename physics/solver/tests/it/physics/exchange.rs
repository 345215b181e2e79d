//! Radiation between faces inside a solve, against closed forms.

use std::f64::consts::PI;

use inducta_common::solution::Accuracy;
use inducta_common::{STEFAN_BOLTZMANN, ZERO_CELSIUS};

use super::{
    POWER_TOLERANCE, TEMPERATURE_TOLERANCE, assert_power_balance, assert_relative_error, find_root,
    get_probe_temperature_k, parse_study_in_metres, solve_study_text,
};
use crate::study_solver::solve_point;

const BALL_AREA: f64 = 4.0 * PI * 0.05 * 0.05;

/// A ball of radius 50 mm with a 1 kW heat source, inside a chamber of radius 200 mm at 300 K.
fn build_ball_in_chamber(emissivity: &str, extra_bodies: &str) -> String {
    format!(
        r#"materials.ball = {{ thermal_conductivity = 50, emissivity = {emissivity} }}
        materials.wall = {{ emissivity = 0.2 }}
        materials.gas = {{ thermal_conductivity = 0.5, transparent = true }}
        materials.foil = {{ thermal_conductivity = 100, emissivity = 0.1 }}
        bodies = [
            {{ name = "ball", material = "ball", circle = {{ centre = [0, 0], radius = 0.05 }}, heat_source_w = 1000 }},
            {{ name = "wall", material = "wall", circle = {{ centre = [0, 0], radius = 0.21, inner_radius = 0.2 }},
                cooled_c = 26.85 }},
            {extra_bodies}
        ]
        surroundings = {{ temperature_c = 26.85, convection = 10 }}
        probes = {{ equator = [0.05, 0], pole = [0, 0.05] }}"#
    )
}

/// The difference in σT⁴ per watt between grey concentric spheres, each given as (radius, emissivity).
fn compute_radiation_resistance(
    (inner_radius, inner_emissivity): (f64, f64),
    (outer_radius, outer_emissivity): (f64, f64),
) -> f64 {
    (1.0 / inner_emissivity + (inner_radius / outer_radius).powi(2) * (1.0 / outer_emissivity - 1.0))
        / (4.0 * PI * inner_radius * inner_radius)
}

fn compute_net_emissive_power(temperature_k: f64) -> f64 {
    STEFAN_BOLTZMANN * (temperature_k.powi(4) - 300.0_f64.powi(4))
}

#[track_caller]
fn assert_ball_temperature(study_text: &str, expected_k: f64) {
    let solution = solve_study_text(study_text);
    assert_relative_error(get_probe_temperature_k(&solution, "equator"), expected_k, TEMPERATURE_TOLERANCE);
    assert_relative_error(get_probe_temperature_k(&solution, "pole"), expected_k, TEMPERATURE_TOLERANCE);
    assert_relative_error(solution.bodies["wall"].received_w.unwrap(), 1000.0, TEMPERATURE_TOLERANCE);
    assert_eq!(solution.balance.convected_w, 0.0);
    assert_power_balance(&solution);
}

#[test]
fn transfers_all_heat_to_reflective_cooled_chamber() {
    assert_ball_temperature(
        &build_ball_in_chamber("0.6", ""),
        find_root(|t| compute_net_emissive_power(t) / compute_radiation_resistance((0.05, 0.6), (0.2, 0.2)) - 1000.0),
    );
}

#[test]
fn applies_temperature_dependent_emissivity_in_enclosure() {
    let expected_k = find_root(|t| {
        compute_net_emissive_power(t) / compute_radiation_resistance((0.05, (0.1 + 2.5e-4 * t).min(1.0)), (0.2, 0.2))
            - 1000.0
    });
    assert_ball_temperature(&build_ball_in_chamber(r#""0.1 + 2.5e-4 * T_K""#, ""), expected_k);
    assert_ball_temperature(&build_ball_in_chamber("{ T_K = [0, 2000], values = [0.1, 0.6] }", ""), expected_k);
}

#[test]
fn applies_temperature_dependent_emissivity_in_open_space() {
    let solution = solve_study_text(
        r#"materials.m = { thermal_conductivity = 50, emissivity = { T_K = [0, 2000], values = [0.9, 0.1] } }
        bodies = [{ name = "ball", material = "m", circle = { centre = [0, 0], radius = 0.05 }, heat_source_w = 1000 }]
        surroundings = { temperature_c = 26.85, convection = 0 }
        probes.pole = [0, 0.05]"#,
    );
    let expected_k = find_root(|t| (0.9 - 4e-4 * t).max(0.1) * BALL_AREA * compute_net_emissive_power(t) - 1000.0);
    assert_relative_error(get_probe_temperature_k(&solution, "pole"), expected_k, TEMPERATURE_TOLERANCE);
}

#[test]
fn combines_conduction_and_radiation_in_transparent_gas() {
    let gas = r#"{ name = "gas", material = "gas", circle = { centre = [0, 0], radius = 0.2, inner_radius = 0.05 } }"#;
    let conductance = 4.0 * PI * 0.5 / (1.0 / 0.05 - 1.0 / 0.2);
    let expected_k = find_root(|t| {
        conductance * (t - 300.0)
            + compute_net_emissive_power(t) / compute_radiation_resistance((0.05, 0.6), (0.2, 0.2))
            - 1000.0
    });
    assert_ball_temperature(&build_ball_in_chamber("0.6", gas), expected_k);
}

#[test]
fn adds_series_resistances_of_radiation_shield() {
    let shield =
        r#"{ name = "shield", material = "foil", circle = { centre = [0, 0], radius = 0.1005, inner_radius = 0.1 } }"#;
    let total_resistance =
        compute_radiation_resistance((0.05, 0.6), (0.1, 0.1)) + compute_radiation_resistance((0.1005, 0.1), (0.2, 0.2));
    assert_ball_temperature(
        &build_ball_in_chamber("0.6", shield),
        find_root(|t| compute_net_emissive_power(t) / total_resistance - 1000.0),
    );
}

#[test]
fn matches_view_factor_from_ball_to_coil() {
    // From a small ball, a black ring of round wire covers the latitudes within asin(6 / 100).
    let solution = solve_study_text(
        r#"materials.ball = { thermal_conductivity = 1e4, emissivity = 1 }
        materials.copper = { electrical_conductivity = 5.8e7, emissivity = 1 }
        bodies = [{ name = "ball", material = "ball", circle = { centre = [0, 0], radius = 0.004 },
            heat_source_w = 10 }]
        surroundings = { temperature_c = 26.85, convection = 0 }
        [[coils]]
        name = "ring"
        material = "copper"
        frequency = 50
        current_rms = 1
        cooled_c = 26.85
        section = { diameter = 0.012 }
        turns = [{ r = 0.1, z = 0 }]"#,
    );
    assert_relative_error(solution.coils["ring"].received_w, 10.0 * 0.06, POWER_TOLERANCE);
}

#[test]
fn matches_apparent_emissivity_of_spherical_cavity() {
    // The cavity has a radius of 50 mm, and its aperture lies 30 mm above its centre.
    let solution = solve_study_text(
        r#"materials.m = { thermal_conductivity = 1e6, emissivity = 0.4 }
        surroundings = { temperature_c = 26.85, convection = 0 }
        surfaces = [
            { from = [0, -0.06], to = [0.06, -0.06], insulated = true },
            { from = [0.06, -0.06], to = [0.06, 0.03], insulated = true },
            { from = [0.04, 0.03], to = [0.06, 0.03], insulated = true },
        ]
        [[bodies]]
        name = "block"
        material = "m"
        heat_source_w = 500
        polygon = [[0, -0.06], [0.06, -0.06], [0.06, 0.03], [0.04, 0.03],
            { at = [0, -0.05], arc = { through = [0.05, 0] } }]"#,
    );
    let (wall_area, aperture_area) = (2.0 * PI * 0.05 * 0.08, PI * 0.04 * 0.04);
    let expected_k =
        find_root(|t| compute_net_emissive_power(t) / ((1.0 - 0.4) / (0.4 * wall_area) + 1.0 / aperture_area) - 500.0);
    assert_relative_error(solution.bodies["block"].mean_c.unwrap() + ZERO_CELSIUS, expected_k, TEMPERATURE_TOLERANCE);
}

#[test]
fn keeps_accuracy_with_many_reflective_turns() {
    let study = parse_study_in_metres(
        r#"materials.graphite = { thermal_conductivity = 80, emissivity = 0.8 }
        materials.copper = { electrical_conductivity = 5.8e7, emissivity = 0.15 }
        bodies = [{ name = "rod", material = "graphite", rectangle = { r = [0, 0.03], z = [-0.3, 0.3] },
            heat_source_w = 4e4 }]
        surroundings = { temperature_c = 20, convection = 10 }
        probes.middle = [0.03, 0]
        [[coils]]
        name = "work"
        material = "copper"
        frequency = 50
        current_rms = 1
        section = { diameter = 0.006 }
        turns = [{ r = 0.045, z = 0, count = 60, pitch_z = 0.01 }]"#,
    );
    let [default, fine] =
        [Accuracy::Default, Accuracy::Fine].map(|accuracy| solve_point(&study, &[], accuracy).unwrap());
    assert_relative_error(
        get_probe_temperature_k(&default, "middle"),
        get_probe_temperature_k(&fine, "middle"),
        TEMPERATURE_TOLERANCE,
    );
}
