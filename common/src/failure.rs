//! Why a point has no solution, in the form that crosses processes and is stored.

/// The class of a failure, for callers that react to its cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// The sample was stored before failures had kinds.
    #[default]
    Unspecified,
    /// The point describes no valid device, or one that has no steady state under its drives.
    InvalidDevice,
    /// A nonlinear or linear solver did not converge.
    NoConvergence,
    /// The device exceeds a limit of the mesh or of the view factors.
    Limit,
    Timeout,
    Cancelled,
    /// The solver panicked, its process crashed, or its result was malformed.
    Internal,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SolveFailure {
    pub kind: FailureKind,
    /// The cause with its figures, and after a semicolon what to do.
    pub message: String,
}

impl SolveFailure {
    pub fn new(kind: FailureKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }
}
