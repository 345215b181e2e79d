//! The forward pass of a multilayer perceptron over a dataset, and products with its Jacobian J = ∂outputs/∂weights.
//!
//! Matrices are column-major with a row for each sample. A layer's inputs end with a column of ones, so the last row
//! of its weights is the bias.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::{Array1, ArrayView2, Axis};

use crate::parallel::map_in_parallel;
use crate::real::{Real, tanh};

/// A layer's dimensions and its index range in the flat weight vector.
#[derive(Clone, Debug)]
pub(crate) struct LayerLayout {
    /// Includes the constant bias input.
    pub input_count: usize,
    pub output_count: usize,
    pub range: Range<usize>,
}

impl LayerLayout {
    pub fn from_layer_sizes(sizes: &[usize]) -> Vec<Self> {
        let mut end = 0;
        let next_layout = |pair: &[usize]| {
            let start = end;
            end += (pair[0] + 1) * pair[1];
            Self { input_count: pair[0] + 1, output_count: pair[1], range: start..end }
        };
        sizes.windows(2).map(next_layout).collect()
    }

    pub fn matrix<'a, T>(&self, weights: &'a Array1<T>) -> MatRef<'a, T> {
        as_matrix(&as_slice(weights)[self.range.clone()], self.input_count)
    }

    pub fn matrix_mut<'a, T>(&self, weights: &'a mut Array1<T>) -> MatMut<'a, T> {
        as_matrix_mut(
            &mut weights.as_slice_mut().expect("a vector is contiguous")[self.range.clone()],
            self.input_count,
        )
    }

    fn matrix_without_bias<'a, T>(&self, weights: &'a Array1<T>) -> MatRef<'a, T> {
        self.matrix(weights).subrows(0, self.input_count - 1)
    }
}

pub(super) fn as_slice<T>(vector: &Array1<T>) -> &[T] {
    vector.as_slice().expect("a vector is contiguous")
}

pub(super) fn as_matrix<T>(values: &[T], row_count: usize) -> MatRef<'_, T> {
    MatRef::from_column_major_slice(values, row_count, values.len() / row_count)
}

fn as_matrix_mut<T>(values: &mut [T], row_count: usize) -> MatMut<'_, T> {
    let column_count = values.len() / row_count;
    MatMut::from_column_major_slice_mut(values, row_count, column_count)
}

pub(super) fn multiply<T: Real>(product: MatMut<T>, accumulate: Accum, left: MatRef<T>, right: MatRef<T>) {
    matmul(product, accumulate, left, right, T::from_f64(1.0), Par::Seq);
}

/// Multiplies `deltas` by the derivative of tanh, computed from its outputs `activations`.
fn apply_tanh_derivative<T: Real>(deltas: &mut [T], activations: &[T]) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || deltas.iter_mut().zip(activations).for_each(|(delta, &a)| *delta *= T::from_f64(1.0) - a * a),
    );
}

/// A block of rows that one thread evaluates.
#[derive(Clone)]
pub(super) struct Batch<T> {
    pub row_count: usize,
    /// Each layer's inputs.
    pub inputs: Vec<Vec<T>>,
    /// Per layer: the tangents of its pre-activations in forward mode, or their adjoints in backpropagation.
    pub deltas: Vec<Vec<T>>,
    targets: Vec<T>,
}

impl<T: Real> Batch<T> {
    fn new(layouts: &[LayerLayout], inputs: ArrayView2<f64>, targets: ArrayView2<f64>) -> Self {
        let row_count = inputs.nrows();
        let mut layer_inputs: Vec<_> =
            layouts.iter().map(|layout| vec![T::from_f64(1.0); row_count * layout.input_count]).collect();
        layer_inputs[0].iter_mut().zip(inputs.t()).for_each(|(input, &value)| *input = T::from_f64(value));
        let deltas = layouts.iter().map(|layout| vec![T::from_f64(0.0); row_count * layout.output_count]).collect();
        Self {
            row_count,
            inputs: layer_inputs,
            deltas,
            targets: targets.t().iter().map(|&value| T::from_f64(value)).collect(),
        }
    }

    fn forward(&mut self, layouts: &[LayerLayout], weights: &Array1<T>, residuals: &mut [T]) {
        for (layer_index, layout) in layouts.iter().enumerate() {
            let (earlier_layers, later_layers) = self.inputs.split_at_mut(layer_index + 1);
            let outputs = later_layers
                .first_mut()
                .map_or(&mut *residuals, |next| &mut next[..self.row_count * layout.output_count]);
            let inputs = as_matrix(&earlier_layers[layer_index], self.row_count);
            multiply(as_matrix_mut(outputs, self.row_count), Accum::Replace, inputs, layout.matrix(weights));
            if layer_index + 1 < layouts.len() {
                tanh(outputs);
            }
        }
        residuals.iter_mut().zip(&self.targets).for_each(|(residual, &target)| *residual -= target);
    }

    /// Stores J · `direction` in the last layer's `deltas`.
    fn apply_jacobian(&mut self, layouts: &[LayerLayout], weights: &Array1<T>, direction: &Array1<T>) {
        for (layer_index, layout) in layouts.iter().enumerate() {
            let (earlier_layers, later_layers) = self.deltas.split_at_mut(layer_index);
            let (row_count, delta) = (self.row_count, &mut later_layers[0]);
            let inputs = &self.inputs[layer_index];
            multiply(
                as_matrix_mut(delta, row_count),
                Accum::Replace,
                as_matrix(inputs, row_count),
                layout.matrix(direction),
            );
            if let Some(previous_delta) = earlier_layers.last_mut() {
                apply_tanh_derivative(previous_delta, inputs);
                multiply(
                    as_matrix_mut(delta, row_count),
                    Accum::Add,
                    as_matrix(previous_delta, row_count),
                    layout.matrix_without_bias(weights),
                );
            }
        }
    }

    pub fn output_deltas_mut(&mut self) -> &mut [T] {
        self.deltas.last_mut().expect("a network has at least one layer")
    }

    /// Backpropagates the last layer's `deltas` to the earlier layers.
    pub fn backpropagate(&mut self, layouts: &[LayerLayout], weights: &Array1<T>) {
        for (layer_index, layout) in layouts.iter().enumerate().skip(1).rev() {
            let (earlier_layers, later_layers) = self.deltas.split_at_mut(layer_index);
            let (row_count, previous_delta) = (self.row_count, &mut earlier_layers[layer_index - 1]);
            let transposed_weights = layout.matrix_without_bias(weights).transpose();
            multiply(
                as_matrix_mut(previous_delta, row_count),
                Accum::Replace,
                as_matrix(&later_layers[0], row_count),
                transposed_weights,
            );
            apply_tanh_derivative(previous_delta, &self.inputs[layer_index]);
        }
    }

    /// Returns Jᵀ times the last layer's `deltas`.
    fn apply_jacobian_transpose(&mut self, layouts: &[LayerLayout], weights: &Array1<T>) -> Array1<T> {
        self.backpropagate(layouts, weights);
        let mut gradient = Array1::zeros(weights.len());
        for ((layout, inputs), deltas) in layouts.iter().zip(&self.inputs).zip(&self.deltas) {
            let inputs = as_matrix(inputs, self.row_count).transpose();
            multiply(layout.matrix_mut(&mut gradient), Accum::Replace, inputs, as_matrix(deltas, self.row_count));
        }
        gradient
    }
}

/// The activations and residuals of a network on a dataset, for given `weights`.
///
/// Batch boundaries and the summation order are fixed, so results are independent of the thread count.
#[derive(Clone)]
pub(super) struct NetworkPass<T> {
    pub layouts: Vec<LayerLayout>,
    pub weights: Array1<T>,
    pub batches: Vec<Batch<T>>,
    /// Outputs minus targets, concatenated in batch order.
    pub residuals: Array1<T>,
}

impl<T: Real> NetworkPass<T> {
    pub fn new(layouts: &[LayerLayout], inputs: ArrayView2<f64>, targets: ArrayView2<f64>, batch_rows: usize) -> Self {
        // Batches have equal row counts, rounded up to a multiple of the SIMD width.
        let row_count = inputs.nrows().div_ceil(inputs.nrows().div_ceil(batch_rows)).next_multiple_of(16);
        let chunks = inputs.axis_chunks_iter(Axis(0), row_count).zip(targets.axis_chunks_iter(Axis(0), row_count));
        Self {
            layouts: layouts.to_vec(),
            weights: Array1::zeros(0),
            batches: chunks.map(|(inputs, targets)| Batch::new(layouts, inputs, targets)).collect(),
            residuals: Array1::zeros(targets.len()),
        }
    }

    fn residuals_per_batch(&self) -> usize {
        self.batches[0].targets.len()
    }

    /// Evaluates the network with `weights`, and returns the sum of squared residuals.
    pub fn forward(&mut self, weights: Array1<T>) -> f64 {
        self.weights = weights;
        let chunk_size = self.residuals_per_batch();
        let chunks = self.residuals.as_slice_mut().expect("a vector is contiguous").chunks_mut(chunk_size);
        let batches = self.batches.iter_mut().zip(chunks);
        map_in_parallel(batches, |(batch, chunk)| batch.forward(&self.layouts, &self.weights, chunk));
        sum_of_squares(&self.residuals)
    }

    /// Returns J · `direction`.
    pub fn apply_jacobian(&mut self, direction: &Array1<T>) -> Array1<T> {
        map_in_parallel(self.batches.iter_mut(), |batch| batch.apply_jacobian(&self.layouts, &self.weights, direction));
        self.batches.iter_mut().map(|batch| &*batch.output_deltas_mut()).collect::<Vec<_>>().concat().into()
    }

    /// Returns Jᵀ · `residuals`.
    pub fn apply_jacobian_transpose(&mut self, residuals: &Array1<T>) -> Array1<T> {
        let chunks = as_slice(residuals).chunks(self.residuals_per_batch());
        let compute_gradient = |(batch, chunk): (&mut Batch<T>, &[T])| {
            batch.output_deltas_mut().copy_from_slice(chunk);
            batch.apply_jacobian_transpose(&self.layouts, &self.weights)
        };
        sum_vectors(map_in_parallel(self.batches.iter_mut().zip(chunks), compute_gradient))
    }

    /// Returns JᵀJ · `direction`.
    pub fn apply_gauss_newton_matrix(&mut self, direction: &Array1<T>) -> Array1<T> {
        let compute_product = |batch: &mut Batch<T>| {
            batch.apply_jacobian(&self.layouts, &self.weights, direction);
            batch.apply_jacobian_transpose(&self.layouts, &self.weights)
        };
        sum_vectors(map_in_parallel(self.batches.iter_mut(), compute_product))
    }
}

fn sum_vectors<T: Real>(vectors: Vec<Array1<T>>) -> Array1<T> {
    vectors.into_iter().reduce(|sum, vector| sum + vector).expect("a dataset has at least one batch")
}

pub(super) fn sum_of_squares<T: Real>(values: &Array1<T>) -> f64 {
    values.dot(values).into_f64()
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn jacobian_products_match_finite_differences_and_adjoint() {
        let sine_vector =
            |length: usize, frequency: f64| Array1::from_shape_fn(length, |index| (frequency * index as f64).sin());
        let cosine_matrix = |column_count: usize| {
            Array2::from_shape_fn((40, column_count), |(row, column)| ((3 * row + column) as f64).cos())
        };
        let layouts = LayerLayout::from_layer_sizes(&[3, 5, 4, 2]);
        let weight_count = layouts[2].range.end;
        let (weights, direction, residuals) =
            (sine_vector(weight_count, 1.3), sine_vector(weight_count, 0.7), sine_vector(80, 2.1));
        let mut pass = NetworkPass::<f64>::new(&layouts, cosine_matrix(3).view(), cosine_matrix(2).view(), 16);

        let mut compute_residuals = |step: f64| {
            pass.forward(&weights + &direction * step);
            pass.residuals.clone()
        };
        let finite_difference = (compute_residuals(1e-6) - compute_residuals(-1e-6)) / 2e-6;
        compute_residuals(0.0);
        let jacobian_product = pass.apply_jacobian(&direction);
        assert!(sum_of_squares(&(&jacobian_product - finite_difference)) < 1e-15);
        assert!(
            (jacobian_product.dot(&residuals) - pass.apply_jacobian_transpose(&residuals).dot(&direction)).abs()
                < 1e-12
        );
        assert!(
            sum_of_squares(
                &(pass.apply_gauss_newton_matrix(&direction) - pass.apply_jacobian_transpose(&jacobian_product))
            ) < 1e-20
        );
    }
}
