//! All outlines of a device as one planar graph, in which parts that touch share their vertices and segments.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use inducta_common::device::{Conductor, Device};
use inducta_common::geometry::{Bounds, COINCIDENCE_TOLERANCE, Edge, Point};
use inducta_common::intersection::visit_intersecting_boxes;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::builder::{MAX_ELEMENTS, make_too_large_error};
use crate::error::SolveError;
use crate::medium::Region;

/// The hull is half a regular polygon with `HULL_SIDES` sides. Its radius is `HULL_RADIUS` times the device's.
const HULL_SIDES: usize = 5;
const HULL_RADIUS: f64 = 1.63;
/// Nearly tangent arcs are not split once their sweep is below this angle, in radians.
pub const MIN_SWEEP: f64 = 3e-4;

#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub ends: [usize; 2],
    pub sweep: f64,
    pub left: Region,
    pub right: Region,
}

pub struct Outlines {
    pub points: Vec<Point>,
    /// The segments of the parts. The rest of the axis and the hull are in `boundary`.
    pub segments: Vec<Segment>,
    pub boundary: Vec<Segment>,
    /// The indices of the points at which a surface's boundary condition begins or ends.
    pub condition_endpoints: Vec<usize>,
    /// The centre of the hull, on the axis.
    pub pole: Point,
    pub device_size: f64,
}

impl Outlines {
    pub fn new(device: &Device) -> Result<Self, SolveError> {
        Self::from_device(device, Self::subdivide_arcs)
    }

    /// `subdivide` may split the parts' segments once they are merged.
    pub fn from_device(
        device: &Device,
        subdivide: impl FnOnce(&mut Self) -> Result<(), SolveError>,
    ) -> Result<Self, SolveError> {
        let bounds = device.compute_bounds();
        let pole = Point::new(0.0, (bounds.min.z + bounds.max.z) / 2.0);
        let mut outlines = Self {
            points: vec![],
            segments: vec![],
            boundary: vec![],
            condition_endpoints: vec![],
            pole,
            device_size: bounds.size(),
        };
        for (index, body) in device.bodies.iter().enumerate() {
            body.shape.outlines().for_each(|outline| outlines.add_loop(&outline.edges, Region::Body(index)));
        }
        for (coil, coil_definition) in device.coils.iter().enumerate() {
            for (turn, shape) in coil_definition.build_shapes().iter().enumerate() {
                let is_solid = matches!(coil_definition.conductor, Conductor::Solid { .. });
                outlines.add_loop(
                    &shape.outer.edges,
                    if is_solid { Region::Turn { coil, turn } } else { Region::Winding(coil) },
                );
            }
        }
        outlines.merge_coincident(device.surfaces.iter().flat_map(|surface| [surface.edge.from, surface.edge.to]));
        subdivide(&mut outlines)?;
        outlines.add_domain_boundary(HULL_RADIUS * bounds.max.distance(pole));
        Ok(outlines)
    }

    pub fn edge(&self, segment: &Segment) -> Edge {
        Edge { from: self.points[segment.ends[0]], to: self.points[segment.ends[1]], sweep: segment.sweep }
    }

    fn collect_edges(&self) -> Vec<Edge> {
        self.segments.iter().map(|segment| self.edge(segment)).collect()
    }

    fn add_loop(&mut self, edges: &[Edge], left: Region) {
        let first_point = self.points.len();
        for (index, edge) in edges.iter().enumerate() {
            self.points.push(edge.from);
            let ends = [first_point + index, first_point + (index + 1) % edges.len()];
            self.segments.push(Segment { ends, sweep: edge.sweep, left, right: Region::Air });
        }
    }

    /// Merges points that coincide, cuts segments at the points that lie on them, and merges equal segments.
    fn merge_coincident(&mut self, condition_endpoints: impl Iterator<Item = Point>) {
        // Twice the tolerance of device validation, so that all parts that touch there are merged here.
        let tolerance = 2.0 * COINCIDENCE_TOLERANCE * self.device_size;
        let outline_point_count = self.points.len();
        self.points.extend(condition_endpoints);
        let (condition_endpoints, edges) = (outline_point_count..self.points.len(), self.collect_edges());
        self.points.extend(find_tangent_points(&edges, tolerance));
        // Segment i begins at point i, so one list of boxes serves both.
        let boxes = edges
            .iter()
            .map(Edge::bounds)
            .chain(self.points[outline_point_count..].iter().copied().map(Bounds::from_point));
        let boxes: Vec<Bounds> = boxes.map(|bounds| bounds.expanded(tolerance)).collect();
        let mut coincident = UnionFind::<usize>::new(self.points.len());
        let mut cuts: Vec<(usize, f64, usize)> = Vec::new();
        for (segment, point) in find_overlapping_pairs(&boxes) {
            let position = self.points[point];
            if segment >= outline_point_count || !boxes[segment].contains(position) {
                continue;
            }
            let ends = self.segments[segment].ends;
            if let Some(&end) = ends.iter().find(|&&end| self.points[end].distance(position) < tolerance) {
                coincident.union(end, point);
            } else if edges[segment].distance(position) < tolerance {
                cuts.push((segment, edges[segment].project_point(position), point));
            }
        }
        cuts.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        for &[(.., first), (.., second)] in cuts.array_windows() {
            if self.points[first].distance(self.points[second]) < tolerance {
                coincident.union(first, second);
            }
        }

        let (old_points, mut new_indices) = (std::mem::take(&mut self.points), vec![None; coincident.len()]);
        let mut renumber = |point: usize| {
            *new_indices[coincident.find(point)].get_or_insert_with(|| {
                self.points.push(old_points[point]);
                self.points.len() - 1
            })
        };
        let (mut merged, mut segment_indices) = (Vec::<Segment>::new(), FxHashMap::<[usize; 2], usize>::default());
        let mut cuts = cuts.into_iter().peekable();
        for (index, original) in self.segments.iter().enumerate() {
            let mut start = (0.0, renumber(original.ends[0]));
            let interior_cuts =
                std::iter::from_fn(|| cuts.next_if(|cut| cut.0 == index)).map(|(_, fraction, point)| (fraction, point));
            for (fraction, point) in interior_cuts.chain([(1.0, original.ends[1])]) {
                let (ends, sweep) = ([start.1, renumber(point)], original.sweep * (fraction - start.0));
                start = (fraction, ends[1]);
                match segment_indices
                    .get(&[ends[1], ends[0]])
                    .filter(|&&opposite_segment| (merged[opposite_segment].sweep + sweep).abs() < 1e-5)
                {
                    Some(&opposite_segment) => merged[opposite_segment].right = original.left,
                    None if ends[0] != ends[1] => {
                        segment_indices.insert(ends, merged.len());
                        merged.push(Segment { ends, sweep, ..*original });
                    }
                    None => {}
                }
            }
        }
        self.condition_endpoints =
            condition_endpoints.filter_map(|endpoint| new_indices[coincident.find(endpoint)]).collect();
        self.segments = merged;
    }

    /// Splits arcs until each sweeps at most 45° (90° on a turn) and its chord crosses no other segment.
    fn subdivide_arcs(&mut self) -> Result<(), SolveError> {
        while self.segments.iter().any(|segment| segment.sweep != 0.0) {
            let edges = self.collect_edges();
            let exceeds_max_sweep = |segment: &Segment| {
                let on_turn = [segment.left, segment.right].iter().any(|region| matches!(region, Region::Turn { .. }));
                segment.sweep.abs() > 1.01 * if on_turn { FRAC_PI_2 } else { FRAC_PI_4 }
            };
            let mut cuts: Vec<Option<f64>> =
                self.segments.iter().map(|segment| exceeds_max_sweep(segment).then_some(0.5)).collect();
            if cuts.iter().all(Option::is_none) {
                for (arc, other) in find_overlapping_pairs(&edges.iter().map(Edge::bounds).collect::<Vec<_>>()) {
                    let mut ends = [edges[other].from, edges[other].to].into_iter();
                    cuts[arc] = cuts[arc].or_else(|| ends.find_map(|end| find_arc_split(&edges[arc], end)));
                }
            }
            if cuts.iter().all(Option::is_none) {
                break;
            }
            for (index, fraction) in cuts.into_iter().enumerate().filter_map(|(index, cut)| Some((index, cut?))) {
                let (original, new_point) = (self.segments[index], self.points.len());
                self.points.push(edges[index].point_at(fraction));
                self.segments[index] =
                    Segment { ends: [original.ends[0], new_point], sweep: original.sweep * fraction, ..original };
                self.segments.push(Segment {
                    ends: [new_point, original.ends[1]],
                    sweep: original.sweep * (1.0 - fraction),
                    ..original
                });
            }
            if self.points.len() > MAX_ELEMENTS / 2 {
                return Err(make_too_large_error());
            }
        }
        Ok(())
    }

    /// Adds the hull, and the intervals of the axis that no part covers.
    fn add_domain_boundary(&mut self, radius: f64) {
        let first_point = self.points.len();
        for index in 0..=HULL_SIDES {
            let (sin, cos) = (PI * index as f64 / HULL_SIDES as f64).sin_cos();
            let r = if index == HULL_SIDES { 0.0 } else { radius * sin };
            self.points.push(Point::new(r, self.pole.z - radius * cos));
        }
        let mut axis: Vec<usize> = (0..self.points.len()).filter(|&point| self.points[point].r == 0.0).collect();
        axis.sort_by(|&a, &b| self.points[b].z.total_cmp(&self.points[a].z));
        let covered: Vec<[usize; 2]> =
            self.segments.iter().filter(|segment| self.is_on_axis(segment)).map(|segment| segment.ends).collect();
        let gaps = axis.array_windows().copied().filter(|ends| !covered.contains(ends));
        let boundary_ends = gaps.chain((first_point..first_point + HULL_SIDES).map(|point| [point, point + 1]));
        self.boundary =
            boundary_ends.map(|ends| Segment { ends, sweep: 0.0, left: Region::Air, right: Region::Air }).collect();
    }

    pub fn is_on_axis(&self, segment: &Segment) -> bool {
        segment.sweep == 0.0 && segment.ends.iter().all(|&end| self.points[end].r == 0.0)
    }
}

/// Returns the points at which an arc is tangent or nearly tangent to another edge and has no vertex yet.
fn find_tangent_points(edges: &[Edge], tolerance: f64) -> Vec<Point> {
    if edges.iter().all(Edge::is_straight) {
        return Vec::new();
    }
    let boxes: Vec<Bounds> = edges.iter().map(|edge| edge.bounds().expanded(tolerance)).collect();
    let pairs = find_overlapping_pairs(&boxes).into_iter().map(|(arc, other)| (edges[arc], edges[other]));
    let tangent_points = pairs.filter(|(arc, _)| !arc.is_straight()).filter_map(|(arc, other)| {
        let centre = arc.centre();
        let is_concentric = !other.is_straight() && other.centre().distance(centre) < 100.0 * tolerance;
        let point = arc.point_at(arc.project_point(other.point_at(other.project_point(centre))));
        // The approximate growth of the gap between `point` and the arc's nearest endpoint.
        let gap_growth = point.distance(arc.from).min(point.distance(arc.to)).powi(2) / point.distance(centre);
        let gap = other.distance(point).max(tolerance / 100.0);
        (!is_concentric && gap < 0.1 * gap_growth.min(0.1 * point.distance(centre))).then_some(point)
    });
    tangent_points.collect()
}

/// Returns the fraction at which to split `arc`, if `point` lies between the arc and its chord.
pub fn find_arc_split(arc: &Edge, point: Point) -> Option<f64> {
    let chord = arc.to - arc.from;
    let beyond_chord = chord.cross(point - arc.from) * arc.sweep.signum() < 1e-9 * chord.dot(chord);
    let centre = (arc.sweep.abs() > MIN_SWEEP && beyond_chord).then(|| arc.centre())?;
    let within_arc = centre.distance(point) < centre.distance(arc.from) - 1e-8 * chord.length();
    within_arc.then(|| arc.project_point(point).clamp(0.03, 0.97))
}

/// Returns the index pairs of overlapping `boxes`, each in both orders.
fn find_overlapping_pairs(boxes: &[Bounds]) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    let _ = visit_intersecting_boxes::<()>(boxes, |a, b| {
        pairs.extend([(a, b), (b, a)]);
        std::ops::ControlFlow::Continue(())
    });
    pairs
}
