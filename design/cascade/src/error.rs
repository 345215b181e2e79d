//! The errors of training, queries and stored networks.

use inducta_study::StudyError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the study has no [{0}] section")]
    MissingSection(&'static str),
    #[error(transparent)]
    Study(#[from] StudyError),
    /// A user-supplied value is invalid.
    #[error("{0}")]
    InvalidSetting(String),
    #[error("{0}")]
    TooFewRows(String),
    #[error("the solve failed for every starting point of the refinement: {0}")]
    NoSolvableStart(String),
    #[error("training was interrupted")]
    Interrupted,
    #[error("cannot read the stored networks: {0}")]
    Archive(String),
}
