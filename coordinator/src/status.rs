//! The mutable status of a campaign.

pub use inducta_common::campaign_state::CampaignState;

#[derive(Clone, Debug, PartialEq)]
pub struct CampaignStatus {
    pub state: CampaignState,
    pub error: Option<String>,
    /// The campaign stops once DB1 is complete.
    pub until_db1: bool,
}
