//! Levenberg-Marquardt training of a multilayer perceptron with tanh hidden layers and a linear output layer.

mod conjugate_gradient;
mod damped_system;
mod direct;
mod pass;

use inducta_common::outcome::EpochLoss;
use ndarray::{Array1, Array2, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use self::conjugate_gradient::ConjugateGradientSolver;
use self::damped_system::DampedSystem;
use self::direct::DirectSolver;
use self::pass::{LayerLayout, NetworkPass, as_slice, sum_of_squares};
use crate::error::Error;
use crate::network::Layer;
use crate::real::Real;

/// Up to this residual count, a direct solve costs no more than a few conjugate-gradient solves.
const MAX_DIRECT_RESIDUALS: usize = 1000;
/// Multiplied by the training row count to give the initial damping λ.
const INITIAL_DAMPING_PER_ROW: f64 = 1e-3;
/// Consecutive rejected steps after which the loss is at a minimum to within rounding error.
const MAX_REJECTED_STEPS: usize = 10;

/// Receives a lower bound on the completed fraction of training. Returning false interrupts training.
pub type ProgressCallback<'a> = &'a (dyn Fn(f64) -> bool + Sync);

/// Scaled inputs and target outputs, with one row per sample.
pub struct Dataset {
    pub inputs: Array2<f64>,
    pub outputs: Array2<f64>,
}

/// Stopping criteria and iteration limits for training.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TrainingLimits {
    pub max_iterations: usize,
    /// Early stopping: the number of iterations allowed without a 1 % decrease in the validation loss.
    pub max_stalled_iterations: usize,
    /// Training stops at this validation loss (mean squared error of the scaled outputs).
    pub target_loss: f64,
    /// Conjugate-gradient iterations per step. The direct solver ignores this.
    pub cg_iterations: usize,
}

pub(crate) struct LearningCurve {
    pub epochs: Vec<EpochLoss>,
    /// The index of the epoch with the lowest validation loss, whose weights are returned.
    pub best_epoch: usize,
}

pub(crate) struct Trainer<'a> {
    pub hidden_layers: &'a [usize],
    pub limits: TrainingLimits,
    pub seed: u64,
    pub on_progress: ProgressCallback<'a>,
}

impl Trainer<'_> {
    pub fn train(&self, train: &Dataset, validation: &Dataset) -> Result<(Vec<Layer>, LearningCurve), Error> {
        if train.outputs.len() <= MAX_DIRECT_RESIDUALS {
            self.run_iterations(DirectSolver::default(), train, validation)
        } else {
            self.run_iterations(ConjugateGradientSolver::new(self.limits.cg_iterations), train, validation)
        }
    }

    fn run_iterations<S: DampedSystem>(
        &self,
        system: S,
        train: &Dataset,
        validation: &Dataset,
    ) -> Result<(Vec<Layer>, LearningCurve), Error> {
        let layouts = LayerLayout::from_layer_sizes(
            &[&[train.inputs.ncols()], self.hidden_layers, &[train.outputs.ncols()]].concat(),
        );
        let create_pass = |dataset: &Dataset| {
            NetworkPass::new(&layouts, dataset.inputs.view(), dataset.outputs.view(), S::BATCH_ROWS)
        };
        let (mut current, mut validation_pass) = (create_pass(train), create_pass(validation));
        let loss = current.forward(initialise_weights(&layouts, self.seed));
        let damping = INITIAL_DAMPING_PER_ROW * train.inputs.nrows() as f64;
        let mut optimiser = LevenbergMarquardt { system, trial: current.clone(), current, loss, damping };

        let mut epochs: Vec<EpochLoss> = Vec::new();
        let (mut best_epoch, mut best_weights) = (0, optimiser.current.weights.clone());
        let (mut last_improved_iteration, mut reference_loss) = (0, f64::INFINITY);
        for iteration in 0..=self.limits.max_iterations {
            let validation_loss =
                validation_pass.forward(optimiser.current.weights.clone()) / validation.outputs.len() as f64;
            epochs.push(EpochLoss { train: optimiser.loss / train.outputs.len() as f64, validation: validation_loss });
            if validation_loss < epochs[best_epoch].validation {
                (best_epoch, best_weights) = (iteration, validation_pass.weights.clone());
            }
            if validation_loss < 0.99 * reference_loss {
                (last_improved_iteration, reference_loss) = (iteration, validation_loss);
            }
            if !(self.on_progress)(iteration as f64 / self.limits.max_iterations as f64) {
                return Err(Error::Interrupted);
            }
            let is_finished = iteration == self.limits.max_iterations || validation_loss <= self.limits.target_loss;
            if is_finished
                || iteration - last_improved_iteration >= self.limits.max_stalled_iterations
                || !optimiser.take_step()
            {
                break;
            }
        }
        Ok((
            layouts.iter().map(|layout| extract_layer(layout, &best_weights)).collect(),
            LearningCurve { epochs, best_epoch },
        ))
    }
}

struct LevenbergMarquardt<S: DampedSystem> {
    system: S,
    current: NetworkPass<S::Real>,
    trial: NetworkPass<S::Real>,
    /// The sum of squared residuals of `current`.
    loss: f64,
    damping: f64,
}

impl<S: DampedSystem> LevenbergMarquardt<S> {
    /// Takes a step that reduces `loss`, and updates `damping` by Nielsen's rule. Returns false after
    /// `MAX_REJECTED_STEPS` rejections.
    fn take_step(&mut self) -> bool {
        self.system.linearise_network(&mut self.current);
        for rejection_count in 0..MAX_REJECTED_STEPS {
            if let Some((loss, predicted_loss)) = self.try_step().filter(|&(loss, _)| loss < self.loss) {
                let gain_ratio = (self.loss - loss) / (self.loss - predicted_loss);
                self.damping *= (1.0 - (2.0 * gain_ratio - 1.0).powi(3)).clamp(1.0 / 3.0, 2.0);
                self.loss = loss;
                std::mem::swap(&mut self.current, &mut self.trial);
                return true;
            }
            self.damping *= f64::from(2 << rejection_count);
        }
        false
    }

    /// Evaluates a damped step in `trial`. Returns its actual loss and the loss predicted by the linear model.
    fn try_step(&mut self) -> Option<(f64, f64)> {
        let residuals = self.current.residuals.clone();
        let mut step = self.system.solve_step(&mut self.current, self.damping, &residuals)?;
        let predicted_residuals = residuals - self.current.apply_jacobian(&step);
        let mut loss = self.trial.forward(&self.current.weights - &step);
        // Geodesic acceleration: solving again for the linearisation error gives a second-order correction.
        for _ in 0..S::MAX_CORRECTIONS {
            let linearisation_error = &self.trial.residuals - &predicted_residuals;
            let corrected_step = self.system.solve_step(&mut self.current, self.damping, &linearisation_error)? + &step;
            let corrected_loss = self.trial.forward(&self.current.weights - &corrected_step);
            if corrected_loss >= loss {
                self.trial.forward(&self.current.weights - &step);
                break;
            }
            (step, loss) = (corrected_step, corrected_loss);
        }
        Some((loss, sum_of_squares(&predicted_residuals)))
    }
}

/// Samples uniform weights with a variance that keeps tanh out of saturation. The initial outputs are near their mean.
fn initialise_weights<T: Real>(layouts: &[LayerLayout], seed: u64) -> Array1<T> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let limits = layouts.iter().enumerate().flat_map(|(layer_index, layout)| {
        let gain_ratio = if layer_index + 1 == layouts.len() { 0.06 } else { 0.6 };
        std::iter::repeat_n((3.0 / layout.input_count as f64).sqrt() * gain_ratio, layout.range.len())
    });
    limits.map(|limit| T::from_f64(rng.random_range(-limit..limit))).collect()
}

fn extract_layer<T: Real>(layout: &LayerLayout, weights: &Array1<T>) -> Layer {
    let weights = &as_slice(weights)[layout.range.clone()];
    let get_entry = |(input_index, output_index): (usize, usize)| {
        weights[output_index * layout.input_count + input_index].into_f64()
    };
    let matrix = Array2::from_shape_fn((layout.input_count, layout.output_count), get_entry);
    Layer { weight: matrix.slice(s![..-1, ..]).to_owned(), bias: matrix.row(layout.input_count - 1).to_owned() }
}
