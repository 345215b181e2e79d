//! The quadrature over the planes' distances from the axis, and over the elevations of the lines in them.
//!
//! Each plane has a few evenly spaced elevations, shifted by the golden ratio from one plane to the next. Together they
//! form a lattice rule, which integrates the kinks at shadow edges far more accurately than a tensor-product rule.

use std::f64::consts::FRAC_PI_2;

use inducta_common::geometry::Point;

use crate::facet::Facet;
use crate::patch::{Patch, Surface};
use crate::resolution::Resolution;

const GOLDEN_RATIO_CONJUGATE: f64 = 0.618_033_988_749_894_9;
/// The relative reduction in the spacing of the elevations at the horizontal and the vertical.
const CLUSTERING_STRENGTH: f64 = 0.3;
/// A rod up to this many times thinner than the widest heated part needs no extra elevations. For a thinner rod the
/// elevation count grows in proportion, up to `MAX_ELEVATION_FACTOR`, since its shadow edges are as sharp as those of a
/// point source.
const THIN_ROD_RATIO: f64 = 12.0;
/// A part's share of the planes is about the square root of its relative radius. Its elevations make up for that.
const SMALL_PART_FACTOR: f64 = 1.03;
const MAX_ELEVATION_FACTOR: f64 = 64.0;

/// A vertical plane: the quadrature point for a band of distances from the axis.
#[derive(Clone, Copy, Debug)]
pub struct Plane {
    pub distance: f64,
    band_width: f64,
    /// From 0 to 2, in steps between elevations. Its integer part selects the plane's elevations in the half lattice.
    lattice_shift: f64,
    elevation_count: usize,
}

/// The parallel lines of one elevation in one plane.
#[derive(Clone, Copy, Debug)]
pub struct LineFamily {
    pub distance: f64,
    pub sin: f64,
    pub cos: f64,
    /// Area times view factor, per unit of offset: `4 cos θ dθ db`, m.
    pub weight: f64,
    /// Whether it is in the half lattice: the lattice rule of every other elevation.
    pub is_in_half_lattice: bool,
}

impl LineFamily {
    /// Returns the offset of the line through `point`, whose `r` is the signed horizontal coordinate in the plane.
    #[inline]
    pub fn compute_offset(&self, point: Point) -> f64 {
        point.z * self.cos - point.r * self.sin
    }
}

/// Builds the planes. Their spacing shrinks towards the axis, to resolve narrow parts, and towards the outermost heated
/// face, where the integrand has a square-root singularity. Beyond that it grows exponentially.
pub fn build_planes(facets: &[Facet], surface: &Surface, resolution: &Resolution) -> Vec<Plane> {
    let heated_radius = surface.heated_bounds.max.r;
    let radii = facets.iter().map(|facet| facet.from.r.max(facet.to.r));
    let (min_radius, max_radius) = radii.fold((f64::INFINITY, 0.0_f64), |(min, max), r| (min.min(r), max.max(r)));
    let band_edge = |band_index: usize| match band_index as f64 / resolution.plane_count as f64 {
        u if u <= 1.0 => heated_radius * u * u * (2.8 - 1.8 * u),
        u => heated_radius * (4.0 * (u - 1.0)).exp(),
    };

    let mut breakpoints = find_wall_radii(facets, resolution.plane_count / 4);
    // Geometrically spaced breakpoints near the axis ensure that some planes intersect even the narrowest face.
    breakpoints.extend(
        std::iter::successors(Some(min_radius / 4.0), |r| Some(r * 2.0)).take(64).take_while(|&r| r < band_edge(2)),
    );
    breakpoints.push(max_radius);
    breakpoints.sort_by(f64::total_cmp);
    let mut breakpoints = breakpoints.into_iter().peekable();

    // Few planes cut a thin heated rod, so they get more elevations.
    let is_rod = |patch: &&Patch| !patch.cooled && patch.edge.to.z - patch.edge.from.z > patch.edge.length() / 2.0;
    let mut rod_radii: Vec<f64> =
        surface.patches.iter().filter(is_rod).map(|patch| patch.edge.bounds().max.r).collect();
    rod_radii.sort_by(f64::total_cmp);

    // A separate part may be heated by radiation alone, so that its temperature depends on the few planes that cut it.
    let heated_parts =
        surface.outlines.iter().map(|outline| surface.patches[outline.clone()].iter().filter(|patch| !patch.cooled));
    let mut part_radii: Vec<f64> =
        heated_parts.filter_map(|patches| patches.map(|patch| patch.edge.bounds().max.r).reduce(f64::max)).collect();
    part_radii.sort_by(f64::total_cmp);

    let (mut planes, mut inner_radius, mut band_index) = (Vec::new(), 0.0, 1);
    while let Some(&breakpoint) = breakpoints.peek() {
        let outer_radius = breakpoint.min(band_edge(band_index));
        if outer_radius - inner_radius > 1e-9 * outer_radius {
            let (distance, lattice_shift) =
                ((inner_radius + outer_radius) / 2.0, band_index as f64 * GOLDEN_RATIO_CONJUGATE % 2.0);
            let [rod_ratio, part_ratio] = [&rod_radii, &part_radii].map(|radii| {
                radii
                    .get(radii.partition_point(|&radius| radius <= distance))
                    .map_or(0.0, |radius| heated_radius / radius)
            });
            let elevation_factor = (rod_ratio / THIN_ROD_RATIO).max(SMALL_PART_FACTOR * part_ratio.sqrt()).round();
            let elevation_count =
                resolution.elevation_count * elevation_factor.clamp(1.0, MAX_ELEVATION_FACTOR) as usize;
            planes.push(Plane { distance, band_width: outer_radius - inner_radius, lattice_shift, elevation_count });
            inner_radius = outer_radius;
        }
        if breakpoint <= outer_radius {
            breakpoints.next();
        } else {
            band_index += 1;
        }
    }
    planes
}

/// Returns the radii of the `max_count` tallest walls. The integrand is discontinuous there, so bands must end there.
fn find_wall_radii(facets: &[Facet], max_count: usize) -> Vec<f64> {
    let endpoints = facets.iter().flat_map(|facet| {
        let edge_vector = facet.to - facet.from;
        let height = edge_vector.z.abs().powi(3) / edge_vector.dot(edge_vector);
        [facet.from.r, facet.to.r].map(|r| (r, height))
    });
    let mut walls: Vec<(f64, f64)> = endpoints.filter(|&(r, height)| r > 0.0 && height > 0.0).collect();
    walls.sort_by(|a, b| a.0.total_cmp(&b.0));
    walls.dedup_by(|(r, height), (kept_radius, total_height)| {
        let is_same_radius = *r - *kept_radius < 1e-9 * *r;
        *total_height += if is_same_radius { *height } else { 0.0 };
        is_same_radius
    });
    walls.sort_by(|a, b| b.1.total_cmp(&a.1));
    walls.into_iter().take(max_count).map(|(r, _)| r).collect()
}

impl Plane {
    /// Yields ascending lines only: the section is mirror-symmetric, and each line accounts for both directions.
    pub fn line_families(self) -> impl Iterator<Item = LineFamily> {
        let elevation_count = self.elevation_count as f64;
        (0..self.elevation_count).map(move |index| {
            // Uniform steps over 180°, reflected at the vertical.
            let uniform_angle =
                FRAC_PI_2 * (1.0 - (2.0 * (index as f64 + self.lattice_shift.fract()) / elevation_count - 1.0).abs());
            // Cluster the angles towards the horizontal and the vertical, the directions of gaps and tubes.
            let (warp_sin, warp_cos) = (4.0 * uniform_angle).sin_cos();
            let (sin, cos) = (uniform_angle - CLUSTERING_STRENGTH * warp_sin / 4.0).sin_cos();
            let angle_step = FRAC_PI_2 / elevation_count * (1.0 - CLUSTERING_STRENGTH * warp_cos);
            let (weight, is_in_half_lattice) =
                (4.0 * cos * angle_step * self.band_width, index % 2 == self.lattice_shift as usize);
            LineFamily { distance: self.distance, sin, cos, weight, is_in_half_lattice }
        })
    }
}
