//! The forward surrogate: a network from variables to the profile and the constraints' values.

use inducta_common::solution::Solution;
use inducta_common::{Answer, format_rounded};
use inducta_optimise::{Candidate, Problem, Scale, SearchSettings, SearchSpace, SurrogateModel, SurrogateSearch};
use inducta_study::Study;
use ndarray::{Array1, Array2, Axis, concatenate};

use crate::components::{PrincipalComponents, Scaler, apply_scales};
use crate::database::{DataSplit, Database};
use crate::error::Error;
use crate::goal::{Goal, select_scale};
use crate::network::{Layer, Network};
use crate::scores::{OutputDescriptor, R2Baseline, TrainingRecord, build_record, map_rows};
use crate::training::{Dataset, ProgressCallback, Trainer, TrainingLimits};

/// Components whose standard deviation is below this fraction of the first's are discarded.
const MIN_COMPONENT_RATIO: f64 = 1e-4;
/// Small scaled inputs keep the first layer smooth, which limits overfitting when there are few rows.
const INPUT_STANDARD_DEVIATION: f64 = 0.3;
/// The standard deviation of a scaled constraint output, relative to that of the first profile component.
const CONSTRAINT_WEIGHT: f64 = 0.3;
/// An error relative to a temperature this close to 0 °C has no meaning.
const NEAR_ZERO_C: f64 = 1.0;

/// The search settings for a surrogate, where a step costs microseconds.
pub(crate) const SURROGATE_SEARCH: SearchSettings = SearchSettings {
    bound_margin: 0.0,
    constraint_margin: 5e-4,
    initial_move_limit: 0.15,
    min_improvement: 0.003,
    max_iterations: 80,
    check_validity: true,
};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Surrogate {
    /// Indices of its inputs among the study's variables.
    pub variable_indices: Vec<usize>,
    /// Outputs the profile's principal component coefficients, followed by each constraint's value.
    pub network: Network,
    /// Maps the component coefficients to the profile.
    pub reconstruction: Layer,
    /// Solved points, used as starting points for searches.
    pub start_points: Array2<f64>,
}

/// Training settings for a surrogate.
pub(crate) struct SurrogateConfig<'a> {
    pub variable_indices: &'a [usize],
    /// The width of both hidden layers. With the bias input, it should be a multiple of the SIMD width.
    pub hidden_width: usize,
    pub max_start_points: usize,
    pub limits: TrainingLimits,
}

impl SurrogateConfig<'_> {
    pub fn train(
        &self,
        database: &Database,
        row_indices: &[usize],
        seed: u64,
        on_progress: ProgressCallback,
    ) -> Result<(Surrogate, TrainingRecord), Error> {
        let (study, split) = (database.study, DataSplit::from_rows(row_indices, seed));
        let input_scales: Vec<_> =
            self.variable_indices.iter().map(|&index| select_scale(&study.variables[index])).collect();
        let select_inputs = |row_indices: &[usize]| {
            apply_scales(database.select_variables(row_indices, self.variable_indices), &input_scales)
        };
        let Scaler { mean, standard_deviation } = Scaler::fit(&select_inputs(&split.train));
        let input_transform =
            Scaler { mean, standard_deviation: standard_deviation / INPUT_STANDARD_DEVIATION }.build_transform();

        // All components have the same scale, so that the training loss is proportional to the profile's squared error.
        let components = PrincipalComponents::fit(&database.select_profiles(&split.train), MIN_COMPONENT_RATIO);
        let component_count = components.standard_deviations.len();
        let projection = components.build_projection(&Array1::ones(component_count));
        let select_outputs = |row_indices: &[usize]| {
            concatenate![
                Axis(1),
                projection.apply_to_rows(&database.select_profiles(row_indices)),
                impute_constraint_values(database, row_indices)
            ]
        };
        let mut scaler = Scaler::fit(&select_outputs(&split.train));
        for (output_index, standard_deviation) in scaler.standard_deviation.iter_mut().enumerate() {
            *standard_deviation = if output_index < component_count {
                components.standard_deviations[0]
            } else {
                *standard_deviation / CONSTRAINT_WEIGHT
            };
        }
        let build_dataset = |row_indices: &[usize]| Dataset {
            inputs: input_transform.apply_to_rows(&select_inputs(row_indices)),
            outputs: scaler.build_transform().apply_to_rows(&select_outputs(row_indices)),
        };
        let trainer = Trainer { hidden_layers: &[self.hidden_width; 2], limits: self.limits, seed, on_progress };
        let (layers, curve) = trainer.train(&build_dataset(&split.train), &build_dataset(&split.validation))?;

        let all_variables: Vec<usize> = (0..study.variables.len()).collect();
        let output_scales = vec![Scale::Linear; scaler.mean.len()];
        let surrogate = Surrogate {
            variable_indices: self.variable_indices.to_vec(),
            network: Network::from_scaled_layers(
                (input_scales.clone(), &input_transform),
                layers,
                (&scaler.build_inverse_transform(), output_scales),
            ),
            reconstruction: Layer { weight: components.basis, bias: components.mean },
            start_points: database
                .select_variables(&row_indices[..row_indices.len().min(self.max_start_points)], &all_variables),
        };
        let actual_and_predicted = |row_indices: &[usize]| {
            (
                database.select_profiles(row_indices),
                map_rows(&database.select_variables(row_indices, &all_variables), |point| {
                    surrogate.predict_profile(point)
                }),
            )
        };
        let layer_sizes = [surrogate.network.layer_sizes(), vec![surrogate.point_count()]].concat();
        let record = build_record(
            &split,
            &describe_profile_outputs(study, &database.select_profiles(row_indices)),
            R2Baseline::ColumnMean,
            (layer_sizes, curve),
            actual_and_predicted,
        );
        Ok((surrogate, record))
    }
}

/// Returns the constraint values in `row_indices`, with non-finite ones replaced by the mean of the column's finite
/// ones.
fn impute_constraint_values(database: &Database, row_indices: &[usize]) -> Array2<f64> {
    let mut table = database.select_constraint_values(row_indices);
    for mut column in table.columns_mut() {
        let mean = column.iter().copied().filter(|value| value.is_finite()).collect::<Array1<f64>>().mean();
        column.mapv_inplace(|value| if value.is_finite() { value } else { mean.unwrap_or(0.0) });
    }
    table
}

/// Describes the profile's points. Only the first, middle and last are named, and therefore plotted.
fn describe_profile_outputs(study: &Study, profiles: &Array2<f64>) -> Vec<OutputDescriptor> {
    let positions = study.profile_positions();
    let named_indices = [0, positions.len() / 2, positions.len() - 1];
    let format_name = |position: f64| format!("T at {} {}", format_rounded(position, 3), study.length_unit);
    let [min_c, max_c] = profiles.fold([0.0f64; 2], |[min_c, max_c], &value| [min_c.min(value), max_c.max(value)]);
    let is_near_zero = |index: usize| profiles.column(index).iter().any(|value| value.abs() < NEAR_ZERO_C);
    let describe_output = |(index, &position)| OutputDescriptor {
        name: named_indices.contains(&index).then(|| format_name(position)),
        scale: is_near_zero(index).then_some((max_c - min_c).max(NEAR_ZERO_C)),
    };
    positions.iter().enumerate().map(describe_output).collect()
}

impl Surrogate {
    pub fn point_count(&self) -> usize {
        self.reconstruction.bias.len()
    }

    fn select_inputs(&self, point: &[f64]) -> Vec<f64> {
        self.variable_indices.iter().map(|&index| point[index]).collect()
    }

    pub fn predict_profile(&self, point: &[f64]) -> Vec<f64> {
        let mut outputs = self.predict_outputs(point);
        outputs.truncate(self.point_count());
        outputs
    }

    pub fn list_start_points(&self) -> Vec<Vec<f64>> {
        self.start_points.rows().into_iter().map(|point| point.to_vec()).collect()
    }

    pub fn create_search<'a>(&'a self, problem: &'a Problem) -> SurrogateSearch<'a> {
        SurrogateSearch { problem, model: self, settings: SURROGATE_SEARCH }
    }

    /// Builds an estimated answer, which contains only the variables, the profile and the constraint values.
    pub fn build_estimate(
        &self,
        goal: &Goal,
        space: &SearchSpace,
        Candidate { normalised_point, mut outputs, .. }: Candidate,
    ) -> Answer {
        let (study, constraint_values) = (goal.study, outputs.split_off(self.point_count()));
        let is_within_band = goal.target.compute_deviation_ratio(&outputs) <= 1.0;
        let variables = study.to_variable_map(&space.denormalise_point(&normalised_point));
        let mut answer =
            study.build_answer(&goal.target, Solution { variables, temperature_c: outputs, ..Solution::default() });
        for ((result, constraint), value) in
            answer.constraints.iter_mut().zip(&study.constraints).zip(constraint_values)
        {
            (result.value, result.met) = (Some(value), constraint.is_satisfied_by(value));
        }
        answer.estimated = true;
        answer.within_tolerance = is_within_band && answer.constraints.iter().all(|result| result.met);
        answer
    }
}

impl SurrogateModel for Surrogate {
    /// Returns the predicted profile at `point`, followed by each constraint's value.
    fn predict_outputs(&self, point: &[f64]) -> Vec<f64> {
        let reduced_outputs = self.network.predict(&self.select_inputs(point));
        let (components, constraint_values) = reduced_outputs.split_at(self.reconstruction.weight.nrows());
        let mut outputs = self.reconstruction.apply(components);
        outputs.extend(constraint_values);
        outputs
    }

    fn compute_jacobian(&self, point: &[f64], axes: &[inducta_optimise::Axis]) -> Vec<f64> {
        // The search axes and the network's inputs have the same scales.
        let mut tangents = Vec::with_capacity(axes.len() * self.variable_indices.len());
        for axis in axes {
            let compute_derivative = |&index: &usize| if index == axis.variable_index() { axis.length() } else { 0.0 };
            tangents.extend(self.variable_indices.iter().map(compute_derivative));
        }
        let (reduced_outputs, reduced_jacobian) =
            self.network.forward_with_tangents(&self.select_inputs(point), tangents);

        let component_count = self.reconstruction.weight.nrows();
        let output_count = self.point_count() + reduced_outputs.len() - component_count;
        let mut jacobian = vec![0.0; output_count * axes.len()];
        let reduced_columns = reduced_jacobian.chunks(reduced_outputs.len());
        for (column, reduced_column) in jacobian.chunks_mut(output_count).zip(reduced_columns) {
            let (component_derivatives, constraint_derivatives) = reduced_column.split_at(component_count);
            let (profile_rows, constraint_rows) = column.split_at_mut(self.point_count());
            self.reconstruction.accumulate(component_derivatives, profile_rows);
            constraint_rows.copy_from_slice(constraint_derivatives);
        }
        jacobian
    }
}
