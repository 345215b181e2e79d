//! A linear approximation of the boundary of a search space's valid region. Needs no evaluation.
//!
//! If the ranges include invalid points, the optimum often lies on the boundary. A search that only shortened invalid
//! steps would stall there; with a cutting plane as a constraint, it moves along the boundary.

use crate::space::SearchSpace;
use crate::vector::{chebyshev_distance, dot};

/// The distance that a step keeps from the boundary, in normalised coordinates.
const BOUNDARY_MARGIN: f64 = 1e-3;

/// The half-space `normal` · x ≤ `offset`, for a normalised point x.
pub(super) struct CuttingPlane {
    pub normal: Vec<f64>,
    offset: f64,
}

impl CuttingPlane {
    pub fn from_segment(space: &SearchSpace, valid_point: &[f64], invalid_point: &[f64]) -> Option<Self> {
        let interpolate = |fraction: f64| -> Vec<f64> {
            valid_point.iter().zip(invalid_point).map(|(a, b)| a + fraction * (b - a)).collect()
        };
        let boundary_point = interpolate(bisect(0.0, 1.0, 6, |fraction| space.is_valid(&interpolate(fraction))));
        let probe_distance = chebyshev_distance(valid_point, invalid_point) / 2.0;
        // Fit the plane through the boundary's intercepts on the coordinate axes through `boundary_point`.
        let coefficients: Vec<f64> = (0..boundary_point.len())
            .map(|axis| find_intercept(space, &boundary_point, axis, probe_distance).map_or(0.0, f64::recip))
            .collect();
        let l1_norm: f64 = coefficients.iter().map(|coefficient| coefficient.abs()).sum();
        let normal: Vec<f64> = coefficients.iter().map(|coefficient| coefficient / l1_norm).collect();
        (l1_norm > 0.0)
            .then(|| Self { offset: dot(&normal, &boundary_point) + 1.0 / l1_norm - BOUNDARY_MARGIN, normal })
    }

    /// Negative on the valid side.
    pub fn compute_violation(&self, normalised_point: &[f64]) -> f64 {
        dot(&self.normal, normalised_point) - self.offset
    }
}

/// Returns the signed distance along `axis` from `origin` to the boundary, if it is within `probe_distance`.
///
/// Probes are clamped to the ranges, so an intercept beyond a variable's bound is missed. The plane is then parallel to
/// that axis, and the search can stall where the boundary meets the bound.
fn find_intercept(space: &SearchSpace, origin: &[f64], axis: usize, probe_distance: f64) -> Option<f64> {
    let is_valid_step = |step: f64| {
        let mut normalised_point = origin.to_vec();
        normalised_point[axis] += step;
        space.is_valid(&normalised_point)
    };
    let invalid_step = [probe_distance, -probe_distance].into_iter().find(|&step| !is_valid_step(step))?;
    // Bisect the logarithm, because the normal depends on the intercepts' relative errors.
    let exponent = bisect(-12.0, 0.0, 11, |exponent| is_valid_step(invalid_step * exponent.exp()));
    Some(invalid_step * exponent.exp())
}

/// Returns the largest argument found for which `predicate` is true. It must be true at `low` and false at `high`.
fn bisect(mut low: f64, mut high: f64, iteration_count: usize, predicate: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..iteration_count {
        let midpoint = low.midpoint(high);
        *(if predicate(midpoint) { &mut low } else { &mut high }) = midpoint;
    }
    low
}
