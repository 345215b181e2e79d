//! Properties of random valid devices, with slivers and gaps down to a micrometre.
//!
//! A device is a stack of parts on the axis, inside a coil, and sometimes inside a closed chamber.

use std::fmt::Write;

use inducta_common::ZERO_CELSIUS;
use inducta_common::solution::Solution;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{assert_power_balance, assert_relative_error, parse_study, try_solve};

const MATERIALS: &str = r#"
[materials]
graphite = { electrical_conductivity = 1e5, thermal_conductivity = "25 + 27000 / T_K", emissivity = 0.8 }
steel = { electrical_conductivity = 4e6, relative_permeability = 50, thermal_conductivity = 35, emissivity = 0.4 }
titanium = { electrical_conductivity = "1 / (3e-7 + 9e-10 * T_K)", thermal_conductivity = 20,
    emissivity = { T_C = [0, 1500], values = [0.2, 0.6] } }
felt = { thermal_conductivity = { r = 0.2, z = 0.6 }, emissivity = 0.9 }
copper = { electrical_conductivity = 5.8e7, emissivity = 0.2 }
wall = { emissivity = 0.3 }
"#;

#[derive(Clone, Copy, Debug)]
enum ShapeKind {
    Disk,
    Tube,
    Cone,
    Cup,
    Rounded,
    Hollow,
    Ball,
}

/// Lengths are in millimetres.
#[derive(Clone, Debug)]
struct Part {
    kind: ShapeKind,
    material: &'static str,
    radius: f64,
    height: f64,
    /// Wall thickness or fillet radius, as a fraction of the maximum that fits.
    thickness_fraction: f64,
    gap_below: f64,
}

#[derive(Clone, Debug)]
struct Device {
    parts: Vec<Part>,
    section: &'static str,
    turn_count: u32,
    turn_gap: f64,
    coil_gap: f64,
    frequency: f64,
    power_w: f64,
    has_chamber: bool,
}

fn generate_gap() -> impl Strategy<Value = f64> {
    prop_oneof![1 => Just(1e-3), 1 => 0.01..0.5, 4 => 1.0..10.0]
}

fn generate_part() -> impl Strategy<Value = Part> {
    use ShapeKind::*;
    let kinds = select(&[Disk, Tube, Cone, Cup, Rounded, Hollow, Ball][..]);
    let materials = select(&["graphite", "steel", "titanium", "felt"][..]);
    let height = prop_oneof![1 => 0.02..0.5, 5 => 3.0..50.0];
    let thickness_fraction = prop_oneof![1 => 0.005..0.05, 5 => 0.1..0.9];
    (kinds, materials, 8.0..50.0, height, thickness_fraction, prop_oneof![1 => Just(0.0), 2 => generate_gap()])
        .prop_map(|(kind, material, radius, height, thickness_fraction, gap_below)| Part {
            kind,
            material,
            radius,
            height,
            thickness_fraction,
            gap_below,
        })
}

fn generate_device() -> impl Strategy<Value = Device> {
    let sections = [
        r#"width = "6 * mm", height = "6 * mm""#,
        r#"width = "6 * mm", height = "6 * mm", wall = "1 * mm""#,
        r#"diameter = "6 * mm""#,
        r#"diameter = "6 * mm", wall = "1 * mm""#,
    ];
    let parts = prop::collection::vec(generate_part(), 1..=3);
    (
        parts,
        select(sections.to_vec()),
        1..=4_u32,
        generate_gap(),
        generate_gap(),
        2.0..6.0,
        20.0..500.0,
        prop::bool::weighted(0.3),
    )
        .prop_map(|(parts, section, turn_count, turn_gap, coil_gap, log_frequency, power_w, has_chamber)| Device {
            parts,
            section,
            turn_count,
            turn_gap,
            coil_gap,
            frequency: 10_f64.powf(log_frequency),
            power_w,
            has_chamber,
        })
}

fn format_length_pair(first: f64, second: f64) -> String {
    format!(r#"["{first} * mm", "{second} * mm"]"#)
}

fn format_polygon(corners: &[(f64, f64)]) -> String {
    format!("polygon = [{}]", corners.iter().map(|&(r, z)| format_length_pair(r, z)).collect::<Vec<_>>().join(", "))
}

impl Part {
    /// Formats the part's outline as TOML, with its base at height `z`.
    fn format_shape(&self, z: f64) -> String {
        let &Self { radius, height, thickness_fraction, .. } = self;
        let (top, wall) = (z + height, thickness_fraction * radius.min(height) / 2.0);
        let format_rectangle = |r: String, z: String| format!("rectangle = {{ r = {r}, z = {z} }}");
        match self.kind {
            ShapeKind::Disk => format_rectangle(format_length_pair(0.0, radius), format_length_pair(z, top)),
            ShapeKind::Tube => format_rectangle(
                format_length_pair(radius * (1.0 - thickness_fraction), radius),
                format_length_pair(z, top),
            ),
            ShapeKind::Cone => format_polygon(&[(0.0, z), (radius, z), (radius * thickness_fraction, top), (0.0, top)]),
            ShapeKind::Cup => {
                let inner_radius = radius - wall;
                format_polygon(&[
                    (0.0, z),
                    (radius, z),
                    (radius, top),
                    (inner_radius, top),
                    (inner_radius, z + wall),
                    (0.0, z + wall),
                ])
            }
            ShapeKind::Rounded => {
                format!(
                    r#"rectangle = {{ r = {}, z = {}, fillet = "{wall} * mm" }}"#,
                    format_length_pair(0.0, radius),
                    format_length_pair(z, top)
                )
            }
            ShapeKind::Hollow => {
                let hole =
                    format_rectangle(format_length_pair(wall, radius - wall), format_length_pair(z + wall, top - wall));
                format!(
                    "{}\nholes = [{{ {hole} }}]",
                    format_rectangle(format_length_pair(0.0, radius), format_length_pair(z, top))
                )
            }
            ShapeKind::Ball => {
                let radius = radius.min(height / 2.0);
                format!(r#"circle = {{ centre = {}, radius = "{radius} * mm" }}"#, format_length_pair(0.0, z + radius))
            }
        }
    }
}

impl Device {
    /// Formats the device as a study file. One `unit` is `millimetres_per_unit` mm.
    fn format_study(&self, unit: &str, millimetres_per_unit: f64) -> String {
        let mut text = format!(
            "format = 1\nname = \"random\"\nlength_unit = \"{unit}\"\nparameters.mm = \"1 / {millimetres_per_unit}\"\n\
             surroundings = {{ temperature_c = 20, convection = 10 }}\n{MATERIALS}"
        );
        let mut top = 0.0;
        for (index, part) in self.parts.iter().enumerate() {
            let (material, shape) = (part.material, part.format_shape(top + part.gap_below));
            writeln!(text, "[[bodies]]\nname = \"part{index}\"\nmaterial = \"{material}\"\n{shape}").unwrap();
            top += part.gap_below + part.height;
        }
        let coil_radius = self.parts.iter().map(|part| part.radius).fold(0.0, f64::max) + self.coil_gap + 3.0;
        if self.has_chamber {
            let inner_corners =
                [(0.0, -40.0), (coil_radius + 20.0, -40.0), (coil_radius + 20.0, top + 40.0), (0.0, top + 40.0)];
            let outer_corners =
                [(0.0, top + 45.0), (coil_radius + 25.0, top + 45.0), (coil_radius + 25.0, -45.0), (0.0, -45.0)];
            let shape = format_polygon(&[inner_corners, outer_corners].concat());
            writeln!(text, "[[bodies]]\nname = \"chamber\"\nmaterial = \"wall\"\ncooled_c = 20\n{shape}").unwrap();
        }
        let Self { section, turn_count, turn_gap, frequency, power_w, .. } = self;
        text + &format!(
            "[[coils]]\nname = \"work\"\nmaterial = \"copper\"\nfrequency = {frequency}\npower_w = {power_w}\n\
             section = {{ {section} }}\n\
             turns = [{{ r = \"{coil_radius} * mm\", z = \"{} * mm\", count = {turn_count}, \
                 pitch_z = \"{} * mm\" }}]\n",
            top / 2.0,
            6.0 + turn_gap
        )
    }

    fn solve_in_unit(&self, unit: &str, millimetres_per_unit: f64) -> Solution {
        let text = self.format_study(unit, millimetres_per_unit);
        try_solve(&parse_study(&text)).unwrap_or_else(|error| panic!("{error}\n{text}"))
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn solves_and_balances_power_in_any_length_unit(device in generate_device()) {
        let solution = device.solve_in_unit("mm", 1.0);
        assert_power_balance(&solution);
        assert_relative_error(solution.balance.supplied_w, device.power_w, 1e-6);

        let in_inches = device.solve_in_unit("in", 25.4);
        assert_relative_error(in_inches.coils["work"].inductance_h, solution.coils["work"].inductance_h, 1e-5);
        for (body, body_in_inches) in solution.bodies.values().zip(in_inches.bodies.values()) {
            assert!(body.min_c.unwrap() > 19.0, "min_c is below the ambient temperature of 20 °C: {body:?}");
            let [actual_k, expected_k] = [body_in_inches, body].map(|body| body.mean_c.unwrap() + ZERO_CELSIUS);
            assert_relative_error(actual_k, expected_k, 1e-5);
        }
    }
}
