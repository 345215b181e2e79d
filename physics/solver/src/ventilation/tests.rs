//! Convection factors against opening ratios that are computed by hand. Lengths are in millimetres.

use std::f64::consts::PI;

use inducta_common::geometry::Point;
use inducta_study::{Study, examples};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn build_ventilation(study: &Study) -> Ventilation {
    let device = study.initial_device();
    Ventilation::new(device, &Media::new(device)).unwrap()
}

fn ventilate_shapes(shapes: &[&str]) -> Ventilation {
    let mut text = String::from(
        "format = 1\nname = 'test'\nlength_unit = 'mm'\nsurroundings = { temperature_c = 20, convection = 10 }\n\
         materials.m = { thermal_conductivity = 1, emissivity = 0.5 }\n",
    );
    for (index, shape) in shapes.iter().enumerate() {
        text += &format!("[[bodies]]\nname = 'body{index}'\nmaterial = 'm'\n{shape}\n");
    }
    build_ventilation(&Study::parse("test.toml", &text).unwrap())
}

/// Returns the factor of the straight face between two points, with the body on its left.
fn compute_factor(ventilation: &Ventilation, body_index: usize, ends: [[f64; 2]; 2]) -> f64 {
    let [from, to] = ends.map(|[r, z]| Point::new(r, z) * 1e-3);
    ventilation.compute_convection_factor(Region::Body(body_index), || Edge::line(from, to))
}

/// `tolerance` allows for the walls of the opening itself, where `ratio` omits them.
#[track_caller]
fn assert_factor_of_ratio(actual: f64, ratio: f64, tolerance: f64) {
    let position = ((ratio - SEALED_RATIO) / (OPEN_RATIO - SEALED_RATIO)).clamp(0.0, 1.0);
    let expected = 3.0 * position.powi(2) - 2.0 * position.powi(3);
    assert!((actual - expected).abs() <= tolerance, "expected {expected} at the ratio {ratio}, got {actual}");
}

/// Widths from the tolerance of coincidence up to 5 mm.
fn generate_widths() -> impl Iterator<Item = f64> {
    (0..200).map(|index| 5.0 * 0.92_f64.powi(index))
}

const CUP: &str = "polygon = [[0, 0], [45, 0], [45, 50], [40, 50], [40, 5], [0, 5]]";
const CUP_FLOOR: [[f64; 2]; 2] = [[40.0, 5.0], [0.0, 5.0]];
/// The floor and the side of the cup's cavity.
const CUP_AREA: f64 = PI * 40.0 * (40.0 + 2.0 * 45.0);

#[test]
fn leaves_ordinary_devices_unchanged() {
    let texts = [include_str!("../../tests/faults/liner.toml"), include_str!("../../tests/faults/yoke.toml")];
    let studies = texts.into_iter().map(|text| Study::parse("test.toml", text).unwrap());
    for study in studies.chain([examples::SUSCEPTOR, examples::CRUCIBLE].map(|example| example.parse_study())) {
        assert!(build_ventilation(&study).walls.is_empty(), "{}", study.name);
    }
}

#[test]
fn follows_area_of_hole_on_axis_for_walls_and_islands() {
    let ring = "circle = { centre = [20, 25], radius = 5 }";
    for radius in generate_widths() {
        let lid = format!("rectangle = {{ r = [{radius}, 45], z = [50, 55] }}");
        let island = "rectangle = { r = [5, 10], z = [20, 30] }";
        let ventilation = ventilate_shapes(&[CUP, &lid, island, ring]);
        let lid_area = PI * (1600.0 - radius * radius) + 10.0 * PI * radius;
        let ratio = PI * radius * radius / (CUP_AREA + lid_area + 450.0 * PI + 400.0 * PI * PI);
        // Below the tolerance the hole is closed, and the mesh's connectivity seals the cavity.
        if radius > 2e-6 {
            assert_factor_of_ratio(compute_factor(&ventilation, 0, CUP_FLOOR), ratio, 1e-4);
            assert_factor_of_ratio(compute_factor(&ventilation, 2, [[10.0, 20.0], [10.0, 30.0]]), ratio, 1e-4);
        }
        assert_eq!(compute_factor(&ventilation, 0, [[45.0, 0.0], [45.0, 50.0]]), 1.0);
    }
}

#[test]
fn shelters_only_inner_part_of_overhanging_lid() {
    for gap in generate_widths().filter(|&gap| gap > 2e-6) {
        let z = 50.0 + gap;
        let ventilation = ventilate_shapes(&[CUP, &format!("rectangle = {{ r = [0, 60], z = [{z}, 60] }}")]);
        // The slit widens outwards, so its inner end is the cavity's throat.
        let ratio = 2.0 * PI * 40.0 * gap / (CUP_AREA + 1600.0 * PI);
        let inner_factor = compute_factor(&ventilation, 1, [[0.0, z], [40.0, z]]);
        let outer_ratio = 2.0 * PI * 45.0 * gap / (CUP_AREA + 1600.0 * PI + 850.0 * PI);
        assert_factor_of_ratio(inner_factor, ratio.min(outer_ratio), 1e-6);
        assert_factor_of_ratio(compute_factor(&ventilation, 1, [[45.0, z], [60.0, z]]), 1.0, 1e-9);

        let compute_weighted = |[a, b]: [f64; 2]| (b * b - a * a) * compute_factor(&ventilation, 1, [[a, z], [b, z]]);
        let split_sum: f64 = [[0.0, 13.0], [13.0, 47.0], [47.0, 60.0]].map(compute_weighted).iter().sum();
        assert!((split_sum - compute_weighted([0.0, 60.0])).abs() < 1e-6, "the split changes the total at {gap}");
    }
}

#[test]
fn adds_areas_of_two_openings() {
    for gap in generate_widths().filter(|&gap| (2e-6..1.0).contains(&gap)) {
        let trough = "polygon = [[10, 0], [50, 0], [50, 30], [49, 30], [49, 5], [11, 5], [11, 30], [10, 30]]";
        let lid = format!("rectangle = {{ r = [0, 60], z = [{}, 40] }}", 30.0 + gap);
        let factor = compute_factor(&ventilate_shapes(&[trough, &lid]), 0, [[49.0, 5.0], [11.0, 5.0]]);
        // The outer ends of both slits have the least ratio.
        assert_factor_of_ratio(factor, 2.0 * 60.0 * gap / (2.0 * (2500.0 - 100.0) + 2.0 * 60.0 * 25.0), 1e-6);
    }
}

#[test]
fn finds_throat_at_tangent_point_of_arc() {
    for gap in generate_widths().filter(|&gap| (3e-6..0.1).contains(&gap)) {
        // A ball of radius 50 over the cup's rim, whose inner corner it would touch 30 below its centre.
        let ball = format!("circle = {{ centre = [0, 80], radius = {} }}", 50.0 - gap);
        let ratio = 2.0 * 40.0 * gap * PI / (CUP_AREA + 2.0 * PI * 50.0 * 20.0);
        assert_factor_of_ratio(compute_factor(&ventilate_shapes(&[CUP, &ball]), 0, CUP_FLOOR), ratio, 1e-3);

        // A ring that touches a cone, away from its own vertices, and nearly touches a plate.
        let z = -5.0 - gap;
        let plate = format!("rectangle = {{ r = [0, 60], z = [-20, {z}] }}");
        let ring = "circle = { centre = [30, 0], radius = 5 }";
        let cone = "polygon = [[0, 28.75], [39, -0.5], [39, 40], [0, 40]]";
        let ventilation = ventilate_shapes(&[&plate, ring, cone]);
        let ring_area = 2.0 * PI * 5.0 * (30.0 * (PI + 0.6_f64.asin()) - 5.0 * (1.0 + 0.8));
        let ratio = 2.0 * PI * 30.0 * gap / (900.0 * PI + ring_area + PI * 33.0 * 41.25);
        assert_factor_of_ratio(compute_factor(&ventilation, 0, [[25.0, z], [0.0, z]]), ratio, 1e-2);
        assert_factor_of_ratio(compute_factor(&ventilation, 0, [[60.0, z], [35.0, z]]), 1.0, 1e-9);
    }
}

/// Formats the outline of one layer of a stack, with its base at `z` and a height of 20.
fn format_layer(kind: usize, radius: f64, z: f64) -> String {
    let (inner, middle, top) = (0.7 * radius, z + 10.0, z + 20.0);
    match kind {
        0 => format!("rectangle = {{ r = [0, {radius}], z = [{z}, {top}] }}"),
        1 => format!("rectangle = {{ r = [{inner}, {radius}], z = [{z}, {top}] }}"),
        2 => format!("rectangle = {{ r = [0.3, {radius}], z = [{z}, {top}], fillet = 2 }}"),
        3 => format!("circle = {{ centre = [{}, {middle}], radius = 10 }}", radius + 0.1),
        4 => format!("circle = {{ centre = [0, {middle}], radius = 10 }}"),
        5 => format!("polygon = [[0.2, {z}], [{radius}, {z}], [{inner}, {top}]]"),
        _ => format!(
            "polygon = [[0, {z}], [{radius}, {z}], [{radius}, {top}], [{inner}, {top}], \
             [{inner}, {middle}], [0, {middle}]]"
        ),
    }
}

/// Returns the area that the convection is reduced by, in a stack of (kind, radius, gap below) layers, m².
fn compute_sheltered_area(layers: &[(usize, f64, f64)], gap_scale: f64) -> f64 {
    let (mut shapes, mut z) = (Vec::new(), 0.0);
    for &(kind, radius, gap) in layers {
        shapes.push(format_layer(kind, radius, z + gap_scale * gap));
        z += gap_scale * gap + 20.0;
    }
    // A lid with a hole of the same scale, on a tube around the stack.
    shapes.push(format!("polygon = [[0, -9], [70, -9], [70, {0}], [65, {0}], [65, -4], [0, -4]]", z + 5.0));
    shapes.push(format!("rectangle = {{ r = [{}, 70], z = [{}, {}] }}", 3.0 * gap_scale, z + 5.0, z + 9.0));
    let ventilation = ventilate_shapes(&shapes.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(compute_factor(&ventilation, layers.len(), [[70.0, -9.0], [70.0, z]]), 1.0);
    let walls = ventilation.walls.iter().zip(&ventilation.sheltered_intervals);
    let intervals = walls.flat_map(|(wall, intervals)| intervals.iter().map(move |interval| (wall, interval)));
    intervals
        .map(|(wall, interval)| (1.0 - interval.convection_factor) * wall.compute_body_area(interval.fractions))
        .sum()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn changes_continuously_with_gaps_of_random_stacks(
        layers in prop::collection::vec(
            (0..7_usize, prop_oneof![Just(30.0), 10.0..50.0], (-3.0..0.0).prop_map(|power| 10_f64.powf(power))),
            2..6,
        ),
    ) {
        let areas: Vec<f64> =
            (0..100).map(|index| compute_sheltered_area(&layers, 0.3 * 1.02_f64.powi(index))).collect();
        // The hole's area grows by 4 % in a step, which changes a factor by at most 5 %.
        for [larger, smaller] in areas.array_windows() {
            assert!((-1e-3 * larger..=0.05 * areas[0]).contains(&(larger - smaller)), "{larger} to {smaller} m²");
        }
    }
}
