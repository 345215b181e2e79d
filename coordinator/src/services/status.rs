//! Conversions of errors and of status snapshots to their gRPC forms.

use inducta_campaign::SetCounts;
use inducta_proto::{Campaign, CampaignState, Stage, StatusReply, Tally, Worker};
use tonic::{Code, Status};

use crate::campaigns::CampaignSnapshot;
use crate::core_handle::CoordinatorSnapshot;
use crate::dispatcher::{SessionError, WorkerSnapshot};
use crate::error::{Error, ErrorKind, shorten_message};
use crate::stages::StageSnapshot;

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let code = match error.kind() {
            ErrorKind::InvalidInput => Code::InvalidArgument,
            ErrorKind::NotFound => Code::NotFound,
            ErrorKind::NotReady => Code::FailedPrecondition,
            ErrorKind::Cancelled => Code::Cancelled,
            ErrorKind::Unavailable => Code::Unavailable,
            ErrorKind::Exhausted => Code::ResourceExhausted,
            ErrorKind::Timeout => Code::DeadlineExceeded,
            ErrorKind::DataLoss => Code::DataLoss,
            ErrorKind::Internal => Code::Internal,
        };
        Self::new(code, shorten_message(error.to_string()))
    }
}

impl From<SessionError> for Status {
    fn from(error: SessionError) -> Self {
        let code = match error {
            SessionError::MalformedResult(_) => Code::InvalidArgument,
            SessionError::LeaseExpired => Code::Aborted,
            SessionError::ShuttingDown => Code::Unavailable,
        };
        Self::new(code, shorten_message(error.to_string()))
    }
}

impl From<CoordinatorSnapshot> for StatusReply {
    fn from(CoordinatorSnapshot { campaigns, workers }: CoordinatorSnapshot) -> Self {
        Self {
            campaigns: campaigns.into_iter().map(Into::into).collect(),
            workers: workers.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<CampaignSnapshot> for Campaign {
    fn from(snapshot: CampaignSnapshot) -> Self {
        let to_tally = |SetCounts { size, solved, failed }| Tally { size, solved, failed };
        Self {
            id: snapshot.id,
            name: snapshot.name,
            seed: snapshot.seed,
            state: CampaignState::from(snapshot.status.state).into(),
            error: snapshot.status.error,
            db1: Some(to_tally(snapshot.db1)),
            db2: snapshot.db2.map(to_tally),
            stages: snapshot.stages.into_iter().map(Into::into).collect(),
            until_db1: snapshot.status.until_db1,
            workers: snapshot.worker_count,
        }
    }
}

impl From<StageSnapshot> for Stage {
    fn from(stage: StageSnapshot) -> Self {
        Self {
            name: stage.name,
            done: stage.completed_steps,
            total: stage.total_steps,
            seconds: stage.elapsed_seconds,
            rate: stage.rate,
            seconds_left: stage.remaining_seconds,
        }
    }
}

impl From<WorkerSnapshot> for Worker {
    fn from(WorkerSnapshot { name, thread_count, leased_count, result_count }: WorkerSnapshot) -> Self {
        Self { name, threads: thread_count, leased: leased_count, returned: result_count }
    }
}
