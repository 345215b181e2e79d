//! When a standalone coordinator restarts the campaigns that have stopped without a request.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::campaigns::Campaign;

/// Its entries are by campaign key, and stay until the campaign stops for another reason.
#[derive(Default)]
pub struct ResumptionSchedule(HashMap<i64, Resumption>);

struct Resumption {
    campaign: Arc<Campaign>,
    /// `None` once it has been restarted.
    due_at: Option<Instant>,
    attempt_count: u32,
}

impl Resumption {
    fn is_due(&self) -> bool {
        self.due_at.is_some_and(|due_at| due_at <= Instant::now())
    }
}

impl ResumptionSchedule {
    /// The delay doubles with each attempt, from a second to about a minute. `initial_attempt_count` applies if the
    /// campaign has no entry.
    pub fn add_campaign(&mut self, campaign: Arc<Campaign>, initial_attempt_count: u32) {
        let attempt_count = self.0.get(&campaign.key).map_or(initial_attempt_count, |entry| entry.attempt_count + 1);
        let due_at = Some(Instant::now() + Duration::from_secs(1 << attempt_count.min(6)));
        self.0.insert(campaign.key, Resumption { campaign, due_at, attempt_count });
    }

    /// Returns whether it had an entry.
    pub fn remove_campaign(&mut self, key: i64) -> bool {
        self.0.remove(&key).is_some()
    }

    pub fn has_due_campaign(&self) -> bool {
        self.0.values().any(Resumption::is_due)
    }

    pub fn take_due_campaigns(&mut self) -> Vec<Arc<Campaign>> {
        let due_entries = self.0.values_mut().filter(|entry| entry.is_due());
        due_entries.filter_map(|entry| entry.due_at.take().and(Some(entry.campaign.clone()))).collect()
    }
}
