//! The bundled studies against an independent solver: NGSolve at order 6, with over 100,000 DOFs.

use inducta_common::ZERO_CELSIUS;
use inducta_common::solution::{Accuracy, Solution};
use inducta_study::examples::{self, Example};
use serde_json::Value;

use crate::study_solver::solve_point;

const SUSCEPTOR_CASE: (Example, &str) = (examples::SUSCEPTOR, include_str!("values/susceptor.json"));
const CRUCIBLE_CASE: (Example, &str) = (examples::CRUCIBLE, include_str!("values/crucible.json"));

/// Asserts the documented accuracy. `temperature_tolerance` is relative to the absolute temperature.
pub fn assert_accurate(solution: &Solution, reference: &Value, temperature_tolerance: f64) {
    let assert_close = |quantity: &str, actual: f64, expected: f64, tolerance: f64| {
        let point = &solution.variables;
        assert!(
            (actual - expected).abs() <= tolerance * expected.abs(),
            "{quantity}: expected {expected}, got {actual} (relative tolerance {tolerance}) at {point:?}"
        );
    };
    let profile = reference["temperature_c"].as_array().unwrap();
    assert_eq!(solution.temperature_c.len(), profile.len());
    for (actual, expected) in solution.temperature_c.iter().zip(profile) {
        assert_close("temperature_k", actual + ZERO_CELSIUS, parse_f64(expected) + ZERO_CELSIUS, temperature_tolerance);
    }
    let bodies = reference["bodies"].as_object().unwrap();
    let total_power_w: f64 = bodies.values().map(|body| parse_f64(&body["power_w"])).sum();
    for (name, body) in bodies.iter().filter(|(_, body)| parse_f64(&body["power_w"]) > 0.01 * total_power_w) {
        assert_close(name, solution.bodies[name].power_w, parse_f64(&body["power_w"]), 0.005);
    }
    for (name, coil) in reference["coils"].as_object().unwrap() {
        let actual = &solution.coils[name];
        assert_close("inductance_h", actual.inductance_h, parse_f64(&coil["inductance_h"]), 0.005);
        assert_close("resistance_ohm", actual.resistance_ohm, parse_f64(&coil["resistance_ohm"]), 0.02);
        assert_close("loss_w", actual.loss_w, parse_f64(&coil["loss_w"]), 0.05);
    }
}

fn parse_f64(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn assert_matches_reference((example, references): (Example, &str), accuracy: Accuracy, temperature_tolerance: f64) {
    let study = example.parse_study();
    let references: Vec<Value> = serde_json::from_str(references).unwrap();
    assert!(references.len() >= 6);
    for reference in references {
        let point: Vec<f64> =
            study.variables.iter().map(|variable| parse_f64(&reference["variables"][&variable.name])).collect();
        assert_accurate(&solve_point(&study, &point, accuracy).unwrap(), &reference, temperature_tolerance);
    }
}

#[test]
fn solves_susceptor_within_default_tolerance() {
    assert_matches_reference(SUSCEPTOR_CASE, Accuracy::Default, 1e-3);
}

#[test]
fn solves_crucible_within_default_tolerance() {
    assert_matches_reference(CRUCIBLE_CASE, Accuracy::Default, 1e-3);
}

#[test]
fn meets_tenfold_tighter_tolerance_at_fine_accuracy() {
    assert_matches_reference(SUSCEPTOR_CASE, Accuracy::Fine, 1e-4);
    assert_matches_reference(CRUCIBLE_CASE, Accuracy::Fine, 1e-4);
}
