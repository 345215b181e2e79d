//! Devices whose initial mesh misses the promised accuracy, against independent values.

use inducta_common::failure::FailureKind;
use inducta_common::solution::{Accuracy, Solution};
use inducta_study::Study;
use serde_json::Value;

use crate::reference::assert_accurate;
use crate::study_solver::{create_simulation, solve_text};

const LINER: &str = include_str!("../faults/liner.toml");
const PEDESTAL: &str = include_str!("../faults/pedestal.toml");

#[track_caller]
fn solve_by_default(text: &str) -> Solution {
    solve_text(text, Accuracy::Default).unwrap()
}

#[track_caller]
fn assert_absolute_error(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "expected {expected} ± {tolerance}, got {actual}");
}

/// The references are converged NGSolve solutions.
#[test]
fn resolves_corners_gaps_light_loads_and_thin_walls() {
    for (text, reference) in [
        (PEDESTAL, include_str!("values/pedestal.json")),
        (include_str!("../faults/yoke.toml"), include_str!("values/yoke.json")),
        (include_str!("../faults/light-load.toml"), include_str!("values/light-load.json")),
        (include_str!("../faults/thin-tube.toml"), include_str!("values/thin-tube.json")),
    ] {
        let (solution, reference) = (solve_by_default(text), serde_json::from_str::<Value>(reference).unwrap());
        assert_accurate(&solution, &reference, 1e-3);
        let pairs = solution.temperature_c.iter().zip(reference["temperature_c"].as_array().unwrap());
        let error_k = pairs.map(|(actual, expected)| (actual - expected.as_f64().unwrap()).abs()).fold(0.0, f64::max);
        let estimate_k = solution.error_estimate.temperature_k.unwrap();
        assert!(estimate_k > error_k / 2.0, "the estimate is {estimate_k} K, and the error {error_k} K");
    }
}

#[test]
fn resolves_radiation_into_narrow_gap() {
    let solution = solve_by_default(LINER);
    assert_absolute_error(solution.temperature_c[35], 346.02, 0.62);
    assert_eq!((solution.error_estimate.power_percent, solution.error_estimate.inductance_percent), (None, None));
}

#[test]
fn resolves_curie_front() {
    let solution = solve_by_default(include_str!("../faults/curie.toml"));
    assert_absolute_error(solution.temperature_c[42], 743.02, 4.0);
    assert_absolute_error(solution.bodies["bar"].power_w, 684.192, 6.8);
}

/// The closed form for concentric grey spheres.
#[test]
fn solves_ball_in_four_shields() {
    let solution = solve_by_default(include_str!("../faults/shields.toml"));
    assert_absolute_error(solution.temperature_c[0], 1454.02, 1.73);
    assert_absolute_error(solution.temperature_c[100], 1453.82, 1.73);
}

#[test]
fn solves_ball_that_nearly_fills_its_cradle() {
    for radius in [10.003, 10.03, 10.1] {
        let text = format!(
            "format = 1\nname = 'test'\nlength_unit = 'mm'
            surroundings = {{ temperature_c = 25, convection = 10 }}
            materials.graphite = {{ thermal_conductivity = 40, emissivity = 0.8 }}
            profile = {{ from = [0, -5], to = [0, 10], points = 30 }}
            bodies = [
                {{ name = 'ball', material = 'graphite', circle = {{ centre = [0, 0], radius = 10 }}, \
                    heat_source_w = 80 }},
                {{ name = 'cradle', material = 'graphite', polygon = [[0, -15], [25, -15], [25, {top}], \
                    [{radius}, {top}], {{ at = [0, -10], arc = {{ angle_deg = -90 }} }}] }},
            ]",
            top = radius - 10.0
        );
        let reference = serde_json::to_value(solve_text(&text, Accuracy::Fine).unwrap()).unwrap();
        assert_accurate(&solve_by_default(&text), &reference, 1e-3);
    }
}

/// A long cylinder with 1 on its end and 0 on its side has `Σ 2 J₀(xr/R) exp(−xz/R) / (x J₁(x))`, over the zeros x of
/// J₀.
#[test]
fn solves_profile_that_ends_where_prescribed_temperature_jumps() {
    let solution = solve_by_default(
        "format = 1\nname = 'test'\nlength_unit = 'mm'
        materials.steel = { thermal_conductivity = 40 }
        bodies = [{ name = 'rod', material = 'steel', rectangle = { r = [0, 10], z = [0, 60] } }]
        surfaces = [
            { from = [0, 0], to = [10, 0], temperature_c = 1000 },
            { from = [10, 0], to = [10, 60], temperature_c = 0 },
            { from = [0, 60], to = [10, 60], temperature_c = 0 },
        ]
        profile = { from = [0, 10], to = [10, 0], points = 41 }",
    );
    let terms = [(2.404_826f64, 0.519_147), (5.520_078, -0.340_265), (8.653_728, 0.271_452)];
    let expected_c: f64 = terms.iter().map(|(zero, bessel)| 2000.0 * (-zero).exp() / (zero * bessel)).sum();
    assert_absolute_error(solution.temperature_c[0], expected_c, 0.41);
}

#[test]
fn returns_bit_identical_solution_after_refining_for_other_drive() {
    let studies = [PEDESTAL.replace("current_rms = 350", "current_rms = 500"), PEDESTAL.into()];
    let [other_study, study] = studies.map(|text| Study::parse("test.toml", &text).unwrap());
    let mut simulation = create_simulation(&other_study, &[], Accuracy::Default).unwrap();
    let cancellation = Default::default();
    simulation.solve_steady_state(&cancellation).unwrap();
    assert!(simulation.try_update_drives(&study.build_device(&[]).unwrap(), Accuracy::Default));
    let (solution, fields) = simulation.solve_with_fields(&cancellation).unwrap();
    assert_eq!(solution, solve_by_default(PEDESTAL));
    assert!(fields.elements.len() > simulation.element_count(), "the fields are not those of a refined mesh");
}

/// Where two conductors meet at a corner between two insulators, the error falls as about the 0.03th power of the size.
#[test]
fn fails_with_estimate_if_accuracy_is_out_of_reach() {
    let error = solve_text(
        "format = 1\nname = 'test'\nlength_unit = 'mm'
        surroundings = { temperature_c = 25, convection = 10, radiation = 'ambient' }
        materials.copper = { thermal_conductivity = 400, emissivity = 0 }
        materials.felt = { thermal_conductivity = 0.05, emissivity = 0 }
        bodies = [
            { name = 'hot', material = 'copper', rectangle = { r = [0, 10], z = [0, 10] }, heat_source_w = 10 },
            { name = 'cold', material = 'copper', rectangle = { r = [10, 20], z = [10, 20] } },
            { name = 'above', material = 'felt', rectangle = { r = [0, 10], z = [10, 20] } },
            { name = 'beside', material = 'felt', rectangle = { r = [10, 20], z = [0, 10] } },
        ]",
        Accuracy::Default,
    )
    .unwrap_err();
    assert_eq!(error.kind(), FailureKind::Limit);
    assert!(error.to_string().contains("the estimated errors are temperature_k = "), "{error}");
}
