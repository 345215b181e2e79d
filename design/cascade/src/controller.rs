//! The models trained on one device's DB2, which compute its control variables for a target without a solve.

use inducta_common::Answer;
use inducta_optimise::{Candidate, Problem, SearchSettings, SurrogateModel, SurrogateSearch};
use inducta_study::Study;

use crate::database::Database;
use crate::error::Error;
use crate::frequency_margin::separate_frequencies;
use crate::goal::{Goal, check_range};
use crate::hypercube::HypercubePlan;
use crate::inverse::{InverseConfig, set_clamped};
use crate::network::Network;
use crate::scores::TrainingRecord;
use crate::surrogate::{SURROGATE_SEARCH, Surrogate, SurrogateConfig};
use crate::training::{ProgressCallback, TrainingLimits};

/// The control network's answer is accepted if its deviation exceeds the surrogate optimum's by at most this.
const MAX_EXTRA_DEVIATION_K: f64 = 0.1;

type ControlValues<'n> = Vec<(&'n str, f64)>;

#[derive(Clone, Debug, PartialEq)]
pub struct Controller {
    pub(crate) network: Network,
    pub(crate) surrogate: Surrogate,
    /// Whether any DB2 sample failed, in which case searches check that each point gives a valid device.
    pub(crate) has_invalid_points: bool,
    /// The surrogate's outputs at its `start_points`.
    start_outputs: Vec<Vec<f64>>,
}

impl Controller {
    /// Returns `design` with the `measured` as-built values applied and, separately, the measured control variables. An
    /// as-built value may exceed its range by its tolerance, which happens if the design was on a bound.
    pub fn apply_measured_values<'n>(
        study: &Study,
        design: &[f64],
        measured: impl IntoIterator<Item = (&'n str, f64)>,
    ) -> Result<(Vec<f64>, ControlValues<'n>), Error> {
        let control_indices = &study.control.as_ref().ok_or(Error::MissingSection("control"))?.predicted_indices;
        let (mut point, mut fixed_controls) = (design.to_vec(), Vec::new());
        for (name, value) in measured {
            let index = study.find_variable(name)?;
            if control_indices.contains(&index) {
                fixed_controls.push((name, value));
            } else {
                let variable = &study.variables[index];
                check_range(variable, value, variable.compute_step(value.clamp(variable.min, variable.max)))?;
                point[index] = value;
            }
        }
        Ok((point, fixed_controls))
    }

    /// Plans the points of DB2: a Latin hypercube of the control variables, with the others as in `design`.
    pub fn plan_samples(study: &Study, design: &[f64], seed: u64) -> Result<HypercubePlan, Error> {
        let control = study.control.as_ref().ok_or(Error::MissingSection("control"))?;
        let mut ranges: Vec<_> = design.iter().map(|&value| (value, value)).collect();
        for &index in &control.predicted_indices {
            ranges[index] = (study.variables[index].min, study.variables[index].max);
        }
        Ok(HypercubePlan { ranges, sizes: vec![control.sample_count], seed })
    }

    /// Trains the control network and the device's surrogate in parallel.
    pub fn train(db2: &Database, seed: u64, on_progress: ProgressCallback) -> Result<(Self, TrainingRecord), Error> {
        let inverse_config = InverseConfig::for_control(db2.study)?;
        let (row_indices, variable_indices) =
            (db2.solved_rows("`samples` in [control]")?, inverse_config.variable_indices);
        let limits =
            TrainingLimits { max_iterations: 120, max_stalled_iterations: 15, target_loss: 1e-10, cg_iterations: 25 };
        let surrogate_config = SurrogateConfig {
            variable_indices,
            hidden_width: (8 * variable_indices.len()).clamp(16, 48) - 1,
            max_start_points: 16,
            limits,
        };
        let (network, surrogate) = rayon::join(
            || inverse_config.prepare_dataset(db2, &row_indices, seed).train_network(on_progress),
            || surrogate_config.train(db2, &row_indices, seed, &|_| on_progress(0.0)),
        );
        let ((network, record), (surrogate, _)) = (network?, surrogate?);
        Ok((Self::new(network, surrogate, db2.has_failures()), record))
    }

    pub(crate) fn new(network: Network, surrogate: Surrogate, has_invalid_points: bool) -> Self {
        let start_outputs =
            surrogate.list_start_points().iter().map(|point| surrogate.predict_outputs(point)).collect();
        Self { network, surrogate, has_invalid_points, start_outputs }
    }

    /// Returns the candidate with the attainable profile nearest to the target, and the normalised point that the
    /// control network predicts for that profile.
    fn query_network(&self, study: &Study, problem: &Problem) -> (Candidate, Vec<f64>) {
        let space = &problem.space;
        let merits = self.start_outputs.iter().map(|outputs| problem.compute_merit(outputs)).enumerate();
        let start_index = merits.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(start_index, _)| start_index);
        let start = space.normalise_point(&self.surrogate.start_points.row(start_index).to_vec());
        let settings = SearchSettings {
            // Larger than usual, because no later solve can correct a constraint violation.
            constraint_margin: 1e-3,
            initial_move_limit: 0.3,
            min_improvement: 0.05,
            check_validity: self.has_invalid_points,
            ..SURROGATE_SEARCH
        };
        let mut search = SurrogateSearch { problem, model: &self.surrogate, settings };
        let mut attainable = search.find_local_minimum(start);
        if let Some(start) = separate_frequencies(study, space, &attainable.normalised_point) {
            search.settings.check_validity = true;
            attainable = search.find_local_minimum(start);
        }

        let mut point = space.denormalise_point(&attainable.normalised_point);
        let outputs = self.network.predict(&attainable.outputs[..self.surrogate.point_count()]);
        set_clamped(study, &mut point, &self.surrogate.variable_indices, outputs);
        let normalised_point = space.normalise_point(&point);
        (attainable, separate_frequencies(study, space, &normalised_point).unwrap_or(normalised_point))
    }

    fn build_problem<'a>(&self, goal: &'a Goal) -> Problem<'a> {
        goal.build_subproblem(&self.surrogate.start_points.row(0).to_vec(), &self.surrogate.variable_indices)
    }

    /// Returns the point with the control network's outputs, clamped to the ranges. This is the cascade's last step.
    pub fn propose_point(&self, goal: &Goal) -> Vec<f64> {
        let problem = self.build_problem(goal);
        problem.space.denormalise_point(&self.query_network(goal.study, &problem).1)
    }

    /// Returns the best values of the control variables, with the surrogate's estimate of the profile and constraints.
    ///
    /// Uses the control network's answer unless the surrogate's optimum is better or lies on a bound. The network is
    /// inaccurate at the bounds, and where several control values give the same profile.
    pub fn compute_control(&self, goal: &Goal) -> Answer {
        let problem = self.build_problem(goal);
        let (attainable, normalised_point) = self.query_network(goal.study, &problem);
        let network_candidate = self.surrogate.create_search(&problem).predict_candidate(normalised_point);
        let is_on_bound = attainable.normalised_point.iter().any(|coordinate| !(1e-9..1.0 - 1e-9).contains(coordinate));
        let is_acceptable = network_candidate.merit.violation <= attainable.merit.violation
            && network_candidate.merit.deviation <= attainable.merit.deviation + MAX_EXTRA_DEVIATION_K
            && (!self.has_invalid_points || problem.space.is_valid(&network_candidate.normalised_point));
        let best = if is_acceptable && !is_on_bound { network_candidate } else { attainable };
        self.surrogate.build_estimate(goal, &problem.space, best)
    }
}
