//! The Levenberg-Marquardt step by Cholesky factorisation, for few residuals: (JᵀJ + λI)⁻¹Jᵀr = Jᵀ(JJᵀ + λI)⁻¹r.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::solvers::{Llt, Solve};
use faer::{Accum, Mat, MatRef, Par, Side};
use ndarray::Array1;

use super::damped_system::DampedSystem;
use super::pass::{NetworkPass, as_matrix, as_slice};

#[derive(Default)]
pub(super) struct DirectSolver {
    /// The lower triangle of JJᵀ, with `damping` added to its diagonal.
    gram: Option<Mat<f64>>,
    damping: f64,
    cholesky: Option<Llt<f64>>,
}

impl DampedSystem for DirectSolver {
    type Real = f64;
    const BATCH_ROWS: usize = usize::MAX;
    const MAX_CORRECTIONS: usize = 3;

    /// A row of J is, layer by layer, the outer product of the inputs a and the output's derivatives δ. So JJᵀ is the
    /// sum over layers of (aaᵀ) ∘ (δδᵀ), and J itself is never formed.
    fn linearise_network(&mut self, pass: &mut NetworkPass<f64>) {
        let (residual_count, batch) = (pass.residuals.len(), &mut pass.batches[0]);
        let row_count = batch.row_count;
        let mut derivatives: Vec<_> =
            pass.layouts.iter().map(|layout| Mat::zeros(residual_count, layout.output_count)).collect();
        for start in (0..residual_count).step_by(row_count) {
            batch.output_deltas_mut().fill(0.0);
            batch.output_deltas_mut()[start..start + row_count].fill(1.0);
            batch.backpropagate(&pass.layouts, &pass.weights);
            for (layer_derivatives, deltas) in derivatives.iter_mut().zip(&batch.deltas) {
                layer_derivatives.as_mut().subrows_mut(start, row_count).copy_from(as_matrix(deltas, row_count));
            }
        }

        let (mut gram, mut derivative_gram) =
            (Mat::<f64>::zeros(residual_count, residual_count), Mat::zeros(residual_count, residual_count));
        for (inputs, derivatives) in batch.inputs.iter().zip(&derivatives) {
            let input_gram = as_matrix(inputs, row_count) * as_matrix(inputs, row_count).transpose();
            compute_lower_gram(&mut derivative_gram, derivatives.as_ref());
            for column in 0..residual_count {
                let sums = gram.col_as_slice_mut(column).chunks_mut(row_count);
                let blocks = sums.zip(derivative_gram.col_as_slice(column).chunks(row_count)).skip(column / row_count);
                for (sums, block) in blocks {
                    let terms = block.iter().zip(input_gram.col_as_slice(column % row_count));
                    sums.iter_mut().zip(terms).for_each(|(sum, (delta, input))| *sum += delta * input);
                }
            }
        }
        *self = Self { gram: Some(gram), damping: 0.0, cholesky: None };
    }

    fn solve_step(
        &mut self,
        pass: &mut NetworkPass<f64>,
        damping: f64,
        residuals: &Array1<f64>,
    ) -> Option<Array1<f64>> {
        if damping != self.damping {
            let gram = self.gram.as_mut()?;
            (0..gram.nrows()).for_each(|index| gram[(index, index)] += damping - self.damping);
            (self.cholesky, self.damping) = (gram.llt(Side::Lower).ok(), damping);
        }
        let multipliers = self.cholesky.as_ref()?.solve(as_matrix(as_slice(residuals), residuals.len()));
        Some(pass.apply_jacobian_transpose(&multipliers.col_as_slice(0).to_vec().into()))
    }
}

fn compute_lower_gram(gram: &mut Mat<f64>, matrix: MatRef<f64>) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    matmul(gram, lower, Accum::Replace, matrix, full, matrix.transpose(), full, 1.0, Par::Seq);
}
