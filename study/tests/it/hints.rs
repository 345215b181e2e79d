//! Following a hint gives the study that was meant.

use inducta_study::Study;

use crate::{HEATER_STUDY, edit_study, extend_study, parse_valid_study};

#[track_caller]
fn get_hint(text: &str) -> String {
    Study::parse("heater.toml", text).map(drop).unwrap_err().hint().unwrap().to_owned()
}

fn extract_suggestions(hint: &str) -> Vec<&str> {
    hint.split('`').skip(1).step_by(2).collect()
}

#[test]
fn restores_study_from_spelling_hint() {
    let cases = [
        ("emissivity", "emisivty"),
        ("electrical_conductivity", "electric_conductivity"),
        ("thermal_conductivity", "Thermal-Conductivity"),
        ("temperature_c", "temperature_C"),
        ("temperature_c", "temperature"),
        ("current_rms", "current_rsm"),
        ("frequency", "frequncy"),
        ("width", "widht"),
    ];
    for (key, misspelt_key) in cases {
        let text = edit_study(key, misspelt_key);
        let hint = get_hint(&text);
        assert_eq!(hint, format!("did you mean `{key}`?"));
        assert_eq!(text.replacen(misspelt_key, extract_suggestions(&hint)[0], 1), HEATER_STUDY);
    }
}

#[test]
fn lists_valid_names_for_name_of_another_meaning() {
    let cases = [
        ("emissivity", "density"),
        ("emissivity", "relative_permittivity"),
        ("thermal_conductivity", "thermal_resistivity"),
        ("turns", "turns_ratio"),
        ("current_rms", "power_kw"),
        ("frequency", "frequency_khz"),
        ("temperature_c", "temperature_k"),
        ("temperature_c", "conduction"),
        ("height", "weight"),
        ("parameters", "constants"),
        ("mm", "um"),
    ];
    for (name, other_name) in cases {
        let hint = get_hint(&edit_study(name, other_name));
        let valid_names = hint.strip_prefix("use one of: ").unwrap_or_else(|| panic!("{other_name}: {hint}"));
        assert!(valid_names.split(", ").any(|valid_name| valid_name == name), "{other_name}: {hint}");
    }
    for expression in ["\"100 * asinh(T_K)\"", "\"T_F\""] {
        let hint = get_hint(&edit_study("conductivity = 100", &format!("conductivity = {expression}")));
        assert!(hint.starts_with("use one of: "), "{expression}: {hint}");
    }
}

#[test]
fn suggests_all_equally_close_keys() {
    assert_eq!(get_hint(&edit_study("pitch_r", "pitch")), "did you mean `pitch_r` or `pitch_z`?");
}

#[test]
fn explains_peak_and_rms() {
    let (currents, voltages) = (&["current_rms", "current_peak"][..], &["voltage_rms"][..]);
    let cases = [
        ("current", currents),
        ("Curent", currents),
        ("current_a", currents),
        ("voltage", voltages),
        ("voltage_peak", voltages),
    ];
    for (key, expected_keys) in cases {
        let hint = get_hint(&edit_study("current_rms", key));
        assert!(hint.contains("RMS value") && hint.contains("peak value"), "{key}: {hint}");
        assert_eq!(extract_suggestions(&hint), expected_keys);
        for suggested_key in expected_keys {
            parse_valid_study(&edit_study("current_rms", suggested_key));
        }
    }
    let add_constraint = |name: &str| extend_study(&format!("[[constraints]]\nexpression = \"{name}\"\nmax = 1"));
    let hint = get_hint(&add_constraint("work.voltage"));
    assert!(hint.contains("peak value"), "{hint}");
    parse_valid_study(&add_constraint(extract_suggestions(&hint)[0]));
}

#[test]
fn keeps_variable_that_only_a_constraint_uses() {
    let text =
        edit_study("current_rms = \"I\"", "current_rms = 200").replace("radius = 50", "radius = 50\nlimit = \"2 * I\"");
    for (expression, unused_count) in [("disk.max_c - I", 0), ("disk.max_c - limit", 0), ("disk.max_c - gap", 1)] {
        let study = parse_valid_study(&format!("{text}[[constraints]]\nexpression = \"{expression}\"\nmax = 0"));
        assert_eq!(study.check_ranges().unused_variables.len(), unused_count, "{expression}");
    }
}

#[test]
fn accepts_study_after_removal_of_unused_variable() {
    let text = edit_study("[variables]", "[variables]\nspare = { min = 0, max = 1, initial = 0 }")
        .replace("[\"gap\"]", "[\"gap\", \"spare\"]");
    let errors = parse_valid_study(&text).check_ranges().unused_variables;
    assert!(errors[0].hint().unwrap().contains("remove it from [variables] and wherever else it is named"));
    let text = text.replace("spare = { min = 0, max = 1, initial = 0 }", "").replace(", \"spare\"", "");
    assert!(parse_valid_study(&text).check_ranges().unused_variables.is_empty());
}
