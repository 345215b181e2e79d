use crate::{HEATER_STUDY, assert_error_at, edit_study, parse_valid_study};

#[test]
fn reports_no_invalid_points_for_valid_study() {
    let range_check = parse_valid_study(HEATER_STUDY).check_ranges();
    assert_eq!(
        (
            range_check.sample_count,
            range_check.invalid_count,
            range_check.extreme_count,
            range_check.invalid_extreme_count
        ),
        (1000, 0, 8, 0)
    );
    assert!(range_check.invalid_points.is_empty() && range_check.unused_variables.is_empty());
}

#[test]
fn reports_unused_variable() {
    let text = edit_study("current_rms = \"I\"", "current_rms = 200");
    let [unused_variable_error] = &parse_valid_study(&text).check_ranges().unused_variables[..] else {
        panic!("expected exactly one unused variable")
    };
    assert_error_at(unused_variable_error, &text, "I = {", "variable `I` changes nothing");

    let no_effect_at_initial_point = edit_study("current_rms = \"I\"", "current_rms = \"200 + I * (gap - 10)\"");
    assert!(parse_valid_study(&no_effect_at_initial_point).check_ranges().unused_variables.is_empty());
}

#[test]
fn estimates_colliding_fraction_of_range() {
    // The turns are 4 mm high, so they touch the disk at gap = 2 mm: a quarter of the range collides.
    let study = parse_valid_study(&edit_study("min = 5, max = 20", "min = -4, max = 20"));
    let range_check = study.check_ranges();
    assert!(
        range_check.collision_count.abs_diff(250) <= 3 && range_check.invalid_count == range_check.collision_count,
        "{range_check:?}"
    );
    assert_eq!(range_check.invalid_extreme_count, 3);
    let [invalid_point] = &range_check.invalid_points[..] else { panic!("{range_check:?}") };
    assert!(
        invalid_point
            .to_study_error(&study)
            .cause()
            .starts_with("with gap = -4, turn 1 of coil `work` overlaps body `disk`")
    );
    assert!(range_check.require_valid_sample(&study).is_ok());
}

#[test]
fn reports_both_variables_that_cause_collision() {
    let range_check = parse_valid_study(&edit_study("\"-gap\"", "\"(I - 200) / 20 - gap\"")).check_ranges();
    assert_eq!(range_check.invalid_points[0].settings, [("I".into(), 300.0), ("gap".into(), 5.0)]);
}

#[test]
fn rejects_study_without_valid_sample() {
    let study = parse_valid_study(&edit_study("count = 3", "count = \"I / 100\""));
    let error = study.check_ranges().require_valid_sample(&study).unwrap_err().to_string();
    assert!(error.contains("line 32: no sample") && error.contains("round("), "{error}");
}
