//! A constrained Delaunay triangulation of the outlines, in which arcs are represented by their chords.

use std::cell::Cell;

use inducta_common::geometry::{Edge, Point};
use spade::handles::{DirectedEdgeHandle, FixedDirectedEdgeHandle, FixedVertexHandle};
use spade::{CdtEdge, ConstrainedDelaunayTriangulation, HasPosition, Point2, Triangulation};

use super::builder::{MAX_ELEMENTS, make_too_large_error};
use super::outlines::{Outlines, Segment};
use super::sizing::Corner;
use crate::error::SolveError;
use crate::medium::{Media, Region};
use crate::resolution::Resolution;

#[derive(Clone, Copy)]
pub struct Vertex {
    pub position: Point,
    /// The index of the corner that limits the element size at this vertex.
    pub corner_index: usize,
    /// The region that contains the vertex. Only valid if it is not on an outline.
    region: Region,
}

impl HasPosition for Vertex {
    type Scalar = f64;

    /// Slightly sheared: a rectangle's corners are cocircular, and rounding errors must not select its diagonal.
    fn position(&self) -> Point2<f64> {
        Point2::new(self.position.r, 1.000_07 * self.position.z + 1.3e-4 * self.position.r)
    }
}

/// The left region and arc sweep of a half-edge. Only set on constraint edges, which follow an outline.
#[derive(Clone, Copy, Default)]
pub struct HalfEdgeData {
    pub left: Region,
    sweep: f64,
}

/// The indices of an edge's endpoints and opposite vertices when it last passed the length check. The result of the
/// check depends only on these.
pub type LengthCheckCache = Cell<[u32; 4]>;

pub type HalfEdge<'a> = DirectedEdgeHandle<'a, Vertex, HalfEdgeData, CdtEdge<LengthCheckCache>, ()>;

pub struct Triangulator<'a> {
    pub cdt: ConstrainedDelaunayTriangulation<Vertex, HalfEdgeData, LengthCheckCache>,
    pub corners: Vec<Corner>,
    pub media: &'a Media,
    pub resolution: &'a Resolution,
    pub device_size: f64,
    pub has_arcs: bool,
}

impl<'a> Triangulator<'a> {
    pub fn new(
        outlines: &Outlines,
        corners: Vec<Corner>,
        media: &'a Media,
        resolution: &'a Resolution,
    ) -> Result<Self, SolveError> {
        let vertices = corners.iter().enumerate().map(|(corner, &Corner { position, .. })| Vertex {
            position,
            corner_index: corner,
            region: Region::Air,
        });
        let cdt = ConstrainedDelaunayTriangulation::bulk_load_cdt(vertices.collect(), Vec::new());
        let cdt = cdt.ok().filter(|cdt| cdt.num_vertices() == corners.len());
        let cdt = cdt.ok_or(SolveError::Unmeshable { location: outlines.pole })?;
        let has_arcs = outlines.segments.iter().any(|segment| segment.sweep != 0.0);
        let mut triangulator = Self { cdt, corners, media, resolution, device_size: outlines.device_size, has_arcs };
        for segment in outlines.segments.iter().chain(&outlines.boundary) {
            triangulator.add_constraint(segment)?;
        }
        for (vertex, corner) in triangulator.cdt.vertices().zip(&mut triangulator.corners) {
            let in_body =
                |edge: &HalfEdge| !edge.is_constraint_edge() && matches!(find_left_region(*edge), Region::Body(_));
            let interior_lengths = vertex.out_edges().filter(in_body).map(|edge| to_curve(edge).length());
            corner.limit_scale_to_wall(interior_lengths.fold(f64::INFINITY, f64::min), resolution);
        }
        let mut pending_vertices: Vec<FixedVertexHandle> = triangulator.cdt.fixed_vertices().collect();
        while let Some(vertex) = pending_vertices.pop() {
            if triangulator.update_limiting_corner(vertex) {
                pending_vertices.extend(triangulator.cdt.vertex(vertex).out_edges().map(|edge| edge.to().fix()));
            }
        }
        Ok(triangulator)
    }

    fn add_constraint(&mut self, segment: &Segment) -> Result<(), SolveError> {
        let [from, to] = segment.ends.map(FixedVertexHandle::from_index);
        let is_unconstrained = !self.cdt.exists_constraint(from, to);
        let edge = match self.cdt.try_add_constraint(from, to)[..] {
            [_] if is_unconstrained => self.cdt.get_edge_from_neighbors(from, to).map(|edge| edge.fix()),
            _ => None,
        };
        let edge = edge.ok_or(SolveError::Unmeshable { location: self.cdt.vertex(from).data().position })?;
        *self.cdt.directed_edge_data_mut(edge) = HalfEdgeData { left: segment.left, sweep: segment.sweep };
        *self.cdt.directed_edge_data_mut(edge.rev()) = HalfEdgeData { left: segment.right, sweep: -segment.sweep };
        Ok(())
    }

    /// Assigns a neighbour's limiting corner to `vertex` if it requires smaller elements. Returns whether it changed.
    fn update_limiting_corner(&mut self, vertex: FixedVertexHandle) -> bool {
        let handle = self.cdt.vertex(vertex);
        let Vertex { position, corner_index: current_corner, .. } = *handle.data();
        // The bias breaks ties by index.
        let scale = |corner: usize| self.corners[corner].compute_scale_at(position) * (1.0 + 1e-9 * corner as f64);
        let neighbour_corners =
            handle.out_edges().map(|edge| edge.to().data().corner_index).filter(|&corner| corner != current_corner);
        let best = neighbour_corners.fold((current_corner, scale(current_corner)), |best, corner| {
            Some((corner, scale(corner))).filter(|candidate| candidate.1 < best.1).unwrap_or(best)
        });
        self.cdt.vertex_data_mut(vertex).corner_index = best.0;
        best.0 != current_corner
    }

    pub fn split_edge(
        &mut self,
        edge: FixedDirectedEdgeHandle,
        fraction: f64,
    ) -> Result<FixedVertexHandle, SolveError> {
        let half_edge = self.cdt.directed_edge(edge);
        let (line, [from, to], vertex_count) =
            (to_curve(half_edge), half_edge.vertices().map(|end| end.fix()), self.cdt.num_vertices());
        let (left, right, on_outline) =
            (find_left_region(half_edge), find_left_region(half_edge.rev()), half_edge.is_constraint_edge());
        let vertex = Vertex {
            position: line.point_at(fraction),
            corner_index: half_edge.from().data().corner_index,
            region: left,
        };
        if 2 * vertex_count > MAX_ELEMENTS {
            return Err(make_too_large_error());
        }
        if on_outline {
            self.cdt.remove_constraint_edge(edge.as_undirected());
        }
        let new_vertex =
            self.cdt.insert_with_hint(vertex, from).ok().filter(|new_vertex| new_vertex.index() == vertex_count);
        let new_vertex = new_vertex.ok_or(SolveError::Unmeshable { location: vertex.position })?;
        if on_outline {
            self.add_constraint(&Segment {
                ends: [from.index(), vertex_count],
                sweep: line.sweep * fraction,
                left,
                right,
            })?;
            self.add_constraint(&Segment {
                ends: [vertex_count, to.index()],
                sweep: line.sweep * (1.0 - fraction),
                left,
                right,
            })?;
        }
        self.update_limiting_corner(new_vertex);
        Ok(new_vertex)
    }
}

/// Returns the triangle's angle at the origin of `edge`, and whether arcs reduce it to nearly zero.
pub fn compute_corner_angle(edge: HalfEdge) -> (f64, bool) {
    let [outgoing, incoming] = [edge, edge.prev()].map(to_curve);
    let chord_angle = (outgoing.to - outgoing.from).angle_to(incoming.from - incoming.to);
    let angle = chord_angle + (outgoing.sweep + incoming.sweep) / 2.0;
    (angle, angle < 0.23 * chord_angle)
}

/// Whether `edge` is on the convex hull and off the axis. Such an edge is never split, because rounding could put the
/// new vertex inside the hull.
pub fn is_outer_hull_edge(edge: HalfEdge) -> bool {
    edge.as_undirected().is_part_of_convex_hull() && edge.vertices().iter().any(|end| end.data().position.r > 0.0)
}

pub fn to_curve(edge: HalfEdge) -> Edge {
    let sweep = if edge.is_constraint_edge() { edge.data().sweep } else { 0.0 };
    Edge { from: edge.from().data().position, to: edge.to().data().position, sweep }
}

/// Returns the region to the left of `edge`, by rotating clockwise about its origin to the first constraint edge.
pub fn find_left_region(edge: HalfEdge) -> Region {
    let mut outgoing = edge;
    while !outgoing.is_constraint_edge() {
        outgoing = outgoing.cw();
        if outgoing == edge {
            return edge.from().data().region;
        }
    }
    outgoing.data().left
}
