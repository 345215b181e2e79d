//! Conduction, sources, contacts, surfaces and curved outlines, against closed forms.

use std::f64::consts::{PI, TAU};

use inducta_common::STEFAN_BOLTZMANN;

use super::{
    TEMPERATURE_TOLERANCE, assert_power_balance, assert_relative_error, find_root, get_probe_temperature_k,
    solve_study_text,
};

const SIDE_INSULATED: &str = "{ from = [0.05, 0], to = [0.05, 0.1], insulated = true }";
const ENDS_INSULATED: &str =
    "{ from = [0, 0], to = [0.05, 0], insulated = true }, { from = [0, 0.1], to = [0.05, 0.1], insulated = true }";
const ROD_CROSS_SECTION_AREA: f64 = PI * 0.05 * 0.05;

/// A rod 50 mm in radius and 100 mm long, in surroundings at 300 K.
fn build_rod_study(material: &str, power_w: f64, surfaces: &str) -> String {
    format!(
        r#"materials.rod = {{ {material} }}
        bodies = [{{ name = "rod", material = "rod", rectangle = {{ r = [0, 0.05], z = [0, 0.1] }},
            heat_source_w = {power_w} }}]
        surroundings = {{ temperature_c = 26.85, convection = 10 }}
        surfaces = [{surfaces}]
        probes = {{ bottom = [0, 0], centre = [0, 0.05], top = [0, 0.1], side = [0.05, 0.05] }}"#
    )
}

#[test]
fn reports_extrema_and_mean_of_parabolic_profile() {
    let surfaces = format!("{ENDS_INSULATED}, {{ from = [0.05, 0], to = [0.05, 0.1], temperature_c = 100 }}");
    let solution = solve_study_text(&build_rod_study("thermal_conductivity = 2", 800.0, &surfaces));
    let (body, temperature_rise_k) = (&solution.bodies["rod"], 800.0 / (4.0 * PI * 2.0 * 0.1));
    assert_relative_error(body.min_c.unwrap(), 100.0, 1e-6);
    assert_relative_error(body.mean_c.unwrap(), 100.0 + temperature_rise_k / 2.0, 1e-4);
    assert_relative_error(body.max_c.unwrap(), 100.0 + temperature_rise_k, 1e-4);
    assert_relative_error(body.power_w, 800.0, 1e-12);
    assert_relative_error(solution.balance.conducted_w, 800.0, 1e-4);
}

#[test]
fn applies_anisotropic_conductivity() {
    let material = "thermal_conductivity = { r = 2, z = 30 }";
    let radial_flow_surfaces =
        format!("{ENDS_INSULATED}, {{ from = [0.05, 0], to = [0.05, 0.1], temperature_c = 26.85 }}");
    let expected_k = 300.0 + 800.0 / (4.0 * PI * 2.0 * 0.1);
    assert_relative_error(
        get_probe_temperature_k(&solve_study_text(&build_rod_study(material, 800.0, &radial_flow_surfaces)), "centre"),
        expected_k,
        TEMPERATURE_TOLERANCE,
    );

    let axial_flow_surfaces = format!(
        "{SIDE_INSULATED}, {{ from = [0, 0], to = [0.05, 0], insulated = true }}, \
         {{ from = [0, 0.1], to = [0.05, 0.1], temperature_c = 26.85 }}"
    );
    let expected_k = 300.0 + 800.0 * 0.1 / (2.0 * 30.0 * ROD_CROSS_SECTION_AREA);
    assert_relative_error(
        get_probe_temperature_k(&solve_study_text(&build_rod_study(material, 800.0, &axial_flow_surfaces)), "bottom"),
        expected_k,
        TEMPERATURE_TOLERANCE,
    );
}

#[test]
fn matches_kirchhoff_transform_for_nonlinear_conductivity() {
    let surfaces = format!(
        "{SIDE_INSULATED}, {{ from = [0, 0], to = [0.05, 0], temperature_c = 1226.85 }}, \
         {{ from = [0, 0.1], to = [0.05, 0.1], temperature_c = 26.85 }}"
    );
    let solution = solve_study_text(&build_rod_study(r#"thermal_conductivity = "45000 / T_K""#, 0.0, &surfaces));
    assert_relative_error(
        get_probe_temperature_k(&solution, "centre"),
        (1500.0_f64 * 300.0).sqrt(),
        TEMPERATURE_TOLERANCE,
    );
}

#[test]
fn matches_analytic_temperature_of_radiating_bar_end() {
    let surfaces = format!(
        "{SIDE_INSULATED}, {{ from = [0, 0], to = [0.05, 0], temperature_c = 726.85 }}, \
         {{ from = [0, 0.1], to = [0.05, 0.1], convection = 0 }}"
    );
    let solution = solve_study_text(&build_rod_study("thermal_conductivity = 55.6, emissivity = 0.98", 0.0, &surfaces));
    let expected_k = find_root(|t| 0.98 * STEFAN_BOLTZMANN * (t.powi(4) - 300.0_f64.powi(4)) - 556.0 * (1000.0 - t));
    assert_relative_error(get_probe_temperature_k(&solution, "top"), expected_k, TEMPERATURE_TOLERANCE);
}

#[test]
fn applies_per_surface_convection_emissivity_and_ambient() {
    let surfaces = format!(
        "{ENDS_INSULATED}, {{ from = [0.05, 0], to = [0.05, 0.1], convection = 25, emissivity = 0.3, \
            ambient_c = 326.85 }}"
    );
    let solution = solve_study_text(&build_rod_study("thermal_conductivity = 20, emissivity = 0.9", 800.0, &surfaces));
    let area = TAU * 0.05 * 0.1;
    let expected_k =
        find_root(|t| 25.0 * (t - 600.0) + 0.3 * STEFAN_BOLTZMANN * (t.powi(4) - 600.0_f64.powi(4)) - 800.0 / area);
    assert_relative_error(get_probe_temperature_k(&solution, "side"), expected_k, TEMPERATURE_TOLERANCE);
    assert_relative_error(solution.balance.convected_w, 25.0 * area * (expected_k - 600.0), TEMPERATURE_TOLERANCE);
    assert_power_balance(&solution);
}

#[test]
fn adds_contact_resistance_and_reports_heat_into_cooled_body() {
    let solve_stack = |contacts: &str| {
        solve_study_text(&format!(
            r#"materials = {{ a.thermal_conductivity = 10, b.thermal_conductivity = 40, sink = {{}} }}
            bodies = [
                {{ name = "lower", material = "a", rectangle = {{ r = [0, 0.05], z = [0, 0.03] }} }},
                {{ name = "upper", material = "b", rectangle = {{ r = [0, 0.05], z = [0.03, 0.1] }} }},
                {{ name = "sink", material = "sink", rectangle = {{ r = [0, 0.07], z = [0.1, 0.12] }},
                    cooled_c = 26.85 }},
            ]
            contacts = [{contacts}]
            surroundings = {{ temperature_c = 500, convection = 10 }}
            surfaces = [{SIDE_INSULATED}, {{ from = [0, 0], to = [0.05, 0], heat_flux = 5e4 }}]
            probes.bottom = [0.02, 0]"#
        ))
    };
    let body_contact = r#"{ bodies = ["upper", "lower"], conductance = 500 }"#;
    let sink_contact = r#"{ bodies = ["upper", "sink"], conductance = 200 }"#;
    for (contacts, contact_resistance) in [("", 0.0), (body_contact, 1.0 / 500.0), (sink_contact, 1.0 / 200.0)] {
        let solution = solve_stack(contacts);
        assert_relative_error(
            get_probe_temperature_k(&solution, "bottom"),
            300.0 + 5e4 * (0.03 / 10.0 + 0.07 / 40.0 + contact_resistance),
            TEMPERATURE_TOLERANCE,
        );
        assert_relative_error(solution.bodies["sink"].received_w.unwrap(), 5e4 * ROD_CROSS_SECTION_AREA, 1e-4);
        assert_power_balance(&solution);
    }
}

#[test]
fn evaluates_contact_point_in_first_listed_body() {
    let lower = r#"{ name = "lower", material = "m", rectangle = { r = [0, 0.05], z = [0, 0.03] } }"#;
    let upper = r#"{ name = "upper", material = "m", rectangle = { r = [0, 0.05], z = [0.03, 0.1] } }"#;
    for (first, second, temperature_jump_k) in [(lower, upper, 5e4 / 500.0), (upper, lower, 0.0)] {
        let solution = solve_study_text(&format!(
            r#"materials.m.thermal_conductivity = 10
            bodies = [{first}, {second}]
            contacts = [{{ bodies = ["upper", "lower"], conductance = 500 }}]
            surfaces = [
                {SIDE_INSULATED},
                {{ from = [0, 0], to = [0.05, 0], heat_flux = 5e4 }},
                {{ from = [0, 0.1], to = [0.05, 0.1], temperature_c = 0 }},
            ]
            probes.joint = [0.02, 0.03]
            profile = {{ from = [0, 0.03], to = [0.05, 0.03], points = 21 }}"#
        ));
        for &actual_c in solution.temperature_c.iter().chain(solution.probes.values()) {
            assert_relative_error(actual_c, 5e4 * 0.07 / 10.0 + temperature_jump_k, TEMPERATURE_TOLERANCE);
        }
    }
}

/// A body with a 500 W heat source, cooled only by convection to 300 K.
fn build_convection_study(conductivity: f64, shape: &str) -> String {
    format!(
        r#"materials.m = {{ thermal_conductivity = {conductivity}, emissivity = 0 }}
        bodies = [{{ name = "body", material = "m", heat_source_w = 500, {shape} }}]
        surroundings = {{ temperature_c = 26.85, convection = 20 }}"#
    )
}

#[test]
fn solves_spherical_shell_from_equivalent_outlines() {
    let (inner_radius, outer_radius) = (0.05_f64, 0.1_f64);
    let surface_c = 26.85 + 500.0 / (20.0 * 4.0 * PI * outer_radius * outer_radius);
    let power_density = 500.0 / (4.0 / 3.0 * PI * (outer_radius.powi(3) - inner_radius.powi(3)));
    let temperature_rise_k = power_density / 3.0
        * ((outer_radius * outer_radius - inner_radius * inner_radius) / 2.0
            + inner_radius.powi(3) * (1.0 / outer_radius - 1.0 / inner_radius));
    for shape in [
        "circle = { centre = [0, 0], radius = 0.1, inner_radius = 0.05 }",
        "circle = { centre = [0, 0], radius = 0.1 }, holes = [{ circle = { centre = [0, 0], radius = 0.05 } }]",
        "polygon = [[0, -0.1], { at = [0, 0.1], arc = { through = [0.1, 0] } }, [0, 0.05], \
         { at = [0, -0.05], arc = { angle_deg = -180 } }]",
    ] {
        let body = &solve_study_text(&build_convection_study(1.0, shape)).bodies["body"];
        assert_relative_error(body.min_c.unwrap(), surface_c, TEMPERATURE_TOLERANCE);
        assert_relative_error(body.max_c.unwrap(), surface_c + temperature_rise_k, TEMPERATURE_TOLERANCE);
    }
}

#[test]
fn applies_convection_to_pappus_area_excluding_closed_holes() {
    let filleted_perimeter = 4.0 * 0.06 - (8.0 - TAU) * 0.02;
    for (shape, perimeter) in [
        ("circle = { centre = [0.1, 0], radius = 0.03 }", TAU * 0.03),
        ("circle = { centre = [0.1, 0], radius = 0.03, inner_radius = 0.02 }", TAU * 0.03),
        ("rectangle = { r = [0.07, 0.13], z = [0, 0.06], fillet = 0.02 }", filleted_perimeter),
        (
            "rectangle = { r = [0.07, 0.13], z = [0, 0.06] }, \
                holes = [{ circle = { centre = [0.1, 0.03], radius = 0.02 } }]",
            0.24,
        ),
    ] {
        let mean_c = solve_study_text(&build_convection_study(1e5, shape)).bodies["body"].mean_c.unwrap();
        assert_relative_error(mean_c - 26.85, 500.0 / (20.0 * TAU * 0.1 * perimeter), 1e-4);
    }
}
