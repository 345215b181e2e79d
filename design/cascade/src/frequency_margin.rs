//! Keeps designs clear of the points at which two independent supplies have the same frequency.

use inducta_optimise::{Axis, SearchSpace};
use inducta_study::Study;

/// The relative difference that a design keeps. The frequencies then stay apart if each drifts by its default tolerance
/// of 2 %.
const DESIGN_SEPARATION: f64 = 0.05;
/// The first step that is tried to separate frequencies, in normalised coordinates, and the growth of the next ones.
const FIRST_STEP: f64 = 1e-3;
const STEP_GROWTH: f64 = 1.25;

/// The least separation of each pair of [`Study::compute_frequency_separations`].
pub(crate) struct FrequencyMargins(Vec<f64>);

impl FrequencyMargins {
    /// Limits each margin to half of the separation that moving one of `axes` from `base_point` attains, so that narrow
    /// ranges and fixed values leave valid points.
    pub fn new(study: &Study, base_point: &[f64], axes: &[Axis]) -> Self {
        let mut separations = study.compute_frequency_separations(base_point).unwrap_or_default();
        for index in axes.iter().map(Axis::variable_index).filter(|_| study.initial_device().supplies.len() > 1) {
            for bound in [study.variables[index].min, study.variables[index].max] {
                let point = [&base_point[..index], &[bound], &base_point[index + 1..]].concat();
                let attained = study.compute_frequency_separations(&point).unwrap_or_default();
                separations.iter_mut().zip(attained).for_each(|(max, separation)| *max = max.max(separation));
            }
        }
        Self(separations.into_iter().map(|separation| DESIGN_SEPARATION.min(separation / 2.0)).collect())
    }

    pub fn are_met_at(&self, study: &Study, point: &[f64]) -> bool {
        let are_met = |separations: Vec<f64>| separations.iter().zip(&self.0).all(|(actual, margin)| actual >= margin);
        self.0.is_empty() || study.compute_frequency_separations(point).is_ok_and(are_met)
    }
}

/// If `normalised_point` has frequencies that are too close, returns the nearest valid point along one axis.
pub(crate) fn separate_frequencies(study: &Study, space: &SearchSpace, normalised_point: &[f64]) -> Option<Vec<f64>> {
    let separations = study.compute_frequency_separations(&space.denormalise_point(normalised_point)).ok()?;
    if separations.iter().all(|&separation| separation >= DESIGN_SEPARATION) || space.is_valid(normalised_point) {
        return None;
    }
    let steps = std::iter::successors(Some(FIRST_STEP), |&step| (step < 1.0).then_some(STEP_GROWTH * step));
    let moves = steps.flat_map(|step| (0..normalised_point.len()).flat_map(move |axis| [(axis, step), (axis, -step)]));
    let mut points = moves.map(|(axis, step)| {
        let mut moved_point = normalised_point.to_vec();
        moved_point[axis] = (moved_point[axis] + step).clamp(0.0, 1.0);
        moved_point
    });
    points.find(|point| space.is_valid(point))
}
