use inducta_common::device::Device;
use inducta_common::geometry::{Outline, Point, Shape};
use inducta_study::examples::{CRUCIBLE, SUSCEPTOR};
use inducta_study::{LengthUnit, Study};
use inducta_views::draw_device;
use roxmltree::Document;

fn build_initial_device(study: &Study) -> (Device, LengthUnit) {
    (study.build_device(&study.initial_point()).unwrap(), study.length_unit)
}

/// Returns the content, x and y of each `text` element.
fn parse_labels(svg: &str) -> Vec<(String, f64, f64)> {
    let document = Document::parse(svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    let parse_attribute = |node: roxmltree::Node, name| node.attribute(name).unwrap().parse().unwrap();
    texts
        .map(|node| (node.text().unwrap().to_owned(), parse_attribute(node, "x"), parse_attribute(node, "y")))
        .collect()
}

#[test]
fn labels_parts_and_scales_axes_equally() {
    let (device, unit) = build_initial_device(&SUSCEPTOR.parse_study());
    let labels = parse_labels(&draw_device(&device, unit));
    let find_label = |prefix: &str| labels.iter().find(|(text, ..)| text.starts_with(prefix)).expect(prefix);
    for name in ["disk", "handler", "ring", "inner", "outer", "r (mm)", "z (mm)"] {
        find_label(name);
    }
    let horizontal_px = find_label("200").1 - find_label("100").1;
    let vertical_px = find_label("−100").2 - find_label("−20").2;
    assert!(
        (horizontal_px / 100.0 - vertical_px / 80.0).abs() < 0.005,
        "{horizontal_px} px for 100 mm, {vertical_px} px for 80 mm"
    );
}

#[test]
fn separates_and_escapes_dense_labels() {
    let (mut device, unit) = build_initial_device(&CRUCIBLE.parse_study());
    let body = device.bodies[0].clone();
    for index in 0..80 {
        let mut pin = body.clone();
        pin.name = format!("<script>\u{1}{index}");
        pin.shape = Shape::from_outline(Outline::circle(Point::new(0.11 + 0.001 * f64::from(index), 0.0), 4e-4));
        device.bodies.push(pin);
    }
    let svg = draw_device(&device, unit);
    let mut y_positions: Vec<_> =
        parse_labels(&svg).into_iter().filter(|(text, ..)| text.starts_with("<script>")).map(|label| label.2).collect();
    y_positions.sort_by(f64::total_cmp);
    assert_eq!(y_positions.len(), 80);
    assert!(
        y_positions.array_windows().all(|[upper, lower]| lower - upper >= 30.0),
        "two-line labels must be at least 30 px apart"
    );
    let height: f64 = Document::parse(&svg).unwrap().root_element().attribute("height").unwrap().parse().unwrap();
    assert!(y_positions[0] > 10.0 && y_positions[79] + 15.0 < height);
}

#[test]
fn draws_tube_as_circles_of_opposite_winding() {
    let (device, unit) = build_initial_device(&CRUCIBLE.parse_study());
    let svg = draw_device(&device, unit);
    let document = Document::parse(&svg).unwrap();
    let coil_path =
        document.descendants().filter_map(|node| node.attribute("d")).find(|data| data.contains('a')).unwrap();
    let arcs: Vec<Vec<_>> = coil_path.split('a').skip(1).map(|arc| arc.split(' ').collect()).collect();
    assert_eq!(arcs.len(), 6 * 8);
    assert_eq!([arcs[0][4], arcs[4][4]], ["0", "1"]);
    let radius = |arc: usize| arcs[arc][0].parse::<f64>().unwrap();
    assert!((radius(4) / radius(0) - 0.7).abs() < 0.002);
}
