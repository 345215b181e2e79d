//! The interior mesh of a turn: boundary layers of thin quads around a core or a bore.

use inducta_common::device::{Conductor, Device};
use inducta_common::geometry::Point;

use super::builder::MeshBuilder;
use super::sizing::select_order;
use super::topology::{BoundaryEdge, Element, TurnMesh};
use crate::element::mapping::{ElementMapping, SideCurve};
use crate::medium::{Media, Region};
use crate::resolution::Resolution;

/// A layer is added while the remaining thickness exceeds this multiple of the depth that one element can resolve.
const LAYER_DEPTH_RATIO: f64 = 1.3;
/// Unless it sets the bodies' power, a turn's loss may have 40 times their error, so its layers end ln(40) / 2 skin
/// depths earlier.
const LOSS_DEPTH_REDUCTION: f64 = 1.85;

pub(super) fn mesh_turn_interior(
    builder: &mut MeshBuilder,
    device: &Device,
    media: &Media,
    resolution: &Resolution,
    (coil, turn): (usize, usize),
    edges: &[BoundaryEdge],
) -> Option<TurnMesh> {
    let Conductor::Solid { section, turns } = &device.coils[coil].conductor else { return None };
    let first_element = builder.elements.len();
    let (region, centre, boundary) = (Region::Turn { coil, turn }, turns[turn].centre, sort_into_loop(edges));
    let thickness = section.wall_thickness.unwrap_or(section.width.min(section.height) / 2.0);
    let (mut outer, tangential_order) = (boundary.clone(), select_order(media, region, resolution));
    let normal_order = resolution.magnetic_order() + usize::from(media.get(region).is_power_driven);
    let decayed_skin_depths =
        resolution.decayed_skin_depths - if media.get(region).is_power_driven { 0.0 } else { LOSS_DEPTH_REDUCTION };
    for depth in media
        .get(region)
        .compute_layer_depths(
            thickness,
            resolution.turn_skin_depths_per_element,
            decayed_skin_depths,
            LAYER_DEPTH_RATIO,
        )
        .into_iter()
        .chain(section.wall_thickness)
    {
        let shrink = |offset: Point| {
            Point::new(offset.r * (1.0 - 2.0 * depth / section.width), offset.z * (1.0 - 2.0 * depth / section.height))
        };
        let vertices: Vec<u32> = boundary.iter().map(|_| builder.add_vertex()).collect();
        let inner = boundary.iter().enumerate().map(|(index, edge)| BoundaryEdge {
            ends: [vertices[index], vertices[(index + 1) % vertices.len()]],
            from: centre + shrink(edge.from - centre),
            curve: SideCurve(edge.curve.0.map(shrink)),
        });
        let inner: Vec<BoundaryEdge> = inner.collect();
        for (index, (outer_edge, inner_edge)) in outer.iter().zip(&inner).enumerate() {
            let next = (index + 1) % inner.len();
            let mut mapping =
                ElementMapping::from_corners(&[outer_edge.from, outer[next].from, inner[next].from, inner_edge.from]);
            (mapping.side_curves[0], mapping.side_curves[2]) = (outer_edge.curve, inner_edge.curve.reversed());
            let vertices = [outer_edge.ends[0], outer_edge.ends[1], inner_edge.ends[1], inner_edge.ends[0]];
            builder.elements.push(Element::new(mapping, &vertices, region, [tangential_order, normal_order]));
        }
        outer = inner;
    }
    let (region, order) = if section.wall_thickness.is_some() {
        (Region::Bore { coil }, resolution.magnetic_order())
    } else {
        (region, normal_order + 1)
    };
    let centre_vertex = section.is_round.then(|| builder.add_vertex());
    let mut add_element = |sides: &[BoundaryEdge]| {
        let mut mapping = ElementMapping::from_corners(&sides.iter().map(|side| side.from).collect::<Vec<_>>());
        sides.iter().zip(&mut mapping.side_curves).for_each(|(side, curve)| *curve = side.curve);
        let vertices: Vec<u32> = sides.iter().map(|side| side.ends[0]).collect();
        builder.elements.push(Element::new(mapping, &vertices, region, [order; 2]));
    };
    if let Some(centre_vertex) = centre_vertex {
        for (index, &edge) in outer.iter().enumerate() {
            let next = outer[(index + 1) % outer.len()];
            add_element(&[
                edge,
                make_straight_edge(next.ends[0], centre_vertex, next.from),
                make_straight_edge(centre_vertex, edge.ends[0], centre),
            ]);
        }
    } else if outer.len() == 4 {
        add_element(&outer);
    } else {
        while outer.len() > 3 {
            let ear = find_best_ear(&outer);
            outer.rotate_left(ear);
            let [first, second, third] = [outer[0], outer[1], outer[2]];
            add_element(&[first, second, make_straight_edge(third.ends[0], first.ends[0], third.from)]);
            outer.splice(..2, [make_straight_edge(first.ends[0], third.ends[0], first.from)]);
        }
        add_element(&outer);
    }
    Some(TurnMesh { coil, elements: first_element..builder.elements.len(), centre, boundary })
}

fn make_straight_edge(start: u32, end: u32, from: Point) -> BoundaryEdge {
    BoundaryEdge { ends: [start, end], from, curve: SideCurve::default() }
}

fn sort_into_loop(edges: &[BoundaryEdge]) -> Vec<BoundaryEdge> {
    let first = edges.iter().min_by_key(|edge| edge.ends[0]);
    let chain = std::iter::successors(first, |last| edges.iter().find(|edge| edge.ends[0] == last.ends[1]));
    chain.take(edges.len()).copied().collect()
}

/// Ear clipping: returns the first vertex of the ear with the shortest diagonal in the convex `polygon`. Both the ear
/// and the rest of the polygon must have non-zero area.
fn find_best_ear(polygon: &[BoundaryEdge]) -> usize {
    let point_at = |index: usize| polygon[index % polygon.len()].from;
    let ear_area = |index: usize| (point_at(index + 1) - point_at(index)).cross(point_at(index + 2) - point_at(index));
    let total_area: f64 =
        (1..polygon.len()).map(|index| (point_at(index) - point_at(0)).cross(point_at(index + 1) - point_at(0))).sum();
    let ears =
        (0..polygon.len()).filter(|&index| (1e-9 * total_area..(1.0 - 1e-9) * total_area).contains(&ear_area(index)));
    // The bias breaks ties by index.
    let diagonal_length = |index: usize| point_at(index).distance(point_at(index + 2)) * (1.0 + 1e-6 * index as f64);
    ears.min_by(|&a, &b| diagonal_length(a).total_cmp(&diagonal_length(b))).unwrap_or(0)
}
