//! A trained multilayer perceptron whose inputs and outputs are in physical units.

use inducta_optimise::{Scale, add_scaled};
use ndarray::{Array1, Array2};

use crate::real::tanh;

/// Scalers and projections are composed into the first and last layers. Only the log transforms are separate.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Network {
    /// Applied to the inputs, before the first layer.
    pub input_scales: Vec<Scale>,
    /// Every layer except the last has a tanh activation.
    pub layers: Vec<Layer>,
    /// Their inverses are applied to the last layer's outputs.
    pub output_scales: Vec<Scale>,
}

/// The affine map x ↦ x · weight + bias.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layer {
    pub weight: Array2<f64>,
    pub bias: Array1<f64>,
}

impl Layer {
    /// The elementwise map x ↦ x · scale + shift.
    pub fn from_scale_and_shift(scale: &Array1<f64>, shift: Array1<f64>) -> Self {
        Self { weight: Array2::from_diag(scale), bias: shift }
    }

    /// Returns the layer that applies `self`, then `next`.
    pub fn compose(&self, next: &Self) -> Self {
        Self { weight: self.weight.dot(&next.weight), bias: self.bias.dot(&next.weight) + &next.bias }
    }

    pub fn apply_to_rows(&self, rows: &Array2<f64>) -> Array2<f64> {
        rows.dot(&self.weight) + &self.bias
    }

    pub fn apply(&self, inputs: &[f64]) -> Vec<f64> {
        let mut outputs = self.bias.to_vec();
        self.accumulate(inputs, &mut outputs);
        outputs
    }

    /// Adds `inputs` · `weight` to `outputs`.
    pub fn accumulate(&self, inputs: &[f64], outputs: &mut [f64]) {
        let rows = self.weight.as_slice().expect("`weight` is row-major").chunks(outputs.len());
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || rows.zip(inputs).for_each(|(row, &input)| add_scaled(outputs, input, row)),
        );
    }

    /// Returns the directional derivative of the outputs for each input vector in the concatenated `tangents`.
    fn propagate_tangents(&self, tangents: &[f64]) -> Vec<f64> {
        let (input_count, output_count) = self.weight.dim();
        let mut output_tangents = vec![0.0; tangents.len() / input_count * output_count];
        tangents
            .chunks(input_count)
            .zip(output_tangents.chunks_mut(output_count))
            .for_each(|(input_tangent, output_tangent)| self.accumulate(input_tangent, output_tangent));
        output_tangents
    }
}

impl Network {
    /// Composes `input_transform` into the first of `layers`, and `output_transform` into the last.
    pub fn from_scaled_layers(
        input_transform: (Vec<Scale>, &Layer),
        mut layers: Vec<Layer>,
        output_transform: (&Layer, Vec<Scale>),
    ) -> Self {
        let last_index = layers.len() - 1;
        layers[0] = input_transform.1.compose(&layers[0]);
        layers[last_index] = layers[last_index].compose(output_transform.0);
        for layer in &mut layers {
            layer.weight = layer.weight.as_standard_layout().into_owned();
        }
        Self { input_scales: input_transform.0, layers, output_scales: output_transform.1 }
    }

    pub fn layer_sizes(&self) -> Vec<usize> {
        [self.input_scales.len()].into_iter().chain(self.layers.iter().map(|layer| layer.bias.len())).collect()
    }

    pub fn predict(&self, inputs: &[f64]) -> Vec<f64> {
        let (outputs, _) = self.forward_with_tangents(inputs, Vec::new());
        outputs.into_iter().zip(&self.output_scales).map(|(value, scale)| scale.apply_inverse(value)).collect()
    }

    /// Returns the last layer's outputs and their directional derivatives, by forward-mode differentiation. `tangents`
    /// are directions in the first layer's inputs, after the log transform.
    pub fn forward_with_tangents(&self, inputs: &[f64], mut tangents: Vec<f64>) -> (Vec<f64>, Vec<f64>) {
        let mut values: Vec<_> =
            inputs.iter().zip(&self.input_scales).map(|(&input, scale)| scale.apply(input)).collect();
        for (index, layer) in self.layers.iter().enumerate() {
            (values, tangents) = (layer.apply(&values), layer.propagate_tangents(&tangents));
            if index + 1 < self.layers.len() {
                tanh(&mut values);
                for tangent in tangents.chunks_mut(values.len()) {
                    tangent.iter_mut().zip(&values).for_each(|(derivative, value)| *derivative *= 1.0 - value * value);
                }
            }
        }
        (values, tangents)
    }
}
