//! Conversions of campaign states, and sample counts.

use inducta_common::campaign_state as domain;

use crate::{CampaignState, Tally};

impl CampaignState {
    /// Returns `None` for `Unspecified`.
    pub fn to_domain(self) -> Option<domain::CampaignState> {
        Some(match self {
            Self::Unspecified => return None,
            Self::Running => domain::CampaignState::Running,
            Self::Interrupted => domain::CampaignState::Interrupted,
            Self::Sampled => domain::CampaignState::Sampled,
            Self::Finished => domain::CampaignState::Finished,
            Self::Failed => domain::CampaignState::Failed,
            Self::Cancelled => domain::CampaignState::Cancelled,
        })
    }

    pub fn name(self) -> &'static str {
        self.to_domain().map_or("unknown", domain::CampaignState::name)
    }
}

impl From<domain::CampaignState> for CampaignState {
    fn from(state: domain::CampaignState) -> Self {
        match state {
            domain::CampaignState::Running => Self::Running,
            domain::CampaignState::Interrupted => Self::Interrupted,
            domain::CampaignState::Sampled => Self::Sampled,
            domain::CampaignState::Finished => Self::Finished,
            domain::CampaignState::Failed => Self::Failed,
            domain::CampaignState::Cancelled => Self::Cancelled,
        }
    }
}

pub(crate) fn serialise_state_name<S: serde::Serializer>(state: &i32, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(CampaignState::try_from(*state).unwrap_or_default().name())
}

impl Tally {
    pub fn stored_count(&self) -> u32 {
        self.solved + self.failed
    }

    pub fn is_complete(&self) -> bool {
        self.stored_count() >= self.size
    }
}
