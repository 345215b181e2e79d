use std::f64::consts::PI;

use inducta_study::Study;
use proptest::prelude::*;

use crate::{assert_approx_eq, assert_parse_error, create_seeded_config, parse_valid_study};

fn build_study(shapes: &[&str]) -> String {
    let format_body = |(index, shape)| format!("[[bodies]]\nname = 'b{index}'\nmaterial = 'm'\n{shape}\n");
    "format = 1\nname = 'Shapes'\nlength_unit = 'm'\n[surroundings]\ntemperature_c = 20\n\
     [materials.m]\nthermal_conductivity = 1\nemissivity = 1\n"
        .to_owned()
        + &shapes.iter().enumerate().map(format_body).collect::<String>()
}

#[test]
fn computes_area_of_each_outline_type() {
    let cases = [
        ("polygon = [[1, 0], [3, 0], [1, 2]]", 2.0),
        ("polygon = [[1, 0], [1, 2], [3, 0], [1, 0]]", 2.0),
        ("rectangle = { r = [4, 1], z = [0, 2], fillet = 1 }", 2.0 + PI),
        ("rectangle = { r = [0, 3], z = [0, 2], fillet = 1 }", 4.0 + PI / 2.0),
        ("circle = { centre = [3, 0], radius = 2, inner_radius = 1 }", 3.0 * PI),
        ("circle = { centre = [0, 0], radius = 2, inner_radius = 1 }", 1.5 * PI),
        ("polygon = [[0, 0], [2, 0], { at = [2, 2], fillet = 1 }, [0, 2]]", 3.0 + PI / 4.0),
        ("polygon = [[0, 0], [2, 0], { at = [0, 2], arc = { radius = 2 } }]", PI),
        (
            "polygon = [[0, 0], [2, 0], { at = [0, 2], arc = { angle_deg = -60 } }]",
            2.0 - 4.0 * (PI / 3.0 - 0.75f64.sqrt()),
        ),
        ("polygon = [[0, -1], { at = [0, 1], arc = { through = [1, 0] } }]", PI / 2.0),
        ("rectangle = { r = [0, 4], z = [0, 4] }\nholes = [{ circle = { centre = [2, 2], radius = 1 } }]", 16.0 - PI),
        ("rectangle = { r = [0, 4], z = [0, 4] }\nholes = [{ rectangle = { r = [0, 3], z = [1, 3] } }]", 10.0),
    ];
    for (shape, expected_area) in cases {
        assert_approx_eq(
            parse_valid_study(&build_study(&[shape])).initial_device().bodies[0].shape.area(),
            expected_area,
        );
    }
}

#[test]
fn validates_holes_and_allows_nested_body() {
    let format_body_with_hole =
        |hole: &str| format!("rectangle = {{ r = [0, 4], z = [0, 4] }}\nholes = [{{ {hole} }}]");
    let ring = "circle = { centre = [2, 2], radius = 1 }";
    parse_valid_study(&build_study(&[&format_body_with_hole(ring), ring]));
    assert_parse_error(
        &build_study(&[&format_body_with_hole(ring), &ring.replace("= 1", "= 1.001")]),
        "'b1'",
        "overlaps",
    );
    assert_parse_error(
        &build_study(&[&format_body_with_hole("circle = { centre = [3.5, 2], radius = 1 }")]),
        "holes",
        "leaves body",
    );
    assert_parse_error(
        &build_study(&[&format_body_with_hole("rectangle = { r = [0, 4], z = [1, 2] }")]),
        "holes",
        "in two",
    );
}

fn reports_overlap(first_shape: &str, second_shape: &str) -> bool {
    Study::parse("shapes.toml", &build_study(&[first_shape, second_shape]))
        .inspect_err(|error| assert!(error.cause().contains("overlaps")))
        .is_err()
}

proptest! {
    #![proptest_config(create_seeded_config(400))]

    // On a coarse grid, many of the pairs touch, nest or coincide.
    #[test]
    fn reports_rectangle_overlap_only_for_positive_area(
        a in [0..3i32, 1..4, 0..3, 1..4],
        b in [0..3i32, 1..4, 0..3, 1..4],
    ) {
        let shape = |[r, width, z, height]: [i32; 4]| {
            format!("rectangle = {{ r = [{r}, {}], z = [{z}, {}] }}", r + width, z + height)
        };
        let overlaps_on_axis = |axis: usize| a[axis].max(b[axis]) < (a[axis] + a[axis + 1]).min(b[axis] + b[axis + 1]);
        prop_assert_eq!(reports_overlap(&shape(a), &shape(b)), overlaps_on_axis(0) && overlaps_on_axis(2));
    }

    #[test]
    fn reports_circle_overlap_only_for_positive_area(a in [4..9, 0..5, 1..4], b in [4..9, 0..5, 1..4]) {
        let shape = |[r, z, radius]: [i32; 3]| format!("circle = {{ centre = [{r}, {z}], radius = {radius} }}");
        let expected_overlap = i32::pow(a[0] - b[0], 2) + i32::pow(a[1] - b[1], 2) < i32::pow(a[2] + b[2], 2);
        prop_assert_eq!(reports_overlap(&shape(a), &shape(b)), expected_overlap);
    }
}
