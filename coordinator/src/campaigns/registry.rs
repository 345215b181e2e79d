//! The campaigns of a coordinator, and their lookup by name.

use std::sync::{Arc, Mutex};

use super::campaign::Campaign;
use crate::error::{Error, Result};
use crate::status::{CampaignState, CampaignStatus};
use crate::store::CampaignRecord;
use crate::sync::lock_mutex;

/// All campaigns, in submission order.
pub struct CampaignRegistry(Mutex<Vec<Arc<Campaign>>>);

impl CampaignRegistry {
    /// Campaigns stored as `Running` become `Interrupted`, since their coordinator has stopped.
    pub fn from_stored(records: Vec<(i64, CampaignRecord, CampaignStatus)>) -> Self {
        let campaigns = records.into_iter().map(|(key, record, mut status)| {
            if status.state == CampaignState::Running {
                status.state = CampaignState::Interrupted;
            }
            Arc::new(Campaign::new(key, record, status))
        });
        Self(Mutex::new(campaigns.collect()))
    }

    pub fn list_all(&self) -> Vec<Arc<Campaign>> {
        lock_mutex(&self.0).clone()
    }

    /// Finds a campaign by id, id prefix or study name. If several have the same name, returns the latest.
    pub fn find(&self, name: &str) -> Result<Arc<Campaign>> {
        let latest = lock_mutex(&self.0).iter().rfind(|campaign| name.is_empty() || campaign.name == name).cloned();
        match latest {
            Some(campaign) => Ok(campaign),
            None if name.is_empty() => Err(Error::NoCampaign),
            None => self.find_unique(name),
        }
    }

    /// As [`Self::find`], but fails if `name` is empty or matches several campaigns.
    pub fn find_unique(&self, name: &str) -> Result<Arc<Campaign>> {
        if name.is_empty() {
            return Err(Error::MissingField("campaign"));
        }
        let campaigns = lock_mutex(&self.0);
        let mut matches = campaigns.iter().filter(|campaign| campaign.name == name || campaign.id.starts_with(name));
        match (matches.next(), matches.next()) {
            (Some(campaign), None) => Ok(campaign.clone()),
            (Some(first), Some(second)) => {
                Err(Error::AmbiguousCampaign { name: name.to_owned(), ids: [first.id.clone(), second.id.clone()] })
            }
            (None, _) => Err(Error::UnknownCampaign(name.to_owned())),
        }
    }

    pub fn find_by_id(&self, id: &str) -> Option<Arc<Campaign>> {
        lock_mutex(&self.0).iter().find(|campaign| campaign.id == id).cloned()
    }

    pub fn remove_campaign(&self, campaign: &Campaign) {
        lock_mutex(&self.0).retain(|other| other.key != campaign.key);
    }

    /// Adds `campaign`, or replaces that with its key.
    pub fn mark_latest(&self, campaign: &Arc<Campaign>) {
        let mut campaigns = lock_mutex(&self.0);
        campaigns.retain(|other| other.key != campaign.key);
        campaigns.push(campaign.clone());
    }
}
