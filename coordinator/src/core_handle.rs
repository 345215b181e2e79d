//! The handle through which services and the dashboard reach the actors and the store.

use std::sync::Arc;

use inducta_campaign::outcome::annotate_outcome;
use inducta_campaign::{Context, OUTCOME_ARTIFACT, is_up_to_date};

use crate::backend::ClusterBackend;
use crate::blocking::run_blocking;
use crate::campaigns::{Campaign, CampaignRegistry, CampaignSnapshot, Submission, SubmissionRequest};
use crate::cluster::Cluster;
use crate::config::{Config, format_report_file_name};
use crate::dispatcher::WorkerSnapshot;
use crate::error::{Error, Result};
use crate::lifecycle::Lifecycle;
use crate::limits::{RequestClass, RequestPermit};
use crate::space_reserve::ensure_free_space;
use crate::status::CampaignState;
use crate::store::Store;

#[derive(Clone)]
pub struct Core {
    pub(crate) cluster: Arc<Cluster>,
    lifecycle: Lifecycle,
}

pub struct CoordinatorSnapshot {
    /// Most recent first.
    pub campaigns: Vec<CampaignSnapshot>,
    pub workers: Vec<WorkerSnapshot>,
}

impl Core {
    /// Opens the store and starts the actors. Unless the caller `has_lock` on the data directory, it only reads.
    pub(crate) async fn start(config: &Config, has_lock: bool) -> Result<Self> {
        let data_directory = config.data_directory.clone();
        let open_store = move || {
            let store = Store::open(&data_directory, has_lock)?;
            Ok((CampaignRegistry::from_stored(store.load_campaigns()?), store))
        };
        let (registry, store) = run_blocking(open_store).await?;
        let cluster = Arc::new(Cluster::start(config, store, registry));
        Ok(Self { lifecycle: Lifecycle::start(cluster.clone(), config.is_standalone).await, cluster })
    }

    /// Finds a campaign by id, id prefix or study name. An empty `name` selects the latest campaign.
    pub fn find_campaign(&self, name: &str) -> Result<Arc<Campaign>> {
        self.cluster.registry.find(name)
    }

    /// Runs `task` on the blocking thread pool, within the limits of `class`.
    pub(crate) async fn run_request<T: Send + 'static>(
        &self,
        class: RequestClass,
        task: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = self.cluster.limits.admit_request(class).await?;
        // The task outlives this future if the caller goes away.
        run_blocking(move || {
            let _permit = permit;
            task()
        })
        .await
    }

    /// As [`Self::run_request`], with a context for `campaign`. Dropping the future cancels `task`.
    pub async fn run_query<T: Send + 'static>(
        &self,
        campaign: Arc<Campaign>,
        class: RequestClass,
        task: impl FnOnce(&Context) -> inducta_campaign::Result<T> + Send + 'static,
    ) -> Result<T> {
        let backend = ClusterBackend::for_query(self.cluster.clone(), campaign);
        let _cancel_on_drop = backend.cancellation.clone().drop_guard();
        self.run_request(class, move || backend.run_task(task)).await
    }

    pub(crate) async fn submit_campaign(&self, request: SubmissionRequest) -> Result<CampaignSnapshot> {
        let submission = self.run_request(RequestClass::Light, move || Submission::try_from(request)).await?;
        let is_up_to_date = match self.cluster.registry.find_by_id(&submission.record.id) {
            Some(campaign) if matches!(campaign.state(), CampaignState::Finished | CampaignState::Sampled) => {
                self.run_query(campaign, RequestClass::Light, is_up_to_date).await?
            }
            _ => true,
        };
        self.describe_campaign(self.lifecycle.submit_campaign(submission, is_up_to_date).await?).await
    }

    /// Returns the campaign as it was, and the bytes by which the store has shrunk.
    pub async fn delete_campaign(&self, name: &str, is_dry_run: bool) -> Result<(CampaignSnapshot, u64)> {
        let campaign = self.cluster.registry.find_unique(name)?;
        let snapshot = self.describe_campaign(campaign.clone()).await?;
        if snapshot.status.state == CampaignState::Running {
            return Err(Error::StillRunning(snapshot.id));
        }
        if is_dry_run {
            return Ok((snapshot, 0));
        }
        let (cluster, initial_bytes) = (self.cluster.clone(), self.cluster.store.measure_bytes());
        let renamed = self.lifecycle.begin_deletion(campaign).await?;
        run_blocking(move || {
            cluster.store.complete_deletion(renamed.key).inspect_err(|_| cluster.registry.mark_latest(&renamed))?;
            let _ = std::fs::remove_file(cluster.store.directory().join(format_report_file_name(&snapshot.id)));
            let _ = ensure_free_space(cluster.store.directory());
            Ok((snapshot, initial_bytes.saturating_sub(cluster.store.measure_bytes())))
        })
        .await
    }

    pub async fn cancel_campaign(&self, name: &str) -> Result<CampaignSnapshot> {
        let campaign = self.find_campaign(name)?;
        self.lifecycle.cancel_campaign(campaign.clone()).await?;
        self.describe_campaign(campaign).await
    }

    pub async fn get_status(&self) -> Result<CoordinatorSnapshot> {
        let (core, campaigns) = (self.clone(), self.cluster.registry.list_all());
        let take_snapshots = move || campaigns.iter().rev().map(|campaign| core.take_snapshot(campaign)).collect();
        let campaigns = run_blocking(take_snapshots).await?;
        Ok(CoordinatorSnapshot { campaigns, workers: self.cluster.dispatcher.list_workers().await? })
    }

    pub async fn describe_campaign(&self, campaign: Arc<Campaign>) -> Result<CampaignSnapshot> {
        let core = self.clone();
        run_blocking(move || core.take_snapshot(&campaign)).await
    }

    /// Returns the artifact as it is stored, except that an outcome of an older solver gains a note. The permit
    /// must be kept until it is sent.
    pub(crate) async fn read_artifact(
        &self,
        campaign: Arc<Campaign>,
        name: String,
    ) -> Result<(Vec<u8>, RequestPermit)> {
        let (cluster, is_outcome) = (self.cluster.clone(), name == OUTCOME_ARTIFACT);
        let class = if is_outcome { RequestClass::Light } else { RequestClass::Download };
        let permit = cluster.limits.admit_request(class).await?;
        run_blocking(move || {
            let content = cluster.read_required_artifact(&campaign, &name)?;
            Ok((if is_outcome { annotate_outcome(content, &cluster.solver_version)? } else { content }, permit))
        })
        .await
    }

    fn take_snapshot(&self, campaign: &Campaign) -> Result<CampaignSnapshot> {
        CampaignSnapshot::load(campaign, &self.cluster.store, self.cluster.metrics.workers.get() as u32)
    }
}
