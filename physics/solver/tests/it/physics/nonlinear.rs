//! The stopping rule and the step limits of the nonlinear iteration.

use inducta_common::ZERO_CELSIUS;

use super::{
    POWER_TOLERANCE, TEMPERATURE_TOLERANCE, assert_power_balance, assert_relative_error, get_probe_temperature_k,
    parse_study, try_solve,
};

const ISOTHERMAL_RING: &str = include_str!("../../faults/isothermal-ring.toml");
const HOLD_ON_CORNER: &str = include_str!("../../faults/hold-on-corner.toml");

/// The expected values are those of a lumped ring, with the mutual inductance in elliptic integrals.
#[test]
fn updates_conductivity_of_isothermal_body() {
    let solution = try_solve(&parse_study(ISOTHERMAL_RING)).unwrap();
    assert_relative_error(get_probe_temperature_k(&solution, "wire"), 178.99 + ZERO_CELSIUS, TEMPERATURE_TOLERANCE);
    assert_relative_error(solution.bodies["ring"].power_w, 0.6277, POWER_TOLERANCE);
}

/// In an isothermal body, the conductivity law is equivalent to its value at the converged temperature.
#[test]
fn converges_to_self_consistent_conductivity() {
    for (current_rms, coefficient) in [(1.0, 0.0039), (3.0, 0.0039), (10.0, 0.0002), (10.0, -0.0005), (30.0, 0.0039)] {
        let text = ISOTHERMAL_RING
            .replace("current_rms = 10", &format!("current_rms = {current_rms}"))
            .replace("0.0039", &format!("({coefficient})"));
        let coupled = try_solve(&parse_study(&text)).unwrap();
        let constant = try_solve(&parse_study(&text.replace("T_C", &coupled.probes["wire"].to_string()))).unwrap();
        assert_relative_error(
            get_probe_temperature_k(&coupled, "wire"),
            get_probe_temperature_k(&constant, "wire"),
            TEMPERATURE_TOLERANCE,
        );
        assert_relative_error(coupled.bodies["ring"].power_w, constant.bodies["ring"].power_w, POWER_TOLERANCE);
    }
}

#[test]
fn holds_set_point_at_mesh_vertex() {
    for set_point_c in (400..=1400).step_by(100) {
        let text = HOLD_ON_CORNER.replace("temperature_c = 900", &format!("temperature_c = {set_point_c}"));
        let solution = try_solve(&parse_study(&text)).unwrap();
        assert_relative_error(
            get_probe_temperature_k(&solution, "centre"),
            f64::from(set_point_c) + ZERO_CELSIUS,
            1e-5,
        );
        assert_power_balance(&solution);
        if set_point_c == 900 {
            assert_relative_error(solution.coils["work"].current_rms, 353.0, POWER_TOLERANCE / 2.0);
        }
    }
}
