//! Principal component analysis of profiles, and column standardisation.

use faer::{Mat, MatRef};
use inducta_optimise::Scale;
use ndarray::{Array1, Array2, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::network::Layer;

/// Heat conduction smooths a profile so much that it has far fewer degrees of freedom than this.
const MAX_COMPONENTS: usize = 32;
/// Extra subspace dimensions, so that the last of the requested components also converge.
const OVERSAMPLING: usize = 8;
/// Temperature variation below this is not resolved by the solver.
const MIN_STANDARD_DEVIATION_K: f64 = 1e-6;

pub(crate) struct PrincipalComponents {
    pub mean: Array1<f64>,
    /// One row per component, in descending order of variance, each with a mean square of one.
    pub basis: Array2<f64>,
    /// The standard deviation of each component, as a root mean square along the profile, K.
    pub standard_deviations: Array1<f64>,
}

impl PrincipalComponents {
    /// Computes the components whose standard deviation is at least `min_ratio` times the first's. Uses randomised
    /// subspace iteration, whose cost is linear in the size of `profiles`.
    pub fn fit(profiles: &Array2<f64>, min_ratio: f64) -> Self {
        let (row_count, point_count) = profiles.dim();
        let mean = profiles.sum_axis(Axis(0)) / row_count as f64;
        let centred =
            Mat::from_fn(point_count, row_count, |point_index, row| profiles[(row, point_index)] - mean[point_index]);
        let orthonormalise = |columns: Mat<f64>| columns.qr().compute_thin_Q();

        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let mut subspace =
            Mat::from_fn(row_count, (MAX_COMPONENTS + OVERSAMPLING).min(row_count).min(point_count), |_, _| {
                rng.random_range(-1.0..1.0)
            });
        for _ in 0..2 {
            subspace = orthonormalise(centred.transpose() * orthonormalise(&centred * subspace));
        }
        let svd = (&centred * subspace).thin_svd().expect("the SVD of finite numbers converges");

        let to_standard_deviation = |singular_value: &f64| {
            (singular_value / ((row_count * point_count) as f64).sqrt()).max(MIN_STANDARD_DEVIATION_K)
        };
        let standard_deviations: Vec<f64> =
            svd.S().column_vector().iter().map(to_standard_deviation).take(MAX_COMPONENTS).collect();
        let component_count = standard_deviations
            .partition_point(|&standard_deviation| {
                standard_deviation > MIN_STANDARD_DEVIATION_K
                    && standard_deviation >= min_ratio * standard_deviations[0]
            })
            .max(1);
        let singular_vectors: MatRef<f64> = svd.U();
        let basis = Array2::from_shape_fn((component_count, point_count), |(component_index, point_index)| {
            singular_vectors[(point_index, component_index)]
        });
        Self {
            mean,
            basis: basis * (point_count as f64).sqrt(),
            standard_deviations: standard_deviations[..component_count].to_vec().into(),
        }
    }

    /// Returns the layer that maps a profile to its component coefficients, multiplied by `scales`.
    pub fn build_projection(&self, scales: &Array1<f64>) -> Layer {
        let weight = &self.basis.t() * &(scales / self.mean.len() as f64);
        Layer { bias: -self.mean.dot(&weight), weight }
    }
}

/// The mean and the standard deviation of each column.
pub(crate) struct Scaler {
    pub mean: Array1<f64>,
    pub standard_deviation: Array1<f64>,
}

impl Scaler {
    pub fn fit(table: &Array2<f64>) -> Self {
        let standard_deviation = table
            .std_axis(Axis(0), 0.0)
            .mapv(|standard_deviation| if standard_deviation.is_normal() { standard_deviation } else { 1.0 });
        Self { mean: table.sum_axis(Axis(0)) / table.nrows() as f64, standard_deviation }
    }

    pub fn build_transform(&self) -> Layer {
        Layer::from_scale_and_shift(&self.standard_deviation.recip(), -&self.mean / &self.standard_deviation)
    }

    pub fn build_inverse_transform(&self) -> Layer {
        Layer::from_scale_and_shift(&self.standard_deviation, self.mean.clone())
    }
}

/// Returns `table` with each of `scales` applied to its column.
pub(crate) fn apply_scales(mut table: Array2<f64>, scales: &[Scale]) -> Array2<f64> {
    for ((_, column), value) in table.indexed_iter_mut() {
        *value = scales[column].apply(*value);
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reconstructs_rank_three_profiles_from_three_components() {
        let profiles = Array2::from_shape_fn((200, 60), |(row, point_index)| {
            let term = |order: i32| (row as f64 * 1.7f64.powi(order)).sin() * (point_index as f64 / 60.0).powi(order);
            900.0 + 100.0 * (0..3).map(term).sum::<f64>()
        });
        let components = PrincipalComponents::fit(&profiles, 1e-6);
        assert_eq!(components.standard_deviations.len(), 3);
        let coefficients = components.build_projection(&Array1::ones(3)).apply_to_rows(&profiles);
        assert!((Scaler::fit(&coefficients).standard_deviation - &components.standard_deviations).abs().sum() < 1e-9);
        let reconstructed = coefficients.dot(&components.basis) + &components.mean;
        assert!((reconstructed - profiles).abs().sum() < 1e-6);
    }
}
