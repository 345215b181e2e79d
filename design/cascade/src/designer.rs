//! The models trained on DB1: the design network and the forward surrogate.

use inducta_common::Answer;
use inducta_common::outcome::Coverage;
use inducta_optimise::{Candidate, Merit, Problem, START_GROUP_SIZE, SearchSpace};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::database::Database;
use crate::error::Error;
use crate::goal::Goal;
use crate::inverse::{InverseConfig, set_clamped};
use crate::network::Network;
use crate::parallel::map_in_parallel;
use crate::refinement::{RefinementResult, refine_with_surrogate};
use crate::scores::TrainingRecord;
use crate::solver::Solver;
use crate::surrogate::{Surrogate, SurrogateConfig};
use crate::training::{ProgressCallback, TrainingLimits};

/// The number of DB1 points that the refinement may start from if no other start can be solved.
const FALLBACK_START_COUNT: usize = 16;
/// With fewer rows, the wide surrogate overfits.
const MIN_ROWS_FOR_WIDE_SURROGATE: usize = 1000;
/// The design network is inaccurate at the bounds, where the nearest attainable profile usually lies. It is therefore
/// also queried with the nearest profiles attainable at these normalised distances from the bounds.
const BOUND_MARGINS: [f64; 7] = [0.0, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3];

#[derive(Clone, Debug, PartialEq)]
pub struct Designer {
    pub(crate) network: Network,
    /// Each variable's mean over the samples that the filter kept.
    pub(crate) means: Vec<f64>,
    pub(crate) surrogate: Surrogate,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DesignerRecord {
    pub design: TrainingRecord,
    pub surrogate: TrainingRecord,
    pub coverage: Coverage,
}

impl Designer {
    /// Trains the design network and the surrogate in parallel.
    pub fn train(db1: &Database, seed: u64, on_progress: ProgressCallback) -> Result<(Self, DesignerRecord), Error> {
        let inverse_config = InverseConfig::for_design(db1.study)?;
        let (solved_rows, kept_rows) = (db1.solved_rows("--samples")?, db1.kept_rows()?);
        let all_variables: Vec<usize> = (0..db1.study.variables.len()).collect();
        let limits = TrainingLimits {
            max_iterations: 120,
            max_stalled_iterations: 15,
            target_loss: 1e-8,
            // Iterations are cheaper on a small dataset, so each step can be solved more accurately.
            cg_iterations: (40_000 / solved_rows.len()).clamp(16, 60),
        };
        let surrogate_config = SurrogateConfig {
            variable_indices: &all_variables,
            hidden_width: if solved_rows.len() < MIN_ROWS_FOR_WIDE_SURROGATE { 31 } else { 47 },
            max_start_points: 512,
            limits,
        };

        // The surrogate takes longer to train, so only its progress is reported.
        let (surrogate, network) = rayon::join(
            || surrogate_config.train(db1, &solved_rows, seed, on_progress),
            || inverse_config.prepare_dataset(db1, kept_rows, seed).train_network(&|_| on_progress(0.0)),
        );
        let ((surrogate, surrogate_record), (network, design_record)) = (surrogate?, network?);
        let means =
            (db1.select_variables(kept_rows, &all_variables).sum_axis(Axis(0)) / kept_rows.len() as f64).to_vec();
        let record =
            DesignerRecord { design: design_record, surrogate: surrogate_record, coverage: db1.build_coverage() };
        Ok((Self { network, means, surrogate }, record))
    }

    /// Predicts the profile at the fixed values of `goal`, with the other variables at their initial values.
    pub fn predict(&self, goal: &Goal) -> Result<Answer, Error> {
        let problem = goal.build_subproblem(&goal.study.initial_point(), &[]);
        let candidate = self.surrogate.create_search(&problem).predict_candidate(Vec::new());
        self.build_checked_estimate(goal, &problem.space, candidate)
    }

    /// Returns the point whose predicted profile is nearest to the target, with that profile.
    pub fn find_nearest(&self, goal: &Goal) -> Result<Answer, Error> {
        let problem = goal.build_problem();
        self.build_checked_estimate(goal, &problem.space, self.find_local_optima(&problem).swap_remove(0))
    }

    /// Validates the device first, because the surrogate predicts a profile even where parts collide.
    fn build_checked_estimate(&self, goal: &Goal, space: &SearchSpace, candidate: Candidate) -> Result<Answer, Error> {
        goal.study
            .build_device(&space.denormalise_point(&candidate.normalised_point))
            .map_err(|error| goal.study.locate_error(error))?;
        Ok(self.surrogate.build_estimate(goal, space, candidate))
    }

    /// Refines the design with finite-element solves, starting from `cascade_point` and the surrogate's optima.
    pub fn refine_design<S: Solver>(
        &self,
        goal: &Goal,
        cascade_point: Vec<f64>,
        solver: &S,
    ) -> Result<RefinementResult, S::Error> {
        refine_with_surrogate(goal, &self.collect_starts(goal, cascade_point), Some(&self.surrogate), solver)
    }

    /// Returns the refinement's starting points in priority order: `cascade_point`, the surrogate's optima and, as
    /// fallbacks if those fail to solve, the initial design and the best DB1 points.
    fn collect_starts(&self, goal: &Goal, cascade_point: Vec<f64>) -> Vec<Vec<f64>> {
        let problem = goal.build_problem();
        let to_point = |candidate: Candidate| problem.space.denormalise_point(&candidate.normalised_point);
        let optima = self.find_local_optima(&problem).into_iter().take(START_GROUP_SIZE - 2);
        let ranked_samples = self.surrogate.create_search(&problem).rank_points(&self.surrogate.list_start_points());
        let valid_samples = ranked_samples.into_iter().filter(|start| problem.space.is_valid(&start.normalised_point));

        let mut starts = vec![cascade_point];
        starts.extend(optima.map(to_point));
        starts.push(goal.study.initial_point());
        starts.extend(valid_samples.take(FALLBACK_START_COUNT).map(to_point));
        starts
    }

    /// Returns the surrogate's distinct local optima, best first. The result is never empty.
    fn find_local_optima(&self, problem: &Problem) -> Vec<Candidate> {
        self.surrogate.create_search(problem).find_local_minima(&self.surrogate.list_start_points())
    }

    /// Returns the design network's answer, clamped to the ranges, with the control variables at their initial values.
    ///
    /// A target is rarely attainable, and the network extrapolates poorly to unattainable profiles. It is therefore
    /// queried with attainable profiles near the target, and the surrogate selects the best of its answers.
    pub fn propose_point(&self, goal: &Goal) -> Result<Vec<f64>, Error> {
        let study = goal.study;
        let design = study.design.as_ref().ok_or(Error::MissingSection("design"))?;
        let control_indices = study.control.as_ref().map_or(&[][..], |control| &control.predicted_indices);
        let mut goal = goal.clone();
        for &index in &design.averaged_indices {
            goal.fixed_values[index].get_or_insert(self.means[index]);
        }
        let problem = goal.build_problem();

        let evaluate_query = |&(optimum, bound_margin): &(&Candidate, f64)| {
            let attainable = self.find_interior_optimum(&problem, optimum, bound_margin);
            let mut point = problem.space.denormalise_point(&attainable.normalised_point);
            let outputs = self.network.predict(&attainable.outputs[..self.surrogate.point_count()]);
            set_clamped(study, &mut point, &design.predicted_indices, outputs);
            self.optimise_controls(&goal, &point, control_indices)
        };
        let optima = self.find_local_optima(&problem);
        let queries: Vec<_> = optima
            .iter()
            .take(3)
            .flat_map(|optimum| BOUND_MARGINS.map(|bound_margin| (optimum, bound_margin)))
            .collect();
        let proposals = map_in_parallel(queries.iter(), evaluate_query);
        let best = proposals.into_iter().min_by(|a, b| b.is_valid.cmp(&a.is_valid).then(a.merit.total_cmp(&b.merit)));
        let mut point = best.expect("there is at least one local optimum").point;
        for &index in control_indices {
            point[index] = goal.fixed_values[index].unwrap_or(study.variables[index].initial);
        }
        Ok(point)
    }

    /// Returns the surrogate's local optimum near `optimum` that keeps `bound_margin` from the variables' bounds.
    fn find_interior_optimum(&self, problem: &Problem, optimum: &Candidate, bound_margin: f64) -> Candidate {
        let clamp_coordinate = |coordinate: &f64| coordinate.clamp(bound_margin, 1.0 - bound_margin);
        let mut search = self.surrogate.create_search(problem);
        search.settings.bound_margin = bound_margin;
        search.find_local_minimum(optimum.normalised_point.iter().map(clamp_coordinate).collect())
    }

    /// Returns the device at `point` with the control values that are optimal on the surrogate.
    fn optimise_controls(&self, goal: &Goal, point: &[f64], control_indices: &[usize]) -> Proposal {
        let problem = goal.build_subproblem(point, control_indices);
        let Candidate { normalised_point, merit, .. } =
            self.surrogate.create_search(&problem).find_local_minimum(problem.space.normalise_point(point));
        let is_valid = problem.space.is_valid(&normalised_point);
        Proposal { point: problem.space.denormalise_point(&normalised_point), is_valid, merit }
    }
}

/// One of the design network's answers, with its predicted merit at optimal control values.
struct Proposal {
    point: Vec<f64>,
    is_valid: bool,
    merit: Merit,
}
