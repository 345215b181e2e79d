use inducta_optimise::{Axis, SurrogateModel, SurrogateSearch, minimise_problem};

use crate::fixture::{AnalyticEvaluator, SETTINGS, assert_near, build_planar_problem, sample_starts};

/// The first output has local minima at x = ±1, where it is 2 ± `tilt`. The second is 1 on the line y = x.
pub struct DoubleWell {
    pub tilt: f64,
}

/// Its global minimum is at x = 1.
pub const DOUBLE_WELL: DoubleWell = DoubleWell { tilt: -0.1 };

impl SurrogateModel for DoubleWell {
    fn predict_outputs(&self, point: &[f64]) -> Vec<f64> {
        let (x, y) = (point[0], point[1]);
        vec![2.0 + (x * x - 1.0).powi(2) + self.tilt * (3.0 * x - x.powi(3)) / 2.0, 1.0 + y - x]
    }

    fn compute_jacobian(&self, point: &[f64], axes: &[Axis]) -> Vec<f64> {
        let x = point[0];
        let columns = [[(4.0 * x - 1.5 * self.tilt) * (x * x - 1.0), -1.0], [0.0, 1.0]];
        axes.iter().flat_map(|axis| columns[axis.variable_index()].map(|entry| entry * axis.length())).collect()
    }
}

#[test]
fn ranks_local_minima_of_surrogate() {
    let problem = build_planar_problem(|_| true);
    let search = SurrogateSearch { problem: &problem, model: &DOUBLE_WELL, settings: SETTINGS.surrogate };
    let minima = search.find_local_minima(&sample_starts(&problem.space));
    for (minimum, expected) in [(minima.first(), [1.0, 0.9]), (minima.last(), [-1.0, 1.1])] {
        let minimum = minimum.unwrap();
        let x = problem.space.denormalise_point(&minimum.normalised_point)[0];
        assert_near(&[x, minimum.merit.deviation], &expected, 0.01);
    }
}

#[test]
fn finds_global_minimum_although_surrogate_prefers_other() {
    let problem = build_planar_problem(|_| true);
    // The start near the global minimum is the worse one, so a search without a surrogate skips it.
    let starts = [vec![-1.0, -1.0], vec![1.5, 1.5]];
    let find_optimum = |surrogate: Option<&dyn SurrogateModel>| {
        let mut evaluator = AnalyticEvaluator::new(|x, _| Some(DOUBLE_WELL.predict_outputs(x)));
        let optimum = minimise_problem(&problem, &SETTINGS, &starts, surrogate, &mut evaluator).unwrap().unwrap();
        [optimum.point[0], optimum.merit.deviation]
    };
    assert_near(&find_optimum(None), &[-1.0, 1.1], 0.01);
    assert_near(&find_optimum(Some(&DoubleWell { tilt: 0.1 })), &[1.0, 0.9], 0.01);
}
