//! The closed curves in which a vertical plane cuts the surface.
//!
//! In the plane, a point's `r` is its signed horizontal coordinate `s = ±√(r² − b²)`. The solid stays on the left.

use std::ops::Range;

use inducta_common::geometry::Point;

use crate::facet::{Facet, Facets};
use crate::lattice::LineFamily;

/// A vertex of a curve, with the index of the facet that the curve follows from it.
#[derive(Clone, Copy, Debug)]
pub struct Vertex {
    pub position: Point,
    pub facet_index: u32,
}

#[derive(Debug, Default)]
pub struct Section {
    pub vertices: Vec<Vertex>,
    /// Each curve's range in `vertices`. The last vertex repeats the first.
    pub curves: Vec<Range<usize>>,
}

impl Section {
    pub fn cut_facets(&mut self, facets: &Facets, distance: f64) {
        self.vertices.clear();
        self.curves.clear();
        let map_to_plane = |point: Point| Point::new(((point.r - distance) * (point.r + distance)).sqrt(), point.z);
        let compute_intersection = |facet: &Facet| {
            Point::new(0.0, facet.from.lerp(facet.to, (distance - facet.from.r) / (facet.to.r - facet.from.r)).z)
        };
        for outline in &facets.outlines {
            let inner_facet_index = outline.clone().find(|&index| facets.items[index].from.r <= distance);
            let first_index = inner_facet_index.unwrap_or(outline.start);
            let mut curve_start = self.vertices.len();
            for index in (first_index..outline.end).chain(outline.start..first_index) {
                let facet = &facets.items[index];
                let make_vertex = |position| Vertex { position, facet_index: index as u32 };
                match (facet.from.r > distance, facet.to.r > distance) {
                    (false, false) => {}
                    (false, true) => self.vertices.push(make_vertex(compute_intersection(facet))),
                    (true, true) => self.vertices.push(make_vertex(map_to_plane(facet.from))),
                    (true, false) => {
                        self.vertices
                            .extend([make_vertex(map_to_plane(facet.from)), make_vertex(compute_intersection(facet))]);
                        // The curve returns along its mirror image.
                        let mirror_index = self.vertices.len() - 1;
                        self.append_mirror_image(curve_start..mirror_index);
                        self.curves.push(curve_start..self.vertices.len());
                        curve_start = self.vertices.len();
                    }
                }
            }
            if inner_facet_index.is_none() {
                // The plane passes through a ring's hole, and cuts it twice.
                let (start_vertex, mirror_index) = (self.vertices[curve_start], self.vertices.len());
                self.vertices.extend([
                    start_vertex,
                    Vertex { position: Point::new(-start_vertex.position.r, start_vertex.position.z), ..start_vertex },
                ]);
                self.append_mirror_image(curve_start..mirror_index);
                self.curves.extend([curve_start..mirror_index + 1, mirror_index + 1..self.vertices.len()]);
            }
        }
    }

    /// Extends the last curve with the mirror image of `vertex_range`, in reverse order.
    fn append_mirror_image(&mut self, vertex_range: Range<usize>) {
        for index in vertex_range.rev() {
            let Vertex { position, facet_index } = self.vertices[index];
            let last_index = self.vertices.len() - 1;
            self.vertices[last_index].facet_index = facet_index;
            self.vertices.push(Vertex { position: Point::new(-position.r, position.z), facet_index });
        }
    }
}

impl Facet {
    /// Returns the point between `from` and `to` at which `lines` are tangent to this facet's hyperbola, if any.
    #[inline]
    pub fn find_tangent_point(&self, lines: &LineFamily, from: Point, to: Point) -> Option<Point> {
        let edge_vector = self.to - self.from;
        let (dr_sin, dz_cos) = (edge_vector.r * lines.sin, edge_vector.z * lines.cos);
        let slope_excess = dz_cos * dz_cos - dr_sin * dr_sin;
        if dr_sin == 0.0 || slope_excess <= 0.0 {
            return None;
        }
        let s = dr_sin * lines.distance / slope_excess.sqrt().copysign(dz_cos);
        ((s - from.r) * (to.r - s) > 0.0).then(|| {
            let fraction = ((s * s + lines.distance * lines.distance).sqrt() - self.from.r) / edge_vector.r;
            Point::new(s, self.from.z + edge_vector.z * fraction.clamp(0.0, 1.0))
        })
    }

    /// Returns the fraction along the facet at which the line with `offset` exits the solid (`crossing_sign` = 1) or
    /// enters it (`crossing_sign` = −1).
    #[inline(always)]
    pub fn compute_intersection_fraction(&self, lines: &LineFamily, offset: f64, crossing_sign: f64) -> f64 {
        // Solves a t² + 2 h t + c = 0, choosing the formula that avoids cancellation.
        let (dr_sin, dz_cos) = ((self.to.r - self.from.r) * lines.sin, (self.to.z - self.from.z) * lines.cos);
        let (r, b, s) = (self.from.r * lines.sin, lines.distance * lines.sin, self.from.z * lines.cos - offset);
        let (a, h, c) = (dr_sin * dr_sin - dz_cos * dz_cos, r * dr_sin - s * dz_cos, (r - b) * (r + b) - s * s);
        let cross_product = dr_sin * s - r * dz_cos;
        let discriminant = cross_product * cross_product + a * b * b;
        let root = -crossing_sign * if discriminant > 0.0 { discriminant } else { 0.0 }.sqrt();
        let (numerator, denominator) = if h * crossing_sign < 0.0 { (-c, h + root) } else { (root - h, a) };
        let fraction = numerator / denominator;
        // Unlike `clamp`, this maps the NaN (0/0) of a grazing line to 0.
        let fraction = if fraction > 0.0 { fraction } else { 0.0 };
        if fraction < 1.0 { fraction } else { 1.0 }
    }
}
