//! The coordinator's errors, and the kinds from which gRPC and HTTP status codes are derived.

use std::time::Duration;

use inducta_study::{StudyError, limits};

use crate::status::CampaignState;
use crate::store::StoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the request has no {0}")]
    MissingField(&'static str),
    #[error("unknown design method {0}")]
    UnknownMethod(i32),
    #[error("{file_name}: a campaign needs {requirement}")]
    IncompleteStudy { file_name: String, requirement: &'static str },
    #[error(transparent)]
    InvalidToml(#[from] toml::de::Error),
    #[error("samples must be from 1 to {max}, not {0}", max = limits::MAX_SAMPLES)]
    InvalidSampleCount(u32),
    #[error("a point must have {dimension} finite values, got {point:?}")]
    InvalidPoint { dimension: usize, point: Vec<f64> },
    #[error("there is no export `{0:.200}`: db1 and db2 are .csv or .parquet, and networks are .safetensors")]
    UnknownExport(String),
    #[error("`{name}` is ambiguous: it matches campaigns {} and {}", ids[0], ids[1])]
    AmbiguousCampaign { name: String, ids: [String; 2] },
    #[error("there is no campaign yet; `inducta run` starts one")]
    NoCampaign,
    #[error("there is no campaign `{0:.200}`; `inducta status` lists them")]
    UnknownCampaign(String),
    #[error("campaign {id} is {}, not finished; complete it with `inducta run`", state.name())]
    Unfinished { id: String, state: CampaignState },
    /// The campaign has no set or artifact called `name`.
    #[error("campaign {id} is {}, and has no `{name:.200}`{}", state.name(), get_hint(*state))]
    MissingData { id: String, state: CampaignState, name: String },
    #[error("campaign {id} cannot be used: {cause}")]
    Unusable { id: String, cause: &'static str },
    #[error("campaign {0} is running; stop it first with `inducta cancel --campaign {0}`")]
    StillRunning(String),
    #[error("the coordinator is busy with {0} requests, which is its limit; try again later")]
    TooManyRequests(usize),
    #[error("the coordinator is busy with other requests of this kind, and none ended within {} s", .0.as_secs())]
    SlotTimeout(Duration),
    #[error("other campaigns and queries have used the coordinator's memory for {} s; try again later", .0.as_secs())]
    MemoryTimeout(Duration),
    #[error("{0} campaigns are running, which is the limit; wait for one, or cancel one")]
    TooManyCampaigns(usize),
    #[error(
        "solves timed out on the connected workers, so {0} samples have no result. Other results are kept: raise \
         --deadline-seconds, or connect a faster worker, and run the same command again"
    )]
    SolveTimeout(usize),
    #[error("no worker is connected to the coordinator; start one with `inducta worker`")]
    NoWorker,
    #[error("cancelled")]
    Cancelled,
    #[error("the coordinator is shutting down")]
    ShuttingDown,
    #[error("cannot encode the export: {0}")]
    Export(Box<dyn std::error::Error + Send + Sync>),
    #[error("cannot start a thread: {0}")]
    ThreadSpawn(std::io::Error),
    #[error("internal error: a thread panicked")]
    ThreadPanic,
    #[error("internal error: {0}")]
    TaskPanic(tokio::task::JoinError),
    #[error(transparent)]
    Campaign(inducta_campaign::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    InvalidInput,
    NotFound,
    /// The campaign has not produced the required data.
    NotReady,
    Cancelled,
    /// A retry may succeed.
    Unavailable,
    /// The disk is full, or a limit on concurrent work is reached.
    Exhausted,
    Timeout,
    DataLoss,
    Internal,
}

impl Error {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::MissingField(_)
            | Self::UnknownMethod(_)
            | Self::IncompleteStudy { .. }
            | Self::InvalidToml(_)
            | Self::InvalidSampleCount(_)
            | Self::InvalidPoint { .. }
            | Self::UnknownExport(_)
            | Self::AmbiguousCampaign { .. } => ErrorKind::InvalidInput,
            Self::NoCampaign | Self::UnknownCampaign(_) => ErrorKind::NotFound,
            Self::Unfinished { .. } | Self::MissingData { .. } | Self::StillRunning(_) => ErrorKind::NotReady,
            Self::Cancelled => ErrorKind::Cancelled,
            Self::NoWorker | Self::ShuttingDown | Self::Store(StoreError::Closed) => ErrorKind::Unavailable,
            Self::Store(StoreError::DiskFull(_) | StoreError::Overloaded { .. })
            | Self::TooManyRequests(_)
            | Self::SlotTimeout(_)
            | Self::MemoryTimeout(_)
            | Self::TooManyCampaigns(_) => ErrorKind::Exhausted,
            Self::SolveTimeout(_) => ErrorKind::Timeout,
            Self::Store(StoreError::Corrupt { .. } | StoreError::CorruptResult { .. } | StoreError::Moved(_))
            | Self::Unusable { .. } => ErrorKind::DataLoss,
            Self::Store(_) | Self::Export(_) | Self::ThreadSpawn(_) | Self::ThreadPanic | Self::TaskPanic(_) => {
                ErrorKind::Internal
            }
            Self::Campaign(error) => match error.kind() {
                inducta_campaign::ErrorKind::InvalidInput => ErrorKind::InvalidInput,
                inducta_campaign::ErrorKind::NotReady => ErrorKind::NotReady,
                inducta_campaign::ErrorKind::Cancelled => ErrorKind::Cancelled,
                inducta_campaign::ErrorKind::Internal => ErrorKind::Internal,
            },
        }
    }
}

/// Omits the middle of a long `message`. gRPC clients accept 8 kB of headers, in which a byte may take three.
pub fn shorten_message(mut message: String) -> String {
    const MAX_TEXT_BYTES: usize = 2_000;
    if message.len() > MAX_TEXT_BYTES {
        let [head_end, tail_start] =
            [MAX_TEXT_BYTES / 2, message.len() - MAX_TEXT_BYTES / 2].map(|index| message.floor_char_boundary(index));
        message.replace_range(head_end..tail_start, " … ");
    }
    message
}

/// What to do about data that a campaign in `state` lacks.
fn get_hint(state: CampaignState) -> &'static str {
    match state {
        CampaignState::Running => "; wait for it",
        CampaignState::Sampled => "; `inducta run` without --until continues it",
        CampaignState::Interrupted | CampaignState::Cancelled => "; the same `inducta run` resumes it",
        CampaignState::Failed => "; `inducta status` shows the error",
        CampaignState::Finished => "",
    }
}

impl From<StudyError> for Error {
    fn from(error: StudyError) -> Self {
        Self::Campaign(error.into())
    }
}

impl From<inducta_cascade::Error> for Error {
    fn from(error: inducta_cascade::Error) -> Self {
        Self::Campaign(error.into())
    }
}

/// The coordinator's errors pass through a campaign's steps as `Backend`, and are recovered here.
impl From<inducta_campaign::Error> for Error {
    fn from(error: inducta_campaign::Error) -> Self {
        use inducta_campaign::Error::Backend;
        match error {
            Backend(cause) => cause.downcast().map_or_else(|cause| Self::Campaign(Backend(cause)), |error| *error),
            error => Self::Campaign(error),
        }
    }
}

impl From<Error> for inducta_campaign::Error {
    fn from(error: Error) -> Self {
        Self::Backend(error.into())
    }
}

impl From<StoreError> for inducta_campaign::Error {
    fn from(error: StoreError) -> Self {
        Error::from(error).into()
    }
}
