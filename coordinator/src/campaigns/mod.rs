//! Campaigns, their registry and their submission.

mod campaign;
mod id;
mod registry;
mod snapshot;
mod submission;

pub use self::campaign::Campaign;
pub use self::registry::CampaignRegistry;
pub use self::snapshot::CampaignSnapshot;
pub use self::submission::{Submission, SubmissionRequest};
