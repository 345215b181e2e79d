//! Shape functions tabulated at the points of a quadrature rule.

use std::cell::RefCell;
use std::sync::Arc;

use inducta_sparse::buffer::AlignedBuffer;
use inducta_sparse::dense::{combine_columns, pad_to_lanes};
use rustc_hash::FxHashMap;

use super::basis::{Basis, Dual};
use super::quadrature::QuadratureRule;

pub struct ReferenceElement {
    pub basis: Basis,
    pub rule: QuadratureRule,
    pub points: Vec<[f64; 2]>,
    pub weights: Vec<f64>,
    pub mode_count: usize,
    degrees: Vec<[usize; 2]>,
    /// The shape function values: one padded column over the modes for each quadrature point.
    pub values: AlignedBuffer,
    /// In the layout of `values`: the derivatives along u at all points, then those along v.
    pub gradients: AlignedBuffer,
    /// For each mode three padded columns over the points: value, derivative along u, along v.
    tables_by_mode: AlignedBuffer,
}

impl ReferenceElement {
    /// Returns the tables for `basis` and `rule` from a thread-local cache, and computes them on first use. They
    /// depend on no device, and each thread has its own so that lookups need no lock.
    pub fn get_cached(basis: Basis, rule: QuadratureRule) -> Arc<Self> {
        type Cache = FxHashMap<(Basis, QuadratureRule), Arc<ReferenceElement>>;
        thread_local!(static CACHE: RefCell<Cache> = RefCell::default());
        CACHE.with_borrow_mut(|cache| {
            cache.entry((basis, rule)).or_insert_with(|| Arc::new(Self::new(basis, rule))).clone()
        })
    }

    fn new(basis: Basis, rule: QuadratureRule) -> Self {
        let (points, weights): (Vec<_>, Vec<_>) = rule.compute_points(basis.cell).into_iter().unzip();
        let degrees = basis.compute_mode_degrees();
        let mode_count = degrees.len();
        let (point_count, mode_stride, point_stride) =
            (points.len(), pad_to_lanes(mode_count), pad_to_lanes(points.len()));
        let (mut values, mut gradients) =
            (AlignedBuffer::zeros(point_count * mode_stride), AlignedBuffer::zeros(2 * point_count * mode_stride));
        let mut tables_by_mode = AlignedBuffer::zeros(3 * mode_count * point_stride);
        for (point, &reference_point) in points.iter().enumerate() {
            let ((u, v), mut mode) = (Dual::from_coordinates(reference_point), 0);
            basis.evaluate_modes(u, v, |Dual { value, du, dv }| {
                values[point * mode_stride + mode] = value;
                gradients[point * mode_stride + mode] = du;
                gradients[(point_count + point) * mode_stride + mode] = dv;
                for (column, entry) in [value, du, dv].into_iter().enumerate() {
                    tables_by_mode[(3 * mode + column) * point_stride + point] = entry;
                }
                mode += 1;
            });
        }
        Self { basis, rule, points, weights, mode_count, degrees, values, gradients, tables_by_mode }
    }

    pub fn mode_stride(&self) -> usize {
        pad_to_lanes(self.mode_count)
    }

    pub fn point_stride(&self) -> usize {
        pad_to_lanes(self.points.len())
    }

    /// The indices of the modes that form the basis of the lower `order`, in that basis's sequence.
    pub fn iter_embedded_modes(&self, [p, q]: [usize; 2]) -> impl Iterator<Item = usize> {
        (0..self.mode_count).filter(move |&mode| self.degrees[mode][0] <= p && self.degrees[mode][1] <= q)
    }

    /// Fills one padded column with a field's values at the points, or three with its derivatives as well.
    pub fn evaluate_field(&self, coefficients: &[f64], columns: &mut [f64]) {
        combine_columns(&self.tables_by_mode, 3 * self.point_stride(), coefficients, columns);
    }

    /// Writes to `result`, for each mode, the sum of its values at the quadrature points times `point_weights`.
    pub fn project_onto_modes(&self, point_weights: &[f64], result: &mut [f64]) {
        combine_columns(&self.values, self.mode_stride(), &point_weights[..self.points.len()], result);
    }

    /// Like [`Self::project_onto_modes`] for the derivatives: `point_weights` has the weights for u at all points,
    /// then those for v.
    pub fn project_gradient(&self, point_weights: &[f64], result: &mut [f64]) {
        combine_columns(&self.gradients, self.mode_stride(), &point_weights[..2 * self.points.len()], result);
    }
}
