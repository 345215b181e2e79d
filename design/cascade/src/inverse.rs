//! The inverse networks (design and control), which predict variables from a profile.

use inducta_optimise::Scale;
use inducta_study::{Study, Variable};
use ndarray::Array2;

use crate::components::{PrincipalComponents, Scaler, apply_scales};
use crate::database::{DataSplit, Database};
use crate::error::Error;
use crate::goal::select_scale;
use crate::network::{Layer, Network};
use crate::scores::{OutputDescriptor, R2Baseline, TrainingRecord, build_record, map_rows};
use crate::training::{Dataset, ProgressCallback, Trainer, TrainingLimits};

/// Components whose standard deviation is below this fraction of the whitening floor are discarded.
const MIN_COMPONENT_RATIO: f64 = 0.03;

/// Training settings for an inverse network.
#[derive(Clone, Copy)]
pub struct InverseConfig<'a> {
    /// Indices of the variables that it predicts.
    pub(crate) variable_indices: &'a [usize],
    hidden_layers: &'a [usize],
    /// Regularises whitening: components whose standard deviation is below this fraction of the first's are not
    /// amplified to the same variance.
    whitening_floor: f64,
    limits: TrainingLimits,
}

/// Training data for an inverse network: whitened profiles, and standardised variables or their logarithms.
pub struct TrainingDataset<'a> {
    pub train: Dataset,
    pub validation: Dataset,
    config: InverseConfig<'a>,
    database: &'a Database<'a>,
    seed: u64,
    split: DataSplit,
    projection: Layer,
    scaler: Scaler,
}

impl<'a> InverseConfig<'a> {
    /// The unpredicted variables add noise to the profile, so the design network also needs low-variance components.
    pub fn for_design(study: &'a Study) -> Result<Self, Error> {
        let design = study.design.as_ref().ok_or(Error::MissingSection("design"))?;
        let limits =
            TrainingLimits { max_iterations: 60, max_stalled_iterations: 12, target_loss: 1e-6, cg_iterations: 8 };
        Ok(Self {
            variable_indices: &design.predicted_indices,
            hidden_layers: &design.hidden_layers,
            whitening_floor: 4e-3,
            limits,
        })
    }

    /// The control network inverts a smooth map of few variables, and can do so almost exactly.
    pub fn for_control(study: &'a Study) -> Result<Self, Error> {
        let control = study.control.as_ref().ok_or(Error::MissingSection("control"))?;
        let limits =
            TrainingLimits { max_iterations: 150, max_stalled_iterations: 25, target_loss: 1e-9, cg_iterations: 30 };
        Ok(Self {
            variable_indices: &control.predicted_indices,
            hidden_layers: &control.hidden_layers,
            whitening_floor: 4e-2,
            limits,
        })
    }

    /// Splits `row_indices`, and fits the projection and the scaler to the training rows.
    pub fn prepare_dataset(self, database: &'a Database, row_indices: &[usize], seed: u64) -> TrainingDataset<'a> {
        let (split, output_scales) =
            (DataSplit::from_rows(row_indices, seed), self.select_output_scales(database.study));
        let select_outputs = |row_indices: &[usize]| {
            apply_scales(database.select_variables(row_indices, self.variable_indices), &output_scales)
        };
        let components = PrincipalComponents::fit(
            &database.select_profiles(&split.train),
            self.whitening_floor * MIN_COMPONENT_RATIO,
        );
        let floor_k = self.whitening_floor * components.standard_deviations[0];
        let projection = components.build_projection(
            &components.standard_deviations.mapv(|standard_deviation| 0.5 / standard_deviation.hypot(floor_k)),
        );
        let scaler = Scaler::fit(&select_outputs(&split.train));
        let [train, validation] = [&split.train, &split.validation].map(|row_indices| Dataset {
            inputs: projection.apply_to_rows(&database.select_profiles(row_indices)),
            outputs: scaler.build_transform().apply_to_rows(&select_outputs(row_indices)),
        });
        TrainingDataset { train, validation, config: self, database, seed, split, projection, scaler }
    }

    /// For an output with a logarithmic scale, training minimises the relative error.
    fn select_output_scales(&self, study: &Study) -> Vec<Scale> {
        self.variable_indices.iter().map(|&index| select_scale(&study.variables[index])).collect()
    }
}

impl TrainingDataset<'_> {
    /// Trains the network, and returns only its scores and training history.
    pub fn train_and_score(&self, on_progress: ProgressCallback) -> Result<TrainingRecord, Error> {
        self.train_network(on_progress).map(|(_, record)| record)
    }

    pub(crate) fn train_network(&self, on_progress: ProgressCallback) -> Result<(Network, TrainingRecord), Error> {
        let (InverseConfig { variable_indices, hidden_layers, limits, .. }, database) = (self.config, self.database);
        let trainer = Trainer { hidden_layers, limits, seed: self.seed, on_progress };
        let (layers, curve) = trainer.train(&self.train, &self.validation)?;
        let input_transform = (vec![Scale::Linear; self.projection.weight.nrows()], &self.projection);
        let network = Network::from_scaled_layers(
            input_transform,
            layers,
            (&self.scaler.build_inverse_transform(), self.config.select_output_scales(database.study)),
        );

        let describe_output = |variable: &Variable| OutputDescriptor {
            name: Some(variable.name.clone()),
            scale: variable.contains(0.0).then_some(variable.max - variable.min),
        };
        let outputs: Vec<_> =
            variable_indices.iter().map(|&index| describe_output(&database.study.variables[index])).collect();
        let actual_and_predicted = |row_indices: &[usize]| -> (Array2<f64>, Array2<f64>) {
            (
                database.select_variables(row_indices, variable_indices),
                map_rows(&database.select_profiles(row_indices), |profile| network.predict(profile)),
            )
        };
        let baseline = if outputs.len() > 1 { R2Baseline::RowMean } else { R2Baseline::ColumnMean };
        let record =
            build_record(&self.split, &outputs, baseline, (network.layer_sizes(), curve), actual_and_predicted);
        Ok((network, record))
    }
}

/// Writes `values` into `point` at `variable_indices`, clamped to the variables' ranges.
pub(crate) fn set_clamped(study: &Study, point: &mut [f64], variable_indices: &[usize], values: Vec<f64>) {
    for (&index, value) in variable_indices.iter().zip(values) {
        // Unlike `clamp`, this turns NaN into a number.
        point[index] = value.max(study.variables[index].min).min(study.variables[index].max);
    }
}
