//! Boundary layers under the surface of a conducting body whose skin depth is smaller than its elements.
//!
//! A wall that is too thick for one element is bisected. Where an edge is still too deep, each layer splits all edges
//! that lead from its surface vertex into the body. Child elements inherit the parent's mapping, so a layer follows the
//! surface's curvature at any thickness.

use inducta_common::device::Device;
use inducta_common::geometry::{Edge, Point};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::MeshBuilder;
use super::subdivision::{Cut, split_element};
use super::topology::Element;
use crate::medium::{Media, Region};
use crate::resolution::Resolution;

/// The largest fraction of an edge's length that one layer may take.
const MAX_CUT_FRACTION: f64 = 0.45;
/// An edge gets layers if its depth exceeds this multiple of the depth that one element can resolve.
const LAYER_DEPTH_RATIO: f64 = 1.12;
/// The same for bisecting a wall. It is smaller, because such an element may have a skin at both ends.
const WALL_DEPTH_RATIO: f64 = 0.8;
/// The first layer's thickness as a fraction of the resolved depth. It absorbs nearly all the power.
const LAYER_THICKNESS_FRACTION: f64 = 0.65;
/// The corresponding ratio for an edge that runs close to a second face, where the field decays little.
const CORNER_DEPTH_RATIO: f64 = 1.7;
/// An element's degree drops by one, and by at most two, per this many skin depths below the surface.
const SKIN_DEPTHS_PER_DEGREE: f64 = 1.5;

pub(super) fn add_boundary_layers(
    builder: &mut MeshBuilder,
    device: &Device,
    media: &Media,
    resolution: &Resolution,
    body_index: usize,
    outline_edges: &FxHashSet<[u32; 2]>,
) {
    let (region, shape) = (Region::Body(body_index), &device.bodies[body_index].shape);
    let medium = media.get(region);
    let max_element_depth = resolution.body_skin_depths_per_element * medium.min_skin_depth();
    if shape.outer.bounds().size() < max_element_depth {
        return;
    }
    let side_vertices = iter_region_sides(builder, region).map(|(element, side)| element.side_vertices(side));
    let surface = BodySurface {
        region,
        faces: shape.edges().filter(|edge| edge.point_at(0.5).r > 0.0).collect(),
        vertices: side_vertices.filter(|ends| outline_edges.contains(ends)).flatten().collect(),
    };
    split_elements(builder, &surface, |element, side| {
        let crosses_body = surface.classify_endpoints(element, side) == [true; 2]
            && !outline_edges.contains(&element.side_vertices(side));
        let depth_reached = || {
            let depth = surface.estimate_side_depth(element, side, 1.0);
            depth.max(surface.compute_face_separation(element, side) / CORNER_DEPTH_RATIO)
        };
        (crosses_body && depth_reached() > WALL_DEPTH_RATIO * max_element_depth).then_some(0.5)
    });

    let (mut layered_vertices, mut thickness) = (FxHashSet::default(), 0.0f64);
    for (element, side) in iter_region_sides(builder, region) {
        let Some((vertex, inner_end)) = surface.find_inward_side(element, side) else { continue };
        let depth_reached = surface.estimate_side_depth(element, side, inner_end);
        if depth_reached > LAYER_DEPTH_RATIO * max_element_depth {
            layered_vertices.insert(vertex);
            thickness = thickness.max(depth_reached);
        }
    }
    let skin_depths_per_layer = LAYER_THICKNESS_FRACTION * resolution.body_skin_depths_per_element;
    let max_depth_ratio = LAYER_DEPTH_RATIO / LAYER_THICKNESS_FRACTION;
    let depths =
        medium.compute_layer_depths(thickness, skin_depths_per_layer, resolution.decayed_skin_depths, max_depth_ratio);
    for &depth in depths.iter().rev() {
        split_elements(builder, &surface, |element, side| {
            let (_, inner_end) =
                surface.find_inward_side(element, side).filter(|(vertex, _)| layered_vertices.contains(vertex))?;
            Some(find_side_parameter(
                element,
                side,
                inner_end,
                (depth / surface.estimate_side_depth(element, side, inner_end)).min(MAX_CUT_FRACTION),
            ))
        });
    }

    for element in builder.elements.iter_mut().filter(|element| element.region == region) {
        let order_reduction = (surface.estimate_min_depth(element) / (SKIN_DEPTHS_PER_DEGREE * medium.max_skin_depth()))
            .min(2.0) as usize;
        element.order = element.order.map(|order| (order - order_reduction).max(2));
    }
}

fn iter_region_sides(builder: &MeshBuilder, region: Region) -> impl Iterator<Item = (&Element, usize)> {
    let elements = builder.elements.iter().filter(move |element| element.region == region);
    elements.flat_map(|element| (0..element.mapping.side_count()).map(move |side| (element, side)))
}

/// A body's outline, except along the axis.
struct BodySurface<'a> {
    region: Region,
    faces: Vec<&'a Edge>,
    vertices: FxHashSet<u32>,
}

impl BodySurface<'_> {
    fn classify_endpoints(&self, element: &Element, side: usize) -> [bool; 2] {
        element.side_vertices(side).map(|vertex| self.vertices.contains(&vertex))
    }

    /// For a side that leads from the surface into the body, returns its surface vertex and the parameter (0 or 1) of
    /// its inner end.
    fn find_inward_side(&self, element: &Element, side: usize) -> Option<(u32, f64)> {
        match (self.classify_endpoints(element, side), element.side_vertices(side)) {
            ([true, false], [start, _]) => Some((start, 1.0)),
            ([false, true], [_, end]) => Some((end, 0.0)),
            _ => None,
        }
    }

    /// Returns the distance from the surface of the point at `parameter` (0 to 1) on `side`.
    fn compute_depth(&self, element: &Element, side: usize, parameter: f64) -> f64 {
        let point = element.mapping.map_point(element.mapping.reference_point_on_side(side, parameter));
        self.faces.iter().map(|face| face.distance(point)).fold(f64::INFINITY, f64::min)
    }

    /// Returns the depth of `side` at parameter `end`, or twice the depth of its midpoint if that is greater.
    fn estimate_side_depth(&self, element: &Element, side: usize, end: f64) -> f64 {
        self.compute_depth(element, side, end).max(2.0 * self.compute_depth(element, side, 0.5))
    }

    /// For a side between two faces, returns the larger distance of one endpoint from the face at the other endpoint.
    /// Near a corner this exceeds the side's depth.
    fn compute_face_separation(&self, element: &Element, side: usize) -> f64 {
        let [from, to] = element.side_corners(side).map(|corner| element.mapping.corners[corner]);
        let distance_from_start_faces = |start: Point, end: Point| {
            let start_faces = self.faces.iter().filter(|face| face.distance(start) < 1e-6 * start.distance(end));
            start_faces.map(|face| face.distance(end)).reduce(f64::min).unwrap_or(0.0)
        };
        distance_from_start_faces(from, to).max(distance_from_start_faces(to, from))
    }

    /// Estimates the minimum depth of `element` from its corners and side midpoints.
    fn estimate_min_depth(&self, element: &Element) -> f64 {
        let sides = 0..element.mapping.side_count();
        if sides.clone().any(|corner| self.vertices.contains(&element.vertices[corner])) {
            return 0.0;
        }
        sides
            .flat_map(|side| [0.0, 0.5].map(|parameter| self.compute_depth(element, side, parameter)))
            .fold(f64::INFINITY, f64::min)
    }
}

/// Returns the parameter of the point at `length_fraction` of the side's length from its outer end. Uses a fixed-point
/// iteration, because the parametrisation may be graded.
fn find_side_parameter(element: &Element, side: usize, inner_end: f64, length_fraction: f64) -> f64 {
    let point_at = |parameter: f64| element.mapping.map_point(element.mapping.reference_point_on_side(side, parameter));
    let (outer_end, mut offset) = (1.0 - inner_end, length_fraction);
    let (start, length) = (point_at(outer_end), point_at(0.0).distance(point_at(1.0)));
    for _ in 0..3 {
        offset *= (length_fraction * length / point_at(outer_end + offset * (inner_end - outer_end)).distance(start))
            .powf(0.8);
    }
    outer_end + offset.min(0.7) * (inner_end - outer_end)
}

/// Splits the body's elements at the side parameters that `select_cut` returns. It is called once per edge.
fn split_elements(
    builder: &mut MeshBuilder,
    surface: &BodySurface,
    select_cut: impl Fn(&Element, usize) -> Option<f64>,
) {
    let region = surface.region;
    let mut edge_cuts: FxHashMap<[u32; 2], Option<Cut>> = FxHashMap::default();
    for index in 0..builder.elements.len() {
        let element = builder.elements[index];
        if element.region != region {
            continue;
        }
        let mut cuts = [None; 4];
        for (side, cut) in cuts[..element.mapping.side_count()].iter_mut().enumerate() {
            let [from, to] = element.side_vertices(side);
            *cut = match edge_cuts.get(&[to, from]) {
                Some(neighbour_cut) => neighbour_cut.map(Cut::reversed),
                None => select_cut(&element, side).map(|at| Cut::new(&element, side, at, builder.add_vertex())),
            };
            edge_cuts.insert([from, to], *cut);
        }
        let children =
            split_element(&element, cuts, |vertex| surface.vertices.contains(&vertex), || builder.add_vertex());
        let mut children = children.into_iter().map(|child| child.element);
        builder.elements[index] = children.next().unwrap_or(element);
        builder.elements.extend(children);
    }
}
