//! Converts the refined triangulation to elements, each with its polynomial degree and its curved or graded sides.

use std::collections::BTreeMap;

use inducta_common::geometry::{Edge, Point};
use rustc_hash::FxHashSet;
use spade::Triangulation;

use super::builder::MeshBuilder;
use super::sizing::select_order;
use super::topology::{BoundaryEdge, Element};
use super::triangulation::{
    HalfEdge, Triangulator, compute_corner_angle, find_left_region, is_outer_hull_edge, to_curve,
};
use crate::element::mapping::{ElementMapping, SideCurve};
use crate::medium::Region;

/// Grading is limited to this value divided by the triangle's aspect ratio. In a thinner triangle, a non-uniform
/// parametrisation couples the field's longitudinal and transverse variation.
const MAX_GRADED_ASPECT_RATIO: f64 = 5.0;

/// The triangles outside the turns, and the boundary edges needed to complete the mesh.
pub struct TriangleMesh {
    pub(super) builder: MeshBuilder,
    /// The boundary edges of each turn, keyed by (coil index, turn index).
    pub turn_boundaries: BTreeMap<(usize, usize), Vec<BoundaryEdge>>,
    /// The vertex pairs of outline edges off the axis, in both directions.
    pub outline_edges: FxHashSet<[u32; 2]>,
    pub hull: Vec<([u32; 2], [Point; 2])>,
}

impl TriangleMesh {
    pub fn new(triangulator: &Triangulator) -> Self {
        let faces = triangulator.cdt.inner_faces().map(|face| {
            // Starting from the lowest vertex makes an element independent of the order of insertion.
            let mut sides = face.adjacent_edges();
            let first_side = (0..3).min_by_key(|&side| sides[side].from().index()).unwrap_or(0);
            sides.rotate_left(first_side);
            (find_left_region(sides[0]), sides)
        });
        let (turn_faces, other_faces): (Vec<_>, Vec<_>) =
            faces.partition(|(region, _)| matches!(region, Region::Turn { .. }));

        let (vertex_count, region_order) = (triangulator.cdt.num_vertices(), |region| {
            select_order(triangulator.media, region, triangulator.resolution)
        });
        let (mut orders, mut grading) = (vec![0; vertex_count], vec![0.0; vertex_count]);
        grading.iter_mut().zip(&triangulator.corners).for_each(|(grading, corner)| *grading = corner.grading);
        for &(region, sides) in &other_faces {
            let chords = compute_chords(sides);
            let aspect_ratio =
                chords.iter().map(|chord| chord.dot(*chord)).fold(0.0, f64::max) / chords[0].cross(chords[1]);
            for (side, vertex) in sides.map(|side| (side, side.from().index())) {
                orders[vertex] = region_order(region).max(orders[vertex]);
                if grading[vertex] > 0.0 {
                    let is_collapsed = triangulator.has_arcs && compute_corner_angle(side).1;
                    grading[vertex] =
                        if is_collapsed { 0.0 } else { grading[vertex].min(MAX_GRADED_ASPECT_RATIO / aspect_ratio) };
                }
            }
        }
        let fit_side_curve = |side: HalfEdge| match to_curve(side) {
            line if line.is_straight() => {
                SideCurve::new_graded(line.to - line.from, side.vertices().map(|end| grading[end.index()]))
            }
            arc => SideCurve::fit_curve(|fraction| arc.point_at(fraction)),
        };

        let builder =
            MeshBuilder { elements: Vec::with_capacity(2 * other_faces.len()), vertex_count: vertex_count as u32 };
        let mut mesh =
            Self { builder, turn_boundaries: BTreeMap::new(), outline_edges: FxHashSet::default(), hull: Vec::new() };
        for &(region, sides) in turn_faces.iter().chain(&other_faces) {
            for side in sides.into_iter().filter(|side| side.is_constraint_edge()) {
                let (ends, Edge { from, to, sweep }) = (side.vertices().map(|end| end.index() as u32), to_curve(side));
                if let Region::Turn { coil, turn } = region {
                    mesh.turn_boundaries.entry((coil, turn)).or_default().push(BoundaryEdge {
                        ends,
                        from,
                        curve: fit_side_curve(side),
                    });
                } else if from.r + to.r > 0.0 || sweep != 0.0 {
                    mesh.outline_edges.insert(ends);
                    mesh.hull.extend(is_outer_hull_edge(side).then_some((ends, [from, to])));
                }
            }
        }
        for (region, sides) in other_faces {
            let mut mapping = ElementMapping::from_corners(&sides.map(|side| side.from().data().position));
            mapping.side_curves[..3].copy_from_slice(&sides.map(fit_side_curve));
            let vertices = sides.map(|side| side.from().index() as u32);
            let adjacent_regions =
                sides.iter().filter(|side| side.is_constraint_edge()).map(|side| side.rev().data().left);
            let order = adjacent_regions
                .map(region_order)
                .chain(vertices.map(|vertex| orders[vertex as usize]))
                .fold(0, usize::max);
            mesh.builder.elements.push(Element::new(mapping, &vertices, region, [order; 2]));
        }
        mesh
    }
}

fn compute_chords(sides: [HalfEdge; 3]) -> [Point; 3] {
    sides.map(|side| side.to().data().position - side.from().data().position)
}
