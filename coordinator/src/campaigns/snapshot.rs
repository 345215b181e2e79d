//! A campaign's status and progress at one instant.

use std::time::Instant;

use inducta_campaign::SetCounts;

use super::campaign::Campaign;
use crate::error::Result;
use crate::stages::StageSnapshot;
use crate::status::CampaignStatus;
use crate::store::Store;
use crate::sync::lock_mutex;

pub struct CampaignSnapshot {
    pub id: String,
    pub name: String,
    pub seed: u64,
    pub status: CampaignStatus,
    /// Counts only samples that are committed to disk.
    pub db1: SetCounts,
    /// `None` until DB2 is started.
    pub db2: Option<SetCounts>,
    pub stages: Vec<StageSnapshot>,
    /// The number of workers connected to the coordinator, for all campaigns.
    pub worker_count: u32,
}

impl CampaignSnapshot {
    /// Blocking. Reads the status first, so that the sample counts are never older than the status.
    pub(crate) fn load(campaign: &Campaign, store: &Store, worker_count: u32) -> Result<Self> {
        let mut status = campaign.status.borrow().clone();
        let stages = lock_mutex(&campaign.stages).take_snapshots(Instant::now());
        // One campaign's corruption must not hide the others.
        let mut read_counts = |name| match store.find_set(campaign.key, name) {
            Err(error) if error.is_corruption() => {
                status.error = Some(error.to_string());
                Ok(None)
            }
            set => set.map(|set| set.map(|set| set.counts)),
        };
        let (db1, db2) = (read_counts("db1")?, read_counts("db2")?);
        Ok(Self {
            id: campaign.id.clone(),
            name: campaign.name.clone(),
            seed: campaign.seed,
            status,
            db1: db1.unwrap_or(SetCounts { size: campaign.sample_count as u32, solved: 0, failed: 0 }),
            db2,
            stages,
            worker_count,
        })
    }
}
