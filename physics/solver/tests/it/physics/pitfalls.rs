//! Regression tests for errors that users of other solvers have encountered.

use std::assert_matches;
use std::f64::consts::PI;

use inducta_common::solution::{Accuracy, Solution};
use inducta_common::{MU_0, STEFAN_BOLTZMANN, ZERO_CELSIUS};
use inducta_solver::SolveError;
use inducta_study::examples;

use super::circuits::{
    assert_ball_power, build_ball_in_uniform_field, build_wire_coils, compute_ball_power, compute_mutual_inductance,
    compute_ring_inductance, compute_ring_resistance,
};
use super::{
    INDUCTANCE_TOLERANCE, POWER_TOLERANCE, TEMPERATURE_TOLERANCE, assert_power_balance, assert_relative_error,
    get_probe_temperature_k, parse_study, parse_study_in_metres, solve_study_text, try_solve,
};
use crate::study_solver::{solve_point, solve_with_fields};

/// An open crucible in a coil of four tubular turns. One `unit` is `millimetres_per_unit` mm.
fn build_crucible_study(unit: &str, millimetres_per_unit: f64, drive: &str, ambient_c: f64) -> String {
    format!(
        r#"format = 1
        name = "crucible"
        length_unit = "{unit}"
        parameters.mm = "1 / {millimetres_per_unit}"
        materials.graphite = {{ electrical_conductivity = 1e5, thermal_conductivity = "20 + 20000 / T_K",
            emissivity = 0.7 }}
        materials.copper = {{ electrical_conductivity = 5.8e7, emissivity = 0.2 }}
        surroundings = {{ temperature_c = {ambient_c}, convection = 10 }}
        profile = {{ from = [0, "5 * mm"], to = ["38 * mm", "5 * mm"], points = 20 }}
        [[bodies]]
        name = "crucible"
        material = "graphite"
        polygon = [[0, 0], ["40 * mm", 0], ["40 * mm", "70 * mm"], ["32 * mm", "70 * mm"], ["28 * mm", "10 * mm"],
            [0, "10 * mm"]]
        [[coils]]
        name = "work"
        material = "copper"
        frequency = 8000
        cooled_c = {ambient_c}
        {drive}
        section = {{ diameter = "8 * mm", wall = "1 * mm" }}
        turns = [{{ r = "55 * mm", z = "35 * mm", count = 4, pitch_z = "15 * mm" }}]"#
    )
}

fn solve_crucible(drive: &str) -> Solution {
    try_solve(&parse_study(&build_crucible_study("mm", 1.0, drive, 20.0))).unwrap()
}

#[track_caller]
fn assert_solutions_match(actual: &Solution, expected: &Solution) {
    for (actual, expected) in actual.temperature_c.iter().zip(&expected.temperature_c) {
        assert_relative_error(*actual, *expected, 1e-6);
    }
    assert_relative_error(actual.bodies["crucible"].power_w, expected.bodies["crucible"].power_w, 1e-6);
    assert_relative_error(actual.coils["work"].loss_w, expected.coils["work"].loss_w, 1e-6);
    assert_relative_error(actual.coils["work"].inductance_h, expected.coils["work"].inductance_h, 1e-6);
}

#[test]
fn halves_power_for_peak_versus_rms_current() {
    for (drive, power_ratio) in [("current_rms = 1", 1.0), ("current_peak = 1", 0.5)] {
        let solution = solve_study_text(&build_ball_in_uniform_field("electrical_conductivity = 1e6", 1e4, drive));
        assert_relative_error(
            solution.bodies["ball"].power_w,
            power_ratio * compute_ball_power(1e6, 1.0, 1e4),
            POWER_TOLERANCE,
        );
    }
}

#[test]
fn keeps_losses_invariant_under_source_phase() {
    for drive in ["current_rms = 400", "voltage_rms = 20"] {
        assert_solutions_match(
            &solve_crucible(drive),
            &solve_crucible(&format!("{drive}\nsupply = \"own\"\nphase_deg = 77")),
        );
    }
}

#[test]
fn enforces_equal_current_in_series_turns() {
    // In parallel, the small turn would carry five times the current of the large one.
    let keys = r#"name = "a", frequency = 50, current_rms = 3, turns = [{ r = 0.04, z = 0 }, { r = 0.2, z = 0 }]"#;
    let coil = &solve_study_text(&build_wire_coils(&[keys])).coils["a"];
    let self_inductance_sum = compute_ring_inductance(0.04, 1e-3) + compute_ring_inductance(0.2, 1e-3);
    assert_relative_error(coil.loss_w, 9.0 * (compute_ring_resistance(0.04) + compute_ring_resistance(0.2)), 1e-3);
    assert_relative_error(
        coil.inductance_h,
        self_inductance_sum + 2.0 * compute_mutual_inductance(0.04, 0.2, 0.0),
        INDUCTANCE_TOLERANCE,
    );
}

#[test]
fn keeps_impedance_independent_of_current() {
    let [low_current, high_current, refined] = ["current_rms = 0.01", "current_rms = 40", "current_rms = 400"]
        .map(|drive| solve_crucible(drive).coils["work"].clone());
    assert_relative_error(low_current.inductance_h, high_current.inductance_h, 1e-9);
    assert_relative_error(low_current.resistance_ohm, high_current.resistance_ohm, 1e-9);
    // The hot crucible needs a finer discretisation.
    assert_relative_error(low_current.inductance_h, refined.inductance_h, INDUCTANCE_TOLERANCE);
    assert_relative_error(low_current.resistance_ohm, refined.resistance_ohm, super::RESISTANCE_TOLERANCE);
}

#[test]
fn keeps_inductance_independent_of_air_domain_size() {
    // A small non-conducting body at `distance` moves the outer boundary of the air mesh.
    for distance in [0.02, 1.0, 30.0] {
        let coil = build_wire_coils(&[r#"name = "a", frequency = 50, current_rms = 1, turns = [{ r = 0.1, z = 0 }]"#]);
        let dummy_shape = format!("rectangle = {{ r = [0, 0.01], z = [{distance}, {}] }}", distance + 0.01);
        let text = format!(
            "{coil}\nmaterials.air = {{}}\nbodies = [{{ name = \"dummy\", material = \"air\", {dummy_shape} }}]"
        );
        assert_relative_error(
            solve_study_text(&text).coils["a"].inductance_h,
            compute_ring_inductance(0.1, 1e-3),
            INDUCTANCE_TOLERANCE,
        );
    }
}

#[test]
fn gives_same_solution_in_any_length_unit() {
    let in_millimetres = solve_crucible("current_rms = 400");
    for (unit, millimetres_per_unit) in [("cm", 10.0), ("m", 1000.0), ("in", 25.4)] {
        assert_solutions_match(
            &try_solve(&parse_study(&build_crucible_study(unit, millimetres_per_unit, "current_rms = 400", 20.0)))
                .unwrap(),
            &in_millimetres,
        );
    }
}

#[test]
fn gives_bit_identical_solution_on_concurrent_threads() {
    let single_thread_solution = solve_crucible("current_rms = 400");
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(solve_crucible("current_rms = 400"), single_thread_solution));
        }
    });
}

#[test]
fn resolves_small_skin_depths() {
    // The radius is 15, 480 and 1,250 skin depths.
    for (conductivity, permeability, frequency) in [(5.8e7, 1.0, 1e4), (5.8e7, 1.0, 1e7), (4e6, 1000.0, 1e6)] {
        assert_ball_power(conductivity, permeability, frequency);
    }
}

#[test]
fn matches_biot_savart_field_on_axis() {
    let study = parse_study_in_metres(&build_wire_coils(&[
        r#"name = "a", frequency = 50, current_rms = 100, turns = [{ r = 0.1, z = 0 }]"#,
    ]));
    let (_, fields) = solve_with_fields(&study, &[], Accuracy::Fine).unwrap();
    let mut on_axis = fields.points.iter().zip(&fields.supplies[0].b_z).filter(|([r, _], _)| *r == 0.0).peekable();
    assert!(on_axis.peek().is_some());
    for ([_, z], [b_z, _]) in on_axis {
        let compute_expected_b_z = |z: f64| MU_0 * 100.0 * 0.01 / (2.0 * (0.01 + z * z).powf(1.5));
        assert!(
            (f64::from(*b_z) - compute_expected_b_z(f64::from(*z))).abs() < 1e-2 * compute_expected_b_z(0.0),
            "{b_z} T at z = {z} m"
        );
    }
}

#[test]
fn computes_radiation_in_kelvin() {
    // Near 0 °C, evaluating the Stefan-Boltzmann law in Celsius would be wrong by hundreds of degrees.
    let solution = solve_study_text(
        r#"materials.m = { thermal_conductivity = 100, emissivity = 0.5 }
        bodies = [{ name = "ball", material = "m", circle = { centre = [0, 0], radius = 0.1 }, heat_source_w = 10 }]
        surroundings = { temperature_c = -20, convection = 0 }
        probes.pole = [0, 0.1]"#,
    );
    let expected_k = (10.0 / (0.5 * STEFAN_BOLTZMANN * 4.0 * PI * 0.01) + 253.15_f64.powi(4)).powf(0.25);
    assert_relative_error(get_probe_temperature_k(&solution, "pole"), expected_k, TEMPERATURE_TOLERANCE);
}

#[test]
fn converges_to_ambient_temperature_without_power() {
    for ambient_c in [-150.0, 20.0, 1500.0] {
        let solution = try_solve(&parse_study(&build_crucible_study("mm", 1.0, "current_rms = 0", ambient_c))).unwrap();
        for temperature_c in solution.temperature_c {
            assert_relative_error(temperature_c + ZERO_CELSIUS, ambient_c + ZERO_CELSIUS, 1e-9);
        }
    }
}

#[test]
fn has_zero_net_exchange_in_isothermal_enclosure() {
    // If the view factors summed to less than 1, the cup would lose heat to the surroundings at -200 °C.
    let solution = solve_study_text(
        r#"materials.cup = { thermal_conductivity = 0.1, emissivity = 0.9 }
        materials.wall.emissivity = 0.05
        surroundings = { temperature_c = -200, convection = 10 }
        [[bodies]]
        name = "cup"
        material = "cup"
        polygon = [[0, 0], [0.04, 0], [0.05, 0.07], [0.045, 0.07], [0.03, 0.01], [0, 0.01]]
        [[bodies]]
        name = "ring"
        material = "cup"
        circle = { centre = [0.07, 0.03], radius = 0.01 }
        [[bodies]]
        name = "chamber"
        material = "wall"
        cooled_c = 1500
        polygon = [[0, -0.05], [0.11, -0.05], [0.11, 0.15], [0, 0.15], [0, 0.14], [0.1, 0.14], [0.1, -0.04],
            [0, -0.04]]"#,
    );
    for body in solution.bodies.values() {
        assert_relative_error(body.min_c.unwrap(), 1500.0, 1e-5);
        assert_relative_error(body.max_c.unwrap(), 1500.0, 1e-5);
    }
}

#[test]
fn returns_error_when_no_steady_state_exists() {
    let solve_ball = |material: &str, power_w: f64| {
        try_solve(&parse_study_in_metres(&format!(
            r#"materials.m = {{ {material} }}
            bodies = [{{ name = "ball", material = "m", circle = {{ centre = [0, 0], radius = 0.1 }},
                heat_source_w = {power_w} }}]
            surroundings = {{ temperature_c = 20, convection = 10 }}"#
        )))
    };
    // The integral of this conductivity over all temperatures is too small to carry the heat out.
    let runaway_result = solve_ball(r#"thermal_conductivity = "1e5 / T_K^2", emissivity = 0.8"#, 5000.0);
    assert_matches!(runaway_result, Err(SolveError::ThermalRunaway { .. } | SolveError::NotConverged { .. }));
    let overcooled_result = try_solve(&parse_study_in_metres(
        r#"materials.m = { thermal_conductivity = 50, emissivity = 0.8 }
        bodies = [{ name = "rod", material = "m", rectangle = { r = [0, 0.05], z = [0, 0.1] } }]
        surroundings = { temperature_c = 20, convection = 10 }
        surfaces = [{ from = [0, 0], to = [0.05, 0], heat_flux = -1e6 }]"#,
    ));
    assert_matches!(overcooled_result, Err(SolveError::AbsoluteZero));
}

#[test]
fn balances_power_in_every_example() {
    assert_power_balance(&solve_crucible("current_rms = 400"));
    for example in examples::ALL {
        let study = example.parse_study();
        assert_power_balance(&solve_point(&study, &study.initial_point(), Accuracy::Default).unwrap());
    }
}
