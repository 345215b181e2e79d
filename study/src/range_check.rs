//! Checks that a study defines a valid device throughout its variables' ranges.

use crate::Study;
use crate::error::{DeviceError, StudyError};
use crate::syntax::Name;
use inducta_common::device::{Conductor, Device};
use inducta_common::format_rounded;

/// The total number of edges and turns to build over all samples, so that a large device gets fewer samples.
const EDGE_BUDGET: usize = 200_000;
/// The source bytes that count as one edge in `EDGE_BUDGET`: long tables and expressions also take time.
const BYTES_PER_EDGE: usize = 50;
const MIN_SAMPLES: usize = 50;
const MAX_SAMPLES: usize = 1_000;

/// The result of [`Study::check_ranges`].
#[derive(Clone, Debug, Default)]
pub struct RangeCheck {
    /// The number of quasi-random points checked.
    pub sample_count: usize,
    /// The number of samples at which parts overlap, or a part intersects itself or the axis.
    pub collision_count: usize,
    /// The number of samples without a valid device, including collisions.
    pub invalid_count: usize,
    /// The number of points checked with one or all variables at a bound.
    pub extreme_count: usize,
    pub invalid_extreme_count: usize,
    /// One minimal failing point for each distinct error location in the file.
    pub invalid_points: Vec<InvalidPoint>,
    /// One error for each variable that neither the device nor a constraint uses, e.g. because a literal replaces it.
    pub unused_variables: Vec<StudyError>,
}

/// A point at which the study does not define a valid device.
#[derive(Clone, Debug)]
pub struct InvalidPoint {
    /// The variables that must differ from their initial values to reproduce `error`, with their values.
    pub settings: Vec<(String, f64)>,
    pub error: DeviceError,
}

impl InvalidPoint {
    /// Returns `error` located in the study's file, with `settings` prefixed to its cause.
    pub fn to_study_error(&self, study: &Study) -> StudyError {
        let settings = self.settings.iter().map(|(name, value)| format!("{name} = {}", format_rounded(*value, 6)));
        study.locate_error(
            self.error.clone().with_prefix(&format!("with {}, ", settings.collect::<Vec<_>>().join(", "))),
        )
    }
}

impl RangeCheck {
    /// Returns an error if every sample is invalid, since a campaign could then solve none.
    pub fn require_valid_sample(&self, study: &Study) -> Result<(), StudyError> {
        match self.invalid_points.last() {
            Some(invalid_point) if self.invalid_count == self.sample_count => Err(study
                .locate_error(invalid_point.error.clone().with_prefix("no sample in the ranges describes a device: "))),
            _ => Ok(()),
        }
    }
}

impl Study {
    /// Builds the device at each variable's bounds, at the corners of the variable space, and at quasi-random points.
    pub fn check_ranges(&self) -> RangeCheck {
        let (variable_count, initial_point) = (self.variables.len(), self.initial_point());
        if variable_count == 0 {
            return RangeCheck::default();
        }
        let device_size = count_edges_and_turns(self.initial_device()).max(self.text.len() / BYTES_PER_EDGE);
        let sample_count = (EDGE_BUDGET / device_size).clamp(MIN_SAMPLES, MAX_SAMPLES);
        let mut range_check =
            RangeCheck { sample_count, unused_variables: self.find_unused_variables(), ..RangeCheck::default() };
        let bound_points = (0..variable_count).flat_map(|index| self.move_to_bounds(&initial_point, index));
        let corners = generate_corners(variable_count, sample_count)
            .into_iter()
            .filter(|_| variable_count > 1)
            .map(|normalised_point| self.denormalise_point(&normalised_point));
        for point in bound_points.chain(corners) {
            range_check.extreme_count += 1;
            range_check.invalid_extreme_count +=
                usize::from(self.check_point(point, &mut range_check.invalid_points).is_some());
        }
        for normalised_point in generate_richtmyer_sequence(variable_count).take(sample_count) {
            if let Some(error) =
                self.check_point(self.denormalise_point(&normalised_point), &mut range_check.invalid_points)
            {
                range_check.invalid_count += 1;
                range_check.collision_count += usize::from(error.is_collision());
            }
        }
        range_check
    }

    /// Perturbs each variable from a quasi-random point, since a zero in the initial point can mask a dependency.
    fn find_unused_variables(&self) -> Vec<StudyError> {
        let mut points = generate_richtmyer_sequence(self.variables.len())
            .take(MIN_SAMPLES)
            .map(|normalised_point| self.denormalise_point(&normalised_point));
        let Some((device, point)) = points.find_map(|point| Some((self.build_device(&point).ok()?, point))) else {
            return Vec::new();
        };
        let is_unused = |&(index, _): &(usize, _)| {
            self.move_to_bounds(&point, index).iter().all(|perturbed_point| {
                self.build_device(perturbed_point).is_ok_and(|other_device| other_device == device)
                    && !self
                        .constraints
                        .iter()
                        .any(|constraint| constraint.has_changed_operand(&point, perturbed_point))
            })
        };
        let unused = self.file.variables.keys().enumerate().filter(is_unused);
        let build_error = |(_, name): (usize, &Name)| {
            let error = name.build_error(format!("variable `{name}` changes nothing in the device"));
            self.locate_error(error.with_hint(format!(
                "write \"{name}\" where it applies, or remove it from [variables] and wherever else it is named"
            )))
        };
        unused.map(build_error).collect()
    }

    /// Returns two copies of `point`, with variable `index` at its `min` and at its `max`.
    fn move_to_bounds(&self, point: &[f64], index: usize) -> [Vec<f64>; 2] {
        let variable = &self.variables[index];
        [variable.min, variable.max].map(|bound| [&point[..index], &[bound], &point[index + 1..]].concat())
    }

    fn denormalise_point(&self, normalised_point: &[f64]) -> Vec<f64> {
        self.variables
            .iter()
            .zip(normalised_point)
            .map(|(variable, &fraction)| variable.denormalise(fraction))
            .collect()
    }

    fn check_point(&self, point: Vec<f64>, invalid_points: &mut Vec<InvalidPoint>) -> Option<DeviceError> {
        const MAX_INVALID_POINTS: usize = 10;
        let error = self.build_device(&point).err()?;
        if invalid_points.len() < MAX_INVALID_POINTS
            && !invalid_points.iter().any(|invalid_point| invalid_point.error.has_same_spans(&error))
        {
            invalid_points.push(self.shrink_invalid_point(point, error.clone()));
        }
        Some(error)
    }

    /// Resets each variable that `error` does not depend on to its initial value.
    fn shrink_invalid_point(&self, mut point: Vec<f64>, mut error: DeviceError) -> InvalidPoint {
        let mut settings = Vec::new();
        for (index, variable) in self.variables.iter().enumerate() {
            if point[index] == variable.initial {
                continue;
            }
            let value = std::mem::replace(&mut point[index], variable.initial);
            match self.build_device(&point) {
                Err(other_error) if other_error.has_same_spans(&error) => error = other_error,
                _ => {
                    point[index] = value;
                    settings.push((variable.name.clone(), value));
                }
            }
        }
        InvalidPoint { settings, error }
    }
}

fn count_edges_and_turns(device: &Device) -> usize {
    let turn_counts = device.coils.iter().map(|coil| match &coil.conductor {
        Conductor::Solid { turns, .. } => turns.len(),
        Conductor::Stranded { .. } => 1,
    });
    turn_counts.chain(device.bodies.iter().map(|body| body.shape.edges().count())).sum()
}

/// Returns all corners of the unit hypercube, or a quasi-random selection of `max_count` if there are more.
fn generate_corners(dimension_count: usize, max_count: usize) -> Vec<Vec<f64>> {
    if dimension_count > max_count.ilog2() as usize {
        return generate_richtmyer_sequence(dimension_count)
            .take(max_count)
            .map(|normalised_point| normalised_point.into_iter().map(f64::round).collect())
            .collect();
    }
    (0..1 << dimension_count)
        .map(|corner| (0..dimension_count).map(|axis| f64::from(corner >> axis & 1)).collect())
        .collect()
}

/// Richtmyer's low-discrepancy sequence in the unit hypercube: multiples of the square roots of primes, modulo one.
fn generate_richtmyer_sequence(dimension_count: usize) -> impl Iterator<Item = Vec<f64>> {
    let primes = (2u32..).filter(|&number| (2..=number.isqrt()).all(|divisor| number % divisor != 0));
    let steps: Vec<f64> = primes.take(dimension_count).map(|prime| f64::from(prime).sqrt()).collect();
    (1..).map(move |index| steps.iter().map(|step| (f64::from(index) * step).fract()).collect())
}
