//! Delaunay refinement: splits edges until each is short enough and no triangle is degenerate or inverted.
//!
//! High-order elements tolerate small angles but not angles near 180° (the maximum angle condition). A thin gap
//! therefore gets opposite vertices on its two sides and is filled with long right-angled triangles, so it needs no
//! more elements than a wide one.

use std::f64::consts::PI;

use inducta_common::cancellation::Cancellation;
use inducta_common::geometry::{Edge, Point};
use spade::Triangulation;
use spade::handles::{FixedDirectedEdgeHandle, FixedVertexHandle};

use super::outlines::{MIN_SWEEP, find_arc_split};
use super::sizing::select_max_length_ratio;
use super::triangulation::{
    HalfEdge, Triangulator, compute_corner_angle, find_left_region, is_outer_hull_edge, to_curve,
};
use crate::error::{SolveError, check_cancellation};
use crate::medium::Region;

/// The maximum angle opposite an outline edge, and the maximum angle at a curved side, in radians.
const MAX_OPPOSITE_ANGLE: f64 = 0.79 * PI;
const MAX_CURVED_ANGLE: f64 = 0.91 * PI;

/// Refinement criteria in order of priority. Each pass enforces one criterion and all earlier ones.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Criterion {
    Alignment,
    OutlineLength,
    InteriorLength,
    Curvature,
}

impl Triangulator<'_> {
    pub fn refine_mesh(mut self, cancellation: &Cancellation) -> Result<Self, SolveError> {
        for criterion in
            [Criterion::Alignment, Criterion::OutlineLength, Criterion::InteriorLength, Criterion::Curvature]
        {
            // Depth first, so that a new vertex gets its opposite vertex before the opposite edge is split by length.
            let mut pending_vertices: Vec<FixedVertexHandle> = self.cdt.fixed_vertices().rev().collect();
            while let Some(&vertex) = pending_vertices.last() {
                check_cancellation(cancellation)?;
                let Some((edge, fraction)) = self.find_required_split(vertex, criterion) else {
                    pending_vertices.pop();
                    continue;
                };
                let blocking_arcs = std::iter::successors(Some((edge, fraction)), |&(edge, fraction)| {
                    self.find_blocking_arc(edge, fraction)
                });
                let (edge, fraction) =
                    blocking_arcs.take(self.cdt.num_constraints()).last().unwrap_or((edge, fraction));
                let new_vertex = self.split_edge(edge, fraction)?;
                if criterion == Criterion::Curvature {
                    // The neighbours' angles have changed too, and no later pass would see it.
                    let start = pending_vertices.len();
                    pending_vertices.extend(self.cdt.vertex(new_vertex).out_edges().map(|edge| edge.to().fix()));
                    pending_vertices[start..].sort_unstable();
                }
                pending_vertices.push(new_vertex);
            }
        }
        Ok(self)
    }

    /// Returns the edge near `vertex` and the fraction at which to split it, for the highest-priority violation of
    /// `criterion` or an earlier one.
    fn find_required_split(
        &self,
        vertex: FixedVertexHandle,
        criterion: Criterion,
    ) -> Option<(FixedDirectedEdgeHandle, f64)> {
        let mut best_split = None;
        for edge in self.cdt.vertex(vertex).out_edges() {
            let Some((criterion, split)) = self.find_violation(edge, criterion) else { continue };
            let priority = (criterion, edge.to().index());
            if best_split.is_none_or(|(best_rank, _)| priority < best_rank) {
                best_split = Some((priority, split));
            }
        }
        best_split.map(|(_, split)| split)
    }

    /// Returns the first criterion up to `last_criterion` that `edge` violates, and the split that corrects it.
    fn find_violation(
        &self,
        edge: HalfEdge,
        last_criterion: Criterion,
    ) -> Option<(Criterion, (FixedDirectedEdgeHandle, f64))> {
        if let Some(split) = self.find_alignment_split(edge) {
            return Some((Criterion::Alignment, split));
        }
        let length_criterion =
            if edge.is_constraint_edge() { Criterion::OutlineLength } else { Criterion::InteriorLength };
        if last_criterion >= length_criterion
            && let Some(fraction) = self.find_length_split(edge)
        {
            return Some((length_criterion, (edge.fix(), fraction)));
        }
        if last_criterion >= Criterion::Curvature && self.has_arcs {
            return self.find_curvature_split(edge).map(|split| (Criterion::Curvature, split));
        }
        None
    }

    /// If the angle at the origin of `edge` is opposite an outline edge and exceeds `MAX_OPPOSITE_ANGLE`, returns the
    /// split of that outline edge at the origin's orthogonal projection.
    fn find_alignment_split(&self, edge: HalfEdge) -> Option<(FixedDirectedEdgeHandle, f64)> {
        let opposite = edge.next();
        if edge.is_outer_edge()
            || !opposite.is_constraint_edge()
            || is_outer_hull_edge(opposite)
            || matches!(opposite.data().left, Region::Turn { .. })
        {
            return None;
        }
        let (apex, base) = (edge.from().data().position, to_curve(opposite));
        let (a, b) = (base.from - apex, base.to - apex);
        let is_angle_too_large = a.dot(b) < MAX_OPPOSITE_ANGLE.cos() * (a.dot(a) * b.dot(b)).sqrt();
        if !is_angle_too_large || !self.can_split(&base) {
            return None;
        }
        let fraction = base.project_point(apex);
        let clearance = fraction.min(1.0 - fraction) * base.length();
        (clearance > 1e-7 * self.device_size).then_some((opposite.fix(), fraction))
    }

    /// If the point at `fraction` of `edge` lies between an arc and its chord, returns the split of that arc, which
    /// must be made first.
    fn find_blocking_arc(
        &self,
        edge: FixedDirectedEdgeHandle,
        fraction: f64,
    ) -> Option<(FixedDirectedEdgeHandle, f64)> {
        /// Only a few thin triangles fit between the chord and an edge that crosses the arc's circular segment.
        const MAX_SEARCH_DEPTH: usize = 4;
        fn search_adjacent_triangles(
            entry: HalfEdge,
            point: Point,
            depth: usize,
        ) -> Option<(FixedDirectedEdgeHandle, f64)> {
            let sides = (!entry.is_outer_edge()).then(|| [entry.next(), entry.prev()])?;
            sides.into_iter().find_map(|side| match side.is_constraint_edge() {
                true => Some((side.fix(), find_arc_split(&to_curve(side), point)?)),
                false => depth.checked_sub(1).and_then(|depth| search_adjacent_triangles(side.rev(), point, depth)),
            })
        }
        let edge = self.has_arcs.then(|| self.cdt.directed_edge(edge))?;
        let point = to_curve(edge).point_at(fraction);
        search_adjacent_triangles(edge, point, MAX_SEARCH_DEPTH)
            .or_else(|| search_adjacent_triangles(edge.rev(), point, MAX_SEARCH_DEPTH))
    }

    fn can_split(&self, edge: &Edge) -> bool {
        edge.is_straight() || edge.sweep.abs() > MIN_SWEEP
    }

    /// Returns the fraction at which to split `edge` if it is too long for the local scale of the nearby corners.
    fn find_length_split(&self, edge: HalfEdge) -> Option<f64> {
        let ascending_edge = if edge.from().index() < edge.to().index() { edge } else { edge.rev() };
        let [left, right] = [ascending_edge, ascending_edge.rev()]
            .map(|half_edge| half_edge.opposite_vertex().unwrap_or(half_edge.from()));
        let (vertices, undirected) = ([ascending_edge.from(), ascending_edge.to(), left, right], edge.as_undirected());
        let (vertex_indices, length_check_cache) =
            (vertices.map(|vertex| vertex.index() as u32), undirected.data().data());
        if length_check_cache.get() == vertex_indices {
            return None;
        }
        let fraction = self.compute_split_fraction(edge, vertices.map(|vertex| vertex.data().corner_index));
        if fraction.is_none() {
            length_check_cache.set(vertex_indices);
        }
        fraction
    }

    fn compute_split_fraction(&self, edge: HalfEdge, corners: [usize; 4]) -> Option<f64> {
        if is_outer_hull_edge(edge) {
            return None;
        }
        let line = Edge::line(edge.from().data().position, edge.to().data().position);
        let (length, mut scale, mut nearest_fraction) = (line.length(), f64::INFINITY, 0.0);
        for corner in corners.map(|corner| &self.corners[corner]) {
            let fraction = line.project_point(corner.position);
            // Grading helps only the elements incident to a corner. An edge that passes close by sees the full
            // singularity.
            let passes_corner =
                corner.is_conductor_corner && !edge.is_constraint_edge() && (0.11..0.89).contains(&fraction);
            let local_scale = corner.compute_scale_at(line.point_at(fraction))
                - if passes_corner { 0.71 * corner.scale } else { 0.0 };
            if local_scale < 0.999 * scale {
                (scale, nearest_fraction) = (local_scale, fraction);
            }
        }
        if length < scale * self.resolution.body_grading_ratio.min(self.resolution.air_grading_ratio) {
            return None;
        }
        let regions = [edge, edge.rev()].map(find_left_region);
        let max_length = scale
            * regions
                .map(|region| select_max_length_ratio(self.media, region, self.resolution))
                .into_iter()
                .fold(f64::INFINITY, f64::min);
        let is_unconstrained = !edge.is_constraint_edge();
        // A diagonal may be somewhat longer than the sides that it joins.
        if length < max_length * if is_unconstrained { 1.31 } else { 1.0 }
            || (is_unconstrained && matches!(regions[0], Region::Turn { .. }))
        {
            return None;
        }
        let step = (0.97 * max_length / length).min(0.5);
        let fraction = match nearest_fraction {
            _ if nearest_fraction.min(1.0 - nearest_fraction) > 0.61 * step => nearest_fraction,
            _ if nearest_fraction < 0.5 => step,
            _ => 1.0 - step,
        };
        let point = line.point_at(fraction);
        let is_at_conductor_corner = corners.iter().any(|&corner| self.corners[corner].is_conductor_corner);
        let spacing = max_length * if is_at_conductor_corner { 0.61 } else { 1.0 };
        let is_near_outline =
            |side: HalfEdge| side.is_constraint_edge() && to_curve(side).distance(point) < 0.23 * spacing;
        let is_too_close = |half_edge: HalfEdge| {
            let apex = half_edge.next().to().data().position;
            apex.distance(point) < 0.31 * spacing
                || is_near_outline(half_edge.next())
                || is_near_outline(half_edge.prev())
        };
        (!is_unconstrained || !(is_too_close(edge) || is_too_close(edge.rev()))).then_some(fraction)
    }

    /// Returns a split that corrects the angle at the origin of `edge`, if arcs bring it close to 0 or π.
    fn find_curvature_split(&self, edge: HalfEdge) -> Option<(FixedDirectedEdgeHandle, f64)> {
        let sides = [edge, edge.prev()];
        let [outgoing, incoming] = sides.map(to_curve);
        if edge.is_outer_edge() || (outgoing.is_straight() && incoming.is_straight()) {
            return None;
        }
        let (angle, is_collapsed) = compute_corner_angle(edge);
        let both_on_outline = sides.iter().all(|side| side.is_constraint_edge());
        if matches!(find_left_region(edge), Region::Turn { .. }) {
            None
        } else if angle > MAX_CURVED_ANGLE && both_on_outline {
            self.can_split(&to_curve(edge.next())).then_some((edge.next().fix(), 0.5)).filter(|_| {
                edge.next().is_constraint_edge() || outgoing.sweep.abs().max(incoming.sweep.abs()) > 30.0 * MIN_SWEEP
            })
        } else if is_collapsed && both_on_outline {
            // In a cusp the element inverts unless the arc is about as long as the side that it is tangent to. The
            // limit is tighter for an arc that lies inside another.
            let max_length_ratio = if outgoing.sweep * incoming.sweep < 0.0 { 1.003 } else { 1.37 };
            let is_too_long = |&(_, arc, other_side): &(HalfEdge, Edge, Edge)| {
                !arc.is_straight() && self.can_split(&arc) && arc.length() > max_length_ratio * other_side.length()
            };
            let (side, arc, other_side) =
                [(edge, outgoing, incoming), (sides[1].rev(), incoming, outgoing)].into_iter().find(is_too_long)?;
            Some((side.fix(), other_side.length() / arc.length()))
        } else if angle > MAX_CURVED_ANGLE || is_collapsed {
            let (side, arc) = if outgoing.sweep.abs() > 0.999 * incoming.sweep.abs() {
                (edge, outgoing)
            } else {
                (sides[1], incoming)
            };
            let projection = arc.project_point(side.next().to().data().position);
            let fraction = if (0.21..0.79).contains(&projection) { projection } else { 0.5 };
            (self.can_split(&arc) && (angle < MAX_CURVED_ANGLE || arc.sweep.abs() > 0.2))
                .then_some((side.fix(), fraction))
        } else {
            None
        }
    }
}
