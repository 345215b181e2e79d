//! The boundary of the air, as directed edges with the air on their left.

use std::f64::consts::TAU;

use inducta_common::geometry::{Edge, Point};

use crate::medium::{Media, Region};
use crate::mesh::Outlines;

#[derive(Clone, Copy)]
pub struct Wall {
    pub edge: Edge,
    /// Indices of the outlines' points.
    pub ends: [usize; 2],
    /// The part on its right; air on the axis and on the hull.
    pub solid: Region,
    pub is_on_hull: bool,
}

impl Wall {
    /// Returns the area between two arc-length fractions if the wall is a body's, and otherwise zero.
    pub fn compute_body_area(&self, fractions: [f64; 2]) -> f64 {
        if matches!(self.solid, Region::Body(_)) { compute_swept_area(&self.edge, fractions) } else { 0.0 }
    }
}

pub fn collect_walls(outlines: &Outlines, media: &Media) -> Vec<Wall> {
    let is_void = |region| media.get(region).material_index.is_none();
    let mut walls = Vec::with_capacity(outlines.segments.len() + outlines.boundary.len());
    for (index, segment) in outlines.segments.iter().chain(&outlines.boundary).enumerate() {
        let (edge, [start, end], is_on_axis) = (outlines.edge(segment), segment.ends, outlines.is_on_axis(segment));
        let is_on_hull = index >= outlines.segments.len() && !is_on_axis;
        if is_void(segment.left) && (is_on_axis || is_on_hull || !is_void(segment.right)) {
            walls.push(Wall { edge, ends: [start, end], solid: segment.right, is_on_hull });
        } else if !is_void(segment.left) && is_void(segment.right) && !is_on_axis {
            walls.push(Wall { edge: edge.reversed(), ends: [end, start], solid: segment.left, is_on_hull });
        }
    }
    walls
}

/// Returns the area that `edge` sweeps about the axis between two arc-length fractions, by Simpson's rule.
pub fn compute_swept_area(edge: &Edge, [start, end]: [f64; 2]) -> f64 {
    let [start_r, middle_r, end_r] = [start, start.midpoint(end), end].map(|fraction| edge.point_at(fraction).r);
    TAU * edge.length() * (end - start) * (start_r + 4.0 * middle_r + end_r) / 6.0
}

/// Returns the clockwise angle from the direction `from` to `to`, in (0, 2π].
pub fn compute_clockwise_angle(from: Point, to: Point) -> f64 {
    let angle = to.angle_to(from);
    if angle > 0.0 { angle } else { angle + TAU }
}
