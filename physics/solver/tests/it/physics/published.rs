//! The public benchmark problems of docs/validation.md.

use super::{assert_power_balance, assert_relative_error, get_probe_temperature_k, parse_study, try_solve};

#[test]
fn matches_graphite_cylinder_in_long_coil() {
    let solution = try_solve(&parse_study(include_str!("../../validation/graphite-cylinder.toml"))).unwrap();
    assert_relative_error(solution.bodies["slice"].power_w, 273.76, 2e-3);
    assert_relative_error(get_probe_temperature_k(&solution, "surface"), 719.68, 2e-3);
}

#[test]
fn matches_concentric_spherical_shells() {
    let solution = try_solve(&parse_study(include_str!("../../validation/spherical-shells.toml"))).unwrap();
    assert_relative_error(get_probe_temperature_k(&solution, "heater_inside"), 1155.64, 1e-3);
    assert_relative_error(get_probe_temperature_k(&solution, "heater_outside"), 1130.20, 1e-3);
    assert_relative_error(get_probe_temperature_k(&solution, "insulation_inside"), 1081.71, 1e-3);
    assert_relative_error(get_probe_temperature_k(&solution, "insulation_outside"), 551.19, 1e-3);
    assert_power_balance(&solution);
}

#[test]
fn matches_nafems_hollow_cylinder() {
    let solution = try_solve(&parse_study(include_str!("../../validation/nafems-cylinder.toml"))).unwrap();
    assert_relative_error(get_probe_temperature_k(&solution, "reference"), 332.97, 0.1 / 332.97);
    assert_power_balance(&solution);
}

#[test]
fn matches_team_problem_15() {
    let study = parse_study(include_str!("../../validation/team-15.toml"));
    let over_plate = &try_solve(&study).unwrap().coils["coil"];
    let in_air = &try_solve(&study.with_parameters(&[("conductivity".into(), 0.0)]).unwrap()).unwrap().coils["coil"];
    assert_relative_error(in_air.inductance_h, 225.99e-3, 2e-3);
    assert_relative_error(over_plate.inductance_h, 178.66e-3, 2e-3);
    assert_relative_error(over_plate.resistance_ohm - in_air.resistance_ohm, 120.65, 2e-3);
}
