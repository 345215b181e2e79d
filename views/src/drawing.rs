//! A scale drawing of a device, with labelled parts.

use inducta_common::device::{Conductor, Device, Probe};
use inducta_common::fields::Part;
use inducta_common::geometry::{Bounds, Edge, Point, Shape};
use inducta_study::LengthUnit;
use maud::{Markup, html};

use crate::callouts::{self, Callout, Caption};
use crate::number::{format_quantity, format_significant_digits};
use crate::section::{Section, list_part_shapes};
use crate::svg::{FOREGROUND_COLOUR, Path, Pixel, estimate_text_width, render_svg};

/// Indexed by material. Cool and pale, for contrast with the coils and with label text.
const BODY_COLOURS: [&str; 8] =
    ["#b9c2cc", "#cfe6f5", "#b8d8c0", "#d9cdea", "#e9e3c4", "#a9c4e6", "#c5e5e1", "#dcdcdc"];
const COIL_COLOURS: [&str; 5] = ["#e08a4a", "#f2c14e", "#d9705f", "#c9a27a", "#e9a6b8"];
const PROFILE_COLOUR: &str = "#c2185b";

/// Renders `device` as a standalone SVG document.
pub fn draw_device(device: &Device, unit: LengthUnit) -> String {
    render_device(device, device.compute_bounds(), unit, [900.0, 600.0]).into_string()
}

/// Renders `device` as SVG. Drawings of one device with equal `bounds`, `width` and `height` have the same scale.
pub fn render_device(device: &Device, bounds: Bounds, unit: LengthUnit, [width, height]: Pixel) -> Markup {
    let parts: Vec<_> = list_part_shapes(device).collect();
    let names = device.bodies.iter().flat_map(|body| [&body.name, &device.materials[body.material_index].name]);
    let names =
        names.chain(device.coils.iter().map(|coil| &coil.name)).chain(device.probes.iter().map(|probe| &probe.name));
    let column_width =
        names.map(|name| estimate_text_width(name)).fold((width / 6.0).max(112.0), f64::max).min(0.36 * width);
    let section = Section::new(bounds, 0.05, unit, [width - column_width - callouts::COLUMN_GAP, height]);
    let part_bounds: Vec<Vec<_>> =
        parts.iter().map(|(_, shapes)| shapes.iter().map(|shape| shape.outer.bounds()).collect()).collect();

    let mut inline_labels = Vec::new();
    let mut external_callouts = Vec::new();
    let probe_bounds = |probe: &Probe| Bounds::from_point(probe.position).expanded(4.0 / section.scale());
    let mut occupied: Vec<_> = device.probes.iter().map(probe_bounds).collect();
    for (index, (part, shapes)) in parts.iter().enumerate() {
        let caption = build_caption(device, *part).fit_to_width(column_width);
        let anchors = find_label_anchors(shapes, &section);
        if let Some(label) = render_inline_label(&caption, shapes, &anchors, &mut occupied, &section) {
            inline_labels.push(label);
            continue;
        }
        // Leader lines run to the right. Choose the anchor that minimises crossed parts and nearby leader lines.
        let anchor_cost = |anchor: &Point| {
            let is_crossed = |other: &&Bounds| other.min.r > anchor.r && (other.min.z..other.max.z).contains(&anchor.z);
            let crossing_count = part_bounds.iter().flatten().filter(is_crossed).count();
            let anchor_y = section.to_pixel(*anchor)[1];
            let nearby_leader_count =
                external_callouts.iter().filter(|other: &&Callout| (other.anchor[1] - anchor_y).abs() < 24.0).count();
            let own_bounds = part_bounds[index].iter().copied().fold(Bounds::EMPTY, Bounds::union);
            let off_centre =
                (anchor.z - (own_bounds.min.z + own_bounds.max.z) / 2.0).abs() / (own_bounds.max.z - own_bounds.min.z);
            (crossing_count + nearby_leader_count) as f64 + off_centre
        };
        let best_anchor = anchors.iter().map(|anchor| (anchor_cost(anchor), anchor)).min_by(|a, b| a.0.total_cmp(&b.0));
        external_callouts.extend(best_anchor.map(|(_, &anchor)| Callout {
            anchor: section.to_pixel(anchor),
            caption,
            colour: select_part_colour(device, *part),
        }));
    }
    let mut probe_markers = Path::default();
    for probe in &device.probes {
        probe_markers.add_dot(section.to_pixel(probe.position));
        let caption = Caption::new(&probe.name, "probe").fit_to_width(column_width);
        external_callouts.push(Callout { anchor: section.to_pixel(probe.position), caption, colour: "#fff" });
    }
    if let Some(line) = device.profile {
        let anchor = section.to_pixel(line.from.lerp(line.to, 0.75));
        let caption = Caption::new("profile", &format!("{} points", line.point_count));
        external_callouts.push(Callout { anchor, caption, colour: PROFILE_COLOUR });
    }
    let (callouts, callouts_bottom) = callouts::render_column(external_callouts, &section.frame);

    let content = html! {
        rect width="100%" height="100%" fill="#fff" {}
        (section.frame.render_grid())
        (section.frame.render_clipped(html! {
            @for (part, shapes) in &parts {
                path d=(section.build_outline_path(shapes)) fill=(select_part_colour(device, *part))
                    fill-rule="evenodd" stroke=(FOREGROUND_COLOUR)
                    stroke-width=(compute_stroke_width(shapes, &section)) {}
            }
        }))
        (section.render_axes(width))
        @if let Some(line) = device.profile {
            (build_arrow(section.to_pixel(line.from), section.to_pixel(line.to)).render_stroke(PROFILE_COLOUR, 2.2))
        }
        (callouts)
        (probe_markers.render_stroke(FOREGROUND_COLOUR, 7.0))
        (probe_markers.render_stroke("#fff", 4.0))
        @for label in inline_labels { (label) }
    };
    render_svg("Section of the device, to scale", [width, section.bottom().max(callouts_bottom)], content)
}

fn build_arrow(from: Pixel, to: Pixel) -> Path {
    let angle = (to[1] - from[1]).atan2(to[0] - from[0]);
    let arrowhead_point =
        |angle_offset: f64| [to[0] - 7.0 * (angle + angle_offset).cos(), to[1] - 7.0 * (angle + angle_offset).sin()];
    let mut path = Path::from_points([from, to]);
    path.add_polyline([arrowhead_point(0.5), to, arrowhead_point(-0.5)]);
    path
}

/// Returns the outline's stroke width, reduced for a thin part so that its fill stays visible.
pub fn compute_stroke_width(shapes: &[Shape], section: &Section) -> f64 {
    let thickness = |shape: &Shape| 2.0 * shape.area() / shape.edges().map(Edge::length).sum::<f64>();
    if shapes.first().map_or(0.0, thickness) * section.scale() < 3.0 { 0.3 } else { 0.8 }
}

pub fn select_part_colour(device: &Device, part: Part) -> &'static str {
    match part {
        Part::Body(index) => BODY_COLOURS[device.bodies[index as usize].material_index % BODY_COLOURS.len()],
        Part::Coil(index) => COIL_COLOURS[index as usize % COIL_COLOURS.len()],
        Part::Air => "none",
    }
}

fn build_caption(device: &Device, part: Part) -> Caption {
    match part {
        Part::Body(index) => {
            let body = &device.bodies[index as usize];
            Caption::new(&body.name, &device.materials[body.material_index].name)
        }
        Part::Coil(index) => {
            let coil = &device.coils[index as usize];
            let turn_count = match &coil.conductor {
                Conductor::Solid { turns, .. } => turns.len() as f64,
                Conductor::Stranded { turn_count, .. } => *turn_count,
            };
            let noun = if turn_count == 1.0 { "turn" } else { "turns" };
            let frequency = format_quantity(device.supplies[coil.supply_index].frequency, "Hz");
            Caption::new(&coil.name, &format!("{} {noun}", format_significant_digits(turn_count, 4)))
                .with_detail(&frequency)
        }
        Part::Air => Caption::new("air", ""),
    }
}

/// Returns candidate label anchors inside a part: the centres of its turns, or the midpoints of horizontal scanlines
/// through its only shape.
fn find_label_anchors(shapes: &[Shape], section: &Section) -> Vec<Point> {
    const SCANLINE_COUNT: usize = 41;
    let [shape] = shapes else {
        let centre = |Bounds { min, max }| Point::lerp(min, max, 0.5);
        return shapes.iter().map(|shape| centre(shape.outer.bounds())).collect();
    };
    let mut chords = Vec::new();
    for edge in shape.edges() {
        let segment_count =
            if edge.is_straight() { 1.0 } else { (edge.length() * section.scale() / 3.0).clamp(4.0, 64.0).ceil() };
        let point_at = |index: usize| edge.point_at(index as f64 / segment_count);
        chords.extend((0..segment_count as usize).map(|index| (point_at(index), point_at(index + 1))));
    }
    let Bounds { min, max } = shape.outer.bounds();
    let scanline_midpoint = |index| {
        let z = min.lerp(max, (index as f64 + 0.5) / SCANLINE_COUNT as f64).z;
        let intersect_chord =
            |(a, b): &(Point, Point)| ((a.z <= z) != (b.z <= z)).then(|| a.lerp(*b, (z - a.z) / (b.z - a.z)).r);
        let mut intersections: Vec<_> = chords.iter().filter_map(intersect_chord).collect();
        intersections.sort_by(f64::total_cmp);
        intersections.as_chunks::<2>().0.iter().last().map(|ends| Point::new((ends[0] + ends[1]) / 2.0, z))
    };
    (0..SCANLINE_COUNT).filter_map(scanline_midpoint).collect()
}

/// Renders `caption` inside the part, if it fits without overlapping `occupied`, and adds its bounds to `occupied`.
fn render_inline_label(
    caption: &Caption,
    shapes: &[Shape],
    anchors: &[Point],
    occupied: &mut Vec<Bounds>,
    section: &Section,
) -> Option<Markup> {
    let [shape] = shapes else { return None };
    let clearance = |anchor: Point| shape.edges().map(|edge| edge.distance(anchor)).fold(f64::INFINITY, f64::min);
    let Bounds { min, max } = shape.outer.bounds();
    // Ties in clearance are broken by the distance from the centre.
    let score = |anchor: Point| clearance(anchor) - 1e-3 * anchor.distance(min.lerp(max, 0.5));
    let mut anchors: Vec<_> = anchors.iter().map(|&anchor| (score(anchor), anchor)).collect();
    anchors.sort_by(|a, b| b.0.total_cmp(&a.0));
    [caption.clone(), caption.to_single_line()].into_iter().find_map(|caption| {
        let [width, height] = caption.size();
        let half_size = Point::new(width / 2.0 + 2.0, height / 2.0 + 1.0) * (1.0 / section.scale());
        let label_bounds = |anchor: Point| Bounds { min: anchor - half_size, max: anchor + half_size };
        let fits = |anchor: &Point| {
            let bounds = label_bounds(*anchor);
            let is_clear =
                |edge: &Edge| !edge.bounds().intersects(&bounds) || edge.distance(*anchor) > half_size.length();
            shape.edges().all(is_clear) && !occupied.iter().any(|other| other.intersects(&bounds))
        };
        let anchor = anchors.iter().map(|(_, anchor)| *anchor).find(fits)?;
        occupied.push(label_bounds(anchor));
        Some(caption.render_centred(section.to_pixel(anchor)))
    })
}
