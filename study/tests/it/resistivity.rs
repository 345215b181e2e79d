//! The key `electrical_resistivity`.

use inducta_study::ErrorSubject;

use crate::{assert_approx_eq, assert_error_at, assert_parse_error, edit_study, parse_valid_study};

fn set_disk_resistivity(value: &str) -> String {
    edit_study("electrical_conductivity = 1e5", &format!("electrical_resistivity = {value}"))
}

#[test]
fn converts_each_form_to_conductivity() {
    for value in ["2e-5", "\"I * 1e-7\"", "\"T_K * 4e-8\"", "{ T_K = [0, 1000], values = [1e-5, 3e-5] }"] {
        let study = parse_valid_study(&set_disk_resistivity(value));
        assert_approx_eq(study.initial_device().materials[0].electrical_conductivity.evaluate_at(500.0), 5e4);
    }
}

#[test]
fn rejects_invalid_resistivity_at_its_line() {
    let cases = [
        ("0", "electrical resistivity of `graphite` must be positive, and is 0"),
        ("{ T_C = [0, 900], values = [1, -2] }", "must be positive, and is -2"),
        ("\"-T_K\"", "must be positive, and is -300"),
        ("1e-320", "overflows"),
        ("1e-5\nelectrical_conductivity = 1e5", "has both"),
    ];
    for (value, expected_message) in cases {
        assert_parse_error(&set_disk_resistivity(value), "electrical_resistivity", expected_message);
    }
    let coil_text = edit_study("electrical_conductivity = 5.8e7", "electrical_resistivity = \"T_C - 34\"");
    assert_parse_error(&coil_text, "electrical_resistivity", "resistivity of `copper` must be positive, and is -4");
}

#[test]
fn locates_solver_error_at_resistivity() {
    let text = set_disk_resistivity("\"T_K * 4e-8\"");
    let subject = ErrorSubject::Property { material: "graphite", key: "electrical_resistivity" };
    let error = parse_valid_study(&text).locate_solver_error(subject, "out of range");
    assert_error_at(&error, &text, "electrical_resistivity", "out of range");
}
