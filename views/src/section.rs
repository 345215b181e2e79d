//! Maps the (r, z) half-plane to pixels, with equal scales on both axes.

use std::f64::consts::FRAC_PI_2;

use inducta_common::device::Device;
use inducta_common::fields::Part;
use inducta_common::geometry::{Bounds, Edge, Point, Shape};
use inducta_study::LengthUnit;
use maud::{Markup, html};

use crate::axes::{AxisRange, Frame, X_AXIS_HEIGHT, compute_y_axis_width};
use crate::svg::{MUTED_COLOUR, Path, Pixel};

const TOP_MARGIN: f64 = 10.0;
/// The maximum ratio of the viewport's sides, so that both axes are long enough for their titles.
const MAX_ASPECT_RATIO: f64 = 3.5;

pub struct Section {
    pub frame: Frame,
    unit: LengthUnit,
}

impl Section {
    /// Fits `bounds`, padded by `margin_ratio` times their size, into `width` by `height` pixels, centred horizontally.
    pub fn new(bounds: Bounds, margin_ratio: f64, unit: LengthUnit, [width, height]: Pixel) -> Self {
        let Bounds { min, max } = compute_viewport(bounds, margin_ratio);
        let make_range = |low: f64, high: f64| AxisRange::from_values([low / unit.metres(), high / unit.metres()]);
        let (x, y, size) = (make_range(min.r, max.r), make_range(min.z, max.z), max - min);
        // The y ticks depend on the frame height, which depends on the width of their labels, so iterate twice.
        let compute_scale = |axis_width: f64| ((width - axis_width) / size.r).min(height / size.z);
        let initial_axis_width = compute_y_axis_width(y, height);
        let axis_width = initial_axis_width.max(compute_y_axis_width(y, size.z * compute_scale(initial_axis_width)));
        let frame_size = size * compute_scale(axis_width);
        let frame = Frame {
            left: (width + axis_width - frame_size.r) / 2.0,
            top: TOP_MARGIN,
            width: frame_size.r,
            height: frame_size.z,
            x,
            y,
        };
        Self { frame, unit }
    }

    /// The y coordinate of the bottom of the x axis's title.
    pub fn bottom(&self) -> f64 {
        self.frame.bottom() + X_AXIS_HEIGHT
    }

    pub fn to_pixel(&self, point: Point) -> Pixel {
        self.frame.to_pixel(point.r / self.unit.metres(), point.z / self.unit.metres())
    }

    /// Pixels per metre.
    pub fn scale(&self) -> f64 {
        self.frame.width / ((self.frame.x.max - self.frame.x.min) * self.unit.metres())
    }

    pub fn build_outline_path(&self, shapes: &[Shape]) -> Path {
        let mut path = Path::default();
        for outline in shapes.iter().flat_map(Shape::outlines) {
            if let Some(first_edge) = outline.edges.first() {
                path.move_to(self.to_pixel(first_edge.from));
                outline.edges.iter().for_each(|edge| self.append_edge(edge, &mut path));
                path.close();
            }
        }
        path
    }

    fn append_edge(&self, edge: &Edge, path: &mut Path) {
        if edge.is_straight() {
            return path.line_to(self.to_pixel(edge.to));
        }
        // A 180° arc is ill-conditioned in its rounded end points, so arcs are split into segments of at most 90°.
        let segment_count = (edge.sweep.abs() / FRAC_PI_2 - 1e-9).ceil().max(1.0);
        let radius = edge.length() / edge.sweep.abs() * self.scale();
        for segment_index in 1..=segment_count as usize {
            path.arc_to(self.to_pixel(edge.point_at(segment_index as f64 / segment_count)), radius, edge.sweep < 0.0);
        }
    }

    /// Renders both axes, and the axis of symmetry as a centre line.
    pub fn render_axes(&self, figure_width: f64) -> Markup {
        let Frame { left, top, x, .. } = self.frame;
        html! {
            (self.frame.render_axes(&format!("r ({})", self.unit), &format!("z ({})", self.unit), figure_width))
            @if x.min == 0.0 {
                path d=(Path::from_points([[left, top - 8.0], [left, self.frame.bottom()]]))
                    stroke=(MUTED_COLOUR) stroke-dasharray="12 3 2 3" {}
            }
        }
    }
}

fn compute_viewport(bounds: Bounds, margin_ratio: f64) -> Bounds {
    let mut bounds = if bounds.min.r < bounds.max.r {
        bounds
    } else {
        Bounds::from_point(Point::new(1.0, 1.0)).with_point(Point::default())
    };
    // Include the axis only if it is near: a thin ring far from it would otherwise be drawn too small.
    if (0.0..0.7 * bounds.size()).contains(&bounds.min.r) {
        bounds.min.r = 0.0;
    }
    let size = bounds.max - bounds.min;
    let Bounds { mut min, mut max } = bounds.expanded(margin_ratio * size.r.max(size.z));
    if bounds.min.r >= 0.0 {
        min.r = min.r.max(0.0);
    }
    let size = max - min;
    let height_deficit = (size.r / MAX_ASPECT_RATIO - size.z).max(0.0);
    (min.z, max.z) = (min.z - height_deficit / 2.0, max.z + height_deficit / 2.0);
    max.r += (size.z / MAX_ASPECT_RATIO - size.r).max(0.0);
    Bounds { min, max }
}

/// Yields each body and coil with its shapes.
pub fn list_part_shapes(device: &Device) -> impl Iterator<Item = (Part, Vec<Shape>)> {
    let bodies = device.bodies.iter().zip(0..).map(|(body, index)| (Part::Body(index), vec![body.shape.clone()]));
    bodies.chain(device.coils.iter().zip(0..).map(|(coil, index)| (Part::Coil(index), coil.build_shapes())))
}
