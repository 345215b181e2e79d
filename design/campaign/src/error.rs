//! The errors of a campaign's steps and queries.

use inducta_common::failure::SolveFailure;
use inducta_study::StudyError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Study(#[from] StudyError),
    #[error(transparent)]
    Cascade(#[from] inducta_cascade::Error),
    /// The query's fixed values caused the inner error.
    #[error("with the fixed values, {0}")]
    FixedValues(Box<Error>),
    #[error("the campaign is not finished; complete it with `inducta run`")]
    Unfinished,
    #[error("{subject} cannot be solved: {failure}")]
    Unsolvable { subject: &'static str, failure: SolveFailure },
    #[error("the campaign's `{name}` is not valid: {cause}")]
    InvalidArtifact { name: String, cause: String },
    /// An error of the [`Backend`](crate::Backend), whose owner can downcast it.
    #[error(transparent)]
    Backend(Box<dyn std::error::Error + Send + Sync>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    InvalidInput,
    /// The input is valid, but the campaign lacks the data or the solutions to answer it.
    NotReady,
    Cancelled,
    Internal,
}

impl Error {
    pub fn kind(&self) -> ErrorKind {
        use inducta_cascade::Error as Cause;
        match self {
            Self::Study(_) | Self::FixedValues(_) => ErrorKind::InvalidInput,
            Self::Unfinished | Self::Unsolvable { .. } => ErrorKind::NotReady,
            Self::InvalidArtifact { .. } | Self::Backend(_) => ErrorKind::Internal,
            Self::Cascade(cause) => match cause {
                Cause::Study(_) | Cause::InvalidSetting(_) => ErrorKind::InvalidInput,
                Cause::MissingSection(_) | Cause::TooFewRows(_) | Cause::NoSolvableStart(_) => ErrorKind::NotReady,
                Cause::Interrupted => ErrorKind::Cancelled,
                Cause::Archive(_) => ErrorKind::Internal,
            },
        }
    }

    pub(crate) fn from_invalid_artifact(name: &str, cause: impl ToString) -> Self {
        Self::InvalidArtifact { name: name.to_owned(), cause: cause.to_string() }
    }
}
