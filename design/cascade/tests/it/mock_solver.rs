//! A mock solver with an analytic temperature profile for a plate above two heating rings.

use std::sync::Mutex;

use inducta_cascade::{
    Controller, Database, Designer, DesignerRecord, Error, Goal, HypercubePlan, LatinHypercube, Solver, TrainingRecord,
};
use inducta_common::TargetCurve;
use inducta_common::failure::{FailureKind, SolveFailure};
use inducta_common::solution::{Accuracy, Solution};
use inducta_study::Study;

/// The block collides with the plate where `gap` + `shift` / 10 is under `CLEARANCE`.
const STUDY: &str = r#"
format = 1
name = "Mock"
length_unit = "mm"

[parameters]
CLEARANCE = 0

[variables]
inner = { min = 20, max = 200, initial = 100 }
outer = { min = 20, max = 200, initial = 100 }
gap = { min = 5, max = 50, initial = 40 }
shift = { min = -20, max = 20, initial = 0 }

[materials.steel]
thermal_conductivity = 20
emissivity = 0.5

[[bodies]]
name = "plate"
material = "steel"
rectangle = { r = [0, 100], z = [0, 100] }

[[bodies]]
name = "block"
material = "steel"
rectangle = { r = [0, 100], z = [-200, "CLEARANCE - gap - shift / 10"] }
cooled_c = 20

[surroundings]
temperature_c = 20
convection = 10

[probes]
centre = [0, 100]

[profile]
from = [0, 100]
to = [100, 100]
points = 41

[target]
temperature_c = 600
tolerance_k = 10

[design]
samples = 500
predicted = ["gap", "shift"]
hidden_layers = [24, 12]

[control]
samples = 150
predicted = ["inner", "outer"]
hidden_layers = [12, 8]
"#;

pub struct MockSolver {
    pub study: Study,
    /// The amplitude of the discontinuous noise that simulates remeshing at the default accuracy.
    pub noise_amplitude_k: f64,
    /// Maps `shift` to the outer ring's radial offset.
    pub ring_offset: fn(f64) -> f64,
    /// The accuracy of every solve so far.
    pub solve_log: Mutex<Vec<Accuracy>>,
}

impl MockSolver {
    /// Creates the solver for `STUDY` with the (old, new) text replacements in `edits` applied.
    pub fn with_edits(edits: &[(&str, &str)]) -> Self {
        let text = edits.iter().fold(STUDY.to_owned(), |text, (old, new)| {
            assert!(text.contains(old), "{old}");
            text.replace(old, new)
        });
        Self {
            study: Study::parse("mock.toml", &text).unwrap(),
            noise_amplitude_k: 0.0,
            ring_offset: |shift| shift,
            solve_log: Mutex::default(),
        }
    }

    pub fn with_constraint(constraint: &str) -> Self {
        Self::with_edits(&[("[design]", &format!("[[constraints]]\n{constraint}\n[design]"))])
    }

    pub fn compute_profile(&self, point: &[f64]) -> Vec<f64> {
        let &[inner, outer, gap, shift] = point else { panic!("expected four variables") };
        let shift = (self.ring_offset)(shift);
        let ring_power = |r: f64, ring_radius: f64, current: f64, width: f64| {
            current.powi(2) / (1.0 + ((r - ring_radius) / width).powi(2))
        };
        let total_power = |r: f64| {
            ring_power(r, 10.0, inner, 40.0) + ring_power(r, 85.0 + shift, outer, 20.0 + gap) * 30.0 / (10.0 + gap)
        };
        self.study
            .profile_positions()
            .into_iter()
            .map(|r| (293f64.powi(4) + 4e7 * total_power(r)).powf(0.25) - 273.0)
            .collect()
    }

    /// Returns the goal whose target is the profile at `point`.
    pub fn build_goal_from_point(&self, point: &[f64]) -> Goal<'_> {
        let curve = TargetCurve { position: Vec::new(), values: self.compute_profile(point) };
        Goal::new(&self.study, self.study.build_target(&curve).unwrap())
    }

    pub fn solve_point(&self, point: &[f64], accuracy: Accuracy) -> Result<Solution, SolveFailure> {
        self.study.build_device(point).map_err(|error| SolveFailure::new(FailureKind::InvalidDevice, error))?;
        let noise_k = self.noise_amplitude_k * (point[2] * 7.0 + point[3] * 3.0).floor().sin()
            / if accuracy == Accuracy::Default { 1.0 } else { 10.0 };
        let temperature_c: Vec<_> = self.compute_profile(point).into_iter().map(|value| value + noise_k).collect();
        let probes = [("centre".to_owned(), temperature_c[0])].into();
        Ok(Solution { variables: self.study.to_variable_map(point), temperature_c, probes, ..Solution::default() })
    }

    pub fn build_database(&self, points: impl IntoIterator<Item = Vec<f64>>) -> Database<'_> {
        let mut database = Database::new(&self.study);
        points.into_iter().for_each(|point| database.push(&point, &self.solve_point(&point, Accuracy::Default)));
        database
    }

    pub fn train_designer(&self, sample_count: usize) -> Result<(Designer, DesignerRecord), Error> {
        let ranges: Vec<_> = self.study.variables.iter().map(|variable| (variable.min, variable.max)).collect();
        Designer::train(&self.build_database(sample_points(&ranges, sample_count, 1)), 1, &|_| true)
    }

    pub fn train_controller(&self, design: &[f64]) -> (Controller, TrainingRecord) {
        Controller::train(
            &self.build_database(
                LatinHypercube::new(&Controller::plan_samples(&self.study, design, 1).unwrap()).iter_points(),
            ),
            1,
            &|_| true,
        )
        .unwrap()
    }

    pub fn build_uniform_goal(&self, temperature_c: f64) -> Goal<'_> {
        Goal::new(&self.study, self.study.build_uniform_target(temperature_c).unwrap())
    }

    /// Returns the minimum deviation over the points in `ranges` that `is_feasible` accepts, by random search in a
    /// shrinking window.
    pub fn find_min_deviation(&self, goal: &Goal, ranges: &[(f64, f64)], is_feasible: impl Fn(&[f64]) -> bool) -> f64 {
        let (mut min_deviation, mut centre) =
            (f64::INFINITY, ranges.iter().map(|(min, max)| min.midpoint(*max)).collect::<Vec<_>>());
        for round in 0..30 {
            let window_around = |((min, max), coordinate): (&(f64, f64), &f64)| {
                let half_width = (max - min) * 0.75f64.powi(round);
                (coordinate - half_width, coordinate + half_width)
            };
            let window: Vec<_> = ranges.iter().zip(&centre).map(window_around).collect();
            for point in sample_points(&window, 300, round as u64) {
                let point: Vec<_> =
                    point.iter().zip(ranges).map(|(value, &(min, max))| value.clamp(min, max)).collect();
                let deviation = goal.target.compute_max_deviation_k(&self.compute_profile(&point));
                if deviation < min_deviation && is_feasible(&point) {
                    (min_deviation, centre) = (deviation, point);
                }
            }
        }
        min_deviation
    }
}

pub const RANGES: [(f64, f64); 4] = [(20.0, 200.0), (20.0, 200.0), (5.0, 50.0), (-20.0, 20.0)];

impl Solver for MockSolver {
    type Error = Error;

    fn solve_points(
        &self,
        points: &[Vec<f64>],
        accuracy: Accuracy,
    ) -> Result<Vec<Result<Solution, SolveFailure>>, Error> {
        self.solve_log.lock().unwrap().extend(points.iter().map(|_| accuracy));
        Ok(points.iter().map(|point| self.solve_point(point, accuracy)).collect())
    }
}

pub fn sample_points(ranges: &[(f64, f64)], sample_count: usize, seed: u64) -> Vec<Vec<f64>> {
    LatinHypercube::new(&HypercubePlan { ranges: ranges.into(), sizes: vec![sample_count], seed })
        .iter_points()
        .collect()
}
