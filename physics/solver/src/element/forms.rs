//! The stiffness and mass bilinear forms, used by both fields. The weights include the material coefficient, the
//! quadrature measure and the power of r.

use std::array::from_fn;

use inducta_sparse::buffer::AlignedBuffer;
use inducta_sparse::dense::{LANES, compute_negated_product, run_vectorised};
use inducta_sparse::gmres::dot;

use super::mapping::{GeometricFactors, split_three_columns};
use super::reference::ReferenceElement;

/// Scratch memory for the element matrices, so that a loop over elements does not allocate.
#[derive(Default)]
pub struct BilinearForms {
    weighted: AlignedBuffer,
    /// The entries uu, uv and vv of the weighted metric tensor, at each quadrature point.
    metric: AlignedBuffer,
    vectors: [AlignedBuffer; 2],
}

impl BilinearForms {
    /// Writes the element stiffness matrix `Σ (w_r ∂N/∂r ∂N/∂r + w_z ∂N/∂z ∂N/∂z)`, summed over the quadrature points,
    /// to `matrix` as a lower triangle in padded columns.
    pub fn compute_stiffness_matrix(
        &mut self,
        reference: &ReferenceElement,
        geometry: &GeometricFactors,
        weights: [&[f64]; 2],
        matrix: &mut AlignedBuffer,
    ) {
        let (point_count, stride) = (reference.points.len(), reference.mode_stride());
        let weighted = self.weighted.get_scratch(2 * point_count * stride);
        let metric = self.metric.get_scratch(3 * point_count);
        run_vectorised(
            #[inline(always)]
            || {
                let (uu, rest) = metric[..3 * point_count].split_at_mut(point_count);
                let (uv, vv) = rest.split_at_mut(point_count);
                let [u_r, v_r, u_z, v_z] = geometry.inverse_jacobian().map(|column| &column[..point_count]);
                let (w_r, w_z, vv) = (&weights[0][..point_count], &weights[1][..point_count], &mut vv[..point_count]);
                for i in 0..point_count {
                    let (r, z) = (-w_r[i], -w_z[i]);
                    uu[i] = r * u_r[i] * u_r[i] + z * u_z[i] * u_z[i];
                    uv[i] = r * u_r[i] * v_r[i] + z * u_z[i] * v_z[i];
                    vv[i] = r * v_r[i] * v_r[i] + z * v_z[i] * v_z[i];
                }
                let (height, vector_count) = (stride / LANES, point_count * stride / LANES);
                let (weighted_u, weighted_v) = weighted.as_chunks_mut::<LANES>().0.split_at_mut(vector_count);
                let (du, dv) = reference.gradients.as_chunks::<LANES>().0.split_at(vector_count);
                let mut vectors = weighted_u.iter_mut().zip(weighted_v).zip(du.iter().zip(dv));
                for i in 0..point_count {
                    let (uu, uv, vv) = (uu[i], uv[i], vv[i]);
                    for _ in 0..height {
                        let Some(((weighted_u, weighted_v), (&du, &dv))) = vectors.next() else { return };
                        *weighted_u = from_fn(|lane| uu * du[lane] + uv * dv[lane]);
                        *weighted_v = from_fn(|lane| uv * du[lane] + vv * dv[lane]);
                    }
                }
            },
        );
        let matrix = matrix.get_scratch(stride * stride);
        compute_negated_product(matrix, weighted, &reference.gradients, reference.mode_count);
    }

    /// Writes the element mass matrix `Σ w N N` to `matrix`, in the same layout as the stiffness matrix.
    pub fn compute_mass_matrix(&mut self, reference: &ReferenceElement, weights: &[f64], matrix: &mut AlignedBuffer) {
        let stride = reference.mode_stride();
        let weighted = self.weighted.get_scratch(reference.points.len() * stride);
        run_vectorised(
            #[inline(always)]
            || {
                let columns = weighted.chunks_exact_mut(stride).zip(reference.values.chunks_exact(stride));
                for ((target, values), weight) in columns.zip(weights) {
                    for (target, &values) in
                        target.as_chunks_mut::<LANES>().0.iter_mut().zip(values.as_chunks::<LANES>().0)
                    {
                        *target = values.map(|value| -weight * value);
                    }
                }
            },
        );
        compute_negated_product(matrix.get_scratch(stride * stride), weighted, &reference.values, reference.mode_count);
    }

    /// Matrix-free product: writes the stiffness matrix times `field` to `result`.
    /// `field` has the three columns that [`ReferenceElement::evaluate_field`] writes.
    pub fn apply_stiffness(
        &mut self,
        reference: &ReferenceElement,
        geometry: &GeometricFactors,
        weights: [&[f64]; 2],
        field: &mut [f64],
        result: &mut [f64],
    ) {
        let point_count = reference.points.len();
        let (fluxes, [_, du, dv]) =
            (self.weighted.get_scratch(2 * point_count), split_three_columns(field, point_count));
        run_vectorised(
            #[inline(always)]
            || {
                let (flux_u, flux_v) = fluxes[..2 * point_count].split_at_mut(point_count);
                let [u_r, v_r, u_z, v_z] = geometry.inverse_jacobian().map(|column| &column[..point_count]);
                let (w_r, w_z, flux_v) =
                    (&weights[0][..point_count], &weights[1][..point_count], &mut flux_v[..point_count]);
                for i in 0..point_count {
                    let r = w_r[i] * (du[i] * u_r[i] + dv[i] * v_r[i]);
                    let z = w_z[i] * (du[i] * u_z[i] + dv[i] * v_z[i]);
                    (flux_u[i], flux_v[i]) = (r * u_r[i] + z * u_z[i], r * v_r[i] + z * v_z[i]);
                }
            },
        );
        reference.project_gradient(fluxes, result);
    }

    /// Returns `xᵀ K x`, for the stiffness matrix K and the element's `coefficients` x.
    pub fn compute_energy(
        &mut self,
        reference: &ReferenceElement,
        geometry: &GeometricFactors,
        weights: [&[f64]; 2],
        coefficients: &[f64],
    ) -> f64 {
        let [mut field, mut product] = std::mem::take(&mut self.vectors);
        let (columns, result) =
            (field.get_scratch(3 * reference.point_stride()), product.get_scratch(reference.mode_count));
        reference.evaluate_field(coefficients, columns);
        self.apply_stiffness(reference, geometry, weights, columns, result);
        // Rounding can make the energy of a constant negative.
        let energy = dot(coefficients, &result[..coefficients.len()]).max(0.0);
        self.vectors = [field, product];
        energy
    }
}
