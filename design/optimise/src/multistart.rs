//! Surrogate-assisted multistart search, which ranks several starts by the local minima that they converge to.
//!
//! The surrogate's error often exceeds the difference between two local minima, so it cannot rank them. With an
//! additive correction from one evaluation it still gives a descent direction, so a step costs one evaluation for any
//! number of variables.

use crate::candidate::{Candidate, select_distinct};
use crate::evaluator::{BudgetedEvaluator, Evaluator};
use crate::problem::Merit;
use crate::slp::SearchSettings;
use crate::surrogate::SurrogateSearch;

const ROUND_COUNT: usize = 5;
/// The number of iterations on the corrected surrogate per evaluation.
const SURROGATE_ITERATIONS: usize = 5;
const INITIAL_MOVE_LIMIT: f64 = 0.025;
const LOOKAHEAD_MOVE_LIMIT: f64 = 0.01;
/// A start takes no step if its predicted deviation exceeds the best start's by this factor.
const PRUNING_RATIO: f64 = 3.0;

/// Returns the distinct final candidates, best first. `starts` must not be empty. A step is evaluated only if it is
/// predicted to reduce the constraint violation, or the deviation by more than `min_improvement`.
pub(crate) fn run_multistart<E: Evaluator>(
    evaluator: &mut BudgetedEvaluator<E>,
    search: &SurrogateSearch,
    starts: Vec<Candidate>,
    min_improvement: f64,
) -> Result<Vec<Candidate>, E::Error> {
    let states = starts.into_iter().map(|start| SearchState::new(search, start, INITIAL_MOVE_LIMIT));
    let mut states = rank_distinct_states(states.collect());
    for _ in 0..ROUND_COUNT {
        let best_merit = states[0].lookahead_merit;
        let (active_indices, normalised_points): (Vec<_>, Vec<_>) = (0..states.len())
            .filter_map(|index| Some((index, states[index].propose_step(search, best_merit, min_improvement)?)))
            .unzip();
        for (index, trial) in active_indices.into_iter().zip(evaluator.evaluate_batch(&normalised_points)?) {
            states[index].apply_trial(search, trial);
        }
        states = rank_distinct_states(states);
    }
    Ok(states.into_iter().map(|state| state.candidate).collect())
}

struct SearchState {
    candidate: Candidate,
    /// The predicted merit after one short step, so that a marginal constraint violation does not decide the ranking.
    lookahead_merit: Merit,
    move_limit: f64,
}

impl SearchState {
    fn new(search: &SurrogateSearch, candidate: Candidate, move_limit: f64) -> Self {
        let lookahead_merit = predict_minimum(search, &candidate, LOOKAHEAD_MOVE_LIMIT, 1).merit;
        Self { candidate, lookahead_merit, move_limit }
    }

    /// Returns the normalised point to evaluate next, if any.
    fn propose_step(&self, search: &SurrogateSearch, best_merit: Merit, min_improvement: f64) -> Option<Vec<f64>> {
        let Candidate { normalised_point, merit, .. } =
            predict_minimum(search, &self.candidate, self.move_limit, SURROGATE_ITERATIONS);
        let improves = merit.violation < self.candidate.merit.violation
            || merit.deviation < self.candidate.merit.deviation - min_improvement;
        let is_competitive = best_merit.violation > 0.0 || merit.deviation < PRUNING_RATIO * best_merit.deviation;
        (improves && is_competitive).then_some(normalised_point)
    }

    /// Moves to `trial` if it is better, and otherwise shrinks the move limit. `None` is a failed evaluation.
    fn apply_trial(&mut self, search: &SurrogateSearch, trial: Option<Candidate>) {
        match trial.map(|candidate| Self::new(search, candidate, self.move_limit)) {
            Some(trial) if trial.lookahead_merit < self.lookahead_merit => *self = trial,
            _ => self.move_limit *= 0.2,
        }
    }
}

fn predict_minimum(search: &SurrogateSearch, start: &Candidate, move_limit: f64, max_iterations: usize) -> Candidate {
    let settings = SearchSettings { initial_move_limit: move_limit, max_iterations, ..search.settings };
    SurrogateSearch { settings, ..*search }.find_corrected_minimum(start)
}

fn rank_distinct_states(mut states: Vec<SearchState>) -> Vec<SearchState> {
    states.sort_by(|a, b| a.lookahead_merit.total_cmp(&b.lookahead_merit));
    select_distinct(states, |state| &state.candidate)
}
