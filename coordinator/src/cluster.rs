//! What all runs and queries share: the store, the campaigns, the workers and the limits.

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::campaigns::{Campaign, CampaignRegistry};
use crate::config::Config;
use crate::dispatcher::Dispatcher;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::metrics::Metrics;
use crate::store::{SampleForm, Store};

pub struct Cluster {
    pub store: Store,
    pub registry: CampaignRegistry,
    pub dispatcher: Dispatcher,
    pub metrics: Metrics,
    pub solver_version: String,
    pub limits: Limits,
    pub runtime: Handle,
    pub shutdown: CancellationToken,
}

impl Cluster {
    pub fn start(config: &Config, store: Store, registry: CampaignRegistry) -> Self {
        let (metrics, shutdown) = (Metrics::default(), CancellationToken::new());
        Self {
            dispatcher: Dispatcher::start(config.policy, store.clone(), metrics.clone(), shutdown.clone()),
            store,
            registry,
            metrics,
            solver_version: config.solver_version.clone(),
            limits: Limits::default(),
            runtime: Handle::current(),
            shutdown,
        }
    }

    /// Returns the stored samples of `set_name` in index order, in pages. This call and each iteration block, but no
    /// transaction stays open between pages.
    pub fn read_sample_pages<S: SampleForm>(
        &self,
        campaign: &Campaign,
        set_name: &str,
        only_failed: bool,
    ) -> Result<impl Iterator<Item = Result<Vec<S>>> + Send + use<S>> {
        let set = self.store.find_set(campaign.key, set_name)?;
        let set = set.ok_or_else(|| campaign.build_missing_data_error(set_name))?;
        Ok(self.store.read_sample_pages(&set, only_failed).map(|page| Ok(page?)))
    }

    /// Blocking.
    pub fn read_required_artifact(&self, campaign: &Campaign, name: &str) -> Result<Vec<u8>> {
        self.store.read_artifact(campaign.key, name)?.ok_or_else(|| campaign.build_missing_data_error(name))
    }

    /// Returns the error for a cancelled task: `ShuttingDown` during shutdown, otherwise `Cancelled`.
    pub fn build_cancellation_error(&self) -> Error {
        if self.shutdown.is_cancelled() { Error::ShuttingDown } else { Error::Cancelled }
    }
}
