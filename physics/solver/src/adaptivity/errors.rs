//! The estimated error of each promised result, and the tolerances that the default accuracy promises.

use inducta_common::solution::ErrorEstimate;

pub const TEMPERATURE_TOLERANCE: f64 = 1e-3;
pub const POWER_TOLERANCE: f64 = 5e-3;
const INDUCTANCE_TOLERANCE: f64 = 5e-3;
const RESISTANCE_TOLERANCE: f64 = 2e-2;
const LOSS_TOLERANCE: f64 = 5e-2;

#[derive(Clone, Copy, Default)]
pub struct ResultError {
    /// In the result's unit. It has the sign of the change from the lower level.
    pub absolute: f64,
    /// The value that the tolerance is relative to. If it is zero, the result is exact.
    pub scale: f64,
}

impl ResultError {
    pub fn to_relative(self) -> f64 {
        if self.scale > 0.0 { self.absolute / self.scale } else { 0.0 }
    }

    /// Raises the magnitude to at least that of `bound`.
    pub fn raise_to(&mut self, bound: f64) {
        self.absolute = self.absolute.abs().max(bound.abs()).copysign(self.absolute);
    }

    /// Increases the magnitude by that of `term`.
    pub fn add_magnitude(&mut self, term: f64) {
        self.absolute += term.copysign(self.absolute);
    }
}

pub struct CoilErrors {
    pub inductance: ResultError,
    pub resistance: ResultError,
    pub loss: ResultError,
    /// Of I². It is zero if the current is prescribed.
    pub current_squared: ResultError,
}

impl CoilErrors {
    /// Returns the errors of the reactive and of the resistive results, as multiples of their tolerances.
    pub fn compute_tolerance_ratios(&self) -> [f64; 2] {
        let [inductance, resistance, loss] =
            [self.inductance, self.resistance, self.loss].map(|error| error.to_relative().abs());
        [inductance / INDUCTANCE_TOLERANCE, (resistance / RESISTANCE_TOLERANCE).max(loss / LOSS_TOLERANCE)]
    }
}

/// A vector is empty if the device has no such results.
#[derive(Default)]
pub struct Errors {
    /// Of the temperature at each sample point.
    pub points: Vec<ResultError>,
    /// Of each body's mean temperature, and of its power.
    pub means: Vec<ResultError>,
    pub powers: Vec<ResultError>,
    pub coils: Vec<CoilErrors>,
    /// The largest error of a temperature or a power that the magnetic field causes, and that the view factors
    /// cause, as multiples of the tolerance.
    pub magnetic_error_ratio: f64,
    pub view_factor_error_ratio: f64,
}

impl Errors {
    /// Returns the largest error, as a multiple of its tolerance.
    pub fn find_max_error_ratio(&self) -> f64 {
        let coil_ratios = self.coils.iter().flat_map(CoilErrors::compute_tolerance_ratios);
        coil_ratios.fold(self.find_max_heating_ratio(), f64::max)
    }

    /// As [`Self::find_max_error_ratio`], for the temperatures and the bodies' powers.
    pub fn find_max_heating_ratio(&self) -> f64 {
        let temperature = find_max_relative(self.points.iter().chain(&self.means)).unwrap_or(0.0);
        (temperature / TEMPERATURE_TOLERANCE).max(find_max_relative(&self.powers).unwrap_or(0.0) / POWER_TOLERANCE)
    }

    /// Raises each error to at least `fraction` of that in `previous`.
    pub fn raise_to_fraction(&mut self, previous: &Self, fraction: f64) {
        let results = self.points.iter_mut().chain(&mut self.means).chain(&mut self.powers);
        let previous_results = previous.points.iter().chain(&previous.means).chain(&previous.powers);
        let coil_results = self.coils.iter_mut().zip(&previous.coils).flat_map(|(coil, previous)| {
            [
                (&mut coil.inductance, &previous.inductance),
                (&mut coil.resistance, &previous.resistance),
                (&mut coil.loss, &previous.loss),
            ]
        });
        for (error, previous) in results.zip(previous_results).chain(coil_results) {
            error.raise_to(fraction * previous.absolute);
        }
    }

    /// Raises the temperatures' errors to `ratio` times their tolerance, for view factors that both levels share.
    pub fn raise_to_view_factor_error(&mut self, ratio: f64) {
        self.view_factor_error_ratio = self.view_factor_error_ratio.max(ratio);
        for error in self.points.iter_mut().chain(&mut self.means) {
            error.raise_to(ratio * TEMPERATURE_TOLERANCE * error.scale);
        }
    }

    /// Returns the largest errors. `accepted_ratio` is the multiple of the tolerances that the accuracy accepts.
    pub fn to_estimate(&self, accepted_ratio: f64) -> ErrorEstimate {
        // The smaller a difference of two levels, the more likely it has partly cancelled. So an error is reported with
        // a safety factor, which falls from 2 for a small error to 1 for one that is just accepted.
        let compute_safety_factor =
            |relative: f64, tolerance: f64| (2.0 - relative / (accepted_ratio * tolerance)).max(1.0);
        let to_percent = |relative: Option<f64>, tolerance: f64| {
            relative.map(|relative| 100.0 * relative * compute_safety_factor(relative, tolerance))
        };
        let temperatures = self.points.iter().chain(&self.means);
        let temperature = find_max_relative(temperatures.clone());
        let temperature_factor = compute_safety_factor(temperature.unwrap_or(0.0), TEMPERATURE_TOLERANCE);
        let find_coil_error =
            |select: fn(&CoilErrors) -> &ResultError| find_max_relative(self.coils.iter().map(select));
        ErrorEstimate {
            temperature_k: temperatures.map(|error| temperature_factor * error.absolute.abs()).reduce(f64::max),
            temperature_percent: to_percent(temperature, TEMPERATURE_TOLERANCE),
            power_percent: to_percent(find_max_relative(&self.powers), POWER_TOLERANCE),
            resistance_percent: to_percent(find_coil_error(|coil| &coil.resistance), RESISTANCE_TOLERANCE),
            inductance_percent: to_percent(find_coil_error(|coil| &coil.inductance), INDUCTANCE_TOLERANCE),
            loss_percent: to_percent(find_coil_error(|coil| &coil.loss), LOSS_TOLERANCE),
        }
    }
}

pub fn find_max_relative<'a>(errors: impl IntoIterator<Item = &'a ResultError>) -> Option<f64> {
    errors.into_iter().map(|error| error.to_relative().abs()).reduce(f64::max)
}
