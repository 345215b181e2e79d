//! Why a request has no solution, and where in its study the cause is.

use inducta_common::failure::{FailureKind, SolveFailure};
use inducta_solver::SolveError;
use inducta_study::{DeviceError, ErrorSubject, Study, StudyError};

#[derive(Clone, Debug, thiserror::Error)]
pub enum EngineError {
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error(transparent)]
    Solver(#[from] SolveError),
    #[error("the solver panicked: {0}")]
    Panic(String),
}

impl EngineError {
    pub fn kind(&self) -> FailureKind {
        match self {
            Self::Device(_) => FailureKind::InvalidDevice,
            Self::Solver(error) => error.kind(),
            Self::Panic(_) => FailureKind::Internal,
        }
    }

    /// Returns the error with its span in `study`, or `None` if the study is valid and only this point has no solution.
    pub fn to_study_error(&self, study: &Study) -> Option<StudyError> {
        let error = match self {
            Self::Device(error) => return Some(study.locate_error(error.clone())),
            Self::Solver(error) => error,
            Self::Panic(_) => return None,
        };
        let subject = match error {
            SolveError::NoHeatLoss { body } | SolveError::ClosedCavity { body } => ErrorSubject::Body(body),
            SolveError::PropertyOutOfRange { material, property, .. } => {
                ErrorSubject::Property { material, key: property }
            }
            SolveError::Unmeshable { .. } | SolveError::PointOutsideDomain { .. } => ErrorSubject::Study,
            _ if error.kind() == FailureKind::Limit => ErrorSubject::Study,
            _ => return None,
        };
        Some(study.locate_solver_error(subject, &error.to_string()))
    }
}

impl From<EngineError> for SolveFailure {
    fn from(error: EngineError) -> Self {
        Self::new(error.kind(), error)
    }
}
