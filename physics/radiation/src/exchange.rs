//! Integrates the patches' polynomials over all lines.
//!
//! The polynomials are powers of a coordinate that runs from −1 to 1 along each patch. All integrals are in m²: for
//! the constant, they are area times view factor.

use std::array::from_fn;

use faer::Mat;
use inducta_common::cancellation::Cancellation;
use inducta_common::quadrature::compute_gauss_rule;

use crate::error::RadiationError;
use crate::facet::{Facet, Facets};
use crate::lattice::{LineFamily, build_planes};
use crate::patch::Surface;
use crate::resolution::Resolution;
use crate::section::Section;
use crate::sweep::{SURROUNDINGS, Strip, Strips, Sweep};

/// Facets may intersect in a cusp. Sweeps that detect this are skipped, up to this fraction of all sweeps.
const MAX_FAILED_SWEEP_FRACTION: f64 = 0.002;

#[derive(Debug)]
pub struct Exchange {
    /// The integral of one mode at one end of a line times another mode at its other end. Symmetric, and padded beyond
    /// the DOF count by the block size `N`.
    pub exchange_matrix: Mat<f64>,
    /// For each patch and power, its integral over the lines that end on a face.
    pub face_moments: Vec<Vec<f64>>,
    /// For each patch and power, its integral over the lines that escape to the surroundings.
    pub escape_moments: Vec<Vec<f64>>,
    /// The integrals of the constant between patches, on the half lattice. The last column is for the surroundings.
    pub half_lattice_areas: Mat<f64>,
}

impl Exchange {
    pub fn new(
        surface: &Surface,
        resolution: &Resolution,
        cancellation: &Cancellation,
    ) -> Result<Self, RadiationError> {
        match resolution.mode_count {
            ..=4 => integrate_exchange::<4>(surface, resolution, cancellation),
            5..=6 => integrate_exchange::<6>(surface, resolution, cancellation),
            _ => integrate_exchange::<8>(surface, resolution, cancellation),
        }
    }
}

fn integrate_exchange<const N: usize>(
    surface: &Surface,
    resolution: &Resolution,
    cancellation: &Cancellation,
) -> Result<Exchange, RadiationError> {
    let facets = Facets::new(surface, resolution);
    let resolution = &resolution.adapt_to_facet_count(facets.items.len());
    let mut accumulator = Accumulator::<N>::new(surface);
    let (mut section, mut sweep) = (Section::default(), Sweep::default());
    let (mut sweep_count, mut failed_sweep_count) = (0.0, 0.0);
    let arch = pulp::Arch::new();
    for plane in build_planes(&facets.items, surface, resolution) {
        if cancellation.is_cancelled() {
            return Err(RadiationError::Cancelled);
        }
        section.cut_facets(&facets, plane.distance);
        for lines in plane.line_families() {
            sweep_count += 1.0;
            match sweep.compute_strips(&section, &facets.items, &lines) {
                Some(strips) => arch.dispatch(AccumulationKernel {
                    accumulator: &mut accumulator,
                    strips,
                    facets: &facets.items,
                    lines,
                }),
                None => failed_sweep_count += 1.0,
            }
        }
    }
    if failed_sweep_count > MAX_FAILED_SWEEP_FRACTION * sweep_count {
        return Err(RadiationError::IntersectingFaces);
    }
    Ok(accumulator.into_exchange())
}

/// Accumulates one sweep's strips, using the widest SIMD instruction set available at run time.
struct AccumulationKernel<'a, const N: usize> {
    accumulator: &'a mut Accumulator<N>,
    strips: &'a Strips,
    facets: &'a [Facet],
    lines: LineFamily,
}

impl<const N: usize> pulp::WithSimd for AccumulationKernel<'_, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        self.accumulator.add_strips(self.strips, self.facets, &self.lines);
        if self.lines.is_in_half_lattice {
            self.accumulator.add_half_lattice_areas(self.strips, self.facets, &self.lines);
        }
    }
}

/// A patch's integrals of the powers 0 to 2N − 1, each as N partial sums, one per Gauss point of a strip.
type Moments<const N: usize> = [[[f64; N]; N]; 2];

/// Accumulates the integrals for polynomials of at most N modes, with N Gauss points across each strip.
struct Accumulator<const N: usize> {
    gauss_points: [f64; N],
    gauss_weights: [f64; N],
    /// For each patch, its first DOF and a mask: 1 for each mode that it has, otherwise 0. The mask lets every strip
    /// add a fixed-size block.
    patch_dofs: Vec<(usize, [f64; N])>,
    /// A scratch buffer for the patch coordinates at both ends of one sweep's strips.
    coordinates: Vec<[f64; N]>,
    exchange_matrix: Mat<f64>,
    face_moments: Vec<Moments<N>>,
    escape_moments: Vec<Moments<N>>,
    half_lattice_areas: Mat<f64>,
}

impl<const N: usize> Accumulator<N> {
    fn new(surface: &Surface) -> Self {
        let rule: Vec<_> = compute_gauss_rule(N).collect();
        let dof_ranges = surface.patches.iter().map(|patch| &patch.dofs);
        let moments = vec![[[[0.0; N]; N]; 2]; surface.patches.len()];
        Self {
            gauss_points: from_fn(|index| rule[index].0),
            gauss_weights: from_fn(|index| rule[index].1),
            patch_dofs: dof_ranges.map(|range| (range.start, from_fn(|mode| f64::from(mode < range.len())))).collect(),
            coordinates: Vec::new(),
            exchange_matrix: Mat::zeros(surface.dof_count() + N, surface.dof_count() + N),
            face_moments: moments.clone(),
            escape_moments: moments,
            half_lattice_areas: Mat::zeros(surface.patches.len(), surface.patches.len() + 1),
        }
    }

    #[inline(always)]
    fn add_strips(&mut self, strips: &Strips, facets: &[Facet], lines: &LineFamily) {
        // Square roots have a high latency. Computing them in a separate pass lets the processor pipeline them.
        let [internal, escaping] = [&strips.internal, &strips.escaping];
        self.coordinates.resize(self.coordinates.len().max(2 * internal.len() + escaping.len()), [0.0; N]);
        let mut coordinates = std::mem::take(&mut self.coordinates);
        let (escaping_coordinates, internal_coordinates) = coordinates.split_at_mut(escaping.len());
        let internal_coordinates = internal_coordinates.as_chunks_mut::<2>().0;
        for (strip, [x, y]) in internal.iter().zip(internal_coordinates.iter_mut()) {
            *x = self.compute_coordinates(&facets[strip.source_facet as usize], 1.0, strip, lines);
            *y = self.compute_coordinates(&facets[strip.target_facet as usize], -1.0, strip, lines);
        }
        for (strip, x) in escaping.iter().zip(escaping_coordinates.iter_mut()) {
            let crossing_sign = if strip.target_facet == SURROUNDINGS { 1.0 } else { -1.0 };
            *x = self.compute_coordinates(
                &facets[strip.source_facet.min(strip.target_facet) as usize],
                crossing_sign,
                strip,
                lines,
            );
        }

        for (strip, &[x, y]) in internal.iter().zip(internal_coordinates.iter()) {
            let (source_patch, target_patch) =
                (facets[strip.source_facet as usize].patch_index, facets[strip.target_facet as usize].patch_index);
            let weights = self.compute_weights(strip, lines);
            add_moments(&mut self.face_moments[source_patch], x, weights);
            add_moments(&mut self.face_moments[target_patch], y, weights);
            self.add_products(source_patch, x, target_patch, y, weights);
        }
        for (strip, &x) in escaping.iter().zip(escaping_coordinates.iter()) {
            let weights = self.compute_weights(strip, lines);
            add_moments(
                &mut self.escape_moments[facets[strip.source_facet.min(strip.target_facet) as usize].patch_index],
                x,
                weights,
            );
        }
        self.coordinates = coordinates;
    }

    fn add_half_lattice_areas(&mut self, strips: &Strips, facets: &[Facet], lines: &LineFamily) {
        let areas = &mut self.half_lattice_areas;
        let get_patch = |facet: u32| facets[facet as usize].patch_index;
        let compute_area = |strip: &Strip| 2.0 * (strip.end_offset - strip.start_offset) * lines.weight;
        for strip in &strips.internal {
            let (source_patch, target_patch) = (get_patch(strip.source_facet), get_patch(strip.target_facet));
            areas[(source_patch, target_patch)] += compute_area(strip);
            areas[(target_patch, source_patch)] += compute_area(strip);
        }
        let surroundings = areas.nrows();
        for strip in &strips.escaping {
            areas[(get_patch(strip.source_facet.min(strip.target_facet)), surroundings)] += compute_area(strip);
        }
    }

    /// Returns the patch coordinate on `facet` at each Gauss point of `strip`.
    #[inline(always)]
    fn compute_coordinates(&self, facet: &Facet, crossing_sign: f64, strip: &Strip, lines: &LineFamily) -> [f64; N] {
        if facet.coordinate_span == 0.0 {
            return [facet.start_coordinate; N];
        }
        let mut coordinates = self.gauss_points;
        for coordinate in &mut coordinates {
            *coordinate = facet.start_coordinate
                + facet.coordinate_span
                    * facet.compute_intersection_fraction(
                        lines,
                        strip.start_offset + (strip.end_offset - strip.start_offset) * *coordinate,
                        crossing_sign,
                    );
        }
        coordinates
    }

    #[inline(always)]
    fn compute_weights(&self, strip: &Strip, lines: &LineFamily) -> [f64; N] {
        let mut weights = self.gauss_weights;
        for weight in &mut weights {
            *weight *= (strip.end_offset - strip.start_offset) * lines.weight;
        }
        weights
    }

    #[inline(always)]
    fn add_products(&mut self, row_patch: usize, x: [f64; N], column_patch: usize, y: [f64; N], mut weights: [f64; N]) {
        let ((row, row_mask), (column, column_mask)) = (self.patch_dofs[row_patch], self.patch_dofs[column_patch]);
        let mut powers = [row_mask; N];
        for (powers, x) in powers.iter_mut().zip(x) {
            let mut power = 1.0;
            for entry in powers {
                *entry *= power;
                power *= x;
            }
        }
        for mode in (0..N).take_while(|&mode| column_mask[mode] != 0.0) {
            let mut sums = [0.0; N];
            for point in 0..N {
                for (sum, power) in sums.iter_mut().zip(powers[point]) {
                    *sum += weights[point] * power;
                }
                weights[point] *= y[point];
            }
            for (entry, sum) in self.exchange_matrix.col_as_slice_mut(column + mode)[row..row + N].iter_mut().zip(sums)
            {
                *entry += sum;
            }
        }
    }

    fn into_exchange(self) -> Exchange {
        let mut exchange_matrix = self.exchange_matrix;
        for column in 0..exchange_matrix.ncols() {
            for row in 0..=column {
                let symmetric_sum = exchange_matrix[(row, column)] + exchange_matrix[(column, row)];
                (exchange_matrix[(row, column)], exchange_matrix[(column, row)]) = (symmetric_sum, symmetric_sum);
            }
        }
        let sum_over_points = |moments: &Moments<N>| {
            moments.as_flattened().iter().map(|gauss_points| gauss_points.iter().sum()).collect()
        };
        Exchange {
            exchange_matrix,
            face_moments: self.face_moments.iter().map(sum_over_points).collect(),
            escape_moments: self.escape_moments.iter().map(sum_over_points).collect(),
            half_lattice_areas: self.half_lattice_areas,
        }
    }
}

#[inline(always)]
fn add_moments<const N: usize>(moments: &mut Moments<N>, x: [f64; N], mut weights: [f64; N]) {
    for moment in moments.as_flattened_mut() {
        for point in 0..N {
            moment[point] += weights[point];
            weights[point] *= x[point];
        }
    }
}
