//! Materials that are given by `electrical_resistivity`.

use inducta_solver::SolveError;

use super::{parse_study, try_solve};

const STUDY: &str = include_str!("../../faults/resistivity.toml");
const TABLE: &str = "{ T_C = [0, 2000], values = [4e-8, 6.2e-7] }";

#[test]
fn matches_reference_values() {
    let solution = try_solve(&parse_study(STUDY)).unwrap();
    let checks = [
        (solution.bodies["part"].power_w, 710.716, 3.6),
        (solution.coils["work"].loss_w, 305.356, 15.0),
        (solution.temperature_c[0], 1487.47, 1.76),
        (solution.temperature_c[2], 1505.12, 1.78),
    ];
    for (actual, expected, tolerance) in checks {
        println!("expected {expected} ± {tolerance}, got {actual}");
        assert!((actual - expected).abs() <= tolerance);
    }
    assert!(solution.warnings.is_empty(), "{:?}", solution.warnings);
}

#[test]
fn names_resistivity_in_table_warning() {
    let text = STUDY.replace(TABLE, "{ T_C = [0, 1000], values = [4e-8, 3.3e-7] }");
    let warnings = try_solve(&parse_study(&text)).unwrap().warnings;
    assert!(warnings.iter().any(|warning| warning.contains("electrical_resistivity table at 1000 °C")), "{warnings:?}");
}

#[test]
fn reports_resistivity_that_is_out_of_range() {
    // The formula is -2e-7 below 900 °C, where the solve starts.
    let text = STUDY.replace(TABLE, "\"max(-2e-7, min(4e-7, (T_C - 920) * 1e-8))\"");
    let error = try_solve(&parse_study(&text)).unwrap_err();
    std::assert_matches!(
        error,
        SolveError::PropertyOutOfRange { property: "electrical_resistivity", value: -2e-7, .. }
    );
}
