//! The states of a campaign, with the names that users see.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CampaignState {
    Running,
    /// Its coordinator stopped while it ran.
    Interrupted,
    /// DB1 is complete, and `until_db1` was set.
    Sampled,
    Finished,
    Failed,
    Cancelled,
}

impl CampaignState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Interrupted => "interrupted",
            Self::Sampled => "sampled",
            Self::Finished => "finished",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}
