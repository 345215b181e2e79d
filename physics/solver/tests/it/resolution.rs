//! Automatic meshing: accuracy on difficult geometries, and continuity of the results in the variables.

use inducta_common::ZERO_CELSIUS;
use inducta_common::solution::Accuracy;
use inducta_study::{Study, examples};

use crate::reference::assert_accurate;
use crate::study_solver::{solve_point, solve_with_fields};

const STUDY_PREAMBLE: &str = "format = 1
    name = 'test'
    length_unit = 'mm'
    surroundings = { temperature_c = 25, convection = 10, radiation = 'ambient' }
    materials.copper = { electrical_conductivity = 5.8e7 }
    materials.steel = { electrical_conductivity = 4e6, relative_permeability = 200, thermal_conductivity = 40, \
        emissivity = 0.7 }
    materials.stainless = { electrical_conductivity = 1.3e6, thermal_conductivity = '14 + 0.013 * T_C', \
        emissivity = 0.5 }
    materials.aluminium = { electrical_conductivity = 2.5e7, thermal_conductivity = 200, emissivity = 0.2 }
    materials.graphite = { electrical_conductivity = 8e4, thermal_conductivity = 40, emissivity = 0.8 }
    materials.felt = { thermal_conductivity = '0.1 + 1e-7 * T_K^2', emissivity = 0.9 }";

/// Asserts that the solution at `Accuracy::Default` is within tolerance of that at `Accuracy::Finest`.
fn assert_resolved(bodies: &str, coil: &str, [from, to]: [[f64; 2]; 2]) {
    let text = format!(
        "{STUDY_PREAMBLE}\nbodies = [{bodies}]\ncoils = [{{ name = 'coil', material = 'copper', {coil} }}]
        profile = {{ from = {from:?}, to = {to:?}, points = 60 }}"
    );
    let study = Study::parse("test.toml", &text).unwrap_or_else(|error| panic!("{error}"));
    let [default, finest] =
        [Accuracy::Default, Accuracy::Finest].map(|accuracy| solve_point(&study, &[], accuracy).unwrap());
    assert_accurate(&default, &serde_json::to_value(finest).unwrap(), 1e-3);
}

#[test]
fn resolves_steep_gradient_in_felt() {
    assert_resolved(
        "{ name = 'core', material = 'graphite', rectangle = { r = [0, 60], z = [0, 150] } },
        { name = 'felt', material = 'felt', rectangle = { r = [0, 95], z = [-40, 190] }, \
            holes = [{ rectangle = { r = [0, 60], z = [0, 150] } }] }",
        "frequency = 25e3, current_rms = 200, section = { diameter = 10 }, \
            turns = [{ r = 115, z = 70, count = 7, pitch_z = 20 }]",
        [[0.0, -40.0], [0.0, 15.0]],
    );
}

#[test]
fn resolves_corner_of_thin_pan() {
    assert_resolved(
        "{ name = 'pan', material = 'steel', \
            polygon = [[0, 0], [100, 0], [100, 60], [99.5, 60], [99.5, 0.5], [0, 0.5]] }",
        "frequency = 20e3, current_rms = 50, section = { diameter = 6 }, \
            turns = [{ r = 60, z = -12, count = 4, pitch_r = 16 }]",
        [[0.0, 0.0], [100.0, 0.0]],
    );
}

#[test]
fn resolves_wall_of_3_to_12_skin_depths() {
    for skin_depth_count in [3.0f64, 4.2, 4.9, 5.5, 7.0, 9.5, 12.0] {
        let frequency = 19.8 * skin_depth_count.powi(2);
        assert_resolved(
            "{ name = 'liner', material = 'steel', rectangle = { r = [80, 84], z = [0, 100] } }",
            &format!(
                "frequency = {frequency}, current_rms = 250, section = {{ diameter = 8 }}, \
                turns = [{{ r = 71, z = 50, count = 6, pitch_z = 14 }}]"
            ),
            [[80.0, 0.0], [80.0, 100.0]],
        );
    }
}

#[test]
fn resolves_sharp_corners_near_long_edges() {
    assert_resolved(
        "{ name = 'hub', material = 'stainless', polygon = [[0, 0], [54.55, 0], [54.55, 11.3], [71.3, 11.3], \
            [71.3, 18.9], [54.55, 18.9], [54.55, 49.1], [0, 49.1]] }",
        "frequency = 21846, current_rms = 166, section = { width = 3.3, height = 3.3 }, \
            turns = [{ r = 75.55, z = 42.3, count = 3, pitch_z = 4.12 }]",
        [[0.0, 0.0], [0.0, 49.1]],
    );
    assert_resolved(
        "{ name = 'flange', material = 'aluminium', \
            polygon = [[0, 0], [23.94, 0], [23.94, 5.5], [34.29, 5.5], [34.29, 17], [0, 17]] }",
        "frequency = 15430, current_rms = 170, section = { diameter = 3.8 }, \
            turns = [{ r = 40.29, z = 12.8, count = 3, pitch_z = 6.84 }]",
        [[0.0, 0.0], [0.0, 17.0]],
    );
}

#[test]
fn resolves_narrow_gap_between_turn_and_plate_corner() {
    assert_resolved(
        "{ name = 'plate', material = 'aluminium', rectangle = { r = [0, 20], z = [3.7133, 6.5869] } }",
        "frequency = 246e3, current_rms = 5, section = { diameter = 6 }, \
            turns = [{ r = 23.001, z = 0, count = 3, pitch_z = 6 }]",
        [[0.0, 5.0], [20.0, 5.0]],
    );
}

#[test]
fn resolves_billet_on_cooled_stub() {
    assert_resolved(
        "{ name = 'billet', material = 'stainless', rectangle = { r = [0, 10], z = [0, 9.4] } },
        { name = 'stub', material = 'copper', rectangle = { r = [0, 5], z = [-2.8, 0] }, cooled_c = 40 }",
        "frequency = 14e3, current_rms = 520, section = { width = 1.3, height = 1.3 }, turns = [{ r = 12, z = 3.2 }]",
        [[0.0, 9.4], [10.0, 9.4]],
    );
}

#[test]
fn resolves_square_turns_of_3_to_400_skin_depths() {
    for skin_depth_count in [3.0f64, 5.0, 12.0, 30.0, 45.0, 110.0, 400.0] {
        let frequency = 43.7 * skin_depth_count.powi(2);
        assert_resolved(
            "{ name = 'dummy', material = 'graphite', rectangle = { r = [0, 3], z = [0, 3] } }",
            &format!(
                "frequency = {frequency}, current_rms = 1, section = {{ width = 10, height = 10 }}, \
                    turns = [{{ r = 50, z = 0 }}]"
            ),
            [[0.0, 0.0], [3.0, 3.0]],
        );
    }
}

#[test]
fn resolves_tangent_contact_of_round_and_flat_parts() {
    assert_resolved(
        "{ name = 'disk', material = 'graphite', rectangle = { r = [0, 60], z = [0, 10] } },
        { name = 'ball', material = 'stainless', circle = { centre = [0, 25], radius = 15 } }",
        "frequency = 20e3, current_rms = 300, section = { diameter = 6 }, \
            turns = [{ r = 42, z = -3, count = 2, pitch_r = 12 }]",
        [[0.0, 5.0], [60.0, 5.0]],
    );
}

#[test]
fn resolves_tangent_contact_of_round_parts() {
    for radius in [10.2, 11.0, 14.0] {
        let top = radius - 10.0;
        assert_resolved(
            &format!(
                "{{ name = 'ball', material = 'graphite', circle = {{ centre = [0, 0], radius = 10 }} }},
                {{ name = 'bowl', material = 'graphite', polygon = [[0, -15], [25, -15], [25, {top}], \
                    [{radius}, {top}], {{ at = [0, -10], arc = {{ angle_deg = -90 }} }}] }}"
            ),
            "frequency = 20e3, current_rms = 100, section = { diameter = 6 }, \
                turns = [{ r = 40, z = 0, pitch_r = 3.6, pitch_z = 4.8, count = 2 }]",
            [[0.0, -5.0], [0.0, 10.0]],
        );
    }
}

#[test]
fn resolves_small_corner_near_round_turn() {
    assert_resolved(
        "{ name = 'lid', material = 'stainless', \
            polygon = [[0, 1.77], [24.61, 1.77], [24.61, 2.13], [24.568, 2.13], [24.568, 1.812], [0, 1.812]] }",
        "frequency = 500, current_rms = 300, section = { diameter = 6 }, turns = [{ r = 29.02, z = 1.066 }]",
        [[0.0, 1.77], [24.0, 1.77]],
    );
}

#[test]
fn resolves_power_driven_coil_with_low_efficiency() {
    assert_resolved(
        "{ name = 'rod', material = 'stainless', rectangle = { r = [0, 15], z = [-20, 20] } }",
        "frequency = 12e3, power_w = 400, section = { width = 14, height = 20, wall = 2 }, \
            turns = [{ r = 70, z = 0, count = 2, pitch_z = 32 }]",
        [[15.0, -20.0], [15.0, 20.0]],
    );
}

#[test]
fn converges_at_curie_point_of_steel() {
    for current_rms in [378, 410, 420, 450] {
        let text = format!(
            "{STUDY_PREAMBLE}
        materials.iron = {{ electrical_conductivity = {{ T_C = [20, 800], values = [6e6, 1e6] }}, \
            thermal_conductivity = 50, emissivity = 0.8, \
            relative_permeability = {{ T_C = [20, 740, 770], values = [600, 500, 1] }} }}
        bodies = [{{ name = 'disk', material = 'iron', rectangle = {{ r = [0, 60], z = [0, 10] }} }}]
        coils = [{{ name = 'coil', material = 'copper', frequency = 20e3, current_rms = {current_rms}, \
            section = {{ diameter = 6, wall = 1 }}, turns = [{{ r = 42, z = -12, count = 3, pitch_r = 12 }}] }}]"
        );
        let solution = solve_point(&Study::parse("test.toml", &text).unwrap(), &[], Accuracy::Default).unwrap();
        assert!((740.0..790.0).contains(&solution.bodies["disk"].max_c.unwrap()), "{solution:?}");
        let balance = solution.balance;
        assert!(((balance.radiated_w + balance.convected_w) / balance.absorbed_w - 1.0).abs() < 1e-3, "{balance:?}");
    }
}

#[test]
fn generates_same_mesh_for_any_current() {
    let study = examples::SUSCEPTOR.parse_study();
    let [low_current, high_current] = [[100.0, 400.0], [500.0, 2000.0]].map(|currents| {
        let mut point = study.initial_point();
        point[..2].copy_from_slice(&currents);
        solve_with_fields(&study, &point, Accuracy::Default).unwrap()
    });
    assert_eq!(low_current.1.points, high_current.1.points);
    assert!((high_current.0.bodies["disk"].power_w / low_current.0.bodies["disk"].power_w - 25.0).abs() < 1e-9);
}

#[test]
fn returns_same_solution_with_fields_within_body_extrema() {
    let study = examples::CRUCIBLE.parse_study();
    let (solution, fields) = solve_with_fields(&study, &study.initial_point(), Accuracy::Default).unwrap();
    assert_eq!(solution, solve_point(&study, &study.initial_point(), Accuracy::Default).unwrap());
    for (triangle, part) in fields.triangles.iter().zip(&fields.parts) {
        let inducta_common::fields::Part::Body(body) = *part else { continue };
        let body = &solution.bodies[body as usize];
        for temperature_c in triangle.map(|point| f64::from(fields.temperature_c[point as usize])) {
            assert!(
                body.min_c.unwrap() - 0.5 < temperature_c && temperature_c < body.max_c.unwrap() + 0.5,
                "{temperature_c} in {body:?}"
            );
        }
    }
}

#[test]
fn gives_consistent_forward_and_backward_differences() {
    let study = examples::SUSCEPTOR.parse_study();
    let centre: Vec<f64> = study.variables.iter().map(|variable| 0.57 * variable.min + 0.43 * variable.max).collect();
    for (index, variable) in study.variables.iter().enumerate() {
        let [backward_k, centre_k, forward_k] = [-1e-3, 0.0, 1e-3].map(|relative_step| {
            let mut point = centre.clone();
            point[index] += relative_step * (variable.max - variable.min);
            solve_point(&study, &point, Accuracy::Default).unwrap().temperature_c.iter().sum::<f64>() / 250.0
                + ZERO_CELSIUS
        });
        let (backward_difference, forward_difference) = (centre_k - backward_k, forward_k - centre_k);
        assert!(
            (forward_difference / backward_difference - 1.0).abs() < 0.02,
            "{}: backward difference {backward_difference} K, forward difference {forward_difference} K",
            variable.name
        );
    }
}
