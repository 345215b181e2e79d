//! Facets: the surface as cone frusta, which a line intersects at the roots of a quadratic.

use std::ops::Range;

use inducta_common::geometry::{Bounds, Edge, Point};

use crate::patch::{ARC_ANGLE_TOLERANCE, Patch, Surface, compute_exterior_angle};
use crate::resolution::Resolution;

/// The factors on `max_facet_angle` for a cooled patch and for a minor patch.
const COOLED_COARSENING: f64 = 1.5;
const MINOR_COARSENING: f64 = 2.7;
/// The lower bound on the facet angle when refining near a narrow gap, in radians.
const MIN_FACET_ANGLE: f64 = 0.003;
/// A point contact is widened to this fraction of the adjacent faces' length.
const CONTACT_WIDTH_RATIO: f64 = 1e-6;

#[derive(Clone, Copy, Debug)]
pub struct Facet {
    pub from: Point,
    pub to: Point,
    pub patch_index: usize,
    /// The patch coordinate (−1 to 1) at `from`. It increases by `coordinate_span` along the facet.
    pub start_coordinate: f64,
    pub coordinate_span: f64,
}

#[derive(Debug)]
pub struct Facets {
    pub items: Vec<Facet>,
    /// Each facet of an outline ends where the next begins.
    pub outlines: Vec<Range<usize>>,
}

impl Facets {
    pub fn new(surface: &Surface, resolution: &Resolution) -> Self {
        let bounds: Vec<Bounds> = surface.patches.iter().map(|patch| patch.edge.bounds()).collect();
        let mut facets = Self { items: Vec::new(), outlines: Vec::new() };
        for outline in &surface.outlines {
            let first_facet_index = facets.items.len();
            let patches = &surface.patches[outline.clone()];
            let count_facets =
                |index| compute_facet_count(&surface.patches, &bounds, index, resolution.max_facet_angle);
            let facet_counts: Vec<usize> = outline.clone().map(count_facets).collect();
            let start_point_of = |local_index: usize| {
                let previous_index = (local_index + patches.len() - 1) % patches.len();
                compute_start_point([previous_index, local_index].map(|index| (&patches[index], facet_counts[index])))
            };
            let start_points: Vec<Point> = (0..patches.len()).map(start_point_of).collect();
            for (local_index, patch_index) in outline.clone().enumerate() {
                let (edge, facet_count, next_index) =
                    (&patches[local_index].edge, facet_counts[local_index], (local_index + 1) % patches.len());
                let end_point =
                    if patches[next_index].edge.from == edge.to { start_points[next_index] } else { edge.to };
                // The interior vertices compensate for an end point that is not offset from the arc.
                let offset_end_count =
                    f64::from(start_points[local_index] != edge.from) + f64::from(end_point != edge.to);
                let interior_offset = compute_vertex_offset(edge, facet_count)
                    * (facet_count as f64 - offset_end_count / 2.0)
                    / (facet_count as f64 - 1.0);
                let (mut from, coordinate_span) = (start_points[local_index], 2.0 / facet_count as f64);
                for step in 1..=facet_count {
                    let to = if step == facet_count {
                        end_point
                    } else {
                        compute_offset_vertex(edge, step as f64 / facet_count as f64, interior_offset)
                    };
                    let start_coordinate = (step - 1) as f64 * coordinate_span - 1.0;
                    // A turn's reflected flux depends on its normal, so the whole facet uses its midpoint's coordinate.
                    let (start_coordinate, coordinate_span) = if patches[local_index].is_minor && facet_count > 1 {
                        (start_coordinate + coordinate_span / 2.0, 0.0)
                    } else {
                        (start_coordinate, coordinate_span)
                    };
                    facets.items.push(Facet { from, to, patch_index, start_coordinate, coordinate_span });
                    from = to;
                }
            }
            facets.outlines.push(first_facet_index..facets.items.len());
        }
        facets
    }
}

/// Returns the first vertex of `patch`, given the `previous` patch and the facet count of each.
fn compute_start_point([(previous, previous_facet_count), (patch, facet_count)]: [(&Patch, usize); 2]) -> Point {
    let (edge, direction) = (&patch.edge, patch.edge.tangent_at(0.0));
    if patch.starts_at_point_contact {
        // Move along the bisector of the exterior angle, so that no two outlines share a point.
        let bisector = direction.rotated(-compute_exterior_angle(&previous.edge, edge) / 2.0);
        return edge.from + bisector * (CONTACT_WIDTH_RATIO * previous.edge.length().min(edge.length()));
    }
    let is_smooth =
        previous.edge.to == edge.from && previous.edge.tangent_at(1.0).distance(direction) < ARC_ANGLE_TOLERANCE;
    if !is_smooth || previous.edge.sweep * edge.sweep <= 0.0 {
        return edge.from;
    }
    let [previous_offset, current_offset] =
        [compute_vertex_offset(&previous.edge, previous_facet_count), compute_vertex_offset(edge, facet_count)];
    let offset = if previous_offset.abs() < current_offset.abs() { previous_offset } else { current_offset };
    compute_offset_vertex(edge, 0.0, offset)
}

/// Returns the offset of the vertices to the right of `arc` that makes the facets' total length equal the arc length.
fn compute_vertex_offset(arc: &Edge, facet_count: usize) -> f64 {
    arc.length() * arc.sweep / (24.0 * (facet_count * facet_count) as f64)
}

fn compute_offset_vertex(arc: &Edge, fraction: f64, offset: f64) -> Point {
    let vertex = arc.point_at(fraction) - arc.tangent_at(fraction).perpendicular() * offset;
    Point::new(vertex.r.max(0.0), vertex.z)
}

/// Returns the facet count that satisfies `max_angle` and keeps the deviation from the arc within a quarter of the
/// distance to any other face.
fn compute_facet_count(patches: &[Patch], bounds: &[Bounds], patch_index: usize, max_angle: f64) -> usize {
    let Patch { edge, cooled, is_minor, dofs, .. } = &patches[patch_index];
    if edge.is_straight() {
        return 1;
    }
    let max_angle = match (is_minor, cooled) {
        (true, _) => MINOR_COARSENING * max_angle,
        (false, true) => COOLED_COARSENING * max_angle,
        (false, false) => max_angle,
    };
    let radius = edge.length() / edge.sweep.abs();
    let search_bounds = bounds[patch_index].expanded(radius * max_angle * max_angle / 2.0);
    let touches = |other: &Edge| [other.from, other.to].iter().any(|end| [edge.from, edge.to].contains(end));
    let neighbours =
        patches.iter().zip(bounds).filter(|(other, bounds)| bounds.intersects(&search_bounds) && !touches(&other.edge));
    let clearance = neighbours.map(|(other, _)| compute_clearance(edge, &other.edge)).fold(f64::INFINITY, f64::min);
    let max_angle = max_angle.min((2.0 * clearance / radius).sqrt().max(MIN_FACET_ANGLE));
    // A minor patch's modes are sampled only at its facets' midpoints.
    let min_count = if *is_minor { dofs.len().max(2) } else { 2 };
    // The 1e-6 tolerance keeps rounding error from changing the facet count of a quarter circle.
    ((edge.sweep.abs() / max_angle - 1e-6).ceil() as usize).max(min_count)
}

/// Returns the distance between `arc` and a non-intersecting edge. The minimum is at an end point of either, or on a
/// common normal.
fn compute_clearance(arc: &Edge, other: &Edge) -> f64 {
    let centre = arc.centre();
    let normal = if other.is_straight() { other.tangent_at(0.0).perpendicular() } else { other.centre() - centre };
    let radial_vector = normal * (centre.distance(arc.from) / normal.length().max(f64::MIN_POSITIVE));
    let candidates = [
        arc.from,
        arc.to,
        arc.point_at(arc.project_point(centre + radial_vector)),
        arc.point_at(arc.project_point(centre - radial_vector)),
    ];
    let distances = candidates.into_iter().map(|point| other.distance(point));
    distances.chain([arc.distance(other.from), arc.distance(other.to)]).fold(f64::INFINITY, f64::min)
}
