//! The input: the radiating faces and their quadrature points.

use inducta_common::geometry::Edge;

/// One edge of an element on the surface of an opaque part.
///
/// The faces must cover the whole boundary of all opaque parts, except along the axis, and adjacent faces must have
/// bitwise identical end points.
#[derive(Clone, Debug)]
pub struct Face {
    /// Straight, or an arc of at most 90°. The solid is on its left.
    pub edge: Edge,
    /// Sorted by `arc_length_fraction`.
    pub nodes: Vec<Node>,
    /// The solid has a fixed, uniform temperature, so only the reflected flux varies along the face.
    pub cooled: bool,
}

/// A quadrature point on a face.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// The position along the edge, from 0 to 1.
    pub arc_length_fraction: f64,
    /// The quadrature weight, m².
    pub area: f64,
}
