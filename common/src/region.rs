//! Containment, overlap and self-intersection tests on shapes, and subtraction of holes.

use std::ops::ControlFlow::{self, Break, Continue};

use crate::geometry::{Bounds, Edge, Outline, Point, Shape};
use crate::intersection::{find_intersections, split_edge, visit_intersecting_boxes};

/// A shape with cached edges and bounding boxes, for fast intersection tests.
pub struct Region<'a> {
    shape: &'a Shape,
    pub edges: Vec<Edge>,
    /// The bounding box of each edge, expanded by `tolerance`.
    pub edge_bounds: Vec<Bounds>,
    pub bounds: Bounds,
    tolerance: f64,
}

impl<'a> Region<'a> {
    pub fn new(shape: &'a Shape, tolerance: f64) -> Self {
        let edges: Vec<Edge> = shape.edges().copied().collect();
        let edge_bounds: Vec<Bounds> = edges.iter().map(|edge| edge.bounds().expanded(tolerance)).collect();
        Self {
            shape,
            bounds: edge_bounds.iter().copied().fold(Bounds::EMPTY, Bounds::union),
            edges,
            edge_bounds,
            tolerance,
        }
    }

    /// Returns the edges whose bounding box intersects `bounds`.
    pub fn find_candidate_edges(&self, bounds: Bounds) -> impl Iterator<Item = &Edge> + Clone {
        let candidates = if self.bounds.intersects(&bounds) { &self.edges[..] } else { &[] };
        candidates
            .iter()
            .zip(&self.edge_bounds)
            .filter(move |(_, edge_box)| edge_box.intersects(&bounds))
            .map(|(edge, _)| edge)
    }

    /// The result is unspecified for a `point` on the boundary.
    fn contains_interior(&self, point: Point) -> bool {
        self.bounds.contains(point) && self.shape.outlines().filter(|outline| outline.encloses(point)).count() == 1
    }

    /// Whether `point` lies in the shape or within `tolerance` of its boundary.
    pub fn contains(&self, point: Point) -> bool {
        self.find_candidate_edges(Bounds::from_point(point)).any(|edge| edge.distance(point) <= self.tolerance)
            || self.contains_interior(point)
    }

    /// Splits this boundary at its intersections with `other`, and calls `visit` with each sub-edge and its [`Side`].
    /// If `skip_disjoint`, skips edges whose bounding box does not intersect that of `other`.
    fn classify_boundary<B>(
        &self,
        other: &Region,
        skip_disjoint: bool,
        mut visit: impl FnMut(&Edge, Side) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        // The side changes only at an intersection, so an edge without candidates reuses the previous edge's side.
        let mut previous_end: Option<(Point, Side)> = None;
        for (edge, &bounds) in self.edges.iter().zip(&self.edge_bounds) {
            if skip_disjoint && !bounds.intersects(&other.bounds) {
                continue;
            }
            let candidate_edges: Vec<&Edge> = other.find_candidate_edges(bounds).collect();
            let classify_point = |point| if other.contains_interior(point) { Side::Inside } else { Side::Outside };
            if candidate_edges.is_empty() {
                let side = previous_end
                    .filter(|(end, _)| *end == edge.from)
                    .map_or_else(|| classify_point(edge.from), |(_, side)| side);
                previous_end = Some((edge.to, side));
                visit(edge, side)?;
                continue;
            }
            for sub_edge in split_edge(edge, candidate_edges.iter().copied(), self.tolerance) {
                let is_same_direction =
                    candidate_edges.iter().find_map(|other| sub_edge.compare_direction(other, self.tolerance));
                let boundary_side = is_same_direction
                    .map(|is_aligned| if is_aligned { Side::BoundaryAligned } else { Side::BoundaryOpposed });
                visit(&sub_edge.edge, boundary_side.unwrap_or_else(|| classify_point(sub_edge.midpoint)))?;
            }
        }
        Continue(())
    }

    /// Returns a point of the overlap with `other`, or `None` if the regions are disjoint or only touch.
    pub fn find_overlap(&self, other: &Region) -> Option<Point> {
        let break_on_overlap = |edge: &Edge, side| {
            matches!(side, Side::Inside | Side::BoundaryAligned).then(|| edge.point_at(0.5)).map_or(Continue(()), Break)
        };
        self.classify_boundary(other, true, break_on_overlap)
            .break_value()
            .or_else(|| other.classify_boundary(self, true, break_on_overlap).break_value())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Outside,
    Inside,
    /// On the other region's boundary, with both interiors on the same side.
    BoundaryAligned,
    /// On the other region's boundary, with the interiors on opposite sides.
    BoundaryOpposed,
}

/// Returns a point where the outline crosses or touches itself.
pub fn find_self_intersection(Outline { edges }: &Outline, tolerance: f64) -> Option<Point> {
    let edge_bounds: Vec<Bounds> = edges.iter().map(|edge| edge.bounds().expanded(tolerance)).collect();
    let intersection = visit_intersecting_boxes(&edge_bounds, |first, second| {
        let shared_vertices =
            [(second == first + 1, edges[first].to), (second - first + 1 == edges.len(), edges[first].from)];
        let is_shared_vertex = |point: Point| {
            shared_vertices
                .iter()
                .any(|&(is_adjacent, vertex)| is_adjacent && vertex.distance(point) <= 100.0 * tolerance)
        };
        find_intersections(&edges[first], &edges[second], tolerance)
            .find(|&point| !is_shared_vertex(point))
            .map_or(Continue(()), Break)
    });
    intersection.break_value()
}

pub enum SubtractionError {
    /// The hole extends outside the shape at this point.
    Outside(Point),
    /// The result is empty or has more than one connected component.
    Disconnected,
}

/// Subtracts the counter-clockwise `hole` from `shape`. A hole that shares part of the boundary becomes a notch.
pub fn subtract_hole(shape: &Shape, hole: Outline, tolerance: f64) -> Result<Shape, SubtractionError> {
    let hole = Shape::from_outline(hole);
    let (shape_region, hole_region) = (Region::new(shape, tolerance), Region::new(&hole, tolerance));
    let (mut kept_edges, mut is_notch) = (Vec::new(), false);
    let classification = hole_region.classify_boundary(&shape_region, false, |edge, side| {
        match side {
            Side::Inside => kept_edges.push(edge.reversed()),
            Side::BoundaryAligned => is_notch = true,
            Side::Outside | Side::BoundaryOpposed => return Break(edge.point_at(0.5)),
        }
        Continue(())
    });
    if let Break(point) = classification {
        return Err(SubtractionError::Outside(point));
    }
    let holes = shape.holes.iter().filter(|other| !hole_region.contains_interior(other.edges[0].point_at(0.5)));
    if !is_notch {
        return Ok(Shape {
            outer: shape.outer.clone(),
            holes: holes.cloned().chain([hole.outer.reversed()]).collect(),
        });
    }
    let _ = shape_region.classify_boundary::<()>(&hole_region, false, |edge, side| {
        kept_edges.extend((side == Side::Outside).then_some(*edge));
        Continue(())
    });
    let (outer_outlines, holes): (Vec<_>, Vec<_>) =
        link_edges(kept_edges, tolerance)?.into_iter().partition(|outline| outline.area() > 0.0);
    let [outer] = outer_outlines.try_into().map_err(|_| SubtractionError::Disconnected)?;
    Ok(Shape { outer, holes })
}

/// Links `edges` end to end into closed outlines.
fn link_edges(mut edges: Vec<Edge>, tolerance: f64) -> Result<Vec<Outline>, SubtractionError> {
    let is_connected = |edge: &Edge, next: &Edge| edge.to.distance(next.from) <= 10.0 * tolerance;
    let mut outlines = Vec::new();
    edges.reverse();
    while let Some(first) = edges.pop() {
        let (mut last, mut loop_edges) = (first, vec![first]);
        while !is_connected(&last, &first) {
            let next_index =
                edges.iter().rposition(|next| is_connected(&last, next)).ok_or(SubtractionError::Disconnected)?;
            last = Edge { from: last.to, ..edges.remove(next_index) };
            loop_edges.push(last);
        }
        loop_edges[0].from = last.to;
        outlines.push(Outline { edges: loop_edges });
    }
    Ok(outlines)
}
