//! Each study error reports its file, line, cause and a hint.

use inducta_study::Study;
use inducta_study::examples::ALL;
use proptest::prelude::*;

use crate::{DISK_SHAPE, HEATER_STUDY, assert_parse_error, create_seeded_config, edit_study, extend_study};

/// Replaces `old` by `new`, and asserts that the error points to the last line of `new`.
#[track_caller]
fn assert_edit_error(old: &str, new: &str, expected_message: &str) {
    assert_error_with_hint(&edit_study(old, new), new.lines().last().unwrap(), expected_message);
}

#[track_caller]
fn assert_error_with_hint(text: &str, line_marker: &str, expected_message: &str) {
    let error = assert_parse_error(text, line_marker, expected_message);
    assert!(error.hint().is_some() && error.to_string().starts_with("heater.toml, line "), "{error}");
    assert!(format!("{:?}", error.to_report()).contains(line_marker), "{:?}", error.to_report());
}

#[test]
fn suggests_closest_match_for_unknown_name() {
    assert_edit_error("emissivity = 0.8", "emisivity = 0.8", "unknown key `emisivity`; did you mean `emissivity`?");
    assert_edit_error("[surroundings]", "[surrounding]", "did you mean `surroundings`?");
    assert_edit_error("pitch_r", "pich_r", "did you mean `pitch_r`?");
    assert_edit_error("\"-gap\"", "\"-Gap\"", "unknown variable `Gap`; did you mean `gap`?");
    assert_edit_error("= \"graphite\"", "= \"grafite\"", "unknown material `grafite`; did you mean `graphite`?");
    assert_edit_error("\"mm\"", "\"MM\"", "did you mean `mm`?");
    assert_edit_error("\"-gap\"", "\"-sqr(gap)\"", "did you mean `sqrt`?");
    assert_edit_error("[\"gap\"]", "[\"gaps\"]", "did you mean `gap`?");
    assert_edit_error(
        "current_rms = \"I\"",
        "hold = { probe = \"center\", temperature_c = 900 }",
        "did you mean `centre`?",
    );
    assert_error_with_hint(
        &extend_study("[[constraints]]\nexpression = \"disk.max\"\nmax = 1"),
        "disk.max",
        "`disk.max_c`?",
    );
}

#[test]
fn explains_syntax_and_type_errors() {
    assert_edit_error("emissivity = 0.8", "emissivity = 0,8", "decimals with a point");
    assert_edit_error("frequency = 1e4", "frequency = 10 kHz", "without a unit");
    assert_edit_error("frequency = 1e4", "frequency = \"10 kHz\"", "give no unit");
    assert_edit_error("current_rms = \"I\"", "current_rms = I", "in quotes");
    assert_edit_error("name = \"disk\"", "name = “disk”", "word processor");
    assert_edit_error("points = 6", "points = 6\npoints = 7", "each key once");
    assert_edit_error("[[bodies]]", "[bodies]", "[[section]]");
    assert_edit_error("[surroundings]", "[[surroundings]]", "single brackets");
    assert_edit_error("samples = 50", "samples = \"50\"", "whole number");
    assert_edit_error("centre = [0, 5]", "centre = [0, 5, 1]", "two numbers");
    assert_edit_error("format = 1", "format = 2", "later release");
    assert_error_with_hint(&edit_study("length_unit = \"mm\"\n", ""), "format", "missing key `length_unit`");
    assert_error_with_hint(&edit_study("frequency = 1e4\n", ""), "[[coils]]", "missing key `frequency`");
}

#[test]
fn rejects_invalid_geometry() {
    assert_edit_error(DISK_SHAPE, "polygon = [[0, 0], [50, 10], [50, 0], [0, 10]]", "crosses itself at [25, 5]");
    assert_edit_error(DISK_SHAPE, "rectangle = { r = [-5, 50], z = [0, 10] }", "negative radius, r = -5 mm");
    assert_edit_error(DISK_SHAPE, "rectangle = { r = [0, 50], z = [10, 10] }", "no area");
    assert_edit_error(DISK_SHAPE, "rectangle = { r = [0, 50], z = [0, 10], fillet = 6 }", "fillet does not fit");
    assert_edit_error("{ r = 30,", "{ r = 5,", "negative radius");
    assert_edit_error("pitch_r = 8", "pitch_r = 3", "overlaps turn");
    assert_edit_error("\"-gap\"", "\"gap\"", "overlaps body `disk`");
    assert_edit_error("height = 4", "height = 4, wall = 2", "no bore");
    assert_edit_error("count = 3", "count = 2.5", "whole number");
    let inner_body = "[[bodies]]\nname = \"core\"\nmaterial = \"graphite\"\nrectangle = { r = [5, 9], z = [2, 4] }";
    assert_error_with_hint(&extend_study(inner_body), "\"core\"", "body `core` overlaps body `disk`");
    assert_error_with_hint(&extend_study(&inner_body.replace("\"core\"", "'disk'")), "'disk'", "a second body");
}

#[test]
fn rejects_locations_outside_heated_bodies() {
    assert_error_with_hint(
        &edit_study("to = [50, 10]", "to = [55, 10]"),
        "[profile]",
        "leaves the heated bodies at [55, 10]",
    );
    assert_edit_error("centre = [0, 5]", "centre = [0, 11]", "outside the heated bodies");
    assert_error_with_hint(
        &extend_study("[[surfaces]]\nfrom = [0, 12]\nto = [50, 12]\ninsulated = true"),
        "[[surfaces]]",
        "no free face",
    );
}

#[test]
fn rejects_invalid_properties() {
    assert_edit_error("emissivity = 0.8", "emissivity = 1.2", "between 0 and 1, and is 1.2");
    assert_edit_error("emissivity = 0.8", "emissivity = { T_C = [0, 900], values = [0.9, 1.1] }", "between 0 and 1");
    assert_edit_error(
        "conductivity = 100",
        "conductivity = { T_C = [20, 900, 500], values = [3, 2, 1] }",
        "out of order",
    );
    assert_edit_error(
        "conductivity = 100",
        "conductivity = { T_C = [20, 660, 660, 660], values = [4, 3, 2, 1] }",
        "one temperature three times",
    );
    assert_edit_error(
        "conductivity = 100",
        "conductivity = { T_C = [20, 900], values = [3] }",
        "2 temperatures and 1 values",
    );
    assert_edit_error("conductivity = 100", "conductivity = \"-T_K\"", "must be positive");
    assert_edit_error("conductivity = 100", "conductivity = \"sqrt(-T_K)\"", "NaN");
    assert_edit_error("conductivity = 100", "conductivity = nan", "NaN");
    assert_edit_error("conductivity = 1e5", "conductivity = -1e5", "not be negative");
    assert_edit_error("frequency = 1e4", "frequency = \"T_K\"", "only a material's property");
    assert_edit_error("temperature_c = 20", "temperature_c = -300", "absolute zero");
    assert_error_with_hint(&edit_study("emissivity = 0.2\n", ""), "[materials.copper]", "no emissivity");
    assert_error_with_hint(&edit_study("thermal_conductivity = 100\n", ""), "\"disk\"", "no thermal conductivity");
}

#[test]
fn requires_single_drive_and_unambiguous_supply() {
    assert_error_with_hint(
        &edit_study("frequency = 1e4", "frequency = 1e4\npower_w = 1"),
        "\"work\"",
        "both `current_rms` and `power_w`",
    );
    assert_error_with_hint(&edit_study("current_rms = \"I\"\n", ""), "\"work\"", "none of `current_rms`");
    let second_coil =
        "[[coils]]\nname = \"twin\"\nfrequency = 10000\npower_w = 1\nwinding = { r = [60, 70], z = [0, 5], turns = 9 }";
    assert_error_with_hint(&extend_study(second_coil), "10000", "do not both name their supply");
}

#[test]
fn validates_variable_ranges_and_cascade_lists() {
    assert_edit_error(
        "[variables]",
        "[variables]\nx = { min = 0, max = 1, initial = 0 }",
        "in none of the cascade's lists",
    );
    assert_edit_error("[\"I\"]", "[\"I\", \"gap\"]", "listed twice");
    assert_edit_error("initial = 10 }", "initial = 30 }", "outside its range");
    assert_edit_error("min = 5, max = 20", "min = 20, max = 5", "less than max");
}

proptest! {
    #![proptest_config(create_seeded_config(1500))]

    #[test]
    fn never_panics_on_mutated_study(
        text in prop::sample::select(ALL.iter().map(|example| example.text).chain([HEATER_STUDY]).collect::<Vec<_>>()),
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(vec![
            "", "0", "-1", "1e308", "1e-300", "nan", "-inf", "\"1/0\"", "[]", "{}", "\"é\"", "é", "1e9", "0.5", "true",
        ])), 1..3),
    ) {
        let mut tokens: Vec<String> = text.split_inclusive([' ', ',', '[', ']', '\n']).map(String::from).collect();
        for (index, replacement) in edits {
            let token = index.get_mut(&mut tokens);
            *token = replacement.chars().chain(token.pop()).collect();
        }
        let text = tokens.concat();
        Study::parse_unchecked_device(&text);
        if let Err(error) = Study::parse("edited.toml", &text) {
            let report = format!("{:?}", error.to_report());
            prop_assert!(report.contains("edited.toml") && !report.contains("Failed to read"), "{}", report);
        }
    }
}

#[test]
fn requires_surroundings_for_radiation_through_window() {
    let text = r#"format = 1
name = "Window"
length_unit = "mm"
materials.plate = { thermal_conductivity = 10, emissivity = 0.5 }
materials.glass = { thermal_conductivity = 1, transparent = true }
bodies = [
    { name = "heater", material = "plate", rectangle = { r = [0, 50], z = [0, 5] } },
    { name = "window", material = "glass", rectangle = { r = [0, 50], z = [5, 10] } },
]
surfaces = [
    { from = [0, 0], to = [50, 0], heat_flux = 1e4 },
    { from = [50, 0], to = [50, 10], insulated = true },
    { from = [0, 10], to = [50, 10], temperature_c = 500 },
]
"#;
    assert_parse_error(text, "\"heater\"", "no [surroundings]");
    crate::parse_valid_study(&text.replace("emissivity = 0.5", "emissivity = 0"));
    crate::parse_valid_study(&format!("{text}surroundings.temperature_c = 20"));
}

#[test]
fn distinguishes_parameter_from_unknown_variable() {
    let error = crate::parse_valid_study(crate::HEATER_STUDY).find_variable("radius").unwrap_err();
    assert_eq!(error.cause(), "`radius` is a parameter, not a variable");
}
