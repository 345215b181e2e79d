//! The errors of a solve.

use inducta_common::cancellation::Cancellation;
use inducta_common::failure::FailureKind;
use inducta_common::geometry::Point;
use inducta_common::result_group::ResultGroup;
use inducta_common::solution::ErrorEstimate;
use inducta_common::{ZERO_CELSIUS, format_rounded};
use inducta_radiation::RadiationError;
use inducta_sparse::numeric::SingularMatrix;

use crate::nonlinear::NewtonError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum SolveError {
    #[error(
        "the device cannot be meshed near {}: curved outlines may be tangent there; \
         separate them by a small gap, or let them share an edge",
        format_point(location)
    )]
    Unmeshable { location: Point },
    #[error("the device exceeds the limit of {limit} {quantity}; use fewer turns, or close its narrowest gaps")]
    TooLarge { quantity: &'static str, limit: usize },
    #[error(
        "the {property} of material `{material}` is {} at {} °C, which is out of range; \
         give an expression that is valid at that temperature, or a table",
        format_rounded(*value, 4), format_rounded(temperature_k - ZERO_CELSIUS, 4)
    )]
    PropertyOutOfRange { material: String, property: &'static str, value: f64, temperature_k: f64 },
    #[error(
        "body `{body}` faces a closed cavity, which `radiation = \"ambient\"` cannot model; \
         remove that line to use view factors"
    )]
    ClosedCavity { body: String },
    #[error(
        "body `{body}` can lose no heat, so it has no steady temperature; \
         give it convection, an emissivity or a cooled neighbour"
    )]
    NoHeatLoss { body: String },
    #[error("the point {} is outside all heated bodies", format_point(point))]
    PointOutsideDomain { point: Point },
    #[error("coil `{coil}` cannot be driven as specified: {reason}")]
    InfeasibleDrive { coil: String, reason: String },
    #[error(
        "thermal runaway above {} °C: the bodies absorb more heat than they can lose",
        format_rounded(temperature_k - ZERO_CELSIUS, 2)
    )]
    ThermalRunaway { temperature_k: f64 },
    #[error("the temperature falls to absolute zero: more heat is extracted from the bodies than is supplied")]
    AbsoluteZero,
    #[error(
        "Newton's method did not converge in {iteration_count} iterations: the last temperature update was {} K, \
         and the relative tolerance is {}",
        format_rounded(*update_k, 3), format_rounded(*tolerance, 3)
    )]
    NotConverged { iteration_count: usize, update_k: f64, tolerance: f64 },
    #[error(
        "the requested accuracy is not reached within the limits of refinement: with {element_count} elements of order \
         {order} the estimated errors are {}; round or separate corners at which parts touch, move probes off them, \
         spread steps in material laws over a range of temperature, or request a lower accuracy",
        format_estimate(estimate)
    )]
    AccuracyNotReached { estimate: Box<ErrorEstimate>, element_count: usize, order: usize },
    #[error("the equations are singular or overflow; check the materials, currents and frequencies for extreme values")]
    Singular,
    #[error(transparent)]
    Radiation(RadiationError),
    #[error("the solve was cancelled")]
    Cancelled,
}

impl SolveError {
    pub fn kind(&self) -> FailureKind {
        match self {
            Self::Unmeshable { .. }
            | Self::PropertyOutOfRange { .. }
            | Self::ClosedCavity { .. }
            | Self::NoHeatLoss { .. }
            | Self::PointOutsideDomain { .. }
            | Self::InfeasibleDrive { .. }
            | Self::ThermalRunaway { .. }
            | Self::AbsoluteZero
            | Self::Radiation(RadiationError::IntersectingFaces | RadiationError::EmissivityOutOfRange(_)) => {
                FailureKind::InvalidDevice
            }
            Self::NotConverged { .. } | Self::Singular => FailureKind::NoConvergence,
            Self::TooLarge { .. }
            | Self::AccuracyNotReached { .. }
            | Self::Radiation(RadiationError::TooManyDofs { .. }) => FailureKind::Limit,
            // The solver must pass closed surfaces, whatever the device.
            Self::Radiation(RadiationError::OpenSurface { .. }) => FailureKind::Internal,
            Self::Cancelled | Self::Radiation(RadiationError::Cancelled) => FailureKind::Cancelled,
        }
    }
}

impl From<RadiationError> for SolveError {
    fn from(error: RadiationError) -> Self {
        if error == RadiationError::Cancelled { Self::Cancelled } else { Self::Radiation(error) }
    }
}

impl From<SingularMatrix> for SolveError {
    fn from(_: SingularMatrix) -> Self {
        Self::Singular
    }
}

impl From<NewtonError> for SolveError {
    fn from(error: NewtonError) -> Self {
        match error {
            NewtonError::NotConverged { iteration_count, update, tolerance } => {
                Self::NotConverged { iteration_count, update_k: update, tolerance }
            }
            NewtonError::NonFiniteStep => Self::Singular,
            NewtonError::Cancelled => Self::Cancelled,
        }
    }
}

pub fn check_cancellation(cancellation: &Cancellation) -> Result<(), SolveError> {
    if cancellation.is_cancelled() { Err(SolveError::Cancelled) } else { Ok(()) }
}

fn format_estimate(estimate: &ErrorEstimate) -> String {
    let figures = estimate.iter_values().map(|(key, value)| format!("{key} = {}", format_rounded(value, 2)));
    figures.collect::<Vec<_>>().join(", ")
}

fn format_point(point: &Point) -> String {
    format!("r = {} m, z = {} m", format_rounded(point.r, 5), format_rounded(point.z, 5))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_update_and_tolerance_if_not_converged() {
        let error =
            SolveError::from(NewtonError::NotConverged { iteration_count: 300, update: 1.2345, tolerance: 2e-5 });
        assert_eq!(error.kind(), FailureKind::NoConvergence);
        assert_eq!(
            error.to_string(),
            "Newton's method did not converge in 300 iterations: the last temperature update was 1.23 K, \
             and the relative tolerance is 2e-5"
        );
    }
}
