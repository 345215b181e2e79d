//! Windings, their direction and their drives, against closed forms.

use std::assert_matches;
use std::f64::consts::{FRAC_PI_2, PI, TAU};

use inducta_common::MU_0;
use inducta_common::solution::Solution;
use inducta_solver::SolveError;
use num_complex::Complex64;

use super::{
    INDUCTANCE_TOLERANCE, POWER_TOLERANCE, RESISTANCE_TOLERANCE, TEMPERATURE_TOLERANCE, assert_relative_error,
    get_probe_temperature_k, parse_study_in_metres, solve_study_text, try_solve,
};

/// Maxwell's formula for two coaxial circles, with the elliptic integrals by the midpoint rule.
pub fn compute_mutual_inductance(first_radius: f64, second_radius: f64, axial_distance: f64) -> f64 {
    let modulus_squared =
        4.0 * first_radius * second_radius / ((first_radius + second_radius).powi(2) + axial_distance * axial_distance);
    let roots = (0..400)
        .map(|index| (1.0 - modulus_squared * (FRAC_PI_2 * (f64::from(index) + 0.5) / 400.0).sin().powi(2)).sqrt());
    let integral: f64 = roots.map(|root| (2.0 - modulus_squared) / root - 2.0 * root).sum::<f64>() * FRAC_PI_2 / 400.0;
    MU_0 * (first_radius * second_radius / modulus_squared).sqrt() * integral
}

/// Self-inductance of a ring of thin round wire with uniform current.
pub fn compute_ring_inductance(radius: f64, wire_radius: f64) -> f64 {
    MU_0 * radius * ((8.0 * radius / wire_radius).ln() - 1.75)
}

/// A ball of radius 10 mm at the centre of a Helmholtz pair of radius 200 mm, with 100 turns in each half.
pub fn build_ball_in_uniform_field(material: &str, frequency: f64, drive: &str) -> String {
    let format_coil = |name: &str, z: f64| {
        format!(
            r#"{{ name = "{name}", supply = "both", frequency = {frequency}, {drive},
                winding = {{ r = [0.198, 0.202], z = [{}, {}], turns = 100 }} }}"#,
            z - 0.002,
            z + 0.002
        )
    };
    format!(
        r#"materials.m = {{ {material} }}
        bodies = [{{ name = "ball", material = "m", circle = {{ centre = [0, 0], radius = 0.01 }} }}]
        coils = [{}, {}]"#,
        format_coil("lower", -0.1),
        format_coil("upper", 0.1)
    )
}

/// The power induced at 1 A RMS in the ball of `build_ball_in_uniform_field`, from its magnetic moment.
pub fn compute_ball_power(conductivity: f64, permeability: f64, frequency: f64) -> f64 {
    let (radius, omega, field) = (0.01_f64, TAU * frequency, 0.8_f64.powf(1.5) * 100.0 / 0.2);
    let x = Complex64::new(0.0, omega * MU_0 * permeability * conductivity).sqrt() * radius;
    let tanh = (1.0 - (-2.0 * x).exp()) / (1.0 + (-2.0 * x).exp());
    // The logarithmic derivative of r A just inside the surface, divided by the relative permeability.
    let log_derivative = (x * x * tanh / (x - tanh) - 1.0) / permeability;
    let moment = TAU * radius.powi(3) * field * (2.0 - log_derivative) / (1.0 + log_derivative);
    -omega * MU_0 * field * moment.im
}

#[track_caller]
pub fn assert_ball_power(conductivity: f64, permeability: f64, frequency: f64) {
    let material = format!("electrical_conductivity = {conductivity}, relative_permeability = {permeability}");
    let solution = solve_study_text(&build_ball_in_uniform_field(&material, frequency, "current_rms = 1"));
    assert_relative_error(
        solution.bodies["ball"].power_w,
        compute_ball_power(conductivity, permeability, frequency),
        POWER_TOLERANCE,
    );
}

#[test]
fn matches_analytic_power_of_ball_in_uniform_field() {
    for (conductivity, permeability, frequency) in [(1e5, 1.0, 1e3), (5.8e7, 1.0, 500.0), (4e6, 200.0, 2e3)] {
        assert_ball_power(conductivity, permeability, frequency);
    }
}

#[test]
fn matches_inductance_and_resistance_of_stranded_brooks_coil() {
    let solution = solve_study_text(
        r#"materials.copper.electrical_conductivity = 5.8e7
        [[coils]]
        name = "coil"
        material = "copper"
        frequency = 1e5
        current_rms = 2
        winding = { r = [0.02, 0.04], z = [0, 0.02], turns = 200, fill = 0.6 }"#,
    );
    let (coil, resistance) = (&solution.coils["coil"], 200.0 * TAU * 0.03 / (5.8e7 * 0.6 * 0.02 * 0.02 / 200.0));
    assert_relative_error(coil.inductance_h, 1.6994e-6 * 0.03 * 200.0 * 200.0, INDUCTANCE_TOLERANCE);
    assert_relative_error(coil.resistance_ohm, resistance, 1e-9);
    assert_relative_error(coil.loss_w, 4.0 * resistance, 1e-9);
}

/// Coils of copper wire 2 mm in diameter. Each entry of `coils` has the remaining TOML keys of one coil.
pub fn build_wire_coils(coils: &[&str]) -> String {
    let format_coil = |keys| format!(r#"{{ material = "copper", section = {{ diameter = 0.002 }}, {keys} }}"#);
    let coils: Vec<String> = coils.iter().map(format_coil).collect();
    format!("materials.copper.electrical_conductivity = 5.8e7\ncoils = [{}]", coils.join(", "))
}

pub fn compute_ring_resistance(radius: f64) -> f64 {
    TAU * radius / (5.8e7 * PI * 1e-6)
}

#[test]
fn subtracts_mutual_inductance_of_reversed_turn() {
    for direction in [1.0, -1.0] {
        let turns = format!("[{{ r = 0.1, z = 0 }}, {{ r = 0.08, z = 0.02, direction = {direction} }}]");
        let solution = solve_study_text(&build_wire_coils(&[&format!(
            r#"name = "a", frequency = 50, current_rms = 1, turns = {turns}"#
        )]));
        let self_inductance_sum = compute_ring_inductance(0.1, 1e-3) + compute_ring_inductance(0.08, 1e-3);
        let expected = self_inductance_sum + 2.0 * direction * compute_mutual_inductance(0.1, 0.08, 0.02);
        assert_relative_error(solution.coils["a"].inductance_h, expected, INDUCTANCE_TOLERANCE);
    }
}

#[test]
fn computes_voltage_induced_by_other_supply() {
    let solution = solve_study_text(&build_wire_coils(&[
        r#"name = "a", frequency = 50, current_rms = 10, turns = [{ r = 0.1, z = 0 }]"#,
        r#"name = "b", frequency = 400, current_rms = 30, turns = [{ r = 0.08, z = 0.02 }]"#,
    ]));
    let induced_voltage = TAU * 400.0 * compute_mutual_inductance(0.1, 0.08, 0.02) * 30.0;
    let self_voltage = 10.0 * compute_ring_resistance(0.1).hypot(TAU * 50.0 * compute_ring_inductance(0.1, 1e-3));
    assert_relative_error(solution.coils["a"].induced_voltage_rms, induced_voltage, INDUCTANCE_TOLERANCE);
    assert_relative_error(solution.coils["a"].voltage_rms, induced_voltage.hypot(self_voltage), INDUCTANCE_TOLERANCE);
}

#[test]
fn follows_ohms_law_for_voltage_and_power_drives() {
    let (omega, inductance, resistance) =
        (TAU * 500.0, compute_ring_inductance(0.1, 1e-3), compute_ring_resistance(0.1));
    let impedance = resistance.hypot(omega * inductance);
    for (drive, current) in [("voltage_rms = 0.5", 0.5 / impedance), ("power_w = 20", (20.0 / resistance).sqrt())] {
        let keys = format!(r#"name = "a", frequency = 500, {drive}, turns = [{{ r = 0.1, z = 0 }}]"#);
        let coil = &solve_study_text(&build_wire_coils(&[&keys])).coils["a"];
        assert_relative_error(coil.current_rms, current, INDUCTANCE_TOLERANCE);
        assert_relative_error(coil.voltage_rms, current * impedance, INDUCTANCE_TOLERANCE);
        assert_relative_error(coil.power_w, current * current * resistance, POWER_TOLERANCE);
        assert_relative_error(coil.power_factor, resistance / impedance, POWER_TOLERANCE);
        assert_relative_error(coil.capacitance_f, 1.0 / (omega * omega * inductance), INDUCTANCE_TOLERANCE);
    }
}

#[test]
fn treats_shorted_turn_as_transformer_secondary() {
    let solution = solve_study_text(&build_wire_coils(&[
        r#"name = "a", supply = "s", frequency = 500, current_rms = 10, turns = [{ r = 0.1, z = 0 }]"#,
        r#"name = "b", supply = "s", frequency = 500, voltage_rms = 0, turns = [{ r = 0.08, z = 0.02 }]"#,
    ]));
    let (omega, mutual) = (TAU * 500.0, compute_mutual_inductance(0.1, 0.08, 0.02));
    let secondary_impedance = compute_ring_resistance(0.08).hypot(omega * compute_ring_inductance(0.08, 1e-3));
    assert_relative_error(
        solution.coils["b"].current_rms,
        10.0 * omega * mutual / secondary_impedance,
        INDUCTANCE_TOLERANCE,
    );
}

#[test]
fn meets_power_of_phase_locked_coil_at_any_phase() {
    for drive in ["power_w = 1", "power_w = 500", "current_rms = 200", "voltage_rms = 100"] {
        for phase in [-120, -75, 10, 90, 170] {
            let second_coil_keys = format!("phase_deg = {phase}, {drive}, turns = [{{ r = 0.08, z = 0.02 }}]");
            let solution = solve_study_text(&build_wire_coils(&[
                r#"name = "a", supply = "s", frequency = 5e4, power_w = 50, turns = [{ r = 0.1, z = 0 }]"#,
                &format!(r#"name = "b", supply = "s", frequency = 5e4, {second_coil_keys}"#),
            ]));
            assert_relative_error(solution.coils["a"].power_w, 50.0, 1e-6);
        }
    }
}

#[test]
fn matches_skin_effect_resistance_of_wire() {
    for frequency in [1e5, 1e7] {
        let keys = format!(r#"name = "a", frequency = {frequency}, current_rms = 1, turns = [{{ r = 0.2, z = 0 }}]"#);
        let skin_depth_count = 1e-3 * (PI * frequency * MU_0 * 5.8e7).sqrt();
        let expected = compute_ring_resistance(0.2) * (skin_depth_count / 2.0 + 0.25 + 3.0 / (32.0 * skin_depth_count));
        assert_relative_error(
            solve_study_text(&build_wire_coils(&[&keys])).coils["a"].resistance_ohm,
            expected,
            RESISTANCE_TOLERANCE,
        );
    }
}

/// A ball at the centre of one large ring. It loses heat by convection to 20 °C.
fn solve_driven_ball(conductivity: &str, drive: &str) -> Result<Solution, SolveError> {
    try_solve(&parse_study_in_metres(&format!(
        r#"materials.m = {{ electrical_conductivity = {conductivity}, thermal_conductivity = 1e4, emissivity = 0 }}
        bodies = [{{ name = "ball", material = "m", circle = {{ centre = [0, 0], radius = 0.01 }} }}]
        coils = [{{ name = "ring", frequency = 1e4, {drive},
            winding = {{ r = [0.198, 0.202], z = [-0.002, 0.002], turns = 100 }} }}]
        surroundings = {{ temperature_c = 20, convection = 50 }}
        probes.centre = [0, 0]"#
    )))
}

const CONVECTIVE_CONDUCTANCE: f64 = 50.0 * 4.0 * PI * 1e-4;
const DECREASING_CONDUCTIVITY: &str = r#""1e6 / (1 + 0.004 * T_C)""#;

#[test]
fn finds_current_for_hold_set_point() {
    for (conductivity, set_point_conductivity) in [("1e6", 1e6), (DECREASING_CONDUCTIVITY, 1e6 / 3.0)] {
        let solution = solve_driven_ball(conductivity, r#"hold = { probe = "centre", temperature_c = 500 }"#).unwrap();
        // The field at the centre is 0.5 NI/R for one ring, and 0.8^1.5 NI/R for a Helmholtz pair.
        let power_per_ampere_squared = compute_ball_power(set_point_conductivity, 1.0, 1e4) * 0.25 / 0.8_f64.powi(3);
        assert_relative_error(get_probe_temperature_k(&solution, "centre"), 773.15, 1e-5);
        assert_relative_error(
            solution.coils["ring"].current_rms,
            (CONVECTIVE_CONDUCTANCE * 480.0 / power_per_ampere_squared).sqrt(),
            POWER_TOLERANCE / 2.0,
        );
    }
}

#[test]
fn maintains_power_with_temperature_dependent_conductivity() {
    let solution = solve_driven_ball(DECREASING_CONDUCTIVITY, "power_w = 30").unwrap();
    assert_relative_error(
        get_probe_temperature_k(&solution, "centre"),
        293.15 + 30.0 / CONVECTIVE_CONDUCTANCE,
        TEMPERATURE_TOLERANCE,
    );
    assert_relative_error(solution.coils["ring"].efficiency, 1.0, 1e-6);
}

#[test]
fn rejects_set_point_below_ambient_temperature() {
    let error = solve_driven_ball("1e6", r#"hold = { probe = "centre", temperature_c = 5 }"#).unwrap_err();
    assert_matches!(&error, SolveError::InfeasibleDrive { reason, .. } if reason.contains("out of reach"));
}

#[test]
fn converges_for_low_current_hold_with_temperature_dependent_conductivity() {
    let solve_with_trim_drive = |drive: &str| {
        solve_study_text(&format!(
            "materials.rising = {{ electrical_conductivity = '100 * T_K', thermal_conductivity = '45000 / T_K', \
                emissivity = 0.8 }}
            materials.copper = {{ electrical_conductivity = 5.8e7, emissivity = 0.2 }}
            bodies = [{{ name = 'disk', material = 'rising', rectangle = {{ r = [0, 0.06], z = [0, 0.01] }} }}]
            coils = [
                {{ name = 'work', material = 'copper', frequency = 2e3, current_rms = 900, \
                    section = {{ width = 0.006, height = 0.006 }}, \
                    turns = [{{ r = 0.042, z = -0.012, count = 4, pitch_r = 0.012 }}] }},
                {{ name = 'trim', material = 'copper', frequency = 30e3, {drive}, \
                    section = {{ width = 0.006, height = 0.006 }}, \
                    turns = [{{ r = 0.02, z = 0.02, count = 2, pitch_r = 0.012 }}] }},
            ]
            surroundings = {{ temperature_c = 25, convection = 10 }}
            probes = {{ top = [0.01, 0.01] }}"
        ))
    };
    let set_point_c = solve_with_trim_drive("current_rms = 15").probes["top"];
    let hold_solution = solve_with_trim_drive(&format!("hold = {{ probe = 'top', temperature_c = {set_point_c} }}"));
    assert_relative_error(hold_solution.coils["trim"].current_rms, 15.0, 0.05);
}
