mod csv_input;
mod encodings;
mod errors;
mod examples;
mod expressions;
mod hints;
mod keys;
mod limits;
mod outlines;
mod range_check;
mod resistivity;
mod schema;
mod solve_checks;

use inducta_study::{Study, StudyError};
use proptest::test_runner::{Config, RngSeed};

/// A small valid study that uses most sections.
const HEATER_STUDY: &str = r#"format = 1
name = "Heater"
length_unit = "mm"

[variables]
I = { min = 100, max = 300, initial = 200, label = "current (A)" }
gap = { min = 5, max = 20, initial = 10 }

[parameters]
radius = 50

[materials.graphite]
electrical_conductivity = 1e5
thermal_conductivity = 100
emissivity = 0.8

[materials.copper]
electrical_conductivity = 5.8e7
emissivity = 0.2

[[bodies]]
name = "disk"
material = "graphite"
rectangle = { r = [0, "radius"], z = [0, 10] }

[[coils]]
name = "work"
material = "copper"
frequency = 1e4
current_rms = "I"
section = { width = 4, height = 4 }
turns = [{ r = 30, z = "-gap", count = 3, pitch_r = 8 }]

[surroundings]
temperature_c = 20

[probes]
centre = [0, 5]

[profile]
from = [0, 10]
to = [50, 10]
points = 6

[target]
temperature_c = 900
tolerance_k = 10

[design]
samples = 50
predicted = ["gap"]

[control]
samples = 20
predicted = ["I"]
"#;

const DISK_SHAPE: &str = r#"rectangle = { r = [0, "radius"], z = [0, 10] }"#;

/// Returns `HEATER_STUDY` with the first occurrence of `old` replaced by `new`.
#[track_caller]
fn edit_study(old: &str, new: &str) -> String {
    assert!(HEATER_STUDY.contains(old), "HEATER_STUDY does not contain `{old}`");
    HEATER_STUDY.replacen(old, new, 1)
}

fn extend_study(sections: &str) -> String {
    format!("{HEATER_STUDY}\n{sections}\n")
}

#[track_caller]
fn parse_valid_study(text: &str) -> Study {
    Study::parse("heater.toml", text).unwrap()
}

/// Asserts that `error` contains `expected_message` and points to the first line of `text` containing `line_marker`.
#[track_caller]
fn assert_error_at(error: &StudyError, text: &str, line_marker: &str, expected_message: &str) {
    let expected_line = text.lines().position(|line| line.contains(line_marker)).map(|index| index + 1);
    assert!(
        expected_line.is_some() && error.line_number() == expected_line && error.to_string().contains(expected_message),
        "expected `{expected_message}` on line {expected_line:?}, got: {error}"
    );
}

#[track_caller]
fn assert_parse_error(text: &str, line_marker: &str, expected_message: &str) -> StudyError {
    let error = Study::parse("heater.toml", text).map(drop).expect_err(expected_message);
    assert_error_at(&error, text, line_marker, expected_message);
    error
}

#[track_caller]
fn assert_approx_eq(actual: f64, expected: f64) {
    assert!((actual - expected).abs() <= 1e-10 * expected.abs(), "expected {expected}, got {actual}");
}

fn create_seeded_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
