//! The Levenberg-Marquardt step by preconditioned conjugate gradients in single precision, for many residuals.
//!
//! The preconditioner (K-FAC) approximates each layer's block of JᵀJ by the Kronecker product of the covariances of its
//! inputs and of its output derivatives (Martens and Grosse, 2015).

use faer::{Accum, Mat, Side};
use ndarray::Array1;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::damped_system::DampedSystem;
use super::pass::{LayerLayout, NetworkPass, as_matrix, multiply};

/// The number of linearisations between updates of the preconditioner.
const PRECONDITIONER_UPDATE_INTERVAL: usize = 4;
/// The ratio of the preconditioner's damping to the system's. Without the extra damping, the preconditioner amplifies
/// directions in which few rows vary, and the network overfits those rows.
const PRECONDITIONER_DAMPING_FACTOR: f32 = 100.0;
/// The maximum number of batches used to estimate the covariances.
const MAX_SAMPLED_BATCHES: usize = 4;

pub(super) struct ConjugateGradientSolver {
    /// Conjugate-gradient iterations for each step.
    max_iterations: usize,
    linearisation_count: usize,
    blocks: Vec<KroneckerFactors>,
    /// Used to warm-start the next solve.
    previous_step: Option<Array1<f32>>,
}

/// The eigenvectors and eigenvalues of a block's two factors.
struct KroneckerFactors {
    inputs: (Mat<f32>, Vec<f32>),
    outputs: (Mat<f32>, Vec<f32>),
}

impl ConjugateGradientSolver {
    pub fn new(max_iterations: usize) -> Self {
        Self { max_iterations, linearisation_count: 0, blocks: Vec::new(), previous_step: None }
    }

    fn precondition(&self, layouts: &[LayerLayout], damping: f32, gradient: &Array1<f32>) -> Array1<f32> {
        let mut result = gradient.clone();
        for (
            layout,
            KroneckerFactors {
                inputs: (input_eigenvectors, input_eigenvalues),
                outputs: (output_eigenvectors, output_eigenvalues),
            },
        ) in layouts.iter().zip(&self.blocks)
        {
            let mut rotated = input_eigenvectors.transpose() * layout.matrix(gradient) * output_eigenvectors;
            for (column, &output_eigenvalue) in output_eigenvalues.iter().enumerate() {
                let entries = rotated.col_as_slice_mut(column).iter_mut().zip(input_eigenvalues);
                entries.for_each(|(entry, input_eigenvalue)| *entry /= input_eigenvalue * output_eigenvalue + damping);
            }
            multiply(
                layout.matrix_mut(&mut result),
                Accum::Replace,
                (input_eigenvectors * rotated).as_ref(),
                output_eigenvectors.transpose(),
            );
        }
        result
    }
}

impl DampedSystem for ConjugateGradientSolver {
    type Real = f32;
    const BATCH_ROWS: usize = 512;
    const MAX_CORRECTIONS: usize = 0;

    fn linearise_network(&mut self, pass: &mut NetworkPass<f32>) {
        self.linearisation_count += 1;
        if self.linearisation_count > 2 && !self.linearisation_count.is_multiple_of(PRECONDITIONER_UPDATE_INTERVAL) {
            return;
        }
        // Outputs with random signs give an unbiased estimate of the sum over outputs of δδᵀ.
        let mut rng = ChaCha8Rng::seed_from_u64(self.linearisation_count as u64);
        let total_row_count: usize = pass.batches.iter().map(|batch| batch.row_count).sum();
        let batch_count = pass.batches.len().min(MAX_SAMPLED_BATCHES);
        let batches = &mut pass.batches[..batch_count];
        for batch in batches.iter_mut() {
            batch.output_deltas_mut().fill_with(|| if rng.random() { 1.0 } else { -1.0 });
            batch.backpropagate(&pass.layouts, &pass.weights);
        }
        let sampled_row_count = batches.iter().map(|batch| batch.row_count).sum::<usize>() as f32;
        let estimate_block = |layer_index: usize| {
            let inputs = decompose_covariance(
                batches.iter().map(|batch| (&batch.inputs[layer_index], batch.row_count)),
                1.0 / sampled_row_count,
            )?;
            let deltas = batches.iter().map(|batch| (&batch.deltas[layer_index], batch.row_count));
            Some(KroneckerFactors {
                inputs,
                outputs: decompose_covariance(deltas, total_row_count as f32 / sampled_row_count)?,
            })
        };
        if let Some(blocks) = (0..pass.layouts.len()).map(estimate_block).collect() {
            self.blocks = blocks;
        }
    }

    fn solve_step(
        &mut self,
        pass: &mut NetworkPass<f32>,
        damping: f64,
        residuals: &Array1<f32>,
    ) -> Option<Array1<f32>> {
        let damping = damping as f32;
        let apply_damped_matrix = |pass: &mut NetworkPass<f32>, direction: &Array1<f32>| {
            pass.apply_gauss_newton_matrix(direction) + direction * damping
        };
        let mut cg_residual = pass.apply_jacobian_transpose(residuals);
        let mut step = Array1::zeros(cg_residual.len());
        // Warm start: successive steps have similar slowly converging components, which a few iterations would miss.
        if let Some(previous_step) = self.previous_step.take() {
            let product = apply_damped_matrix(pass, &previous_step);
            let step_length = cg_residual.dot(&previous_step) / product.dot(&previous_step);
            if step_length.is_finite() {
                step.scaled_add(step_length, &previous_step);
                cg_residual.scaled_add(-step_length, &product);
            }
        }

        let mut direction = Array1::zeros(cg_residual.len());
        let mut previous_rho = f32::INFINITY;
        for _ in 0..self.max_iterations {
            let preconditioned =
                self.precondition(&pass.layouts, PRECONDITIONER_DAMPING_FACTOR * damping, &cg_residual);
            let rho = cg_residual.dot(&preconditioned);
            direction = direction * (rho / previous_rho) + preconditioned;
            let product = apply_damped_matrix(pass, &direction);
            let step_length = rho / product.dot(&direction);
            if !step_length.is_normal() {
                break;
            }
            step.scaled_add(step_length, &direction);
            cg_residual.scaled_add(-step_length, &product);
            previous_rho = rho;
        }
        self.previous_step = Some(step.clone());
        Some(step)
    }
}

/// Returns the eigenvectors and eigenvalues of `scale` · Σ MᵀM, summed over the matrices M in `batches`.
fn decompose_covariance<'a>(
    batches: impl Iterator<Item = (&'a Vec<f32>, usize)>,
    scale: f32,
) -> Option<(Mat<f32>, Vec<f32>)> {
    let grams =
        batches.map(|(values, row_count)| as_matrix(values, row_count).transpose() * as_matrix(values, row_count));
    let decomposition = grams.reduce(|sum, gram| sum + gram)?.self_adjoint_eigen(Side::Lower).ok()?;
    let values = decomposition.S().column_vector();
    // Smaller eigenvalues are dominated by rounding error.
    let min_eigenvalue = 1e-7 * values[values.nrows() - 1];
    Some((decomposition.U().to_owned(), values.iter().map(|value| scale * value.max(min_eigenvalue)).collect()))
}
