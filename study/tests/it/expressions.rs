use std::f64::consts::PI;

use inducta_common::device::ThermalConductivity;
use inducta_common::property::Property;

use crate::{assert_approx_eq, assert_parse_error, edit_study, parse_valid_study};

fn build_study_with_heat_source(expression: &str) -> String {
    edit_study("name = \"disk\"", &format!("name = \"disk\"\nheat_source_w = \"{expression}\""))
}

#[test]
fn follows_operator_precedence() {
    let cases = [
        ("-gap^2", -100.0),
        ("2^3^2", 512.0),
        ("2^-1", 0.5),
        ("2**3", 8.0),
        ("1/2", 0.5),
        ("8 / 4 / 2 - 3 - 1", -3.0),
        ("(1 + 2) * -radius", -150.0),
        ("1_000 + .5e1", 1005.0),
        ("min(I, gap, 30) + max(1, 2)", 12.0),
        ("sqrt(abs(-16)) * cos(pi) + ln(e) + log10(100)", -1.0),
        ("atan2(1, 1) + radians(45)", PI / 2.0),
    ];
    for (expression, expected) in cases {
        assert_approx_eq(
            parse_valid_study(&build_study_with_heat_source(expression)).initial_device().bodies[0].heat_source_w,
            expected,
        );
    }
}

#[test]
fn rejects_invalid_expression() {
    let cases = [
        ("2 gap", "expected an operator"),
        ("(1 + 2", "`)` should follow"),
        ("1 +", "ends where"),
        ("1.2.3", "not a number"),
        ("sqrt(1, 2)", "one argument"),
        ("1 / (gap - 10)", "division by zero"),
        ("max(0 / 0, 1)", "NaN"),
    ];
    for (expression, expected_message) in cases {
        assert_parse_error(&build_study_with_heat_source(expression), "heat_source_w", expected_message);
    }
}

fn parse_conductivity(definition: &str) -> Property {
    let study = parse_valid_study(&edit_study("conductivity = 100", &format!("conductivity = {definition}")));
    match &study.initial_device().materials[0].thermal_conductivity {
        Some(ThermalConductivity::Isotropic(property)) => property.clone(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn evaluates_formula_in_kelvin_and_celsius_over_batch() {
    let property = parse_conductivity("\"gap + 3e4 / T_K + 1e-9 * T_C^3 + T_K^-2 * exp(T_K / 500)\"");
    let temperatures_k: Vec<f64> = (0..150).map(|index| 300.0 + 10.0 * f64::from(index)).collect();
    let mut values = vec![0.0; temperatures_k.len()];
    property.evaluate_all(&temperatures_k, &mut values);
    for (value, t) in values.into_iter().zip(temperatures_k) {
        assert_approx_eq(value, 10.0 + 3e4 / t + 1e-9 * (t - 273.15).powi(3) + (t / 500.0).exp() / (t * t));
    }
}

#[test]
fn interpolates_table_linearly_and_clamps_outside_range() {
    for table in ["{ T_C = [26.85, 226.85], values = [10, 30] }", "{ T_K = [300, 500], values = [\"gap\", 30] }"] {
        for (temperature_k, expected) in [(100.0, 10.0), (350.0, 15.0), (900.0, 30.0)] {
            assert_approx_eq(parse_conductivity(table).evaluate_at(temperature_k), expected);
        }
    }
}
